"""The distribution that a Wald or likelihood ratio statistic is referred to: χ² or F."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray
from elengine.core.products import compute_gram_matrix, compute_projected_norms
from elengine.inference import chi_square

# Eigenvalues below this fraction of the largest are zero.
RANK_TOLERANCE = 1e-12


@dataclass(frozen=True)
class ReferenceDistribution:
    """The null distribution of a statistic on the χ² scale, with `df` = q degrees of freedom.

    It is q·F(q, ν) for the real ν = `denominator_df`, and χ² if ν is infinite. With `is_hotelling`
    it is Hotelling's T²(q, ν) = qν/(ν − q + 1)·F(q, ν − q + 1), which is undefined (NaN) for q > ν.
    Both are the square of Student's t(ν) for q = 1.
    """

    denominator_df: float = math.inf
    is_hotelling: bool = False

    @classmethod
    def from_cluster_count(cls, cluster_count: float) -> ReferenceDistribution:
        """Return the distribution for a variance estimated from `cluster_count` units."""
        return cls(cluster_count - 1, is_hotelling=True)

    @property
    def is_chi_square(self) -> bool:
        return math.isinf(self.denominator_df)

    def compute_critical_value(self, confidence: float, df: int = 1) -> float:
        """Return the `confidence` quantile. Its root is the Wald multiplier for `df` = 1."""
        if self.is_chi_square:
            return chi_square.compute_critical_value(confidence, df)
        denominator_df = self.get_denominator_df(df)
        return float(special.fdtri(df, denominator_df, confidence)) * self._compute_scale(df)

    def compute_p_value(self, statistic: float, df: int = 1) -> float:
        """Return the upper tail probability: 0 for an infinite `statistic`, and NaN for NaN."""
        if self.is_chi_square or math.isnan(statistic):
            return chi_square.compute_p_value(statistic, df)
        f_statistic = max(statistic, 0.0) / self._compute_scale(df)
        return float(special.fdtrc(df, self.get_denominator_df(df), f_statistic))

    def get_denominator_df(self, df: int = 1) -> float:
        """Return the F distribution's denominator degrees of freedom; infinite for χ²."""
        denominator_df = self.denominator_df - (df - 1) * self.is_hotelling
        return denominator_df if denominator_df > 0 else math.nan

    def _compute_scale(self, df: int) -> float:
        return df * self.denominator_df / self.get_denominator_df(df)


CHI_SQUARE = ReferenceDistribution()


def compute_effective_count(terms: FloatArray, frequencies: FloatArray | None = None) -> float:
    """Return Kish's (Σa)²/Σa² of the non-negative `terms` a, each repeated `frequencies` times.

    It is infinite if no term is positive, which selects χ² as a `denominator_df`.
    """
    if not (largest_term := float(terms.max(initial=0))) > 0:
        return math.inf
    scaled_terms = terms / largest_term
    weighted_terms = scaled_terms if frequencies is None else scaled_terms * frequencies
    return float(np.sum(weighted_terms) ** 2 / (weighted_terms @ scaled_terms))


def compute_leverage_df(rows: FloatArray, frequencies: FloatArray | None = None) -> float:
    """Return P(P + 2)/(3Σh²), at least 1, for the rank P and the leverages h of the matrix `rows`.

    It is `compute_effective_count` of the rows' squared projections, averaged over directions. Each
    row is repeated `frequencies` times. The result is infinite if `rows` is zero or not finite.
    """
    frequencies = np.ones(len(rows)) if frequencies is None else frequencies
    gram_matrix = compute_gram_matrix(rows, frequencies)
    scale = np.sqrt(gram_matrix.diagonal())
    if not (np.isfinite(scale).all() and scale.any()):
        return math.inf
    scale[scale == 0] = 1
    eigenvalues, eigenvectors = np.linalg.eigh(gram_matrix / scale / scale[:, None])
    is_positive = eigenvalues > RANK_TOLERANCE * eigenvalues[-1]
    axes = eigenvectors[:, is_positive] / np.sqrt(eigenvalues[is_positive]) / scale[:, None]
    leverages, rank = compute_projected_norms(rows, axes), int(is_positive.sum())
    return max(rank * (rank + 2) / (3 * float(frequencies @ leverages**2)), 1.0)
