"""The request values and result fields that name a variance estimator or a calibration.

Results of release 0.1.0 lack these fields, and their `provenance.analysis` parses with the current
defaults. So a report reads the method from the result, where null means the textbook method.
"""

from typing import Literal

from elengine.contract.disclosure import Aggregate
from elengine.contract.wire import Number, Record
from elengine.inference.reference_distribution import ReferenceDistribution

# The values of the request fields `calibration` and `covariance`. A kind may take a subset.
CalibrationName = Literal["f", "chi_square"]
SandwichName = Literal["sandwich", "corrected_sandwich"]
CovarianceName = Literal["model_based", SandwichName]


class CovarianceMethod(Record):
    """The variance estimator behind the standard errors."""

    type: Aggregate[Literal[CovarianceName, "adjusted"]]
    df: Aggregate[Number] = None
    """The degrees of freedom of the t and F distributions. Null for the normal and χ²
    distributions, and where each estimate has its own `df`."""


class CalibrationMethod(Record):
    """The distribution that the likelihood ratio statistic is referred to."""

    type: Aggregate[Literal[CalibrationName, "bootstrap", "permutation"]]
    df: Aggregate[Number] = None
    """The denominator degrees of freedom of F. Null for the other types, and where each estimate
    has its own `df`."""

    @classmethod
    def from_reference(cls, reference: ReferenceDistribution) -> CalibrationMethod:
        if reference.is_chi_square:
            return cls(type="chi_square")
        return cls(type="f", df=reference.denominator_df)
