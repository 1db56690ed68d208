"""Operations on a subject's covariance V in time linear in the visit count.

A visit is its `loadings` times a state, plus error. The state holds the random effects and then the
process. From one visit to the next it is multiplied by `transitions`: 1 for an effect, the
correlation for the process, and 0 for all where a new subject starts. The Kalman filter then
factorises V = RR', and its smoother gives entries of V⁻¹ (Durbin and Koopman 2012, chapter 4).
"""

import math

from elengine.core.arrays import FloatArray
from elengine.core.jit import BOOL, FLOAT, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, compile_kernel


@compile_kernel(MATRIX, MATRIX, VECTOR, FLOAT, OUT_VECTOR, OUT_MATRIX, OUT_MATRIX, OUT_MATRIX)
def run_filter(
    loadings: FloatArray,
    transitions: FloatArray,
    prior_variances: FloatArray,
    residual_variance: float,
    innovation_sds: FloatArray,
    gains: FloatArray,
    covariance_updates: FloatArray,
    covariance_root: FloatArray,
) -> None:
    """Fill `innovation_sds` and `gains`, the state update per unit of whitened innovation.

    `covariance_updates` is the change that earlier visits made to the last row of the state's
    covariance. That covariance is stored as the triangular `covariance_root`, so it stays positive
    however small `residual_variance` is.
    """
    row_count, state_count = loadings.shape
    for row in range(row_count):
        for state in range(state_count):
            transition = transitions[row, state]
            if transition != 1:
                for j in range(state + 1):
                    covariance_root[state, j] *= transition
                noise_variance = (1 - transition) * (1 + transition) * prior_variances[state]
                covariance_root[state, state] = math.sqrt(
                    covariance_root[state, state] * covariance_root[state, state] + noise_variance
                )
        for state in range(state_count):
            covariance = -prior_variances[state] if state == state_count - 1 else 0.0
            for j in range(state + 1):
                covariance += covariance_root[state_count - 1, j] * covariance_root[state, j]
            covariance_updates[row, state], gains[row, state] = covariance, 0.0
        innovation_sd = math.sqrt(residual_variance)
        for state in range(state_count - 1, -1, -1):
            projection = 0.0
            for j in range(state, state_count):
                projection += loadings[row, j] * covariance_root[j, state]
            norm = math.sqrt(innovation_sd * innovation_sd + projection * projection)
            cosine, sine, innovation_sd = innovation_sd / norm, projection / norm, norm
            for j in range(state, state_count):
                gain, entry = gains[row, j], covariance_root[j, state]
                gains[row, j] = cosine * gain + sine * entry
                covariance_root[j, state] = cosine * entry - sine * gain
        innovation_sds[row] = innovation_sd


@compile_kernel(MATRIX, MATRIX, MATRIX, VECTOR, BOOL, OUT_MATRIX, OUT_MATRIX, reassociate=True)
def solve_triangular(
    output_weights: FloatArray,
    input_weights: FloatArray,
    transitions: FloatArray,
    innovation_sds: FloatArray,
    backward: bool,
    columns: FloatArray,
    workspace: FloatArray,
) -> None:
    """Multiply `columns` by R⁻¹ in place; if `backward`, with the weights swapped, by R⁻ᵀ.

    Forward, `output_weights` are the loadings and `input_weights` the gains.
    """
    row_count, column_count = columns.shape
    for step in range(row_count):
        row = row_count - 1 - step if backward else step
        values, inverse_sd = columns[row], 1 / innovation_sds[row]
        # `workspace` has not yet been propagated from the previous row to this one.
        transition_row = min(row + 1, row_count - 1) if backward else row
        for state in range(len(workspace)):
            weight = output_weights[row, state] * transitions[transition_row, state]
            for column in range(column_count):
                values[column] -= weight * workspace[state, column]
        for column in range(column_count):
            values[column] *= inverse_sd
        for state in range(len(workspace)):
            transition, weight = transitions[transition_row, state], input_weights[row, state]
            for column in range(column_count):
                workspace[state, column] = (
                    transition * workspace[state, column] + weight * values[column]
                )


@compile_kernel(MATRIX, MATRIX, MATRIX, VECTOR, MATRIX, OUT_MATRIX, OUT_MATRIX)
def run_smoother(
    loadings: FloatArray,
    gains: FloatArray,
    transitions: FloatArray,
    innovation_sds: FloatArray,
    covariance_updates: FloatArray,
    entries: FloatArray,
    workspace: FloatArray,
) -> None:
    """Fill three rows of `entries`, with Γ the covariance of the last state's contribution.

    They are the diagonal of V⁻¹; the diagonal of V⁻¹Γ; and the sum of V⁻¹ ∘ Γ over the pairs of
    visits that straddle the gap before each visit.
    """
    row_count, state_count = loadings.shape
    # `workspace`: a covariance, then a scratch row
    last_state, scratch_row = state_count - 1, state_count
    for row in range(row_count - 1, -1, -1):
        inverse_sd = 1 / innovation_sds[row]
        precision = inverse_sd * inverse_sd
        for state in range(state_count):
            total = 0.0
            for j in range(state_count):
                total += workspace[state, j] * gains[row, j] * inverse_sd
            workspace[scratch_row, state] = total
            precision += gains[row, state] * total * inverse_sd
        diagonal_term = cross_term = 0.0
        for state in range(state_count):
            loading = loadings[row, state]
            visit_term = loading * precision - workspace[scratch_row, state]
            for j in range(state_count):
                workspace[state, j] += visit_term * loadings[row, j]
                workspace[state, j] -= loading * workspace[scratch_row, j]
            process_covariance = (
                covariance_updates[row, state] + 1.0
                if state == last_state
                else covariance_updates[row, state]
            )
            diagonal_term += loadings[row, last_state] * process_covariance * visit_term
            cross_term += covariance_updates[row, state] * workspace[state, last_state]
            for j in range(state_count):
                workspace[state, j] *= transitions[row, state] * transitions[row, j]
        entries[0, row], entries[1, row], entries[2, row] = precision, diagonal_term, cross_term


@compile_kernel(MATRIX, VECTOR, VECTOR, BOOL, OUT_MATRIX, reassociate=True)
def compute_decayed_sums(
    columns: FloatArray,
    scale: FloatArray,
    transitions: FloatArray,
    backward: bool,
    sums: FloatArray,
) -> None:
    """Sum `scale` × `columns` × correlation over earlier visits; if `backward`, this and later."""
    row_count, column_count = columns.shape
    start_row = row_count - 1 if backward else 0
    for column in range(column_count):
        sums[start_row, column] = scale[start_row] * columns[start_row, column] if backward else 0.0
    for step in range(1, row_count):
        row = row_count - 1 - step if backward else step
        previous_row, source_row = (row + 1, row) if backward else (row - 1, row - 1)
        transition = transitions[source_row + 1]
        weight = scale[source_row] if backward else scale[source_row] * transition
        for column in range(column_count):
            sums[row, column] = (
                transition * sums[previous_row, column] + weight * columns[source_row, column]
            )
