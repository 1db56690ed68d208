"""Log-rank tests: the classical score test, and the empirical likelihood ratio."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.risk import RiskTable, WeightedTimes
from elengine.core.ties import find_distinct_times
from elengine.models.distribution.profile import are_independent
from elengine.models.hazard.profile import HazardSums

RankWeight = Literal["log_rank", "gehan", "peto"]


@dataclass(frozen=True)
class PooledRiskSets:
    """The groups' risk sets at the pooled event `times`: a row per group, a column per time.

    `time_indices` has, for each of `tables`, the columns of its own event times.
    """

    tables: Sequence[RiskTable]
    times: FloatArray
    time_indices: list[IntArray]
    at_risk: FloatArray
    events: FloatArray
    rank_weights: FloatArray

    @classmethod
    def from_tables(cls, tables: Sequence[RiskTable], weight_type: RankWeight) -> PooledRiskSets:
        times, indices = find_distinct_times(np.concatenate([table.times for table in tables]))
        time_indices = np.split(indices, np.cumsum([len(table.times) for table in tables[:-1]]))
        at_risk = np.array([_count_at_risk(table, times) for table in tables])
        events = np.zeros_like(at_risk)
        for group_index, table in enumerate(tables):
            np.add.at(events[group_index], time_indices[group_index], table.event_counts)
        rank_weights = _compute_rank_weights(weight_type, events.sum(axis=0), at_risk.sum(axis=0))
        return cls(tables, times, time_indices, at_risk, events, rank_weights)

    @cached_property
    def pooled_at_risk(self) -> FloatArray:
        return np.asarray(self.at_risk.sum(axis=0))

    @cached_property
    def pooled_hazards(self) -> FloatArray:
        return np.asarray(self.events.sum(axis=0) / self.pooled_at_risk)

    @cached_property
    def expected_events(self) -> FloatArray:
        """Each group's expected number of events under equal hazards."""
        return self.at_risk @ self.pooled_hazards

    @cached_property
    def scores(self) -> FloatArray:
        """Each group's weighted sum of observed minus expected events."""
        return self.events @ self.rank_weights - self.at_risk @ (
            self.rank_weights * self.pooled_hazards
        )

    @cached_property
    def score_covariance(self) -> FloatArray:
        """The hypergeometric covariance of `scores` (Mantel 1966)."""
        at_risk, hazards = self.pooled_at_risk, self.pooled_hazards
        # The denominator is 1 only where one row is at risk, and adds nothing to the covariance.
        terms = hazards * np.maximum(1 - hazards, 0) / np.where(at_risk > 1, at_risk - 1, 1.0)
        scaled_at_risk = self.at_risk * (self.rank_weights * np.sqrt(terms))
        products = scaled_at_risk @ scaled_at_risk.T
        np.fill_diagonal(products, 0.0)
        return np.diag(products.sum(axis=1)) - products

    @property
    def is_compared(self) -> BoolArray:
        """Whether each group is at risk beside another at an informative event time."""
        return np.asarray(self.score_covariance.diagonal() > 0)

    @cached_property
    def tested_indices(self) -> IntArray:
        """The groups whose scores are linearly independent: one per degree of freedom.

        They are all but the first group of each set that overlapping follow-up connects.
        """
        is_connected = (self.score_covariance != 0) | np.eye(len(self.tables), dtype=bool)
        for _ in range(len(self.tables).bit_length()):
            is_connected = is_connected @ is_connected
        return np.flatnonzero(is_connected.argmax(axis=1) < np.arange(len(self.tables)))

    def compute_score_statistic(self) -> float:
        """Return the classical log-rank χ², or NaN if no groups can be compared."""
        indices = self.tested_indices
        if len(indices) == 0:
            return math.nan
        scores = self.scores[indices]
        return float(
            scores @ np.linalg.solve(self.score_covariance[np.ix_(indices, indices)], scores)
        )

    @property
    def pooled_table(self) -> RiskTable:
        """The events and risk sets of all groups together, without censorings and entries."""
        no_times = WeightedTimes(np.zeros(0), np.zeros(0))
        return RiskTable(self.times, self.events.sum(axis=0), self.pooled_at_risk, no_times, None)

    def compute_residual_weights(self, group_index: int, columns: IntArray | slice) -> FloatArray:
        """Return the weight of one of the group's events at `columns`, in each tested score."""
        contrasts = (self.tested_indices == group_index)[:, None] - (
            self.at_risk[:, columns][self.tested_indices] / self.pooled_at_risk[columns]
        )
        return np.asarray(contrasts * self.rank_weights[columns])

    def compute_jump_weights(self, group_index: int, columns: IntArray) -> FloatArray:
        """Return the weight of the group's hazard at `columns`, in each tested score."""
        weights = self.compute_residual_weights(group_index, columns)
        return np.asarray(weights * self.at_risk[group_index, columns])

    def compute_likelihood_statistic(self) -> float:
        """Return W for equal hazards, on the groups' stacked Poisson likelihoods.

        W is NaN unless each compared group has a jump that can vary: the likelihood would reject
        equality on no evidence.
        """
        group_sums = [
            HazardSums.from_risk_table(
                self.tables[index],
                "poisson",
                self.compute_jump_weights(index, self.time_indices[index]),
            )
            for index in np.flatnonzero(self.is_compared).tolist()
        ]
        if not (group_sums and all(sums.weights.size for sums in group_sums)):
            return math.nan
        stacked_sums = HazardSums.from_independent_samples(group_sums)
        if not are_independent(stacked_sums.weights):
            return math.nan
        return stacked_sums.compute_statistic(np.zeros(len(self.tested_indices)))


def _count_at_risk(table: RiskTable, times: FloatArray) -> FloatArray:
    """Return the weight at risk at `times`, which is exactly 0 where no row is at risk."""
    at_risk = table.count_at_risk(times)
    if table.unweighted_table is None:
        return at_risk
    return np.where(table.unweighted_table.count_at_risk(times) > 0, at_risk, 0.0)


def _compute_rank_weights(
    weight_type: RankWeight, event_counts: FloatArray, at_risk: FloatArray
) -> FloatArray:
    if weight_type == "peto":
        return np.append(1.0, np.cumprod(1 - event_counts / at_risk))[:-1]
    return at_risk if weight_type == "gehan" else np.ones(len(event_counts))
