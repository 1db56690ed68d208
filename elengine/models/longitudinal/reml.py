"""Restricted maximum likelihood for the smoothing and the variance: starts, restarts and checks."""

import math
from dataclasses import dataclass, replace

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged, NotEstimable
from elengine.core.progress import Progress
from elengine.models.longitudinal.covariance import OrnsteinUhlenbeckProcess, StandardizedVariance
from elengine.models.longitudinal.layout import Layout
from elengine.models.longitudinal.parameterization import MIN_RESIDUAL_VARIANCE, build_variance_mask
from elengine.models.longitudinal.penalized import PenalizedFit, fit_penalized
from elengine.models.longitudinal.reml_derivatives import RemlDerivatives, compute_reml_derivatives
from elengine.models.longitudinal.reml_optimizer import (
    RemlResult,
    compute_reml_tolerance,
    maximize_reml,
)
from elengine.models.longitudinal.smoothing_profile import (
    IDENTIFIABILITY_TOLERANCE,
    build_smoothing_profile,
)

# The decay times the mean follow-up, for the first start and then the restarts.
INITIAL_DECAYS = (4.0, 0.5, 50.0)
# The grid of λ, relative to the value at which the curve departs from a straight line.
RELATIVE_SMOOTHING_GRID = np.logspace(1, -13, 43)
# Another local maximum in λ must improve the log likelihood by this to trigger a restart.
MIN_RESTART_IMPROVEMENT = 1e-3
# A variance below this multiple of its standard error counts as zero.
ZERO_VARIANCE_TOLERANCE = 1e-4
# A log likelihood that is unbounded as σ² → 0 rises by at least ½ for each unit of log σ².
UNBOUNDED_GRADIENT_THRESHOLD = 0.25


@dataclass(frozen=True)
class RemlProblem:
    """A REML problem in standard units.

    A field that is None is estimated. `process_term_count` is 0 for no process.
    """

    layout: Layout
    process_term_count: int
    smoothing: float | None
    variance: StandardizedVariance | None


@dataclass(frozen=True)
class RemlFit:
    fit: PenalizedFit
    iteration_count: int
    # A subset of the estimated components: "residual", "random_effects" and "process".
    zero_components: list[str]
    # The REML information; None if the variance components are fixed.
    information: FloatArray | None = None


def fit_reml(problem: RemlProblem, progress: Progress) -> RemlFit:
    """Estimate the smoothing and variance that `problem` leaves free, with restarts if needed."""
    if problem.variance and problem.smoothing:
        return RemlFit(_fit_or_raise(problem.layout, problem.variance, problem.smoothing), 0, [])
    results = [_maximize_from_start(problem, INITIAL_DECAYS[0], progress.create_stage(0, 0.7))]
    if problem.process_term_count and not problem.variance and _needs_restart(results[0]):
        for index, decay in enumerate(INITIAL_DECAYS[1:]):
            stage_progress = progress.create_stage(0.7 + 0.15 * index, 0.85 + 0.15 * index)
            results.append(_maximize_from_start(problem, decay, stage_progress))
    bounded_results = [
        result for result in results if problem.variance or not _is_unbounded(result)
    ]
    converged_results = [result for result in bounded_results if result.converged]
    if not converged_results and len(bounded_results) < len(results):
        raise NotEstimable(
            "The model can give some values all but exactly, so the likelihood rises without limit "
            "as the residual variance vanishes. Remove any duplicated rows, or simplify the model."
        )
    if not converged_results:
        advice = "Try fewer random effects, a lower variance_degree, or no process."
        advice = "Check the units of the fixed variance." if problem.variance else advice
        raise NotConverged(
            "REML Newton solver",
            iteration_count=sum(result.iteration_count for result in results),
            tolerance=compute_reml_tolerance(problem.layout),
            advice=advice,
        )
    best_result = max(converged_results, key=lambda result: result.fit.log_likelihood)
    zero_components = [] if problem.variance else _find_zero_components(best_result)
    return RemlFit(
        best_result.fit,
        sum(result.iteration_count for result in results),
        zero_components,
        None if problem.variance else best_result.derivatives.information,
    )


