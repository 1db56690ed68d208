"""Benchmarks of survival curves, hazard intervals, comparisons and the bootstrap."""

from collections.abc import Iterator, Mapping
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

OUTCOME_FIELDS = {"outcome": {"time": "time", "event": "event"}}
CURVE_SPEC = {"kind": "survival_curve", **OUTCOME_FIELDS}
COMPARISON_SPEC = {"kind": "comparison", "group": "arm", **OUTCOME_FIELDS}
TURNBULL_SPEC = {"kind": "survival_curve", "outcome": {"lower": "lower", "upper": "upper"}}
RESTRICTED_MEAN = {"type": "restricted_mean", "horizon": 2}
HAZARD_SPEC = {
    "kind": "functional",
    "likelihood": "hazard_poisson",
    "parameters": [{"type": "cumulative_hazard", "at": 1}],
    **OUTCOME_FIELDS,
}
BOOTSTRAP_SPEC = {
    "kind": "functional",
    "parameters": [RESTRICTED_MEAN],
    "calibration": {"type": "bootstrap", "resamples": 1999},
    **OUTCOME_FIELDS,
}
# The specification of each job, and its target in seconds at 100,000 rows.
LARGE_JOBS: dict[str, tuple[Mapping[str, Any], float]] = {
    "Curve with limits": (CURVE_SPEC, 0.4),
    "Curve with a Hall–Wellner band": (CURVE_SPEC | {"band": {"type": "hall_wellner"}}, 4),
    "Restricted-mean difference": (COMPARISON_SPEC | {"parameter": RESTRICTED_MEAN}, 0.2),
    "Median difference": (COMPARISON_SPEC | {"parameter": {"type": "quantile"}}, 1),
}

R_KM_CI_CODE = """
limits <- km.ci(survfit(Surv(time, event) ~ 1, data), method = "grunkemeier")
cbind(limits$lower, limits$upper)[limits$n.event > 0, ][1:600, ]
"""
R_IC_NP_CODE = "ic_np(cbind(data$lower, data$upper))$llk"
# emplik starts from the Wald interval, whose computation is not timed.
R_NELSON_AALEN_SETUP = """
fit <- survfit(Surv(time, event) ~ 1, data); last <- sum(fit$time <= 1)
estimate <- fit$cumhaz[last]; error <- fit$std.chaz[last]
"""
R_EMPLIK_CODE = """
statistic <- function(theta) emplikH1.test(
  data$time, data$event, theta = theta, fun = function(t) as.numeric(t <= 1)
)
limits <- findUL(step = error, fun = statistic, MLE = estimate)
c(limits$Low, limits$Up)
"""
R_ROBUST_CURVE_CODE = """
fit <- survfit(
  Surv(entry, time, event) ~ 1, data, id = patient, weights = weight, robust = TRUE, timefix = FALSE
)
fit$std.err[fit$n.event > 0][1:600]
"""
WEIGHTED_CURVE_SPEC = {
    "kind": "survival_curve",
    "outcome": {"time": "time", "event": "event", "entry": "entry"},
    "subject": "patient",
    "sampling_weights": "weight",
    "covariance": "sandwich",
}


def make_trial_data(row_count: int) -> dict[str, np.ndarray]:
    """Return exponential times on two arms, 20% longer on one. About 30% are censored."""
    rng = np.random.default_rng(row_count)
    arm = rng.integers(0, 2, row_count)
    time, censoring = rng.exponential(1 + arm / 5), rng.exponential(2.5, row_count)
    return {"time": np.minimum(time, censoring), "event": (time <= censoring) * 1, "arm": arm}


def make_start_stop_data(row_count: int, rows_per_subject: int = 4) -> dict[str, np.ndarray]:
    """Return `make_trial_data` with sampling weights, and each follow-up split at random times."""
    subject_count, rng = row_count // rows_per_subject, np.random.default_rng(0)
    data = make_trial_data(subject_count)
    fractions = rng.uniform(0.1, 1, (subject_count, rows_per_subject)).cumsum(axis=1)
    stops = data["time"][:, None] * fractions / fractions[:, -1:]
    is_last_row = np.arange(rows_per_subject) == rows_per_subject - 1
    return {
        "patient": np.arange(subject_count).repeat(rows_per_subject),
        "entry": np.column_stack([np.zeros(subject_count), stops[:, :-1]]).ravel(),
        "time": stops.ravel(),
        "event": np.outer(data["event"], is_last_row).ravel(),
        "weight": rng.uniform(0.5, 2, subject_count).repeat(rows_per_subject),
    }


