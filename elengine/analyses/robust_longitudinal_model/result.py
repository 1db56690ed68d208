"""Result schema for a `robust_longitudinal_model` analysis."""

from typing import Annotated, Literal

from elengine.contract.disclosure import Aggregate, PatientLevel
from elengine.contract.results import Coefficient, Interval, Reason
from elengine.contract.wire import Integers, Number, Numbers, Record
from elengine.families.deletion.unit_results import (
    ROW_TABLE_NAMES,
    SUBJECT_TABLE_NAMES,
    DeletionDiagnostics,
)
from elengine.families.longitudinal.result import LongitudinalResult


class EmpiricalLikelihoodInference(Record):
    """Empirical likelihood with each subject as one observation."""

    interval: Aggregate[Interval]
    statistic: Aggregate[Number]
    """At zero, divided by the variance inflation of `corrected_sandwich`, and referred to F(1, df).
    Null, with a p-value of 0, if unattainable."""
    p_value: Aggregate[Number]
    reason: Aggregate[Reason | None] = None
    """Why a limit is null."""


class RobustCoefficient(Coefficient):
    empirical_likelihood: Aggregate[EmpiricalLikelihoodInference | None] = None


class KnotSearch(Record):
    """The numbers of interior knots that were fitted; the least criterion wins."""

    interior_knots: Aggregate[Integers]
    criterion: Aggregate[Numbers]
    """Null for an exact fit."""


class RobustLongitudinalModelResult(LongitudinalResult):
    kind: Aggregate[Literal["robust_longitudinal_model"]] = "robust_longitudinal_model"
    coefficients: Aggregate[list[RobustCoefficient]]
    interior_knots: Aggregate[int]
    knots: Aggregate[Numbers]
    """The interior ones."""
    knot_search: Aggregate[KnotSearch]
    objective: Aggregate[Number]
    """The minimised loss."""
    scale: Aggregate[Number]
    """Huber's scale of the errors."""
    bandwidth: Aggregate[Number]
    """The bandwidth of the density estimate behind a quantile's standard errors."""
    diagnostics: Annotated[
        DeletionDiagnostics | None, PatientLevel(table_names=ROW_TABLE_NAMES + SUBJECT_TABLE_NAMES)
    ] = None
