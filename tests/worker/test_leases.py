"""Store guarantees on SQLite and PostgreSQL, and a runner that is blocked in compiled code."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import orjson
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import update

from elengine import pipeline
from tests.support.deployment import wait_until
from tests.support.infrastructure import FORKSERVER, run_processes
from tests.support.workloads import make_simulation_spec
from worker import splitting
from worker.dispatch.base import SINGLES_QUEUE
from worker.monitor import WorkInterrupted, WorkItem
from worker.runner import JobRunner
from worker.settings import Settings
from worker.store import Store, jobs, leases, queue, resources, schema, subtasks
from worker.store.idempotency import IdempotencyGuard
from worker.store.keys import Caller

CALLER = Caller("key", "owner", frozenset())


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, database_factory, tmp_path):
    """Return settings for an empty, unmigrated database."""
    url = None if request.param == "sqlite" else database_factory()
    return Settings(data_dir=tmp_path, database_url=url, storage_url=None)


@pytest.fixture
def store(settings):
    store = Store.open_and_migrate(settings)
    yield store
    store.database.engine.dispose()


def submit_job(store):
    submission = jobs.Submission(
        "simulation", orjson.dumps(make_simulation_spec(2)), None, None, None, None
    )
    return jobs.enqueue_jobs(
        store, CALLER, IdempotencyGuard(CALLER.owner, None, ""), [submission], is_batch=False
    )


def claim_job(store):
    return next(iter(queue.claim_jobs(store, SINGLES_QUEUE, "", 1)), None)


def finish_job(store, job, body):
    return bool(
        queue.finish_jobs(store, [queue.JobOutcome(job, 0.0, {"body": body, "file": None}, [])])
    )


def get_job_row(store, job_id):
    return resources.get_resource(store, schema.jobs, CALLER.owner, job_id)


def migrate_after_barrier(barrier, settings):
    barrier.wait()
    Store.open_and_migrate(settings)


def test_concurrent_migrations_produce_the_declared_schema(settings):
    assert run_processes(4, migrate_after_barrier, settings) == [0] * 4

    with Store(settings).database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_concurrent_workers_claim_each_job_exactly_once(store):
    job_ids = [submit_job(store) for _ in range(40)]

    with ThreadPoolExecutor(4) as executor:
        claims_by_thread = executor.map(
            lambda _: list(iter(lambda: claim_job(store), None)), range(4)
        )

    assert sorted(job.id for claims in claims_by_thread for job in claims) == sorted(job_ids)


def test_expired_lease_cannot_modify_job(store):
    job_id, stale_claim = submit_job(store), claim_job(store)
    store.database.execute_write(update(schema.jobs).values(lease_until=0))
    assert queue.recover_expired_jobs(store) == 1
    assert not finish_job(store, stale_claim, b"while queued")
    current_claim = claim_job(store)

    assert not leases.renew_lease(store, stale_claim.lease)
    assert not finish_job(store, stale_claim, b"while another runs it")
    leases.release_leases(store, [stale_claim.lease])

    assert finish_job(store, current_claim, b"right")
    assert not finish_job(store, current_claim, b"again")
    assert (jobs.load_result(store, job_id), get_job_row(store, job_id).attempt) == (b"right", 2)


def test_cancelled_job_rejects_result(store):
    job_id, claimed_job = submit_job(store), claim_job(store)

    jobs.cancel_jobs(store, CALLER, job_id, is_batch=False)

    assert not finish_job(store, claimed_job, b"late")
    assert get_job_row(store, job_id).status == "cancelled"


@pytest.mark.parametrize("retry_split_index", [1, 5, 10, 19])
def test_retry_can_split_at_a_different_index(store, monkeypatch, retry_split_index):
    submit_job(store)
    job, claim_tracker = (
        claim_job(store),
        SimpleNamespace(claim_subtask=partial(subtasks.claim_subtask, store)),
    )

    def run_attempt(split_index):
        ranges = [range(start, min(start + 3, 20)) for start in range(split_index, 20, 3)]
        monkeypatch.setattr(
            splitting,
            "_plan_subtask_ranges",
            lambda elapsed_seconds, completed_count, item_count: (
                ranges * (completed_count == split_index)
            ),
        )
        splitter = splitting.JobSplitter(store, claim_tracker, job, WorkItem(job.lease, print), int)
        return list(splitter(str, range(20)))

    assert run_attempt(5) == run_attempt(retry_split_index) == [str(item) for item in range(20)]


def test_exception_after_interrupt_is_not_stored_as_subtask_failure(store):
    job_id = submit_job(store)
    subtasks.create_stage(store, job_id, SINGLES_QUEUE, "stage", b"", [range(1)])
    subtask = subtasks.claim_subtask(store)

    with pytest.raises(WorkInterrupted):
        splitting.run_subtask(
            store, WorkItem(subtask.lease, print, stopped_at=1.0), subtask, int, ["raises"]
        )

    assert subtasks.get_subtask(store, subtask.lease.seq).pieces is None


def run_blocking_job(settings, entered):
    """Run a job that is one call of many minutes and, like a kernel, releases the GIL."""
    pipeline.run_analysis = lambda *_: (
        entered.set(),
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1),
    )
    JobRunner(Store(settings), SINGLES_QUEUE, int).process_queue()


@pytest.mark.parametrize("stop_reason", ["cancel", "terminate", "time limit"])
def test_process_stops_while_blocked_in_compiled_code(store, stop_reason):
    entered_event = FORKSERVER.Event()
    job_id = submit_job(store)
    overrides = {"max_job_seconds": 2} if stop_reason == "time limit" else {}
    settings = store.settings.model_copy(update=overrides)
    process = FORKSERVER.Process(target=run_blocking_job, args=[settings, entered_event])
    process.start()
    try:
        assert entered_event.wait(30)
        if stop_reason == "cancel":
            jobs.cancel_jobs(store, CALLER, job_id, is_batch=False)
        elif stop_reason == "terminate":
            process.terminate()
        wait_until(lambda: not process.is_alive(), 15)
    finally:
        process.kill()

    row = get_job_row(store, job_id)
    assert (row.status, row.attempt, row.error and row.error["code"]) == {
        "cancel": ("cancelled", 1, None),
        "terminate": ("queued", 0, None),
        "time limit": ("failed", 1, "limit_exceeded"),
    }[stop_reason]
