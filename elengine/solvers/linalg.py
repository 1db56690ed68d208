"""Inverses and factorizations of small matrices that may be singular or badly scaled."""

import numpy as np
from scipy.linalg import lapack

from elengine.core.arrays import FloatArray

# An eigenvalue below this, after the diagonal is scaled to 1, is rounding error.
RANK_TOLERANCE = 1e-13


def compute_regularized_inverse(
    information: FloatArray, information_scale: FloatArray
) -> tuple[FloatArray, bool]:
    """Return a positive definite approximate inverse, and whether `information` is singular.

    Negative eigenvalues are reflected, so that the resulting step is always an ascent direction.
    """
    if len(information_scale) == 0:
        return information, False
    scale = 1 / np.sqrt(np.maximum(information_scale, 1e-200))
    eigenvalues, eigenvectors, _ = lapack.dsyevd(information * scale * scale[:, None])
    eigenvalues = np.abs(eigenvalues)
    eigenvectors *= scale[:, None]
    inverse = (eigenvectors / np.maximum(eigenvalues, RANK_TOLERANCE / 100)) @ eigenvectors.T
    return inverse, eigenvalues.min() < RANK_TOLERANCE


def invert_gram_matrix(matrix: FloatArray) -> FloatArray:
    """Return `compute_regularized_inverse` of a semidefinite `matrix`, scaled by its diagonal."""
    return compute_regularized_inverse(matrix, matrix.diagonal())[0]


def solve_semidefinite(matrix: FloatArray, right_hand_side: FloatArray) -> FloatArray:
    """Solve a small semidefinite system, independently of units and omitting its null space."""
    scale = np.sqrt(matrix.diagonal())
    scale[scale == 0] = 1
    eigenvalues, eigenvectors, _ = lapack.dsyevd(matrix / scale / scale[:, None])
    eigenvalues[eigenvalues <= RANK_TOLERANCE * eigenvalues[-1]] = np.inf
    solution: FloatArray = (
        eigenvectors @ ((right_hand_side / scale) @ eigenvectors / eigenvalues) / scale
    )
    return solution


def compute_qr_factor(columns: FloatArray) -> FloatArray:
    """Return the R of the QR decomposition of `columns`: few rows, and the same Gram matrix."""
    return np.triu(np.asarray(lapack.dgeqrf(columns)[0][: columns.shape[1]]))


def compute_whitening_matrix(columns: FloatArray) -> FloatArray:
    """Return the triangular T for which `columns` @ T is orthogonal, with mean square 1.

    Fitting on those columns keeps units and near-collinearity out of the normal equations.
    """
    if columns.shape[1] == 0:
        return np.empty((0, 0))
    return np.asarray(lapack.dtrtri(compute_qr_factor(columns))[0] * np.sqrt(len(columns)))


def compute_whitening_axes(matrix: FloatArray) -> FloatArray:
    """Return columns A for which A' `matrix` A is the identity; `matrix` is positive definite."""
    scale = np.sqrt(np.abs(matrix.diagonal()))
    eigenvalues, eigenvectors = np.linalg.eigh(matrix / scale / scale[:, None])
    return np.asarray(eigenvectors / np.sqrt(eigenvalues) / scale[:, None])


def compute_inverse_root(matrix: FloatArray, tolerance: float) -> FloatArray | None:
    """Return the upper triangular R with RR' = `matrix`⁻¹.

    Return None if a squared Cholesky pivot is at most `tolerance` times its diagonal entry.
    """
    cholesky_factor, status = lapack.dpotrf(matrix)
    if status or not (cholesky_factor.diagonal() ** 2 > tolerance * matrix.diagonal()).all():
        return None
    return np.asarray(lapack.dtrtri(cholesky_factor)[0])
