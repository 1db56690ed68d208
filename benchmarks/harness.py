"""Time elengine and a baseline on the same data in one run, and compare their outputs."""

import io
import json
import math
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table
from tests.support.deployment import Deployment
from tests.support.process_memory import read_memory_megabytes

# Fast calls are repeated for this long and the minimum is reported, for baselines and elengine
# alike.
MIN_TOTAL_SECONDS = 1.0
# Each process of a service is slow at first, while it touches new memory.
SERVICE_RUN_COUNT = 5

R_TIMING_TEMPLATE = """
suppressMessages({{ {libraries} }})
data <- read.csv("{path}")
{setup}
run_benchmark <- function() {{ {work} }}
best <- Inf; total_seconds <- 0; run_count <- 0
while (total_seconds < {repeat_seconds} || run_count < {min_run_count}) {{
  run_count <- run_count + 1
  start <- Sys.time()
  invisible(capture.output(output <- suppressWarnings(run_benchmark())))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  best <- min(best, seconds); total_seconds <- total_seconds + seconds
}}
cat("\\n", sprintf("%.17g", c(best, as.numeric(output))))
"""


class BaselineNotInstalledError(Exception):
    """The baseline implementation is not installed."""


@dataclass(frozen=True)
class Timing:
    """The elapsed time of a call, with its return value."""

    seconds: float
    output: Any


@dataclass(frozen=True)
class BenchmarkResult:
    """One row of the printed table. Without a baseline, `target` is a free-text guideline."""

    name: str
    row_count: int
    seconds: float
    baseline_name: str = ""
    baseline_seconds: float | None = None
    target: str = ""
    note: str = ""


def time_call(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """Return the wall time of one call of `function`, and its output."""
    start_time = time.perf_counter()
    output = function(*arguments)
    return time.perf_counter() - start_time, output


def measure_best_time(function: Callable[[], Any], min_run_count: int = 2) -> Timing:
    """Return the best time of at least `min_run_count` calls that total `MIN_TOTAL_SECONDS`."""
    best_seconds, total_seconds, output = math.inf, 0.0, None
    run_count = 0
    while total_seconds < MIN_TOTAL_SECONDS or run_count < min_run_count:
        run_count += 1
        seconds, output = time_call(function)
        best_seconds, total_seconds = min(best_seconds, seconds), total_seconds + seconds
    return Timing(best_seconds, output)


def time_engine(data: Any, spec: Mapping[str, Any]) -> Timing:
    """Time the span of `compute_seconds`: from the in-memory table to the typed result."""
    table, analysis = to_table(data), pipeline.parse_specification(spec)
    return measure_best_time(lambda: pipeline.run_analysis(analysis, Frame(table), None))


def time_worker(data: Any, spec: Mapping[str, Any]) -> Timing:
    """Return the best `compute_seconds` of repeated jobs on a service, with the result's JSON."""
    with Deployment("embedded", workers=1) as service:
        path = service.temp_directory / "data.parquet"
        pq.write_table(to_table(data), path)
        request = {"dataset": service.create_client().upload(path)["id"], "analysis": spec}
        http_client, jobs = service.create_http_client(), []
        measure_best_time(
            lambda: jobs.append(
                http_client.post("/v1/jobs", json=request, headers={"Prefer": "wait=60"}).json()
            ),
            SERVICE_RUN_COUNT,
        )
    return Timing(min(job["compute_seconds"] for job in jobs), jobs[0]["result"])


def time_r(
    data: Any, packages: Sequence[str], r_code: str, setup: str = "", min_run_count: int = 1
) -> Timing:
    """Time `r_code` with `data` already loaded. Its value, a numeric vector, is the output."""
    for package in packages:
        check_code = f"quit(status = !nzchar(system.file(package = {json.dumps(package)})))"
        if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", check_code]).returncode:
            raise BaselineNotInstalledError(f"R {package}")
    with tempfile.TemporaryDirectory() as directory:
        data_path, script_path = Path(directory, "data.csv"), Path(directory, "peer.R")
        pd.DataFrame(data).to_csv(data_path, index=False)
        libraries = "; ".join(f"library({package})" for package in packages)
        script_path.write_text(
            R_TIMING_TEMPLATE.format(
                libraries=libraries,
                path=data_path.as_posix(),
                setup=setup,
                work=r_code,
                repeat_seconds=MIN_TOTAL_SECONDS,
                min_run_count=min_run_count,
            )
        )
        stdout = subprocess.run(["Rscript", script_path], stdout=subprocess.PIPE, check=True).stdout
    numbers = np.genfromtxt(io.BytesIO(stdout.splitlines()[-1]), ndmin=1)
    return Timing(float(numbers[0]), numbers[1:])


def compare_with_baseline(
    name: str,
    row_count: int,
    engine_timing: Timing,
    engine_output: Any,
    baseline_name: str,
    time_baseline: Callable[[], Timing],
    target_speedup: float,
    rtol: float,
) -> BenchmarkResult:
    """Time the baseline and return a result; fail unless the outputs agree within `rtol`."""
    try:
        baseline_timing = time_baseline()
    except BaselineNotInstalledError as error:
        return BenchmarkResult(
            name,
            row_count,
            engine_timing.seconds,
            baseline_name,
            None,
            f"{target_speedup:g}×",
            f"{error} not found",
        )
    np.testing.assert_allclose(
        baseline_timing.output, engine_output, rtol=rtol, err_msg=f"{name} against {baseline_name}"
    )
    note = (
        "" if baseline_timing.seconds / engine_timing.seconds >= target_speedup else "below target"
    )
    return BenchmarkResult(
        name,
        row_count,
        engine_timing.seconds,
        baseline_name,
        baseline_timing.seconds,
        f"{target_speedup:g}×",
        note,
    )


def measure_peak_megabytes(function: Callable[[], Any]) -> float:
    """Return the peak RSS of a new process that calls `function`, which must be picklable."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_run_and_read_peak_megabytes, function).result()


def _run_and_read_peak_megabytes(function: Callable[[], Any]) -> float:
    function()
    # getrusage would include the peak of the parent, from before the exec.
    return read_memory_megabytes("VmHWM")
