"""An accepted job finishes exactly once despite kills, restarts and a full disk."""

import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import orjson
import psutil
import pytest
from sqlalchemy import update

from service.client import ServiceError
from tests.support import fault_injection
from tests.support.deployment import MODES, wait_until
from tests.support.workloads import (
    LONG_RUNNING_ANALYSIS,
    OUTCOME,
    SMALL_JOB,
    assert_runs_new_job,
    compute_expected_result,
    count_job_ended_events,
    deploy_or_skip,
    filter_alive,
    get_job,
    get_pool_owner,
    list_pool_processes,
    list_subtasks,
    make_cohort,
    make_simulation_spec,
    restart_postgres,
    strip_data_hash,
    wait_for_job,
    wait_for_progress,
    wait_until_finished,
)
from worker.dispatch.base import SINGLES_QUEUE
from worker.dispatch.celery_app import CeleryDispatcher
from worker.settings import Settings
from worker.store import keys, resources, schema

LEASE_SECONDS = 2
MEGABYTE = 2**20
SPLIT_ANALYSIS = make_simulation_spec(1_200)


@pytest.fixture(scope="module")
def expected_split_result():
    return compute_expected_result(SPLIT_ANALYSIS)


@pytest.fixture(scope="module")
def small_disk_deployment_factory(tmp_path_factory):
    """Yield a function that maps a mode to its deployment, on a small tmpfs if permitted."""
    deployments = {}

    def get_deployment(mode):
        if mode not in deployments:
            mount_point = tmp_path_factory.mktemp("disk")
            mount_command = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", mount_point]
            if (
                shutil.which("mount")
                and not subprocess.run(mount_command, capture_output=True).returncode
            ):
                stack.callback(subprocess.run, ["umount", "--lazy", mount_point])
            # With no reserve, a single job runs in the one process that the tests kill.
            settings = {
                "lease_seconds": LEASE_SECONDS,
                "data_dir": mount_point,
                "reserve_workers": 0,
            }
            deployments[mode] = stack.enter_context(deploy_or_skip(mode, workers=1, **settings))
        return deployments[mode]

    with ExitStack() as stack:
        yield get_deployment


@pytest.fixture(params=MODES)
def service(request, small_disk_deployment_factory):
    return small_disk_deployment_factory(request.param)


@pytest.fixture
def celery_service(small_disk_deployment_factory):
    return small_disk_deployment_factory("celery")


@contextmanager
def limit_disk_space(service, free_bytes):
    """Leave `free_bytes` of the tmpfs free or, without one, set RLIMIT_FSIZE to that size."""
    if service.data_dir.is_mount():
        filler_file = service.data_dir / "filler"
        try:
            with suppress(OSError):  # the service may use the remaining bytes first
                filler_file.write_bytes(
                    bytes(shutil.disk_usage(service.data_dir).free - free_bytes)
                )
            yield
        finally:
            filler_file.unlink()
        return
    processes = [*list_pool_processes(service), psutil.Process(service.gateway.popen.pid)]
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (free_bytes, resource.RLIM_INFINITY))
    try:
        yield
    finally:
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def assert_finishes_once(service, job, expected_result):
    """Assert that `job` returns `expected_result` and stores exactly one outcome."""
    client = service.create_client()
    assert strip_data_hash(client.result(wait_until_finished(client, job))) == expected_result
    assert wait_until(lambda: count_job_ended_events(service, job)) == 1


def submit_split_job(service):
    """Submit `SPLIT_ANALYSIS` and return the job once its subtasks are stored."""
    job, store = service.create_client().submit(SPLIT_ANALYSIS), service.open_store()
    wait_until(lambda: list_subtasks(store, job))
    return job


def wait_for_single_queue_process(service):
    """Return a pool process of the single-job queue, waiting until one exists."""
    return wait_until(lambda: list_pool_processes(service, SINGLES_QUEUE))[0]


