"""The mean cumulative count of a recurrent event (Nelson 1995; Ghosh and Lin 2000).

Events of the cause of interest recur. A competing event is a death, after which none can.
"""

from collections.abc import Sequence

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.risk import RiskTable
from elengine.core.samples import COMPETING_EVENT, EVENT_OF_INTEREST
from elengine.core.ties import count_at_or_before
from elengine.inference.hazard_influence import HazardInfluence
from elengine.models.hazard.jumps import HazardJumps
from elengine.models.hazard.profile import HazardSums


class MeanCount:
    """The count Σ S(t−) h(t), where h is the rate of the event, and S is survival from death."""

    def __init__(self, table: RiskTable) -> None:
        self._table, self._event_counts = table, table.get_event_counts(EVENT_OF_INTEREST)
        self.rates = self._event_counts / table.at_risk_counts
        death_survival = 1 - table.get_event_counts(COMPETING_EVENT) / table.at_risk_counts
        self._weights = np.append(1.0, np.cumprod(death_survival))[:-1]
        self._inverse_survival = np.divide(
            1, death_survival, out=np.zeros(len(table.times)), where=death_survival > 0
        )
        self.values = np.cumsum(self._weights * self.rates)

    def build_sums(self, times: Sequence[float | None]) -> HazardSums:
        """Return the counts at `times` under the Poisson likelihood, in which S is fixed."""
        weights = np.array([self.compute_gradient(time)[0] for time in times])
        is_active = (self._event_counts > 0) & weights.any(axis=0)
        at_risk = self._table.at_risk_counts
        jumps = HazardJumps(self._event_counts, at_risk, at_risk).select_jumps(is_active)
        return HazardSums(jumps, weights[:, is_active], np.zeros(len(times)))

    def compute_gradient(self, time: float | None) -> FloatArray:
        """Return the count's derivatives at `time`, in the event's rates and in death's hazards."""
        gradient = np.zeros((2, len(self.values)))
        count = int(count_at_or_before(self._table.times, np.inf if time is None else time))
        if count:
            gradient[0, :count] = self._weights[:count]
            later_counts = self.values[count - 1] - self.values[:count]
            gradient[1, :count] = -later_counts * self._inverse_survival[:count]
        return gradient

    def compute_variances(self, influence: HazardInfluence | None) -> FloatArray:
        """Return the variance of each of `values`: the sandwich, or Poisson without `influence`."""
        if influence is None:
            return np.cumsum(self._weights**2 * self.rates / self._table.at_risk_counts)
        if self._table.cause_counts is None:
            return influence.compute_running_variances(self._weights[None])
        first = np.array([self._weights, self.values * self._inverse_survival])
        second = np.array([np.zeros(len(self.values)), self._inverse_survival])
        return influence.compute_centered_variances(first, second, self.values)
