"""Owner-scoped retrieval, listing and deletion. Another owner's rows are reported as not found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Table, delete, exists, select

from worker.errors import NotFound
from worker.store import Store, audit
from worker.store.database import Now, Record, build_lookup_query
from worker.store.keys import Caller
from worker.store.schema import batches, datasets, jobs, label_refusals

DELETE_BATCH_SIZE = 5_000
# The `file` of a dataset that was deleted while its results were kept. It is reported as not found.
ERASED_FILE = ""
# Responses round times to milliseconds, and bounds apply to the rounded times.
TIME_ROUNDING_SECONDS = 0.0005
_RESOURCE_NAMES = {datasets: "dataset", jobs: "job", batches: "batch"}


@dataclass(frozen=True)
class TimeRange:
    """An open interval of Unix timestamps. A bound that is None is infinite."""

    after: float | None = None
    before: float | None = None

    def build_conditions(self, column: ColumnElement[float]) -> list[ColumnElement[bool]]:
        conditions = []
        if self.after is not None:
            conditions.append(column > self.after + TIME_ROUNDING_SECONDS)
        if self.before is not None:
            conditions.append(column < self.before - TIME_ROUNDING_SECONDS)
        return conditions


def get_resource(store: Store, table: Table, owner: str, resource_id: str) -> Record:
    """Return the row `resource_id` of `owner`, or raise `NotFound`."""
    row = store.database.fetch_first(
        build_lookup_query(table, "id", "owner"), id=resource_id, owner=owner
    )
    if row is None or (table is datasets and row.file == ERASED_FILE):
        raise build_not_found_error(table)
    return row


def build_not_found_error(table: Table) -> NotFound:
    return NotFound(f"There is no such {_RESOURCE_NAMES[table]}.")


def list_resources(
    store: Store,
    table: Table,
    owner: str,
    before_seq: int | None,
    page_size: int,
    time_range: TimeRange,
    **optional_filters: Any,
) -> Sequence[Record]:
    """Return up to `page_size` rows, newest first. Filters that are None are ignored."""
    filters = {name: value for name, value in optional_filters.items() if value is not None}
    query = (
        select(table)
        .where(*build_filter_conditions(table, owner, **filters))
        .where(*time_range.build_conditions(table.c.created_at))
        .order_by(table.c.seq.desc())
    )
    query = query.where(table.c.file != ERASED_FILE) if table is datasets else query
    query = query if before_seq is None else query.where(table.c.seq < before_seq)
    return store.database.fetch_all(query.limit(page_size))


def build_filter_conditions(table: Table, owner: str, **filters: str) -> list[ColumnElement[bool]]:
    """Return WHERE conditions that use the most selective index.

    An owner or a status may match a million rows. Concatenating an empty string to such a column
    prevents the planner from using its index.
    """
    unindexed_columns = {"status"} if "label" in filters else set()
    if filters.keys() & {"batch_id", "dataset_id"}:
        unindexed_columns = {"owner", "status"}
    return [
        (table.c[name] + "" if name in unindexed_columns else table.c[name]) == value
        for name, value in {"owner": owner, **filters}.items()
    ]


def delete_resource(store: Store, table: Table, caller: Caller, resource_id: str) -> None:
    """Delete a row, cascading to its jobs, results and files."""
    with store.database.begin_transaction() as connection:
        statement = delete(table).filter_by(id=resource_id, owner=caller.owner)
        if connection.execute(statement).rowcount == 0:
            raise build_not_found_error(table)
        connection.execute(audit.build_entry_insert(caller, "delete", resource_id))
    purge_deleted_data(store)


def delete_expired_resources(store: Store, retention_seconds: float) -> None:
    """Delete jobs finished over `retention_seconds` ago, and old unused datasets and batches."""
    cutoff = Now() - retention_seconds
    # A refusal is kept as long as a job that it may mark as out of date.
    has_job = exists().where(
        jobs.c.label == label_refusals.c.label,
        jobs.c.owner == label_refusals.c.owner,
        jobs.c.created_at <= label_refusals.c.created_at,
    )
    store.database.execute_write(
        delete(label_refusals).where(label_refusals.c.created_at < cutoff, ~has_job)
    )
    conditions: dict[Table, ColumnElement[bool]] = {
        jobs: jobs.c.finished_at < cutoff,
        batches: (batches.c.created_at < cutoff) & ~exists().where(jobs.c.batch_id == batches.c.id),
        datasets: (datasets.c.created_at < cutoff)
        & ~exists().where(jobs.c.dataset_id == datasets.c.id),
    }
    for table, condition in conditions.items():
        expired_query = select(table.c.seq, table.c.id, table.c.owner).where(condition)
        while rows := store.database.fetch_all(expired_query.limit(DELETE_BATCH_SIZE)):
            with store.database.begin_transaction() as connection:
                connection.execute(delete(table).where(table.c.seq.in_([row.seq for row in rows])))
                for row in rows:
                    retention_caller = Caller("retention", row.owner, frozenset())
                    connection.execute(audit.build_entry_insert(retention_caller, "delete", row.id))
            purge_deleted_data(store)


def purge_deleted_data(store: Store) -> None:
    """Remove deleted data from the storage and from SQLite's write-ahead log."""
    store.files.delete_unreferenced()
    store.database.truncate_wal()
