"""Exact quantile regression (Koenker and Bassett 1978).

Only the sign of a large residual matters. So rows far from the fit are pooled into one row above
and one below, and a row whose residual then changes sign is unpooled (Portnoy and Koenker 1997).
"""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.errors import NotConverged
from elengine.solvers import frisch_newton
from elengine.solvers.linalg import compute_qr_factor, solve_semidefinite

MAX_ITERATIONS = 100
# This many times √(rows × columns) rows stay unpooled.
UNPOOLED_ROW_FACTOR = 2.0
SMOOTHED_STEP_COUNT = 2
# The smoothed loss is quadratic over this many times as many rows.
SMOOTHED_ROW_FACTOR = 2
# Residuals are clipped at this multiple of their median, so that outliers cost no precision.
RESIDUAL_CLIP_FACTOR = 1e3
# Relative to the median absolute response, a residual this small is rounding error.
ROUNDING_TOLERANCE = 1e-13
RANK_TOLERANCE = 1e-11
MEDIAN_SAMPLE_SIZE = 1_000
# The fit interpolates the rows with the largest interior point weights. Among many rows, a small
# nonzero residual also has a large weight, so several thresholds are tried.
INTERPOLATION_WEIGHT_THRESHOLDS = (1.0, 1e3, 1e6)


@dataclass(frozen=True)
class QuantileFit:
    """A quantile regression fit. Residuals of interpolated rows are zero only up to rounding."""

    coefficients: FloatArray
    residuals: FloatArray
    objective: float


@dataclass(frozen=True)
class _QuantileProblem:
    design: FloatArray
    response: FloatArray
    probability: float
    weights: FloatArray

    def evaluate_fit(self, coefficients: FloatArray) -> QuantileFit:
        residuals = self.response - self.design @ coefficients
        losses = np.maximum(self.probability * residuals, (self.probability - 1) * residuals)
        return QuantileFit(coefficients, residuals, float(self.weights @ losses))


def solve_quantile_regression(
    design: FloatArray,
    response: FloatArray,
    probability: float,
    weights: FloatArray | None = None,
    initial_coefficients: FloatArray | None = None,
) -> QuantileFit:
    """Minimise Σ w e (τ − [e < 0]) over the coefficients, for positive `weights` w.

    `initial_coefficients` is a warm start that only saves time. If the minimiser is not unique, as
    with ties or collinear columns, one of the minimisers is returned.
    """
    row_count, column_count = design.shape
    problem = _QuantileProblem(
        design, response, probability, np.ones(row_count) if weights is None else weights
    )
    unpooled_count = math.ceil(UNPOOLED_ROW_FACTOR * math.sqrt(row_count * column_count))
    if row_count <= 2 * SMOOTHED_ROW_FACTOR * unpooled_count:
        return _solve_exactly(
            problem,
            problem.evaluate_fit(
                np.zeros(column_count) if initial_coefficients is None else initial_coefficients
            ),
            row_count,
        )
    fit = problem.evaluate_fit(
        _fit_subsample(problem, unpooled_count)
        if initial_coefficients is None
        else initial_coefficients
    )
    for _ in range(SMOOTHED_STEP_COUNT):
        fit = _take_smoothed_step(problem, fit, SMOOTHED_ROW_FACTOR * unpooled_count)
    return _solve_exactly(problem, fit, unpooled_count)


def _fit_subsample(problem: _QuantileProblem, sample_size: int) -> FloatArray:
    """Return pilot coefficients from a subsample; unlike least squares, they resist heavy tails."""
    rows = np.random.default_rng(0).choice(len(problem.response), sample_size, replace=False)
    return solve_quantile_regression(
        problem.design[rows], problem.response[rows], problem.probability, problem.weights[rows]
    ).coefficients


def _take_smoothed_step(
    problem: _QuantileProblem, fit: QuantileFit, smoothed_row_count: int
) -> QuantileFit:
    """Take a Newton step on the loss smoothed over the nearest rows, if it improves `fit`."""
    distances, probability = np.abs(fit.residuals), problem.probability
    # An extreme quantile has few rows on one side, and a large bandwidth would bias it.
    smoothed_row_count = min(
        smoothed_row_count, int(len(distances) * min(probability, 1 - probability))
    )
    bandwidth = _select_order_statistic(distances, smoothed_row_count)
    if bandwidth == 0:
        return fit
    loss_derivatives = (
        np.clip(fit.residuals, -bandwidth, bandwidth) + (2 * probability - 1) * bandwidth
    )
    smoothed_rows = np.flatnonzero(distances <= bandwidth)
    design = problem.design[smoothed_rows]
    hessian = (design.T * problem.weights[smoothed_rows]) @ design
    step = solve_semidefinite(hessian, (problem.weights * loss_derivatives) @ problem.design)
    updated_fit = problem.evaluate_fit(fit.coefficients + step)
    return updated_fit if updated_fit.objective < fit.objective else fit


