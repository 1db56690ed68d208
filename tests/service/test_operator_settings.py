"""A deployment with low limits, webhook hosts, a short retention and no configured key."""

import gzip
import json
import stat
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from tests.support.deployment import Deployment, wait_until
from tests.support.gateway_clients import WEBHOOK_SECRET
from tests.support.http_helpers import (
    CSV_HEADERS,
    LONG_RUNNING_JOB,
    SURVIVAL_ANALYSIS,
    VALID_JOB,
    assert_problem,
    make_unique_id,
    run_job,
    to_csv,
    upload_dataset,
)


class WebhookHandler(BaseHTTPRequestHandler):
    """A handler that responds to the first request with a redirect, and later ones with 204."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.calls.append((self.path, body, dict(self.headers)))
        self.send_response(307 if len(self.server.calls) == 1 else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()


@pytest.fixture(scope="module")
def webhook_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.calls = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def strict_service(webhook_server):
    """Yield a deployment with low limits, a short retention and no configured API key."""
    with Deployment(
        "embedded",
        workers=1,
        api_key="",
        max_upload_bytes=20_000,
        max_rows=100,
        max_batch_jobs=6,
        max_queued_jobs=5,
        max_subgroups=3,
        link_seconds=1,
        retention_days=5 / 86_400,
        webhook_hosts=f"127.0.0.1:{webhook_server.server_port}",
        webhook_secret=WEBHOOK_SECRET,
    ) as service:
        service.api_key = (service.data_dir / "api-key").read_text().strip()
        yield service


def test_first_start_creates_api_key_and_logs_its_path(strict_service):
    assert str(strict_service.data_dir / "api-key") in strict_service.gateway.read_output()
    assert strict_service.api_key not in strict_service.gateway.read_output()
    assert stat.S_IMODE((strict_service.data_dir / "api-key").stat().st_mode) == 0o600
    assert strict_service.create_http_client().get("/v1/jobs").is_success


def test_oversized_input_returns_413_with_the_limit(strict_service):
    http_client, oversized_csv = (
        strict_service.create_http_client(),
        to_csv({"time": [1] * 20_000}).encode(),
    )
    for response, limit in [
        (
            http_client.post("/v1/datasets", content=oversized_csv, headers=CSV_HEADERS),
            "20,000 bytes",
        ),
        (
            http_client.post("/v1/datasets", content=iter([oversized_csv]), headers=CSV_HEADERS),
            "20,000 bytes",
        ),
        (
            http_client.post("/v1/datasets", files={"file": ("a.csv", oversized_csv)}),
            "20,000 bytes",
        ),
        (http_client.post("/v1/datasets", content=gzip.compress(oversized_csv)), "20,000 bytes"),
        (
            http_client.post("/v1/datasets", content=oversized_csv[:505], headers=CSV_HEADERS),
            "100 rows",
        ),
        (http_client.post("/v1/jobs", json=VALID_JOB | {"data": {"time": [1] * 101}}), "100 rows"),
        (
            http_client.post(
                "/v1/jobs", json=VALID_JOB | {"analysis": SURVIVAL_ANALYSIS | {"by": "patient"}}
            ),
            "is 3",
        ),
        (http_client.post("/v1/batches", json={"jobs": [VALID_JOB] * 7}), "6 jobs"),
    ]:
        assert limit in assert_problem(response, 413, "too_large")["detail"]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_oversized_body_fails_its_label_up_to_twice_the_limit(strict_service, is_chunked):
    http_client = strict_service.create_http_client()
    for cell_count, expected_statuses in [(10_000, ["refused"]), (1_000_000, [])]:
        label = make_unique_id()
        body = json.dumps(VALID_JOB | {"data": {"time": [1] * cell_count}, "label": label}).encode()

        response = http_client.post("/v1/jobs", content=iter([body]) if is_chunked else body)

        assert "20,000 bytes" in assert_problem(response, 413, "too_large")["detail"]
        labels = http_client.get("/v1/labels").json()["items"]
        assert [item["status"] for item in labels if item["label"] == label] == expected_statuses


def test_full_queue_returns_429_with_retry_after(strict_service):
    http_client = strict_service.create_http_client()
    batch = http_client.post("/v1/batches", json={"jobs": [LONG_RUNNING_JOB] * 5}).json()
    wait_until(lambda: http_client.get(batch["links"]["self"]).json()["counts"]["queued"] == 4)
    response = http_client.post("/v1/batches", json={"jobs": [VALID_JOB] * 2})
    http_client.delete(batch["links"]["self"])

    assert_problem(response, 429, "too_many_jobs")
    assert int(response.headers["retry-after"]) > 0


def test_webhook_is_signed_and_retried_and_ignores_redirects(strict_service, webhook_server):
    webhook_url = f"http://127.0.0.1:{webhook_server.server_port}/hook"
    job = run_job(strict_service.create_http_client(), VALID_JOB | {"webhook": webhook_url})
    wait_until(lambda: len(webhook_server.calls) == 2)

    for path, body, headers in webhook_server.calls:
        assert path == "/hook"
        message = Webhook(WEBHOOK_SECRET).verify(body, headers)
        assert message == {"id": job["id"], "status": "succeeded"}


def test_webhook_host_outside_allowlist_is_rejected(
    strict_service, embedded_service, webhook_server
):
    port = webhook_server.server_port
    for service, webhook_url in [
        (embedded_service, f"http://127.0.0.1:{port}/hook"),
        (strict_service, f"http://localhost:{port}/hook"),
        (strict_service, f"http://127.0.0.1:{port}@localhost:{port}/hook"),
        (strict_service, f"ftp://127.0.0.1:{port}/hook"),
        (strict_service, f"{embedded_service.url}/health/live"),
    ]:
        response = service.create_http_client().post(
            "/v1/jobs", json=VALID_JOB | {"webhook": webhook_url}
        )
        assert (
            assert_problem(response, 422, "invalid_specification")["errors"][0]["pointer"]
            == "/webhook"
        )


def test_signed_links_expire_and_retention_deletes_data(strict_service):
    http_client = strict_service.create_http_client()
    dataset_id = upload_dataset(http_client)
    job = run_job(http_client, {"dataset": dataset_id, "analysis": SURVIVAL_ANALYSIS})

    wait_until(
        lambda: http_client.get(f"/v1/datasets/{dataset_id}").status_code == 404, poll_interval=0.2
    )
    assert_problem(http_client.get(job["links"]["self"]), 404, "not_found")
    assert_problem(
        strict_service.create_http_client(key="").get(job["links"]["report"]),
        401,
        "unauthenticated",
    )
    wait_until(lambda: not list((strict_service.data_dir / "files").iterdir()))
