"""Benchmarks of the cumulative incidence, its curves and Gray's test."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import (
    BenchmarkResult,
    compare_with_baseline,
    measure_peak_megabytes,
    time_engine,
    time_r,
)

ROW_COUNT, COVARIATE_COUNT = 10**5, 8
CODES = {"column": "status", "event_values": [1], "competing_values": [2], "censored_values": [0]}
OUTCOME = {"time": "time", "event": CODES}


@dataclass(frozen=True)
class Job:
    """A specification, and `r_code` that gives the numbers that `read_output` takes from it."""

    name: str
    spec: Mapping[str, Any]
    read_output: Callable[[Any], Any]
    r_code: str
    target_speedup: float


JOBS = [
    Job(
        "One incidence with its interval",
        {
            "kind": "functional",
            "outcome": OUTCOME,
            "parameters": [{"type": "cumulative_incidence", "at": 1}],
        },
        lambda result: result.parameters[0].estimate,
        "timepoints(cuminc(data$time, data$status), 1)$est[1]",
        5,
    ),
    Job(
        "Both incidence curves with limits",
        {"kind": "survival_curve", "outcome": OUTCOME},
        lambda result: [
            result.incidence_curve.estimate[-1],
            result.competing_incidence_curve.estimate[-1],
        ],
        "sapply(cuminc(data$time, data$status), function(curve) max(curve$est))",
        2,
    ),
    Job(
        "Gray's test, with the groups' curves",
        {"kind": "comparison", "outcome": OUTCOME, "group": "arm", "parameter": {"type": "gray"}},
        lambda result: result.test.statistic,
        "cuminc(data$time, data$status, data$arm)$Tests[1, 1]",
        2,
    ),
]


def make_competing_data(row_count: int) -> dict[str, np.ndarray]:
    """Return two exponential causes on two arms, without ties. About 30% are censored."""
    rng = np.random.default_rng(row_count)
    arm, covariates = rng.integers(0, 2, row_count), rng.normal(size=(COVARIATE_COUNT, row_count))
    scales = [np.full(row_count, 2.5), (1.6 + arm / 5) * np.exp(covariates[0] / 5), 2.5 + arm / 5]
    times = rng.exponential(scales)
    columns = {f"x{index}": values for index, values in enumerate(covariates)}
    return {"time": times.min(axis=0), "status": times.argmin(axis=0), "arm": arm, **columns}


def run_benchmarks() -> Iterator[BenchmarkResult]:
    data, large_data = make_competing_data(ROW_COUNT), make_competing_data(10**6)
    for job in JOBS:
        timing = time_engine(data, job.spec)
        yield compare_with_baseline(
            job.name,
            ROW_COUNT,
            timing,
            job.read_output(timing.output),
            "cmprsk",
            partial(time_r, data, ["cmprsk"], job.r_code),
            job.target_speedup,
            1e-6,
        )
        seconds = time_engine(large_data, job.spec).seconds
        megabytes = measure_peak_megabytes(partial(run_million_rows, job.spec))
        note = f"{seconds / timing.seconds:.1f}× the time; {megabytes:.0f} MB"
        yield BenchmarkResult(job.name, 10**6, seconds, target="12× the time; 2 GB", note=note)


def run_million_rows(spec: Mapping[str, Any]) -> None:
    time_engine(make_competing_data(10**6), spec)
