"""A small empirical likelihood problem whose dual approximates that of a large one near λ.

Far from the null, a few rows with denominators near zero truncate every Newton step. These
boundary rows are kept. The dual of the other, interior rows is smooth, so they are replaced by 2k
sigma points with the same gradient and Hessian at λ.
"""

from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import MATRIX, OUT_INDICES, OUT_MATRIX, OUT_VECTOR, VECTOR, compile_kernel
from elengine.core.products import compute_gram_matrix
from elengine.core.row_updates import add_scaled_row

MIN_INTERIOR_DENOMINATOR = 0.3
# A sigma point's weight over the interior rows' total. Its denominator is positive if this exceeds
# (1 / MIN_INTERIOR_DENOMINATOR − 1)².
SIGMA_POINT_WEIGHT = 8.0


@dataclass(frozen=True)
class ReducedProblem:
    """The boundary rows followed by the sigma points, and the interior rows' information."""

    equations: FloatArray
    weights: FloatArray
    interior_information: FloatArray


def reduce_problem(
    equations: FloatArray, weights: FloatArray, multiplier: FloatArray
) -> ReducedProblem:
    """Return the approximation at `multiplier`, which need not be feasible."""
    row_count, column_count = equations.shape
    gradient, curvatures = np.zeros(column_count), equations @ multiplier
    rows = np.empty(row_count, np.int64)
    rows = rows[: _partition_rows(equations, weights, gradient[None], curvatures, rows)]
    information = compute_gram_matrix(equations, curvatures)
    point_count, point_weight = 2 * column_count, SIGMA_POINT_WEIGHT * float(weights.sum())
    mean = gradient / (point_count * point_weight)
    covariance = (information - np.outer(gradient, mean)) / (2 * point_weight)
    scale = np.sqrt(information.diagonal())
    scale[scale == 0] = 1
    eigenvalues, eigenvectors = np.linalg.eigh(covariance / scale / scale[:, None])
    deviations = (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))).T * scale
    # These have the moments of g / (1 + λ'g); dividing by 1 − λ'h inverts that map.
    points = np.concatenate([mean + deviations, mean - deviations])
    return ReducedProblem(
        np.concatenate([equations[rows], points / (1 - points @ multiplier)[:, None]]),
        np.concatenate([weights[rows], np.full(point_count, point_weight)]),
        information,
    )


@compile_kernel(MATRIX, VECTOR, OUT_MATRIX, OUT_VECTOR, OUT_INDICES)
def _partition_rows(
    equations: FloatArray,
    weights: FloatArray,
    gradient: FloatArray,
    curvatures: FloatArray,
    boundary_rows: IntArray,
) -> int:
    """Fill in the interior rows' `gradient` and `curvatures`; return the `boundary_rows` count.

    On entry, `curvatures` holds each row's λ'g.
    """
    boundary_count = 0
    for row in range(len(equations)):
        denominator = 1 + curvatures[row]
        inverse = 1 / denominator
        if denominator < MIN_INTERIOR_DENOMINATOR:
            boundary_rows[boundary_count], inverse = row, 0.0
            boundary_count += 1
        ratio = weights[row] * inverse
        curvatures[row] = ratio * inverse
        add_scaled_row(gradient, 0, ratio, equations, row)
    return boundary_count
