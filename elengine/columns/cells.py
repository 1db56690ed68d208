"""Conversion of a column of any Arrow type to numbers or labels."""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.errors import InvalidSpecification

MAX_LISTED_LEVELS = 20
# In a format with its own null, these are values among labels: NA may be North America.
AMBIGUOUS_MARKERS = ("NA", "N/A", "NULL", "na", "n/a", "null", "Null")
MISSING_MARKERS = ("", ".", "NaN", "nan", "#N/A", "#NULL!", "\\N", "<NA>", *AMBIGUOUS_MARKERS)
NUMBER_PATTERN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# A measurement with a limit or a unit, such as "<0.2" or "12,5 kg".
MEASUREMENT_PATTERN = r"^[<>≤≥=~$€£( ]*[-+−]?[.,]?\d[\d.,]*\s?[\pL%°/²³$€£)-]*$"
INFINITY_PATTERN = r"^[+-]?[Ii]nf(inity)?$"

# Bounds on the number of distinct values like "10 mg" that are treated as categories: for the
# smallest table, and for any table.
_CATEGORY_COUNT_BOUNDS = (3, 12)
# Numbers, dates and booleans, among which an ambiguous marker is a missing cell.
_NON_LABEL_PATTERN = r"(?i)^([-+−<>]?[.,]?\d[-+\d.,:/ etz]*|\d+-?[a-z]{3}-?\d+|true|false)$"
_FULLWIDTH_NUMBER_PATTERN = r"^[-+.,/:\d＋-：]*[０-９][-+.,/:\d＋-：]*$"
_INSIGNIFICANT_SPACE_PATTERN = re.compile(r"(?<!\d) | (?!\d)")
# A test of a whole column is first tried on this many cells, which usually decide it.
HEAD_SAMPLE_SIZE = 1_000
CAST_SAMPLE_SIZE = 100
# A float64 column was widened from float32 if it converts back exactly and a fraction needs more
# than this many bits; short binary fractions, such as 0.375, are exact in both types.
MAX_SHORT_FRACTION_BITS = 20
_PADDING_CHARACTERS = " \t\r\n\v\f\0\u00a0\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class NumericColumn:
    """A column as floats. `values` is NaN for missing or text cells; `text_mask` marks text."""

    values: FloatArray
    text_mask: BoolArray | None = None


@dataclass(frozen=True)
class Labels:
    """A categorical column. `codes` index the sorted `levels`; a missing cell is −1."""

    codes: IntArray
    levels: list[str]
    is_case_sensitive: bool = False

    def to_match_key(self, value: str | float | bool) -> str | float:
        """Return the key by which `value` is compared with `levels`."""
        return to_match_key(value, self.is_case_sensitive)

    def take(self, row_indices: IntArray) -> Labels:
        """Return the labels at `row_indices`, with unused levels dropped."""
        codes = self.codes[row_indices]
        if len(codes) < len(self.levels):  # keeps the cost independent of the level count
            present_codes = np.unique(codes[codes >= 0])
        else:
            present_codes = np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:].nonzero()[0]
        if len(present_codes) == len(self.levels):
            return replace(self, codes=codes)
        new_codes = np.where(codes < 0, -1, present_codes.searchsorted(codes))
        levels = [self.levels[code] for code in present_codes.tolist()]
        return replace(self, codes=new_codes, levels=levels)

    def find_level_index(
        self,
        level: str | float | bool,
        name: str,
        pointer: str | None = None,
        column: str | None = None,
    ) -> int:
        """Return the index in `levels` of `level`, or else of the one level with its match key.

        If none or several match, raises `InvalidSpecification` at `pointer` and `column`, with
        `name` for the variable in its message.
        """
        if isinstance(level, str) and level in self.levels:
            return self.levels.index(level)
        key = self.to_match_key(level)
        matches = [candidate for candidate in self.levels if self.to_match_key(candidate) == key]
        if len(matches) == 1:
            return self.levels.index(matches[0])
        level_list = ", ".join((matches or self.levels)[:MAX_LISTED_LEVELS])
        message = (
            f"Level '{level}' of '{name}' is ambiguous; give exactly one of {level_list}."
            if matches
            else f"'{name}' has no level '{level}'; its levels are {level_list}."
        )
        raise InvalidSpecification.from_message(message, pointer=pointer, column=column)


