"""Risk tables, and the Kaplan–Meier and Nelson–Aalen estimators."""

from dataclasses import dataclass, replace

import numpy as np

from elengine.core.arrays import FloatArray, compute_suffix_sums, sum_by_index
from elengine.core.samples import EVENT_OF_INTEREST, RightCensoredSample, Sampling
from elengine.core.ties import count_at_or_before, count_before, sum_weights_by_time


@dataclass(frozen=True)
class WeightedTimes:
    """Total weights at distinct times, in time order."""

    times: FloatArray
    weights: FloatArray

    def sum_at_or_after(self, times: FloatArray | float) -> FloatArray:
        """Return the total weight at or after each of `times`."""
        indices = count_before(self.times, times)
        if np.ndim(indices) == 0:
            return np.asarray(self.weights[int(indices) :].sum())
        return compute_suffix_sums(self.weights)[indices]


@dataclass(frozen=True)
class RiskTable:
    """Weighted counts at each distinct event time, with the censorings and entries around them.

    `event_counts` sums all causes. `cause_counts` has one row per cause code, from 1, and is None
    if every event is of the cause of interest. `unweighted_table` has the same rows without their
    sampling weights, and is None for frequency weights.
    """

    times: FloatArray
    event_counts: FloatArray
    at_risk_counts: FloatArray
    censored: WeightedTimes
    entered: WeightedTimes | None
    cause_counts: FloatArray | None = None
    unweighted_table: RiskTable | None = None

    @property
    def observations(self) -> RiskTable:
        """The table in numbers of observations, for reported counts, thresholds and equalities."""
        return self.unweighted_table or self

    @property
    def total_weight(self) -> float:
        return float(self.event_counts.sum() + self.censored.weights.sum())

    def get_event_counts(self, cause_code: int) -> FloatArray:
        """Return the weight of the events with the positive `cause_code` at each of `times`."""
        counts = self.event_counts[None] if self.cause_counts is None else self.cause_counts
        return counts[cause_code - 1] if cause_code <= len(counts) else np.zeros(len(self.times))

    def count_at_risk(self, times: FloatArray | float) -> FloatArray:
        """Return the total weight with entry < t ≤ time, for each t in `times`."""
        later_events = WeightedTimes(self.times, self.event_counts).sum_at_or_after(times)
        return later_events + _count_net_censored(self.censored, self.entered, times)

    @property
    def last_time(self) -> float:
        """The end of follow-up: the largest time, event or not."""
        return float(max([*self.times[-1:], *self.censored.times[-1:]]))

    @property
    def has_delayed_entry(self) -> bool:
        """Whether entry times differ; one common entry time is not delayed entry."""
        return self.entered is not None and len(self.entered.times) > 1

    @property
    def ends_censored(self) -> bool:
        """Whether the Kaplan–Meier curve stops above zero."""
        counts = self.observations
        return len(self.times) == 0 or bool(counts.at_risk_counts[-1] > counts.event_counts[-1])


def build_risk_table(sample: RightCensoredSample) -> RiskTable:
    """Return the risk table of `sample`. At a tie, events precede censorings and entries."""
    event_rows, censored_rows = sample.event.nonzero()[0], (~sample.event).nonzero()[0]
    times, event_counts = sum_weights_by_time(sample.time[event_rows], sample.weights[event_rows])
    censored = WeightedTimes(
        *sum_weights_by_time(sample.time[censored_rows], sample.weights[censored_rows])
    )
    entered = (
        None
        if sample.entry is None
        else WeightedTimes(*sum_weights_by_time(sample.entry, sample.weights))
    )
    at_risk_counts = compute_suffix_sums(event_counts)[:-1] + _count_net_censored(
        censored, entered, times
    )
    unweighted_table = None
    if sample.sampling.weight_type == "sampling":
        unweighted_sampling = Sampling(sample.sampling.observation_counts)
        unweighted_table = build_risk_table(replace(sample, sampling=unweighted_sampling))
        # Rounding in the sums of weights must neither hide a saturated jump nor create one.
        has_survivors = unweighted_table.at_risk_counts > unweighted_table.event_counts
        min_at_risk = np.nextafter(event_counts, np.inf)
        at_risk_counts = np.where(
            has_survivors, np.maximum(at_risk_counts, min_at_risk), event_counts
        )
    cause_counts = _sum_events_by_cause(sample, times)
    return RiskTable(
        times, event_counts, at_risk_counts, censored, entered, cause_counts, unweighted_table
    )


def _sum_events_by_cause(sample: RightCensoredSample, times: FloatArray) -> FloatArray | None:
    """Return the event weights by cause and event time, or None without competing events."""
    cause_count = int(sample.cause_codes.max(initial=EVENT_OF_INTEREST))
    if cause_count == EVENT_OF_INTEREST:
        return None
    totals = np.empty((cause_count, len(times)))
    for cause_code, cause_totals in enumerate(totals, 1):
        rows = np.flatnonzero(sample.cause_codes == cause_code)
        cause_times, weights = sum_weights_by_time(sample.time[rows], sample.weights[rows])
        time_indices = count_at_or_before(times, cause_times) - 1
        cause_totals[:] = sum_by_index(time_indices, weights, len(times))
    return totals


def _count_net_censored(
    censored: WeightedTimes, entered: WeightedTimes | None, times: FloatArray | float
) -> FloatArray:
    """Return the weight censored at or after each of `times`, minus the weight entering then."""
    later_censored = censored.sum_at_or_after(times)
    return later_censored if entered is None else later_censored - entered.sum_at_or_after(times)


def compute_kaplan_meier(risk_table: RiskTable) -> FloatArray:
    """Return the survival probability just after each event time (Kaplan and Meier 1958)."""
    return np.cumprod(
        (risk_table.at_risk_counts - risk_table.event_counts) / risk_table.at_risk_counts
    )


def compute_nelson_aalen(risk_table: RiskTable) -> FloatArray:
    """Return the cumulative hazard at each event time (Nelson 1972; Aalen 1978)."""
    return np.cumsum(risk_table.event_counts / risk_table.at_risk_counts)
