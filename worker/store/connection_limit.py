"""A limit on the PostgreSQL connections of a group of worker processes.

Each open connection holds an exclusive lock on one of `slot_count` files. The kernel releases the
lock of a killed process. Half of the slots are persistent; a connection in any other slot closes
after each transaction, so a process waits only for transactions, never for another's job.
"""

import fcntl
import time
from pathlib import Path
from typing import IO, Any

from sqlalchemy import Engine, event, exc
from sqlalchemy.pool import ConnectionPoolEntry

POLL_INTERVAL_SECONDS = 0.005


def limit_connections(
    engine: Engine, lock_directory: Path, slot_count: int, timeout_seconds: float
) -> None:
    """Limit all engines that share `lock_directory` to `slot_count` connections in total."""

    def connect(
        dialect: Any, record: ConnectionPoolEntry, arguments: Any, options: dict[str, Any]
    ) -> Any:
        slot_index, lock_file = _acquire_slot(lock_directory, slot_count, timeout_seconds)
        try:
            connection = dialect.connect(*arguments, **options)
        except BaseException:
            lock_file.close()
            raise
        record.info.update(lock_file=lock_file, is_persistent=slot_index < slot_count // 2)
        return connection

    def close_unless_persistent(connection: Any, record: ConnectionPoolEntry) -> None:
        if connection is not None and not record.info["is_persistent"]:
            record.close()

    def release_slot(connection: Any, record: ConnectionPoolEntry) -> None:
        connection.close()
        record.info["lock_file"].close()

    event.listen(engine, "do_connect", connect)
    event.listen(engine, "checkin", close_unless_persistent)
    event.listen(engine, "close", release_slot)


def _acquire_slot(
    lock_directory: Path, slot_count: int, timeout_seconds: float
) -> tuple[int, IO[str]]:
    """Lock the first free slot, and return its index and its open lock file."""
    lock_directory.mkdir(mode=0o700, exist_ok=True)  # a cleaner of /tmp may have removed it
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        for slot_index in range(slot_count):
            lock_file = (lock_directory / str(slot_index)).open("a")
            try:
                fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock_file.close()
            else:
                return slot_index, lock_file
        time.sleep(POLL_INTERVAL_SECONDS)
    raise exc.TimeoutError(
        f"All {slot_count} database connections (ELENGINE_MAX_WORKER_CONNECTIONS) "
        f"were in use for {timeout_seconds:g} seconds."
    )
