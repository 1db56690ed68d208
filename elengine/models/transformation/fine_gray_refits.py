"""The Fine–Gray gradient without each of a batch of clusters, with G estimated again.

It is the covariates' sum weighted by martingale residuals, which need no risk set means.
"""

from typing import TYPE_CHECKING

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.jit import INDICES, MASK, OUT_VECTOR, VECTOR, compile_kernel
from elengine.core.samples import COMPETING_EVENT
from elengine.models.transformation.cox_refits import MIN_TOTAL_RISK

if TYPE_CHECKING:
    from elengine.models.transformation.fine_gray import FineGrayLikelihood


def compute_deleted_fine_gray_gradients(
    objective: FineGrayLikelihood, codes: IntArray, clusters: IntArray, changes: FloatArray
) -> FloatArray:
    """Return the gradient without each of `clusters`, at the parameters minus its `changes`."""
    risk_sets, predictor = objective.risk_sets, objective.risks.linear_predictor
    is_competing = risk_sets.sorted_sample.cause_codes == COMPETING_EVENT
    shifted_predictor, gradients = predictor - predictor.max(), np.empty(changes.shape)
    residuals = np.empty(len(risk_sets))
    for index, (cluster, change) in enumerate(zip(clusters, changes, strict=True)):
        _fill_residuals(
            risk_sets.time_indices,
            risk_sets.event,
            is_competing,
            risk_sets.weights * (codes != cluster),
            np.exp(shifted_predictor - risk_sets.covariates @ change),
            residuals,
        )
        gradients[index] = residuals @ risk_sets.covariates
    return gradients


@compile_kernel(INDICES, MASK, MASK, VECTOR, VECTOR, OUT_VECTOR)
def _fill_residuals(
    time_indices: IntArray,
    event: BoolArray,
    is_competing: BoolArray,
    weights: FloatArray,
    risks: FloatArray,
    residuals: FloatArray,
) -> None:
    """Fill in each row's weighted martingale residual. Rows of weight 0 are deleted."""
    row_count, time_count = len(weights), time_indices[-1] + 1
    at_risk, followed_risks = np.empty(time_count), np.empty(time_count)
    weight_total = risk_total = 0.0
    for row in range(row_count - 1, -1, -1):
        weight_total += weights[row]
        risk_total += weights[row] * risks[row]
        at_risk[time_indices[row]], followed_risks[time_indices[row]] = weight_total, risk_total
    # At each time: 1/G, G times the hazard, and the cumulative hazard.
    inverse_survival, competing_hazards = np.empty(time_count), np.empty(time_count)
    cumulative_hazards = np.empty(time_count)
    survival, competing_total, cumulative_hazard = 1.0, 0.0, 0.0
    event_count = censored_count = competing_risk = 0.0
    for row in range(row_count):
        time = time_indices[row]
        event_count += weights[row] * event[row]
        censored_count += weights[row] * (1 - event[row] - is_competing[row])
        competing_risk += weights[row] * risks[row] * is_competing[row]
        if row + 1 < row_count and time_indices[row + 1] == time:
            continue
        hazard = inverse_survival[time] = 0.0
        competing_hazards[time] = 0.0
        if at_risk[time] > 0:
            total = followed_risks[time] + survival * competing_total
            hazard = event_count / (total if total > MIN_TOTAL_RISK else np.nan)
            inverse_survival[time], competing_hazards[time] = 1 / survival, survival * hazard
            competing_total += competing_risk / survival
            survival *= 1 - censored_count / at_risk[time]
        cumulative_hazard += hazard
        cumulative_hazards[time] = cumulative_hazard
        event_count = censored_count = competing_risk = 0.0
    later_hazard, time = 0.0, time_count - 1
    for row in range(row_count - 1, -1, -1):
        if time_indices[row] < time:
            later_hazard += competing_hazards[time]
            time = time_indices[row]
        exposure = (
            cumulative_hazards[time] + is_competing[row] * later_hazard * inverse_survival[time]
        )
        residuals[row] = weights[row] * (event[row] - risks[row] * exposure)
