"""What a key without the scope `patients` can run and read, and deletion that keeps results."""

import json
from contextlib import suppress

import numpy as np
import pytest
from sqlalchemy import select

from elengine.registry import KINDS
from tests.support.deployment import wait_until
from tests.support.http_helpers import (
    SURVIVAL_ANALYSIS,
    WAIT_HEADERS,
    WARD_DATA,
    assert_problem,
    make_unique_id,
    run_batch,
    run_job,
    upload_dataset,
)
from tests.support.marked_jobs import MARKER, build_marked_job
from worker.store import schema


def create_restricted_client(service):
    return service.create_http_client(service.create_api_key("default", "read,write"))


def list_output_links(job):
    """Return the links of `job`'s outputs, by id and by label."""
    links = [job["links"][name] for name in ("result", "summary")]
    links += job["links"]["tables"].values()
    label_prefix = f"/v1/labels/{job['label']}"
    return links + [link.replace(job["links"]["self"], label_prefix) for link in links]


def read_stored_bytes(service):
    """Return every file of `service`, and every row of its database."""
    store = service.open_store()
    rows = [store.database.fetch_all(select(table)) for table in schema.metadata.tables.values()]
    contents = [repr([tuple(row) for table_rows in rows for row in table_rows]).encode()]
    for path in service.data_dir.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):  # a worker may delete it meanwhile
            contents.append(path.read_bytes())
    return b"".join(contents)


def test_restricted_key_analyses_only_its_own_data(service):
    uploader, other_client = create_restricted_client(service), create_restricted_client(service)
    request = {"dataset": upload_dataset(uploader), "analysis": SURVIVAL_ANALYSIS}
    misspelled_request = request | {"analysis": SURVIVAL_ANALYSIS | {"where": {"wrd": 1}}}

    for body in (request, misspelled_request):
        assert_problem(other_client.post("/v1/jobs", json=body), 403, "forbidden")
        assert_problem(other_client.post("/v1/batches", json={"jobs": [body]}), 403, "forbidden")
    batch = run_job(other_client, {"jobs": [request], "invalid_jobs": "fail"}, "/v1/batches")
    assert other_client.get(batch["links"]["results"]).json()["error"]["code"] == "forbidden"
    for http_client in (uploader, service.create_http_client()):
        job = run_job(http_client, request)
        result = other_client.get(job["links"]["result"]).json()
        assert result["parameters"][0]["estimate"] == pytest.approx(3 / 4)


@pytest.mark.parametrize("kind_name", KINDS)
def test_marker_id_reaches_no_output_or_error(embedded_service, kind_name):
    owner_client, label = embedded_service.create_http_client(), make_unique_id()
    restricted_client = create_restricted_client(embedded_service)
    data, analysis = build_marked_job(kind_name)
    dataset_id = upload_dataset(owner_client, data)
    variants = [
        {},
        {"by": "clinic"},
        {"by": "record", "where": {"record": data["record"][:2]}},
        {"where": {"record": f"{MARKER}absent"}},
    ]
    batch = run_batch(
        owner_client,
        *(
            {"dataset": dataset_id, "analysis": analysis | variant, "label": f"{label}{index}"}
            for index, variant in enumerate(variants)
        ),
    )
    lines = restricted_client.get(batch["links"]["results"]).text.splitlines()
    *readable_jobs, single_patient_job, failed_job = map(json.loads, lines)

    assert single_patient_job["error"]["code"] == "forbidden"
    assert failed_job["error"]["code"] == "invalid_specification"
    assert MARKER not in "".join(lines)
    links = [batch["links"]["jobs"], f"/v1/datasets/{dataset_id}", "/v1/labels"]
    for job in readable_jobs:
        links += list_output_links(job)
        assert MARKER in owner_client.get(job["links"]["result"]).text
    for link in links:
        assert MARKER not in restricted_client.get(link).raise_for_status().text, link
    assert MARKER in owner_client.get(failed_job["links"]["result"]).text
    for job in (*readable_jobs, single_patient_job, failed_job):
        owner_view = owner_client.get(job["links"]["self"]).json()
        for link in (job["links"]["self"], *list_output_links(owner_view)):
            assert MARKER not in restricted_client.get(link, headers=WAIT_HEADERS).text, link
    signed_link = readable_jobs[0]["links"]["report"]
    report = embedded_service.create_http_client(key="").get(signed_link).raise_for_status().text
    assert MARKER not in report
    assert "(withheld)" in report


