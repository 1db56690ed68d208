"""Transformation models and estimating equations against R's survival, nltm and frailtyEM."""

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
    time_worker,
)
from elengine.core.samples import RightCensoredSample, Sampling, to_cause_codes
from elengine.models.transformation.fitting import (
    ModelSpecification,
    build_survival_data,
    fit_survival_model,
)
from elengine.models.transformation.links import LINKS

COVARIATE_NAMES = [f"z{index}" for index in range(8)]
FORMULA = " + ".join(COVARIATE_NAMES)
TRUE_COEFFICIENTS = np.array([0.5, -0.5, 0.3, -0.3, 0.2, 0.1, 0.4, -0.4])
# Leave-one-out refits of all rows would take minutes in R, so this many are timed and extrapolated.
REFIT_COUNT = 100
# The limit on the time for a million rows, over that for 100,000.
MAX_TIME_RATIO = 12
R_MATRIX_SETUP = (
    "x <- as.matrix(data[, paste0('z', "
    f"0:{len(COVARIATE_NAMES) - 1})]); y <- Surv(data$time, data$event)"
)
R_COXPH_FIT_SETUP = (
    "fit <- function(x, y, init) coxph.fit(x, y, NULL, NULL, init, coxph.control(), NULL, 'efron', "
    "NULL, resid = FALSE)$coefficients"
)


def make_cohort(row_count, model="cox", parameter=1.0, round_to_days=False):
    """Return `row_count` rows with six normal and two binary covariates, about 30% censored."""
    rng = np.random.default_rng(row_count)
    covariates = rng.standard_normal((row_count, len(COVARIATE_NAMES)))
    covariates[:, 6:] = covariates[:, 6:] > 0
    hazards = LINKS[model].compute_inverse(rng.exponential(size=row_count), parameter)
    times = 365 * np.log1p(hazards * np.exp(-covariates @ TRUE_COEFFICIENTS))
    censoring_times = rng.uniform(0, 3.3 * times.mean(), row_count)
    observed_times = np.minimum(times, censoring_times)
    outcome = {
        "time": np.ceil(observed_times) if round_to_days else observed_times,
        "event": 1 * (times <= censoring_times),
    }
    return outcome | dict(zip(COVARIATE_NAMES, covariates.T.copy(), strict=True))


def make_spec(**options):
    """Return a specification without the default checks, which the baselines do not run."""
    options = {"proportional_hazards_test": None} | options
    outcome = {"time": "time", "event": "event"}
    return {"kind": "transformation_model", "outcome": outcome, "covariates": FORMULA} | options


def get_estimates(timing):
    return [coefficient.estimate for coefficient in timing.output.coefficients]


def benchmark_cox_fits() -> Iterator[BenchmarkResult]:
    row_count = 100_000
    data = make_cohort(row_count)
    engine_timing = time_worker(data, make_spec())
    time_baseline = partial(
        time_r, data, ["survival"], f"coef(coxph(Surv(time, event) ~ {FORMULA}, data))"
    )
    yield compare_with_baseline(
        "Cox",
        row_count,
        engine_timing,
        [coefficient["estimate"] for coefficient in engine_timing.output["coefficients"]],
        "R coxph",
        time_baseline,
        12,
        1e-4,
    )
    seconds = time_worker(make_cohort(10**6), make_spec()).seconds
    yield BenchmarkResult(
        "Cox",
        10**6,
        seconds,
        target=f"{MAX_TIME_RATIO}× the time of {row_count:,} rows",
        note=f"{seconds / engine_timing.seconds:.1f}× the time",
    )
    sample = RightCensoredSample(
        data["time"], to_cause_codes(data["event"] == 1), Sampling(np.ones(row_count))
    )
    design_matrix = np.column_stack([data[name] for name in COVARIATE_NAMES])

    def fit_coefficients():
        fit = fit_survival_model(
            build_survival_data(sample, None, design_matrix, design_matrix[:, :0]),
            ModelSpecification(),
        )
        return fit.regression.transform.transform_parameters(fit.objective.parameters)

    engine_timing = measure_best_time(fit_coefficients)
    time_baseline = partial(
        time_r, data, ["survival"], "fit(x, y, NULL)", f"{R_MATRIX_SETUP}; {R_COXPH_FIT_SETUP}"
    )
    yield compare_with_baseline(
        "Cox, the bare fit",
        row_count,
        engine_timing,
        engine_timing.output,
        "R coxph.fit",
        time_baseline,
        2,
        1e-6,
    )


