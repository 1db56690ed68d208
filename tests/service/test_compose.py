"""Tests of docker-compose.yml as parsed by Compose. They need no Docker engine."""

import os
import shutil
import subprocess

import pytest
import yaml

from tests.support.deployment import ROOT

SECRETS = {"ELENGINE_API_KEY": "key", "POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two"}


@pytest.fixture(scope="module")
def compose_config(tmp_path_factory):
    """Return a function that runs `config` with the Compose plugin or Debian's executable."""
    for command in (["docker", "compose"], ["docker-compose"]):
        version_command = [*command, "version"]
        if (
            shutil.which(command[0])
            and not subprocess.run(version_command, capture_output=True).returncode
        ):
            break
    else:
        pytest.skip("Docker Compose is not installed")
    base_environment = {name: value for name, value in os.environ.items() if name not in SECRETS}
    (empty_env_file := tmp_path_factory.mktemp("compose") / "empty").touch()
    command += ["--env-file", empty_env_file, "config"]
    return lambda secrets: subprocess.run(
        command, cwd=ROOT, env=base_environment | secrets, capture_output=True, text=True
    )


def test_only_gateway_publishes_ports_and_all_have_health_checks_and_volumes(compose_config):
    completed_process = compose_config(SECRETS)
    assert completed_process.returncode == 0, completed_process.stderr

    services = yaml.safe_load(completed_process.stdout)["services"]
    assert set(services) == {"gateway", "worker", "redis", "postgres"}
    assert [name for name, service in services.items() if service.get("ports")] == ["gateway"]
    assert all(service["healthcheck"] and service["volumes"] for service in services.values())


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(compose_config, secret):
    completed_process = compose_config(
        {name: value for name, value in SECRETS.items() if name != secret}
    )

    assert completed_process.returncode != 0
    assert f"set {secret}" in completed_process.stderr
