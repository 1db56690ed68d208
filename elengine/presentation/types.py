"""A result's text, tables and plots as plain data, which the service renders as CSV and HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

from numpy.typing import NDArray

from elengine.core.arrays import BoolArray, FloatArray, IntArray

type Cells = Sequence[Any] | NDArray[Any]


class Caveat(str):
    """A finding that qualifies the others. A report shows it with the warnings."""


@dataclass(frozen=True)
class Estimate:
    """A primary estimate with its limits, as drawn in forest plots and scored in simulations."""

    label: str
    value: float | None
    lower: float | None
    upper: float | None
    # The time to which the data restrict a parameter that was requested without a horizon.
    data_horizon: float | None = None


@dataclass(frozen=True)
class Table:
    """Flat columns of equal length; None and NaN are empty cells. `name` is used in the URL."""

    name: str
    title: str
    columns: Mapping[str, Cells]
    caption: str = ""
    # False for long tables, such as one row per patient, which are available only as CSV.
    in_report: bool = True

    @property
    def row_count(self) -> int:
        return len(next(iter(self.columns.values()), ()))


@dataclass(frozen=True)
class Series:
    """Points of a chart. In `traces`, a NaN separates one subject's line from the next."""

    label: str
    x: FloatArray
    y: FloatArray
    style: Literal["line", "steps", "points", "traces"] = "line"
    lower: FloatArray | None = None
    upper: FloatArray | None = None
    # The x values of tick marks on the line, such as censoring times.
    marker_positions: FloatArray | None = None


@dataclass(frozen=True)
class ReferenceLine:
    """A straight reference line, such as a cut-off."""

    axis: Literal["x", "y", "diagonal"]
    value: float = 0.0
    label: str = ""


@dataclass(frozen=True)
class AtRiskCounts:
    """The numbers printed under a survival chart: for each series' label, one for each time."""

    times: FloatArray
    counts: Mapping[str, FloatArray]
    title: str = "Number at risk"


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    reference_lines: Sequence[ReferenceLine] = ()
    y_range: tuple[float, float] | None = None
    at_risk: AtRiskCounts | None = None
    caption: str = ""


@dataclass(frozen=True)
class ForestPlot:
    title: str
    x_label: str
    estimates: Sequence[Estimate]
    reference: float | None = None
    log_scale: bool = False
    caption: str = ""
    # The heading of each group of estimates, by the index of its first.
    headings: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class IndexPlot:
    """A plot of one measure per row or subject.

    The flagged points, or else the largest, are labelled by name.
    """

    title: str
    x_label: str
    y_label: str
    positions: IntArray
    values: FloatArray
    names: Sequence[str] | None = None
    flagged: BoolArray | None = None
    thresholds: Sequence[float] = ()
    caption: str = ""


@dataclass(frozen=True)
class FunnelLimits:
    """Control limits of a ratio, by expected count. NaN is no limit."""

    label: str
    expected: FloatArray
    lower: FloatArray
    upper: FloatArray


@dataclass(frozen=True)
class FunnelPlot:
    """At least one named ratio against its expected count, with warning and then alarm `limits`."""

    title: str
    x_label: str
    y_label: str
    expected: FloatArray
    ratios: FloatArray
    names: Sequence[str]
    flagged: BoolArray
    limits: Sequence[FunnelLimits]
    caption: str = ""


@dataclass(frozen=True)
class BalancePlot:
    """Each covariate's difference between groups, with the band within ±`threshold` shaded."""

    title: str
    x_label: str
    names: Sequence[str]
    before: FloatArray
    after: FloatArray
    threshold: float
    caption: str = ""


Plot = Chart | ForestPlot | IndexPlot | FunnelPlot | BalancePlot


@dataclass(frozen=True)
class Presentation:
    """All text is plain, never markup. `findings` and `method` are whole sentences."""

    title: str
    findings: Sequence[str]
    tables: Sequence[Table]
    plots: Sequence[Plot] = field(default_factory=list)
    method: Sequence[str] = field(default_factory=list)


def build_records_table(
    name: str,
    title: str,
    records: Sequence[Mapping[str, Any]],
    caption: str = "",
    empty_header: Sequence[str] = (),
) -> Table:
    """Build a short table from one mapping per row. A row may omit a column.

    Without `records`, the columns are those of `empty_header`.
    """
    column_names = dict.fromkeys(chain.from_iterable(records)) or empty_header
    columns = {
        column_name: [record.get(column_name) for record in records] for column_name in column_names
    }
    return Table(name, title, columns, caption)
