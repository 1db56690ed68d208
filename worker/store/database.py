"""Connections to SQLite or PostgreSQL, and their dialect differences."""

import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Double,
    Executable,
    Row,
    Table,
    bindparam,
    create_engine,
    event,
    exc,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

Record = Row[*tuple[Any, ...]]

# Transient failures: a restarting or busy database, or a full disk.
DATABASE_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
OUTAGES = (*DATABASE_OUTAGES, OSError)

BUSY_TIMEOUT_SECONDS = 30
MIN_SQLITE_VERSION = (3, 35)  # the first with RETURNING
# A checkpoint blocks all writers while it waits for readers, so these waits are short.
CHECKPOINT_TIMEOUT_MILLISECONDS, CHECKPOINT_RETRY_TIMEOUT_MILLISECONDS = 250, 10
APPLICATION_NAME = "elengine"
_READ_ONLY_SQLSTATE = "25006"
_MIGRATION_LOCK_ID = 0x656C656E  # any number that no other program on the server locks

# Outside `Database.begin_transaction`, each statement autocommits.
_SQLITE_CONNECT_ARGS = {"timeout": BUSY_TIMEOUT_SECONDS, "isolation_level": None}
_POSTGRESQL_CONNECT_ARGS = {
    "application_name": APPLICATION_NAME,
    "autocommit": True,
    "prepare_threshold": None,  # a plan cached on an empty queue would be slow on a full one
    "connect_timeout": 5,
    # Detect an unresponsive server within a minute, instead of hours.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 1_000 * BUSY_TIMEOUT_SECONDS,
}
# The settings are local to the transaction: behind PgBouncer, a session is shared with others.
_POSTGRESQL_BEGIN = (
    "BEGIN;"
    # A worker that freezes within a transaction must not keep its jobs locked.
    f"SET LOCAL idle_in_transaction_session_timeout = '{2 * BUSY_TIMEOUT_SECONDS}s';"
    # Every query has an index. A queue table's statistics are always stale, so the planner could
    # otherwise scan a million finished jobs to find the queued ones.
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off"
)


class UnsupportedDatabaseError(Exception):
    """The database is too old to run the queue."""


class Now(FunctionElement[float]):
    """The database's clock, so that leases do not depend on the workers' clocks agreeing."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _compile_sqlite_now(*arguments: Any, **options: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(Now, "postgresql")
def _compile_postgresql_now(*arguments: Any, **options: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


@cache
def build_lookup_query(table: Table, *columns: str) -> Executable:
    """Return a SELECT of the row whose `columns` equal the bind parameters of those names.

    `columns` must include a unique key, so that the plan does not depend on statistics.
    """
    query = select(table).filter_by(**{name: bindparam(name) for name in columns})
    return query.execution_options(is_key_lookup=True)


def generate_id(prefix: str) -> str:
    """Return a unique id. Its timestamp prefix keeps new rows on a few pages of each index."""
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{secrets.token_hex(8)}"


def retry_on_outage[Value](action: Callable[[], Value], timeout_seconds: float) -> Value:
    """Call `action`, retrying on `OUTAGES` with exponential backoff for `timeout_seconds`."""
    deadline, delay_seconds = time.monotonic() + timeout_seconds, 0.05
    while time.monotonic() + delay_seconds < deadline:
        try:
            return action()
        except OUTAGES:
            time.sleep(delay_seconds)
            delay_seconds = min(2 * delay_seconds, 1.0)
    return action()


class Database:
    def __init__(self, database_url: str | URL) -> None:
        url = make_url(database_url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.is_wal_truncation_pending = False
        if self.is_sqlite and sqlite3.sqlite_version_info < MIN_SQLITE_VERSION:
            raise UnsupportedDatabaseError(
                f"elengine needs SQLite {'.'.join(map(str, MIN_SQLITE_VERSION))} or later, but "
                f"this Python has {'.'.join(map(str, sqlite3.sqlite_version_info))}. Upgrade it, "
                "or set ELENGINE_DATABASE_URL to a PostgreSQL database."
            )
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        self.engine = create_engine(
            url,
            connect_args=_SQLITE_CONNECT_ARGS if self.is_sqlite else _POSTGRESQL_CONNECT_ARGS,
            pool_pre_ping=not self.is_sqlite,
            max_overflow=15,
            hide_parameters=True,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            event.listen(self.engine, "handle_error", _translate_read_only_error)

    @contextmanager
    def begin_transaction(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            # In SQLite, a deferred transaction can fail immediately when it upgrades to a write.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else _POSTGRESQL_BEGIN)
            yield connection

    @contextmanager
    def begin_snapshot(self) -> Iterator[Connection]:
        """Yield a connection whose reads all see one state of the database, and block no writer."""
        with self.engine.begin() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
            )
            yield connection

    def fetch_all(self, query: Executable, **parameters: Any) -> Sequence[Record]:
        """Return all rows of `query`.

        Building a query costs more than executing it, so frequent queries take `parameters`.
        """
        can_autocommit = self.is_sqlite or query.get_execution_options().get("is_key_lookup")
        with self.engine.connect() if can_autocommit else self.begin_transaction() as connection:
            return connection.execute(query, parameters).all()

    def fetch_first(self, query: Executable, **parameters: Any) -> Record | None:
        return next(iter(self.fetch_all(query, **parameters)), None)

    def fetch_scalar(self, query: Executable, **parameters: Any) -> Any:
        row = self.fetch_first(query, **parameters)
        return None if row is None else row[0]

    def execute_write(self, statement: Executable) -> int:
        """Execute `statement` in its own transaction, and return the affected row count."""
        with self.engine.connect() as connection:
            return connection.execute(statement).rowcount

    def build_insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """Return a dialect-specific INSERT that supports ON CONFLICT."""
        return (sqlite if self.is_sqlite else postgresql).insert(table)  # type: ignore[no-any-return]

    def truncate_wal(self) -> None:
        """Truncate SQLite's write-ahead log, which still contains deleted data.

        If a reader prevents that, set `is_wal_truncation_pending`, so that maintenance retries.
        """
        if not self.is_sqlite:
            return
        is_retry, self.is_wal_truncation_pending = self.is_wal_truncation_pending, False
        timeout_milliseconds = (
            CHECKPOINT_RETRY_TIMEOUT_MILLISECONDS if is_retry else CHECKPOINT_TIMEOUT_MILLISECONDS
        )
        with self.engine.connect() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {timeout_milliseconds}")
            try:
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
                    self.is_wal_truncation_pending = True
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1_000 * BUSY_TIMEOUT_SECONDS}")

    def close_idle_connections(self) -> None:
        """Close the pooled PostgreSQL connections. The next query opens another."""
        if not self.is_sqlite:
            self.engine.pool.dispose()  # `Engine.dispose` would strand a connection in use

    def migrate_schema(self, revision: str = "head") -> None:
        """Upgrade the schema to `revision`. A lock serialises concurrent processes."""
        from alembic import command
        from alembic.config import Config

        config = Config()
        migrations_directory = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", migrations_directory.replace("%", "%%"))
        with self.begin_transaction() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK_ID})")
            config.attributes["connection"] = connection
            command.upgrade(config, revision)


def _configure_sqlite(connection: sqlite3.Connection, connection_record: Any) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _translate_read_only_error(context: ExceptionContext) -> None:
    """Report a write to a read-only server as an outage, and reconnect: it may have failed over."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY_SQLSTATE:
        context.is_disconnect = True
        raise exc.OperationalError(None, None, context.original_exception)
