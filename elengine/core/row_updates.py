"""Updates of one matrix row by a multiple of another, inlined into kernels.

The indices are unsigned, which spares each element a test for a negative index.
"""

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.jit import inline_subroutine


@inline_subroutine
def assign_scaled_row(
    target: FloatArray, target_row: int, factor: float, source: FloatArray, source_row: int
) -> None:
    """Write a multiple of a row of `source` to a row of `target`, which may be wider."""
    for column in range(source.shape[1]):
        target[np.uint64(target_row), column] = factor * source[np.uint64(source_row), column]


@inline_subroutine
def add_scaled_row(
    target: FloatArray, target_row: int, factor: float, source: FloatArray, source_row: int
) -> None:
    """Add a multiple of a row of `source` to a row of `target`, which may be wider."""
    for column in range(source.shape[1]):
        target[np.uint64(target_row), column] += factor * source[np.uint64(source_row), column]
