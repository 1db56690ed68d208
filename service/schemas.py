"""The gateway's request and response schemas. Analyses and results are defined by the engine."""

from datetime import datetime
from functools import cache, reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from elengine import pipeline
from elengine.contract.problems import Problem
from elengine.contract.wire import Record, Request
from service.uploads import ColumnSummary, DetectedFormat

if TYPE_CHECKING:
    AnyAnalysis = pipeline.Specification
    AnyResult = pipeline.AnyResult
else:
    AnyAnalysis = Annotated[
        reduce(or_, pipeline.list_specification_types()), Field(discriminator="kind")
    ]
    AnyResult = reduce(or_, pipeline.list_result_types())

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
PrintableString = Annotated[str, Field(min_length=1, pattern=r"^[^\x00-\x1f\x7f]+$")]


class JobRequest(Request):
    analysis: AnyAnalysis
    dataset: Annotated[PrintableString, Field(max_length=100)] | None = None
    """The id of a stored dataset."""
    data: dict[str, list[Any]] | None = None
    """Columns inline, in place of a dataset. They are deleted with the job."""
    label: Annotated[PrintableString, Field(max_length=200)] | None = None
    """Gives the newest succeeded job of that name fixed URLs, under /v1/labels."""
    webhook: Annotated[PrintableString, Field(max_length=2_000)] | None = None
    """A URL to tell when the job ends. Its host must be on the operator's list."""

    @model_validator(mode="after")
    def _validate_data_source(self) -> Self:
        source_count = (self.dataset is not None) + (self.data is not None)
        if pipeline.takes_dataset(self.analysis) and source_count != 1:
            raise ValueError("Give either dataset (an id) or data (columns inline)")
        if not pipeline.takes_dataset(self.analysis) and source_count:
            raise ValueError(f"A {self.analysis.kind} takes no dataset and no data")
        return self


def is_valid_job_field(name: str, value: Any) -> bool:
    """Return whether `value` is valid for the field `name` of a `JobRequest`."""
    try:
        _get_job_field_adapter(name).validate_python(value)
    except ValidationError:
        return False
    return True


@cache
def _get_job_field_adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(JobRequest.model_fields[name].rebuild_annotation())


class BatchOptions(Request):
    title: Annotated[PrintableString, Field(max_length=200)] | None = None
    invalid_jobs: Literal["refuse", "fail"] = "refuse"
    """With `fail`, a job that would be refused fails alone, and the others run."""


class BatchRequest(BatchOptions):
    jobs: list[JobRequest] = Field(min_length=1)


class BatchEnvelope(BatchOptions):
    """A `BatchRequest` whose jobs are yet to be validated."""

    jobs: list[Any] = Field(min_length=1)


class Dataset(Record):
    id: str
    file_name: str | None
    """Null if none was sent, and for a key without the scope `patients`."""
    rows: int
    sha256: str
    """Of the file as it was sent."""
    columns: list[ColumnSummary]
    understood: DetectedFormat
    created_at: datetime


class JobLinks(Record):
    self: str
    result: str
    summary: str
    report: str
    """Signed, and expiring, so that a browser can open it."""
    tables: dict[str, str]
    """Empty until the job succeeds."""


class Job(Record):
    id: str
    kind: str
    label: str | None
    dataset: str | None
    batch: str | None
    status: JobStatus
    progress: float
    """From 0 to 1."""
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    compute_seconds: float | None
    """From the table in memory to the finished result, summed over the job's parts."""
    error: Problem | None
    links: JobLinks


class JobWithResult(Job):
    result: AnyResult | None
    """There when the job has succeeded and the caller waited for it."""


class StatusCounts(Record):
    queued: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0


class BatchLinks(Record):
    self: str
    results: str
    report: str
    """Signed, so it opens in a browser without a key."""
    jobs: str


class Batch(Record):
    id: str
    title: str | None
    status: JobStatus
    """Once every job has ended: cancelled if it was, else failed if any job did, else cancelled if
    any job was cancelled or deleted, else succeeded."""
    size: int
    """The number of jobs submitted."""
    counts: StatusCounts
    deleted: int
    """The jobs that were deleted, alone or with their dataset. They count as cancelled."""
    progress: float
    created_at: datetime
    links: BatchLinks


class LabelLinks(Record):
    result: str
    summary: str
    report: str
    jobs: str


class Label(Record):
    label: str
    status: Literal[JobStatus, "refused"]
    """Of the latest submission that named the label."""
    submitted_at: datetime
    job: str | None
    """The id of the last-submitted job that succeeded, which the links serve."""
    finished_at: datetime | None
    """Of that job."""
    newer_job_failed: bool
    """Whether a later submission failed or was refused."""
    links: LabelLinks


class Page[Item](Record):
    """Newest first; labels are in the order of their names."""

    items: list[Item]
    next: str | None
    """The URL of the next page."""


class Health(Record):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    broker: bool
    """False while it is unreachable. Jobs are still accepted, and run when it returns."""
