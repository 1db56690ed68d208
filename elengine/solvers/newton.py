"""Newton's method for a censored likelihood under linear constraints, in O(points) per step.

Optional points are support points with no exact observation. A primal-dual barrier keeps their
masses positive, and tends to zero as the steps converge (Nocedal and Wright 2006, chapter 19).
Without them this is plain Newton.
"""

import math
from typing import NamedTuple

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import FLOAT, OUT_MATRIX, OUT_VECTOR, compile_kernel, compile_subroutine
from elengine.solvers.hessian import (
    HessianWorkspace,
    allocate_hessian,
    factor_hessian,
    solve_hessian,
)
from elengine.solvers.likelihood import (
    LIKELIHOOD_TYPE,
    Likelihood,
    compute_block_weight,
    compute_dot_product,
    compute_log_likelihood_from_tails,
    fill_censored_gradient,
    fill_tail_masses,
)
from elengine.solvers.multipliers import (
    is_null_infeasible,
    solve_constraint_multipliers,
    solve_limit_multiplier,
)

CONVERGED, INFEASIBLE, NOT_CONVERGED = 0, 1, 2

MAX_ITERATIONS = 500
# The largest relative change in a term's mass. The step is still taken, which squares the error.
STEP_TOLERANCE = 1e-6
CONSTRAINT_TOLERANCE = 1e-11
# The largest relative decrease per step in a term's mass, and in an optional mass or its slack.
MAX_DECREASE, MAX_OPTIONAL_DECREASE = 0.7, 0.995
MIN_BARRIER_RATIO = 0.01
# If a term's mass falls below this ratio to the initial minimum, the null is on the boundary of the
# convex hull.
MIN_MASS_RATIO = 1e-22
# Ridge that keeps the Hessian nonsingular when no row distinguishes two optional points.
RIDGE = 1e-11
# Conjugate gradient tolerances. The sensitivities of several constraints must cancel, so they need
# the fine one.
COARSE_SOLVE_TOLERANCE, FINE_SOLVE_TOLERANCE = 1e-2, 1e-10
# Fractions of the delayed-entry curvature to try, until the step leads to a maximum.
ENTRY_CURVATURE_FRACTIONS = (1.0, 0.9, 0.5, 0.0)


class NewtonState(NamedTuple):
    masses: FloatArray
    slacks: FloatArray  # an optional point's multiplier for mass ≥ 0
    multipliers: FloatArray
    optional_indices: IntArray
    tails: FloatArray
    gradient: FloatArray  # of the Lagrangian
    barrier_gradient: FloatArray  # barrier term of `gradient`; empty without optional points
    steps: FloatArray  # the step, then its sensitivity to each multiplier
    multiplier_changes: FloatArray  # of the current step


@compile_subroutine
def _allocate_state(
    likelihood: Likelihood, masses: FloatArray, slacks: FloatArray, multipliers: FloatArray
) -> NewtonState:
    point_count, optional_count = len(masses), 0
    optional_indices = np.empty(point_count, np.int64)
    for point in range(point_count):
        optional_indices[optional_count] = point
        optional_count += likelihood.exact_weights[point] == 0
    return NewtonState(
        masses,
        slacks,
        multipliers,
        optional_indices[:optional_count],
        np.empty(point_count),
        np.empty(point_count),
        np.zeros(point_count * (optional_count > 0)),
        np.empty((1 + len(multipliers), point_count)),
        np.zeros(len(multipliers)),
    )


@compile_subroutine
def _linearize_lagrangian(
    likelihood: Likelihood,
    constraints: FloatArray,
    state: NewtonState,
    hessian: HessianWorkspace,
    barrier_weight: float,
    ridge: float,
) -> None:
    """Fill `state.gradient` with the Lagrangian's gradient, and fill `hessian.variances`."""
    masses, gradient, variances = state.masses, state.gradient, hessian.variances
    if hessian.has_tail_terms:
        fill_censored_gradient(likelihood, state.tails, gradient)
    for point in range(len(masses)):
        exact_gradient = likelihood.exact_weights[point] / masses[point]
        gradient[point] = exact_gradient + (gradient[point] if hessian.has_tail_terms else 0.0)
        variances[point] = masses[point] / exact_gradient
    for point in state.optional_indices:
        variances[point] = 1 / (state.slacks[point] / masses[point] + ridge)
        state.barrier_gradient[point] = barrier_weight / masses[point]
    for point in range(len(hessian.em_variances)):
        hessian.em_variances[point] = 1 / (1 / variances[point] + gradient[point] / masses[point])
    for point in state.optional_indices:
        gradient[point] += state.barrier_gradient[point]
    for row in range(len(constraints)):
        multiplier, values = state.multipliers[row], constraints[row]
        for point in range(len(masses)):
            gradient[point] += multiplier * values[point]
    for block in range(len(likelihood.block_offsets) - 1):
        start, stop = likelihood.block_offsets[block], likelihood.block_offsets[block + 1]
        block_gradient = gradient[start:stop]
        sum_multiplier = compute_dot_product(
            masses[start:stop], block_gradient
        )  # the multiplier of Σp = 1
        for point in range(len(block_gradient)):
            block_gradient[point] -= sum_multiplier


