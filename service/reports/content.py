"""A result's presentation, reworded and reordered for the reader of a report."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from elengine.contract.fields import Analysis
from elengine.contract.report_options import ReportOptions
from elengine.contract.results import Result
from elengine.pipeline import AnyResult, Specification, present_analysis, present_result
from elengine.presentation.labels import get_column_label, relabel_columns, use_report_wording
from elengine.presentation.question import describe_question, get_time_unit
from elengine.presentation.terms import format_term_label, is_spline_coefficient
from elengine.presentation.types import (
    BalancePlot,
    Caveat,
    Cells,
    Chart,
    Estimate,
    ForestPlot,
    Plot,
    Presentation,
    Table,
)
from elengine.subgroups.present import describe_subgroup_warnings
from elengine.subgroups.run import Subgroups
from service.reports.effects_table import build_effects_table

# The table columns whose cells are the names of coefficients, terms or data columns.
TERM_COLUMNS = ("name", "term", "against", "column", "coefficient")
# The main table is the first of these that a result has, or else its first table.
MAIN_TABLE_NAMES = ("contrasts", "providers")
# Further findings follow the main plot and table.
MAX_MAIN_FINDINGS, MAX_MAIN_SUBGROUP_FINDINGS = 7, 13
# The tables whose estimates are coefficients, and so logarithms if the effects are ratios.
COEFFICIENT_TABLE_PREFIXES = ("coefficients", "most_influential")
LOG_SCALE_NOTE = "Estimates are on the log scale; the table of effects has the ratios."


@dataclass(frozen=True)
class ReportContent:
    """The first plot and the first table of `presentation` are the main ones."""

    presentation: Presentation
    question: list[str]
    warnings: list[str]
    subtitle: str = ""
    # The table columns that hold the keys of `by`.
    key_columns: tuple[str, ...] = ()
    main_finding_count: int = MAX_MAIN_FINDINGS


class TermLabels:
    """The labels of a result's coefficients and terms, by name."""

    def __init__(self, names: Iterable[str], reference_levels: Mapping[str, str]) -> None:
        self.labels = {
            name: format_term_label(name, reference_levels) for name in {*names, *reference_levels}
        } | {"linear_predictor": "The linear predictor"}
        # A plain name, such as "time", may be an ordinary word of a sentence.
        coded_names = sorted(filter(re.compile(r"[\[(]").search, self.labels), key=len)
        self._pattern = re.compile("|".join(map(re.escape, coded_names[::-1])) or "(?!)")

    def relabel_text(self, text: str) -> str:
        if text in self.labels:
            return self.labels[text]
        return self._pattern.sub(lambda match: self.labels[match[0]], text)

    def relabel_estimate(self, estimate: Estimate) -> Estimate:
        return replace(estimate, label=self.relabel_text(estimate.label))


def build_content(analysis: Specification, result: AnyResult) -> ReportContent:
    """Return the content of the report of `result`, in the words of `analysis.report`."""
    options = analysis.report or ReportOptions()
    file_labels = result.provenance.column_labels if result.provenance else {}
    time_unit = get_time_unit(analysis) if isinstance(analysis, Analysis) else None
    with use_report_wording(file_labels, options.column_labels, time_unit=time_unit):
        if isinstance(analysis, Analysis) and isinstance(result, Result):
            content = _build_dataset_content(analysis, result, options)
        else:
            content = _build_simulation_content(analysis, result)
    if options.title is None:
        return content
    presentation = replace(content.presentation, title=options.title)
    return replace(content, presentation=presentation, subtitle=content.presentation.title)


def _build_simulation_content(analysis: Specification, result: AnyResult) -> ReportContent:
    presentation = present_result(analysis, result)
    parameter_names = _iter_text_cells(presentation.tables, ["parameter"])
    terms = TermLabels((name for name in parameter_names if "[T." in name), {})

    def relabel_cells(cells: Cells) -> Cells:
        return [terms.relabel_text(cell) if isinstance(cell, str) else cell for cell in cells]

    tables = [
        replace(
            table, columns={name: relabel_cells(cells) for name, cells in table.columns.items()}
        )
        for table in presentation.tables
    ]
    plots = [
        replace(plot, estimates=list(map(terms.relabel_estimate, plot.estimates)))
        if isinstance(plot, ForestPlot)
        else plot
        for plot in presentation.plots
    ]
    findings = list(map(terms.relabel_text, presentation.findings))
    presentation = replace(presentation, findings=findings, tables=tables, plots=plots)
    warnings = [terms.relabel_text(warning.message) for warning in result.warnings]
    return ReportContent(presentation, [], warnings)


def _iter_text_cells(tables: Iterable[Table], column_names: Sequence[str]) -> Iterator[str]:
    """Yield the text cells in `column_names` of those `tables` that a report shows."""
    for table in tables:
        for name in column_names if table.in_report else ():
            yield from (cell for cell in table.columns.get(name, ()) if isinstance(cell, str))


