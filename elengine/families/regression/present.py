"""The tables, plots and sentences that the regression kinds share."""

from collections.abc import Mapping, Sequence

import numpy as np

from elengine.families.regression.present_deletion import (
    build_deletion_plots,
    build_deletion_tables,
    describe_deletion,
)
from elengine.families.regression.present_terms import build_term_tables, describe_term_tests
from elengine.families.regression.present_units import (
    build_unit_plots,
    build_unit_tables,
    describe_unit_influence,
)
from elengine.families.regression.request import RegressionAnalysis
from elengine.families.regression.result import (
    EmpiricalLikelihoodTest,
    RatioCoefficient,
    RegressionDiagnostics,
    RegressionResult,
)
from elengine.inference.case_measures import OUTLIER_THRESHOLD
from elengine.presentation import formatting
from elengine.presentation.terms import (
    describe_omitted_coefficients,
    describe_term,
    format_term_label,
    is_spline_coefficient,
)
from elengine.presentation.types import (
    Estimate,
    ForestPlot,
    IndexPlot,
    Plot,
    Table,
    build_records_table,
)

# The findings describe at most this many coefficients; the table lists all of them.
MAX_FINDINGS = 6
INTERVAL_DESCRIPTIONS = {
    "wald": "Intervals and p-values are Wald's.",
    "likelihood_ratio": "Intervals and p-values come from the profile likelihood.",
    "empirical_likelihood": "Intervals and p-values come from the empirical likelihood.",
}
# The plot title and caption of each influence measure.
MEASURE_DESCRIPTIONS = {
    "cook_distance": ("Cook distance", "How far all the estimates move without the row."),
    "empirical_cook_distance": (
        "Empirical Cook distance",
        "The same move, measured against the robust variance.",
    ),
    "likelihood_distance": ("Likelihood distance", "The loss of fit at the estimates without it."),
    "empirical_likelihood_distance": (
        "Empirical likelihood distance",
        "The loss of empirical likelihood at the estimates without the row.",
    ),
    "welsch_kuh": (
        "Welsch–Kuh statistic",
        "How far the row moves its own fitted value, in standard errors.",
    ),
    "curvature": ("Local influence", "How sharply the fit answers to the row's weight."),
    "direction": (
        "Direction of greatest influence",
        "Rows far from zero on the same side pull the estimates together.",
    ),
    "pseudo_residual": ("Residual", "What was observed, less what the model expects."),
    "deviate": ("Normal deviate", "Under the model, about 1 row in 100 lies outside the lines."),
}


def describe_findings(spec: RegressionAnalysis, result: RegressionResult) -> list[str]:
    sentences = describe_coefficients(result.coefficients, result.reference_levels, spec.confidence)
    if result.tests and result.null:
        sentences.append(_describe_joint_test(spec, result))
    sentences += describe_term_tests(result, spec.confidence)
    if result.diagnostics:
        sentences += _describe_influence(result.diagnostics)
        sentences += describe_unit_influence(result.diagnostics)
        sentences += describe_deletion(spec, result)
    if result.goodness_of_fit:
        worst_check = min(result.goodness_of_fit, key=lambda check: check.p_value or 0)
        is_poor_fit = (worst_check.p_value or 0) * len(result.goodness_of_fit) < 1 - spec.confidence
        conclusion = "suggest a" if is_poor_fit else "show no clear"
        axis_label = (
            "the linear predictor"
            if worst_check.against == "linear_predictor"
            else format_term_label(worst_check.against, result.reference_levels)
        )
        sentences.append(
            f"The cumulative residuals {conclusion} misfit in the functional form of the "
            f"covariates; the strongest sign is along {axis_label} "
            f"({formatting.format_p_value(worst_check.p_value)})."
        )
    return sentences


def describe_coefficients(
    coefficients: Sequence[RatioCoefficient], reference_levels: Mapping[str, str], confidence: float
) -> list[str]:
    """Return a sentence for each of the first `MAX_FINDINGS` coefficients but the intercept."""
    effects, names = _drop_intercept(coefficients), [item.name for item in coefficients]
    # The coefficients of a spline mean nothing one at a time.
    effects = [effect for effect in effects if not is_spline_coefficient(effect.name)]
    return [
        _describe_coefficient(
            effect, describe_term(effect.name, names, reference_levels), confidence
        )
        for effect in effects[:MAX_FINDINGS]
    ] + describe_omitted_coefficients(MAX_FINDINGS, len(effects))


