"""The interior point method for quantile regression (Portnoy and Koenker 1997).

Each residual is split as `positive_part − negative_part`, both positive, and each row has a rank
score in (0, 1). At the optimum a row above the fit scores 1 and a row below it 0. Steps use
Mehrotra's (1992) predictor-corrector.
"""

import math

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.jit import (
    FLOAT,
    MATRIX,
    OUT_MATRIX,
    OUT_VECTOR,
    VECTOR,
    compile_kernel,
    compile_subroutine,
)

MAX_ITERATIONS = 300
# The duality gap, relative to the mean absolute response.
GAP_TOLERANCE = 1e-11
# The largest fraction of the distance to the boundary that one step may cover.
FRACTION_TO_BOUNDARY = 0.9995
# Where the minimiser is not unique, the normal equations lose rank as the gap closes.
PIVOT_TOLERANCE = 1e-14


@compile_subroutine
def _factor_cholesky(normal_matrix: FloatArray) -> None:
    """Factor `normal_matrix` in place. A zero pivot becomes infinite, which fixes its direction."""
    for row in range(len(normal_matrix)):
        for column in range(row + 1):
            remainder = normal_matrix[row, column]
            for k in range(column):
                remainder -= normal_matrix[row, k] * normal_matrix[column, k]
            if column < row:
                normal_matrix[row, column] = remainder / normal_matrix[column, column]
            elif remainder > PIVOT_TOLERANCE * normal_matrix[row, row]:
                normal_matrix[row, row] = math.sqrt(remainder)
            else:
                normal_matrix[row, row] = math.inf


@compile_subroutine
def _solve_cholesky(cholesky_factor: FloatArray, right_hand_side: FloatArray) -> None:
    for row in range(len(right_hand_side)):
        for j in range(row):
            right_hand_side[row] -= cholesky_factor[row, j] * right_hand_side[j]
        right_hand_side[row] /= cholesky_factor[row, row]
    for row in range(len(right_hand_side) - 1, -1, -1):
        for k in range(row + 1, len(right_hand_side)):
            right_hand_side[row] -= cholesky_factor[k, row] * right_hand_side[k]
        right_hand_side[row] /= cholesky_factor[row, row]


@compile_kernel(MATRIX, MATRIX, VECTOR, MATRIX, FLOAT, FLOAT, OUT_MATRIX, reassociate=True)
def _compute_newton_direction(
    transposed_design: FloatArray,
    cholesky_factor: FloatArray,
    row_weights: FloatArray,
    state: FloatArray,
    probability: float,
    barrier_weight: float,
    state_steps: FloatArray,
) -> FloatArray:
    """Return the Newton step towards complementarity products of `barrier_weight`.

    It is corrected for the predictor step in `state_steps`, which is overwritten.
    """
    score, slack, negative_part, positive_part = state[0], state[1], state[2], state[3]
    row_count = len(score)
    row_terms = np.empty(row_count)
    for row in range(row_count):
        lower = (barrier_weight - state_steps[0, row] * state_steps[1, row]) / score[
            row
        ] - negative_part[row]
        upper = (barrier_weight + state_steps[0, row] * state_steps[2, row]) / slack[
            row
        ] - positive_part[row]
        state_steps[0, row], state_steps[1, row], state_steps[2, row] = lower - upper, lower, upper
        row_terms[row] = row_weights[row] * (lower - upper) + score[row] - (1 - probability)
    step = np.dot(transposed_design, row_terms)
    _solve_cholesky(cholesky_factor, step)
    fitted_change = np.dot(step, transposed_design)
    for row in range(row_count):
        score_change = row_weights[row] * (state_steps[0, row] - fitted_change[row])
        state_steps[0, row] = score_change
        state_steps[1, row] -= negative_part[row] * score_change / score[row]
        state_steps[2, row] += positive_part[row] * score_change / slack[row]
    return step  # type: ignore[no-any-return]


