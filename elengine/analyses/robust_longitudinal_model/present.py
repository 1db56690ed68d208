"""Findings, tables and plots for a `robust_longitudinal_model` result."""

from functools import partial
from typing import Any

from elengine.analyses.robust_longitudinal_model.request import (
    HuberLossRequest,
    LeastSquaresLossRequest,
    QuantileLossRequest,
    RobustLongitudinalModelAnalysis,
)
from elengine.analyses.robust_longitudinal_model.result import (
    RobustCoefficient,
    RobustLongitudinalModelResult,
)
from elengine.contract.results import Coefficient
from elengine.families.deletion.present_units import ONE_STEP_METHOD, add_deletion
from elengine.families.longitudinal.present import (
    build_curve_table,
    build_time_course_plots,
    describe_dropout,
    describe_effects,
    describe_time_course,
    format_time_label,
    list_primary_estimates,
)
from elengine.families.regression.present_deletion import describe_largest_change
from elengine.families.regression.present_terms import add_terms
from elengine.presentation.formatting import (
    build_coefficient_cells,
    build_limit_cells,
    format_percent,
)
from elengine.presentation.methods import describe_covariance
from elengine.presentation.types import Estimate, Presentation, Table, build_records_table

DEGREE_NAMES = {1: "linear", 2: "quadratic", 3: "cubic"}
DROPOUT_ASSUMPTION = (
    "The model assumes that dropout depends only on time and the covariates, not on any value of "
    "the outcome. If sicker subjects leave sooner, the curve describes only those who remain."
)


def list_estimates(
    spec: RobustLongitudinalModelAnalysis, result: RobustLongitudinalModelResult
) -> list[Estimate]:
    """Return the primary estimates, with empirical likelihood intervals where available."""
    return list_primary_estimates(spec, result, _get_reported_coefficients(result))


def present_result(
    spec: RobustLongitudinalModelAnalysis, result: RobustLongitudinalModelResult
) -> Presentation:
    """Return the findings, tables, plots and method description for `result`."""
    estimand_label, coefficients = _describe_estimand(spec), _get_reported_coefficients(result)
    caption = "The number with the least criterion is used."
    knot_search_table = Table(
        "knot_search", "The choice of knots", dict(result.knot_search), caption
    )
    tables = [build_curve_table(spec, result), knot_search_table]
    if coefficients:
        rows = [_build_coefficient_row(coefficient) for coefficient in result.coefficients]
        tables.insert(0, build_records_table("coefficients", "Covariate effects", rows))
    presentation = Presentation(
        f"The {estimand_label} of {spec.outcome.value} over {format_time_label(spec)}",
        describe_time_course(spec, result, estimand_label)
        + describe_dropout(spec, result, DROPOUT_ASSUMPTION)
        + describe_effects(
            spec,
            coefficients,
            result.reference_levels,
            estimand_label,
        ),
        tables,
        build_time_course_plots(spec, result, coefficients, estimand_label),
        _describe_method(spec, result),
    )
    presentation = add_terms(presentation, result, spec.confidence)
    describe_change = partial(describe_largest_change, result.coefficients)
    return add_deletion(
        presentation, result.diagnostics, describe_change, ONE_STEP_METHOD, spec.subject is not None
    )


def _describe_estimand(spec: RobustLongitudinalModelAnalysis) -> str:
    if isinstance(spec.loss, QuantileLossRequest):
        return f"{format_percent(spec.loss.probability)} quantile"
    return {"least_squares": "mean", "huber": "robust mean", "median": "median"}[spec.loss.type]


def _get_reported_coefficients(result: RobustLongitudinalModelResult) -> list[Coefficient]:
    """Return the coefficients, with empirical likelihood replacing Wald inference if requested."""
    return [
        coefficient.model_copy(update=dict(coefficient.empirical_likelihood or {}))
        for coefficient in result.coefficients
    ]


def _build_coefficient_row(coefficient: RobustCoefficient) -> dict[str, Any]:
    cells = build_coefficient_cells(coefficient)
    if empirical_inference := coefficient.empirical_likelihood:
        empirical_cells = build_limit_cells(empirical_inference.interval) | {
            "statistic": empirical_inference.statistic,
            "p_value": empirical_inference.p_value,
        }
        cells |= {f"empirical_likelihood_{name}": cell for name, cell in empirical_cells.items()}
    return cells


def _describe_method(
    spec: RobustLongitudinalModelAnalysis, result: RobustLongitudinalModelResult
) -> list[str]:
    loss_description = "exact quantile regression"
    if isinstance(spec.loss, HuberLossRequest):
        loss_description = (
            f"Huber's loss with threshold {spec.loss.threshold:g} and a jointly estimated scale"
        )
    elif isinstance(spec.loss, LeastSquaresLossRequest):
        loss_description = "least squares"
    knot_count = result.interior_knots
    knot_selection = (
        "chosen by Schwarz's criterion" if spec.interior_knots is None else "as requested"
    )
    sentences = [
        f"The time course is a {DEGREE_NAMES[spec.degree]} spline with {knot_count} interior "
        f"knot{'s' * (knot_count != 1)}, {knot_selection}, "
        f"fitted by {loss_description} (He, Zhu and Fung 2002).",
        "The standard errors allow for any correlation among a subject's visits, and the t "
        "intervals take the number of knots as known.",
        describe_covariance(result.covariance, "sandwich"),
    ]
    if spec.empirical_likelihood:
        sentences.append(
            "For the covariate effects, the findings and the plot give empirical likelihood "
            "intervals and p-values, with each subject as one observation."
        )
    return sentences
