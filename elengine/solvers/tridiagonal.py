"""Tridiagonal systems of the form Σ diagonal[k] x[k]² + Σ coupling[k] (x[k] − x[k − 1])².

In a likelihood of n rows the couplings are near n² and `diagonal` is near 1. A general solver adds
them, and so loses `diagonal` to rounding; this elimination never subtracts from that sum.
"""

from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.jit import MASK, OUT_MATRIX, OUT_VECTOR, VECTOR, compile_kernel
from elengine.core.row_updates import add_scaled_row, assign_scaled_row

RIDGE_FACTORS = np.logspace(-4, 12, 17)
RIDGE_MARGIN = 3.0


@dataclass(frozen=True)
class TridiagonalFactorization:
    """LDL' factors. As a Gaussian Markov chain, x[k] = multipliers[k] x[k + 1] + noise."""

    pivots: FloatArray  # the precision of the noise
    multipliers: FloatArray
    complements: FloatArray  # 1 − multipliers, without cancellation

    def solve(self, right_hand_side: FloatArray) -> FloatArray:
        solution = np.array(right_hand_side, order="C")
        _solve_in_place(self.pivots, self.multipliers, solution.reshape(len(solution), -1))
        return solution

    def compute_inverse_diagonal(self) -> FloatArray:
        """Return the diagonal of the inverse matrix."""
        variances = 1 / self.pivots
        _substitute_backward(self.multipliers**2, variances.reshape(-1, 1))
        return variances


def factor_tridiagonal(
    diagonal: FloatArray, coupling: FloatArray, ridge: FloatArray
) -> TridiagonalFactorization:
    """Factor the matrix, adding enough of `ridge` to `diagonal` to make it positive definite."""
    factorization = TridiagonalFactorization(*np.full((3, len(diagonal)), np.nan))
    factors = (factorization.pivots, factorization.multipliers, factorization.complements)
    if _eliminate_forward(diagonal, coupling, *factors):
        return factorization
    for ridge_factor in RIDGE_FACTORS:
        if _eliminate_forward(diagonal + ridge_factor * ridge, coupling, *factors):
            # A nearly singular matrix would give an excessively long step.
            _eliminate_forward(diagonal + RIDGE_MARGIN * ridge_factor * ridge, coupling, *factors)
            break
    return factorization


def compute_segmented_cumsum(values: FloatArray, is_segment_start: BoolArray) -> FloatArray:
    """Return cumulative sums along axis 0 that restart where `is_segment_start` is true."""
    sums = np.array(values, order="C")
    _accumulate_segments(is_segment_start, sums.reshape(len(sums), -1))
    return sums


@compile_kernel(VECTOR, VECTOR, OUT_VECTOR, OUT_VECTOR, OUT_VECTOR)
def _eliminate_forward(
    diagonal: FloatArray,
    coupling: FloatArray,
    pivots: FloatArray,
    multipliers: FloatArray,
    complements: FloatArray,
) -> bool:
    """Fill the factors in place, and return whether every pivot is positive."""
    schur_update = 0.0
    for index in range(len(diagonal)):
        reduced_diagonal = diagonal[index] + schur_update
        next_coupling = coupling[index + 1] if index + 1 < len(diagonal) else 0.0
        pivot = reduced_diagonal + next_coupling
        if not pivot > 0:
            return False
        pivots[index], multipliers[index], complements[index] = (
            pivot,
            next_coupling / pivot,
            reduced_diagonal / pivot,
        )
        schur_update = reduced_diagonal * next_coupling / pivot
    return True


@compile_kernel(VECTOR, OUT_MATRIX)
def _substitute_backward(multipliers: FloatArray, values: FloatArray) -> None:
    for index in range(len(multipliers) - 2, -1, -1):
        add_scaled_row(values, index, multipliers[index], values, index + 1)


@compile_kernel(VECTOR, VECTOR, OUT_MATRIX)
def _solve_in_place(pivots: FloatArray, multipliers: FloatArray, values: FloatArray) -> None:
    for index in range(len(pivots)):
        if index + 1 < len(pivots):
            add_scaled_row(values, index + 1, multipliers[index], values, index)
        assign_scaled_row(values, index, 1 / pivots[index], values, index)
    _substitute_backward(multipliers, values)


@compile_kernel(MASK, OUT_MATRIX)
def _accumulate_segments(is_segment_start: BoolArray, values: FloatArray) -> None:
    for index in range(1, len(is_segment_start)):
        if not is_segment_start[index]:
            add_scaled_row(values, index, 1.0, values, index - 1)
