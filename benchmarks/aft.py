"""Benchmarks of accelerated failure time regression against R's emplik."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import elengine
from benchmarks.harness import (
    BenchmarkResult,
    compare_with_baseline,
    measure_best_time,
    measure_peak_megabytes,
    time_engine,
    time_r,
)
from elengine.analyses.aft_model.prepare import prepare_inputs
from elengine.analyses.aft_model.request import AftModelAnalysis
from elengine.analyses.aft_model.run import build_model
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table

ROW_COUNT = 10_000
TRUE_SLOPES = [0.3, -0.4]
METHODS = ["least_squares", "quantile", "buckley_james", "gehan", "log_rank"]
R_SETUP = "x <- cbind(data$x1, data$x2); y <- log(data$time); d <- data$event; b <- c(0.3, -0.4)"
# emplik's EM stops after a fixed number of steps, short of the maximum.
RELATIVE_TOLERANCE = 1e-4

BASELINES: list[tuple[str, str, dict[str, Any]]] = [
    ("WRegTest", "WRegTest(cbind(1, x), y, d, c(1, b))", {"method": "least_squares"}),
    (
        "bjtest",
        "bjtest(y, d, cbind(1, x), c(1, b))",
        {"method": "buckley_james", "score_form": "redistributed"},
    ),
    ("RankRegTest", "RankRegTest(y, d, x, b)", {"method": "gehan"}),
]


def make_sample(row_count: int) -> dict[str, Any]:
    """Return `row_count` lognormal times, a quarter of them censored."""
    rng = np.random.default_rng(row_count)
    x = rng.normal(size=(2, row_count))
    time = np.exp(1 + np.array(TRUE_SLOPES) @ x + 0.7 * rng.normal(size=row_count))
    censoring = rng.lognormal(2.2, 1.5, row_count)
    event = (time <= censoring).astype(int)
    return {"time": np.minimum(time, censoring), "event": event, "x1": x[0], "x2": x[1]}


def make_spec(**options: Any) -> dict[str, Any]:
    outcome = {"time": "time", "event": "event"}
    return {"kind": "aft_model", "outcome": outcome, "covariates": "x1 + x2"} | options


def benchmark_hypothesis_test(
    baseline_name: str, r_call: str, options: dict[str, Any]
) -> Iterator[BenchmarkResult]:
    """Yield timings of one test, without and with estimation.

    The baseline only tests, so the target ratio applies to the test. A job also estimates.
    """
    data, null = (
        make_sample(ROW_COUNT),
        TRUE_SLOPES if options["method"] == "gehan" else [1, *TRUE_SLOPES],
    )
    spec = make_spec(null=null, intervals=False, calibration="chi_square", **options)
    table, analysis = to_table(data), AftModelAnalysis.model_validate(spec)
    engine_timing = measure_best_time(
        lambda: build_model(prepare_inputs(analysis, Frame(table))).compute_statistic(
            np.array(null)
        )
    )
    time_baseline = partial(time_r, data, ["emplik"], f'{r_call}[["-2LLR"]]', R_SETUP)
    name = f"AFT {options['method']}: one test"
    result = compare_with_baseline(
        name,
        ROW_COUNT,
        engine_timing,
        engine_timing.output,
        f"emplik {baseline_name}",
        time_baseline,
        1_000,
        RELATIVE_TOLERANCE,
    )
    yield result
    seconds = time_engine(data, spec).seconds
    yield BenchmarkResult(
        f"{name} and the estimate",
        ROW_COUNT,
        seconds,
        result.baseline_name,
        result.baseline_seconds,
    )


def run_estimation(row_count: int) -> None:
    elengine.analyze(make_sample(row_count), make_spec(null=TRUE_SLOPES, intervals=False))


def run_benchmarks() -> Iterator[BenchmarkResult]:
    for baseline in BASELINES:
        yield from benchmark_hypothesis_test(*baseline)
    for row_count in (100, ROW_COUNT):
        for method in METHODS:
            # By default, least squares gives no intervals if follow-up is short.
            calibration = "chi_square" if method == "least_squares" else "f"
            spec = make_spec(method=method, calibration=calibration)
            seconds = time_engine(make_sample(row_count), spec).seconds
            target = "about 1 s" if method == "least_squares" else "under 10 s"
            yield BenchmarkResult(
                f"AFT {method}: all intervals",
                row_count,
                seconds,
                target=target * (row_count == ROW_COUNT),
            )
    for row_count in (100_000, 1_000_000):
        seconds = time_engine(
            make_sample(row_count), make_spec(null=TRUE_SLOPES, intervals=False)
        ).seconds
        note = (
            f"peak {measure_peak_megabytes(partial(run_estimation, row_count)):.0f} "
            "MB, imports included"
        )
        name = "AFT gehan: one test and the estimate"
        yield BenchmarkResult(name, row_count, seconds, target="linear memory", note=note)
    yield benchmark_covariate_growth()


def benchmark_covariate_growth() -> BenchmarkResult:
    """Time all intervals with 3 and with 30 covariates, of which two have an effect."""
    row_count, rng = 2_000, np.random.default_rng(0)
    data = make_sample(row_count) | {f"x{j}": rng.normal(size=row_count) for j in range(3, 31)}
    formulas = [" + ".join(f"x{j + 1}" for j in range(count)) for count in (3, 30)]
    small, large = (time_engine(data, make_spec(covariates=text)).seconds for text in formulas)
    name = "AFT gehan: all intervals of 30 covariates"
    return BenchmarkResult(name, row_count, large, note=f"{large / small:.1f}× the time of 3")
