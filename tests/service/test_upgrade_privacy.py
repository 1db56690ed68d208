"""Migration 0002, and what a key without `patients` reads of the results of release 0.1.0."""

import json
import sqlite3
import tarfile
from contextlib import closing

import pytest
from sqlalchemy import select

from tests.fixtures.write_release_0_1_0 import ARCHIVE_PATH, CURVE
from tests.support.deployment import Deployment
from tests.support.http_helpers import assert_problem
from worker.store import SQLITE_FILE_NAME, schema
from worker.store.backup import tables
from worker.store.database import Database


@pytest.fixture
def release(tmp_path):
    """Extract the data of release 0.1.0, where the second key now lacks `patients`.

    That key uploaded the second dataset and ran the last job. The first job, on the other dataset,
    is reassigned to it.
    """
    with tarfile.open(ARCHIVE_PATH) as archive:
        archive.extractall(tmp_path)
    path = tmp_path / "data" / SQLITE_FILE_NAME
    with closing(sqlite3.connect(path)) as connection, connection:
        query = "SELECT key FROM audit WHERE action = 'upload' ORDER BY seq"
        key_ids = [row[0] for row in connection.execute(query)]
        connection.execute(
            """UPDATE keys SET scopes = '["read", "write"]' WHERE id = ?""", key_ids[1:]
        )
        connection.execute(
            "UPDATE audit SET key = ? WHERE resource = (SELECT id FROM jobs ORDER BY seq LIMIT 1)",
            key_ids[1:],
        )
    return path, key_ids


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
def test_migration_fills_in_keys_and_batch_sizes(release, dialect, database_factory):
    path, (first_key_id, second_key_id) = release
    database = source = tables.open_sqlite_file(path, "0001")
    if dialect == "postgresql":
        database = Database(database_factory())
        database.migrate_schema("0001")
        with source.begin_snapshot() as reader, database.begin_transaction() as writer:
            for table in tables.reflect_tables(reader):
                for rows in tables.iter_row_pages(reader, table):
                    tables.insert_rows(writer, table, rows)

    database.migrate_schema()

    datasets, jobs, batches = (
        database.fetch_all(select(table).order_by(table.c.seq))
        for table in (schema.datasets, schema.jobs, schema.batches)
    )
    assert [row.key_id for row in datasets] == [first_key_id, second_key_id]
    assert [row.key_id for row in jobs] == [second_key_id, *[first_key_id] * 29, second_key_id]
    assert [row.needs_patients_scope for row in jobs] == [True, *[None] * 30]
    assert [row.size for row in batches] == [2]
    for opened_database in (database, source):
        opened_database.engine.dispose()


def test_stored_results_are_redacted_and_recounted(release, tmp_path):
    secrets = json.loads((tmp_path / "served.json").read_text())["keys"]
    with closing(sqlite3.connect(release[0])) as connection, connection:
        # Release 0.1.0 would have stored the same `smallest_group` for this formula.
        [(indicator_job_id,)] = connection.execute(
            'UPDATE results SET body = CAST(replace(CAST(body AS TEXT), \'"covariates":"x"\', '
            '\'"covariates":"I(subject == 3)"\') AS BLOB) '
            "WHERE job_id = (SELECT min(id) FROM jobs WHERE kind = 'aft_model') RETURNING job_id"
        )
    # `subject == 3` holds in 5 rows, which the default minimum would allow.
    with Deployment("embedded", workers=1, data_dir=tmp_path / "data", min_subjects=6) as service:
        owner_client, http_client = map(service.create_http_client, secrets)
        *jobs, foreign_job = http_client.get("/v1/jobs?status=succeeded").json()["items"]
        own_dataset, other_dataset = http_client.get("/v1/datasets").json()["items"]

        for job in jobs:
            response = http_client.get(job["links"]["result"])
            if job["id"] == indicator_job_id:
                assert "fewer than 6" in assert_problem(response, 403, "forbidden")["detail"]
                continue
            result = response.raise_for_status().json()
            assert not any(result.get(name) for name in ("diagnostics", "traces", "distribution"))
            if predict := result["provenance"]["analysis"].get("predict"):
                assert set(predict["rows"][0].values()) == {"(withheld)"}
            for link in (job["links"]["summary"], *job["links"]["tables"].values()):
                assert "P0" not in http_client.get(link).raise_for_status().text + response.text
        assert_problem(http_client.get(foreign_job["links"]["result"]), 403, "forbidden")
        assert owner_client.get(foreign_job["links"]["result"]).json()["distribution"]
        for dataset, expected_status in [(own_dataset, 202), (other_dataset, 403)]:
            request = {"dataset": dataset["id"], "analysis": CURVE}
            assert http_client.post("/v1/jobs", json=request).status_code == expected_status
        path = f"/v1/datasets/{other_dataset['id']}?keep_results=true"
        assert owner_client.delete(path).status_code == 204
        for job in jobs:
            assert "P0" not in owner_client.get(job["links"]["result"]).raise_for_status().text