def is_text(column: pa.Array) -> bool:
    data_type = column.type
    return bool(
        pa.types.is_string(data_type)
        or pa.types.is_large_string(data_type)
        or pa.types.is_string_view(data_type)
    )


def is_number(column: pa.Array) -> bool:
    data_type = column.type
    return bool(
        pa.types.is_integer(data_type) or pa.types.is_floating(data_type) or data_type == pa.bool_()
    )


def normalize_column(column: pa.Array, has_native_null: bool = True) -> pa.Array:
    """Return `column` with dictionaries decoded, text trimmed and missing markers set to null.

    If the source format `has_native_null`, `AMBIGUOUS_MARKERS` among labels are kept as values.
    """
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_decimal(column.type) and column.type.scale == 0:
        column = column.cast(pa.string())  # long ids would collide as floats
    if pa.types.is_decimal(column.type):  # Arrow's direct cast is not correctly rounded
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_null(column.type) or column.type == pa.float16():
        return column.cast(pa.float64())
    if pa.types.is_floating(column.type):
        return _restore_single_precision(column)
    return _normalize_text(column, has_native_null) if is_text(column) else column


def _normalize_text(column: pa.Array, has_native_null: bool) -> pa.Array:
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    column = pc.utf8_trim(column, _PADDING_CHARACTERS)
    if not pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        column = pc.utf8_normalize(column, "NFC")  # macOS writes é as two characters
        is_fullwidth = pc.match_substring_regex(column, _FULLWIDTH_NUMBER_PATTERN)
        if pc.any(is_fullwidth).as_py():
            column = pc.if_else(is_fullwidth, pc.utf8_normalize(column, "NFKC"), column)
    is_missing = pc.is_in(column, pa.array(MISSING_MARKERS, column.type))
    if not pc.any(is_missing).as_py():
        return column
    if has_native_null and pc.any(is_ambiguous := _find_ambiguous_markers(column)).as_py():
        values = column.filter(pc.invert(is_missing)).drop_null()
        non_label_fraction = pc.mean(pc.match_substring_regex(values, _NON_LABEL_PATTERN)).as_py()
        if (non_label_fraction or 0) <= 0.5:
            is_missing = pc.and_not(is_missing, is_ambiguous)
    return pc.if_else(is_missing, None, column)


def get_non_marker_mask(column: pa.Array) -> BoolArray:
    """Return a mask of the cells of a normalized column that may hold a number or a date."""
    is_present = get_non_missing_mask(column)
    if not is_text(column):
        return is_present
    return is_present & ~to_bool_array(_find_ambiguous_markers(column))


def _find_ambiguous_markers(column: pa.Array) -> pa.Array:
    return pc.is_in(column, pa.array(AMBIGUOUS_MARKERS, column.type))


def _restore_single_precision(column: pa.Array) -> pa.Array:
    """Return `column` as float64, with single-precision values as their shortest decimals.

    A plain cast turns 1.2 into 1.2000000477, which is outside a range that ends at 1.2.
    """
    if column.type == pa.float64():
        for cells in (column[:HEAD_SAMPLE_SIZE], column):
            values = _to_float_array(cells)
            with np.errstate(over="ignore"):
                if not np.array_equal(values, values.astype(np.float32), equal_nan=True):
                    return column
        fractions = values[values > np.floor(values)]
        if not np.any(np.frexp(fractions)[0] * 2.0**MAX_SHORT_FRACTION_BITS % 1):
            return column
    decimals = column.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    return pc.if_else(pc.equal(pc.floor(column), column), column.cast(pa.float64()), decimals)


def try_cast(column: pa.Array, data_type: pa.DataType) -> pa.Array | None:
    """Return `column` cast to `data_type`, or None if any cell cannot be cast."""
    try:
        if len(column) > CAST_SAMPLE_SIZE:  # fail fast: Arrow continues slowly past invalid cells
            column[:CAST_SAMPLE_SIZE].cast(data_type)
        return column.cast(data_type)
    except pa.ArrowInvalid:
        return None


