"""Charts of lines, steps, points and traces, with an optional at-risk table below."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import escape

from elengine.core.arrays import FloatArray
from elengine.presentation.types import AtRiskCounts, Chart, Series
from service.reports import downsampling
from service.reports.plot_common import (
    DASH_PATTERNS,
    POINT_GRID,
    SERIES_COLORS,
    TEXT_COLOR,
    Canvas,
    LegendEntry,
    PlotFigure,
    Scale,
    format_text,
    truncate_middle,
)

TRACE_COLOR = "#8894a2"
MAX_SERIES = 12
# More confidence bands than this would obscure each other.
MAX_BANDS = 4
MAX_TRACES, MAX_TRACE_POINTS, MAX_MARKS, MAX_AT_RISK_TIMES = 150, 6_000, 200, 9
# The number of bins for downsampling a single line. Several lines divide them.
LINE_BIN_COUNT = 600
AXES_HEIGHT, MARK_HEIGHT = 270, 8


class SeriesStyles:
    """Assigns colours and dashes, so that a group's curve has the same in each chart of a page."""

    def __init__(self) -> None:
        self._index_by_group: dict[str, int] = {}

    def assign_styles(self, all_series: Sequence[Series]) -> list[LegendEntry]:
        """Return the legend entry of each of `all_series`, which are those of one chart."""
        if len(all_series) < 2 or any(series.style != "steps" for series in all_series):
            return [
                _build_legend_entry(series, all_series[:index])
                for index, series in enumerate(all_series)
            ]
        # A subgroup's label is "column = level", and a compared group's is the level.
        groups = [series.label.rpartition(" = ")[2] for series in all_series]
        reserved_indices = {self._index_by_group.get(group) for group in groups}
        free_indices = (index for index in range(2 * len(groups)) if index not in reserved_indices)
        indices: list[int] = []
        for group in groups:
            index = self._index_by_group.get(group)
            indices.append(next(free_indices) if index is None or index in indices else index)
            self._index_by_group.setdefault(group, indices[-1])
        return [
            LegendEntry(series.label, _get_color(index), _get_dashes(index))
            for series, index in zip(all_series, indices, strict=True)
        ]


