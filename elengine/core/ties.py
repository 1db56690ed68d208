"""Comparison of times with a tie tolerance. Every comparison of times uses this module."""

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.jit import BOOL, VECTOR, compile_kernel
from elengine.core.sorting import sort_with_indices

# Times computed from dates or by subtraction differ in their last bits: 0.1 + 0.2 is not 0.3.
TIE_TOLERANCE = 1e-10
MIN_POSITIVE_TIME = 1e-300
# From this many sorted queries, a merge is worth its call: it is several times faster than search.
MIN_MERGE_SIZE = 1_000


def add_tie_tolerance[Times: (float, FloatArray)](times: Times) -> Times:
    """Return the largest value that is tied with each of `times`."""
    return times * (1 + np.copysign(TIE_TOLERANCE, times))  # type: ignore[no-any-return]


def subtract_tie_tolerance[Times: (float, FloatArray)](times: Times) -> Times:
    """Return the smallest value that is tied with each of `times`."""
    return times * (1 - np.copysign(TIE_TOLERANCE, times))  # type: ignore[no-any-return]


def count_at_or_before(sorted_times: FloatArray, times: FloatArray | float) -> IntArray:
    """Count the `sorted_times` at or before each of `times`."""
    return _count_below(sorted_times, add_tie_tolerance(np.asarray(times, float)), True)


def count_before(sorted_times: FloatArray, times: FloatArray | float) -> IntArray:
    """Count the `sorted_times` strictly before each of `times`."""
    return _count_below(sorted_times, subtract_tie_tolerance(np.asarray(times, float)), False)


def _count_below(sorted_times: FloatArray, bounds: FloatArray, is_inclusive: bool) -> IntArray:
    if bounds.ndim == 1 and len(bounds) >= MIN_MERGE_SIZE and (bounds[1:] >= bounds[:-1]).all():
        return _count_by_merging(np.ascontiguousarray(sorted_times, float), bounds, is_inclusive)
    return sorted_times.searchsorted(bounds, "right" if is_inclusive else "left")


@compile_kernel(VECTOR, VECTOR, BOOL)
def _count_by_merging(
    sorted_times: FloatArray, sorted_bounds: FloatArray, is_inclusive: bool
) -> IntArray:
    counts, count, index = np.empty(len(sorted_bounds), np.int64), 0, 0
    while index < len(counts) and count < len(sorted_times):  # without an unpredictable branch
        # Unsigned indices skip the test for a negative one, on which each step would wait.
        time, bound = sorted_times[np.uint64(count)], sorted_bounds[np.uint64(index)]
        is_below = int(time <= bound if is_inclusive else time < bound)
        counts[index] = count
        count, index = count + is_below, index + 1 - is_below
    for remaining_index in range(index, len(counts)):
        counts[remaining_index] = count
    return counts


def mark_tie_starts(sorted_times: FloatArray) -> BoolArray:
    """Return a mask of the first element of each run of ties in `sorted_times`."""
    is_tie_start = np.ones(len(sorted_times), bool)
    np.greater(sorted_times[1:], add_tie_tolerance(sorted_times[:-1]), out=is_tie_start[1:])
    return is_tie_start


def find_distinct_times(times: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the sorted distinct `times`, and the index of each input among them."""
    sorted_times, order = sort_with_indices(times)
    is_tie_start = mark_tie_starts(sorted_times)
    inverse_indices = np.empty(len(times), np.int64)
    inverse_indices[order] = np.cumsum(is_tie_start) - 1
    return sorted_times[is_tie_start], inverse_indices


def sum_weights_by_time(times: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the sorted distinct `times`, and the sum of `weights` at each."""
    if len(weights) == 0 or weights.min() == weights.max():
        sorted_times = np.sort(times)  # several times faster than argsort
    else:
        sorted_times, order = sort_with_indices(times)
        weights = weights[order]
    is_tie_start = mark_tie_starts(sorted_times)
    if is_tie_start.all():
        return sorted_times, weights
    return sorted_times[is_tie_start], np.add.reduceat(weights, is_tie_start.nonzero()[0])


def get_next_distinct_time[Times: (float, FloatArray)](times: Times) -> Times:
    """Return a value negligibly larger than each of `times`, but not tied with it."""
    return times + np.maximum(3 * TIE_TOLERANCE * np.abs(times), MIN_POSITIVE_TIME)  # type: ignore[no-any-return]
