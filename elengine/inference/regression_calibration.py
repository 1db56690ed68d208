"""The variance and the reference distributions of a regression's tests and intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.inference.profiles import RegressionFit
from elengine.inference.reference_distribution import (
    CHI_SQUARE,
    ReferenceDistribution,
    compute_leverage_df,
)
from elengine.inference.variance import compute_unit_totals
from elengine.solvers.linalg import solve_semidefinite

# The empirical likelihood of several parameters holds its level only with this many clusters each.
MIN_CLUSTERS_PER_PARAMETER = 15


@dataclass(frozen=True)
class RegressionCalibration:
    """How a fit's statistics become p-values and limits. The defaults are the textbook method."""

    # Of the Wald statistics, in working units.
    variance: FloatArray
    # One for each parameter, for Wald and empirical likelihood statistics; empty for χ².
    references: Sequence[ReferenceDistribution] = ()
    # Replaces `references` for the empirical likelihood.
    empirical_reference: ReferenceDistribution | None = None
    # If `variance` is a corrected sandwich, the sandwich that the empirical likelihood implies.
    uncorrected_variance: FloatArray | None = None
    # The rank of `variance` is below this, if it is a sandwich.
    unit_count: float = math.inf
    # The parameters whose variance the clusters cannot show, such as the effect of one cluster.
    undetermined_indices: tuple[int, ...] = ()

    @property
    def cluster_df(self) -> float | None:
        """The degrees of freedom that all parameters share under a corrected cluster sandwich."""
        return self.unit_count - 1 if self.references and self.unit_count < math.inf else None

    def has_too_few_clusters(self, parameter_count: int) -> bool:
        """Return whether the corrected empirical likelihood test would reject too often."""
        is_joint_test = parameter_count > 1 and self.cluster_df is not None
        return is_joint_test and self.unit_count < MIN_CLUSTERS_PER_PARAMETER * parameter_count

    def get_reference(self, test_name: str, indices: Sequence[int]) -> ReferenceDistribution:
        """Return the distribution of the statistic `test_name` for the parameters `indices`."""
        if test_name == "empirical_likelihood" and self.empirical_reference:
            return self.empirical_reference
        if test_name not in ("wald", "empirical_likelihood") or not self.references:
            return CHI_SQUARE
        return min((self.references[index] for index in indices), key=attrgetter("denominator_df"))

    def compute_empirical_scale(
        self, contrasts: FloatArray, differences: FloatArray | None = None
    ) -> float:
        """Return the factor that carries the sandwich's correction over to the likelihood ratio.

        With clusters it is the ratio of the two Wald statistics of `differences`, the estimated
        `contrasts` minus their null values. Otherwise it is 1 over the mean variance inflation.
        """
        if self.uncorrected_variance is None:
            return 1.0
        corrected, uncorrected = (
            contrasts @ variance @ contrasts.T
            for variance in (self.variance, self.uncorrected_variance)
        )
        if not ((corrected.diagonal() > 0) & (uncorrected.diagonal() > 0)).all():
            return math.nan
        if self.cluster_df is not None and differences is not None and differences.any():
            return float(
                (differences @ solve_semidefinite(corrected, differences))
                / (differences @ solve_semidefinite(uncorrected, differences))
            )
        inflations = [solve_semidefinite(uncorrected, column) for column in corrected]
        return float(len(contrasts) / np.trace(inflations))


def compute_score_reference(fit: RegressionFit) -> ReferenceDistribution:
    """Return the F distribution for the empirical likelihood of the units' efficient scores."""
    # The limiting model of an unbounded fit has fewer directions.
    scores = fit.scores @ fit.compute_information_axes() if fit.optimum.is_unbounded else fit.scores
    return ReferenceDistribution(
        compute_leverage_df(*compute_unit_totals(scores, fit.objective.sampling))
    )
