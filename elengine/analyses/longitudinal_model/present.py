"""Findings, tables and plots for a `longitudinal_model` result."""

import math
from typing import Any

from elengine.analyses.longitudinal_model import present_diagnostics
from elengine.analyses.longitudinal_model.request import LongitudinalModelAnalysis
from elengine.analyses.longitudinal_model.result import LongitudinalModelResult
from elengine.families.longitudinal.present import (
    build_curve_table,
    build_time_course_plots,
    describe_dropout,
    describe_effects,
    describe_time_course,
    format_time_label,
    list_primary_estimates,
)
from elengine.families.regression.present_terms import add_terms
from elengine.presentation.formatting import build_coefficient_cells, format_number
from elengine.presentation.methods import describe_covariance
from elengine.presentation.types import Estimate, Presentation, Table, build_records_table

# Below these effective degrees of freedom, the curve is visually indistinguishable from a straight
# line.
LINEAR_CURVE_MAX_DF = 2.01
PROCESS_TERM_LABELS = ("log variance at the first time", "log variance: u", "log variance: u²")

MODEL_BASED_DESCRIPTION = (
    "The intervals use the normal distribution, and take the smoothing and variances as known."
)
DROPOUT_ASSUMPTION = (
    "The model assumes that dropout is at random: it may depend on covariates and on earlier "
    "measured values, but not on the values that were missed. That needs the model of the "
    "correlation between visits to be right."
)


def list_estimates(
    spec: LongitudinalModelAnalysis, result: LongitudinalModelResult
) -> list[Estimate]:
    """Return the primary estimates of `result`."""
    return list_primary_estimates(spec, result, result.coefficients)


def present_result(
    spec: LongitudinalModelAnalysis, result: LongitudinalModelResult
) -> Presentation:
    """Return the findings, tables, plots and method description for `result`."""
    findings = describe_time_course(spec, result, "mean")
    findings += describe_dropout(spec, result, DROPOUT_ASSUMPTION)
    if spec.smoothing is None and (result.curve_df or math.inf) < LINEAR_CURVE_MAX_DF:
        findings.append("The data give no sign that the time course bends.")
    findings += describe_effects(spec, result.coefficients, result.reference_levels, "mean")
    tables = [_build_variance_table(result), build_curve_table(spec, result)]
    if result.coefficients:
        rows = [build_coefficient_cells(coefficient) for coefficient in result.coefficients]
        tables.insert(0, build_records_table("coefficients", "Covariate effects", rows))
    plots = build_time_course_plots(spec, result, result.coefficients, "mean")
    if diagnostics := result.diagnostics:
        coefficient_names = [coefficient.name for coefficient in result.coefficients]
        significance_level = 1 - spec.confidence
        findings += present_diagnostics.describe_diagnostics(
            diagnostics, significance_level, format_time_label(spec)
        )
        tables += present_diagnostics.build_diagnostic_tables(diagnostics, coefficient_names)
        plots += present_diagnostics.build_diagnostic_plots(diagnostics, significance_level)
    title = f"The course of {spec.outcome.value} over {format_time_label(spec)}"
    presentation = Presentation(title, findings, tables, plots, _describe_method(spec, result))
    return add_terms(presentation, result, spec.confidence)


def _build_variance_table(result: LongitudinalModelResult) -> Table:
    variance, names = result.variance, result.random_effect_names
    components: list[tuple[str, str, Any]] = [("residual", "variance", variance.residual)]
    if variance.random_effects is not None:
        components += [
            (
                "random effects",
                f"variance of {name}"
                if row_index == column_index
                else f"covariance of {other_name} and {name}",
                float(variance.random_effects[row_index, column_index]),
            )
            for row_index, name in enumerate(names)
            for column_index, other_name in enumerate(names[: row_index + 1])
        ]
    caption = ""
    if process := variance.process:
        terms = zip(PROCESS_TERM_LABELS, process.log_variance.tolist(), strict=False)
        components += [("process", *term) for term in [*terms, ("decay", process.decay)]]
        caption = "The process's correlation is exp(−decay × the time between visits)."
        caption += " u runs from 0 at the first time to 1 at the last." * (
            len(process.log_variance) > 1
        )
    rows = [
        {"component": component, "term": term, "estimate": value}
        for component, term, value in components
    ]
    return build_records_table("variance", "Sources of variation", rows, caption)


def _describe_method(spec: LongitudinalModelAnalysis, result: LongitudinalModelResult) -> list[str]:
    correlation_sources = [f"random effects ({', '.join(result.random_effect_names)})"]
    correlation_sources = correlation_sources * bool(result.random_effect_names)
    correlation_sources += ["an Ornstein–Uhlenbeck process"] * bool(spec.process)
    smoothing_description, variance_description = (
        "fixed in the request" if fixed_value else "estimated by restricted maximum likelihood"
        for fixed_value in (spec.smoothing, spec.variance)
    )
    sentences = [
        f"The time course is a cubic smoothing spline with {len(result.knots)} knots and "
        f"{format_number(result.curve_df, 3)} effective degrees of freedom, fitted by penalised "
        "likelihood (Zhang, Lin, Raz and Sowers 1998).",
        f"A subject's visits are correlated through {' and '.join(correlation_sources)}."
        if correlation_sources
        else "The measurements are taken as independent.",
        f"The smoothing and the variances were {smoothing_description}."
        if smoothing_description == variance_description
        else (
            f"The smoothing was {smoothing_description}, "
            f"and the variances were {variance_description}."
        ),
        describe_covariance(result.covariance, "model_based")
        if result.covariance and result.covariance.type == "adjusted"
        else MODEL_BASED_DESCRIPTION,
    ]
    if result.diagnostics:
        sentences.append(
            "Deletion and outlier tests keep the smoothing and the variances fixed (Fung, Zhu, Wei "
            "and He 2002), with Bonferroni's adjustment for the number of tests."
        )
    if result.diagnostics and result.diagnostics.local_influence:
        sentences.append("Local influence follows Zhu, He and Fung (2003).")
    return sentences