@compile_subroutine
def _compute_newton_step(
    likelihood: Likelihood,
    constraints: FloatArray,
    state: NewtonState,
    hessian: HessianWorkspace,
    min_log_likelihood: float,
    side: float,
) -> None:
    """Write the Newton step to `state.steps[0]`, and update the multipliers."""
    steps, constraint_count = state.steps, len(constraints)
    tolerance = COARSE_SOLVE_TOLERANCE if constraint_count < 2 else FINE_SOLVE_TOLERANCE
    likelihood_margin = (
        compute_log_likelihood_from_tails(likelihood, state.masses, state.tails)
        - min_log_likelihood
        if side
        else 0.0
    )
    for entry_fraction in ENTRY_CURVATURE_FRACTIONS:
        negative_pivot_count = factor_hessian(likelihood, state.tails, hessian, entry_fraction)
        for row in range(1 + constraint_count):
            right_hand_side = constraints[row - 1] if row else state.gradient
            solve_hessian(likelihood, hessian, right_hand_side, steps[row], tolerance)
        if side:
            multiplier = state.multipliers[0]
            constrained_pivot_count = solve_limit_multiplier(
                constraints[0],
                state.gradient,
                state.barrier_gradient,
                steps,
                multiplier,
                likelihood_margin,
                side,
                state.multiplier_changes,
            )
        else:
            constrained_pivot_count = solve_constraint_multipliers(
                constraints, state.masses, steps, state.multiplier_changes
            )
        # the constraints exclude every convex direction
        if negative_pivot_count == constrained_pivot_count:
            break
    step = steps[0]
    for row in range(constraint_count):
        multiplier_change, sensitivity = state.multiplier_changes[row], steps[1 + row]
        state.multipliers[row] += multiplier_change
        for point in range(len(step)):
            step[point] += multiplier_change * sensitivity[point]


@compile_subroutine
def _compute_relative_changes(likelihood: Likelihood, state: NewtonState) -> tuple[float, float]:
    """Return the largest relative decrease and increase in a term's mass under the full step."""
    step, tails, changes = state.steps[0], state.tails, state.gradient
    max_decrease = max_increase = 0.0
    for point in range(len(step)):
        relative_change = (
            step[point] / state.masses[point] if likelihood.exact_weights[point] > 0 else 0.0
        )
        max_decrease, max_increase = (
            max(max_decrease, -relative_change),
            max(max_increase, relative_change),
        )
    if len(state.optional_indices):  # otherwise no sum of masses changes more than its parts
        fill_tail_masses(likelihood.block_offsets, step, changes)
        for point in range(len(step)):
            relative_change = (
                changes[point] / tails[point] if likelihood.tail_weights[point] != 0 else 0.0
            )
            max_decrease, max_increase = (
                max(max_decrease, -relative_change),
                max(max_increase, relative_change),
            )
        for span in range(len(likelihood.span_starts)):
            start, stop = likelihood.span_starts[span], likelihood.span_stops[span]
            relative_change = (changes[start] - changes[stop]) / (tails[start] - tails[stop])
            max_decrease, max_increase = (
                max(max_decrease, -relative_change),
                max(max_increase, relative_change),
            )
    return max_decrease, max_increase


@compile_subroutine
def _apply_step(state: NewtonState, max_decrease: float) -> tuple[float, float]:
    """Take the longest step that keeps masses and slacks positive; return their step sizes."""
    masses, slacks, step, slack_step = state.masses, state.slacks, state.steps[0], state.gradient
    step_divisor, slack_step_divisor = max(1.0, max_decrease / MAX_DECREASE), 1.0
    for point in state.optional_indices:
        relative_change = step[point] / masses[point]
        slack_step[point] = state.barrier_gradient[point] - slacks[point] * (1 + relative_change)
        step_divisor = max(step_divisor, -relative_change / MAX_OPTIONAL_DECREASE)
        slack_decrease = -slack_step[point] / slacks[point]
        slack_step_divisor = max(slack_step_divisor, slack_decrease / MAX_OPTIONAL_DECREASE)
    step_size, slack_step_size = 1 / step_divisor, 1 / slack_step_divisor
    for point in range(len(masses)):
        masses[point] += step_size * step[point]
    for point in state.optional_indices:
        slacks[point] += slack_step_size * slack_step[point]
    return step_size, slack_step_size


