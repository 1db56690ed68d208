"""Interval-censored regression and comparison, and Cox's constrained likelihood."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import (
    BenchmarkResult,
    Timing,
    compare_with_baseline,
    measure_peak_megabytes,
    time_engine,
    time_r,
)
from benchmarks.transformation import (
    COVARIATE_NAMES,
    FORMULA,
    TRUE_COEFFICIENTS,
    make_cohort,
    make_spec,
)
from tests.support.interval_data import BOUNDS_OUTCOME, censor_at_visits, make_visit_data

ROW_COUNT, LARGE_ROW_COUNT = 10_000, 100_000
MAX_TIME_RATIO = 15
EXACT_FRACTION = 0.3


def make_visit_cohort(row_count: int, exact_fraction: float):
    rng = np.random.default_rng(row_count)
    covariates = rng.standard_normal((row_count, len(COVARIATE_NAMES)))
    covariates[:, 6:] = covariates[:, 6:] > 0
    times = rng.exponential(np.exp(-covariates @ TRUE_COEFFICIENTS))
    columns = dict(zip(COVARIATE_NAMES, covariates.T.copy(), strict=True))
    return columns | censor_at_visits(rng, times, exact_fraction)


def time_interval_fit(row_count: int, exact_fraction: float) -> Timing:
    return time_engine(
        make_visit_cohort(row_count, exact_fraction), make_spec(outcome=BOUNDS_OUTCOME)
    )


def benchmark_interval_fits(exact_fraction: float) -> Iterator[BenchmarkResult]:
    name = "Interval-censored Cox" + f", {exact_fraction:.0%} exact" * bool(exact_fraction)
    timing = time_interval_fit(ROW_COUNT, exact_fraction)
    if exact_fraction:
        yield BenchmarkResult(name, ROW_COUNT, timing.seconds)
    else:
        r_code = f"coef(ic_sp(cbind(lower, upper) ~ {FORMULA}, data))"
        yield compare_with_baseline(
            name,
            ROW_COUNT,
            timing,
            [item.estimate for item in timing.output.coefficients],
            "R icenReg ic_sp, no standard errors",
            partial(time_r, make_visit_cohort(ROW_COUNT, 0), ["icenReg"], r_code),
            20,
            1e-4,
        )
    time_large_fit = partial(time_interval_fit, LARGE_ROW_COUNT, exact_fraction)
    seconds, megabytes = time_large_fit().seconds, measure_peak_megabytes(time_large_fit)
    yield BenchmarkResult(
        name,
        LARGE_ROW_COUNT,
        seconds,
        target=f"1 GB; {MAX_TIME_RATIO}× the time of {ROW_COUNT:,} rows",
        note=f"peak {megabytes:,.0f} MB; {seconds / timing.seconds:.1f}×",
    )


def benchmark_comparison() -> BenchmarkResult:
    parameter = {"type": "restricted_mean", "horizon": 1.2}
    spec = {"kind": "comparison", "outcome": BOUNDS_OUTCOME, "group": "arm", "parameter": parameter}
    seconds = time_engine(make_visit_data(ROW_COUNT), spec).seconds
    return BenchmarkResult(
        "Interval-censored restricted means, two groups", ROW_COUNT, seconds, target="100 ms"
    )


def benchmark_constrained_cox() -> Iterator[BenchmarkResult]:
    data, row = make_cohort(ROW_COUNT), dict.fromkeys(COVARIATE_NAMES, 0)
    times = np.quantile(data["time"], np.linspace(0.1, 0.9, 20)).tolist()
    spec = make_spec(inference="likelihood_ratio")
    timing = time_engine(data, spec | {"predict": {"times": times, "rows": [row]}})
    seconds = (timing.seconds - time_engine(data, spec).seconds) / len(times)
    yield BenchmarkResult(
        "Cox, each pair of likelihood-ratio survival limits", ROW_COUNT, seconds, target="5 ms"
    )
    survival = timing.output.predictions[0].survival[::5].tolist()
    constraints = [{"row": row, "times": times[::5], "survival": survival}]
    seconds = time_engine(data, make_spec(baseline_constraints=constraints)).seconds
    yield BenchmarkResult("Cox with four baseline constraints", ROW_COUNT, seconds)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    time_interval_fit(400, EXACT_FRACTION)  # warm up the imports, as a worker does
    for exact_fraction in (0, EXACT_FRACTION):
        yield from benchmark_interval_fits(exact_fraction)
    yield benchmark_comparison()
    yield from benchmark_constrained_cox()
