"""Each row's log likelihood, log(S(u_a) − S(u_b)) with u = H + β'z, and its derivatives."""

import math
from typing import NamedTuple

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import (
    BOOL,
    INDICES,
    OUT_VECTOR,
    VECTOR,
    build_record_type,
    compile_kernel,
    compile_subroutine,
)
from elengine.models.interval_regression.layout import LevelLayout

MAX_FACTORED_PREDICTOR = 200.0


class LikelihoodTerms(NamedTuple):
    """Derivatives of the log likelihood, for each row and then for each level.

    A row's gradient in (u_a, u_b) is (−`start_derivatives`, `stop_derivatives`), and `residuals`
    is its sum;
    these three are unweighted. Its negative Hessian is the quadratic form `start_curvatures` × u_a²
    + `stop_curvatures` × u_b² + `couplings` × (u_b − u_a)², which does not cancel for a small gap.
    """

    start_derivatives: FloatArray
    stop_derivatives: FloatArray
    residuals: FloatArray
    start_curvatures: FloatArray
    stop_curvatures: FloatArray
    couplings: FloatArray
    level_gradient: FloatArray
    level_curvatures: FloatArray
    level_couplings: FloatArray


LIKELIHOOD_TERMS = build_record_type(LikelihoodTerms, *[OUT_VECTOR] * 9)


class RowLikelihood:
    """The log likelihood as a function of the levels, at each row's `linear_predictor` β'z."""

    def __init__(self, layout: LevelLayout, linear_predictor: FloatArray, is_odds: bool) -> None:
        self.layout, self.is_odds = layout, is_odds
        # exp(u) = exp(H) exp(β'z) saves two exponentials a row, unless a factor could overflow.
        self._is_factored = bool(np.abs(linear_predictor).max() < MAX_FACTORED_PREDICTOR)
        self._row_values = np.exp(linear_predictor) if self._is_factored else linear_predictor

    def compute_terms(self, levels: FloatArray) -> tuple[float, LikelihoodTerms]:
        """Return the log likelihood at `levels`, and its derivatives."""
        layout = self.layout
        terms = LikelihoodTerms(*np.empty((6, len(layout.starts))), *np.zeros((3, len(layout))))
        value = _sum_rows(
            layout.starts,
            layout.stops,
            layout.weights,
            np.exp(levels) if self._is_factored else levels,
            self._row_values,
            self._is_factored,
            self.is_odds,
            terms,
        )
        return value, terms


def compute_survival(link_arguments: FloatArray, is_odds: bool) -> FloatArray:
    """Return S(u) for each u in `link_arguments`."""
    with np.errstate(over="ignore"):
        exponentials = np.exp(link_arguments)
    return np.asarray(1 / (1 + exponentials) if is_odds else np.exp(-exponentials))


@compile_subroutine
def _compute_cox_terms(start: float, stop: float) -> tuple[float, ...]:
    """Return the log probability, then a row's first five `LikelihoodTerms`, from x = exp(u)."""
    if stop == math.inf:
        return -start, start, 0.0, -start, start, 0.0
    # The event's conditional probability and its complement must both keep their precision.
    if stop - start > 1:
        complement = math.exp(start - stop)
        probability, log_probability = 1 - complement, math.log1p(-complement)
    else:
        probability = -math.expm1(start - stop)
        complement, log_probability = 1 - probability, math.log(probability)
    inverse = 1 / probability
    start_slope, odds = start * inverse, complement * inverse
    stop_slope, hazard_ratio = stop * odds, (stop - start) * odds
    residual = hazard_ratio - start
    return (
        log_probability - start,
        start_slope,
        stop_slope,
        residual,
        start_slope * (1 - hazard_ratio),
        stop_slope * (residual - 1 + stop),
    )


@compile_subroutine
def _compute_odds_terms(start: float, stop: float) -> tuple[float, ...]:
    """Return the terms of `_compute_cox_terms` for proportional odds."""
    start_survival = 1 / (1 + start)
    start_risk = start * start_survival
    if stop == math.inf:
        return -math.log1p(start), start_risk, 0.0, -start_risk, start_risk * start_survival, 0.0
    stop_survival = 1 / (1 + stop)
    stop_risk = stop * stop_survival
    probability = (stop - start) * stop_survival * start_survival
    start_density, stop_density = start_risk * start_survival, stop_risk * stop_survival
    return (
        math.log(probability) if probability < 0.5 else math.log1p(-start_risk - stop_survival),
        start_density / probability,
        stop_density / probability,
        stop_survival - start_risk,
        start_density,
        stop_density,
    )


@compile_kernel(INDICES, INDICES, VECTOR, VECTOR, VECTOR, BOOL, BOOL, LIKELIHOOD_TERMS)
def _sum_rows(
    starts: IntArray,
    stops: IntArray,
    weights: FloatArray,
    level_values: FloatArray,
    row_values: FloatArray,
    is_factored: bool,
    is_odds: bool,
    terms: LikelihoodTerms,
) -> float:
    start_derivatives, stop_derivatives, residuals, start_curvatures, stop_curvatures, couplings = (
        terms[:6]
    )
    level_gradient, level_curvatures, level_couplings = terms[6:]
    value = 0.0
    for row in range(len(starts)):
        start, stop, weight = starts[row], stops[row], weights[row]
        if is_factored:
            start_value = level_values[start] * row_values[row]
            stop_value = level_values[stop] * row_values[row]
        else:
            start_value = math.exp(level_values[start] + row_values[row])
            stop_value = math.exp(level_values[stop] + row_values[row])
        log_probability, start_slope, stop_slope, residual, start_curvature, stop_curvature = (
            _compute_odds_terms(start_value, stop_value)
            if is_odds
            else _compute_cox_terms(start_value, stop_value)
        )
        value += weight * log_probability
        start_derivatives[row], stop_derivatives[row], residuals[row] = (
            start_slope,
            stop_slope,
            residual,
        )
        start_curvatures[row] = weight * start_curvature
        stop_curvatures[row] = weight * stop_curvature
        couplings[row] = coupling = weight * start_slope * stop_slope
        level_gradient[start] -= weight * start_slope
        level_gradient[stop] += weight * stop_slope
        level_curvatures[start] += weight * start_curvature
        level_curvatures[stop] += weight * stop_curvature
        level_couplings[start] += coupling
        level_couplings[stop] += coupling
    return value