@compile_kernel(MATRIX, MATRIX, reassociate=True)
def _compute_step_sizes(state: FloatArray, state_steps: FloatArray) -> tuple[float, float, float]:
    """Return the largest feasible dual and primal step sizes, and the resulting duality gap."""
    score, slack, negative_part, positive_part = state[0], state[1], state[2], state[3]
    dual_step = primal_step = FRACTION_TO_BOUNDARY
    for row in range(len(score)):
        score_change = state_steps[0, row]
        if -score_change > dual_step * score[row] or score_change > dual_step * slack[row]:
            dual_step = max(-score_change / score[row], score_change / slack[row])
        if (
            -state_steps[1, row] > primal_step * negative_part[row]
            or -state_steps[2, row] > primal_step * positive_part[row]
        ):
            primal_step = max(
                -state_steps[1, row] / negative_part[row], -state_steps[2, row] / positive_part[row]
            )
    dual_step, primal_step, duality_gap = (
        FRACTION_TO_BOUNDARY / dual_step,
        FRACTION_TO_BOUNDARY / primal_step,
        0.0,
    )
    for row in range(len(score)):
        duality_gap += (score[row] + dual_step * state_steps[0, row]) * (
            negative_part[row] + primal_step * state_steps[1, row]
        )
        duality_gap += (slack[row] - dual_step * state_steps[0, row]) * (
            positive_part[row] + primal_step * state_steps[2, row]
        )
    return dual_step, primal_step, duality_gap


@compile_kernel(MATRIX, VECTOR, FLOAT, OUT_VECTOR, OUT_VECTOR, reassociate=True)
def run_interior_point(
    transposed_design: FloatArray,
    response: FloatArray,
    probability: float,
    coefficients: FloatArray,
    row_weights: FloatArray,
) -> bool:
    """Update `coefficients` from zero to the minimiser in place; return whether it converged.

    `response` must have a mean absolute value of 1. On return, an element of `row_weights` is far
    above 1 if the fit interpolates that row, and far below 1 if not.
    """
    column_count, row_count = transposed_design.shape
    state, state_steps, weighted_design = (
        np.empty((4, row_count)),
        np.empty((3, row_count)),
        np.empty((column_count, row_count)),
    )
    score, slack, negative_part, positive_part = state[0], state[1], state[2], state[3]
    duality_gap = 0.0
    for row in range(row_count):
        score[row], slack[row] = 1 - probability, probability
        negative_part[row], positive_part[row] = (
            max(-response[row], 0.0) + 0.25,
            max(response[row], 0.0) + 0.25,
        )
        duality_gap += score[row] * negative_part[row] + slack[row] * positive_part[row]
    for _ in range(MAX_ITERATIONS):
        for row in range(row_count):
            row_weights[row] = 1 / (
                positive_part[row] / slack[row] + negative_part[row] / score[row]
            )
            state_steps[0, row] = state_steps[1, row] = state_steps[2, row] = 0.0
        if duality_gap <= GAP_TOLERANCE * row_count * min(probability, 1 - probability):
            return True
        for column in range(column_count):
            for row in range(row_count):
                weighted_design[column, row] = transposed_design[column, row] * row_weights[row]
        cholesky_factor = np.dot(weighted_design, transposed_design.T)
        _factor_cholesky(cholesky_factor)
        _compute_newton_direction(
            transposed_design, cholesky_factor, row_weights, state, probability, 0.0, state_steps
        )
        gap_ratio = _compute_step_sizes(state, state_steps)[2] / duality_gap
        barrier_weight = gap_ratio * gap_ratio * gap_ratio * duality_gap / (2 * row_count)
        step = _compute_newton_direction(
            transposed_design,
            cholesky_factor,
            row_weights,
            state,
            probability,
            barrier_weight,
            state_steps,
        )
        dual_step_size, primal_step_size, duality_gap = _compute_step_sizes(state, state_steps)
        for column in range(column_count):
            coefficients[column] += primal_step_size * step[column]
        for row in range(row_count):
            score[row] += dual_step_size * state_steps[0, row]
            slack[row] -= dual_step_size * state_steps[0, row]
            negative_part[row] += primal_step_size * state_steps[1, row]
            positive_part[row] += primal_step_size * state_steps[2, row]
    return False
