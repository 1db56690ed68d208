"""Client-side job operations: submission, cancellation and retrieval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Update,
    bindparam,
    case,
    exc,
    func,
    insert,
    select,
    update,
)

from worker.dispatch.base import BATCHES_QUEUE, SINGLES_QUEUE
from worker.errors import TooManyJobs
from worker.store import Store, audit, leases, resources, subtasks
from worker.store.database import Now, Record, build_lookup_query, generate_id
from worker.store.idempotency import IdempotencyGuard
from worker.store.keys import Caller
from worker.store.schema import batches, datasets, inputs, jobs, results

ACTIVE_STATUSES = ("queued", "running")
# Larger inline data and results go to files.
MAX_INLINE_BYTES = 2**20

_INSERT_JOB = insert(jobs).values(created_at=Now())
_LOCK_DATASETS = (
    select(datasets.c.id)
    .where(datasets.c.id.in_(bindparam("ids", expanding=True)), datasets.c.deleted_at.is_(None))
    .with_for_update(read=True)
)
_COUNT_QUEUED = select(func.count()).where(
    jobs.c.status == "queued", jobs.c.owner == bindparam("owner")
)


@dataclass(frozen=True)
class Submission:
    """A validated job. `analysis` and inline `data` are JSON.

    A job with an `error`, a problem document, is stored as failed and never runs.
    """

    kind: str
    analysis: bytes
    dataset: str | None
    data: bytes | None
    label: str | None
    webhook: str | None
    error: dict[str, Any] | None = None


def enqueue_jobs(
    store: Store,
    caller: Caller,
    idempotency_guard: IdempotencyGuard,
    submissions: Sequence[Submission],
    is_batch: bool,
    title: str | None = None,
) -> str:
    """Enqueue one job or a batch atomically, and return the job's or the batch's id."""
    job_ids = [generate_id("job") for _ in submissions]
    batch_id = generate_id("batch") if is_batch else None
    resource_id = batch_id or job_ids[0]
    payloads = [store_payload(store, item.data) for item in submissions]
    job_rows = [
        _build_job_row(*id_and_submission, caller, batch_id)
        for id_and_submission in zip(job_ids, submissions, strict=True)
    ]
    input_rows = [
        {"job_id": job_id, "analysis": item.analysis, **payload}
        for job_id, item, payload in zip(job_ids, submissions, payloads, strict=True)
    ]
    dataset_ids = sorted({item.dataset for item in submissions if item.dataset})
    audit_entry = audit.build_entry_insert(
        caller, "run", resource_id, " ".join(dataset_ids) or None
    )
    failed_rows = [
        {"job_id": job_id, "error": item.error}
        for job_id, item in zip(job_ids, submissions, strict=True)
        if item.error
    ]
    try:
        with store.database.begin_transaction() as connection:
            idempotency_guard.reserve_key(store, connection, resource_id)
            _check_queue_capacity(store, connection, caller.owner, len(job_ids) - len(failed_rows))
            _lock_datasets(connection, dataset_ids)
            if batch_id:
                row = {"id": batch_id, "owner": caller.owner, "created_at": Now()}
                connection.execute(insert(batches).values(**row, title=title, size=len(job_ids)))
            connection.execute(_INSERT_JOB, job_rows)
            connection.execute(insert(inputs), input_rows)
            link_payload_files(store, connection, input_rows)
            if failed_rows:
                statement = update(jobs).where(jobs.c.id == bindparam("job_id"))
                statement = statement.values(status="failed", progress=1.0, **build_finish_values())
                connection.execute(statement, failed_rows)
            connection.execute(audit_entry)
    except Exception as error:
        for file_name in filter(None, (item["file"] for item in payloads)):
            store.files.discard_file(file_name)
        if isinstance(error, exc.IntegrityError):  # the dataset was deleted concurrently
            raise resources.build_not_found_error(datasets) from None
        raise
    return resource_id


def store_payload(store: Store, body: bytes | None) -> dict[str, Any]:
    """Return the `body` and `file` column values, writing a large `body` to a file."""
    if body is None or len(body) <= MAX_INLINE_BYTES:
        return {"body": body, "file": None}
    return {"body": None, "file": store.files.write_bytes(".body", body)}


def link_payload_files(
    store: Store, connection: Connection, payload_rows: Sequence[dict[str, Any]]
) -> None:
    """Link the file of each of `payload_rows`, if it has one, to its job."""
    for row in payload_rows:
        if row["file"]:
            store.files.set_reference(connection, row["file"], job_id=row["job_id"])


def load_payload(store: Store, row: Record) -> bytes | None:
    """Return the bytes that `store_payload` stored for `row`."""
    return store.files.read_bytes(row.file) if row.file else row.body


def cancel_jobs(store: Store, caller: Caller, resource_id: str, is_batch: bool) -> None:
    """Cancel a job, or a batch's jobs, unless finished. Workers stop at their next renewal."""
    conditions = resources.build_filter_conditions(
        jobs, caller.owner, **{"batch_id" if is_batch else "id": resource_id}
    )
    with store.database.begin_transaction() as connection:
        if connection.execute(build_cancel_statement(*conditions)).rowcount:
            connection.execute(update(batches).filter_by(id=resource_id).values(cancelled_at=Now()))
            connection.execute(audit.build_entry_insert(caller, "cancel", resource_id))
    subtasks.delete_finished_stages(store)


