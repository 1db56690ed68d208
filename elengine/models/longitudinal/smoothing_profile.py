"""The penalised fit as a function of λ at a fixed variance, from one eigendecomposition."""

from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.models.longitudinal.penalized import PenalizedFit

IDENTIFIABILITY_TOLERANCE = 1e-11


@dataclass(frozen=True)
class SmoothingProfile:
    """The spectrum of the φ's Gram matrix, after projecting out the unpenalised columns.

    Methods take a column of `smoothings`, and return a row or an entry for each.
    """

    fit: PenalizedFit
    eigenvalues: FloatArray
    eigenvectors: FloatArray
    # The φ's inner products with the orthonormalised unpenalised columns.
    projection: FloatArray

    def compute_coefficient_changes(self, smoothings: FloatArray) -> FloatArray:
        """Return the changes in the φ's coefficients from `fit`, along the eigenvectors."""
        coefficients = self.fit.spline_coefficients @ self.eigenvectors
        return coefficients * (self.fit.smoothing - smoothings) / (self.eigenvalues + smoothings)

    def compute_sums_of_squares(self, smoothings: FloatArray) -> FloatArray:
        """Return the penalised sums of squares."""
        fit = self.fit
        scores = fit.spline_coefficients @ self.eigenvectors * (self.eigenvalues + fit.smoothing)
        return fit.penalized_sum_of_squares - self.compute_coefficient_changes(smoothings) @ scores

    def compute_log_determinants(self, smoothings: FloatArray) -> FloatArray:
        """Return the part of the restricted deviance's log determinant that depends on λ."""
        return np.asarray(np.log1p(self.eigenvalues / smoothings).sum(axis=1))


def build_smoothing_profile(fit: PenalizedFit) -> SmoothingProfile | None:
    """Return the profile of `fit`, or None if the covariates span every penalised function."""
    count = fit.layout.unpenalized_count
    spline_gram = fit.gram_matrix[count:, count:]
    projection = fit.gram_matrix[count:, :count] @ fit.inverse_root[:count, :count]
    eigenvalues, eigenvectors = np.linalg.eigh(spline_gram - projection @ projection.T)
    if eigenvalues[-1] <= IDENTIFIABILITY_TOLERANCE * spline_gram.max():
        return None
    return SmoothingProfile(fit, np.maximum(eigenvalues, 0), eigenvectors, projection)
