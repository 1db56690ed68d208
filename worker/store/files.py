"""Datasets and large results, as files under one storage URL."""

import hashlib
import os
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any

from pyarrow import NativeFile, fs
from sqlalchemy import Connection, delete, insert, select, update

from worker.store.database import DATABASE_OUTAGES, Database, Now, generate_id
from worker.store.schema import files

# How long a new file may remain unreferenced.
PENDING_TTL_SECONDS = 3_600
DELETE_BATCH_SIZE = 500
DEPLOYMENT_ID_SETTING = "deployment_id"
# An id, the deployment's id (absent in release 0.1.0) and a suffix.
FILE_NAME_PATTERN = re.compile(r"file_[0-9a-f]{27}(_[0-9a-f]+)?\.[a-z]+")
# A pending row with this prefix has no file. While it exists, no file is deleted.
HOLD_PREFIX = "hold"
HOLD_TTL_SECONDS, HOLD_RENEWAL_INTERVAL_SECONDS = 60, 10

_SELECT_UNREFERENCED = select(files.c.name).filter_by(job_id=None, dataset_id=None, stage=None)
_SELECT_HOLDS = _SELECT_UNREFERENCED.where(
    files.c.name.startswith(HOLD_PREFIX), files.c.pending_until > Now()
)


class FileStorage:
    """File storage. A file is registered before it is written, and deleted when unreferenced."""

    def __init__(
        self,
        database: Database,
        resolve_url: Callable[[], str],
        get_or_create_setting: Callable[[str, str], str],
    ) -> None:
        self._database, self._resolve_url = database, resolve_url
        self._get_or_create_setting = get_or_create_setting

    def write_file(self, suffix: str, write_content: Callable[[NativeFile], object]) -> str:
        """Write a new file and return its name. It expires unless `set_reference` follows."""
        name = f"{generate_id('file')}_{self._deployment_id}{suffix}"
        statement = insert(files).values(name=name, pending_until=Now() + PENDING_TTL_SECONDS)
        self._database.execute_write(statement)
        self._write_durably(name, write_content)
        return name

    def write_bytes(self, suffix: str, body: bytes) -> str:
        return self.write_file(suffix, lambda stream: stream.write(body))

    def open_file(self, name: str) -> NativeFile:
        return self._root.open_input_file(name)

    def read_bytes(self, name: str) -> bytes:
        with self.open_file(name) as file:
            return bytes(file.read())

    def set_reference(self, connection: Connection, name: str, **reference: Any) -> None:
        """Link a file to a `job_id`, `dataset_id` or `stage`.

        With no `reference`, only end its pending period, so that it can be deleted.
        """
        connection.execute(
            update(files).where(files.c.name == name).values(pending_until=0, **reference)
        )

    def discard_file(self, name: str) -> None:
        """Delete a file immediately, unless a row references it."""
        with self._database.begin_transaction() as connection:
            self.set_reference(connection, name)
        self.delete_unreferenced()

    def delete_unreferenced(self) -> None:
        """Delete the files that are neither referenced nor pending, unless a backup is running."""
        orphan_query = _SELECT_UNREFERENCED.where(files.c.pending_until < Now())
        while names := [
            row.name for row in self._database.fetch_all(orphan_query.limit(DELETE_BATCH_SIZE))
        ]:
            # Checked second: a backup that starts later cannot have these files in its snapshot.
            if self._database.fetch_first(_SELECT_HOLDS):
                return
            for name in names:
                self.delete_file(name)
            self._database.execute_write(delete(files).where(files.c.name.in_(names)))

    def delete_unregistered(self) -> int:
        """Delete this deployment's files that have no row, and return their count.

        Restoring an older copy of the database leaves such files. Only names with this
        deployment's id are considered, so a wrong database URL cannot empty the storage.
        """
        marker, deleted_count = f"_{self._deployment_id}.", 0
        own_names = [name for name in self.list_file_names() if marker in name]
        for names in batched(own_names, DELETE_BATCH_SIZE, strict=False):
            rows = self._database.fetch_all(select(files.c.name).where(files.c.name.in_(names)))
            for name in set(names) - {row.name for row in rows}:
                self.delete_file(name)
                deleted_count += 1
        return deleted_count

    @contextmanager
    def postpone_deletion(self) -> Iterator[None]:
        """Keep all files during the block. If this process dies, the hold expires."""
        name, stop_event = generate_id(HOLD_PREFIX), threading.Event()
        expiry = {"pending_until": Now() + HOLD_TTL_SECONDS}
        upsert_hold = (
            self._database.build_insert(files)
            .values(name=name, **expiry)
            .on_conflict_do_update(index_elements=["name"], set_=expiry)
        )

        def renew_hold() -> None:
            while not stop_event.wait(HOLD_RENEWAL_INTERVAL_SECONDS):
                with suppress(*DATABASE_OUTAGES):
                    self._database.execute_write(upsert_hold)

        self._database.execute_write(upsert_hold)
        threading.Thread(target=renew_hold, daemon=True).start()
        try:
            yield
        finally:
            stop_event.set()
            self._database.execute_write(delete(files).filter_by(name=name))

    def list_file_names(self) -> set[str]:
        """Return the names of the stored files that any elengine deployment wrote."""
        entries = self._root.get_file_info(fs.FileSelector("", allow_not_found=True))
        return {item.base_name for item in entries if FILE_NAME_PATTERN.fullmatch(item.base_name)}

    def import_file(self, path: Path, sha256: str) -> None:
        """Store the file at `path` under its own name, unless a copy with `sha256` is there."""
        with suppress(FileNotFoundError), self.open_file(path.name) as stored_file:
            if hashlib.file_digest(stored_file, "sha256").hexdigest() == sha256:
                return
        with path.open("rb") as source:
            self._write_durably(path.name, lambda stream: shutil.copyfileobj(source, stream))

    def write_probe_file(self) -> None:
        """Write and delete a file, which raises if the storage is unreachable or full."""
        name = f".probe_{secrets.token_hex(8)}"
        try:
            with self._root.open_output_stream(name, compression=None) as stream:
                stream.write(b"probe")
        finally:
            self.delete_file(name)

    def delete_file(self, name: str) -> None:
        """Delete the file `name` if it exists, leaving the database unchanged."""
        with suppress(FileNotFoundError):
            self._root.delete_file(name)

    def _write_durably(self, name: str, write_content: Callable[[NativeFile], object]) -> None:
        root = self._root
        try:
            with root.open_output_stream(name, compression=None) as stream:
                write_content(stream)
            if isinstance(root.base_fs, fs.LocalFileSystem):
                sync_file(root.base_path + name)
        except BaseException:
            self.delete_file(name)  # a partial file would keep a full disk full
            raise

    @cached_property
    def _deployment_id(self) -> str:
        return self._get_or_create_setting(DEPLOYMENT_ID_SETTING, secrets.token_hex(6))

    @cached_property
    def _root(self) -> fs.SubTreeFileSystem:
        filesystem, path = fs.FileSystem.from_uri(self._resolve_url())
        if isinstance(filesystem, fs.LocalFileSystem):
            os.makedirs(path, mode=0o700, exist_ok=True)
        return fs.SubTreeFileSystem(path, filesystem)


def sync_file(path: str) -> None:
    """Restrict `path` to its owner and fsync it, so it is durable before a row references it."""
    os.chmod(path, 0o600)
    for sync_path in (path, os.path.dirname(path)):
        descriptor = os.open(sync_path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
