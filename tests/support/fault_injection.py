"""Inject random faults while jobs run: `python -m tests.support.fault_injection [MODE ...]`."""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import orjson
import psutil
from sqlalchemy import literal, select

from tests.support.deployment import MODES, Deployment, wait_until
from tests.support.workloads import (
    compute_expected_result,
    filter_alive,
    get_pool_owner,
    list_pool_processes,
    make_bootstrap_spec,
    make_cohort,
    make_restricted_mean_spec,
    read_log_events,
    restart_postgres,
    strip_data_hash,
)
from worker.store import schema
from worker.store.jobs import ACTIVE_STATUSES

LEASE_SECONDS = 2
BATCH_JOB_COUNT, SINGLE_JOB_COUNT = 8, 2
MAX_ACTIVE_JOBS = 30
TIMEOUT_SECONDS = 180


def kill_pool_process(service, rng):
    """Kill a random pool process, preferring one that is running on a CPU."""
    processes = wait_until(lambda: list_pool_processes(service), TIMEOUT_SECONDS)
    with suppress(psutil.NoSuchProcess):
        busy_processes = [
            process for process in processes if process.status() == psutil.STATUS_RUNNING
        ]
        rng.choice(busy_processes or processes).kill()


def suspend_pool_process(service, rng):
    """Suspend a pool process past its lease expiry, so that it resumes with a stale claim."""
    process = rng.choice(wait_until(lambda: list_pool_processes(service), TIMEOUT_SECONDS))
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        time.sleep(LEASE_SECONDS + 1)
        process.resume()


def _restart_process(process, stop):
    descendants = process.list_descendants()
    stop()
    process.popen.wait(30)
    wait_until(lambda: not filter_alive(descendants))
    process.start()


def kill_process_group(service, rng):
    """Simulate power loss: kill the process group of the worker or embedded service."""
    _restart_process(
        get_pool_owner(service),
        lambda: os.killpg(get_pool_owner(service).popen.pid, signal.SIGKILL),
    )


def kill_gateway(service, rng):
    _restart_process(service.gateway, service.gateway.popen.kill)


def kill_worker(service, rng):
    _restart_process(service.worker, service.worker.popen.kill)


def kill_queue_consumer(service, rng):
    """Kill Celery's main process for one random queue."""
    rng.choice(psutil.Process(service.worker.popen.pid).children()).kill()


def terminate_pool_owner(service, rng):
    """Send SIGTERM to the process that owns the worker pool, and restart it."""
    _restart_process(get_pool_owner(service), get_pool_owner(service).popen.terminate)


def crash_redis(service, rng):
    """Kill Redis and restart it, which loses its messages."""
    _restart_process(service.redis, service.redis.popen.kill)


def crash_postgres(service, rng):
    restart_postgres(service)


# Sampling weights. The fast faults need no restart of the gateway or the worker.
FAST_FAULT_WEIGHTS = {
    kill_pool_process: 44,
    crash_redis: 4,
    crash_postgres: 3,
    kill_queue_consumer: 2,
}
SLOW_FAULT_WEIGHTS = {
    suspend_pool_process: 3,
    kill_process_group: 1,
    kill_gateway: 1,
    kill_worker: 1,
    terminate_pool_owner: 1,
}
CELERY_ONLY_FAULTS = (kill_worker, kill_queue_consumer, crash_redis, crash_postgres)


@dataclass(frozen=True)
class FaultInjectionSummary:
    """The counts of injected faults and job outcomes in one run."""

    fault_counts: dict[str, int]
    job_count: int
    retried_count: int
    lost_count: int
    failed_jobs: list[tuple]
    duplicate_job_count: int
    duplicate_outcome_count: int
    incorrect_result_count: int

    @property
    def passed(self):
        return not (
            self.lost_count
            or self.failed_jobs
            or self.duplicate_job_count
            or self.duplicate_outcome_count
            or self.incorrect_result_count
        )


def make_random_job(rng, label):
    """Return a job with a unique result. One in fifty is long enough to be split."""
    seed = rng.randrange(2**31)
    resamples = rng.choices([0, 40, 1_400], [33, 16, 1])[0]
    analysis = make_bootstrap_spec(resamples, seed) if resamples else make_restricted_mean_spec()
    data = make_cohort(2_000 if resamples else 100, seed=seed)
    return {"analysis": analysis, "data": data, "label": label}


def submit_jobs(client, jobs):
    """Submit `jobs` as one batch and some single jobs.

    The client retries a request that a fault interrupts, with the same idempotency key.
    """
    client.submit_batch(jobs[:BATCH_JOB_COUNT])
    for job in jobs[BATCH_JOB_COUNT:]:
        client.submit(**job)


