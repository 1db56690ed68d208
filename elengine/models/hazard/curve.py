"""Thomas and Grunkemeier's (1975) limits for survival at every event time, in near-linear time.

Each limit is survival at a root λ of W over the jumps so far. A jump whose `max_negative_shift` is
much larger than |λ| is *far*: its term is a power series in λ, and the coefficients of all far
jumps are summed. The *near* jumps are summed directly; each adds a fixed minimum to W, so there are
few. The *slack* is λ plus the smallest `max_negative_shift`.
"""

import math
from typing import NamedTuple

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import NotConverged
from elengine.core.jit import FLOAT, VECTOR, compile_kernel, inline_subroutine
from elengine.core.risk import RiskTable
from elengine.models.hazard.jumps import (
    HazardJumps,
    build_jumps,
    compute_log1p,
    evaluate_shifted_jump,
)

# The series is valid while max_negative_shift ≥ FAR_RATIO × |λ|. A jump is added to it only when
# that holds with a factor of FAR_MARGIN to spare.
SERIES_ORDER, FAR_RATIO, FAR_MARGIN = 20, 4.0, 1.25
RECIPROCALS = 1 / np.arange(1.0, SERIES_ORDER + 2)
MAX_STEPS = 200
# On the scale of √W. The last Newton step is still applied, which squares the error.
ROOT_TOLERANCE = 1e-5
# A root whose |log(slack)| reaches this value gives a limit of 0 or 1.
MAX_LOG_SLACK = 200.0
MAX_STEP_LENGTH = 20.0


class SweepState(NamedTuple):
    """The running state over the jumps processed so far."""

    series_coefficients: FloatArray  # Σ over far jumps of max_negative_shift⁻ᵖ − at_risk⁻ᵖ, p ≥ 1
    near_indices: IntArray
    jump_counts: IntArray  # the number of near jumps, and of all jumps
    far_summary: FloatArray  # the far jumps' fitted ΣΔH, and smallest max_negative_shift


