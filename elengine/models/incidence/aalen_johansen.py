"""The cumulative incidence F (Aalen and Johansen 1978), with its derivatives and variances."""

from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, compute_suffix_sums
from elengine.core.risk import RiskTable, compute_kaplan_meier
from elengine.core.samples import COMPETING_EVENT, EVENT_OF_INTEREST
from elengine.inference.hazard_influence import HazardInfluence
from elengine.models.distribution.functionals import Functional
from elengine.models.hazard.parameters import compute_log_survival_gradient

# A difference below this fraction of its terms is zero up to rounding.
CANCELLATION_TOLERANCE = 1e-12


class CumulativeIncidence:
    """The incidence of the cause `cause_code`. Each array has an entry per event time of `table`.

    `survival` is event-free survival, and `values` is F, both just after each time.
    """

    def __init__(self, table: RiskTable, cause_code: int = EVENT_OF_INTEREST) -> None:
        self.table, self._cause_code = table, cause_code
        self.event_counts = table.get_event_counts(cause_code)
        self.other_counts = table.get_event_counts(EVENT_OF_INTEREST + COMPETING_EVENT - cause_code)
        self.survival = compute_kaplan_meier(table)
        self.survival_before = np.append(1.0, self.survival)[:-1]
        self._hazards = self.event_counts / table.at_risk_counts
        self.masses = self.survival_before * self._hazards
        self.values = np.minimum(self.masses.cumsum(), 1.0)

    @property
    def is_certain(self) -> bool:
        """Whether F reaches 1: the last row fails, and no row has the other cause."""
        return not (self.table.ends_censored or self.other_counts.any())

    def compute_gradient(self, functional: Functional) -> FloatArray:
        """Return the derivatives of `functional` in the hazards, by cause and time."""
        values = functional.compute_values(self.table.times)
        later_sums = compute_suffix_sums(values * self.masses)[1:] * self._inverse_fractions
        own_gradient = values * self.survival_before - later_sums
        own_gradient *= np.abs(own_gradient) > CANCELLATION_TOLERANCE * later_sums
        return self._order_by_cause(own_gradient, -later_sums)

    def compute_model_variances(self) -> FloatArray:
        """Return the variance of each of `values` for independent rows, by the delta method."""
        at_risk = self.table.at_risk_counts
        survivor_fractions = 1 - self.table.event_counts / at_risk
        # The influence at t is Σ S(t−) dM₁ + (F − F(t)) dM / (1 − h), for residuals M over r.
        greenwood_terms = (1 - survivor_fractions) * self._inverse_fractions / at_risk
        cross_terms = self.masses * (survivor_fractions > 0) / at_risk
        own_terms = self.survival_before * self.masses * (1 - self._hazards) / at_risk
        slopes = self.values * greenwood_terms + cross_terms
        constants = np.cumsum(own_terms + self.values * (slopes + cross_terms))
        return self._clip_variances(
            constants - self.values * (2 * slopes.cumsum() - self.values * greenwood_terms.cumsum())
        )

    def compute_sandwich_variances(self, influence: HazardInfluence) -> FloatArray:
        """Return the variance of each of `values` from the sampling units' `influence`."""
        shared_gradient = self.values * self._inverse_fractions
        return self._clip_variances(
            influence.compute_centered_variances(
                self._order_by_cause(self.survival_before + shared_gradient, shared_gradient),
                np.array([self._inverse_fractions, self._inverse_fractions]),
                self.values,
            )
        )

    @cached_property
    def _inverse_fractions(self) -> FloatArray:
        """1 / (1 − h) for the hazard h of any event, or 0 where h is 1."""
        return compute_log_survival_gradient(self.table)

    def _order_by_cause(self, own_row: FloatArray, other_row: FloatArray) -> FloatArray:
        is_first = self._cause_code == EVENT_OF_INTEREST
        return np.array([own_row, other_row] if is_first else [other_row, own_row])

    def _clip_variances(self, variances: FloatArray) -> FloatArray:
        if self.is_certain:
            variances[-1] = 0.0
        return np.maximum(variances, 0.0)
