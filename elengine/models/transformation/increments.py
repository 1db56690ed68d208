"""The increments of H = log L: its value at a stratum's first jump, and its differences after."""

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray
from elengine.core.jit import MASK, OUT_VECTOR, VECTOR, compile_kernel
from elengine.models.transformation.risk_sets import BaselineJumps


def to_increments(log_baseline: FloatArray, is_stratum_start: BoolArray) -> FloatArray:
    """Return H at each stratum's first jump, and its differences at the others."""
    increments = log_baseline.copy()
    increments[1:] -= np.where(is_stratum_start[1:], 0, log_baseline[:-1])
    return increments


def update_increments(
    increments: FloatArray, baseline_change: FloatArray, jumps: BaselineJumps
) -> FloatArray:
    """Return `increments` after H changes by `baseline_change`.

    An increment that shrinks does so harmonically, so it stays positive.
    """
    new_increments = increments.copy()
    _add_changes(jumps.is_stratum_start, jumps.event_counts, baseline_change, new_increments)
    return new_increments


@compile_kernel(MASK, VECTOR, VECTOR, OUT_VECTOR)
def _add_changes(
    is_stratum_start: BoolArray,
    event_counts: FloatArray,
    baseline_change: FloatArray,
    increments: FloatArray,
) -> None:
    """Update `increments` in place.

    Harmonic shrinkage leaves an excess over the requested change, which would raise every later H.
    So the stratum's mean excess is subtracted from its first value.
    """
    start, excess, excess_sum, event_count = 0, 0.0, 0.0, 0.0
    for jump in range(len(increments)):
        if is_stratum_start[jump]:
            start, excess, excess_sum, event_count = jump, 0.0, 0.0, 0.0
            increments[jump] += baseline_change[jump]
        elif baseline_change[jump] < baseline_change[jump - 1]:
            shrinkage = baseline_change[jump - 1] - baseline_change[jump]
            excess += shrinkage * shrinkage / (increments[jump] + shrinkage)
            increments[jump] /= 1 + shrinkage / increments[jump]
        else:
            increments[jump] += baseline_change[jump] - baseline_change[jump - 1]
        excess_sum += event_counts[jump] * excess
        event_count += event_counts[jump]
        if jump + 1 == len(increments) or is_stratum_start[jump + 1]:
            increments[start] -= excess_sum / event_count


def compute_jump_fractions(
    increments: FloatArray, is_stratum_start: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return each jump's fraction of L, 1 − exp(−increment), and the derivative of its log."""
    log_ratios = np.where(is_stratum_start, np.inf, increments)
    jump_fractions = -np.expm1(-log_ratios)
    return jump_fractions, np.exp(-log_ratios) / jump_fractions


def to_baseline_derivatives(derivatives: FloatArray) -> FloatArray:
    """Convert `derivatives` in the increments of H to derivatives in H."""
    baseline_derivatives = derivatives.copy()
    baseline_derivatives[:-1] -= derivatives[1:]
    return baseline_derivatives
