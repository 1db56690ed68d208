"""A data directory written by release 0.1.0 opens, and serves what that release served."""

import csv
import html
import io
import json
import tarfile

import pytest

from tests.fixtures.write_release_0_1_0 import ARCHIVE_PATH, CURVE, LABEL
from tests.support.deployment import Deployment

SUCCEEDED_JOB_COUNT = 30


@pytest.fixture(scope="module")
def archive_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(ARCHIVE_PATH) as archive:
        archive.extractall(directory)
    return directory


@pytest.fixture(scope="module")
def served(archive_directory):
    """Return the keys, responses and audit log that were recorded from release 0.1.0."""
    return json.loads((archive_directory / "served.json").read_text())


@pytest.fixture(scope="module")
def deployment(archive_directory):
    with Deployment("embedded", workers=1, data_dir=archive_directory / "data") as deployment:
        yield deployment


@pytest.fixture(scope="module")
def http_client(deployment, served):
    return deployment.create_http_client(served["keys"][0])


def assert_contains(actual, expected, path):
    """Assert that `actual` equals `expected`, except that its objects may have further fields."""
    if actual == expected:
        return
    assert isinstance(expected, dict | list), f"{path}: got {actual!r}, expected {expected!r}"
    assert type(actual) is type(expected), path
    if isinstance(expected, dict):
        assert not expected.keys() - actual.keys(), path
        keys = expected.keys()
    else:
        assert len(actual) == len(expected), path
        keys = range(len(expected))
    for key in keys:
        assert_contains(actual[key], expected[key], f"{path}.{key}")


def parse_csv_columns(text):
    return {name: cells for name, *cells in zip(*csv.reader(io.StringIO(text)), strict=True)}


def test_archive_has_results_of_release_0_1_0(served):
    results = [body for path, body in served["responses"].items() if path.endswith("/result")]

    assert len(results) == SUCCEEDED_JOB_COUNT + 1  # the label repeats one
    assert {result["provenance"]["version"] for result in results} == {"0.1.0"}


def test_resources_results_and_tables_are_unchanged(http_client, served):
    for path, expected in served["responses"].items():
        response = http_client.get(path).raise_for_status()
        if path.endswith(".csv"):
            assert_contains(parse_csv_columns(response.text), parse_csv_columns(expected), path)
        else:
            assert_contains(response.json(), expected, path)


def test_every_result_has_summary_and_report(http_client):
    jobs = http_client.get("/v1/jobs?status=succeeded&limit=100").json()["items"]

    assert len(jobs) == SUCCEEDED_JOB_COUNT
    for job in jobs:
        summary = http_client.get(job["links"]["summary"]).raise_for_status().json()
        report = http_client.get(job["links"]["report"]).raise_for_status().text
        assert summary["findings"], job["kind"]
        assert summary["title"] in html.unescape(report), job["kind"]
        assert "<table" in report, job["kind"]


def test_batch_lists_its_result_and_its_error(deployment, served, http_client):
    [batch] = http_client.get("/v1/batches").json()["items"]

    succeeded_job, failed_job = deployment.create_client(served["keys"][1]).results(batch)

    expected_result = served["responses"][succeeded_job["links"]["result"]]
    assert_contains(succeeded_job["result"], expected_result, "result")
    assert failed_job["error"]["code"] == "invalid_data"


def test_stored_dataset_can_be_analyzed_again(deployment, served, http_client):
    client = deployment.create_client(served["keys"][0])
    [labelled_job] = http_client.get("/v1/jobs", params={"label": LABEL}).json()["items"]
    expected_result = served["responses"][labelled_job["links"]["result"]]

    job = client.submit(CURVE, labelled_job["dataset"])
    result = client.result(job)
    client.delete(job["links"]["self"])

    assert result["provenance"]["data_sha256"] == expected_result["provenance"]["data_sha256"]
    assert_contains(result["sample"], expected_result["sample"], "sample")


def test_audit_log_keeps_its_entries(deployment, served):
    entries = list(map(json.loads, deployment.run_cli("audit").stdout.splitlines()))

    assert_contains(entries[: len(served["audit_log"])], served["audit_log"], "audit_log")
    assert len({entry["key"] for entry in entries if entry["action"] == "upload"}) == 2
