"""`elengine restore`: replacement of a stopped deployment's database and files by a backup."""

import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import func, insert, select, text

from worker.settings import Settings
from worker.store import SQLITE_FILE_NAME, STORAGE_URL_SETTING, Store
from worker.store.backup import tables
from worker.store.backup.manifest import FILES_DIRECTORY_NAME, BackupError, verify_manifest
from worker.store.database import APPLICATION_NAME, Database
from worker.store.files import sync_file
from worker.store.schema import keys, shared

# A gateway, and a worker with a job, query the database twice a second.
ACTIVITY_WINDOW_SECONDS = 1.5
_COUNT_ACTIVE_CONNECTIONS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND application_name = :name AND pid <> pg_backend_pid() "
    "AND (state_change > transaction_timestamp() OR state <> 'idle')"
)


@dataclass(frozen=True)
class RestoreSummary:
    restored_file_count: int
    deleted_file_count: int
    # The replaced database's default storage directory, if the restored one uses another.
    previous_storage_path: str | None


def restore_backup(settings: Settings, directory: Path, replace: bool) -> RestoreSummary:
    """Restore the backup in `directory`. Existing data is overwritten only if `replace` is set.

    Files are added first, the database is replaced atomically, and other files are deleted last,
    so an interrupted restore can be repeated.
    """
    file_checksums = verify_manifest(directory)
    # Ignore the path that a shared database recorded: it may be that of another machine.
    default_path = str(settings.data_dir.resolve() / "files")
    storage_url = settings.storage_url or SecretStr(default_path)
    store = Store(settings.model_copy(update={"storage_url": storage_url}))
    database, previous_path = store.database, None
    if _is_database_in_use(database):
        raise BackupError("The database is in use. Stop every gateway and worker first.")
    if not (_is_database_empty(database) and not store.files.list_file_names()) and not replace:
        raise BackupError(
            "The database or the storage already has data, which a restore deletes. "
            "Add --replace to confirm."
        )
    store.create_data_directory()
    parent_directory = _get_path(database).parent if database.is_sqlite else store.data_directory
    with tempfile.TemporaryDirectory(dir=parent_directory) as temporary_directory:
        staged_path = Path(temporary_directory, SQLITE_FILE_NAME)
        shutil.copyfile(directory / SQLITE_FILE_NAME, staged_path)
        staged_database = tables.open_sqlite_file(staged_path)
        for name, checksum in file_checksums.items():
            store.files.import_file(directory / FILES_DIRECTORY_NAME / name, checksum)
        if settings.database_url and not settings.storage_url:
            staged_database.execute_write(
                insert(shared).values(name=STORAGE_URL_SETTING, value=default_path)
            )
        if database.is_sqlite:
            _replace_sqlite_file(staged_database, _get_path(database))
        else:
            previous_path = database.fetch_scalar(
                select(shared.c.value).filter_by(name=STORAGE_URL_SETTING)
            )
            _replace_postgresql_rows(staged_database, database)
    orphan_names = store.files.list_file_names() - file_checksums.keys()
    for name in orphan_names:
        store.files.delete_file(name)
    is_storage_moved = previous_path != store.resolve_storage_url()
    return RestoreSummary(
        len(file_checksums), len(orphan_names), previous_path if is_storage_moved else None
    )


def _get_path(sqlite_database: Database) -> Path:
    return Path(str(sqlite_database.engine.url.database))


def _is_database_in_use(database: Database) -> bool:
    if not database.is_sqlite:
        with database.begin_transaction() as connection:
            time.sleep(ACTIVITY_WINDOW_SECONDS)
            return bool(connection.scalar(_COUNT_ACTIVE_CONNECTIONS, {"name": APPLICATION_NAME}))
    if not _get_path(database).exists():
        return False
    # In WAL mode, every open connection holds a shared lock. A corrupt file raises another error.
    with closing(sqlite3.connect(_get_path(database), timeout=0)) as sqlite_connection:
        try:
            sqlite_connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False


def _is_database_empty(database: Database) -> bool:
    """Return whether no gateway has used `database`. On PostgreSQL, also create its tables."""
    if database.is_sqlite:
        return not _get_path(database).exists()
    database.migrate_schema()
    return database.fetch_first(select(keys.c.seq).limit(1)) is None


def _replace_sqlite_file(staged_database: Database, path: Path) -> None:
    staged_database.engine.dispose()  # checkpoints and removes its write-ahead log
    # SQLite would replay the old write-ahead log over the new file.
    for suffix in ("-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").unlink()
    _get_path(staged_database).replace(path)
    sync_file(str(path))


def _replace_postgresql_rows(staged_database: Database, database: Database) -> None:
    with staged_database.begin_snapshot() as source, database.begin_transaction() as target:
        source_tables = tables.reflect_tables(source)
        table_names = map(target.dialect.identifier_preparer.format_table, source_tables)
        target.exec_driver_sql(f"TRUNCATE {', '.join(table_names)}")
        for table in source_tables:
            for rows in tables.iter_row_pages(source, table):
                tables.insert_rows(target, table, rows)
            if "seq" in table.c and table.c.seq.primary_key:
                sequence_name = func.pg_get_serial_sequence(table.name, "seq")
                target.execute(select(func.setval(sequence_name, func.max(table.c.seq))))
    staged_database.engine.dispose()
