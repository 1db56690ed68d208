"""Tests of the HTTP contract in both modes."""

import csv
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import elengine
from elengine.pipeline import get_examples
from tests.support.http_helpers import (
    CSV_HEADERS,
    FAILING_JOB,
    LONG_RUNNING_JOB,
    SURVIVAL_ANALYSIS,
    VALID_JOB,
    WAIT_HEADERS,
    WARD_DATA,
    assert_problem,
    make_unique_id,
    run_batch,
    run_job,
    to_csv,
    upload_dataset,
)


@pytest.fixture
def http_client(service):
    return service.create_http_client()


def test_dataset_response_reports_columns_and_detected_format(http_client):
    body = to_csv(WARD_DATA).replace(",", ";").encode()
    response = http_client.post("/v1/datasets", files={"file": ("ward.csv", body)})

    dataset = response.json()
    assert (dataset["rows"], dataset["sha256"]) == (8, hashlib.sha256(body).hexdigest())
    assert dataset["columns"][2] == {
        "name": "died",
        "type": "integer",
        "missing": 0,
        "levels": ["0", "1"],
    }
    assert dataset["understood"]["separator"] == "semicolon"
    assert http_client.get(response.headers["location"]).json() == dataset


def test_job_is_accepted_and_polled_to_completion(http_client):
    response = http_client.post(
        "/v1/jobs", json={"dataset": upload_dataset(http_client), "analysis": SURVIVAL_ANALYSIS}
    )
    assert (response.status_code, response.headers["retry-after"]) == (202, "1")

    job = http_client.get(response.headers["location"], headers=WAIT_HEADERS).json()
    assert (job["status"], job["progress"], job["attempts"]) == ("succeeded", 1, 1)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["compute_seconds"] > 0
    assert job["result"]["parameters"][0]["estimate"] == pytest.approx(3 / 4)
    assert http_client.get(job["links"]["result"]).json() == job["result"]


@pytest.mark.parametrize("kind", get_examples())
def test_each_kind_returns_engine_result_tables_and_report(embedded_service, kind):
    http_client, example = embedded_service.create_http_client(), get_examples()[kind]
    job = run_job(http_client, {"analysis": example.analysis, "data": example.data or None})

    expected = elengine.analyze(example.data or None, example.analysis)
    expected["provenance"]["data_sha256"] = job["result"]["provenance"]["data_sha256"]
    assert job["result"] == expected
    assert http_client.get(job["links"]["summary"]).json()["findings"]
    for link in job["links"]["tables"].values():
        header, *rows = csv.reader(http_client.get(link).text.splitlines())
        assert {len(row) for row in rows} <= {len(header)}
    assert "<h1" in embedded_service.create_http_client(key="").get(job["links"]["report"]).text


def test_result_is_404_while_pending_and_409_after_cancel(http_client):
    job = http_client.post("/v1/jobs", json=LONG_RUNNING_JOB).json()
    assert_problem(http_client.get(job["links"]["result"]), 404, "not_ready")

    assert http_client.post(job["links"]["self"] + "/cancel").json()["status"] == "cancelled"
    assert_problem(http_client.get(job["links"]["result"]), 409, "conflict")


def test_cancelling_finished_job_is_noop(http_client):
    job = run_job(http_client)

    assert http_client.post(job["links"]["self"] + "/cancel").json()["status"] == "succeeded"
    assert http_client.get(job["links"]["result"]).json() == job["result"]


@pytest.mark.parametrize(
    ("overrides", "pointer"),
    [
        ({"kind": "functionel"}, "/analysis"),
        ({"confidance": 0.9}, "/analysis/confidance"),
        ({"outcome": {"time": "time"}}, "/analysis/outcome/event"),
        ({"outcome": {"time": "tyme", "event": "died"}}, "/analysis/outcome/time"),
        ({"parameters": [{"type": "survival", "at": "soon"}]}, "/analysis/parameters/0/at"),
        ({"parameters": [{"type": "expectation", "of": "t.real"}]}, "/analysis/parameters/0/of"),
    ],
)
def test_malformed_analysis_is_rejected_with_json_pointer(embedded_service, overrides, pointer):
    response = embedded_service.create_http_client().post(
        "/v1/jobs", json=VALID_JOB | {"analysis": SURVIVAL_ANALYSIS | overrides}
    )

    errors = assert_problem(response, 422, "invalid_specification")["errors"]
    assert [error["pointer"] for error in errors] == [pointer]


