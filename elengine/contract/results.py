"""The result fields that the kinds share."""

from typing import Annotated, Any, Literal

from elengine.contract.disclosure import Aggregate, PatientLevel
from elengine.contract.warning_codes import WarningCode
from elengine.contract.wire import Integers, Number, Numbers, Record
from elengine.inference.reference_distribution import CHI_SQUARE, ReferenceDistribution

Reason = Literal[
    "not_reached", "past_follow_up", "no_events", "infinite", "unbounded", "not_available"
]


class Exclusion(Record):
    reason: Aggregate[str]
    count: Aggregate[int]
    rows: Annotated[list[int], PatientLevel()]
    """The first 20, counted from 1 over the data rows."""


class Sample(Record):
    """Row counts: rows_read = rows_used + the excluded rows."""

    rows_read: Aggregate[int]
    rows_used: Aggregate[int]
    size: Aggregate[int]
    """The total weight."""
    events: Aggregate[int | None] = None
    """With `competing_values`, only the events of interest."""
    competing_events: Aggregate[int | None] = None
    """Null without `competing_values`."""
    subjects: Aggregate[int]
    clusters: Aggregate[int | None] = None
    """The independent units, if the analysis has `subject`, `cluster` or `sampling_weights`."""
    smallest_group: Aggregate[int]
    """The fewest subjects in any group, stratum, level of a factor or of a two-valued covariate,
    or cell of an interaction; else in the whole. A weighted row counts once."""
    excluded: Aggregate[list[Exclusion]] = []


class AnalysisWarning(Record):
    """A warning that affects the interpretation of the result."""

    code: Aggregate[WarningCode]
    message: Aggregate[str]


class Provenance(Record):
    version: Aggregate[str]
    data_sha256: Aggregate[str | None]
    analysis: Aggregate[dict[str, Any]]
    """The specification, with every default filled in."""
    column_labels: Aggregate[dict[str, str]] = {}
    """The variable labels that the file gives the columns that were read."""


class NumbersAtRisk(Record):
    """How many are still followed at a few round times."""

    time: Aggregate[Numbers]
    count: Aggregate[Integers]


class Interval(Record):
    """A limit that the data do not determine is null."""

    lower: Aggregate[Number]
    upper: Aggregate[Number]

    @classmethod
    def from_limits(cls, limits: tuple[float | None, float | None]) -> Interval:
        return cls(lower=limits[0], upper=limits[1])


class Test(Record):
    """A null that no distribution on the data attains has a null statistic and a p-value of 0."""

    __test__ = False  # prevents collection by pytest

    statistic: Aggregate[Number]
    df: Aggregate[int]
    p_value: Aggregate[Number]
    denominator_df: Aggregate[Number] = None
    """Of the F distribution that gives the p-value; null for any other distribution."""

    @classmethod
    def from_chi_square(cls, statistic: float, df: int) -> Test:
        """Build a test from a `statistic` that may be infinite (infeasible null) or NaN."""
        return cls.from_reference(statistic, df, CHI_SQUARE)

    @classmethod
    def from_reference(cls, statistic: float, df: int, reference: ReferenceDistribution) -> Test:
        """Build a test that refers `statistic`, on the χ² scale, to `reference`."""
        return cls(
            statistic=statistic,
            df=df,
            p_value=reference.compute_p_value(statistic, df),
            denominator_df=reference.get_denominator_df(df),
        )


class Coefficient(Record):
    name: Aggregate[str]
    estimate: Aggregate[Number]
    std_error: Aggregate[Number]
    interval: Aggregate[Interval | None]
    statistic: Aggregate[Number]
    """On the χ² scale."""
    p_value: Aggregate[Number]
    reason: Aggregate[Reason | None] = None
    df: Aggregate[Number] = None
    """Of the t or F(1, df) distribution behind the interval and p-value; null for normal or χ²."""


class InfluentialRow(Record):
    row: int
    id: str | None
    estimates_without: list[Number]


class Result(Record):
    """What every result of a dataset holds.

    Output about single patients, such as `diagnostics`, `traces` and `distribution`, is null for a
    key without the scope `patients`.
    """

    kind: Aggregate[str]
    sample: Aggregate[Sample]
    warnings: Aggregate[list[AnalysisWarning]] = []
    provenance: Aggregate[Provenance | None] = None
