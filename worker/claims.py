"""Tracking of one process's leases, which are released when the process terminates."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence

from worker import logs
from worker.store import Store, leases, queue, subtasks
from worker.store.leases import Lease
from worker.store.queue import ClaimedJob
from worker.store.subtasks import ClaimedSubtask


class ClaimTracker:
    """Claims work and releases its leases on SIGTERM.

    Construct it before any thread starts, so that every thread inherits the blocked SIGTERM.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.RLock()
        self._leases: set[Lease] = set()
        # A handler would have to wait for the main thread, which may be in compiled code.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        for thread_target in (self._exit_on_sigterm, _terminate_on_parent_exit):
            threading.Thread(target=thread_target, daemon=True).start()

    def claim_jobs(self, queue_name: str, after_owner: str, max_count: int) -> list[ClaimedJob]:
        """Claim up to `max_count` jobs, replacing the tracked leases.

        Call it only after the previous jobs have been stored or released.
        """
        with self._lock:
            claimed_jobs = queue.claim_jobs(self._store, queue_name, after_owner, max_count)
            self._leases = {job.lease for job in claimed_jobs}
        return claimed_jobs

    def claim_subtask(self, **filters: object) -> ClaimedSubtask | None:
        """Claim and track the oldest queued subtask that matches `filters`."""
        with self._lock:
            if subtask := subtasks.claim_subtask(self._store, **filters):
                self._leases.add(subtask.lease)
        return subtask

    def release_leases(self, released_leases: Sequence[Lease]) -> None:
        """Stop tracking `released_leases` and requeue their work."""
        with self._lock:
            # Untrack first: the next claim of this work gets the same attempt number.
            self._leases.difference_update(released_leases)
            leases.release_leases(self._store, released_leases)

    def _exit_on_sigterm(self) -> None:
        signal.sigwait({signal.SIGTERM})
        self._lock.acquire()  # never released, so that nothing more is claimed
        try:
            self.release_leases(list(self._leases))  # fencing skips finished work
        except Exception:  # the work is requeued when its leases expire
            logs.log_exception("hand_back_failed")
        os._exit(0)


def _terminate_on_parent_exit() -> None:
    """Send SIGTERM to this process when its parent (gateway or supervisor) exits."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
