"""The compiled sums of the partial likelihood.

Risks are stored relative to a `shift` at each jump, so that none overflows. A sum that suffers
cancellation from delayed entry is recomputed directly.
"""

import math
from typing import NamedTuple

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.jit import (
    BOOL,
    INDICES,
    MATRIX,
    OUT_INDICES,
    OUT_MASK,
    OUT_MATRIX,
    OUT_VECTOR,
    VECTOR,
    build_record_type,
    compile_kernel,
    compile_subroutine,
    inline_subroutine,
)
from elengine.core.row_updates import add_scaled_row, assign_scaled_row

# The largest log risk allowed above the shift.
MAX_LOG_RELATIVE_RISK = 30.0
CANCELLATION_THRESHOLD = 1e-4
# The Euler–Maclaurin formula is exact to rounding this many terms away from the pole.
POLE_DISTANCE = 100
# The number of late entries that are gathered at a time.
BUFFER_ROWS = 128


class RiskSetIndices(NamedTuple):
    """The `RiskSetData` fields of the same names, in a tuple that compiled code accepts."""

    first_jump: IntArray
    last_jump: IntArray
    late_entry_rows: IntArray
    is_stratum_start: BoolArray


class RiskArrays(NamedTuple):
    """Each row's log risk, and its risk at its last jump; each jump's shift and total risk."""

    linear_predictor: FloatArray
    relative_risks: FloatArray
    shifts: FloatArray
    total_risks: FloatArray


RISK_SET_INDICES = build_record_type(
    RiskSetIndices, OUT_INDICES, OUT_INDICES, OUT_INDICES, OUT_MASK
)
RISK_ARRAYS = build_record_type(RiskArrays, OUT_VECTOR, OUT_VECTOR, OUT_VECTOR, OUT_VECTOR)


@compile_subroutine
def compute_efron_sums(
    event_count: float, tied_fraction: float
) -> tuple[float, float, float, float]:
    """Return Σ log c, Σ c, Σ c² and Σ c³ over Efron's c = 1/(1 − tied_fraction × l/event_count).

    Weights may make `event_count` a billion, so only the terms near the pole are summed directly.
    """
    step = tied_fraction / event_count
    log_sum, inflation_sum, square_sum, cube_sum, last_index = 0.0, 0.0, 0.0, 0.0, event_count - 1
    while last_index > 0 and (last_index < 3 or 1 - step * last_index < POLE_DISTANCE * step):
        inflation = 1 / (1 - step * last_index)
        log_sum += math.log(inflation)
        inflation_sum += inflation
        square_sum += inflation * inflation
        cube_sum += inflation * inflation * inflation
        last_index -= 1
    removed_fraction = step * last_index
    if not removed_fraction > 0:
        step_count = last_index + 1
        return log_sum, inflation_sum + step_count, square_sum + step_count, cube_sum + step_count
    last_inflation, log_last_inflation = 1 / (1 - removed_fraction), -math.log1p(-removed_fraction)
    square = last_inflation * last_inflation
    cube = square * last_inflation
    first_coefficient, third_coefficient = step / 12, step * step * step / 720
    log_sum += (
        last_index * (1 - log_last_inflation / removed_fraction / last_inflation)
        + log_last_inflation / 2
    )
    log_sum += first_coefficient * (last_inflation - 1) - 2 * third_coefficient * (cube - 1)
    inflation_sum += last_index * log_last_inflation / removed_fraction + (1 + last_inflation) / 2
    inflation_sum += first_coefficient * (square - 1) - 6 * third_coefficient * (square**2 - 1)
    square_sum += last_index * last_inflation + (1 + square) / 2
    square_sum += 2 * first_coefficient * (cube - 1) - 24 * third_coefficient * (square * cube - 1)
    cube_sum += last_index * (last_inflation + square) / 2 + (1 + cube) / 2
    cube_sum += 3 * first_coefficient * (square**2 - 1) - 60 * third_coefficient * (cube**2 - 1)
    return log_sum, inflation_sum, square_sum, cube_sum


@compile_subroutine
def _gather_rows(
    rows: IntArray,
    covariates: FloatArray,
    weights: FloatArray,
    linear_predictor: FloatArray,
    buffer: FloatArray,
) -> None:
    """Copy the covariates, linear predictor and weight of `rows` to `buffer`.

    Entries are in random order. In a loop with no unpredictable branch their cache misses overlap.
    """
    for index, row in enumerate(rows):
        buffer[index, -2], buffer[index, -1] = linear_predictor[row], weights[row]
    for column in range(covariates.shape[1]):
        for index, row in enumerate(rows):
            buffer[index, column] = covariates[row, column]


