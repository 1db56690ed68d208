"""A test of equal hazards that holds its level in small groups, under unequal censoring too.

Permuting group labels would need equal censoring and entry. Instead a resample keeps the pooled
event times, and assigns each event to a random member of its own risk set. Between events each
group keeps its observed entries, and loses members at its observed censoring hazard. The statistic
is the Poisson deviance of observed against expected events, which, unlike the score statistic, is
nearly pivotal and treats an excess and a deficit alike.

Every argument has a row per group and a column per pooled event time. Risk sets may be fractional.
"""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import FLOAT, INDICES, INT, VECTOR, compile_kernel, compile_subroutine
from elengine.inference.calibration import STATISTIC_TIE_TOLERANCE

# A group is small below this many expected events, times the root of the degrees of freedom.
MIN_EXPECTED_EVENTS = 15.0
# Sampling stops at MAX_EXCEEDANCES (Besag and Clifford 1991): the p-value's relative error is then
# under 1 / √MAX_EXCEEDANCES.
MAX_RESAMPLES, MAX_EXCEEDANCES = 19_999, 500
SEED = 0
# Large groups are thinned to about this many events in all, and in each, to bound the cost.
THINNED_TOTAL_EVENTS, THINNED_GROUP_EVENTS = 400.0, 30.0
# Above this variance a binomial draw uses the normal approximation.
MAX_EXACT_BINOMIAL_VARIANCE = 25.0


@dataclass(frozen=True)
class PermutationResult:
    p_value: float
    resample_count: int

    @classmethod
    def from_counts(cls, exceedance_count: int, resample_count: int) -> PermutationResult:
        """Return the p-value of sampling that stops at `MAX_EXCEEDANCES` or `MAX_RESAMPLES`."""
        if exceedance_count == MAX_EXCEEDANCES:
            return cls(exceedance_count / resample_count, resample_count)
        return cls((exceedance_count + 1) / (resample_count + 1), resample_count)


def has_small_group(expected_events: FloatArray) -> bool:
    """Return whether χ² is unreliable for groups with these numbers of `expected_events`."""
    degrees_of_freedom = len(expected_events) - 1
    return bool(expected_events.min() < MIN_EXPECTED_EVENTS * math.sqrt(degrees_of_freedom))


def run_permutation_test(
    at_risk: FloatArray, events: FloatArray, weights: FloatArray
) -> PermutationResult:
    """Test equal hazards, with one of the non-negative `weights` for each event time."""
    is_informative = (weights > 0) & (events.sum(axis=0) > 0)
    at_risk, events = at_risk[:, is_informative], events[:, is_informative]
    weights = weights[is_informative] / weights.max()
    hazards = events.sum(axis=0) / at_risk.sum(axis=0)
    expected_events = at_risk @ hazards
    statistic = _compute_observed_deviance(
        events @ weights, at_risk @ (hazards * weights), at_risk @ (hazards * weights**2)
    )
    # A canonical order of the groups makes the draws independent of their labels.
    order = np.lexsort((events.sum(axis=1), expected_events))[::-1]
    at_risk, events, weights = _thin_large_groups(
        at_risk[order], events[order], weights, expected_events[order]
    )
    exceedance_count, resample_count = _count_exceedances(
        np.ascontiguousarray(at_risk[:, 0]),
        events.sum(axis=0),
        weights,
        *_list_risk_set_changes(at_risk, events),
        statistic - STATISTIC_TIE_TOLERANCE,
        SEED,
    )
    return PermutationResult.from_counts(exceedance_count, resample_count)


