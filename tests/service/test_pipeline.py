"""A nightly pipeline: labels and refusals, batches with invalid or deleted jobs, and lists."""

import json
import re
import shutil
import subprocess
from urllib.parse import quote

import pytest

from tests.support.deployment import ROOT
from tests.support.http_helpers import (
    FAILING_JOB,
    LONG_RUNNING_JOB,
    SURVIVAL_ANALYSIS,
    VALID_JOB,
    WARD_DATA,
    assert_problem,
    make_unique_id,
    run_batch,
    run_job,
    to_csv,
    upload_dataset,
)

RENAMED_COLUMN_JOB = VALID_JOB | {"data": {"time": [1, 2], "dead": [1, 0]}}


def is_label_stale(http_client, label):
    response = http_client.get(f"/v1/labels/{quote(label)}/result").raise_for_status()
    return json.loads(response.headers["Elengine-Newer-Job-Failed"])


def test_refusal_counts_as_a_failure_of_each_label(service):
    http_client = service.create_http_client()
    label, other_label, unnamed_label = (f"ward é/{make_unique_id()}" for _ in range(3))
    run_job(http_client, VALID_JOB | {"label": unnamed_label})
    labelled_jobs = [VALID_JOB | {"label": name} for name in (label, other_label)]
    nested_value = json.loads("[" * 40 + "]" * 40)
    refused_fields = [
        RENAMED_COLUMN_JOB,
        {"data": None, "dataset": "dataset_absent"},
        {"data": {"time": [float("nan")]}},  # not JSON
        {"data": {"time": nested_value}},
        {"analysis": {"label": unnamed_label}},
    ]

    for fields in refused_fields:
        refused_job = VALID_JOB | fields | {"label": label}
        for path, body, expected in [
            ("/v1/jobs", refused_job, [True, False]),
            ("/v1/batches", {"jobs": [refused_job, labelled_jobs[1]]}, [True, True]),
        ]:
            run_batch(http_client, *labelled_jobs)
            assert not is_label_stale(http_client, label)
            assert http_client.post(path, content=json.dumps(body)).is_client_error
            assert [is_label_stale(http_client, name) for name in (label, other_label)] == expected
    run_job(http_client, labelled_jobs[0])
    assert http_client.post("/v1/jobs?wait=5", json=labelled_jobs[0]).status_code == 422
    assert is_label_stale(http_client, label)
    assert not is_label_stale(http_client, unnamed_label)
    summary = http_client.get(f"/v1/labels/{quote(label)}/summary").json()
    assert summary["warnings"][0]["code"] == "newer_job_failed"


def test_labels_are_listed_with_their_state(service):
    http_client = service.create_http_client(service.create_api_key(make_unique_id(), "read,write"))
    job_ids = {
        label: run_job(http_client, VALID_JOB | {"label": label})["id"]
        for label in ("a/1 ?", "b", "c")
    }
    run_batch(http_client, FAILING_JOB | {"label": "b"})
    for label in ("c", "d"):
        http_client.post("/v1/jobs", json=RENAMED_COLUMN_JOB | {"label": label})

    first_page = http_client.get("/v1/labels?limit=1").json()
    second_page = http_client.get(first_page["next"].replace("limit=1", "limit=3")).json()
    items = first_page["items"] + second_page["items"]

    assert [
        (item["label"], item["status"], item["job"], item["newer_job_failed"]) for item in items
    ] == [
        ("a/1 ?", "succeeded", job_ids["a/1 ?"], False),
        ("b", "failed", job_ids["b"], True),
        ("c", "refused", job_ids["c"], True),
        ("d", "refused", None, True),
    ]
    assert http_client.get(items[0]["links"]["result"]).headers["Elengine-Job"] == job_ids["a/1 ?"]
    page = http_client.get("/v1/labels", params={"created_before": items[1]["submitted_at"]}).json()
    assert (page["items"], page["next"]) == (items[:1], None)


