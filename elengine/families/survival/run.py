"""Computation of the curves, limits and fields that the nonparametric survival kinds share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elengine.contract.results import Interval
from elengine.contract.wire import Request
from elengine.core.arrays import FloatArray
from elengine.core.risk import compute_kaplan_meier
from elengine.core.samples import COMPETING_EVENT, EVENT_OF_INTEREST
from elengine.core.ties import get_next_distinct_time
from elengine.families.survival.calibration import Calibrator, StatisticCalibration
from elengine.families.survival.request import Expectation, Mean
from elengine.families.survival.result import CountCurve, FollowUp, SurvivalCurve
from elengine.families.ticks import compute_round_times
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.distribution.support import FittedSample
from elengine.models.distribution.turnbull import TurnbullFit
from elengine.models.hazard.counts import MeanCount
from elengine.models.hazard.curve import compute_survival_limits


def build_survival_curve(
    fit: ProductLimitFit,
    calibrator: Calibrator,
    confidence: float | None,
    has_competing_risks: bool,
) -> SurvivalCurve:
    """Return the Kaplan–Meier curve of `fit`, with pointwise limits at any `confidence`."""
    table, scaled_curve, lower, upper = fit.risk_table, None, None, None
    if confidence is not None:
        critical_value = calibrator.reference.compute_critical_value(confidence)
        scaled_curve = calibrator.get_scaled_curve(fit) if calibrator.has_sandwich else None
        lower, upper = (
            scaled_curve.compute_limits(critical_value)
            if scaled_curve
            else compute_survival_limits(table, np.full(len(table.times), critical_value))
        )
    return SurvivalCurve(
        time=table.times,
        at_risk=table.observations.at_risk_counts.astype(np.int64),
        events=table.observations.event_counts.astype(np.int64),
        competing_events=table.observations.get_event_counts(COMPETING_EVENT).astype(np.int64)
        if has_competing_risks
        else None,
        survival=compute_kaplan_meier(table),
        lower=lower,
        upper=upper,
        std_error=scaled_curve.std_errors if scaled_curve else None,
        design_effect=scaled_curve.design_effects if scaled_curve else None,
    )


def build_turnbull_curve(fit: TurnbullFit) -> SurvivalCurve:
    """Return survival after each innermost interval that has mass and a finite upper end."""
    intervals = fit.intervals
    is_step = (fit.masses > 0) & np.isfinite(intervals.upper)
    return SurvivalCurve(
        time=intervals.upper[is_step],
        after=intervals.lower[is_step],
        survival=fit.survival[is_step],
    )


def build_count_curve(fit: ProductLimitFit) -> CountCurve:
    """Return the mean cumulative count of the recurrent events in `fit`."""
    mean_count = MeanCount(fit.risk_table)
    is_step = mean_count.rates > 0
    return CountCurve(
        time=fit.risk_table.times[is_step],
        estimate=mean_count.values[is_step],
        std_error=np.sqrt(mean_count.compute_variances(fit.influence)[is_step]),
    )


def build_follow_up(fit: ProductLimitFit, ticks: FloatArray) -> FollowUp:
    """Return the follow-up period and censoring times of `fit`, and numbers at risk at `ticks`."""
    # Subjects who enter exactly at the start time count as at risk at that tick.
    count_times = np.where(ticks == fit.conditioning_time, get_next_distinct_time(ticks), ticks)
    return FollowUp(
        start=_get_start_time(fit),
        end=fit.risk_table.last_time,
        censoring_times=fit.risk_table.censored.times,
        ticks=ticks,
        at_risk=fit.full_table.observations.count_at_risk(count_times).astype(np.int64),
    )


def compute_time_ticks(fits: Sequence[ProductLimitFit]) -> FloatArray:
    """Return evenly spaced round tick times that span the follow-up of all `fits`."""
    start, end = min(map(_get_start_time, fits)), max(fit.risk_table.last_time for fit in fits)
    return compute_round_times(start, end)


def _get_start_time(fit: ProductLimitFit) -> float:
    if fit.conditioning_time is not None:
        return fit.conditioning_time
    return float(min([0.0, *fit.risk_table.times[:1], *fit.risk_table.censored.times[:1]]))


def count_reported_events(
    fit: FittedSample, time: float, has_competing_risks: bool
) -> dict[str, Any]:
    """Return the result fields `events` and `competing_events`, up to `time`."""
    if not has_competing_risks:
        return {"events": round(fit.count_events_up_to(time))}
    assert isinstance(fit, ProductLimitFit)
    return {
        "events": round(fit.count_events_up_to(time, EVENT_OF_INTEREST)),
        "competing_events": round(fit.count_events_up_to(time, COMPETING_EVENT)),
    }


def build_estimate_fields(
    estimate: ParameterEstimate, calibration: StatisticCalibration, confidence: float
) -> dict[str, Any]:
    """Return the result fields of `estimate`, with its interval at `confidence`."""
    critical_value = calibration.compute_critical_value(confidence)
    return {
        **calibration.get_result_fields(),
        "estimate": estimate.estimate,
        "estimate_range": to_optional_interval(estimate.estimate_range),
        "interval": to_optional_interval(estimate.compute_interval(critical_value)),
        "reason": estimate.reason,
    }


def to_optional_interval(limits: tuple[float, float] | None) -> Interval | None:
    return None if limits is None else Interval.from_limits(limits)


def get_reported_fields(parameter: Request, horizon: float | None) -> dict[str, Any]:
    """Return the fields of `parameter` as its result reports them.

    A mean that is restricted by the end of follow-up also reports `horizon`.
    """
    fields = parameter.model_dump()
    if horizon is not None and isinstance(parameter, Mean | Expectation):
        fields["horizon"] = horizon
        fields["type"] = "restricted_mean" if isinstance(parameter, Mean) else "expectation"
    return fields
