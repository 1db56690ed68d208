"""Request schema for a `functional` analysis."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from elengine.contract.fields import BoundedFloat, Seed
from elengine.contract.methods import CalibrationName
from elengine.contract.wire import Request
from elengine.families.survival.request import (
    OneSampleParameter,
    SurvivalAnalysis,
    check_competing_risks_options,
    check_count_options,
    check_start_time,
)
from elengine.inference.calibration import compute_critical_rank
from elengine.models.distribution.estimation import SupportChoice
from elengine.models.estimands.single import LikelihoodName
from elengine.models.hazard.parameters import MeanWeight

Parameter = Annotated[OneSampleParameter, Field(discriminator="type")]


class Bootstrap(Request):
    """Take critical values and the p-value from resamples of the rows."""

    type: Literal["bootstrap"]
    resamples: int = Field(1999, ge=1, le=100_000)
    seed: Seed = 0


Calibration = Annotated[
    Annotated[CalibrationName, Tag("as_text")] | Annotated[Bootstrap, Tag("as_object")],
    Discriminator(lambda value: "as_text" if isinstance(value, str) else "as_object"),
]


class ProfileRequest(Request):
    points: int = Field(41, ge=3, le=1_001)


class FunctionalDiagnosticsRequest(Request):
    """Exact case deletion. It has no options."""


class FunctionalAnalysis(SurvivalAnalysis):
    """Estimates, intervals and a joint test for parameters of one distribution."""

    kind: Literal["functional"]
    parameters: list[Parameter] = Field(min_length=1, max_length=100)
    null: list[BoundedFloat] | None = Field(None, max_length=100)
    """One value for each parameter: a joint test."""
    likelihood: LikelihoodName = "distribution"
    mean_weight: MeanWeight = "influence"
    """How `hazard_poisson` weighs the jumps of a mean. `plug_in` treats the survival curve as
    known, so it serves only to reproduce published work."""
    solver: Literal["newton", "em"] = "newton"
    support: SupportChoice | None = None
    """Where mass may sit. By default, free for survival and restricted means of right-censored
    rows without delayed entry, and otherwise observed."""
    calibration: Calibration = "f"
    """`f` corrects for small samples: it refers an unrestricted mean, and any parameter under
    `corrected_sandwich`, to the F distribution. `chi_square` is the textbook method."""
    start_time: BoundedFloat | None = None
    """Condition on survival to this time."""
    profile: ProfileRequest | None = None
    """The statistic across each interval, and somewhat beyond."""
    diagnostics: FunctionalDiagnosticsRequest | None = None
    distribution: bool = False
    """Also give the masses, at the estimate and under the null."""

    @property
    def is_count(self) -> bool:
        return self.parameters[0].type == "mean_cumulative_count"

    @model_validator(mode="after")
    def _check_option_compatibility(self) -> Self:
        if self.null is not None and len(self.null) != len(self.parameters):
            raise ValueError("null needs one value for each of the parameters")
        check_start_time(self.outcome, self.start_time)
        parameter_types = {str(parameter.type) for parameter in self.parameters}
        check_competing_risks_options(self, parameter_types, self.likelihood)
        check_count_options(self, parameter_types, self.likelihood, self.support)
        if self.likelihood == "hazard_poisson" and self.support == "free":
            raise ValueError("hazard_poisson has jumps at the event times only; remove support")
        if self.likelihood != "hazard_poisson" and self.mean_weight == "plug_in":
            raise ValueError("mean_weight applies only to the likelihood hazard_poisson")
        if isinstance(self.calibration, Bootstrap):
            resample_count = self.calibration.resamples
            if compute_critical_rank(resample_count, self.confidence) > resample_count:
                raise ValueError(
                    "the bootstrap needs at least confidence / (1 − confidence) resamples"
                )
        return self
