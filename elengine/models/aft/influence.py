"""The one-step change in an accelerated failure time estimate on deleting each row."""

import math
from dataclasses import replace

import numpy as np

from elengine.core.arrays import FloatArray, compute_prefix_sums
from elengine.core.progress import Progress
from elengine.models.aft.equations import Constraints
from elengine.models.aft.model import CASE_WEIGHTED_METHODS, AftModel
from elengine.models.aft.sandwich import estimate_sandwich
from elengine.models.aft.tail_corrected_sample import (
    compute_risk_set_contrasts,
    tail_correct_residuals,
)


def compute_one_step_changes(model: AftModel, point: FloatArray, progress: Progress) -> FloatArray:
    """Return the derivative of the coefficients in the weight of each row of `model.data`.

    It is −J⁻¹ψ, for the derivative ψ of the score in that weight and the score's secant Jacobian J
    at `point`. It is NaN if J is singular.
    """
    if model.score_form != "martingale":  # a copy would lose the cached equations
        model = replace(model, score_form="martingale")
    data, radius = model.data, 1 + math.sqrt(len(point))
    sandwich = estimate_sandwich(data, model.equations, point, progress, radius)
    if sandwich is None or np.linalg.matrix_rank(sandwich.score_jacobian) < len(point):
        return np.full(data.columns.T.shape, np.nan)
    if model.method in CASE_WEIGHTED_METHODS:
        scores = _compute_mean_influences(model.equations(point))
    else:
        scores = _compute_rank_influences(model, point)
    transform = data.coefficient_transform @ sandwich.axes @ np.linalg.inv(sandwich.score_jacobian)
    return np.asarray(-scores @ transform.T)


def _compute_mean_influences(constraints: Constraints) -> FloatArray:
    """Return each row's influence on the Kaplan–Meier mean of `constraints.values`."""
    sample, event_terms = constraints.sample, constraints.compute_event_terms()
    masses, tail_masses = sample.masses[:, None], sample.tail_masses[:, None]
    compensators = compute_prefix_sums(event_terms * masses / tail_masses[:-1])
    influences = -compensators[sample.cumulative_event_counts]
    influences[sample.event_rows] += event_terms
    return influences


def _compute_rank_influences(model: AftModel, point: FloatArray) -> FloatArray:
    """Return each row's influence on the weighted log-rank score of the residuals."""
    data, total_weight = model.data, model.data.weights.sum()
    sample, residuals = tail_correct_residuals(data, point)
    event_rows, counts, design = sample.event_rows, sample.cumulative_event_counts, data.columns.T
    contrasts, at_risk = compute_risk_set_contrasts(event_rows, counts, data.weights, data.columns)
    event_weights, rank_weights = data.weights[event_rows], np.ones(len(event_rows))
    if model.method == "gehan":
        rank_weights = at_risk / total_weight
    elif model.method == "buckley_james":
        rank_weights = (residuals - sample.compute_conditional_means(residuals))[event_rows]
    hazards = (event_weights * rank_weights / at_risk)[:, None]
    # Gehan's weight is the number at risk, so its score compares each row with the event itself.
    centers = design[event_rows] - contrasts.T * (model.method != "gehan")
    influences = (
        compute_prefix_sums(hazards * centers)[counts]
        - compute_prefix_sums(hazards)[counts] * design
    )
    influences[event_rows] += contrasts.T * rank_weights[:, None]
    if model.method == "buckley_james":
        mean_influences = _compute_mean_influences(Constraints(sample, residuals[None, event_rows]))
        influences += mean_influences * (data.columns @ data.weights)
    return np.asarray(influences / total_weight)
