"""Left-, doubly and interval-censored values: Turnbull's (1976) estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, compute_suffix_sums
from elengine.core.samples import IntervalCensoredSample
from elengine.core.ties import (
    add_tie_tolerance,
    find_distinct_times,
    get_next_distinct_time,
    subtract_tie_tolerance,
)
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import list_parameter_times
from elengine.models.distribution.support import Support
from elengine.solvers.likelihood import (
    Likelihood,
    add_spans,
    build_one_sample_likelihood,
    compute_log_likelihood,
)
from elengine.solvers.support_reduction import MassSolution, Solver


@dataclass(frozen=True)
class InnermostIntervals:
    """The intervals (lower, upper] that can take mass. Row i covers starts[i] … stops[i] − 1."""

    lower: FloatArray
    upper: FloatArray
    starts: IntArray
    stops: IntArray


def find_innermost_intervals(sample: IntervalCensoredSample) -> InnermostIntervals:
    """Return the intervals formed by a lower bound that an upper bound directly follows."""
    times, inverse_indices = find_distinct_times(np.concatenate([sample.lower, sample.upper]))
    lower, upper = np.split(inverse_indices, 2)
    # Three sort keys per time: an exact value's lower bound, any upper bound, an open lower bound.
    lower_keys, upper_keys = 3 * lower + 2 * (lower < upper), 3 * upper + 1
    is_used = np.zeros(3 * len(times), bool)
    is_used[lower_keys] = is_used[upper_keys] = True
    keys = is_used.nonzero()[0]
    is_upper = keys % 3 == 1
    interval_indices = (~is_upper[:-1] & is_upper[1:]).nonzero()[0]
    cumulative_interval_counts = np.zeros(len(is_used), np.int64)
    cumulative_interval_counts[keys[interval_indices + 1]] = 1
    cumulative_interval_counts = cumulative_interval_counts.cumsum()
    return InnermostIntervals(
        times[keys[interval_indices] // 3],
        times[keys[interval_indices + 1] // 3],
        cumulative_interval_counts[lower_keys],
        cumulative_interval_counts[upper_keys],
    )


class TurnbullFit:
    """The `FittedSample` of interval-censored data."""

    conditioning_time = None
    allows_free_support = False

    def __init__(self, sample: IntervalCensoredSample, solver: Solver) -> None:
        self.sample, self._solver = sample, solver
        self.intervals = find_innermost_intervals(sample)
        lower, upper = self.intervals.lower, self.intervals.upper
        self.detection_limit = float(upper[0]) if np.isinf(lower[0]) else None
        self.follow_up_end = float(lower[-1]) if np.isinf(upper[-1]) else None
        self.is_non_negative = bool(sample.lower.min() >= 0)

    @property
    def masses(self) -> FloatArray:
        """The mass of each innermost interval."""
        return self._solution.masses

    @property
    def log_likelihood(self) -> float:
        return self._solution.log_likelihood

    @property
    def survival(self) -> FloatArray:
        """The survival probability just after each innermost interval."""
        return np.minimum(compute_suffix_sums(self.masses)[1:], 1.0)

    def build_support(self, functionals: Sequence[Functional], free_support: bool) -> Support:
        """Return points at both ends of each interval, and around any parameter time inside one."""
        lower, upper = self.intervals.lower, self.intervals.upper
        left = np.where(
            lower == upper, upper, get_next_distinct_time(np.maximum(lower, -np.finfo(float).max))
        )
        left = np.where(np.isinf(lower), upper, np.minimum(left, upper))
        right = np.where(np.isinf(upper), left, upper)
        parameter_times = np.array(
            [functional.time for functional in functionals if functional.time is not None]
        )
        parameter_times = np.concatenate([parameter_times, get_next_distinct_time(parameter_times)])
        interval_indices = np.minimum(right.searchsorted(parameter_times), len(right) - 1)
        interior_times = parameter_times[
            (left[interval_indices] < parameter_times) & (parameter_times < right[interval_indices])
        ]
        tail_times = get_next_distinct_time(
            np.array(list_parameter_times(functionals, upper[-1], free_support))
        )
        times = np.unique(np.concatenate([left, right, interior_times, tail_times]))
        interval_offsets = np.append(times.searchsorted(left), len(times) - len(tail_times))
        stops = np.where(
            np.isinf(self.sample.upper), len(times), interval_offsets[self.intervals.stops]
        )
        likelihood = self._build_likelihood(
            interval_offsets[self.intervals.starts], stops, len(times)
        )
        masses = np.zeros(len(times))
        masses[interval_offsets[:-1]] = self.masses
        interval_starts = np.concatenate(
            [interval_offsets[:-1], np.arange(interval_offsets[-1], len(times))]
        )
        endpoint_times = times.copy()
        endpoint_times[interval_offsets[:-1]] = np.where(np.isinf(lower), upper, lower)
        log_likelihood = compute_log_likelihood(likelihood, masses)
        return Support(times, likelihood, masses, log_likelihood, interval_starts, endpoint_times)

    def count_events_up_to(self, time: float) -> float:
        """Return the number of observations known to have had an event by `time`."""
        upper = self.sample.upper
        return self.sample.sampling.count_observations(
            (upper <= add_tie_tolerance(time)) & np.isfinite(upper)
        )

    def count_at_risk(self, time: float) -> float:
        """Return the number of observations known to be event-free until `time`."""
        return self.sample.sampling.count_observations(
            self.sample.lower >= subtract_tie_tolerance(time)
        )

    def count_event_free_at_risk(self, time: float) -> float | None:
        lower, upper = self.intervals.lower[0], self.intervals.upper[0]
        is_event_free = lower >= subtract_tie_tolerance(time) and upper > add_tie_tolerance(time)
        return self.count_at_risk(time) if is_event_free else None

    @cached_property
    def _solution(self) -> MassSolution:
        likelihood = self._build_likelihood(self.intervals.starts, self.intervals.stops)
        return self._solver.maximize_likelihood(
            likelihood, likelihood.exact_weights / self.sample.weights.sum()
        )

    def _build_likelihood(
        self, starts: IntArray, stops: IntArray, point_count: int | None = None
    ) -> Likelihood:
        zero_weights = np.zeros(point_count or len(self.intervals.lower))
        return add_spans(
            build_one_sample_likelihood(zero_weights, zero_weights),
            starts,
            stops,
            self.sample.weights,
        )
