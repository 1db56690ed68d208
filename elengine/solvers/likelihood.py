"""The likelihood of a censored sample, as a function of the masses on ordered points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray, sum_by_index
from elengine.core.jit import (
    INT,
    MASK,
    OUT_INDICES,
    OUT_VECTOR,
    VECTOR,
    build_record_type,
    compile_kernel,
    compile_subroutine,
)
from elengine.core.products import sum_weighted_logs

# A lower bound on divisors, so that a point with no weight or mass adds 0 without a branch.
MIN_MASS = 1e-300
EMPTY_INDICES, EMPTY_WEIGHTS = np.zeros(0, np.int64), np.zeros(0)


class Likelihood(NamedTuple):
    """The weights of a log likelihood ℓ in the point masses p.

    ℓ = Σ exact_weights·log p + Σ tail_weights·log(tail mass) + Σ span_weights·log(span mass), where
    a point's tail mass includes its own.

    Right censoring adds to `tail_weights`, and delayed entry subtracts from it. A span covers
    points start … stop − 1. A point with no exact weight is *optional*: its mass may be zero.
    `block_offsets` holds the boundaries of independent samples, whose masses each sum to 1.
    """

    exact_weights: FloatArray
    tail_weights: FloatArray
    block_offsets: IntArray
    span_starts: IntArray = EMPTY_INDICES
    span_stops: IntArray = EMPTY_INDICES
    span_weights: FloatArray = EMPTY_WEIGHTS


LIKELIHOOD_TYPE = build_record_type(
    Likelihood, OUT_VECTOR, OUT_VECTOR, OUT_INDICES, OUT_INDICES, OUT_INDICES, OUT_VECTOR
)


def build_one_sample_likelihood(exact_weights: FloatArray, tail_weights: FloatArray) -> Likelihood:
    return Likelihood(exact_weights, tail_weights, np.array([0, len(exact_weights)]))


def stack_likelihoods(samples: Sequence[Likelihood]) -> Likelihood:
    """Concatenate the likelihoods of independent `samples` that have no spans."""
    return Likelihood(
        np.concatenate([sample.exact_weights for sample in samples]),
        np.concatenate([sample.tail_weights for sample in samples]),
        np.cumsum([0, *(len(sample.exact_weights) for sample in samples)]),
    )


def add_spans(
    base: Likelihood, starts: IntArray, stops: IntArray, weights: FloatArray
) -> Likelihood:
    """Return the one-sample likelihood `base` plus spans, each as its simplest equivalent term."""
    point_count = len(base.exact_weights)
    if point_count * point_count <= 4 * len(starts):  # few points: merge duplicate spans
        totals = sum_by_index(starts * point_count + stops - 1, weights, point_count * point_count)
        span_codes = totals.nonzero()[0]
        starts, stops, weights = (
            span_codes // point_count,
            span_codes % point_count + 1,
            totals[span_codes],
        )
    is_single_point, is_tail = stops - starts == 1, stops == point_count
    interior_spans = (~is_single_point & ~is_tail).nonzero()[0]
    return Likelihood(
        base.exact_weights + sum_by_index(starts, weights * is_single_point, point_count),
        base.tail_weights
        + sum_by_index(starts, weights * (is_tail & ~is_single_point), point_count),
        base.block_offsets,
        starts[interior_spans],
        stops[interior_spans],
        weights[interior_spans],
    )


def restrict_likelihood(likelihood: Likelihood, is_active: BoolArray) -> Likelihood:
    """Return `likelihood` with mass allowed only where `is_active` is true."""
    exact_weights, tail_weights, active_prefix_counts = _restrict_weights(likelihood, is_active)
    base = Likelihood(exact_weights, tail_weights, active_prefix_counts[likelihood.block_offsets])
    if len(likelihood.span_starts) == 0:
        return base
    starts, stops = (
        active_prefix_counts[likelihood.span_starts],
        active_prefix_counts[likelihood.span_stops],
    )
    return add_spans(base, starts, stops, likelihood.span_weights)


@compile_kernel(LIKELIHOOD_TYPE, MASK)
def _restrict_weights(
    likelihood: Likelihood, is_active: BoolArray
) -> tuple[FloatArray, FloatArray, IntArray]:
    """Return the active points' exact and tail weights, and their count before each point."""
    active_prefix_counts = np.zeros(len(is_active) + 1, np.int64)
    for point in range(len(is_active)):
        active_prefix_counts[point + 1] = active_prefix_counts[point] + is_active[point]
    exact_weights, tail_weights = (
        np.zeros(active_prefix_counts[-1] + 1),
        np.zeros(active_prefix_counts[-1] + 1),
    )
    for point in range(len(is_active)):
        exact_weights[active_prefix_counts[point]] += likelihood.exact_weights[point]
        tail_weights[active_prefix_counts[point]] += likelihood.tail_weights[point]
    for stop in likelihood.block_offsets[1:]:
        last_point = active_prefix_counts[stop] - 1  # the last point's tail is the point itself
        exact_weights[last_point] += tail_weights[last_point]
        tail_weights[last_point] = 0.0
    return exact_weights[:-1], tail_weights[:-1], active_prefix_counts


