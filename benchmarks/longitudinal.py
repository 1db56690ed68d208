"""Benchmarks of longitudinal models, with about 8 visits per subject and 3 covariates."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import (
    BenchmarkResult,
    Timing,
    compare_with_baseline,
    measure_best_time,
    measure_peak_megabytes,
    time_engine,
    time_r,
)
from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table

COMMON_FIELDS = {
    "outcome": {"value": "y"},
    "time": "t",
    "subject": "id",
    "covariates": "x1 + x2 + x3",
}
MIXED_MODEL_SPEC = COMMON_FIELDS | {"kind": "longitudinal_model"}
PROCESS_SPEC = MIXED_MODEL_SPEC | {"process": {"type": "ornstein_uhlenbeck"}}
DIAGNOSTICS_SPEC = PROCESS_SPEC | {"diagnostics": {"local_influence": [{"scheme": "case_weight"}]}}
ROBUST_SPEC = COMMON_FIELDS | {"kind": "robust_longitudinal_model"}

# The penalised part of the spline enters lme as a random effect of one group that holds all rows.
R_SPLINE_SETUP = """
library(splines)
knots <- quantile(unique(data$t), seq(0, 1, length.out = 50), names = FALSE)
gaps <- diff(knots); inner <- 1:48
second <- matrix(0, 50, 48); overlap <- diag((gaps[inner] + gaps[inner + 1]) / 3)
second[cbind(inner, inner)] <- 1 / gaps[inner]
second[cbind(inner + 1, inner)] <- -1 / gaps[inner] - 1 / gaps[inner + 1]
second[cbind(inner + 2, inner)] <- 1 / gaps[inner + 1]
overlap[cbind(1:47, 2:48)] <- overlap[cbind(2:48, 1:47)] <- gaps[2:48] / 6
at_knots <- second %*% solve(crossprod(second), t(chol(overlap)))
data$spline_basis <- apply(at_knots, 2, function(v) splinefun(knots, v, method = "natural")(data$t))
data$all <- 1
"""
R_LME_TEMPLATE = """
fit <- lme(y ~ x1 + x2 + x3 + t, data, list(all = pdIdent(~ spline_basis - 1), id = ~ 1), {})
fixef(fit)[2:4]
"""
R_CORRELATION_ARGUMENT = "correlation = corExp(form = ~ t | all / id, nugget = TRUE)"
# Building the design matrices is excluded from the baselines' timings.
R_DESIGN_SETUP = """
library(splines)
designs <- lapply(0:10, function(count) {
  knots <- quantile(unique(data$t), seq_len(count) / (count + 1), names = FALSE)
  cbind(data$x1, data$x2, data$x3, bs(data$t, knots = knots, intercept = TRUE))
})
criterion <- function(size, design) log(size) + ncol(design) * log(nrow(data)) / (2 * nrow(data))
"""
R_MEDIAN_TEMPLATE = """
sapply(designs, function(design) {{
  fit <- rq.fit(design, data$y, method = "{}")
  criterion(mean(abs(data$y - design %*% fit$coefficients)) / 2, design)
}})
"""
R_HUBER_CODE = """
sapply(designs, function(design) {
  fit <- rlm(design, data$y, scale.est = "Huber", maxit = 100)
  scaled <- abs(fit$residuals / fit$s); inside <- pmin(scaled, 1.345)
  gamma <- pchisq(1.345^2, 3) + 1.345^2 * pchisq(1.345^2, 1, lower.tail = FALSE)
  loss <- sum(inside * (scaled - inside / 2)) + (nrow(design) - ncol(design)) * gamma / 2
  criterion(fit$s * loss / nrow(design), design)
})
"""


def make_cohort(row_count: int, first_subject_visits: int = 0) -> pd.DataFrame:
    """Return subjects with 4 to 12 visits, after one with `first_subject_visits` if nonzero."""
    rng = np.random.default_rng(row_count)
    visit_counts = np.concatenate([[first_subject_visits], rng.integers(4, 13, row_count // 4)])
    subject = np.arange(len(visit_counts)).repeat(visit_counts)[:row_count]
    time = rng.uniform(0, 10, row_count)
    time = time[np.lexsort((time, subject))]
    autocorrelation = np.where(
        np.diff(subject, prepend=-1), 0, np.exp(-0.7 * np.abs(np.diff(time, prepend=0)))
    )
    process = rng.normal(size=row_count) * np.sqrt(1 - autocorrelation**2)
    for row in range(1, row_count):
        process[row] += autocorrelation[row] * process[row - 1]
    random_intercept, x1, x2 = rng.normal(size=(3, len(visit_counts)))[:, subject]
    x2, x3 = 1.0 * (x2 > 0), rng.normal(size=row_count)
    y = (
        2 * np.sin(time)
        + x1
        - x2
        + 0.5 * x3
        + random_intercept
        + process
        + 0.6 * rng.normal(size=row_count)
    )
    return pd.DataFrame({"id": subject, "t": time, "x1": x1, "x2": x2, "x3": x3, "y": y})


def get_estimates(result: Any) -> list[float]:
    return [coefficient.estimate for coefficient in result.coefficients]


def benchmark_reml(
    name: str, row_count: int, spec: dict[str, Any], correlation: str, target_speedup: float
) -> BenchmarkResult:
    data = make_cohort(row_count)
    engine_timing = time_engine(data, spec)
    time_baseline = partial(
        time_r, data, ["nlme"], R_LME_TEMPLATE.format(correlation), R_SPLINE_SETUP
    )
    return compare_with_baseline(
        name,
        row_count,
        engine_timing,
        get_estimates(engine_timing.output),
        "R nlme lme",
        time_baseline,
        target_speedup,
        1e-3,
    )


def benchmark_subject_deletion(row_count: int) -> BenchmarkResult:
    """Compare one job with subject deletion against one refit per omitted subject."""
    data = make_cohort(row_count).assign(
        t=lambda data: (4.9 * data["t"]).round()
    )  # refits keep the knots
    process = {"log_variance": [0], "decay": 0.15}
    variance = {"residual": 0.4, "random_effects": [[1]], "process": process}
    fixed_variance_spec = PROCESS_SPEC | {"smoothing": 100, "variance": variance}
    engine_timing = time_engine(
        data, fixed_variance_spec | {"diagnostics": {"units": ["subjects"]}}
    )
    leave_one_out_estimates = (
        get_estimates(engine_timing.output) - engine_timing.output.diagnostics.subjects.dfbeta
    )
    tables = [to_table(data[data["id"] != subject]) for subject in data["id"].unique()]
    analysis = pipeline.parse_specification(fixed_variance_spec)

    def time_refits() -> Timing:
        return measure_best_time(
            lambda: [
                get_estimates(pipeline.run_analysis(analysis, Frame(table), None))
                for table in tables
            ]
        )

    baseline_name = "elengine refits at fixed variances"
    return compare_with_baseline(
        "Every subject deleted",
        row_count,
        engine_timing,
        leave_one_out_estimates,
        baseline_name,
        time_refits,
        200,
        1e-8,
    )


def benchmark_knot_search(
    name: str, loss: str, baseline_name: str, package: str, r_snippets: list[str]
) -> BenchmarkResult:
    data = make_cohort(20_000)
    engine_timing = time_engine(data, ROBUST_SPEC | {"loss": {"type": loss}})

    def time_fastest_baseline() -> Timing:
        timings = [time_r(data, [package], r_code, R_DESIGN_SETUP) for r_code in r_snippets]
        return min(timings, key=lambda timing: timing.seconds)

    return compare_with_baseline(
        name,
        len(data),
        engine_timing,
        engine_timing.output.knot_search.criterion,
        baseline_name,
        time_fastest_baseline,
        5,
        1e-6,
    )


def run_diagnostics(row_count: int) -> None:
    pipeline.run_analysis(
        pipeline.parse_specification(DIAGNOSTICS_SPEC),
        Frame(to_table(make_cohort(row_count))),
        None,
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    yield benchmark_reml("REML with a process", 2_400, PROCESS_SPEC, R_CORRELATION_ARGUMENT, 100)
    yield benchmark_reml("REML, random intercept", 20_000, MIXED_MODEL_SPEC, "", 40)
    yield benchmark_subject_deletion(2_400)
    median_snippets = [R_MEDIAN_TEMPLATE.format(method) for method in ("fn", "pfn")]
    yield benchmark_knot_search(
        "Median, 11 knot counts", "median", "R quantreg rq.fit", "quantreg", median_snippets
    )
    yield benchmark_knot_search(
        "Huber, 11 knot counts", "huber", "R MASS rlm", "MASS", [R_HUBER_CODE]
    )
    yield BenchmarkResult(
        "REML with a process, and diagnostics",
        200_000,
        time_engine(make_cohort(200_000), DIAGNOSTICS_SPEC).seconds,
        target="about 3 s and 700 MB",
        note=f"{measure_peak_megabytes(partial(run_diagnostics, 200_000)):.0f} MB",
    )
    name = "The same, with 2,000 visits of one subject"
    yield BenchmarkResult(
        name,
        4_400,
        time_engine(make_cohort(4_400, 2_000), DIAGNOSTICS_SPEC).seconds,
        target="no stall",
    )
    yield benchmark_knot_growth("REML", MIXED_MODEL_SPEC, "max_knots", 1_000)
    yield benchmark_knot_growth("Median", ROBUST_SPEC, "max_interior_knots", 200)


def benchmark_knot_growth(name: str, spec: dict, field: str, knot_count: int) -> BenchmarkResult:
    """Time `spec` with `field` set to `knot_count`, and to a tenth of it."""
    row_count, counts = 20_000, (knot_count // 10, knot_count)
    data = make_cohort(row_count)
    small, large = (time_engine(data, spec | {field: count}).seconds for count in counts)
    note = f"{large / small:.1f}× the time of {counts[0]}"
    return BenchmarkResult(f"{name}, `{field}` {knot_count:,}", row_count, large, note=note)
