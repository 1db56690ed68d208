"""Balance plots: each covariate's standardized difference before and after weighting."""

import numpy as np

from elengine.presentation.types import BalancePlot
from service.reports.forest_plots import (
    MAX_LABELED_ESTIMATES,
    ROW_HEIGHT,
    render_row,
    render_row_axis,
    render_row_marker,
    render_row_reference,
    render_row_segment,
)
from service.reports.plot_common import GRID_COLOR, SERIES_COLORS, LegendEntry, PlotFigure, Scale

LEGEND = (
    LegendEntry("Before weighting", SERIES_COLORS[1], is_marker=True, is_square=True),
    LegendEntry("After weighting", SERIES_COLORS[0], is_marker=True),
)


def draw_balance_plot(plot: BalancePlot) -> PlotFigure:
    """Draw the least balanced covariates of `plot`, one to a row."""
    order = np.argsort(-np.fmax(np.abs(plot.before), np.abs(plot.after)))[:MAX_LABELED_ESTIMATES]
    scale = Scale.from_values(plot.before, plot.after, [-plot.threshold, plot.threshold])
    band_start, band_stop = map(scale.to_percent, (-plot.threshold, plot.threshold))
    background = render_row_segment(band_start, band_stop, GRID_COLOR, ROW_HEIGHT)
    rows = []
    for index in order:
        shapes, values = render_row_reference(scale, 0), (plot.before[index], plot.after[index])
        for entry, value in zip(LEGEND, values, strict=True):
            if np.isfinite(value):
                shapes += render_row_marker(scale.to_percent(value), entry.color, entry.is_square)
        text = " → ".join(f"{value:z.2f}" if np.isfinite(value) else "–" for value in values)
        rows.append(render_row(plot.names[index], background + shapes, text.replace("-", "−")))
    note = f"The {len(order)} least balanced of {len(plot.names):,} terms are drawn."
    markup = "".join(rows) + render_row_axis(scale, plot.x_label)
    return PlotFigure(markup, LEGEND, note * (len(order) < len(plot.names)))
