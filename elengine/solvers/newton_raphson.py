"""Newton–Raphson maximisation of a log likelihood with its nuisance parameters profiled out."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.errors import NotConverged
from elengine.solvers.linalg import compute_regularized_inverse
from elengine.solvers.objective import Derivatives, Objective

SOLVER_NAME = "Newton-Raphson solver"
MAX_ITERATIONS = 300
MAX_HALVINGS = 50
# Gradient × step is the squared distance to the maximum, in standard errors.
DECREMENT_TOLERANCE = 1e-14
# A likelihood is monotone if it gains less than PLATEAU_TOLERANCE while a parameter still changes
# by DIVERGENCE_STEP.
PLATEAU_TOLERANCE = 1e-9
DIVERGENCE_STEP = 0.01
MAX_PLATEAU_ITERATIONS = 3
# It is also monotone if the parameters grow for this many iterations with a numerically singular
# information matrix.
MAX_SINGULAR_ITERATIONS = 10
# The rounding error of a likelihood, and of an information relative to its `information_scale`.
ROUNDING_TOLERANCE = 1e-13
# A step exceeds the largest parameter by at most this; a longer one can land on a flat region.
MAX_STEP_LENGTH = 10.0


@dataclass(frozen=True)
class OptimizeResult:
    """The result of a maximisation. `variance` inverts the information in the free directions."""

    objective: Objective
    step: FloatArray
    variance: FloatArray
    # The likelihood is monotone or constant along some direction.
    is_unbounded: bool
    # The last parameter is fixed at one of its bounds.
    is_at_boundary: bool
    iteration_count: int
    tolerance: float

    def build_error(self, cause: str) -> NotConverged:
        """Return the error for a final iterate that the caller rejects because of `cause`."""
        return NotConverged(
            SOLVER_NAME, iteration_count=self.iteration_count, tolerance=self.tolerance, cause=cause
        )

    def find_infinite_contrasts(self, contrasts: FloatArray) -> BoolArray:
        """Return a mask of the rows of `contrasts` that have no finite estimate."""
        variances = ((contrasts @ self.variance) * contrasts).sum(axis=1)
        is_divergent = (np.abs(contrasts @ self.step) > DIVERGENCE_STEP) | (
            variances > DIVERGENCE_STEP**2 / PLATEAU_TOLERANCE
        )
        return np.asarray(is_divergent & self.is_unbounded)


def maximize_objective(
    objective: Objective,
    free_directions: FloatArray | None = None,
    tolerance: float = DECREMENT_TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
    check_divergence: Callable[[Objective], None] = lambda objective: None,
) -> OptimizeResult:
    """Maximise `objective` along the columns of `free_directions` (default: all parameters).

    If the iteration ends while the likelihood is still rising, `check_divergence` receives the last
    iterate, and may raise a refusal that names the cause.
    """
    previous_decrement, plateau_count, singular_count = math.inf, 0, 0
    iteration_count = 0
    for iteration_count in range(1, max_iterations + 1 if math.isfinite(objective.value) else 0):
        variance, is_singular, is_at_boundary = _compute_variance(objective, free_directions)
        step = variance @ objective.derivatives.gradient
        decrement = (
            float(objective.derivatives.gradient @ step) + objective.derivatives.nuisance_decrement
        )
        if not math.isfinite(decrement):
            break
        is_plateau = decrement < max(PLATEAU_TOLERANCE, ROUNDING_TOLERANCE * abs(objective.value))
        is_large_step = np.abs(step[:-1] if objective.bounds else step).max() > DIVERGENCE_STEP
        plateau_count = plateau_count + 1 if is_plateau and is_large_step else 0
        singular_count = (
            singular_count + 1
            if is_singular and is_large_step and step @ objective.parameters > 0
            else 0
        )
        if (
            (is_plateau and is_singular)
            or plateau_count == MAX_PLATEAU_ITERATIONS
            or singular_count == MAX_SINGULAR_ITERATIONS
        ):
            if not is_plateau:
                check_divergence(objective)
            return OptimizeResult(
                objective, step, variance, True, is_at_boundary, iteration_count, tolerance
            )
        if not is_large_step and (
            decrement < tolerance or (is_plateau and decrement >= previous_decrement)
        ):
            return OptimizeResult(
                objective, step, variance, False, is_at_boundary, iteration_count, tolerance
            )
        if (trial := _run_line_search(objective, step)) is None:
            check_divergence(objective)
            raise NotConverged(
                SOLVER_NAME,
                iteration_count=iteration_count,
                tolerance=tolerance,
                cause="no step raises the likelihood",
            )
        objective, previous_decrement = trial, decrement
    check_divergence(objective)
    raise NotConverged(
        SOLVER_NAME,
        iteration_count=iteration_count,
        tolerance=tolerance,
        cause="the data may be too few for this model",
        advice="Try fewer terms or a simpler model.",
    )


def _compute_variance(
    objective: Objective, free_directions: FloatArray | None
) -> tuple[FloatArray, bool, bool]:
    """Return the inverse information, whether it is singular, and whether a bound is active.

    The last parameter is fixed if it is on a bound that the Newton step would cross.
    """
    variance, is_singular = _invert_in_subspace(objective.derivatives, free_directions)
    if not objective.bounds:
        return variance, is_singular, False
    last_parameter, last_parameter_step = (
        objective.parameters[-1],
        variance[-1] @ objective.derivatives.gradient,
    )
    if (last_parameter > objective.bounds[0] or last_parameter_step >= 0) and (
        last_parameter < objective.bounds[1] or last_parameter_step <= 0
    ):
        return variance, is_singular, False
    free_directions = np.eye(len(variance)) if free_directions is None else free_directions
    return *_invert_in_subspace(
        objective.derivatives, free_directions[:, free_directions[-1] == 0]
    ), True


def _invert_in_subspace(
    derivatives: Derivatives, free_directions: FloatArray | None
) -> tuple[FloatArray, bool]:
    if free_directions is None:
        return compute_regularized_inverse(derivatives.information, derivatives.information_scale)
    information_scale = derivatives.information_scale @ free_directions**2
    inverse, is_singular = compute_regularized_inverse(
        free_directions.T @ derivatives.information @ free_directions, information_scale
    )
    return free_directions @ inverse @ free_directions.T, is_singular


def _run_line_search(objective: Objective, step: FloatArray) -> Objective | None:
    """Return the objective after `step`, halved until the value does not decrease, or None."""
    max_step_length = MAX_STEP_LENGTH + np.abs(objective.parameters).max()
    step_size = max_step_length / max(np.abs(step).max(), max_step_length)
    if objective.bounds and step[-1]:
        bound_distance = objective.bounds[int(step[-1] > 0)] - objective.parameters[-1]
        # overshoot, to be clipped to the bound
        step_size = min(
            step_size, (1 + PLATEAU_TOLERANCE) * bound_distance / step[-1] + ROUNDING_TOLERANCE
        )
    min_accepted_value = objective.value - 10 * ROUNDING_TOLERANCE * (1 + abs(objective.value))
    for _ in range(MAX_HALVINGS):
        trial = objective.move_parameters(step_size * step, step_size)
        if min_accepted_value <= trial.value < math.inf:
            return trial
        step_size /= 2
    return None