def _drop_intercept(coefficients: Sequence[RatioCoefficient]) -> Sequence[RatioCoefficient]:
    """Return `coefficients` without the intercept, unless it is the only one."""
    return [
        coefficient for coefficient in coefficients if coefficient.name != "Intercept"
    ] or coefficients


def _format_ratio_name(name: str) -> str:
    return name.replace("cause_", "cause-").replace("_", " ")


def _describe_coefficient(coefficient: RatioCoefficient, contrast: str, confidence: float) -> str:
    effect = coefficient.ratio or coefficient
    measure = _format_ratio_name(coefficient.ratio.name) if coefficient.ratio else "coefficient"
    estimate = formatting.to_estimate(coefficient.name, effect.estimate, effect.interval)
    phrase = formatting.format_estimate(estimate, confidence)
    if coefficient.reason == "unbounded" and estimate.lower is None and estimate.upper is None:
        phrase += "; the data set it no limits"
    if coefficient.p_value is not None:
        phrase += f"; {formatting.format_p_value(coefficient.p_value)}"
    return f"The {measure} for {contrast} is {phrase}."


def _describe_parameter(name: str, result: RegressionResult) -> str:
    if name == "model_parameter":
        return "the model's parameter"
    return f"the coefficient of {format_term_label(name, result.reference_levels)}"


def _describe_joint_test(spec: RegressionAnalysis, result: RegressionResult) -> str:
    assert result.tests
    hypothesis = " and ".join(
        f"{_describe_parameter(name, result)} is {formatting.format_number(value)}"
        for name, value in (spec.null or {}).items()
    )
    tests = result.tests
    test = getattr(tests, getattr(spec, "inference", "wald"))
    if test.p_value is None and tests.likelihood_ratio:
        test = tests.likelihood_ratio
    elif isinstance(test, EmpiricalLikelihoodTest) and test.reason:
        return (
            formatting.describe_test(
                tests.wald, hypothesis or "no covariate matters", spec.confidence
            )
            + " That is Wald's test: the clusters are too few for the empirical likelihood's."
        )
    return formatting.describe_test(test, hypothesis or "no covariate matters", spec.confidence)


def _describe_influence(diagnostics: RegressionDiagnostics) -> list[str]:
    if diagnostics.cases is None:
        return []
    assert diagnostics.influential_rows is not None
    assert diagnostics.indispensable_rows is not None
    influential_count, sentences = len(diagnostics.influential_rows), []
    if diagnostics.most_influential:
        top_row = diagnostics.most_influential[0]
        name = f"row {top_row.row}" if top_row.id is None else f"{top_row.id} (row {top_row.row})"
        sentences.append(
            f"The most influential is {name}, with a Cook distance of "
            f"{formatting.format_number(top_row.cook_distance, 3)}. "
            f"The screen flags {influential_count:,} of "
            f"{len(diagnostics.cases.row):,} rows; it flags some in clean data too, so a flag "
            "is a reason to check a record, not to remove it."
        )
    if len(row_numbers := diagnostics.indispensable_rows):
        row_list = ", ".join(map(str, row_numbers[:10])) + " and others" * (len(row_numbers) > 10)
        row_phrase = "row" if len(row_numbers) == 1 else "any one of rows"
        sentences.append(f"Without {row_phrase} {row_list}, the data determine no finite fit.")
    return sentences


def build_tables(result: RegressionResult) -> list[Table]:
    result_tables = [build_coefficients_table(result.coefficients)]
    if result.tests:
        result_tables.append(formatting.build_tests_table(dict(result.tests)))
    result_tables += build_term_tables(result)
    if result.goodness_of_fit:
        caption = (
            "A small p-value says that the residuals drift with this quantity, so its functional "
            "form or the link is wrong. Changes of an effect over time are not tested."
        )
        rows = [dict(check) for check in result.goodness_of_fit]
        result_tables.append(
            build_records_table("goodness_of_fit", "Goodness of fit", rows, caption)
        )
    if (diagnostics := result.diagnostics) and diagnostics.cases:
        names = diagnostics.parameters
        result_tables.append(
            formatting.build_most_influential_table(diagnostics.most_influential or [], names)
        )
        result_tables.append(
            formatting.build_cases_table(
                formatting.build_diagnostic_columns(diagnostics.cases, names)
            )
        )
    if diagnostics:
        result_tables += [*build_unit_tables(diagnostics), *build_deletion_tables(result)]
    return result_tables


