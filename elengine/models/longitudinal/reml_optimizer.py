"""Newton maximisation of the restricted likelihood from one starting point."""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.progress import Progress
from elengine.models.longitudinal.layout import Layout
from elengine.models.longitudinal.parameterization import apply_step, compute_step_bounds
from elengine.models.longitudinal.penalized import PenalizedFit
from elengine.models.longitudinal.reml_derivatives import (
    RemlDerivatives,
    compute_gradient_after_step,
    compute_reml_derivatives,
)
from elengine.solvers.box import MIN_CURVATURE, solve_box_constrained_step

MAX_STEPS = 100
MAX_LINE_SEARCH_STEPS = 12
# The Newton decrement, gradient · step, is twice the predicted improvement, and is unitless.
DECREMENT_TOLERANCE = 1e-9
# The rounding error of the log likelihood grows with the row count.
ROUNDING_ERROR_PER_ROW = 1e-13
# The looser decrement tolerance on a plateau, or when rounding error masks every improvement.
PLATEAU_TOLERANCE = 1e-4
PLATEAU_STEPS = 10
# After MIN_ITERATIONS, a decrement ratio above MAX_DECREMENT_RATIO means that the average
# information approximates the Hessian poorly.
MIN_ITERATIONS, MAX_DECREMENT_RATIO = 8, 0.25
# The step for finite differences of the gradient, in standard errors.
FINITE_DIFFERENCE_STEP = 1e-4


@dataclass(frozen=True)
class RemlResult:
    """The final iterate of one REML maximisation, and whether it converged."""

    fit: PenalizedFit
    derivatives: RemlDerivatives
    iteration_count: int
    converged: bool


def compute_reml_tolerance(layout: Layout) -> float:
    """Return the tolerance of the Newton decrement, including the rounding error of `layout`."""
    return DECREMENT_TOLERANCE + ROUNDING_ERROR_PER_ROW * len(layout)


def maximize_reml(
    fit: PenalizedFit, derivatives: RemlDerivatives, is_free: BoolArray, progress: Progress
) -> RemlResult:
    """Maximise the restricted likelihood by Newton steps in the parameters marked `is_free`.

    The average information is cheap to compute, and suits a model that fits the data. When
    convergence is slow, the observed information replaces it.
    """
    tolerance = compute_reml_tolerance(fit.layout)
    use_observed_information, log_likelihoods, previous_decrement = False, [], math.inf
    for iteration in range(MAX_STEPS):
        progress(iteration / (iteration + 5))
        lower, upper = (
            bound * is_free for bound in compute_step_bounds(fit, derivatives.information)
        )
        information = (
            _compute_observed_information(fit, derivatives, lower, upper)
            if use_observed_information
            else derivatives.information
        )
        step = solve_box_constrained_step(derivatives.gradient, information, lower, upper)
        decrement = float(derivatives.gradient @ step)
        log_likelihoods.append(fit.log_likelihood)
        on_plateau = (
            iteration >= PLATEAU_STEPS
            and log_likelihoods[-1] - log_likelihoods[-PLATEAU_STEPS] < PLATEAU_TOLERANCE
        )
        if decrement < tolerance or (
            use_observed_information and on_plateau and decrement < PLATEAU_TOLERANCE
        ):
            return RemlResult(fit, derivatives, iteration, True)
        max_step_length = float(
            (np.where(step > 0, upper, lower)[step != 0] / step[step != 0]).min()
        )
        if improved_fit := _line_search(fit, step, decrement, max_step_length):
            fit, derivatives = improved_fit, compute_reml_derivatives(improved_fit)
        elif use_observed_information:
            return RemlResult(
                fit, derivatives, iteration, min(decrement, previous_decrement) < PLATEAU_TOLERANCE
            )
        use_observed_information |= improved_fit is None or (
            iteration >= MIN_ITERATIONS and decrement > MAX_DECREMENT_RATIO * previous_decrement
        )
        previous_decrement = decrement if improved_fit else min(decrement, previous_decrement)
    return RemlResult(fit, derivatives, MAX_STEPS, False)


def _compute_observed_information(
    fit: PenalizedFit, derivatives: RemlDerivatives, lower: FloatArray, upper: FloatArray
) -> FloatArray:
    """Return the negative Hessian by finite differences, with absolute eigenvalues."""
    widths = upper - lower
    scale = np.sqrt(np.maximum(derivatives.information.diagonal(), MIN_CURVATURE))
    information, is_free = np.zeros((len(widths), len(widths))), widths > 0
    for index in np.flatnonzero(is_free):
        step = np.zeros(len(widths))
        step[index] = FINITE_DIFFERENCE_STEP * min(1 / scale[index], widths[index])
        if (perturbed_fit := apply_step(fit, step)) is None:
            return derivatives.information
        information[index] = (
            derivatives.gradient - compute_gradient_after_step(fit, step, perturbed_fit)
        ) / step[index]
    information = (information + information.T) / 2 * np.outer(is_free, is_free)
    scale = np.maximum(scale, np.sqrt(np.abs(information.diagonal())))
    eigenvalues, eigenvectors = np.linalg.eigh(information / scale / scale[:, None])
    eigenvectors *= scale[:, None]
    return np.asarray((eigenvectors * np.abs(eigenvalues)) @ eigenvectors.T)


def _line_search(
    fit: PenalizedFit, step: FloatArray, slope: float, max_step_length: float
) -> PenalizedFit | None:
    """Return the best fit along `step` by quadratic interpolation, or None if none improves."""
    best_fit, step_length = fit, 1.0
    for _ in range(MAX_LINE_SEARCH_STEPS):
        trial_fit = apply_step(fit, step_length * step)
        improvement = trial_fit.log_likelihood - fit.log_likelihood if trial_fit else -math.inf
        relative_curvature = 1 - improvement / (step_length * slope)
        interpolated_length = min(
            step_length * max(0.5 / max(relative_curvature, 0.5 / 8), 0.1), max_step_length
        )
        if trial_fit and trial_fit.log_likelihood > best_fit.log_likelihood:
            best_fit = trial_fit
            if 0.6 * step_length < interpolated_length < 1.6 * step_length:
                break
        elif best_fit is not fit:
            break
        step_length = interpolated_length
    return None if best_fit is fit else best_fit