@pytest.mark.parametrize("body", ["", "[]", '{"data": {"time": [NaN]}}', "[" * 100_000, "\ud800"])
def test_invalid_request_body_is_rejected(embedded_service, body):
    response = embedded_service.create_http_client().post(
        "/v1/jobs", content=body.encode(errors="surrogatepass")
    )

    assert_problem(response, 422, "invalid_specification")


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        ({"time": [1, 2], "died": [1]}, "same number of rows"),
        ({"time": [[1]], "died": [1]}, "'time'"),
        ({"time": [1, "SECRET", 3], "died": [1, 1, 1]}, "row 2"),
    ],
)
def test_invalid_inline_data_error_has_location_but_no_cell_value(
    embedded_service, data, expected_message
):
    response = embedded_service.create_http_client().post(
        "/v1/jobs", json=VALID_JOB | {"data": data}
    )

    assert expected_message in assert_problem(response, 422, "invalid_data")["detail"]
    assert "SECRET" not in response.text


def test_name_from_another_package_gets_a_suggested_spelling(embedded_service):
    job = VALID_JOB | {"analysis": SURVIVAL_ANALYSIS | {"kind": "coxph"}}

    response = embedded_service.create_http_client().post("/v1/jobs", json=job)

    problem = assert_problem(response, 422, "invalid_specification")
    assert 'Use "kind": "transformation_model"' in problem["detail"]


def test_worker_validation_of_large_table_matches_gateway_error(http_client):
    small_data = FAILING_JOB["data"]
    large_data = {name: cells + [1] * 60_000 for name, cells in small_data.items()}
    gateway_error = assert_problem(
        http_client.post("/v1/jobs", json=FAILING_JOB), 422, "invalid_data"
    )
    job = run_job(
        http_client,
        {"dataset": upload_dataset(http_client, large_data), "analysis": SURVIVAL_ANALYSIS},
    )

    assert (job["status"], job["error"]) == ("failed", gateway_error | {"smallest_group": 60_002})


def test_large_inline_data_and_results_are_not_truncated(http_client):
    row_count = 150_000
    data = {"time": [index + 0.5 for index in range(row_count)], "died": [1] * row_count}
    job = run_job(http_client, {"data": data, "analysis": SURVIVAL_ANALYSIS | {"diagnostics": {}}})

    assert job["result"]["parameters"][0]["estimate"] == pytest.approx(1 - 5 / row_count)
    assert job["result"]["diagnostics"]["cases"]["row"] == list(range(1, row_count + 1))


def test_idempotency_key_creates_one_resource_and_rejects_different_body(http_client):
    for path, body, different_body in [
        ("/v1/jobs", json.dumps(VALID_JOB), json.dumps(VALID_JOB | {"label": "other"})),
        (
            "/v1/batches",
            json.dumps({"jobs": [VALID_JOB]}),
            json.dumps({"jobs": [VALID_JOB, VALID_JOB]}),
        ),
        ("/v1/datasets", to_csv(WARD_DATA), "a,b\n1,2\n"),
    ]:
        headers = {"Idempotency-Key": make_unique_id()}
        with ThreadPoolExecutor(4) as executor:
            futures = [
                executor.submit(http_client.post, path, content=body, headers=headers)
                for _ in range(4)
            ]

        assert len({future.result().json()["id"] for future in futures}) == 1
        assert_problem(
            http_client.post(path, content=different_body, headers=headers), 409, "conflict"
        )


def test_label_returns_latest_success_and_flags_newer_failure(http_client):
    label = f"ICU / {make_unique_id()}"
    assert_problem(http_client.get(f"/v1/labels/{label}/result"), 404, "not_found")
    run_job(http_client, VALID_JOB | {"label": label})
    latest_job = run_job(
        http_client,
        VALID_JOB | {"label": label, "analysis": SURVIVAL_ANALYSIS | {"confidence": 0.9}},
    )

    response = http_client.get(f"/v1/labels/{label}/result")
    assert response.json() == latest_job["result"]
    assert response.headers["elengine-finished-at"][:19] == latest_job["finished_at"][:19]
    assert response.headers["elengine-newer-job-failed"] == "false"

    run_batch(http_client, FAILING_JOB | {"label": label})
    table = http_client.get(f"/v1/labels/{label}/tables/parameters.csv")
    assert table.text == http_client.get(latest_job["links"]["tables"]["parameters"]).text
    assert table.headers["elengine-newer-job-failed"] == "true"
    assert "may be out of date" in http_client.get(f"/v1/labels/{label}/report").text


