"""Elapsed times computed from date columns."""

from collections.abc import Sequence

import numpy as np

from elengine.columns import dates
from elengine.columns.date_repair import (
    DatetimeArray,
    find_placeholders,
    restore_local_dates,
    to_days,
)
from elengine.columns.dates import DateColumn, ParsedDates
from elengine.columns.frame import Frame
from elengine.columns.rows import Rows
from elengine.contract.fields import DateOrder, ElapsedTime
from elengine.contract.wire import Request
from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.errors import InvalidData

DAYS_PER_UNIT = {"days": 1.0, "weeks": 7.0, "months": 30.4375, "years": 365.25}
# The furthest that local time is behind and ahead of UTC.
MAX_WESTERN_OFFSET, MAX_EASTERN_OFFSET = np.timedelta64(12, "h"), np.timedelta64(14, "h")
_DAY = np.timedelta64(1, "D")


def find_elapsed_times(request: object) -> list[ElapsedTime]:
    """Return every elapsed-time field in `request`, an analysis or a part of one."""
    if isinstance(request, ElapsedTime):
        return [request]
    fields = vars(request).values() if isinstance(request, Request) else ()
    return [time for field in fields for time in find_elapsed_times(field)]


def read_elapsed(
    rows: Rows,
    elapsed: ElapsedTime,
    related_times: Sequence[ElapsedTime] = (),
    allow_missing_end: bool = False,
) -> FloatArray:
    """Return the first non-missing end date minus the start date, in `elapsed.unit`.

    The columns of `related_times` help to infer the day/month order. A row with no end date is
    invalid, or with `allow_missing_end` gives NaN.
    """
    frame = rows.frame
    start, *ends = _read_start_and_ends(frame, elapsed, related_times)
    _mark_invalid_dates(rows, elapsed.start, start.invalid_mask)
    is_missing = np.isnat(start.datetimes) & ~start.invalid_mask
    message = f"Column '{elapsed.start}' is missing, or holds a placeholder date"
    rows.mark_invalid(is_missing, message, elapsed.start)
    end, is_end_missing = np.full(len(frame), dates.NAT), np.ones(len(frame), bool)
    for column, end_dates in zip(elapsed.end, ends, strict=True):
        _mark_invalid_dates(rows, column, end_dates.invalid_mask & is_end_missing)
        end = np.where(is_end_missing, _align_end(start, end_dates), end)
        is_end_missing &= np.isnat(end_dates.datetimes) & ~end_dates.invalid_mask
    name_list = " and ".join(f"'{column}'" for column in elapsed.end)
    message = (
        f"Columns {name_list} are missing, or hold placeholder dates"
        if elapsed.end[1:]
        else f"Column {name_list} is missing, or holds a placeholder date"
    )
    if not allow_missing_end:
        rows.mark_invalid(is_end_missing, message, elapsed.end[0])
    # Integer microseconds are subtracted, so equal durations tie exactly for any start date.
    return np.asarray((end - start.datetimes) / _DAY / DAYS_PER_UNIT[elapsed.unit])


def find_possible_zone_shifts(
    frame: Frame, elapsed: ElapsedTime, related_times: Sequence[ElapsedTime]
) -> BoolArray:
    """Return a mask of the rows whose end precedes their start by no more than a zone's offset.

    In such a row, one cell is a plain date and the other a time that may be in UTC.
    """
    start, *ends = _read_start_and_ends(frame, elapsed, related_times)
    is_start_date, is_shifted = dates.find_plain_dates(start), np.zeros(len(frame), bool)
    for end in ends:
        if start.zone_offsets is None and end.zone_offsets is None:
            is_end_date, lead = dates.find_plain_dates(end), start.datetimes - end.datetimes
            max_lead = np.where(is_end_date, MAX_WESTERN_OFFSET + _DAY, MAX_EASTERN_OFFSET)
            is_shifted |= (is_start_date != is_end_date) & (lead > 0 * _DAY) & (lead <= max_lead)
    return is_shifted


def _read_start_and_ends(
    frame: Frame, elapsed: ElapsedTime, related_times: Sequence[ElapsedTime]
) -> list[DateColumn]:
    columns = (elapsed.start, *elapsed.end)
    order = infer_date_order(frame, columns, [elapsed, *related_times])
    return _read_dates(frame, columns, order, drop_placeholders=True)


