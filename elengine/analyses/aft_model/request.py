"""Request schema for an `aft_model` analysis."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from elengine.contract.fields import Analysis, BoundedFloat, DurationOutcome, Formula, TimeOutcome
from elengine.contract.methods import CalibrationName
from elengine.families.deletion.request import OneStepDiagnosticsRequest
from elengine.models.aft.model import Method, ScoreForm

MEDIAN_PROBABILITY = 0.5


class AftModelAnalysis(Analysis):
    """A linear model for the (log) time, with no assumed distribution for its errors."""

    kind: Literal["aft_model"]
    outcome: DurationOutcome
    """Exact or right-censored, with no delayed entry."""
    covariates: Formula
    transform: Literal["log", "none"] = "log"
    """The transformation of the time. Under `log`, times must be positive."""
    method: Method = "gehan"
    """`gehan` and `log_rank` have no intercept."""
    probability: float = Field(MEDIAN_PROBABILITY, ge=1e-6, le=1 - 1e-6)
    """The quantile that the method `quantile` fits."""
    score_form: ScoreForm = "martingale"
    """The equations of `buckley_james`. `redistributed` gives emplik's (Zhou and Li 2008)."""
    null: list[BoundedFloat] | None = Field(None, max_length=10_000)
    """One value for each coefficient: a joint test."""
    intervals: bool = True
    """False skips each coefficient's interval and test, which take most of the time."""
    calibration: CalibrationName = "f"
    """`chi_square` is the textbook method: the χ² distribution, and Kaplan–Meier weights for
    `least_squares` and `quantile` however short the follow-up."""
    diagnostics: OneStepDiagnosticsRequest | None = None

    @field_validator("outcome")
    @classmethod
    def _reject_delayed_entry(cls, outcome: DurationOutcome) -> DurationOutcome:
        if isinstance(outcome, TimeOutcome) and outcome.entry is not None:
            raise ValueError(
                "aft_model cannot allow for delayed entry; use transformation_model, which can"
            )
        return outcome

    @model_validator(mode="after")
    def _check_method_options(self) -> Self:
        if self.probability != MEDIAN_PROBABILITY and self.method != "quantile":
            raise ValueError('probability needs "method": "quantile"')
        if self.score_form != "martingale" and self.method != "buckley_james":
            raise ValueError('score_form needs "method": "buckley_james"')
        return self
