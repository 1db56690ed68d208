"""Minimisation of Gehan's loss Σᵢ Σⱼ vᵢ mⱼ max(eⱼ − eᵢ, 0) without forming the pairs.

The loss is convex and piecewise linear, and one sort gives a supporting plane. Each step goes to
the nearest point at which all the planes allow a target decrease in the loss (the level method of
Lemaréchal, Nemirovskii and Nesterov 1995). If no such point is within the step radius, the target
is reduced.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import NotConverged
from elengine.core.jit import INDICES, VECTOR, compile_kernel
from elengine.core.progress import Progress
from elengine.models.aft.regression import RegressionData, compute_lower_median

MAX_STEPS_PER_COEFFICIENT = 1_000
MAX_PLANES_PER_COEFFICIENT = 4
# In the mean loss of a pair, relative to the fit. A smooth minimum is found to its square root.
DECREASE_TOLERANCE = 1e-15
INITIAL_DECREASE = 0.1
SHRINK_FACTOR = 4.0
# A step is accepted if it achieves ACCEPT_RATIO of the target decrease, and the target is increased
# if it achieves EXPAND_RATIO.
ACCEPT_RATIO, EXPAND_RATIO = 0.05, 0.8
# The maximum squared step length per unit of target decrease: about 4 over the curvature.
INITIAL_RADIUS_FACTOR = 8.0


@dataclass
class _CuttingPlanes:
    """Supporting planes: their subgradients, and their linearisation errors at the best point."""

    subgradients: FloatArray
    linearization_errors: FloatArray

    def compute_step(self, target_decrease: float, radius: float) -> FloatArray | None:
        """Return the shortest step that allows `target_decrease`, or None if it exceeds `radius`.

        This is least distance programming (Lawson and Hanson 1974, ch. 23).
        """
        system = np.empty((self.subgradients.shape[1] + 1, len(self.linearization_errors)))
        system[:-1], system[-1] = (
            -self.subgradients.T,
            (target_decrease - self.linearization_errors) / radius,
        )
        system /= np.abs(system).max(axis=0) + np.finfo(float).tiny
        target = np.zeros(len(system))
        target[-1] = 1
        weights, residual_norm = nnls(system, target, maxiter=100 * len(self.linearization_errors))
        if residual_norm**2 < 0.5:  # it is 1 / (1 + the squared length in radii)
            return None
        if len(weights) > MAX_PLANES_PER_COEFFICIENT * len(system):
            inactive_index = np.where(weights > 0, -1.0, self.linearization_errors).argmax()
            self.subgradients, self.linearization_errors = (
                np.delete(self.subgradients, inactive_index, 0),
                np.delete(self.linearization_errors, inactive_index),
            )
        step: FloatArray = system[:-1] @ weights * (radius / residual_norm**2)
        return step

    def add_plane(self, subgradient: FloatArray, linearization_error: float) -> None:
        self.subgradients = np.concatenate([self.subgradients, subgradient[None]])
        self.linearization_errors = np.concatenate(
            [self.linearization_errors, [linearization_error]]
        )

    def shift_origin(self, step: FloatArray, actual_decrease: float) -> None:
        """Update the linearisation errors after the best point moves by `step`."""
        self.linearization_errors = np.maximum(
            self.linearization_errors - actual_decrease - self.subgradients @ step, 0.0
        )


def minimize_gehan_loss(
    data: RegressionData, event_weights: FloatArray, start: FloatArray, progress: Progress
) -> FloatArray:
    """Return a minimiser of the loss for `event_weights` (v), which are 0 on censored rows."""
    point, residuals = start, data.compute_residuals(start)
    residuals -= compute_lower_median(residuals)
    scale = 1 / (event_weights.sum() * data.weights.sum())
    scores = _compute_rank_scores(residuals.argsort(), event_weights, data.weights)
    planes = _CuttingPlanes(-scale * (data.columns @ scores)[None], np.zeros(1))
    target_decrease, radius_factor, fraction_done = INITIAL_DECREASE, INITIAL_RADIUS_FACTOR, 0.0
    for _ in range(MAX_STEPS_PER_COEFFICIENT * len(start)):
        while (
            step := planes.compute_step(target_decrease, math.sqrt(radius_factor * target_decrease))
        ) is None:
            target_decrease /= SHRINK_FACTOR
            if target_decrease < DECREASE_TOLERANCE * (1 + np.abs(point).max()):
                return point
        fraction_done = max(fraction_done, math.log(target_decrease) / math.log(DECREASE_TOLERANCE))
        progress(fraction_done)
        new_residuals = residuals - step @ data.columns
        new_scores = _compute_rank_scores(new_residuals.argsort(), event_weights, data.weights)
        subgradient = -scale * (data.columns @ new_scores)
        # Rows with unchanged rank cancel, so an outlier causes no loss of precision.
        linearization_error = max(float(scale * ((scores - new_scores) @ residuals)), 0.0)
        planes.add_plane(subgradient, linearization_error)
        actual_decrease = linearization_error - float(subgradient @ step)
        if actual_decrease >= ACCEPT_RATIO * target_decrease:
            point, residuals, scores = point + step, new_residuals, new_scores
            planes.shift_origin(step, actual_decrease)
        if actual_decrease >= EXPAND_RATIO * target_decrease:
            radius_factor = max(radius_factor, SHRINK_FACTOR * float(step @ step) / target_decrease)
            target_decrease *= 2
    raise NotConverged(
        "cutting-plane solver of the rank regression",
        iteration_count=MAX_STEPS_PER_COEFFICIENT * len(start),
        tolerance=DECREASE_TOLERANCE,
    )


@compile_kernel(INDICES, VECTOR, VECTOR)
def _compute_rank_scores(
    order: IntArray, event_weights: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return scores such that the loss is scores @ residuals for residuals sorted by `order`."""
    scores, event_weight_below, weight_above = np.empty(len(order)), 0.0, 0.0
    for weight in weights:
        weight_above += weight
    for row in order:
        weight_above -= weights[row]
        scores[row] = weights[row] * event_weight_below - event_weights[row] * weight_above
        event_weight_below += event_weights[row]
    return scores
