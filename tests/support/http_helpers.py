"""Small job requests and HTTP helpers for the service tests."""

import uuid

from tests.support.workloads import LONG_RUNNING_ANALYSIS

WAIT_HEADERS = {"Prefer": "wait=60"}
CSV_HEADERS = {"Content-Type": "text/csv"}

SURVIVAL_ANALYSIS = {
    "kind": "functional",
    "outcome": {"time": "time", "event": "died"},
    "parameters": [{"type": "survival", "at": 5}],
}
# Two deaths among eight before time 5, and none censored: survival there is 3/4.
WARD_DATA = {
    "patient": [f"P{number:03}" for number in range(8)],
    "time": [2, 4, 6, 7, 8, 9, 11, 12],
    "died": [1, 1, 0, 1, 1, 0, 1, 0],
}
VALID_JOB = {"analysis": SURVIVAL_ANALYSIS, "data": WARD_DATA}
# One time is negative. In a batch, only the worker detects that.
FAILING_JOB = {"analysis": SURVIVAL_ANALYSIS, "data": {"time": [-1, 2], "died": [1, 1]}}
LONG_RUNNING_JOB = {"analysis": LONG_RUNNING_ANALYSIS}


def to_csv(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def upload_dataset(http_client, columns=WARD_DATA):
    """Upload `columns` as CSV and return the dataset id."""
    response = http_client.post("/v1/datasets", content=to_csv(columns), headers=CSV_HEADERS)
    assert response.status_code == 201, response.text
    return response.json()["id"]


def run_job(http_client, job=VALID_JOB, path="/v1/jobs"):
    """Post `job` to `path`, wait for it to finish and return the response body."""
    response = http_client.post(path, json=job, headers=WAIT_HEADERS)
    assert response.status_code == 200, response.text
    return response.json()


def run_batch(http_client, *jobs):
    """Submit `jobs` as a batch, wait for it to finish and return the response body."""
    return run_job(http_client, {"jobs": list(jobs)}, "/v1/batches")


def assert_problem(response, status, code):
    """Assert that `response` is a problem document with `status` and `code`; return it."""
    assert (response.status_code, response.json().get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()


def make_unique_id():
    return uuid.uuid4().hex
