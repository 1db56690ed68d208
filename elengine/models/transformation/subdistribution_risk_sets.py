"""The risk sets of Fine and Gray (1999), in which a row stays after its competing event.

At a later time t it has the weight G(t)/G(T), where G is the Kaplan–Meier curve of censoring just
before a time. Rows with an event are at risk of censoring at their own time.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import override

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, compute_suffix_sums, sum_by_index
from elengine.core.samples import CENSORED, COMPETING_EVENT, EVENT_OF_INTEREST, RightCensoredSample
from elengine.core.sorting import sort_with_indices
from elengine.core.ties import mark_tie_starts
from elengine.inference.case_deletion import Cluster
from elengine.models.transformation.risk_sets import BaselineJumps, RiskSetData


@dataclass(frozen=True)
class CensoringTable:
    """At each distinct time: the weight at risk, the censored weight, and G."""

    at_risk: FloatArray
    censored: FloatArray
    survival: FloatArray

    @classmethod
    def from_counts(cls, at_risk: FloatArray, censored: FloatArray) -> CensoringTable:
        survival = np.ones(len(at_risk))
        np.cumprod(1 - censored[:-1] / at_risk[:-1], out=survival[1:])
        return cls(at_risk, censored, survival)


@dataclass(frozen=True)
class SubdistributionRiskSets(RiskSetData):
    """All rows of a sample, sorted by time, since each bears on G. `event` is that of interest.

    A row that ends before the first jump has 0 as both its `last_jump` and its `next_jump`.
    """

    # The rows in that order.
    sorted_sample: RightCensoredSample
    # The index in `censoring` of each row's time, and of each jump's.
    time_indices: IntArray
    jump_time_indices: IntArray
    # The first jump after each row's time.
    next_jump: IntArray
    censoring: CensoringTable

    @cached_property
    def competing_rows(self) -> IntArray:
        return np.flatnonzero(self.sorted_sample.cause_codes == COMPETING_EVENT)

    @cached_property
    def competing_survival(self) -> FloatArray:
        """G at the time of each of `competing_rows`."""
        return self.censoring.survival[self.time_indices[self.competing_rows]]

    @cached_property
    def jump_survival(self) -> FloatArray:
        """G at each jump."""
        return self.censoring.survival[self.jump_time_indices]

    @cached_property
    def with_reduced_censoring(self) -> SubdistributionRiskSets:
        """These risk sets, with the G that one fewer observation at risk of censoring gives."""
        at_risk = np.maximum(self.censoring.at_risk - 1, 1)
        return replace(self, censoring=CensoringTable.from_counts(at_risk, self.censoring.censored))

    @override
    def compute_at_risk(self, is_count: bool = False) -> FloatArray:
        counts = self.sampling.observation_counts if is_count else self.weights
        rows, size = self.competing_rows, len(self.jumps) + 1
        followed = compute_suffix_sums(sum_by_index(self.next_jump, counts, size))[1:-1]
        retained = sum_by_index(self.next_jump[rows], counts[rows] / self.competing_survival, size)
        return followed + self.jump_survival * retained.cumsum()[:-1]

    def rebuild_without(self, cluster: Cluster) -> SubdistributionRiskSets:
        """Return the risk sets of the other rows, with G estimated from them."""
        weights = cluster.subtract_from(self.weights)
        sample = replace(self.sorted_sample, sampling=replace(self.sampling, weights=weights))
        rows = np.flatnonzero(weights > 0)
        return _build_from_sorted(
            sample.select_rows(rows),
            self.sample_indices[rows],
            self.time_indices[rows],
            self.covariates.take(rows, axis=0),
        )


def build_subdistribution_risk_sets(sample: RightCensoredSample) -> SubdistributionRiskSets:
    """Sort the rows of `sample`, which has no delayed entry. The result has no covariates."""
    _, order = sort_with_indices(sample.time)
    sorted_sample = sample.select_rows(order)
    time_indices = mark_tie_starts(sorted_sample.time).astype(np.int64).cumsum() - 1
    return _build_from_sorted(sorted_sample, order, time_indices, np.empty((len(order), 0)))


def _build_from_sorted(
    sample: RightCensoredSample,
    sample_indices: IntArray,
    time_indices: IntArray,
    covariates: FloatArray,
) -> SubdistributionRiskSets:
    event, time_count = sample.cause_codes == EVENT_OF_INTEREST, int(time_indices[-1]) + 1
    totals, event_counts, censored = (
        sum_by_index(time_indices, sample.weights * row_mask, time_count)
        for row_mask in (True, event, sample.cause_codes == CENSORED)
    )
    is_jump = event_counts > 0
    jump_time_indices = is_jump.nonzero()[0]
    next_jump = is_jump.astype(np.int64).cumsum()[time_indices]
    times = np.empty(time_count)
    times[time_indices] = sample.time  # any of a run of tied times serves
    jumps = BaselineJumps(
        times[jump_time_indices],
        np.zeros(len(jump_time_indices), np.int64),
        event_counts[jump_time_indices],
    )
    return SubdistributionRiskSets(
        jumps,
        sample_indices,
        np.zeros(len(event), np.int64),
        np.maximum(next_jump - 1, 0),
        event,
        sample.sampling,
        covariates,
        np.empty((len(event), 0)),
        sample,
        time_indices,
        jump_time_indices,
        next_jump,
        CensoringTable.from_counts(compute_suffix_sums(totals)[:-1], censored),
    )
