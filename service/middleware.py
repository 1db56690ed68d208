"""Middleware for request ids, access logs, metrics, privacy headers and the root path."""

import secrets
import time
from urllib.parse import unquote

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import metrics
from service.problems import build_problem_response
from worker import logs
from worker.errors import NotFound

PRIVACY_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class RequestLoggingMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id, start_time, status_code = secrets.token_hex(8), time.perf_counter(), 0
        logs.request_id.set(request_id)

        async def send_with_headers(message: Message) -> None:
            nonlocal status_code
            if message["type"] == "http.response.start":
                status_code = message["status"]
                MutableHeaders(scope=message).update(PRIVACY_HEADERS | {"X-Request-Id": request_id})
            await send(message)

        try:
            if "\0" in scope["path"] + unquote(scope["query_string"].decode("latin-1")):
                raise NotFound("No name here holds a NUL character.")  # PostgreSQL rejects NUL
            await self._app(scope, receive, send_with_headers)
        except Exception as error:
            if status_code:  # mid-stream: abort the connection, so the client detects truncation
                raise
            await build_problem_response(error)(scope, receive, send_with_headers)
        finally:
            _record_request(scope, status_code, time.perf_counter() - start_time)
        return None


class RootPathMiddleware:
    """Mounts the application at `root_path`, whether or not a proxy has stripped that prefix."""

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app, self._root_path = app, root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["root_path"] = self._root_path
        if not scope["path"].startswith(f"{self._root_path}/"):
            scope["path"] = self._root_path + scope["path"]
        await self._app(scope, receive, send)


def _record_request(scope: Scope, status_code: int, duration_seconds: float) -> None:
    """Record metrics and a log entry by route name: a URL may contain a token or user text."""
    route_name = getattr(scope.get("route"), "name", "other")
    metrics.REQUEST_COUNT.labels(route_name, status_code).inc()
    metrics.REQUEST_SECONDS.labels(route_name).observe(duration_seconds)
    if route_name not in ("live", "ready"):
        job_id = scope.get("path_params", {}).get("job_id") if status_code < 400 else None
        logs.log_info(
            "request",
            route=route_name,
            status=status_code,
            seconds=round(duration_seconds, 4),
            job=job_id,
        )
