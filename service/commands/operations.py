"""The operator's commands: the gateway, the workers, keys and the audit log."""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from service.commands.console import (
    STARTUP_MESSAGE,
    CommandError,
    format_cause,
    print_status,
    print_table,
)
from worker import logs
from worker.dispatch.base import QUEUE_NAMES, SINGLES_QUEUE

if TYPE_CHECKING:
    from worker.settings import Settings
    from worker.store import Store

keys_app = Typer(help="Create, list and revoke API keys.", no_args_is_help=True)

DataDirOption = Annotated[
    Path | None, Option(help="The data directory.", show_default="./elengine-data")
]
WorkersOption = Annotated[
    int | None, Option(min=1, help="Processes for each lane.", show_default="one a core")
]


def run_gateway(
    host: Annotated[str, Option(help="Put TLS in front before you widen this.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535)] = 8000,
    data_dir: DataDirOption = None,
    workers: WorkersOption = None,
) -> None:
    """Run the gateway. Without ELENGINE_BROKER_URL, it runs the jobs too."""
    from service import server

    settings = load_settings(data_dir=data_dir, workers=workers)
    if settings.broker_url and not settings.database_url:
        raise CommandError("With ELENGINE_BROKER_URL, set ELENGINE_DATABASE_URL too.")
    try:
        listener = server.create_listener(host, port)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise CommandError(
            f"Cannot listen on {host}:{port}: {reason}. Try another --port."
        ) from None
    print_status(STARTUP_MESSAGE)
    signal.signal(signal.SIGTERM, lambda *arguments: sys.exit())  # so that the workers are stopped
    with listener, _translate_store_errors(), server.create_server(settings) as http_server:
        url, key_file = (
            server.get_listener_url(listener),
            settings.data_dir.resolve() / server.KEY_FILE_NAME,
        )
        print_status(f"elengine is listening on {url}; try {url}/docs")
        if settings.api_key is None and key_file.exists():
            print_status(f"The first API key is in {key_file}")
        http_server.run([listener])


def run_workers(
    data_dir: DataDirOption = None,
    workers: WorkersOption = None,
    lane: Annotated[list[str] | None, Option(help="Serve only singles, or only batches.")] = None,
) -> None:
    """Run Celery workers, on ELENGINE_BROKER_URL and ELENGINE_DATABASE_URL."""
    settings = load_settings(data_dir=data_dir, workers=workers)
    if not (settings.broker_url and settings.database_url):
        raise CommandError(
            "A worker needs ELENGINE_BROKER_URL and ELENGINE_DATABASE_URL. Without them, "
            "`elengine serve` runs the jobs itself."
        )
    if set(lane or []) - set(QUEUE_NAMES):
        raise CommandError(f"--lane must be {' or '.join(QUEUE_NAMES)}.")
    from worker.dispatch.supervisor import supervise_workers

    with _translate_store_errors():
        raise Exit(supervise_workers(settings, lane or QUEUE_NAMES))


def check_health() -> None:
    """Exit 0 if the database and the broker answer: a worker's health check."""
    from worker.dispatch.celery_app import BrokerError, CeleryDispatcher
    from worker.store import Store, keys

    settings = load_settings()
    with _translate_store_errors():
        keys.list_keys(Store(settings))
    try:
        if settings.broker_url:
            CeleryDispatcher(settings).get_queue_length(SINGLES_QUEUE)
    except BrokerError as error:
        raise CommandError(f"The broker does not answer: {error}") from None


@keys_app.command("create")
def create_key(
    owner: Annotated[str, Option(help="Keys of one owner see the same datasets and jobs.")],
    scopes: Annotated[
        str, Option("--scopes", "--scope", help="Any of read, write, patients and metrics.")
    ] = "read,write",
    name: Annotated[str, Option(help="What the key is for.")] = "",
    data_dir: DataDirOption = None,
) -> None:
    """Print a new key. It is stored hashed, so it cannot be shown again."""
    from worker.store import keys

    requested_scopes = scopes.replace(",", " ").split()
    if not requested_scopes or set(requested_scopes) - set(keys.Scope):
        raise CommandError(f"--scopes takes any of {', '.join(keys.Scope)}, with commas between.")
    if not owner.strip():
        raise CommandError("--owner must not be empty.")
    secret = keys.generate_secret()
    with _open_store(data_dir) as store:
        key_id = keys.create_key(store, secret, owner, map(keys.Scope, requested_scopes), name)
    print_status(f"Created {key_id} for {owner}, with the scopes {', '.join(requested_scopes)}.")
    print(secret)


@keys_app.command("list")
def list_keys(data_dir: DataDirOption = None) -> None:
    """List the keys, without their secrets."""
    from worker.store import keys

    with _open_store(data_dir) as store:
        rows = keys.list_keys(store)
    columns = {name: [getattr(row, name) for row in rows] for name in ("id", "owner", "name")}
    columns["scopes"] = [",".join(row.scopes) for row in rows]
    columns["created"] = [_format_timestamp(row.created_at) for row in rows]
    columns["revoked"] = [row.revoked_at and _format_timestamp(row.revoked_at) for row in rows]
    print_table("Keys", columns)


@keys_app.command("revoke")
def revoke_key(
    key: Annotated[str, Argument(help="Its id, from `elengine keys list`.")],
    data_dir: DataDirOption = None,
) -> None:
    """Withdraw a key at once, with the links that it signed."""
    from worker.store import keys

    with _open_store(data_dir) as store:
        if not keys.revoke_key(store, key):
            raise CommandError("No live key has that id; see `elengine keys list`.")
    print_status(f"Revoked {key}.")


def print_audit_log(
    since: Annotated[datetime | None, Option(help="In UTC.")] = None, data_dir: DataDirOption = None
) -> None:
    """Print who uploaded, ran, read or deleted what, as lines of JSON."""
    from worker.store import audit as audit_log

    start_time = since.replace(tzinfo=UTC).timestamp() if since else 0.0
    with _open_store(data_dir) as store:
        for row in audit_log.iter_entries_since(store, start_time):
            print(json.dumps(row._asdict() | {"time": _format_timestamp(row.time)}))


def print_openapi() -> None:
    """Print the OpenAPI document, as YAML."""
    import yaml

    from service.app import create_app

    document = json.loads(json.dumps(create_app(None).openapi()))  # avoids YAML aliases
    print(yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=100), end="")


def load_settings(**options: Any) -> Settings:
    from pydantic import ValidationError

    from worker.settings import Settings

    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        messages = [
            "".join(f"ELENGINE_{str(name).upper()}: " for name in detail["loc"][:1]) + detail["msg"]
            for detail in error.errors()
        ]
        raise CommandError("; ".join(messages)) from None
    logs.configure_logging(settings.log_level)
    return settings


@contextmanager
def _open_store(data_dir: Path | None) -> Iterator[Store]:
    from worker.store import Store

    with _translate_store_errors():
        yield Store.open_and_migrate(load_settings(data_dir=data_dir))


@contextmanager
def _translate_store_errors() -> Iterator[None]:
    from sqlalchemy.exc import ArgumentError

    from worker.store.database import OUTAGES, UnsupportedDatabaseError

    try:
        yield
    except UnsupportedDatabaseError as error:
        raise CommandError(str(error)) from None
    except (*OUTAGES, ArgumentError) as error:
        cause = format_cause(error)
        raise CommandError(f"Cannot open the database or the data directory: {cause}") from None


def _format_timestamp(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")
