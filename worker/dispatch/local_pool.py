"""The embedded mode: a pool of local processes for each queue.

A notification is one byte in the queue's pipe. The processes share no lock, so any of them can be
killed safely at any time.
"""

import fcntl
import multiprocessing
import os
import signal
import sys
import tempfile
import termios
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from worker import logs
from worker.dispatch.base import (
    HARD_TIMEOUT_MARGIN_SECONDS,
    SHUTDOWN_TIMEOUT_SECONDS,
    get_pool_sizes,
    set_process_priority,
)
from worker.settings import Settings

RESTART_INTERVAL_SECONDS = 0.1
# The gateway imports these last. So on the first start, the two processes compile different
# kernels, and each finds the other's in the cache.
_PRIORITY_PRELOAD_MODULES = (
    "elengine.models.transformation.fitting",
    "elengine.models.longitudinal.mixed",
    "elengine.models.hazard.curve",
    "elengine.models.hazard.dual",
    "elengine.solvers.quantile",
)


def start_forkserver() -> None:
    """Start the forkserver, so that its preload overlaps with the gateway's imports."""
    multiprocessing.set_forkserver_preload(
        [*_PRIORITY_PRELOAD_MODULES, "worker.preload", "worker.dispatch.local_pool"]
    )
    forkserver.ensure_running()


class LocalPoolDispatcher:
    """A `Dispatcher` backed by local worker processes."""

    def __init__(self, settings: Settings) -> None:
        start_forkserver()
        self._settings, self._close_event = settings, threading.Event()
        self._pool_sizes = get_pool_sizes(settings)
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="elengine-")
        self._read_pipes: dict[str, Connection] = {}
        self._write_pipes: dict[str, Connection] = {}
        for queue_name in self._pool_sizes:
            self._read_pipes[queue_name], self._write_pipes[queue_name] = multiprocessing.Pipe(
                duplex=False
            )
            os.set_blocking(self._write_pipes[queue_name].fileno(), False)
        self._queue_by_process = {
            self._start_worker(queue_name): queue_name
            for queue_name, process_count in self._pool_sizes.items()
            for _ in range(process_count)
        }
        self._restart_thread = threading.Thread(target=self._restart_exited_workers, daemon=True)
        self._restart_thread.start()

    def notify_workers(self, queue_name: str, count: int) -> None:
        """Notify up to `count` workers.

        At most one notification per process is needed, since each runs until the queue is empty.
        """
        _write_notifications(
            self._write_pipes,
            queue_name,
            min(count, self._pool_sizes[queue_name] - self.count_pending_notifications(queue_name)),
        )

    def count_pending_notifications(self, queue_name: str) -> int:
        unread_byte_count = fcntl.ioctl(self._read_pipes[queue_name], termios.FIONREAD, bytes(4))
        return int.from_bytes(unread_byte_count, sys.byteorder)

    def close(self) -> None:
        self._close_event.set()
        self._restart_thread.join()
        for stop_process in (BaseProcess.terminate, BaseProcess.kill):
            for process in self._queue_by_process:
                stop_process(process)
            deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
            for process in self._queue_by_process:
                process.join(max(deadline - time.monotonic(), 0))
        self._temporary_directory.cleanup()

    def _start_worker(self, queue_name: str) -> BaseProcess:
        pipes = self._read_pipes[queue_name], self._write_pipes
        arguments = self._settings, queue_name, Path(self._temporary_directory.name), *pipes
        context = multiprocessing.get_context("forkserver")
        process = context.Process(target=_run_worker, args=arguments, daemon=True)
        process.start()
        return process

    def _restart_exited_workers(self) -> None:
        while not self._close_event.wait(RESTART_INTERVAL_SECONDS):
            ready_sentinels = wait([process.sentinel for process in self._queue_by_process], 0)
            for process, queue_name in list(self._queue_by_process.items()):
                if process.sentinel not in ready_sentinels:
                    continue
                try:
                    self._queue_by_process[self._start_worker(queue_name)] = queue_name
                    del self._queue_by_process[process]
                    logs.log_info("process_replaced", status=process.exitcode)
                    process.close()
                except OSError, EOFError:
                    logs.log_exception("start_failed")


def _write_notifications(
    write_pipes: Mapping[str, Connection], queue_name: str, count: int
) -> None:
    with suppress(BlockingIOError):  # a full pipe already has enough notifications
        os.write(write_pipes[queue_name].fileno(), b"!" * count)


def _run_worker(
    settings: Settings,
    queue_name: str,
    lock_directory: Path,
    read_pipe: Connection,
    write_pipes: Mapping[str, Connection],
) -> None:
    from worker.runner import JobRunner
    from worker.store import Store

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the gateway handles Ctrl-C and stops workers
    logs.configure_logging(settings.log_level)
    set_process_priority(queue_name)
    runner = JobRunner(
        Store(settings, lock_directory), queue_name, partial(_write_notifications, write_pipes)
    )
    while True:
        # SIGALRM has no handler, so it terminates even a hung process.
        signal.setitimer(signal.ITIMER_REAL, settings.max_job_seconds + HARD_TIMEOUT_MARGIN_SECONDS)
        if not runner.process_queue():
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.read(read_pipe.fileno(), 1)
