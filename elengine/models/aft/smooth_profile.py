"""Profiles of the least-squares statistic, which is smooth: BFGS over the other coefficients."""

import math

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.inference.inversion import find_confidence_limit
from elengine.models.aft.equations import CaseWeightedEquations
from elengine.models.aft.region import ConfidenceRegion, Evaluation, project_orthogonal
from elengine.solvers.bfgs import update_inverse_hessian

MAX_STEPS, MAX_HALVINGS, MAX_STAGES = 100, 12, 30
# The predicted decrease in W at convergence, relative to W.
DECREMENT_TOLERANCE = 1e-9
LIMIT_TOLERANCE = 1e-8
ARMIJO_CONSTANT = 1e-4
# Where the curvature is negative longer steps are safe, so the inverse Hessian grows by this.
NEGATIVE_CURVATURE_SCALE = 2.0
# Above this W the p-value underflows to zero, so continuation towards an infeasible null may stop.
MAX_STATISTIC = 1_500.0


class SmoothProfile:
    """The minimum W at each offset along a direction, by continuation from the estimate."""

    def __init__(
        self, region: ConfidenceRegion, equations: CaseWeightedEquations, direction: FloatArray
    ) -> None:
        self._region, self._columns, self._direction = region, equations.columns, direction
        self._solutions = {0.0: Evaluation(np.zeros(len(direction)), 0.0, None)}
        self._inverse_hessian: FloatArray = (
            project_orthogonal(np.eye(len(direction)), direction) / 2
        )

    def find_limit(self) -> None:
        """Search for the confidence limit, which the region records."""
        critical_value = self._region.critical_value
        find_confidence_limit(
            self.compute_statistic,
            0.0,
            math.sqrt(critical_value),
            critical_value,
            None,
            LIMIT_TOLERANCE,
        )

    def compute_statistic(self, offset: float) -> float:
        """Return the minimum W at `offset`.

        If the extrapolated start is infeasible, solve at an intermediate offset first and
        extrapolate from there.
        """
        solved_offset = max(
            candidate_offset for candidate_offset in self._solutions if candidate_offset <= offset
        )
        step_size = offset - solved_offset
        for _ in range(MAX_STAGES):
            target_offset = min(solved_offset + step_size, offset)
            start = self._extrapolate_start(
                min(
                    self._solutions,
                    key=lambda candidate_offset: abs(candidate_offset - target_offset),
                ),
                target_offset,
            )
            if start.maximum is None:
                step_size /= 4
                continue
            self._solutions[target_offset] = solution = self._minimize_statistic(start)
            if target_offset == offset:
                return solution.statistic
            if solution.statistic > MAX_STATISTIC:
                break
            solved_offset, step_size = target_offset, 2 * step_size
        return math.inf

    def _extrapolate_start(self, solved_offset: float, target_offset: float) -> Evaluation:
        point = self._solutions[solved_offset].point
        return self._region.evaluate_point(
            point * (target_offset / solved_offset)
            if solved_offset
            else target_offset * self._direction
        )

    def _minimize_statistic(self, current: Evaluation) -> Evaluation:
        gradient = self._compute_gradient(current)
        for _ in range(MAX_STEPS):
            step = -project_orthogonal(self._inverse_hessian @ gradient, self._direction)
            predicted_decrease = -float(gradient @ step)
            if predicted_decrease <= DECREMENT_TOLERANCE * max(current.statistic, 1.0):
                break
            # W is never negative, so a step whose predicted decrease exceeds W is too long.
            step_size = min(1.0, current.statistic / predicted_decrease)
            trial = self._search_line(current, step_size * step, step_size * predicted_decrease)
            if trial is None:
                break
            previous_gradient, gradient = gradient, self._compute_gradient(trial)
            self._inverse_hessian = update_inverse_hessian(
                self._inverse_hessian,
                trial.point - current.point,
                gradient - previous_gradient,
                NEGATIVE_CURVATURE_SCALE,
            )
            current = trial
        return current

    def _search_line(
        self, current: Evaluation, step: FloatArray, predicted_decrease: float
    ) -> Evaluation | None:
        """Halve `step` until the Armijo condition holds; return None if it never does."""
        for halving_count in range(MAX_HALVINGS):
            step_size = 0.5**halving_count
            trial = self._region.evaluate_point(current.point + step_size * step)
            if (
                trial.statistic
                < current.statistic - ARMIJO_CONSTANT * step_size * predicted_decrease
            ):
                return trial
        return None

    def _compute_gradient(self, evaluation: Evaluation) -> FloatArray:
        """Return the projected gradient. ∂W/∂β = 2 Σ p x x′λ, by the envelope theorem."""
        assert evaluation.maximum is not None
        weights = evaluation.maximum.masses * (evaluation.maximum.multipliers @ self._columns)
        return project_orthogonal(
            2 * (self._columns @ weights) @ self._region.sandwich.axes, self._direction
        )
