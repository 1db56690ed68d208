"""Detection of constant and collinear design columns."""

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.solvers.linalg import compute_inverse_root, compute_qr_factor

# The minimum fraction of a column's sum of squares that earlier columns must leave unexplained,
# relative to the smallest such fraction among them.
COLLINEARITY_TOLERANCE = 1e-11
# A residual norm below this fraction of the terms that cancel in it is rounding error.
CANCELLATION_TOLERANCE = 1e-12


def find_dependent_columns(matrix: FloatArray) -> list[int]:
    """Return the indices of the columns of `matrix` that earlier columns explain.

    Each further power of a variable far from 0, such as the calendar year, leaves a smaller
    residual than the last. So the tolerance is relative to earlier residuals, and a QR
    decomposition decides when the Gram matrix is too imprecise.
    """
    if matrix.shape[1] == 0 or (
        compute_inverse_root(matrix.T @ matrix, COLLINEARITY_TOLERANCE) is not None
    ):
        return []
    factor = compute_qr_factor(matrix)
    norms = np.linalg.norm(factor, axis=0)
    residuals = factor / np.where(norms > 0, norms, 1)
    coefficients = np.eye(matrix.shape[1])  # each residual as a combination of the unit columns
    dependent_indices, smallest_fraction = [], 1.0
    for index in range(matrix.shape[1]):
        residual = residuals[:, index].copy()
        fraction = float(residual @ residual)
        rounding_error = CANCELLATION_TOLERANCE * np.abs(coefficients[:, index]).sum()
        if fraction <= max(COLLINEARITY_TOLERANCE * smallest_fraction, rounding_error**2):
            dependent_indices.append(index)
            continue
        smallest_fraction = min(smallest_fraction, fraction)
        projections = residual @ residuals / fraction
        residuals -= np.outer(residual, projections)
        coefficients -= np.outer(coefficients[:, index], projections)
    return dependent_indices
