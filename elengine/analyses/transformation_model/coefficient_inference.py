"""The coefficients and tests of a fit, for right-censored and interval-censored outcomes alike."""

from collections.abc import Sequence
from typing import TypedDict

from elengine.analyses.transformation_model.hypothesis_tests import (
    get_interval_statistic,
    get_test_statistics,
)
from elengine.analyses.transformation_model.interval_prepare import IntervalInputs
from elengine.analyses.transformation_model.prepare import Inputs
from elengine.analyses.transformation_model.request import FINE_GRAY
from elengine.contract.methods import CalibrationMethod, CovarianceMethod
from elengine.contract.results import Sample
from elengine.core.progress import Progress
from elengine.families.regression.diagnostics import TermChangesRequest
from elengine.families.regression.result import RatioName, RegressionCoefficient, RegressionTests
from elengine.families.regression.run import (
    build_coefficient_records,
    get_infinite_coefficient_names,
    run_joint_tests,
)
from elengine.families.regression.term_results import SplineCurve, TermTest
from elengine.families.regression.terms import Term, WaldInference
from elengine.inference.profiles import RegressionFit
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.solvers.objective import Objective


class CoefficientFields(TypedDict):
    """The fields of a `TransformationModelResult` that follow from its coefficients."""

    sample: Sample
    converged: bool
    infinite_coefficients: list[str]
    coefficients: list[RegressionCoefficient]
    reference_levels: dict[str, str]
    covariance: CovarianceMethod
    calibration: CalibrationMethod
    term_tests: list[TermTest]
    spline_curves: list[SplineCurve]


def build_coefficient_fields(
    inputs: Inputs | IntervalInputs,
    regression: RegressionFit,
    calibration: RegressionCalibration,
    names: list[str],
    terms: list[Term],
    ratio_name: RatioName | None,
    progress: Progress,
) -> CoefficientFields:
    """Return the estimates, intervals and tests of the coefficients `names` and their `terms`."""
    spec, wald_inference = inputs.spec, WaldInference.from_fit(regression, calibration, names)
    return CoefficientFields(
        sample=inputs.sample,
        converged=not regression.optimum.is_unbounded,
        infinite_coefficients=get_infinite_coefficient_names(regression, names),
        coefficients=build_coefficient_records(
            regression,
            calibration,
            dict.fromkeys(names, ratio_name),
            spec.inference,
            get_interval_statistic(spec.inference),
            spec.confidence,
            progress,
            spec.diagnostics,
        ),
        reference_levels=inputs.reference_levels,
        covariance=CovarianceMethod(type=inputs.covariance, df=calibration.cluster_df),
        calibration=CalibrationMethod.from_reference(
            calibration.get_reference("empirical_likelihood", [0])
        ),
        term_tests=wald_inference.run_term_tests(terms),
        spline_curves=wald_inference.build_spline_curves(terms, spec.confidence),
    )


def run_null_tests(
    inputs: Inputs | IntervalInputs,
    regression: RegressionFit,
    calibration: RegressionCalibration,
    parameter_names: Sequence[str],
    null_values: dict[str, float],
    null_objective: Objective,
) -> RegressionTests | None:
    """Return the joint tests of `null_values`; None in a sensitivity refit, which needs none.

    `null_objective` is the objective with every parameter 0.
    """
    if isinstance(inputs.spec.diagnostics, TermChangesRequest):
        return None
    statistics = get_test_statistics(inputs.covariance)
    if inputs.spec.model == FINE_GRAY:
        statistics = {"empirical_likelihood": statistics["empirical_likelihood"]}
    is_null_at_origin = len(null_values) == len(parameter_names) and not any(null_values.values())
    start = null_objective if is_null_at_origin else None
    return run_joint_tests(regression, calibration, parameter_names, null_values, statistics, start)
