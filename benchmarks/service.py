"""Service benchmarks in both modes: blocking requests, batches, split jobs and a large store."""

import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import httpx
import numpy as np
import orjson
from sqlalchemy import text

import elengine
from benchmarks.harness import BenchmarkResult, time_call
from tests.support import workloads
from tests.support.deployment import MODES, Deployment, ExecutableNotFoundError, wait_until
from tests.support.process_memory import read_memory_megabytes
from tests.support.workloads import (
    make_cohort,
    make_restricted_mean_spec,
    make_simulation_spec,
    strip_data_hash,
)
from worker.dispatch.base import SINGLES_QUEUE

BATCH_JOB_COUNT, SMALL_ROW_COUNT = 10_000, 100
STORED_JOB_COUNT = 1_000_000
SPLIT_RUN_COUNT = 8_000

INSERT_JOBS_SQL = """
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count)
INSERT INTO jobs (id, owner, created_at, finished_at, status, attempt, lane, kind, progress, label,
    webhook_attempts)
SELECT 'job_0' || (1000000 + n), 'default', n, n, 'succeeded', 1, 'batches', 'functional', 1,
    'site ' || n % 1000, 0
FROM numbers
"""


def run_benchmarks() -> Iterator[BenchmarkResult]:
    jobs = [
        {
            "analysis": make_restricted_mean_spec(),
            "data": _to_outcome_lists(make_cohort(SMALL_ROW_COUNT, seed=seed)),
        }
        for seed in range(BATCH_JOB_COUNT)
    ]
    for mode in MODES:
        try:
            with Deployment(mode, workers=1) as service:
                yield from _benchmark_blocking_requests(service)
                single_worker_timing = _time_split_job(service)
            with Deployment(mode, workers=2) as service:
                yield _benchmark_two_workers(service, *single_worker_timing)
                yield _benchmark_cancel(service)
                yield _benchmark_other_owner(service)
                yield from _benchmark_batch(service, jobs)
            with Deployment(mode, workers=2) as service:
                yield from _benchmark_large_store(service)
        except ExecutableNotFoundError as error:
            yield BenchmarkResult(f"Service, {mode}", 0, 0.0, note=str(error))


def _to_outcome_lists(data: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: data[name].round(2).tolist() for name in ("time", "event")}


def _describe_target(is_met: bool) -> str:
    return "" if is_met else "misses target"


def _time_blocking_request(http_client: httpx.Client, **job: Any) -> tuple[float, dict[str, Any]]:
    send_request = partial(http_client.post, "/v1/jobs", json=job, headers={"Prefer": "wait=120"})
    seconds, response_body = time_call(lambda: orjson.loads(send_request().content))
    assert response_body["status"] == "succeeded", response_body
    return seconds, response_body


def _benchmark_blocking_requests(service: Deployment) -> Iterator[BenchmarkResult]:
    http_client, mode = service.create_http_client(), service.mode
    for row_count, repeat_count in ((1_000, 100), (100_000, 15), (1_000_000, 5)):
        dataset_id = service.create_client().upload(make_cohort(row_count))["id"]
        timings = [
            _time_blocking_request(
                http_client, analysis=make_restricted_mean_spec(), dataset=dataset_id
            )
            for _ in range(repeat_count)
        ]
        if row_count == 1_000:
            yield BenchmarkResult(f"First job after a start, {mode}", row_count, timings[0][0])
        seconds = statistics.median(elapsed_seconds for elapsed_seconds, _ in timings)
        target_seconds = 2 * statistics.median(job["compute_seconds"] for _, job in timings) + 0.05
        note = _describe_target(seconds <= target_seconds)
        if row_count == 1_000_000:
            worker_process = workloads.list_pool_processes(service, SINGLES_QUEUE)[0]
            peak_memory = read_memory_megabytes("VmHWM", worker_process.pid)
            note += (
                f" worker's peak {peak_memory:.0f} MB of 600 {_describe_target(peak_memory <= 600)}"
            )
        target_text = f"{1000 * target_seconds:.0f} ms"
        yield BenchmarkResult(
            f"Waiting call, {mode}", row_count, seconds, target=target_text, note=note.strip()
        )


def _time_split_job(service: Deployment) -> tuple[float, dict[str, Any]]:
    seconds, job = _time_blocking_request(
        service.create_http_client(), analysis=make_simulation_spec(SPLIT_RUN_COUNT)
    )
    return seconds, job["result"]


def _benchmark_two_workers(
    service: Deployment, single_worker_seconds: float, expected_result: dict[str, Any]
) -> BenchmarkResult:
    seconds, result = _time_split_job(service)
    assert result == expected_result
    name = f"{SPLIT_RUN_COUNT:,} simulation runs on two workers, {service.mode}"
    return BenchmarkResult(
        name,
        40,
        seconds,
        "one worker",
        single_worker_seconds,
        "1.7×",
        _describe_target(single_worker_seconds / seconds >= 1.7),
    )


