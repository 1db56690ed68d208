"""Funnel plots: each provider's ratio against its expected count, inside control limits."""

import numpy as np

from elengine.presentation.types import FunnelPlot, ReferenceLine
from service.reports.plot_common import (
    ALERT_COLOR,
    DASH_PATTERNS,
    MUTED_COLOR,
    SERIES_COLORS,
    Canvas,
    LegendEntry,
    PlotFigure,
    Scale,
)

AXES_HEIGHT, MAX_LABELS, MARGIN_FACTOR = 320, 25, 1.08
# The limits diverge at small counts, so the points and the limits at their median set the view.
MIN_VIEW_RATIO = 1.1
UNFLAGGED_STYLE = LegendEntry("Not flagged", SERIES_COLORS[0], is_marker=True)
FLAGGED_STYLE = LegendEntry("Flagged", ALERT_COLOR, is_marker=True, is_square=True)


def draw_funnel_plot(plot: FunnelPlot) -> PlotFigure:
    """Draw `plot`, naming the flagged points that are furthest from 1."""
    outer_limits = plot.limits[-1]
    median_limit = np.interp(np.median(plot.expected), outer_limits.expected, outer_limits.upper)
    max_ratio = np.fmax(plot.ratios.max(), MIN_VIEW_RATIO * median_limit)
    x_scale = Scale.from_values([0, MARGIN_FACTOR * float(plot.expected.max())], margin=0)
    y_scale = Scale.from_values([0, MARGIN_FACTOR * max(max_ratio, 1)], margin=0.015)
    canvas, legend = Canvas(x_scale, y_scale, AXES_HEIGHT), []
    for limits, dashes in zip(plot.limits, (DASH_PATTERNS[1], ()), strict=True):
        legend.append(LegendEntry(limits.label, MUTED_COLOR, dashes))
        for values in (limits.lower, limits.upper):
            canvas.draw_line(limits.expected, values, legend[-1], 1.4)
    for mask, style in ((~plot.flagged, UNFLAGGED_STYLE), (plot.flagged, FLAGGED_STYLE)):
        if mask.any():
            legend.append(style)
        canvas.draw_points(plot.expected[mask], plot.ratios[mask], style.color, style.is_square, 7)
    canvas.draw_reference_line(ReferenceLine("y", 1.0))
    flagged_indices = plot.flagged.nonzero()[0]
    distances = np.abs(np.sqrt(plot.ratios[flagged_indices]) - 1)
    label_count = canvas.label_points(
        [
            (plot.expected[index], plot.ratios[index], plot.names[index])
            for index in flagged_indices[np.argsort(-distances)][:MAX_LABELS]
        ],
    )
    note = f"{label_count} of the {len(flagged_indices):,} flagged providers are named."
    return PlotFigure(
        canvas.render(plot.x_label, plot.y_label),
        legend,
        note * (label_count < len(flagged_indices)),
    )
