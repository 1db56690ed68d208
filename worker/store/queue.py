"""Worker-side job operations: claiming jobs and storing their outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from sqlalchemy import Connection, bindparam, exists, insert, select, update

from elengine.contract.problems import Problem
from worker.dispatch.base import RESERVE_QUEUE, SINGLES_QUEUE
from worker.errors import InternalError
from worker.store import Store, leases
from worker.store.database import Record
from worker.store.jobs import build_finish_values, link_payload_files
from worker.store.leases import Lease
from worker.store.schema import datasets, inputs, jobs, results

MAX_ATTEMPTS_MESSAGE = (
    f"The job was started {leases.MAX_ATTEMPTS} times, and each time its worker died or could not "
    "store the result. The service may be short of memory or of disk space."
)

_SELECT_NEXT_OWNER = (
    select(jobs.c.owner)
    .filter_by(status="queued", lane=bindparam("lane"))
    .where(jobs.c.owner > bindparam("after"))
    .order_by(jobs.c.owner)
    .limit(1)
)
_running_jobs = jobs.alias("running_jobs")
_SELECT_RESERVE_CANDIDATE = (
    select(jobs.c.seq)
    .filter_by(status="queued", lane=SINGLES_QUEUE, owner=bindparam("owner"))
    .where(
        ~exists().where(
            _running_jobs.c.status == "running",
            _running_jobs.c.lane == SINGLES_QUEUE,
            _running_jobs.c.owner == bindparam("owner"),
        )
    )
    .order_by(jobs.c.seq)
    .limit(1)
)
_SELECT_INPUTS = (
    select(inputs, datasets.c.file.label("dataset_file"), datasets.c.sha256)
    .select_from(inputs.join(jobs).outerjoin(datasets))
    .where(jobs.c.id.in_(bindparam("ids", expanding=True)))
)
_FINISH_JOB = update(jobs).where(jobs.c.seq == bindparam("job")).values(build_finish_values())


@dataclass(frozen=True)
class ClaimedJob:
    id: str
    owner: str
    queue_name: str
    lease: Lease
    inputs: Record  # the analysis, and the inline data or the dataset


@dataclass(frozen=True)
class JobOutcome:
    """A job's stored result (see `store_payload`) and table names, or else its problem."""

    job: ClaimedJob
    compute_seconds: float | None = None
    result: dict[str, Any] | None = None
    table_names: list[str] | None = None
    problem: Problem | None = None


def claim_jobs(store: Store, queue_name: str, after_owner: str, max_count: int) -> list[ClaimedJob]:
    """Claim up to `max_count` of the oldest jobs of the owner that follows `after_owner`.

    Owners are served round-robin, so that none starves another.
    """
    if queue_name == RESERVE_QUEUE:
        return _claim_reserve_job(store)
    fetch_next_owner = partial(store.database.fetch_scalar, _SELECT_NEXT_OWNER, lane=queue_name)
    if (first_owner := fetch_next_owner(after="")) is None:  # most idle polls need no write lock
        return []
    owner = fetch_next_owner(after=after_owner) or first_owner
    with store.database.begin_transaction() as connection:
        queued_rows = leases.lock_queued_rows(
            connection, jobs, max_count, lane=queue_name, owner=owner
        )
        if not (
            queued_rows := queued_rows
            or leases.lock_queued_rows(connection, jobs, 1, lane=queue_name)
        ):
            return []
        # A retried job runs alone, so that if it crashes its worker, no other job is affected.
        first_retry_index = next(
            (index for index, row in enumerate(queued_rows) if row.attempt), len(queued_rows)
        )
        seqs = [row.seq for row in queued_rows[: max(first_retry_index, 1)]]
        return _claim_locked_jobs(store, connection, seqs)


def _claim_reserve_job(store: Store) -> list[ClaimedJob]:
    """Claim the oldest single job among the owners that have none running.

    Concurrent claims select the same job of an owner, so only one of them succeeds.
    """
    for seq in sorted(_iter_reserve_candidates(store)):
        with store.database.begin_transaction() as connection:
            if leases.lock_queued_rows(connection, jobs, 1, seq=seq):
                return _claim_locked_jobs(store, connection, [seq])
    return []


def _iter_reserve_candidates(store: Store) -> Iterator[int]:
    """Yield the `seq` of the oldest queued single job of each owner that has none running."""
    fetch_scalar, owner = store.database.fetch_scalar, ""
    while owner := fetch_scalar(_SELECT_NEXT_OWNER, lane=SINGLES_QUEUE, after=owner):
        if (seq := fetch_scalar(_SELECT_RESERVE_CANDIDATE, owner=owner)) is not None:
            yield seq


def _claim_locked_jobs(
    store: Store, connection: Connection, seqs: Sequence[int]
) -> list[ClaimedJob]:
    rows = leases.claim_rows(store, connection, jobs, seqs)
    input_rows = connection.execute(_SELECT_INPUTS, {"ids": [row.id for row in rows]})
    inputs_by_job_id = {row.job_id: row for row in input_rows}
    return [
        ClaimedJob(
            row.id, row.owner, row.lane, Lease(jobs, row.seq, row.attempt), inputs_by_job_id[row.id]
        )
        for row in rows
    ]


def finish_jobs(store: Store, outcomes: Sequence[JobOutcome]) -> list[JobOutcome]:
    """Store status and result atomically where the lease is valid; return those outcomes."""
    with store.database.begin_transaction() as connection:
        valid_leases = leases.lock_valid_leases(
            connection, [outcome.job.lease for outcome in outcomes]
        )
        if stored_outcomes := [
            outcome for outcome in outcomes if outcome.job.lease in valid_leases
        ]:
            connection.execute(
                _FINISH_JOB, [_build_outcome_values(outcome) for outcome in stored_outcomes]
            )
        if result_rows := [
            {"job_id": outcome.job.id, **outcome.result}
            for outcome in stored_outcomes
            if outcome.result
        ]:
            connection.execute(insert(results), result_rows)
            link_payload_files(store, connection, result_rows)
    for outcome in outcomes:
        if outcome.job.lease not in valid_leases and outcome.result and outcome.result["file"]:
            store.files.discard_file(outcome.result["file"])
    return stored_outcomes


def recover_expired_jobs(store: Store) -> int:
    error = Problem.from_error(InternalError(MAX_ATTEMPTS_MESSAGE)).model_dump()
    return leases.recover_expired_leases(store, jobs, error=error, **build_finish_values())


def count_queued_jobs(store: Store, queue_name: str, max_count: int) -> int:
    """Return how many queued jobs the processes of `queue_name` may claim, up to `max_count`."""
    if queue_name == RESERVE_QUEUE:
        return len(list(islice(_iter_reserve_candidates(store), max_count)))
    return leases.count_queued_rows(store, jobs, max_count, lane=queue_name)


def _build_outcome_values(outcome: JobOutcome) -> dict[str, Any]:
    return {
        "job": outcome.job.lease.seq,
        "status": "failed" if outcome.problem else "succeeded",
        "progress": 1.0,
        "compute_seconds": outcome.compute_seconds,
        "tables": outcome.table_names,
        "error": outcome.problem and outcome.problem.model_dump(),
    }
