"""Reading and validation of outcome columns, shared by all models."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from elengine.columns.elapsed import find_elapsed_times, find_possible_zone_shifts, read_elapsed
from elengine.columns.frame import Frame
from elengine.columns.rows import Rows
from elengine.columns.used_rows import UsedRows
from elengine.contract.fields import (
    Analysis,
    BoundsOutcome,
    ElapsedTime,
    EventCodes,
    TimeOutcome,
    ValueOutcome,
)
from elengine.contract.results import Sample
from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidData, InvalidSpecification
from elengine.core.samples import (
    CENSORED,
    COMPETING_EVENT,
    EVENT_OF_INTEREST,
    CauseCodes,
    IntervalCensoredSample,
    RightCensoredSample,
    to_cause_codes,
)
from elengine.core.ties import add_tie_tolerance

# The field of `EventCodes` that lists each cause's codes.
CODE_FIELDS = {
    EVENT_OF_INTEREST: "event_values",
    COMPETING_EVENT: "competing_values",
    CENSORED: "censored_values",
}


@dataclass(frozen=True)
class RightCensoredColumns:
    """A right-censored outcome for all rows, before the rows are finalized."""

    time: FloatArray
    cause_codes: CauseCodes
    entry: FloatArray | None
    # False for a `ValueOutcome`, whose rows are measurements and not periods at risk.
    has_follow_up: bool = True
    has_competing_risks: bool = False

    def to_sample(self, used_rows: UsedRows) -> RightCensoredSample:
        entry = None if self.entry is None else used_rows.take(self.entry)
        time = used_rows.take(self.time)
        if self.has_follow_up:
            used_rows.check_subject_intervals(entry, time)
        return RightCensoredSample(
            time,
            used_rows.take(self.cause_codes),
            used_rows.sampling,
            entry,
            self.has_competing_risks,
        )


@dataclass(frozen=True)
class IntervalCensoredColumns:
    """An interval-censored outcome for all rows, before the rows are finalized."""

    lower: FloatArray
    upper: FloatArray

    def to_sample(self, used_rows: UsedRows) -> IntervalCensoredSample:
        return IntervalCensoredSample(
            used_rows.take(self.lower), used_rows.take(self.upper), used_rows.sampling
        )


def read_right_censored(
    rows: Rows,
    outcome: TimeOutcome | ValueOutcome,
    start_time: float | None = None,
    allow_negative: bool = False,
) -> RightCensoredColumns:
    """Read times, cause codes and entry times. A `ValueOutcome` is uncensored."""
    if isinstance(outcome, ValueOutcome):
        time = rows.read_numbers(outcome.value)
        cause_codes, entry = np.full(len(time), EVENT_OF_INTEREST, np.int8), None
    else:
        time = _read_time(rows, outcome.time, outcome)
        if not allow_negative:
            _mark_negative_times(rows, time, outcome.time, outcome)
        cause_codes = _read_event(rows, outcome.event)
        entry = None if outcome.entry is None else _read_entry(rows, outcome.entry, outcome, time)
    if start_time is not None:
        rows.mark_excluded(time <= add_tie_tolerance(start_time), "not_after_start_time")
        entry = None if entry is None else np.maximum(entry, start_time)
    if isinstance(outcome, ValueOutcome):
        return RightCensoredColumns(time, cause_codes, entry, has_follow_up=False)
    return RightCensoredColumns(
        time, cause_codes, entry, has_competing_risks=outcome.has_competing_risks
    )


def summarize_outcome(
    used_rows: UsedRows, sample: RightCensoredSample | IntervalCensoredSample
) -> Sample:
    """Return the counts of `used_rows`, with those of each type of event in `sample`."""
    if isinstance(sample, IntervalCensoredSample) or not sample.has_competing_risks:
        return used_rows.summarize_sample(sample.event_count)
    counts = used_rows.summarize_sample(sample.count_events(EVENT_OF_INTEREST))
    competing_count = round(sample.count_events(COMPETING_EVENT))
    return counts.model_copy(update={"competing_events": competing_count})


def read_interval_censored(rows: Rows, outcome: BoundsOutcome) -> IntervalCensoredColumns:
    """Read interval bounds. A missing bound is infinite; nearly equal bounds become exact."""
    lower = _read_bound(rows, outcome.lower, outcome, -np.inf)
    upper = _read_bound(rows, outcome.upper, outcome, np.inf)
    lower_name, upper_name = get_time_column(outcome.lower), get_time_column(outcome.upper)
    message = f"Both '{lower_name}' and '{upper_name}' are missing"
    rows.mark_invalid(np.isinf(lower) & np.isinf(upper), message, lower_name)
    message = f"Column '{lower_name}' is above column '{upper_name}'"
    rows.mark_invalid(lower > add_tie_tolerance(upper), message, lower_name)
    return IntervalCensoredColumns(np.where(upper <= add_tie_tolerance(lower), upper, lower), upper)


def validate_event_codes(frame: Frame, analysis: Analysis) -> None:
    """Reject an undeclared event coding over all rows of `frame`, before `by` splits them."""
    if isinstance(outcome := getattr(analysis, "outcome", None), TimeOutcome):
        rows = Rows(frame, analysis)
        _read_event(rows, outcome.event)
        rows.require_declared_coding()


def get_outcome_column(outcome: TimeOutcome | BoundsOutcome | ValueOutcome) -> str:
    if isinstance(outcome, BoundsOutcome):
        return get_time_column(outcome.lower)
    return get_time_column(outcome.time) if isinstance(outcome, TimeOutcome) else outcome.value


def get_time_column(time: str | ElapsedTime) -> str:
    """Return the column that an error about `time` names."""
    return time if isinstance(time, str) else time.end[0]


def _read_time(rows: Rows, time: str | ElapsedTime, outcome: TimeOutcome) -> FloatArray:
    if isinstance(time, str):
        return rows.read_required_numbers(time)
    return read_elapsed(rows, time, find_elapsed_times(outcome))


def _mark_negative_times(
    rows: Rows, times: FloatArray, source: str | ElapsedTime, outcome: TimeOutcome | BoundsOutcome
) -> None:
    is_negative, column_name = times < 0, get_time_column(source)
    message = f"The time from column '{column_name}' is negative"
    if isinstance(source, ElapsedTime) and is_negative.any():
        is_shifted = find_possible_zone_shifts(rows.frame, source, find_elapsed_times(outcome))
        zone_message = (
            f"{message}, possibly because a time saved in UTC is on another day than the local "
            "date beside it; save times with their zone offset or in local time"
        )
        rows.mark_invalid(is_negative & is_shifted, zone_message, column_name)
        is_negative &= ~is_shifted
    rows.mark_invalid(is_negative, message, column_name)


def _read_bound(
    rows: Rows, source: str | ElapsedTime, outcome: BoundsOutcome, open_value: float
) -> FloatArray:
    """Return one bound of each row, with `open_value` where its number or end date is missing."""
    if isinstance(source, str):
        values, is_missing = rows.read_numbers_with_mask(source, allow_infinite=True)
        return np.where(is_missing, open_value, values)
    values = read_elapsed(rows, source, find_elapsed_times(outcome), allow_missing_end=True)
    _mark_negative_times(rows, values, source, outcome)
    return np.where(np.isnan(values), open_value, values)


def _read_entry(
    rows: Rows, source: str | ElapsedTime, outcome: TimeOutcome, time: FloatArray
) -> FloatArray:
    entry, column_name = _read_time(rows, source, outcome), get_time_column(source)
    message = f"The entry from column '{column_name}' is not before the row's time"
    rows.mark_invalid(add_tie_tolerance(entry) >= time, message, column_name)
    return entry


def _read_event(rows: Rows, event: str | EventCodes) -> CauseCodes:
    if isinstance(event, EventCodes):
        return _read_coded_event(rows, event)
    cells = rows.frame.get_numbers(event)
    is_event = cells.values == 1
    is_unrecognized = ~is_event & (cells.values != 0)
    if is_unrecognized.any():
        is_missing = np.isnan(cells.values) & (
            True if cells.text_mask is None else ~cells.text_mask
        )
        rows.mark_invalid(is_missing, f"Column '{event}' is missing", event)
        is_unrecognized &= ~is_missing
    has_zeros = bool((cells.values == 0).any())
    message = (
        f"Column '{event}' holds codes other than 0/1 or true/false; declare them as "
        f'"event": {{"column": "{event}", "event_values": […], "censored_values": […]}}'
    )
    if is_unrecognized.any():
        rows.mark_undeclared(is_unrecognized, has_zeros and bool(is_event.any()), message, event)
    elif not has_zeros and _is_coded_from_one(rows.frame, event):
        raise InvalidData.from_message(f"{message}.", column=event)
    return to_cause_codes(is_event)


def _is_coded_from_one(frame: Frame, column: str) -> bool:
    """Return whether `column` has codes above 1 and no 0, over the full table.

    Under a 1/2 coding, a selection without deaths would otherwise pass as all events.
    """

    def detect_coding() -> bool:
        values = replace(frame, row_indices=None).get_numbers(column).values
        return bool((values > 1).any() and not (values == 0).any())

    return frame.get_cached(("coded_from_one", column), detect_coding)


def _read_coded_event(rows: Rows, codes: EventCodes) -> CauseCodes:
    labels = rows.frame.get_labels(codes.column)
    declared_keys = {
        cause: {labels.to_match_key(value) for value in values}
        for cause, field in CODE_FIELDS.items()
        if (values := getattr(codes, field)) is not None
    }
    for first, second in combinations(declared_keys, 2):
        if declared_keys[first] & declared_keys[second]:
            fields = f"{CODE_FIELDS[first]} and {CODE_FIELDS[second]}"
            message = f"A code is in both {fields}; keep it in one."
            raise InvalidSpecification.from_message(message, pointer="/outcome/event")
    causes = {key: cause for cause, cause_keys in declared_keys.items() for key in cause_keys}
    keys = [labels.to_match_key(level) for level in labels.levels]
    # The extra last element is indexed by missing cells, whose code is −1.
    level_causes = np.array([causes.get(key, CENSORED) for key in keys] + [CENSORED], np.int8)
    is_declared = np.array([key in causes for key in keys] + [True])
    rows.mark_invalid(labels.codes < 0, f"Column '{codes.column}' is missing", codes.column)
    if not is_declared.all():
        field_list = " nor ".join(CODE_FIELDS[cause] for cause in declared_keys)
        message = (
            f"Column '{codes.column}' holds a code in neither {field_list}; add it to one of them"
        )
        has_all_statuses = all(
            not declared or not declared.isdisjoint(keys) for declared in declared_keys.values()
        )
        rows.mark_undeclared(~is_declared[labels.codes], has_all_statuses, message, codes.column)
    return level_causes[labels.codes]