def build_cancel_statement(*conditions: ColumnElement[bool]) -> Update:
    """Return the UPDATE that cancels the unfinished jobs that meet `conditions`."""
    active_query = select(jobs.c.seq).where(*conditions, jobs.c.finished_at.is_(None))
    statement = update(jobs).where(jobs.c.seq.in_(leases.add_row_locks(active_query, jobs)))
    return statement.values(status="cancelled", **build_finish_values())


def build_finish_values() -> dict[str, ColumnElement[Any] | None]:
    """Return the column values of every terminal transition, including the webhook due time."""
    due_time = case((jobs.c.webhook.is_not(None), Now()))
    return {"finished_at": Now(), "lease_until": None, "webhook_due": due_time}


def load_result(store: Store, job_id: str) -> bytes:
    """Return the serialised result of `job_id`, or raise `NotFound`."""
    row = store.database.fetch_first(build_lookup_query(results, "job_id"), job_id=job_id)
    body = None if row is None else load_payload(store, row)
    if body is None:  # deleted concurrently
        raise resources.build_not_found_error(jobs)
    return body


def count_batch_jobs(store: Store, batch_id: str) -> dict[str, int]:
    """Return the number of jobs in `batch_id`, by status."""
    query = select(jobs.c.status, func.count()).filter_by(batch_id=batch_id).group_by(jobs.c.status)
    return {row[0]: row[1] for row in store.database.fetch_all(query)}


def count_active_jobs(store: Store) -> dict[tuple[str, str], int]:
    """Return the number of queued and running jobs, by queue name and status."""
    query = select(jobs.c.lane, jobs.c.status, func.count()).where(
        jobs.c.status.in_(ACTIVE_STATUSES)
    )
    rows = store.database.fetch_all(query.group_by(jobs.c.status, jobs.c.lane))
    return {(queue_name, status): count for queue_name, status, count in rows}


def _build_job_row(
    job_id: str, submission: Submission, caller: Caller, batch_id: str | None
) -> dict[str, Any]:
    return {
        "id": job_id,
        "owner": caller.owner,
        "key_id": caller.key_id,
        "status": "queued",
        "attempt": 0,
        "lane": BATCHES_QUEUE if batch_id else SINGLES_QUEUE,
        "kind": submission.kind,
        "progress": 0.0,
        "label": submission.label,
        "batch_id": batch_id,
        "dataset_id": submission.dataset,
        "webhook": submission.webhook,
        "webhook_attempts": 0,
    }


def _lock_datasets(connection: Connection, dataset_ids: Sequence[str]) -> None:
    """Keep `dataset_ids` from being deleted until commit, or raise `NotFound`."""
    if dataset_ids and len(connection.execute(_LOCK_DATASETS, {"ids": dataset_ids}).all()) < len(
        dataset_ids
    ):
        raise resources.build_not_found_error(datasets)


def _check_queue_capacity(store: Store, connection: Connection, owner: str, new_count: int) -> None:
    queued_count = connection.execute(_COUNT_QUEUED, {"owner": owner}).scalar_one()
    if queued_count + new_count > (limit := store.settings.max_queued_jobs):
        raise TooManyJobs(
            f"You have {queued_count:,} jobs queued, and "
            f"{new_count:,} more would pass the limit of "
            f"{limit:,}. Submit again when some have run."
        )