def test_redaction_keeps_estimates_and_removes_rows_and_distribution(service):
    data = WARD_DATA | {"arm": list("aaaaaaab")}
    analysis = SURVIVAL_ANALYSIS | {"where": {"arm": "a"}, "distribution": True, "diagnostics": {}}
    job = run_job(service.create_http_client(), {"data": data, "analysis": analysis})
    expected = job["result"] | {"distribution": None, "diagnostics": None}
    assert expected["sample"]["excluded"][0]["rows"] == [8]
    expected["sample"]["excluded"][0]["rows"] = []
    expected["provenance"]["analysis"]["where"] = {"arm": "(withheld)"}

    result = create_restricted_client(service).get(job["links"]["result"]).json()

    assert result["warnings"].pop()["code"] == "withheld"
    assert result == expected


def test_minimum_count_covers_indicators_cells_and_the_subject(service):
    rng, index = np.random.default_rng(0), np.arange(48)
    data = {
        "mrn": (880_000 + index // 2).tolist(),
        "visit": (index % 2).tolist(),
        "value": rng.normal(size=48).tolist(),
        "arm": (index // 2 % 2).tolist(),
        "late": (index >= 32).astype(int).tolist(),
    }
    model = {"kind": "estimating_equations", "outcome": {"value": "value"}, "subject": "mrn"}
    restricted_client = create_restricted_client(service)

    for covariates in ("I(mrn == 880021)", "arm * late", "mrn", "C(mrn)"):
        request = {"data": data, "analysis": model | {"covariates": covariates}}
        assert_problem(restricted_client.post("/v1/jobs", json=request), 403, "forbidden")
        line = restricted_client.get(run_batch(restricted_client, request)["links"]["results"])
        assert (line.json()["result"], line.json()["error"]["code"]) == (None, "forbidden")
    request = {"data": data, "analysis": model | {"covariates": "arm + late"}}
    assert run_job(restricted_client, request)["result"]["sample"]["smallest_group"] == 8


def test_keep_results_erases_rows_and_patient_output(service):
    http_client, patient_id, label = (
        service.create_http_client(),
        make_unique_id(),
        make_unique_id(),
    )
    # The diagnostics exceed 1 MiB, so that result is a file; the others are in the database.
    data = {name: cells * 5_000 for name, cells in WARD_DATA.items()}
    data["patient"] = [f"{patient_id}{index}" for index in range(40_000)]
    dataset_id = upload_dataset(http_client, data)
    variants = [
        {"id": "patient", "diagnostics": {}},
        {"id": "patient", "diagnostics": {}, "where": {"patient": data["patient"][:8]}},
        {"where": {"patient": f"{patient_id}absent"}},
        {"where": {"patient": data["patient"][:2]}, "by": "patient"},
    ]
    batch = run_batch(
        http_client,
        *(
            {"dataset": dataset_id, "analysis": SURVIVAL_ANALYSIS | variant, "label": label}
            for variant in variants
        ),
    )
    large_job, small_job, _, _ = map(
        json.loads, http_client.get(batch["links"]["results"]).text.splitlines()
    )
    slow_analysis = SURVIVAL_ANALYSIS | {
        "where": {"patient": data["patient"][:20_000]},
        "calibration": {"type": "bootstrap", "resamples": 100_000},
    }
    request = {"dataset": dataset_id, "analysis": slow_analysis}
    active_job = http_client.post("/v1/jobs", json=request).raise_for_status().json()
    wait_until(lambda: http_client.get(active_job["links"]["self"]).json()["started_at"])
    path = f"/v1/datasets/{dataset_id}"

    assert http_client.delete(path, params={"keep_results": "true"}).status_code == 204

    # The active job's worker may be writing a subtask file, which it deletes at the fence.
    wait_until(lambda: patient_id.encode() not in read_stored_bytes(service), 5)
    assert_problem(http_client.get(path), 404, "not_found")
    assert_problem(http_client.post("/v1/jobs", json=request), 404, "not_found")
    assert dataset_id not in http_client.get("/v1/datasets").text
    jobs = http_client.get("/v1/jobs", params={"dataset": dataset_id}).json()["items"]
    assert [job["status"] for job in jobs] == ["cancelled", "failed", "succeeded", "succeeded"]
    for job, original_job in zip(jobs[2:], (small_job, large_job), strict=True):
        result = http_client.get(job["links"]["result"]).json()
        assert result["parameters"] == original_job["result"]["parameters"]
        assert result["diagnostics"] is None
        for link in list_output_links(job):
            http_client.get(link).raise_for_status()
    assert "deleted with the dataset" in http_client.get(jobs[2]["links"]["report"]).text
    assert http_client.delete(path).status_code == 204
    assert_problem(http_client.get(large_job["links"]["self"]), 404, "not_found")
