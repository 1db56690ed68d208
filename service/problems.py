"""Conversion of exceptions to RFC 9457 problem responses."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from elengine.contract.problems import Problem, convert_parameter_errors
from elengine.core.errors import InvalidSpecification, Refusal
from worker import logs
from worker.errors import (
    InternalError,
    NotFound,
    NotReady,
    TooManyJobs,
    Unauthenticated,
    Unavailable,
)
from worker.store.database import OUTAGES

MEDIA_TYPE = "application/problem+json"

_HEADERS_BY_ERROR_TYPE: dict[type[Refusal], dict[str, str]] = {
    Unauthenticated: {"WWW-Authenticate": "Bearer"},
    NotReady: {"Retry-After": "1"},
    TooManyJobs: {"Retry-After": "10"},
    Unavailable: {"Retry-After": "2"},
}


class MethodNotAllowed(Refusal):
    code, status = "method_not_allowed", 405


def build_problem_response(error: Exception) -> Response:
    """Return the problem response for `error`.

    Call it while `error` is being handled, so that an internal error is logged with its stack.
    """
    refusal = _to_refusal(error)
    headers = (
        error.headers
        if isinstance(error, HTTPException)
        else _HEADERS_BY_ERROR_TYPE.get(type(refusal))
    )
    return Response(
        Problem.from_error(refusal).model_dump_json(), refusal.status, headers, MEDIA_TYPE
    )


async def handle_exception(request: Request, error: Exception) -> Response:
    return build_problem_response(error)


def _to_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError():  # FastAPI's default response would echo the input
            return convert_parameter_errors(error.errors())
        case HTTPException(status_code=405):
            return MethodNotAllowed("This URL does not take that method.")
        case HTTPException():
            return NotFound("There is nothing at this URL; /docs lists the routes.")
        case ClientDisconnect():
            return InvalidSpecification("The connection closed before the end of the body.")
    logs.log_exception("request_failed")
    if isinstance(error, OUTAGES):
        return Unavailable("The service's database or storage is full or unreachable; try again.")
    return InternalError("The service failed on this request, through no fault of the input.")
