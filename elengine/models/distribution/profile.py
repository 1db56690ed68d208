"""The empirical likelihood ratio W of parameters that are linear in the masses."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidSpecification
from elengine.inference.inversion import find_confidence_limit
from elengine.models.distribution.multiplier_path import find_path_distances
from elengine.models.distribution.support import Support
from elengine.solvers.support_reduction import MassSolution, Solver

# Values of g this close, relative to their size, differ by rounding alone.
VALUE_TOLERANCE = 1e-14
RANK_TOLERANCE = 1e-12


def compute_likelihood_ratio(support: Support, constrained_solution: MassSolution) -> float:
    """Return W, which is infinite if the null is infeasible."""
    return max(2 * (support.log_likelihood - constrained_solution.log_likelihood), 0.0)


def are_independent(rows: FloatArray) -> bool:
    if not rows.any(axis=1).all():
        return False
    rows = rows / np.abs(rows).max(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return bool(np.linalg.eigvalsh(rows @ rows.T)[0] >= RANK_TOLERANCE)


def require_independent(rows: FloatArray) -> None:
    if not are_independent(rows):
        raise InvalidSpecification.from_message(
            "On these data one parameter is determined by the others, so they cannot be tested "
            "jointly; remove it.",
            pointer="/parameters",
        )


def maximize_under_joint_null(
    support: Support, values: FloatArray, null: FloatArray, solver: Solver
) -> MassSolution:
    """Maximise one sample's likelihood subject to values @ masses = null (a row per parameter)."""
    require_independent(values - values[:, :1])
    return solver.maximize_likelihood(support.likelihood, support.masses, values - null[:, None])


@dataclass(frozen=True)
class DistributionProfile:
    """W as a function of the parameter values @ masses, which sums over any stacked samples."""

    support: Support
    values: FloatArray
    solver: Solver

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The minimum and maximum of the parameter over all masses."""
        block_starts = self.support.likelihood.block_offsets[:-1]
        lower_bound = np.minimum.reduceat(self.values, block_starts).sum()
        return float(lower_bound), float(np.maximum.reduceat(self.values, block_starts).sum())

    @cached_property
    def estimate_range(self) -> tuple[float, float]:
        """The range on which W is 0: one value, unless mass can move within innermost intervals."""
        lower_bound, upper_bound = self.bounds
        lower, upper = (float(self.values @ masses) for masses in self._initial_masses)
        return min(max(lower, lower_bound), upper_bound), max(min(upper, upper_bound), lower_bound)

    @property
    def estimate(self) -> float:
        return sum(self.estimate_range) / 2

    @property
    def is_constant(self) -> bool:
        return self.bounds[1] - self.bounds[0] <= self._rounding_error

    def maximize_under_null(self, null: float) -> MassSolution:
        """Maximise the likelihood subject to the parameter being equal to `null`."""
        lower, upper = self.estimate_range
        if lower - self._rounding_error <= null <= upper + self._rounding_error:
            fraction = min(max((null - lower) / (upper - lower), 0), 1) if upper > lower else 0.0
            masses = (1 - fraction) * self._initial_masses[0] + fraction * self._initial_masses[1]
            return MassSolution(masses, self.support.log_likelihood, np.zeros(1))
        sample_count = len(self.support.likelihood.block_offsets) - 1
        constraint = (self.values - null / sample_count)[None]
        return self.solver.maximize_likelihood(
            self.support.likelihood, self._initial_masses[bool(null > upper)], constraint
        )

    def compute_statistic(self, null: float) -> float:
        return compute_likelihood_ratio(self.support, self.maximize_under_null(null))

    def compute_interval(self, critical_value: float) -> tuple[float, float]:
        if self.solver.method == "newton" and not self.is_constant:
            distances = find_path_distances(
                self.support, self.values - self.estimate, critical_value
            )
            if distances is not None:
                self.solver.step_count += 1
                return self.estimate + distances[0], self.estimate + distances[1]
        return self.find_limit(-1, critical_value), self.find_limit(1, critical_value)

    def find_limit(self, side: int, critical_value: float) -> float:
        """Return the upper confidence limit if `side` is 1, or the lower if it is −1."""
        is_upper = side > 0
        estimate, bound = self.estimate_range[is_upper], self.bounds[is_upper]
        if abs(bound - estimate) <= self._rounding_error:
            return bound
        sample_count = len(self.support.likelihood.block_offsets) - 1
        centered_values = self.values - estimate / sample_count
        min_log_likelihood = self.support.log_likelihood - critical_value / 2
        solution = self.solver.solve_confidence_limit(
            self.support.likelihood,
            self._initial_masses[is_upper],
            centered_values,
            side,
            min_log_likelihood,
        )
        if solution is not None:
            value = estimate + float(centered_values @ solution.masses)
            return min(value, bound) if is_upper else max(value, bound)  # against rounding
        event_count = max(float(self.support.likelihood.exact_weights.sum()), 1.0)
        initial_step = (bound - estimate) / (1 + math.sqrt(event_count))
        limit = find_confidence_limit(
            self.compute_statistic, estimate, initial_step, critical_value, bound
        )
        return bound if limit is None else limit

    @cached_property
    def _initial_masses(self) -> tuple[FloatArray, FloatArray]:
        if self.support.interval_starts is None:
            return self.support.masses, self.support.masses
        return self.support.concentrate_masses(-self.values), self.support.concentrate_masses(
            self.values
        )

    @property
    def _rounding_error(self) -> float:
        return VALUE_TOLERANCE * max(map(abs, self.bounds))