def test_killed_process_retries_only_its_running_subtask(service, expected_split_result):
    client, store = service.create_client(), service.open_store()
    job, process = client.submit(SPLIT_ANALYSIS), wait_for_single_queue_process(service)
    wait_until(
        lambda: sum(subtask.status == "succeeded" for subtask in list_subtasks(store, job)) >= 2
    )

    process.kill()

    wait_until(lambda: not filter_alive([process]))
    initial_subtasks, attempts = list_subtasks(store, job), {}
    while subtasks := list_subtasks(store, job):
        attempts |= {subtask.seq: subtask.attempt for subtask in subtasks}
        time.sleep(0.01)
    assert_finishes_once(service, job, expected_split_result)
    assert get_job(client, job)["attempts"] == 2
    assert list(attempts) == [subtask.seq for subtask in initial_subtasks]
    retried = {seq for seq, attempt in attempts.items() if attempt > 1}
    assert retried <= {subtask.seq for subtask in initial_subtasks if subtask.status == "running"}


def test_job_fails_after_three_process_crashes(service):
    client, store = service.create_client(), service.open_store()
    job = client.submit(LONG_RUNNING_ANALYSIS)

    for attempt in (1, 2, 3):
        wait_for_job(client, job, lambda state, attempt=attempt: state["attempts"] == attempt)
        (process := wait_for_single_queue_process(service)).kill()
        wait_until(lambda process=process: not filter_alive([process]))
        expire_leases = update(schema.jobs).values(lease_until=0)  # instead of waiting for that
        store.database.execute_write(expire_leases.filter_by(id=job["id"], attempt=attempt))

    job = wait_until_finished(client, job)
    assert (job["error"]["code"], job["attempts"]) == ("internal_error", 3)
    assert_runs_new_job(client)


def test_job_survives_lease_period_and_redelivered_message(service):
    client = service.create_client()
    job = wait_for_progress(client, client.submit(LONG_RUNNING_ANALYSIS))

    time.sleep(1.5 * LEASE_SECONDS)
    if service.mode == "celery":  # simulate redelivery after a visibility timeout
        url = service.environment["ELENGINE_BROKER_URL"]
        with closing(CeleryDispatcher(Settings(broker_url=url))) as broker:
            broker.notify_workers(SINGLES_QUEUE, 1)
            wait_until(lambda: broker.count_pending_notifications(SINGLES_QUEUE))

    updated_job = wait_for_job(client, job, lambda state: state["progress"] > job["progress"])
    assert (updated_job["status"], updated_job["attempts"]) == ("running", 1)
    client.cancel(job)
    assert_runs_new_job(client)
    assert get_job(client, job)["attempts"] == 1


def test_resumed_worker_cannot_finish_job_twice(celery_service, expected_split_result):
    client, second_worker = celery_service.create_client(), celery_service.add_worker()
    job = submit_split_job(celery_service)
    suspended_process = wait_for_single_queue_process(celery_service)

    suspended_process.suspend()
    try:
        second_worker.start()
        finished_job = wait_until_finished(client, job)
    finally:
        suspended_process.resume()

    assert second_worker.stop() == 0
    assert_runs_new_job(client)  # proves that the first worker resumed and dropped the job
    assert_finishes_once(celery_service, job, expected_split_result)
    assert get_job(client, job)["finished_at"] == finished_job["finished_at"]


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_stopped_pool_owner_releases_leases_and_leaves_no_orphans(
    service, expected_split_result, signal_number
):
    client, pool_owner = service.create_client(), get_pool_owner(service)
    job = submit_split_job(service)
    processes = pool_owner.list_descendants()

    status = pool_owner.stop(signal_number)

    wait_until(lambda: not filter_alive(processes))
    pool_owner.start()
    assert status == (0 if signal_number == signal.SIGTERM else -signal_number)
    assert_finishes_once(service, job, expected_split_result)
    assert get_job(client, job)["attempts"] == 1


def test_killed_gateway_does_not_affect_celery_jobs(celery_service, expected_split_result):
    client = celery_service.create_client()
    job = submit_split_job(celery_service)

    celery_service.gateway.stop(signal.SIGKILL)
    celery_service.gateway.start()

    assert_finishes_once(celery_service, job, expected_split_result)
    assert get_job(client, job)["attempts"] == 1


def test_killed_queue_consumer_is_restarted(celery_service, expected_split_result):
    job, process = submit_split_job(celery_service), wait_for_single_queue_process(celery_service)

    process.parent().kill()

    wait_until(lambda: not filter_alive([process]))
    assert_finishes_once(celery_service, job, expected_split_result)
    assert get_job(celery_service.create_client(), job)["attempts"] == 1


