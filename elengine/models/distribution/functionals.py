"""Parameters: most have the form Σ g(t) p(t) over the masses, or Σ g(t) ΔH(t) over the hazard."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidData
from elengine.core.samples import EVENT_OF_INTEREST
from elengine.core.ties import MIN_POSITIVE_TIME, add_tie_tolerance

INCIDENCE_TYPES = ("cumulative_incidence", "restricted_mean_time_lost")


@dataclass(frozen=True)
class Functional:
    """A parameter. `time` is its evaluation time or horizon; `integrand` is a user-defined g.

    A parameter of `INCIDENCE_TYPES` has g = 0 for any cause but `cause_code`.
    """

    type: Literal[
        "mean",
        "survival",
        "expectation",
        "cumulative_hazard",
        "hazard_integral",
        "quantile",
        "mean_cumulative_count",
        "cumulative_incidence",
        "restricted_mean_time_lost",
    ]
    time: float | None = None
    integrand: Callable[[FloatArray], FloatArray] | None = None
    probability: float = 0.5
    cause_code: int = EVENT_OF_INTEREST

    @property
    def is_mean(self) -> bool:
        return self.type in ("mean", "expectation")

    @property
    def is_incidence(self) -> bool:
        return self.type in INCIDENCE_TYPES

    @property
    def is_probability(self) -> bool:
        return self.type in ("survival", "cumulative_incidence")

    def compute_values(self, times: FloatArray) -> FloatArray:
        """Return g at each of `times`."""
        if self.type == "survival":
            return (times > add_tie_tolerance(float(self.time or 0))).astype(float)
        if self.type == "cumulative_incidence":
            return (times <= add_tie_tolerance(float(self.time or 0))).astype(float)
        if self.type == "restricted_mean_time_lost":
            return np.asarray(np.maximum(float(self.time or 0) - times, 0.0))
        times = times if self.time is None else np.minimum(times, self.time)
        if self.integrand is None:
            return times
        values = self.integrand(times)
        # At the point just above 0, log(t) is finite only in floating point.
        values_at_zero = self.integrand(np.zeros(int(MIN_POSITIVE_TIME in times)))
        if not (np.isfinite(values).all() and np.isfinite(values_at_zero).all()):
            raise InvalidData.from_message(
                "The expression in 'of' is undefined or infinite at some of the times that the "
                "data allow, as log(t) is at 0.",
                pointer="/parameters",
            )
        return values
