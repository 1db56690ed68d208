"""`/health/ready` answers 503 while the database or the storage cannot accept a write."""

from contextlib import ExitStack

import psutil
import psycopg

from tests.support.deployment import wait_until
from tests.support.workloads import assert_runs_new_job, make_simulation_spec

# The documented bound on the reply.
TIMEOUT_SECONDS = 5


def get_readiness(service):
    return service.create_http_client("").get("/health/ready", timeout=TIMEOUT_SECONDS)


def assert_unavailable(response, dependency_name):
    assert (response.status_code, response.json()["code"]) == (503, "unavailable")
    assert f"The {dependency_name} did not" in response.json()["detail"]


def test_unreachable_storage_is_not_ready(service):
    files_directory = service.data_dir / "files"
    moved_directory = files_directory.rename(service.data_dir / "unmounted")
    try:
        response = get_readiness(service)
    finally:
        moved_directory.rename(files_directory)

    assert_unavailable(response, "storage")
    assert get_readiness(service).json() == {"status": "ok", "broker": True}
    assert not list(files_directory.glob(".probe*"))


def test_read_only_postgresql_is_not_ready(deployment_factory):
    service = deployment_factory("celery")
    with psycopg.connect(service.environment["ELENGINE_DATABASE_URL"], autocommit=True) as admin:

        def set_read_only(value):
            admin.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            admin.execute("SELECT pg_reload_conf()")
            wait_until(lambda: admin.execute("SHOW transaction_read_only").fetchone() == (value,))

        set_read_only("on")
        try:
            response = get_readiness(service)
            submission_response = service.create_http_client().post(
                "/v1/jobs", json={"analysis": make_simulation_spec(2)}
            )
        finally:
            set_read_only("off")

    assert_unavailable(response, "database")
    assert submission_response.status_code == 503
    assert get_readiness(service).is_success


def test_frozen_postgresql_is_not_ready(deployment_factory):
    service = deployment_factory("celery")
    with ExitStack() as stack:
        postmaster = psutil.Process(service.postgres.popen.pid)
        postmaster.suspend()
        stack.callback(postmaster.resume)
        for process in postmaster.children():
            process.suspend()
            stack.callback(process.resume)
        response = get_readiness(service)

    assert_unavailable(response, "database")
    wait_until(lambda: get_readiness(service).is_success)
    assert_runs_new_job(service.create_client())
