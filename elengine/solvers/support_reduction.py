"""The support reduction algorithm (Groeneboom, Jongbloed and Wellner 2008).

Most optional points have zero mass at the maximum. So solve on the active points, check the
gradient at the others, activate those that would gain mass, and repeat.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.errors import NotConverged
from elengine.core.jit import (
    FLOAT,
    MATRIX,
    OUT_MASK,
    OUT_MATRIX,
    OUT_VECTOR,
    VECTOR,
    compile_kernel,
    compile_subroutine,
)
from elengine.solvers.em import GROWTH_TOLERANCE, run_constrained_em
from elengine.solvers.likelihood import (
    LIKELIHOOD_TYPE,
    Likelihood,
    compute_block_weight,
    compute_dot_product,
    compute_gradient,
    restrict_likelihood,
)
from elengine.solvers.multipliers import HULL_TOLERANCE, compute_extreme_sum
from elengine.solvers.newton import CONVERGED, INFEASIBLE, NOT_CONVERGED, run_newton

MAX_ITERATIONS = 200
# Pruning keeps the active set small; stopping after this many iterations ensures termination.
MAX_PRUNING_ITERATIONS = 30
# The permitted duality gap in the log likelihood. An estimate's error can be its square root.
TEST_GAP_TOLERANCE, ESTIMATE_GAP_TOLERANCE = 1e-11, 1e-16
# A point is activated if its gradient exceeds that of the active points by this fraction.
GRADIENT_TOLERANCE = 1e-11
# A mass equivalent to more than this many observations is never rounded to zero.
NEGLIGIBLE_COUNT = 1e-6


@dataclass(frozen=True)
class MassSolution:
    """A constrained maximum. If it is infeasible, ℓ is −∞ and the other fields are undefined.

    The multipliers are −∂ℓ/∂(constraints @ masses).
    """

    masses: FloatArray
    log_likelihood: float
    multipliers: FloatArray


@dataclass
class Solver:
    """Maximises likelihoods by `method`, and counts the steps taken."""

    method: Literal["newton", "em"] = "newton"
    step_count: int = 0

    def maximize_likelihood(
        self,
        likelihood: Likelihood,
        initial_masses: FloatArray,
        constraints: FloatArray | None = None,
    ) -> MassSolution:
        """Maximise `likelihood` subject to constraints @ masses = 0, with one row per constraint.

        The points with mass in `initial_masses` form the initial active set.
        """
        constraints = np.zeros((0, len(initial_masses))) if constraints is None else constraints
        initial_step_count = self.step_count
        status, solution = self._run_support_reduction(
            likelihood, initial_masses, constraints, 0.0, 0.0
        )
        if status == NOT_CONVERGED:
            is_em = self.method == "em"
            raise NotConverged(
                f"{'EM' if is_em else 'Newton'} solver of the empirical likelihood",
                iteration_count=self.step_count - initial_step_count,
                tolerance=GROWTH_TOLERANCE if is_em else _get_gap_tolerance(constraints),
                advice='Use "solver": "newton".' if is_em else "",
            )
        return solution

    def solve_confidence_limit(
        self,
        likelihood: Likelihood,
        initial_masses: FloatArray,
        values: FloatArray,
        side: int,
        min_log_likelihood: float,
    ) -> MassSolution | None:
        """Maximise side × values @ masses subject to ℓ ≥ `min_log_likelihood`.

        Return None if `method` cannot solve this directly; the caller then inverts the test.
        """
        if self.method == "em":
            return None
        status, solution = self._run_support_reduction(
            likelihood, initial_masses, values[None], min_log_likelihood, float(side)
        )
        return solution if status == CONVERGED and side * solution.multipliers[0] > 0 else None

    def _run_support_reduction(
        self,
        likelihood: Likelihood,
        masses: FloatArray,
        constraints: FloatArray,
        min_log_likelihood: float,
        side: float,
    ) -> tuple[int, MassSolution]:
        constraints, scales = _normalize_constraints(np.ascontiguousarray(constraints))
        is_active = masses > 0
        for iteration in range(MAX_ITERATIONS):
            _activate_required_points(likelihood, is_active)
            status, solution = self._solve_active_set(
                likelihood, is_active, masses, constraints, min_log_likelihood, side
            )
            if status == CONVERGED:
                masses = solution.masses
                if not _activate_violating_points(
                    likelihood, masses, constraints, solution.multipliers, is_active
                ):
                    break
                if iteration < MAX_PRUNING_ITERATIONS:
                    is_active = masses > 0
                    _activate_violating_points(
                        likelihood, masses, constraints, solution.multipliers, is_active
                    )
            elif not _expand_active_set(likelihood, constraints, is_active):
                break
        else:
            status = NOT_CONVERGED
        return status, MassSolution(
            solution.masses, solution.log_likelihood, solution.multipliers / scales
        )

    def _solve_active_set(
        self,
        likelihood: Likelihood,
        is_active: BoolArray,
        initial_masses: FloatArray,
        constraints: FloatArray,
        min_log_likelihood: float,
        side: float,
    ) -> tuple[int, MassSolution]:
        """Solve with mass on the active points only."""
        multipliers, active_indices = np.zeros(len(constraints)), is_active.nonzero()[0]
        likelihood, constraints = (
            restrict_likelihood(likelihood, is_active),
            constraints.take(active_indices, axis=1),
        )
        if not _is_feasible(likelihood, constraints, side):
            return INFEASIBLE, MassSolution(initial_masses, -math.inf, multipliers)
        masses = initial_masses[active_indices]
        slacks = _move_to_interior(likelihood, masses)
        if self.method == "em":
            result = run_constrained_em(likelihood, constraints, masses, slacks, multipliers)
        else:
            result = run_newton(
                likelihood,
                constraints,
                masses,
                slacks,
                multipliers,
                min_log_likelihood,
                side,
                _get_gap_tolerance(constraints),
            )
        status, step_count, log_likelihood = result
        self.step_count += step_count
        _zero_negligible_masses(likelihood, masses, slacks)
        full_masses = np.zeros(len(is_active))
        full_masses[active_indices] = masses
        return status, MassSolution(full_masses, log_likelihood, multipliers)


def _get_gap_tolerance(constraints: FloatArray) -> float:
    return TEST_GAP_TOLERANCE if len(constraints) else ESTIMATE_GAP_TOLERANCE


def _expand_active_set(
    likelihood: Likelihood, constraints: FloatArray, is_active: BoolArray
) -> bool:
    """Activate each constraint's extreme points, or else all. Return whether any was new."""
    active_count = np.count_nonzero(is_active)
    for start, stop in zip(
        likelihood.block_offsets[:-1], likelihood.block_offsets[1:], strict=True
    ):
        reversed_constraints = constraints[:, start:stop][
            :, ::-1
        ]  # later points cover more censored rows
        is_active[stop - 1 - reversed_constraints.argmin(axis=1)] = True
        is_active[stop - 1 - reversed_constraints.argmax(axis=1)] = True
    if np.count_nonzero(is_active) == active_count and len(constraints) > 1:
        is_active[:] = True
    return bool(np.count_nonzero(is_active) > active_count)


