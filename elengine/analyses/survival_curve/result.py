"""Result schema for a `survival_curve` analysis."""

from typing import Literal

from elengine.contract.disclosure import Aggregate
from elengine.contract.methods import CalibrationMethod, CovarianceMethod
from elengine.contract.results import Interval, Reason, Result
from elengine.contract.wire import Number, Numbers, Record
from elengine.families.survival.result import (
    CalibratedEstimate,
    FollowUp,
    IncidenceCurve,
    SurvivalCurve,
)

# The fields of `SurvivalAt` that hold each type's incidence.
INCIDENCE_NAMES = ("cumulative_incidence", "competing_incidence")


class CurveEstimate(CalibratedEstimate):
    estimate: Aggregate[Number]
    estimate_range: Aggregate[Interval | None]
    """Under interval censoring, the values that fit equally well; the estimate is their middle."""
    interval: Aggregate[Interval | None]
    reason: Aggregate[Reason | None]


class SurvivalAt(CurveEstimate):
    """With `competing_values`, the estimate is event-free survival."""

    time: Aggregate[float]
    at_risk: Aggregate[int]
    events: Aggregate[int]
    """Up to this time. With `competing_values`, only the events of interest."""
    competing_events: Aggregate[int | None] = None
    cumulative_incidence: Aggregate[CurveEstimate | None] = None
    competing_incidence: Aggregate[CurveEstimate | None] = None


class QuantileResult(CurveEstimate):
    probability: Aggregate[float]


class ResidualLife(CurveEstimate):
    at: Aggregate[float]
    horizon: Aggregate[float | None]
    """If none was asked for and censoring leaves the tail unknown, the largest time."""


class Band(Record):
    """A simultaneous band over the event times in its range with positive survival."""

    type: Aggregate[Literal["hall_wellner", "equal_precision"]]
    critical_value: Aggregate[Number]
    time: Aggregate[Numbers]
    lower: Aggregate[Numbers]
    upper: Aggregate[Numbers]
    reason: Aggregate[Reason | None] = None


class SurvivalCurveResult(Result):
    kind: Aggregate[Literal["survival_curve"]] = "survival_curve"
    curve: Aggregate[SurvivalCurve]
    incidence_curve: Aggregate[IncidenceCurve | None] = None
    competing_incidence_curve: Aggregate[IncidenceCurve | None] = None
    """Both are null without `competing_values`."""
    times: Aggregate[list[SurvivalAt]]
    quantiles: Aggregate[list[QuantileResult]]
    mean_residual_life: Aggregate[list[ResidualLife]]
    band: Aggregate[Band | None]
    median_follow_up: Aggregate[Number]
    """By the reverse Kaplan–Meier curve; null if that does not fall to one half."""
    follow_up: Aggregate[FollowUp | None]
    log_likelihood: Aggregate[float]
    """The maximum, with no constants added."""
    conditional_on: Aggregate[float | None]
    """Every result is conditional on survival to this time."""
    floor: Aggregate[float | None]
    """The detection limit, below which the curve is unknown."""
    covariance: Aggregate[CovarianceMethod | None] = None
    calibration: Aggregate[CalibrationMethod | None] = None
