"""The published OpenAPI schema is current, and the service conforms to it."""

import json
import re
import subprocess
import sys

import yaml

from service.app import create_app
from tests.support.deployment import ROOT, Deployment
from tests.support.http_helpers import VALID_JOB, run_batch, run_job, upload_dataset

SCHEMATHESIS_CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


def test_openapi_yaml_is_current():
    published_schema = yaml.load((ROOT / "openapi.yaml").read_text(), yaml.CSafeLoader)

    assert published_schema == json.loads(json.dumps(create_app(None).openapi())), (
        "run make openapi"
    )


def test_generated_requests_cause_no_500_or_schema_violation(tmp_path):
    with Deployment("embedded", max_job_seconds=2) as service:
        http_client = service.create_http_client()
        path_parameters = {
            "job_id": run_job(http_client, VALID_JOB | {"label": "ward"})["id"],
            "label": "ward",
        }
        path_parameters |= {
            "dataset_id": upload_dataset(http_client),
            "batch_id": run_batch(http_client, VALID_JOB)["id"],
        }
        path_parameters |= {"table_name": "parameters"}
        # GET requests use existing resources, so that success responses are validated too.
        parameters = ", ".join(
            f'"path.{name}" = "{value}"' for name, value in path_parameters.items()
        )
        (tmp_path / "schemathesis.toml").write_text(
            f'[[operations]]\ninclude-method = "GET"\nparameters = {{ {parameters} }}\n'
        )
        command = [sys.executable, "-m", "schemathesis.cli", "run", ROOT / "openapi.yaml"]
        command += [
            "--url",
            service.url,
            "--checks",
            SCHEMATHESIS_CHECKS,
            "--seed",
            "1",
            "--max-examples",
            "15",
        ]
        command += ["--phases", "examples,fuzzing", "--suppress-health-check", "all", "--no-color"]
        command += [
            "--header",
            f"Authorization: Bearer {service.api_key}",
            "--header",
            "Prefer: wait=10",
        ]
        completed_process = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=600
        )

        assert completed_process.returncode == 0, (
            completed_process.stdout + completed_process.stderr
        )
        assert "job_crashed" not in service.read_logs()


def test_component_names_have_no_module_path():
    """Two classes with one name both get their module's path, which renames a client's types."""
    assert not re.findall(r"schemas/\w*__\w*", (ROOT / "openapi.yaml").read_text())