@compile_kernel(RISK_SET_INDICES, MATRIX, VECTOR, RISK_ARRAYS, OUT_MATRIX)
def sum_risk_sets(  # noqa: C901 (one sweep, whose running sums must stay in registers)
    indices: RiskSetIndices,
    covariates: FloatArray,
    weights: FloatArray,
    risks: RiskArrays,
    means: FloatArray,
) -> None:
    """Fill in `risks`, and each jump's risk-weighted `means`, iterating from the last row."""
    first_jump, last_jump, late_rows, is_stratum_start = indices
    linear_predictor, relative_risks, shifts, total_risks = risks
    sums = np.zeros((1, covariates.shape[1]))
    row = end = len(last_jump)
    late_count, jump = len(late_rows), len(is_stratum_start) - 1
    entry_jumps, buffer_start = np.empty(late_count, np.int64), late_count
    for index in range(late_count):
        entry_jumps[index] = first_jump[late_rows[index]]
    buffer = np.empty((BUFFER_ROWS, covariates.shape[1] + 2))
    shift, total, max_total = -math.inf, 0.0, 0.0
    while row > 0:
        row -= 1
        previous_jump, jump = jump, min(last_jump[row], jump)
        has_removals = late_count > 0 and entry_jumps[late_count - 1] > jump
        # Bitwise, since whether a row starts a new jump is too random for a branch.
        if has_removals | (is_stratum_start[previous_jump] & (previous_jump > jump)):
            max_total = max(max_total, total)
            while late_count > 0 and entry_jumps[late_count - 1] > jump:
                late_count -= 1
                if late_count < buffer_start:
                    buffer_start = max(late_count + 1 - BUFFER_ROWS, 0)
                    buffered_rows = late_rows[buffer_start : late_count + 1]
                    _gather_rows(buffered_rows, covariates, weights, linear_predictor, buffer)
                index = late_count - buffer_start
                risk = buffer[index, -1] * math.exp(buffer[index, -2] - shift)
                total -= risk
                for column in range(sums.shape[1]):
                    sums[0, column] -= risk * buffer[index, column]
            if is_stratum_start[previous_jump] or not total > CANCELLATION_THRESHOLD * max_total:
                while first_jump[end - 1] > jump:
                    end -= 1
                row, shift, total, max_total = end, -math.inf, 0.0, 0.0
                sums.fill(0.0)
                continue
        if first_jump[row] > jump:
            continue
        if linear_predictor[row] > shift + MAX_LOG_RELATIVE_RISK:
            factor, shift = math.exp(shift - linear_predictor[row]), linear_predictor[row]
            total, max_total = total * factor, max_total * factor
            assign_scaled_row(sums, 0, factor, sums, 0)
            for summed_row in range(row + 1, end):
                if last_jump[summed_row] > jump:
                    break
                relative_risks[summed_row] *= factor
        risk = math.exp(linear_predictor[row] - shift)
        if last_jump[row] == jump:
            relative_risks[row] = risk
        risk *= weights[row]
        total += risk
        shifts[jump], total_risks[jump] = shift, total
        add_scaled_row(sums, 0, risk, covariates, row)
        assign_scaled_row(means, jump, 1 / total, sums, 0)


def compute_tie_sums(
    event_counts: FloatArray, tied_fractions: FloatArray, efron: bool, max_fraction: float = 1.0
) -> FloatArray:
    """Return four rows: each tie's Σ log c, Σ c, Σ c² and Σ c³. Breslow's inflations c are 1."""
    sums = np.empty((4, len(event_counts)))
    _sum_ties(event_counts, np.minimum(tied_fractions, max_fraction), efron, sums)
    return sums


@compile_kernel(VECTOR, VECTOR, BOOL, OUT_MATRIX)
def _sum_ties(
    event_counts: FloatArray, tied_fractions: FloatArray, efron: bool, sums: FloatArray
) -> None:
    for tie_index in range(len(event_counts)):
        count = event_counts[tie_index]
        tie_sums = (0.0, count, count, count)
        if efron and count > 1:
            tie_sums = compute_efron_sums(count, tied_fractions[tie_index])
        for power in range(4):
            sums[power, tie_index] = tie_sums[power]


@inline_subroutine
def compute_shift_factor(shifts: FloatArray, jump: int) -> float:
    """Return the factor that rescales a sum of hazards from the previous shift to `jump`'s."""
    shift_change = shifts[jump] - shifts[jump - 1]
    return 1.0 if shift_change == 0 else math.exp(shift_change)


