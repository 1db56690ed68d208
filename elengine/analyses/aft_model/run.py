"""Estimation and inference for an `aft_model` analysis."""

import math
from typing import Literal

import numpy as np

from elengine.analyses.aft_model.prepare import Inputs, prepare_inputs
from elengine.analyses.aft_model.result import AdjustedCurve, AftModelResult
from elengine.analyses.aft_model.warnings import build_warnings
from elengine.columns.design import get_reference_levels
from elengine.contract.methods import CalibrationMethod
from elengine.contract.results import Interval, Reason, Test
from elengine.core.arrays import FloatArray
from elengine.core.progress import Progress
from elengine.families.deletion.one_step import build_one_step_diagnostics
from elengine.families.deletion.unit_results import DeletionDiagnostics
from elengine.families.deletion.units import DeletionUnits
from elengine.families.regression.result import RatioCoefficient
from elengine.families.regression.run import compute_effect_ratio
from elengine.families.regression.terms import WaldInference, list_terms
from elengine.inference.reference_distribution import CHI_SQUARE, ReferenceDistribution
from elengine.models.aft.censored_quantile import CensoredQuantileEquations
from elengine.models.aft.equations import CaseWeightedEquations
from elengine.models.aft.follow_up import is_follow_up_short
from elengine.models.aft.influence import compute_one_step_changes
from elengine.models.aft.model import CASE_WEIGHTED_METHODS, AftModel, UndefinedReason
from elengine.models.aft.region import CoefficientProfiles
from elengine.models.aft.regression import build_regression_data
from elengine.models.aft.tail_corrected_sample import TailCorrectedSample, tail_correct_residuals

# Fraction of the progress range allocated to the point estimate when intervals are requested.
FIT_PROGRESS_FRACTION = 0.15
MAX_CURVE_POINTS = 200
MAX_EXPONENT = 700.0


def build_model(inputs: Inputs) -> AftModel:
    """Return the accelerated failure time model that `inputs` specifies."""
    spec, design_matrix = inputs.spec, inputs.design.matrix
    log_transform = spec.transform == "log"
    data = build_regression_data(
        inputs.censored_sample,
        design_matrix,
        log_transform,
        inputs.has_constant,
        inputs.has_intercept,
    )
    has_short_follow_up = (
        spec.calibration == "f"
        and spec.method in CASE_WEIGHTED_METHODS
        and is_follow_up_short(data)
    )
    return AftModel(data, spec.method, spec.probability, spec.score_form, has_short_follow_up)


def run_analysis(inputs: Inputs, progress: Progress) -> AftModelResult:
    """Fit the model and compute the requested intervals and joint test."""
    spec, model = inputs.spec, build_model(inputs)
    deletion_progress = progress.create_stage(0.5, 1)
    progress = progress.create_stage(0, 0.5 if spec.diagnostics else 1)
    fit = model.fit(progress.create_stage(0, FIT_PROGRESS_FRACTION if spec.intervals else 1))
    reference = model.compute_f_reference(fit.point) if spec.calibration == "f" else CHI_SQUARE
    test = profile_result = None
    if spec.null is not None:
        test = Test.from_reference(
            model.compute_statistic(np.array(spec.null)), len(spec.null), reference
        )
    if spec.intervals:
        critical_value = reference.compute_critical_value(spec.confidence)
        profile_result = model.compute_profiles(
            fit.point, critical_value, progress.create_stage(FIT_PROGRESS_FRACTION, 1)
        )
    profiles, undefined_reason = (
        (None, profile_result) if isinstance(profile_result, str) else (profile_result, None)
    )
    estimates = model.data.coefficient_transform @ fit.point
    if profiles and _is_intercept_past_follow_up(inputs, model, profiles):
        profiles.upper[0] = math.inf
        if estimates[0] < 0:  # so that the test does not contradict the interval
            profiles.statistics[0] = math.nan
    if not model.has_valid_statistic:
        undefined_reason = "past_follow_up"
    residual_sample, residuals = tail_correct_residuals(model.data, fit.point)
    likelihood_sample = (
        model.equations.sample
        if isinstance(model.equations, CaseWeightedEquations)
        else residual_sample
    )
    coefficients = [
        _build_coefficient(inputs, term_index, estimate, profiles, undefined_reason, reference)
        for term_index, estimate in enumerate(estimates.tolist())
    ]
    correlation_root = profiles.correlation_root if profiles else None
    inference = WaldInference.from_coefficients(coefficients, correlation_root)
    terms = [] if correlation_root is None else list_terms(inputs.design)
    return AftModelResult(
        sample=inputs.sample,
        warnings=build_warnings(inputs, model, likelihood_sample, fit.converged, undefined_reason),
        method=spec.method,
        calibration=CalibrationMethod.from_reference(reference),
        weighting=_get_weighting(model),
        coefficients=coefficients,
        term_tests=inference.run_term_tests(terms),
        spline_curves=inference.build_spline_curves(terms, spec.confidence),
        reference_levels=get_reference_levels(inputs.design),
        converged=fit.converged,
        test=test,
        adjusted_curve=_build_adjusted_curve(inputs, model, residual_sample, residuals),
        diagnostics=_build_diagnostics(inputs, model, fit.point, deletion_progress)
        if spec.diagnostics
        else None,
    )


