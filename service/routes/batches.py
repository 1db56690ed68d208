"""Batch routes."""

from collections.abc import AsyncIterator, Iterator
from functools import partial

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from elengine.contract.problems import Problem
from service import views
from service.gateway import Gateway, GatewayDependency, ReadCaller, WriteCaller
from service.routes import batch_reports
from service.routes.jobs import build_job_examples
from service.routes.long_polling import LongPollDependency
from service.routes.openapi import build_request_body_schema, build_response_schema
from service.routes.pagination import PaginationDependency
from service.routes.submission import SubmissionDependency, mark_as_submission
from service.schemas import Batch, BatchRequest, Page
from service.streaming import iter_file_chunks, spool_body
from worker.errors import Forbidden
from worker.store import audit, jobs, resources, results, schema
from worker.store.keys import Caller

router = APIRouter(prefix="/v1/batches", tags=["batches"])
router.include_router(batch_reports.router)

NDJSON_MEDIA_TYPE = "application/x-ndjson"
_BATCH_EXAMPLES = {
    "two_jobs": {"value": {"jobs": [next(iter(build_job_examples().values()))["value"]] * 2}}
}


@router.post(
    "",
    status_code=202,
    response_model=Batch,
    response_description="The batch is queued",
    responses={200: {"model": Batch, "description": "It ended while the caller waited"}},
    openapi_extra=build_request_body_schema(BatchRequest, _BATCH_EXAMPLES),
)
async def submit_batch(submission: SubmissionDependency, long_poll: LongPollDependency) -> Response:
    """Queue jobs. By default one invalid specification refuses all; bad rows fail one job."""
    batch_id = await submission.enqueue_body(is_batch=True)
    batch = await get_batch(submission.gateway, submission.caller, long_poll, batch_id)
    is_finished = bool(long_poll.wait_seconds) and batch.status not in jobs.ACTIVE_STATUSES
    response = Response(batch.model_dump_json(), media_type="application/json")
    return mark_as_submission(response, batch.links.self, is_finished)


@router.get("")
def list_batches(
    gateway: GatewayDependency, caller: ReadCaller, pagination: PaginationDependency
) -> Page[Batch]:
    return pagination.fetch_page(gateway, caller, schema.batches, views.build_batch_view)


@router.get("/{batch_id}")
async def get_batch(
    gateway: GatewayDependency, caller: ReadCaller, long_poll: LongPollDependency, batch_id: str
) -> Batch:
    return await long_poll.wait_until_finished(
        partial(views.load_batch_view, gateway, caller, batch_id)
    )


@router.get(
    "/{batch_id}/results",
    name="batch_results",
    response_class=Response,
    responses=build_response_schema(
        NDJSON_MEDIA_TYPE, "One job a line, with its `result`, in submitted order"
    ),
)
def get_batch_results(gateway: GatewayDependency, caller: ReadCaller, batch_id: str) -> Response:
    """The jobs as they stand now: one that has not succeeded has a null `result`."""
    resources.get_resource(gateway.store, schema.batches, caller.owner, batch_id)
    audit.write_entry(gateway.store, caller, "read", batch_id, "results")
    return StreamingResponse(
        _iter_result_chunks(gateway, caller, batch_id), media_type=NDJSON_MEDIA_TYPE
    )


@router.post("/{batch_id}/cancel")
def cancel_batch(gateway: GatewayDependency, caller: WriteCaller, batch_id: str) -> Batch:
    """Stop the jobs that have not ended. The others keep their results."""
    jobs.cancel_jobs(gateway.store, caller, batch_id, is_batch=True)
    return views.load_batch_view(gateway, caller, batch_id)


@router.delete("/{batch_id}", status_code=204)
def delete_batch(gateway: GatewayDependency, caller: WriteCaller, batch_id: str) -> None:
    """Stop the batch, and delete its jobs with their results and inline data."""
    resources.delete_resource(gateway.store, schema.batches, caller, batch_id)


async def _iter_result_chunks(
    gateway: Gateway, caller: Caller, batch_id: str
) -> AsyncIterator[bytes]:
    last_seq = 0
    while page := await run_in_threadpool(
        results.find_next_page, gateway.store, batch_id, last_seq
    ):
        render = partial(_render_result_lines, gateway, caller, page)
        async for chunk in iter_file_chunks(await spool_body(gateway, page.size_bytes, render)):
            yield chunk
        last_seq = page.last_seq


def _render_result_lines(
    gateway: Gateway, caller: Caller, page: results.BatchPage
) -> Iterator[bytes]:
    for row in results.fetch_page_rows(gateway.store, page):
        job, result_chunks = views.build_job_view(gateway, caller, row), None
        try:
            if serialized_result := jobs.load_payload(gateway.store, row):
                result_chunks = views.render_result_json(gateway, caller, row, serialized_result)
        except Forbidden as refusal:
            job = job.model_copy(update={"error": Problem.from_error(refusal)})
        yield from views.render_job_json(job, result_chunks)
        yield b"\n"