def _thin_large_groups(
    at_risk: FloatArray, events: FloatArray, weights: FloatArray, expected_events: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return whole-number counts for a systematic sample of each large group, and their weights.

    The deviance's null distribution hardly depends on the size of a group once that is large.
    """
    fractions = np.maximum(
        THINNED_TOTAL_EVENTS / expected_events.sum(), THINNED_GROUP_EVENTS / expected_events
    ).clip(max=1.0)[:, None]
    events = np.diff(np.floor(fractions * events.cumsum(axis=1) + 0.5), axis=1, prepend=0.0)
    has_event = events.any(axis=0)
    events = events[:, has_event]
    at_risk = np.maximum(np.floor(fractions * at_risk[:, has_event] + 0.5), events)
    return at_risk, events, weights[has_event]


def _list_risk_set_changes(
    at_risk: FloatArray, events: FloatArray
) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
    """Return the time index, group, censoring hazard and entry count of each change, in time order.

    Only net changes count, so a subject's consecutive rows act as one. A group with no survivor
    shows nothing of its censoring, and takes the pooled hazard.
    """
    survivors = (at_risk - events)[:, :-1].T
    net_changes = at_risk[:, 1:].T - survivors
    censored, entered = np.maximum(-net_changes, 0), np.maximum(net_changes, 0)
    pooled_hazards = censored.sum(axis=1) / np.maximum(survivors.sum(axis=1), 1)
    hazards = np.where(survivors > 0, censored / np.maximum(survivors, 1), pooled_hazards[:, None])
    time_indices, group_indices = np.nonzero(hazards + entered)
    return (
        np.append(time_indices, at_risk.shape[1]),  # the last entry is a sentinel
        np.ascontiguousarray(group_indices),
        hazards[time_indices, group_indices],
        entered[time_indices, group_indices],
    )


@compile_subroutine
def _compute_deviance(observed: FloatArray, expected: FloatArray, variances: FloatArray) -> float:
    """Return the Poisson deviance of weighted counts, each scaled by its mean over its variance."""
    deviance = 0.0
    for group in range(len(observed)):
        if expected[group] > 0 and variances[group] > 0:
            term = expected[group] - observed[group]
            if observed[group] > 0:
                term += observed[group] * math.log(observed[group] / expected[group])
            deviance += 2 * term * expected[group] / variances[group]
    return deviance


@compile_kernel(VECTOR, VECTOR, VECTOR)
def _compute_observed_deviance(
    observed: FloatArray, expected: FloatArray, variances: FloatArray
) -> float:
    return _compute_deviance(observed, expected, variances)


@compile_subroutine
def _draw_binomial(trial_count: float, probability: float) -> float:
    """Return a binomial draw in bounded time, whatever `trial_count` is."""
    rare_probability = min(probability, 1 - probability)
    variance = trial_count * probability * (1 - probability)
    count = 0.0
    if variance > MAX_EXACT_BINOMIAL_VARIANCE:
        noise = math.sqrt(variance) * np.random.standard_normal()  # noqa: NPY002
        count = min(max(np.rint(trial_count * rare_probability + noise), 0.0), trial_count)
    elif variance > 0:
        remainder = np.random.random()  # noqa: NPY002
        # Bernoulli's inequality shows most draws to be 0, without the power.
        if remainder > 1 - trial_count * rare_probability:
            mass = (1 - rare_probability) ** trial_count
            while remainder > mass > 0 and count < trial_count:
                remainder -= mass
                mass *= (trial_count - count) / (count + 1)
                mass *= rare_probability / (1 - rare_probability)
                count += 1
    return count if probability <= 0.5 else trial_count - count


@compile_kernel(VECTOR, VECTOR, VECTOR, INDICES, INDICES, VECTOR, VECTOR, FLOAT, INT)
def _count_exceedances(
    initial_at_risk: FloatArray,
    event_counts: FloatArray,
    weights: FloatArray,
    change_times: IntArray,
    change_groups: IntArray,
    censoring_hazards: FloatArray,
    entry_counts: FloatArray,
    statistic: float,
    seed: int,
) -> tuple[int, int]:
    """Return the number of resamples with a deviance of at least `statistic`, and of all."""
    np.random.seed(seed)  # noqa: NPY002  (Numba's generator, which is local to the thread)
    group_count, exceedance_count = len(initial_at_risk), 0
    at_risk, observed = np.empty(group_count), np.empty(group_count)
    expected, variances = np.empty(group_count), np.empty(group_count)
    for resample_index in range(MAX_RESAMPLES):
        total_at_risk, change_index = 0.0, 0
        for group in range(group_count):
            at_risk[group] = initial_at_risk[group]
            observed[group] = expected[group] = variances[group] = 0.0
            total_at_risk += at_risk[group]
        for time_index in range(len(event_counts)):
            event_count, weight = min(event_counts[time_index], total_at_risk), weights[time_index]
            weighted_hazard = weight * event_count / max(total_at_risk, 1.0)
            for group in range(group_count):
                expected[group] += at_risk[group] * weighted_hazard
                variances[group] += at_risk[group] * weighted_hazard * weight
            for _ in range(int(event_count)):
                position, group = np.random.random() * total_at_risk, 0  # noqa: NPY002
                while position >= at_risk[group] and group < group_count - 1:
                    position -= at_risk[group]
                    group += 1
                at_risk[group] -= 1
                total_at_risk -= 1
                observed[group] += weight
            while change_times[change_index] == time_index:
                group = change_groups[change_index]
                change = entry_counts[change_index] - _draw_binomial(
                    at_risk[group], censoring_hazards[change_index]
                )
                at_risk[group] += change
                total_at_risk += change
                change_index += 1
        exceedance_count += _compute_deviance(observed, expected, variances) >= statistic
        if exceedance_count == MAX_EXCEEDANCES:
            return exceedance_count, resample_index + 1
    return exceedance_count, MAX_RESAMPLES
