"""Job execution: from a claimed job's stored inputs to its outcome."""

import hashlib
import time
from collections.abc import Callable

import orjson

from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.references import resolve_required_columns
from elengine.columns.tables import to_table
from elengine.contract.problems import Problem
from elengine.core.errors import Refusal
from elengine.core.progress import Progress
from worker import logs
from worker.errors import InternalError, LimitExceeded
from worker.serialization import serialize_result
from worker.store import Store, datasets
from worker.store.database import DATABASE_OUTAGES, retry_on_outage
from worker.store.jobs import load_payload, store_payload
from worker.store.queue import ClaimedJob, JobOutcome


def execute_job(
    store: Store, job: ClaimedJob, progress: Progress, get_extra_seconds: Callable[[], float]
) -> JobOutcome:
    """Run `job` and return its outcome.

    `get_extra_seconds` returns the time that other workers spent on the job's subtasks.
    """
    timeout_seconds = store.settings.lease_seconds
    try:
        spec = pipeline.parse_specification(orjson.loads(job.inputs.analysis))
        frame, sha256 = retry_on_outage(lambda: _load_frame(store, job, spec), timeout_seconds)
        start_time = time.perf_counter()
        result = pipeline.run_analysis(spec, frame, sha256, progress)
        compute_seconds = time.perf_counter() - start_time + get_extra_seconds()
        tables, body = pipeline.list_table_names(spec, result), serialize_result(result)
        return JobOutcome(
            job,
            compute_seconds,
            retry_on_outage(lambda: store_payload(store, body), timeout_seconds),
            tables,
        )
    except DATABASE_OUTAGES:  # not a job failure: it is retried when its lease expires
        raise
    except Exception as error:
        return build_failed_outcome(job, to_refusal(error, job=job.id))


def build_failed_outcome(job: ClaimedJob, refusal: Refusal) -> JobOutcome:
    """Return the outcome of a job that failed with `refusal`."""
    return JobOutcome(job, problem=Problem.from_error(refusal.prefix_pointers("/analysis")))


def to_refusal(error: Exception, **context: object) -> Refusal:
    """Convert `error` to a `Refusal`. Internal errors are never attributed to the input."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, MemoryError):
        return LimitExceeded("The job needed more memory than the worker has.")
    logs.log_exception("job_crashed", **context)
    if isinstance(error, OSError):
        return InternalError(
            "The service's storage is full or unreachable. Submit the job again once that is fixed."
        )
    return InternalError("The service failed on this job, through no fault of the input.")


def _load_frame(
    store: Store, job: ClaimedJob, spec: pipeline.Specification
) -> tuple[Frame | None, str | None]:
    """Return a frame of the columns that `spec` references, and the SHA-256 of all the data."""
    if not pipeline.takes_dataset(spec):
        return None, None
    limits = store.settings.limits
    if dataset_file := job.inputs.dataset_file:
        table = datasets.read_dataset(
            store,
            dataset_file,
            lambda column_names: resolve_required_columns(spec, column_names, limits),
        )
        return Frame(table, limits), job.inputs.sha256
    body = load_payload(store, job.inputs) or b""
    columns = orjson.loads(body)
    table = to_table(columns, resolve_required_columns(spec, list(columns), limits))
    return Frame(table, limits), hashlib.sha256(body).hexdigest()
