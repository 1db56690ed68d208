"""The loss functions of the robust model: their minimisers, and derivatives for inference."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray
from elengine.models.longitudinal.huber import fit_huber
from elengine.solvers.quantile import solve_quantile_regression

# A residual this small, relative to the residual scale, marks a row that the fit interpolates.
INTERPOLATION_TOLERANCE = 1e-7
PILOT_ROWS = 500
MAD_TO_SD, NORMAL_IQR = 1.4826, 1.34


@dataclass(frozen=True)
class RegressionProblem:
    """A full-rank design matrix, with its Gram matrix and a root of that matrix's inverse."""

    design_matrix: FloatArray
    response: FloatArray
    gram_matrix: FloatArray
    inverse_root: FloatArray
    # A residual this small is rounding error.
    zero_tolerance: float

    def solve_least_squares(self, values: FloatArray) -> FloatArray:
        """Return the least squares coefficients for the response `values`."""
        return self.inverse_root @ ((values @ self.design_matrix) @ self.inverse_root)


@dataclass(frozen=True)
class Solution:
    coefficients: FloatArray
    fitted: FloatArray
    objective: float
    # The information criterion uses its logarithm. For least squares, it is the RMS residual.
    mean_loss: float
    scale: float | None = None


@dataclass(frozen=True)
class LossDerivatives:
    """Each row's derivative ψ of the loss (`scores`), and the expected slope of ψ (`weights`)."""

    scores: FloatArray
    weights: FloatArray
    bandwidth: float | None = None


@dataclass(frozen=True)
class LeastSquaresLoss:
    def solve(self, regression: RegressionProblem, warm_start: Solution | None) -> Solution:
        design, response = regression.design_matrix, regression.response
        coefficients = regression.solve_least_squares(response)
        # One step of iterative refinement recovers the precision that the normal equations lose.
        coefficients += regression.solve_least_squares(response - design @ coefficients)
        fitted = design @ coefficients
        objective = float((response - fitted) @ (response - fitted))
        return Solution(coefficients, fitted, objective, math.sqrt(objective / len(response)))

    def get_clip_threshold(self, solution: Solution) -> float:
        return math.inf

    def compute_derivatives(self, residuals: FloatArray, solution: Solution) -> LossDerivatives:
        return LossDerivatives(residuals, np.ones(len(residuals)))


@dataclass(frozen=True)
class HuberLoss:
    threshold: float

    def solve(self, regression: RegressionProblem, warm_start: Solution | None) -> Solution:
        design, response = regression.design_matrix, regression.response
        if warm_start and warm_start.scale:
            start = regression.solve_least_squares(warm_start.fitted), warm_start.scale
        else:
            start = _compute_robust_start(regression)
        fit = fit_huber(
            design,
            response,
            regression.gram_matrix,
            self.threshold,
            start,
            regression.zero_tolerance,
        )
        mean_loss = fit.objective / len(response)
        return Solution(
            fit.coefficients, response - fit.residuals, fit.objective, mean_loss, fit.scale
        )

    def get_clip_threshold(self, solution: Solution) -> float:
        return self.threshold * (solution.scale or 0.0)

    def compute_derivatives(self, residuals: FloatArray, solution: Solution) -> LossDerivatives:
        threshold = self.get_clip_threshold(solution)
        return LossDerivatives(
            residuals.clip(-threshold, threshold), 1.0 * (np.abs(residuals) <= threshold)
        )