def draw_chart(chart: Chart, series_styles: SeriesStyles) -> PlotFigure:
    """Draw up to `MAX_SERIES` series of `chart`, with its reference lines and at-risk table."""
    visible_series = chart.series[:MAX_SERIES]
    styles = series_styles.assign_styles(visible_series)
    show_bands = sum(series.lower is not None for series in visible_series) <= MAX_BANDS
    canvas = _create_canvas(chart, visible_series, show_bands)
    notes = [] if show_bands else ["With so many curves, their limits are left to the tables."]
    if len(visible_series) < len(chart.series):
        notes.append(f"The first {len(visible_series)} of {len(chart.series):,} series are drawn.")
    for series, style in zip(visible_series, styles, strict=True):
        if series.style == "traces":
            notes += _draw_traces(canvas, series, style)
        elif series.style == "points":
            _draw_points(canvas, series, style)
        else:
            _draw_line(canvas, series, style, LINE_BIN_COUNT // min(len(styles), 3), show_bands)
    for reference_line in chart.reference_lines:
        canvas.draw_reference_line(reference_line)
    ticks, footer = None, ""
    if chart.at_risk:
        stride = -(-len(chart.at_risk.times) // MAX_AT_RISK_TIMES) or 1
        ticks, colors = chart.at_risk.times[::stride], {item.label: item.color for item in styles}
        footer = _render_at_risk(canvas.x_scale, chart.at_risk, stride, colors)
    return PlotFigure(
        canvas.render(chart.x_label, chart.y_label, ticks, footer=footer),
        [style for style in styles if style.label and len(styles) > 1],
        " ".join(dict.fromkeys(notes)),
    )


def _build_legend_entry(series: Series, previous_series: Sequence[Series]) -> LegendEntry:
    """Return the legend entry for `series`, with the next style after `previous_series`."""
    if series.style == "traces":
        return LegendEntry(series.label, TRACE_COLOR)
    color = _get_color(sum(previous.style != "traces" for previous in previous_series))
    if series.style == "points":
        return LegendEntry(series.label, color, is_marker=True)
    line_count = sum(previous.style in ("line", "steps") for previous in previous_series)
    return LegendEntry(series.label, color, _get_dashes(line_count))


def _get_color(index: int) -> str:
    return SERIES_COLORS[index % len(SERIES_COLORS)]


def _get_dashes(index: int) -> Sequence[float]:
    return DASH_PATTERNS[index % len(DASH_PATTERNS)]


def _create_canvas(chart: Chart, visible_series: Sequence[Series], show_bands: bool) -> Canvas:
    x_scale = Scale.from_values(
        *(series.x for series in visible_series),
        [line.value for line in chart.reference_lines if line.axis == "x"],
        chart.at_risk.times if chart.at_risk else [],
    )
    if chart.y_range and chart.y_range[0] < chart.y_range[1]:
        return Canvas(x_scale, Scale.from_values(chart.y_range, margin=0.02), AXES_HEIGHT)
    y_scale = Scale.from_values(
        *(series.y for series in visible_series),
        *(
            limits
            for series in visible_series
            for limits in (series.lower, series.upper)
            if limits is not None and (show_bands or series.style == "points")
        ),
        [line.value for line in chart.reference_lines if line.axis == "y"],
    )
    return Canvas(x_scale, y_scale, AXES_HEIGHT)


def _draw_line(
    canvas: Canvas, series: Series, style: LegendEntry, bin_count: int, show_bands: bool
) -> None:
    x_indices = y_indices = downsampling.downsample_line(series.x, series.y, bin_count)
    if series.style == "steps":
        x_indices, y_indices = x_indices.repeat(2)[1:], y_indices.repeat(2)[:-1]
    x = series.x[x_indices]
    if show_bands and series.lower is not None and series.upper is not None:
        canvas.draw_band(x, series.lower[y_indices], series.upper[y_indices], style.color)
    canvas.draw_line(x, series.y[y_indices], style)
    if len(x) == 1:
        canvas.draw_points(series.x, series.y, style.color)
    if series.marker_positions is not None and len(series.marker_positions) and len(x):
        _draw_marks(canvas, series, series.marker_positions, style.color)


def _draw_marks(canvas: Canvas, series: Series, marks: FloatArray, color: str) -> None:
    marks = marks[downsampling.downsample_scatter(marks, np.zeros(len(marks)), MAX_MARKS, 1)]
    if series.style == "steps":
        y = series.y[(np.searchsorted(series.x, marks, "right") - 1).clip(0)]
    else:
        y = np.interp(marks, series.x, series.y)
    half_height = (canvas.y_scale.stop - canvas.y_scale.start) * MARK_HEIGHT / AXES_HEIGHT / 2
    canvas.draw_segments((marks, marks), (y - half_height, y + half_height), color, 0.7)


def _draw_points(canvas: Canvas, series: Series, style: LegendEntry) -> None:
    indices = downsampling.downsample_scatter(series.x, series.y, *POINT_GRID)
    x = series.x[indices]
    if series.lower is not None and series.upper is not None:
        limits = series.lower[indices], series.upper[indices]
        canvas.draw_segments((x, x), limits, style.color, 0.6)
    canvas.draw_points(x, series.y[indices], style.color)


def _draw_traces(canvas: Canvas, series: Series, style: LegendEntry) -> list[str]:
    indices = downsampling.downsample_traces(series.x, series.y, MAX_TRACES, MAX_TRACE_POINTS)
    canvas.draw_line(series.x[indices], series.y[indices], style, 1, 0.45)
    # A subject with one observation has no line segment, so it needs a marker.
    canvas.draw_points(series.x[indices], series.y[indices], style.color, size=2)
    is_downsampled = len(indices) < len(series.x)
    return ["An evenly spaced sample of the individual lines is drawn."] if is_downsampled else []


def _render_at_risk(
    scale: Scale, at_risk: AtRiskCounts, stride: int, colors_by_label: Mapping[str, str]
) -> str:
    parts = [f'<p class="at-risk"><b>{escape(at_risk.title)}</b></p>']
    for label, counts in list(at_risk.counts.items())[:MAX_SERIES]:
        color = colors_by_label.get(label, TEXT_COLOR)
        if len(at_risk.counts) > 1:
            name = escape(truncate_middle(label, 120))
            parts.append(f'<p class="at-risk" style="color:{color}">{name}</p>')
        texts = "".join(
            format_text(f"{count:,.0f}", scale.to_percent(time), "12", color)
            for time, count in zip(at_risk.times[::stride], counts[::stride], strict=True)
            if np.isfinite(count)
        )
        parts.append(f'<svg height="17">{texts}</svg>')
    return "".join(parts)
