"""Findings, tables and plots of deletion, on the scale on which the effect is reported."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from elengine.families.deletion.result import Sensitivity, SensitivitySet
from elengine.families.deletion.unit_results import DeletionDiagnostics
from elengine.families.regression.result import RegressionDiagnostics
from elengine.presentation import formatting
from elengine.presentation.labels import is_report_wording
from elengine.presentation.types import (
    Caveat,
    Chart,
    Estimate,
    ReferenceLine,
    Series,
    Table,
    build_records_table,
)

UNIT_NOUNS = {"row": "patient", "subject": "patient", "cluster": "cluster"}
SETS_TITLE = "Sets that change the conclusion"
SET_CAVEAT = Caveat(
    "The removed sets were chosen to change the result, so they are no reason to remove anybody: "
    "sound data have such sets too. Each count is an upper bound; a smaller set may exist."
)


@dataclass(frozen=True)
class ReportedEffect:
    """An effect as a report names it, such as the `measure` "hazard ratio" for a `term`."""

    measure: str
    term: str
    estimate: float | None
    is_exponentiated: bool = False
    null_value: float = 0.0

    @np.errstate(over="ignore")
    def to_reported_scale(self, values: Any) -> Any:
        values = np.array(values, float)
        return np.exp(values) if self.is_exponentiated else values

    def describe_change(self, estimate_without: float | None) -> str:
        """Return a phrase such as "the hazard ratio for treatment is 0.71, not 0.67"."""
        values = self.to_reported_scale([estimate_without, self.estimate]).tolist()
        for digits in range(2, 9):
            without, full = (formatting.format_number(value, digits) for value in values)
            if without != full:
                return f"the {self.measure} for {self.term} is {without}, not {full}"
        return f"the {self.measure} for {self.term} is still {formatting.format_number(values[1])}"


def list_top_units(
    diagnostics: RegressionDiagnostics | DeletionDiagnostics, has_subject_rows: bool
) -> Iterator[tuple[str, list[float | None]]]:
    """Yield the name of the most influential unit of each type, and the estimates without it."""
    for row in (diagnostics.most_influential or [])[:1]:
        name = f"row {row.row}" if row.id is None or has_subject_rows else f"patient {row.id}"
        yield name, row.estimates_without
    for subject in (diagnostics.most_influential_subjects or [])[:1]:
        yield f"patient {subject.subject}", subject.estimates_without
    for cluster in (diagnostics.most_influential_clusters or [])[:1]:
        yield f"cluster {cluster.cluster}", cluster.estimates_without


def describe_sensitivity(
    sensitivity: Sensitivity, effect: ReportedEffect, confidence: float, has_subject_rows: bool
) -> Iterator[str]:
    """Yield a sentence for each set. With `has_subject_rows`, a row is not a patient."""
    noun = "row" if has_subject_rows and sensitivity.unit == "row" else UNIT_NOUNS[sensitivity.unit]
    total_text = f"{sensitivity.unit_count:,} {noun}s"
    subject = f"{effect.measure} for {effect.term}"
    for name, deleted_set in _get_sets(sensitivity).items():
        goal = f"the {'significance' if name == 'significance' else 'direction'} of the {subject}"
        if deleted_set.reason == "not_available":
            yield f"The data do not determine {goal}, so no set was sought to change it."
        elif sensitivity.max_count == 0:
            yield f"max_fraction allows none of the {total_text} to be removed; raise it."
            return
        elif deleted_set.count is None:
            yield (
                f"The search found no set of up to {sensitivity.max_count:,} of {total_text} "
                f"whose removal changes {goal}."
            )
        else:
            outcome = f"reverses {goal}"
            if name == "significance":
                is_significant = (deleted_set.p_value_without or 0) < 1 - confidence
                outcome = f"makes the {subject} {'non-' * (not is_significant)}significant"
            percentage = float(f"{100 * deleted_set.count / sensitivity.unit_count:.2g}")
            estimate = _build_reported_estimate(deleted_set, effect)
            yield (
                f"Removing {deleted_set.count:,} of {total_text} ({percentage:g}%) {outcome}: it "
                f"is then {formatting.format_estimate(estimate, confidence)}; "
                f"{formatting.format_p_value(deleted_set.p_value_without)}."
            )
    if sensitivity.significance.count or sensitivity.sign.count:
        yield SET_CAVEAT


def _build_reported_estimate(deleted_set: SensitivitySet, effect: ReportedEffect) -> Estimate:
    limits = formatting.build_limit_cells(deleted_set.interval_without).values()
    values = effect.to_reported_scale([deleted_set.estimate_without, *limits]).tolist()
    return Estimate("", *(value if np.isfinite(value) else None for value in values))


def _build_report_table(sensitivity: Sensitivity, effect: ReportedEffect) -> Table:
    """Return the table `sensitivity` as a report shows it, on the scale of `effect`."""
    records = []
    for name, item in _get_sets(sensitivity).items():
        estimate = _build_reported_estimate(item, effect)
        note = f"no set of up to {sensitivity.max_count:,} found"
        records.append(
            {
                "change": name,
                f"{sensitivity.unit}s_removed": item.count,
                "estimate": estimate.value,
                "lower": estimate.lower,
                "upper": estimate.upper,
                "p_value": item.p_value_without,
                "reason": note if item.reason == "not_reached" else item.reason,
            }
        )
    caption = f"The estimate is the {effect.measure} for {effect.term}, without the set."
    return build_records_table("sensitivity", SETS_TITLE, records, caption)


def build_sensitivity_tables(sensitivity: Sensitivity, effect: ReportedEffect) -> Iterator[Table]:
    sets = _get_sets(sensitivity)
    if is_report_wording():
        yield _build_report_table(sensitivity, effect)
    else:
        records = [
            {"term": sensitivity.term, "change": name, "unit": sensitivity.unit}
            | item.model_dump(include={"count", "estimate_without"})
            | formatting.build_limit_cells(item.interval_without)
            | {"p_value": item.p_value_without, "reason": item.reason}
            for name, item in sets.items()
        ]
        yield build_records_table("sensitivity", SETS_TITLE, records, SET_CAVEAT)
    columns: dict[str, list[Any]] = {"change": [], "row": [], "id": []}
    for name, item in sets.items():
        rows = [] if item.rows is None else item.rows.tolist()
        columns["change"] += [name] * len(rows)
        columns["row"] += rows
        columns["id"] += item.ids if item.ids and sensitivity.unit == "row" else [None] * len(rows)
    yield Table("sensitivity_rows", "The rows of each set", columns, in_report=False)


def build_sensitivity_plots(sensitivity: Sensitivity, effect: ReportedEffect) -> Iterator[Chart]:
    for name, deleted_set in _get_sets(sensitivity).items():
        if (path := deleted_set.path) is None or len(path.count) < 2:
            continue
        estimate, lower, upper = effect.to_reported_scale([path.estimate, path.lower, path.upper])
        yield Chart(
            f"Removing {sensitivity.unit}s to change the {name} of {effect.term}",
            f"{sensitivity.unit.capitalize()}s removed",
            effect.measure.capitalize(),
            [Series(effect.term, path.count.astype(float), estimate, "line", lower, upper)],
            [ReferenceLine("y", float(effect.to_reported_scale(effect.null_value)))],
            caption="The estimate and its interval at each refit of the search.",
        )


def _get_sets(sensitivity: Sensitivity) -> dict[str, SensitivitySet]:
    return {"significance": sensitivity.significance, "sign": sensitivity.sign}
