"""Runs one analysis for each subgroup of `by`. Subgroups fail independently."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, cast

from elengine.columns.frame import Frame
from elengine.columns.selection import Subgroup, split_subgroups
from elengine.contract.disclosure import Aggregate
from elengine.contract.fields import Analysis
from elengine.contract.problems import Problem
from elengine.contract.results import AnalysisWarning, Exclusion, NumbersAtRisk, Result, Sample
from elengine.contract.warning_codes import WarningCode
from elengine.contract.wire import Record
from elengine.core.errors import MAX_REPORTED_ROWS, Refusal
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.registry import KINDS
from elengine.subgroups.comparability import UNEQUAL_HORIZONS_WARNING, has_unequal_horizons

# Up to this many subgroups, each has its own findings and plots, and their curves are overlaid.
MAX_DETAILED_SUBGROUPS = 6


class SubgroupResult[Findings: Result](Record):
    key: Aggregate[dict[str, str]]
    subjects: Aggregate[int]
    """Before any row was excluded. A weighted row counts once."""
    result: Aggregate[Findings | None]
    error: Aggregate[Problem | None]
    at_risk: Aggregate[NumbersAtRisk | None] = None
    """For up to six subgroups of a `survival_curve`: the counts at times that all share."""


class Subgroups[Findings: Result](Result):
    """The result of an analysis with `by`. Its `sample` totals the subgroups that succeeded."""

    kind: Aggregate[Literal["subgroups"]] = "subgroups"
    subgroups: Aggregate[list[SubgroupResult[Findings]]]


def get_subgroups_type(kind: str) -> type[Subgroups[Result]]:
    """Return the `Subgroups` model parameterised by the result type of `kind`."""
    return cast(type[Subgroups[Result]], Subgroups.__class_getitem__(KINDS[kind].result_type))


def run_subgroups(analysis: Analysis, frame: Frame, progress: Progress) -> Subgroups[Result]:
    """Run `analysis` on each subgroup of `frame`, recording a refusal as that subgroup's error."""
    groups = split_subgroups(frame, analysis.by or [])
    outcomes = list(progress.map(partial(_run_subgroup, analysis, frame), groups))
    entries: list[dict[str, Any]] = []
    samples, exclusions = [], []
    for group, outcome in zip(groups, outcomes, strict=True):
        entry = {"key": group.key, "subjects": _count_subjects(analysis, frame, group)}
        if isinstance(outcome, Problem):
            entries.append(entry | {"result": None, "error": outcome})
            row_numbers = frame.get_row_numbers(group.row_indices[:MAX_REPORTED_ROWS]).tolist()
            exclusions.append(
                Exclusion(reason="subgroup_failed", count=len(group.row_indices), rows=row_numbers)
            )
        else:
            entries.append(entry | {"result": outcome, "error": None})
            samples.append(outcome.sample)
    count_at_shared_times = KINDS[analysis.kind].count_at_shared_times
    if count_at_shared_times and 1 < len(samples) <= MAX_DETAILED_SUBGROUPS:
        indices = [index for index, entry in enumerate(entries) if entry["result"]]
        frames = [frame.take_subset(groups[index].row_indices) for index in indices]
        for index, at_risk in zip(indices, count_at_shared_times(analysis, frames), strict=False):
            entries[index]["at_risk"] = at_risk
    failed_count = len(groups) - len(samples)
    message = f"{failed_count:,} of {len(groups):,} subgroups have no result; each says why."
    warnings = (
        [AnalysisWarning(code=WarningCode.SUBGROUPS_FAILED, message=message)]
        if failed_count
        else []
    )
    if has_unequal_horizons(outcome for outcome in outcomes if isinstance(outcome, Result)):
        warnings.append(UNEQUAL_HORIZONS_WARNING)
    return get_subgroups_type(analysis.kind).model_validate(
        {
            "sample": merge_samples(len(frame), samples, exclusions),
            "subgroups": entries,
            "warnings": warnings,
        }
    )


def _run_subgroup(analysis: Analysis, frame: Frame, group: Subgroup) -> Result | Problem:
    kind = KINDS[analysis.kind]
    try:
        result: Result = kind.analyze_frame(
            analysis, frame.take_subset(group.row_indices), NULL_PROGRESS
        )
    except Refusal as refusal:
        return Problem.from_error(refusal)
    return result


def _count_subjects(analysis: Analysis, frame: Frame, group: Subgroup) -> int:
    column = analysis.subject_column
    return len(
        group.row_indices
        if column is None
        else frame.take_subset(group.row_indices).get_labels(column).levels
    )


def merge_samples(
    rows_read: int, samples: list[Sample], failed_exclusions: list[Exclusion]
) -> Sample:
    """Return the total of the successful subgroups' `samples`, with `failed_exclusions` added."""
    exclusions = failed_exclusions + [
        exclusion for sample in samples for exclusion in sample.excluded
    ]
    event_counts = [sample.events for sample in samples if sample.events is not None]
    competing_counts = [
        sample.competing_events for sample in samples if sample.competing_events is not None
    ]
    return Sample(
        rows_read=rows_read,
        rows_used=sum(sample.rows_used for sample in samples),
        size=sum(sample.size for sample in samples),
        events=sum(event_counts) if event_counts else None,
        competing_events=sum(competing_counts) if competing_counts else None,
        subjects=sum(sample.subjects for sample in samples),
        smallest_group=min((sample.smallest_group for sample in samples), default=0),
        excluded=merge_exclusions(exclusions),
    )


def merge_exclusions(exclusions: Iterable[Exclusion]) -> list[Exclusion]:
    """Merge `exclusions` into one entry for each reason."""
    by_reason: dict[str, list[Exclusion]] = {}
    for exclusion in exclusions:
        by_reason.setdefault(exclusion.reason, []).append(exclusion)
    return [
        Exclusion(
            reason=reason,
            count=sum(exclusion.count for exclusion in group),
            rows=sorted(row for exclusion in group for row in exclusion.rows)[:MAX_REPORTED_ROWS],
        )
        for reason, group in by_reason.items()
    ]