def test_invalid_jobs_fail_alone_on_request(service):
    http_client, label = service.create_http_client(), make_unique_id()
    run_job(http_client, VALID_JOB | {"label": label})
    jobs = [
        RENAMED_COLUMN_JOB | {"label": label},
        VALID_JOB,
        {"analysis": SURVIVAL_ANALYSIS, "dataset": "dataset_absent"},
        {"analysis": {"kind": ["functional"]}, "label": "\0", "webhook": 1},
        None,
    ]

    batch = run_job(
        http_client, {"jobs": jobs, "invalid_jobs": "fail", "title": "Colon <trial>"}, "/v1/batches"
    )

    assert (batch["status"], batch["size"], batch["title"]) == ("failed", 5, "Colon <trial>")
    lines = list(map(json.loads, http_client.get(batch["links"]["results"]).text.splitlines()))
    assert [(job["kind"], job["error"] and job["error"]["code"]) for job in lines] == [
        ("functional", "invalid_specification"),
        ("functional", None),
        ("functional", "not_found"),
        ("unknown", "invalid_specification"),
        ("unknown", "invalid_specification"),
    ]
    assert lines[0]["error"]["errors"][0]["pointer"] == "/analysis/outcome/event"
    assert lines[1]["result"]["parameters"][0]["estimate"] == pytest.approx(3 / 4)
    assert is_label_stale(http_client, label)
    response = http_client.post("/v1/batches", json={"jobs": jobs[:2]})
    assert_problem(response, 422, "invalid_specification")


def test_batch_does_not_succeed_after_its_jobs_are_deleted(service):
    http_client = service.create_http_client()
    dataset_id = upload_dataset(http_client)
    request = {"dataset": dataset_id, "analysis": SURVIVAL_ANALYSIS}
    batches = [run_batch(http_client, request, request), run_batch(http_client, request, VALID_JOB)]
    active_batch = http_client.post("/v1/batches", json={"jobs": [LONG_RUNNING_JOB]}).json()
    [active_job] = http_client.get(active_batch["links"]["jobs"]).json()["items"]

    http_client.delete(f"/v1/datasets/{dataset_id}")
    http_client.delete(active_job["links"]["self"])

    views = [http_client.get(batch["links"]["self"]).json() for batch in (*batches, active_batch)]
    assert [(view["status"], view["size"], view["deleted"]) for view in views] == [
        ("cancelled", 2, 2),
        ("cancelled", 2, 1),
        ("cancelled", 1, 1),
    ]
    assert all(sum(view["counts"].values()) == view["size"] for view in views)


def test_lists_filter_by_creation_time(service):
    http_client = service.create_http_client()
    for _ in range(3):
        run_batch(
            http_client, {"dataset": upload_dataset(http_client), "analysis": SURVIVAL_ANALYSIS}
        )

    for path in ("/v1/datasets", "/v1/jobs", "/v1/batches"):
        last, middle, first = http_client.get(path, params={"limit": 3}).json()["items"]
        bounds = {"created_after": first["created_at"], "created_before": last["created_at"]}
        items = http_client.get(path, params=bounds).json()["items"]
        assert [item["id"] for item in items] == [middle["id"]]
        assert http_client.get(path, params={"created_before": "20200107"}).json()["items"] == []
        response = http_client.get(path, params={"created_after": "yesterday"})
        assert "created_after" in assert_problem(response, 422, "invalid_specification")["detail"]


def test_file_name_needs_the_patients_scope(service):
    http_client, content = service.create_http_client(), to_csv(WARD_DATA)
    restricted_client = service.create_http_client(service.create_api_key("default", "read"))
    responses = [
        http_client.post("/v1/datasets", files={"file": ("Müller.csv", content)}),
        http_client.post("/v1/datasets", content=content, params={"file_name": "Müller.csv"}),
    ]

    for response in responses:
        assert response.json()["file_name"] == "Müller.csv"
        assert restricted_client.get(response.headers["location"]).json()["file_name"] is None


def test_scheduler_recipe_stops_on_a_refusal(embedded_service, tmp_path):
    [script] = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    api_key = embedded_service.create_api_key(make_unique_id(), "read,write")
    http_client = embedded_service.create_http_client(api_key)
    run_job(http_client, VALID_JOB | {"label": "nightly"})
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "examples/psychiatric_women.csv").write_text("renamed,other\n1,2\n2,3\n")
    environment = embedded_service.environment | {
        "ELENGINE_URL": embedded_service.url,
        "ELENGINE_API_KEY": api_key,
        "no_proxy": "127.0.0.1",
    }

    process = subprocess.run(
        ["bash", "-c", script], env=environment, cwd=tmp_path, capture_output=True, timeout=60
    )

    assert (process.returncode, process.stdout) == (1, b"")
    assert b"invalid_specification" in process.stderr
    assert is_label_stale(http_client, "nightly")
