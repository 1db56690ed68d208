"""Dependence within clusters that leaves every row's marginal distribution unchanged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class ClusterEffects:
    """The values that each row shares with its cluster in one run.

    `covariate_variates` maps the index of a cluster-level covariate to its standard exponential
    variates.
    """

    frailty_variance: float
    log_frailty: FloatArray
    covariate_variates: Mapping[int, FloatArray]

    def select_rows(self, rows: slice) -> ClusterEffects:
        covariate_variates = {
            index: variates[rows] for index, variates in self.covariate_variates.items()
        }
        return ClusterEffects(self.frailty_variance, self.log_frailty[rows], covariate_variates)

    def correlate_variates(self, variates: FloatArray) -> FloatArray:
        """Return standard exponential variates with Clayton's copula, from independent ones.

        With a gamma frailty W of variance b, P(E / W > x) = (1 + bx)^(−1/b), so log(1 + bE / W) / b
        is standard exponential.
        """
        variance = self.frailty_variance
        if variance == 0:
            return variates
        return np.logaddexp(0, np.log(variance * variates) - self.log_frailty) / variance


def draw_cluster_effects(
    cluster_codes: IntArray,
    frailty_variance: float,
    covariate_indices: Sequence[int],
    rng: np.random.Generator,
) -> ClusterEffects:
    """Draw each cluster's gamma frailty of mean 1, and its covariates at `covariate_indices`."""
    cluster_count = int(cluster_codes.max()) + 1
    log_frailty = np.zeros(cluster_count)
    if frailty_variance:
        # Gamma(a) = Gamma(a + 1) × U^(1/a), whose logarithm cannot underflow for a small shape a.
        log_frailty += np.log(rng.gamma(1 / frailty_variance + 1, frailty_variance, cluster_count))
        log_frailty -= frailty_variance * rng.standard_exponential(cluster_count)
    covariate_variates = {
        index: rng.standard_exponential(cluster_count)[cluster_codes] for index in covariate_indices
    }
    return ClusterEffects(frailty_variance, log_frailty[cluster_codes], covariate_variates)
