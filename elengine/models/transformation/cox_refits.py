"""The gradient of Cox's likelihood without each of a batch of clusters, in one sweep.

The sweep over the rows is vectorised across the clusters.
"""

from typing import TYPE_CHECKING

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import (
    BOOL,
    INDICES,
    MATRIX,
    OUT_MATRIX,
    VECTOR,
    compile_kernel,
    inline_subroutine,
)
from elengine.core.products import sum_rows_by_index
from elengine.models.transformation.risk_sums import (
    RISK_SET_INDICES,
    RiskSetIndices,
    compute_efron_sums,
)

if TYPE_CHECKING:
    from elengine.models.transformation.cox import PartialLikelihood

# Up to this change in a log risk, the Taylor polynomial of exp has a relative error below 1e-9.
MAX_LOG_RISK_CHANGE = 0.25
# A total risk below this fraction of all the risk added has lost too many digits to delayed entry.
CANCELLATION_THRESHOLD = 1e-7
MIN_TOTAL_RISK = 1e-200


def compute_deleted_cox_gradients(
    objective: PartialLikelihood, codes: IntArray, clusters: IntArray, changes: FloatArray
) -> FloatArray:
    """Return the gradient without each of `clusters`, at the parameters minus its `changes`."""
    risk_sets, predictor = objective.risk_sets, objective.risks.linear_predictor
    totals = np.zeros(changes.T.shape)
    _sum_deleted_means(
        objective.indices,
        risk_sets.covariates,
        risk_sets.weights * np.exp(predictor - predictor.max()),
        risk_sets.event_weights,
        risk_sets.event * risk_sets.sampling.observation_counts,
        risk_sets.tie_sizes,
        objective.efron,
        codes,
        clusters,
        np.ascontiguousarray(-changes.T),
        totals,
    )
    event_totals = sum_rows_by_index(
        codes, risk_sets.event_weights, risk_sets.covariates, int(codes.max()) + 1
    )
    return np.asarray(event_totals.sum(axis=0) - event_totals[clusters] - totals.T)


@inline_subroutine
def _fill_row_risks(
    covariates: FloatArray, row: int, risk: float, steps: FloatArray, risks: FloatArray
) -> None:
    """Fill `risks` with `risk` × exp(x'step) for each column of `steps`."""
    for lane in range(len(risks)):
        risks[lane] = 0.0
    unrolled_count = len(steps) // 4 * 4
    for column in range(0, unrolled_count, 4):  # unrolled to share the loads and stores of `risks`
        value_0, value_1 = covariates[row, column], covariates[row, column + 1]
        value_2, value_3 = covariates[row, column + 2], covariates[row, column + 3]
        for lane in range(len(risks)):
            risks[lane] += (
                value_0 * steps[column, lane]
                + value_1 * steps[column + 1, lane]
                + value_2 * steps[column + 2, lane]
                + value_3 * steps[column + 3, lane]
            )
    for column in range(unrolled_count, len(steps)):
        value = covariates[row, column]
        for lane in range(len(risks)):
            risks[lane] += value * steps[column, lane]
    for lane in range(len(risks)):
        z = risks[lane]
        tail = 1 / 24 + z * (1 / 120 + z * (1 / 720 + z * (1 / 5040)))
        risks[lane] = risk * (1 + z * (1 + z * (1 / 2 + z * (1 / 6 + z * tail))))


@inline_subroutine
def _add_row(covariates: FloatArray, row: int, risks: FloatArray, sums: FloatArray) -> None:
    """Add `risks` times each covariate to the leading rows of `sums`, and `risks` to the last."""
    column_count = covariates.shape[1]
    for column in range(column_count + 1):
        value = covariates[row, column] if column < column_count else 1.0
        for lane in range(len(risks)):
            sums[column, lane] += value * risks[lane]


@compile_kernel(
    *(RISK_SET_INDICES, MATRIX, VECTOR, VECTOR, VECTOR, VECTOR, BOOL),
    *(INDICES, INDICES, MATRIX, OUT_MATRIX),
    reassociate=True,
)
def _sum_deleted_means(  # noqa: C901 (one sweep)
    indices: RiskSetIndices,
    covariates: FloatArray,
    weighted_risks: FloatArray,
    event_weights: FloatArray,
    event_sizes: FloatArray,
    tie_sizes: FloatArray,
    efron: bool,
    codes: IntArray,
    clusters: IntArray,
    steps: FloatArray,
    totals: FloatArray,
) -> None:
    """Fill `totals` with the sum of the events' risk set means, iterating from the last jump.

    Each vector lane omits one of `clusters`.
    """
    first_jump, last_jump, late_rows, is_stratum_start = indices
    column_count, lane_count = steps.shape
    sums = np.zeros((column_count + 1, lane_count))
    tied_sums = np.zeros((column_count + 1, lane_count))
    risks, hazards = np.zeros(lane_count), np.zeros(lane_count)
    counts, sizes = np.zeros(lane_count), np.zeros(lane_count)
    next_row, late_index, gross_risk = len(last_jump) - 1, len(late_rows) - 1, 0.0
    for jump in range(len(is_stratum_start) - 1, -1, -1):
        is_tied = efron and tie_sizes[jump] > 1
        while True:
            if late_index >= 0 and first_jump[late_rows[late_index]] > jump:
                row, sign, late_index = late_rows[late_index], -1.0, late_index - 1
            elif next_row >= 0 and last_jump[next_row] == jump:
                row, sign, next_row = next_row, 1.0, next_row - 1
            else:
                break
            gross_risk += weighted_risks[row]
            _fill_row_risks(covariates, row, sign * weighted_risks[row], steps, risks)
            code, weight = codes[row], event_weights[row] if sign > 0 else 0.0
            size = event_sizes[row] if sign > 0 else 0.0
            for lane in range(lane_count):
                is_kept = 1.0 if clusters[lane] != code else 0.0
                risks[lane] *= is_kept
                counts[lane] += is_kept * weight
                sizes[lane] += is_kept * size
            _add_row(covariates, row, risks, sums)
            if is_tied and size > 0:
                _add_row(covariates, row, risks, tied_sums)
        min_total = max(CANCELLATION_THRESHOLD * gross_risk, MIN_TOTAL_RISK)
        for lane in range(lane_count):
            total = sums[column_count, lane]
            hazard = counts[lane] / (total if total > min_total else np.nan)
            hazards[lane], counts[lane] = hazard if counts[lane] > 0 else 0.0, 0.0
        if is_tied:
            for lane in range(lane_count):
                if sizes[lane] > 1:
                    fraction = min(tied_sums[column_count, lane] / sums[column_count, lane], 1.0)
                    inflation = compute_efron_sums(sizes[lane], fraction)[1] / sizes[lane]
                    tied_hazard = hazards[lane] * (inflation - 1) / fraction
                    hazards[lane] *= inflation
                    for column in range(column_count):
                        totals[column, lane] -= tied_hazard * tied_sums[column, lane]
            tied_sums.fill(0.0)
        sizes.fill(0.0)
        for column in range(column_count):
            for lane in range(lane_count):
                totals[column, lane] += hazards[lane] * sums[column, lane]
        if is_stratum_start[jump]:
            sums.fill(0.0)
            gross_risk = 0.0
