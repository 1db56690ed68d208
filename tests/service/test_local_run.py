"""Tests of `elengine run` in its own process, against the same command over HTTP."""

import json
import os
import re
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from elengine.core.errors import InvalidData
from elengine.pipeline import get_examples
from service.cli import app
from service.commands import analyses, local_resources, operations
from service.commands.console import CommandError
from tests.support.deployment import ROOT

COX_CSV = "time,event,age,arm\n" + "".join(
    f"{1 + row * 37 % 101},{int(row % 4 > 0)},{40 + row * 7 % 31},{'ab'[row % 3 > 0]}\n"
    for row in range(60)
)
COX_ANALYSIS = {
    "kind": "transformation_model",
    "outcome": {"time": "time", "event": "event"},
    "covariates": "age + arm",
}
# Each takes from 10 ms to half a second to import. Import them inside the function that needs them.
HEAVY_MODULES = {
    *("celery", "chardet", "clevercsv", "fastapi", "formulaic", "httpx", "jinja2", "matplotlib"),
    *("pandas", "sqlalchemy", "scipy.integrate", "scipy.interpolate", "scipy.optimize"),
    *("scipy.sparse", "scipy.stats", "elengine.simulation", "numba.np.arraymath"),
    "pyarrow.parquet",
}


@pytest.fixture
def job_files(tmp_path):
    (tmp_path / "data.csv").write_text(COX_CSV)
    (tmp_path / "analysis.json").write_text(json.dumps(COX_ANALYSIS))
    return [tmp_path / "data.csv", tmp_path / "analysis.json"]


@pytest.fixture
def invoke_run(embedded_service, monkeypatch):
    """Return a function that runs the command in this process, without its global settings."""
    monkeypatch.setattr(analyses, "reduce_startup_time", lambda: None)
    monkeypatch.setattr(operations.logs, "configure_logging", lambda level: None)
    environment = {"ELENGINE_API_KEY": embedded_service.api_key, "ELENGINE_URL": None}
    return lambda *arguments, **variables: CliRunner().invoke(
        app, ["run", *map(str, arguments)], env=environment | variables
    )


def run_process(python_arguments, **variables):
    return subprocess.run(
        [sys.executable, *map(str, python_arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT), "ELENGINE_URL": ""} | variables,
        capture_output=True,
        text=True,
    )


def test_cox_model_imports_no_heavy_module_and_no_other_kind(embedded_service, job_files):
    # The service has filled the kernel cache: the compiler would import more.
    code = (
        "import atexit, sys; from service.cli import main; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    completed_process = run_process(["-c", code, "run", *job_files])

    assert "Cox proportional hazards model" in completed_process.stdout
    modules = set(completed_process.stderr.split())
    assert modules & HEAVY_MODULES == set()
    kinds = {name.split(".")[2] for name in modules if name.startswith("elengine.analyses.")}
    assert kinds == {"transformation_model"}


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_outputs_match_service(embedded_service, invoke_run, job_files, tmp_path, options):
    job_files[1].write_text(json.dumps(COX_ANALYSIS | {"diagnostics": {}}))
    outputs = []
    for name, url_options in [("local", []), ("remote", ["--url", embedded_service.url])]:
        directory = tmp_path / name
        directory.mkdir()
        file_options = ["--tables", directory] if options else ["--report", directory / "report"]
        result = invoke_run(*job_files, *options, *file_options, *url_options)
        assert result.exit_code == 0, result.exception
        files = {
            path.name: re.sub(r"\d+ \w+ \d{4}, \d\d:\d\d UTC", "", path.read_text())
            for path in directory.iterdir()
        }
        outputs.append((result.stdout, files))

    assert all(outputs[0])
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        ({}, []),
        (COX_ANALYSIS | {"covariates": "weight"}, []),
        (COX_ANALYSIS | {"outcome": {"time": "arm", "event": "event"}}, []),
        (COX_ANALYSIS | {"unknown": 1}, []),
        (COX_ANALYSIS, ["--label", "x" * 201]),
        (COX_ANALYSIS, ["--read", "decimal=dot"]),
        (COX_ANALYSIS, ["--read", "format=parquet"]),
    ],
)
def test_errors_match_service(embedded_service, invoke_run, job_files, analysis, options):
    job_files[1].write_text(json.dumps(analysis))

    local_error = invoke_run(*job_files, *options).exception
    remote_error = invoke_run(*job_files, *options, "--url", embedded_service.url).exception

    assert isinstance(local_error, CommandError)
    assert str(local_error) == str(remote_error)


def test_unknown_read_option_is_named_locally_and_by_service(
    embedded_service, invoke_run, job_files
):
    job_files[1].write_text(json.dumps(COX_ANALYSIS))

    for url_options in ([], ["--url", embedded_service.url]):
        error = invoke_run(*job_files, "--read", "decimals=comma", *url_options).exception

        assert "decimals" in str(error)
        assert "[invalid_specification]" in str(error)


@pytest.mark.parametrize(
    "variable", ["MAX_UPLOAD_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_FORMULA_CHARACTERS"]
)
def test_size_limits_apply(invoke_run, job_files, variable):
    error = invoke_run(*job_files, **{f"ELENGINE_{variable}": "3"}).exception

    assert re.search(r"(limit of|at most) 3 ", str(error))


def test_time_limit_stops_job(tmp_path):
    simulation = {**get_examples()["simulation"].analysis, "runs": 20_000}
    (analysis_path := tmp_path / "analysis.json").write_text(json.dumps(simulation))
    completed_process = run_process(
        ["-m", "service", "run", analysis_path],
        ELENGINE_MAX_JOB_SECONDS="0.1",
    )

    assert completed_process.returncode == 1
    assert "(ELENGINE_MAX_JOB_SECONDS). [limit_exceeded]" in completed_process.stderr


def get_item_and_pid(item):
    time.sleep(0.001)
    if item == 9:
        raise InvalidData("Item 9 is invalid.")
    return item, os.getpid()


def test_long_map_keeps_order_and_refusals_across_processes(monkeypatch):
    for name in ("MIN_TIMING_SECONDS", "MIN_PARALLEL_SECONDS", "TARGET_CHUNK_SECONDS"):
        monkeypatch.setattr(local_resources, name, 0)
    results = local_resources.map_in_processes(2, get_item_and_pid, range(10))

    items, pids = zip(*(next(results) for _ in range(9)), strict=True)

    assert items == tuple(range(9))
    assert pids[0] == os.getpid() != pids[-1]
    with pytest.raises(InvalidData, match="Item 9"):
        next(results)
