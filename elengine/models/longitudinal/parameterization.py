"""The local parameterisation of the REML optimiser: changes from the current fit.

1. The relative changes in 1/λ and in σ².
2. For each pair a ≤ b of the random effects' axes: the relative change in the variance along a if
   a = b, and otherwise the shear of a towards b.
3. For a process: the relative change in its mean variance, the changes in the shape coefficients
   of its log variance, and the change in its log decay.

Variances are updated on the linear scale, not the log scale: where two of them trade off, the
likelihood ridge is then straight. A step may shrink a variance only by a factor, so it stays
positive.
"""

import math
from functools import cache

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.models.longitudinal.covariance import OrnsteinUhlenbeckProcess, StandardizedVariance
from elengine.models.longitudinal.layout import Layout
from elengine.models.longitudinal.penalized import PenalizedFit, fit_penalized

# A step multiplies a variance by at most the first, and by at least one between the other two.
MAX_GROWTH_FACTOR, SHRINK_FACTOR, MIN_SHRINK_FACTOR = 8.0, 0.1, 1e-3
MAX_LOG_STEP, MAX_SHEAR_STEP = 2.0, 1.0
# The parameter bounds, in standard units.
MIN_RESIDUAL_VARIANCE, MIN_VARIANCE, MAX_LOG_PARAMETER = 1e-12, 1e-24, 25.0


@cache
def get_axis_pairs(effect_count: int) -> tuple[IntArray, IntArray]:
    """Return the indices (a, b), with a ≤ b, of the pairs of `effect_count` axes."""
    first_axes, second_axes = np.triu_indices(effect_count)
    return first_axes, second_axes


def build_variance_mask(variance: StandardizedVariance) -> BoolArray:
    """Return a mask of the parameters that are relative changes in a variance."""
    first_axes, second_axes = get_axis_pairs(len(variance.effect_variances))
    process_mask = [True] + [False] * len(variance.process.log_variance) if variance.process else []
    return np.array([True, True, *(first_axes == second_axes), *process_mask])


def compute_log_mean_variance(
    layout: Layout, process: OrnsteinUhlenbeckProcess
) -> tuple[float, FloatArray]:
    """Return the log of the process's mean variance over the rows, and its shape gradient."""
    log_level, *shape_coefficients = process.log_variance
    if not shape_coefficients:
        return log_level, np.empty(0)
    powers = np.vander(2 * layout.time - 1, len(shape_coefficients) + 1, increasing=True)[:, 1:]
    variances = np.exp(powers @ shape_coefficients)
    return log_level + math.log(variances.mean()), variances @ powers / variances.sum()


def build_shear_matrix(step: FloatArray, effect_count: int) -> FloatArray:
    """Return the unit lower triangular matrix that `step` applies to the random effects' axes."""
    first_axes, second_axes = get_axis_pairs(effect_count)
    shear_matrix = np.eye(effect_count)
    shear_matrix[second_axes, first_axes] += step[2 : 2 + len(first_axes)] * (
        first_axes < second_axes
    )
    return shear_matrix


def apply_step(fit: PenalizedFit, step: FloatArray) -> PenalizedFit | None:
    """Refit at the parameters of `fit` changed by `step`; return None if the fit is singular."""
    variance, process = fit.variance, fit.variance.process
    effect_variances, axes = variance.effect_variances, variance.effect_axes
    first_axes, second_axes = get_axis_pairs(len(effect_variances))
    pair_step, process_step = step[2 : 2 + len(first_axes)], step[2 + len(first_axes) :]
    effect_variances = effect_variances * (1 + pair_step[first_axes == second_axes])
    if pair_step.any() and len(effect_variances) > 1:
        axes, singular_values, _ = np.linalg.svd(
            axes @ build_shear_matrix(step, len(effect_variances)) * np.sqrt(effect_variances)
        )
        effect_variances = np.maximum(singular_values**2, MIN_VARIANCE)
    if process:
        reshaped_process = OrnsteinUhlenbeckProcess(
            process.log_variance + np.append(0, process_step[1:-1]), process.decay
        )
        log_mean_change = (
            compute_log_mean_variance(fit.layout, reshaped_process)[0]
            - compute_log_mean_variance(fit.layout, process)[0]
        )
        process = reshaped_process.rescale(
            math.log1p(process_step[0]) - log_mean_change, math.exp(process_step[-1])
        )
    variance = StandardizedVariance(
        variance.residual * (1 + step[1]), effect_variances, axes, process
    )
    return fit_penalized(fit.layout, variance, fit.smoothing / (1 + step[0]), fit.coefficients)


def compute_step_bounds(
    fit: PenalizedFit, information: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the lower and upper bounds on one step in each parameter.

    A variance far below its standard error is effectively zero. It may shrink faster, and may grow
    by one standard error, so that the optimiser does not stall there.
    """
    variance, process = fit.variance, fit.variance.process
    first_axes, _ = get_axis_pairs(len(variance.effect_variances))
    lower_ratios = [MIN_VARIANCE * fit.smoothing, MIN_RESIDUAL_VARIANCE / variance.residual]
    lower_ratios += [
        *(MIN_VARIANCE / np.maximum(variance.effect_variances[first_axes], MIN_VARIANCE))
    ]
    log_parameters = np.empty(0)
    if process:
        log_level = compute_log_mean_variance(fit.layout, process)[0]
        lower_ratios.append(math.exp(min(math.log(MIN_VARIANCE) - log_level, 0)))
        log_parameters = np.append(process.log_variance[1:], math.log(process.decay))
    is_variance = build_variance_mask(variance)[: len(lower_ratios)]
    z_scores = np.sqrt(np.maximum(information.diagonal()[: len(lower_ratios)], MIN_VARIANCE**2))
    min_factors = np.maximum(z_scores.clip(MIN_SHRINK_FACTOR, SHRINK_FACTOR), lower_ratios)
    lower = np.where(is_variance, min_factors - 1, -MAX_SHEAR_STEP)
    upper = np.where(is_variance, np.maximum(MAX_GROWTH_FACTOR - 1, 1 / z_scores), MAX_SHEAR_STEP)
    return (
        np.minimum(
            np.append(lower, np.maximum(-MAX_LOG_STEP, -MAX_LOG_PARAMETER - log_parameters)), 0
        ),
        np.maximum(
            np.append(upper, np.minimum(MAX_LOG_STEP, MAX_LOG_PARAMETER - log_parameters)), 0
        ),
    )
