"""The sizes of stored results, and a batch's results in pages of bounded size."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, func, select

from worker.store import Store
from worker.store.database import Record
from worker.store.jobs import MAX_INLINE_BYTES
from worker.store.schema import jobs, results

MAX_PAGE_JOBS = 100

_SIZE_COLUMNS = results.c.file, func.length(results.c.body).label("body_bytes")
_RESULT_SIZE = (
    select(*_SIZE_COLUMNS)
    .where(results.c.job_id == bindparam("job_id"))
    .execution_options(is_key_lookup=True)
)


@dataclass(frozen=True)
class BatchPage:
    """The jobs of `batch_id` with `after_seq` < seq <= `last_seq`, and their results' size."""

    batch_id: str
    after_seq: int
    last_seq: int
    size_bytes: int


def get_result_size(store: Store, job_id: str) -> int:
    """Return the stored size in bytes of the result of `job_id`, or 0 if it has none."""
    row = store.database.fetch_first(_RESULT_SIZE, job_id=job_id)
    return 0 if row is None else _get_payload_size(store, row)


def find_next_page(store: Store, batch_id: str, after_seq: int) -> BatchPage | None:
    """Return the page after `after_seq`: up to `MAX_INLINE_BYTES` of results, or one larger."""
    query = select(jobs.c.seq, *_SIZE_COLUMNS).select_from(jobs).outerjoin(results)
    query = query.where(jobs.c.batch_id == batch_id, jobs.c.seq > after_seq)
    last_seq, page_bytes = None, 0
    for row in store.database.fetch_all(query.order_by(jobs.c.seq).limit(MAX_PAGE_JOBS)):
        size_bytes = _get_payload_size(store, row)
        if last_seq is not None and page_bytes + size_bytes > MAX_INLINE_BYTES:
            break
        last_seq, page_bytes = row.seq, page_bytes + size_bytes
    return None if last_seq is None else BatchPage(batch_id, after_seq, last_seq, page_bytes)


def fetch_page_rows(store: Store, page: BatchPage) -> Sequence[Record]:
    """Return the jobs of `page` with their stored results, in submission order."""
    query = select(jobs, results.c.file, results.c.body).outerjoin(results)
    query = query.where(
        jobs.c.batch_id == page.batch_id, jobs.c.seq > page.after_seq, jobs.c.seq <= page.last_seq
    )
    return store.database.fetch_all(query.order_by(jobs.c.seq))


def _get_payload_size(store: Store, row: Record) -> int:
    if not row.file:
        return int(row.body_bytes or 0)
    with store.files.open_file(row.file) as file:
        return int(file.size())
