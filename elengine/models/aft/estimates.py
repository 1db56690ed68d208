"""The point estimate of each method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from elengine.core.arrays import FloatArray, compute_suffix_sums
from elengine.core.errors import NotConverged
from elengine.core.progress import Progress
from elengine.models.aft.equations import CaseWeightedEquations, build_log_rank_constraints
from elengine.models.aft.gehan import minimize_gehan_loss
from elengine.models.aft.regression import RegressionData, compute_robust_scale
from elengine.models.aft.tail_corrected_sample import tail_correct_residuals
from elengine.solvers.quantile import solve_quantile_regression
from elengine.solvers.zero_crossing import find_zero_crossing

# Iterations allowed for an exact cycle, and for an iteration that is still making progress.
IMPUTATION_ITERATIONS, REWEIGHTING_ITERATIONS = (60, 5_000), (40, 400)
# Relative to the residuals' scale. The precision of Gehan's minimiser limits reweighting.
IMPUTATION_TOLERANCE, REWEIGHTING_TOLERANCE = 1e-10, 1e-6
# A cycle at most this wide, on the same scale, counts as converged.
CYCLE_WIDTH_TOLERANCE = 1e-5
# A minimiser is a vertex at which some residuals tie, but is located only to this tolerance.
VERTEX_TIE_TOLERANCE = 1e-8
# An iteration is still making progress if, over the last WINDOW_SIZE steps, the ratio of net
# displacement to path length exceeds MIN_DISPLACEMENT_RATIO.
WINDOW_SIZE, MIN_DISPLACEMENT_RATIO = 20, 0.5


@dataclass(frozen=True)
class PointEstimate:
    """A fitted point. Unless `converged`, `point` is the mean of the iteration's limit cycle."""

    point: FloatArray
    converged: bool = True
    cycle_width: float = 0.0


def fit_case_weighted(equations: CaseWeightedEquations) -> PointEstimate:
    """Fit least squares or quantile regression with Kaplan–Meier weights (Stute 1993)."""
    design_matrix = equations.columns.T
    response = equations.response
    masses = equations.sample.masses
    if equations.probability is None:
        sqrt_masses = np.sqrt(masses)
        return PointEstimate(
            np.linalg.lstsq(design_matrix * sqrt_masses[:, None], response * sqrt_masses)[0]
        )
    return PointEstimate(
        solve_quantile_regression(
            design_matrix, response, equations.probability, masses
        ).coefficients
    )


def fit_gehan(data: RegressionData, progress: Progress) -> PointEstimate:
    """Fit the rank regression by minimising Gehan's loss."""
    start = np.zeros(len(data.columns))
    return PointEstimate(minimize_gehan_loss(data, data.weights * data.event, start, progress))


def fit_log_rank(data: RegressionData, progress: Progress) -> PointEstimate:
    """Iterate Gehan's fit, reweighted by the previous risk sets (Jin, Lin, Wei and Ying 2003).

    If the iteration cycles, the estimate is the zero crossing of the log-rank score.
    """

    def fit_reweighted(point: FloatArray, step_progress: Progress) -> FloatArray:
        residuals = data.compute_residuals(point)
        order = residuals.argsort()
        sorted_residuals, at_risk = residuals[order], np.empty(len(order))
        at_risk[order] = compute_suffix_sums(data.weights[order])[
            sorted_residuals.searchsorted(sorted_residuals - VERTEX_TIE_TOLERANCE)
        ]
        return minimize_gehan_loss(data, data.weights * data.event / at_risk, point, step_progress)

    start = fit_gehan(data, progress.create_stage(0, 0.1)).point
    tolerance, iteration_progress = REWEIGHTING_TOLERANCE, progress.create_stage(0.1, 1)
    estimate = _find_fixed_point(
        data, fit_reweighted, start, tolerance, REWEIGHTING_ITERATIONS, iteration_progress
    )
    residual_scale = _compute_residual_scale(data, start)
    # The mean score's slope is about the event fraction per residual scale.
    step_factor = -residual_scale * data.weights.sum() / data.event_count

    def compute_step(point: FloatArray, step_progress: Progress) -> FloatArray:
        step_progress(0)
        return step_factor * build_log_rank_constraints(data, point).compute_score()

    return _resolve_cycle(estimate, compute_step, residual_scale, progress)