@compile_subroutine
def _compute_duality_gap(state: NewtonState) -> float:
    gap = 0.0
    for point in state.optional_indices:
        gap += state.masses[point] * state.slacks[point]
    return gap


@compile_subroutine
def _satisfies_constraints(constraints: FloatArray, masses: FloatArray) -> bool:
    max_violation = 0.0
    for row in range(len(constraints)):
        max_violation = max(max_violation, abs(compute_dot_product(constraints[row], masses)))
    return max_violation <= CONSTRAINT_TOLERANCE


@compile_subroutine
def _find_min_term_mass(likelihood: Likelihood, state: NewtonState) -> float:
    min_mass = 1.0
    for point in range(len(state.masses)):
        if likelihood.exact_weights[point] > 0:
            min_mass = min(min_mass, state.masses[point])
        elif likelihood.tail_weights[point] > 0:
            min_mass = min(min_mass, state.tails[point])
    for span in range(len(likelihood.span_starts)):
        mass = state.tails[likelihood.span_starts[span]] - state.tails[likelihood.span_stops[span]]
        min_mass = min(min_mass, mass**2)  # a difference keeps only half as many digits
    return min_mass


@compile_kernel(
    LIKELIHOOD_TYPE,
    OUT_MATRIX,
    OUT_VECTOR,
    OUT_VECTOR,
    OUT_VECTOR,
    FLOAT,
    FLOAT,
    FLOAT,
    interpretable=True,
)
def run_newton(
    likelihood: Likelihood,
    constraints: FloatArray,
    masses: FloatArray,
    slacks: FloatArray,
    multipliers: FloatArray,
    min_log_likelihood: float,
    side: float,
    gap_tolerance: float,
) -> tuple[int, int, float]:
    """Update positive `masses`, `slacks` and `multipliers` in place; return status, steps and ℓ.

    With `side` 0, maximise ℓ subject to constraints @ masses = 0, each row scaled to at most 1.
    With `side` ±1, maximise side × constraints[0] @ masses subject to ℓ ≥ `min_log_likelihood`.
    """
    state = _allocate_state(likelihood, masses, slacks, multipliers)
    hessian = allocate_hessian(likelihood)
    ridge = RIDGE * compute_block_weight(likelihood, 0)
    optional_count, barrier_ratio = max(len(state.optional_indices), 1), 0.1
    fill_tail_masses(likelihood.block_offsets, masses, state.tails)
    min_mass = MIN_MASS_RATIO * _find_min_term_mass(likelihood, state)
    violation_count = 0
    for iteration in range(1, MAX_ITERATIONS + 1):
        target_gap = max(barrier_ratio * _compute_duality_gap(state), gap_tolerance / 10)
        _linearize_lagrangian(
            likelihood, constraints, state, hessian, target_gap / optional_count, ridge
        )
        _compute_newton_step(likelihood, constraints, state, hessian, min_log_likelihood, side)
        max_decrease, max_increase = _compute_relative_changes(likelihood, state)
        step_size, slack_step_size = _apply_step(state, max_decrease)
        fill_tail_masses(likelihood.block_offsets, masses, state.tails)
        if math.isnan(state.tails[0]):
            break
        is_small_step = (
            max(max_decrease, max_increase) <= max(STEP_TOLERANCE, gap_tolerance)
            and slack_step_size == 1
        )
        if is_small_step and _compute_duality_gap(state) <= gap_tolerance:
            if side or _satisfies_constraints(constraints, masses):
                return (
                    CONVERGED,
                    iteration,
                    compute_log_likelihood_from_tails(likelihood, masses, state.tails),
                )
            # A constraint skipped as redundant contradicts the others. The first violation may
            # only be the rounding error of a large change in the multipliers.
            violation_count += step_size == 1
            if violation_count > 1:
                return INFEASIBLE, iteration, -math.inf
        if step_size < 1 and not side:
            is_separated = is_null_infeasible(likelihood.block_offsets, constraints, multipliers)
            if is_separated or _find_min_term_mass(likelihood, state) < min_mass:
                return INFEASIBLE, iteration, -math.inf
        barrier_ratio = max(MIN_BARRIER_RATIO, (1 - min(step_size, slack_step_size)) ** 2)
    return NOT_CONVERGED, iteration, math.nan
