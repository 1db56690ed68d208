"""Results that describe a whole term of a formula."""

from elengine.contract.disclosure import Aggregate
from elengine.contract.results import Test
from elengine.contract.wire import Numbers, Record


class TermTest(Test):
    """Wald's test that every coefficient of `term` is zero."""

    term: Aggregate[str]


class SplineCurve(Record):
    """A spline's part of the linear predictor, relative to its variable's median.

    Factors that interact with it are at their reference level, or at 0.
    """

    term: Aggregate[str]
    value: Aggregate[Numbers]
    estimate: Aggregate[Numbers]
    lower: Aggregate[Numbers]
    upper: Aggregate[Numbers]
