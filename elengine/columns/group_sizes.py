"""The sizes of the groups that an analysis distinguishes, in subjects."""

from collections.abc import Sequence

import numpy as np

from elengine.columns.cells import Labels
from elengine.core.arrays import BoolArray, FloatArray, IntArray

# Most measurements have over two distinct values within this many rows, which avoids a full scan.
PREFIX_ROW_COUNT = 16


def compute_smallest_group_size(codes: IntArray, subject_codes: IntArray | None) -> int:
    """Return the fewest subjects that share one of `codes`. Each counts once in each group."""
    if subject_codes is not None:
        subject_count = int(subject_codes.max()) + 1
        pairs = np.sort(codes * subject_count + subject_codes)  # far faster than np.unique's hash
        codes = pairs[np.diff(pairs, prepend=pairs[0] - 1) > 0] // subject_count
    counts = np.bincount(codes)
    return int(counts[counts > 0].min())


def encode_term_cells(
    factors: Sequence[FloatArray | Labels], keep_mask: BoolArray
) -> IntArray | None:
    """Return the cell of each kept row in the crossing of the discrete `factors`, if any."""
    cell_codes = None
    rows = slice(None) if keep_mask.all() else keep_mask
    for factor in factors:
        codes = (
            factor.codes[rows] if isinstance(factor, Labels) else _encode_indicator(factor[rows])
        )
        if codes is None or cell_codes is None:
            cell_codes = cell_codes if codes is None else codes
            continue
        cell_codes = cell_codes * (int(codes.max()) + 1) + codes
        if cell_codes.max() > len(cell_codes):  # renumbering bounds the counts' memory
            cell_codes = np.unique(cell_codes, return_inverse=True)[1]
    return cell_codes


def _encode_indicator(values: FloatArray) -> IntArray | None:
    """Return 0/1 codes if `values` take two values or are mostly zero, and otherwise None."""
    if len(set(values[:PREFIX_ROW_COUNT].tolist())) <= 2:
        is_maximum = values == values.max()
        if (is_maximum | (values == values.min())).all():
            return np.asarray(is_maximum, np.int64)
    is_nonzero = values != 0
    return is_nonzero.astype(np.int64) if 2 * np.count_nonzero(is_nonzero) < len(values) else None