@compile_kernel(MATRIX)
def _normalize_constraints(constraints: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `constraints` with each row scaled to a largest magnitude of 1, and the scales."""
    scaled, scales = np.empty(constraints.shape), np.zeros(len(constraints))
    for row in range(len(constraints)):
        max_magnitude = 0.0
        for value in constraints[row]:
            max_magnitude = max(max_magnitude, abs(value))
        scales[row] = max_magnitude = max_magnitude or 1.0
        for point in range(constraints.shape[1]):
            scaled[row, point] = constraints[row, point] / max_magnitude
    return scaled, scales


@compile_kernel(LIKELIHOOD_TYPE, OUT_MASK)
def _activate_required_points(likelihood: Likelihood, is_active: BoolArray) -> None:
    """Activate the latest possible points so that every likelihood term has an active point."""
    last_allowed_points = np.empty(len(is_active) * (len(likelihood.span_starts) > 0), np.int64)
    for point in range(len(last_allowed_points)):
        last_allowed_points[point] = len(is_active)
    for span in range(len(likelihood.span_starts)):
        start = likelihood.span_starts[span]
        last_allowed_points[start] = min(
            last_allowed_points[start], likelihood.span_stops[span] - 1
        )
    for block in range(len(likelihood.block_offsets) - 1):
        last_allowed_point, last_point = len(is_active), likelihood.block_offsets[block + 1] - 1
        for point in range(likelihood.block_offsets[block], last_point + 1):
            last_allowed_point = min(
                last_allowed_point,
                last_point if likelihood.tail_weights[point] > 0 else len(is_active),
            )
            if len(last_allowed_points):
                last_allowed_point = min(last_allowed_point, last_allowed_points[point])
            is_active[point] |= (last_allowed_point == point) | (
                likelihood.exact_weights[point] > 0
            )
            last_allowed_point = len(is_active) if is_active[point] else last_allowed_point


@compile_kernel(LIKELIHOOD_TYPE, OUT_VECTOR, MATRIX, VECTOR, OUT_MASK)
def _activate_violating_points(
    likelihood: Likelihood,
    masses: FloatArray,
    constraints: FloatArray,
    multipliers: FloatArray,
    is_active: BoolArray,
) -> bool:
    """Between each pair of active points, activate the steepest that would gain mass.

    Return whether any point was activated.
    """
    gradient, has_activated, multiplier_norm = compute_gradient(likelihood, masses), False, 0.0
    for row in range(len(constraints)):
        multiplier_norm += abs(multipliers[row])
        for point in range(len(masses)):
            gradient[point] += multipliers[row] * constraints[row, point]
    for block in range(len(likelihood.block_offsets) - 1):
        start, stop = likelihood.block_offsets[block], likelihood.block_offsets[block + 1]
        mean_gradient = compute_dot_product(masses[start:stop], gradient[start:stop])
        threshold = mean_gradient + GRADIENT_TOLERANCE * (abs(mean_gradient) + multiplier_norm)
        best_point, max_gradient = -1, threshold
        for point in range(start, stop):
            if (gradient[point] > max_gradient) & ~is_active[point]:
                best_point, max_gradient = point, gradient[point]
            if best_point >= 0 and (is_active[point] or point == stop - 1):
                is_active[best_point] = has_activated = True
                best_point, max_gradient = -1, threshold
    return has_activated


@compile_subroutine
def _is_feasible_on_boundary(likelihood: Likelihood, values: FloatArray, side: float) -> bool:
    """Return whether every exact observation is at its sample's extreme of `values`.

    On the boundary of the convex hull, only such points can have mass.
    """
    for block in range(len(likelihood.block_offsets) - 1):
        extreme_value = compute_extreme_sum(
            likelihood.block_offsets[block : block + 2], values, side
        )
        for point in range(likelihood.block_offsets[block], likelihood.block_offsets[block + 1]):
            if (
                likelihood.exact_weights[point] > 0
                and side * values[point] < extreme_value - HULL_TOLERANCE
            ):
                return False
    return True


@compile_kernel(LIKELIHOOD_TYPE, OUT_MATRIX, FLOAT)
def _is_feasible(likelihood: Likelihood, constraints: FloatArray, side: float) -> bool:
    """Return whether each constraint alone is feasible or, given `side`, can move that way."""
    for row in range(len(constraints)):
        values = constraints[row]
        if side:
            return compute_extreme_sum(likelihood.block_offsets, values, side) > HULL_TOLERANCE
        for sign in (-1.0, 1.0):
            hull_margin = compute_extreme_sum(likelihood.block_offsets, values, sign)
            if hull_margin < -HULL_TOLERANCE:
                return False
            if hull_margin <= HULL_TOLERANCE and not _is_feasible_on_boundary(
                likelihood, values, sign
            ):
                return False
    return True


@compile_kernel(LIKELIHOOD_TYPE, OUT_VECTOR)
def _move_to_interior(likelihood: Likelihood, masses: FloatArray) -> FloatArray:
    """Give each optional or empty point at least one observation's mass; return the slacks."""
    slacks = np.zeros(len(masses))
    for block in range(len(likelihood.block_offsets) - 1):
        start, stop = likelihood.block_offsets[block], likelihood.block_offsets[block + 1]
        min_mass, total = 1 / max(compute_block_weight(likelihood, block), stop - start), 0.0
        for point in range(start, stop):
            if likelihood.exact_weights[point] == 0 or masses[point] == 0:
                masses[point] = max(masses[point], min_mass)
                slacks[point] = 1 / masses[point] if likelihood.exact_weights[point] == 0 else 0.0
            total += masses[point]
        for point in range(start, stop):
            masses[point] /= total
    return slacks


@compile_kernel(LIKELIHOOD_TYPE, OUT_VECTOR, VECTOR)
def _zero_negligible_masses(likelihood: Likelihood, masses: FloatArray, slacks: FloatArray) -> None:
    """Zero the masses that only the barrier keeps positive.

    By complementary slackness, either a mass or its slack is zero at the maximum.
    """
    for block in range(len(likelihood.block_offsets) - 1):
        weight = compute_block_weight(likelihood, block)
        for point in range(likelihood.block_offsets[block], likelihood.block_offsets[block + 1]):
            if slacks[point] > 0 and masses[point] * weight < min(slacks[point], NEGLIGIBLE_COUNT):
                masses[point] = 0.0
