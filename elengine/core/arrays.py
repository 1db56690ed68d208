"""Array type aliases, and cumulative and grouped sums."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]


def compute_suffix_sums(values: FloatArray) -> FloatArray:
    """Return the sum of `values` from each index to the end, followed by a zero.

    Summing from the right keeps small tails accurate, where total − cumsum would cancel.
    """
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values[::-1], axis=0, out=sums[-2::-1])
    return sums


def compute_prefix_sums(values: FloatArray) -> FloatArray:
    """Return the sum of `values` before each index, followed by the total."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def sum_by_index(indices: IntArray, values: FloatArray, size: int) -> FloatArray:
    """Return the sum of `values` grouped by `indices`, for each index in `range(size)`."""
    return np.bincount(indices, values, size).astype(np.float64, copy=False)


def group_indices_by_code(codes: IntArray) -> list[IntArray]:
    """Return the ascending indices of each value of `codes`, from 0 to its maximum."""
    counts = np.bincount(codes)
    # An integer type of up to 16 bits selects radix sort.
    order = codes.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
    return np.split(order, counts.cumsum()[:-1])
