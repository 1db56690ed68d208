"""Request schema for a `provider_profile` analysis."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from elengine.contract.fields import Analysis, BoundedFloat, Column, Formula, TimeOutcome
from elengine.contract.wire import Request
from elengine.models.providers.flags import MAX_OVERDISPERSION


class FlagDiagnosticsRequest(Request):
    """Find the patients who decide each flag. There are no options."""


class ProviderProfileAnalysis(Analysis):
    """Each provider's events, against those expected from its patients' case mix."""

    kind: Literal["provider_profile"]
    outcome: TimeOutcome
    provider: Column
    """The column of wards, hospitals or surgeons. Each row is one patient."""
    horizon: Annotated[BoundedFloat, Field(gt=0)]
    """Events after this time do not count."""
    covariates: Formula | None = None
    """The case mix: what is known of a patient before the provider's care starts."""
    ties: Literal["efron", "breslow"] = "efron"
    interval: Literal["exact", "likelihood_ratio"] = "exact"
    """The Poisson interval of each ratio. It ignores overdispersion."""
    overdispersion: (
        Annotated[float, Field(ge=0, le=MAX_OVERDISPERSION)] | Literal["conservative", "estimate"]
    ) = "conservative"
    """The variance φ of ordinary providers' true ratios. `estimate` treats its estimate as known,
    which flags too many under strong heterogeneity; `conservative` enlarges the estimate."""
    false_discovery_rate: float = Field(0.05, ge=1e-6, le=0.5)
    diagnostics: FlagDiagnosticsRequest | None = None

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights is not None:
            raise ValueError("provider_profile takes one row for each patient; remove weights")
        return self
