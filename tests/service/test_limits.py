"""Limits on validation, results, waiting callers and stalled clients."""

import select
import time
from contextlib import ExitStack

import orjson
import pytest

from service.server import raise_open_file_limit
from tests.support import gateway_clients as clients
from tests.support.deployment import wait_until
from tests.support.http_helpers import (
    CSV_HEADERS,
    LONG_RUNNING_JOB,
    SURVIVAL_ANALYSIS,
    VALID_JOB,
    WARD_DATA,
    assert_problem,
    run_batch,
    run_job,
)
from tests.support.workloads import (
    compute_expected_result,
    make_cohort,
    make_simulation_spec,
    strip_data_hash,
)


def make_job(**analysis_fields):
    return VALID_JOB | {"analysis": SURVIVAL_ANALYSIS | analysis_fields}


def make_job_with_column(cells_json):
    return orjson.dumps(VALID_JOB | {"data": WARD_DATA | {"extra": orjson.Fragment(cells_json)}})


OVERSIZED_JOBS = {
    "50,000 JSON fields": lambda: clients.make_wrong_fields_body(60_000),
    "4,000,000 JSON values": lambda: make_job_with_column(b"[%s0]" % (b"0," * 4_001_000)),
    "200,000 values": lambda: orjson.dumps(make_job(where={"time": [1] * 200_001})),
    "100,000 characters": lambda: orjson.dumps(make_job(id="x" * 100_001)),
    "1,000 characters": lambda: orjson.dumps(make_job(where={"x" * 1_001: [1]})),
}


@pytest.mark.parametrize("limit", OVERSIZED_JOBS)
def test_job_beyond_a_limit_is_refused_alone_and_in_a_batch(embedded_service, limit):
    http_client, body = embedded_service.create_http_client(), OVERSIZED_JOBS[limit]()

    job_problem = assert_problem(http_client.post("/v1/jobs", content=body), 413, "too_large")
    response = http_client.post("/v1/batches", content=b'{"jobs": [%s]}' % body)

    assert limit in job_problem["detail"]
    assert limit in assert_problem(response, 413, "too_large")["detail"]
    assert response.json()["errors"][0]["pointer"].startswith("/jobs/0")


def test_too_many_containers_and_deep_nesting_are_refused(embedded_service):
    http_client = embedded_service.create_http_client()

    wide_response, deep_response = (
        http_client.post("/v1/jobs", content=make_job_with_column(cells_json))
        for cells_json in (b"[%s[]]" % (b"[]," * 50_000), b"[" * 300 + b"]" * 300)
    )

    assert "50,000 JSON arrays" in assert_problem(wide_response, 413, "too_large")["detail"]
    assert "32 levels" in assert_problem(deep_response, 422, "invalid_specification")["detail"]


def test_oversized_json_body_is_refused_before_it_is_sent(embedded_service):
    headers = f"Content-Length: {2**26 + 1}"
    request = clients.format_request(embedded_service, "POST", "/v1/jobs", headers)

    problem = clients.read_json_response(clients.open_socket(embedded_service, request))

    assert problem["code"] == "too_large"
    assert "67,108,864 bytes" in problem["detail"]


def test_multipart_form_with_too_many_fields_is_refused(embedded_service):
    fields = {f"field{index}": "1" for index in range(51)}

    response = embedded_service.create_http_client().post(
        "/v1/datasets", data=fields, files={"file": ("ward.csv", "time\n1\n")}
    )

    assert "over 50 other fields" in assert_problem(response, 422, "unreadable_file")["detail"]


def test_punctuation_in_strings_does_not_count_towards_limits(embedded_service):
    cell = '\\"[{:' * 50_000 + "\\"
    job = VALID_JOB | {"data": WARD_DATA | {"note": [cell] * 8}}

    assert run_batch(embedded_service.create_http_client(), job)["status"] == "succeeded"


def test_long_invalid_list_reports_its_first_invalid_item(embedded_service):
    job = make_job(where={"time": [1, *[None] * 50_000]})

    response = embedded_service.create_http_client().post("/v1/jobs", json=job)

    errors = assert_problem(response, 422, "invalid_specification")["errors"]
    assert {error["pointer"] for error in errors} == {"/analysis/where/time/1"}


