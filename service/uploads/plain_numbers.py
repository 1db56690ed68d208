"""A fast path for text columns that hold only digits, minus signs and one kind of decimal mark."""

import re
from dataclasses import dataclass

import pyarrow as pa

from elengine.columns.cells import try_cast
from service.uploads.numbers import AMBIGUOUS_PATTERN, has_leading_zeros, try_parse_numbers
from service.uploads.options import DecimalMark
from service.uploads.text_bytes import TextBytes, iter_text_bytes, replace_byte

# The decimal mark must be unambiguous within this many first cells.
HEAD_CELL_COUNT = 50

_PLAIN_NUMBER_PATTERN = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?")


@dataclass(frozen=True)
class PlainNumbers:
    values: pa.ChunkedArray
    decimal_mark: DecimalMark | None  # None if no cell has one


def try_parse_plain_numbers(cells: pa.ChunkedArray) -> PlainNumbers | None:
    """Parse `cells` if they need no trimming, missing markers or choice of notation."""
    if cells.type != pa.string():
        return None
    head_cells = [cell for cell in cells[:HEAD_CELL_COUNT].to_pylist() if cell is not None]
    if not head_cells or not all(map(_PLAIN_NUMBER_PATTERN.fullmatch, head_cells)):
        return None
    decimals = [cell for cell in head_cells if "." in cell or "," in cell]
    if not decimals:
        return _try_parse_integers(cells)
    if all(re.match(AMBIGUOUS_PATTERN, cell) for cell in decimals):
        return None
    is_comma = "," in decimals[0]
    if not all(_has_plain_bytes(text, "." if is_comma else ",") for text in iter_text_bytes(cells)):
        return None
    values = try_parse_numbers(replace_byte(cells, ",", ".") if is_comma else cells)
    return None if values is None else PlainNumbers(values, "comma" if is_comma else "point")


def _try_parse_integers(cells: pa.ChunkedArray) -> PlainNumbers | None:
    for text in iter_text_bytes(cells):
        if not _has_plain_bytes(text, ".,") or has_leading_zeros(text):
            return None
    values = try_cast(cells, pa.int64())
    return None if values is None else PlainNumbers(values, None)


def _has_plain_bytes(text: TextBytes, excluded_marks: str) -> bool:
    """Return whether `text` has only the characters from , to 9, and none of `excluded_marks`."""
    is_in_range = text.content.min() >= ord(",") and text.content.max() <= ord("9")
    return bool(is_in_range) and not any(ord(mark) in text.content for mark in excluded_marks)
