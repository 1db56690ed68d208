"""The test of weighted sums of hazard jumps, by Newton's method on its concave dual."""

import math

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged
from elengine.core.jit import MATRIX, VECTOR, compile_kernel, compile_subroutine
from elengine.models.hazard.jumps import HazardJumps, evaluate_shifted_jump
from elengine.solvers.likelihood import compute_dot_product
from elengine.solvers.multipliers import solve_symmetric_in_place

MAX_STEPS, MAX_HALVINGS = 500, 60
# The squared Newton decrement is the statistic's remaining error.
DECREMENT_TOLERANCE = 1e-13
# A gain this small, relative to the dual, may be lost in rounding, so it is not checked.
NEGLIGIBLE_GAIN = 1e-7
# The largest fraction of a jump's slack, max_negative_shift + shift, that one step may remove.
FRACTION_TO_BOUNDARY = 0.9
# An extreme null leaves a jump less slack than a multiplier can resolve. Below this fraction of
# max_negative_shift, ΔH is extrapolated linearly, which changes W by about the same fraction.
MIN_RELATIVE_SLACK = 1e-10
# A hazard this many times below its estimate is zero: the null is on the feasible boundary.
ZERO_HAZARD_RATIO = 1e15


def compute_hazard_statistic(
    jumps: HazardJumps, weights: FloatArray, targets: FloatArray
) -> tuple[float, FloatArray]:
    """Return W for weights @ ΔH = targets, infinite if infeasible, and the multipliers.

    No jump may be saturated, and the rows of `weights` must be independent.
    """
    statistic, multipliers = _maximize_dual(*jumps, np.ascontiguousarray(weights), targets)
    if math.isnan(statistic):
        raise NotConverged(
            "dual Newton solver of the hazard likelihood",
            iteration_count=MAX_STEPS,
            tolerance=DECREMENT_TOLERANCE,
        )
    return statistic, multipliers


@compile_subroutine
def _compute_dual_terms(
    jumps: HazardJumps, shifts: FloatArray, hazards: FloatArray, slopes: FloatArray
) -> float:
    """Return Σ (W / 2 + u ΔH), writing each ΔH to `hazards` and each −dΔH/du to `slopes`."""
    total = 0.0
    for jump_index in range(len(shifts)):
        shift, max_negative_shift = shifts[jump_index], jumps.max_negative_shift[jump_index]
        slack = max(max_negative_shift + shift, MIN_RELATIVE_SLACK * max_negative_shift)
        overshoot = slack - (max_negative_shift + shift)
        half_statistic, hazard, slope = evaluate_shifted_jump(
            jumps.events[jump_index],
            jumps.at_risk[jump_index],
            max_negative_shift,
            shift + overshoot,
            slack,
        )
        total += half_statistic + shift * hazard - slope * overshoot**2 / 2
        hazards[jump_index], slopes[jump_index] = hazard + slope * overshoot, slope
    return total


@compile_subroutine
def _compute_newton_step(
    weights: FloatArray,
    targets: FloatArray,
    hazards: FloatArray,
    slopes: FloatArray,
    step: FloatArray,
) -> float:
    """Write the Newton step to `step`, and return the squared decrement."""
    constraint_count = len(targets)
    information, gradient = (
        np.empty((constraint_count, constraint_count)),
        np.empty(constraint_count),
    )
    for row in range(constraint_count):
        total = -targets[row]
        for jump_index in range(len(hazards)):
            total += weights[row, jump_index] * hazards[jump_index]
        step[row] = gradient[row] = total
        for column in range(row + 1):
            total = 0.0
            for jump_index in range(len(hazards)):
                total += weights[row, jump_index] * weights[column, jump_index] * slopes[jump_index]
            information[row, column] = information[column, row] = total
    solve_symmetric_in_place(information, step)
    return compute_dot_product(gradient, step)


@compile_subroutine
def _compute_max_step_size(
    max_negative_shifts: FloatArray,
    weights: FloatArray,
    shifts: FloatArray,
    step: FloatArray,
    shift_changes: FloatArray,
) -> float:
    """Write the shifts' changes under `step` to `shift_changes`; return the largest step size."""
    step_size = 1.0
    for jump_index in range(len(shifts)):
        change = 0.0
        for row in range(len(step)):
            change += step[row] * weights[row, jump_index]
        shift_changes[jump_index], slack = (
            change,
            max_negative_shifts[jump_index] + shifts[jump_index],
        )
        if (
            slack > MIN_RELATIVE_SLACK * max_negative_shifts[jump_index]
            and -step_size * change > FRACTION_TO_BOUNDARY * slack
        ):
            step_size = -FRACTION_TO_BOUNDARY * slack / change
    return step_size


@compile_subroutine
def _is_infeasible(max_negative_shifts: FloatArray, shifts: FloatArray, target_term: float) -> bool:
    """Return whether the multipliers separate the null from all attainable values (Farkas)."""
    is_separated = target_term <= 0
    for jump_index in range(len(shifts)):
        is_separated &= shifts[jump_index] >= 0
        if shifts[jump_index] > ZERO_HAZARD_RATIO * max_negative_shifts[jump_index]:
            return True
    return is_separated


@compile_kernel(VECTOR, VECTOR, VECTOR, MATRIX, VECTOR)
def _maximize_dual(
    events: FloatArray,
    at_risk: FloatArray,
    max_negative_shifts: FloatArray,
    weights: FloatArray,
    targets: FloatArray,
) -> tuple[float, FloatArray]:
    jumps, jump_count = HazardJumps(events, at_risk, max_negative_shifts), len(events)
    multipliers, step = np.zeros(len(targets)), np.zeros(len(targets))
    shifts, shift_changes, trial_shifts = (
        np.zeros(jump_count),
        np.zeros(jump_count),
        np.zeros(jump_count),
    )
    hazards, slopes = np.zeros(jump_count), np.zeros(jump_count)
    dual_value = _compute_dual_terms(jumps, shifts, hazards, slopes)
    for _ in range(MAX_STEPS):
        decrement = _compute_newton_step(weights, targets, hazards, slopes, step)
        step_size = _compute_max_step_size(
            max_negative_shifts, weights, shifts, step, shift_changes
        )
        if decrement <= DECREMENT_TOLERANCE * max(dual_value, 1.0):
            return max(2 * dual_value + step_size * decrement, 0.0), multipliers
        for _ in range(MAX_HALVINGS):
            for jump_index in range(jump_count):
                trial_shifts[jump_index] = (
                    shifts[jump_index] + step_size * shift_changes[jump_index]
                )
            target_term = compute_dot_product(
                multipliers, targets
            ) + step_size * compute_dot_product(step, targets)
            trial_value = _compute_dual_terms(jumps, trial_shifts, hazards, slopes) - target_term
            if trial_value > dual_value or step_size * decrement < NEGLIGIBLE_GAIN * max(
                dual_value, 1.0
            ):
                break
            step_size /= 2
        dual_value, shifts, trial_shifts = trial_value, trial_shifts, shifts
        for row in range(len(step)):
            multipliers[row] += step_size * step[row]
        if _is_infeasible(max_negative_shifts, shifts, target_term):
            return math.inf, multipliers
    return math.nan, multipliers
