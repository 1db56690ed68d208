"""A box-constrained Newton step."""

import numpy as np
from scipy.linalg import lapack

from elengine.core.arrays import FloatArray

# Relative to the diagonal. With it, a step along a zero-curvature direction reaches a bound.
RIDGE = 1e-10
MIN_CURVATURE = 1e-200
MAX_ITERATIONS_PER_PARAMETER = 10


def solve_box_constrained_step(
    gradient: FloatArray, information: FloatArray, lower: FloatArray, upper: FloatArray
) -> FloatArray:
    """Maximise g'd − ½d'Hd over lower ≤ d ≤ upper, for a small semidefinite H, by active sets.

    The box must contain zero. Each iteration increases the objective, so even an unconverged result
    is an ascent direction.
    """
    scale = np.sqrt(np.maximum(information.diagonal(), MIN_CURVATURE))
    matrix = _make_positive_definite(information / scale / scale[:, None])
    scaled_gradient, lower, upper = gradient / scale, lower * scale, upper * scale
    step, is_free = np.zeros(len(scaled_gradient)), lower < upper
    for _ in range(MAX_ITERATIONS_PER_PARAMETER * len(scaled_gradient)):
        direction = np.zeros(len(scaled_gradient))
        if is_free.any():
            direction[is_free] = lapack.dposv(
                matrix[is_free][:, is_free], (scaled_gradient - matrix @ step)[is_free]
            )[1]
        bounds = np.where(direction > 0, upper, lower)
        blocking_indices = np.flatnonzero(np.abs(direction) > np.abs(bounds - step))
        if len(blocking_indices):
            step_fractions = (bounds - step)[blocking_indices] / direction[blocking_indices]
            first_blocking_index = blocking_indices[step_fractions.argmin()]
            step += step_fractions.min() * direction
            step[first_blocking_index], is_free[first_blocking_index] = (
                bounds[first_blocking_index],
                False,
            )
            continue
        step += direction
        residual_gradient = scaled_gradient - matrix @ step
        is_releasable = ~is_free & np.where(residual_gradient > 0, step < upper, step > lower)
        if not is_releasable.any():
            break
        is_free[np.argmax(np.abs(residual_gradient) * is_releasable)] = True
    return step / scale


def _make_positive_definite(matrix: FloatArray) -> FloatArray:
    """Return `matrix` with a ridge, since rounding can make a semidefinite matrix indefinite."""
    matrix = np.clip(matrix, -1, 1)
    np.fill_diagonal(matrix, 1 + RIDGE)
    if lapack.dpotrf(matrix)[1]:
        np.fill_diagonal(matrix, 1 + RIDGE - 2 * np.linalg.eigvalsh(matrix)[0])
    return matrix
