"""Exact and right-censored times, with or without delayed entry: the Kaplan–Meier estimate.

With competing events, each mass is divided among the causes: the Aalen–Johansen estimate.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, sum_by_index
from elengine.core.errors import NotEstimable
from elengine.core.follow_up import find_gaps, truncate_at_gap
from elengine.core.risk import RiskTable, WeightedTimes, compute_kaplan_meier
from elengine.core.samples import CENSORED, EVENT_OF_INTEREST, CauseCodes
from elengine.core.ties import (
    add_tie_tolerance,
    count_at_or_before,
    count_before,
    get_next_distinct_time,
)
from elengine.inference.hazard_influence import HazardInfluence
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.support import Support
from elengine.solvers.likelihood import build_one_sample_likelihood, compute_log_likelihood

# The squares of smaller masses underflow.
MIN_MASS = 1e-100


class ProductLimitFit:
    """The Kaplan–Meier `FittedSample`.

    `risk_table` is `full_table` up to its first gap in follow-up, at `gap_start`. With
    `cross_gaps`, which suits only sums of hazard jumps, it is all of `full_table`. `influence`
    is that of the sampling units on `full_table`, under a sandwich variance.
    """

    detection_limit = None

    def __init__(
        self,
        full_table: RiskTable,
        start_time: float | None = None,
        cross_gaps: bool = False,
        influence: HazardInfluence | None = None,
    ) -> None:
        gaps = [] if cross_gaps else find_gaps(full_table)
        self.full_table, self.gap_start = full_table, gaps[0][0] if gaps else None
        risk_table = truncate_at_gap(full_table, gaps[0][0]) if gaps else full_table
        self.risk_table, self.influence = risk_table, influence
        self.follow_up_end = risk_table.last_time if risk_table.ends_censored else None
        self.conditioning_time = (
            start_time if risk_table.entered is None else float(risk_table.entered.times[0])
        )
        self.allows_free_support = not risk_table.has_delayed_entry
        self.is_non_negative = bool(
            min([*risk_table.times[:1], *risk_table.censored.times[:1]]) >= 0
        )
        self._support_cache: dict[tuple[float, ...], Support] = {}

    @cached_property
    def masses(self) -> FloatArray:
        """The jump at each event time, followed by the mass remaining after the last."""
        masses = np.concatenate([[1.0], compute_kaplan_meier(self.risk_table)])
        masses[:-1] *= self.risk_table.event_counts / self.risk_table.at_risk_counts
        if masses[:-1].min(initial=1) < MIN_MASS:
            raise NotEstimable(
                "So many deaths fall among so few at risk that survival drops below "
                f"{MIN_MASS:g}; set a later start_time."
            )
        return masses

    @property
    def log_likelihood(self) -> float:
        """The maximum log likelihood. It is the same on every support, so a cached one is used."""
        cached_support = next(iter(self._support_cache.values()), None)
        return (cached_support or self.build_support([], free_support=False)).log_likelihood

    def build_support(self, functionals: Sequence[Functional], free_support: bool) -> Support:
        """Return the support: the event times and any tail point.

        With `free_support`, it also includes the origin and each censoring time.
        """
        parameter_times = list_parameter_times(functionals, self.risk_table.last_time, free_support)
        if self.follow_up_end is not None:
            parameter_times = [
                time for time in parameter_times if add_tie_tolerance(time) < self.follow_up_end
            ]
        cause_code = functionals[0].cause_code if functionals else EVENT_OF_INTEREST
        key = (free_support, cause_code, *parameter_times)
        if key not in self._support_cache:
            self._support_cache[key] = self._assemble_support(
                self._list_optional_times(parameter_times, free_support, cause_code), cause_code
            )
        return self._support_cache[key]

    def count_events_up_to(self, time: float, cause_code: int | None = None) -> float:
        """Return the number of events of the cause `cause_code`, or of any, up to `time`."""
        table = self.full_table.observations
        event_counts = table.get_event_counts(cause_code) if cause_code else table.event_counts
        return float(event_counts[: count_at_or_before(self.full_table.times, time)].sum())

    def count_at_risk(self, time: float) -> float:
        return float(self.full_table.observations.count_at_risk(time))

    def count_event_free_at_risk(self, time: float, cause_code: int | None = None) -> float | None:
        if self.count_events_up_to(time, cause_code) > 0:
            return None
        # The risk set is smallest just before someone enters, or at the end.
        table = self.risk_table
        entry_times = np.zeros(0) if table.entered is None else table.entered.times
        times = np.append(entry_times[entry_times < time], min(time, table.last_time))
        times = times[table.observations.count_at_risk(times) > 0]
        # Without events nothing shows how alike a cluster's rows are, so each counts at most once.
        max_count = np.inf if self.influence is None else self.influence.unit_count
        return float(self.count_uncensored(times).min(initial=max_count))

    def count_uncensored(self, times: FloatArray) -> FloatArray:
        """Return r(t)/S(t−) at `times`: the weight at risk, with that of earlier events."""
        survival = np.append(1.0, compute_kaplan_meier(self.risk_table))
        survival_before = survival[count_before(self.risk_table.times, times)]
        return np.asarray(self.risk_table.count_at_risk(times) / survival_before)

    def _list_optional_times(
        self, parameter_times: list[float], free_support: bool, cause_code: int
    ) -> list[FloatArray]:
        times = [get_next_distinct_time(np.array(parameter_times))] if parameter_times else []
        if free_support:
            censoring_times = self.risk_table.censored.times
            times.append(
                get_next_distinct_time(
                    censoring_times[: len(censoring_times) - self.risk_table.ends_censored]
                )
            )
            if self.conditioning_time is not None:
                times.append(get_next_distinct_time(np.array([self.conditioning_time])))
            elif self.is_non_negative:
                has_event = self.risk_table.get_event_counts(cause_code)[:1] > 0
                times.append(np.zeros(int(0 not in self.risk_table.times[:1][has_event])))
        return times

    def _assemble_support(self, optional_times: list[FloatArray], cause_code: int) -> Support:
        """Return the support whose points at `optional_times` have the cause `cause_code`."""
        risk_table = self.risk_table
        tail_times = (
            [] if self.follow_up_end is None else [get_next_distinct_time(self.follow_up_end)]
        )
        event_times, event_counts, event_masses, event_codes = self._list_event_points()
        times = np.concatenate([event_times, tail_times, *optional_times])
        exact_weights, masses = np.zeros(len(times)), np.zeros(len(times))
        exact_weights[: len(event_times)], masses[: len(event_times)] = event_counts, event_masses
        tail = slice(len(event_times), len(event_times) + len(tail_times))
        masses[tail], cause_codes = self.masses[-1], None
        if event_codes is not None:
            cause_codes = np.full(len(times), cause_code, np.int8)
            cause_codes[: len(event_times)], cause_codes[tail] = event_codes, CENSORED
        if optional_times:
            order = times.argsort(kind="stable")  # merges the sorted runs in linear time
            times, exact_weights, masses = times[order], exact_weights[order], masses[order]
            cause_codes = None if cause_codes is None else cause_codes[order]
        tail_weights = _sum_at_next_point(times, risk_table.censored)
        if risk_table.entered is not None:
            tail_weights -= _sum_at_next_point(times, risk_table.entered)
        likelihood = build_one_sample_likelihood(exact_weights, tail_weights)
        log_likelihood = compute_log_likelihood(likelihood, masses)
        return Support(times, likelihood, masses, log_likelihood, cause_codes=cause_codes)

    def _list_event_points(self) -> tuple[FloatArray, FloatArray, FloatArray, CauseCodes | None]:
        """Return the time, weight, mass and cause of each observed pair of time and cause."""
        table = self.risk_table
        if table.cause_counts is None:
            return table.times, table.event_counts, self.masses[:-1], None
        counts = table.cause_counts.T.ravel()
        points = np.flatnonzero(counts > 0)
        indices, counts = points // len(table.cause_counts), counts[points]
        cause_codes = (points - indices * len(table.cause_counts) + 1).astype(np.int8)
        masses = (self.masses[:-1] / table.event_counts)[indices] * counts
        return table.times[indices], counts, masses, cause_codes


def list_parameter_times(
    functionals: Sequence[Functional], last_time: float, free_support: bool
) -> list[float]:
    """Return the times of `functionals` that need a support point just after them.

    A probability after the last event always has one, which gives the Thomas–Grunkemeier limit.
    For a single parameter, any later point is equivalent to one just after an earlier time.
    """
    return sorted(
        {
            functional.time
            for functional in functionals
            if functional.time is not None and (free_support or functional.is_probability)
            if add_tie_tolerance(functional.time) >= last_time
            or (free_support and len(functionals) > 1)
        }
    )


def _sum_at_next_point(times: FloatArray, weighted_times: WeightedTimes) -> FloatArray:
    """Sum each weight of `weighted_times` onto the first of `times` strictly after it."""
    return sum_by_index(
        count_at_or_before(times, weighted_times.times), weighted_times.weights, len(times)
    )
