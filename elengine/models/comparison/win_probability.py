"""The win probability, P(T > T′) + ½ P(T = T′), which is the area under the ROC curve."""

import math
from collections.abc import Callable

import numpy as np

from elengine.core.arrays import FloatArray, compute_prefix_sums
from elengine.core.errors import NotConverged
from elengine.core.ties import count_at_or_before, count_before
from elengine.inference.inversion import find_confidence_limit
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.profile import compute_likelihood_ratio
from elengine.models.distribution.support import FittedSample, stack_supports
from elengine.solvers.support_reduction import MassSolution, Solver

MAX_ITERATIONS, MAX_HALVINGS = 2_000, 40
# The change in the linearisation, relative to its size. The answer's error is its square.
LINEARIZATION_TOLERANCE = 1e-7
# Near a boundary the masses converge slowly along a flat direction, so after MIN_ITERATIONS it
# suffices that W is stable to STATISTIC_TOLERANCE.
MIN_ITERATIONS, STATISTIC_TOLERANCE = 50, 1e-8
MIN_DAMPING = 0.02
# A null within this distance of the attainable minimum or maximum is on the boundary.
BOUNDARY_TOLERANCE = 1e-12

type LinearizedSolver = Callable[[FloatArray, FloatArray, float], MassSolution | None]


def _needs_free_support(fit: FittedSample, horizon: float | None) -> bool:
    """Return whether `fit` has no event up to `horizon`, and can take free support instead."""
    return horizon is not None and fit.allows_free_support and fit.count_events_up_to(horizon) == 0


class WinProbabilityProfile:
    """The likelihood ratio profile of the win probability.

    The parameter is bilinear in the masses, so it is linearised at the current masses and solved
    repeatedly.
    """

    def __init__(
        self, reference: FittedSample, group: FittedSample, horizon: float | None, solver: Solver
    ) -> None:
        restricted_mean = Functional("mean", horizon)
        supports = [
            fit.build_support([restricted_mean], _needs_free_support(fit, horizon))
            for fit in (reference, group)
        ]
        reference_values, group_values = (
            support.compute_values(restricted_mean) for support in supports
        )
        self._support = stack_supports(supports)
        self._solver = solver
        self._reference_size = len(reference_values)
        # For each point, the counts of the other group's points below it, and at or below it.
        self._ranks = [
            (count_before(other_values, values), count_at_or_before(other_values, values))
            for values, other_values in (
                (reference_values, group_values),
                (group_values, reference_values),
            )
        ]
        self.estimate = self._linearize_parameter(self._support.masses)[0]
        counts_below, counts_up_to = self._ranks[1]
        size = self._reference_size
        # The scores of the group's first point against the reference's last, and of the reverse.
        self.bounds = (
            (int(counts_below[0] == size) + int(counts_up_to[0] == size)) / 2,
            (int(counts_below[-1] > 0) + int(counts_up_to[-1] > 0)) / 2,
        )

    @property
    def is_constant(self) -> bool:
        return self.bounds[0] == self.bounds[1]

    def compute_statistic(self, null: float) -> float:
        if abs(null - self.estimate) <= BOUNDARY_TOLERANCE:
            return 0.0
        if not self.bounds[0] + BOUNDARY_TOLERANCE < null < self.bounds[1] - BOUNDARY_TOLERANCE:
            return math.inf

        def step_towards_null(
            masses: FloatArray, influences: FloatArray, current_value: float
        ) -> MassSolution:
            target_change = null - current_value
            for _ in range(MAX_HALVINGS):  # the linearised null may be infeasible
                constraint = (influences - target_change / 2)[None]
                maximum = self._solver.maximize_likelihood(
                    self._support.likelihood, masses, constraint
                )
                if math.isfinite(maximum.log_likelihood):
                    break
                target_change /= 2
            return maximum

        maximum = self._find_fixed_point(step_towards_null)
        if maximum is None:
            raise NotConverged(
                "fixed-point solver of the win probability test",
                iteration_count=MAX_ITERATIONS,
                tolerance=LINEARIZATION_TOLERANCE,
            )
        return compute_likelihood_ratio(self._support, maximum)

    def compute_interval(self, critical_value: float) -> tuple[float, float]:
        return self._find_limit(-1, critical_value), self._find_limit(1, critical_value)

    def _find_limit(self, side: int, critical_value: float) -> float:
        bound = self.bounds[side > 0]
        if abs(bound - self.estimate) <= BOUNDARY_TOLERANCE:  # possible on free support
            return bound
        likelihood = self._support.likelihood
        min_log_likelihood = self._support.log_likelihood - critical_value / 2
        solution = self._find_fixed_point(
            lambda masses, influences, _: self._solver.solve_confidence_limit(
                likelihood, masses, influences, side, min_log_likelihood
            )
        )
        if solution is not None:
            return self._linearize_parameter(solution.masses)[0]
        step = (bound - self.estimate) / 2
        limit = find_confidence_limit(
            self.compute_statistic, self.estimate, step, critical_value, bound
        )
        return bound if limit is None else limit

    def _linearize_parameter(self, masses: FloatArray) -> tuple[float, FloatArray]:
        """Return the parameter at `masses`, and each support point's influence on it."""
        reference_masses = masses[: self._reference_size]
        group_masses = masses[self._reference_size :]
        losses, wins = (
            (cumulative_masses[counts_below] + cumulative_masses[counts_up_to]) / 2
            for cumulative_masses, (counts_below, counts_up_to) in zip(
                map(compute_prefix_sums, (group_masses, reference_masses)), self._ranks, strict=True
            )
        )
        value = min(float(wins @ group_masses), 1.0)
        return value, np.append(1 - losses, wins) - value

    def _find_fixed_point(self, solve: LinearizedSolver) -> MassSolution | None:
        masses, damping, previous_change = self._support.masses, 1.0, None
        current_value, influences = self._linearize_parameter(masses)
        statistic = 0.0
        for iteration in range(MAX_ITERATIONS):
            maximum = solve(masses, influences, current_value)
            if maximum is None or math.isinf(maximum.log_likelihood):
                return maximum
            change = self._linearize_parameter(maximum.masses)[1] - influences
            previous_statistic = statistic
            statistic = compute_likelihood_ratio(self._support, maximum)
            is_stable = (
                iteration >= MIN_ITERATIONS
                and abs(statistic - previous_statistic) <= STATISTIC_TOLERANCE * statistic
            )
            if (
                is_stable
                or np.abs(change).max() <= LINEARIZATION_TOLERANCE * np.abs(influences).max()
            ):
                return maximum
            if previous_change is not None:  # secant damping suppresses oscillation
                shrinkage = 1 - float(
                    change @ previous_change / (previous_change @ previous_change)
                )
                damping = min(max(damping / shrinkage, MIN_DAMPING), 1) if shrinkage > 0 else 1
            masses, previous_change = masses + damping * (maximum.masses - masses), change
            current_value, influences = self._linearize_parameter(masses)
        return None
