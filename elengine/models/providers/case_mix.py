"""Each patient's expected events, from a Cox model of case mix."""

from dataclasses import dataclass, replace

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, sum_by_index
from elengine.core.samples import RightCensoredSample
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.fitting import SurvivalData, build_survival_data
from elengine.models.transformation.risk_sets import build_risk_sets


@dataclass(frozen=True)
class ProviderSample:
    """Patients with their providers' codes, from 0 to `provider_count` − 1, and their case mix."""

    sample: RightCensoredSample
    provider_codes: IntArray
    provider_count: int
    covariates: FloatArray

    def select_rows(self, rows: IntArray) -> ProviderSample:
        return ProviderSample(
            self.sample.select_rows(rows),
            self.provider_codes[rows],
            self.provider_count,
            self.covariates[rows],
        )

    def build_stratified_data(self) -> SurvivalData | None:
        """Return the data of a Cox model stratified by provider; None without covariates."""
        if not self.covariates.size:
            return None
        return build_survival_data(
            self.sample, self.provider_codes, self.covariates, self.covariates[:, :0]
        )

    def compute_expected_events(self, coefficients: FloatArray) -> FloatArray:
        """Return each row's cumulative hazard, with Breslow's baseline from all providers."""
        risk_sets = build_risk_sets(self.sample, None)
        offsets = (self.covariates @ coefficients)[risk_sets.sample_indices, None]
        likelihood = PartialLikelihood(replace(risk_sets, covariates=offsets), False, np.ones(1))
        return risk_sets.to_sample_order(likelihood.expected_events, len(self.provider_codes))

    def sum_by_provider(self, values: FloatArray) -> FloatArray:
        return sum_by_index(self.provider_codes, values, self.provider_count)
