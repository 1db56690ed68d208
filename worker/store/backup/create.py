"""`elengine backup`: a snapshot of the database and its files, taken while the service runs."""

import shutil
from pathlib import Path

from sqlalchemy import Connection, column, delete, inspect, select, text, update

from worker.settings import Settings
from worker.store import SQLITE_FILE_NAME, STORAGE_URL_SETTING, Store
from worker.store.backup import tables
from worker.store.backup.manifest import FILES_DIRECTORY_NAME, BackupError, write_manifest
from worker.store.database import Record
from worker.store.files import DEPLOYMENT_ID_SETTING
from worker.store.leases import build_release_values
from worker.store.schema import files, jobs, parts, shared, stages


def create_backup(settings: Settings, directory: Path) -> int:
    """Write a backup to the new or empty `directory`, and return the number of files in it.

    The database is not migrated, so a new release can back up the one that is still running.
    """
    if directory.exists() and any(directory.iterdir()):
        raise BackupError(f"{directory} is not empty. Give each backup a new directory.")
    if settings.database_url is None and not (settings.data_dir / SQLITE_FILE_NAME).exists():
        raise BackupError(f"There is no database in {settings.data_dir.resolve()}.")
    store = Store(settings)
    if not inspect(store.database.engine).has_table(jobs.name):
        raise BackupError("The database has no elengine tables.")
    (directory / FILES_DIRECTORY_NAME).mkdir(mode=0o700, parents=True)
    try:
        with store.files.postpone_deletion():
            file_rows = _copy_database(store, directory / SQLITE_FILE_NAME)
            for file_row in file_rows:
                _copy_file(store, file_row, directory / FILES_DIRECTORY_NAME)
        write_manifest(directory, [row.name for row in file_rows])
    except BaseException:
        shutil.rmtree(directory / FILES_DIRECTORY_NAME)
        for path in directory.glob(f"{SQLITE_FILE_NAME}*"):
            path.unlink(missing_ok=True)
        raise
    finally:
        store.database.engine.dispose()
    return len(file_rows)


def _copy_database(store: Store, path: Path) -> list[Record]:
    """Copy one snapshot of the database to `path`, and return the rows of its `files` table."""
    revision = store.database.fetch_scalar(text("SELECT version_num FROM alembic_version"))
    backup_database = tables.open_sqlite_file(path, revision)
    is_referenced = column("job_id").is_not(None) | column("dataset_id").is_not(None)
    try:
        with (
            store.database.begin_snapshot() as source,
            backup_database.begin_transaction() as target,
        ):
            for table in tables.reflect_tables(target):
                if table.name not in (stages.name, parts.name):  # a running job starts again
                    conditions = [is_referenced] if table.name == files.name else []
                    for rows in tables.iter_row_pages(source, table, *conditions):
                        tables.insert_rows(target, table, rows)
            _clear_deployment_state(target)
            return list(target.execute(select(files.c.name, files.c.job_id, files.c.dataset_id)))
    finally:
        backup_database.engine.dispose()  # checkpoints and removes the write-ahead log


def _clear_deployment_state(connection: Connection) -> None:
    """Requeue running jobs without counting the attempt, and drop the storage's identity."""
    connection.execute(update(jobs).filter_by(status="running").values(build_release_values(jobs)))
    setting_names = STORAGE_URL_SETTING, DEPLOYMENT_ID_SETTING
    connection.execute(delete(shared).where(shared.c.name.in_(setting_names)))


def _copy_file(store: Store, file_row: Record, files_directory: Path) -> None:
    try:
        source = store.files.open_file(file_row.name)
    except FileNotFoundError:
        raise BackupError(
            f"The file {file_row.name} of {file_row.dataset_id or file_row.job_id} is missing "
            "from the storage. Check ELENGINE_STORAGE_URL; if the file is lost, delete that "
            "dataset or job and back up again."
        ) from None
    with source, (files_directory / file_row.name).open("wb") as target:
        shutil.copyfileobj(source, target)
