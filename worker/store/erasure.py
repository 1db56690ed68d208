"""Deletion of a dataset's rows that keeps its jobs.

The dataset stays readable until `finish_erasure`, so an interrupted deletion can be repeated. Its
row then remains, emptied, for the jobs to reference.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select, update

from worker.store import Store, audit, resources, subtasks
from worker.store.database import Now, Record
from worker.store.jobs import build_cancel_statement, link_payload_files, store_payload
from worker.store.keys import Caller
from worker.store.schema import datasets, inputs, jobs, results


def begin_erasure(store: Store, dataset_id: str) -> Sequence[Record]:
    """Refuse new jobs on `dataset_id`, cancel its active ones, and return all its jobs."""
    with store.database.begin_transaction() as connection:
        connection.execute(update(datasets).filter_by(id=dataset_id).values(deleted_at=Now()))
        connection.execute(build_cancel_statement(jobs.c.dataset_id == dataset_id))
    subtasks.delete_finished_stages(store)
    return store.database.fetch_all(select(jobs).filter_by(dataset_id=dataset_id))


def replace_job_output(store: Store, job_id: str, body: bytes | None, **job_values: Any) -> None:
    """Delete the inputs of `job_id`, replace its result with `body`, and set `job_values`."""
    payload = store_payload(store, body)
    with store.database.begin_transaction() as connection:
        connection.execute(update(jobs).filter_by(id=job_id).values(**job_values))
        connection.execute(delete(inputs).filter_by(job_id=job_id))
        if old_file := connection.scalar(select(results.c.file).filter_by(job_id=job_id)):
            store.files.set_reference(connection, old_file, job_id=None)
        # If the job was deleted concurrently, the new file is unreferenced and expires.
        if connection.execute(update(results).filter_by(job_id=job_id).values(payload)).rowcount:
            link_payload_files(store, connection, [{"job_id": job_id, **payload}])


def delete_job(store: Store, caller: Caller, job_id: str) -> None:
    """Delete `job_id`, leaving its files for `finish_erasure`."""
    with store.database.begin_transaction() as connection:
        connection.execute(delete(jobs).filter_by(id=job_id))
        connection.execute(audit.build_entry_insert(caller, "delete", job_id))


def finish_erasure(store: Store, caller: Caller, dataset: Record) -> None:
    """Delete the file and the description of `dataset`, and every replaced result."""
    empty_values: dict[str, Any] = {"file_name": None, "columns": [], "understood": {}}
    with store.database.begin_transaction() as connection:
        connection.execute(
            update(datasets)
            .filter_by(id=dataset.id)
            .values(file=resources.ERASED_FILE, **empty_values)
        )
        store.files.set_reference(connection, dataset.file, dataset_id=None)
        connection.execute(audit.build_entry_insert(caller, "delete", dataset.id, "keep_results"))
    resources.purge_deleted_data(store)
