"""The operator's commands that back up and restore a deployment."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from service.commands.console import CommandError, format_cause, print_status
from service.commands.operations import DataDirOption, load_settings


def run_backup(
    directory: Annotated[Path, Argument(help="A new or empty directory.")],
    data_dir: DataDirOption = None,
) -> None:
    """Copy the database and its files, as of one instant. The service may keep running."""
    from worker.store.backup.create import create_backup

    with _translate_errors("backup"):
        file_count = create_backup(load_settings(data_dir=data_dir), directory)
    print_status(f"Backed up the database and {file_count:,} files to {directory}.")


def run_restore(
    directory: Annotated[Path, Argument(help="From `elengine backup`.")],
    data_dir: DataDirOption = None,
    replace: Annotated[bool, Option("--replace", help="Delete the existing data.")] = False,
) -> None:
    """Restore the database and its files from a backup. Stop the service first."""
    from worker.store.backup.restore import restore_backup

    with _translate_errors("restore"):
        summary = restore_backup(load_settings(data_dir=data_dir), directory, replace)
    print_status(
        f"Restored the database and {summary.restored_file_count:,} files, and deleted "
        f"{summary.deleted_file_count:,} other files. Repeat any deletion or key revocation "
        "that was made after the backup."
    )
    if summary.previous_storage_path:
        print_status(f"{summary.previous_storage_path} is no longer used. Delete it.")


@contextmanager
def _translate_errors(operation_name: str) -> Iterator[None]:
    import psycopg
    from sqlalchemy.exc import SQLAlchemyError

    from worker.store.backup.manifest import BackupError
    from worker.store.database import UnsupportedDatabaseError

    try:
        yield
    except (BackupError, UnsupportedDatabaseError) as error:
        raise CommandError(str(error)) from None
    except (OSError, SQLAlchemyError, psycopg.Error) as error:
        raise CommandError(f"The {operation_name} failed: {format_cause(error)}") from None
