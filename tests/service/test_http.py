"""HTTP details: query parameters, Prefer, Allow, a proxy's path prefix, and webhook delivery."""

import re

import httpx
import pytest

from service.client import Client
from tests.support.deployment import (
    ROOT,
    ExecutableNotFoundError,
    ManagedProcess,
    find_executable,
    find_free_port,
    wait_until,
)
from tests.support.http_helpers import (
    CSV_HEADERS,
    SURVIVAL_ANALYSIS,
    VALID_JOB,
    WARD_DATA,
    assert_problem,
    run_batch,
    run_job,
    to_csv,
)

NGINX_TEMPLATE = """
daemon off; master_process off; pid nginx.pid; error_log stderr info;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    {server_block}
}}
"""


@pytest.mark.parametrize(
    ("method", "url", "expected_text"),
    [
        ("GET", "/v1/jobs?staus=failed", "'staus'; this route takes batch, created_after, "),
        ("GET", "/v1/jobs?status=failed&status=queued", "'status' only once"),
        (
            "GET",
            "/v1/batches?status=failed",
            "'status'; this route takes created_after, created_before, cursor, limit.",
        ),
        ("POST", "/v1/jobs?wait=10", "'wait'; this route takes none"),
        ("POST", "/v1/datasets?seperator=tab", "'seperator'"),
        ("DELETE", "/v1/jobs/job_1?dry_run=true", "'dry_run'"),
        ("GET", "/v1/labels/ward/result?format=csv", "'format'"),
    ],
)
def test_unknown_query_parameter_is_refused(embedded_service, method, url, expected_text):
    response = embedded_service.create_http_client().request(method, url, json=VALID_JOB)

    assert expected_text in assert_problem(response, 422, "invalid_specification")["detail"]


@pytest.mark.parametrize(
    ("lines", "expected_status"),
    [
        (["respond-async", "wait=60"], 200),
        (['handling=lenient, Wait = "60"'], 200),
        (["wait=0", "wait=60"], 202),
        (['note="a, wait=60"', "no-wait=60"], 202),
    ],
)
def test_first_wait_preference_of_any_line_applies(embedded_service, lines, expected_status):
    response = embedded_service.create_http_client().post(
        "/v1/jobs", json=VALID_JOB, headers=[("Prefer", line) for line in lines]
    )

    assert response.status_code == expected_status


@pytest.mark.parametrize(
    ("path", "expected_methods"),
    [
        ("/v1/jobs", "GET, HEAD, POST"),
        ("/v1/datasets/dataset_1", "DELETE, GET, HEAD"),
        ("/v1/jobs/job_1/cancel", "POST"),
        ("/docs", "GET, HEAD"),
    ],
)
def test_allow_header_lists_every_method(embedded_service, path, expected_methods):
    response = embedded_service.create_http_client().put(path)

    assert_problem(response, 405, "method_not_allowed")
    assert response.headers["allow"] == expected_methods


