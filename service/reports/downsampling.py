"""Downsampling of plot data that has more points than can be resolved visually."""

import numpy as np

from elengine.core.arrays import FloatArray, IntArray


def downsample_line(x: FloatArray, y: FloatArray, bin_count: int) -> IntArray:
    """Return the indices of the first, last, minimum and maximum point in each bin.

    This is M4 aggregation (Jugel et al. 2014) with `bin_count` bins.
    """
    if len(x) <= 2 * bin_count:
        return np.arange(len(x))
    positions = x if (np.diff(x) >= 0).all() else np.arange(len(x), dtype=float)
    bin_indices = _compute_bin_indices(positions, bin_count)
    starts = _find_run_starts(bin_indices)
    lengths = np.diff(starts, append=len(x))
    selected_indices = [starts, starts + lengths - 1]
    for reducer in (np.fmin, np.fmax):
        extremum_indices = (y == reducer.reduceat(y, starts).repeat(lengths)).nonzero()[0]
        selected_indices.append(extremum_indices[_find_run_starts(bin_indices[extremum_indices])])
    return np.unique(np.concatenate(selected_indices))


def downsample_scatter(
    x: FloatArray, y: FloatArray, x_bin_count: int, y_bin_count: int
) -> IntArray:
    """Return the index of one point per occupied grid cell, so that no outlier is lost."""
    finite_indices = (np.isfinite(x) & np.isfinite(y)).nonzero()[0]
    if len(finite_indices) <= x_bin_count:
        return finite_indices
    index_by_cell = np.full((x_bin_count + 1, y_bin_count + 1), -1)
    index_by_cell[
        _compute_bin_indices(x[finite_indices], x_bin_count),
        _compute_bin_indices(y[finite_indices], y_bin_count),
    ] = finite_indices
    return np.sort(index_by_cell[index_by_cell >= 0])


def downsample_traces(
    x: FloatArray, y: FloatArray, max_traces: int, target_point_count: int
) -> IntArray:
    """Return the indices of up to `max_traces` evenly spaced, NaN-separated traces.

    The selected traces are strided to about `target_point_count` points in total.
    """
    is_separator = np.isnan(x) | np.isnan(y)
    trace_indices = np.cumsum(is_separator)
    trace_count = int(trace_indices[-1]) + 1 if len(trace_indices) else 0
    selected_indices = (trace_indices % max(1, -(-trace_count // max_traces)) == 0).nonzero()[0]
    stride = max(1, len(selected_indices) // target_point_count)
    return np.asarray(
        selected_indices[
            is_separator[selected_indices] | (np.arange(len(selected_indices)) % stride == 0)
        ]
    )


def _compute_bin_indices(values: FloatArray, bin_count: int) -> IntArray:
    """Return each value's bin, from 0 to `bin_count`, in equal bins over the finite range."""
    finite_values = values[np.isfinite(values)]
    if len(finite_values) == 0 or finite_values.min() == finite_values.max():
        return np.zeros(len(values), np.int64)
    fractions = (values - finite_values.min()) / (finite_values.max() - finite_values.min())
    return np.asarray(np.nan_to_num(fractions).clip(0, 1) * bin_count, np.int64)


def _find_run_starts(values: IntArray) -> IntArray:
    return np.diff(values, prepend=-1).nonzero()[0]
