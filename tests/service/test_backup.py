"""`elengine backup` and `elengine restore`, on SQLite and PostgreSQL."""

import json
import os
import signal
import tarfile

import pyarrow as pa
import pytest
from pydantic import SecretStr
from sqlalchemy import delete, select, text

from tests.fixtures.write_release_0_1_0 import ARCHIVE_PATH
from tests.support.deployment import Deployment, wait_until
from tests.support.workloads import (
    LONG_RUNNING_ANALYSIS,
    SMALL_JOB,
    compute_expected_result,
    filter_alive,
    strip_data_hash,
    wait_for_progress,
    wait_until_finished,
)
from worker.settings import Settings
from worker.store import Store, datasets, keys, resources, schema
from worker.store.backup import create
from worker.store.backup.manifest import BackupError
from worker.store.backup.restore import restore_backup
from worker.store.idempotency import IdempotencyGuard

CALLER = keys.Caller("key", "owner", frozenset())


@pytest.fixture(params=["sqlite", "postgresql"])
def make_settings(request, database_factory, tmp_path, monkeypatch):
    """Return a function that makes the settings of a new, empty deployment."""
    monkeypatch.setattr("worker.store.backup.restore.ACTIVITY_WINDOW_SECONDS", 0)  # none is running

    def make(name):
        is_sqlite = request.param == "sqlite"
        url = None if is_sqlite else database_factory()
        return Settings(data_dir=tmp_path / name, database_url=url)

    return make


def create_dataset(store):
    guard, table = IdempotencyGuard(CALLER.owner, None, ""), pa.table({"time": [1.0]})
    return datasets.create_dataset(
        store, CALLER, guard, table, sha256="", columns=[], understood={}
    )


def read_table(store, table):
    return store.database.fetch_all(select(table).order_by(*table.primary_key))


def test_backup_of_running_service_restores_elsewhere_and_over_a_crashed_one(
    service, database_factory, tmp_path
):
    client, backup_directory = service.create_client(), tmp_path / "backup"
    dataset_id = client.upload(SMALL_JOB["data"])["id"]
    finished_job = wait_until_finished(client, client.submit(SMALL_JOB["analysis"], dataset_id))
    running_job = wait_for_progress(client, client.submit(LONG_RUNNING_ANALYSIS))
    completed_process = service.run_cli("backup", backup_directory)
    client.cancel(running_job)
    assert completed_process.returncode == 0, completed_process.stderr

    target = Deployment(
        "embedded", workers=1, api_key=service.api_key, data_dir=tmp_path / "new?data%20dir"
    )
    if service.mode == "celery":
        target.configure(database_url=database_factory())
    completed_process = target.run_cli("restore", backup_directory)
    assert completed_process.returncode == 0, completed_process.stderr
    with target:
        target_client, files_directory = (
            target.create_client(service.api_key),
            target.data_dir / "files",
        )
        wait_for_progress(target_client, running_job, attempt=1)
        target_client.cancel(running_job)
        for job in (finished_job, target_client.submit(SMALL_JOB["analysis"], dataset_id)):
            assert strip_data_hash(target_client.result(job)) == compute_expected_result(
                **SMALL_JOB
            )
        later_id = target_client.upload(SMALL_JOB["data"])["id"]
        assert target.open_store().resolve_storage_url() == str(files_directory)
        assert "is in use" in target.run_cli("restore", backup_directory, "--replace").stderr

        processes = target.gateway.list_descendants()
        os.killpg(target.gateway.popen.pid, signal.SIGKILL)  # leaves SQLite's write-ahead log
        wait_until(lambda: not filter_alive(processes))
        completed_process = target.run_cli("restore", backup_directory, "--replace")

        assert completed_process.returncode == 0, completed_process.stderr
        dataset_ids = {row.id for row in read_table(target.open_store(), schema.datasets)}
        assert dataset_id in dataset_ids
        assert later_id not in dataset_ids
        assert set(os.listdir(files_directory)) == set(os.listdir(backup_directory / "files"))


