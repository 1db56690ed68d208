"""Index plots: one measure per row or subject, with the largest values labelled."""

import numpy as np

from elengine.core.arrays import IntArray
from elengine.inference.influence import find_largest_indices
from elengine.presentation.types import IndexPlot, ReferenceLine
from service.reports.plot_common import ALERT_COLOR, SERIES_COLORS, Canvas, PlotFigure, Scale

MAX_FLAGGED_LABELS, MAX_UNFLAGGED_LABELS, MAX_STEMS = 10, 5, 200
AXES_HEIGHT = 220


def draw_index_plot(plot: IndexPlot) -> PlotFigure:
    """Draw `plot`, labelling the largest flagged cases, or the largest if none is flagged."""
    has_stems = len(plot.values) <= MAX_STEMS
    y_scale = Scale.from_values(plot.values, [*plot.thresholds, *[0.0] * has_stems], margin=0.08)
    canvas = Canvas(Scale.from_values(plot.positions), y_scale, AXES_HEIGHT)
    flagged = np.zeros(len(plot.values), bool) if plot.flagged is None else plot.flagged
    _draw_cases(canvas, plot, (~flagged).nonzero()[0], SERIES_COLORS[0], is_square=False)
    _draw_cases(canvas, plot, flagged.nonzero()[0], ALERT_COLOR, is_square=True)
    for threshold in plot.thresholds:
        canvas.draw_reference_line(ReferenceLine("y", threshold))
    magnitudes = np.where(np.isfinite(plot.values), np.abs(plot.values), 0.0)
    if flagged.any():
        flagged_magnitudes = np.where(flagged, magnitudes, np.nan)
        labeled_indices = find_largest_indices(flagged_magnitudes)[:MAX_FLAGGED_LABELS]
        note = f"Orange squares are flagged ({flagged.sum():,} in all); the largest are named."
    else:
        labeled_indices = find_largest_indices(magnitudes)[:MAX_UNFLAGGED_LABELS]
        note = "The largest are named."
    labeled_indices = labeled_indices[magnitudes[labeled_indices] > 0]
    names = plot.positions if plot.names is None else plot.names
    canvas.label_points(
        [
            (plot.positions[index], plot.values[index], str(names[index]))
            for index in labeled_indices
        ],
    )
    markup = canvas.render(plot.x_label, plot.y_label, canvas.x_scale.compute_ticks(min_step=1))
    return PlotFigure(markup, note=note if len(labeled_indices) else "")


def _draw_cases(
    canvas: Canvas, plot: IndexPlot, case_indices: IntArray, color: str, is_square: bool
) -> None:
    x, y = plot.positions[case_indices] * 1.0, plot.values[case_indices]
    if len(plot.values) <= MAX_STEMS:
        canvas.draw_segments((x, x), (np.zeros(len(y)), y), color, 0.4)
    canvas.draw_points(x, y, color, is_square)