def benchmark_cox_deletion(round_to_days: bool) -> BenchmarkResult:
    row_count = 10_000
    data = make_cohort(row_count, round_to_days=round_to_days)
    engine_timing = time_engine(data, make_spec(diagnostics={}))

    def time_refits():
        r_code = f"sapply(1:{REFIT_COUNT}, function(j) full_fit - fit(x[-j, ], y[-j], full_fit))"
        setup = f"{R_MATRIX_SETUP}; {R_COXPH_FIT_SETUP}; full_fit <- fit(x, y, NULL)"
        timing = time_r(data, ["survival"], r_code, setup)
        return Timing(
            timing.seconds * row_count / REFIT_COUNT,
            1 + timing.output.reshape(REFIT_COUNT, -1) / standard_errors,
        )

    # The values are offset by 1, so that the relative tolerance is in units of standard errors.
    standard_errors = np.array(
        [coefficient.std_error for coefficient in engine_timing.output.coefficients]
    )
    scaled_dfbeta = (
        1 + engine_timing.output.diagnostics.cases.dfbeta[:REFIT_COUNT] / standard_errors
    )
    name = "Cox, exact deletion of every row" + ", whole days" * round_to_days
    baseline_name = f"R coxph.fit, warm refits ({REFIT_COUNT} timed)"
    return compare_with_baseline(
        name,
        row_count,
        engine_timing,
        scaled_dfbeta,
        baseline_name,
        time_refits,
        200,
        1e-5,
    )


def benchmark_other_links() -> Iterator[BenchmarkResult]:
    row_count = 10_000
    data = make_cohort(row_count, "proportional_odds")
    engine_timing = time_engine(data, make_spec(model="proportional_odds"))
    r_code = f"-nltm(Surv(time, event) ~ {FORMULA}, data = data, nlt.model = 'PO')$coefficients"
    time_baseline = partial(time_r, data, ["survival", "nltm"], r_code)
    yield compare_with_baseline(
        "Proportional odds",
        row_count,
        engine_timing,
        get_estimates(engine_timing),
        "R nltm",
        time_baseline,
        100,
        1e-2,
    )
    for model, parameter in [("proportional_odds", None), ("gamma_frailty", "estimate")]:
        spec = make_spec(model=model, model_parameter=parameter, diagnostics={})
        name = f"{model.replace('_', ' ').capitalize()}, exact deletion of every row"
        yield BenchmarkResult(name, row_count, time_engine(data, spec).seconds, target="about 3 s")
    row_count = 1_000
    data = make_cohort(row_count, "gamma_frailty") | {"patient": np.arange(row_count)}
    engine_timing = time_engine(data, make_spec(model="gamma_frailty", model_parameter="estimate"))
    r_code = f"coef(emfrail(Surv(time, event) ~ {FORMULA} + cluster(patient), data))"
    time_baseline = partial(time_r, data, ["survival", "frailtyEM"], r_code)
    yield compare_with_baseline(
        "Gamma frailty, estimated",
        row_count,
        engine_timing,
        get_estimates(engine_timing),
        "R frailtyEM",
        time_baseline,
        100,
        1e-2,
    )


def time_million_rows(model: str) -> Timing:
    return time_engine(
        make_cohort(10**6, model), make_spec(model=model, diagnostics={"deletion": "one_step"})
    )


def benchmark_memory(model: str) -> BenchmarkResult:
    note = f"peak {measure_peak_megabytes(partial(time_million_rows, model)):,.0f} MB"
    name = f"{model.replace('_', ' ').capitalize()}, one-step diagnostics"
    return BenchmarkResult(name, 10**6, time_million_rows(model).seconds, target="2 GB", note=note)


def benchmark_estimating_equations() -> BenchmarkResult:
    row_count = 100_000
    data = make_cohort(row_count)
    spec = {"kind": "estimating_equations", "outcome": {"value": "event"}, "family": "binomial"}
    engine_timing = time_engine(data, spec | {"covariates": FORMULA})
    time_baseline = partial(
        time_r, data, ["stats"], f"coef(glm(event ~ {FORMULA}, binomial, data))"
    )
    return compare_with_baseline(
        "Logistic estimating equations",
        row_count,
        engine_timing,
        get_estimates(engine_timing),
        "R glm",
        time_baseline,
        2,
        1e-5,
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    time_engine(make_cohort(100), make_spec())  # warm up the imports, as a worker does
    yield from benchmark_cox_fits()
    yield benchmark_cox_deletion(round_to_days=False)
    yield benchmark_cox_deletion(round_to_days=True)
    yield from benchmark_other_links()
    yield benchmark_memory("cox")
    yield benchmark_memory("proportional_odds")
    yield benchmark_estimating_equations()
