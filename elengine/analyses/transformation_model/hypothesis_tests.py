"""The test statistics of a transformation model, by covariance and by `inference`."""

import math

from elengine.contract.methods import CovarianceName
from elengine.core.arrays import FloatArray
from elengine.inference.profiles import RegressionProfile, StatisticFunction

TEST_STATISTICS: dict[str, StatisticFunction] = {
    "score": RegressionProfile.compute_score_statistic,
    "likelihood_ratio": RegressionProfile.compute_likelihood_ratio_statistic,
    "empirical_likelihood": RegressionProfile.compute_empirical_likelihood_statistic,
}
# Under a sandwich variance the likelihood ratio has no valid reference distribution.
SANDWICH_TEST_STATISTICS: dict[str, StatisticFunction] = {
    "score": RegressionProfile.compute_robust_score_statistic,
    "empirical_likelihood": RegressionProfile.compute_empirical_likelihood_statistic,
}


def get_test_statistics(covariance: CovarianceName) -> dict[str, StatisticFunction]:
    """Return the statistics, other than Wald's, that are valid under `covariance`."""
    return TEST_STATISTICS if covariance == "model_based" else SANDWICH_TEST_STATISTICS


def get_interval_statistic(inference: str) -> StatisticFunction | None:
    """Return the statistic that the intervals invert, or None for Wald intervals."""
    if inference == "empirical_likelihood":
        return _compute_finite_empirical_statistic
    return None if inference == "wald" else TEST_STATISTICS[inference]


def _compute_finite_empirical_statistic(profile: RegressionProfile, values: FloatArray) -> float:
    """Return the empirical likelihood ratio; NaN for an infinite estimate, whose scores vanish."""
    if profile.has_infinite_estimate:
        return math.nan
    return profile.compute_empirical_likelihood_statistic(values)