def compute_survival_limits(
    table: RiskTable, critical_values: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the limits at each event time for its entry of `critical_values`.

    The limits are NaN where that entry is NaN.
    """
    jumps = build_jumps(table, "binomial")
    lower, upper = (_compute_limits(*jumps, critical_values, side) for side in (-1.0, 1.0))
    if np.isinf(lower).any() or np.isinf(upper).any():
        raise NotConverged(
            "Newton solver of the survival curve's limits",
            iteration_count=MAX_STEPS,
            tolerance=ROOT_TOLERANCE,
        )
    return lower, upper


@inline_subroutine
def _move_far_jumps_to_series(jumps: HazardJumps, state: SweepState, multiplier: float) -> None:
    """Move into the series each near jump that is far for `multiplier`."""
    near_count = 0
    for index in range(state.jump_counts[0]):
        jump_index = state.near_indices[index]
        events, at_risk, max_negative_shift = (
            jumps.events[jump_index],
            jumps.at_risk[jump_index],
            jumps.max_negative_shift[jump_index],
        )
        if max_negative_shift <= FAR_MARGIN * FAR_RATIO * abs(multiplier):
            state.near_indices[near_count] = jump_index
            near_count += 1
            continue
        inverse_max_shift, inverse_at_risk = 1 / max_negative_shift, 1 / at_risk
        state.far_summary[0] += compute_log1p(events * inverse_max_shift)
        state.far_summary[1] = min(state.far_summary[1], max_negative_shift)
        carry = difference = events * inverse_max_shift * inverse_at_risk
        for power in range(SERIES_ORDER):  # this recurrence never subtracts
            state.series_coefficients[power] += difference
            carry *= inverse_at_risk
            difference = difference * inverse_max_shift + carry
    state.jump_counts[0] = near_count


@inline_subroutine
def _rebuild_series(jumps: HazardJumps, state: SweepState, multiplier: float) -> None:
    """Rebuild the series once `multiplier` is outside its range.

    The new series is valid up to twice the multiplier, so that rebuilds are rare.
    """
    for power in range(SERIES_ORDER):
        state.series_coefficients[power] = 0.0
    for jump_index in range(state.jump_counts[1]):
        state.near_indices[jump_index] = jump_index
    state.jump_counts[0], state.far_summary[0], state.far_summary[1] = (
        state.jump_counts[1],
        0.0,
        math.inf,
    )
    _move_far_jumps_to_series(jumps, state, 2 * multiplier)


@inline_subroutine
def _evaluate_multiplier(
    jumps: HazardJumps, state: SweepState, initial_slack: float, slack: float
) -> tuple[float, float, float]:
    """Return W, the cumulative hazard and its negated slope at λ = slack − initial_slack."""
    multiplier = slack - initial_slack
    half_statistic = hazard_series = slope = 0.0
    # At the square of the ratio, half the terms are as accurate.
    is_very_far = FAR_RATIO**2 * abs(multiplier) <= state.far_summary[1]
    for power in range(SERIES_ORDER // 2 if is_very_far else SERIES_ORDER, 0, -1):
        coefficient = state.series_coefficients[power - 1]
        half_statistic = coefficient * RECIPROCALS[power] - multiplier * half_statistic
        hazard_series = coefficient * RECIPROCALS[power - 1] - multiplier * hazard_series
        slope = coefficient - multiplier * slope
    half_statistic, hazard = (
        half_statistic * multiplier**2,
        state.far_summary[0] - multiplier * hazard_series,
    )
    for index in range(state.jump_counts[0]):
        jump_index = state.near_indices[index]
        max_negative_shift = jumps.max_negative_shift[jump_index]
        jump_terms = evaluate_shifted_jump(
            jumps.events[jump_index],
            jumps.at_risk[jump_index],
            max_negative_shift,
            multiplier,
            max_negative_shift - initial_slack + slack,
        )
        half_statistic, hazard, slope = (
            half_statistic + jump_terms[0],
            hazard + jump_terms[1],
            slope + jump_terms[2],
        )
    return 2 * half_statistic, hazard, slope


@inline_subroutine
def _find_root(
    jumps: HazardJumps,
    state: SweepState,
    initial_slack: float,
    slack: float,
    target: float,
    side: float,
) -> tuple[float, float]:
    """Solve √W = `target` by bracketed Newton in log(slack); return the slack and the limit."""
    # log_slack = side × log(slack) increases as λ moves away from 0.
    lower, upper, log_slack = -MAX_LOG_SLACK, math.inf, 0.0
    for step_index in range(MAX_STEPS):
        if FAR_RATIO * abs(slack - initial_slack) > state.far_summary[1]:
            _rebuild_series(jumps, state, slack - initial_slack)
        statistic, hazard, slope = _evaluate_multiplier(jumps, state, initial_slack, slack)
        sqrt_statistic = math.sqrt(max(statistic, 0.0))
        step = (
            (target - sqrt_statistic)
            * sqrt_statistic
            / (abs(slack - initial_slack) * slope * slack)
        )
        if (
            abs(target - sqrt_statistic) <= ROOT_TOLERANCE * min(target, 1.0)
            or upper - lower < 1e-14
        ):
            step = step if abs(step) < 1e-3 else 0.0
            return slack * (1 + side * step), math.exp(side * step * slope * slack - hazard)
        if step_index == 0:  # most roots need no second step, nor these logarithms
            lower = side * math.log(initial_slack) if initial_slack else lower
            log_slack = side * math.log(slack)
        if sqrt_statistic < target and log_slack >= MAX_LOG_SLACK:
            return slack, max(side, 0.0)
        lower, upper = (log_slack, upper) if sqrt_statistic < target else (lower, log_slack)
        log_slack = min(log_slack + min(step, max(MAX_STEP_LENGTH, abs(log_slack))), MAX_LOG_SLACK)
        if not lower < log_slack < upper:
            log_slack = min((lower + upper) / 2, lower + MAX_STEP_LENGTH)
        slack = math.exp(side * log_slack)
    return slack, math.inf


@compile_kernel(VECTOR, VECTOR, VECTOR, VECTOR, FLOAT)
def _compute_limits(
    events: FloatArray,
    at_risk: FloatArray,
    max_negative_shifts: FloatArray,
    critical_values: FloatArray,
    side: float,
) -> FloatArray:
    jumps, limits = HazardJumps(events, at_risk, max_negative_shifts), np.empty(len(events))
    state = SweepState(
        np.zeros(SERIES_ORDER), np.zeros(len(events), np.int64), np.zeros(2, np.int64), np.zeros(2)
    )
    state.far_summary[1] = initial_slack = math.inf
    variance, correction = 0.0, 1.0
    for jump_index in range(len(events)):
        state.near_indices[state.jump_counts[0]] = jump_index
        state.jump_counts[0] += 1
        state.jump_counts[1] += 1
        initial_slack = min(initial_slack, max_negative_shifts[jump_index])
        variance += events[jump_index] / (
            at_risk[jump_index] * max(max_negative_shifts[jump_index], 1.0)
        )
        if math.isnan(critical_values[jump_index]) or (initial_slack == 0 and side < 0):
            limits[jump_index] = 0.0 * critical_values[jump_index]
            continue
        # The root is the normal approximation's, times a factor that changes slowly.
        normal_multiplier = side * math.sqrt(critical_values[jump_index] / variance)
        slack = max(initial_slack + normal_multiplier * correction, initial_slack / 100)
        _move_far_jumps_to_series(jumps, state, slack - initial_slack)
        slack, limits[jump_index] = _find_root(
            jumps, state, initial_slack, slack, math.sqrt(critical_values[jump_index]), side
        )
        correction = min((slack - initial_slack) / normal_multiplier, 100.0)
    return limits
