"""JSON Lines logging. Entries contain ids and counts, never a cell value or an API key."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_logger = logging.getLogger("elengine")
_VERBOSE_LOGGERS = ("alembic", "celery", "httpx", "kombu", "numba", "uvicorn")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        log_entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            "request": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception message may quote the data, so only its type and stack are logged.
            frames = traceback.extract_tb(error.__traceback__)
            log_entry["error"] = type(error).__name__
            log_entry["stack"] = [
                f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames
            ]
        return json.dumps({name: value for name, value in log_entry.items() if value is not None})


def configure_logging(level: str) -> None:
    """Send log records at `level` or above to stderr as JSON Lines."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for logger_name in _VERBOSE_LOGGERS:
        logging.getLogger(logger_name).setLevel(logging.WARNING)


def log_info(event: str, **fields: object) -> None:
    """Log `event` with `fields` at INFO level."""
    _logger.info(event, extra={"fields": fields})


def log_exception(event: str, **fields: object) -> None:
    """Log `event` with `fields` and the exception being handled."""
    _logger.exception(event, extra={"fields": fields})
