"""Forest plots: one labelled row per estimate, or a ranking if there are too many to label."""

import numpy as np
from markupsafe import escape

from elengine.core.arrays import FloatArray
from elengine.presentation.formatting import format_compact_estimate
from elengine.presentation.types import ForestPlot, ReferenceLine
from service.reports.plot_common import (
    MUTED_COLOR,
    SERIES_COLORS,
    Canvas,
    PlotFigure,
    Scale,
    render_x_axis,
    truncate_middle,
)

MAX_LABELED_ESTIMATES, MAX_RANKED_ESTIMATES = 40, 300
ROW_HEIGHT, RANKING_HEIGHT, MAX_LABEL_LENGTH = 24, 300, 200
# A limit beyond this magnitude is drawn as unbounded.
MAX_MAGNITUDE = 1e100
COLOR = SERIES_COLORS[0]


def draw_forest_plot(forest: ForestPlot) -> PlotFigure:
    """Draw the estimates and confidence intervals of `forest`."""
    intervals = np.array(
        [(estimate.value, estimate.lower, estimate.upper) for estimate in forest.estimates], float
    ).reshape(-1, 3)
    intervals[
        (np.abs(intervals) > MAX_MAGNITUDE) | (forest.log_scale & (intervals < 1 / MAX_MAGNITUDE))
    ] = np.nan
    references = [] if forest.reference is None else [forest.reference]
    scale = Scale.from_values(intervals, references, is_log=forest.log_scale)
    if len(intervals) > MAX_LABELED_ESTIMATES and not forest.headings:
        return _draw_ranking(forest, intervals, scale)
    reference_line = "".join(render_row_reference(scale, value) for value in references)
    rows = []
    for index, (estimate, interval) in enumerate(zip(forest.estimates, intervals, strict=True)):
        if heading := forest.headings.get(index):
            rows.append(f"<h4>{escape(truncate_middle(heading, 2 * MAX_LABEL_LENGTH))}</h4>")
        shapes = reference_line + _render_interval(scale, *interval)
        rows.append(render_row(estimate.label, shapes, format_compact_estimate(estimate)))
    has_arrow = (np.isnan(intervals[:, 1]) != np.isnan(intervals[:, 2])).any()
    note = "An arrow marks an interval with no limit on that side." if has_arrow else ""
    return PlotFigure("".join(rows) + render_row_axis(scale, forest.x_label), note=note)


def render_row(label: str, shapes: str, value_text: str) -> str:
    """Return one labelled row. The vertical middle of the SVG `shapes` is at 50%."""
    return (
        f'<div class="row"><span>{escape(truncate_middle(label, MAX_LABEL_LENGTH))}</span>'
        f'<div><svg height="{ROW_HEIGHT}">{shapes}</svg></div>'
        f'<span class="n">{escape(value_text)}</span></div>'
    )


def render_row_axis(scale: Scale, label: str) -> str:
    return f'<div class="row axis"><span></span><div>{render_x_axis(scale, label)}</div></div>'


def render_row_reference(scale: Scale, value: float) -> str:
    x = scale.to_percent(value)
    return f'<line x1="{x}" x2="{x}" y2="100%" stroke="{MUTED_COLOR}" stroke-dasharray="4 2"/>'


def render_row_segment(start: str, stop: str, color: str, width: int) -> str:
    return (
        f'<line x1="{start}" x2="{stop}" y1="50%" y2="50%" stroke="{color}" '
        f'stroke-width="{width}"/>'
    )


def render_row_marker(x: str, color: str, is_square: bool) -> str:
    return (
        f'<rect x="{x}" y="50%" width="8" height="8" rx="{0 if is_square else 4}" '
        f'transform="translate(-4 -4)" fill="{color}"/>'
    )


def _render_interval(scale: Scale, value: float, lower: float, upper: float) -> str:
    """Return an interval and its estimate. An unbounded side ends in an arrow at the edge."""
    shapes = ""
    if not (np.isnan(lower) and np.isnan(upper)):
        ends = []
        for limit, edge, arrow_length in ((lower, "0%", 7), (upper, "100%", -7)):
            ends.append(edge if np.isnan(limit) else scale.to_percent(limit))
            if np.isnan(limit):
                path = f'<path d="M0 0l{arrow_length} -4v8z" fill="{COLOR}"/>'
                shapes += f'<svg x="{edge}" y="50%" overflow="visible">{path}</svg>'
        shapes += render_row_segment(ends[0], ends[1], COLOR, 2)
    if not np.isnan(value):
        shapes += render_row_marker(scale.to_percent(value), COLOR, is_square=True)
    return shapes


def _draw_ranking(forest: ForestPlot, intervals: FloatArray, scale: Scale) -> PlotFigure:
    intervals, note = _rank_estimates(intervals)
    values, lower, upper = scale.to_fractions(intervals).T
    ranks = -np.arange(len(values), dtype=float)
    canvas = Canvas(Scale(0, 1), Scale.from_values(ranks), RANKING_HEIGHT)
    has_limit = ~(np.isnan(lower) & np.isnan(upper))
    ends = np.nan_to_num(lower, nan=0)[has_limit], np.nan_to_num(upper, nan=1)[has_limit]
    canvas.draw_segments(ends, (ranks[has_limit], ranks[has_limit]), COLOR, 0.4)
    canvas.draw_points(values, ranks, COLOR, size=3)
    if forest.reference is not None:
        canvas.draw_reference_line(ReferenceLine("x", float(scale.to_fractions(forest.reference))))
    canvas.x_scale = scale  # the layers are in fractions, and the axis is in values
    markup = canvas.render(forest.x_label, "In order of the estimate", has_y_ticks=False)
    return PlotFigure(markup, note=note)


def _rank_estimates(intervals: FloatArray) -> tuple[FloatArray, str]:
    """Return up to `MAX_RANKED_ESTIMATES` evenly ranked rows of `intervals`, and a note."""
    defined_intervals = intervals[~np.isnan(intervals[:, 0])]
    note = f"The {len(defined_intervals):,} estimates are too many to name, so they are ranked"
    rank_count = min(len(defined_intervals), MAX_RANKED_ESTIMATES)
    ranks = np.linspace(0, len(defined_intervals) - 1, rank_count).round().astype(int)
    if len(ranks) < len(defined_intervals):
        note += f"; {len(ranks)} evenly spaced ranks are drawn"
    if len(defined_intervals) < len(intervals):
        note += f"; {len(intervals) - len(defined_intervals):,} more are not determined"
    caveat = "Among so many, some lie far out by chance alone."
    order = np.argsort(defined_intervals[:, 0], kind="stable")
    return defined_intervals[order[ranks]], f"{note}. {caveat}"
