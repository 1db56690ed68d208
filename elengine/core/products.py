"""Weighted sums over the rows of a tall matrix, computed without copying it."""

import math
from collections.abc import Iterator

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import INDICES, MATRIX, OUT_MATRIX, VECTOR, compile_kernel
from elengine.core.row_updates import add_scaled_row, assign_scaled_row

# A transposed block of this many rows fits in the L1 cache.
BLOCK_ROWS = 128
# A temporary array of this many cells stays in the cache, and causes no page faults.
TEMPORARY_CELLS = 2**15
MIN_TEMPORARY_ROWS = 1024
# The product of two numbers between this and its inverse is a normal float.
MIN_FACTOR = 1e-150


def compute_gram_matrix(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted Gram matrix Σ w r r' over the `rows` r."""
    gram_matrix = np.empty((rows.shape[1], rows.shape[1]))
    _fill_gram_matrix(
        np.ascontiguousarray(rows, float), np.ascontiguousarray(weights, float), gram_matrix
    )
    return gram_matrix


def iter_row_blocks(matrix: FloatArray) -> Iterator[slice]:
    """Yield consecutive ranges of the rows of `matrix`, each small enough for a cheap temporary."""
    block_size = max(TEMPORARY_CELLS // max(matrix.shape[1], 1), MIN_TEMPORARY_ROWS)
    for start in range(0, len(matrix), block_size):
        yield slice(start, start + block_size)


def compute_projected_gram_matrix(
    rows: FloatArray, weights: FloatArray, axes: FloatArray
) -> FloatArray:
    """Return `compute_gram_matrix(rows @ axes, weights)`."""
    gram_matrix = np.zeros((axes.shape[1], axes.shape[1]))
    for block in iter_row_blocks(rows):
        gram_matrix += compute_gram_matrix(rows[block] @ axes, weights[block])
    return gram_matrix


def compute_projected_norms(rows: FloatArray, axes: FloatArray) -> FloatArray:
    """Return the squared norm of each row of `rows @ axes`."""
    norms, ones = np.empty(len(rows)), np.ones(axes.shape[1])
    for block in iter_row_blocks(rows):
        projections = rows[block] @ axes
        norms[block] = np.square(projections, out=projections) @ ones
    return norms


@compile_kernel(VECTOR, VECTOR)
def sum_weighted_logs(weights: FloatArray, values: FloatArray) -> float:
    """Return Σ w log v by Kahan summation. Terms of weight 1 share the logarithm of their product.

    A finite value of weight 0 adds nothing, even if it is 0.
    """
    total, compensation, product = 0.0, 0.0, 1.0
    for index in range(len(values)):
        weight, value = weights[index], values[index]
        # Weights of 0 and 1 may alternate unpredictably, so both take the same branch.
        factor = weight * value + (1 - weight)
        if (weight * (weight - 1) == 0) & (factor > MIN_FACTOR) & (factor < 1 / MIN_FACTOR):
            product *= factor
            if MIN_FACTOR < product < 1 / MIN_FACTOR:
                continue
            term, product = math.log(product) - compensation, 1.0
        else:
            term = weight * math.log(value) - compensation
        compensation = (total + term - total) - term if math.isfinite(total + term) else 0.0
        total += term
    return total + math.log(product)


def sum_rows_by_index(
    indices: IntArray, weights: FloatArray, rows: FloatArray, size: int
) -> FloatArray:
    """Return the weighted sum of `rows` grouped by `indices`, for each index in `range(size)`."""
    sums = np.zeros((size, rows.shape[1]))
    _scatter_add_rows(indices, weights, np.ascontiguousarray(rows), sums)
    return sums


@compile_kernel(OUT_MATRIX, INDICES, VECTOR, MATRIX)
def add_weighted_rows(
    sums: FloatArray, indices: IntArray, weights: FloatArray, rows: FloatArray
) -> None:
    """Add `weights[:, None] * rows[indices]` to `sums` in place."""
    for row in range(len(sums)):
        add_scaled_row(sums, row, weights[row], rows, indices[row])


@compile_kernel(OUT_MATRIX, VECTOR, MATRIX)
def fill_scaled_columns(target: FloatArray, weights: FloatArray, rows: FloatArray) -> None:
    """Write `weights[:, None] * rows` to the leading columns of `target`."""
    for row in range(len(rows)):
        assign_scaled_row(target, row, weights[row], rows, row)


@compile_kernel(MATRIX, VECTOR, OUT_MATRIX, reassociate=True)
def _fill_gram_matrix(rows: FloatArray, weights: FloatArray, gram_matrix: FloatArray) -> None:
    """Write the weighted Gram matrix of `rows` to `gram_matrix`.

    Tiles of 2 × 4 entries share their loads, which is faster than BLAS for narrow matrices.
    """
    size = rows.shape[1]
    # The padding keeps the columns in different cache sets.
    columns, sums = np.zeros((size + 3, BLOCK_ROWS + 8)), np.zeros((size + 1, size + 3))
    for start in range(0, len(rows), BLOCK_ROWS):
        block, block_weights = rows[start : start + BLOCK_ROWS], weights[start:]
        for i in range(size):
            for row in range(len(block)):
                columns[i, row] = block[row, i]
        for i in range(0, size, 2):
            for j in range(0, i + 1, 4):
                upper_0 = upper_1 = upper_2 = upper_3 = lower_0 = lower_1 = lower_2 = lower_3 = 0.0
                for row in range(len(block)):
                    upper = columns[i, row] * block_weights[row]
                    lower = columns[i + 1, row] * block_weights[row]
                    upper_0 += upper * columns[j, row]
                    upper_1 += upper * columns[j + 1, row]
                    upper_2 += upper * columns[j + 2, row]
                    upper_3 += upper * columns[j + 3, row]
                    lower_0 += lower * columns[j, row]
                    lower_1 += lower * columns[j + 1, row]
                    lower_2 += lower * columns[j + 2, row]
                    lower_3 += lower * columns[j + 3, row]
                for offset in range(4):
                    sums[i, j + offset] += (upper_0, upper_1, upper_2, upper_3)[offset]
                    sums[i + 1, j + offset] += (lower_0, lower_1, lower_2, lower_3)[offset]
    for i in range(size):
        for j in range(size):
            gram_matrix[i, j] = sums[max(i, j), min(i, j)]


@compile_kernel(INDICES, VECTOR, MATRIX, OUT_MATRIX)
def _scatter_add_rows(
    indices: IntArray, weights: FloatArray, rows: FloatArray, sums: FloatArray
) -> None:
    for row in range(len(rows)):
        add_scaled_row(sums, indices[row], weights[row], rows, row)
