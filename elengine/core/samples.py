"""Sampling units and censored samples, as validated arrays with one element per row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from elengine.core.arrays import BoolArray, FloatArray, IntArray

type WeightType = Literal["frequency", "sampling"]
type CauseCodes = NDArray[np.int8]

# Cause codes.
CENSORED, EVENT_OF_INTEREST, COMPETING_EVENT = 0, 1, 2


@dataclass(frozen=True)
class Sampling:
    """How the rows were sampled: their weights, and which of them are independent.

    `weights` are positive, and multiply each row's terms in a likelihood or estimating equation.
    A frequency weight is a number of identical observations; a row with a sampling weight is one
    observation. Rows with equal `cluster_codes`, which are non-negative, form one independent
    unit. Without `cluster_codes`, each observation is a unit.
    """

    weights: FloatArray
    weight_type: WeightType = "frequency"
    cluster_codes: IntArray | None = None

    @property
    def observation_counts(self) -> FloatArray:
        """The number of observations that each row represents."""
        return self.weights if self.weight_type == "frequency" else np.ones(len(self.weights))

    @property
    def observation_weights(self) -> FloatArray:
        """The weight of one observation of each row, which is what deleting it removes."""
        return np.ones(len(self.weights)) if self.weight_type == "frequency" else self.weights

    @property
    def observation_count(self) -> float:
        """The sample size."""
        return float(self.observation_counts.sum())

    @property
    def unit_count(self) -> float:
        """The number of independent units: clusters, or else observations."""
        if self.cluster_codes is None:
            return self.observation_count
        return float(np.count_nonzero(np.bincount(self.cluster_codes)))

    @property
    def weight_scale(self) -> float:
        """The mean of sampling weights, whose scale is arbitrary; 1 for frequency weights."""
        return 1.0 if self.weight_type == "frequency" else float(self.weights.mean())

    def normalize_weights(self) -> Sampling:
        """Return the sampling with a `weight_scale` of 1, as solvers' tolerances assume."""
        if self.weight_type == "frequency":
            return self
        return Sampling(self.weights / self.weight_scale, self.weight_type, self.cluster_codes)

    def drop_clusters(self) -> Sampling:
        """Return the sampling in which each observation is a unit."""
        return self if self.cluster_codes is None else Sampling(self.weights, self.weight_type)

    def count_observations(self, row_mask: BoolArray) -> float:
        """Return the number of observations in the rows where `row_mask` is true."""
        return float((self.observation_counts * row_mask).sum())

    def require_frequency_weights(self) -> FloatArray:
        """Return `weights`, for a method that treats them as counts of independent observations.

        Raises `ValueError` for sampling weights or clusters, which would invalidate that method.
        """
        if self.weight_type != "frequency":
            raise ValueError(f"weight_type must be 'frequency', got '{self.weight_type}'")
        if self.cluster_codes is not None:
            raise ValueError("cluster_codes must be None: this method needs independent rows")
        return self.weights

    def select_rows(self, rows: IntArray | BoolArray) -> Sampling:
        """Return the sampling of `rows`, in that order. Cluster codes keep their values."""
        cluster_codes = None if self.cluster_codes is None else self.cluster_codes[rows]
        return Sampling(self.weights[rows], self.weight_type, cluster_codes)


@dataclass(frozen=True)
class RightCensoredSample:
    """Exact or right-censored times. A row is at risk while entry < t ≤ time.

    `cause_codes` is `CENSORED`, or the positive code of the event that ended the row's follow-up.
    """

    time: FloatArray
    cause_codes: CauseCodes
    sampling: Sampling
    entry: FloatArray | None = None
    # Whether competing events were declared, even if no row has one.
    has_competing_risks: bool = False

    @cached_property
    def event(self) -> BoolArray:
        """A mask of the rows with an event of any cause."""
        return np.asarray(self.cause_codes != CENSORED)

    @property
    def weights(self) -> FloatArray:
        """The multipliers of the rows' terms. For counts, use `sampling`."""
        return self.sampling.weights

    @property
    def event_count(self) -> float:
        """The number of observations with an event of any cause."""
        return self.sampling.count_observations(self.event)

    def count_events(self, cause_code: int) -> float:
        """Return the number of observations with an event of the cause `cause_code`."""
        return self.sampling.count_observations(self.cause_codes == cause_code)

    def select_cause(self, cause_code: int) -> RightCensoredSample:
        """Return the sample whose event is `cause_code`, with the other cause censored."""
        cause_codes = to_cause_codes(self.cause_codes == cause_code)
        return replace(self, cause_codes=cause_codes, has_competing_risks=False)

    def select_rows(self, rows: IntArray | BoolArray) -> RightCensoredSample:
        return RightCensoredSample(
            self.time[rows],
            self.cause_codes[rows],
            self.sampling.select_rows(rows),
            None if self.entry is None else self.entry[rows],
            self.has_competing_risks,
        )


def to_cause_codes(is_event: BoolArray) -> CauseCodes:
    """Return `EVENT_OF_INTEREST` where `is_event` is true, and `CENSORED` elsewhere."""
    return is_event.astype(np.int8)


@dataclass(frozen=True)
class IntervalCensoredSample:
    """Values known to lie in (lower, upper]. Equal bounds are exact; a bound may be infinite."""

    lower: FloatArray
    upper: FloatArray
    sampling: Sampling

    @property
    def weights(self) -> FloatArray:
        """The multipliers of the rows' terms. For counts, use `sampling`."""
        return self.sampling.weights

    @property
    def event_count(self) -> float:
        return self.sampling.count_observations(np.isfinite(self.upper))

    def select_rows(self, rows: IntArray | BoolArray) -> IntervalCensoredSample:
        return IntervalCensoredSample(
            self.lower[rows], self.upper[rows], self.sampling.select_rows(rows)
        )

    def to_right_censored(self) -> RightCensoredSample | None:
        """Return the equivalent `RightCensoredSample`, or None if a row has other censoring."""
        is_exact = self.lower == self.upper
        if not (is_exact | np.isinf(self.upper)).all():
            return None
        return RightCensoredSample(self.lower, to_cause_codes(is_exact), self.sampling)
