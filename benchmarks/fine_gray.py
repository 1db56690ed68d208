"""The Fine–Gray model against R's mets and fastcmprsk, and against its own refits."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import (
    BenchmarkResult,
    Timing,
    compare_with_baseline,
    measure_best_time,
    measure_peak_megabytes,
    time_engine,
    time_r,
)
from benchmarks.transformation import (
    COVARIATE_NAMES,
    FORMULA,
    MAX_TIME_RATIO,
    REFIT_COUNT,
    TRUE_COEFFICIENTS,
    get_estimates,
    make_spec,
)
from elengine.core.samples import RightCensoredSample, Sampling
from elengine.inference.case_deletion import select_cluster
from elengine.models.transformation.fitting import (
    ModelSpecification,
    build_survival_data,
    fit_survival_model,
)
from elengine.solvers.newton_raphson import maximize_objective

CODES = {"column": "event", "event_values": [1], "competing_values": [2], "censored_values": [0]}
SPEC = make_spec(model="fine_gray", outcome={"time": "time", "event": CODES})
METS_REFIT_COUNT = 10


def make_competing_cohort(row_count):
    """Return rows with six normal and two binary covariates, and about a third of each status."""
    rng = np.random.default_rng(row_count)
    covariates = rng.standard_normal((row_count, len(COVARIATE_NAMES)))
    covariates[:, 6:] = covariates[:, 6:] > 0
    predictors = np.outer([0, 1, -0.5], covariates @ TRUE_COEFFICIENTS)
    times = rng.exponential(365 * np.exp(-predictors))
    outcome = {"time": times.min(axis=0), "event": times.argmin(axis=0)}
    return outcome | dict(zip(COVARIATE_NAMES, covariates.T.copy(), strict=True))


def benchmark_fits() -> Iterator[BenchmarkResult]:
    row_count = 100_000
    data = make_competing_cohort(row_count)
    timing = time_engine(data, SPEC)
    peers = [
        (
            "R mets cifreg",
            "mets",
            f"coef(cifreg(Event(time, event) ~ {FORMULA}, data, cause = 1, propodds = NULL))",
            40,
        ),
        (
            "R fastCrr, no variance",
            "fastcmprsk",
            f"coef(fastCrr(Crisk(time, event) ~ {FORMULA}, data, variance = FALSE))",
            3,
        ),
    ]
    for peer_name, package, r_code, target_speedup in peers:
        yield compare_with_baseline(
            "Fine–Gray, with its variance",
            row_count,
            timing,
            get_estimates(timing),
            peer_name,
            partial(time_r, data, [package], r_code),
            target_speedup,
            1e-3,
        )
    seconds, peak_megabytes = time_million_rows(), measure_peak_megabytes(time_million_rows)
    yield BenchmarkResult(
        "Fine–Gray, with its variance",
        10**6,
        seconds,
        target=f"2 GB, {MAX_TIME_RATIO} times as long",
        note=f"peak {peak_megabytes:,.0f} MB, {seconds / timing.seconds:.1f} times as long",
    )


def time_million_rows() -> float:
    return time_engine(make_competing_cohort(10**6), SPEC).seconds


def benchmark_deletion() -> Iterator[BenchmarkResult]:
    row_count = 10_000
    data = make_competing_cohort(row_count)
    timing = time_engine(data, SPEC | {"diagnostics": {}})
    std_errors = np.array([coefficient.std_error for coefficient in timing.output.coefficients])
    sampling = Sampling(np.ones(row_count))
    sample = RightCensoredSample(data["time"], data["event"].astype(np.int8), sampling, None, True)
    covariates = np.column_stack([data[name] for name in COVARIATE_NAMES])
    fit = fit_survival_model(
        build_survival_data(sample, None, covariates, covariates[:, :0]),
        ModelSpecification("fine_gray", efron=False),
    )
    sorted_indices = np.argsort(fit.data.risk_sets.sample_indices)

    def compute_refitted_change(row):
        cluster = select_cluster(sampling, sorted_indices[row])
        refit = maximize_objective(fit.objective.delete_cluster(cluster, np.zeros(len(std_errors))))
        change = fit.objective.parameters - refit.objective.parameters
        return fit.regression.transform.transform_changes(change)

    # The values are offset by 1, so that the relative tolerance is in units of standard errors.
    def time_refits():
        refits = measure_best_time(lambda: list(map(compute_refitted_change, range(REFIT_COUNT))))
        return Timing(refits.seconds * row_count / REFIT_COUNT, 1 + refits.output / std_errors)

    def time_mets_refits():
        setup = (
            f"fit <- function(data, ...) coef(cifreg(Event(time, event) ~ {FORMULA}, data, "
            "cause = 1, propodds = NULL, ...)); full_fit <- fit(data)"
        )
        r_code = (
            f"sapply(1:{METS_REFIT_COUNT}, function(j) full_fit - fit(data[-j, ], beta = full_fit))"
        )
        refits = time_r(data, ["mets"], r_code, setup)
        changes = refits.output.reshape(METS_REFIT_COUNT, -1)
        return Timing(refits.seconds * row_count / METS_REFIT_COUNT, 1 + changes / std_errors)

    for peer_name, refit_count, time_peer in (
        ("R mets cifreg", METS_REFIT_COUNT, time_mets_refits),
        ("elengine", REFIT_COUNT, time_refits),
    ):
        yield compare_with_baseline(
            "Fine–Gray, exact deletion of every row",
            row_count,
            timing,
            1 + timing.output.diagnostics.cases.dfbeta[:refit_count] / std_errors,
            f"{peer_name}, warm refits ({refit_count} timed)",
            time_peer,
            200,
            1e-5,
        )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    time_engine(make_competing_cohort(100), SPEC)  # warm up the imports, as a worker does
    yield from benchmark_fits()
    yield from benchmark_deletion()
