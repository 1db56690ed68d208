"""Estimation and inference for a `survival_curve` analysis."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from elengine.analyses.survival_curve.prepare import Inputs
from elengine.analyses.survival_curve.request import BandRequest, SurvivalCurveAnalysis
from elengine.analyses.survival_curve.result import (
    Band,
    CurveEstimate,
    QuantileResult,
    ResidualLife,
    SurvivalAt,
    SurvivalCurveResult,
)
from elengine.contract.methods import CalibrationMethod
from elengine.contract.results import AnalysisWarning
from elengine.core.progress import Progress
from elengine.core.samples import COMPETING_EVENT, EVENT_OF_INTEREST, IntervalCensoredSample
from elengine.core.ties import count_at_or_before, count_before, get_next_distinct_time
from elengine.families.survival.calibration import (
    Calibrator,
    StatisticCalibration,
    needs_f_calibration,
)
from elengine.families.survival.incidence import build_incidence_curve
from elengine.families.survival.run import (
    build_estimate_fields,
    build_follow_up,
    build_survival_curve,
    build_turnbull_curve,
    compute_time_ticks,
    count_reported_events,
)
from elengine.families.survival.warnings import (
    build_follow_up_warnings,
    build_horizon_warnings,
    build_parameter_warnings,
    build_tie_warnings,
)
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.distribution.support import FittedSample
from elengine.models.distribution.turnbull import TurnbullFit
from elengine.models.estimands.follow_up import (
    compute_median_follow_up,
    estimate_mean_residual_life,
    linearize_residual_life,
)
from elengine.models.estimands.single import InferenceMethod, estimate_functional
from elengine.models.hazard.bands import (
    compute_equal_precision_critical_values,
    compute_hall_wellner_critical_values,
)
from elengine.models.hazard.curve import compute_survival_limits
from elengine.models.hazard.jumps import build_jumps, compute_jump_variances

# With fewer at risk at `at`, an unrestricted mean residual life is referred to F.
MIN_CHI_SQUARE_AT_RISK = 50


def run_analysis(inputs: Inputs, progress: Progress) -> SurvivalCurveResult:
    """Fit the survival curve and compute its confidence limits and the requested summaries."""
    spec, calibrator = inputs.spec, Calibrator(inputs.design, inputs.spec.calibration == "f")
    method = InferenceMethod(spec.confidence, support=spec.support)
    warnings = list[AnalysisWarning]()
    fit: FittedSample
    if isinstance(inputs.survival_data, IntervalCensoredSample):
        fit = TurnbullFit(inputs.survival_data, method.solver)
        fields = _build_interval_censored_fields(fit)
    else:
        fit = inputs.survival_data
        fields = _build_right_censored_fields(
            inputs, fit, method, calibrator, warnings, progress.create_stage(0, 0.3)
        )

    def summarize_functional(functional: Functional) -> dict[str, Any]:
        estimate = estimate_functional(fit, functional, method)
        warnings.extend(build_parameter_warnings(fit, [functional], [estimate]))
        estimate, calibration = calibrator.calibrate_estimate(fit, functional, estimate, method)
        return build_estimate_fields(estimate, calibration, spec.confidence)

    def summarize_incidences(time: float) -> dict[str, Any]:
        causes = {"cumulative_incidence": EVENT_OF_INTEREST, "competing_incidence": COMPETING_EVENT}
        return {
            name: CurveEstimate(
                **summarize_functional(Functional("cumulative_incidence", time, cause_code=code))
            )
            for name, code in causes.items()
            if spec.has_competing_risks
        }

    survival_summaries = [
        SurvivalAt(
            time=time,
            at_risk=round(fit.count_at_risk(time)),
            **count_reported_events(fit, time, spec.has_competing_risks),
            **summarize_incidences(time),
            **summarize_functional(Functional("survival", time)),
        )
        for time in _iterate_with_progress(spec.times, progress.create_stage(0.3, 0.8))
    ]
    quantiles = [
        QuantileResult(
            probability=probability,
            **summarize_functional(Functional("quantile", probability=probability)),
        )
        for probability in _iterate_with_progress(spec.quantiles, progress.create_stage(0.8, 1))
    ]
    warnings += build_tie_warnings([quantile.interval for quantile in quantiles])
    return SurvivalCurveResult(
        sample=inputs.sample,
        warnings=list(dict.fromkeys(warnings)),
        times=survival_summaries,
        quantiles=quantiles,
        conditional_on=fit.conditioning_time,
        floor=fit.detection_limit,
        log_likelihood=fit.log_likelihood,
        covariance=inputs.design.covariance if inputs.design else None,
        calibration=CalibrationMethod.from_reference(calibrator.reference),
        **fields,
    )


def _iterate_with_progress[Item](items: Sequence[Item], progress: Progress) -> Iterator[Item]:
    for index, item in enumerate(items):
        progress(index / len(items))
        yield item


def _build_interval_censored_fields(fit: TurnbullFit) -> dict[str, Any]:
    null_fields = dict.fromkeys(["band", "median_follow_up", "follow_up"])
    return {"curve": build_turnbull_curve(fit), "mean_residual_life": [], **null_fields}


def _build_right_censored_fields(
    inputs: Inputs,
    fit: ProductLimitFit,
    method: InferenceMethod,
    calibrator: Calibrator,
    warnings: list[AnalysisWarning],
    progress: Progress,
) -> dict[str, Any]:
    """Return the result fields for a right-censored sample, and extend `warnings` in place."""
    spec, residual_life_summaries = inputs.spec, []
    warnings += build_follow_up_warnings([fit.full_table])
    for request in _iterate_with_progress(spec.mean_residual_life, progress):
        residual_life = estimate_mean_residual_life(fit, request.at, request.horizon, method)
        requested, horizon = Functional("mean", request.horizon), residual_life.horizon
        calibration = StatisticCalibration(calibrator.reference)
        if residual_life.estimate.profile and residual_life.landmark_fit:
            calibration = calibrator.calibrate_statistic(
                partial(linearize_residual_life, fit, residual_life, method),
                needs_f_calibration(residual_life.landmark_fit, requested, method)
                and fit.count_at_risk(get_next_distinct_time(request.at)) < MIN_CHI_SQUARE_AT_RISK,
            )
            if horizon is None and calibrator.find_reported_horizon(
                [residual_life.landmark_fit], requested, None
            ):
                horizon = fit.full_table.last_time
        fields = build_estimate_fields(residual_life.estimate, calibration, spec.confidence)
        residual_life_summaries.append(ResidualLife(at=request.at, horizon=horizon, **fields))
        warnings += build_horizon_warnings([requested], [horizon])
    causes = {"incidence_curve": EVENT_OF_INTEREST, "competing_incidence_curve": COMPETING_EVENT}
    incidence_curves = {
        name: build_incidence_curve(fit, calibrator, spec.confidence, code)
        for name, code in causes.items()
        if spec.has_competing_risks
    }
    return {
        "curve": build_survival_curve(fit, calibrator, spec.confidence, spec.has_competing_risks),
        **incidence_curves,
        "mean_residual_life": residual_life_summaries,
        "band": spec.band and _build_confidence_band(spec, spec.band, fit),
        "median_follow_up": compute_median_follow_up(fit.risk_table),
        "follow_up": build_follow_up(fit, compute_time_ticks([fit])),
    }


def _build_confidence_band(
    spec: SurvivalCurveAnalysis, band: BandRequest, fit: ProductLimitFit
) -> Band:
    risk_table = fit.risk_table
    start_index = 0 if band.start is None else int(count_before(risk_table.times, band.start))
    stop_index = int(count_at_or_before(risk_table.times, math.inf if band.to is None else band.to))
    stop_index = min(stop_index, len(risk_table.times) - (not risk_table.ends_censored))
    if stop_index <= start_index:
        empty_array = np.zeros(0)
        columns = dict.fromkeys(["time", "lower", "upper"], empty_array)
        return Band(type=band.type, critical_value=None, reason="no_events", **columns)
    cumulative_variances = (
        risk_table.total_weight
        * compute_jump_variances(
            build_jumps(risk_table, "binomial").select_jumps(slice(stop_index))
        ).cumsum()
    )
    calibrate_band = (
        compute_hall_wellner_critical_values
        if band.type == "hall_wellner"
        else compute_equal_precision_critical_values
    )
    pointwise_critical_values = np.full(len(risk_table.times), np.nan)
    band_slice = slice(start_index, stop_index)
    band_critical_value, pointwise_critical_values[band_slice] = calibrate_band(
        cumulative_variances[band_slice], spec.confidence
    )
    lower, upper = compute_survival_limits(risk_table, pointwise_critical_values)
    return Band(
        type=band.type,
        critical_value=band_critical_value,
        time=risk_table.times[band_slice],
        lower=lower[band_slice],
        upper=upper[band_slice],
    )
