"""Tests of splitting, fairness, cancellation and limits on real workers in both modes."""

from functools import cache, partial

import pytest

from service.client import Client
from tests.support.deployment import MODES, wait_until
from tests.support.set_deletion import COX, make_trial
from tests.support.workloads import (
    LONG_RUNNING_ANALYSIS,
    OUTCOME,
    SMALL_JOB,
    assert_runs_new_job,
    compute_expected_result,
    count_job_ended_events,
    deploy_or_skip,
    get_job,
    list_pool_processes,
    list_subtasks,
    make_bootstrap_spec,
    make_cohort,
    make_restricted_mean_spec,
    make_simulation_spec,
    strip_data_hash,
    wait_for_job,
    wait_for_progress,
    wait_until_finished,
)
from worker.dispatch.base import SINGLES_QUEUE
from worker.store import subtasks

DELETION_ANALYSIS = {
    "kind": "transformation_model",
    "model": "proportional_odds",
    "outcome": OUTCOME,
    "covariates": "age + dose + C(site)",
    "diagnostics": {"deletion": "exact"},
}
SPLIT_JOBS = {
    "subgroups": (make_restricted_mean_spec(by=["site"]), make_cohort(20_000, site_count=1_200)),
    "deletion": (DELETION_ANALYSIS, make_cohort(800, site_count=14)),
    "bootstrap": (make_bootstrap_spec(1_600), make_cohort(2_000)),
    "simulation": (make_simulation_spec(800), None),
}


