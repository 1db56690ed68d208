"""Worker notification: through Celery, or in a local process pool."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from worker.settings import Settings

# Single jobs and their subtasks have dedicated processes, so batches cannot delay them.
SINGLES_QUEUE, BATCHES_QUEUE = QUEUE_NAMES = ("singles", "batches")
# While the singles pool is busy, reserve processes run single jobs of owners with none running.
RESERVE_QUEUE = "reserve"
# With a higher niceness, other programs could starve a process while it holds a lock.
NICENESS_BY_QUEUE = {SINGLES_QUEUE: 0, RESERVE_QUEUE: 1, BATCHES_QUEUE: 3}
# `JobMonitor` enforces the job timeout. The pool's hard timeout covers a hung monitor.
HARD_TIMEOUT_MARGIN_SECONDS = 60
# Time allowed for terminating processes to release their leases.
SHUTDOWN_TIMEOUT_SECONDS = 8.0
# Cap on pending messages per queue. A worker sends another while work remains.
MAX_NOTIFICATIONS = 64


class Dispatcher(Protocol):
    """A transport that notifies idle workers of queued work."""

    def notify_workers(self, queue_name: str, count: int) -> None:
        """Announce `count` queued work items. Never raises: the maintenance loop retries."""

    def count_pending_notifications(self, queue_name: str) -> int | None:
        """Return the number of unconsumed notifications, or None if the broker is unreachable."""

    def close(self) -> None: ...


def get_pool_sizes(settings: Settings, queue_names: Sequence[str] = QUEUE_NAMES) -> dict[str, int]:
    """Return the process count of each of `queue_names`, and of the singles' reserve."""
    pool_sizes = dict.fromkeys(queue_names, settings.workers)
    if SINGLES_QUEUE in pool_sizes and settings.reserve_workers:
        pool_sizes[RESERVE_QUEUE] = settings.reserve_workers
    return pool_sizes


def set_process_priority(queue_name: str) -> None:
    """Raise this process's niceness by that of `queue_name`."""
    os.nice(NICENESS_BY_QUEUE[queue_name])
