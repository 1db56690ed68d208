"""Parsing of dates and date-times in common formats. A plain number is never a date."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from elengine.columns.cells import get_non_marker_mask, is_text, to_bool_array, try_cast
from elengine.columns.date_repair import DatetimeArray, to_days, to_local_dates
from elengine.contract.fields import DateOrder
from elengine.core.arrays import BoolArray, FloatArray, IntArray

# Two-digit years up to this one are in the 2000s, since patient records are in the past.
TWO_DIGIT_YEAR_PIVOT = 39
# Fewer distinct dates than this may look half converted by chance.
MIN_HALF_CONVERTED_DATES = 3

NAT = np.datetime64("NaT", "us")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}
_YEAR_PATTERN = r"(?P<year>\d{4}|\d\d)"
_DAY_PATTERN = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME_PATTERN = r"(?P<month>[a-z]{3,9})\.?"
_WEEKDAY_PATTERN = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME_PATTERN = (
    r"(?:(?:t|:|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>am|pm)? ?(?:z|utc|gmt|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
# Only the last pattern allows day and month to be swapped.
_DATE_PATTERNS = (
    rf"(?P<year>\d{{4}})[-/. ](?P<month>\d\d?|[a-z]{{3,9}})[-/. ]{_DAY_PATTERN}",
    rf"{_DAY_PATTERN}[-/. ]*{_MONTH_NAME_PATTERN}[-/, ]*{_YEAR_PATTERN}",
    rf"{_MONTH_NAME_PATTERN}[-/ ]{_DAY_PATTERN}[-/, ]+{_YEAR_PATTERN}",
    rf"(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)[-/.] ?{_YEAR_PATTERN}",
)


@dataclass(frozen=True)
class DateColumn:
    """A column as datetimes: NaT for missing or invalid cells. `invalid_mask` marks the latter."""

    datetimes: DatetimeArray
    invalid_mask: BoolArray
    # Local time minus UTC for each cell; None if no cell has a nonzero offset.
    zone_offsets: NDArray[np.timedelta64] | None = None

    @property
    def local_datetimes(self) -> DatetimeArray:
        """The wall-clock times in each cell's own zone."""
        return self.datetimes if self.zone_offsets is None else self.datetimes + self.zone_offsets

    @property
    def days(self) -> FloatArray:
        """The days since 1970, or NaN."""
        return np.asarray((self.datetimes - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


@dataclass(frozen=True)
class ParsedDates:
    """A column parsed both day-first and month-first.

    `orders` contains each order that is the only valid one for some cell, and "year_first" if
    cells like 21/01/02 fit that order better. `is_half_converted` means that a spreadsheet seems
    to have converted the ambiguous cells with day and month swapped, and left the rest as text.
    """

    day_first: DatetimeArray
    month_first: DatetimeArray
    non_missing_mask: BoolArray
    orders: frozenset[DateOrder] = frozenset()
    year_first: DatetimeArray | None = None
    is_half_converted: bool = False
    zone_offsets: NDArray[np.timedelta64] | None = None

    @property
    def has_dates(self) -> bool:
        return (
            bool(self.orders) or not (np.isnat(self.day_first) & np.isnat(self.month_first)).all()
        )

    @cached_property
    def is_order_dependent(self) -> bool:
        return "year_first" in self.orders or not np.array_equal(
            self.day_first, self.month_first, equal_nan=True
        )

    def resolve_order(self, order: DateOrder | None) -> DateColumn:
        """Return the dates in `order`, which is required if `is_order_dependent`."""
        datetimes = self.month_first if order == "month_first" else self.day_first
        if order == "year_first" and self.year_first is not None:
            datetimes = self.year_first
        return DateColumn(datetimes, self.non_missing_mask & np.isnat(datetimes), self.zone_offsets)


def find_plain_dates(column: DateColumn) -> BoolArray:
    """Return a mask of the cells of `column` with no time of day and no zone offset."""
    is_midnight = column.datetimes == to_days(column.datetimes)
    return np.asarray(is_midnight & (column.local_datetimes == column.datetimes))


def parse_dates(column: pa.Array) -> ParsedDates:
    """Parse a normalized column as dates.

    A time with a zone is converted to UTC, unless every cell is a local midnight.
    """
    non_missing_mask = get_non_marker_mask(column)
    column = to_local_dates(column)
    if is_text(column):
        iso_timestamps = try_cast(column, pa.timestamp("us"))  # Arrow reads ISO 8601 itself
        if iso_timestamps is None:
            return _parse_text(column, non_missing_mask)
        column = iso_timestamps
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        datetimes = column.to_numpy(zero_copy_only=False).astype("datetime64[us]", copy=False)
    else:
        datetimes = np.full(len(column), NAT)
    zone_offsets = None
    if pa.types.is_timestamp(column.type) and column.type.tz not in (None, "UTC"):
        zone_offsets = pc.local_timestamp(column).to_numpy(zero_copy_only=False) - datetimes
        zone_offsets = zone_offsets.astype("timedelta64[s]")
    return ParsedDates(datetimes, datetimes, non_missing_mask, zone_offsets=zone_offsets)


def _parse_text(column: pa.Array, non_missing_mask: BoolArray) -> ParsedDates:
    encoded = column.dictionary_encode()
    text = pc.ascii_lower(encoded.dictionary)
    # The extra last element is indexed by missing cells.
    day_first, month_first = np.full((2, len(text) + 1), NAT)
    year_first = day_first.copy()
    is_order_evidence = np.ones(len(text) + 1, bool)
    is_iso, is_swappable, has_short_year = np.zeros((3, len(text) + 1), bool)
    local_times, zone_offsets = np.zeros((2, len(text) + 1), "timedelta64[us]")
    unparsed_indices = np.arange(len(text))
    for pattern in _DATE_PATTERNS:
        matches = pc.extract_regex(
            text.take(unparsed_indices), f"^{_WEEKDAY_PATTERN}{pattern}{_TIME_PATTERN}$"
        )
        is_match = to_bool_array(matches.is_valid())
        if not is_match.any():
            continue
        indices, unparsed_indices, matches = (
            unparsed_indices[is_match],
            unparsed_indices[~is_match],
            matches.filter(is_match),
        )
        day, month, year = (
            _extract_integers(matches, "day"),
            _extract_month(matches),
            _extract_year(matches),
        )
        local_times[indices], zone_offsets[indices] = _extract_time_of_day(matches)
        year_first[indices] = _build_dates(year, month, day)
        day_first[indices] = month_first[indices] = year_first[indices]
        is_iso[indices] = pattern is _DATE_PATTERNS[0]
        if pattern is _DATE_PATTERNS[-1]:
            month = _extract_integers(matches, "month")
            month_first[indices] = _build_dates(year, day, month)
            is_order_evidence[indices] = ~_may_start_with_year(matches)
            is_swappable[indices] = True
            has_short_year[indices] = _has_two_digit_year(matches) & to_bool_array(
                pc.equal(pc.binary_length(matches.field("day")), 2)
            )
            year_first[indices] = np.where(
                has_short_year[indices], _build_dates(_add_century(day), month, year % 100), NAT
            )
    exclusive_masks: dict[DateOrder, BoolArray] = {
        "day_first": np.isnat(month_first) & ~np.isnat(day_first) & is_order_evidence,
        "month_first": np.isnat(day_first) & ~np.isnat(month_first),
    }
    orders = frozenset(order for order, mask in exclusive_masks.items() if mask.any())
    if _is_year_first_plausible(year_first[has_short_year], day_first[has_short_year]):
        orders |= {"year_first"}
    is_half_converted = _is_half_converted(
        day_first[is_iso], day_first[is_swappable], month_first[is_swappable]
    )
    times = local_times - zone_offsets if local_times.any() else local_times
    codes = encoded.indices.fill_null(-1).to_numpy()
    return ParsedDates(
        (day_first + times)[codes],
        (month_first + times)[codes],
        non_missing_mask,
        orders,
        (year_first + times)[codes] if is_swappable.any() else None,
        is_half_converted,
        zone_offsets[codes] if local_times.any() and zone_offsets.any() else None,
    )


def _is_year_first_plausible(year_first: DatetimeArray, day_first: DatetimeArray) -> bool:
    """Return whether `year_first` is valid throughout, and spans less time than `day_first`."""
    if len(year_first) == 0 or np.isnat(year_first).any():
        return False
    return bool(np.isnat(day_first).any() or np.ptp(year_first) < np.ptp(day_first))


def _is_half_converted(
    iso_dates: DatetimeArray, day_first: DatetimeArray, month_first: DatetimeArray
) -> bool:
    """Return whether all `iso_dates` can swap day and month, while no other cell can.

    `day_first` and `month_first` are the two readings of the other cells.
    """
    months = iso_dates.astype("datetime64[M]")
    day_indices = (to_days(iso_dates) - months).astype(np.int64)
    return bool(
        len(day_first) > 0
        and len(iso_dates) + len(day_first) >= MIN_HALF_CONVERTED_DATES
        and (np.isnat(day_first).all() or np.isnat(month_first).all())
        and (day_indices < 12).all()
        and (day_indices != months.astype(np.int64) % 12).any()
    )


def _extract_floats(matches: pa.StructArray, group_name: str) -> FloatArray:
    """Return the capture group `group_name` as floats, with 0 where it is empty."""
    text = matches.field(group_name)
    return np.asarray(pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()))


def _extract_integers(matches: pa.StructArray, group_name: str) -> IntArray:
    return _extract_floats(matches, group_name).astype(np.int64)


def _extract_month(matches: pa.StructArray) -> IntArray:
    indices = pc.index_in(matches.field("month"), pa.array(_MONTH_NUMBERS.keys()))
    return np.asarray(np.array([*_MONTH_NUMBERS.values(), 0])[indices.fill_null(-1).to_numpy()])


def _has_two_digit_year(matches: pa.StructArray) -> BoolArray:
    return to_bool_array(pc.equal(pc.binary_length(matches.field("year")), 2))


def _extract_year(matches: pa.StructArray) -> IntArray:
    year = _extract_integers(matches, "year")
    return np.where(_has_two_digit_year(matches), _add_century(year), year)


def _add_century(year: IntArray) -> IntArray:
    return year + np.where(year <= TWO_DIGIT_YEAR_PIVOT, 2000, 1900)


def _may_start_with_year(matches: pa.StructArray) -> BoolArray:
    """Return a mask of dates like 24-01-15, as likely to be year-first as day-first."""
    return _has_two_digit_year(matches) & to_bool_array(pc.equal(matches.field("mark"), "-"))


def _build_dates(year: IntArray, month: IntArray, day: IntArray) -> DatetimeArray:
    """Return the dates with these components, or NaT where no such date exists."""
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    is_valid = (year > 0) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(is_valid, days, NAT)


def _extract_time_of_day(matches: pa.StructArray) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the time since midnight, with NaT for an invalid time, and the zone's offset."""
    hour, minute, second = (
        _extract_floats(matches, group_name) for group_name in ("hour", "minute", "second")
    )
    is_am, is_pm = (
        to_bool_array(pc.equal(matches.field("half"), meridiem)) for meridiem in ("am", "pm")
    )
    is_valid = (hour <= np.where(is_am | is_pm, 12, 24)) & (minute < 60) & (second < 61)
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    zone_hours = _extract_floats(matches, "zone")
    offset_minutes = 60 * zone_hours + np.copysign(
        _extract_floats(matches, "zone_minute"), zone_hours
    )
    microseconds = np.rint(1e6 * (60 * (60 * hour + minute) + second)).astype(np.int64)
    return (
        np.where(is_valid, microseconds.astype("timedelta64[us]"), np.timedelta64("NaT", "us")),
        offset_minutes.astype(np.int64).astype("timedelta64[m]"),
    )
