"""Tests and intervals for some of a regression's parameters, with the others refitted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.errors import NotConverged
from elengine.core.products import compute_projected_gram_matrix
from elengine.core.samples import Sampling
from elengine.inference.variance import compute_sandwich_covariance, compute_unit_totals
from elengine.solvers.dual import solve_dual
from elengine.solvers.linalg import compute_whitening_axes, solve_semidefinite
from elengine.solvers.newton_raphson import (
    DIVERGENCE_STEP,
    PLATEAU_TOLERANCE,
    ROUNDING_TOLERANCE,
    OptimizeResult,
    maximize_objective,
)
from elengine.solvers.objective import Objective

MAX_CONTINUATION_STEPS = 200
# A continuation step that needs more Newton iterations than this is shortened.
MAX_CORRECTOR_ITERATIONS = 50
MAX_FAILED_STEPS = 16
# The statistic diverges at the domain's boundary; a continuation that stalls below this failed.
MIN_BOUNDARY_STATISTIC = 15.0
# A value this many failed steps beyond the point where a continuation stalled is not tried again.
STALL_MARGIN_STEPS = 16
# A continuation step may grow to this fraction of the path length so far.
STEP_GROWTH_FRACTION = 0.2


@dataclass(frozen=True)
class ParameterTransform:
    """The map to user parameters: scales × contrasts × (origin + working parameters)."""

    scales: FloatArray
    contrasts: FloatArray  # upper triangular, with 1 the largest entry of each row
    origin: FloatArray

    def transform_parameters(self, parameters: FloatArray) -> FloatArray:
        return self.transform_changes(parameters + self.origin)

    def transform_changes(self, changes: FloatArray) -> FloatArray:
        return changes @ (self.contrasts.T * self.scales)

    def compute_std_errors(self, variance: FloatArray) -> FloatArray:
        variances = ((self.contrasts @ variance) * self.contrasts).sum(axis=1)
        return np.asarray(np.sqrt(np.maximum(variances, 0)) * self.scales)

    def to_working_units(self, tested_indices: Sequence[int], values: FloatArray) -> FloatArray:
        """Return the working values of the tested contrasts for the user parameter `values`."""
        return (
            values / self.scales[list(tested_indices)]
            - self.contrasts[list(tested_indices)] @ self.origin
        )


@dataclass(frozen=True)
class RegressionFit:
    """A fitted model, in working units."""

    optimum: OptimizeResult
    transform: ParameterTransform
    variance: FloatArray
    # The objective that profiles start from, its maximum, and their step in standard errors.
    profile_start: Objective
    max_log_likelihood: float
    continuation_step: float = math.inf
    # The `influences`, for a model in which they are not the scores times the variance.
    one_step_changes: FloatArray | None = None

    @property
    def objective(self) -> Objective:
        return self.optimum.objective

    @cached_property
    def is_infinite(self) -> BoolArray:
        return self.optimum.find_infinite_contrasts(self.transform.contrasts)

    @cached_property
    def scores(self) -> FloatArray:
        return self.objective.compute_scores()

    @cached_property
    def influences(self) -> FloatArray:
        """The derivative of the estimate in the weight of each of the objective's rows."""
        if self.one_step_changes is not None:
            return self.one_step_changes
        return self.scores @ self.variance

    @cached_property
    def robust_variance(self) -> FloatArray:
        sampling = self.objective.sampling
        if self.one_step_changes is not None:
            return compute_sandwich_covariance(self.one_step_changes, sampling)
        totals, frequencies = compute_unit_totals(self.scores, sampling)
        return compute_projected_gram_matrix(totals, frequencies, self.variance)

    def compute_information_axes(self) -> FloatArray:
        """Return columns A with A'IA = 1, without the directions in which the fit is unbounded."""
        information = self.objective.derivatives.information
        if not self.optimum.is_unbounded:
            return compute_whitening_axes(information)
        eigenvalues, eigenvectors = np.linalg.eigh(information)
        is_finite = eigenvalues > PLATEAU_TOLERANCE / DIVERGENCE_STEP**2
        return np.asarray(eigenvectors[:, is_finite] / np.sqrt(eigenvalues[is_finite]))


