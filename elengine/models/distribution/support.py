"""Support points of a distribution, and the protocol of a fitted sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.samples import CauseCodes
from elengine.models.distribution.functionals import Functional
from elengine.solvers.likelihood import Likelihood, stack_likelihoods


@dataclass(frozen=True)
class Support:
    """Ordered points with their likelihood, and its maximum.

    The data do not distinguish the points of one innermost interval. If there are such intervals,
    `interval_starts` holds the first point of each, and `endpoint_times` has each open endpoint's
    exact time instead of the next distinct time.

    With competing events each cause at a time is a point of its own, and `cause_codes` has each
    point's cause, or `CENSORED` for a censored tail.
    """

    times: FloatArray
    likelihood: Likelihood
    masses: FloatArray
    log_likelihood: float
    interval_starts: IntArray | None = None
    endpoint_times: FloatArray | None = None
    cause_codes: CauseCodes | None = None

    def compute_values(self, functional: Functional) -> FloatArray:
        """Return the g of `functional` at each point."""
        if functional.type == "mean" and self.endpoint_times is not None:
            return functional.compute_values(self.endpoint_times)
        values = functional.compute_values(self.times)
        if functional.is_incidence and self.cause_codes is not None:
            return np.where(self.cause_codes == functional.cause_code, values, 0.0)
        return values

    def concentrate_masses(self, values: FloatArray) -> FloatArray:
        """Return the masses with each interval's total at the point where `values` is largest."""
        if self.interval_starts is None:
            return self.masses
        interval_sizes = np.diff(self.interval_starts, append=len(values))
        argmax_indices = (
            values == np.maximum.reduceat(values, self.interval_starts).repeat(interval_sizes)
        ).nonzero()[0]
        masses = np.zeros(len(values))
        masses[argmax_indices[argmax_indices.searchsorted(self.interval_starts)]] = np.add.reduceat(
            self.masses, self.interval_starts
        )
        return masses


def stack_supports(supports: Sequence[Support]) -> Support:
    """Concatenate the supports of independent samples of exact and right-censored rows."""
    return Support(
        np.concatenate([support.times for support in supports]),
        stack_likelihoods([support.likelihood for support in supports]),
        np.concatenate([support.masses for support in supports]),
        sum(support.log_likelihood for support in supports),
    )


class FittedSample(Protocol):
    """The nonparametric maximum likelihood estimate from one sample."""

    @property
    def follow_up_end(self) -> float | None:
        """The time past which nothing is known; None if the curve reaches zero."""

    @property
    def conditioning_time(self) -> float | None:
        """The time to which every subject is known to have survived."""

    @property
    def detection_limit(self) -> float | None:
        """The detection limit, below which nothing is known."""

    @property
    def is_non_negative(self) -> bool: ...

    @property
    def allows_free_support(self) -> bool: ...

    @property
    def log_likelihood(self) -> float:
        """The maximum, with no constants added."""

    def build_support(self, functionals: Sequence[Functional], free_support: bool) -> Support: ...

    def count_events_up_to(self, time: float) -> float: ...

    def count_at_risk(self, time: float) -> float: ...

    def count_event_free_at_risk(self, time: float) -> float | None:
        """Return the smallest positive weight at risk up to `time`; None if an event may precede
        it.
        """
