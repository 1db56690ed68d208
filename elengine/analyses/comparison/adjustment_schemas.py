"""The request and result schemas of a `comparison`'s `adjustment`."""

from elengine.contract.disclosure import Aggregate
from elengine.contract.fields import Formula
from elengine.contract.results import Interval
from elengine.contract.wire import Integers, Number, Numbers, Record, Request
from elengine.models.comparison.propensity import WeightingMethod

# A larger standardized difference is conventionally taken as imbalance.
IMBALANCE_THRESHOLD = 0.1


class AdjustmentRequest(Request):
    """Weight two groups by their propensity, so that they are alike in the covariates."""

    covariates: Formula
    """What is known of a patient before the group is decided."""
    method: WeightingMethod = "overlap"
    """`overlap` describes patients who could be in either group, and `inverse_probability` all."""


class PropensityCoefficient(Record):
    name: Aggregate[str]
    estimate: Aggregate[Number]


class CovariateBalance(Record):
    """The group's mean minus the reference's, in pooled unweighted standard deviations."""

    name: Aggregate[str]
    standardized_difference_before: Aggregate[Number]
    standardized_difference_after: Aggregate[Number]


class UnadjustedContrast(Record):
    """The contrast on the same rows without `adjustment`."""

    estimate: Aggregate[Number]
    interval: Aggregate[Interval | None]


class GroupHistogram(Record):
    group: Aggregate[str]
    counts: Aggregate[Integers]


class PropensityHistogram(Record):
    edges: Aggregate[Numbers]
    """Of 20 equal bins from 0 to 1."""
    groups: Aggregate[list[GroupHistogram]]


class AdjustmentResult(Record):
    method: Aggregate[WeightingMethod]
    coefficients: Aggregate[list[PropensityCoefficient]]
    """Of the log odds of being outside the reference group, with the intercept first."""
    balance: Aggregate[list[CovariateBalance]]
    unadjusted: Aggregate[UnadjustedContrast]
    propensity_histogram: Aggregate[PropensityHistogram]
