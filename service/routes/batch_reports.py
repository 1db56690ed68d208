"""The report of a whole batch."""

from collections.abc import Iterator

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from elengine import pipeline
from elengine.core.errors import TooLarge
from service import views
from service.concurrency import MEDIUM_BYTES
from service.gateway import BatchReportCaller, Gateway, GatewayDependency
from service.reports.page import MAX_BATCH_JOBS, BatchEntry, render_batch_report
from service.routes.openapi import build_response_schema
from service.routes.outputs import REPORT_CONTENT_SECURITY_POLICY
from service.streaming import build_spooled_response, spool_body
from worker.errors import Forbidden, NotReady
from worker.store import audit, jobs, results
from worker.store.database import Record
from worker.store.keys import Caller

router = APIRouter()


@router.get(
    "/{batch_id}/report",
    name="batch_report",
    response_class=Response,
    responses=build_response_schema("text/html", "One self-contained page"),
)
async def get_batch_report(
    gateway: GatewayDependency, caller: BatchReportCaller, batch_id: str
) -> Response:
    """Every job's report in submitted order. 404 until all have ended; 413 past 100 jobs."""
    batch = await run_in_threadpool(views.load_batch_view, gateway, caller, batch_id)
    job_count = batch.size - batch.deleted
    if job_count > MAX_BATCH_JOBS:
        raise TooLarge(
            f"This batch has {job_count:,} jobs; the limit for one report is {MAX_BATCH_JOBS}. "
            "Open each job's own report, or submit smaller batches."
        )
    if batch.status in jobs.ACTIVE_STATUSES:
        raise NotReady(f"The batch is {batch.status}; ask again shortly.")

    def render_page() -> list[bytes]:
        entries = _iter_entries(gateway, caller, batch_id)
        page = render_batch_report(batch.title, entries, job_count, batch.deleted)
        audit.write_entry(gateway.store, caller, "read", batch_id, "report")
        return [page.encode()]

    # Any job may have a large result, so the page is rendered in the largest size class.
    file = await spool_body(gateway, MEDIUM_BYTES + 1, render_page)
    headers = {"Content-Security-Policy": REPORT_CONTENT_SECURITY_POLICY}
    return build_spooled_response(file, "text/html", headers)


def _iter_entries(gateway: Gateway, caller: Caller, batch_id: str) -> Iterator[BatchEntry]:
    last_seq = 0
    while page := results.find_next_page(gateway.store, batch_id, last_seq):
        for row in results.fetch_page_rows(gateway.store, page):
            yield _load_entry(gateway, caller, row)
        last_seq = page.last_seq


def _load_entry(gateway: Gateway, caller: Caller, row: Record) -> BatchEntry:
    """Return what `caller` may read of the job `row`."""
    output, failure = None, "The job was cancelled."
    if problem := views.get_job_problem(gateway, caller, row):
        failure = f"The job failed, with {problem.code}: {problem.detail}"
    elif serialized_result := jobs.load_payload(gateway.store, row):
        try:
            document = views.load_result_document(gateway, caller, row, serialized_result)
            output = pipeline.load_result(document)
        except Forbidden as refusal:
            failure = f"The result is withheld. {refusal.message}"
    finished_at = row.finished_at and views.to_datetime(row.finished_at)
    return BatchEntry(row.kind, row.label, finished_at, output, failure)
