"""Tests of API keys, owners, scopes, deletion and the audit log."""

import json
import stat

import pytest

from tests.support.deployment import wait_until
from tests.support.http_helpers import (
    SURVIVAL_ANALYSIS,
    VALID_JOB,
    WAIT_HEADERS,
    WARD_DATA,
    assert_problem,
    make_unique_id,
    run_batch,
    run_job,
    upload_dataset,
)

ANALYSIS_WITH_IDS = SURVIVAL_ANALYSIS | {"id": "patient", "diagnostics": {}}


def create_key_with_id(service, owner, scopes):
    """Create an API key and return its secret and its id."""
    completed_process = service.run_cli("keys", "create", "--owner", owner, "--scopes", scopes)
    return completed_process.stdout.strip(), completed_process.stderr.split()[1]


def list_protected_routes(http_client):
    """Return (method, path, has_resource_id) for every route that requires an API key.

    The paths refer to new resources that belong to the owner of `http_client`'s key.
    """
    dataset_id, label = upload_dataset(http_client), make_unique_id()
    job = run_job(
        http_client, {"dataset": dataset_id, "analysis": SURVIVAL_ANALYSIS, "label": label}
    )
    path_parameters = {
        "dataset_id": dataset_id,
        "job_id": job["id"],
        "label": label,
        "table_name": "parameters",
    }
    path_parameters["batch_id"] = run_batch(http_client, VALID_JOB)["id"]
    return [
        (method, path.format(**path_parameters), "{" in path)
        for path, methods in http_client.get("/openapi.json").json()["paths"].items()
        for method in methods
        if not path.startswith("/health")
    ]


def test_routes_reject_missing_revoked_and_other_owner_keys(service):
    owner_client = service.create_http_client()
    routes = list_protected_routes(owner_client)
    secret, key_id = create_key_with_id(service, "stranger", "read,write,patients")
    other_owner_client = service.create_http_client(secret)
    assert len(routes) > 20

    for method, path, has_resource_id in routes:
        assert_problem(
            service.create_http_client(key="").request(method, path), 401, "unauthenticated"
        )
        if has_resource_id:
            assert_problem(other_owner_client.request(method, path), 404, "not_found")
        elif method == "get" and path != "/metrics":
            assert other_owner_client.get(path).json()["items"] == []
    cross_owner_request = {"dataset": upload_dataset(owner_client), "analysis": SURVIVAL_ANALYSIS}
    assert_problem(other_owner_client.post("/v1/jobs", json=cross_owner_request), 404, "not_found")
    assert_problem(
        other_owner_client.post("/v1/batches", json={"jobs": [cross_owner_request]}),
        404,
        "not_found",
    )

    assert service.run_cli("keys", "revoke", key_id).returncode == 0
    for method, path, _ in routes:
        assert_problem(other_owner_client.request(method, path), 401, "unauthenticated")
    assert all(owner_client.get(path).is_success for method, path, _ in routes if method == "get")


def test_key_scopes_are_enforced(embedded_service):
    routes = list_protected_routes(embedded_service.create_http_client())
    read_client, metrics_client = (
        embedded_service.create_http_client(embedded_service.create_api_key("default", scope))
        for scope in ("read", "metrics")
    )

    for method, path, _ in routes:
        assert read_client.request(method, path).status_code == (
            200 if method == "get" and path != "/metrics" else 403
        )
        assert metrics_client.request(method, path).status_code == (
            200 if path == "/metrics" else 403
        )
    assert (
        'elengine_requests_total{route="submit_job",status="200"}'
        in metrics_client.get("/metrics").text
    )


@pytest.fixture(scope="module")
def restricted_key(deployment_factory):
    """Return an API key of the default owner that lacks the `patients` scope."""
    return deployment_factory("embedded").create_api_key("default", "read,write")


@pytest.fixture
def restricted_http_client(embedded_service, restricted_key):
    return embedded_service.create_http_client(restricted_key)


def test_restricted_key_is_denied_results_on_fewer_than_five_subjects(
    embedded_service, restricted_http_client
):
    data = WARD_DATA | {"arm": list("aaaaabbb"), "count": [50] * 8}
    contrast = {"kind": "comparison", "outcome": SURVIVAL_ANALYSIS["outcome"], "group": "arm"}
    for analysis in [
        SURVIVAL_ANALYSIS | {"where": {"arm": ["b"]}},
        SURVIVAL_ANALYSIS | {"where": {"arm": ["b"]}, "weights": "count"},
        contrast | {"parameter": SURVIVAL_ANALYSIS["parameters"][0]},
        {"kind": "estimating_equations", "outcome": {"value": "time"}, "covariates": "arm"},
        SURVIVAL_ANALYSIS | {"by": ["patient"]},
    ]:
        request = {"data": data, "analysis": analysis}
        assert_problem(
            restricted_http_client.post("/v1/jobs", json=request, headers=WAIT_HEADERS),
            403,
            "forbidden",
        )
        job = run_job(embedded_service.create_http_client(), request)
        for suffix in ("result", "summary", "report", "tables/sample.csv"):
            assert_problem(
                restricted_http_client.get(f"{job['links']['self']}/{suffix}"), 403, "forbidden"
            )
        batch_result = restricted_http_client.get(
            run_batch(restricted_http_client, request)["links"]["results"]
        ).json()
        assert (batch_result["result"], batch_result["error"]["code"]) == (None, "forbidden")


