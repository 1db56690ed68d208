"""Parsing of localized numbers: decimal commas, thousands separators and the minus sign −."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elengine.columns.cells import HEAD_SAMPLE_SIZE, MEASUREMENT_PATTERN, to_bool_array, try_cast
from service.uploads.options import DecimalMark
from service.uploads.text_bytes import TextBytes, has_any_byte, iter_text_bytes

FRACTION_SAMPLE_SIZE = 10

_GROUP_SEPARATORS = " \u00a0\u202f\u2009'’"
_SIGN_PATTERN = "[-+−–]?"
_SEPARATORS_BY_MARK: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
# Matches numbers in which the mark may be a decimal or a thousands separator.
AMBIGUOUS_PATTERN = rf"^{_SIGN_PATTERN}[1-9]\d{{0,2}}[.,]\d{{3}}$"
# Float64 represents every integer below this exactly.
_MAX_EXACT_INTEGER = pa.scalar(2.0**53)


def _build_number_pattern(mark: DecimalMark) -> str:
    decimal, thousands = _SEPARATORS_BY_MARK[mark]
    integer_part = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_GROUP_SEPARATORS}]\d{{3}})+)"
    return rf"^{_SIGN_PATTERN}({integer_part}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"


def find_mostly_numeric(samples: Sequence[pa.Array | None]) -> list[bool]:
    """Return whether each of `samples` is at least half numbers in any notation, or like "<0.2".

    They are matched in one call, because the pattern takes a millisecond to compile.
    """
    if not (text_samples := [sample for sample in samples if sample is not None]):
        return [False] * len(samples)
    patterns = "|".join([MEASUREMENT_PATTERN, *map(_build_number_pattern, _SEPARATORS_BY_MARK)])
    is_match = to_bool_array(pc.match_substring_regex(pa.concat_arrays(text_samples), patterns))
    masks = iter(np.split(is_match, np.cumsum([len(sample) for sample in text_samples])))
    return [sample is not None and bool(2 * next(masks).sum() >= len(sample)) for sample in samples]


def detect_decimal_mark(cells: pa.ChunkedArray) -> DecimalMark | None:
    """Return the decimal mark of the majority of unambiguous cells, or None if tied."""
    count_difference = _count_matches(cells, _build_number_pattern("point")) - _count_matches(
        cells, _build_number_pattern("comma")
    )
    return None if count_difference == 0 else "point" if count_difference > 0 else "comma"


def filter_cells_with_marks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not has_any_byte(cells, ".,"):
        return cells[:0]
    return cells.filter(pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ",")))


def find_ambiguous_marks(cells: pa.ChunkedArray) -> set[DecimalMark]:
    """Return the marks that occur in ambiguous cells, such as 1.234 and 1,234."""
    cells = cells.filter(pc.match_substring_regex(cells, AMBIGUOUS_PATTERN))
    return {
        mark
        for mark, (decimal, _) in _SEPARATORS_BY_MARK.items()
        if _count_matches(cells, f"[{decimal}]")
    }


def suggests_grouping(cells: pa.ChunkedArray, requires_trailing_zero: bool) -> bool:
    """Return whether ambiguous `cells` look like grouped integers, as in 905 beside 1.120.

    A writer that prints 905 without decimals would not pad a decimal with a zero.
    """
    if _count_matches(cells, r"[.,]\d\d0$"):
        return _count_matches(cells, rf"^{_SIGN_PATTERN}[1-9]\d\d?$") > 0
    return not requires_trailing_zero and _count_matches(cells, r"^[1-9]\d\d$") > 0


def normalize_notation(cells: pa.ChunkedArray, mark: DecimalMark) -> pa.ChunkedArray:
    """Rewrite each number in `cells` in standard notation, leaving other cells unchanged."""
    decimal, thousands = _SEPARATORS_BY_MARK[mark]
    replacements = {
        **dict.fromkeys(thousands + _GROUP_SEPARATORS, ""),
        decimal: ".",
        "−": "-",
        "–": "-",
    }
    normalized = cells
    for old, new in replacements.items():
        if old != new and has_any_byte(cells, old):
            normalized = pc.replace_substring(normalized, old, new)
    if normalized is cells:
        return cells
    return pc.if_else(
        pc.match_substring_regex(cells, _build_number_pattern(mark)), normalized, cells
    )


def try_parse_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Parse `cells` as numbers. Return None if one is no number, or distinct values would merge."""
    if len(cells) > HEAD_SAMPLE_SIZE and _has_significant_zeros(cells[:HEAD_SAMPLE_SIZE]):
        return None  # without casting a column of ids
    numbers = try_cast(cells, pa.float64())
    if numbers is None or _has_significant_zeros(cells):
        return None
    is_large = pc.greater_equal(pc.abs(numbers), _MAX_EXACT_INTEGER)
    if pc.any(is_large).as_py() and _count_matches(cells.filter(is_large), r"^[-+]?\d+$"):
        return try_cast(cells, pa.int64())  # long ids would collide as floats
    return downcast_floats(numbers)


def downcast_floats(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """Replace NaN with null, and cast to int64 if all `numbers` are integers."""
    if pc.any(is_nan := pc.is_nan(numbers)).as_py():
        numbers = pc.if_else(is_nan, None, numbers)
    if any(value and value % 1 > 0 for value in numbers[:FRACTION_SAMPLE_SIZE].to_pylist()):
        return numbers
    is_integer = pc.and_(
        pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), _MAX_EXACT_INTEGER)
    )
    return numbers.cast(pa.int64()) if pc.all(is_integer).as_py() else numbers


def has_leading_zeros(text: TextBytes) -> bool:
    """Return whether a cell starts with a zero and another digit, as 007 does."""
    starts_with_zero = text.match_byte(0, "0")
    return bool(starts_with_zero.any() and (starts_with_zero & text.match_byte(1, "0", "9")).any())


def _may_differ_by_trailing_zeros(text: TextBytes) -> bool:
    """Return whether a cell ends like 1.10 or 1., since 1.0 is a padded form only of the latter."""
    is_padded = text.match_byte(-1, "0") & ~text.match_byte(-2, ".")
    return bool((is_padded | text.match_byte(-1, ".")).any())


def _has_significant_zeros(cells: pa.ChunkedArray) -> bool:
    """Return whether leading or trailing zeros matter, as in 007, or in ids 1.10 and 1.1."""
    may_differ = False
    for text in iter_text_bytes(cells):
        if has_leading_zeros(text):
            return True
        may_differ = may_differ or _may_differ_by_trailing_zeros(text)
    if not may_differ:
        return False
    zero_padded = cells.filter(pc.ends_with(cells, "0"))
    zero_padded = zero_padded.filter(pc.match_substring(zero_padded, "."))
    trimmed = pc.ascii_rtrim(zero_padded, "0").unique()
    return len(trimmed) > 0 and bool(pc.any(pc.is_in(cells, trimmed)).as_py())


def _count_matches(cells: pa.ChunkedArray, pattern: str) -> int:
    return int(pc.sum(pc.match_substring_regex(cells, pattern), min_count=0).as_py())
