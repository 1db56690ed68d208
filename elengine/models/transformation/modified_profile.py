"""Slud and Vonta's (2005) modified profile likelihood, for one stratum without delayed entry.

For each β, L minimises the Kullback–Leibler divergence from a smoothed initial fit, instead of
maximising the likelihood. The divergence is a sum over *cells*: each row at each jump where it is
at risk.
"""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged
from elengine.core.progress import Progress
from elengine.models.transformation.increments import (
    compute_jump_fractions,
    to_baseline_derivatives,
    to_increments,
    update_increments,
)
from elengine.models.transformation.nonparametric import NonparametricLikelihood
from elengine.solvers.bfgs import update_inverse_hessian
from elengine.solvers.linalg import compute_regularized_inverse
from elengine.solvers.newton_raphson import MAX_HALVINGS, MAX_ITERATIONS, ROUNDING_TOLERANCE
from elengine.solvers.tridiagonal import factor_tridiagonal

BLOCK_CELLS = 2**14
# Squared distances from the solution, in standard errors.
DECREMENT_TOLERANCE = 1e-12
# The likelihood is not stationary in H, so it inherits this much of H's error.
VALUE_TOLERANCE = 1e-8


@dataclass(frozen=True)
class _NegativeDivergence:
    """The negated divergence at one (β, H), its Newton step in H, and H's sensitivity −∂H/∂β."""

    value: float
    newton_step: FloatArray
    decrement: float
    sensitivity: FloatArray


def maximize_modified_profile(
    fitted: NonparametricLikelihood,
    covariate_means: FloatArray,
    smoothing_span: int | None,
    progress: Progress,
) -> FloatArray:
    """Return the estimate of β, smoothing L at `covariate_means` in the likelihood fit `fitted`.

    Quasi-Newton steps start from the ordinary information, which is the asymptotic curvature.
    """
    reference = NonparametricLikelihood(
        fitted.model,
        fitted.parameters,
        _compute_smoothed_increments(fitted, covariate_means, smoothing_span),
    )
    variance, _ = compute_regularized_inverse(
        fitted.derivatives.information, fitted.derivatives.information_scale
    )
    current, sensitivity = reference, _compute_negative_divergence(reference, reference).sensitivity
    gradient = current.gradient - current.baseline_gradient @ sensitivity
    for iteration in range(MAX_ITERATIONS):
        progress(iteration / (iteration + 3))
        step = variance @ gradient
        if gradient @ step < DECREMENT_TOLERANCE:
            return current.parameters + step
        if (solution := _search_line(reference, current, sensitivity, step)) is None:
            raise _build_convergence_error(iteration + 1)
        trial, sensitivity = solution
        new_gradient = trial.gradient - trial.baseline_gradient @ sensitivity
        variance = update_inverse_hessian(
            variance, trial.parameters - current.parameters, gradient - new_gradient
        )
        current, gradient = trial, new_gradient
    raise _build_convergence_error(MAX_ITERATIONS)


def _compute_smoothed_increments(
    fitted: NonparametricLikelihood, covariate_means: FloatArray, smoothing_span: int | None
) -> FloatArray:
    """Interpolate log(1 + L) through zero, every `smoothing_span`-th event time and the last."""
    jumps = fitted.risk_sets.jumps
    smoothing_span = smoothing_span or math.ceil(math.sqrt(len(jumps)))
    knots = np.union1d(np.arange(smoothing_span - 1, len(jumps), smoothing_span), [len(jumps) - 1])
    knot_values = np.logaddexp(0, fitted.log_baseline[knots] + fitted.parameters @ covariate_means)
    interpolated = np.interp(jumps.times, np.r_[0, jumps.times[knots]], np.r_[0, knot_values])
    log_baseline = (
        interpolated + np.log(-np.expm1(-interpolated)) - fitted.parameters @ covariate_means
    )
    return to_increments(log_baseline, jumps.is_stratum_start)


def _search_line(
    reference: NonparametricLikelihood,
    current: NonparametricLikelihood,
    sensitivity: FloatArray,
    step: FloatArray,
) -> tuple[NonparametricLikelihood, FloatArray] | None:
    """Take `step` in β, halving it until the likelihood at the minimum-divergence L increases."""
    for _ in range(MAX_HALVINGS):
        start = _shift_baseline(current, current.parameters + step, -sensitivity @ step)
        solution = _minimize_divergence(reference, start)
        if solution and solution[0].value >= current.value - VALUE_TOLERANCE:
            return solution
        step = step / 2
    return None


