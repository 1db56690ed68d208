"""Row filtering by the `where` field, and splitting into subgroups by the `by` field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from elengine.columns.cells import get_non_missing_mask, to_match_key
from elengine.columns.elapsed import find_elapsed_times, read_days
from elengine.columns.frame import Frame
from elengine.columns.identifiers import reject_rounded_ids
from elengine.columns.outcomes import validate_event_codes
from elengine.columns.row_errors import build_exclusion
from elengine.columns.rows import Rows
from elengine.columns.shared_levels import SubgroupFrame
from elengine.contract.clustered import ClusteredAnalysis
from elengine.contract.fields import Analysis, Cell, Condition, Range, ValueList
from elengine.contract.results import Exclusion
from elengine.core.arrays import BoolArray, IntArray
from elengine.core.errors import ErrorDetail, InvalidSpecification, NotEstimable, TooLarge


@dataclass(frozen=True)
class Subgroup:
    key: dict[str, str]
    row_indices: IntArray


def filter_rows(frame: Frame, analysis: Analysis) -> tuple[Frame, list[Exclusion]]:
    """Return the rows that satisfy `where` and have every `by` label, and the exclusions."""
    frame = _configure_labels(frame, analysis)
    exclusions: list[Exclusion] = []
    if analysis.where:
        frame, exclusions = _apply_where(frame, analysis, analysis.where)
    for column in analysis.by or []:
        is_missing = frame.get_labels(column).codes < 0
        if is_missing.any():
            exclusions.append(build_exclusion(frame, is_missing, f"missing:{column}"))
            frame = frame.take_subset((~is_missing).nonzero()[0])
    if len(frame) == 0:
        raise NotEstimable("No row is left to analyse.")
    if analysis.by:
        validate_event_codes(frame, analysis)
        frame = SubgroupFrame(**vars(frame), selection=frame)
    return frame, exclusions


def split_subgroups(frame: Frame, by: Sequence[str]) -> list[Subgroup]:
    """Split the rows of `frame` by the labels of the `by` columns, sorted by key."""
    labels = {str(column): frame.get_labels(column) for column in by}
    order = np.lexsort([column_labels.codes for column_labels in reversed(labels.values())])
    is_boundary = np.any(
        [np.diff(column_labels.codes[order]) != 0 for column_labels in labels.values()], axis=0
    )
    subgroup_count, max_subgroups = int(is_boundary.sum()) + 1, frame.limits.max_subgroups
    if subgroup_count > max_subgroups:
        raise TooLarge.from_message(
            f'"by" gives {subgroup_count:,} subgroups; the limit is {max_subgroups:,}.',
            pointer="/by",
        )
    return [
        Subgroup(
            {
                name: column_labels.levels[column_labels.codes[row_indices[0]]]
                for name, column_labels in labels.items()
            },
            row_indices,
        )
        for row_indices in np.split(order, is_boundary.nonzero()[0] + 1)
    ]


def _configure_labels(frame: Frame, analysis: Analysis) -> Frame:
    """Return `frame` set to merge the spellings of levels, but never those of ids."""
    cluster = analysis.cluster if isinstance(analysis, ClusteredAnalysis) else None
    identifier_columns = [name for name in (analysis.id, analysis.subject_column, cluster) if name]
    for name in identifier_columns:
        reject_rounded_ids(frame, name)
    return replace(
        frame,
        case_sensitivity={
            frame.resolve_name(name): is_case_sensitive
            for name, is_case_sensitive in (analysis.case_sensitive or {}).items()
        },
        identifier_columns=frozenset(map(frame.resolve_name, identifier_columns)),
    )


def _apply_where(
    frame: Frame, analysis: Analysis, where: Mapping[str, Condition]
) -> tuple[Frame, list[Exclusion]]:
    is_rejected = np.zeros(len(frame), bool)
    incomparable_masks = {}
    for column, condition in where.items():
        if isinstance(condition, Range):
            is_outside, incomparable_masks[column] = _compare_with_range(
                frame, analysis, column, condition
            )
            is_rejected |= is_outside
        else:
            value_list = _to_value_list(condition)
            if not value_list.allow_absent:
                _reject_absent_values(frame, column, value_list.values)
            is_rejected |= ~_match_values(frame, column, value_list.values)
    if is_rejected.all():
        raise NotEstimable.from_message('No row meets "where"; check its values.', pointer="/where")
    rows = Rows(frame, Analysis(kind=analysis.kind, invalid_rows=analysis.invalid_rows))
    for column, is_incomparable in incomparable_masks.items():
        message = f"Column '{column}' holds cells that \"where\" cannot compare with its range"
        rows.mark_invalid(is_incomparable & ~is_rejected, message, column)
    rows.mark_excluded(is_rejected, "where")
    used_rows = rows.finalize_rows()
    return used_rows.to_frame(), used_rows.exclusions


def _to_value_list(condition: ValueList | list[Cell] | Cell) -> ValueList:
    if isinstance(condition, ValueList):
        return condition
    return ValueList(values=condition if isinstance(condition, list) else [condition])


def _reject_absent_values(frame: Frame, column: str, values: list[Cell]) -> None:
    """Raise `InvalidSpecification` listing the `values` that match no cell of `column`."""
    labels = frame.get_labels(column)
    levels = set(labels.levels)
    inexact_values = [value for value in values if str(value).strip() not in levels]
    level_keys = set(map(labels.to_match_key, levels)) if inexact_values else set()
    error_details = [
        ErrorDetail(
            f"The \"where\" value '{value}' matches no row of column '{column}'.", "/where", column
        )
        for value in inexact_values
        if labels.to_match_key(value) not in level_keys
    ]
    if error_details:
        advice = 'Correct the spelling, or write {"values": […], "allow_absent": true}.'
        raise InvalidSpecification.from_details(error_details, advice)


def _match_values(frame: Frame, column: str, values: list[Cell]) -> BoolArray:
    """Return a mask of the rows whose cell in `column` matches one of `values`."""
    labels = frame.get_labels(column)
    # Text is matched as text, so that the id "007" does not select "7" too.
    exact_matches = {value.strip() for value in values if isinstance(value, str)} & set(
        labels.levels
    )
    keys = {
        labels.to_match_key(value) for value in values if str(value).strip() not in exact_matches
    }
    keys |= {key for value in exact_matches if isinstance(key := labels.to_match_key(value), str)}
    is_selected = [
        level in exact_matches or labels.to_match_key(level) in keys for level in labels.levels
    ]
    return np.asarray(np.array([*is_selected, False])[labels.codes])


def _compare_with_range(
    frame: Frame, analysis: Analysis, column: str, condition: Range
) -> tuple[BoolArray, BoolArray]:
    """Return masks of the missing or out-of-range cells, and of the incomparable cells."""
    bounds = (condition.min, condition.max)
    is_date = any(
        isinstance(bound, str) and isinstance(to_match_key(bound), str) for bound in bounds
    )
    lower = -np.inf if condition.min is None else _parse_bound(condition.min, is_date)
    upper = np.inf if condition.max is None else _parse_bound(condition.max, is_date)
    if is_date:
        values = np.floor(read_days(frame, column, find_elapsed_times(analysis)))
    else:
        values = frame.get_numbers(column).values
    is_present = frame.select_rows(get_non_missing_mask(frame.get_full_column(column)))
    is_incomparable = is_present & np.isnan(values)
    return ~((values >= lower) & (values <= upper) | is_incomparable), is_incomparable


def _parse_bound(bound: float | str, is_date: bool) -> float:
    """Parse a range bound as a number, or as days since 1970 if `is_date`."""
    try:
        return (date.fromisoformat(str(bound)) - date(1970, 1, 1)).days if is_date else float(bound)
    except ValueError:
        message = "min and max must both be numbers, or both dates written YYYY-MM-DD."
        raise InvalidSpecification.from_message(message, pointer="/where") from None
