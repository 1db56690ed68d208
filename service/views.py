"""Conversion of database rows to responses, redacted according to the caller's scopes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from elengine.contract.problems import Problem
from elengine.contract.wire import to_json
from service import privacy, recount
from service.concurrency import SMALL_BYTES
from service.gateway import Gateway
from service.schemas import Batch, BatchLinks, Dataset, Job, JobLinks, JobStatus, StatusCounts
from service.streaming import iter_json_chunks
from worker import serialization
from worker.errors import Forbidden
from worker.store import jobs, resources, schema
from worker.store.database import Record
from worker.store.keys import Caller


def to_datetime(timestamp: float) -> datetime:
    return datetime.fromtimestamp(round(timestamp, 3), UTC)


def build_dataset_view(gateway: Gateway, caller: Caller, row: Record) -> Dataset:
    redacted_fields = {} if caller.has_patients_scope else {"levels": None}
    return Dataset(
        id=row.id,
        file_name=row.file_name if caller.has_patients_scope else None,
        rows=row.rows,
        sha256=row.sha256,
        columns=[column | redacted_fields for column in row.columns],
        understood=row.understood,
        created_at=to_datetime(row.created_at),
    )


def build_job_view(gateway: Gateway, caller: Caller, row: Record) -> Job:
    path = f"{gateway.settings.root_path}/v1/jobs/{row.id}"
    links = JobLinks(
        self=path,
        result=f"{path}/result",
        summary=f"{path}/summary",
        report=f"{path}/report?token={gateway.create_report_token(caller, row.id)}",
        tables={
            name: f"{path}/tables/{quote(name)}.csv" for name in _list_visible_tables(caller, row)
        },
    )
    return Job(
        id=row.id,
        kind=row.kind,
        label=row.label,
        dataset=row.dataset_id,
        batch=row.batch_id,
        status=row.status,
        progress=row.progress,
        attempts=row.attempt,
        created_at=to_datetime(row.created_at),
        started_at=row.started_at and to_datetime(row.started_at),
        finished_at=row.finished_at and to_datetime(row.finished_at),
        compute_seconds=row.compute_seconds,
        error=get_job_problem(gateway, caller, row),
        links=links,
    )


def get_job_problem(gateway: Gateway, caller: Caller, row: Record) -> Problem | None:
    if row.error is None:
        return None
    if caller.has_patients_scope:
        return Problem(**row.error)
    is_own_data = row.key_id == caller.key_id and not row.needs_patients_scope
    return Problem(**privacy.redact_problem(row.error, gateway.settings.min_subjects, is_own_data))


def render_result_json(
    gateway: Gateway, caller: Caller, row: Record, serialized_result: bytes
) -> Iterable[bytes]:
    """Return the chunks of the result's JSON. A refusal is raised before the iteration."""
    if caller.has_patients_scope and serialization.is_plain_json(serialized_result):
        return [serialized_result]
    document = load_result_document(gateway, caller, row, serialized_result)
    is_small = len(serialized_result) <= SMALL_BYTES
    return [to_json(document)] if is_small else iter_json_chunks(document)


def load_result_document(
    gateway: Gateway, caller: Caller, row: Record, serialized_result: bytes
) -> dict[str, Any]:
    """Return what `caller` may read of the result of the job `row`, or raise `Forbidden`."""
    document: dict[str, Any] = serialization.deserialize_result(serialized_result)
    if caller.has_patients_scope:
        return document
    if row.needs_patients_scope or not recount.update_group_sizes(gateway.store, row, document):
        raise Forbidden(
            "This result of release 0.1.0 may describe single patients. Run the job again, or "
            "use a key with the scope 'patients'."
        )
    return privacy.redact_result(document, gateway.settings.min_subjects)


def render_job_json(job: Job, result_chunks: Iterable[bytes] | None) -> Iterator[bytes]:
    """Yield the JSON of `job` with `result_chunks` spliced in, so that they are never parsed."""
    yield job.model_dump_json().encode()[:-1] + b',"result":'
    yield from result_chunks or [b"null"]
    yield b"}"


def load_batch_view(gateway: Gateway, caller: Caller, batch_id: str) -> Batch:
    """Return the current state of `batch_id`, or raise `NotFound`."""
    row = resources.get_resource(gateway.store, schema.batches, caller.owner, batch_id)
    return build_batch_view(gateway, caller, row)


def build_batch_view(gateway: Gateway, caller: Caller, row: Record) -> Batch:
    counts_by_status = Counter(jobs.count_batch_jobs(gateway.store, row.id))
    job_count, root_path = row.size, gateway.settings.root_path
    deleted_count = job_count - counts_by_status.total()
    counts_by_status["cancelled"] += deleted_count
    counts = StatusCounts(**counts_by_status)
    path = f"{root_path}/v1/batches/{row.id}"
    return Batch(
        id=row.id,
        title=row.title,
        status=_get_batch_status(counts, job_count, is_cancelled=row.cancelled_at is not None),
        size=job_count,
        counts=counts,
        deleted=deleted_count,
        progress=1 - (counts.queued + counts.running) / max(job_count, 1),
        created_at=to_datetime(row.created_at),
        links=BatchLinks(
            self=path,
            results=f"{path}/results",
            report=f"{path}/report?token={gateway.create_report_token(caller, row.id)}",
            jobs=f"{root_path}/v1/jobs?batch={row.id}",
        ),
    )


def _list_visible_tables(caller: Caller, row: Record) -> list[str]:
    hidden_tables = () if caller.has_patients_scope else privacy.list_patient_tables(row.kind)
    return [name for name in row.tables or [] if name not in hidden_tables]


def _get_batch_status(counts: StatusCounts, job_count: int, is_cancelled: bool) -> JobStatus:
    if counts.queued or counts.running:
        return "queued" if counts.queued == job_count else "running"
    if is_cancelled:
        return "cancelled"
    if counts.failed:
        return "failed"
    # Release 0.1.0 did not store the size of a batch, so one whose jobs were deleted has size 0.
    return "cancelled" if counts.cancelled or job_count == 0 else "succeeded"