def _minimize_divergence(
    reference: NonparametricLikelihood, current: NonparametricLikelihood
) -> tuple[NonparametricLikelihood, FloatArray] | None:
    """Find the L nearest to `reference` at this β, and its sensitivity, by Newton's method."""
    objective, step_size = _compute_negative_divergence(reference, current), 1.0
    for _ in range(MAX_ITERATIONS if math.isfinite(objective.decrement) else 0):
        trial = _shift_baseline(current, current.parameters, step_size * objective.newton_step)
        if objective.decrement < DECREMENT_TOLERANCE:
            return trial, objective.sensitivity
        trial_objective = _compute_negative_divergence(reference, trial)
        if trial_objective.value >= objective.value - 10 * ROUNDING_TOLERANCE * abs(
            objective.value
        ):
            current, objective, step_size = trial, trial_objective, 1.0
        else:
            step_size /= 2
    return None


def _shift_baseline(
    current: NonparametricLikelihood, parameters: FloatArray, baseline_change: FloatArray
) -> NonparametricLikelihood:
    increments = update_increments(current.increments, baseline_change, current.risk_sets.jumps)
    return NonparametricLikelihood(current.model, parameters, increments)


def _compute_negative_divergence(
    reference: NonparametricLikelihood, current: NonparametricLikelihood
) -> _NegativeDivergence:
    """Compute Σ target × log λ − λ over the cells, where λ = h(u) × the jump's fraction of L."""
    jump_fractions, odds = compute_jump_fractions(
        current.increments, current.risk_sets.jumps.is_stratum_start
    )
    sums, second_derivatives, cross_derivatives = _compute_cell_sums(
        reference, current, jump_fractions
    )
    value, target, fitted, gradient_terms = sums
    second_derivative, cross_derivative = (
        second_derivatives[:, 0].copy(),
        odds * cross_derivatives[:, 0],
    )
    off_diagonal = fitted * odds**2 + (target - fitted) * odds * (1 + odds) + cross_derivative
    factorization = factor_tridiagonal(
        second_derivative + to_baseline_derivatives(cross_derivative),
        np.abs(off_diagonal),
        np.abs(second_derivative) + target,
    )
    gradient = gradient_terms + to_baseline_derivatives((target - fitted) * odds)
    newton_step = factorization.solve(gradient)
    sensitivity = factorization.solve(
        second_derivatives[:, 1:]
        + to_baseline_derivatives(odds[:, None] * cross_derivatives[:, 1:])
    )
    total = float(value.sum() + target @ np.log(jump_fractions))
    return _NegativeDivergence(total, newton_step, float(gradient @ newton_step), sensitivity)


def _compute_cell_sums(
    reference: NonparametricLikelihood, current: NonparametricLikelihood, jump_fractions: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return sums over each risk set: four scalar ones, and two times 1 and each covariate."""
    risk_sets, link, jump_count = current.risk_sets, current.model.link, len(jump_fractions)
    columns = np.column_stack(
        [risk_sets.weights, risk_sets.weights[:, None] * risk_sets.covariates]
    )
    target_fractions, _ = compute_jump_fractions(
        reference.increments, risk_sets.jumps.is_stratum_start
    )
    target_predictor = risk_sets.covariates @ reference.parameters
    predictor = risk_sets.covariates @ current.parameters
    sums, (second_derivatives, cross_derivatives) = (
        np.empty((4, jump_count)),
        np.empty((2, jump_count, columns.shape[1])),
    )
    block_size = max(BLOCK_CELLS // len(risk_sets), 1)
    for start in range(0, jump_count, block_size):
        jumps, rows = (
            slice(start, start + block_size),
            slice(risk_sets.last_jump.searchsorted(start), None),
        )
        at_risk = np.arange(jump_count)[jumps, None] <= risk_sets.last_jump[rows]
        target_terms = link.compute_terms(
            reference.log_baseline[jumps, None] + target_predictor[rows], current.link_parameter
        )
        terms = link.compute_terms(
            current.log_baseline[jumps, None] + predictor[rows], current.link_parameter
        )
        target = np.where(at_risk, target_terms.hazard * target_fractions[jumps, None], 0)
        fitted = np.where(at_risk, terms.hazard * jump_fractions[jumps, None], 0)
        residuals, cross_derivative = target - fitted, fitted * terms.slope
        cell_terms = (target * terms.log_hazard - fitted, target, fitted, residuals * terms.slope)
        sums[:, jumps] = [cell_values @ risk_sets.weights[rows] for cell_values in cell_terms]
        second_derivatives[jumps] = (
            cross_derivative * terms.slope - residuals * terms.second_derivative
        ) @ columns[rows]
        cross_derivatives[jumps] = cross_derivative @ columns[rows]
    return sums, second_derivatives, cross_derivatives


def _build_convergence_error(iteration_count: int) -> NotConverged:
    return NotConverged(
        "BFGS solver of the modified profile likelihood",
        iteration_count=iteration_count,
        tolerance=DECREMENT_TOLERANCE,
        advice='Try a smaller "smoothing_span".',
    )
