"""Conversion of the numbers in SAS, Stata and SPSS files, by their display format and width."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from elengine.core.arrays import FloatArray
from service.uploads.options import Format

SECOND, DAY = 10**6, 86_400 * 10**6  # in microseconds
# Further dates are clipped to this, which is in range and still a placeholder.
MAX_MICROSECONDS = 2.0**62
DOUBLE_BYTES = 8
# The bits of a SAS number that are not mantissa, and the most decimals tried to restore one.
SAS_EXPONENT_BITS = 12
MAX_DECIMALS = 15


@dataclass(frozen=True)
class _TemporalFormat:
    pattern: str
    unit_microseconds: int
    epoch: str | None  # None for a time of day


_SAS_FORMATS = (
    _TemporalFormat(
        r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(E|B|IS)8601(D[TNZX]|LX)"
        r"|NLDATM[A-Z]*|[A-Z]{3}DFDT)[\d.]*",
        SECOND,
        "1960-01-01",
    ),
    _TemporalFormat(
        r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(E|B|IS)8601DA|WEEKDAT[EX]"
        r"|WORDDAT[EX]|MONYY|YYMON|JULIAN|NLDATE[A-Z]*|[A-Z]{3}DF(DD|DE|MY|WDX|WKX)|MINGUO|NENGO"
        r"|YEAR|MONTH|MONNAME|DOWNAME|WEEKDAY|QTRR?|WEEK[UVW])[\d.]*",
        DAY,
        "1960-01-01",
    ),
    _TemporalFormat(r"(TIME|HHMM|TOD|TIMEAMPM|(E|B|IS)8601TM)[\d.]*", SECOND, None),
)
_STATA_DAYS = _TemporalFormat(r"%-?t?d.*", DAY, "1960-01-01")
# Stata counts weeks, months, quarters and half-years from 1960. Its 52nd week has the extra days.
_STATA_PERIOD_PATTERN = re.compile("%-?t(?P<unit>[wmqh])")
_PERIODS_PER_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}
MAX_YEARS = 10_000
_TEMPORAL_FORMATS: dict[Format, tuple[_TemporalFormat, ...]] = {
    "sas7bdat": _SAS_FORMATS,
    "xpt": _SAS_FORMATS,
    "dta": (
        _STATA_DAYS,
        _TemporalFormat(r"%-?tc.*", SECOND // 1_000, "1960-01-01"),
    ),
    "sav": (
        _TemporalFormat(r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)[\d.]*", SECOND, "1582-10-14"),
        _TemporalFormat(r"D?TIME[\d.]*", SECOND, None),
    ),
}


def convert_numbers(
    cells: pa.ChunkedArray, format: Format, display_format: str, storage_bytes: int
) -> pa.ChunkedArray:
    """Return numeric `cells` as dates or times if `display_format` says so, else as numbers."""
    for temporal_format in _TEMPORAL_FORMATS[format]:
        if re.fullmatch(temporal_format.pattern, display_format, re.IGNORECASE):
            return _convert_temporal(cells, temporal_format)
    if format == "dta" and (match := _STATA_PERIOD_PATTERN.match(display_format)):
        days = _convert_periods_to_days(np.asarray(cells.to_numpy(), np.float64), match["unit"])
        return _convert_temporal(pa.chunked_array([days]), _STATA_DAYS)
    if not pa.types.is_floating(cells.type) or not 0 < storage_bytes < DOUBLE_BYTES:
        return cells
    if format == "dta":
        return cells.cast(pa.float32())
    if format == "sav":  # its widths are for display only
        return cells
    return pa.chunked_array([_restore_truncated(cells.to_numpy(), storage_bytes)])


def _convert_periods_to_days(periods: FloatArray, unit: str) -> FloatArray:
    """Return the first day of each of Stata's `periods` of `unit`, in days since 1960."""
    periods_per_year = _PERIODS_PER_YEAR[unit]
    limit = MAX_YEARS * periods_per_year
    counts = np.floor(np.clip(np.nan_to_num(periods), -limit, limit)).astype(np.int64)
    years, indices = np.divmod(counts, periods_per_year)
    months, days = (0, 7 * indices) if unit == "w" else (indices * 12 // periods_per_year, 0)
    first_days = (np.datetime64("1960-01") + 12 * years + months).astype("datetime64[D]") + days
    day_counts = (first_days - np.datetime64("1960-01-01")).astype(np.float64)
    return np.where(np.isnan(periods), np.nan, day_counts)


def _convert_temporal(cells: pa.ChunkedArray, temporal_format: _TemporalFormat) -> pa.ChunkedArray:
    values = np.asarray(cells.to_numpy(), np.float64) * temporal_format.unit_microseconds
    is_missing = np.isnan(values)
    values = np.clip(np.nan_to_num(values), -MAX_MICROSECONDS, MAX_MICROSECONDS)
    microseconds = np.rint(values).astype(np.int64)
    if temporal_format.epoch is not None:
        datetimes = np.datetime64(temporal_format.epoch, "us") + microseconds.view("m8[us]")
        return pa.chunked_array([pa.array(datetimes, mask=is_missing)])
    if ((microseconds < 0) | (microseconds >= DAY)).any():  # a duration, in seconds
        return cells
    return pa.chunked_array([pa.array(microseconds, pa.time64("us"), mask=is_missing)])


def _restore_truncated(values: FloatArray, storage_bytes: int) -> FloatArray:
    """Return the shortest decimals that SAS would truncate to `values` in `storage_bytes`."""
    tolerance = np.abs(values) * 2.0 ** (SAS_EXPONENT_BITS - 8 * storage_bytes)
    restored = values.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        for decimals in range(MAX_DECIMALS, -1, -1):
            rounded = np.round(values, decimals)
            excess = np.abs(rounded) - np.abs(values)
            restored = np.where((excess >= 0) & (excess < tolerance), rounded, restored)
    return restored
