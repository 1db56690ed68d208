"""Rendering of plots as inline SVG, with limits on their count and total size."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from elengine.presentation.types import BalancePlot, Chart, ForestPlot, FunnelPlot, Plot
from service.reports.balance_plots import draw_balance_plot
from service.reports.charts import SeriesStyles, draw_chart
from service.reports.forest_plots import draw_forest_plot
from service.reports.funnel_plots import draw_funnel_plot
from service.reports.index_plots import draw_index_plot
from service.reports.plot_common import LegendEntry, PlotFigure

MAX_PLOTS, MAX_PLOT_BYTES = 20, 2_000_000


@dataclass(frozen=True)
class RenderedPlot:
    """A plot as inline SVG, with the title, legend and caption for the template."""

    title: str
    markup: Markup
    legend: Sequence[LegendEntry]
    caption: str


def render_plots(
    plots: Sequence[Plot],
    max_bytes: int = MAX_PLOT_BYTES,
    series_styles: SeriesStyles | None = None,
) -> list[RenderedPlot]:
    """Render the leading `plots` that fit within `MAX_PLOTS` and `max_bytes`."""
    rendered_plots: list[RenderedPlot] = []
    total_bytes, series_styles = 0, series_styles or SeriesStyles()
    for plot in plots[:MAX_PLOTS]:
        plot_figure = _draw_plot(plot, series_styles)
        total_bytes += len(plot_figure.markup.encode())
        if total_bytes > max_bytes:
            break
        caption = f"{plot.caption} {plot_figure.note}".strip()
        rendered_plots.append(
            RenderedPlot(plot.title, Markup(plot_figure.markup), plot_figure.legend, caption)
        )
    return rendered_plots


def _draw_plot(plot: Plot, series_styles: SeriesStyles) -> PlotFigure:
    if isinstance(plot, Chart):
        return draw_chart(plot, series_styles)
    if isinstance(plot, FunnelPlot):
        return draw_funnel_plot(plot)
    if isinstance(plot, BalancePlot):
        return draw_balance_plot(plot)
    return draw_forest_plot(plot) if isinstance(plot, ForestPlot) else draw_index_plot(plot)
