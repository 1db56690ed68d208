"""Exact case deletion for Kaplan–Meier functionals, every row in O(n) together."""

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, compute_suffix_sums
from elengine.core.risk import RiskTable, compute_kaplan_meier
from elengine.core.samples import RightCensoredSample
from elengine.core.ties import count_at_or_before, find_distinct_times, get_next_distinct_time
from elengine.models.distribution.functionals import Functional


class CaseDeletion:
    """Removing a row changes the Kaplan–Meier factors only while that row is at risk.

    With θ = g₁ + Σ aⱼSⱼ over the event times, the curve without a row is the full curve up to its
    entry, then a ratio of prefix products, and from its exit a constant multiple of the full one.
    """

    def __init__(self, sample: RightCensoredSample, risk_table: RiskTable) -> None:
        sample.sampling.require_frequency_weights()  # a deletion subtracts 1 from the counts
        self._risk_table, self._survival = risk_table, compute_kaplan_meier(risk_table)
        event_counts, at_risk_counts = risk_table.event_counts, risk_table.at_risk_counts
        survivor_counts, reduced_at_risk = (
            at_risk_counts - event_counts,
            np.maximum(at_risk_counts - 1, 1),
        )
        # The Kaplan–Meier factor without one survivor, divided by the full factor. It is 0 for a
        # sole survivor, which the prefix products skip: that row's curve ends there.
        ratios = np.where(
            survivor_counts > 1,
            1 - event_counts / (reduced_at_risk * np.maximum(survivor_counts, 1)),
            1.0,
        )
        self._prefix_products = np.concatenate([[1.0], np.cumprod(ratios)])
        self._start_indices = np.zeros(len(sample.time), np.int64)
        if sample.entry is not None:
            self._start_indices = count_event_times(risk_table, sample.entry)
        survived_counts = count_event_times(risk_table, sample.time) - sample.event
        sole_survivor_indices = np.append((survivor_counts == 1).nonzero()[0], len(event_counts))
        self._stop_indices = np.minimum(
            survived_counts,
            sole_survivor_indices[sole_survivor_indices.searchsorted(self._start_indices)],
        )
        self._curve_continues = self._stop_indices == survived_counts
        self._is_event = sample.event
        # Survival just after each event time, with one of its events removed.
        factors_without_event = np.where(at_risk_counts > 1, survivor_counts / reduced_at_risk, 1.0)
        self._survival_without_event = (
            np.concatenate([[1.0], self._survival[:-1]]) * factors_without_event
        )

    def compute_dfbeta(self, functional: Functional) -> FloatArray:
        """Return the estimate minus the estimate without each row; a weighted row loses
        one count.
        """
        risk_table = self._risk_table
        if len(risk_table.times) == 0:
            return np.zeros(len(self._start_indices))
        # Mass that a deletion leaves over stays at the full data's horizon.
        horizon = (
            risk_table.last_time
            if functional.time is None
            else get_next_distinct_time(functional.time)
        )
        times = np.append(risk_table.times, max(horizon, risk_table.last_time))
        return self.compute_changes(functional.compute_values(times))

    def compute_changes(self, values: FloatArray) -> FloatArray:
        """Return the DFBETA for the g with `values` at each event time, and then in the tail."""
        survival, start, stop = self._survival, self._start_indices, self._stop_indices
        if len(survival) == 0:
            return np.zeros(len(start))
        increments = np.diff(values)
        full_sums = compute_suffix_sums(increments * survival)
        reduced_sums = compute_suffix_sums(increments * survival * self._prefix_products[1:])
        # Σ a S from each event time on, relative to S there. The last S may be 0.
        relative_sums = np.append(full_sums[:-2] / survival[:-1], increments[-1])
        sums_without_event = np.append(self._survival_without_event * relative_sums, 0.0)
        sums_after_exit = (
            np.where(self._is_event, sums_without_event[stop], full_sums[stop])
            * self._curve_continues
        )
        deleted_sums = (
            reduced_sums[start] - reduced_sums[stop] + self._prefix_products[stop] * sums_after_exit
        )
        changes: FloatArray = full_sums[start] - deleted_sums / self._prefix_products[start]
        return changes


def count_event_times(risk_table: RiskTable, times: FloatArray) -> IntArray:
    """Count the distinct event times at or before each of `times`."""
    distinct_times, inverse_indices = find_distinct_times(
        times
    )  # searching in order is several times faster
    return count_at_or_before(risk_table.times, distinct_times)[inverse_indices]
