"""Baseline and predicted survival curves, as result records."""

import math
from dataclasses import replace

import numpy as np

from elengine.analyses.transformation_model.prepare import Inputs
from elengine.analyses.transformation_model.result import BaselineCurve, SurvivalPrediction
from elengine.contract.results import Reason
from elengine.core.arrays import FloatArray
from elengine.core.ties import add_tie_tolerance
from elengine.inference.chi_square import compute_critical_value
from elengine.models.transformation.fitting import SurvivalFit
from elengine.models.transformation.prediction import predict_survival


def build_baseline_curves(inputs: Inputs, survival: FloatArray) -> list[BaselineCurve]:
    """Split `survival`, which has a value for each jump, into the strata's curves."""
    jumps = inputs.survival_data.risk_sets.jumps
    labels = inputs.strata.levels if inputs.strata else [None]
    stratum_offsets = jumps.strata.searchsorted(np.arange(len(labels) + 1)).tolist()
    return [
        BaselineCurve(stratum=label, time=jumps.times[start:stop], survival=survival[start:stop])
        for label, start, stop in zip(labels, stratum_offsets, stratum_offsets[1:], strict=False)
    ]


def find_max_follow_up_times(inputs: Inputs) -> FloatArray:
    """Return the last time of each stratum."""
    strata, times = inputs.strata, inputs.survival_data.sample.time
    max_times = np.full(len(strata.levels) if strata else 1, times.min())
    np.maximum.at(max_times, strata.codes if strata else np.zeros(len(times), int), times)
    return max_times


def build_predictions(
    inputs: Inputs, fit: SurvivalFit, has_limits: bool
) -> list[SurvivalPrediction]:
    """Return the survival of each row in `predict.rows`, with Wald limits if `has_limits`."""
    spec, prediction_data, strata = inputs.spec, inputs.prediction_data, inputs.strata
    assert spec.predict
    assert prediction_data
    times, baseline = np.array(spec.predict.times), fit.objective.compute_baseline()
    normal_quantile = math.sqrt(compute_critical_value(spec.confidence))
    max_follow_up_times = find_max_follow_up_times(inputs)
    has_events = (
        np.bincount(inputs.survival_data.risk_sets.jumps.strata, minlength=len(max_follow_up_times))
        > 0
    )
    predictions = []
    for index, stratum in enumerate(prediction_data.strata.tolist()):
        row = (prediction_data.covariates[index], prediction_data.scale_covariates[index], stratum)
        curve = predict_survival(fit, baseline, row, times, normal_quantile)
        if not has_limits:
            no_limits = np.full(len(times), np.nan)
            curve = replace(curve, lower=no_limits, upper=no_limits)
        is_undefined = (times > add_tie_tolerance(max_follow_up_times[stratum])) | (
            not has_events[stratum]
        )
        reason: Reason | None = None
        if has_events[stratum] and is_undefined.any():
            reason = "past_follow_up"
        elif has_events[stratum] and not has_limits:
            reason = "not_available"
        elif is_undefined.any() or np.isnan(curve.lower[curve.survival == 1]).any():
            reason = "no_events"
        predictions.append(
            SurvivalPrediction(
                row=index + 1,
                stratum=strata.levels[stratum] if strata else None,
                time=times,
                reason=reason,
                **{
                    name: np.where(is_undefined, np.nan, values)
                    for name, values in vars(curve).items()
                },
            )
        )
    return predictions
