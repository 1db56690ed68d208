"""Table definitions. Times are Unix timestamps from the database's clock."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

# SQLite autoincrements only a column of exactly this type.
_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def _build_required_column(name: str, column_type: Any, **options: Any) -> Column[Any]:
    return Column(name, column_type, nullable=False, **options)


def _build_sequenced_table(name: str, *columns: Any) -> Table:
    """Return a table with an increasing `seq` primary key, whose values are never reused."""
    seq_column = Column("seq", _SERIAL, primary_key=True)
    return Table(name, metadata, seq_column, *columns, sqlite_autoincrement=True)


def _build_resource_table(name: str, *columns: Any) -> Table:
    return _build_sequenced_table(
        name,
        _build_required_column("id", Text, unique=True),
        _build_required_column("owner", Text),
        _build_required_column("created_at", Double),
        *columns,
        Index(f"{name}_by_owner", "owner", "seq"),
    )


def _build_partial_index(name: str, *columns: str) -> Index:
    """Return an index of the rows whose first column is not null; others cost it no writes."""
    is_not_null = text(f"{columns[0]} IS NOT NULL")
    return Index(name, *columns, sqlite_where=is_not_null, postgresql_where=is_not_null)


def _build_lease_columns() -> list[Column[Any]]:
    return [
        _build_required_column("status", Text),
        _build_required_column("attempt", Integer),
        Column("lease_until", Double),
    ]


def _build_payload_table(name: str, *columns: Column[Any]) -> Table:
    """Return a table of job payloads: in `body` if small, otherwise in `file`.

    It is separate from `jobs`, so that frequent job updates do not rewrite the payload.
    """
    job_id_column = Column(
        "job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
    )
    return Table(
        name, metadata, job_id_column, *columns, Column("file", Text), Column("body", LargeBinary)
    )


keys = _build_resource_table(
    "keys",
    _build_required_column("sha256", Text, unique=True),
    _build_required_column("name", Text),
    _build_required_column("scopes", JSON),
    Column("revoked_at", Double),
)

datasets = _build_resource_table(
    "datasets",
    _build_required_column("rows", BigInteger),
    _build_required_column("sha256", Text),
    _build_required_column("file", Text),
    _build_required_column("columns", JSON),
    _build_required_column("understood", JSON),
    Column("key_id", Text),  # of the uploading key
    Column("file_name", Text),
    Column("deleted_at", Double),  # set when a deletion that keeps the results begins
)

batches = _build_resource_table(
    "batches", Column("cancelled_at", Double), Column("title", Text), Column("size", Integer)
)

jobs = _build_resource_table(
    "jobs",
    *_build_lease_columns(),
    _build_required_column("lane", Text),
    _build_required_column("kind", Text),
    _build_required_column("progress", Double),
    Column("label", Text),
    Column("batch_id", Text, ForeignKey("batches.id", ondelete="CASCADE")),
    Column("dataset_id", Text, ForeignKey("datasets.id", ondelete="CASCADE")),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("compute_seconds", Double),
    Column("error", JSON(none_as_null=True)),
    Column("tables", JSON(none_as_null=True)),
    Column("webhook", Text),
    Column("webhook_due", Double),
    _build_required_column("webhook_attempts", Integer),
    Column("key_id", Text),  # of the submitting key
    # True if, under release 0.1.0, a key without `patients` ran it on another key's dataset.
    Column("needs_patients_scope", Boolean),
    Index("jobs_by_queue", "status", "lane", "owner", "seq"),
    Index("jobs_by_status", "owner", "status", "seq"),
    _build_partial_index("jobs_by_batch", "batch_id", "seq", "status"),
    _build_partial_index("jobs_by_dataset", "dataset_id", "seq"),
    _build_partial_index("jobs_by_label", "label", "owner", "seq"),
    _build_partial_index("jobs_by_finish", "finished_at"),
    _build_partial_index("jobs_by_webhook", "webhook_due"),
)

inputs = _build_payload_table("inputs", _build_required_column("analysis", LargeBinary))
results = _build_payload_table("results")

# A stage is one parallel map of a running job. Its subtasks (`parts`) are ranges of its items.
stages = _build_sequenced_table(
    "stages",
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    _build_required_column("name", Text),
    _build_required_column("file", Text),
    _build_required_column("sha256", Text),
)

parts = _build_sequenced_table(
    "parts",
    *_build_lease_columns(),
    Column("stage", BigInteger, ForeignKey("stages.seq", ondelete="CASCADE"), nullable=False),
    _build_required_column("lane", Text),
    _build_required_column("start", Integer),
    _build_required_column("stop", Integer),
    Column("seconds", Double),
    Column("pieces", LargeBinary),
    Index("parts_by_queue", "status", "lane", "seq"),
    Index("parts_by_stage", "stage", "status", "seq"),
)

# Every stored file. Unreferenced files are deleted, so a crash cannot leave patient data behind.
files = Table(
    "files",
    metadata,
    Column("name", Text, primary_key=True),
    _build_required_column("pending_until", Double),
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="SET NULL")),
    Column("dataset_id", Text, ForeignKey("datasets.id", ondelete="SET NULL"), index=True),
    Column("stage", BigInteger, ForeignKey("stages.seq", ondelete="SET NULL"), index=True),
    Index("files_by_holder", "job_id", "dataset_id", "stage"),
)

idempotency = Table(
    "idempotency",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    _build_required_column("fingerprint", Text),
    _build_required_column("resource", Text),
    _build_required_column("created_at", Double, index=True),
)

# The time of the latest refused submission that named each label.
label_refusals = Table(
    "label_refusals",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    _build_required_column("created_at", Double, index=True),
)

audit = _build_sequenced_table(
    "audit",
    _build_required_column("time", Double),
    _build_required_column("owner", Text),
    _build_required_column("key", Text),
    _build_required_column("action", Text),
    _build_required_column("resource", Text),
    Column("detail", Text),
    Column("request", Text),
)

# Settings shared by every process on one database.
shared = Table(
    "shared",
    metadata,
    Column("name", Text, primary_key=True),
    _build_required_column("value", Text),
)
