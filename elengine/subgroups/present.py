"""The presentation of an analysis with `by`: tables and forest plots across its subgroups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from elengine.contract.fields import Analysis
from elengine.contract.results import NumbersAtRisk, Result
from elengine.presentation.formatting import format_number, format_percent
from elengine.presentation.labels import get_column_label
from elengine.presentation.terms import is_spline_coefficient
from elengine.presentation.types import (
    Cells,
    Estimate,
    ForestPlot,
    Presentation,
    Table,
    build_records_table,
)
from elengine.registry import KINDS
from elengine.subgroups.comparability import UNEQUAL_HORIZONS_WARNING, has_unequal_horizons
from elengine.subgroups.overlay import build_overlay_charts
from elengine.subgroups.run import MAX_DETAILED_SUBGROUPS, SubgroupResult, Subgroups


@dataclass(frozen=True)
class PresentedSubgroup:
    """A subgroup that has a result."""

    key: Mapping[str, str]
    result: Result
    presentation: Presentation
    at_risk: NumbersAtRisk | None

    @property
    def name(self) -> str:
        return ", ".join(
            f"{get_column_label(column)} = {label}" for column, label in self.key.items()
        )


def present_subgroups(analysis: Analysis, result: Subgroups[Result]) -> Presentation:
    """Return the findings, concatenated tables and forest plots of all the subgroups."""
    subgroups = list(_present_successful_subgroups(analysis, result))
    detailed_subgroups = subgroups if len(subgroups) <= MAX_DETAILED_SUBGROUPS else []
    title = subgroups[0].presentation.title if subgroups else "Results"
    by_label = " and ".join(analysis.by or [])
    findings = [
        type(finding)(f"{subgroup.name}: {finding}")  # a `Caveat` stays one
        for subgroup in detailed_subgroups
        for finding in subgroup.presentation.findings
    ]
    if has_unequal_horizons(subgroup.result for subgroup in subgroups):
        findings.insert(0, UNEQUAL_HORIZONS_WARNING.message)
    forest_plots = list(_build_forest_plots(analysis, subgroups))
    if not detailed_subgroups:
        findings += filter(None, map(_describe_range, forest_plots[:MAX_DETAILED_SUBGROUPS]))
    subgroup_plots = [
        replace(plot, title=f"{plot.title} ({subgroup.name})")
        for subgroup in detailed_subgroups
        for plot in subgroup.presentation.plots
    ]
    overlaid_subgroups = detailed_subgroups if KINDS[analysis.kind].count_at_shared_times else []
    overlay_charts = build_overlay_charts(
        {subgroup.name: subgroup.presentation for subgroup in overlaid_subgroups},
        {subgroup.name: subgroup.at_risk for subgroup in overlaid_subgroups},
        by_label,
    )
    return Presentation(
        title=f"{title}, by {by_label}",
        findings=[_describe_overview(by_label, len(result.subgroups), len(subgroups)), *findings],
        tables=[*_concatenate_tables(subgroups), _build_subgroups_table(result.subgroups)],
        plots=[*overlay_charts, *forest_plots, *subgroup_plots],
        method=list(
            dict.fromkeys(
                paragraph for subgroup in subgroups for paragraph in subgroup.presentation.method
            )
        ),
    )


def list_subgroup_table_names(analysis: Analysis, result: Subgroups[Result]) -> list[str]:
    names = (
        table.name
        for subgroup in _present_successful_subgroups(analysis, result)
        for table in subgroup.presentation.tables
    )
    return [*dict.fromkeys(names), "subgroups"]


def describe_subgroup_warnings(result: Subgroups[Result]) -> Iterator[str]:
    """Yield each distinct warning or failure once, with the subgroups that it concerns."""
    keys_by_message: dict[str, list[Mapping[str, str]]] = {}
    include_details = (
        sum(entry.result is None for entry in result.subgroups) <= MAX_DETAILED_SUBGROUPS
    )
    for entry in result.subgroups:
        if entry.error:
            reason = entry.error.detail if include_details else f"{entry.error.title}."
            keys_by_message.setdefault(f"There is no result. {reason}", []).append(entry.key)
        for warning in entry.result.warnings if entry.result else []:
            keys_by_message.setdefault(warning.message, []).append(entry.key)
    for message, keys in sorted(keys_by_message.items(), key=lambda item: -len(item[1])):
        if len(keys) > MAX_DETAILED_SUBGROUPS:
            yield f"In {len(keys):,} subgroups: {message}"
        else:
            names = "; ".join(", ".join(key.values()) for key in keys)
            yield f"In subgroup{'s' * (len(keys) > 1)} {names}: {message}"


def _present_successful_subgroups(
    analysis: Analysis, result: Subgroups[Result]
) -> Iterator[PresentedSubgroup]:
    present_result = KINDS[analysis.kind].present_result
    for entry in result.subgroups:
        if entry.result is not None:
            yield PresentedSubgroup(
                entry.key, entry.result, present_result(analysis, entry.result), entry.at_risk
            )


def _describe_overview(by_label: str, subgroup_count: int, success_count: int) -> str:
    if subgroup_count == 1:
        return f"The rows have only one value of {by_label}, so there is one subgroup."
    success_clause = (
        "" if success_count == subgroup_count else f", of which {success_count:,} gave a result"
    )
    return (
        f"The rows were split by {by_label} into {subgroup_count:,} "
        f"subgroups{success_clause}. Each was analysed "
        "alone: nothing here tests whether they differ."
    )


def _build_subgroups_table(entries: Sequence[SubgroupResult[Result]]) -> Table:
    table = build_records_table(
        "subgroups", "The subgroups", [_build_summary_row(entry) for entry in entries]
    )
    keys = {column: [entry.key[column] for entry in entries] for column in entries[0].key}
    return replace(table, columns=_prepend_key_columns(keys, table.columns))


def _build_summary_row(entry: SubgroupResult[Result]) -> dict[str, Any]:
    sample = entry.result.sample if entry.result else None
    count_fields = ("rows_read", "rows_used", "size", "events", "subjects")
    codes = [warning.code for warning in entry.result.warnings] if entry.result else []
    return {name: getattr(sample, name, None) for name in count_fields} | {
        "warnings": " ".join(codes) or None,
        "error": entry.error and entry.error.code,
        "error_detail": entry.error and entry.error.detail,
    }


def _concatenate_tables(subgroups: Sequence[PresentedSubgroup]) -> Iterator[Table]:
    tables_by_name: dict[str, list[tuple[PresentedSubgroup, Table]]] = {}
    for subgroup in subgroups:
        for table in subgroup.presentation.tables:
            tables_by_name.setdefault(table.name, []).append((subgroup, table))
    for group in tables_by_name.values():
        sources, tables = zip(*group, strict=True)
        lengths = [table.row_count for table in tables]
        keys = {
            column: np.array([source.key[column] for source in sources], object).repeat(lengths)
            for column in sources[0].key
        }
        column_names = dict.fromkeys(
            column_name for table in tables for column_name in table.columns
        )
        columns = {
            column_name: _concatenate_column(tables, column_name) for column_name in column_names
        }
        # A caption that quotes one subgroup's values does not apply to the others.
        caption = tables[0].caption if len({table.caption for table in tables}) == 1 else ""
        yield replace(tables[0], columns=_prepend_key_columns(keys, columns), caption=caption)


def _concatenate_column(tables: Sequence[Table], column_name: str) -> Cells:
    chunks = [table.columns.get(column_name, [None] * table.row_count) for table in tables]
    if all(isinstance(chunk, np.ndarray) for chunk in chunks):
        return np.concatenate(chunks)
    lists = (chunk.tolist() if isinstance(chunk, np.ndarray) else chunk for chunk in chunks)
    return list(chain.from_iterable(lists))


def _prepend_key_columns(
    keys: Mapping[str, Cells], columns: Mapping[str, Cells]
) -> dict[str, Cells]:
    """Return `keys` followed by `columns`; a key whose name collides gets the prefix `by_`."""
    renamed: dict[str, Cells] = {}
    for name, cells in keys.items():
        while name in columns or name in renamed:
            name = f"by_{name}"
        renamed[name] = cells
    return renamed | dict(columns)


def _describe_range(forest: ForestPlot) -> str | None:
    labeled_values = sorted(
        (estimate.value, estimate.label)
        for estimate in forest.estimates
        if estimate.value is not None
    )
    if not labeled_values:
        return None
    minimum, maximum = (
        f"{format_number(value)} (in {label})"
        for value, label in (labeled_values[0], labeled_values[-1])
    )
    return f"{forest.title} ranges from {minimum} to {maximum}."


def _build_forest_plots(
    analysis: Analysis, subgroups: Sequence[PresentedSubgroup]
) -> Iterator[ForestPlot]:
    # A result's own `horizon` applies to all its estimates, and is not in their labels.
    if len({getattr(subgroup.result, "horizon", None) for subgroup in subgroups}) > 1:
        return
    # Match by label, not by index: a subgroup may lack a level of a factor.
    plots_by_label: dict[tuple[str, str], tuple[ForestPlot, dict[str, Estimate]]] = {}
    for subgroup in subgroups:
        for template, estimate in _iter_primary_estimates(analysis, subgroup):
            _, estimates = plots_by_label.setdefault(
                (estimate.label, template.x_label), (template, {})
            )
            estimates[subgroup.name] = replace(estimate, label=", ".join(subgroup.key.values()))
    caption = f"Each subgroup's estimate, with its {format_percent(analysis.confidence)} interval."
    for (label, _), (template, estimates) in plots_by_label.items():
        # Each subgroup has its own knots, so the coefficients of a spline are not comparable.
        if len(estimates) > 1 and not is_spline_coefficient(label):
            title = f"Across subgroups, {_describe_measure(label, template.x_label)}"
            yield replace(
                template, title=title, estimates=list(estimates.values()), caption=caption
            )


def _describe_measure(label: str, measure: str) -> str:
    """Return a phrase such as "the median" or "the hazard ratio for age"."""
    return (
        f"the {label}"
        if measure == label
        else f"the {measure[:1].lower()}{measure[1:]} for {label}"
    )


def _iter_primary_estimates(
    analysis: Analysis, subgroup: PresentedSubgroup
) -> Iterator[tuple[ForestPlot, Estimate]]:
    """Yield each estimate on the scale of the kind's forest plot, such as the hazard ratio."""
    forests = [
        plot
        for plot in subgroup.presentation.plots
        if isinstance(plot, ForestPlot) and not plot.headings
    ]
    plotted_by_label = {
        plotted_estimate.label: (forest, plotted_estimate)
        for forest in forests
        for plotted_estimate in forest.estimates
    }
    for estimate in KINDS[analysis.kind].list_estimates(analysis, subgroup.result):
        yield plotted_by_label.get(estimate.label) or (ForestPlot("", estimate.label, []), estimate)
