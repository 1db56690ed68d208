"""Estimation and inference for a `robust_longitudinal_model` analysis."""

from dataclasses import replace

import numpy as np

from elengine.analyses.robust_longitudinal_model.prepare import Inputs, prepare_inputs
from elengine.analyses.robust_longitudinal_model.request import (
    HuberLossRequest,
    LeastSquaresLossRequest,
    QuantileLossRequest,
    RobustLongitudinalModelAnalysis,
)
from elengine.analyses.robust_longitudinal_model.result import (
    EmpiricalLikelihoodInference,
    KnotSearch,
    RobustCoefficient,
    RobustLongitudinalModelResult,
)
from elengine.contract.methods import CovarianceMethod
from elengine.contract.results import AnalysisWarning, Interval
from elengine.contract.warning_codes import WarningCode
from elengine.core.arrays import FloatArray
from elengine.core.progress import Progress
from elengine.families.deletion.one_step import build_one_step_diagnostics
from elengine.families.deletion.unit_results import DeletionDiagnostics
from elengine.families.deletion.units import DeletionUnits
from elengine.families.longitudinal.result import Curve
from elengine.families.longitudinal.run import build_curve, build_wald_coefficients
from elengine.families.longitudinal.warnings import (
    MIN_CALIBRATED_SUBJECTS,
    build_few_subjects_warnings,
)
from elengine.families.regression.terms import WaldInference
from elengine.inference.reference_distribution import ReferenceDistribution
from elengine.models.longitudinal.clustered import (
    SandwichCovariance,
    compute_likelihood_ratio,
    correct_for_leverage,
    estimate_clustered_covariance,
    estimate_contrasts,
)
from elengine.models.longitudinal.losses import HuberLoss, LeastSquaresLoss, Loss, QuantileLoss
from elengine.models.longitudinal.robust import RobustFit, fit_robust

# Cluster-robust standard errors are biased downwards when there are few clusters.
MIN_RECOMMENDED_SUBJECTS = 30
NO_STANDARD_ERRORS_WARNING = AnalysisWarning(
    code=WarningCode.NO_STANDARD_ERRORS,
    message=(
        "Some standard errors cannot be estimated: the subjects are too few, or the fit passes "
        "exactly through too many of the values, as when many of them tie."
    ),
)


def run_analysis(inputs: Inputs, progress: Progress) -> RobustLongitudinalModelResult:
    """Fit the spline model and compute the coefficients and curve with their intervals."""
    spec, measurements, visits = inputs.spec, inputs.measurements, inputs.measurements.visits
    deletion_progress = progress.create_stage(0.1, 1)
    progress = progress.create_stage(0, 0.1 if spec.diagnostics else 1)
    fixed_knot_count = spec.interior_knots
    fit_progress_fraction = 0.7 if spec.empirical_likelihood else 1.0
    knot_counts = (
        range(spec.max_interior_knots + 1) if fixed_knot_count is None else [fixed_knot_count]
    )
    fit = fit_robust(
        visits,
        _build_loss(spec),
        spec.degree,
        knot_counts,
        progress.create_stage(0, fit_progress_fraction),
    )
    is_corrected = spec.covariance == "corrected_sandwich"
    loss_derivatives = fit.loss.compute_derivatives(fit.residuals, fit.solution)
    if is_corrected and isinstance(fit.loss, QuantileLoss):
        loss_derivatives = fit.loss.correct_density(fit.residuals, loss_derivatives)
    covariance = estimate_clustered_covariance(fit, loss_derivatives)
    if covariance and is_corrected:
        covariance = correct_for_leverage(fit, loss_derivatives, covariance)
    coefficients = _build_coefficients(
        inputs, fit, covariance, progress.create_stage(fit_progress_fraction, 1)
    )
    inference = WaldInference.from_coefficients(
        coefficients,
        covariance.compute_contrast_root(fit.build_coefficient_contrasts()) if covariance else None,
        is_hotelling=True,
        unit_count=visits.subject_count,
    )
    curve, grid_curve = _build_curves(inputs, fit, covariance)
    min_subjects = MIN_CALIBRATED_SUBJECTS if is_corrected else MIN_RECOMMENDED_SUBJECTS
    has_missing_std_errors = bool(
        any(coefficient.reason for coefficient in coefficients)
        or np.isnan(grid_curve.std_error).any()
    )
    return RobustLongitudinalModelResult(
        sample=inputs.sample,
        warnings=build_few_subjects_warnings(visits.subject_count, min_subjects)
        + [NO_STANDARD_ERRORS_WARNING] * has_missing_std_errors,
        coefficients=coefficients,
        term_tests=inference.run_term_tests(measurements.terms),
        spline_curves=inference.build_spline_curves(measurements.terms, spec.confidence),
        covariance=CovarianceMethod(
            type=spec.covariance, df=None if is_corrected else visits.subject_count - 1
        ),
        curve=curve,
        curve_grid=grid_curve,
        interior_knots=fit.interior_knot_count,
        knots=fit.knots[1:-1],
        knot_search=KnotSearch(
            interior_knots=np.array([*fit.criteria]), criterion=np.array([*fit.criteria.values()])
        ),
        objective=fit.solution.objective,
        scale=fit.solution.scale,
        bandwidth=loss_derivatives.bandwidth,
        reference_levels=measurements.reference_levels,
        subjects_remaining=measurements.count_remaining_subjects(),
        traces=measurements.sample_traces(),
        diagnostics=_build_diagnostics(
            inputs, fit, loss_derivatives.scores, covariance, deletion_progress
        )
        if spec.diagnostics
        else None,
    )


