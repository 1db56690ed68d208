"""Findings, tables and plots for an `estimating_equations` result."""

from elengine.analyses.estimating_equations.request import EstimatingEquationsAnalysis
from elengine.analyses.estimating_equations.result import EstimatingEquationsResult
from elengine.families.regression import present as regression_output
from elengine.families.regression.present_terms import build_spline_plots
from elengine.presentation.formatting import describe_test
from elengine.presentation.methods import describe_covariance
from elengine.presentation.types import Presentation, build_records_table

FAMILY_TITLES = {"gaussian": "Linear", "binomial": "Logistic", "poisson": "Log-linear"}


def present_result(
    spec: EstimatingEquationsAnalysis, result: EstimatingEquationsResult
) -> Presentation:
    """Return the findings, tables, plots and method description for `result`."""
    findings = regression_output.describe_findings(spec, result)
    tables = regression_output.build_tables(result)
    if test := result.overidentification:
        findings.append(
            describe_test(test, "all the instruments agree with the model", spec.confidence)
        )
        tables.append(
            build_records_table(
                "overidentification",
                "Over-identification",
                [test.model_dump(exclude={"denominator_df"})],
            )
        )
    method_sentences = [
        "The estimates maximise the empirical likelihood of the estimating equations (Qin and "
        f"Lawless 1994), which assume the mean of {spec.outcome.value} but not its distribution.",
        *[f"The linear predictor includes the offset {spec.offset}."] * bool(spec.offset),
        describe_covariance(result.covariance, "sandwich"),
        regression_output.INTERVAL_DESCRIPTIONS[spec.inference],
    ]
    return Presentation(
        f"{FAMILY_TITLES[spec.family]} regression by estimating equations",
        findings,
        tables,
        [
            regression_output.build_forest_plot(result.coefficients, spec.confidence),
            *build_spline_plots(result, spec.confidence),
            *regression_output.build_influence_plots(result),
        ],
        method_sentences + regression_output.describe_method(spec),
    )
