"""Specifications of every analysis kind with its main options, on one set of columns.

The edge-case tests run these on tiny tables, and the breadth benchmark on large ones.
"""

import numpy as np

TIME_OUTCOME = {"time": "time", "event": "event"}
DELAYED_ENTRY_OUTCOME = TIME_OUTCOME | {"entry": "entry"}
DAYS_OUTCOME = {"time": "days", "event": "event"}
STATUS_CODES = {"event_values": [1], "competing_values": [2], "censored_values": [0]}
COMPETING_OUTCOME = {"time": "days", "event": {"column": "status", **STATUS_CODES}}
START_STOP_OUTCOME = {"entry": "start", "time": "stop", "event": "final_event"}
RECURRENT_OUTCOME = START_STOP_OUTCOME | {"event": "event"}
DATES_OUTCOME = {"time": {"start": "admitted", "end": "last_contact"}, "event": "event"}
INCIDENCE = {"type": "cumulative_incidence", "at": 180}
TIME_LOST = {"type": "restricted_mean_time_lost", "horizon": 365}
MEAN_COUNT = {"type": "mean_cumulative_count", "at": 365}
BOUNDS_OUTCOME = {"lower": "lower", "upper": "upper"}
VALUE_OUTCOME = {"value": "value"}
RESTRICTED_MEAN = {"type": "restricted_mean", "horizon": 365}
SURVIVAL = {"type": "survival", "at": 180}
MEDIAN = {"type": "quantile", "probability": 0.5}
CUMULATIVE_HAZARD = {"type": "cumulative_hazard", "at": 180}
FORMULA = "x0 + x1 + arm"
WIDE_FORMULA = " + ".join(f"x{index}" for index in range(50))
SERIAL_PROCESS = {"type": "ornstein_uhlenbeck"}
BOOTSTRAP = {"type": "bootstrap", "resamples": 199}
INFLUENCE_OPTIONS = {"id": "id", "diagnostics": {}}
ONE_STEP_OPTIONS = {"id": "id", "diagnostics": {"deletion": "one_step"}}
SURVEY_OPTIONS = {"cluster": "site", "sampling_weights": "sampling_weight"}
PREDICTION = {"times": [180, 365], "rows": [{"x0": 0}, {"x0": 1}]}
REPORT_LABELS = {
    "title": "Survival after admission",
    "event_label": "death",
    "time_unit": "days",
    "column_labels": {"arm": "Treatment"},
}
ROWS_PER_PATIENT = 3


def make_derived_columns(time, event):
    """Return the catalog's columns that follow from `time`, `event` and the row index.

    Each `patient` has `ROWS_PER_PATIENT` consecutive rows. Only the last has a `final_event`, or
    the competing code 2 in `final_status`.
    """
    row_indices = np.arange(len(time))
    patient_indices, positions = np.divmod(row_indices, ROWS_PER_PATIENT)
    durations = np.zeros((patient_indices[-1] + 1, ROWS_PER_PATIENT + 1))
    durations[patient_indices, positions + 1] = time / 2
    boundaries = durations.cumsum(axis=1)
    final_event = event & (positions == ROWS_PER_PATIENT - 1)
    admitted = np.datetime64("2015-01-01") + row_indices * 37 % 2_000
    return {
        "patient": np.strings.add("P-", patient_indices.astype(str)),
        "start": boundaries[patient_indices, positions],
        "stop": boundaries[patient_indices, positions + 1],
        "final_event": final_event,
        "final_status": 1 * event + final_event,
        "parity": np.where(row_indices % 2, "odd", "even"),
        "sampling_weight": 1 + patient_indices * 37 % 101 / 20,
        "admitted": admitted.astype(str),
        "last_contact": (admitted + np.ceil(np.minimum(time, 20_000)).astype(int)).astype(str),
    }


def _make_spec_factory(kind, **defaults):
    """Return a function that builds a `kind` specification from `defaults` and its options."""
    return lambda **options: {"kind": kind, **defaults, **options}