def test_many_wrong_fields_report_the_first_twenty(embedded_service):
    job = VALID_JOB | {f"field{index}": 0 for index in range(20_000)}

    response = embedded_service.create_http_client().post("/v1/jobs", json=job)

    errors = assert_problem(response, 422, "invalid_specification")["errors"]
    assert [error["pointer"] for error in errors] == [f"/field{index}" for index in range(20)]


@pytest.mark.parametrize(
    "body",
    [
        b'{"jobs": [\n%s,\n {"data": {"time": [1, NaN]}}]}' % orjson.dumps(VALID_JOB),
        b'{"jobs": [\n{"data":\n {}},\n {"data": {}} {}]}',
        b'{"jobs": [\n{"data": {"time": [1',
    ],
)
def test_batch_syntax_error_has_its_position_in_the_body(embedded_service, body):
    with pytest.raises(orjson.JSONDecodeError) as expected:
        orjson.loads(body)

    response = embedded_service.create_http_client().post("/v1/batches", content=body)

    detail = assert_problem(response, 422, "invalid_specification")["detail"]
    assert f"line {expected.value.lineno}, column {expected.value.colno}." in detail


def test_batch_reports_malformed_jobs_by_index(embedded_service):
    jobs = [VALID_JOB, 5, [VALID_JOB], VALID_JOB | {"lable": "a"}, make_job(id="absent")]

    response = embedded_service.create_http_client().post("/v1/batches", json={"jobs": jobs})

    errors = assert_problem(response, 422, "invalid_specification")["errors"]
    expected_pointers = ["/jobs/1", "/jobs/2", "/jobs/3/lable", "/jobs/4/analysis/id"]
    assert [error["pointer"] for error in errors] == expected_pointers


def test_costly_check_is_left_to_the_worker(embedded_service):
    client, http_client = embedded_service.create_client(), embedded_service.create_http_client()
    analysis = clients.WIDE_ANALYSIS | {"covariates": "age + I(2 * age) + C(site)"}
    small_id, large_id = (
        client.upload(make_cohort(row_count, site_count=150))["id"] for row_count in (1_000, 7_000)
    )

    response = http_client.post("/v1/jobs", json={"analysis": analysis, "dataset": small_id})
    large_job = run_job(http_client, {"analysis": analysis, "dataset": large_id})

    assert "collinear" in assert_problem(response, 422, "invalid_data")["detail"]
    assert large_job["error"]["detail"] == response.json()["detail"]


def test_large_simulation_is_checked_by_the_worker(embedded_service):
    http_client = embedded_service.create_http_client()
    small_spec, large_spec = (make_simulation_spec(2, size) for size in (40, 400_000))
    for spec in (small_spec, large_spec):
        spec["analyses"] = [SURVIVAL_ANALYSIS] * 2  # the design has no column "died"

    response = http_client.post("/v1/jobs", json={"analysis": small_spec})
    large_job = run_job(http_client, {"analysis": large_spec})

    expected_errors = assert_problem(response, 422, "invalid_specification")["errors"]
    assert large_job["error"]["errors"] == expected_errors


def test_large_result_is_complete_on_every_route(service):
    client, http_client = service.create_client(), service.create_http_client()
    data = make_cohort(45_000)
    job = {"analysis": clients.DIAGNOSTICS_ANALYSIS, "dataset": client.upload(data)["id"]}
    expected_result = compute_expected_result(clients.DIAGNOSTICS_ANALYSIS, data)

    finished_job = run_job(http_client, job)
    response = http_client.get(finished_job["links"]["result"])
    lines = list(client.results(client.submit_batch([VALID_JOB, job, VALID_JOB])))

    assert int(response.headers["content-length"]) == len(response.content) > 2**20
    for result in (finished_job["result"], response.json(), lines[1]["result"]):
        assert strip_data_hash(result) == expected_result
    assert len(lines) == 3
    assert lines[0]["result"] == lines[2]["result"]


@pytest.fixture(scope="module")
def large_result_path(proxied_service):
    """Return the path of a result of about 10 MB, more than the sockets' buffers hold."""
    client = proxied_service.create_client()
    dataset_id = client.upload(make_cohort(180_000))["id"]
    return client.wait(client.submit(clients.DIAGNOSTICS_ANALYSIS, dataset_id))["links"]["result"]