@compile_subroutine
def fill_tail_masses(block_offsets: IntArray, masses: FloatArray, tails: FloatArray) -> None:
    """Write to `tails` the mass from each point to the end of its sample.

    Summing from the right keeps small tails accurate.
    """
    for block in range(len(block_offsets) - 1):
        total = 0.0
        for point in range(block_offsets[block + 1] - 1, block_offsets[block] - 1, -1):
            total += masses[point]
            tails[point] = total


@compile_subroutine
def compute_log_likelihood_from_tails(
    likelihood: Likelihood, masses: FloatArray, tails: FloatArray
) -> float:
    span_masses = np.empty(len(likelihood.span_starts))
    for span in range(len(span_masses)):
        span_masses[span] = tails[likelihood.span_starts[span]] - tails[likelihood.span_stops[span]]
    total = sum_weighted_logs(likelihood.exact_weights, masses) + sum_weighted_logs(
        likelihood.tail_weights, tails
    )
    total += sum_weighted_logs(likelihood.span_weights, span_masses)
    for block in range(len(likelihood.block_offsets) - 1):
        # Rounding in the masses' total would otherwise count once for every row.
        start, stop = likelihood.block_offsets[block], likelihood.block_offsets[block + 1]
        weight = sum_values(likelihood.exact_weights[start:stop]) + sum_values(
            likelihood.tail_weights[start:stop]
        )
        total -= (weight + sum_values(likelihood.span_weights)) * math.log(tails[start])
    return total


@compile_kernel(VECTOR, reassociate=True)
def sum_values(values: FloatArray) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total


@compile_kernel(VECTOR, VECTOR, reassociate=True)
def compute_dot_product(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@compile_kernel(LIKELIHOOD_TYPE, INT, reassociate=True)
def compute_block_weight(likelihood: Likelihood, block: int) -> float:
    """Return the approximate observation count of sample `block`, the scale of its gradient."""
    start, stop = likelihood.block_offsets[block], likelihood.block_offsets[block + 1]
    weight = sum_values(likelihood.exact_weights[start:stop]) + sum_values(likelihood.span_weights)
    for tail_weight in likelihood.tail_weights[start:stop]:
        weight += max(tail_weight, 0.0)
    return weight


@compile_subroutine
def fill_censored_gradient(likelihood: Likelihood, tails: FloatArray, gradient: FloatArray) -> None:
    """Write to `gradient` ∂ℓ/∂p at each point, excluding the exact terms."""
    for point in range(len(gradient)):
        gradient[point] = likelihood.tail_weights[point] / max(tails[point], MIN_MASS)
    for span in range(len(likelihood.span_starts)):
        start, stop = likelihood.span_starts[span], likelihood.span_stops[span]
        span_gradient = likelihood.span_weights[span] / (tails[start] - tails[stop])
        gradient[start] += span_gradient
        gradient[stop] -= span_gradient
    for block in range(len(likelihood.block_offsets) - 1):
        total = 0.0
        for point in range(likelihood.block_offsets[block], likelihood.block_offsets[block + 1]):
            total += gradient[point]
            gradient[point] = total


@compile_kernel(LIKELIHOOD_TYPE, OUT_VECTOR)
def compute_log_likelihood(likelihood: Likelihood, masses: FloatArray) -> float:
    tails = np.empty(len(masses))
    fill_tail_masses(likelihood.block_offsets, masses, tails)
    return compute_log_likelihood_from_tails(likelihood, masses, tails)


@compile_kernel(LIKELIHOOD_TYPE, OUT_VECTOR)
def compute_gradient(likelihood: Likelihood, masses: FloatArray) -> FloatArray:
    """Return ∂ℓ/∂p at every point, including those with zero mass."""
    tails, gradient = np.empty(len(masses)), np.empty(len(masses))
    fill_tail_masses(likelihood.block_offsets, masses, tails)
    fill_censored_gradient(likelihood, tails, gradient)
    for point in range(len(masses)):
        gradient[point] += likelihood.exact_weights[point] / max(masses[point], MIN_MASS)
    return gradient
