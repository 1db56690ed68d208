"""Result schema for a `comparison` analysis."""

from typing import Annotated, Literal

from elengine.analyses.comparison.adjustment_schemas import AdjustmentResult
from elengine.contract.disclosure import Aggregate, PatientLevel
from elengine.contract.methods import CalibrationMethod, CovarianceMethod
from elengine.contract.results import Interval, Reason, Result, Test
from elengine.contract.wire import Number, Record
from elengine.families.deletion import unit_results
from elengine.families.deletion.result import SENSITIVITY_TABLE_NAMES, Sensitivity
from elengine.families.survival.result import (
    CalibratedEstimate,
    CountCurve,
    EventType,
    FollowUp,
    IncidenceCurve,
    SurvivalCurve,
)
from elengine.models.distribution.estimation import SupportChoice


class ComparedParameter(Record):
    """A mean that follow-up cuts short is reported as a restricted mean."""

    type: Aggregate[str]
    at: Aggregate[float | None] = None
    horizon: Aggregate[float | None] = None
    of: Aggregate[str | None] = None
    probability: Aggregate[float | None] = None
    weight: Aggregate[str | None] = None
    event_type: Aggregate[EventType | None] = None
    """With `competing_values`: the event of interest, or the first event of `any` type."""


class GroupResult(CalibratedEstimate):
    """`log_rank`, `gray` and the win probability have no estimate for a single group."""

    group: Aggregate[str]
    size: Aggregate[int]
    effective_size: Aggregate[Number] = None
    """With `adjustment`: (Σw)²/Σw² of the group's weights."""
    events: Aggregate[int]
    """Over the whole follow-up. With `competing_values`, only the events of interest."""
    competing_events: Aggregate[int | None] = None
    expected_events: Aggregate[Number] = None
    """For a log-rank test or Gray's: the events expected if the groups do not differ."""
    at_risk: Aggregate[int | None]
    """At the parameter's time."""
    estimate: Aggregate[Number] = None
    estimate_range: Aggregate[Interval | None] = None
    """Under interval censoring, the values that fit equally well; the estimate is their middle."""
    interval: Aggregate[Interval | None] = None
    reason: Aggregate[Reason | None] = None
    conditional_on: Aggregate[float | None]
    curve: Aggregate[SurvivalCurve | None]
    """Up to any gap in follow-up. Null for recurrent events, which have a `count_curve`."""
    incidence_curve: Aggregate[IncidenceCurve | None] = None
    """With `competing_values`: that of the event of interest."""
    count_curve: Aggregate[CountCurve | None] = None
    follow_up: Aggregate[FollowUp | None]
    """Null for left- or interval-censored rows."""


class ContrastResult(CalibratedEstimate):
    """One group against the reference, with no adjustment for multiplicity."""

    group: Aggregate[str]
    estimate: Aggregate[Number]
    estimate_range: Aggregate[Interval | None] = None
    """Under interval censoring, the values that fit equally well; the estimate is their middle."""
    interval: Aggregate[Interval | None]
    statistic: Aggregate[Number]
    p_value: Aggregate[Number]
    reason: Aggregate[Reason | None]
    continuity_correction: Aggregate[Number] = None
    """For quantiles: what the interval and p-value add to the root of a positive `statistic`."""


DIAGNOSTIC_TABLE_NAMES = (
    *unit_results.ROW_TABLE_NAMES,
    *unit_results.SUBJECT_TABLE_NAMES,
    *unit_results.CLUSTER_TABLE_NAMES,
    *SENSITIVITY_TABLE_NAMES,
)


class ComparisonDiagnostics(unit_results.DeletionDiagnostics):
    """`parameters` are the groups of the contrasts, and `dfbeta` is exact."""

    sensitivity: Sensitivity | None = None


class ComparisonResult(Result):
    kind: Aggregate[Literal["comparison"]] = "comparison"
    parameter: Aggregate[ComparedParameter]
    horizon: Aggregate[float | None]
    """The time to which every group is restricted, if any."""
    support: Aggregate[SupportChoice]
    groups: Aggregate[list[GroupResult]]
    """The reference first, then the others in sorted order."""
    null: Aggregate[float]
    """The value that each contrast is tested against."""
    contrasts: Aggregate[list[ContrastResult]]
    test: Aggregate[Test]
    """For two groups, that of the contrast. For more, that all are equal."""
    test_statistic: Aggregate[Literal["empirical_likelihood", "score"]] = "empirical_likelihood"
    """`score` for Gray's test, and for a log-rank test of interval-censored rows or where a group
    has too few events for the likelihood ratio."""
    classical_test: Aggregate[Test | None] = None
    """For a log-rank test: the score test with the hypergeometric variance, referred to χ².
    Under a sandwich `covariance` it has that variance, and the reference of `test`. For Gray's
    test: `test` without any permutation."""
    calibration: Aggregate[CalibrationMethod | None] = None
    """Where the p-value of `test` comes from."""
    covariance: Aggregate[CovarianceMethod | None] = None
    design_effect: Aggregate[Number] = None
    """What divides the statistic of a log-rank `test` under a sandwich."""
    resamples: Aggregate[int | None] = None
    """The number of permutations drawn, if any."""
    adjustment: Aggregate[AdjustmentResult | None] = None
    """If it is present, `groups` and `contrasts` hold the adjusted values."""
    diagnostics: Annotated[
        ComparisonDiagnostics | None, PatientLevel(table_names=DIAGNOSTIC_TABLE_NAMES)
    ] = None