@dataclass(frozen=True)
class QuantileLoss:
    probability: float

    def solve(self, regression: RegressionProblem, warm_start: Solution | None) -> Solution:
        design, response = regression.design_matrix, regression.response
        start = regression.solve_least_squares(warm_start.fitted) if warm_start else None
        fit = solve_quantile_regression(
            design, response, self.probability, initial_coefficients=start
        )
        mean_loss = fit.objective / len(response)
        return Solution(fit.coefficients, design @ fit.coefficients, fit.objective, mean_loss)

    def compute_derivatives(self, residuals: FloatArray, solution: Solution) -> LossDerivatives:
        """Return the scores, with kernel estimates of the density at the quantile as weights.

        Interpolated rows carry no information about that density, so their weight is 0.
        """
        if (scale := _compute_residual_scale(residuals)) == 0:
            return LossDerivatives(0 * residuals, 0 * residuals, 0.0)
        bandwidth = scale * _compute_hall_sheather_bandwidth(self.probability, len(residuals))
        is_nonzero = np.abs(residuals) > INTERPOLATION_TOLERANCE * scale
        scores = self.probability - np.where(is_nonzero, residuals < 0, 0.5)
        return LossDerivatives(
            scores, is_nonzero * _evaluate_kernel(residuals, bandwidth), bandwidth
        )

    def correct_density(
        self, residuals: FloatArray, derivatives: LossDerivatives
    ) -> LossDerivatives:
        """Return `derivatives` with less biased density estimates, for the corrected sandwich.

        The interpolated rows count in the density but not in the residual scale, and the kernel's
        smoothing bias is removed as for normal errors.
        """
        if not derivatives.bandwidth:
            return derivatives
        is_interpolated = np.abs(derivatives.scores - self.probability + 0.5) < 0.25
        if (scale := _compute_residual_scale(residuals[~is_interpolated])) == 0:
            return derivatives
        width = _compute_hall_sheather_bandwidth(self.probability, len(residuals))
        quantile, smoothed_sd = special.ndtri(self.probability), math.hypot(1, width)
        bias_factor = (
            _compute_normal_density(quantile / smoothed_sd)
            / smoothed_sd
            / _compute_normal_density(quantile)
        )
        weights = _evaluate_kernel(residuals, scale * width) / bias_factor
        return LossDerivatives(derivatives.scores, weights, scale * width)


Loss = LeastSquaresLoss | HuberLoss | QuantileLoss


def _compute_robust_start(regression: RegressionProblem) -> tuple[FloatArray, float]:
    """Return the median regression on a subsample, and its MAD scaled to a standard deviation."""
    design, response = regression.design_matrix, regression.response
    sample_size = min(len(response), max(PILOT_ROWS, 10 * design.shape[1]))
    rows = np.random.default_rng(0).choice(len(response), sample_size, replace=False)
    pilot_fit = solve_quantile_regression(design[rows], response[rows], 0.5)
    absolute_residuals = np.abs(pilot_fit.residuals)
    absolute_residuals = absolute_residuals[absolute_residuals > regression.zero_tolerance]
    median_residual = (
        float(np.median(absolute_residuals))
        if len(absolute_residuals)
        else regression.zero_tolerance
    )
    return pilot_fit.coefficients, MAD_TO_SD * median_residual


def _compute_residual_scale(residuals: FloatArray) -> float:
    """Return the smaller of the standard deviation and the normalised interquartile range."""
    if len(residuals) < 2:
        return 0.0
    lower, upper = np.quantile(residuals, [0.25, 0.75])
    return float(min(residuals.std(ddof=1), (upper - lower) / NORMAL_IQR))


def _evaluate_kernel(residuals: FloatArray, bandwidth: float) -> FloatArray:
    distances = np.minimum(np.abs(residuals) / bandwidth, 40)  # the density underflows
    return _compute_normal_density(distances) / bandwidth


def _compute_normal_density(values: FloatArray) -> FloatArray:
    return np.exp(-(values**2) / 2) / math.sqrt(2 * math.pi)


def _compute_hall_sheather_bandwidth(probability: float, row_count: int) -> float:
    """Return the bandwidth for errors of unit scale (Hall and Sheather 1988)."""
    quantile = special.ndtri(probability)
    shape = 1.5 * _compute_normal_density(quantile) ** 2 / (2 * quantile**2 + 1)
    width = (special.ndtri(0.975) ** 2 * shape / row_count) ** (1 / 3)
    while width >= min(probability, 1 - probability):
        width /= 2
    return float(special.ndtri(probability + width) - special.ndtri(probability - width)) / 2
