"""Request schema for a `comparison` analysis."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from elengine.analyses.comparison.adjustment_schemas import AdjustmentRequest
from elengine.contract.fields import BoundedFloat, BoundsOutcome, Cell, Column
from elengine.contract.methods import CalibrationName
from elengine.contract.wire import Request
from elengine.families.deletion.request import SensitivityRequest
from elengine.families.survival.request import (
    OneSampleParameter,
    SurvivalAnalysis,
    check_competing_risks_options,
    check_count_options,
    check_start_time,
)
from elengine.models.comparison.log_rank import RankWeight
from elengine.models.distribution.estimation import SupportChoice
from elengine.models.estimands.single import LikelihoodName

ADJUSTABLE_PARAMETERS = (
    "survival",
    "restricted_mean",
    "cumulative_incidence",
    "restricted_mean_time_lost",
)


class LogRank(Request):
    """A test that the groups have the same hazard at all times."""

    type: Literal["log_rank"]
    weight: RankWeight = "log_rank"
    """`gehan` and `peto` give early events more weight."""


class Gray(Request):
    """A test that the groups have the same cumulative incidence. It needs `competing_values`."""

    type: Literal["gray"]


class WinProbability(Request):
    """The chance that a subject of the group outlasts one of the reference. A tie counts half."""

    type: Literal["win_probability"]


class ComparisonDiagnosticsRequest(Request):
    """Exact deletion of each cluster, if there are any; else of each subject, or each row."""

    sensitivity: SensitivityRequest | None = None


class ComparisonAnalysis(SurvivalAnalysis):
    """One parameter in each of several groups, each contrasted with a reference group."""

    kind: Literal["comparison"]
    group: Column
    reference: Cell | None = None
    """By default, the first level in sorted order."""
    parameter: Annotated[
        OneSampleParameter | LogRank | Gray | WinProbability, Field(discriminator="type")
    ]
    contrast: Literal["difference", "ratio"] = "difference"
    """Group minus, or over, reference."""
    null: BoundedFloat | None = None
    """By default 0 for a difference, 1 for a ratio, and 0.5 for the win probability."""
    likelihood: LikelihoodName = "distribution"
    support: SupportChoice | None = None
    """Where mass may sit. By default, free for survival and restricted means without delayed
    entry, and otherwise observed."""
    calibration: CalibrationName = "f"
    """The default corrects for small samples: F for an unrestricted mean and under
    `corrected_sandwich`, a continuity correction for quantiles, and a permutation for the log-rank
    test and Gray's if a group is small. `chi_square` is the textbook method."""
    start_time: BoundedFloat | None = None
    """Condition on survival to this time."""
    adjustment: AdjustmentRequest | None = None
    """Adjust two groups for covariates. `covariance` then defaults to `corrected_sandwich`."""
    diagnostics: ComparisonDiagnosticsRequest | None = None

    @property
    def deletes_by_refits(self) -> bool:
        """Whether deletion takes one refit for each unit, as no formula gives all at once."""
        return bool(self.sampling_fields or self.adjustment or self.is_count)

    @property
    def is_count(self) -> bool:
        return self.parameter.type == "mean_cumulative_count"

    @property
    def null_value(self) -> float:
        """The contrast's value under the null hypothesis: `null`, or its default."""
        if self.null is not None:
            return self.null
        return 0.5 if self.parameter.type == "win_probability" else float(self.contrast == "ratio")

    @model_validator(mode="after")
    def _check_option_compatibility(self) -> Self:
        check_start_time(self.outcome, self.start_time)
        check_competing_risks_options(self, {self.parameter.type}, self.likelihood)
        if isinstance(self.parameter, Gray) and getattr(self.outcome, "entry", None) is not None:
            raise ValueError(
                "gray takes no outcome.entry; remove it, or compare cumulative_incidence at a time"
            )
        check_count_options(self, {self.parameter.type}, self.likelihood, self.support)
        parameter_type, is_ratio = self.parameter.type, self.contrast == "ratio"
        is_hazard_parameter = parameter_type in (
            "cumulative_hazard",
            "hazard_integral",
            "log_rank",
            "mean_cumulative_count",
        )
        if self.likelihood == "hazard_poisson" and not is_hazard_parameter:
            raise ValueError("hazard_poisson compares only cumulative_hazard and hazard_integral")
        if is_ratio and parameter_type in ("log_rank", "gray", "win_probability"):
            raise ValueError(f"{parameter_type} has no ratio; remove contrast")
        if parameter_type in ("log_rank", "gray") and self.null:
            raise ValueError(f"{parameter_type} tests only that the groups are equal; remove null")
        if is_ratio and parameter_type == "quantile" and self.null_value <= 0:
            raise ValueError("the null for a ratio of quantiles must be positive")
        return self

    @model_validator(mode="after")
    def _check_diagnostics(self) -> Self:
        if self.diagnostics and isinstance(self.outcome, BoundsOutcome):
            raise ValueError("diagnostics cannot be used with a lower/upper outcome; remove them")
        if self.diagnostics and isinstance(self.parameter, LogRank | Gray):
            raise ValueError(
                f"diagnostics describe contrasts, and {self.parameter.type} has none; compare "
                "another parameter, or use transformation_model"
            )
        return self

    @model_validator(mode="after")
    def _check_adjustment(self) -> Self:
        if self.adjustment is None:
            return self
        if self.parameter.type not in ADJUSTABLE_PARAMETERS:
            raise ValueError(
                f"adjustment does not take the parameter {self.parameter.type}; use one of "
                f"{', '.join(ADJUSTABLE_PARAMETERS)}"
            )
        unsupported_options = {
            "outcome.entry": getattr(self.outcome, "entry", None) is not None,
            "a lower/upper outcome": isinstance(self.outcome, BoundsOutcome),
            "start_time": self.start_time is not None,
            "subject": self.subject is not None,
            "weights": self.weights is not None,
            "the covariance model_based": self.covariance == "model_based",
        }
        if names := [name for name, is_requested in unsupported_options.items() if is_requested]:
            raise ValueError(f"adjustment cannot be used with {' or '.join(names)}")
        return self
