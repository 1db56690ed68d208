"""Prometheus metrics. No label contains an id, an owner or user-supplied text."""

from prometheus_client import Counter, Gauge, Histogram

REQUEST_COUNT = Counter("elengine_requests", "HTTP requests", ["route", "status"])
REQUEST_SECONDS = Histogram("elengine_request_seconds", "Time to answer", ["route"])
ACTIVE_JOBS = Gauge(
    "elengine_jobs", "Jobs now queued or running, in the whole store", ["lane", "status"]
)