def test_slow_readers_hold_no_result_in_memory_and_are_disconnected(
    proxied_service, large_result_path
):
    service, reader_count = proxied_service, 12
    result_bytes = len(service.create_http_client().get(large_result_path).content)
    initial_megabytes = clients.reset_peak_memory(service.gateway)

    request = clients.format_request(service, "GET", large_result_path)
    sockets = [clients.open_socket(service, request) for _ in range(reader_count)]
    wait_until(lambda: service.gateway.read_output().count('"phase": "response"') == reader_count)

    added_megabytes = clients.read_peak_megabytes(service.gateway) - initial_megabytes
    assert added_megabytes < reader_count * result_bytes / 1e6 / 2
    for client_socket in sockets:
        assert 0 < len(clients.read_until_closed(client_socket)) < result_bytes


def test_stalled_requests_are_closed_but_waiting_requests_are_not(proxied_service):
    service, http_client = proxied_service, proxied_service.create_http_client()
    job = http_client.post("/v1/jobs", json=LONG_RUNNING_JOB).json()
    waiting_socket = clients.start_waiting_request(service, job["links"]["self"])
    post_request = clients.format_request(service, "POST", "/v1/datasets", "Content-Length: 9999")
    get_request = clients.format_request(service, "GET", "/health/live")
    stalled_sockets = [
        clients.open_socket(service, data)
        for data in (b"", get_request[:-2], post_request + b"time\n1\n")
    ]
    reused_socket = clients.open_socket(service, get_request)
    assert reused_socket.recv(1) == b"H"
    reused_socket.sendall(get_request[:10])
    trickling_socket = clients.open_socket(service, post_request)

    with trickling_socket, pytest.raises(ConnectionError):
        wait_until(lambda: trickling_socket.sendall(b"1"), poll_interval=0.05)
    assert [clients.read_until_closed(item) for item in stalled_sockets] == [b""] * 3
    assert clients.read_until_closed(reused_socket).endswith(b'{"status":"ok"}')
    http_client.post(job["links"]["self"] + "/cancel")
    assert clients.read_json_response(waiting_socket)["status"] == "cancelled"


def test_slow_upload_that_makes_progress_is_accepted(proxied_service):
    def iter_chunks():
        yield b"time\n"
        for _ in range(15):  # longer than the stall timeout in total
            time.sleep(0.1)
            yield b"1\n" * 1_000

    http_client = proxied_service.create_http_client()
    response = http_client.post("/v1/datasets", content=iter_chunks(), headers=CSV_HEADERS)

    assert response.json()["rows"] == 15_000


def test_oversized_headers_are_refused(embedded_service):
    client_socket = clients.open_socket(embedded_service, b"GET / HTTP/1.1\r\nA: " + b"a" * 2**16)

    assert b"65,536 bytes" in clients.read_until_closed(client_socket)


def test_thousand_waiting_callers_are_held_and_answered(service):
    raise_open_file_limit()
    http_client = service.create_http_client()
    job = http_client.post("/v1/jobs", json=LONG_RUNNING_JOB).json()
    batch = http_client.post("/v1/batches", json={"jobs": [LONG_RUNNING_JOB]}).json()
    with ExitStack() as stack:
        stack.callback(http_client.delete, job["links"]["self"])
        stack.callback(http_client.delete, batch["links"]["self"])
        sockets = [
            stack.enter_context(clients.start_waiting_request(service, work["links"]["self"]))
            for work in [job] * 990 + [batch] * 10
        ]
        poller = select.poll()
        for client_socket in sockets:
            poller.register(client_socket, select.POLLIN)

        assert http_client.get(job["links"]["self"]).json()["finished_at"] is None
        assert poller.poll(0) == []
        for work in (job, batch):
            http_client.post(work["links"]["self"] + "/cancel")
        states = list(map(clients.read_json_response, sockets))

    assert {state["status"] for state in states} == {"cancelled"}
    assert [state["id"] for state in states] == [job["id"]] * 990 + [batch["id"]] * 10
