"""The list of labels. A label's result routes are in `outputs`."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request

from service import views
from service.gateway import Gateway, GatewayDependency, ReadCaller
from service.routes.pagination import PageSize, TimeRangeDependency, build_next_url
from service.schemas import Label, LabelLinks, Page
from worker.store import labels
from worker.store.database import Record
from worker.store.keys import Caller

router = APIRouter(prefix="/v1/labels", tags=["results"])


@router.get("")
def list_labels(
    gateway: GatewayDependency,
    caller: ReadCaller,
    request: Request,
    time_range: TimeRangeDependency,
    limit: PageSize = 100,
    cursor: Annotated[str, Query(description="From `next`")] = "",
) -> Page[Label]:
    """The labels by name. `created_before` and `created_after` apply to `submitted_at`."""
    rows = labels.list_labels(gateway.store, caller.owner, cursor, limit + 1, time_range)
    return Page(
        items=[_build_label_view(gateway, caller, row) for row in rows[:limit]],
        next=build_next_url(request, rows[limit - 1].label) if len(rows) > limit else None,
    )


def _build_label_view(gateway: Gateway, caller: Caller, row: Record) -> Label:
    state = labels.get_label_state(gateway.store, caller.owner, row.label)
    latest_job = labels.find_latest_job(gateway.store, caller.owner, row.label)
    root_path, job = gateway.settings.root_path, state.succeeded_job
    quoted_label = quote(row.label, safe="")
    path = f"{root_path}/v1/labels/{quoted_label}"
    return Label(
        label=row.label,
        status=latest_job.status
        if latest_job and latest_job.created_at > (state.refused_at or 0)
        else "refused",
        submitted_at=views.to_datetime(row.submitted_at),
        job=job.id if job else None,
        finished_at=views.to_datetime(job.finished_at) if job else None,
        newer_job_failed=state.has_newer_failure,
        links=LabelLinks(
            result=f"{path}/result",
            summary=f"{path}/summary",
            report=f"{path}/report",
            jobs=f"{root_path}/v1/jobs?label={quoted_label}",
        ),
    )
