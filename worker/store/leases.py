"""Claims, leases and fencing, for both jobs and subtasks.

A claim increments `attempt`, the fencing token. Every later write is conditional on it and on the
status, so a worker whose lease was revoked cannot change anything.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Integer,
    Select,
    Table,
    bindparam,
    select,
    update,
)

from worker.store import Store
from worker.store.database import Now, Record

MAX_ATTEMPTS = 3
_SEQS_PARAMETER: Any = bindparam("seqs", expanding=True)


@dataclass(frozen=True)
class Lease:
    """One attempt's claim on row `seq` of `table`."""

    table: Table
    seq: int
    attempt: int


def count_queued_rows(store: Store, table: Table, max_count: int, **filters: Any) -> int:
    """Return the number of queued rows that match `filters`, up to `max_count`."""
    return len(
        store.database.fetch_all(_build_queued_query(table, *filters), count=max_count, **filters)
    )


def lock_queued_rows(
    connection: Connection, table: Table, max_count: int, **filters: Any
) -> Sequence[Record]:
    """Lock and return the oldest queued rows, skipping those that other workers have locked."""
    return connection.execute(
        _build_queued_lock_query(table, *filters), {"count": max_count, **filters}
    ).all()


def claim_rows(
    store: Store, connection: Connection, table: Table, seqs: Sequence[int]
) -> Sequence[Record]:
    """Claim the rows that `lock_queued_rows` locked in this transaction."""
    claimed_rows = connection.execute(
        _build_claim_statement(table, store.settings.lease_seconds), {"seqs": seqs}
    )
    return sorted(claimed_rows, key=lambda row: row.seq)


def add_row_locks[Rows: Select[*tuple[Any, ...]]](query: Rows, table: Table) -> Rows:
    """Make `query` lock its rows in `seq` order, so that multi-row writers cannot deadlock."""
    return query.order_by(table.c.seq).with_for_update(key_share=True)


def lock_valid_leases(connection: Connection, leases: Sequence[Lease]) -> set[Lease]:
    """Return the valid `leases`, locking their rows until commit. All must be on one table."""
    table = leases[0].table
    rows = connection.execute(
        _build_state_lock_query(table), {"seqs": [lease.seq for lease in leases]}
    )
    running_rows = (row for row in rows if row.status == "running")
    return {Lease(table, row.seq, row.attempt) for row in running_rows} & set(leases)


def build_fence_condition(lease: Lease) -> ColumnElement[bool]:
    """Return a SQL condition that is true only while `lease` is valid."""
    columns = lease.table.c
    return (
        (columns.seq == lease.seq)
        & (columns.attempt == lease.attempt)
        & (columns.status == "running")
    )


def renew_lease(store: Store, lease: Lease, **values: Any) -> bool:
    """Extend `lease`. Return False if the work was cancelled, deleted or reassigned."""
    statement = update(lease.table).where(build_fence_condition(lease))
    expiry_time = Now() + store.settings.lease_seconds
    return store.database.execute_write(statement.values(lease_until=expiry_time, **values)) > 0


def release_leases(store: Store, leases: Sequence[Lease]) -> None:
    """Requeue the work of `leases` without counting the attempt."""
    for table in {lease.table for lease in leases}:
        with store.database.begin_transaction() as connection:
            valid_leases = lock_valid_leases(
                connection, [lease for lease in leases if lease.table is table]
            )
            statement = update(table).where(table.c.seq.in_([lease.seq for lease in valid_leases]))
            connection.execute(statement.values(build_release_values(table)))


def build_release_values(table: Table) -> dict[str, Any]:
    """Return the column values that requeue a running row without counting its attempt."""
    return _build_requeue_values(table) | {"attempt": table.c.attempt - 1}


def recover_expired_leases(store: Store, table: Table, **failure_values: Any) -> int:
    """Requeue rows with expired leases, and return the number of rows changed.

    Rows that have reached `MAX_ATTEMPTS` are failed with `failure_values` instead.
    """
    is_expired = (table.c.status == "running") & (table.c.lease_until < Now())
    if store.database.fetch_first(select(table.c.seq).where(is_expired).limit(1)) is None:
        return 0
    with store.database.begin_transaction() as connection:
        fail_statement = update(table).where(is_expired, table.c.attempt >= MAX_ATTEMPTS)
        failed_count = connection.execute(
            fail_statement.values(status="failed", **failure_values)
        ).rowcount
        retry_statement = update(table).where(is_expired, table.c.attempt < MAX_ATTEMPTS)
        return (
            failed_count
            + connection.execute(retry_statement.values(**_build_requeue_values(table))).rowcount
        )


@cache
def _build_queued_query(table: Table, *columns: str) -> Select[int, int]:
    filters: dict[str, Any] = {name: bindparam(name) for name in columns}
    query = select(table.c.seq, table.c.attempt).filter_by(status="queued", **filters)
    return query.limit(bindparam("count", type_=Integer))


@cache
def _build_queued_lock_query(table: Table, *columns: str) -> Executable:
    query = _build_queued_query(table, *columns).order_by(table.c.seq)
    return query.with_for_update(skip_locked=True, key_share=True)


@cache
def _build_claim_statement(table: Table, lease_seconds: float) -> Executable:
    statement = update(table).where(table.c.seq.in_(_SEQS_PARAMETER)).returning(table)
    statement = statement.values(
        status="running", attempt=table.c.attempt + 1, lease_until=Now() + lease_seconds
    )
    return statement.values(started_at=Now()) if "started_at" in table.c else statement


@cache
def _build_state_lock_query(table: Table) -> Executable:
    query = select(table.c.seq, table.c.attempt, table.c.status).where(
        table.c.seq.in_(_SEQS_PARAMETER)
    )
    return add_row_locks(query, table)


def _build_requeue_values(table: Table) -> dict[str, Any]:
    values = {"status": "queued", "lease_until": None, "started_at": None, "progress": 0.0}
    return {name: value for name, value in values.items() if name in table.c}
