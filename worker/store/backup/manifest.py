"""The layout of a backup directory, and the checksums that show that it is complete."""

import hashlib
import json
from pathlib import Path

from elengine import __version__
from worker.store import SQLITE_FILE_NAME
from worker.store.files import FILE_NAME_PATTERN, sync_file

MANIFEST_FILE_NAME = "manifest.json"
FILES_DIRECTORY_NAME = "files"


class BackupError(Exception):
    """A backup or a restore cannot proceed. The message is for the operator."""


def write_manifest(directory: Path, file_names: list[str]) -> None:
    """Sync the backup's files, then write their checksums, which marks it as complete."""
    file_paths = {name: directory / FILES_DIRECTORY_NAME / name for name in file_names}
    for path in (directory / SQLITE_FILE_NAME, *file_paths.values()):
        sync_file(str(path))
    manifest = {
        "version": __version__,
        "database": _hash_file(directory / SQLITE_FILE_NAME),
        "files": {name: _hash_file(path) for name, path in file_paths.items()},
    }
    (directory / MANIFEST_FILE_NAME).write_text(json.dumps(manifest, indent=1))
    sync_file(str(directory / MANIFEST_FILE_NAME))


def verify_manifest(directory: Path) -> dict[str, str]:
    """Check every checksum of the backup, and return the SHA-256 of each stored file by name."""
    try:
        manifest = json.loads((directory / MANIFEST_FILE_NAME).read_bytes())
        database_checksum, file_checksums = manifest["database"], dict(manifest["files"])
        if not all(map(FILE_NAME_PATTERN.fullmatch, file_checksums)):
            raise ValueError("invalid file name")
    except FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError:
        raise BackupError(
            f"{directory} is not a complete backup: {MANIFEST_FILE_NAME} is missing or invalid."
        ) from None
    expected_checksums = {directory / SQLITE_FILE_NAME: database_checksum} | {
        directory / FILES_DIRECTORY_NAME / name: checksum
        for name, checksum in file_checksums.items()
    }
    for path, checksum in expected_checksums.items():
        if not path.is_file() or _hash_file(path) != checksum:
            raise BackupError(f"{path} is missing or fails its checksum. Nothing was restored.")
    return file_checksums


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
