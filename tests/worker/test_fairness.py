"""Long single jobs do not block other owners, and only anonymous memory counts as a job's."""

import mmap
from contextlib import ExitStack, contextmanager

import psutil

from tests.support.workloads import (
    LONG_RUNNING_ANALYSIS,
    SMALL_JOB,
    get_job,
    list_pool_processes,
    wait_for_job,
    wait_for_progress,
    wait_until_finished,
)
from worker.dispatch.base import SINGLES_QUEUE
from worker.limits import measure_memory_bytes


def test_small_job_runs_while_other_owners_occupy_every_worker(service):
    first_client, second_client, third_client = (
        service.create_client(service.create_api_key(f"fairness {index}")) for index in range(3)
    )
    with ExitStack() as stack:

        def submit_long_job(client):
            job = client.submit(LONG_RUNNING_ANALYSIS)
            stack.callback(client.cancel, job)
            return job

        long_jobs = [submit_long_job(first_client) for _ in range(2)]
        for job in long_jobs:
            wait_for_progress(first_client, job)
        queued_job = submit_long_job(first_client)
        with suspend_processes(service, list_pool_processes(service, SINGLES_QUEUE)):
            # A suspended process is like one in a long job that cannot be split: it never yields.
            wait_for_job(
                second_client, submit_long_job(second_client), lambda job: job["attempts"], 10
            )
            small_job = wait_until_finished(third_client, third_client.submit(**SMALL_JOB), 10)

        assert small_job["status"] == "succeeded"
        states = [get_job(first_client, job) for job in (*long_jobs, queued_job)]
        assert [(state["status"], state["attempts"]) for state in states] == [
            ("running", 1),
            ("running", 1),
            ("queued", 0),
        ]


@contextmanager
def suspend_processes(service, processes):
    """Suspend `processes` for the block, at an instant when none holds SQLite's write lock."""
    with ExitStack() as stack:
        with service.open_store().database.begin_transaction():
            for process in processes:
                process.suspend()
                stack.callback(process.resume)
        yield


def test_memory_measure_counts_anonymous_pages_and_not_file_pages(tmp_path):
    process, size_bytes = psutil.Process(), 32 * 2**20
    (path := tmp_path / "library").write_bytes(bytes(size_bytes))
    baseline_bytes = measure_memory_bytes(process)

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as file_pages:
        assert not any(file_pages[:: mmap.PAGESIZE])
        assert measure_memory_bytes(process) - baseline_bytes < size_bytes / 4
    with mmap.mmap(-1, size_bytes, flags=mmap.MAP_PRIVATE) as anonymous_pages:
        anonymous_pages[:: mmap.PAGESIZE] = b"1" * (size_bytes // mmap.PAGESIZE)
        assert measure_memory_bytes(process) - baseline_bytes > size_bytes * 3 / 4
