"""Cox models of subjects and clusters against R's mets and survival."""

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
    MAX_TIME_RATIO,
    R_COXPH_FIT_SETUP,
    R_MATRIX_SETUP,
    TRUE_COEFFICIENTS,
    make_cohort,
    make_spec,
)

ROW_COUNT, LARGE_ROW_COUNT = 100_000, 1_000_000
ROWS_PER_SUBJECT = 4
HOSPITAL_COUNT = 100
# This many refits are timed in R, and extrapolated to all hospitals.
REFIT_COUNT = 10
START_STOP_FIELDS = {
    "outcome": {"time": "time", "event": "event", "entry": "entry"},
    "subject": "patient",
}


def make_recurrent_events(row_count):
    """Return start-stop rows with time-varying covariates, and a gamma frailty for each subject."""
    rng = np.random.default_rng(row_count)
    shape = (row_count // ROWS_PER_SUBJECT, ROWS_PER_SUBJECT)
    covariates = rng.standard_normal((*shape, len(COVARIATE_NAMES)))
    covariates[..., 6:] = covariates[..., 6:] > 0
    rates = rng.gamma(4, 1 / 4, (shape[0], 1)) * np.exp(covariates @ TRUE_COEFFICIENTS)
    gaps, visit_gaps = rng.exponential(1 / rates), rng.uniform(0, 2, shape)
    # The minimum keeps each interval longer than any program's tolerance for tied times.
    times = (np.minimum(gaps, visit_gaps) + 1e-3).cumsum(axis=1)
    return {
        "patient": np.arange(row_count) // ROWS_PER_SUBJECT,
        "entry": np.pad(times[:, :-1], ((0, 0), (1, 0))).ravel(),
        "time": times.ravel(),
        "event": 1 * (gaps <= visit_gaps).ravel(),
    } | dict(zip(COVARIATE_NAMES, covariates.reshape(row_count, -1).T.copy(), strict=True))


def time_start_stop_fit(row_count: int, **options) -> Timing:
    return time_engine(make_recurrent_events(row_count), make_spec(**START_STOP_FIELDS, **options))


def benchmark_start_stop_fits() -> Iterator[BenchmarkResult]:
    timing = time_start_stop_fit(ROW_COUNT)
    r_code = (
        f"fit <- phreg(Surv(entry, time, event) ~ {FORMULA} + cluster(patient), data); "
        "c(coef(fit), sqrt(diag(vcov(fit))))"
    )
    coefficients = timing.output.coefficients
    yield compare_with_baseline(
        "Start-stop Cox by subject",
        ROW_COUNT,
        timing,
        [item.estimate for item in coefficients] + [item.robust_std_error for item in coefficients],
        "R mets phreg",
        partial(time_r, make_recurrent_events(ROW_COUNT), ["survival", "mets"], r_code),
        12,
        1e-4,
    )
    seconds = time_start_stop_fit(LARGE_ROW_COUNT).seconds
    megabytes = measure_peak_megabytes(partial(time_start_stop_fit, LARGE_ROW_COUNT))
    yield BenchmarkResult(
        "Start-stop Cox by subject",
        LARGE_ROW_COUNT,
        seconds,
        target=f"2 GB; {MAX_TIME_RATIO}× the time of {ROW_COUNT:,} rows",
        note=f"peak {megabytes:,.0f} MB; {seconds / timing.seconds:.1f}×",
    )
    yield BenchmarkResult(
        f"Cox, exact deletion of {ROW_COUNT // ROWS_PER_SUBJECT:,} subjects",
        ROW_COUNT,
        time_start_stop_fit(ROW_COUNT, diagnostics={}).seconds,
    )


def benchmark_hospital_deletion() -> BenchmarkResult:
    data = make_cohort(ROW_COUNT) | {"hospital": np.arange(ROW_COUNT) % HOSPITAL_COUNT}
    timing = time_engine(data, make_spec(cluster="hospital", diagnostics={}))
    standard_errors = np.array([item.std_error for item in timing.output.coefficients])

    def time_refits():
        r_code = (
            f"sapply(1:{REFIT_COUNT}, function(j) {{ keep <- data$hospital != j - 1; "
            "full_fit - fit(x[keep, ], y[keep], full_fit) })"
        )
        setup = f"{R_MATRIX_SETUP}; {R_COXPH_FIT_SETUP}; full_fit <- fit(x, y, NULL)"
        refits = time_r(data, ["survival"], r_code, setup)
        return Timing(
            refits.seconds * HOSPITAL_COUNT / REFIT_COUNT,
            1 + refits.output.reshape(REFIT_COUNT, -1) / standard_errors,
        )

    # The values are offset by 1, so that the relative tolerance is in units of standard errors.
    return compare_with_baseline(
        f"Cox, exact deletion of {HOSPITAL_COUNT} hospitals",
        ROW_COUNT,
        timing,
        1 + timing.output.diagnostics.clusters.dfbeta[:REFIT_COUNT] / standard_errors,
        f"R coxph.fit, warm refits ({REFIT_COUNT} timed)",
        time_refits,
        30,
        1e-5,
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    time_start_stop_fit(400)  # warm up the imports, as a worker does
    yield from benchmark_start_stop_fits()
    yield benchmark_hospital_deletion()