def _solve_exactly(problem: _QuantileProblem, fit: QuantileFit, unpooled_count: int) -> QuantileFit:
    """Solve for the change from `fit`, until no pooled or clipped row affects the solution."""
    rounding_error = ROUNDING_TOLERANCE * _estimate_nonzero_median(np.abs(problem.response), 0.0)
    distances = np.abs(fit.residuals)
    is_unpooled = distances <= _select_order_statistic(distances, unpooled_count) + rounding_error
    clip_limit = RESIDUAL_CLIP_FACTOR * _estimate_nonzero_median(distances, rounding_error)
    for _ in range(MAX_ITERATIONS):
        clipped_residuals = np.clip(fit.residuals, -clip_limit, clip_limit)
        updated_fit = problem.evaluate_fit(
            fit.coefficients + _solve_pooled(problem, clipped_residuals, is_unpooled)
        )
        fitted_change = fit.residuals - updated_fit.residuals
        has_changed_sign = ~is_unpooled & (
            np.sign(clipped_residuals) * (clipped_residuals - fitted_change) < -rounding_error
        )
        if has_changed_sign.any():
            is_unpooled = _expand_unpooled_rows(is_unpooled, has_changed_sign, distances)
        elif (np.abs(fitted_change[distances > clip_limit]) > clip_limit / 2).any():
            clip_limit *= RESIDUAL_CLIP_FACTOR
        else:
            fit, distances = updated_fit, np.abs(updated_fit.residuals)
            median_distance = _estimate_nonzero_median(distances, rounding_error)
            if (
                median_distance == 0
                or RESIDUAL_CLIP_FACTOR * RESIDUAL_CLIP_FACTOR * median_distance >= clip_limit
            ):
                return fit
            clip_limit = RESIDUAL_CLIP_FACTOR * median_distance  # a poor initial fit lost precision
    raise NotConverged(
        "row-pooling solver of the quantile regression",
        iteration_count=MAX_ITERATIONS,
        tolerance=ROUNDING_TOLERANCE,
    )


def _expand_unpooled_rows(
    is_unpooled: BoolArray, has_changed_sign: BoolArray, distances: FloatArray
) -> BoolArray:
    """Unpool the rows that changed sign; if they are many, widen the too narrow band instead."""
    unpooled_count = int(np.count_nonzero(is_unpooled))
    if np.count_nonzero(has_changed_sign) <= unpooled_count:
        return is_unpooled | has_changed_sign
    return is_unpooled | (
        distances
        <= _select_order_statistic(np.where(is_unpooled, 0, distances), 2 * unpooled_count)
    )


def _select_order_statistic(values: FloatArray, rank: int) -> float:
    return float(np.partition(values, rank)[rank]) if rank < len(values) else math.inf


def _estimate_nonzero_median(distances: FloatArray, rounding_error: float) -> float:
    """Return the approximate median of the `distances` above `rounding_error`, or 0 if none."""
    nonzero_distances = distances[distances > rounding_error]
    sample = nonzero_distances[:: 1 + len(nonzero_distances) // MEDIAN_SAMPLE_SIZE]
    return _select_order_statistic(sample, (len(sample) - 1) // 2) if len(sample) else 0.0


def _solve_pooled(
    problem: _QuantileProblem, residuals: FloatArray, is_unpooled: BoolArray
) -> FloatArray:
    design, weights = problem.design, problem.weights
    if is_unpooled.all():
        return _solve_linear_program(design, residuals, problem.probability, weights)
    rows = np.flatnonzero(is_unpooled)
    pool_weights = np.array([residuals > 0, residuals < 0]) & ~is_unpooled
    pool_weights = pool_weights[pool_weights.any(axis=1)] * weights
    totals = pool_weights.sum(axis=1)
    return _solve_linear_program(
        np.vstack([design[rows], pool_weights @ design / totals[:, None]]),
        np.concatenate([residuals[rows], pool_weights @ residuals / totals]),
        problem.probability,
        np.concatenate([weights[rows], totals]),
    )


def _solve_linear_program(
    design: FloatArray, response: FloatArray, probability: float, weights: FloatArray
) -> FloatArray:
    """Return the interior point solution, adjusted to interpolate its nearest rows exactly."""
    basis = _compute_orthonormalizing_basis(design)
    response_scale = float(weights @ np.abs(response)) / len(response)
    if response_scale == 0 or len(basis) == 0:
        return np.zeros(design.shape[1])
    transposed_design = basis @ design.T
    weighted_design = np.ascontiguousarray(transposed_design * (weights / response_scale))
    coefficients, row_weights = np.zeros(len(basis)), np.empty(len(response))
    if not frisch_newton.run_interior_point(
        weighted_design, response * weights / response_scale, probability, coefficients, row_weights
    ):
        raise NotConverged(
            "Frisch-Newton solver of the quantile regression",
            iteration_count=frisch_newton.MAX_ITERATIONS,
            tolerance=frisch_newton.GAP_TOLERANCE,
        )
    problem = _QuantileProblem(transposed_design.T, response, probability, weights)
    fit = problem.evaluate_fit(coefficients)
    for threshold in INTERPOLATION_WEIGHT_THRESHOLDS:
        if len(interpolated_rows := np.flatnonzero(row_weights > threshold)):
            interpolated_design = transposed_design[:, interpolated_rows].T
            interpolated_residuals = fit.residuals[interpolated_rows]
            interpolating_fit = problem.evaluate_fit(
                coefficients
                + np.linalg.lstsq(interpolated_design, interpolated_residuals, RANK_TOLERANCE)[0]
            )
            if (
                interpolating_fit.objective
                <= fit.objective + ROUNDING_TOLERANCE * response_scale * len(response)
            ):
                return interpolating_fit.coefficients @ basis
    return coefficients @ basis


def _compute_orthonormalizing_basis(design: FloatArray) -> FloatArray:
    """Return coefficient rows whose fitted values are an orthonormal basis of `design`'s span."""
    r_factor = compute_qr_factor(design)
    column_scales = np.abs(r_factor).max(axis=0)
    column_scales[column_scales == 0] = 1
    _, singular_values, right_vectors = np.linalg.svd(r_factor / column_scales, full_matrices=False)
    is_nonzero = singular_values > RANK_TOLERANCE * singular_values[0]
    basis: FloatArray = (
        right_vectors[is_nonzero] / singular_values[is_nonzero, None] / column_scales
    )
    return basis