def make_interval_censored_data(row_count: int) -> dict[str, np.ndarray]:
    """Return Weibull times, interval-censored by four random visits."""
    rng = np.random.default_rng(row_count)
    time, visit_times = (
        2 * rng.weibull(2, (row_count, 1)),
        rng.uniform(0.1, 1.5, (row_count, 4)).cumsum(axis=1),
    )
    return {
        "lower": np.where(visit_times < time, visit_times, 0).max(axis=1),
        "upper": np.where(visit_times >= time, visit_times, np.inf).min(axis=1),
    }


def run_benchmarks() -> Iterator[BenchmarkResult]:
    yield from benchmark_against_baselines()
    seconds = time_engine(make_trial_data(100), BOOTSTRAP_SPEC).seconds
    yield BenchmarkResult("1,999 bootstrap resamples", 100, seconds, target="0.2 s")
    for name, (spec, target_seconds) in LARGE_JOBS.items():
        seconds_100k, seconds_1m = (
            time_engine(make_trial_data(row_count), spec).seconds for row_count in (10**5, 10**6)
        )
        yield BenchmarkResult(name, 10**5, seconds_100k, target=f"{target_seconds:g} s")
        note = (
            f"{seconds_1m / seconds_100k:.1f}× the time; "
            f"{measure_peak_megabytes(partial(run_million_rows, spec)):.0f} MB"
        )
        yield BenchmarkResult(name, 10**6, seconds_1m, target="15× the time; 1 GB", note=note)


def benchmark_against_baselines() -> Iterator[BenchmarkResult]:
    data = make_trial_data(1_000)
    engine_timing = time_engine(data, CURVE_SPEC)
    limits = np.append(
        engine_timing.output.curve.lower[:600], engine_timing.output.curve.upper[:600]
    )
    time_baseline = partial(time_r, data, ["survival", "km.ci"], R_KM_CI_CODE)
    yield compare_with_baseline(
        "Curve with limits", 1_000, engine_timing, limits, "km.ci", time_baseline, 400, 1e-3
    )

    yield benchmark_weighted_curve()

    data = make_interval_censored_data(10**5)
    engine_timing, time_baseline = (
        time_engine(data, TURNBULL_SPEC),
        partial(time_r, data, ["icenReg"], R_IC_NP_CODE),
    )
    log_likelihood = engine_timing.output.log_likelihood
    yield compare_with_baseline(
        "Interval-censored curve",
        10**5,
        engine_timing,
        log_likelihood,
        "icenReg",
        time_baseline,
        2.5,
        1e-8,
    )

    data = make_trial_data(10**5)
    engine_timing = time_engine(data, HAZARD_SPEC)
    limits = list(dict(engine_timing.output.parameters[0].interval).values())
    time_baseline = partial(
        time_r, data, ["survival", "emplik"], R_EMPLIK_CODE, R_NELSON_AALEN_SETUP
    )
    yield compare_with_baseline(
        "Cumulative hazard interval",
        10**5,
        engine_timing,
        limits,
        "emplik",
        time_baseline,
        300,
        1e-4,
    )


def benchmark_weighted_curve() -> BenchmarkResult:
    data = make_start_stop_data(10**5)
    engine_timing = time_engine(data, WEIGHTED_CURVE_SPEC)
    return compare_with_baseline(
        "Curve with limits, subjects and weights",
        10**5,
        engine_timing,
        engine_timing.output.curve.std_error[:600],
        "survfit",
        partial(time_r, data, ["survival"], R_ROBUST_CURVE_CODE),
        30,
        1e-6,
    )


def run_million_rows(spec: Mapping[str, Any]) -> None:
    time_engine(make_trial_data(10**6), spec)
