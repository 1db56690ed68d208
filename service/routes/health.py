"""Health check and metrics routes."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from service import metrics
from service.gateway import GatewayDependency, MetricsCaller
from service.routes.openapi import build_response_schema
from service.schemas import Health, Readiness
from worker.dispatch.base import QUEUE_NAMES
from worker.store import jobs

router = APIRouter(tags=["health"])


@router.get("/health/live", name="live")
async def get_liveness() -> Health:
    return Health()


@router.get("/health/ready", name="ready")
async def get_readiness(gateway: GatewayDependency) -> Readiness:
    """200 if the database and the storage accept a write; otherwise 503, within 5 seconds."""
    return Readiness(broker=await gateway.readiness_checker.check_dependencies())


@router.get(
    "/metrics",
    response_class=Response,
    responses=build_response_schema("text/plain", "For Prometheus"),
)
def read_metrics(gateway: GatewayDependency, caller: MetricsCaller) -> Response:
    counts = jobs.count_active_jobs(gateway.store)
    for queue_name in QUEUE_NAMES:
        for status in jobs.ACTIVE_STATUSES:
            metrics.ACTIVE_JOBS.labels(queue_name, status).set(counts.get((queue_name, status), 0))
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
