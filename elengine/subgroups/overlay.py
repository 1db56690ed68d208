"""Charts that overlay the curves of several subgroups."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from elengine.contract.results import NumbersAtRisk
from elengine.presentation.types import AtRiskCounts, Chart, Presentation


def build_overlay_charts(
    presentations: Mapping[str, Presentation], at_risk: Mapping[str, NumbersAtRisk | None], by: str
) -> Iterator[Chart]:
    """Yield, for each chart that all of `presentations` have, their first series together."""
    charts_by_title: dict[str, dict[str, Chart]] = {}
    for name, presentation in presentations.items():
        for plot in presentation.plots:
            if isinstance(plot, Chart) and plot.series:
                charts_by_title.setdefault(plot.title, {})[name] = plot
    for title, charts in charts_by_title.items():
        if len(charts) == len(presentations) > 1:
            yield replace(
                next(iter(charts.values())),
                title=f"{title}, by {by}",
                series=[replace(chart.series[0], label=name) for name, chart in charts.items()],
                at_risk=_merge_counts(charts, at_risk),
                y_range=max(
                    (chart.y_range for chart in charts.values() if chart.y_range), default=None
                ),
            )


def _merge_counts(
    charts: Mapping[str, Chart], at_risk: Mapping[str, NumbersAtRisk | None]
) -> AtRiskCounts | None:
    records = {name: record for name, record in at_risk.items() if record}
    if len(records) == len(charts):
        counts = {name: record.count.astype(float) for name, record in records.items()}
        return AtRiskCounts(next(iter(records.values())).time, counts)
    # Release 0.1.0 stored only each subgroup's own times, so a count at any other is unknown.
    tables = {name: chart.at_risk for name, chart in charts.items() if chart.at_risk}
    if len(tables) < len(charts):
        return None
    times = max((table.times for table in tables.values()), key=lambda times: times.max(initial=0))
    counts = {}
    for name, table in tables.items():
        known_counts = dict(zip(table.times, next(iter(table.counts.values())), strict=True))
        counts[name] = np.array([known_counts.get(time, np.nan) for time in times])
    return AtRiskCounts(times, counts)
