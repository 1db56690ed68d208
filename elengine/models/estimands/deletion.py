"""Exact case deletion for every parameter but a quantile."""

from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.risk import RiskTable
from elengine.core.samples import RightCensoredSample
from elengine.inference.likelihood_ratio import to_survival
from elengine.models.distribution.deletion import CaseDeletion
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.estimands.single import InferenceMethod, to_mass_functional
from elengine.models.hazard.parameters import compute_hazard_dfbeta
from elengine.models.incidence.deletion import IncidenceDeletion

# Survival that a deletion reduces to this fraction of its value is zero up to rounding.
ZERO_SURVIVAL_TOLERANCE = 1e-12


class EstimandDeletion:
    """Exact leave-one-out changes in the estimates from `sample` under `method`."""

    def __init__(
        self, sample: RightCensoredSample, table: RiskTable, method: InferenceMethod
    ) -> None:
        self._sample, self._table, self._method = sample, table, method

    def compute_dfbeta(self, parameter_estimate: ParameterEstimate) -> FloatArray:
        """Return the estimate minus the estimate without each row; NaN where that is infinite."""
        functional = parameter_estimate.functional
        if functional.is_incidence:
            return self._aalen_johansen.compute_dfbeta(functional)
        if self._method.uses_hazards(functional) and not functional.is_mean:
            changes = compute_hazard_dfbeta(
                self._sample, self._table, functional, self._method.hazard_form
            )
            return (
                -parameter_estimate.estimate * np.expm1(changes)
                if functional.type == "survival"
                else changes
            )
        changes = self._kaplan_meier.compute_dfbeta(to_mass_functional(functional))
        if functional.type != "cumulative_hazard":
            return changes
        relative_decrease = changes / to_survival(parameter_estimate.estimate)
        return np.log1p(
            -np.where(relative_decrease < 1 - ZERO_SURVIVAL_TOLERANCE, relative_decrease, np.nan)
        )

    @cached_property
    def _kaplan_meier(self) -> CaseDeletion:
        return CaseDeletion(self._sample, self._table)

    @cached_property
    def _aalen_johansen(self) -> IncidenceDeletion:
        return IncidenceDeletion(self._sample, self._table)
