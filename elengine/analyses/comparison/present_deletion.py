"""Findings, tables and plots of the case deletion of a `comparison`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elengine.analyses.comparison.present import format_short_label, present_result
from elengine.analyses.comparison.request import ComparisonAnalysis
from elengine.analyses.comparison.result import ComparisonResult
from elengine.families.deletion import present as deletion_output
from elengine.families.deletion.present_units import add_deletion
from elengine.presentation.types import Presentation

METHOD = "Influence measures are those of the contrasts without each unit."


def present_with_deletion(spec: ComparisonAnalysis, result: ComparisonResult) -> Presentation:
    """Return the presentation of `result`, with any diagnostics."""
    presentation = present_result(spec, result)
    if (diagnostics := result.diagnostics) is None:
        return presentation
    measure = "win probability" if spec.parameter.type == "win_probability" else spec.contrast
    effects = [
        deletion_output.ReportedEffect(
            measure, format_short_label(spec, item.group), item.estimate, null_value=result.null
        )
        for item in result.contrasts
    ]

    def describe_change(unit_name: str, estimates: Sequence[float | None]) -> str:
        changes = np.array(estimates, float) - np.array([item.estimate for item in effects], float)
        index = np.nan_to_num(np.abs(changes)).argmax()
        return f"Without {unit_name} {effects[index].describe_change(estimates[index])}."

    presentation = add_deletion(presentation, diagnostics, describe_change, METHOD)
    if (sensitivity := diagnostics.sensitivity) is None:
        return presentation
    effect = effects[diagnostics.parameters.index(sensitivity.term)]
    findings = deletion_output.describe_sensitivity(sensitivity, effect, spec.confidence, False)
    return replace(
        presentation,
        findings=[*presentation.findings, *findings],
        tables=[
            *presentation.tables,
            *deletion_output.build_sensitivity_tables(sensitivity, effect),
        ],
        plots=[*presentation.plots, *deletion_output.build_sensitivity_plots(sensitivity, effect)],
    )
