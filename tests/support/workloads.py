"""Jobs of known duration, and helpers that inspect the workers that run them."""

import json
import os
import signal
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
from sqlalchemy import select

import elengine
from tests.support.deployment import Deployment, ExecutableNotFoundError, wait_until
from worker.dispatch.base import NICENESS_BY_QUEUE
from worker.store import schema

MAX_NICENESS = 19
OUTCOME = {"time": "time", "event": "event"}


def make_cohort(row_count, site_count=10, seed=0):
    """Return `row_count` right-censored rows with two covariates and `site_count` sites."""
    rng = np.random.default_rng(seed)
    age, dose = rng.normal(size=(2, row_count))
    event_times, censoring_times = (
        rng.exponential(10 * np.exp(0.3 * age)),
        rng.uniform(0, 40, row_count),
    )
    times, events = (
        np.minimum(event_times, censoring_times),
        (event_times <= censoring_times).astype(int),
    )
    return {
        "time": times,
        "event": events,
        "age": age,
        "dose": dose,
        "site": np.arange(row_count) % site_count,
    }


def make_restricted_mean_spec(horizon=12, **fields):
    parameters = [{"type": "restricted_mean", "horizon": horizon}]
    return {"kind": "functional", "outcome": OUTCOME, "parameters": parameters, **fields}


def make_bootstrap_spec(resamples, seed=0):
    return make_restricted_mean_spec(
        calibration={"type": "bootstrap", "resamples": resamples, "seed": seed}
    )


def make_simulation_spec(runs, size=40):
    """Return a simulation specification. A run takes about 1 ms at the default `size`."""
    design = {"type": "survival", "size": size, "event": {"distribution": "exponential", "rate": 1}}
    return {
        "kind": "simulation",
        "design": design,
        "analyses": [make_restricted_mean_spec(1)],
        "runs": runs,
    }


SMALL_JOB = {"analysis": make_restricted_mean_spec(), "data": make_cohort(100)}
LONG_RUNNING_ANALYSIS = make_simulation_spec(100_000, size=5_000)


@contextmanager
def deploy_or_skip(mode, **settings):
    """Yield a `Deployment` in `mode`, or skip the test if an executable is missing."""
    try:
        with Deployment(mode, **settings) as service:
            yield service
    except ExecutableNotFoundError as error:
        pytest.skip(str(error))


def strip_data_hash(result):
    """Return `result` without its data hash, which depends on how the table was sent."""
    return result | {"provenance": result["provenance"] | {"data_sha256": None}}


def compute_expected_result(analysis, data=None):
    """Return the in-process result of `analysis` on `data`, without its data hash."""
    return strip_data_hash(elengine.analyze(data, analysis))


def assert_runs_new_job(client):
    """Assert that a newly submitted job runs and returns the expected result."""
    assert strip_data_hash(client.result(client.submit(**SMALL_JOB))) == compute_expected_result(
        **SMALL_JOB
    )


def get_job(client, job):
    """Return the current state of `job`, which may also be a batch."""
    return json.loads(client.download(job["links"]["self"]))


def wait_for_job(client, job, condition, timeout_seconds=60):
    """Poll `job`, which may also be a batch, and return its first state that meets `condition`."""
    return wait_until(lambda: condition(state := get_job(client, job)) and state, timeout_seconds)


def wait_until_finished(client, job, timeout_seconds=60):
    """Return the state of `job` once it is neither queued nor running."""
    return wait_for_job(
        client, job, lambda state: state["status"] not in ("queued", "running"), timeout_seconds
    )


def wait_for_progress(client, job, attempt=1):
    """Return the state of `job` once attempt number `attempt` reports progress."""
    return wait_for_job(
        client, job, lambda state: state["attempts"] == attempt and state["progress"] > 0
    )


def get_pool_owner(service):
    """Return the process that owns the worker pool: the Celery worker or the gateway."""
    return service.worker if service.mode == "celery" else service.gateway


def list_pool_processes(service, queue_name=None, pool_owner=None):
    """Return the live pool processes, which are the grandchildren of `pool_owner`.

    `queue_name` filters by niceness: each queue has its own.
    """
    processes, base_niceness = [], os.nice(0)
    for child in psutil.Process((pool_owner or get_pool_owner(service)).popen.pid).children():
        with suppress(psutil.NoSuchProcess):
            for process in filter_alive(child.children()):
                if not queue_name or process.nice() == min(
                    base_niceness + NICENESS_BY_QUEUE[queue_name], MAX_NICENESS
                ):
                    processes.append(process)
    return processes


def filter_alive(processes):
    """Return the `processes` that are running and are not zombies."""

    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(is_alive, processes))


def restart_postgres(service, while_stopped=lambda: None):
    """Simulate a crash: stop PostgreSQL at once, call `while_stopped`, then recover from WAL."""
    service.postgres.stop(signal.SIGQUIT)
    try:
        while_stopped()
    finally:
        service.postgres.start()


def list_subtasks(store, job):
    """Return the sequence number, status and attempt of each subtask of `job`."""
    columns = [schema.parts.c[name] for name in ("seq", "status", "attempt")]
    query = select(*columns).join(schema.stages).where(schema.stages.c.job_id == job["id"])
    return store.database.fetch_all(query.order_by(schema.parts.c.seq))


def read_log_events(service, name):
    """Return the JSON log records whose event is `name`."""
    lines = (line for line in service.read_logs().splitlines() if f'"event": "{name}"' in line)
    return [json.loads(line) for line in lines if line.endswith("}")]


def count_job_ended_events(service, job):
    """Return the number of times that a worker stored an outcome for `job`."""
    return sum(event["job"] == job["id"] for event in read_log_events(service, "job_ended"))
