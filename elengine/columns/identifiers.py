"""Detection of ids that lost digits in a spreadsheet or in floating point."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elengine.columns.cells import is_text, to_bool_array
from elengine.columns.frame import Frame
from elengine.core.arrays import BoolArray
from elengine.core.errors import MAX_REPORTED_ROWS, InvalidData

_SCIENTIFIC_NOTATION_PATTERN = r"^\d([.,]\d+)?[eE]\+\d\d$"
# A spreadsheet exports 6 significant digits of a number with 12 or more, and stores at most 15.
_EXPORTED_ID_PATTERN = r"^[1-9]\d{5}0{6,}$"
_STORED_ID_PATTERN = r"^[1-9]\d{14}0+$"
MIN_ROUNDED_ID = 10**11
# Fewer distinct ids than this may all end in zero by chance.
MIN_ZERO_ENDING_IDS = 4


def reject_rounded_ids(frame: Frame, column: str) -> None:
    """Raise `InvalidData` if `column` holds rounded ids, which would merge subjects."""
    rounded_indices = frame.get_cached(
        ("rounded_ids", column), lambda: _find_rounded_ids(frame.get_full_column(column))
    ).nonzero()[0]
    if len(rounded_indices):
        message = (
            f"Column '{column}' holds ids that lost their last digits, as when a spreadsheet "
            "rounds a long number. Export the ids again as text."
        )
        row_numbers = (rounded_indices[:MAX_REPORTED_ROWS] + 1).tolist()
        raise InvalidData.from_message(message, column=column, rows=row_numbers)


def _find_rounded_ids(ids: pa.Array) -> BoolArray:
    if is_text(ids):
        return to_bool_array(pc.match_substring_regex(ids, _SCIENTIFIC_NOTATION_PATTERN))
    if not (pa.types.is_integer(ids.type) or pa.types.is_floating(ids.type)):
        return np.zeros(len(ids), bool)
    values = ids.to_numpy(zero_copy_only=False)
    if pa.types.is_floating(ids.type) and (is_inexact := np.abs(values) > 2.0**53).any():
        return np.asarray(is_inexact)
    is_long = np.asarray(values >= MIN_ROUNDED_ID)
    digits = ids.filter(is_long).unique().cast(pa.uint64(), safe=False).cast(pa.string())
    is_rounded = pc.all(pc.match_substring_regex(digits, _EXPORTED_ID_PATTERN)).as_py() or (
        len(digits) >= MIN_ZERO_ENDING_IDS
        and pc.all(pc.match_substring_regex(digits, _STORED_ID_PATTERN)).as_py()
    )
    return is_long & bool(is_rounded)