def _build_diagnostics(
    inputs: Inputs,
    fit: RobustFit,
    scores: FloatArray,
    covariance: SandwichCovariance | None,
    progress: Progress,
) -> DeletionDiagnostics:
    """Return the deletion of each visit and subject; its one-step values need `covariance`."""
    measurements, used_rows = inputs.measurements, inputs.measurements.used_rows
    dfbeta = np.full(fit.visits.covariates.shape, np.nan)
    if covariance:
        directions = covariance.inverse_hessian @ fit.build_coefficient_contrasts().T
        dfbeta[fit.row_order] = fit.regression.design_matrix @ directions * scores[:, None]
    all_units = [DeletionUnits(used_rows)]
    if used_rows.subjects:
        all_units.append(DeletionUnits.from_name(used_rows, "subject"))
    refit_fields = {"diagnostics": None, "empirical_likelihood": False, "curve_at": None}
    return build_one_step_diagnostics(
        inputs.spec.model_copy(update=refit_fields),
        prepare_inputs,
        run_analysis,
        all_units,
        measurements.covariate_names,
        measurements.reference_levels,
        dfbeta,
        progress,
    )


def _build_loss(spec: RobustLongitudinalModelAnalysis) -> Loss:
    if isinstance(spec.loss, LeastSquaresLossRequest):
        return LeastSquaresLoss()
    if isinstance(spec.loss, HuberLossRequest):
        return HuberLoss(spec.loss.threshold)
    return QuantileLoss(
        spec.loss.probability if isinstance(spec.loss, QuantileLossRequest) else 0.5
    )


def _build_curves(
    inputs: Inputs, fit: RobustFit, covariance: SandwichCovariance | None
) -> tuple[Curve, Curve]:
    """Return the curve at the requested times, and on the plotting grid."""
    times, grid_times = inputs.curve_times, inputs.measurements.time_grid
    contrasts = fit.build_curve_contrasts(np.concatenate([times, grid_times]))
    estimates = estimate_contrasts(fit, covariance, contrasts)
    estimates = replace(estimates, values=estimates.values + fit.center)
    return (
        build_curve(times, estimates[: len(times)], inputs.spec.confidence),
        build_curve(grid_times, estimates[len(times) :], inputs.spec.confidence),
    )


def _build_coefficients(
    inputs: Inputs, fit: RobustFit, covariance: SandwichCovariance | None, progress: Progress
) -> list[RobustCoefficient]:
    contrasts, names = fit.build_coefficient_contrasts(), inputs.measurements.covariate_names
    estimates, confidence = estimate_contrasts(fit, covariance, contrasts), inputs.spec.confidence
    coefficients = []
    for index, wald_coefficient in enumerate(build_wald_coefficients(names, estimates, confidence)):
        progress(index / len(names))
        empirical_inference = None
        if inputs.spec.empirical_likelihood and covariance and wald_coefficient.interval:
            reference = ReferenceDistribution(float(estimates.df[index]))
            empirical_inference = _compute_empirical_inference(
                fit, covariance, contrasts[index], reference, confidence
            )
        coefficients.append(
            RobustCoefficient(**dict(wald_coefficient), empirical_likelihood=empirical_inference)
        )
    return coefficients


def _compute_empirical_inference(
    fit: RobustFit,
    covariance: SandwichCovariance,
    contrast: FloatArray,
    reference: ReferenceDistribution,
    confidence: float,
) -> EmpiricalLikelihoodInference:
    critical_value = reference.compute_critical_value(confidence)
    ratio_result = compute_likelihood_ratio(fit, covariance, contrast, critical_value)
    return EmpiricalLikelihoodInference(
        interval=Interval(lower=ratio_result.lower, upper=ratio_result.upper),
        statistic=ratio_result.statistic,
        p_value=reference.compute_p_value(ratio_result.statistic),
        reason="unbounded" if None in (ratio_result.lower, ratio_result.upper) else None,
    )
