"""Gateway startup: as a long-running server, or for the duration of one command."""

import gc
import os
import resource
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import uvicorn
from pydantic import SecretStr

from worker import logs
from worker.dispatch import local_pool
from worker.dispatch.base import Dispatcher
from worker.settings import Settings
from worker.store import Store, keys

KEY_FILE_NAME = "api-key"
SHUTDOWN_TIMEOUT_SECONDS = 5
# A small request waits this long for the GIL, dozens of times, during batch validation.
GIL_SWITCH_INTERVAL_SECONDS = 0.0005
# Each connection takes a file descriptor, and a second one for a large body.
MAX_CONNECTIONS = 10_000
MAX_OPEN_FILES = 24_000
# Unlike a worker, the gateway returns freed memory at once: each thread would retain its peak.
TRIM_THRESHOLD_BYTES = MMAP_THRESHOLD_BYTES = 2 * 2**20


def create_listener(host: str, port: int) -> socket.socket:
    """Return a listening socket. Call it first, so that a port in use is reported immediately."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=2_048)


def get_listener_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def raise_open_file_limit() -> None:
    """Raise the soft limit on open files, often 256 or 1,024, towards `MAX_OPEN_FILES`."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    new_limit = max(soft_limit, min(MAX_OPEN_FILES, hard_limit))
    resource.setrlimit(resource.RLIMIT_NOFILE, (new_limit, hard_limit))


@contextmanager
def create_server(settings: Settings) -> Iterator[uvicorn.Server]:
    """Yield a server with its store, dispatcher and maintenance threads started."""
    if settings.broker_url is None:
        local_pool.start_forkserver()
    from service.app import create_app
    from service.connections import StallTimeoutProtocol
    from service.gateway import Gateway
    from worker import preload  # validating a job needs the same modules as running it
    from worker.maintenance import MaintenanceScheduler

    preload.configure_allocator(TRIM_THRESHOLD_BYTES, MMAP_THRESHOLD_BYTES)
    raise_open_file_limit()
    store = Store.open_and_migrate(settings)
    store.resolve_storage_url()  # on a shared database, publishes the URL to the workers
    _ensure_first_key(store)
    with ExitStack() as stack:
        dispatcher = stack.enter_context(closing(_create_dispatcher(settings)))
        stack.callback(MaintenanceScheduler(store, dispatcher).stop)
        gateway = Gateway(store, dispatcher)
        server = uvicorn.Server(
            uvicorn.Config(
                create_app(gateway),
                http=partial(StallTimeoutProtocol, stall_seconds=settings.stall_seconds),  # type: ignore[arg-type]
                ws="none",
                limit_concurrency=MAX_CONNECTIONS,
                log_config=None,
                access_log=False,
                lifespan="off",
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
            )
        )
        gateway.is_stopping = lambda: server.should_exit
        gc.freeze()  # otherwise each full collection in a large batch scans all modules
        sys.setswitchinterval(GIL_SWITCH_INTERVAL_SECONDS)
        yield server


@contextmanager
def run_temporary_service() -> Iterator[tuple[str, str]]:
    """Yield the URL and API key of an embedded service, whose data is deleted on exit."""
    with (
        tempfile.TemporaryDirectory() as data_directory,
        create_listener("127.0.0.1", 0) as listener,
    ):
        key, url = keys.generate_secret(), get_listener_url(listener)
        settings = Settings(
            data_dir=Path(data_directory),
            api_key=SecretStr(key),
            log_level="ERROR",
            database_url=None,
            broker_url=None,
            storage_url=None,
        )
        logs.configure_logging(settings.log_level)
        with create_server(settings) as server:
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            try:
                yield url, key
            finally:
                server.should_exit = True
                thread.join()


def _create_dispatcher(settings: Settings) -> Dispatcher:
    if settings.broker_url is None:
        return local_pool.LocalPoolDispatcher(settings)
    from worker.dispatch.celery_app import CeleryDispatcher

    return CeleryDispatcher(settings)


def _ensure_first_key(store: Store) -> None:
    if store.settings.api_key is not None:
        keys.register_configured_key(store, store.settings.api_key.get_secret_value())
    elif not keys.list_keys(store):
        store.create_data_directory()
        # The hard link is atomic, so gateways that start concurrently agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=store.data_directory) as temporary_file:
            print(keys.generate_secret(), file=temporary_file, flush=True)
            with suppress(FileExistsError):
                os.link(temporary_file.name, store.data_directory / KEY_FILE_NAME)
        secret = (store.data_directory / KEY_FILE_NAME).read_text().strip()
        keys.create_key(store, secret, keys.DEFAULT_OWNER, keys.Scope, "first key")