def _benchmark_cancel(service: Deployment) -> BenchmarkResult:
    """Measure the time from a cancel request until every process of the job is idle."""
    client, processes = (
        service.create_client(),
        workloads.list_pool_processes(service, SINGLES_QUEUE),
    )
    job = workloads.wait_for_progress(client, client.submit(workloads.LONG_RUNNING_ANALYSIS))

    def are_idle() -> bool:
        initial_cpu_times = [process.cpu_times() for process in processes]
        time.sleep(0.1)
        return initial_cpu_times == [process.cpu_times() for process in processes]

    seconds, _ = time_call(lambda: (client.cancel(job), wait_until(are_idle)))
    return BenchmarkResult(
        f"Cancel, {service.mode}", 5_000, seconds, target="2 s", note=_describe_target(seconds < 2)
    )


def _benchmark_other_owner(service: Deployment) -> BenchmarkResult:
    """Measure the slowest of ten small jobs while another owner's jobs occupy both workers."""
    client = service.create_client()
    http_client = service.create_http_client(service.create_api_key("other", "read,write,patients"))
    long_jobs = [client.submit(workloads.LONG_RUNNING_ANALYSIS) for _ in range(2)]
    for job in long_jobs:
        workloads.wait_for_progress(client, job)
    small_job = workloads.SMALL_JOB | {"data": _to_outcome_lists(make_cohort(SMALL_ROW_COUNT))}
    seconds = max(_time_blocking_request(http_client, **small_job)[0] for _ in range(10))
    for job in long_jobs:
        client.cancel(job)
    name = f"A job behind another owner's long jobs, {service.mode}"
    return BenchmarkResult(
        name, SMALL_ROW_COUNT, seconds, target="2 s", note=_describe_target(seconds < 2)
    )


def _benchmark_batch(service: Deployment, jobs: list[dict[str, Any]]) -> Iterator[BenchmarkResult]:
    client, http_client, mode = service.create_client(), service.create_http_client(), service.mode
    loop_seconds, expected_results = time_call(
        lambda: [elengine.analyze(job["data"], job["analysis"]) for job in jobs]
    )

    def submit_and_collect() -> list[dict[str, Any]]:
        return list(client.results(client.submit_batch(jobs)))

    seconds, finished_jobs = time_call(submit_and_collect)
    assert [strip_data_hash(job["result"]) for job in finished_jobs] == list(
        map(strip_data_hash, expected_results)
    )
    name, note = (
        f"{BATCH_JOB_COUNT:,} jobs as a batch, {mode}",
        _describe_target(seconds <= 1.5 * loop_seconds),
    )
    yield BenchmarkResult(
        name, SMALL_ROW_COUNT, seconds, "one-core loop", loop_seconds, "0.67×", note
    )

    latencies = []
    with ThreadPoolExecutor(1) as executor:
        batch_future = executor.submit(submit_and_collect)
        while not batch_future.done():
            latencies.append(_time_blocking_request(http_client, **jobs[0])[0])
            time.sleep(0.05)
        batch_future.result()
    p95_latency, name = (
        float(np.quantile(latencies, 0.95)),
        f"A job meanwhile, 95th percentile, {mode}",
    )
    yield BenchmarkResult(
        name,
        SMALL_ROW_COUNT,
        p95_latency,
        target="200 ms",
        note=_describe_target(p95_latency < 0.2),
    )


def _benchmark_large_store(service: Deployment) -> Iterator[BenchmarkResult]:
    """Yield request latencies with `STORED_JOB_COUNT` jobs in the store.

    The queried jobs are the oldest, and all other jobs have the same owner.
    """
    http_client, client = service.create_http_client(), service.create_client()
    job = {
        "analysis": make_restricted_mean_spec(),
        "dataset": client.upload(make_cohort(SMALL_ROW_COUNT))["id"],
    }
    single_job = _time_blocking_request(http_client, **job, label="ward")[1]
    batch = client.wait(client.submit_batch([job] * 10))
    paths = {
        "Polling a job": single_job["links"]["self"],
        "Polling a batch": batch["links"]["self"],
        "A label's result": "/v1/labels/ward/result",
        "Listing failed jobs": "/v1/jobs?status=failed",
        "Listing a batch's jobs": batch["links"]["jobs"] + "&status=succeeded",
        "Listing a dataset's jobs": f"/v1/jobs?dataset={job['dataset']}",
    }

    def measure_median_latency(send_request: Callable[[], httpx.Response]) -> float:
        return statistics.median(
            time_call(lambda: send_request().raise_for_status())[0] for _ in range(50)
        )

    requests = {name: partial(http_client.get, path) for name, path in paths.items()}
    requests["A waiting call"] = partial(
        http_client.post,
        "/v1/jobs",
        json=workloads.SMALL_JOB | {"data": _to_outcome_lists(make_cohort(SMALL_ROW_COUNT))},
        headers={"Prefer": "wait=60"},
    )
    empty_store_latencies = {
        name: measure_median_latency(send_request) for name, send_request in requests.items()
    }
    service.open_store().database.execute_write(
        text(INSERT_JOBS_SQL).bindparams(count=STORED_JOB_COUNT)
    )
    for name, send_request in requests.items():
        benchmark_name = f"{name} among a million, {service.mode}"
        yield BenchmarkResult(
            benchmark_name,
            STORED_JOB_COUNT,
            measure_median_latency(send_request),
            "an empty store",
            empty_store_latencies[name],
            "1×",
        )