def test_jobs_survive_and_are_accepted_during_redis_outage(celery_service):
    client = celery_service.create_client(retry_seconds=0)
    blocking_job = wait_for_progress(client, client.submit(LONG_RUNNING_ANALYSIS))
    job_before_outage = client.submit(**SMALL_JOB)

    celery_service.redis.stop(signal.SIGKILL)
    job_during_outage, readiness_response = (
        client.submit(**SMALL_JOB),
        celery_service.create_http_client().get("/health/ready"),
    )
    assert client.cancel(blocking_job)["attempts"] == 1
    time.sleep(1.5)  # so that the worker acknowledges its message while Redis is down
    celery_service.redis.start()

    assert (readiness_response.status_code, readiness_response.json()["broker"]) == (200, False)
    for job in (job_before_outage, job_during_outage):
        assert_finishes_once(celery_service, job, compute_expected_result(**SMALL_JOB))
    assert_runs_new_job(client)


def test_running_job_survives_postgresql_crash(celery_service, expected_split_result):
    responses = []
    job = submit_split_job(celery_service)

    restart_postgres(
        celery_service,
        lambda: responses.append(celery_service.create_http_client().get(job["links"]["self"])),
    )

    assert (responses[0].status_code, responses[0].json()["code"]) == (503, "unavailable")
    assert_finishes_once(celery_service, job, expected_split_result)


def test_full_disk_rejects_upload_and_fails_large_result(service):
    client, data = service.create_client(retry_seconds=0), make_cohort(300_000)
    curve_analysis, files_directory = (
        {"kind": "survival_curve", "outcome": OUTCOME},
        service.data_dir / "files",
    )
    dataset_id = client.upload({name: data[name] for name in OUTCOME})["id"]
    wait_until(lambda: not list(files_directory.glob("*.pickle")))
    initial_files = set(files_directory.iterdir())

    with limit_disk_space(service, 6 * MEGABYTE):
        with pytest.raises(ServiceError) as exc_info:
            client.upload(data)
        job = wait_until_finished(client, client.submit(curve_analysis, dataset_id))
        assert_runs_new_job(client)

    assert exc_info.value.code == "unavailable"
    assert job["error"]["code"] == "internal_error"
    assert "storage is full" in job["error"]["detail"]
    assert set(files_directory.iterdir()) == initial_files
    assert (
        wait_until_finished(client, client.submit(curve_analysis, dataset_id))["status"]
        == "succeeded"
    )
    client.delete(f"/v1/datasets/{dataset_id}")


def test_sqlite_on_full_disk_rejects_new_jobs_and_loses_none(
    small_disk_deployment_factory, expected_split_result
):
    service = small_disk_deployment_factory("embedded")
    http_client = service.create_http_client()
    job = submit_split_job(service)
    service.open_store().database.truncate_wal()  # truncate the WAL, which has reusable space
    body = orjson.dumps({"jobs": [SMALL_JOB] * 500}, option=orjson.OPT_SERIALIZE_NUMPY)
    batches = http_client.get("/v1/batches").json()["items"]

    with limit_disk_space(service, 0):
        response = http_client.post("/v1/batches", content=body)
        time.sleep(1)

    assert (response.status_code, response.json()["code"]) == (503, "unavailable")
    assert http_client.get("/v1/batches").json()["items"] == batches
    assert_finishes_once(service, job, expected_split_result)


def test_short_fault_injection_run_passes(service):
    summary = fault_injection.run_fault_injection(
        service, fault_count=5, fault_weights=fault_injection.FAST_FAULT_WEIGHTS, seed=1
    )

    assert summary.job_count == 50
    assert summary.passed, summary


def test_sigint_releases_leases_and_leaves_no_orphans(service):
    """This test must run last, because it leaves the service stopped."""
    client, pool_owner, store = (
        service.create_client(),
        get_pool_owner(service),
        service.open_store(),
    )
    job = wait_for_progress(client, client.submit(LONG_RUNNING_ANALYSIS))
    processes = pool_owner.list_descendants()

    os.killpg(pool_owner.popen.pid, signal.SIGINT)  # as a terminal does

    assert pool_owner.popen.wait(30) in (0, 130)
    wait_until(lambda: not filter_alive(processes))
    assert "Traceback (most recent call last)" not in pool_owner.read_output()
    row = resources.get_resource(store, schema.jobs, keys.DEFAULT_OWNER, job["id"])
    assert (row.status, row.attempt) == ("queued", 0)
