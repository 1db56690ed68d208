"""The gateway's peak memory and /health/live latency under every costly load at once.

Everything runs on loopback, and each load is a fixed number of requests.
"""

import http.client
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any

import httpx
import numpy as np
import orjson

from benchmarks.harness import BenchmarkResult, time_call
from service.server import raise_open_file_limit
from tests.support import gateway_clients as clients
from tests.support.deployment import MODES, Deployment, ExecutableNotFoundError, wait_until
from tests.support.http_helpers import CSV_HEADERS, LONG_RUNNING_JOB, VALID_JOB, run_job, to_csv
from tests.support.workloads import make_cohort

WAITING_CALLER_COUNT, STALLED_CONNECTION_COUNT, SLOW_WEBHOOK_COUNT = 1_000, 100, 20
WIDE_SUBMISSION_COUNT, READER_COUNT, UPLOAD_COUNT, INVALID_REQUEST_COUNT = 10, 20, 6, 3
WIDE_ROW_COUNT, RESULT_ROW_COUNT, UPLOAD_ROW_COUNT = 50_000, 720_000, 500_000
STALL_SECONDS = 5
PROBE_INTERVAL_SECONDS, MAX_PROBE_COUNT = 0.02, 30_000
TARGET_SECONDS, TARGET_MEGABYTES = 0.1, 1_000


def run_benchmarks() -> Iterator[BenchmarkResult]:
    raise_open_file_limit()
    for mode in MODES:
        try:
            yield from benchmark_mode(mode)
        except ExecutableNotFoundError as error:
            yield BenchmarkResult(f"Gateway under load, {mode}", 0, 0.0, note=str(error))


def benchmark_mode(mode: str) -> Iterator[BenchmarkResult]:
    with (
        clients.run_webhook_receiver() as receiver,
        Deployment(
            mode,
            workers=1,
            stall_seconds=STALL_SECONDS,
            webhook_hosts=f"127.0.0.1:{receiver.server_port}",
            webhook_secret=clients.WEBHOOK_SECRET,
        ) as service,
        ExitStack() as stack,
    ):
        http_client = service.create_http_client()
        summary_path = run_job(http_client)["links"]["summary"]
        loads, result_bytes = _prepare_loads(service, http_client)
        # It occupies the only worker for single jobs, so the wide submissions stay queued.
        blocking_job = http_client.post("/v1/jobs", json=LONG_RUNNING_JOB).json()
        idle_megabytes = clients.reset_peak_memory(service.gateway)

        with _probe_liveness(service) as latencies, ThreadPoolExecutor(len(loads)) as executor:
            waiting_sockets = []
            for _ in range(WAITING_CALLER_COUNT):
                waiting_socket = clients.start_waiting_request(
                    service, blocking_job["links"]["self"]
                )
                waiting_sockets.append(stack.enter_context(waiting_socket))
                time.sleep(0.002)
            stalled_sockets = [
                stack.enter_context(clients.open_socket(service, b"GET /health/live HT"))
                for _ in range(STALLED_CONNECTION_COUNT)
            ]
            slow_jobs = [VALID_JOB | {"webhook": f"{receiver.url}/slow"}] * SLOW_WEBHOOK_COUNT
            run_job(http_client, {"jobs": slow_jobs}, "/v1/batches")
            futures = [executor.submit(load) for load in loads]
            time.sleep(1)
            summary_seconds, _ = time_call(lambda: http_client.get(summary_path).raise_for_status())
            fast_job = VALID_JOB | {"webhook": f"{receiver.url}/fast"}
            run_job(http_client, {"jobs": [fast_job]}, "/v1/batches")
            webhook_seconds, _ = time_call(lambda: wait_until(lambda: "/fast" in receiver.paths))
            for future in futures:
                future.result()
            http_client.post(blocking_job["links"]["self"] + "/cancel").raise_for_status()
            statuses = {clients.read_json_response(item)["status"] for item in waiting_sockets}
        assert statuses == {"cancelled"}
        assert not any(map(clients.read_until_closed, stalled_sockets))
        peak_megabytes = clients.read_peak_megabytes(service.gateway)

    p99_seconds = float(np.quantile(latencies, 0.99))
    is_met = p99_seconds < TARGET_SECONDS and peak_megabytes < TARGET_MEGABYTES
    yield BenchmarkResult(
        f"/health/live under load, 99th percentile, {mode}",
        RESULT_ROW_COUNT,
        p99_seconds,
        target=f"{1000 * TARGET_SECONDS:.0f} ms, {TARGET_MEGABYTES:,} MB",
        note=(
            f"peak {peak_megabytes:.0f} MB (idle {idle_megabytes:.0f}); {len(latencies):,} probes, "
            f"slowest {1000 * max(latencies):.0f} ms; {result_bytes / 1e6:.0f} MB result"
            + ("" if is_met else "; misses target")
        ),
    )
    yield BenchmarkResult(f"A small summary meanwhile, {mode}", 8, summary_seconds)
    yield BenchmarkResult(f"A webhook behind slow ones, {mode}", 8, webhook_seconds)


