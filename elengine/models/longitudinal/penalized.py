"""The penalised likelihood fit at a given smoothing and variance (Zhang et al. 1998).

W = [X, 1, t, φ] is the design, and C = W'V⁻¹W with λ added on the diagonal for each φ.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import blas

from elengine.core.arrays import FloatArray
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.models.longitudinal.covariance import (
    CovarianceFactor,
    StandardizedVariance,
    factorize_covariance,
)
from elengine.models.longitudinal.layout import Block, Layout
from elengine.solvers.linalg import compute_inverse_root

RANK_TOLERANCE = 1e-14
# A sum of squares this many times smaller than the term subtracted from it is recomputed.
MAX_CANCELLATION_RATIO = 100.0
MAX_REFINEMENTS = 3
# With fewer knots, dense matrix products are faster.
MIN_SPARSE_KNOTS = 100


@dataclass(frozen=True)
class PenalizedFit:
    """A fit in standard units. `inverse_root` is the upper triangular U with UU' = C⁻¹."""

    layout: Layout
    variance: StandardizedVariance
    smoothing: float
    covariance_factors: list[CovarianceFactor]
    gram_matrix: FloatArray  # W'V⁻¹W
    inverse_root: FloatArray
    coefficients: FloatArray
    penalized_sum_of_squares: float
    log_likelihood: float

    @property
    def spline_coefficients(self) -> FloatArray:
        """The coefficients of the φ."""
        return self.coefficients[self.layout.unpenalized_count :]

    @cached_property
    def whitened_spline_coefficients(self) -> FloatArray:
        """The coefficients for W @ `inverse_root` that give the φ's component of the curve."""
        padded_coefficients = np.concatenate(
            [np.zeros(self.layout.unpenalized_count), self.spline_coefficients]
        )
        return np.asarray(blas.dtrsv(self.inverse_root, padded_coefficients))

    def compute_spline_hat_matrix(self) -> FloatArray:
        """Return the φ's block of C⁻¹W'V⁻¹W; its trace is the nonlinear degrees of freedom."""
        unpenalized_count = self.layout.unpenalized_count
        spline_columns = self.gram_matrix[unpenalized_count:].T
        product = blas.dtrmm(1.0, self.inverse_root, spline_columns, trans_a=1)
        return np.asarray(blas.dtrmm(1.0, self.inverse_root, product)[unpenalized_count:])

    def iterate_whitened_designs(
        self, progress: Progress = NULL_PROGRESS
    ) -> Iterator[tuple[Block, CovarianceFactor, FloatArray]]:
        """Yield each block, its factor of V and [W @ `inverse_root`, e], whose C is I."""
        covariate_count = self.layout.covariate_count
        transform = np.column_stack([self.inverse_root, -self.coefficients])
        curve_basis = self.layout.basis.transform(transform[covariate_count:])
        for index, block in enumerate(self.layout.blocks):
            progress(index / len(self.layout.blocks))
            design = curve_basis.build_design_matrix(
                block.covariates[:, :0], block.time, block.interval_indices
            )
            if covariate_count:
                blas.dgemm(
                    1.0,
                    transform[:covariate_count].T,
                    block.covariates.T,
                    1.0,
                    design.T,
                    overwrite_c=1,
                )
            design[:, -1] += block.response
            yield block, self.covariance_factors[index], design


def fit_penalized(
    layout: Layout, variance: StandardizedVariance, smoothing: float, coefficients: FloatArray
) -> PenalizedFit | None:
    """Return the penalised fit, or None if C is numerically singular.

    Solving for the change from the initial `coefficients` avoids cancellation in the sum of
    squares.
    """
    covariance_factors = [factorize_covariance(block, variance) for block in layout.blocks]
    penalties = np.full(len(coefficients), smoothing)
    penalties[: layout.unpenalized_count] = 0
    for _ in range(MAX_REFINEMENTS):
        augmented_gram = _compute_augmented_gram(layout, covariance_factors, coefficients)
        inverse_root = compute_inverse_root(
            augmented_gram[:-1, :-1] + np.diag(penalties), RANK_TOLERANCE
        )
        if inverse_root is None:
            return None
        step = (augmented_gram[-1, :-1] - penalties * coefficients) @ inverse_root
        sum_of_squares = float(augmented_gram[-1, -1] + penalties @ coefficients**2 - step @ step)
        coefficients = coefficients + inverse_root @ step
        if step @ step <= MAX_CANCELLATION_RATIO * sum_of_squares:
            break
    assert inverse_root is not None
    deviance = (
        (len(layout) - layout.unpenalized_count) * math.log(2 * math.pi)
        + sum(covariance_factor.log_determinant for covariance_factor in covariance_factors)
        - 2 * float(np.log(inverse_root.diagonal()).sum())
        - (len(coefficients) - layout.unpenalized_count) * math.log(smoothing)
        + sum_of_squares
    )
    return PenalizedFit(
        layout,
        variance,
        smoothing,
        covariance_factors,
        augmented_gram[:-1, :-1],
        inverse_root,
        coefficients,
        sum_of_squares,
        -deviance / 2,
    )


def _compute_augmented_gram(
    layout: Layout, covariance_factors: list[CovarianceFactor], coefficients: FloatArray
) -> FloatArray:
    """Return [W, e]'V⁻¹[W, e], for the residuals e from `coefficients`.

    With many knots the φ's block is summed over the sparse B-splines, so that the time for each
    visit is linear in the knots, not quadratic.
    """
    size, basis = len(coefficients) + 1, layout.basis
    whitened_designs = (
        (block, factor, factor.whiten(block.build_design_matrix(basis, coefficients)))
        for block, factor in zip(layout.blocks, covariance_factors, strict=True)
    )
    if len(basis) < MIN_SPARSE_KNOTS:
        return reduce(np.add, (whitened.T @ whitened for _, _, whitened in whitened_designs))
    splines, others = slice(layout.unpenalized_count, -1), np.r_[: layout.unpenalized_count, -1]
    gram_matrix, spline_products = np.zeros((size, size)), np.zeros((len(basis.weights), size))
    for block, covariance_factor, whitened in whitened_designs:
        gram_matrix[others] += whitened[:, others].T @ whitened
        weighted_design = covariance_factor.solve_transposed(whitened)
        basis.add_b_spline_products(
            block.time, block.interval_indices, weighted_design, spline_products
        )
    spline_gram = basis.weights[:, 2:].T @ spline_products[:, splines]
    gram_matrix[splines, splines] = (spline_gram + spline_gram.T) / 2
    gram_matrix[splines, others] = gram_matrix[others, splines].T
    return gram_matrix
