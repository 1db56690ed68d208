"""Whole processes, start-up included: `elengine run` against Rscript, and the first analysis."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import (
    BaselineNotInstalledError,
    BenchmarkResult,
    Timing,
    compare_with_baseline,
)

ROOT = Path(__file__).parent.parent
ROW_COUNT, REPEAT_COUNT = 1_000, 5
RUN_COMMAND = [sys.executable, "-m", "service", "run"]
DEMO_FILES = [ROOT / "examples/psychiatric_women.csv", ROOT / "examples/psychiatric_mean.json"]
COX_ANALYSIS = {
    "kind": "transformation_model",
    "outcome": {"time": "time", "event": "event"},
    "covariates": "age + bmi + arm",
    "proportional_hazards_test": None,
}
R_SCRIPT = """
library(survival)
fit <- coxph(Surv(time, event) ~ age + bmi + arm, read.csv(commandArgs(TRUE)))
print(summary(fit))
cat(sprintf("%.17g", coef(fit)))
"""


def time_process(command: list, repeat_count: int = 1, **variables: str) -> Timing:
    """Return the best wall time of `repeat_count` runs of `command`, and its standard output."""
    # An installed package has bytecode, so let this checkout have it too.
    environment = os.environ | {"ELENGINE_URL": "", "PYTHONDONTWRITEBYTECODE": ""} | variables
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        process = subprocess.run(
            command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True
        )
        durations.append(time.perf_counter() - start_time)
    return Timing(min(durations), process.stdout)


def benchmark_cox_command(directory: Path) -> BenchmarkResult:
    rng = np.random.default_rng(0)
    age, is_placebo = rng.normal(60, 9, ROW_COUNT).round(), rng.random(ROW_COUNT) < 0.5
    columns = {
        "time": np.ceil(rng.exponential(500 * np.exp(-0.03 * (age - 60) - 0.4 * is_placebo))),
        "event": rng.binomial(1, 0.7, ROW_COUNT),
        "age": age,
        "bmi": rng.normal(26, 3, ROW_COUNT).round(1),
        "arm": np.where(is_placebo, "placebo", "drug"),
    }
    pd.DataFrame(columns).to_csv(data_path := directory / "data.csv", index=False)
    (analysis_path := directory / "analysis.json").write_text(json.dumps(COX_ANALYSIS))
    (script_path := directory / "cox.R").write_text(R_SCRIPT)

    def time_rscript() -> Timing:
        if not shutil.which("Rscript"):
            raise BaselineNotInstalledError("R survival")
        timing = time_process(["Rscript", script_path, data_path], REPEAT_COUNT)
        return Timing(timing.seconds, np.array(timing.output.splitlines()[-1].split(), float))

    command = [*RUN_COMMAND, data_path, analysis_path]
    result = json.loads(time_process([*command, "--json"]).output)
    return compare_with_baseline(
        "`elengine run`, Cox, whole process",
        ROW_COUNT,
        time_process(command, REPEAT_COUNT),
        [coefficient["estimate"] for coefficient in result["coefficients"]],
        "Rscript with read.csv and coxph",
        time_rscript,
        target_speedup=1,
        rtol=1e-5,
    )


def benchmark_first_analysis(directory: Path) -> BenchmarkResult:
    demo_timing = time_process([*RUN_COMMAND, *DEMO_FILES], NUMBA_CACHE_DIR=str(directory / "demo"))
    preload_timing = time_process(
        [sys.executable, "-c", "import worker.preload"], NUMBA_CACHE_DIR=str(directory / "all")
    )
    return BenchmarkResult(
        "The demo's analysis with an empty kernel cache, whole process",
        len(pd.read_csv(DEMO_FILES[0])),
        demo_timing.seconds,
        "Compiling every kernel",
        preload_timing.seconds,
        "4×",
        "" if preload_timing.seconds >= 4 * demo_timing.seconds else "below target",
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    with tempfile.TemporaryDirectory() as directory:
        yield benchmark_cox_command(Path(directory))
        yield benchmark_first_analysis(Path(directory))
