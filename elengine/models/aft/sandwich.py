"""Coordinates around the estimate in which W is about the squared distance from it."""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.progress import Progress
from elengine.models.aft.equations import EstimatingEquations
from elengine.models.aft.regression import RegressionData, compute_robust_scale

MAX_ITERATIONS = 8
# An iteration rescales an axis by at most MAX_SCALE_FACTOR, and is the last if every factor is
# within CONVERGED_SCALE_FACTOR.
MAX_SCALE_FACTOR, CONVERGED_SCALE_FACTOR = 5.0, 1.5
# A combination of the equations with less than this fraction of the largest variance is constant.
SINGULARITY_TOLERANCE = 1e-12


@dataclass(frozen=True)
class SandwichEstimate:
    """Standardised coordinates, in which z represents the point estimate + axes @ z.

    The covariance is axes @ axes.T.
    """

    axes: FloatArray
    score_jacobian: FloatArray  # one column for each axis


def estimate_sandwich(
    data: RegressionData,
    equations: EstimatingEquations,
    estimate: FloatArray,
    progress: Progress,
    secant_radius: float,
) -> SandwichEstimate | None:
    """Return the sandwich estimate, or None if the variance of the equations is singular.

    The score may be a step function, so its Jacobian is estimated by secants that reach
    `secant_radius` standard errors. Those depend on the Jacobian, so both are iterated until they
    agree.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(equations(estimate).compute_variance())
    if eigenvalues[0] <= SINGULARITY_TOLERANCE * eigenvalues[-1]:
        return None
    whitening_matrix = (eigenvectors / np.sqrt(eigenvalues)) @ eigenvectors.T
    residual_scale = compute_robust_scale(data.compute_residuals(estimate)[data.event]) or 1.0
    axes = _compute_canonical_axes(data) * (2 * residual_scale / math.sqrt(data.event_count))
    for iteration in range(MAX_ITERATIONS):
        jacobian = np.empty_like(axes)
        for axis_index, step in enumerate(secant_radius * axes.T):
            progress((iteration + axis_index / len(axes)) / MAX_ITERATIONS)
            score_difference = (
                equations(estimate + step).compute_score()
                - equations(estimate - step).compute_score()
            )
            jacobian[:, axis_index] = score_difference / (2 * secant_radius)
        _, singular_values, right_vectors = np.linalg.svd(whitening_matrix @ jacobian)
        rescaling = (
            right_vectors.T / np.clip(singular_values, 1 / MAX_SCALE_FACTOR, MAX_SCALE_FACTOR)
        ) @ right_vectors
        axes, jacobian = axes @ rescaling, jacobian @ rescaling
        if (
            singular_values[0] < CONVERGED_SCALE_FACTOR
            and singular_values[-1] > 1 / CONVERGED_SCALE_FACTOR
        ):
            break
    return SandwichEstimate(axes, jacobian)


def _compute_canonical_axes(data: RegressionData) -> FloatArray:
    """Return orthonormal axes that depend on the design's column space, and not on its coding.

    Secants of a step function depend on their directions, which must therefore not follow a
    factor's reference level or the order of the terms. These are the principal axes of the centred
    columns, weighted by the response; a constant term is the one with eigenvalue zero.
    """
    columns = data.columns - np.average(data.columns, axis=1, weights=data.weights)[:, None]
    row_weights = data.weights * (data.response - data.response[0])
    return np.asarray(np.linalg.eigh((columns * row_weights) @ columns.T)[1])