class RegressionProfile:
    """Fits with the tested contrasts fixed at given values, each warm-started from a nearby fit."""

    def __init__(
        self,
        fit: RegressionFit,
        tested_indices: Sequence[int],
        initial_objective: Objective | None = None,
    ) -> None:
        self.fit, self.tested_indices = fit, list(tested_indices)
        self.contrasts = fit.transform.contrasts[self.tested_indices]
        # Several contrasts can be nearly parallel, as for powers of a calendar year. Row reduction
        # gives a well-conditioned form of the same hypothesis.
        self._pivot_block: FloatArray | None = None
        if len(self.tested_indices) > 1:
            self._pivot_block = self.contrasts[:, self.tested_indices]
            self.contrasts = self._reduce_rows(self.contrasts)
            self.contrasts[:, self.tested_indices] = np.eye(len(self.tested_indices))
        parameter_count = self.contrasts.shape[1]
        # `contrast_directions` change only the contrasts, and `free_directions` preserve them.
        self.contrast_directions = np.zeros((parameter_count, len(self.tested_indices)))
        self.contrast_directions[self.tested_indices] = np.linalg.inv(
            self.contrasts[:, self.tested_indices]
        )
        self.free_directions = np.delete(
            np.eye(parameter_count) - self.contrast_directions @ self.contrasts,
            self.tested_indices,
            axis=1,
        )
        if self.free_directions[self.tested_indices].any():
            self.free_directions = np.linalg.qr(self.free_directions)[0]
        self.variance = self.contrasts @ fit.variance @ self.contrasts.T
        self._initial_objective = initial_objective or fit.profile_start
        self._cached_fits: list[OptimizeResult] = []
        # The values of a single contrast that are not yet known to be outside the domain.
        self._domain_bounds = [-math.inf, math.inf]
        self._cached_scores: tuple[OptimizeResult, FloatArray] | None = None

    @property
    def has_infinite_estimate(self) -> bool:
        return bool(self.fit.is_infinite[self.tested_indices].any())

    def compute_differences(self, values: FloatArray) -> FloatArray:
        """Return the estimated contrasts minus `values`."""
        return self.contrasts @ self.fit.objective.parameters - self._reduce_rows(values)

    def compute_wald_statistic(self, values: FloatArray, variance: FloatArray) -> float:
        """Return the Wald statistic under `variance`, which is that of all the parameters."""
        variance = self.contrasts @ variance @ self.contrasts.T
        if self.has_infinite_estimate or not (variance.diagonal() > 0).all():
            return math.nan
        differences = self.compute_differences(values)
        return float(differences @ solve_semidefinite(variance, differences))

    def compute_likelihood_ratio_statistic(self, values: FloatArray) -> float:
        constrained_fit = self.fit_constrained(values)
        return (
            math.inf
            if constrained_fit is None
            else max(2 * (self.fit.max_log_likelihood - constrained_fit.objective.value), 0.0)
        )

    def compute_score_statistic(self, values: FloatArray) -> float:
        if (constrained_fit := self.fit_constrained(values)) is None:
            return math.nan
        derivatives, efficient_directions = (
            constrained_fit.objective.derivatives,
            self._compute_efficient_directions(constrained_fit),
        )
        information = efficient_directions.T @ derivatives.information @ efficient_directions
        if not np.linalg.eigvalsh(information)[0] > 0:
            return math.nan
        score = derivatives.gradient @ efficient_directions
        return float(score @ solve_semidefinite(information, score))

    def compute_robust_score_statistic(self, values: FloatArray) -> float:
        """Return s'(Σgg')⁻¹s, for the units' efficient scores g and their total s."""
        if (scores := self._compute_efficient_scores(values)) is None:
            return math.nan
        sampling = self.fit.objective.sampling
        total, variance = sampling.weights @ scores, compute_sandwich_covariance(scores, sampling)
        if not (np.isfinite(variance).all() and len(values) < sampling.unit_count):
            return math.nan
        return float(total @ solve_semidefinite(variance, total))

    def compute_empirical_likelihood_statistic(self, values: FloatArray) -> float:
        if (scores := self._compute_efficient_scores(values)) is None:
            return math.nan
        return compute_zero_mean_statistic(scores, self.fit.objective.sampling)

    def _compute_efficient_scores(self, values: FloatArray) -> FloatArray | None:
        """Return the rows' scores at the constrained fit, with free directions projected out."""
        if (constrained_fit := self.fit_constrained(values)) is None:
            return None
        if self._cached_scores is None or self._cached_scores[0] is not constrained_fit:
            scores = constrained_fit.objective.compute_scores()
            if self.free_directions.size:
                scores = scores @ self._compute_efficient_directions(constrained_fit)
            self._cached_scores = constrained_fit, scores
        return self._cached_scores[1]

    def fit_constrained(self, values: FloatArray) -> OptimizeResult | None:
        """Return the fit with the contrasts fixed at `values`, or None outside the domain.

        Raise `NotConverged` if the continuation fails inside the domain.
        """
        values = self._reduce_rows(values)
        if values[0] < self._domain_bounds[0] or values[0] > self._domain_bounds[1]:
            return None
        self._cached_fits = self._cached_fits or [
            maximize_objective(self._initial_objective, self.free_directions)
        ]
        current_fit = min(
            self._cached_fits, key=lambda cached_fit: self._compute_distance(cached_fit, values)
        )
        if (
            current_fit is self._cached_fits[-1]
            and self._compute_distance(current_fit, values) < ROUNDING_TOLERANCE
        ):
            return current_fit
        path_length, damping, failed_step_count = 0.0, 1.0, 0
        step_count = 0
        while step_count < MAX_CONTINUATION_STEPS and failed_step_count < MAX_FAILED_STEPS:
            step_count += 1
            distance = self._compute_distance(current_fit, values)
            step_length = damping * min(
                distance, max(self.fit.continuation_step, STEP_GROWTH_FRACTION * path_length)
            )
            next_fit = self._take_continuation_step(
                current_fit, values, step_length / distance if distance else 1.0
            )
            if next_fit is not None and step_length == distance:
                self._cached_fits[1:] = [next_fit]
                return next_fit
            if next_fit is not None:
                current_fit, path_length, damping = (
                    next_fit,
                    path_length + step_length,
                    min(2 * damping, 1.0),
                )
            else:
                damping, failed_step_count = damping / 4, failed_step_count + 1
        # Only an empirical likelihood has a bounded domain and a finite `continuation_step`.
        if (
            math.isinf(self.fit.continuation_step)
            or 2 * (self.fit.max_log_likelihood - current_fit.objective.value)
            < MIN_BOUNDARY_STATISTIC
        ):
            raise NotConverged(
                "continuation solver of the fit under the null hypothesis",
                iteration_count=step_count,
                tolerance=current_fit.tolerance,
            )
        if len(values) == 1 and failed_step_count == MAX_FAILED_STEPS and distance:
            stall_value = float(self.contrasts[0] @ current_fit.objective.parameters)
            failed_step = float(values[0] - stall_value) * step_length / distance
            self._restrict_domain(stall_value, failed_step)
        return None

    def _restrict_domain(self, stall_value: float, failed_step: float) -> None:
        """Record the domain's boundary, if `failed_step` led away from the estimate."""
        if failed_step * (stall_value - self.contrasts[0] @ self.fit.objective.parameters) > 0:
            self._domain_bounds[failed_step > 0] = stall_value + STALL_MARGIN_STEPS * failed_step

    def _reduce_rows(self, rows: FloatArray) -> FloatArray:
        """Apply the row reduction of `contrasts` to `rows`, one for each tested parameter."""
        return rows if self._pivot_block is None else np.linalg.solve(self._pivot_block, rows)

    def _take_continuation_step(
        self, current_fit: OptimizeResult, values: FloatArray, fraction: float
    ) -> OptimizeResult | None:
        objective = current_fit.objective
        direction = (
            self.contrast_directions
            if current_fit.is_unbounded
            else self._compute_efficient_directions(current_fit)
        )
        change = direction @ (fraction * (values - self.contrasts @ objective.parameters))
        try:
            return maximize_objective(
                objective.move_parameters(change),
                self.free_directions,
                max_iterations=MAX_CORRECTOR_ITERATIONS,
            )
        except NotConverged:
            return None

    def _compute_efficient_directions(self, constrained_fit: OptimizeResult) -> FloatArray:
        """Return the directions that change the contrasts and keep the other parameters optimal."""
        information, free = constrained_fit.objective.derivatives.information, self.free_directions
        gradient_changes = information @ self.contrast_directions
        if not (constrained_fit.is_unbounded and free.size) or constrained_fit.is_at_boundary:
            return self.contrast_directions - constrained_fit.variance @ gradient_changes
        # The variance of an infinite estimate is so large that a product with it would cancel.
        free_information = free.T @ information @ free
        # An information below its rounding error is raised to it, so that it is no divisor.
        information_scale = constrained_fit.objective.derivatives.information_scale @ free**2
        np.fill_diagonal(
            free_information,
            np.maximum(np.abs(free_information.diagonal()), ROUNDING_TOLERANCE * information_scale),
        )
        adjustments = [
            solve_semidefinite(free_information, change) for change in gradient_changes.T @ free
        ]
        return np.asarray(self.contrast_directions - free @ np.transpose(adjustments))

    def _compute_distance(self, cached_fit: OptimizeResult, values: FloatArray) -> float:
        """Return the largest distance from `cached_fit`'s contrasts to `values`, in standard
        errors.
        """
        difference = np.abs(values - self.contrasts @ cached_fit.objective.parameters)
        return float((difference / np.sqrt(np.maximum(self.variance.diagonal(), 1e-30))).max())


type StatisticFunction = Callable[[RegressionProfile, FloatArray], float]


def compute_zero_mean_statistic(scores: FloatArray, sampling: Sampling) -> float:
    """Return the empirical likelihood ratio of a zero mean unit score; NaN after an overflow."""
    if not np.isfinite(scores.sum()):
        return math.nan
    return solve_dual(*compute_unit_totals(scores, sampling)).statistic


def get_undefined_statistic(profile: RegressionProfile, values: FloatArray) -> float:
    """Return NaN; this is the `StatisticFunction` of a fit that has no test."""
    return math.nan


def compute_statistic_or_nan(
    compute_statistic: StatisticFunction, profile: RegressionProfile, values: FloatArray
) -> float:
    """Return the statistic at `values`, or NaN if the constrained fit does not converge."""
    try:
        return compute_statistic(profile, values)
    except NotConverged:
        return math.nan
