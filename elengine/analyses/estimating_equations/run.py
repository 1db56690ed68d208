"""Estimation, inference and diagnostics for an `estimating_equations` analysis."""

from functools import partial

import numpy as np

from elengine.analyses.estimating_equations.prepare import Inputs
from elengine.analyses.estimating_equations.request import EstimatingEquationsAnalysis
from elengine.analyses.estimating_equations.result import EstimatingEquationsResult
from elengine.columns.design import INTERCEPT, get_reference_levels
from elengine.contract.methods import CovarianceMethod
from elengine.contract.results import AnalysisWarning, Test
from elengine.contract.warning_codes import WarningCode
from elengine.core.progress import Progress
from elengine.families.regression.diagnostics import DiagnosticModel
from elengine.families.regression.result import RatioName, RegressionCoefficient, RegressionTests
from elengine.families.regression.run import (
    build_coefficient_records,
    get_infinite_coefficient_names,
    run_joint_tests,
    run_requested_checks,
)
from elengine.families.regression.terms import WaldInference, list_terms
from elengine.families.regression.warnings import (
    build_separation_warning,
    build_undetermined_variance_warnings,
)
from elengine.inference.profiles import RegressionProfile, get_undefined_statistic
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.models.equations.calibration import calibrate_equations
from elengine.models.equations.diagnostics import (
    build_equation_residual_process,
    compute_equation_case_statistics,
    compute_model_information,
)
from elengine.models.equations.fitting import EquationsFit, fit_equations
from elengine.models.equations.limiting_model import fit_limiting_model

RATIO_NAMES_BY_FAMILY: dict[str, RatioName] = {"binomial": "odds_ratio", "poisson": "rate_ratio"}
MIN_ROWS_PER_EQUATION = 10


@np.errstate(all="ignore")  # trial points overflow; non-finite values are rejected or null
def run_analysis(inputs: Inputs, progress: Progress) -> EstimatingEquationsResult:
    """Solve the estimating equations and compute the requested tests and diagnostics."""
    spec, design_matrix, coefficient_names = inputs.spec, inputs.design.matrix, inputs.design.names
    instrument_matrix = inputs.instruments.matrix if inputs.instruments else None
    fit = fit_equations(
        spec.family,
        inputs.response,
        design_matrix,
        instrument_matrix,
        inputs.used_rows.sampling.normalize_weights(),
        inputs.offsets,
    )
    regression, is_finite = fit.regression, not fit.regression.optimum.is_unbounded
    coefficients, tests, calibration = _infer_coefficients(
        spec, fit, coefficient_names, progress.create_stage(0.05, 0.3)
    )
    wald_inference = WaldInference.from_fit(regression, calibration, coefficient_names)
    if not is_finite and (limiting_model := fit_limiting_model(fit, design_matrix)):
        limiting_fit, columns = limiting_model
        limiting_names = [coefficient_names[column] for column in columns]
        finite_names = {item.name for item in coefficients if item.reason != "infinite"}
        limiting_coefficients, limiting_tests, calibration = _infer_coefficients(
            spec, limiting_fit, limiting_names, progress.create_stage(0.3, 1)
        )
        for column, coefficient in zip(columns, limiting_coefficients, strict=True):
            if coefficient.name in finite_names:
                coefficients[column] = coefficient
        wald_inference = WaldInference.from_fit(
            limiting_fit.regression,
            calibration,
            [name if name in finite_names else None for name in limiting_names],
        )
        if finite_names >= set(spec.null or ()):
            tests = limiting_tests
    goodness_of_fit, diagnostics = run_requested_checks(
        spec,
        regression,
        coefficient_names,
        design_matrix,
        inputs.used_rows,
        partial(build_equation_residual_process, fit),
        lambda: DiagnosticModel(
            regression,
            coefficient_names,
            compute_model_information(fit),
            np.arange(len(design_matrix)),
            partial(compute_equation_case_statistics, fit),
        ),
        progress.create_stage(0.3, 1),
    )
    overidentification = None
    if (statistic := fit.overidentification_statistic) is not None:
        overidentification = Test.from_chi_square(
            statistic, fit.equation_count - len(coefficient_names)
        )
    terms = list_terms(inputs.design)
    return EstimatingEquationsResult(
        sample=inputs.sample,
        warnings=_build_warnings(inputs, fit, coefficients),
        converged=is_finite,
        infinite_coefficients=get_infinite_coefficient_names(regression, coefficient_names),
        coefficients=coefficients,
        reference_levels=get_reference_levels(inputs.design),
        covariance=CovarianceMethod(type=spec.covariance, df=calibration.cluster_df),
        null=spec.null,
        tests=tests,
        term_tests=wald_inference.run_term_tests(terms),
        spline_curves=wald_inference.build_spline_curves(terms, spec.confidence),
        goodness_of_fit=goodness_of_fit,
        diagnostics=diagnostics,
        overidentification=overidentification,
        dispersion=fit.dispersion * fit.response_scale * fit.response_scale,
    )


def _infer_coefficients(
    spec: EstimatingEquationsAnalysis, fit: EquationsFit, names: list[str], progress: Progress
) -> tuple[list[RegressionCoefficient], RegressionTests | None, RegressionCalibration]:
    """Return the records of the coefficients `names`, their tests and their calibration."""
    regression = fit.regression
    # The profiled objective is itself the empirical likelihood.
    empirical_statistic = (
        get_undefined_statistic
        if regression.optimum.is_unbounded or fit.fits_rows_exactly
        else RegressionProfile.compute_likelihood_ratio_statistic
    )
    calibration = calibrate_equations(fit, spec.covariance == "corrected_sandwich")
    coefficients = build_coefficient_records(
        regression,
        calibration,
        {
            name: None if name == INTERCEPT else RATIO_NAMES_BY_FAMILY.get(spec.family)
            for name in names
        },
        spec.inference,
        None if spec.inference == "wald" else empirical_statistic,
        spec.confidence,
        progress,
        spec.diagnostics,
    )
    tests = None
    if spec.null and spec.null.keys() <= set(names):
        statistics = {"empirical_likelihood": empirical_statistic}
        tests = run_joint_tests(regression, calibration, names, spec.null, statistics)
    return coefficients, tests, calibration


def _build_warnings(
    inputs: Inputs, fit: EquationsFit, coefficients: list[RegressionCoefficient]
) -> list[AnalysisWarning]:
    warnings = build_undetermined_variance_warnings(coefficients)
    if infinite_coefficients := get_infinite_coefficient_names(fit.regression, inputs.design.names):
        warnings.append(
            build_separation_warning(infinite_coefficients, "Merge or remove these terms.")
        )
    elif fit.fits_rows_exactly and not warnings:
        message = (
            "Some rows are fitted exactly, as when a level has a single row. Standard errors miss "
            "their noise, and the empirical likelihood is undefined; merge or remove such levels."
        )
        if inputs.spec.cluster or inputs.spec.subject:
            message = (
                "Some equation has no variance between clusters, as when a level occurs in one "
                "cluster only or the clusters are no more than the coefficients. Standard errors "
                "may miss noise, and the empirical likelihood is undefined."
            )
        warnings.append(AnalysisWarning(code=WarningCode.ROWS_FITTED_EXACTLY, message=message))
    if inputs.sample.size < MIN_ROWS_PER_EQUATION * fit.equation_count:
        message = (
            f"There are fewer than {MIN_ROWS_PER_EQUATION} rows for each equation, "
            "so the intervals may be unreliable."
        )
        warnings.append(AnalysisWarning(code=WarningCode.FEW_SUBJECTS, message=message))
    return warnings
