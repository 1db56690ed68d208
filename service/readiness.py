"""The checks behind `/health/ready`, which answers in time even if a dependency hangs."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from worker import logs
from worker.dispatch.base import SINGLES_QUEUE, Dispatcher
from worker.errors import Unavailable
from worker.store import Store

CHECK_TIMEOUT_SECONDS = 4.0


class _SharedCheck:
    """A check that runs in its own thread. Concurrent requests share one run.

    So a hung dependency holds one thread, and a full thread pool cannot delay the check.
    """

    def __init__(self, name: str, check: Callable[[], bool]) -> None:
        self._name, self._check = name, check
        self._future: asyncio.Future[bool] | None = None

    async def get_result(self) -> bool:
        """Return whether the check passes within `CHECK_TIMEOUT_SECONDS`."""
        if self._future is None or self._future.done():
            thread_future: Future[bool] = Future()
            self._future = asyncio.wrap_future(thread_future)
            threading.Thread(target=self._run, args=[thread_future], daemon=True).start()
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(self._future), CHECK_TIMEOUT_SECONDS)
        return False

    def _run(self, future: Future[bool]) -> None:
        try:
            future.set_result(self._check())
        except Exception:
            logs.log_exception("readiness_check_failed", dependency=self._name)
            future.set_result(False)


class ReadinessChecker:
    """Checks the database, the storage and the broker of one gateway, concurrently."""

    def __init__(self, store: Store, dispatcher: Dispatcher) -> None:
        self._store, self._dispatcher = store, dispatcher
        self._checks = (
            _SharedCheck("database", self._check_database),
            _SharedCheck("storage", self._check_storage),
            _SharedCheck("broker", self._check_broker),
        )

    async def check_dependencies(self) -> bool:
        """Return whether the broker answers.

        Raise `Unavailable` unless both the database and the storage accept a write.
        """
        is_database_ready, is_storage_ready, is_broker_ready = await asyncio.gather(
            *(check.get_result() for check in self._checks)
        )
        if not (is_database_ready and is_storage_ready):
            raise Unavailable(
                f"The {'storage' if is_database_ready else 'database'} did not accept a write "
                f"within {CHECK_TIMEOUT_SECONDS:g} seconds: it is unreachable, read-only or full."
            )
        return is_broker_ready

    def _check_database(self) -> bool:
        self._store.write_probe_row()
        return True

    def _check_storage(self) -> bool:
        self._store.files.write_probe_file()
        return True

    def _check_broker(self) -> bool:
        return self._dispatcher.count_pending_notifications(SINGLES_QUEUE) is not None
