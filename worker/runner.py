"""The job runner, shared by Celery and the local pool: claim, run, store.

A message contains only a queue name; the store determines which work is claimed. So a duplicate
message is harmless, and a lost one delays a job but cannot lose it.
"""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from elengine.core.progress import Progress
from worker import logs
from worker.claims import ClaimTracker
from worker.dispatch.base import BATCHES_QUEUE, RESERVE_QUEUE
from worker.execution import build_failed_outcome, execute_job
from worker.monitor import JobMonitor, WorkItem
from worker.splitting import JobSplitter, run_subtask, store_subtask_outcome
from worker.store import Store, queue, subtasks
from worker.store.database import retry_on_outage
from worker.store.queue import ClaimedJob, JobOutcome

# The task and items of the most recently processed stage.
type StagePayloadCache = dict[int, tuple[Callable[..., object], list[object]]]

# How long a worker processes short work items per message, before it sends another.
TIME_SLICE_SECONDS = 5.0
# Short batch jobs are claimed and stored in groups that take about this long.
TARGET_GROUP_SECONDS, MAX_GROUP_SIZE = 0.15, 100


class JobRunner:
    """Runs jobs and subtasks in one worker process.

    `notify_workers(queue_name, count)` requests more workers.
    """

    def __init__(
        self, store: Store, queue_name: str, notify_workers: Callable[[str, int], object]
    ) -> None:
        self._store, self._queue_name, self._notify_workers = store, queue_name, notify_workers
        self._claim_tracker, self._monitor = ClaimTracker(store), JobMonitor(store)
        self._last_owner, self._group_size = "", 1
        # The monitor thread also drains these, when one job of a group is slow.
        self._unstarted_jobs: deque[ClaimedJob] = deque()
        self._pending_outcomes: deque[JobOutcome] = deque()

    def process_queue(self) -> bool:
        """Process work for up to `TIME_SLICE_SECONDS`. Return True if work may remain."""
        deadline = time.monotonic() + TIME_SLICE_SECONDS
        payload_cache: StagePayloadCache = {}
        try:
            while time.monotonic() < deadline:
                # Jobs have priority, so that a job never waits for more than one subtask.
                if not self._run_jobs() and not self._run_subtask(payload_cache):
                    return False
        except Exception:  # claimed work is requeued and announced when its lease expires
            logs.log_exception("turn_failed", lane=self._queue_name)
            return False
        return True

    def _run_jobs(self) -> bool:
        max_count = self._group_size if self._queue_name == BATCHES_QUEUE else 1
        claimed_jobs = self._claim_tracker.claim_jobs(self._queue_name, self._last_owner, max_count)
        if not claimed_jobs:
            return False
        self._last_owner, start_time, completed_count = claimed_jobs[0].owner, time.monotonic(), 0
        self._unstarted_jobs.extend(claimed_jobs)
        try:
            with self._monitor.enable_monitoring():
                for job in _drain_deque(self._unstarted_jobs):
                    self._run_job(job)
                    completed_count += 1
                    if time.monotonic() - start_time > 2 * TARGET_GROUP_SECONDS:
                        break
            seconds_per_job = (time.monotonic() - start_time) / completed_count
        finally:
            self._flush_group()
        self._group_size = max(
            1, min(round(TARGET_GROUP_SECONDS / seconds_per_job), MAX_GROUP_SIZE)
        )
        return True

    def _run_job(self, job: ClaimedJob) -> None:
        work_item = WorkItem(
            job.lease,
            on_failure=lambda refusal: self._store_outcomes([build_failed_outcome(job, refusal)]),
            on_slow=self._flush_group,
            progress=0.0,
        )
        notify_workers = partial(self._notify_workers, job.queue_name)
        splitter = JobSplitter(self._store, self._claim_tracker, job, work_item, notify_workers)
        progress = Progress(partial(setattr, work_item, "progress"), splitter)
        with self._monitor.monitor_work(work_item):
            outcome = execute_job(self._store, job, progress, lambda: splitter.extra_seconds)
            self._pending_outcomes.append(outcome)

    def _flush_group(self) -> None:
        """Store the pending outcomes, and release the unstarted jobs to other workers."""
        outcomes = list(_drain_deque(self._pending_outcomes))
        unstarted_jobs = list(_drain_deque(self._unstarted_jobs))
        if outcomes:
            self._store_outcomes(outcomes)
        if unstarted_jobs:
            self._claim_tracker.release_leases([job.lease for job in unstarted_jobs])
            self._notify_workers(self._queue_name, len(unstarted_jobs))

    def _store_outcomes(self, outcomes: list[JobOutcome]) -> None:
        finish_jobs = partial(queue.finish_jobs, self._store, outcomes)
        for outcome in retry_on_outage(finish_jobs, self._store.settings.lease_seconds):
            error_code = outcome.problem and outcome.problem.code
            logs.log_info(
                "job_ended", job=outcome.job.id, code=error_code, seconds=outcome.compute_seconds
            )

    def _run_subtask(self, payload_cache: StagePayloadCache) -> bool:
        if self._queue_name == RESERVE_QUEUE:  # it must stay free for other owners' jobs
            return False
        subtask = self._claim_tracker.claim_subtask(lane=self._queue_name)
        if subtask is None:
            return False
        work_item = WorkItem(subtask.lease, partial(store_subtask_outcome, self._store, subtask))
        try:
            with self._monitor.enable_monitoring(), self._monitor.monitor_work(work_item):
                if subtask.stage_seq not in payload_cache:
                    payload_cache.clear()
                    payload_cache[subtask.stage_seq] = pickle.loads(
                        subtasks.load_stage_payload(self._store, subtask.stage_seq)
                    )
                run_subtask(self._store, work_item, subtask, *payload_cache[subtask.stage_seq])
        except OSError:  # the stage's file is unreadable, but the job's worker does not need it
            self._claim_tracker.release_leases([subtask.lease])
            raise
        return True


def _drain_deque[Item](items: deque[Item]) -> Iterator[Item]:
    """Pop and yield `items` until empty. Each item goes to exactly one draining thread."""
    with suppress(IndexError):
        while True:
            yield items.popleft()
