"""Findings, tables and plots of the influence of whole subjects and clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from elengine.families.deletion.unit_results import DeletionDiagnostics
from elengine.families.regression.result import (
    InfluentialUnit,
    RegressionDiagnostics,
    RegressionResult,
    UnitInfluences,
)
from elengine.presentation import formatting
from elengine.presentation.terms import format_term_label
from elengine.presentation.types import (
    Estimate,
    ForestPlot,
    IndexPlot,
    Plot,
    Table,
    build_records_table,
)

MAX_NAMED_UNITS = 10
MAX_PLOTTED_COEFFICIENTS = 4


@dataclass(frozen=True)
class _UnitResults:
    name: str  # "subject" or "cluster", which is also the field of the labels
    influences: UnitInfluences
    most_influential: Sequence[InfluentialUnit]

    @property
    def labels(self) -> list[str]:
        return list(getattr(self.influences, self.name))


def describe_unit_influence(diagnostics: RegressionDiagnostics) -> Iterator[str]:
    for units in _iter_units(diagnostics):
        if units.most_influential:
            top_unit = units.most_influential[0]
            yield (
                f"The most influential of the {len(units.labels):,} {units.name}s is "
                f"{getattr(top_unit, units.name)}, with a Cook distance of "
                f"{formatting.format_number(top_unit.cook_distance, 3)}."
            )
        if len(indices := np.flatnonzero(np.isnan(units.influences.cook_distance))):
            labels = units.labels
            label_list = ", ".join(labels[index] for index in indices[:MAX_NAMED_UNITS])
            phrase = units.name if len(indices) == 1 else f"any one of {units.name}s"
            yield (
                f"Without {phrase} {label_list}{' and others' * (len(indices) > MAX_NAMED_UNITS)}, "
                "the data determine no finite fit."
            )


def build_unit_tables(diagnostics: RegressionDiagnostics | DeletionDiagnostics) -> Iterator[Table]:
    for units in _iter_units(diagnostics):
        rows = [
            {units.name: getattr(unit, units.name), "cook_distance": unit.cook_distance}
            | {
                f"{name} without": value
                for name, value in zip(diagnostics.parameters, unit.estimates_without, strict=True)
            }
            for unit in units.most_influential
        ]
        yield build_records_table(
            f"most_influential_{units.name}s",
            f"The most influential {units.name}s",
            rows,
            f"Each line gives the estimates with all the rows of that {units.name} left out.",
            empty_header=[
                units.name,
                "cook_distance",
                *(f"{name} without" for name in diagnostics.parameters),
            ],
        )
        columns = formatting.build_diagnostic_columns(units.influences, diagnostics.parameters)
        yield Table(
            f"{units.name}s",
            f"Diagnostics of each {units.name}",
            {units.name: units.labels} | columns,
            in_report=False,
        )


def build_cook_plots(
    diagnostics: RegressionDiagnostics | DeletionDiagnostics,
) -> Iterator[IndexPlot]:
    for units in _iter_units(diagnostics):
        yield IndexPlot(
            f"Cook distance of each {units.name}",
            f"{units.name.capitalize()}, in order of appearance",
            "Cook distance",
            np.arange(1, len(units.labels) + 1),
            units.influences.cook_distance,
            units.labels,
            caption=f"How far all the estimates move without the {units.name}.",
        )


def build_unit_plots(result: RegressionResult) -> Iterator[Plot]:
    """Yield each unit's Cook distance, and the estimates without each of the top units."""
    if result.diagnostics is None:
        return
    all_units = list(_iter_units(result.diagnostics))
    yield from build_cook_plots(result.diagnostics)
    effects = [item for item in enumerate(result.coefficients) if item[1].name != "Intercept"]
    for units in all_units[-1:]:  # the clusters, or else the subjects
        for index, coefficient in effects[:MAX_PLOTTED_COEFFICIENTS]:
            estimates = [
                Estimate(
                    f"Without {getattr(unit, units.name)}",
                    unit.estimates_without[index],
                    None,
                    None,
                )
                for unit in units.most_influential
            ]
            label = format_term_label(coefficient.name, result.reference_levels)
            yield ForestPlot(
                f"{label} without each influential {units.name}",
                "Coefficient",
                [
                    formatting.to_estimate("All data", coefficient.estimate, coefficient.interval),
                    *estimates,
                ],
                coefficient.estimate,
                caption="The interval and the line are those of all the data.",
            )


def _iter_units(diagnostics: RegressionDiagnostics | DeletionDiagnostics) -> Iterator[_UnitResults]:
    if diagnostics.subjects:
        yield _UnitResults(
            "subject", diagnostics.subjects, diagnostics.most_influential_subjects or []
        )
    if isinstance(diagnostics.clusters, UnitInfluences):
        yield _UnitResults(
            "cluster", diagnostics.clusters, diagnostics.most_influential_clusters or []
        )
