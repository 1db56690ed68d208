"""An indirect sort for long arrays."""

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import INT, OUT_INDICES, OUT_VECTOR, compile_kernel

# From this size, sorting packed keys is faster than `np.argsort`.
MIN_PACKED_SIZE = 20_000
MAGNITUDE_MASK = 2**63 - 1


def sort_with_indices(values: FloatArray | IntArray) -> tuple[FloatArray, IntArray]:
    """Return the sorted `values` as floats, and their indices. `values` must have no NaN.

    A direct sort is three times faster than `np.argsort`, so each index replaces the low bits of
    its value. A second sort orders the values that differ only in those bits.
    """
    floats = np.ascontiguousarray(values, np.float64)
    if len(floats) >= MIN_PACKED_SIZE:
        order, index_mask = floats.view(np.int64).copy(), (1 << len(floats).bit_length()) - 1
        _pack_indices(order, index_mask)
        order.sort()
        order &= index_mask
        sorted_values = floats.take(order)
        if _run_insertion_sort(sorted_values, order, len(order)):
            return sorted_values, order
    order = np.argsort(floats)
    return floats[order], order


@compile_kernel(OUT_INDICES, INT)
def _pack_indices(keys: IntArray, index_mask: int) -> None:
    """Convert the bits of floats to integers of the same order, with the index in `index_mask`."""
    for index in range(len(keys)):
        key = keys[index] ^ ((keys[index] >> 63) & MAGNITUDE_MASK)
        keys[index] = (key & ~index_mask) | index


@compile_kernel(OUT_VECTOR, OUT_INDICES, INT)
def _run_insertion_sort(values: FloatArray, order: IntArray, max_swap_count: int) -> bool:
    """Sort `values` and permute `order` alike; return False after over `max_swap_count` swaps."""
    swap_count = 0
    for start in range(1, len(values)):
        index = start
        while index > 0 and values[index] < values[index - 1]:
            values[index], values[index - 1] = values[index - 1], values[index]
            order[index], order[index - 1] = order[index - 1], order[index]
            index, swap_count = index - 1, swap_count + 1
        if swap_count > max_swap_count:
            return False
    return True
