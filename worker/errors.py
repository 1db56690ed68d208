"""`Refusal` subclasses raised by the service, as opposed to the statistical engine."""

from elengine.core.errors import Refusal


class Unauthenticated(Refusal):
    code, status = "unauthenticated", 401


class Forbidden(Refusal):
    code, status = "forbidden", 403


class NotFound(Refusal):
    code, status = "not_found", 404


class NotReady(Refusal):
    code, status = "not_ready", 404


class Conflict(Refusal):
    code, status = "conflict", 409


class LimitExceeded(Refusal):
    code = "limit_exceeded"


class TooManyJobs(Refusal):
    code, status = "too_many_jobs", 429


class InternalError(Refusal):
    code, status = "internal_error", 500


class Unavailable(Refusal):
    """The database or the storage is unreachable or full. Nothing was changed."""

    code, status = "unavailable", 503