def _fit_or_raise(layout: Layout, variance: StandardizedVariance, smoothing: float) -> PenalizedFit:
    """Return the penalised fit, or raise `NotEstimable` if its normal equations are singular."""
    fit = fit_penalized(layout, variance, smoothing, layout.linear_coefficients)
    if fit is None:
        raise NotEstimable(
            "At this smoothing and variance the data cannot separate the covariates from the "
            "curve. Raise the smoothing, or remove covariates that only follow time."
        )
    return fit


def _maximize_from_start(problem: RemlProblem, decay: float, progress: Progress) -> RemlResult:
    """Maximise from the initial `decay`, and again if a scan of λ finds a higher maximum."""
    layout = problem.layout
    variance = problem.variance or _build_initial_variance(problem, decay)
    is_free = np.full(len(build_variance_mask(variance)), problem.variance is None)
    is_free[0] = problem.smoothing is None
    fit = _fit_or_raise(layout, variance, problem.smoothing or 1.0)
    if is_free[0]:
        fit = _scan_smoothing(fit, rescale=is_free[1], min_improvement=-math.inf) or fit
    derivatives = compute_reml_derivatives(fit)
    if is_free[1] and decay == INITIAL_DECAYS[0]:
        _require_identified(fit, derivatives)
    first_result = maximize_reml(fit, derivatives, is_free, progress)
    rescanned_fit = (
        _scan_smoothing(first_result.fit, is_free[1], MIN_RESTART_IMPROVEMENT)
        if is_free[0]
        else None
    )
    if rescanned_fit is None or rescanned_fit.log_likelihood <= first_result.fit.log_likelihood:
        return first_result
    second_result = maximize_reml(
        rescanned_fit, compute_reml_derivatives(rescanned_fit), is_free, progress.create_stage(1, 1)
    )
    return replace(
        second_result, iteration_count=first_result.iteration_count + second_result.iteration_count
    )


def _build_initial_variance(problem: RemlProblem, decay: float) -> StandardizedVariance:
    """Return a start that splits the variance evenly among error, random effects and process."""
    blocks = problem.layout.blocks
    effect_count = len(problem.layout.standardization.effect_transform)
    fraction = 1 / (1 + (effect_count > 0) + (problem.process_term_count > 0))
    process = None
    if problem.process_term_count:
        total_follow_up = sum(float(block.time_gaps.sum()) for block in blocks)
        multi_visit_count = sum(int(np.count_nonzero(block.visit_counts > 1)) for block in blocks)
        log_variance = np.zeros(problem.process_term_count)
        log_variance[0] = math.log(fraction)
        process = OrnsteinUhlenbeckProcess(
            log_variance, decay * multi_visit_count / total_follow_up if total_follow_up else decay
        )
    return StandardizedVariance(
        fraction,
        np.full(effect_count, fraction) / max(effect_count, 1),
        np.eye(effect_count),
        process,
    )