def test_batch_preserves_order_and_isolates_job_failure(http_client):
    jobs = [VALID_JOB | {"label": f"job {index}"} for index in range(250)]
    jobs[7] = FAILING_JOB | {"label": "job 7"}
    batch = run_batch(http_client, *jobs)

    assert batch["status"] == "failed"
    assert (batch["counts"]["succeeded"], batch["counts"]["failed"]) == (249, 1)
    records = [
        json.loads(record) for record in http_client.get(batch["links"]["results"]).iter_lines()
    ]
    assert [record["label"] for record in records] == [job["label"] for job in jobs]
    assert records.pop(7)["error"]["errors"][0]["rows"] == [1]
    estimates = [record["result"]["parameters"][0]["estimate"] for record in records]
    assert estimates == pytest.approx([3 / 4] * 249)


def test_one_invalid_specification_rejects_entire_batch(http_client):
    label = make_unique_id()
    invalid_job = VALID_JOB | {"analysis": SURVIVAL_ANALYSIS | {"weights": "count"}}
    response = http_client.post(
        "/v1/batches", json={"jobs": [VALID_JOB | {"label": label}, invalid_job]}
    )

    errors = assert_problem(response, 422, "invalid_specification")["errors"]
    assert [error["pointer"] for error in errors] == ["/jobs/1/analysis/weights"]
    assert http_client.get("/v1/jobs", params={"label": label}).json()["items"] == []


def test_cancelling_batch_cancels_every_job(http_client):
    batch = http_client.post("/v1/batches", json={"jobs": [LONG_RUNNING_JOB] * 5}).json()
    batch = http_client.post(batch["links"]["self"] + "/cancel").json()

    assert (batch["status"], batch["counts"]["cancelled"]) == ("cancelled", 5)


def test_pagination_returns_each_job_once_newest_first(http_client):
    batch = run_batch(http_client, *(VALID_JOB | {"label": str(index)} for index in range(7)))
    labels, link = [], batch["links"]["jobs"] + "&limit=3"
    for _ in range(3):
        page = http_client.get(link).json()
        labels, link = labels + [job["label"] for job in page["items"]], page["next"]

    assert (labels, link) == (list("6543210"), None)


def test_deleting_a_batch_deletes_its_jobs(http_client):
    batch = run_batch(http_client, VALID_JOB)
    (job,) = http_client.get(batch["links"]["jobs"]).json()["items"]

    assert http_client.delete(batch["links"]["self"]).status_code == 204
    assert_problem(http_client.get(job["links"]["result"]), 404, "not_found")


def test_errors_are_problem_documents(http_client):
    assert_problem(http_client.get("/v1/nothing"), 404, "not_found")
    assert_problem(http_client.get("/v1/jobs/%00"), 404, "not_found")
    assert_problem(http_client.put("/v1/jobs"), 405, "method_not_allowed")
    assert_problem(http_client.get("/v1/jobs?limit=0"), 422, "invalid_specification")
    assert_problem(
        http_client.post("/v1/datasets", content=b"", headers=CSV_HEADERS), 422, "unreadable_file"
    )
    assert_problem(
        http_client.post("/v1/datasets", files={"note": (None, "x")}), 422, "unreadable_file"
    )
    assert_problem(
        http_client.post("/v1/jobs", json={"dataset": "x", "analysis": SURVIVAL_ANALYSIS}),
        404,
        "not_found",
    )


def test_health_and_docs_need_no_key_or_external_assets(service):
    anonymous_client = service.create_http_client(key="")

    assert anonymous_client.get("/health/live").json() == {"status": "ok"}
    assert anonymous_client.get("/health/ready").json() == {"status": "ok", "broker": True}
    assert "/v1/jobs" in anonymous_client.get("/openapi.json").json()["paths"]
    page = anonymous_client.get("/docs").text
    assert "swagger-ui" in page
    assert "//" not in page.replace("// `SwaggerUIBundle`", "")
