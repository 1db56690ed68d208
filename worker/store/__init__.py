"""All SQL, migrations and stored files. The store is the source of truth for job state."""

import os
import time
from pathlib import Path

from sqlalchemy import URL, select

from worker.settings import Settings
from worker.store.connection_limit import limit_connections
from worker.store.database import BUSY_TIMEOUT_SECONDS, Database, retry_on_outage
from worker.store.files import FileStorage
from worker.store.schema import shared

STARTUP_TIMEOUT_SECONDS = 10
SQLITE_FILE_NAME = "elengine.sqlite"
STORAGE_URL_SETTING = "storage_url"


class Store:
    """The database and the file storage of one deployment.

    Worker processes that share a `lock_directory` share `max_worker_connections`.
    """

    def __init__(self, settings: Settings, lock_directory: Path | None = None) -> None:
        self.settings = settings
        self.data_directory = settings.data_dir.resolve()
        if settings.database_url is None:
            self.create_data_directory()
            database_path = self.data_directory / SQLITE_FILE_NAME
            self.database = Database(URL.create("sqlite", database=str(database_path)))
        else:
            self.database = Database(settings.database_url.get_secret_value())
        if lock_directory and not self.database.is_sqlite:
            limit_connections(
                self.database.engine,
                lock_directory,
                settings.max_worker_connections,
                BUSY_TIMEOUT_SECONDS,
            )
        self.files = FileStorage(
            self.database, self.resolve_storage_url, self.get_or_create_setting
        )

    @classmethod
    def open_and_migrate(cls, settings: Settings) -> Store:
        """Open the store and migrate its schema, retrying on outages."""
        store = cls(settings)
        retry_on_outage(store.database.migrate_schema, STARTUP_TIMEOUT_SECONDS)
        return store

    def create_data_directory(self) -> None:
        self.data_directory.mkdir(parents=True, exist_ok=True)
        self.data_directory.chmod(0o700)

    def get_or_create_setting(self, name: str, default_value: str) -> str:
        """Return the shared setting `name`, storing `default_value` if it does not exist."""
        statement = self.database.build_insert(shared).values(name=name, value=default_value)
        self.database.execute_write(statement.on_conflict_do_nothing())
        return str(self.database.fetch_scalar(select(shared.c.value).filter_by(name=name)))

    def write_probe_row(self) -> None:
        """Commit a write, which raises if the database is unreachable, read-only or full."""
        value = {"value": str(time.time_ns())}
        statement = self.database.build_insert(shared).values(name="probe", **value)
        self.database.execute_write(
            statement.on_conflict_do_update(index_elements=["name"], set_=value)
        )

    def resolve_storage_url(self) -> str:
        """Return the configured storage URL, or else a path in the data directory.

        On a shared database, that is the data directory of the first gateway.
        """
        if self.settings.storage_url:
            url = self.settings.storage_url.get_secret_value()
            return url if "://" in url else os.path.abspath(url)
        local_path = str(self.data_directory / "files")
        return (
            local_path
            if self.settings.database_url is None
            else self.get_or_create_setting(STORAGE_URL_SETTING, local_path)
        )
