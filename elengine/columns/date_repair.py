"""Detection of placeholder dates, and of local dates that were converted to UTC."""

from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from elengine.core.arrays import BoolArray

type DatetimeArray = NDArray[np.datetime64]

# Dates outside this range are always placeholders. De-identified records are shifted up to 2200.
MIN_DATE, MAX_DATE = np.datetime64("1753-01-02"), np.datetime64("2250-01-01")
# Dates from this one on are placeholders if they are isolated from earlier dates.
FUTURE_DATE = np.datetime64("2049-12-31")
ISOLATION_GAP = np.timedelta64(20 * 365, "D")
# The zero dates of databases and spreadsheets: placeholders unless another date is within a year.
_EARLY_EPOCHS = np.array(
    [
        *("1800-01-01", "1840-12-31", "1858-11-17", "1899-12-30", "1899-12-31", "1900-01-01"),
        *("1901-01-01", "1904-01-01"),
    ],
    "datetime64[D]",
)
EARLY_EPOCH_GAP = np.timedelta64(365, "D")
# The zero dates of SAS and Unix are plausible birth dates, so they need `ISOLATION_GAP`.
_RECENT_EPOCHS = np.array(["1960-01-01", "1970-01-01"], "datetime64[D]")

# One zone for each common combination of an offset and daylight saving rules.
_DAYLIGHT_SAVING_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "Asia/Jerusalem", "Africa/Cairo"),
    *("America/St_Johns", "America/Halifax", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Anchorage", "America/Mexico_City"),
    *("America/Sao_Paulo", "America/Santiago", "Australia/Adelaide", "Australia/Sydney"),
    "Pacific/Auckland",
)
# Fewer distinct timestamps than this may match a zone's midnights by chance.
MIN_MIDNIGHT_COUNT = 4
TIME_OF_DAY_SAMPLE_SIZE = 100


def to_days(datetimes: DatetimeArray) -> DatetimeArray:
    return datetimes.astype("datetime64[D]")


def find_placeholders(datetimes: DatetimeArray) -> BoolArray:
    """Return a mask of the `datetimes` that stand for no date, such as 9999-12-31."""
    days = to_days(datetimes)
    is_placeholder = (days < MIN_DATE) | (days >= MAX_DATE)
    is_future = (days >= FUTURE_DATE) & ~is_placeholder
    is_epoch = np.isin(days.view(np.int64), np.r_[_EARLY_EPOCHS, _RECENT_EPOCHS].view(np.int64))
    if not (is_future.any() or is_epoch.any()):
        return is_placeholder
    other_days = days[~(is_placeholder | is_future | is_epoch | np.isnat(days))]
    if is_future.any():
        future_days = np.unique(days[is_future])
        if len(other_days):
            is_isolated = future_days[0] - other_days.max() > ISOLATION_GAP
        else:
            is_isolated = len(future_days) == 1 and str(future_days[0])[5:] in ("12-31", "01-01")
        is_placeholder |= is_future & is_isolated
    for epoch in np.unique(days[is_epoch]):
        is_early = epoch in _EARLY_EPOCHS
        max_gap = EARLY_EPOCH_GAP if is_early else ISOLATION_GAP
        if np.abs(other_days - epoch).min() > max_gap if len(other_days) else is_early:
            is_placeholder |= days == epoch
    return is_placeholder


def to_local_dates(timestamps: pa.Array) -> pa.Array:
    """Return zoned `timestamps` as local dates if all are local midnights, else unchanged."""
    if not pa.types.is_timestamp(timestamps.type) or timestamps.type.tz is None:
        return timestamps
    local_times = pc.local_timestamp(timestamps)
    is_midnight = pc.equal(pc.floor_temporal(local_times, unit="day"), local_times)
    return local_times if pc.all(is_midnight).as_py() else timestamps


def restore_local_dates(columns: list[DatetimeArray]) -> list[DatetimeArray]:
    """Return `columns` as local dates if they are one zone's midnights in UTC, else unchanged.

    The evidence is a time of day that moves by an hour exactly when the zone's clocks change.
    """
    if any(len(_list_times_of_day(column[:TIME_OF_DAY_SAMPLE_SIZE])) > 2 for column in columns):
        return columns
    has_times = [bool(_list_times_of_day(column).any()) for column in columns]
    if not any(has_times):
        return columns
    datetimes = np.concatenate(list(compress(columns, has_times)))
    if len(_list_times_of_day(datetimes)) == 1:  # in London, winter midnights are UTC midnights
        datetimes, has_times = np.concatenate(columns), [True] * len(columns)
    datetimes = datetimes[(datetimes >= MIN_DATE) & (datetimes < MAX_DATE)]
    if len(_list_times_of_day(datetimes)) != 2:
        return columns
    instants = pa.array(datetimes).unique()
    for zone in _DAYLIGHT_SAVING_ZONES if len(instants) >= MIN_MIDNIGHT_COUNT else ():
        zoned_type = pa.timestamp("us", zone)
        if to_local_dates(instants.cast(zoned_type)).type.tz is None:
            return [
                pc.local_timestamp(pa.array(column, zoned_type)).to_numpy(zero_copy_only=False)
                if flag
                else column
                for column, flag in zip(columns, has_times, strict=True)
            ]
    return columns


def _list_times_of_day(datetimes: DatetimeArray) -> NDArray[np.int64]:
    """Return the distinct times since midnight, in microseconds, ignoring far placeholders."""
    datetimes = datetimes[(datetimes >= MIN_DATE) & (datetimes < MAX_DATE)]
    return np.asarray(pa.array((datetimes - to_days(datetimes)).view(np.int64)).unique())