def compute_exposures(
    indices: RiskSetIndices,
    risks: RiskArrays,
    rates: FloatArray,
    values: FloatArray | None = None,
    power: int = 1,
) -> tuple[FloatArray, FloatArray]:
    """Return each row's Σ risk^power × rate over its jumps, and that sum weighted by `values`.

    With `values`, the rows must be those of a `RiskSetData`, in its order.
    """
    row_count = len(indices.last_jump)
    if power > 1:
        risks = RiskArrays(
            power * risks.linear_predictor,
            risks.relative_risks**power,
            power * risks.shifts,
            risks.total_risks,
        )
    values = np.empty((len(rates), 0)) if values is None else values
    exposures, sums = np.empty(row_count), np.empty((row_count, values.shape[1]))
    # NumPy requests huge pages for a large workspace; an allocation inside a kernel does not.
    _sum_exposures(indices, risks, rates, values, np.empty(len(rates)), exposures, sums)
    return exposures, sums


@compile_kernel(RISK_SET_INDICES, RISK_ARRAYS, VECTOR, MATRIX, OUT_VECTOR, OUT_VECTOR, OUT_MATRIX)
def _sum_exposures(  # noqa: C901
    indices: RiskSetIndices,
    risks: RiskArrays,
    rates: FloatArray,
    values: FloatArray,
    cumulative_rates: FloatArray,
    exposures: FloatArray,
    sums: FloatArray,
) -> None:
    """Fill in each row's Σ risk × rate over its jumps, and its Σ risk × rate × values.

    `sums` first holds the jumps' cumulative values. Each jump has an event, so no row's last jump
    exceeds its own index, and a backward pass overwrites only values that it no longer needs.
    """
    first_jump, last_jump, _, is_stratum_start = indices
    linear_predictor, relative_risks, shifts, _ = risks
    cumulative_rate, has_values = 0.0, values.shape[1] > 0
    for jump in range(len(rates)):
        if has_values:
            assign_scaled_row(sums, jump, rates[jump], values, jump)
        if is_stratum_start[jump]:
            cumulative_rate = rates[jump]
        else:
            factor = compute_shift_factor(shifts, jump)
            cumulative_rate = factor * cumulative_rate + rates[jump]
            if has_values:
                add_scaled_row(sums, jump, factor, sums, jump - 1)
        cumulative_rates[jump] = cumulative_rate
    for row in range(len(last_jump) - 1, -1, -1):
        start, end, risk = first_jump[row], last_jump[row], relative_risks[row]
        exposure = gross_exposure = risk * cumulative_rates[end]
        if has_values:
            assign_scaled_row(sums, row, risk, sums, end)
        if not is_stratum_start[start]:
            risk = math.exp(linear_predictor[row] - shifts[start - 1])
            exposure -= risk * cumulative_rates[start - 1]
            add_scaled_row(sums, row, -risk, sums, start - 1)
        if not CANCELLATION_THRESHOLD * gross_exposure <= exposure < math.inf:
            exposure = 0.0
            for column in range(sums.shape[1]):
                sums[row, column] = 0.0
            for jump in range(start, end + 1):
                risk = rates[jump] * math.exp(linear_predictor[row] - shifts[jump])
                exposure += risk
                add_scaled_row(sums, row, risk, values, jump)
        exposures[row] = exposure


@compile_kernel(OUT_MATRIX, VECTOR, MATRIX, INDICES, VECTOR, MATRIX)
def add_residual_terms(
    scores: FloatArray,
    residuals: FloatArray,
    row_values: FloatArray,
    last_jump: IntArray,
    events: FloatArray,
    jump_values: FloatArray,
) -> None:
    """Add to each row of `scores` its residual × `row_values` − its event × `jump_values`."""
    for row in range(len(scores)):
        add_scaled_row(scores, row, residuals[row], row_values, row)
        add_scaled_row(scores, row, -events[row], jump_values, last_jump[row])


@compile_kernel(VECTOR)
def exponentiate_shifts(shifts: FloatArray) -> FloatArray:
    """Return `exp(shifts)`, evaluated once for each run of equal values."""
    factors, shift, factor = np.empty(len(shifts)), 0.0, 1.0
    for jump in range(len(shifts)):
        if shifts[jump] != shift:
            shift, factor = shifts[jump], math.exp(shifts[jump])
        factors[jump] = factor
    return factors