def _scan_smoothing(
    fit: PenalizedFit, rescale: bool, min_improvement: float
) -> PenalizedFit | None:
    """Return the best fit on a grid of λ; `rescale` also profiles a common variance factor.

    Return None unless the log likelihood rises by `min_improvement`.
    """
    if (profile := build_smoothing_profile(fit)) is None:
        return None
    eigenvalues = profile.eigenvalues
    smoothings = np.append(fit.smoothing, eigenvalues[-1] * RELATIVE_SMOOTHING_GRID)[:, None]
    sums_of_squares = np.maximum(profile.compute_sums_of_squares(smoothings), MIN_RESIDUAL_VARIANCE)
    df = len(fit.layout) - fit.layout.unpenalized_count
    scale_factors = sums_of_squares / df if rescale else np.ones(len(sums_of_squares))
    deviances = (
        profile.compute_log_determinants(smoothings)
        + df * np.log(scale_factors)
        + sums_of_squares / scale_factors
    )
    # A nearly interpolating curve is a poor start; the optimiser can still converge to it.
    is_interpolating = (eigenvalues / (eigenvalues + smoothings)).sum(axis=1) > df / 2
    best_index = 1 + int(np.argmin(np.where(is_interpolating, np.inf, deviances)[1:]))
    if (deviances[0] - deviances[best_index]) / 2 < min_improvement:
        return None
    scale_factor = max(
        float(scale_factors[best_index]), MIN_RESIDUAL_VARIANCE / fit.variance.residual * rescale
    )
    smoothing = float(smoothings[best_index, 0]) / scale_factor
    return fit_penalized(
        fit.layout, fit.variance.rescale(scale_factor), smoothing, fit.coefficients
    )


def _require_identified(fit: PenalizedFit, derivatives: RemlDerivatives) -> None:
    """Raise `NotEstimable` if these subjects and times cannot identify the variance components."""
    if _has_full_rank(derivatives):
        return
    # The information depends on the response too, so retry with a random response.
    rng = np.random.default_rng(0)
    blocks = [replace(block, response=rng.normal(size=len(block))) for block in fit.layout.blocks]
    layout = replace(
        fit.layout, blocks=blocks, linear_coefficients=0 * fit.layout.linear_coefficients
    )
    factor = 1 / fit.variance.residual
    if not _has_full_rank(
        compute_reml_derivatives(_fit_or_raise(layout, fit.variance.rescale(factor), 1.0))
    ):
        raise NotEstimable(
            "These subjects and visit times cannot identify every variance component. Use fewer "
            "random effects, drop the process or lower its variance_degree, or remove covariates "
            "that single out each subject."
        )


def _has_full_rank(derivatives: RemlDerivatives) -> bool:
    information = derivatives.information[1:, 1:]
    if information.diagonal().min() <= IDENTIFIABILITY_TOLERANCE * information.diagonal().max():
        return False
    scale = np.sqrt(information.diagonal())
    return bool(
        np.linalg.eigvalsh(information / scale / scale[:, None])[0] > IDENTIFIABILITY_TOLERANCE
    )


def _is_unbounded(result: RemlResult) -> bool:
    has_zero_residual = result.fit.variance.residual < 100 * MIN_RESIDUAL_VARIANCE
    return bool(
        has_zero_residual and result.derivatives.gradient[1] < -UNBOUNDED_GRADIENT_THRESHOLD
    )


def _find_zero_components(result: RemlResult) -> list[str]:
    """Return the names of the variance components that are estimated as zero."""
    variance = result.fit.variance
    names = ["residual", *["random_effects"] * len(variance.effect_variances), "process"]
    information = result.derivatives.information.diagonal()[build_variance_mask(variance)][1:]
    gradient = result.derivatives.gradient[build_variance_mask(variance)][1:]
    is_zero = (information < ZERO_VARIANCE_TOLERANCE**2) & (
        np.abs(gradient) < ZERO_VARIANCE_TOLERANCE
    )
    return list(dict.fromkeys(names[index] for index in np.flatnonzero(is_zero)))


def _needs_restart(result: RemlResult) -> bool:
    """Return whether another local maximum is likely.

    It is when the fit is on a boundary, or its decay is weakly identified.
    """
    if not result.converged or _is_unbounded(result) or _find_zero_components(result):
        return True
    information = result.derivatives.information[1:, 1:]
    # Subtracting 1 from the log decay's information keeps it definite only if its variance < 1.
    reduced_information = information - np.diag(np.arange(len(information)) == len(information) - 1)
    return bool(np.linalg.eigvalsh(reduced_information)[0] <= 0)
