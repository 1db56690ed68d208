"""Estimation and inference for a `longitudinal_model` analysis."""

import numpy as np

from elengine.analyses.longitudinal_model.diagnostics import compute_diagnostics
from elengine.analyses.longitudinal_model.prepare import Inputs
from elengine.analyses.longitudinal_model.result import (
    LongitudinalModelResult,
    ProcessVariance,
    VarianceComponentsResult,
)
from elengine.contract.methods import CovarianceMethod
from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode
from elengine.core.progress import Progress
from elengine.families.longitudinal.run import build_curve, build_wald_coefficients
from elengine.families.longitudinal.warnings import (
    MIN_CALIBRATED_SUBJECTS,
    build_few_subjects_warnings,
)
from elengine.families.regression.terms import WaldInference
from elengine.models.longitudinal.covariance import VarianceComponents
from elengine.models.longitudinal.mixed import MixedFit, fit_mixed

# Normal intervals ignore the estimation error of the variance components, which is large with few
# subjects.
MIN_RECOMMENDED_SUBJECTS = 20

ZERO_VARIANCE_MESSAGES = {
    "residual": "The residual variance is estimated at zero: the rest of the model takes it up.",
    "random_effects": (
        "The random effects, or a combination of them, have an estimated variance of zero: the "
        "data would be served as well by fewer."
    ),
    "process": (
        "The process has an estimated variance of zero, so its decay means nothing: the data would "
        "be served as well without it."
    ),
}


def run_analysis(inputs: Inputs, progress: Progress) -> LongitudinalModelResult:
    """Fit the mixed model and compute its intervals and the requested diagnostics."""
    spec, measurements = inputs.spec, inputs.measurements
    fit_progress_fraction = 0.8 if spec.diagnostics else 1.0
    fit = fit_mixed(inputs.model, progress.create_stage(0, fit_progress_fraction))
    curve_times = inputs.model.knots if spec.curve_at is None else np.array(spec.curve_at)
    grid_times = measurements.time_grid
    coefficients = build_wald_coefficients(
        measurements.covariate_names, fit.compute_coefficients(), spec.confidence
    )
    inference = WaldInference.from_coefficients(coefficients, fit.compute_coefficient_root())
    return LongitudinalModelResult(
        sample=inputs.sample,
        warnings=_build_warnings(fit),
        coefficients=coefficients,
        term_tests=inference.run_term_tests(measurements.terms),
        spline_curves=inference.build_spline_curves(measurements.terms, spec.confidence),
        knots=inputs.model.knots,
        covariance=CovarianceMethod(type=spec.covariance),
        curve=build_curve(curve_times, fit.predict_curve(curve_times), spec.confidence),
        curve_grid=build_curve(grid_times, fit.predict_curve(grid_times), spec.confidence),
        smoothing=fit.smoothing,
        curve_df=fit.curve_df,
        variance=_build_variance_components(fit.components),
        random_effect_names=inputs.random_effect_names,
        restricted_log_likelihood=fit.log_likelihood,
        converged=True,
        iterations=fit.iteration_count,
        diagnostics=spec.diagnostics
        and compute_diagnostics(
            spec.diagnostics, measurements, fit, progress.create_stage(fit_progress_fraction, 1)
        ),
        reference_levels=measurements.reference_levels,
        subjects_remaining=measurements.count_remaining_subjects(),
        traces=measurements.sample_traces(),
    )


def _build_variance_components(components: VarianceComponents) -> VarianceComponentsResult:
    return VarianceComponentsResult(
        residual=components.residual,
        random_effects=components.random_effects if len(components.random_effects) else None,
        process=components.process and ProcessVariance(**vars(components.process)),
    )


def _build_warnings(fit: MixedFit) -> list[AnalysisWarning]:
    warnings = [
        AnalysisWarning(code=WarningCode.VARIANCE_AT_ZERO, message=ZERO_VARIANCE_MESSAGES[name])
        for name in fit.zero_components
    ]
    if fit.model.components is None:
        min_subjects = (
            MIN_CALIBRATED_SUBJECTS if fit.model.adjust_covariance else MIN_RECOMMENDED_SUBJECTS
        )
        warnings += build_few_subjects_warnings(fit.model.visits.subject_count, min_subjects)
    return warnings
