"""Findings, tables and plots for a `functional` result."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from elengine.analyses.functional.request import Bootstrap, FunctionalAnalysis
from elengine.analyses.functional.result import FunctionalResult, ParameterResult
from elengine.families.survival.present import (
    COUNT_TABLE_TITLE,
    FREE_SUPPORT_DESCRIPTION,
    add_data_horizon,
    build_calibration_cells,
    build_count_plot,
    build_curve_table,
    describe_conditioning,
    describe_count,
    describe_design,
    describe_estimate,
    format_estimate_label,
)
from elengine.families.survival.present_incidence import (
    INCIDENCE_DESCRIPTION,
    NO_EVENTS_DESCRIPTION,
)
from elengine.presentation.formatting import (
    build_cases_table,
    build_diagnostic_columns,
    build_limit_cells,
    build_most_influential_table,
    build_tests_table,
    describe_test,
    format_number,
    format_percent,
    to_estimate,
)
from elengine.presentation.methods import describe_calibration
from elengine.presentation.types import (
    Chart,
    Estimate,
    IndexPlot,
    Plot,
    Presentation,
    ReferenceLine,
    Series,
    Table,
    build_records_table,
)

LIKELIHOOD_DESCRIPTIONS = {
    "distribution": "Estimates come from the nonparametric maximum likelihood distribution "
    "(Kaplan–Meier, or Turnbull's under left or interval censoring). Intervals and tests come from "
    "the empirical likelihood ratio (Owen 2001; Zhou 2005).",
    "hazard_binomial": "Estimates come from the Kaplan–Meier curve. Intervals and tests come from "
    "the binomial empirical likelihood ratio of the hazard (Thomas and Grunkemeier 1975).",
    "hazard_poisson": "Estimates come from the Nelson–Aalen hazard, and means from the "
    "Kaplan–Meier curve. Intervals and tests come from the Poisson empirical likelihood ratio of "
    "the hazard (Pan and Zhou 2002).",
}


def list_estimates(spec: FunctionalAnalysis, result: FunctionalResult) -> list[Estimate]:
    """Return one `Estimate` per parameter."""
    return [
        add_data_horizon(
            to_estimate(_format_parameter_label(parameter), parameter.estimate, parameter.interval),
            request,
            parameter.horizon,
        )
        for request, parameter in zip(spec.parameters, result.parameters, strict=True)
    ]


def present_result(spec: FunctionalAnalysis, result: FunctionalResult) -> Presentation:
    """Return the findings, tables, plots and method description for `result`."""
    return Presentation(
        title="Empirical-likelihood estimates for one sample",
        findings=list(_describe_findings(spec, result)),
        tables=list(_build_tables(result)),
        plots=list(_build_plots(spec, result)),
        method=list(_describe_method(spec, result)),
    )


def _format_parameter_label(parameter: ParameterResult) -> str:
    return format_estimate_label(vars(parameter))


def _describe_findings(spec: FunctionalAnalysis, result: FunctionalResult) -> Iterator[str]:
    if result.conditional_on is not None:
        yield describe_conditioning(result.conditional_on)
    for parameter, estimate in zip(result.parameters, list_estimates(spec, result), strict=True):
        yield describe_estimate(estimate, parameter.reason, spec.confidence)
    if result.test and spec.null:
        pairs = zip(result.parameters, spec.null, strict=True)
        hypothesis = " and ".join(
            f"the {_format_parameter_label(tested_parameter)} is {format_number(null_value, 7)}"
            for tested_parameter, null_value in pairs
        )
        yield describe_test(result.test, hypothesis, spec.confidence)


def _build_tables(result: FunctionalResult) -> Iterator[Table]:
    labels = [_format_parameter_label(parameter) for parameter in result.parameters]
    yield build_records_table(
        "parameters",
        "Estimates",
        [
            _build_parameter_row(parameter) | build_calibration_cells(parameter, result.parameters)
            for parameter in result.parameters
        ],
    )
    if result.test:
        yield build_tests_table({"empirical_likelihood": result.test})
    curves = [
        (_format_parameter_label(parameter), parameter.profile)
        for parameter in result.parameters
        if parameter.profile
    ]
    if curves:
        columns: dict[str, Any] = {
            "parameter": [label for label, curve in curves for _ in curve.value],
            "value": np.concatenate([curve.value for _, curve in curves]),
            "statistic": np.concatenate([curve.statistic for _, curve in curves]),
        }
        yield Table("profile", "Likelihood-ratio profile", columns, in_report=False)
    if result.count_curve:
        yield build_curve_table("count_curve", COUNT_TABLE_TITLE, result.count_curve)
    if result.distribution:
        yield build_curve_table("distribution", "Probability masses", result.distribution)
    if result.diagnostics:
        yield build_most_influential_table(result.diagnostics.most_influential, labels)
        yield build_cases_table(build_diagnostic_columns(result.diagnostics.cases, labels))


def _build_parameter_row(parameter: ParameterResult) -> dict[str, Any]:
    return {
        "parameter": _format_parameter_label(parameter),
        "estimate": parameter.estimate,
        **build_limit_cells(parameter.interval),
        "events": parameter.events,
        **parameter.model_dump(include={"competing_events"}, exclude_none=True),
        "at_risk": parameter.at_risk,
        "reason": parameter.reason,
        **parameter.model_dump(include={"type", "at", "horizon", "of", "probability"}),
        **parameter.model_dump(include={"event_type"}, exclude_none=True),
    }


def _build_plots(spec: FunctionalAnalysis, result: FunctionalResult) -> Iterator[Plot]:
    if result.count_curve:
        yield build_count_plot({"Mean count": result.count_curve})
    cutoff_label = f"{format_percent(spec.confidence)} cut-off"
    for parameter in result.parameters:
        if curve := parameter.profile:
            yield Chart(
                f"How well each {_format_parameter_label(parameter)} fits the data",
                _format_parameter_label(parameter),
                "−2 log likelihood ratio",
                [Series("", curve.value, curve.statistic)],
                reference_lines=[ReferenceLine("y", parameter.critical_value or 0.0, cutoff_label)],
                caption="Lower is better. The values under the cut-off form the interval.",
            )
    if result.diagnostics:
        cases = result.diagnostics.cases
        yield IndexPlot(
            "The influence of each row",
            "Row of the data",
            "Empirical Cook distance",
            cases.row,
            cases.empirical_cook_distance,
            cases.id,
            caption="Leaving out a row with a larger distance moves the estimates more.",
        )


def _describe_method(spec: FunctionalAnalysis, result: FunctionalResult) -> Iterator[str]:
    if spec.is_count:
        yield describe_count(spec.has_competing_risks)
    elif spec.has_competing_risks:
        yield INCIDENCE_DESCRIPTION
        yield "Intervals and tests come from the empirical likelihood ratio (Owen 2001)."
    else:
        yield LIKELIHOOD_DESCRIPTIONS[spec.likelihood]
    if isinstance(spec.calibration, Bootstrap):
        resample_count = spec.calibration.resamples
        yield f"It is referred to its values in {resample_count:,} resamples of the rows."
    else:
        yield describe_calibration(result.calibration)
    yield from describe_design(result.covariance, result.parameters)
    if result.mean_weight:
        yield f"A mean is linearised in the hazard, with the {result.mean_weight} weight."
    if any(parameter.support == "free" for parameter in result.parameters):
        yield FREE_SUPPORT_DESCRIPTION
    if any(parameter.reason == "no_events" for parameter in result.parameters):
        yield NO_EVENTS_DESCRIPTION
    if result.diagnostics:
        yield "Influence is exact: it is the change in each estimate when one row is left out."
