"""Request schema for a `survival_curve` analysis."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from elengine.contract.fields import BoundedFloat, Probability
from elengine.contract.methods import CalibrationName
from elengine.contract.wire import Request
from elengine.core.ties import add_tie_tolerance
from elengine.families.survival.request import SurvivalAnalysis, check_start_time
from elengine.models.distribution.estimation import SupportChoice


class ResidualLifeRequest(Request):
    """The mean time left to those who outlast `at`, counted up to `horizon`."""

    at: BoundedFloat
    horizon: BoundedFloat | None = None

    @model_validator(mode="after")
    def _check_time_order(self) -> Self:
        if self.horizon is not None and self.horizon <= add_tie_tolerance(self.at):
            raise ValueError("horizon must be later than at")
        return self


class BandRequest(Request):
    """Limits that hold at all event times from `from` to `to` at once."""

    model_config = ConfigDict(serialize_by_alias=True)

    type: Literal["hall_wellner", "equal_precision"]
    start: BoundedFloat | None = Field(None, alias="from")
    to: BoundedFloat | None = None

    @model_validator(mode="after")
    def _check_time_order(self) -> Self:
        if self.start is not None and self.to is not None and self.start > self.to:
            raise ValueError("from must not be later than to")
        return self


class SurvivalCurveAnalysis(SurvivalAnalysis):
    """The survival curve of one sample, with empirical-likelihood limits."""

    kind: Literal["survival_curve"]
    start_time: BoundedFloat | None = None
    """Condition on survival to this time."""
    times: list[BoundedFloat] = Field([], max_length=1_000)
    """Times at which to give survival, its limits and the number at risk."""
    support: SupportChoice | None = None
    """Where mass may sit for `times`. By default, free for right-censored rows without delayed
    entry, and otherwise observed."""
    quantiles: list[Probability] = Field([0.5], max_length=100)
    """Fractions of subjects; each gives the time by which that fraction has had the event."""
    mean_residual_life: list[ResidualLifeRequest] = Field([], max_length=100)
    band: BandRequest | None = None
    calibration: CalibrationName = "f"
    """`f` corrects for few clusters under `corrected_sandwich`, and treats an unrestricted mean
    residual life like a mean. `chi_square` is the textbook method."""

    @model_validator(mode="after")
    def _check_start_time(self) -> Self:
        check_start_time(self.outcome, self.start_time)
        return self
