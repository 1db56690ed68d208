"""Findings, tables and plots for an `aft_model` result."""

from collections.abc import Iterator
from functools import partial

from elengine.analyses.aft_model.request import AftModelAnalysis
from elengine.analyses.aft_model.result import AftModelResult
from elengine.contract.methods import CovarianceMethod
from elengine.families.deletion.present_units import ONE_STEP_METHOD, add_deletion
from elengine.families.regression import present as regression_output
from elengine.families.regression.present_deletion import describe_largest_change
from elengine.families.regression.present_terms import add_terms
from elengine.models.aft.model import CASE_WEIGHTED_METHODS
from elengine.presentation.formatting import (
    build_tests_table,
    describe_test,
    format_number,
    format_percent,
    list_coefficient_estimates,
)
from elengine.presentation.methods import describe_calibration, describe_covariance
from elengine.presentation.types import Chart, Estimate, Plot, Presentation, Series, Table

ESTIMATOR_DESCRIPTIONS = {
    "gehan": "Gehan's rank estimator (Jin, Lin, Wei and Ying 2003)",
    "log_rank": "the log-rank estimator (Jin, Lin, Wei and Ying 2003)",
    "buckley_james": "the Buckley–James estimator (Buckley and James 1979)",
    "least_squares": "least squares weighted by the Kaplan–Meier masses (Stute 1993)",
    "quantile": "quantile regression weighted by the Kaplan–Meier masses",
}
CENSORED_QUANTILE_DESCRIPTION = (
    "quantile regression that uses follow-up only as far as each subject's fitted quantile "
    "(Honoré, Khan and Powell 2002)"
)
TIME_RATIO_DESCRIPTION = (
    "A time ratio above 1 means a longer time to the event, and one below 1 a shorter time. It "
    "compares subjects one unit apart, or a level with its reference, with the other terms equal."
)


def list_estimates(spec: AftModelAnalysis, result: AftModelResult) -> list[Estimate]:
    """Return one `Estimate` per coefficient."""
    return list_coefficient_estimates(result.coefficients)


def present_result(spec: AftModelAnalysis, result: AftModelResult) -> Presentation:
    """Return the findings, tables, plots and method description for `result`."""
    presentation = Presentation(
        title="Accelerated failure time regression",
        findings=list(_describe_findings(spec, result)),
        tables=list(_build_tables(result)),
        plots=list(_build_plots(spec, result)),
        method=list(_describe_method(spec, result)),
    )
    presentation = add_terms(presentation, result, spec.confidence)
    describe_change = partial(describe_largest_change, result.coefficients)
    return add_deletion(presentation, result.diagnostics, describe_change, ONE_STEP_METHOD)


def _describe_response(spec: AftModelAnalysis) -> str:
    return "log time" if spec.transform == "log" else "time"


def _describe_findings(spec: AftModelAnalysis, result: AftModelResult) -> Iterator[str]:
    if spec.method == "quantile":
        percentage = format_percent(spec.probability)
        yield (
            f"These figures describe the time by which {percentage} of subjects have had the event."
        )
    yield from regression_output.describe_coefficients(
        result.coefficients,
        result.reference_levels,
        spec.confidence,
    )
    if any(coefficient.ratio for coefficient in result.coefficients):
        yield TIME_RATIO_DESCRIPTION
    else:
        yield (
            f"A coefficient is the change in the {_describe_response(spec)} for one unit more of "
            "its term."
        )
    if result.test and spec.null:
        pairs = zip(result.coefficients, spec.null, strict=True)
        null_description = ", ".join(
            f"{format_number(null_value, 7)} for {coefficient.name}"
            for coefficient, null_value in pairs
        )
        subject_phrase = "coefficients are" if len(spec.null) > 1 else "coefficient is"
        yield describe_test(
            result.test, f"the {subject_phrase} {null_description}", spec.confidence
        )


def _build_tables(result: AftModelResult) -> Iterator[Table]:
    yield regression_output.build_coefficients_table(result.coefficients)
    if result.test:
        test_name = "joint" if result.weighting == "fitted_quantile" else "empirical_likelihood"
        yield build_tests_table({test_name: result.test})
    curve_columns = dict(result.adjusted_curve)
    yield Table("adjusted_curve", "Survival at the mean covariates", curve_columns, in_report=False)


def _build_plots(spec: AftModelAnalysis, result: AftModelResult) -> Iterator[Plot]:
    yield regression_output.build_forest_plot(result.coefficients, spec.confidence)
    curve = result.adjusted_curve
    yield Chart(
        "Survival at the mean covariates",
        "Time",
        "Share still free of the event",
        [Series("", curve.time, curve.survival, "steps")],
        y_range=(0.0, 1.0),
        caption="The Kaplan–Meier curve after the model moves each time to the mean covariates.",
    )


def _describe_method(spec: AftModelAnalysis, result: AftModelResult) -> Iterator[str]:
    estimator = (
        CENSORED_QUANTILE_DESCRIPTION
        if result.weighting == "fitted_quantile"
        else ESTIMATOR_DESCRIPTIONS[spec.method]
    )
    yield (
        f"The {_describe_response(spec)} is linear in the covariates, with errors of any "
        f"distribution. The coefficients come from {estimator}."
    )
    if spec.method in CASE_WEIGHTED_METHODS:
        yield "This method assumes that censoring does not depend on the covariates."
    if result.weighting == "fitted_quantile":
        df = result.calibration.df if result.calibration else None
        yield describe_covariance(CovarianceMethod(type="sandwich", df=df), "sandwich")
        return
    yield (
        "Tests and intervals come from the empirical likelihood ratio of the estimating equations "
        f"(Owen 2001; Zhou 2005). {describe_calibration(result.calibration)}"
    )
    if spec.intervals and spec.method != "least_squares":
        yield "That ratio changes in jumps, so each limit is the farthest that a search found."
