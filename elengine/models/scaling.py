"""Scaling of covariates to working units: centred, with absolute values of at most 1."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import INDICES, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, compile_kernel
from elengine.solvers.linalg import compute_inverse_root, compute_qr_factor

# Any central value is adequate, so a long column's median uses a subsample of about this size.
MEDIAN_SAMPLE_SIZE = 500
# A column is orthogonalized if earlier ones leave less than this fraction of its sum of squares.
NEAR_COLLINEARITY_TOLERANCE = 1e-5
# A loop over the cells of this many rows is long enough to be vectorised.
BLOCK_ROWS = 32


@dataclass(frozen=True)
class Scaling:
    """The centre and scale of each column of a matrix."""

    centers: FloatArray
    scales: FloatArray
    # An upper triangular matrix that multiplies the scaled columns; None for the identity.
    orthogonalizer: FloatArray | None = None

    @property
    def coefficient_matrix(self) -> FloatArray:
        """The map from working coefficients to the coefficients of the scaled columns."""
        return np.eye(len(self.scales)) if self.orthogonalizer is None else self.orthogonalizer

    def transform(self, matrix: FloatArray, rows: IntArray | None = None) -> FloatArray:
        """Return `rows` of `matrix` (default: all) in working units. A vector is one row."""
        scaled = self.standardize_columns(matrix, rows)
        return scaled if self.orthogonalizer is None else scaled @ self.orthogonalizer

    def standardize_columns(self, matrix: FloatArray, rows: IntArray | None = None) -> FloatArray:
        """Return `rows` of `matrix` centred and scaled, but not orthogonalized."""
        if matrix.ndim == 1:
            return (matrix - self.centers) / self.scales
        rows = np.arange(len(matrix)) if rows is None else rows
        scaled = np.empty((len(rows), matrix.shape[1]))
        _standardize_rows(np.ascontiguousarray(matrix), rows, self.centers, 1 / self.scales, scaled)
        return scaled


def fit_scaling(matrix: FloatArray, centers: FloatArray) -> Scaling:
    """Return a `Scaling` that divides each column by its largest deviation from `centers`."""
    deviations = np.zeros((BLOCK_ROWS, len(centers)))
    _fill_max_deviations(matrix.ravel(), np.tile(centers, BLOCK_ROWS), deviations.ravel())
    scales = deviations.max(axis=0)
    return Scaling(centers, np.where(scales > 1e-300, scales, 1))


def fit_median_scaling(matrix: FloatArray) -> Scaling:
    """Return a `Scaling` centred on the column medians of `matrix`.

    Unlike means, medians avoid cancellation when a column has an outlier.
    """
    sorted_sample = np.sort(matrix[:: 1 + len(matrix) // MEDIAN_SAMPLE_SIZE], axis=0)
    return fit_scaling(matrix, sorted_sample[len(sorted_sample) // 2].copy())


def fit_mean_scaling(matrix: FloatArray, weights: FloatArray) -> Scaling:
    """Return a `Scaling` centred on the weighted column means of `matrix`."""
    return fit_scaling(matrix, weights @ matrix / weights.sum())


def _has_nearly_collinear_columns(matrix: FloatArray) -> bool:
    """Return whether earlier columns explain one to within `NEAR_COLLINEARITY_TOLERANCE`."""
    return compute_inverse_root(matrix.T @ matrix, NEAR_COLLINEARITY_TOLERANCE) is None


def to_working_rows(
    scaling: Scaling, matrix: FloatArray, rows: IntArray
) -> tuple[Scaling, FloatArray]:
    """Return `scaling`, orthogonalized if `rows` of `matrix` need it, and those rows scaled."""
    scaled = scaling.standardize_columns(matrix, rows)
    if matrix.shape[1] < 2 or not _has_nearly_collinear_columns(scaled):
        return scaling, scaled
    scaling = orthogonalize_scaling(scaling, matrix)
    return scaling, scaling.transform(matrix, rows)


@np.errstate(all="ignore")
def orthogonalize_scaling(scaling: Scaling, matrix: FloatArray) -> Scaling:
    """Return `scaling`, extended to replace nearly collinear columns by their residuals.

    Powers of a calendar year have full rank, but their information matrix is numerically singular.
    """
    if not 1 < matrix.shape[1] < len(matrix):
        return scaling
    scaled = scaling.standardize_columns(matrix)
    if not _has_nearly_collinear_columns(scaled):
        return scaling
    factor = compute_qr_factor(scaled)
    is_nearly_collinear = factor.diagonal() ** 2 < NEAR_COLLINEARITY_TOLERANCE * (factor**2).sum(0)
    orthogonalizer = np.where(is_nearly_collinear, lapack.dtrtri(factor)[0], np.eye(len(factor)))
    orthogonalizer /= np.abs(scaled @ orthogonalizer).max(axis=0)
    if not np.isfinite(orthogonalizer).all():  # `matrix` is singular, which validation reports
        return scaling
    return replace(scaling, orthogonalizer=orthogonalizer)


@compile_kernel(VECTOR, VECTOR, OUT_VECTOR)
def _fill_max_deviations(values: FloatArray, centers: FloatArray, deviations: FloatArray) -> None:
    """Raise `deviations` to those of each block of `values`, which is as long as `centers`."""
    for start in range(0, len(values), max(len(centers), 1)):
        block = values[start : start + len(centers)]
        for index in range(len(block)):
            deviations[index] = max(deviations[index], abs(block[index] - centers[index]))


@compile_kernel(MATRIX, INDICES, VECTOR, VECTOR, OUT_MATRIX)
def _standardize_rows(
    matrix: FloatArray,
    rows: IntArray,
    centers: FloatArray,
    inverse_scales: FloatArray,
    scaled: FloatArray,
) -> None:
    for index in range(len(rows) if len(centers) else 0):
        row = rows[index]
        for column in range(len(centers)):
            scaled[index, column] = (matrix[row, column] - centers[column]) * inverse_scales[column]
