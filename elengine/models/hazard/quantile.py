"""The likelihood ratio W of a quantile: a step function, evaluated lazily."""

import math

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, compute_prefix_sums
from elengine.core.risk import RiskTable, compute_kaplan_meier, compute_nelson_aalen
from elengine.core.ties import add_tie_tolerance, count_at_or_before, count_before
from elengine.models.hazard.dual import compute_hazard_statistic
from elengine.models.hazard.jumps import (
    HazardForm,
    build_jumps,
    compute_jump_variances,
    evaluate_shifted_jumps,
)

# Survival within this tolerance above 1 − p has reached it.
SURVIVAL_TOLERANCE = 1e-12


def find_quantile_index(survival: FloatArray, probability: float) -> int:
    """Return the first index at which `survival` reaches 1 − probability, or else its length."""
    return int(np.count_nonzero(survival > 1 - probability + SURVIVAL_TOLERANCE))


class QuantileProfile:
    """W(q) is the statistic for survival 1 − p at q, or just before q if q is after q̂.

    It has one *step* for each of `times`: −∞, the event times, and ∞. It decreases to 0 at
    `estimate_index`, and then increases. `lower_bounds` holds a lower bound for each step, which
    equals W where `is_exact`. By weak duality the multiplier that solves one step bounds all the
    others, and its neighbours tightly, so a search evaluates only a few steps.
    """

    def __init__(self, table: RiskTable, probability: float, form: HazardForm) -> None:
        self._jumps, self._target = build_jumps(table, form), -math.log1p(-probability)
        survival = (
            np.exp(-compute_nelson_aalen(table))
            if form == "poisson"
            else compute_kaplan_meier(table)
        )
        survival[table.event_counts == table.at_risk_counts] = 0.0
        self.estimate_index = find_quantile_index(survival, probability) + 1
        self.times = np.concatenate([[-np.inf], table.times, [np.inf]])
        self.estimate = float(self.times[self.estimate_index])
        # A quantile that is not reached may lie anywhere past the end of follow-up.
        self.min_estimate = min(self.estimate, table.last_time)
        self.lower_bounds, self.is_exact = (
            np.zeros(len(self.times)),
            np.zeros(len(self.times), bool),
        )
        self.lower_bounds[0], self.is_exact[[0, self.estimate_index]] = math.inf, True
        if not table.ends_censored:
            self.lower_bounds[-1], self.is_exact[-1] = math.inf, True

    @property
    def is_constant(self) -> bool:
        """Whether every subject has the event at one time."""
        return len(self.times) == 3 and math.isinf(self.lower_bounds[-1])

    @property
    def bounds(self) -> tuple[float, float]:
        return float(self.times[1]), math.inf

    @property
    def root_step_size(self) -> float:
        """The change in √W that one event near the estimate makes, by the normal approximation."""
        events, at_risk, survivors = self._jumps.select_jumps(slice(self.estimate_index))
        variance = np.sum(events / (at_risk * np.maximum(survivors, 1)))
        return float(1 / (at_risk[-1] * math.sqrt(variance)))

    def find_step_indices(self, times: FloatArray) -> IntArray:
        """Return the index of the step of W that contains each of `times`."""
        event_times = self.times[1:-1]
        counts_up_to = count_at_or_before(event_times, times)
        is_before_estimate = (counts_up_to < self.estimate_index) & (
            times <= add_tie_tolerance(self.min_estimate)
        )
        return np.where(
            is_before_estimate,
            counts_up_to,
            np.maximum(count_before(event_times, times) + 1, self.estimate_index),
        )

    def compute_statistic(self, null: float) -> float:
        return self.evaluate_step(int(self.find_step_indices(np.array([null]))[0]))

    def compute_interval(self, critical_value: float) -> tuple[float, float]:
        self._initialize_lower_bounds(critical_value)
        return self._find_limit(0, critical_value), self._find_limit(-1, critical_value)

    def _initialize_lower_bounds(self, critical_value: float) -> None:
        """Tighten the lower bounds with the normal approximation's multipliers at the limits."""
        jumps = self._jumps.select_jumps(slice(self.estimate_index))
        jumps = jumps.select_jumps(jumps.max_negative_shift > 0)
        if len(jumps.max_negative_shift):
            multiplier = math.sqrt(critical_value / compute_jump_variances(jumps).sum())
            self._tighten_lower_bounds(multiplier)
            self._tighten_lower_bounds(-min(multiplier, float(jumps.max_negative_shift.min()) / 2))

    def evaluate_step(self, step_index: int) -> float:
        """Return the exact W at `step_index`."""
        if not self.is_exact[step_index] and not self._solve_step(step_index):
            # Its multiplier does not bound the steps nearer the estimate, so bisect that range.
            self._solve_step(step_index + (1 + int(self.is_exact[step_index + 1 :].argmax())) // 2)
        return float(self.lower_bounds[step_index])

    def _find_limit(self, end_index: int, critical_value: float) -> float:
        for _ in self.times:
            step_index = (self.lower_bounds <= critical_value).nonzero()[0][end_index]
            if self.evaluate_step(step_index) <= critical_value:
                break
        return float(self.times[step_index])

    def _solve_step(self, step_index: int) -> bool:
        """Solve one step, and return whether that bounded all steps between it and the estimate."""
        if self.is_exact[step_index]:
            return True
        jump_count = step_index - (step_index > self.estimate_index)
        jumps, target = self._jumps.select_jumps(slice(jump_count)), np.array([self._target])
        statistic, multipliers = compute_hazard_statistic(jumps, np.ones((1, jump_count)), target)
        self.lower_bounds[step_index], self.is_exact[step_index] = statistic, True
        return self._tighten_lower_bounds(float(multipliers[0]))

    def _tighten_lower_bounds(self, multiplier: float) -> bool:
        """Tighten the bounds before the estimate if `multiplier` is negative, else those after it.

        Return whether that bounded every step between the solved one and the estimate.
        """
        estimate_index, is_before_estimate = self.estimate_index, multiplier < 0
        jumps = self._jumps.select_jumps(slice(estimate_index - 1 if is_before_estimate else None))
        statistic_terms, hazards = evaluate_shifted_jumps(
            *jumps, np.full(len(jumps.max_negative_shift), multiplier)
        )
        is_finite = np.isfinite(statistic_terms)
        jump_count = len(statistic_terms) if is_finite.all() else int(is_finite.argmin())
        dual_values = compute_prefix_sums(
            statistic_terms[:jump_count] + 2 * multiplier * hazards[:jump_count]
        )
        dual_values -= 2 * multiplier * self._target
        step_slice = (
            slice(jump_count + 1)
            if is_before_estimate
            else slice(estimate_index + 1, jump_count + 2)
        )
        lower_bounds = self.lower_bounds[step_slice]
        dual_values = dual_values if is_before_estimate else dual_values[estimate_index:]
        np.maximum(lower_bounds, dual_values, out=lower_bounds, where=~self.is_exact[step_slice])
        for one_sided_bounds in (
            self.lower_bounds[estimate_index::-1],
            self.lower_bounds[estimate_index:],
        ):
            np.maximum.accumulate(one_sided_bounds, out=one_sided_bounds)
        return jump_count == len(statistic_terms) or not is_before_estimate
