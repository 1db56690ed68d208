"""The canonical mean functions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray

MIN_VARIANCE = 1e-300


@dataclass(frozen=True)
class FamilyTerms:
    """y − μ, the first two derivatives of μ in the predictor, and the quasi-likelihood."""

    residuals: FloatArray
    first_derivatives: FloatArray
    second_derivatives: FloatArray
    quasi_likelihoods: FloatArray

    @property
    def positive_variances(self) -> FloatArray:
        """The variance function μ', kept above 0 where separation makes it underflow."""
        return np.maximum(self.first_derivatives, MIN_VARIANCE)


def _compute_gaussian_terms(response: FloatArray, predictor: FloatArray) -> FamilyTerms:
    residuals = response - predictor
    return FamilyTerms(
        residuals, np.ones(len(response)), np.zeros(len(response)), -(residuals**2) / 2
    )


def _compute_binomial_terms(response: FloatArray, predictor: FloatArray) -> FamilyTerms:
    # Both tails are kept, since 1 − μ rounds to zero under separation.
    mean, complement = special.expit(predictor), special.expit(-predictor)
    quasi_likelihoods = (
        response * predictor - np.maximum(predictor, 0) + np.log(np.maximum(mean, complement))
    )
    first_derivatives = mean * complement
    return FamilyTerms(
        response * complement - (1 - response) * mean,
        first_derivatives,
        first_derivatives * (complement - mean),
        quasi_likelihoods,
    )


def _compute_poisson_terms(response: FloatArray, predictor: FloatArray) -> FamilyTerms:
    mean = np.exp(predictor)
    return FamilyTerms(response - mean, mean, mean, response * predictor - mean)


FAMILIES: dict[str, Callable[[FloatArray, FloatArray], FamilyTerms]] = {
    "gaussian": _compute_gaussian_terms,
    "binomial": _compute_binomial_terms,
    "poisson": _compute_poisson_terms,
}