def test_backup_is_a_snapshot_despite_concurrent_changes(make_settings, tmp_path, monkeypatch):
    store, target_settings = (
        Store.open_and_migrate(make_settings("source")),
        make_settings("target"),
    )
    dataset_id, tables = create_dataset(store), (schema.datasets, schema.files, schema.audit)
    expected_rows = [read_table(store, table) for table in tables]
    iter_row_pages, changes = (
        create.tables.iter_row_pages,
        [
            lambda: resources.delete_resource(store, schema.datasets, CALLER, dataset_id),
            lambda: create_dataset(store),
        ],
    )

    def read_then_change(*arguments):
        yield from iter_row_pages(*arguments)
        while changes:
            changes.pop()()

    monkeypatch.setattr(create.tables, "iter_row_pages", read_then_change)
    assert create.create_backup(store.settings, tmp_path / "backup") == 1
    restore_backup(target_settings, tmp_path / "backup", replace=False)

    target, file_name = Store(target_settings), expected_rows[0][0].file
    assert [read_table(target, table) for table in tables] == expected_rows
    assert datasets.read_dataset(target, file_name, list).to_pydict() == {"time": [1.0]}
    store.files.delete_unreferenced()
    assert file_name not in store.files.list_file_names()


def test_backup_of_release_0_1_0_restores_to_either_database(make_settings, tmp_path):
    with tarfile.open(ARCHIVE_PATH) as archive:
        archive.extractall(tmp_path / "release")
    source, settings = Store(Settings(data_dir=tmp_path / "release/data")), make_settings("target")

    create.create_backup(source.settings, tmp_path / "backup")
    restore_backup(settings, tmp_path / "backup", replace=False)

    assert source.database.fetch_scalar(text("SELECT version_num FROM alembic_version")) == "0001"
    source.database.migrate_schema()
    target = Store(settings)
    for table in (schema.keys, schema.datasets, schema.jobs, schema.results, schema.audit):
        assert read_table(target, table) == read_table(source, table) != []
    assert target.files.list_file_names() == source.files.list_file_names() != set()


def test_unsafe_backups_and_restores_are_rejected(tmp_path):
    store, directory = Store.open_and_migrate(Settings(data_dir=tmp_path / "data")), tmp_path / "b"
    create_dataset(store)
    create.create_backup(store.settings, directory)
    create_dataset(store)
    expected_names = store.files.list_file_names()
    store.database.engine.dispose()

    with pytest.raises(BackupError, match="is not empty"):
        create.create_backup(store.settings, directory)
    with pytest.raises(BackupError, match="no database in"):
        create.create_backup(Settings(data_dir=tmp_path / "mistyped"), tmp_path / "other")
    with pytest.raises(BackupError, match="--replace"):
        restore_backup(store.settings, directory, replace=False)
    next((directory / "files").iterdir()).write_bytes(b"truncated")
    with pytest.raises(BackupError, match="fails its checksum"):
        restore_backup(store.settings, directory, replace=True)
    (directory / "manifest.json").write_text(json.dumps({"database": "", "files": {"../x": ""}}))
    with pytest.raises(BackupError, match="not a complete backup"):
        restore_backup(store.settings, directory, replace=True)
    assert store.files.list_file_names() == expected_names

    store.files.delete_file(min(expected_names))
    with pytest.raises(BackupError, match=r"of dataset_\w+ is missing"):
        create.create_backup(store.settings, tmp_path / "other")
    assert not list((tmp_path / "other").iterdir())


def test_restore_replaces_a_corrupt_sqlite_file(tmp_path):
    store = Store.open_and_migrate(Settings(data_dir=tmp_path / "data"))
    dataset_id = create_dataset(store)
    create.create_backup(store.settings, tmp_path / "backup")
    store.database.engine.dispose()
    (store.data_directory / "elengine.sqlite").write_bytes(b"corrupt" * 1_000)

    restore_backup(store.settings, tmp_path / "backup", replace=True)

    assert [row.id for row in read_table(store, schema.datasets)] == [dataset_id]


def test_only_this_deployments_unregistered_files_are_deleted(make_settings, tmp_path):
    store, other_store = (
        Store.open_and_migrate(
            make_settings(name).model_copy(update={"storage_url": SecretStr(str(tmp_path / "s"))})
        )
        for name in ("first", "second")
    )
    orphan_name = store.files.write_bytes(".body", b"")
    kept_names = {item.files.write_bytes(".body", b"") for item in (store, other_store)}
    store.database.execute_write(delete(schema.files).filter_by(name=orphan_name))

    assert store.files.delete_unregistered() == 1
    assert store.files.list_file_names() == kept_names
