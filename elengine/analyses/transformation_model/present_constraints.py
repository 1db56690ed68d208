"""Findings, tables and methods of `constrained_fit` and of likelihood-ratio prediction limits."""

from dataclasses import replace

from elengine.analyses.transformation_model.present_curves import build_curves_table
from elengine.analyses.transformation_model.request import TransformationModelAnalysis
from elengine.analyses.transformation_model.result import TransformationModelResult
from elengine.families.regression.present import build_coefficients_table
from elengine.presentation.formatting import (
    build_tests_table,
    describe_test,
    format_estimate,
    to_estimate,
)
from elengine.presentation.terms import describe_term, is_spline_coefficient
from elengine.presentation.types import Table

MAX_DESCRIBED_COEFFICIENTS = 5
MAX_REPORTED_PREDICTIONS = 200


def describe_constrained_fit(
    spec: TransformationModelAnalysis, result: TransformationModelResult
) -> list[str]:
    """Return the test of the constraints, and the first hazard ratios under them."""
    if (fit := result.constrained_fit) is None:
        return []
    hypothesis = "survival equals the known figures that the analysis states"
    sentences = [describe_test(fit.test, hypothesis, spec.confidence)]
    names = [coefficient.name for coefficient in fit.coefficients]
    coefficients = [item for item in fit.coefficients if not is_spline_coefficient(item.name)]
    for coefficient in coefficients[:MAX_DESCRIBED_COEFFICIENTS]:
        assert coefficient.ratio
        contrast = describe_term(coefficient.name, names, result.reference_levels)
        estimate = to_estimate("", coefficient.ratio.estimate, coefficient.ratio.interval)
        sentences.append(
            f"Given that survival, the hazard ratio for {contrast} is "
            f"{format_estimate(estimate, spec.confidence)}."
        )
    return sentences


def build_constrained_tables(result: TransformationModelResult) -> list[Table]:
    if (fit := result.constrained_fit) is None:
        return []
    tables = [
        replace(
            build_coefficients_table(fit.coefficients),
            name="constrained_coefficients",
            title="Coefficients under the baseline constraints",
        ),
        replace(
            build_tests_table({"likelihood_ratio": fit.test}),
            name="constraint_test",
            title="Test of the baseline constraints",
        ),
        build_curves_table("constrained_baseline", "Constrained baseline", fit.baseline, False),
    ]
    if fit.predictions:
        in_report = len(fit.predictions) * len(fit.predictions[0].time) <= MAX_REPORTED_PREDICTIONS
        title = "Predicted survival under the baseline constraints"
        table = build_curves_table("constrained_predictions", title, fit.predictions, in_report)
        columns = {
            name: cells for name, cells in table.columns.items() if name not in ("lower", "upper")
        }
        tables.append(replace(table, columns=columns))
    return tables


def describe_constraint_methods(result: TransformationModelResult) -> list[str]:
    sentences = []
    if result.constrained_fit:
        sentences.append(
            "The constrained fit maximises Cox's empirical likelihood with the stated survival "
            "taken as exact (Zhou 2006). Its intervals and tests refer the likelihood ratio to the "
            "χ² distribution. All other figures are unconstrained."
        )
    if result.predictions and result.predictions[0].likelihood_ratio:
        sentences.append(
            "Predicted survival has Wald limits, and limits from the empirical likelihood ratio "
            "over the coefficients and the baseline (Pan 1997)."
        )
    return sentences
