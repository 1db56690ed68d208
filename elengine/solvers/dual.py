"""The empirical likelihood of a zero mean, through its convex dual (Owen 2001, section 3.14)."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged
from elengine.core.products import compute_gram_matrix
from elengine.solvers.dual_reduction import reduce_problem
from elengine.solvers.linalg import solve_semidefinite

MAX_ITERATIONS = 200
MAX_HALVINGS = 60
# The squared Newton decrement is the statistic's remaining error; one more step squares it.
DECREMENT_TOLERANCE = 1e-13
# Below this decrement, relative to the smallest weight, self-concordance makes a full step safe.
FULL_STEP_DECREMENT = 0.1
# With a larger denominator a mass is numerically zero: the null is on the hull's boundary.
MAX_DENOMINATOR = 1e15
# From this many rows per equation, a cold start first solves a sequence of reduced problems.
MIN_REDUCED_ROWS_PER_EQUATION = 2_000
MAX_REDUCTIONS = 12
# A reduced problem's squared relative step; the error that remains is about its square.
REDUCTION_TOLERANCE = 1e-7


@dataclass(frozen=True)
class DualSolution:
    """Row i has mass weights[i] / (Σ weights × denominators[i]), with denominator 1 + λ'g_i.

    If zero is not inside the convex hull of the rows, `statistic` is infinite and the other fields
    are undefined.
    """

    statistic: float
    multiplier: FloatArray
    denominators: FloatArray


def solve_dual(
    equations: FloatArray, weights: FloatArray, initial_multiplier: FloatArray | None = None
) -> DualSolution:
    """Maximise 2 Σ w log(1 + λ'g) over λ, for n × k `equations` g and positive `weights`.

    `initial_multiplier` is a warm start; it is ignored unless its objective exceeds that of zero.
    """
    equations = np.ascontiguousarray(equations, np.float64)
    if initial_multiplier is None and (
        len(equations) >= MIN_REDUCED_ROWS_PER_EQUATION * equations.shape[1]
    ):
        initial_multiplier = _estimate_multiplier(equations, np.ascontiguousarray(weights, float))
    solution = _choose_initial_solution(equations, weights, initial_multiplier)
    safe_decrement = FULL_STEP_DECREMENT * float(weights.min())
    iteration_count = 0
    while iteration_count < MAX_ITERATIONS:
        iteration_count += 1
        step, decrement = _compute_newton_step(equations, weights, solution.denominators)
        denominator_changes = equations @ step
        has_converged = decrement <= DECREMENT_TOLERANCE * max(1.0, solution.statistic)
        if not has_converged and (
            denominator_changes.min() >= 0 or solution.denominators.max() > MAX_DENOMINATOR
        ):
            return DualSolution(math.inf, solution.multiplier, solution.denominators)
        trial = _run_line_search(
            solution,
            weights,
            step,
            denominator_changes,
            has_converged or decrement < safe_decrement,
        )
        if trial is None:
            break
        if has_converged:
            return trial
        solution = trial
    raise NotConverged(
        "dual Newton solver of the empirical likelihood",
        iteration_count=iteration_count,
        tolerance=DECREMENT_TOLERANCE,
    )


@np.errstate(all="ignore")
def _estimate_multiplier(equations: FloatArray, weights: FloatArray) -> FloatArray:
    """Return a warm start for λ, from reduced problems that take one pass over the rows each."""
    multiplier: FloatArray = np.zeros(equations.shape[1])
    with suppress(NotConverged, np.linalg.LinAlgError):
        for _ in range(MAX_REDUCTIONS):
            problem = reduce_problem(equations, weights, multiplier)
            min_shift = (problem.equations @ multiplier).min()
            start = multiplier if min_shift > -1 else multiplier * (0.9 / -min_shift)
            solution = solve_dual(problem.equations, problem.weights, start)
            if not math.isfinite(solution.statistic):
                break
            step, multiplier = solution.multiplier - multiplier, solution.multiplier
            decrement = step @ problem.interior_information @ step
            if decrement <= REDUCTION_TOLERANCE * max(1.0, solution.statistic):
                break
    return multiplier


def _choose_initial_solution(
    equations: FloatArray, weights: FloatArray, initial_multiplier: FloatArray | None
) -> DualSolution:
    if initial_multiplier is not None:
        shift = equations @ initial_multiplier
        if shift.min() > -1 and (statistic := 2 * float(weights @ np.log1p(shift))) > 0:
            return DualSolution(statistic, initial_multiplier, 1 + shift)
    return DualSolution(0.0, np.zeros(equations.shape[1]), np.ones(len(equations)))


def _compute_newton_step(
    equations: FloatArray, weights: FloatArray, denominators: FloatArray
) -> tuple[FloatArray, float]:
    ratios = weights / denominators
    gradient = ratios @ equations
    information = compute_gram_matrix(equations, ratios / denominators)
    step = solve_semidefinite(information, gradient)
    return step, float(gradient @ step)


def _run_line_search(
    solution: DualSolution,
    weights: FloatArray,
    step: FloatArray,
    denominator_changes: FloatArray,
    is_safe_step: bool,
) -> DualSolution | None:
    """Return the solution after `step`, halved until feasible with a larger dual, or None."""
    relative_changes = denominator_changes / solution.denominators
    step_size = min(1.0, 0.9 / max(-float(relative_changes.min()), 0.9))
    for _ in range(MAX_HALVINGS):
        gain = 2 * float(weights @ np.log1p(step_size * relative_changes))
        if is_safe_step or gain > 0:
            return DualSolution(
                max(solution.statistic + gain, 0.0),
                solution.multiplier + step_size * step,
                solution.denominators + step_size * denominator_changes,
            )
        step_size /= 2
    return None
