"""Copying of table rows between SQLite and PostgreSQL, at any schema revision."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from alembic.util import CommandError
from sqlalchemy import JSON, URL, Connection, MetaData, Table, Text, cast, column, select, table

from elengine import __version__
from worker.store.backup.manifest import BackupError
from worker.store.database import Database, Record

# A row holds up to 1 MiB of inline data.
PAGE_SIZE = 100


def open_sqlite_file(path: Path, revision: str = "head") -> Database:
    """Open or create the SQLite database at `path`, and migrate it to `revision`."""
    database = Database(URL.create("sqlite", database=str(path)))
    try:
        database.migrate_schema(revision)
    except CommandError as error:
        raise BackupError(f"The schema is newer than elengine {__version__}: {error}") from None
    return database


def reflect_tables(connection: Connection) -> list[Table]:
    """Return the tables that hold data, each after the tables that it references."""
    metadata = MetaData()
    metadata.reflect(connection)
    return [item for item in metadata.sorted_tables if item.name != "alembic_version"]


def iter_row_pages(
    connection: Connection, source_table: Table, *conditions: Any
) -> Iterator[Sequence[Record]]:
    """Yield pages of raw rows. JSON is read as text, which keeps JSON's null apart from SQL's."""
    columns = [
        cast(column(item.name), Text) if isinstance(item.type, JSON) else column(item.name)
        for item in source_table.columns
    ]
    query = select(*columns).select_from(table(source_table.name)).where(*conditions)
    yield from connection.execute(query.execution_options(yield_per=PAGE_SIZE)).partitions()


def insert_rows(connection: Connection, target_table: Table, rows: Sequence[Record]) -> None:
    """Insert raw `rows`, whose values are in the order of the columns of `target_table`."""
    quote_name = connection.dialect.identifier_preparer.quote
    column_names = ", ".join(map(quote_name, target_table.columns.keys()))
    target = f"{quote_name(target_table.name)} ({column_names})"
    if connection.dialect.name == "sqlite":
        placeholders = ", ".join("?" * len(target_table.columns))
        connection.exec_driver_sql(
            f"INSERT INTO {target} VALUES ({placeholders})", [tuple(row) for row in rows]
        )
        return
    with connection.connection.cursor().copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