def fit_buckley_james(data: RegressionData, progress: Progress) -> PointEstimate:
    """Impute each censored response by its conditional mean, and refit (Buckley and James 1979).

    The equations jump where two residuals change order. If they jump over zero the iteration
    cycles, and the estimate is that zero crossing (James and Smith 1984).
    """
    projection = data.columns * (data.weights / data.weights.sum())

    def compute_step(point: FloatArray, step_progress: Progress) -> FloatArray:
        step_progress(0)
        sample, residuals = tail_correct_residuals(data, point)
        return projection @ np.where(
            data.event, residuals, sample.compute_conditional_means(residuals)
        )

    start = fit_case_weighted(CaseWeightedEquations(data)).point
    estimate = _find_fixed_point(
        data,
        lambda point, step_progress: point + compute_step(point, step_progress),
        start,
        IMPUTATION_TOLERANCE,
        IMPUTATION_ITERATIONS,
        progress,
    )
    return _resolve_cycle(estimate, compute_step, _compute_residual_scale(data, start), progress)


def _resolve_cycle(
    estimate: PointEstimate,
    compute_step: Callable[..., FloatArray],
    residual_scale: float,
    progress: Progress,
) -> PointEstimate:
    """Replace the mean of a cycle by a nearby zero crossing of `compute_step`, if one is found."""
    if estimate.converged:
        return estimate
    crossing = find_zero_crossing(
        partial(compute_step, step_progress=progress.create_stage(1, 1)),
        estimate.point,
        estimate.cycle_width,
        CYCLE_WIDTH_TOLERANCE * residual_scale,
    )
    return estimate if crossing is None else PointEstimate(crossing)


def _compute_residual_scale(data: RegressionData, point: FloatArray) -> float:
    return max(
        compute_robust_scale(data.compute_residuals(point)),
        CYCLE_WIDTH_TOLERANCE * (1 + float(np.abs(point).max())),
    )


def _find_fixed_point(
    data: RegressionData,
    update: Callable[[FloatArray, Progress], FloatArray],
    start: FloatArray,
    tolerance: float,
    iteration_limits: tuple[int, int],
    progress: Progress,
) -> PointEstimate:
    """Apply `update` from `start` until an iterate repeats.

    The equations are discontinuous, so they may have no root and the iterates may cycle.
    """
    scale = _compute_residual_scale(data, start)
    min_iterations, max_iterations = iteration_limits
    iterates = np.empty((max_iterations + 1, len(start)))
    iterates[0] = start
    for iteration in range(1, len(iterates)):
        # Most iterations end well before their bound, so the fraction only approaches 1.
        step_progress = progress.create_stage(
            (iteration - 1) / (iteration + 9), iteration / (iteration + 10)
        )
        step_progress(0)
        iterates[iteration] = update(iterates[iteration - 1], step_progress)
        repeat_indices = (
            np.abs(iterates[:iteration] - iterates[iteration]).max(axis=1) <= tolerance * scale
        ).nonzero()[0]
        cycle = iterates[
            repeat_indices[-1] + 1
            if len(repeat_indices)
            else max(iteration + 1 - WINDOW_SIZE, 0) : iteration + 1
        ]
        if len(repeat_indices) or (iteration >= min_iterations and _is_oscillating(cycle)):
            cycle_width = float(np.ptp(cycle, axis=0).max())
            return PointEstimate(
                cycle.mean(axis=0), bool(cycle_width <= CYCLE_WIDTH_TOLERANCE * scale), cycle_width
            )
    raise NotConverged(
        "fixed-point solver of the AFT estimate",
        iteration_count=len(iterates) - 1,
        tolerance=tolerance,
        advice='Try "method": "gehan".',
    )


def _is_oscillating(iterates: FloatArray) -> bool:
    """Return whether the net displacement of `iterates` is small relative to their path length."""
    path_length = np.linalg.norm(np.diff(iterates, axis=0), axis=1).sum()
    return bool(np.linalg.norm(iterates[-1] - iterates[0]) <= MIN_DISPLACEMENT_RATIO * path_length)
