"""A thread that monitors running work: lease renewal, resource limits and cancellation."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import FrameType

import psutil

from elengine.core.errors import Refusal
from worker import logs
from worker.limits import POLL_INTERVAL_SECONDS, check_job_limits, measure_memory_bytes
from worker.store import Store, leases
from worker.store.leases import Lease

RENEWAL_INTERVAL_SECONDS = 0.5
# After this long without work, the process closes its PostgreSQL connections.
IDLE_TIMEOUT_SECONDS = 5.0
# Compiled code cannot be interrupted. After this delay the process exits, and the pool restarts it.
INTERRUPT_GRACE_SECONDS = 0.7


class WorkInterrupted(BaseException):
    """The work was cancelled or its lease was lost. `except Exception` must not catch this."""


@dataclass
class WorkItem:
    """The monitored state of a running job or subtask."""

    lease: Lease
    # Stores the failure. The monitor calls it when a limit is exceeded.
    on_failure: Callable[[Refusal], object]
    # Called periodically once the work has run for `RENEWAL_INTERVAL_SECONDS`.
    on_slow: Callable[[], object] = lambda: None
    progress: float | None = None
    # The lease of a subtask that the job's own worker is running.
    subtask_lease: Lease | None = None
    started_at: float = field(default_factory=time.monotonic)
    renewed_at: float = field(default_factory=time.monotonic)
    stopped_at: float | None = None


class JobMonitor:
    """The monitor of one worker process. Create and use it in the main thread."""

    def __init__(self, store: Store) -> None:
        self._store, self._process = store, psutil.Process()
        self._work_item: WorkItem | None = None
        self._active_event = threading.Event()
        self._baseline_bytes = 0
        signal.signal(signal.SIGUSR2, self._handle_interrupt)
        threading.Thread(target=self._run_monitor_loop, daemon=True).start()

    @contextmanager
    def enable_monitoring(self) -> Iterator[None]:
        """Record the baseline memory use, and poll for the duration of the block."""
        self._baseline_bytes = measure_memory_bytes(self._process)
        self._active_event.set()
        try:
            yield
        finally:
            self._active_event.clear()

    @contextmanager
    def monitor_work(self, work_item: WorkItem) -> Iterator[None]:
        """Monitor `work_item` during the block, which exits silently if it is interrupted."""
        with suppress(WorkInterrupted):
            try:
                self._work_item = work_item
                yield
            finally:
                self._work_item = None

    def _handle_interrupt(self, signal_number: int, frame: FrameType | None) -> None:
        if (
            self._work_item is not None
            and self._work_item.stopped_at is not None
            and _is_engine_frame(frame)
        ):
            raise WorkInterrupted

    def _run_monitor_loop(self) -> None:
        while True:
            if not self._active_event.wait(IDLE_TIMEOUT_SECONDS):
                self._store.database.close_idle_connections()
                continue
            time.sleep(POLL_INTERVAL_SECONDS)
            if (work_item := self._work_item) is None:
                continue
            try:
                self._poll_work(work_item)
            except Exception:  # the monitor must survive a database restart
                logs.log_exception("watch_failed")
                time.sleep(RENEWAL_INTERVAL_SECONDS)

    def _poll_work(self, work_item: WorkItem) -> None:
        if work_item.stopped_at is None and not self._check_and_renew_lease(work_item):
            work_item.stopped_at = time.monotonic()
        if work_item.stopped_at is not None and self._work_item is work_item:
            if time.monotonic() - work_item.stopped_at > INTERRUPT_GRACE_SECONDS:
                try:
                    work_item.on_slow()
                finally:
                    os._exit(1)
            os.kill(os.getpid(), signal.SIGUSR2)

    def _check_and_renew_lease(self, work_item: WorkItem) -> bool:
        """Check the limits and renew the lease if due. Return whether the work may continue."""
        if refusal := check_job_limits(
            self._store.settings,
            time.monotonic() - work_item.started_at,
            measure_memory_bytes(self._process) - self._baseline_bytes,
        ):
            work_item.on_failure(refusal)
            return False
        if time.monotonic() - work_item.renewed_at < RENEWAL_INTERVAL_SECONDS:
            return True
        work_item.renewed_at = time.monotonic()
        work_item.on_slow()
        if subtask_lease := work_item.subtask_lease:
            leases.renew_lease(self._store, subtask_lease)
        progress_values = {} if work_item.progress is None else {"progress": work_item.progress}
        return leases.renew_lease(self._store, work_item.lease, **progress_values)


def _is_engine_frame(frame: FrameType | None) -> bool:
    """Return whether the innermost `elengine` or `worker` frame is in `elengine`.

    Only engine code is safe to interrupt at any point: worker code may hold a lock.
    """
    while frame is not None:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in ("elengine", "worker"):
            return bool(package == "elengine")
        frame = frame.f_back
    return False
