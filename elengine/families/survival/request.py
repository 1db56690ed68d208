"""The parameters and fields that the requests of the nonparametric survival kinds share."""

from typing import ClassVar, Literal, Self

from pydantic import model_validator

from elengine.contract.clustered import ClusteredAnalysis
from elengine.contract.fields import (
    COMPETING_RISKS_ADVICE,
    BoundedFloat,
    BoundsOutcome,
    Expression,
    Outcome,
    Probability,
    TimeOutcome,
)
from elengine.contract.methods import CovarianceName
from elengine.contract.wire import Request
from elengine.models.distribution.functionals import INCIDENCE_TYPES

# The types of parameter that need `competing_values`, and those that refuse it.
COMPETING_RISKS_TYPES = (*INCIDENCE_TYPES, "gray")
SINGLE_RISK_TYPES = ("cumulative_hazard", "hazard_integral", "log_rank", "win_probability")


class Mean(Request):
    """If the largest time, or over 30% of rows, are censored, it is restricted to that time."""

    type: Literal["mean"]


class RestrictedMean(Request):
    """The mean of min(t, horizon)."""

    type: Literal["restricted_mean"]
    horizon: BoundedFloat


class Survival(Request):
    """The probability that t > at."""

    type: Literal["survival"]
    at: BoundedFloat


class Expectation(Request):
    """The mean of an expression in t, such as exp(-t)."""

    type: Literal["expectation"]
    of: Expression


class Quantile(Request):
    """The first time by which this fraction of subjects has had the event."""

    type: Literal["quantile"]
    probability: Probability = 0.5


class CumulativeHazard(Request):
    """The sum of the hazard's jumps up to `at`. Under the distribution likelihood, −log S."""

    type: Literal["cumulative_hazard"]
    at: BoundedFloat


class HazardIntegral(Request):
    """The sum of the hazard's jumps, each weighted by an expression in t."""

    type: Literal["hazard_integral"]
    of: Expression
    horizon: BoundedFloat | None = None
    """Later jumps have no weight."""


class MeanCumulativeCount(Request):
    """The mean number of recurrent events that a subject has had by `at`. It needs `subject`."""

    type: Literal["mean_cumulative_count"]
    at: BoundedFloat


class CumulativeIncidence(Request):
    """The probability of the event of interest by `at`. It needs `competing_values`."""

    type: Literal["cumulative_incidence"]
    at: BoundedFloat


class RestrictedMeanTimeLost(Request):
    """The area under the cumulative incidence up to `horizon`. It needs `competing_values`."""

    type: Literal["restricted_mean_time_lost"]
    horizon: BoundedFloat


OneSampleParameter = (
    Mean
    | RestrictedMean
    | Survival
    | Expectation
    | Quantile
    | CumulativeHazard
    | HazardIntegral
    | MeanCumulativeCount
    | CumulativeIncidence
    | RestrictedMeanTimeLost
)


class SurvivalAnalysis(ClusteredAnalysis):
    """The fields of the kinds that estimate a distribution nonparametrically."""

    supports_competing_risks: ClassVar[bool] = True

    outcome: Outcome
    covariance: CovarianceName | None = None
    """A sandwich divides each likelihood ratio by its design effect. The default is
    `corrected_sandwich` with `cluster`, `sampling_weights` or a subject with two events, and
    otherwise `model_based`, which takes the rows to be independent."""

    @model_validator(mode="after")
    def _check_covariance(self) -> Self:
        if self.covariance == "model_based" and self.sampling_weights is not None:
            raise ValueError("sampling_weights need a sandwich; remove covariance")
        has_sandwich = self.covariance not in (None, "model_based")
        if isinstance(self.outcome, BoundsOutcome) and (self.sampling_fields or has_sandwich):
            field = next(iter(self.sampling_fields), "a sandwich covariance")
            raise ValueError(f"{field} cannot be used with a lower/upper outcome")
        return self


def check_count_options(
    spec: SurvivalAnalysis, parameter_types: set[str], likelihood: str, support: str | None
) -> None:
    """Raise `ValueError` if `mean_cumulative_count` is requested with options that it lacks."""
    if "mean_cumulative_count" not in parameter_types:
        return
    if spec.subject is None or not isinstance(spec.outcome, TimeOutcome):
        raise ValueError("mean_cumulative_count needs subject, and an outcome with time and event")
    if len(parameter_types) > 1:
        raise ValueError("mean_cumulative_count cannot be combined with other types of parameter")
    if likelihood == "hazard_binomial" or support == "free":
        raise ValueError(
            "mean_cumulative_count uses hazard_poisson at the event times; remove likelihood and "
            "support"
        )


def check_competing_risks_options(
    spec: SurvivalAnalysis, parameter_types: set[str], likelihood: str
) -> None:
    """Raise `ValueError` for a method that needs `competing_values`, or is undefined with it."""
    if not spec.has_competing_risks:
        if names := sorted(parameter_types.intersection(COMPETING_RISKS_TYPES)):
            raise ValueError(
                f"{names[0]} needs outcome.event.competing_values; write [] if no event competes"
            )
        return
    names = sorted(parameter_types.intersection(SINGLE_RISK_TYPES))
    if likelihood != "distribution" and "mean_cumulative_count" not in parameter_types:
        names.append(f"The likelihood {likelihood}")
    if names:
        raise ValueError(f"{names[0]} takes no competing_values. {COMPETING_RISKS_ADVICE}")


def get_event_type(
    spec: SurvivalAnalysis, parameter_type: str
) -> Literal["event_of_interest", "any"] | None:
    """Return the events that a parameter describes, or None without `competing_values`."""
    if not spec.has_competing_risks:
        return None
    is_specific = parameter_type in (*COMPETING_RISKS_TYPES, "mean_cumulative_count")
    return "event_of_interest" if is_specific else "any"


def check_start_time(outcome: Outcome, start_time: float | None) -> None:
    if start_time is not None and isinstance(outcome, BoundsOutcome):
        raise ValueError("start_time cannot be used with a lower/upper outcome")
