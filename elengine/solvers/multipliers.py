"""Lagrange multiplier updates for a Newton step, and infeasibility certificates."""

import math

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import compile_subroutine
from elengine.solvers.likelihood import compute_dot_product

RANK_TOLERANCE = 1e-14
# Constraints are scaled to a largest entry of 1.
HULL_TOLERANCE = 1e-14


@compile_subroutine
def solve_constraint_multipliers(
    constraints: FloatArray, masses: FloatArray, steps: FloatArray, multiplier_changes: FloatArray
) -> int:
    """Fill `multiplier_changes` so that a full step satisfies `constraints`.

    steps[0] is the step at the current multipliers, and steps[1 + i] its sensitivity to the i-th.
    Return the count of negative pivots.
    """
    constraint_count = len(multiplier_changes)
    matrix = np.empty((constraint_count, constraint_count))
    for row in range(constraint_count):
        multiplier_changes[row] = -compute_dot_product(
            constraints[row], masses
        ) - compute_dot_product(constraints[row], steps[0])
        for column in range(row + 1):
            matrix[row, column] = compute_dot_product(constraints[row], steps[1 + column])
            matrix[column, row] = matrix[row, column]
    return solve_symmetric_in_place(matrix, multiplier_changes)


@compile_subroutine
def solve_symmetric_in_place(matrix: FloatArray, right_hand_side: FloatArray) -> int:
    """Solve a small symmetric system in place, skipping any redundant row.

    Return the count of negative pivots.
    """
    size = len(right_hand_side)
    pivot_thresholds = np.empty(size)
    for row in range(size):
        pivot_thresholds[row] = RANK_TOLERANCE * abs(matrix[row, row])
    negative_pivot_count = 0
    for pivot in range(size):
        if abs(matrix[pivot, pivot]) <= pivot_thresholds[pivot]:
            matrix[pivot, pivot] = math.inf
        negative_pivot_count += matrix[pivot, pivot] < 0
        for row in range(pivot + 1, size):
            ratio = matrix[row, pivot] / matrix[pivot, pivot]
            right_hand_side[row] -= ratio * right_hand_side[pivot]
            for column in range(pivot + 1, size):
                matrix[row, column] -= ratio * matrix[pivot, column]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            right_hand_side[row] -= matrix[row, column] * right_hand_side[column]
        right_hand_side[row] /= matrix[row, row]
    return negative_pivot_count


@compile_subroutine
def solve_limit_multiplier(
    values: FloatArray,
    gradient: FloatArray,
    barrier_gradient: FloatArray,
    steps: FloatArray,
    multiplier: float,
    likelihood_margin: float,
    side: float,
    multiplier_changes: FloatArray,
) -> int:
    """Fill `multiplier_changes` so that the quadratic model of ℓ is on the interval's boundary.

    `likelihood_margin` is the current ℓ minus its value at that boundary (Venzon and Moolgavkar
    1988).

    Return 1 if the parameter's variance is negative, like `solve_constraint_multipliers`.
    """
    variance = compute_dot_product(values, steps[1])
    slope = multiplier * variance + compute_dot_product(barrier_gradient, steps[1])
    predicted_margin = likelihood_margin + compute_dot_product(gradient, steps[0]) / 2
    predicted_margin -= multiplier * compute_dot_product(values, steps[0]) + compute_dot_product(
        barrier_gradient, steps[0]
    )
    discriminant_root = math.sqrt(max(slope**2 + 2 * predicted_margin * variance, 0.0))
    multiplier_changes[0] = (side * math.copysign(discriminant_root, variance) - slope) / variance
    return int(variance < 0)


@compile_subroutine
def compute_extreme_sum(block_offsets: IntArray, values: FloatArray, side: float) -> float:
    """Return the maximum of Σ p·side·value over all masses p."""
    total = 0.0
    for block in range(len(block_offsets) - 1):
        block_maximum = -math.inf
        for point in range(block_offsets[block], block_offsets[block + 1]):
            block_maximum = max(block_maximum, side * values[point])
        total += block_maximum
    return total


@compile_subroutine
def is_null_infeasible(
    block_offsets: IntArray, constraints: FloatArray, multipliers: FloatArray
) -> bool:
    """Return whether `multipliers` separate the null from the convex hull (Farkas' lemma)."""
    combined_constraint, multiplier_norm = np.zeros(constraints.shape[1]), 0.0
    for row in range(len(multipliers)):
        multiplier_norm += abs(multipliers[row])
        for point in range(len(combined_constraint)):
            combined_constraint[point] += multipliers[row] * constraints[row, point]
    return (
        compute_extreme_sum(block_offsets, combined_constraint, 1.0)
        < -HULL_TOLERANCE * multiplier_norm
    )
