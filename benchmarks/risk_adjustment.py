"""Provider profiles and adjusted comparisons against R's survival."""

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

ROW_COUNT, LARGE_ROW_COUNT = 100_000, 1_000_000
PROVIDER_COUNT, LARGE_PROVIDER_COUNT = 100, 5_000
COVARIATE_NAMES = [f"x{index}" for index in range(8)]
FORMULA, HORIZON = " + ".join(COVARIATE_NAMES), 365
OUTCOME = {"time": "time", "event": "event"}
PROFILE_SPEC = {
    "kind": "provider_profile",
    "outcome": OUTCOME,
    "provider": "hospital",
    "covariates": FORMULA,
    "horizon": HORIZON,
}
ADJUSTED_SPEC = {
    "kind": "comparison",
    "outcome": OUTCOME,
    "group": "arm",
    "parameter": {"type": "restricted_mean", "horizon": HORIZON},
    "adjustment": {"covariates": FORMULA},
}
R_ADJUSTED_CODE = f"""
propensity <- fitted(glm(arm ~ {FORMULA}, binomial, data))
data$weight <- abs(data$arm - propensity)
fit <- survfit(Surv(time, event) ~ arm, data, weights = weight, robust = FALSE)
summary(fit, rmean = {HORIZON})$table[, "rmean"]
"""
R_PROFILE_CODE = f"""
data$status <- data$event * (data$time <= {HORIZON})
data$stop <- pmin(data$time, {HORIZON})
fit <- coxph(Surv(stop, status) ~ {FORMULA} + strata(hospital), data)
data$predictor <- drop(as.matrix(data[names(coef(fit))]) %*% coef(fit))
pooled <- coxph(Surv(stop, status) ~ offset(predictor), data, ties = "breslow")
rowsum(data$status - residuals(pooled), data$hospital)
"""


def make_patients(row_count: int, provider_count: int = PROVIDER_COUNT):
    """Return patients whose covariates affect both their arm and their hazard."""
    rng = np.random.default_rng(row_count)
    covariates = rng.standard_normal((len(COVARIATE_NAMES), row_count))
    covariates[5:] = covariates[5:] > 0
    severity = np.linspace(0.4, -0.2, len(covariates)) @ covariates
    hospital = rng.integers(provider_count, size=row_count)
    arm = 1 * (rng.logistic(size=row_count) < severity)
    log_rates = severity - 0.2 * arm + rng.normal(0, 0.15, provider_count)[hospital]
    lifetime, censoring = rng.exponential(900 / np.exp(log_rates)), rng.uniform(0, 1500, row_count)
    return {
        # Rounding keeps distinct times further apart than any program's tolerance for ties.
        "time": np.minimum(lifetime, censoring).round(3),
        "event": 1 * (lifetime <= censoring),
        "hospital": hospital,
        "arm": arm,
    } | dict(zip(COVARIATE_NAMES, covariates, strict=True))


def time_large_job(spec) -> Timing:
    return time_engine(make_patients(LARGE_ROW_COUNT, LARGE_PROVIDER_COUNT), spec)


def benchmark_large_job(name: str, spec) -> BenchmarkResult:
    seconds = time_large_job(spec).seconds
    megabytes = measure_peak_megabytes(partial(time_large_job, spec))
    return BenchmarkResult(
        name, LARGE_ROW_COUNT, seconds, target="2 GB", note=f"peak {megabytes:,.0f} MB"
    )


def benchmark_profile() -> BenchmarkResult:
    data = make_patients(ROW_COUNT)
    timing = time_engine(data, PROFILE_SPEC)
    return compare_with_baseline(
        f"Profile of {PROVIDER_COUNT} providers",
        ROW_COUNT,
        timing,
        [provider.expected for provider in timing.output.providers],
        "R coxph, stratified and then with an offset",
        partial(time_r, data, ["survival"], R_PROFILE_CODE),
        10,
        1e-6,
    )


def benchmark_adjusted_comparison() -> BenchmarkResult:
    data = make_patients(ROW_COUNT)
    timing = time_engine(data, ADJUSTED_SPEC)
    return compare_with_baseline(
        "Adjusted restricted means, with intervals",
        ROW_COUNT,
        timing,
        [group.estimate for group in timing.output.groups],
        "R glm and weighted survfit, with no valid interval",
        partial(time_r, data, ["survival"], R_ADJUSTED_CODE),
        5,
        1e-6,
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    yield benchmark_adjusted_comparison()
    yield benchmark_large_job("Adjusted restricted means, with intervals", ADJUSTED_SPEC)
    yield benchmark_profile()
    yield benchmark_large_job(f"Profile of {LARGE_PROVIDER_COUNT:,} providers", PROFILE_SPEC)