def test_error_on_fewer_than_five_subjects_is_redacted_for_restricted_key(
    embedded_service, restricted_http_client
):
    regression = {"kind": "estimating_equations", "outcome": {"value": "time"}}
    analysis = regression | {"covariates": "C(patient, contr.treatment('nobody'))"}
    request = {"data": WARD_DATA, "analysis": analysis}
    (job,) = restricted_http_client.get(
        run_batch(restricted_http_client, request)["links"]["jobs"]
    ).json()["items"]

    assert "P001" in embedded_service.create_http_client().post("/v1/jobs", json=request).text
    assert_problem(restricted_http_client.post("/v1/jobs", json=request), 403, "forbidden")
    for link in (job["links"]["self"], job["links"]["result"]):
        assert "P001" in embedded_service.create_http_client().get(link).text
        assert "P001" not in restricted_http_client.get(link).text


def test_only_small_subgroup_is_suppressed_and_excluded_from_totals(restricted_http_client):
    data = WARD_DATA | {"ward": ["large"] * 6 + ["small"] * 2}
    job = run_job(
        restricted_http_client, {"data": data, "analysis": SURVIVAL_ANALYSIS | {"by": ["ward"]}}
    )

    large_subgroup, suppressed_subgroup = job["result"]["subgroups"]
    assert large_subgroup["result"]["parameters"][0]["estimate"] == pytest.approx(4 / 6)
    assert (suppressed_subgroup["key"], suppressed_subgroup["error"]["code"]) == (
        {"ward": "(withheld)"},
        "forbidden",
    )
    assert job["result"]["sample"]["events"] == large_subgroup["result"]["sample"]["events"]
    assert "(withheld)" in restricted_http_client.get(job["links"]["report"]).text


def test_signed_link_is_valid_for_one_report_until_key_is_revoked(embedded_service):
    secret, key_id = create_key_with_id(embedded_service, "default", "read,write")
    job, other_job = (run_job(embedded_service.create_http_client(secret)) for _ in range(2))
    anonymous_client, link = embedded_service.create_http_client(key=""), job["links"]["report"]

    assert "default-src 'none'" in anonymous_client.get(link).headers["content-security-policy"]
    for forged_link in (
        link[:-3],
        link.replace(job["id"], other_job["id"]),
        link.replace("report", "result"),
    ):
        assert_problem(anonymous_client.get(forged_link), 401, "unauthenticated")
    embedded_service.run_cli("keys", "revoke", key_id)
    assert_problem(anonymous_client.get(link), 401, "unauthenticated")


def read_data_directory(service):
    """Return the concatenated contents of every file in the data directory."""
    return b"".join(path.read_bytes() for path in service.data_dir.rglob("*") if path.is_file())


def test_deletion_erases_data_from_disk_and_is_audited(embedded_service):
    http_client, patient_id = embedded_service.create_http_client(), make_unique_id()
    data = WARD_DATA | {"patient": [patient_id, *WARD_DATA["patient"][1:]]}
    dataset_id = upload_dataset(http_client, data)
    dataset_job = run_job(http_client, {"dataset": dataset_id, "analysis": ANALYSIS_WITH_IDS})
    inline_job = run_job(http_client, {"data": data, "analysis": ANALYSIS_WITH_IDS})
    assert patient_id.encode() in read_data_directory(embedded_service)

    assert http_client.delete(f"/v1/datasets/{dataset_id}").status_code == 204
    assert http_client.delete(inline_job["links"]["self"]).status_code == 204
    assert_problem(http_client.get(dataset_job["links"]["result"]), 404, "not_found")
    assert patient_id.encode() not in read_data_directory(embedded_service)

    entries = [json.loads(line) for line in embedded_service.run_cli("audit").stdout.splitlines()]
    owner_actions = [
        (entry["owner"], entry["action"])
        for entry in entries
        if entry["resource"] in (dataset_id, dataset_job["id"])
    ]
    assert owner_actions == [("default", action) for action in ("upload", "run", "read", "delete")]


def test_data_directory_is_owner_only_and_contains_no_api_key(embedded_service):
    upload_dataset(embedded_service.create_http_client())
    paths = [embedded_service.data_dir, *embedded_service.data_dir.rglob("*")]

    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    assert embedded_service.api_key.encode() not in read_data_directory(embedded_service)


def test_logs_contain_ids_but_no_cell_value_key_or_token(service):
    http_client, cell = service.create_http_client(), make_unique_id()
    http_client.post(
        "/v1/jobs", json=VALID_JOB | {"data": {"time": [1, 2, cell], "died": [1, 1, 1]}}
    )
    response = http_client.post("/v1/jobs", json=VALID_JOB, headers=WAIT_HEADERS)
    job = response.json()
    http_client.get(job["links"]["report"])

    wait_until(lambda: f'"job_ended", "job": "{job["id"]}"' in service.read_logs())
    assert (
        f'"request": "{response.headers["x-request-id"]}", "job": "{job["id"]}"'
        in service.read_logs()
    )
    for secret in (cell, service.api_key, job["links"]["report"].partition("=")[2]):
        assert secret not in service.read_logs()