@pytest.fixture
def start_nginx(tmp_path, certificate):
    """Yield a function that runs the server block of docs/operations.md in front of a URL."""
    processes = []

    def start_process(upstream_url):
        try:
            command = [find_executable("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        except ExecutableNotFoundError as error:
            pytest.skip(str(error))
        port, document = find_free_port(), (ROOT / "docs/operations.md").read_text()
        server_block = re.search(r"```nginx\n(.*?)```", document, re.DOTALL)[1]
        for documented_value, value in {
            "443": f"127.0.0.1:{port}",
            "/etc/ssl/elengine.pem": certificate.path,
            "/etc/ssl/elengine.key": certificate.key_path,
            "http://127.0.0.1:8000": upstream_url,
        }.items():
            server_block = server_block.replace(documented_value, str(value), 1)
        (tmp_path / "nginx.conf").write_text(NGINX_TEMPLATE.format(server_block=server_block))
        url, context = f"https://127.0.0.1:{port}", certificate.create_client_context()
        process = ManagedProcess(
            command,
            tmp_path / "error.log",
            lambda _: httpx.get(url, verify=context, trust_env=False),
        )
        processes.append(process)
        process.start()
        return httpx.Client(base_url=url, verify=context, trust_env=False, timeout=60)

    yield start_process
    for process in processes:
        process.close()


def test_links_work_behind_nginx_with_a_path_prefix(proxied_service, start_nginx):
    with start_nginx(proxied_service.url) as proxy:
        proxy.headers["Authorization"] = f"Bearer {proxied_service.api_key}"
        upload = proxy.post("/elengine/v1/datasets", content=to_csv(WARD_DATA), headers=CSV_HEADERS)
        job = run_job(proxy, path="/elengine/v1/jobs")
        job_response = proxy.post("/elengine/v1/jobs", json=VALID_JOB)
        batch_response = proxy.post("/elengine/v1/batches", json={"jobs": [VALID_JOB]})
        table_links = job["links"].pop("tables")
        documentation_links = re.findall(
            r"""(?:href=|src=|url: )["']([^"']+)""", proxy.get("/elengine/docs").text
        )
        links = [
            *(response.headers["location"] for response in (upload, job_response, batch_response)),
            *job["links"].values(),
            *table_links.values(),
            *batch_response.json()["links"].values(),
            proxy.get("/elengine/v1/jobs?limit=1").json()["next"],
            *documentation_links,
        ]

        assert "/elengine/openapi.json" in documentation_links
        assert {link: proxy.get(link).status_code for link in links} == dict.fromkeys(links, 200)
        assert proxy.get("/elengine/openapi.json").json()["servers"] == [{"url": "/elengine"}]
        assert proxy.put("/elengine/v1/jobs").headers["allow"] == "GET, HEAD, POST"
        del proxy.headers["Authorization"]
        assert proxy.get(job["links"]["report"]).status_code == 200


@pytest.mark.parametrize("prefix", ["", "/elengine"])
def test_client_follows_links_with_or_without_the_root_path(proxied_service, prefix):
    with Client(proxied_service.url + prefix, proxied_service.api_key) as client:
        result = client.analyze(WARD_DATA, SURVIVAL_ANALYSIS)

    assert result["parameters"][0]["estimate"] == pytest.approx(3 / 4)


def test_documented_nginx_block_logs_no_token(start_nginx, tmp_path):
    # With the gateway down, nginx's default error log has the request line.
    with start_nginx(f"http://127.0.0.1:{find_free_port()}") as proxy:
        response = proxy.get("/elengine/v1/jobs/job_1/report?token=SECRET-TOKEN")

    assert response.status_code == 502
    assert not any("SECRET-TOKEN" in path.read_text() for path in tmp_path.glob("*.log"))


def test_webhook_does_not_wait_behind_slow_ones(proxied_service):
    http_client, receiver = proxied_service.create_http_client(), proxied_service.trusted_receiver
    run_batch(http_client, *[VALID_JOB | {"webhook": f"{receiver.url}/slow"}] * 20)
    wait_until(lambda: "/slow" in receiver.paths)

    job = run_job(http_client, VALID_JOB | {"webhook": f"{receiver.url}/fast"})

    # It is trusted only through SSL_CERT_FILE.
    wait_until(lambda: f'"{job["id"]}", "delivered": true' in proxied_service.read_logs())
    assert "no response within" not in proxied_service.read_logs()
    assert receiver.paths.count("/slow") <= 8
    receiver.release_event.set()
    wait_until(lambda: receiver.paths.count("/slow") == 20)


def test_untrusted_webhook_certificate_is_logged_as_the_cause(proxied_service):
    receiver = proxied_service.untrusted_receiver

    run_job(proxied_service.create_http_client(), VALID_JOB | {"webhook": f"{receiver.url}/SECRET"})

    expected_cause = '"cause": "certificate verification failed: self-signed certificate"'
    wait_until(lambda: expected_cause in proxied_service.read_logs())
    assert receiver.paths == []
    assert "SECRET" not in proxied_service.read_logs()
