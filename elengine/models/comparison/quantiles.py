"""Contrasts of quantiles.

Each search selects the best candidate by the profiles' lower bounds and evaluates it exactly, which
tightens the bounds. It ends when the best candidate has already been evaluated.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.ties import get_next_distinct_time
from elengine.models.hazard.quantile import QuantileProfile

# In steps of √W. Simulations with 15 to 500 rows a group give coverage nearest 95% at this value.
CONTINUITY_CORRECTION_STEPS = 0.7


def compute_continuity_correction(profiles: Sequence[QuantileProfile]) -> float:
    """Return the amount to add to the root of a contrast's W.

    Each W is a step function, so their least sum takes the favourable edge of a step. That gain
    is limited by the group with the finer steps, and vanishes if one quantile is known.
    """
    return CONTINUITY_CORRECTION_STEPS * min(profile.root_step_size for profile in profiles)


@dataclass(frozen=True)
class QuantilePair:
    """Two groups' quantile profiles. A ratio requires non-negative times and a positive null."""

    reference: QuantileProfile
    group: QuantileProfile
    is_ratio: bool

    def compute_statistic(self, null: float) -> float:
        reference_times = _get_breakpoints(self.reference)
        group_times = _get_breakpoints(self.group)
        with np.errstate(over="ignore"):
            implied_group_times, implied_reference_times = (
                (reference_times * null, group_times / null)
                if self.is_ratio
                else (reference_times + null, group_times - null)
            )
        candidates = [
            np.append(reference_times, implied_reference_times),
            np.append(implied_group_times, group_times),
        ]
        return _minimize_statistic_sum([self.reference, self.group], candidates)

    def compute_interval(self, critical_value: float) -> tuple[float, float]:
        reference, group = self._maximize_contrast(self.reference, self.group, critical_value)
        lower = float(self._compute_contrast(np.array(group), np.array(reference)))
        group, reference = self._maximize_contrast(self.group, self.reference, critical_value)
        upper = float(self._compute_contrast(np.array(group), np.array(reference)))
        return 0.0 if math.isnan(lower) else lower, upper

    def _compute_contrast(self, group: FloatArray, reference: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            return group / reference if self.is_ratio else group - reference

    def _maximize_contrast(
        self, high: QuantileProfile, low: QuantileProfile, critical_value: float
    ) -> tuple[float, float]:
        """Return the quantiles that maximise `high` against `low`, with Σ W ≤ `critical_value`."""
        high_times = high.times[high.estimate_index :]
        low_times = low.times[low.estimate_index :: -1].copy()
        low_times[0] = low.min_estimate
        for _ in range(len(high_times) + len(low_times)):
            slack = critical_value - high.lower_bounds[high.estimate_index :]
            paired_indices = (
                low.lower_bounds[low.estimate_index :: -1].searchsorted(slack[slack >= 0], "right")
                - 1
            )
            # A ratio of 0 to 0 is NaN, which counts as the largest.
            high_index = int(
                self._compute_contrast(
                    high_times[: len(paired_indices)], low_times[paired_indices]
                ).argmax()
            )
            low_index = int(paired_indices[high_index])
            if (
                high.is_exact[high.estimate_index + high_index]
                and low.is_exact[low.estimate_index - low_index]
            ):
                break
            high.evaluate_step(high.estimate_index + high_index)
            low.evaluate_step(low.estimate_index - low_index)
        return float(high_times[high_index]), float(low_times[low_index])


def compute_equal_quantiles_statistic(profiles: Sequence[QuantileProfile]) -> float:
    times = np.sort(np.concatenate([_get_breakpoints(profile) for profile in profiles]))
    times = times[times >= min(profile.min_estimate for profile in profiles)]
    times = times[times <= max(profile.estimate for profile in profiles)]
    return _minimize_statistic_sum(profiles, [times] * len(profiles))


def _get_breakpoints(profile: QuantileProfile) -> FloatArray:
    """Return the breakpoints of `profile`. A sum of W is minimal at some group's breakpoint."""
    past_follow_up = [get_next_distinct_time(profile.min_estimate)] * math.isinf(profile.estimate)
    return np.append(profile.times[1:], past_follow_up)


def _minimize_statistic_sum(
    profiles: Sequence[QuantileProfile], candidates: Sequence[FloatArray]
) -> float:
    """Return the minimum Σ W over `candidates`, which has one array of times for each profile."""
    pairs = list(zip(profiles, candidates, strict=True))
    active_indices, minimum = np.arange(len(candidates[0])), math.inf
    for _ in candidates[0]:
        lower_bounds = np.zeros(len(active_indices))
        for profile, times in pairs:
            lower_bounds += profile.lower_bounds[profile.find_step_indices(times[active_indices])]
        best_index = active_indices[lower_bounds.argmin()]
        active_indices = active_indices[lower_bounds < minimum]
        if len(active_indices) == 0:
            break
        minimum = min(
            minimum, sum(profile.compute_statistic(times[best_index]) for profile, times in pairs)
        )
    return minimum
