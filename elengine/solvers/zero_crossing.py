"""Locates a zero crossing of a discontinuous vector field, which need not have a root."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from elengine.core.arrays import FloatArray

MAX_EVALUATIONS_PER_DIMENSION = 500
RADIUS_SHRINK_FACTOR = 4.0
# A trial point becomes the centre if its value has this fraction of the direction's length.
ACCEPT_RATIO = 0.5


def find_zero_crossing(
    compute_step: Callable[[FloatArray], FloatArray],
    start: FloatArray,
    radius: float,
    tolerance: float,
) -> FloatArray | None:
    """Return a point where the field `compute_step`, which points towards it, crosses zero.

    Some convex combination of the field's values within `tolerance` of that point has a norm of at
    most `tolerance`. Each trial follows the shortest combination of the values within `radius`
    (Goldstein 1977), and `radius` shrinks once that is short enough. Return None if the evaluation
    limit is reached.
    """
    center, points, values = start, start[None], compute_step(start)[None]
    radius = max(radius, tolerance)
    for _ in range(MAX_EVALUATIONS_PER_DIMENSION * len(start)):
        is_near = np.linalg.norm(points - center, axis=1) <= radius
        points, values = points[is_near], values[is_near]
        direction = _compute_shortest_combination(values)
        if (length := float(np.linalg.norm(direction))) <= radius:
            if radius <= tolerance:
                return center
            radius = max(radius / RADIUS_SHRINK_FACTOR, tolerance)
            continue
        trial_point = center + direction * (radius / (2 * length))
        value = compute_step(trial_point)
        points, values = np.vstack([points, trial_point]), np.vstack([values, value])
        if value @ direction >= ACCEPT_RATIO * length**2:
            center = trial_point
    return None


def _compute_shortest_combination(vectors: FloatArray) -> FloatArray:
    """Return the point of least norm in the convex hull of the rows of `vectors`."""
    system = np.vstack([vectors.T / (np.abs(vectors).max() or 1.0), np.ones(len(vectors))])
    weights, _ = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(vectors))
    return np.asarray(weights @ vectors / weights.sum())
