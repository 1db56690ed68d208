"""Bulk status queries for long polling."""

from collections.abc import Collection
from itertools import batched

from sqlalchemy import String, bindparam, exists, select

from worker.store import Store
from worker.store.jobs import ACTIVE_STATUSES
from worker.store.schema import batches, jobs

MAX_IDS_PER_QUERY = 1_000

_IDS = bindparam("ids", type_=String, expanding=True)
# The concatenation prevents the planner from choosing an index on the status.
_IS_ACTIVE = (jobs.c.status + "").in_(ACTIVE_STATUSES)
_ACTIVE_JOBS = (
    select(jobs.c.id).where(jobs.c.id.in_(_IDS), _IS_ACTIVE).execution_options(is_key_lookup=True)
)
_ACTIVE_BATCHES = select(batches.c.id).where(
    batches.c.id.in_(_IDS), exists().where(jobs.c.batch_id == batches.c.id, _IS_ACTIVE)
)


def find_active_ids(store: Store, resource_ids: Collection[str]) -> set[str]:
    """Return the job and batch ids among `resource_ids` that are queued or running."""
    batch_ids = {resource_id for resource_id in resource_ids if resource_id.startswith("batch_")}
    return {
        row.id
        for query, ids in (
            (_ACTIVE_JOBS, set(resource_ids) - batch_ids),
            (_ACTIVE_BATCHES, batch_ids),
        )
        for id_chunk in batched(ids, MAX_IDS_PER_QUERY, strict=False)
        for row in store.database.fetch_all(query, ids=id_chunk)
    }
