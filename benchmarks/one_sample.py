"""Benchmarks of confidence intervals for a restricted mean and an uncensored mean."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import (
    BaselineNotInstalledError,
    BenchmarkResult,
    Timing,
    compare_with_baseline,
    measure_best_time,
    measure_peak_megabytes,
    time_engine,
    time_r,
    time_worker,
)

HORIZON = 2.0
RESTRICTED_MEAN_SPEC = {
    "kind": "functional",
    "outcome": {"time": "time", "event": "event"},
    "parameters": [{"type": "restricted_mean", "horizon": HORIZON}],
}
MEAN_SPEC = {"kind": "functional", "outcome": {"value": "value"}, "parameters": [{"type": "mean"}]}

# The baselines start from the Wald interval, whose computation is not timed. kmc needs a tight
# bracket: at three standard errors it returns a negative statistic.
R_WALD_SETUP = f"""
fit <- summary(survfit(Surv(time, event) ~ 1, data), rmean = {HORIZON})$table
estimate <- fit[["rmean"]]; error <- fit[["se(rmean)"]]
"""
R_EMPLIK_CODE = f"""
capped <- function(t) pmin(t, {HORIZON})
statistic <- function(theta) el.cen.EM(data$time, data$event, fun = capped, mu = theta)
limits <- findUL(step = error, fun = statistic, MLE = estimate)
c(limits$Low, limits$Up)
"""
R_KMC_CODE = f"""
excess <- function(theta) kmc.solve(
  data$time, data$event, list(function(t) pmin(t, {HORIZON}) - theta),
  using.C = TRUE, em.boost = FALSE
)[["-2LLR"]] - qchisq(0.95, 1)
c(uniroot(excess, estimate - c(2.2, 1.7) * error, tol = 1e-7)$root,
  uniroot(excess, estimate + c(1.7, 2.2) * error, tol = 1e-7)$root)
"""
R_SURVFIT_CODE = R_WALD_SETUP + "estimate + c(-1, 1) * qnorm(0.975) * error"


def make_censored_sample(row_count: int) -> dict[str, np.ndarray]:
    """Return `row_count` exponential times, 30% of them censored."""
    rng = np.random.default_rng(row_count)
    time, censoring = rng.exponential(1, row_count), rng.exponential(7 / 3, row_count)
    return {"time": np.minimum(time, censoring), "event": (time <= censoring).astype(int)}


def get_confidence_limits(timing: Timing) -> list[float]:
    return list(timing.output["parameters"][0]["interval"].values())


def time_statsmodels(values: np.ndarray) -> Timing:
    try:
        from statsmodels.emplike.descriptive import DescStat
    except ImportError:
        raise BaselineNotInstalledError("statsmodels") from None
    return measure_best_time(lambda: DescStat(values).ci_mean())


def time_restricted_mean(row_count: int) -> Timing:
    return time_engine(make_censored_sample(row_count), RESTRICTED_MEAN_SPEC)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    for row_count, baseline_name, packages, r_code, setup, target_speedup in [
        (1_000, "emplik `findUL`", ["survival", "emplik"], R_EMPLIK_CODE, R_WALD_SETUP, 1_000),
        (10_000, "kmc `kmc.solve`", ["survival", "kmc"], R_KMC_CODE, R_WALD_SETUP, 80),
        (1_000_000, "`survfit`, Wald interval", ["survival"], R_SURVFIT_CODE, "", 20),
    ]:
        engine_timing, time_baseline = (
            time_worker(make_censored_sample(row_count), RESTRICTED_MEAN_SPEC),
            partial(time_r, make_censored_sample(row_count), packages, r_code, setup),
        )
        yield compare_with_baseline(
            "Restricted mean",
            row_count,
            engine_timing,
            get_confidence_limits(engine_timing),
            baseline_name,
            time_baseline,
            target_speedup,
            rtol=1e-4,
        )
    peak_memory = measure_peak_megabytes(partial(time_restricted_mean, row_count))
    yield BenchmarkResult(
        "Restricted mean, memory",
        row_count,
        engine_timing.seconds,
        target="600 MB",
        note=f"{peak_memory:.0f} MB",
    )

    values = np.random.default_rng(0).lognormal(size=100_000)
    engine_timing, time_baseline = (
        time_worker({"value": values}, MEAN_SPEC),
        partial(time_statsmodels, values),
    )
    baseline_name = "statsmodels `ci_mean`"
    yield compare_with_baseline(
        "Uncensored mean",
        len(values),
        engine_timing,
        get_confidence_limits(engine_timing),
        baseline_name,
        time_baseline,
        5,
        rtol=1e-6,
    )
