"""Route dependencies: the store, the dispatcher, authentication and authorisation."""

import secrets
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from itsdangerous import BadData, URLSafeTimedSerializer

from service.concurrency import Limiters
from service.polling import CompletionPoller
from service.readiness import ReadinessChecker
from service.routing import check_query_parameters
from worker.dispatch.base import Dispatcher
from worker.errors import Forbidden, Unauthenticated
from worker.store import Store, keys
from worker.store.keys import Caller, Scope


class Gateway:
    """Application state shared by all routes."""

    def __init__(self, store: Store, dispatcher: Dispatcher) -> None:
        self.store, self.settings, self.dispatcher = store, store.settings, dispatcher
        self.readiness_checker = ReadinessChecker(store, dispatcher)
        self.limiters = Limiters()
        # Long-polling requests return immediately when the server starts to shut down.
        self.is_stopping: Callable[[], bool] = lambda: False
        self.poller = CompletionPoller(store, lambda: self.is_stopping())
        self._signer = URLSafeTimedSerializer(
            store.get_or_create_setting("link_secret", secrets.token_hex(32))
        )

    def create_report_token(self, caller: Caller, resource_id: str) -> str:
        """Return a signed token for the report of the job or batch `resource_id`.

        It contains the key id, not its scopes, so that revoking the key invalidates it.
        """
        return self._signer.dumps([caller.key_id, resource_id])

    def verify_report_token(self, token: str, resource_id: str) -> Caller | None:
        """Return the caller that `token` was issued to, if it is valid for `resource_id`."""
        try:
            key_id, signed_id = self._signer.loads(token, max_age=self.settings.link_seconds)
        except BadData:
            return None
        return keys.find_caller_by_key_id(self.store, key_id) if signed_id == resource_id else None


async def _get_gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


GatewayDependency = Annotated[Gateway, Depends(_get_gateway)]
_Credentials = Annotated[
    HTTPAuthorizationCredentials | None, Depends(HTTPBearer(scheme_name="key", auto_error=False))
]


def _check_scope(caller: Caller | None, scope: Scope) -> Caller:
    """Return `caller`, or raise if it is None or lacks `scope`."""
    if caller is None:
        raise Unauthenticated("Send a valid API key, as the header Authorization: Bearer KEY.")
    if scope not in caller.scopes:
        raise Forbidden(f"This needs a key with the scope '{scope}'.")
    return caller


def _authorize_request(request: Request, caller: Caller | None, scope: Scope) -> Caller:
    """Return `caller` if it has `scope`, and `request` has only declared query parameters."""
    caller = _check_scope(caller, scope)
    check_query_parameters(request)
    return caller


def _authenticate_key(gateway: Gateway, credentials: _Credentials) -> Caller | None:
    return (
        None
        if credentials is None
        else keys.find_caller_by_secret(gateway.store, credentials.credentials)
    )


def _require_scope(scope: Scope) -> Any:
    def get_caller(
        request: Request, gateway: GatewayDependency, credentials: _Credentials
    ) -> Caller:
        return _authorize_request(request, _authenticate_key(gateway, credentials), scope)

    return Depends(get_caller)


def _authorize_submission(gateway: GatewayDependency, credentials: _Credentials) -> Caller:
    """Check only the key. The query is checked with the body, whose labels a refusal fails."""
    return _check_scope(_authenticate_key(gateway, credentials), Scope.WRITE)


_Token = Annotated[str | None, Query(description="From `links.report`; replaces the key")]


def _authorize_batch_key_or_token(
    request: Request,
    gateway: GatewayDependency,
    credentials: _Credentials,
    batch_id: str,
    token: _Token = None,
) -> Caller:
    return _authorize_key_or_token(request, gateway, credentials, batch_id, token)


def _authorize_key_or_token(
    request: Request,
    gateway: GatewayDependency,
    credentials: _Credentials,
    job_id: str,
    token: _Token = None,
) -> Caller:
    if credentials is not None or token is None:
        return _authorize_request(request, _authenticate_key(gateway, credentials), Scope.READ)
    if (caller := gateway.verify_report_token(token, job_id)) is None:
        raise Unauthenticated("This link has expired or was revoked; get its job or batch again.")
    return _authorize_request(request, caller, Scope.READ)


ReadCaller = Annotated[Caller, _require_scope(Scope.READ)]
WriteCaller = Annotated[Caller, _require_scope(Scope.WRITE)]
SubmissionCaller = Annotated[Caller, Depends(_authorize_submission)]
MetricsCaller = Annotated[Caller, _require_scope(Scope.METRICS)]
BatchReportCaller = Annotated[Caller, Depends(_authorize_batch_key_or_token)]
ReportCaller = Annotated[Caller, Depends(_authorize_key_or_token)]