@pytest.fixture(scope="module", params=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def single_worker_service(mode):
    """Yield a deployment with one process per queue, so that any blocking is observable."""
    with deploy_or_skip(mode, workers=1, reserve_workers=0) as service:
        yield service


@pytest.fixture(scope="module")
def limited_service(mode):
    """Yield a deployment with low time and memory limits for jobs."""
    with deploy_or_skip(
        mode, workers=1, reserve_workers=0, max_job_seconds=3, max_job_bytes=60 * 2**20
    ) as service:
        yield service


@cache
def get_expected_result(name):
    return compute_expected_result(*SPLIT_JOBS[name])


@pytest.mark.parametrize("name", SPLIT_JOBS)
def test_split_job_result_is_independent_of_worker_count(
    mode, single_worker_service, deployment_factory, name
):
    analysis, data = SPLIT_JOBS[name]
    for service in (single_worker_service, deployment_factory(mode)):
        client, store = service.create_client(), service.open_store()
        job = client.submit(analysis, data=data)

        wait_until(partial(list_subtasks, store, job))
        assert strip_data_hash(client.result(job)) == get_expected_result(name)
        wait_until(lambda store=store, job=job: not list_subtasks(store, job))


def test_sensitivity_search_is_split_and_can_be_cancelled(deployment_factory):
    service, data = deployment_factory("celery"), make_trial(2_500, seed=3)
    client, store = service.create_client(), service.open_store()
    dataset_id = client.upload(data)["id"]
    model = COX | {  # slow enough to refit that each step of the search is split
        "model": "proportional_odds",
        "inference": "likelihood_ratio",
        "covariates": "treated + ns(age, df=4) + C(count)",
    }
    short_search, long_search = (
        model | {"diagnostics": {"sensitivity": {"term": "treated", "max_fraction": fraction}}}
        for fraction in (1 / 2_500, 0.002)
    )

    job = client.submit(short_search, dataset_id)
    wait_until(partial(list_subtasks, store, job))
    assert strip_data_hash(client.result(job)) == compute_expected_result(short_search, data)

    job = client.submit(long_search, dataset_id)
    wait_until(partial(list_subtasks, store, job))
    assert client.cancel(job)["status"] == "cancelled"
    wait_until(lambda: not list_subtasks(store, job))
    assert_runs_new_job(client)
    assert count_job_ended_events(service, job) == 0


def test_progress_increases_monotonically(single_worker_service):
    client, progress_values = single_worker_service.create_client(), []
    job = client.submit(make_simulation_spec(20_000))

    wait_for_job(
        client,
        job,
        lambda state: progress_values.append(state["progress"]) or len(set(progress_values)) > 2,
    )
    client.cancel(job)

    assert progress_values == sorted(progress_values)
    assert 0 < progress_values[-1] < 1


def test_cancel_frees_worker_without_terminating_it(single_worker_service):
    client = single_worker_service.create_client()
    job = wait_for_progress(client, client.submit(LONG_RUNNING_ANALYSIS))
    processes = list_pool_processes(single_worker_service, SINGLES_QUEUE)

    assert client.cancel(job)["status"] == "cancelled"

    assert_runs_new_job(client)
    assert list_pool_processes(single_worker_service, SINGLES_QUEUE) == processes
    assert (get_job(client, job)["status"], count_job_ended_events(single_worker_service, job)) == (
        "cancelled",
        0,
    )


def test_deleting_running_batch_frees_worker(single_worker_service):
    client = single_worker_service.create_client()
    batch = client.submit_batch([{"analysis": LONG_RUNNING_ANALYSIS}] * 3)
    wait_for_job(client, batch, lambda state: state["counts"]["running"])

    client.delete(batch["links"]["self"])

    assert wait_until_finished(client, client.submit_batch([SMALL_JOB]))["status"] == "succeeded"


def test_single_job_is_not_blocked_by_batch(single_worker_service):
    client, store = single_worker_service.create_client(), single_worker_service.open_store()
    batch = client.submit_batch([{"analysis": LONG_RUNNING_ANALYSIS}] * 5)
    wait_until(lambda: subtasks.count_queued_subtasks(store, 1))

    assert_runs_new_job(client)

    # The batch's subtasks, each of which may be long, do not block it either.
    assert subtasks.count_queued_subtasks(store, 1, lane=SINGLES_QUEUE) == 0
    assert client.cancel(batch)["counts"]["cancelled"] == 5


def test_batch_does_not_starve_other_owner(single_worker_service):
    client = single_worker_service.create_client()
    other_client = single_worker_service.create_client(
        single_worker_service.create_api_key("other")
    )
    slow_job = {
        "analysis": make_bootstrap_spec(100),
        "dataset": client.upload(make_cohort(2_000))["id"],
    }
    long_batch = client.submit_batch([slow_job] * 1_000)
    wait_for_job(client, long_batch, lambda state: state["counts"]["succeeded"])

    assert (
        wait_until_finished(other_client, other_client.submit_batch([SMALL_JOB] * 3))["status"]
        == "succeeded"
    )

    assert client.cancel(long_batch)["counts"]["cancelled"] > 500


def test_slow_job_releases_prefetched_jobs(single_worker_service):
    client = single_worker_service.create_client()
    batch = client.submit_batch(
        [SMALL_JOB] * 30 + [{"analysis": LONG_RUNNING_ANALYSIS}] + [SMALL_JOB] * 30
    )
    expected_counts = {"succeeded": 30, "running": 1, "queued": 30, "failed": 0, "cancelled": 0}

    wait_for_job(client, batch, lambda state: state["counts"] == expected_counts)

    client.cancel(batch)
    assert [job["attempts"] for job in client.results(batch)] == [1] * 31 + [0] * 30


def test_two_gateways_share_jobs_and_files(single_worker_service):
    second_gateway = single_worker_service.add_gateway().start()
    with Client(second_gateway.url, single_worker_service.api_key) as second_client:
        first_client = single_worker_service.create_client()
        job = second_client.submit(
            SMALL_JOB["analysis"], first_client.upload(SMALL_JOB["data"])["id"]
        )

        assert strip_data_hash(first_client.result(job)) == compute_expected_result(**SMALL_JOB)
        link = get_job(first_client, job)["links"]["report"]
        assert (
            single_worker_service.create_http_client("", second_gateway.url).get(link).status_code
            == 200
        )
    assert second_gateway.stop() == 0
    assert count_job_ended_events(single_worker_service, job) == 1


def test_time_limit_fails_job_and_worker_recovers(limited_service):
    client = limited_service.create_client()

    job = wait_until_finished(client, client.submit(LONG_RUNNING_ANALYSIS))

    assert (job["error"]["code"], job["attempts"]) == ("limit_exceeded", 1)
    assert "ELENGINE_MAX_JOB_SECONDS" in job["error"]["detail"]
    assert_runs_new_job(client)


def test_memory_limit_fails_job_and_worker_recovers(limited_service):
    client = limited_service.create_client()
    wide_analysis = DELETION_ANALYSIS | {"diagnostics": None}  # its design matrix is 90 MB

    job = wait_until_finished(
        client, client.submit(wide_analysis, data=make_cohort(60_000, site_count=190))
    )

    assert (job["error"]["code"], job["attempts"]) == ("limit_exceeded", 1)
    assert "ELENGINE_MAX_JOB_BYTES" in job["error"]["detail"]
    assert_runs_new_job(client)
