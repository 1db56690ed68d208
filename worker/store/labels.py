"""The state of labels: their latest jobs, and the refused submissions that named them."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import func, select, union_all

from worker.store import Store, resources
from worker.store.database import Now, Record, build_lookup_query
from worker.store.schema import jobs, label_refusals


@dataclass(frozen=True)
class LabelState:
    succeeded_job: Record | None
    # Whether a submission after that of `succeeded_job` failed or was refused.
    has_newer_failure: bool
    refused_at: float | None


def record_refusal(store: Store, owner: str, labels: Collection[str]) -> None:
    """Record that a submission that named `labels` was refused now."""
    if not labels:
        return
    statement = store.database.build_insert(label_refusals).values(created_at=Now())
    statement = statement.on_conflict_do_update(
        index_elements=["owner", "label"], set_={"created_at": Now()}
    )
    with store.database.begin_transaction() as connection:
        # Sorted, so that concurrent refusals cannot deadlock.
        connection.execute(statement, [{"owner": owner, "label": name} for name in sorted(labels)])


def get_label_state(store: Store, owner: str, label: str) -> LabelState:
    job = find_latest_job(store, owner, label, status="succeeded")
    refusal = store.database.fetch_first(
        build_lookup_query(label_refusals, "owner", "label"), owner=owner, label=label
    )
    is_refusal_newer = refusal is not None and (job is None or refusal.created_at >= job.created_at)
    failed_job = find_latest_job(store, owner, label, job.seq if job else 0, status="failed")
    return LabelState(
        job, is_refusal_newer or failed_job is not None, refusal.created_at if refusal else None
    )


def find_latest_job(
    store: Store, owner: str, label: str, after_seq: int = 0, **filters: str
) -> Record | None:
    """Return the last-submitted job after `after_seq` that has `label` and matches `filters`."""
    conditions = resources.build_filter_conditions(jobs, owner, label=label, **filters)
    query = select(jobs).where(*conditions, jobs.c.seq > after_seq)
    return store.database.fetch_first(query.order_by(jobs.c.seq.desc()).limit(1))


def list_labels(
    store: Store, owner: str, after_label: str, page_size: int, time_range: resources.TimeRange
) -> list[Record]:
    """Return up to `page_size` rows of `label` and `submitted_at`, in the order of the labels."""
    submissions = union_all(
        *(
            select(table.c.label, table.c.created_at).where(
                table.c.owner == owner, table.c.label > after_label
            )
            for table in (jobs, label_refusals)
        )
    ).subquery()
    submitted_at = func.max(submissions.c.created_at)
    query = select(submissions.c.label, submitted_at.label("submitted_at"))
    query = query.group_by(submissions.c.label).having(*time_range.build_conditions(submitted_at))
    return list(store.database.fetch_all(query.order_by(submissions.c.label).limit(page_size)))
