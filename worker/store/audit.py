"""The audit log of uploads, runs, reads and deletions. Entries outlive their resources."""

from collections.abc import Iterator

from sqlalchemy import Insert, insert, select

from worker import logs
from worker.store import Store
from worker.store.database import Now, Record
from worker.store.keys import Caller
from worker.store.schema import audit

PAGE_SIZE = 1_000


def build_entry_insert(
    caller: Caller, action: str, resource: str, detail: str | None = None
) -> Insert:
    """Return the INSERT of an entry, to execute in the transaction of the audited action."""
    return insert(audit).values(
        time=Now(),
        owner=caller.owner,
        key=caller.key_id,
        action=action,
        resource=resource,
        detail=detail,
        request=logs.request_id.get(),
    )


def write_entry(
    store: Store, caller: Caller, action: str, resource: str, detail: str | None = None
) -> None:
    """Write an audit entry in its own transaction."""
    store.database.execute_write(build_entry_insert(caller, action, resource, detail))


def iter_entries_since(store: Store, start_time: float) -> Iterator[Record]:
    """Yield the entries at or after `start_time`, in insertion order."""
    query, last_seq = (
        select(audit).where(audit.c.time >= start_time).order_by(audit.c.seq).limit(PAGE_SIZE),
        0,
    )
    while page := store.database.fetch_all(query.where(audit.c.seq > last_seq)):
        yield from page
        last_seq = page[-1].seq