make_functional_spec = _make_spec_factory(
    "functional", outcome=TIME_OUTCOME, parameters=[RESTRICTED_MEAN, SURVIVAL]
)
make_curve_spec = _make_spec_factory("survival_curve", outcome=TIME_OUTCOME)
make_comparison_spec = _make_spec_factory(
    "comparison", outcome=TIME_OUTCOME, group="arm", parameter=RESTRICTED_MEAN
)
make_transformation_spec = _make_spec_factory(
    "transformation_model", outcome=TIME_OUTCOME, covariates=FORMULA
)
make_equations_spec = _make_spec_factory(
    "estimating_equations", outcome=VALUE_OUTCOME, covariates=FORMULA
)
make_aft_spec = _make_spec_factory("aft_model", outcome=TIME_OUTCOME, covariates="x0 + arm")
make_profile_spec = _make_spec_factory(
    "provider_profile", outcome=TIME_OUTCOME, provider="site", horizon=365
)
LONGITUDINAL_FIELDS = {
    "outcome": VALUE_OUTCOME,
    "time": "visit",
    "subject": "subject",
    "covariates": FORMULA,
}
make_mixed_model_spec = _make_spec_factory("longitudinal_model", **LONGITUDINAL_FIELDS)
make_robust_model_spec = _make_spec_factory("robust_longitudinal_model", **LONGITUDINAL_FIELDS)

