"""Result schema for a `functional` analysis."""

from typing import Annotated, Literal

from elengine.contract.disclosure import Aggregate, PatientLevel
from elengine.contract.methods import CalibrationMethod, CovarianceMethod
from elengine.contract.results import InfluentialRow, Interval, Reason, Result, Test
from elengine.contract.wire import Integers, Number, NumberRows, Numbers, Record
from elengine.families.survival.result import CalibratedEstimate, CountCurve, EventType
from elengine.models.distribution.estimation import SupportChoice
from elengine.models.estimands.single import LikelihoodName
from elengine.models.hazard.parameters import MeanWeight


class ProfileCurve(Record):
    value: Aggregate[Numbers]
    statistic: Aggregate[Numbers]


class ParameterResult(CalibratedEstimate):
    type: Aggregate[str]
    at: Aggregate[float | None] = None
    horizon: Aggregate[float | None] = None
    of: Aggregate[str | None] = None
    probability: Aggregate[float | None] = None
    event_type: Aggregate[EventType | None] = None
    """With `competing_values`: the event of interest, or the first event of `any` type."""
    estimate: Aggregate[Number]
    estimate_range: Aggregate[Interval | None] = None
    """Under interval censoring, the values that fit equally well; the estimate is their middle."""
    interval: Aggregate[Interval | None]
    reason: Aggregate[Reason | None]
    critical_value: Aggregate[Number]
    """The value of the statistic at the limits of the interval."""
    support: Aggregate[SupportChoice]
    events: Aggregate[int]
    """Up to the parameter's time. With `competing_values`, only the events of interest."""
    competing_events: Aggregate[int | None] = None
    at_risk: Aggregate[int | None]
    conditional_on: Aggregate[float | None]
    floor: Aggregate[float | None]
    profile: Aggregate[ProfileCurve | None] = None


class Masses(Record):
    """The points that have mass. A censored tail's lies just past the largest time."""

    time: Numbers
    event_type: list[EventType] | None = None
    """With `competing_values`. A censored tail is of `any` type."""
    mass: Numbers
    mass_under_null: Numbers | None


class FunctionalCases(Record):
    row: Integers
    id: list[str] | None
    dfbeta: NumberRows
    """For each row, each estimate minus the estimate without the row."""
    empirical_cook_distance: Numbers


class FunctionalInfluentialRow(InfluentialRow):
    empirical_cook_distance: float


class FunctionalDiagnostics(Record):
    cases: FunctionalCases
    most_influential: list[FunctionalInfluentialRow]


class FunctionalResult(Result):
    kind: Aggregate[Literal["functional"]] = "functional"
    parameters: Aggregate[list[ParameterResult]]
    test: Aggregate[Test | None]
    likelihood: Aggregate[LikelihoodName]
    mean_weight: Aggregate[MeanWeight | None]
    """Where the Poisson likelihood served a mean."""
    log_likelihood: Aggregate[float]
    """The maximum, with no constants added."""
    conditional_on: Aggregate[float | None]
    """Every result is conditional on survival to this time."""
    floor: Aggregate[float | None]
    """The detection limit: smaller values count as this one."""
    solver: Aggregate[Literal["newton", "em"]]
    iterations: Aggregate[int]
    covariance: Aggregate[CovarianceMethod | None] = None
    calibration: Aggregate[CalibrationMethod | None] = None
    count_curve: Aggregate[CountCurve | None] = None
    distribution: Annotated[Masses | None, PatientLevel(table_names=("distribution",))] = None
    diagnostics: Annotated[
        FunctionalDiagnostics | None, PatientLevel(table_names=("cases", "most_influential"))
    ] = None
