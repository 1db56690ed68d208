"""Findings, tables and plots for a `transformation_model` result."""

from elengine.analyses.transformation_model.present_checks import (
    build_check_tables,
    build_residual_plots,
    describe_check_methods,
    describe_checks,
)
from elengine.analyses.transformation_model.present_competing_risks import (
    FINE_GRAY_METHOD,
    build_competing_plots,
    build_competing_tables,
    describe_competing_risks,
)
from elengine.analyses.transformation_model.present_constraints import (
    build_constrained_tables,
    describe_constrained_fit,
    describe_constraint_methods,
)
from elengine.analyses.transformation_model.present_curves import (
    build_baseline_plot,
    build_curves_table,
)
from elengine.analyses.transformation_model.present_frailty import (
    METHOD_SENTENCES,
    build_frailty_plots,
    build_frailty_tables,
    describe_frailty,
)
from elengine.analyses.transformation_model.request import (
    CAUSE_SPECIFIC_COX,
    FINE_GRAY,
    SHARED_FRAILTY,
    TransformationModelAnalysis,
)
from elengine.analyses.transformation_model.result import TransformationModelResult
from elengine.families.regression import present as regression_output
from elengine.families.regression.present_terms import build_spline_plots
from elengine.presentation.formatting import (
    build_limit_cells,
    format_estimate,
    format_number,
    to_estimate,
)
from elengine.presentation.labels import get_column_label
from elengine.presentation.methods import describe_calibration, describe_covariance
from elengine.presentation.types import Plot, Presentation, build_records_table

MAX_DESCRIBED_ROWS = 12
GOODNESS_OF_FIT_SCOPE = (
    "That check does not test proportional hazards, or whether effects are constant over time."
)
INTERVAL_PREDICTION_CAPTION = (
    "Inside a stretch where the baseline falls, survival is the mean of its values at the two "
    "ends; it is empty if the stretch is unbounded. Interval-censored rows give it no limits."
)
# Maps each field of predictions to its table's (title, caption).
PREDICTION_TABLES = {
    "predictions": (
        "Predicted survival",
        "Survival is empty at times past the end of follow-up, and its lower limit before the "
        "first event.",
    ),
    "incidence_predictions": (
        "Predicted incidence",
        "The share who have had the event of interest. It is empty at times past the end of "
        "follow-up, and its limits before the first such event.",
    ),
}
# Maps each model name to (title, parameter label).
MODEL_LABELS = {
    "cox": ("Cox proportional hazards model", ""),
    CAUSE_SPECIFIC_COX: ("Cause-specific Cox model", ""),
    FINE_GRAY: ("Fine–Gray model", ""),
    "proportional_odds": ("Proportional odds model", ""),
    "gamma_frailty": ("Gamma frailty model", "frailty variance"),
    SHARED_FRAILTY: ("Shared gamma frailty model", "frailty variance"),
    "inverse_gaussian_frailty": ("Inverse Gaussian frailty model", "frailty variance"),
    "box_cox": ("Box–Cox transformation model", "Box–Cox power"),
    "probit": ("Probit transformation model", ""),
    "positive_stable_frailty": ("Positive stable frailty model", "stable index"),
}
RATIO_DESCRIPTIONS = {
    "hazard_ratio": "A hazard ratio above 1 means that the event comes sooner.",
    "cause_specific_hazard_ratio": (
        "A cause-specific hazard ratio above 1 means that event-free patients have the event at a "
        "higher rate."
    ),
    "subdistribution_hazard_ratio": (
        "A subdistribution hazard ratio above 1 means that more patients have had the event by "
        "any given time. It is not a ratio of those shares."
    ),
    "odds_ratio": "An odds ratio compares the odds of having had the event by any given time.",
    "conditional_hazard_ratio": (
        "A conditional hazard ratio compares patients who are equally frail; "
        "between whole groups the ratio is nearer 1."
    ),
    None: "A positive coefficient means that the event comes sooner.",
}


