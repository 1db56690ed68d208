"""Tests of the `elengine` command, the Python client and the examples in the docs."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

from service.client import Client, ServiceError
from tests.support.deployment import ROOT
from tests.support.http_helpers import (
    FAILING_JOB,
    SURVIVAL_ANALYSIS,
    VALID_JOB,
    WARD_DATA,
    make_unique_id,
    to_csv,
)

DEMO_FILES = [ROOT / "examples/psychiatric_women.csv", ROOT / "examples/psychiatric_mean.json"]


def test_demo_prints_published_values_and_removes_temporary_files(tmp_path):
    report_path = tmp_path / "report.html"
    command = [sys.executable, "-m", "service", "run", *DEMO_FILES, "--report", report_path]
    command.append("--temporary-service")
    with tempfile.TemporaryDirectory() as temp_directory:  # tmp_path is too long for a Unix socket
        environment = {"PYTHONPATH": str(ROOT), "TMPDIR": temp_directory, "HOME": str(tmp_path)}
        completed_process = subprocess.run(
            command, env=environment, cwd=temp_directory, capture_output=True, text=True
        )
        remaining_files = os.listdir(temp_directory)

    assert completed_process.returncode == 0, completed_process.stderr
    for expected_value in ("63.18557", "0.2740571", "0.6006231", "58.78936", "67.81304"):
        assert expected_value in completed_process.stdout
    assert "63.2 (58.8 to 67.8)" in report_path.read_text()
    assert remaining_files == []


def test_run_outputs_json_and_tables_from_running_service(embedded_service, tmp_path):
    completed_process = embedded_service.run_cli(
        "run", *DEMO_FILES, "--url", embedded_service.url, "--json", "--tables", tmp_path
    )

    assert json.loads(completed_process.stdout)["test"]["p_value"] == pytest.approx(0.6006231)
    assert pd.read_csv(tmp_path / "parameters.csv")["estimate"][0] == pytest.approx(63.18557)


def test_report_is_saved_when_stdout_pipe_is_closed(embedded_service, tmp_path):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    report_path = tmp_path / "report.html"
    command = [sys.executable, "-m", "service", "run", *DEMO_FILES, "--url", embedded_service.url]
    subprocess.run(
        [*command, "--report", report_path], env=embedded_service.environment, stdout=write_fd
    )
    os.close(write_fd)

    assert "63.2 (58.8 to 67.8)" in report_path.read_text()


def test_usage_errors_print_one_line_message(embedded_service, tmp_path):
    (invalid_spec_path := tmp_path / "wrong.json").write_text(json.dumps(SURVIVAL_ANALYSIS))
    port = embedded_service.url.rpartition(":")[2]
    for arguments, expected_text in [
        (
            ["run", DEMO_FILES[0], invalid_spec_path, "--url", embedded_service.url],
            "no column 'time'",
        ),
        (["run", tmp_path / "absent.csv", invalid_spec_path], "absent.csv: No such file"),
        (["run", DEMO_FILES[0], DEMO_FILES[0]], "is not JSON"),
        (["serve", "--port", port], "Address already in use. Try another --port"),
        (["worker"], "needs ELENGINE_BROKER_URL"),
    ]:
        completed_process = embedded_service.run_cli(*arguments)

        assert completed_process.returncode == 1
        assert expected_text in completed_process.stderr
        assert len(completed_process.stderr.splitlines()) == 1


def test_batch_prints_one_line_per_job_and_exits_1_on_failure(embedded_service, tmp_path):
    (tmp_path / "ward.csv").write_text(to_csv(WARD_DATA))
    jobs = [
        {"file": "ward.csv", "analysis": SURVIVAL_ANALYSIS},
        FAILING_JOB,
        VALID_JOB | {"label": "a\u2028b"},
    ]
    (file := tmp_path / "jobs.json").write_text(json.dumps(jobs))
    completed_process = embedded_service.run_cli("batch", file, "--url", embedded_service.url)

    statuses = [json.loads(line)["status"] for line in completed_process.stdout.split("\n")[:-1]]
    assert statuses == ["succeeded", "failed", "succeeded"]
    assert (completed_process.returncode, completed_process.stderr.strip()) == (
        1,
        "2 succeeded, 1 failed.",
    )


def test_client_analyzes_dataframe_and_raises_service_error(embedded_service):
    client = embedded_service.create_client()
    result = client.analyze(pd.DataFrame(WARD_DATA), SURVIVAL_ANALYSIS)
    assert result["parameters"][0]["estimate"] == pytest.approx(3 / 4)

    with pytest.raises(ServiceError, match="negative") as error:
        client.analyze(FAILING_JOB["data"], SURVIVAL_ANALYSIS)
    assert error.value.code == "invalid_data"


def test_client_retry_after_lost_response_is_idempotent(embedded_service):
    gateway_client, responses, label = embedded_service.create_http_client(), [], make_unique_id()

    class DropFirstResponseHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            responses.append(
                gateway_client.post(self.path, content=body, headers=dict(self.headers))
            )
            if len(responses) % 2 == 0:
                self.send_response(responses[-1].status_code)
                self.end_headers()
                self.wfile.write(responses[-1].content)

    with HTTPServer(("127.0.0.1", 0), DropFirstResponseHandler) as proxy_server:
        threading.Thread(target=proxy_server.serve_forever, daemon=True).start()
        with Client(
            f"http://127.0.0.1:{proxy_server.server_port}", embedded_service.api_key
        ) as client:
            job = client.submit(SURVIVAL_ANALYSIS, data=WARD_DATA, label=label)
            dataset = client.upload(WARD_DATA)
        proxy_server.shutdown()

    assert len(responses) == 4
    assert responses[2].json()["id"] == dataset["id"]
    jobs = (
        embedded_service.create_http_client()
        .get("/v1/jobs", params={"label": label})
        .json()["items"]
    )
    assert [listed_job["id"] for listed_job in jobs] == [job["id"]]


def extract_code_blocks(page, language):
    """Return the fenced code blocks in `language` from `page` under docs/."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


INTERPRETER_COMMANDS = {"bash": ["bash", "-euc"], "python": [sys.executable, "-c"]}
DOCS_EXAMPLES = [
    (path.name, language)
    for path in sorted((ROOT / "docs").glob("*.md"))
    for language in INTERPRETER_COMMANDS
    if "# prints" in "".join(extract_code_blocks(path.name, language))
]


@pytest.mark.parametrize(("page", "language"), DOCS_EXAMPLES)
def test_docs_examples_run(embedded_service, tmp_path, page, language):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "\n".join(extract_code_blocks(page, language))
    environment = embedded_service.environment | {
        "ELENGINE_URL": embedded_service.url,
        "no_proxy": "127.0.0.1",
    }
    completed_process = subprocess.run(
        [*INTERPRETER_COMMANDS[language], script],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert completed_process.returncode == 0, completed_process.stderr
    expected_outputs = re.findall(r"# prints (.+)", script)
    assert expected_outputs
    for expected_text in expected_outputs:
        assert expected_text in completed_process.stdout
