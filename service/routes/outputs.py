"""Result routes (JSON, summary, CSV tables and report), by job id or by label."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from email.utils import format_datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from elengine import pipeline
from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode
from elengine.contract.wire import to_json
from elengine.pipeline import present_result
from service import views
from service.concurrency import MEDIUM_BYTES
from service.gateway import Gateway, GatewayDependency, ReadCaller, ReportCaller
from service.reports import render_csv, render_report
from service.routes.openapi import build_response_schema
from service.schemas import AnyResult
from service.streaming import Renderer, build_result_response
from service.summary import Summary, build_summary
from worker.errors import Conflict, NotFound, NotReady
from worker.store import audit, jobs, labels, resources, schema
from worker.store.database import Record
from worker.store.keys import Caller

router = APIRouter(tags=["results"])

REPORT_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
)
STALE_RESULT_WARNING = AnalysisWarning(
    code=WarningCode.NEWER_JOB_FAILED,
    message="A newer job with this label failed, so these figures may be out of date.",
)


@dataclass(frozen=True)
class JobOutput:
    """Builds the responses for a succeeded job, as visible to `caller`."""

    gateway: Gateway
    caller: Caller
    job: Record
    headers: dict[str, str] = field(default_factory=dict)
    is_stale: bool = False

    async def build_result_response(self) -> Response:
        def render_result() -> Iterable[bytes]:
            serialized_result = jobs.load_result(self.gateway.store, self.job.id)
            return views.render_result_json(self.gateway, self.caller, self.job, serialized_result)

        return await self._build_audited_response("result", render_result, "application/json")

    async def build_summary_response(self) -> Response:
        def render_summary() -> list[bytes]:
            return [to_json(build_summary(*self._load_typed_result()))]

        return await self._build_audited_response("summary", render_summary, "application/json")

    async def build_table_response(self, name: str) -> Response:
        def render_table() -> list[bytes]:
            presentation = present_result(*self._load_typed_result())
            tables = {table.name: table for table in presentation.tables}
            if name not in tables:
                raise NotFound(
                    f"This key can read these tables of the result: {', '.join(tables)}."
                )
            return [render_csv(tables[name])]

        return await self._build_audited_response(f"tables/{name}", render_table, "text/csv")

    async def build_report_response(self) -> Response:
        def render_page() -> list[bytes]:
            finished_at = views.to_datetime(self.job.finished_at)
            return [render_report(*self._load_typed_result(), self.job.label, finished_at).encode()]

        # Plotting is slow even for a small result, so it must not delay small results.
        response = await self._build_audited_response(
            "report", render_page, "text/html", MEDIUM_BYTES
        )
        response.headers["Content-Security-Policy"] = REPORT_CONTENT_SECURITY_POLICY
        return response

    def _load_typed_result(self) -> tuple[pipeline.Specification, pipeline.AnyResult]:
        document = views.load_result_document(
            self.gateway, self.caller, self.job, jobs.load_result(self.gateway.store, self.job.id)
        )
        if self.is_stale:
            document["warnings"].insert(0, STALE_RESULT_WARNING.model_dump())
        return pipeline.load_result(document)

    async def _build_audited_response(
        self, output_name: str, render: Renderer, media_type: str, min_size_bytes: int = 0
    ) -> Response:
        def render_and_audit() -> Iterable[bytes]:
            chunks = render()
            audit.write_entry(self.gateway.store, self.caller, "read", self.job.id, output_name)
            return chunks

        return await build_result_response(
            self.gateway, self.job.id, render_and_audit, media_type, self.headers, min_size_bytes
        )


type OutputResolver = Callable[..., JobOutput]


def _resolve_by_id(gateway: GatewayDependency, caller: ReadCaller, job_id: str) -> JobOutput:
    job = resources.get_resource(gateway.store, schema.jobs, caller.owner, job_id)
    if job.status in jobs.ACTIVE_STATUSES:
        raise NotReady(f"The job is {job.status}; ask again shortly.")
    if error := views.get_job_problem(gateway, caller, job):
        raise Conflict(f"The job failed, with {error.code}: {error.detail}")
    if job.status == "cancelled":
        raise Conflict("The job was cancelled, so it has no result.")
    return JobOutput(gateway, caller, job)


def _resolve_by_id_or_token(
    gateway: GatewayDependency, caller: ReportCaller, job_id: str
) -> JobOutput:
    return _resolve_by_id(gateway, caller, job_id)


def _resolve_by_label(gateway: GatewayDependency, caller: ReadCaller, label: str) -> JobOutput:
    state = labels.get_label_state(gateway.store, caller.owner, label)
    job, is_stale = state.succeeded_job, state.has_newer_failure
    if job is None:
        raise NotFound("No job with this label has succeeded.")
    finished_at = views.to_datetime(job.finished_at)
    headers = {
        "Elengine-Job": job.id,
        "Elengine-Finished-At": finished_at.isoformat(timespec="seconds"),
        "Elengine-Newer-Job-Failed": str(is_stale).lower(),
        "Last-Modified": format_datetime(finished_at, usegmt=True),
    }
    return JobOutput(gateway, caller, job, headers, is_stale)


def _add_routes(
    path_prefix: str,
    name_prefix: str,
    resolve_output: OutputResolver,
    resolve_report: OutputResolver,
) -> None:
    """Register the result, summary, table and report routes under `path_prefix`."""

    @router.get(f"{path_prefix}/result", name=f"{name_prefix}_result", response_model=AnyResult)
    async def get_result(output: Annotated[JobOutput, Depends(resolve_output)]) -> Response:
        """The result. 404 until it is ready; 409 if the job failed or was cancelled."""
        return await output.build_result_response()

    @router.get(f"{path_prefix}/summary", name=f"{name_prefix}_summary", response_model=Summary)
    async def get_summary(output: Annotated[JobOutput, Depends(resolve_output)]) -> Response:
        """The findings in words, with the main tables."""
        return await output.build_summary_response()

    @router.get(
        f"{path_prefix}/tables/{{table_name}}.csv",
        name=f"{name_prefix}_table",
        response_class=Response,
        responses=build_response_schema("text/csv", "One flat table of the result"),
    )
    async def get_table(
        output: Annotated[JobOutput, Depends(resolve_output)], table_name: str
    ) -> Response:
        return await output.build_table_response(table_name)

    @router.get(
        f"{path_prefix}/report",
        name=f"{name_prefix}_report",
        response_class=Response,
        responses=build_response_schema("text/html", "One self-contained page"),
    )
    async def get_report(output: Annotated[JobOutput, Depends(resolve_report)]) -> Response:
        return await output.build_report_response()


_add_routes("/v1/jobs/{job_id}", "job", _resolve_by_id, _resolve_by_id_or_token)
_add_routes("/v1/labels/{label:path}", "label", _resolve_by_label, _resolve_by_label)