def to_numbers(column: pa.Array) -> NumericColumn:
    """Convert a normalized column to numbers.

    Dates, and strings other than true and false, count as text.
    """
    if is_number(column):
        return NumericColumn(_to_float_array(column))
    if not is_text(column):
        return NumericColumn(np.full(len(column), np.nan), to_bool_array(column.is_valid()))
    boolean_values = pc.index_in(pc.ascii_lower(column), pa.array(["false", "true"], column.type))
    is_numeric = pc.match_substring_regex(column, f"{NUMBER_PATTERN}|{INFINITY_PATTERN}")
    numbers = pc.if_else(is_numeric, column, None).cast(pa.float64())
    values = _to_float_array(pc.coalesce(numbers, boolean_values.cast(pa.float64())))
    text_mask = np.isnan(values) & get_non_marker_mask(column)
    return NumericColumn(values, text_mask if text_mask.any() else None)


def is_measurement_column(column: pa.Array, numbers: NumericColumn) -> bool:
    """Return whether a normalized column is numeric in intent, even if it has text cells."""
    if numbers.text_mask is None:
        return True
    is_numeric = ~np.isnan(numbers.values)
    if is_numeric.sum() >= numbers.text_mask.sum():
        return True
    if not is_text(column):
        return False
    # "10 mg" and "20 mg" are categories, but a hundred different weights in "kg" are not.
    numeric_like_cells = column.filter(
        is_numeric | to_bool_array(pc.match_substring_regex(column, MEASUREMENT_PATTERN))
    )
    is_majority = 2 * len(numeric_like_cells) >= len(column) - column.null_count
    return bool(
        is_majority
        and len(numeric_like_cells.unique())
        > np.clip(len(numeric_like_cells) / 2, *_CATEGORY_COUNT_BOUNDS)
    )


def has_only_labels(column: pa.Array) -> bool:
    """Return whether a normalized text column has text, and no number or measurement."""
    numbers = to_numbers(column)
    return bool(
        numbers.text_mask is not None
        and np.isnan(numbers.values).all()
        and not pc.any(pc.match_substring_regex(column, MEASUREMENT_PATTERN)).as_py()
    )


def to_text(column: pa.Array) -> pa.Array:
    """Convert a normalized column to strings: 2.0 becomes "2", and a missing cell null."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, pc.add(column, 0.0))  # −0 + 0 is 0
        is_integer = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
        integers = pc.if_else(is_integer, column, None).cast(pa.int64(), safe=False)
        return pc.coalesce(integers.cast(pa.large_string()), column.cast(pa.large_string()))
    return column.cast(pa.large_string())


def to_labels(column: pa.Array) -> Labels:
    """Convert a normalized column, which may be dictionary-encoded, to labels.

    Levels are sorted numerically if all are numbers, otherwise alphabetically.
    """
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, pc.add(column, 0.0))
    encoded = column.dictionary_encode()
    levels = encoded.dictionary
    order = pc.sort_indices(levels).to_numpy().astype(np.int64)
    if is_text(levels) and (numbers := to_numbers(levels)).text_mask is None:
        order = order[np.argsort(numbers.values[order], kind="stable")]
    ranks = np.full(len(order) + 1, -1)
    ranks[order] = np.arange(len(order))
    codes = ranks[encoded.indices.fill_null(-1).to_numpy()]
    return Labels(codes, to_text(levels.take(order)).to_pylist())


def normalize_spelling(text: str, is_case_sensitive: bool = False) -> str:
    """Return `text` case-folded, without a final full stop or spaces other than between digits."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    text = _INSIGNIFICANT_SPACE_PATTERN.sub("", text).removesuffix(".")
    return text if is_case_sensitive else text.casefold()


def to_match_key(value: str | float | bool, is_case_sensitive: bool = False) -> str | float:
    """Return the comparison key of a code: its numeric value, or else its normalized spelling."""
    text = str(value).strip().casefold()
    if text in ("true", "false"):
        return float(text == "true")
    if re.fullmatch(r"[+-]?\d{1,30}", text):
        return int(text)  # long identifiers differ in digits that a float drops
    if re.match(NUMBER_PATTERN, text):
        return float(text)
    return normalize_spelling(str(value), is_case_sensitive)


def to_bool_array(column: pa.Array) -> BoolArray:
    """Convert a boolean column to a NumPy array, with nulls as false."""
    return np.asarray(column.fill_null(False).to_numpy(zero_copy_only=False), bool)


def get_non_missing_mask(column: pa.Array) -> BoolArray:
    """Return a mask of the cells that are neither null nor NaN."""
    return ~to_bool_array(column.is_null(nan_is_null=True))


def _to_float_array(column: pa.Array) -> FloatArray:
    return np.asarray(column.to_numpy(zero_copy_only=False), np.float64)
