"""The score test of proportional hazards, and scaled Schoenfeld residuals.

The test is that of adding the covariates z·g(t) at Cox's estimate (Grambsch and Therneau 1994).
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, sum_by_index
from elengine.core.products import sum_rows_by_index
from elengine.core.ties import count_at_or_before, find_distinct_times
from elengine.inference.variance import compute_sandwich_covariance
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.fitting import SurvivalData, SurvivalFit
from elengine.models.transformation.risk_sets import build_risk_sets
from elengine.models.transformation.risk_sums import compute_exposures
from elengine.solvers.linalg import compute_whitening_axes, solve_semidefinite

TimeTransform = Literal["km", "identity", "log"]

# A direction is untestable if z·g(t) has less than this fraction of the information of z.
RANK_TOLERANCE = 1e-9
MAX_RESIDUAL_POINTS = 300


@dataclass(frozen=True)
class TrendScore:
    """The efficient score of z·g(t) in working units, with its model-based `variance`."""

    score: FloatArray
    variance: FloatArray
    # Σ gg' over the units' efficient scores g; None unless requested.
    robust_variance: FloatArray | None
    # Of β.
    information: FloatArray
    unit_count: float

    def compute_statistics(self, directions: FloatArray) -> tuple[float, float, int]:
        """Return the statistic, the robust one and their df, for the columns of `directions`.

        The df count the directions that are informative at two or more times.
        """
        axes = np.linalg.qr(directions).Q
        axes = axes @ compute_whitening_axes(axes.T @ self.information @ axes)
        if not np.isfinite(variance := axes.T @ self.variance @ axes).all():
            return math.nan, math.nan, 0
        eigenvalues, eigenvectors = np.linalg.eigh(variance)
        is_testable = eigenvalues > RANK_TOLERANCE
        if not (df := int(is_testable.sum())):
            return math.nan, math.nan, 0
        axes = axes @ (eigenvectors[:, is_testable] / np.sqrt(eigenvalues[is_testable]))
        score, robust_statistic = self.score @ axes, math.nan
        if self.robust_variance is not None and df < self.unit_count:
            robust_statistic = float(
                score @ solve_semidefinite(axes.T @ self.robust_variance @ axes, score)
            )
        return float(score @ score), robust_statistic, df


def compute_trend_score(fit: SurvivalFit, transform: TimeTransform, is_robust: bool) -> TrendScore:
    """Return the score of a trend of each coefficient of Cox's `fit` in the `transform` of time."""
    objective, risk_sets = fit.objective, fit.data.risk_sets
    assert isinstance(objective, PartialLikelihood)
    event_counts = risk_sets.jumps.event_counts
    trend = _standardize_trend(transform_event_times(fit.data, transform), event_counts)
    powers = np.column_stack([trend, trend**2])
    exposures = compute_exposures(objective.indices, objective.risks, objective.hazards, powers)[1]
    if len(tied_rows := objective.ties.rows):
        exposures[tied_rows] -= (
            objective.tie_corrections[:, None] * powers[risk_sets.last_jump[tied_rows]]
        )
    cross_information, trend_information = (
        objective.compute_information(risk_sets.weights * row_exposures, multipliers)[0]
        for row_exposures, multipliers in zip(exposures.T, powers.T, strict=True)
    )
    projection = fit.regression.variance @ cross_information
    score = (risk_sets.event_weights * trend[risk_sets.last_jump]) @ risk_sets.covariates
    score -= (event_counts * trend) @ objective.means
    robust_variance = None
    if is_robust:
        row_scores = objective.compute_weighted_scores(trend, exposures[:, 0])
        row_scores -= fit.regression.scores @ projection
        robust_variance = compute_sandwich_covariance(row_scores, risk_sets.sampling)
    return TrendScore(
        score - objective.derivatives.gradient @ projection,
        trend_information - cross_information @ projection,
        robust_variance,
        objective.derivatives.information,
        fit.data.sample.sampling.unit_count,
    )


def transform_event_times(data: SurvivalData, transform: TimeTransform) -> FloatArray:
    """Return g(t) at each jump. For `km` it is 1 − S(t−), of all strata and without weights."""
    jumps, pooled_sets = data.risk_sets.jumps, data.risk_sets
    if transform != "km":
        return np.log(jumps.times) if transform == "log" else jumps.times
    if data.is_stratified:
        pooled_sets = build_risk_sets(data.sample, None)
    hazards = pooled_sets.tie_sizes / pooled_sets.compute_at_risk(is_count=True)
    risks: FloatArray = 1 - np.append(1, np.cumprod(1 - hazards[:-1]))
    if data.is_stratified:
        return risks[count_at_or_before(pooled_sets.jumps.times, jumps.times) - 1]
    return risks


def _standardize_trend(values: FloatArray, event_counts: FloatArray) -> FloatArray:
    """Return `values` with mean 0 and variance 1 over the events, or zeros if they are equal."""
    if not (value_range := np.ptp(values)) > 0:
        return np.zeros(len(values))
    fractions, trend = event_counts / event_counts.sum(), (values - values[0]) / value_range
    trend -= fractions @ trend
    return np.asarray(trend / np.sqrt(fractions @ trend**2))


@dataclass(frozen=True)
class ResidualMeans:
    """Mean scaled Schoenfeld residuals, in the coefficients' units, of consecutive events."""

    times: FloatArray
    # Each point's fraction of the events' total weight.
    fractions: FloatArray
    values: FloatArray


def compute_scaled_residuals(fit: SurvivalFit) -> ResidualMeans:
    """Return β + d·I⁻¹·(z − z̄) for the d events, averaged at each event time.

    Beyond `MAX_RESIDUAL_POINTS` times, consecutive ones are pooled.
    """
    objective, risk_sets = fit.objective, fit.data.risk_sets
    assert isinstance(objective, PartialLikelihood)
    jumps = risk_sets.jumps
    points, point_count = _assign_points(jumps.times, fit.data.is_stratified)
    weights = sum_by_index(points, jumps.event_counts, point_count)
    sums = sum_rows_by_index(
        points[risk_sets.last_jump], risk_sets.event_weights, risk_sets.covariates, point_count
    ) - sum_rows_by_index(points, jumps.event_counts, objective.means, point_count)
    fractions = weights / weights.sum()
    changes = sums @ fit.regression.variance / fractions[:, None]
    return ResidualMeans(
        sum_by_index(points, jumps.event_counts * jumps.times, point_count) / weights,
        fractions,
        fit.regression.transform.transform_parameters(objective.parameters + changes),
    )


def _assign_points(times: FloatArray, is_stratified: bool) -> tuple[IntArray, int]:
    """Return the index of each jump's point, and the number of points."""
    ranks = find_distinct_times(times)[1] if is_stratified else np.arange(len(times))
    if (time_count := int(ranks.max()) + 1) <= MAX_RESIDUAL_POINTS:
        return ranks, time_count
    return ranks * MAX_RESIDUAL_POINTS // time_count, MAX_RESIDUAL_POINTS
