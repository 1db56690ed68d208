"""The estimate of a partial likelihood without each of many clusters, a batch of them at a time.

Deleting a cluster of low leverage changes the information little, so Newton steps with the full
sample's information contract, at about that leverage. They need only the gradient.
"""

from typing import TYPE_CHECKING

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.progress import Progress
from elengine.core.samples import Sampling
from elengine.inference.influence import compute_quadratic_forms
from elengine.models.transformation.cox_refits import MAX_LOG_RISK_CHANGE
from elengine.solvers.linalg import compute_whitening_axes

if TYPE_CHECKING:
    from elengine.models.transformation.cox import PartialLikelihood

BATCH_SIZE = 128
MAX_ITERATIONS = 8
MAX_CONTRACTION_RATE = 0.6


@np.errstate(all="ignore")
def refit_clusters(
    objective: PartialLikelihood,
    units: Sampling,
    clusters: IntArray,
    initial_changes: FloatArray,
    tolerance: float,
    progress: Progress,
) -> FloatArray:
    """Return the change in the estimate on deleting each of `clusters`, which index `units`.

    A change is NaN unless it converged to `tolerance` standard errors. Without cluster codes, a
    cluster is a row, and one with several observations gets NaN.
    """
    risk_sets, codes = objective.risk_sets, units.cluster_codes
    is_batchable = codes is not None or units.observation_counts[clusters] == 1
    codes = np.arange(len(risk_sets)) if codes is None else codes
    axes = compute_whitening_axes(objective.derivatives.information)
    variance, event_weights = axes @ axes.T, risk_sets.event_weights
    squared_norms = compute_quadratic_forms(risk_sets.covariates, variance)
    leverages = _compute_leverages(objective, codes, squared_norms, variance)[clusters]
    event_fractions = np.bincount(codes, event_weights)[clusters] / event_weights.sum()
    step_scales = 1 / (1 - np.minimum(event_fractions, leverages))
    information, max_norm = objective.derivatives.information, np.sqrt(squared_norms.max())
    changes, is_converged = initial_changes.copy(), np.zeros(len(clusters), bool)
    step_norms, previous_rates = np.full(len(clusters), np.nan), np.zeros(len(clusters))
    for iteration in range(MAX_ITERATIONS + 1):
        # This bounds the change in any log risk, and so the information's change along the path.
        log_risk_changes = max_norm * np.sqrt(compute_quadratic_forms(changes, information))
        rates = leverages + objective.indirect_leverage + log_risk_changes
        is_contracting = (rates < MAX_CONTRACTION_RATE) & (log_risk_changes < MAX_LOG_RISK_CHANGE)
        # The last step's rate is the larger of those at its two ends.
        step_rates, previous_rates = np.maximum(rates, previous_rates), rates
        is_converged |= is_contracting & (step_norms * step_rates / (1 - step_rates) < tolerance)
        pending = np.flatnonzero(is_batchable & is_contracting & ~is_converged)
        if iteration == MAX_ITERATIONS or len(pending) == 0:
            break
        for start in range(0, len(pending), BATCH_SIZE):
            batch = pending[start : start + BATCH_SIZE]
            gradients = objective.compute_deleted_gradients(codes, clusters[batch], changes[batch])
            steps = gradients @ axes * step_scales[batch, None]
            changes[batch] -= steps @ axes.T
            step_norms[batch] = np.linalg.norm(steps, axis=1)
            progress(1 - 0.5**iteration * (1 - (start + len(batch)) / len(pending) / 2))
    return np.where(is_converged[:, None], changes, np.nan)


def _compute_leverages(
    objective: PartialLikelihood, codes: IntArray, squared_norms: FloatArray, variance: FloatArray
) -> FloatArray:
    """Return the trace of the information that each cluster supplies, in whitened units.

    One term is for the rows' covariates as members of risk sets. The other is for the risk sets'
    variances, which an event adds and an expected event dilutes, even with covariates of 0.
    """
    risk_sets = objective.risk_sets
    mean_squared_norms = objective.compute_risk_set_means(squared_norms[:, None])[:, 0]
    traces = np.abs(mean_squared_norms - compute_quadratic_forms(objective.means, variance))
    event_weights = risk_sets.event_weights
    fitted_events = risk_sets.weights * objective.expected_events
    mean_trace = len(variance) / event_weights.sum()
    return np.bincount(codes, fitted_events * squared_norms) + np.maximum(
        np.bincount(codes, event_weights * traces[risk_sets.last_jump]),
        np.bincount(codes, fitted_events) * mean_trace,
    )
