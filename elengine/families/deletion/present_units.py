"""Findings, tables and plots of `DeletionDiagnostics`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from elengine.families.deletion.present import list_top_units
from elengine.families.deletion.unit_results import DeletionDiagnostics
from elengine.families.regression.present_units import build_cook_plots, build_unit_tables
from elengine.presentation import formatting
from elengine.presentation.types import IndexPlot, Plot, Presentation

ONE_STEP_METHOD = (
    "Cook distances come from one-step approximations; the estimates without each of the most "
    "influential units come from refits."
)
INFLUENCE_CAVEAT = "High influence is a reason to check a record, not to remove it."


def add_deletion(
    presentation: Presentation,
    diagnostics: DeletionDiagnostics | None,
    describe_change: Callable[[str, Sequence[float | None]], str],
    method: str,
    has_subject_rows: bool = False,
) -> Presentation:
    """Return `presentation` with `diagnostics`, if any.

    `describe_change` gives the sentence on a named unit, from the estimates without it.
    """
    if diagnostics is None:
        return presentation
    findings = [describe_change(*unit) for unit in list_top_units(diagnostics, has_subject_rows)]
    tables = list(build_unit_tables(diagnostics))
    plots: list[Plot] = list(build_cook_plots(diagnostics))
    if cases := diagnostics.cases:
        names = diagnostics.parameters
        tables += [
            formatting.build_most_influential_table(diagnostics.most_influential or [], names),
            formatting.build_cases_table(formatting.build_diagnostic_columns(cases, names)),
        ]
        title, caption = "Cook distance", "How far all the estimates move without the row."
        plots.append(
            IndexPlot(
                title, "Row", title, cases.row, cases.cook_distance, cases.id, caption=caption
            )
        )
    return replace(
        presentation,
        findings=[*presentation.findings, *findings, *[INFLUENCE_CAVEAT] * bool(findings)],
        tables=[*presentation.tables, *tables],
        plots=[*presentation.plots, *plots],
        method=[*presentation.method, method],
    )
