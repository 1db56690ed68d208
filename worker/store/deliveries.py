"""The webhook outbox. A job's webhook becomes due in the transaction that finishes the job."""

from collections.abc import Collection, Sequence

from sqlalchemy import select, update

from worker.store import Store
from worker.store.database import Now, Record
from worker.store.schema import jobs


def list_due_deliveries(
    store: Store, max_count: int, excluded_urls: Collection[str], excluded_prefixes: Collection[str]
) -> Sequence[Record]:
    """Return the `seq` and `webhook` of up to `max_count` due deliveries, oldest first."""
    query = select(jobs.c.seq, jobs.c.webhook).where(
        jobs.c.webhook_due <= Now(),
        jobs.c.webhook.not_in(excluded_urls),
        *(~jobs.c.webhook.startswith(prefix, autoescape=True) for prefix in excluded_prefixes),
    )
    return store.database.fetch_all(query.order_by(jobs.c.webhook_due).limit(max_count))


def claim_deliveries(store: Store, seqs: Collection[int], lease_seconds: float) -> Sequence[Record]:
    """Return the jobs among `seqs` that are still due, postponing them by `lease_seconds`.

    If this gateway dies, they become due again.
    """
    statement = update(jobs).where(jobs.c.seq.in_(seqs), jobs.c.webhook_due <= Now())
    statement = statement.values(
        webhook_due=Now() + lease_seconds, webhook_attempts=jobs.c.webhook_attempts + 1
    )
    with store.database.begin_transaction() as connection:
        return connection.execute(statement.returning(jobs)).all()


def reschedule_delivery(store: Store, job_id: str, delay_seconds: float | None) -> None:
    """Schedule the next attempt after `delay_seconds`, or none if it is None."""
    due_time = None if delay_seconds is None else Now() + delay_seconds
    store.database.execute_write(update(jobs).filter_by(id=job_id).values(webhook_due=due_time))
