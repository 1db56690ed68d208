"""Result schemas that the nonparametric survival kinds share."""

from typing import Literal

from elengine.contract.disclosure import Aggregate
from elengine.contract.wire import Booleans, Integers, Number, Numbers, Record

EventType = Literal["event_of_interest", "competing", "any"]


class SurvivalCurve(Record):
    """One entry for each event time, with pointwise limits.

    Under left or interval censoring there is one for each stretch (after, time] in which the
    curve falls, and no counts or limits.
    """

    time: Aggregate[Numbers]
    after: Aggregate[Numbers | None] = None
    at_risk: Aggregate[Integers | None] = None
    events: Aggregate[Integers | None] = None
    competing_events: Aggregate[Integers | None] = None
    """With `competing_values`, those among `events`. The curve is then event-free survival."""
    survival: Aggregate[Numbers]
    lower: Aggregate[Numbers | None] = None
    upper: Aggregate[Numbers | None] = None
    std_error: Aggregate[Numbers | None] = None
    design_effect: Aggregate[Numbers | None] = None
    """Both are given only under a sandwich `covariance`."""


class IncidenceCurve(Record):
    """The cumulative incidence of one type of event at each of its times, with pointwise limits."""

    time: Aggregate[Numbers]
    at_risk: Aggregate[Integers]
    events: Aggregate[Integers]
    estimate: Aggregate[Numbers]
    lower: Aggregate[Numbers | None] = None
    upper: Aggregate[Numbers | None] = None
    """Both are null in an adjusted comparison."""
    interpolated: Aggregate[Booleans | None] = None
    """Whether a limit is interpolated between exact ones, as on a curve of over 200 points."""
    std_error: Aggregate[Numbers | None] = None
    design_effect: Aggregate[Numbers | None] = None
    """Both are given only under a sandwich `covariance`."""


class CountCurve(Record):
    """The mean cumulative count at each time of a recurrent event."""

    time: Aggregate[Numbers]
    estimate: Aggregate[Numbers]
    std_error: Aggregate[Numbers]


class CalibratedEstimate(Record):
    """How the likelihood ratio of an estimate was calibrated."""

    std_error: Aggregate[Number] = None
    """Under a sandwich `covariance`, except for a quantile."""
    design_effect: Aggregate[Number] = None
    """The sandwich variance over that of independent rows. It divides the statistic."""
    df: Aggregate[Number] = None
    """The denominator degrees of freedom of the F distribution; null for any other calibration."""


class FollowUp(Record):
    """What a drawing of the curve shows beside it."""

    start: Aggregate[float]
    end: Aggregate[float]
    censoring_times: Aggregate[Numbers]
    ticks: Aggregate[Numbers]
    """Round times, for the numbers at risk."""
    at_risk: Aggregate[Integers]
