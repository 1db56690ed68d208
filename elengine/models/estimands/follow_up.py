"""Survival summaries computed from a derived sample: mean residual life and median follow-up."""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.risk import RiskTable, WeightedTimes, compute_kaplan_meier
from elengine.core.ties import add_tie_tolerance, count_at_or_before, get_next_distinct_time
from elengine.models.distribution.estimation import (
    ParameterEstimate,
    estimate_parameter,
    find_undefined_reason,
)
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.linearization import GroupGradients, Linearization, compute_gradients
from elengine.models.estimands.single import InferenceMethod, is_past_gap
from elengine.models.hazard.quantile import find_quantile_index


@dataclass(frozen=True)
class ResidualLifeEstimate:
    """The mean of `landmark_fit`, the rows after a landmark time, and its `horizon` from time 0."""

    estimate: ParameterEstimate
    horizon: float | None
    landmark_fit: ProductLimitFit | None = None


def estimate_mean_residual_life(
    fit: ProductLimitFit, landmark_time: float, horizon: float | None, method: InferenceMethod
) -> ResidualLifeEstimate:
    """Estimate E[min(T, horizon) − landmark_time | T > landmark_time].

    The likelihood factorises, so earlier rows drop out, as does an earlier gap in follow-up.
    """
    if fit.gap_start is not None:
        fit = ProductLimitFit(fit.full_table, cross_gaps=True)
    end = fit.follow_up_end
    residual_mean = Functional("mean", None if horizon is None else horizon - landmark_time)
    reason = find_undefined_reason(fit, landmark_time) or find_undefined_reason(fit, horizon)
    if reason is None and fit.count_at_risk(get_next_distinct_time(landmark_time)) == 0:
        is_past_end = end is not None and add_tie_tolerance(landmark_time) >= end
        reason = "past_follow_up" if is_past_end else "not_available"
    reported_horizon = end if horizon is None else horizon
    if reason is None:
        landmark_fit = ProductLimitFit(_build_landmark_table(fit.risk_table, landmark_time))
        if not is_past_gap(landmark_fit, residual_mean, method.hazard_form):
            estimate = estimate_parameter(
                landmark_fit, residual_mean, "observed", method.confidence, method.solver
            )
            return ResidualLifeEstimate(estimate, reported_horizon, landmark_fit)
    undefined_estimate = ParameterEstimate(residual_mean, False, reason=reason or "past_follow_up")
    return ResidualLifeEstimate(undefined_estimate, reported_horizon)


def linearize_residual_life(
    fit: ProductLimitFit, residual_life: ResidualLifeEstimate, method: InferenceMethod
) -> Linearization:
    """Return `residual_life` as a linear function of the hazards of `fit`."""
    landmark_fit = residual_life.landmark_fit
    assert landmark_fit is not None
    values = compute_gradients(landmark_fit, [residual_life.estimate], method).values
    earlier_count = len(fit.full_table.times) - len(landmark_fit.full_table.times)
    padded_values = np.pad(values, [(0, 0), (0, 0), (earlier_count, 0)])
    return Linearization([GroupGradients(fit, padded_values, method.hazard_form)])


def compute_median_follow_up(table: RiskTable) -> float:
    """Return the reverse Kaplan–Meier median time to censoring (Schemper and Smith 1996)."""
    times, censored_weights = table.censored.times, table.censored.weights
    # Events come first at a tie, so they are no longer at risk of censoring.
    next_times = get_next_distinct_time(times)
    at_risk = censored_weights + table.count_at_risk(next_times)
    if table.entered is not None:
        at_risk -= table.entered.sum_at_or_after(times) - table.entered.sum_at_or_after(next_times)
    reverse_table = RiskTable(times, censored_weights, at_risk, table.censored, None)
    return float(
        np.append(times, math.inf)[find_quantile_index(compute_kaplan_meier(reverse_table), 0.5)]
    )


def _build_landmark_table(table: RiskTable, landmark_time: float) -> RiskTable:
    """Return the risk table of the rows after `landmark_time`, with times measured from it."""

    def shift_origin(counts: WeightedTimes) -> WeightedTimes:
        first_index = count_at_or_before(counts.times, landmark_time)
        return WeightedTimes(
            counts.times[first_index:] - landmark_time, counts.weights[first_index:]
        )

    events = shift_origin(WeightedTimes(table.times, table.event_counts))
    censored = shift_origin(table.censored)
    entered = None
    if table.entered is not None:
        late_entries = shift_origin(table.entered)
        initial_at_risk = events.weights.sum() + censored.weights.sum() - late_entries.weights.sum()
        entered = WeightedTimes(
            np.append(0.0, late_entries.times), np.append(initial_at_risk, late_entries.weights)
        )
    first_event_index = len(table.times) - len(events.times)
    return RiskTable(
        events.times,
        events.weights,
        table.at_risk_counts[first_event_index:],
        censored,
        entered,
        None if table.cause_counts is None else table.cause_counts[:, first_event_index:],
        table.unweighted_table and _build_landmark_table(table.unweighted_table, landmark_time),
    )
