"""The results of deleting sets of units. All of them are patient-level output."""

from typing import Literal

from elengine.contract.results import Interval
from elengine.contract.wire import Integers, Number, Numbers, Record

UnitName = Literal["row", "subject", "cluster"]
SENSITIVITY_TABLE_NAMES = ("sensitivity", "sensitivity_rows")


class DeletionPath(Record):
    """The refits of the search, from the full data onwards."""

    count: Integers
    estimate: Numbers
    lower: Numbers
    upper: Numbers


class SensitivitySet(Record):
    """A set of units, and the result of the same analysis without it. Null if none was found."""

    count: int | None = None
    """The number of units: an upper bound on the fewest that change the conclusion."""
    rows: Integers | None = None
    """All the units' rows, ascending. With `weights`, a row is listed once per deleted copy."""
    ids: list[str] | None = None
    """The subjects or clusters; or else each row's `id`, if the analysis has one."""
    estimate_without: Number = None
    interval_without: Interval | None = None
    p_value_without: Number = None
    reason: Literal["not_reached", "not_available"] | None = None
    """`not_available` if the full data give no p-value, or no sign, to change."""
    path: DeletionPath | None = None


class Sensitivity(Record):
    term: str
    unit: UnitName
    unit_count: int
    max_count: int
    """The most units that `max_fraction` allows."""
    significance: SensitivitySet
    """Moves the p-value across 1 − `confidence`, in whichever direction applies."""
    sign: SensitivitySet
    """Moves the estimate to the other side of its null value."""