def _prepare_loads(
    service: Deployment, http_client: httpx.Client
) -> tuple[list[Callable[[], object]], int]:
    """Return the requests to send concurrently, and the size of the large result in bytes."""
    client = service.create_client()
    wide_dataset_id = client.upload(make_cohort(WIDE_ROW_COUNT, site_count=200))["id"]
    large_dataset_id = client.upload(make_cohort(RESULT_ROW_COUNT))["id"]
    large_job = client.wait(client.submit(clients.DIAGNOSTICS_ANALYSIS, large_dataset_id))
    csv_body = to_csv(make_cohort(UPLOAD_ROW_COUNT)).encode()
    null_list_analysis = VALID_JOB["analysis"] | {"where": {"time": [None] * 50_000}}

    def post_body(path: str, body: bytes, expected_status: int, **options: Any) -> None:
        response = http_client.post(path, content=body, **options)
        assert response.status_code == expected_status, response.text

    def read_result() -> int:
        with http_client.stream("GET", large_job["links"]["result"]) as response:
            return sum(map(len, response.raise_for_status().iter_raw()))

    wide_body = orjson.dumps({"analysis": clients.WIDE_ANALYSIS, "dataset": wide_dataset_id})
    invalid_requests = [
        (clients.make_wrong_fields_body(650_000), 413),
        (orjson.dumps(VALID_JOB | {"analysis": null_list_analysis}), 422),
        (b'{"data": {"time": [%s]}}' % (b"[" * 300 + b"]" * 300), 422),
    ]
    loads: list[Callable[[], object]] = [
        *[partial(post_body, "/v1/jobs", wide_body, 202)] * WIDE_SUBMISSION_COUNT,
        *[partial(post_body, "/v1/jobs", *item) for item in invalid_requests]
        * INVALID_REQUEST_COUNT,
        *[partial(post_body, "/v1/datasets", csv_body, 201, headers=CSV_HEADERS)] * UPLOAD_COUNT,
        *[read_result] * READER_COUNT,
    ]
    return loads, read_result()


@contextmanager
def _probe_liveness(service: Deployment) -> Iterator[list[float]]:
    """Yield a list that is filled on exit. A separate process keeps the loads off its GIL."""
    context = get_context("spawn")
    connection, child_connection = context.Pipe()
    process = context.Process(
        target=_run_probes, args=(httpx.URL(service.url).port, child_connection)
    )
    process.start()
    child_connection.close()
    latencies: list[float] = []
    try:
        connection.recv()
        yield latencies
        connection.send("stop")
        latencies += connection.recv()
    finally:
        process.kill()
        process.join()


def _run_probes(port: int, connection: Connection) -> None:
    """Send probes until `connection` has a message, then send it their latencies."""
    http_connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.send("ready")
    latencies = []
    while len(latencies) < MAX_PROBE_COUNT and not connection.poll(PROBE_INTERVAL_SECONDS):
        start_time = time.perf_counter()
        http_connection.request("GET", "/health/live")
        assert http_connection.getresponse().read() == b'{"status":"ok"}'
        latencies.append(time.perf_counter() - start_time)
    connection.send(latencies)
