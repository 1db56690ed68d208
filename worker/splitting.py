"""Parallel execution of a job's `Progress.map`: subgroups, deletions, resamples and runs.

The job's worker times the first items. If enough work remains, it stores the rest as subtasks and
notifies other workers. It also claims subtasks itself, so a single worker still completes the job.
"""

import math
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from elengine import __version__
from elengine.core.errors import Refusal
from worker.claims import ClaimTracker
from worker.dispatch.base import MAX_NOTIFICATIONS
from worker.errors import InternalError
from worker.execution import to_refusal
from worker.monitor import WorkInterrupted, WorkItem
from worker.store import Store, subtasks
from worker.store.database import Record, retry_on_outage
from worker.store.queue import MAX_ATTEMPTS_MESSAGE, ClaimedJob
from worker.store.subtasks import ClaimedSubtask

MIN_TIMING_SECONDS = 0.05
MIN_SPLIT_SECONDS = 0.25
TARGET_SUBTASK_SECONDS = 0.15
MAX_SUBTASKS = 2_000
POLL_INTERVAL_SECONDS = 0.01

type Task = Callable[[Any], Any]


def run_subtask(
    store: Store, work_item: WorkItem, subtask: ClaimedSubtask, task: Task, items: Sequence[Any]
) -> None:
    """Apply `task` to the items of `subtask`, and store the results or the refusal."""
    start_time = time.perf_counter()
    try:
        outcome: list[Any] | Refusal = [task(items[index]) for index in subtask.item_range]
    except Exception as error:
        # numba converts an interrupt to SystemError: not a subtask failure
        if work_item.stopped_at:
            raise WorkInterrupted from None
        outcome = to_refusal(error, part=subtask.lease.seq)
    store_subtask_outcome(store, subtask, outcome, time.perf_counter() - start_time)


def store_subtask_outcome(
    store: Store,
    subtask: ClaimedSubtask,
    outcome: list[Any] | Refusal,
    compute_seconds: float = 0.0,
) -> None:
    """Store the pickled `outcome` of `subtask`, retrying on outages."""
    finish_subtask = partial(
        subtasks.finish_subtask, store, subtask, pickle.dumps(outcome), compute_seconds
    )
    retry_on_outage(finish_subtask, store.settings.lease_seconds)


class JobSplitter:
    """The parallel map function of one attempt at one job."""

    def __init__(
        self,
        store: Store,
        claim_tracker: ClaimTracker,
        job: ClaimedJob,
        work_item: WorkItem,
        notify_workers: Callable[[int], object],
    ) -> None:
        self._store, self._claim_tracker = store, claim_tracker
        self._job, self._work_item = job, work_item
        self._notify_workers, self._stage_count = notify_workers, 0
        # Total subtask compute time, minus this worker's time running and awaiting subtasks.
        self.extra_seconds = 0.0

    def __call__(self, task: Task, items: Sequence[Any]) -> Iterator[Any]:
        self._stage_count += 1
        stage_name = f"{__version__}/{self._stage_count}"  # other versions must not reuse it
        subtask_rows: Sequence[Record] = []
        completed_count, elapsed_seconds = 0, 0.0
        # An earlier attempt may have split the stage, at an earlier or a later item than ours.
        while completed_count < (subtask_rows[0].start if subtask_rows else len(items)):
            start_time = time.perf_counter()
            result = task(items[completed_count])
            elapsed_seconds += time.perf_counter() - start_time
            completed_count += 1
            yield result
            if not subtask_rows and (
                item_ranges := _plan_subtask_ranges(elapsed_seconds, completed_count, len(items))
            ):
                subtask_rows = self._retry_on_outage(
                    self._get_or_create_subtasks, stage_name, task, items, item_ranges
                )
        for subtask in subtask_rows:
            results = self._collect_results(subtask, task, items)
            yield from results[max(completed_count - subtask.start, 0) :]

    def _get_or_create_subtasks(
        self, stage_name: str, task: Task, items: Sequence[Any], item_ranges: list[range]
    ) -> Sequence[Record]:
        if not subtasks.list_stage_subtasks(self._store, self._job.id, stage_name):
            payload = pickle.dumps((task, items), pickle.HIGHEST_PROTOCOL)
            subtasks.create_stage(
                self._store, self._job.id, self._job.queue_name, stage_name, payload, item_ranges
            )
            self._notify_workers(min(len(item_ranges), MAX_NOTIFICATIONS))
        return subtasks.list_stage_subtasks(self._store, self._job.id, stage_name)

    def _collect_results(self, subtask: Record, task: Task, items: Sequence[Any]) -> list[Any]:
        """Return the results of `subtask`, running the stage's subtasks until it completes.

        The job timeout bounds the wait.
        """
        start_time = time.perf_counter()
        while True:
            subtask_state = self._retry_on_outage(subtasks.get_subtask, self._store, subtask.seq)
            # the job finished or was reassigned
            if subtask_state is None or self._work_item.stopped_at:
                raise WorkInterrupted
            if subtask_state.status == "failed":
                raise InternalError(MAX_ATTEMPTS_MESSAGE)
            if subtask_state.pieces is not None:
                break
            if claimed_subtask := self._retry_on_outage(
                partial(self._claim_tracker.claim_subtask, stage=subtask.stage)
            ):
                self._work_item.subtask_lease = claimed_subtask.lease
                run_subtask(self._store, self._work_item, claimed_subtask, task, items)
                self._work_item.subtask_lease = None
            else:
                time.sleep(POLL_INTERVAL_SECONDS)
        self.extra_seconds += subtask_state.seconds - (time.perf_counter() - start_time)
        outcome: list[Any] | Refusal = pickle.loads(subtask_state.pieces)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def _retry_on_outage(self, action: Callable[..., Any], *arguments: Any) -> Any:
        return retry_on_outage(partial(action, *arguments), self._store.settings.lease_seconds)


def _plan_subtask_ranges(
    elapsed_seconds: float, completed_count: int, item_count: int
) -> list[range]:
    """Return one range of the remaining items per subtask, or none if serial is faster."""
    remaining_count = item_count - completed_count
    if (
        elapsed_seconds < MIN_TIMING_SECONDS
        or remaining_count < 2
        or elapsed_seconds / completed_count * remaining_count < MIN_SPLIT_SECONDS
    ):
        return []
    chunk_size = max(
        round(TARGET_SUBTASK_SECONDS * completed_count / elapsed_seconds),
        math.ceil(remaining_count / MAX_SUBTASKS),
    )
    return [
        range(start, min(start + chunk_size, item_count))
        for start in range(completed_count, item_count, chunk_size)
    ]
