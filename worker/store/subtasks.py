"""Subtasks of a split job. They persist until the job finishes, so none is computed twice."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, exists, func, insert, select, update

from worker.store import Store, leases
from worker.store.database import Record, build_lookup_query
from worker.store.leases import Lease
from worker.store.schema import jobs, parts, stages


@dataclass(frozen=True)
class ClaimedSubtask:
    lease: Lease
    stage_seq: int
    item_range: range


def create_stage(
    store: Store,
    job_id: str,
    queue_name: str,
    stage_name: str,
    payload: bytes,
    item_ranges: Sequence[range],
) -> None:
    """Store a stage's pickled `payload`, and enqueue one subtask for each of `item_ranges`."""
    file_name = store.files.write_bytes(".pickle", payload)
    row = {"job_id": job_id, "name": stage_name, "file": file_name}
    insert_stage = insert(stages).values(**row, sha256=hashlib.sha256(payload).hexdigest())
    try:
        with store.database.begin_transaction() as connection:
            stage_seq = connection.execute(insert_stage.returning(stages.c.seq)).scalar_one()
            store.files.set_reference(connection, file_name, stage=stage_seq)
            insert_subtasks = insert(parts).values(
                stage=stage_seq, lane=queue_name, status="queued", attempt=0
            )
            connection.execute(
                insert_subtasks,
                [
                    {"start": item_range.start, "stop": item_range.stop}
                    for item_range in item_ranges
                ],
            )
    except Exception:
        store.files.discard_file(file_name)
        raise


def list_stage_subtasks(store: Store, job_id: str, stage_name: str) -> Sequence[Record]:
    """Return each subtask's `seq`, `stage` and `start` in order; empty if not split."""
    first_stage_seq = (
        select(func.min(stages.c.seq)).filter_by(job_id=job_id, name=stage_name).scalar_subquery()
    )
    query = select(parts.c.seq, parts.c.stage, parts.c.start).where(
        parts.c.stage == first_stage_seq
    )
    return store.database.fetch_all(query.order_by(parts.c.start))


def load_stage_payload(store: Store, stage_seq: int) -> bytes:
    """Return a stage's payload. It will be unpickled, so its SHA-256 is verified first."""
    row = store.database.fetch_first(select(stages).filter_by(seq=stage_seq))
    payload = b"" if row is None else store.files.read_bytes(row.file)
    if row is None or hashlib.sha256(payload).hexdigest() != row.sha256:
        raise FileNotFoundError(
            f"The payload of stage {stage_seq} is missing or fails its checksum"
        )
    return payload


def claim_subtask(store: Store, **filters: object) -> ClaimedSubtask | None:
    """Claim the oldest queued subtask. `filters` selects by the `stage` or `lane` column."""
    if not count_queued_subtasks(store, 1, **filters):
        return None
    with store.database.begin_transaction() as connection:
        queued_rows = leases.lock_queued_rows(connection, parts, 1, **filters)
        for row in leases.claim_rows(
            store, connection, parts, [queued_row.seq for queued_row in queued_rows]
        ):
            lease = Lease(parts, row.seq, row.attempt)
            return ClaimedSubtask(lease, row.stage, range(row.start, row.stop))
    return None


def finish_subtask(
    store: Store, subtask: ClaimedSubtask, pickled_outcome: bytes, compute_seconds: float | None
) -> None:
    """Store the outcome of `subtask`, if its lease is still valid."""
    statement = update(parts).where(leases.build_fence_condition(subtask.lease))
    store.database.execute_write(
        statement.values(status="succeeded", pieces=pickled_outcome, seconds=compute_seconds)
    )


def get_subtask(store: Store, seq: int) -> Record | None:
    return store.database.fetch_first(build_lookup_query(parts, "seq"), seq=seq)


def count_queued_subtasks(store: Store, max_count: int, **filters: object) -> int:
    return leases.count_queued_rows(store, parts, max_count, **filters)


def recover_expired_subtasks(store: Store) -> int:
    return leases.recover_expired_leases(store, parts)


def delete_finished_stages(store: Store) -> None:
    """Delete the stages of finished jobs, which stops any worker running their subtasks."""
    is_job_finished = exists().where(jobs.c.id == stages.c.job_id, jobs.c.finished_at.is_not(None))
    if store.database.fetch_first(select(stages.c.seq).where(is_job_finished).limit(1)):
        store.database.execute_write(delete(stages).where(is_job_finished))