def _align_end(start: DateColumn, end: DateColumn) -> DatetimeArray:
    """Return the datetimes of `end` on the clock of `start.datetimes`.

    A date with no time of day and no zone is in the zone of the other column's cell. Such an end,
    on the day of a timestamped start, equals that start.
    """
    end_datetimes, is_end_date = end.datetimes, dates.find_plain_dates(end)
    if start.zone_offsets is not None:
        end_datetimes = np.where(is_end_date, end_datetimes - start.zone_offsets, end_datetimes)
    if end.zone_offsets is not None:
        end_datetimes = np.where(dates.find_plain_dates(start), end.local_datetimes, end_datetimes)
    is_same_day = is_end_date & (end.datetimes == to_days(start.local_datetimes))
    return np.where(is_same_day, start.datetimes, end_datetimes)


def read_days(frame: Frame, column: str, related_times: Sequence[ElapsedTime] = ()) -> FloatArray:
    """Return `column` as days since 1970, with NaN for missing or invalid cells."""
    order = infer_date_order(frame, [column], related_times)
    return _read_dates(frame, (column,), order, drop_placeholders=False)[0].days


def infer_date_order(
    frame: Frame, columns: Sequence[str], times: Sequence[ElapsedTime]
) -> DateOrder | None:
    """Return the day/month order that `times` specify, or else infer it.

    Inference uses all rows of `columns` and of the columns of `times`.
    """
    for time in times:
        if time.date_order:
            return time.date_order
    order_dependent_columns = [
        column for column in columns if _get_parsed_dates(frame, column).is_order_dependent
    ]
    if not order_dependent_columns:
        return None
    evidence_columns = [*columns, *(column for time in times for column in (time.start, *time.end))]
    implied_orders = {
        order for column in evidence_columns for order in _get_parsed_dates(frame, column).orders
    }
    if "year_first" in implied_orders:
        raise InvalidData.from_message(
            f"The dates in column '{order_dependent_columns[0]}' and those read with it may begin "
            'with a two-digit year. Set the time\'s "date_order" to "year_first", "day_first" or '
            '"month_first", or write the dates as YYYY-MM-DD.',
            column=order_dependent_columns[0],
        )
    if len(implied_orders) == 1:
        return implied_orders.pop()
    ambiguity_phrase = "disagree on" if implied_orders else "leave open"
    raise InvalidData.from_message(
        f"The dates in column '{order_dependent_columns[0]}' and "
        f"those read with it {ambiguity_phrase} whether the day or the "
        'month comes first. Set the time\'s "date_order" to "day_first" or '
        '"month_first", or write the dates as YYYY-MM-DD.',
        column=order_dependent_columns[0],
    )


def _get_parsed_dates(frame: Frame, column: str) -> ParsedDates:
    return frame.get_cached(
        ("parsed_dates", column), lambda: dates.parse_dates(frame.get_full_column(column))
    )


def _read_dates(
    frame: Frame, columns: tuple[str, ...], order: DateOrder | None, drop_placeholders: bool
) -> list[DateColumn]:
    """Return the dates in `columns` for the rows of `frame`."""
    full_columns = frame.get_cached(
        ("dates", columns, order, drop_placeholders),
        lambda: _resolve_dates(frame, columns, order, drop_placeholders),
    )
    return [
        DateColumn(
            frame.select_rows(column.datetimes),
            frame.select_rows(column.invalid_mask),
            None if column.zone_offsets is None else frame.select_rows(column.zone_offsets),
        )
        for column in full_columns
    ]


def _resolve_dates(
    frame: Frame, columns: tuple[str, ...], order: DateOrder | None, drop_placeholders: bool
) -> list[DateColumn]:
    for name in columns:
        if _get_parsed_dates(frame, name).is_half_converted:
            raise InvalidData.from_message(
                f"In column '{name}', a spreadsheet seems to have converted the dates with a day "
                "up to 12, swapping day and month, and left the others as text. Import the "
                "original again as text, or write all the dates as YYYY-MM-DD.",
                column=name,
            )
    resolved = [_get_parsed_dates(frame, name).resolve_order(order) for name in columns]
    datetimes = [column.datetimes for column in resolved]
    if drop_placeholders:
        datetimes = [np.where(find_placeholders(values), dates.NAT, values) for values in datetimes]
    return [
        # A column that was restored to local dates is a new array, and no longer has a zone.
        DateColumn(
            restored, column.invalid_mask, column.zone_offsets if restored is values else None
        )
        for restored, values, column in zip(
            restore_local_dates(datetimes), datetimes, resolved, strict=True
        )
    ]


def _mark_invalid_dates(rows: Rows, column: str, invalid_mask: BoolArray) -> None:
    if not invalid_mask.any():
        return
    content_description = (
        "plain numbers, not dates" if rows.frame.is_numeric(column) else "no valid date"
    )
    message = f"Column '{column}' holds {content_description}; write dates as YYYY-MM-DD"
    rows.mark_invalid(invalid_mask, message, column)
