"""Result schema for a `provider_profile` analysis."""

from typing import Annotated, Literal

from elengine.contract.disclosure import Aggregate, MinimumCount, PatientLevel
from elengine.contract.results import Interval, Reason, Result
from elengine.contract.wire import Integers, Number, Numbers, Record
from elengine.families.regression.result import RatioCoefficient

Flag = Literal["high", "low", "none"]


class ProviderResult(Record):
    """If no events are expected, the ratio and all that follows from it are null."""

    provider: Aggregate[str]
    size: Aggregate[int]
    observed: Aggregate[int]
    expected: Aggregate[float]
    ratio: Aggregate[Number] = None
    interval: Aggregate[Interval | None] = None
    """It ignores overdispersion, so it may exclude 1 without a flag."""
    z_score: Aggregate[Number] = None
    p_value: Aggregate[Number] = None
    adjusted_p_value: Aggregate[Number] = None
    """Benjamini and Hochberg's."""
    flag: Aggregate[Flag] = "none"
    funnel_limits: Aggregate[Interval | None] = None
    """The ratios beyond which this provider is flagged. `lower` is null if no count is that low."""
    reason: Aggregate[Reason | None] = None


class FunnelCurve(Record):
    """The limits of the ratio at the two-sided significance `level`, by expected events."""

    level: Aggregate[float]
    expected: Aggregate[Numbers]
    lower: Aggregate[Numbers]
    upper: Aggregate[Numbers]


class FlagDiagnostics(Record):
    provider: str
    decisive_rows: Integers
    """The rows each of which alone removes the flag, with the model held fixed."""
    decisive_ids: list[str] | None
    deletion_count: int
    """How many rows must go, the most extreme first, with the model held fixed."""
    deletion_rows: Integers
    deletion_ids: list[str] | None
    confirmed: bool | None
    """Whether a full rerun without `deletion_rows` removes the flag. Null if the model cannot be
    fitted without them, or past the limit on reruns."""


class ProviderDiagnostics(Record):
    note: str
    """How the rows were found."""
    providers: list[FlagDiagnostics]
    """One entry for each flagged provider."""


class ProviderProfileResult(Result):
    kind: Aggregate[Literal["provider_profile"]] = "provider_profile"
    coefficients: Aggregate[list[RatioCoefficient]]
    """Of the Cox model stratified by provider, with Wald intervals."""
    reference_levels: Aggregate[dict[str, str]]
    overdispersion: Aggregate[float]
    """The φ behind the p-values, flags and funnel limits."""
    p_value_threshold: Aggregate[float]
    """A provider is flagged if its `p_value` is at most this."""
    providers: Annotated[Aggregate[list[ProviderResult]], MinimumCount("size")]
    """In sorted order. A key without `patients` does not get those under the minimum count."""
    funnel: Aggregate[list[FunnelCurve]]
    """At 0.05, then at `p_value_threshold`."""
    diagnostics: Annotated[
        ProviderDiagnostics | None, PatientLevel(table_names=("flag_diagnostics", "cases"))
    ] = None
