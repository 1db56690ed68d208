"""Job routes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from elengine import pipeline
from service import views
from service.gateway import Gateway, GatewayDependency, ReadCaller, WriteCaller
from service.routes.long_polling import LongPoll, LongPollDependency
from service.routes.openapi import build_request_body_schema
from service.routes.pagination import PaginationDependency
from service.routes.submission import SubmissionDependency, mark_as_submission
from service.schemas import Job, JobRequest, JobStatus, JobWithResult, Page
from service.streaming import build_result_response
from worker.store import audit, jobs, resources, schema
from worker.store.database import Record
from worker.store.keys import Caller, Scope

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


def build_job_examples() -> dict[str, dict[str, Any]]:
    return {
        kind: {
            "summary": example.summary,
            "value": {"analysis": example.analysis}
            | ({"data": example.data} if example.data else {}),
        }
        for kind, example in pipeline.get_examples().items()
    }


@router.post(
    "",
    status_code=202,
    response_model=JobWithResult,
    response_description="The job is queued",
    responses={200: {"model": JobWithResult, "description": "It ended while the caller waited"}},
    openapi_extra=build_request_body_schema(JobRequest, build_job_examples()),
)
async def submit_job(submission: SubmissionDependency, long_poll: LongPollDependency) -> Response:
    """Check an analysis against its data, then queue it."""
    job_id = await submission.enqueue_body(is_batch=False)
    job, response = await _wait_for_job(submission.gateway, submission.caller, long_poll, job_id)
    is_finished = bool(long_poll.wait_seconds and job.finished_at)
    return mark_as_submission(response, job.links.self, is_finished)


@router.get("")
def list_jobs(
    gateway: GatewayDependency,
    caller: ReadCaller,
    pagination: PaginationDependency,
    status: JobStatus | None = None,
    label: str | None = None,
    batch: str | None = None,
    dataset: str | None = None,
) -> Page[Job]:
    filters = {"status": status, "label": label, "batch_id": batch, "dataset_id": dataset}
    return pagination.fetch_page(gateway, caller, schema.jobs, views.build_job_view, **filters)


@router.get("/{job_id}", response_model=JobWithResult)
async def get_job(
    gateway: GatewayDependency, caller: ReadCaller, long_poll: LongPollDependency, job_id: str
) -> Response:
    job, response = await _wait_for_job(gateway, caller, long_poll, job_id)
    if not job.finished_at:
        response.headers["Retry-After"] = "1"
    return response


@router.post("/{job_id}/cancel")
def cancel_job(gateway: GatewayDependency, caller: WriteCaller, job_id: str) -> Job:
    """Stop the work. A job that has ended stays as it is."""
    jobs.cancel_jobs(gateway.store, caller, job_id, is_batch=False)
    return views.build_job_view(
        gateway, caller, resources.get_resource(gateway.store, schema.jobs, caller.owner, job_id)
    )


@router.delete("/{job_id}", status_code=204)
def delete_job(gateway: GatewayDependency, caller: WriteCaller, job_id: str) -> None:
    """Stop the job, and delete it with its result and inline data."""
    resources.delete_resource(gateway.store, schema.jobs, caller, job_id)


async def _wait_for_job(
    gateway: Gateway, caller: Caller, long_poll: LongPoll, job_id: str
) -> tuple[Job, Response]:
    get_job_row = partial(resources.get_resource, gateway.store, schema.jobs, caller.owner, job_id)
    row = await long_poll.wait_until_finished(get_job_row)
    job = views.build_job_view(gateway, caller, row)
    if not (long_poll.wait_seconds and row.status == "succeeded" and Scope.READ in caller.scopes):
        body = b"".join(views.render_job_json(job, None))
        return job, Response(body, media_type="application/json")
    render = partial(_render_job_with_result, gateway, caller, row, job)
    return job, await build_result_response(gateway, job_id, render, "application/json", {})


def _render_job_with_result(
    gateway: Gateway, caller: Caller, row: Record, job: Job
) -> Iterator[bytes]:
    serialized_result = jobs.load_result(gateway.store, job.id)
    result_chunks = views.render_result_json(gateway, caller, row, serialized_result)
    audit.write_entry(gateway.store, caller, "read", job.id, "result")
    return views.render_job_json(job, result_chunks)