def _build_diagnostics(
    inputs: Inputs, model: AftModel, point: FloatArray, progress: Progress
) -> DeletionDiagnostics:
    changes = compute_one_step_changes(model, point, progress.create_stage(0, 0.1))
    return build_one_step_diagnostics(
        inputs.spec.model_copy(update={"diagnostics": None, "intervals": False, "null": None}),
        prepare_inputs,
        run_analysis,
        [DeletionUnits(inputs.used_rows)],
        inputs.design.names,
        get_reference_levels(inputs.design),
        changes[model.data.row_indices],
        progress.create_stage(0.1, 1),
    )


def _is_intercept_past_follow_up(
    inputs: Inputs, model: AftModel, profiles: CoefficientProfiles
) -> bool:
    """Return whether the intercept is a quantile whose upper limit follow-up does not reach.

    It is a quantile of the observed population only if zero is in the range of every covariate.
    """
    if not (inputs.has_intercept and isinstance(model.equations, CensoredQuantileEquations)):
        return False
    covariates = inputs.design.matrix[:, 1:]
    end_time = model.equations.end_time * model.data.response_scale
    is_origin_observed = ((covariates.min(axis=0) <= 0) & (covariates.max(axis=0) >= 0)).all()
    return bool(is_origin_observed and profiles.upper[0] > end_time)


def _get_weighting(model: AftModel) -> Literal["kaplan_meier", "fitted_quantile"] | None:
    if isinstance(model.equations, CensoredQuantileEquations):
        return "fitted_quantile"
    return "kaplan_meier" if model.method in CASE_WEIGHTED_METHODS else None


def _build_coefficient(
    inputs: Inputs,
    term_index: int,
    estimate: float,
    profiles: CoefficientProfiles | None,
    undefined_reason: UndefinedReason | None,
    reference: ReferenceDistribution,
) -> RatioCoefficient:
    interval, statistic = None, math.nan
    reason: Reason | None = "not_available" if inputs.spec.intervals else None
    if undefined_reason == "past_follow_up":
        reason = "past_follow_up"
    if profiles is not None:
        limits = float(profiles.lower[term_index]), float(profiles.upper[term_index])
        interval, statistic = Interval.from_limits(limits), float(profiles.statistics[term_index])
        reason = "unbounded" if any(map(math.isinf, limits)) else None
    has_ratio = inputs.spec.transform == "log" and _is_covariate_effect(inputs, term_index)
    return RatioCoefficient(
        name=inputs.design.names[term_index],
        estimate=estimate,
        std_error=profiles.std_errors[term_index]
        if profiles and profiles.std_errors is not None
        else None,
        interval=interval,
        statistic=statistic,
        p_value=reference.compute_p_value(statistic),
        df=reference.denominator_df if profiles else None,
        reason=reason,
        ratio=compute_effect_ratio("time_ratio", estimate, interval) if has_ratio else None,
    )


def _is_covariate_effect(inputs: Inputs, term_index: int) -> bool:
    """Return whether the coefficient at `term_index` is a contrast between times.

    In a model without a constant term, some coefficients represent times rather than contrasts.
    """
    return inputs.has_constant and not (inputs.has_intercept and term_index == 0)


def _build_adjusted_curve(
    inputs: Inputs, model: AftModel, sample: TailCorrectedSample, residuals: FloatArray
) -> AdjustedCurve:
    """Return the survival curve at the mean covariates, with at most `MAX_CURVE_POINTS` steps.

    A censored largest residual that the fit treats as an event adds no step, so the curve ends at
    its last Kaplan–Meier value.
    """
    data = model.data
    mean_fitted_value = np.average(data.response - residuals, weights=data.weights)
    event_indices = sample.event_rows[data.event[sample.event_rows]]
    is_last_in_tie = np.append(np.diff(sample.cumulative_event_counts[event_indices]) > 0, True)
    step_indices = event_indices[is_last_in_tie]
    step_indices = step_indices[
        np.linspace(0, len(step_indices) - 1, min(len(step_indices), MAX_CURVE_POINTS))
        .round()
        .astype(int)
    ]
    survival = sample.tail_masses[sample.cumulative_event_counts[step_indices]]
    survival[survival == 0] = sample.masses @ ~data.event[sample.event_rows]
    times = (mean_fitted_value + residuals[step_indices]) * data.response_scale
    if inputs.spec.transform == "log":
        times = np.exp(np.minimum(times, MAX_EXPONENT))
    return AdjustedCurve(time=times, survival=survival)
