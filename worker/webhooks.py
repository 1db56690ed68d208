"""Job completion webhooks, signed according to the Standard Webhooks specification."""

import asyncio
import json
import re
import ssl
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import httpx
from anyio import CapacityLimiter, to_thread
from standardwebhooks import Webhook

from worker import logs
from worker.settings import Settings
from worker.store import Store, deliveries
from worker.store.database import Record

RETRY_DELAYS_SECONDS = (1, 5, 30, 120, 600, 3_600, 4 * 3_600, 12 * 3_600)
# For a whole attempt, from name resolution to the response's last header.
TIMEOUT_SECONDS = 10
POLL_INTERVAL_SECONDS = 0.25
# Concurrent deliveries. A slow receiver fills only its own quota.
MAX_DELIVERIES_PER_URL, MAX_DELIVERIES_PER_ORIGIN, MAX_DELIVERIES = 8, 64, 512
MAX_DATABASE_THREADS = 2

_ORIGIN_END_PATTERN = re.compile(r"(?<=[^:/][/?#])")


def is_url_allowed(settings: Settings, webhook_url: str) -> bool:
    """Return whether the host of `webhook_url`, alone or with its port, is allowlisted."""
    try:
        url = httpx.URL(webhook_url)  # the same parser that sends the request
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
        matching_hosts = {url.host, f"{url.host}:{port}"} & set(settings.webhook_hosts)
    except httpx.InvalidURL, ValueError:
        return False
    return bool(matching_hosts) and url.scheme in ("http", "https") and not url.userinfo


def deliver_due_webhooks(store: Store) -> None:
    """Deliver webhooks until none is due or in flight, and reschedule failed deliveries."""
    if deliveries.list_due_deliveries(store, 1, [], []):
        asyncio.run(_deliver_until_idle(store))


async def _deliver_until_idle(store: Store) -> None:
    client = httpx.AsyncClient(
        verify=httpx.create_ssl_context(),  # reads SSL_CERT_FILE and SSL_CERT_DIR
        trust_env=False,  # no proxy from the environment
        follow_redirects=False,
        timeout=None,
        limits=httpx.Limits(max_connections=None),
    )
    limiter = CapacityLimiter(MAX_DATABASE_THREADS)
    urls_by_task: dict[asyncio.Task[None], str] = {}
    async with client:
        while True:
            claim_jobs = partial(_claim_within_quotas, store, list(urls_by_task.values()))
            claimed_jobs = await to_thread.run_sync(claim_jobs, limiter=limiter)
            for job in claimed_jobs:
                task = asyncio.create_task(_deliver_webhook(store, client, limiter, job))
                urls_by_task[task] = job.webhook
            if not urls_by_task:
                return
            finished_tasks, _ = await asyncio.wait(
                urls_by_task,
                timeout=0 if claimed_jobs else POLL_INTERVAL_SECONDS,
                return_when=asyncio.FIRST_COMPLETED,
            )
            for task in finished_tasks:
                del urls_by_task[task]
                task.result()


def _claim_within_quotas(store: Store, active_urls: list[str]) -> Sequence[Record]:
    """Claim the due deliveries that the concurrency limits admit alongside `active_urls`."""
    url_counts, origin_counts = Counter(active_urls), Counter(map(_get_origin_prefix, active_urls))
    due_rows = deliveries.list_due_deliveries(
        store,
        min(MAX_DELIVERIES_PER_ORIGIN, MAX_DELIVERIES - len(active_urls)),
        [url for url, count in url_counts.items() if count >= MAX_DELIVERIES_PER_URL],
        [prefix for prefix, count in origin_counts.items() if count >= MAX_DELIVERIES_PER_ORIGIN],
    )
    seqs = []
    for seq, url in due_rows:
        prefix = _get_origin_prefix(url)
        if (
            url_counts[url] < MAX_DELIVERIES_PER_URL
            and origin_counts[prefix] < MAX_DELIVERIES_PER_ORIGIN
        ):
            url_counts[url] += 1
            origin_counts[prefix] += 1
            seqs.append(seq)
    return deliveries.claim_deliveries(store, seqs, 4 * TIMEOUT_SECONDS) if seqs else []


def _get_origin_prefix(url: str) -> str:
    """Return `url` up to and including the delimiter after its host and port."""
    return _ORIGIN_END_PATTERN.split(url, maxsplit=1)[0]


async def _deliver_webhook(
    store: Store, client: httpx.AsyncClient, limiter: CapacityLimiter, job: Record
) -> None:
    allowed = is_url_allowed(store.settings, job.webhook)  # the allowlist may have changed
    cause = await _send_webhook(store.settings, client, job) if allowed else "host not allowed"
    should_retry = allowed and cause and job.webhook_attempts <= len(RETRY_DELAYS_SECONDS)
    delay_seconds = RETRY_DELAYS_SECONDS[job.webhook_attempts - 1] if should_retry else None
    await to_thread.run_sync(
        deliveries.reschedule_delivery, store, job.id, delay_seconds, limiter=limiter
    )
    logs.log_info(
        "webhook", job=job.id, delivered=not cause, attempt=job.webhook_attempts, cause=cause
    )


async def _send_webhook(settings: Settings, client: httpx.AsyncClient, job: Record) -> str | None:
    """Post the status of `job`. Return the cause of a failure, or None on success."""
    assert settings.webhook_secret is not None
    body, now = json.dumps({"id": job.id, "status": job.status}), datetime.now(UTC)
    message_id = f"msg_{job.id}"  # constant across attempts, so receivers can deduplicate
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(settings.webhook_secret.get_secret_value()).sign(
            message_id, now, body
        ),
    }
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            client.stream("POST", job.webhook, content=body, headers=headers) as response,
        ):
            return None if response.is_success else f"HTTP {response.status_code}"
    except TimeoutError:
        return f"no response within {TIMEOUT_SECONDS} seconds"
    except (httpx.HTTPError, OSError) as error:
        return _describe_root_cause(error)


def _describe_root_cause(error: BaseException) -> str:
    """Describe the innermost cause of `error`, without the URL, which may contain a secret."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"certificate verification failed: {error.verify_message}"
    if isinstance(error, OSError) and error.strerror:
        return f"{type(error).__name__}: {error.strerror}"
    inner_error = error.__cause__ or error.__context__
    return _describe_root_cause(inner_error) if inner_error else type(error).__name__