def iter_jobs(client):
    """Yield every job, following the pagination links."""
    link = "/v1/jobs?limit=1000"
    while link:
        page = orjson.loads(client.download(link))
        yield from page["items"]
        link = page["next"]


def list_active_attempts(store):
    """Return the attempt counts of unfinished jobs and subtasks, read in one query."""
    jobs, subtasks = (
        select(literal(table.name).label("kind"), table.c.attempt).where(
            table.c.status.in_(ACTIVE_STATUSES)
        )
        for table in (schema.jobs, schema.parts)
    )
    return store.database.fetch_all(jobs.union_all(subtasks))


def is_ready_for_fault(store):
    """Return whether the backlog is small and nothing is on its second attempt.

    Three lost attempts fail a job by design, so a second attempt is allowed to finish.
    """
    active_rows = list_active_attempts(store)
    active_job_count = sum(row.kind == "jobs" for row in active_rows)
    return active_job_count <= MAX_ACTIVE_JOBS and all(row.attempt < 2 for row in active_rows)


def run_fault_injection(service, fault_count, fault_weights, seed):
    """Inject `fault_count` faults drawn by `fault_weights` while jobs run; return a summary."""
    rng, client = random.Random(seed), service.create_client(retry_seconds=TIMEOUT_SECONDS)
    fault_weights = {
        fault_type: weight
        for fault_type, weight in fault_weights.items()
        if service.mode == "celery" or fault_type not in CELERY_ONLY_FAULTS
    }
    injected_faults = rng.choices(list(fault_weights), list(fault_weights.values()), k=fault_count)
    requests_by_label, store = {}, service.open_store()
    with ThreadPoolExecutor(1) as executor:
        for round_index, fault in enumerate(injected_faults):
            labels = [
                f"loop {round_index}.{job_index}"
                for job_index in range(BATCH_JOB_COUNT + SINGLE_JOB_COUNT)
            ]
            jobs = [make_random_job(rng, label) for label in labels]
            requests_by_label |= zip(labels, jobs, strict=True)
            wait_until(lambda: is_ready_for_fault(store), TIMEOUT_SECONDS, poll_interval=0.1)
            future = executor.submit(submit_jobs, client, jobs)
            time.sleep(rng.uniform(0, 0.1))
            fault(service, random.Random(rng.random()))
            future.result()
    with suppress(AssertionError):  # jobs still active at the timeout count as lost
        wait_until(lambda: not list_active_attempts(store), TIMEOUT_SECONDS, poll_interval=0.1)
    return _summarize_outcomes(service, client, requests_by_label, injected_faults)


def _summarize_outcomes(service, client, requests_by_label, injected_faults):
    stored_jobs = [job for job in iter_jobs(client) if job["label"] in requests_by_label]
    succeeded_jobs = [job for job in stored_jobs if job["status"] == "succeeded"]
    outcome_counts = Counter(event["job"] for event in read_log_events(service, "job_ended"))

    def has_expected_result(job):
        request = requests_by_label[job["label"]]
        return strip_data_hash(client.result(job)) == compute_expected_result(
            request["analysis"], request["data"]
        )

    return FaultInjectionSummary(
        fault_counts=dict(Counter(fault.__name__ for fault in injected_faults)),
        job_count=len(requests_by_label),
        retried_count=sum(job["attempts"] > 1 for job in stored_jobs),
        lost_count=len(
            requests_by_label.keys() - {job["label"] for job in stored_jobs if job["finished_at"]}
        ),
        failed_jobs=[
            (job["label"], job["attempts"], job["error"]) for job in stored_jobs if job["error"]
        ],
        duplicate_job_count=len(stored_jobs) - len({job["label"] for job in stored_jobs}),
        duplicate_outcome_count=sum(outcome_counts[job["id"]] > 1 for job in stored_jobs),
        incorrect_result_count=sum(not has_expected_result(job) for job in succeeded_jobs),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="*", default=MODES)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options, all_passed = parser.parse_args(), True
    for mode in options.modes:
        start_time = time.monotonic()
        with Deployment(mode, lease_seconds=LEASE_SECONDS) as service:
            summary = run_fault_injection(
                service, options.faults, FAST_FAULT_WEIGHTS | SLOW_FAULT_WEIGHTS, options.seed
            )
        print(f"{mode}, {time.monotonic() - start_time:.0f} s: {summary}", flush=True)
        all_passed &= summary.passed
    sys.exit(not all_passed)


if __name__ == "__main__":
    main()
