"""The result fields that the kinds for repeated measurements share."""

from typing import Annotated

from elengine.contract.disclosure import Aggregate, PatientLevel
from elengine.contract.methods import CovarianceMethod
from elengine.contract.results import NumbersAtRisk, Result
from elengine.contract.wire import Numbers, Record
from elengine.families.regression.term_results import SplineCurve, TermTest


class Curve(Record):
    """The time course of an average row, with pointwise limits."""

    time: Aggregate[Numbers]
    estimate: Aggregate[Numbers]
    std_error: Aggregate[Numbers]
    lower: Aggregate[Numbers]
    upper: Aggregate[Numbers]
    df: Aggregate[Numbers | None] = None
    """Of the t distribution behind each pair of limits; null for the normal distribution."""


class Traces(Record):
    """The measured values of a sample of the subjects, by subject and then by time."""

    subject: list[str]
    time: Numbers
    value: Numbers


class LongitudinalResult(Result):
    reference_levels: Aggregate[dict[str, str]] = {}
    """The level of each categorical factor that its other levels are compared with."""
    covariance: Aggregate[CovarianceMethod | None] = None
    curve: Aggregate[Curve]
    curve_grid: Aggregate[Curve]
    """The same curve at even steps over the whole time range, for drawing."""
    term_tests: Aggregate[list[TermTest]] = []
    spline_curves: Aggregate[list[SplineCurve]] = []
    subjects_remaining: Aggregate[NumbersAtRisk | None] = None
    """The subjects whose last visit is at or after each time. Null without `subject`."""
    traces: Annotated[Traces | None, PatientLevel()] = None