def _build_dataset_content(
    analysis: Analysis, result: Result, options: ReportOptions
) -> ReportContent:
    labeled_analysis = relabel_columns(analysis)
    presentation = present_analysis(labeled_analysis, result)
    warnings, results = [warning.message for warning in result.warnings], [result]
    findings = [finding for finding in presentation.findings if not isinstance(finding, Caveat)]
    main_finding_count = MAX_MAIN_FINDINGS
    if isinstance(result, Subgroups):
        # The first few alone would describe only the first subgroup, so show all or the overview.
        main_finding_count = len(findings) if len(findings) <= MAX_MAIN_SUBGROUP_FINDINGS else 1
        warnings += describe_subgroup_warnings(result)
        results = [entry.result for entry in result.subgroups if entry.result]
    warnings += [finding for finding in presentation.findings if isinstance(finding, Caveat)]
    reference_levels = {
        factor: level
        for item in results
        for factor, level in getattr(item, "reference_levels", {}).items()
    }
    terms = TermLabels(_iter_text_cells(presentation.tables, TERM_COLUMNS), reference_levels)
    by = analysis.by or []
    tables = sorted(presentation.tables, key=lambda table: table.name not in MAIN_TABLE_NAMES)
    effects_table = build_effects_table(tables, reference_levels, analysis.confidence)
    tables = [_relabel_table(table, terms, by) for table in tables]
    if effects_table and tables[0].name not in MAIN_TABLE_NAMES:
        tables = [_relabel_table(effects_table, terms, by), *_separate_scales(tables)]
    time_labels = ["Time"]
    if isinstance(time_column := getattr(labeled_analysis, "time", None), str):
        time_labels.append(time_column)
    unit = get_time_unit(analysis)
    axis_labels = {label: f"{label} ({unit})" for label in time_labels if unit}
    plots = [_relabel_plot(plot, terms, axis_labels, options) for plot in presentation.plots]
    presentation = replace(
        presentation,
        findings=list(map(terms.relabel_text, findings)),
        tables=tables,
        plots=[plot for plot in plots if not isinstance(plot, ForestPlot) or plot.estimates],
    )
    return ReportContent(
        presentation,
        describe_question(labeled_analysis, result.sample),
        list(map(terms.relabel_text, warnings)),
        key_columns=tuple(map(get_column_label, by)),
        main_finding_count=main_finding_count,
    )


def _separate_scales(tables: list[Table]) -> Iterator[Table]:
    """Yield `tables` without the ratios that the table of effects gives, noting the log scale."""
    coefficients = next(table for table in tables if table.name == "coefficients")
    suffixes = ("_ratio", "_ratio_lower", "_ratio_upper")
    ratio_names = {name for name in coefficients.columns if name.endswith(suffixes)}
    for table in tables:
        if ratio_names and table.name.startswith(COEFFICIENT_TABLE_PREFIXES):
            columns = {
                name: cells for name, cells in table.columns.items() if name not in ratio_names
            }
            table = replace(table, columns=columns, caption=f"{table.caption} {LOG_SCALE_NOTE}")
        yield table


def _relabel_table(table: Table, terms: TermLabels, by: list[str]) -> Table:
    if not table.in_report:
        return table
    columns = {}
    for name, cells in table.columns.items():
        if name in by:
            label = get_column_label(name)
            columns[name if label in table.columns or label in columns else label] = cells
        elif name in TERM_COLUMNS:
            columns[name] = [terms.labels.get(cell, cell) for cell in cells]
        else:
            label = name if name.isidentifier() else terms.relabel_text(name)
            columns[name if label in columns else label] = cells
    title, caption = map(terms.relabel_text, (table.title, table.caption))
    return replace(table, columns=columns, title=title, caption=caption)


def _relabel_plot(
    plot: Plot, terms: TermLabels, axis_labels: Mapping[str, str], options: ReportOptions
) -> Plot:
    plot = replace(plot, title=terms.relabel_text(plot.title))
    if isinstance(plot, ForestPlot) and not plot.headings:
        estimates = [
            terms.relabel_estimate(estimate)
            for estimate in plot.estimates
            if not is_spline_coefficient(estimate.label)
        ]
        return replace(plot, estimates=estimates)
    if isinstance(plot, BalancePlot):
        return replace(plot, names=list(map(terms.relabel_text, plot.names)))
    if isinstance(plot, Chart):
        y_label = terms.relabel_text(plot.y_label)
        if options.event_label and y_label.endswith("the event"):
            y_label += f" ({options.event_label})"
        x_label = axis_labels.get(plot.x_label) or terms.relabel_text(plot.x_label)
        return replace(plot, x_label=x_label, y_label=y_label)
    return plot