def build_coefficients_table(coefficients: Sequence[RatioCoefficient]) -> Table:
    rows = []
    for coefficient in coefficients:
        cells = formatting.build_coefficient_cells(coefficient) | coefficient.model_dump(
            include={"robust_std_error"}
        )
        if ratio := coefficient.ratio:
            limits = formatting.build_limit_cells(ratio.interval)
            cells[ratio.name] = ratio.estimate
            cells |= {f"{ratio.name}_{side}": limit for side, limit in limits.items()}
        rows.append(cells if coefficient.df is None else cells | {"df": coefficient.df})
    caption = "Each statistic tests that one coefficient is zero, whatever the others are."
    return build_records_table("coefficients", "Coefficients", rows, caption)


def build_forest_plot(coefficients: Sequence[RatioCoefficient], confidence: float) -> ForestPlot:
    caption = f"With {formatting.format_percent(confidence)} confidence intervals."
    ratios = {effect.name: effect.ratio for effect in coefficients if effect.ratio}
    if not ratios:
        plot_estimates = formatting.list_coefficient_estimates(_drop_intercept(coefficients))
        return ForestPlot("Coefficients", "Coefficient", plot_estimates, 0.0, caption=caption)
    label = _format_ratio_name(next(iter(ratios.values())).name).capitalize()
    plot_estimates = [
        formatting.to_estimate(name, effect.estimate, effect.interval)
        for name, effect in ratios.items()
    ]
    return ForestPlot(f"{label}s", label, plot_estimates, 1.0, log_scale=True, caption=caption)


def list_estimates(spec: RegressionAnalysis, result: RegressionResult) -> list[Estimate]:
    return formatting.list_coefficient_estimates(result.coefficients)


def build_influence_plots(result: RegressionResult) -> list[Plot]:
    return [
        *build_deletion_plots(result),
        *build_unit_plots(result),
        *_build_case_plots(result.diagnostics),
    ]


def _build_case_plots(diagnostics: RegressionDiagnostics | None) -> list[Plot]:
    if diagnostics is None or diagnostics.cases is None:
        return []
    assert diagnostics.cook_threshold is not None
    cases = diagnostics.cases
    is_influential = cases.cook_distance > diagnostics.cook_threshold
    is_outlier = None if cases.deviate is None else np.abs(cases.deviate) > OUTLIER_THRESHOLD
    thresholds = {
        "cook_distance": [diagnostics.cook_threshold],
        "deviate": [-OUTLIER_THRESHOLD, OUTLIER_THRESHOLD],
    }
    return [
        IndexPlot(
            title,
            "Row",
            title,
            cases.row,
            values,
            cases.id,
            is_outlier if name in ("pseudo_residual", "deviate") else is_influential,
            thresholds.get(name, ()),
            caption,
        )
        for name, (title, caption) in MEASURE_DESCRIPTIONS.items()
        if (values := getattr(cases, name)) is not None
    ]


def describe_method(spec: RegressionAnalysis) -> list[str]:
    sentences = []
    if spec.diagnostics:
        is_exact_deletion = spec.diagnostics.deletion == "exact"
        unit_names = {"cases": "row", "subjects": "subject", "clusters": "cluster"}
        unit_list = " or ".join(unit_names[unit] for unit in spec.diagnostic_units)
        deletion_phrase = (
            f"are those of the fit without each {unit_list}"
            if is_exact_deletion
            else "are one-step approximations"
        )
        sentences.append(
            f"Influence measures {deletion_phrase} (Zhu, Ibrahim, Tang and Zhang 2008)."
        )
    if spec.goodness_of_fit:
        sentences.append(
            "Goodness of fit compares the largest cumulative residual with "
            f"{spec.goodness_of_fit.resamples:,} multiplier resamples."
        )
    return sentences