def present_result(
    spec: TransformationModelAnalysis, result: TransformationModelResult
) -> Presentation:
    """Return the findings, tables, plots and method description for `result`."""
    spec = spec.resolve_deletion(result.interval_censored)
    tables = regression_output.build_tables(result)
    plots: list[Plot] = [regression_output.build_forest_plot(result.coefficients, spec.confidence)]
    if parameter := result.model_parameter:
        parameter_label = MODEL_LABELS[spec.model][1]
        cells = parameter.model_dump(exclude={"interval"})
        cells |= build_limit_cells(parameter.interval) if parameter.interval else {}
        tables.append(build_records_table("model_parameter", f"The {parameter_label}", [cells]))
    tables += [
        *build_competing_tables(result),
        *build_frailty_tables(result),
        *build_check_tables(result),
    ]
    plots += build_competing_plots(result, spec.confidence)
    plots += build_spline_plots(result, spec.confidence)
    if result.baseline:
        tables.append(
            build_curves_table("baseline", "Baseline survival", result.baseline, in_report=False)
        )
        plots.append(build_baseline_plot(spec, result))
    for name, (title, caption) in PREDICTION_TABLES.items():
        if predictions := getattr(result, name):
            in_report = len(predictions) * len(predictions[0].time) <= 200
            caption = INTERVAL_PREDICTION_CAPTION if result.interval_censored else caption
            caption += _describe_prediction_rows(spec)
            tables.append(build_curves_table(name, title, predictions, in_report, caption))
    tables += build_constrained_tables(result)
    return Presentation(
        MODEL_LABELS[spec.model][0] + " with a scale term" * bool(spec.scale_covariates),
        describe_competing_risks(spec, result)
        + regression_output.describe_findings(spec, result)
        + [GOODNESS_OF_FIT_SCOPE] * bool(result.goodness_of_fit)
        + _describe_model_parameter(spec, result)
        + describe_constrained_fit(spec, result)
        + [*describe_frailty(result, spec.confidence), *describe_checks(result, spec.confidence)],
        tables,
        [
            *plots,
            *build_residual_plots(result),
            *build_frailty_plots(result),
            *regression_output.build_influence_plots(result),
        ],
        _describe_method(spec, result),
    )


def _describe_prediction_rows(spec: TransformationModelAnalysis) -> str:
    """Return the values of the first rows of `predict`, which tables and plots only number."""
    rows = spec.predict.rows[:MAX_DESCRIBED_ROWS] if spec.predict else []
    descriptions = (
        ", ".join(f"{get_column_label(column)} = {value}" for column, value in row.items())
        for row in rows
    )
    return "".join(f" Row {number}: {text}." for number, text in enumerate(descriptions, 1))


def _describe_model_parameter(
    spec: TransformationModelAnalysis, result: TransformationModelResult
) -> list[str]:
    parameter = result.model_parameter
    if parameter is None:
        return []
    parameter_label, formatted_estimate = (
        f"The {MODEL_LABELS[spec.model][1]}",
        format_number(parameter.estimate),
    )
    if spec.model_parameter != "estimate":
        return [f"{parameter_label} is fixed at {formatted_estimate}."]
    if parameter.interval:
        estimate = to_estimate(parameter_label, parameter.estimate, parameter.interval)
        return [f"{parameter_label} is {format_estimate(estimate, spec.confidence)}."]
    if parameter.at_boundary:
        return [f"{parameter_label} is estimated at {formatted_estimate}, the edge of its range."]
    return [
        (
            f"{parameter_label} is {formatted_estimate} (standard "
            f"error {format_number(parameter.std_error)})."
        )
    ]


def _describe_likelihood(
    spec: TransformationModelAnalysis, result: TransformationModelResult
) -> str:
    if spec.estimator == "modified_profile":
        return "the modified profile likelihood of Slud and Vonta (2005)"
    if result.interval_censored:
        return "the nonparametric likelihood of interval-censored times (Finkelstein 1986)"
    if spec.model == FINE_GRAY:
        return FINE_GRAY_METHOD
    if spec.allows_efron:
        return f"the partial likelihood, with {spec.ties.capitalize()}'s method for ties"
    return "the nonparametric likelihood (Zeng and Lin 2006)"


def _describe_method(
    spec: TransformationModelAnalysis, result: TransformationModelResult
) -> list[str]:
    ratio = result.coefficients[0].ratio
    sentences = [
        f"The estimates maximise {_describe_likelihood(spec, result)}.",
        RATIO_DESCRIPTIONS[ratio.name if ratio else None],
    ]
    if spec.model == SHARED_FRAILTY:
        sentences += METHOD_SENTENCES
    if spec.scale_covariates:
        sentences.append("A positive scale coefficient means that event times are less spread out.")
    if spec.strata:
        noun = "combination" if len(spec.strata_columns) > 1 else "level"
        sentences.append(
            f"Each {noun} of {' and '.join(spec.strata_columns)} has its own baseline."
        )
    if (
        spec.predict
        and result.covariance
        and not spec.has_prediction_limits(result.covariance.type)
    ):
        adjective = "corrected sandwich" if spec.model == FINE_GRAY else "sandwich"
        sentences.append(f"Predictions have no limits under a {adjective} variance.")
    sentences += [
        describe_covariance(result.covariance, "model_based"),
        regression_output.INTERVAL_DESCRIPTIONS[spec.inference],
    ]
    if spec.model == FINE_GRAY and spec.inference == "wald" and result.coefficients[0].df:
        sentences.append(f"They use t with {result.coefficients[0].df:,.0f} degrees of freedom.")
    if spec.inference == "empirical_likelihood":
        sentences.append(describe_calibration(result.calibration))
    sentences += describe_constraint_methods(result)
    sentences += describe_check_methods(spec, result)
    return sentences + (
        [] if spec.model == SHARED_FRAILTY else regression_output.describe_method(spec)
    )
