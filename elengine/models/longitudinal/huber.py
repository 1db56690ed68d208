"""Huber's (1981, section 7.7) joint estimate of regression and scale.

With z = e/s, it minimises the convex Σ s ρ(z) + (N − q) γ s/2, by damped Newton steps.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import lapack

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged
from elengine.solvers.quantile import solve_quantile_regression

MAX_STEPS = 1_000
# The squared Newton decrement is in squared standard errors; the last step squares it again.
DECREMENT_TOLERANCE = 1e-12
# The precision of the fitted values, relative to the largest coefficient.
FITTED_VALUE_PRECISION = 1e-15
# The objective is linear in a direction that no inlier constrains: only damping bounds that step.
INITIAL_DAMPING, MIN_DAMPING, DAMPING_FACTOR = 1e-9, 1e-18, 10.0
# A step keeps at least this fraction of the scale.
MIN_SCALE_RATIO = 0.2


@dataclass(frozen=True)
class HuberFit:
    """A Huber fit. `scale` is 0 when so many values tie that it equals the median regression."""

    coefficients: FloatArray
    residuals: FloatArray
    scale: float
    objective: float


@dataclass(frozen=True)
class _Evaluation:
    fit: HuberFit
    standardized_residuals: FloatArray
    negative_gradient: FloatArray  # for the coefficients and then the scale


@dataclass(frozen=True)
class _HuberObjective:
    design_matrix: FloatArray
    response: FloatArray
    gram_matrix: FloatArray
    threshold: float
    consistency_term: float  # (N − q) γ

    def evaluate(self, coefficients: FloatArray, scale: float) -> _Evaluation:
        residuals = self.response - self.design_matrix @ coefficients
        standardized_residuals = residuals / scale
        clipped_residuals = standardized_residuals.clip(-self.threshold, self.threshold)
        scale_score = (clipped_residuals @ clipped_residuals - self.consistency_term) / 2
        fit = HuberFit(
            coefficients,
            residuals,
            scale,
            float(clipped_residuals @ residuals - scale * scale_score),
        )
        return _Evaluation(
            fit,
            standardized_residuals,
            np.append(clipped_residuals @ self.design_matrix, scale_score),
        )

    def compute_hessian(self, evaluation: _Evaluation) -> FloatArray:
        """Return the Hessian times the scale: the Gram matrix of [W, z] over the inlier rows."""
        is_outlier = np.abs(evaluation.standardized_residuals) > self.threshold
        inlier_residuals = evaluation.standardized_residuals * ~is_outlier
        outlier_rows = self.design_matrix.compress(is_outlier, axis=0)
        hessian = np.empty((len(self.gram_matrix) + 1,) * 2)
        hessian[:-1, :-1] = self.gram_matrix - outlier_rows.T @ outlier_rows
        hessian[-1] = hessian[:, -1] = np.append(
            inlier_residuals @ self.design_matrix, inlier_residuals @ inlier_residuals
        )
        return hessian


def fit_huber(
    design_matrix: FloatArray,
    response: FloatArray,
    gram_matrix: FloatArray,
    threshold: float,
    start: tuple[FloatArray, float],
    zero_tolerance: float,
) -> HuberFit:
    """Estimate the coefficients and the scale jointly, starting from `start`.

    `gram_matrix` is that of `design_matrix`, and a scale below `zero_tolerance` counts as zero.
    """
    consistency_term = (len(design_matrix) - len(gram_matrix)) * _compute_clipped_variance(
        threshold
    )
    problem = _HuberObjective(design_matrix, response, gram_matrix, threshold, consistency_term)
    damping_matrix = np.zeros((len(gram_matrix) + 1,) * 2)
    damping_matrix[:-1, :-1], damping_matrix[-1, -1] = gram_matrix, consistency_term
    evaluation, damping = problem.evaluate(*start), INITIAL_DAMPING
    hessian = problem.compute_hessian(evaluation)
    for _ in range(MAX_STEPS):
        fit = evaluation.fit
        step = _compute_newton_step(
            hessian + damping * damping_matrix, evaluation.negative_gradient
        )
        if step is None:
            damping *= DAMPING_FACTOR
            continue
        trial = problem.evaluate(
            fit.coefficients + fit.scale * step[:-1], fit.scale * (1 + step[-1])
        )
        rounding_error = (
            len(design_matrix)
            * (FITTED_VALUE_PRECISION * np.abs(fit.coefficients).max() / fit.scale) ** 2
        )
        if (
            evaluation.negative_gradient @ step * (1 + damping)
            <= DECREMENT_TOLERANCE + rounding_error
        ):
            return trial.fit
        # With a far outlier, rounding error can mask the decrease, but not the derivative's sign.
        if trial.fit.objective < fit.objective or trial.negative_gradient @ step >= 0:
            if trial.fit.scale < zero_tolerance:
                return _fit_at_zero_scale(problem, trial.fit.coefficients)
            evaluation, hessian = trial, problem.compute_hessian(trial)
            damping = max(damping / DAMPING_FACTOR, MIN_DAMPING)
        else:
            damping *= DAMPING_FACTOR
    raise NotConverged(
        "damped Newton solver of the Huber fit",
        iteration_count=MAX_STEPS,
        tolerance=DECREMENT_TOLERANCE,
        advice="Try the median or a larger threshold.",
    )


def _compute_clipped_variance(threshold: float) -> float:
    """Return γ = E min(x², c²) for standard normal x and c = `threshold`."""
    squared_threshold = threshold**2
    return float(
        special.chdtr(3, squared_threshold)
        + squared_threshold * special.chdtrc(1, squared_threshold)
    )


def _compute_newton_step(hessian: FloatArray, negative_gradient: FloatArray) -> FloatArray | None:
    """Return the Newton step, in units of the scale, constrained to keep the scale positive.

    Return None if rounding error has made `hessian` indefinite.
    """
    cholesky_factor, step, status = lapack.dposv(hessian, negative_gradient)
    if status:
        return None
    if step[-1] < MIN_SCALE_RATIO - 1:
        step[-1] = MIN_SCALE_RATIO - 1
        step[:-1] = lapack.dpotrs(
            cholesky_factor[:-1, :-1], negative_gradient[:-1] - hessian[-1, :-1] * step[-1]
        )[0]
    return np.asarray(step)


def _fit_at_zero_scale(problem: _HuberObjective, initial_coefficients: FloatArray) -> HuberFit:
    """Return the median regression: as the scale tends to 0, the objective tends to c Σ|e|."""
    median_fit = solve_quantile_regression(
        problem.design_matrix, problem.response, 0.5, initial_coefficients=initial_coefficients
    )
    objective = 2 * problem.threshold * median_fit.objective
    return HuberFit(median_fit.coefficients, median_fit.residuals, 0.0, objective)