# Maps each name to (row count for the benchmark, analysis specification).
ANALYSIS_CATALOG = {
    "Two parameters, deletion, text ids": (300_000, make_functional_spec(**INFLUENCE_OPTIONS)),
    "Joint test, entry, weights": (
        300_000,
        make_functional_spec(outcome=DELAYED_ENTRY_OUTCOME, weights="count", null=[250, 0.6]),
    ),
    "90% censored, profile": (
        300_000,
        make_functional_spec(outcome=TIME_OUTCOME | {"event": "rare"}, profile={}),
    ),
    "EM solver": (100_000, make_functional_spec(solver="em")),
    "Interval-censored": (
        300_000,
        make_functional_spec(
            outcome=BOUNDS_OUTCOME, parameters=[RESTRICTED_MEAN], distribution=True
        ),
    ),
    "Bootstrap": (10_000, make_functional_spec(calibration=BOOTSTRAP)),
    "Poisson hazard": (
        1_000_000,
        make_functional_spec(
            likelihood="hazard_poisson", parameters=[CUMULATIVE_HAZARD, RESTRICTED_MEAN]
        ),
    ),
    "Binomial hazard, median": (
        1_000_000,
        make_functional_spec(likelihood="hazard_binomial", parameters=[CUMULATIVE_HAZARD, MEDIAN]),
    ),
    "200 subgroups": (300_000, make_functional_spec(by="centre")),
    "Curve, times, residual life": (
        300_000,
        make_curve_spec(times=[90, 365], mean_residual_life=[{"at": 90}]),
    ),
    "Curve, whole days, entry": (
        1_000_000,
        make_curve_spec(outcome=DAYS_OUTCOME | {"entry": "entry"}),
    ),
    "Curve, band": (100_000, make_curve_spec(band={"type": "hall_wellner"})),
    "Curve, interval-censored": (100_000, make_curve_spec(outcome=BOUNDS_OUTCOME, times=[180])),
    "Incidence, deletion": (
        1_000_000,
        make_functional_spec(outcome=COMPETING_OUTCOME, parameters=[INCIDENCE], diagnostics={}),
    ),
    "Incidence curves": (1_000_000, make_curve_spec(outcome=COMPETING_OUTCOME, times=[180])),
    "Gray's test": (
        1_000_000,
        make_comparison_spec(outcome=COMPETING_OUTCOME, parameter={"type": "gray"}),
    ),
    "Ratio of restricted means": (300_000, make_comparison_spec(contrast="ratio")),
    "Adjusted restricted means": (300_000, make_comparison_spec(adjustment={"covariates": "x0"})),
    "Adjusted survival ratio, inverse probability, clusters": (
        100_000,
        make_comparison_spec(
            parameter=SURVIVAL,
            contrast="ratio",
            cluster="site",
            adjustment={"covariates": "x0", "method": "inverse_probability"},
        ),
    ),
    "Difference of medians": (300_000, make_comparison_spec(parameter=MEDIAN)),
    "Survival in 100 groups": (30_000, make_comparison_spec(group="site", parameter=SURVIVAL)),
    "Log-rank, entry": (
        300_000,
        make_comparison_spec(outcome=DELAYED_ENTRY_OUTCOME, parameter={"type": "log_rank"}),
    ),
    "Restricted means, interval-censored": (30_000, make_comparison_spec(outcome=BOUNDS_OUTCOME)),
    "Log-rank, interval-censored": (
        300_000,
        make_comparison_spec(outcome=BOUNDS_OUTCOME, parameter={"type": "log_rank"}),
    ),
    "Win probability": (300_000, make_comparison_spec(parameter={"type": "win_probability"})),
    "Profile of 100 providers, entry, decisive patients": (
        300_000,
        make_profile_spec(outcome=DELAYED_ENTRY_OUTCOME, covariates=FORMULA, **INFLUENCE_OPTIONS),
    ),
    "Profile of two providers": (
        1_000_000,
        make_profile_spec(provider="arm", covariates="x0", interval="likelihood_ratio"),
    ),
    "Cox, 200 strata, entry, weights": (
        300_000,
        make_transformation_spec(outcome=DELAYED_ENTRY_OUTCOME, strata="centre", weights="count"),
    ),
    "Cox, 50 covariates, one-step": (
        30_000,
        make_transformation_spec(covariates=WIDE_FORMULA, **ONE_STEP_OPTIONS),
    ),
    "Cox, 100-level factor": (30_000, make_transformation_spec(covariates="x0 + site")),
    "Cox, whole days, deletion": (
        100_000,
        make_transformation_spec(outcome=DAYS_OUTCOME, **INFLUENCE_OPTIONS),
    ),
    "Cox, interval-censored, strata, weights": (
        100_000,
        make_transformation_spec(
            outcome=BOUNDS_OUTCOME, strata="centre", weights="count", **INFLUENCE_OPTIONS
        ),
    ),
    "Proportional odds, interval-censored, LR intervals": (
        30_000,
        make_transformation_spec(
            outcome=BOUNDS_OUTCOME, model="proportional_odds", inference="likelihood_ratio"
        ),
    ),
    "Cox, baseline constraint, survival limits": (
        100_000,
        make_transformation_spec(
            outcome=DAYS_OUTCOME,
            covariates="x0",
            inference="likelihood_ratio",
            baseline_constraints=[{"row": {"x0": 0}, "times": [180], "survival": [0.6]}],
            predict={"times": [180, 365], "rows": [{"x0": 0}]},
        ),
    ),
    "Cox, EL intervals": (100_000, make_transformation_spec(inference="empirical_likelihood")),
    "Cox, goodness of fit": (100_000, make_transformation_spec(goodness_of_fit={"resamples": 200})),
    "Proportional odds, deletion": (
        30_000,
        make_transformation_spec(model="proportional_odds", **INFLUENCE_OPTIONS),
    ),
    "Gamma frailty, estimated": (
        300_000,
        make_transformation_spec(model="gamma_frailty", model_parameter="estimate"),
    ),
    "Probit, scale, profile": (
        30_000,
        make_transformation_spec(
            model="probit", scale_covariates="x0", inference="likelihood_ratio"
        ),
    ),
    "Modified profile": (
        2_000,
        make_transformation_spec(model="proportional_odds", estimator="modified_profile"),
    ),
    "Logistic equations, deletion": (
        100_000,
        make_equations_spec(outcome={"value": "event"}, family="binomial", **INFLUENCE_OPTIONS),
    ),
    "Instruments, EL intervals": (
        30_000,
        make_equations_spec(instruments=FORMULA + " + x2", inference="empirical_likelihood"),
    ),
    "AFT, Gehan": (10_000, make_aft_spec()),
    "AFT, log-rank, whole days": (10_000, make_aft_spec(outcome=DAYS_OUTCOME, method="log_rank")),
    "AFT, Buckley–James": (10_000, make_aft_spec(method="buckley_james")),
    "AFT, least squares, weights": (
        30_000,
        make_aft_spec(method="least_squares", weights="count", calibration="chi_square"),
    ),
    "AFT, median": (30_000, make_aft_spec(method="quantile")),
    "Mixed model, slopes, uneven subjects": (50_000, make_mixed_model_spec(random_effects="visit")),
    "Mixed model, process, diagnostics": (
        20_000,
        make_mixed_model_spec(process=SERIAL_PROCESS, **INFLUENCE_OPTIONS),
    ),
    "Robust, median": (100_000, make_robust_model_spec()),
    "Robust, up to 200 knots": (5_000, make_robust_model_spec(max_interior_knots=200)),
    "Robust, Huber, EL intervals": (
        100_000,
        make_robust_model_spec(loss={"type": "huber"}, empirical_likelihood=True),
    ),
    "Dates, where, labels": (
        1_000_000,
        make_curve_spec(
            outcome=DATES_OUTCOME, where={"visit": {"min": 0.5}}, by="arm", report=REPORT_LABELS
        ),
    ),
    "Two parameters, clusters, sampling weights": (
        1_000_000,
        make_functional_spec(**SURVEY_OPTIONS),
    ),
    "Two parameters, start-stop rows": (
        1_000_000,
        make_functional_spec(outcome=START_STOP_OUTCOME, subject="patient"),
    ),
    "Recurrent events, deaths": (
        300_000,
        make_functional_spec(
            outcome=RECURRENT_OUTCOME | {"event": {"column": "final_status", **STATUS_CODES}},
            subject="patient",
            parameters=[MEAN_COUNT],
        ),
    ),
    "Time lost, clusters, sampling weights": (
        1_000_000,
        make_functional_spec(outcome=COMPETING_OUTCOME, parameters=[TIME_LOST], **SURVEY_OPTIONS),
    ),
    "Curve, clusters, sampling weights": (300_000, make_curve_spec(times=[180], **SURVEY_OPTIONS)),
    "Curve, start-stop rows": (
        1_000_000,
        make_curve_spec(outcome=START_STOP_OUTCOME, subject="patient"),
    ),
    "Incidence curves, small clusters": (
        1_000_000,
        make_curve_spec(outcome=COMPETING_OUTCOME, cluster="subject"),
    ),
    "Difference of incidences, deletion": (
        300_000,
        make_comparison_spec(outcome=COMPETING_OUTCOME, parameter=INCIDENCE, **INFLUENCE_OPTIONS),
    ),
    "Adjusted time lost": (
        1_000_000,
        make_comparison_spec(
            outcome=COMPETING_OUTCOME, parameter=TIME_LOST, adjustment={"covariates": "x0"}
        ),
    ),
    "Restricted means, clusters, sampling weights": (
        300_000,
        make_comparison_spec(**SURVEY_OPTIONS),
    ),
    "Restricted means, deletion": (300_000, make_comparison_spec(**INFLUENCE_OPTIONS)),
    "Restricted means, deletion of clusters": (
        10_000,
        make_comparison_spec(cluster="site", diagnostics={}),
    ),
    "Restricted means, sensitivity": (
        10_000,
        make_comparison_spec(group="parity", id="id", diagnostics={"sensitivity": {"term": "odd"}}),
    ),
    "Win probability, deletion": (
        300_000,
        make_comparison_spec(parameter={"type": "win_probability"}, **INFLUENCE_OPTIONS),
    ),
    "Log-rank, clusters, sampling weights": (
        300_000,
        make_comparison_spec(parameter={"type": "log_rank"}, **SURVEY_OPTIONS),
    ),
    "Ratio of recurrent events": (
        300_000,
        make_comparison_spec(
            outcome=RECURRENT_OUTCOME, subject="patient", parameter=MEAN_COUNT, contrast="ratio"
        ),
    ),
    "Cox, start-stop rows, deletion of subjects": (
        100_000,
        make_transformation_spec(outcome=START_STOP_OUTCOME, subject="patient", diagnostics={}),
    ),
    "Cox, recurrent events": (
        300_000,
        make_transformation_spec(outcome=RECURRENT_OUTCOME, subject="patient"),
    ),
    "Cox, sampling weights, deletion of clusters": (
        300_000,
        make_transformation_spec(diagnostics={}, **SURVEY_OPTIONS),
    ),
    "Cox, small clusters, EL intervals": (
        100_000,
        make_transformation_spec(cluster="subject", inference="empirical_likelihood"),
    ),
    "Cox, concordance, hazards test on log time": (
        300_000,
        make_transformation_spec(
            concordance=True, proportional_hazards_test={"transform": "log"}, report=REPORT_LABELS
        ),
    ),
    "Cox, splines, term tests": (
        300_000,
        make_transformation_spec(covariates="ns(x0, df=2) + bs(x1, df=3, degree=2) + arm"),
    ),
    "Cox, subgroup effects": (
        300_000,
        make_transformation_spec(subgroup_effects={"term": "arm", "by": ["count"]}),
    ),
    "Cox, sensitivity": (
        10_000,
        make_transformation_spec(id="id", diagnostics={"sensitivity": {"term": "x1"}}),
    ),
    "Cox, masked outliers": (
        100_000,
        make_transformation_spec(id="id", diagnostics={"masked_outliers": True}),
    ),
    "Shared frailty, 100 clusters": (
        100_000,
        make_transformation_spec(model="shared_gamma_frailty", cluster="site"),
    ),
    "Shared frailty, recurrent events, frailties": (
        30_000,
        make_transformation_spec(
            outcome=RECURRENT_OUTCOME,
            model="shared_gamma_frailty",
            subject="patient",
            diagnostics={},
        ),
    ),
    **{
        f"{label}, predictions, deletion": (
            300_000,
            make_transformation_spec(
                outcome=COMPETING_OUTCOME,
                covariates="x0",
                model=model,
                predict=PREDICTION,
                **INFLUENCE_OPTIONS,
            ),
        )
        for label, model in (("Fine–Gray", "fine_gray"), ("Cause-specific", "cause_specific_cox"))
    },
    "Fine–Gray, clusters, sampling weights": (
        300_000,
        make_transformation_spec(outcome=COMPETING_OUTCOME, model="fine_gray", **SURVEY_OPTIONS),
    ),
    "Equations, sampling weights, deletion of clusters": (
        100_000,
        make_equations_spec(diagnostics={}, **SURVEY_OPTIONS),
    ),
    "Poisson equations, splines, subjects": (
        300_000,
        make_equations_spec(
            outcome={"value": "count"},
            covariates="ns(x0, df=2) + arm",
            family="poisson",
            subject="subject",
        ),
    ),
    "Equations, sensitivity, masked outliers": (
        10_000,
        make_equations_spec(
            id="id", diagnostics={"sensitivity": {"term": "x1"}, "masked_outliers": True}
        ),
    ),
    "AFT, deletion": (3_000, make_aft_spec(**INFLUENCE_OPTIONS)),
    "Robust, deletion": (10_000, make_robust_model_spec(**INFLUENCE_OPTIONS)),
}
