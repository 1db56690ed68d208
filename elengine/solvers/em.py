"""The constrained EM (Turnbull 1976; Zhou 2005), accelerated and run to convergence."""

import math

import numpy as np

from elengine.core.arrays import FloatArray, compute_suffix_sums
from elengine.solvers.likelihood import (
    Likelihood,
    build_one_sample_likelihood,
    compute_gradient,
    compute_log_likelihood,
)
from elengine.solvers.newton import CONVERGED, NOT_CONVERGED, run_newton

MAX_CYCLES = 20_000
# At the maximum no mass grows in a step. The relative growth bounds the remaining gain in ℓ.
GROWTH_TOLERANCE = 1e-10
# A zero mass stays zero under EM, so this pseudo-count is divided among the optional points.
PSEUDO_COUNT = 1e-10
# An extrapolation changes a log mass by at most this.
MAX_LOG_EXTRAPOLATION = 3.0


def run_constrained_em(
    likelihood: Likelihood,
    constraints: FloatArray,
    masses: FloatArray,
    slacks: FloatArray,
    multipliers: FloatArray,
) -> tuple[int, int, float]:
    """Maximise one sample's ℓ subject to constraints @ masses = 0, in place, like `run_newton`."""
    is_optional = likelihood.exact_weights == 0
    pseudo_counts = is_optional * PSEUDO_COUNT / max(is_optional.sum(), 1)
    iterator = _EmIterator(
        likelihood._replace(exact_weights=likelihood.exact_weights + pseudo_counts),
        constraints,
        multipliers,
    )
    current_masses = iterator.take_step(masses)
    for _ in range(MAX_CYCLES):
        if iterator.status != CONVERGED:
            return iterator.status, iterator.step_count, -math.inf
        next_masses = iterator.take_step(current_masses)
        if (next_masses / current_masses).max() - 1 <= GROWTH_TOLERANCE:
            masses[:], slacks[:] = next_masses, pseudo_counts / next_masses
            return CONVERGED, iterator.step_count, compute_log_likelihood(likelihood, masses)
        current_masses = iterator.extrapolate_masses(current_masses, next_masses)
    return NOT_CONVERGED, iterator.step_count, math.nan


class _EmIterator:
    """The EM iteration for one problem, with its step count and last status."""

    def __init__(
        self, likelihood: Likelihood, constraints: FloatArray, multipliers: FloatArray
    ) -> None:
        self.likelihood, self.constraints, self.multipliers = likelihood, constraints, multipliers
        self.step_count, self.status = 0, CONVERGED
        self._entry_weights = np.maximum(-likelihood.tail_weights, 0)
        self._zeros = np.zeros(len(likelihood.exact_weights))
        self._max_step_size = 1.0

    def take_step(self, masses: FloatArray) -> FloatArray:
        """Return the next masses: compute expected counts (E step), then maximise (M step)."""
        self.step_count += 1
        # Each entrant represents 1 / S(entry) subjects, the rest of whom are left-truncated.
        truncated_weight = float(self._entry_weights @ (1 / compute_suffix_sums(masses)[:-1]))
        expected_counts = masses * np.maximum(
            compute_gradient(self.likelihood, masses) + truncated_weight, 0
        )
        expected_counts = np.maximum(expected_counts, self.likelihood.exact_weights)
        next_masses = masses.copy()
        complete_likelihood = build_one_sample_likelihood(expected_counts, self._zeros)
        self.status = run_newton(
            complete_likelihood,
            self.constraints,
            next_masses,
            self._zeros,
            self.multipliers,
            0.0,
            0.0,
            0.0,
        )[0]
        return next_masses

    def extrapolate_masses(
        self, initial_masses: FloatArray, first_iterate: FloatArray
    ) -> FloatArray:
        """Apply SQUAREM (Varadhan and Roland 2008) to the log masses, unless it decreases ℓ."""
        second_iterate = self.take_step(first_iterate)
        first_difference = np.log(first_iterate / initial_masses)
        second_difference = np.log(second_iterate / first_iterate) - first_difference
        curvature = float(initial_masses @ second_difference**2)
        if self.status != CONVERGED or curvature == 0:
            return second_iterate
        step_size = min(
            max(math.sqrt(float(initial_masses @ first_difference**2) / curvature), 1.0),
            self._max_step_size,
        )
        extrapolated_masses = initial_masses * np.exp(
            np.clip(
                2 * step_size * first_difference + step_size**2 * second_difference,
                -MAX_LOG_EXTRAPOLATION,
                MAX_LOG_EXTRAPOLATION,
            )
        )
        saved_multipliers = self.multipliers.copy()
        stabilized_masses = self.take_step(extrapolated_masses / extrapolated_masses.sum())
        if self.status == CONVERGED and self._is_non_decreasing(stabilized_masses, second_iterate):
            self._max_step_size *= 2 if step_size == self._max_step_size else 1
            return stabilized_masses
        self._max_step_size, self.status = max(step_size / 2, 1.0), CONVERGED
        self.multipliers[:] = saved_multipliers
        return second_iterate

    def _is_non_decreasing(self, masses: FloatArray, baseline_masses: FloatArray) -> bool:
        """Return whether ℓ at `masses` is at least ℓ at `baseline_masses`, up to rounding."""
        baseline_log_likelihood = compute_log_likelihood(self.likelihood, baseline_masses)
        return compute_log_likelihood(
            self.likelihood, masses
        ) >= baseline_log_likelihood - 1e-14 * abs(baseline_log_likelihood)
