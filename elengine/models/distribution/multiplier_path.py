"""Confidence limits from one large right-censored or uncensored sample, without iteration.

For a multiplier κ, one backward pass gives the maximum under a constraint on Σ z·p: the masses are
proportional to d/(ν + κ(z − z_last)), where ν grows at each censoring by its weight over the later
mass. The pass takes all Chebyshev nodes of a range of κ at once. It yields the parameter θ and the
Lagrange multiplier λ, and integrating dW = −2λ dθ gives W.
"""

import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.polynomial import chebyshev

from elengine.core.arrays import FloatArray
from elengine.core.jit import FLOAT, VECTOR, compile_kernel
from elengine.inference.inversion import find_confidence_interval
from elengine.models.distribution.support import Support
from elengine.solvers.likelihood import LIKELIHOOD_TYPE, Likelihood

# With fewer points the series seldom converges, and the general solver is quick.
MIN_POINT_COUNT = 1_000
# The second is for skewed values, where the path is far from a straight line.
NODE_COUNTS = (16, 48)
# The range of κ, as a multiple of its value at a Wald limit.
RANGE_FACTOR = 1.4
# The largest of the last two Chebyshev coefficients, relative to the largest of all.
SERIES_TOLERANCE = 1e-9


@dataclass(frozen=True)
class _ChebyshevGrid:
    """Nodes in [−1, 1], and linear maps of the values at them."""

    nodes: FloatArray
    to_series: FloatArray
    to_derivative_values: FloatArray
    to_integral_series: FloatArray  # of the integral from 0


def find_path_distances(
    support: Support, centered_values: FloatArray, critical_value: float
) -> tuple[float, float] | None:
    """Return both limits of `centered_values` @ masses, whose estimate is 0.

    Return None if they need the general solver: with delayed entry, interval censoring or several
    samples, if an optional point would take mass, or if a series does not converge.
    """
    likelihood, masses = support.likelihood, support.masses
    if (
        len(masses) < MIN_POINT_COUNT
        or len(likelihood.block_offsets) > 2
        or support.interval_starts is not None
        or len(likelihood.span_weights)
        or likelihood.tail_weights.min() < 0
        or not masses[-1] > 0
    ):
        return None
    variance, covariance = _compute_greenwood_sums(likelihood, masses, centered_values)
    if not 0 < variance < math.inf:
        return None
    max_multiplier = RANGE_FACTOR * math.sqrt(critical_value) / math.sqrt(variance)
    last_weight = likelihood.exact_weights[-1] + likelihood.tail_weights[-1]
    for grid in map(_build_grid, NODE_COUNTS):
        multipliers = -max_multiplier * grid.nodes
        # Any scale would do. This one keeps the total mass near 1, and so λ near κ.
        last_divisors = last_weight / masses[-1] * (1 + covariance * multipliers)
        total_masses, moments, min_divisors = _run_backward_pass(
            likelihood, centered_values, multipliers, last_divisors
        )
        if not min_divisors.min() > 0:  # a pole, or an optional point with mass
            return None
        distances = moments / total_masses
        slopes = -2 * multipliers * total_masses * (grid.to_derivative_values @ distances)
        distance_series = grid.to_series @ distances
        statistic_series = grid.to_integral_series @ slopes
        if _is_converged(distance_series) and _is_converged(statistic_series):
            return _solve_series(distance_series, statistic_series, critical_value)
    return None


@cache
def _build_grid(node_count: int) -> _ChebyshevGrid:
    nodes = chebyshev.chebpts1(node_count)
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, node_count - 1))
    to_derivative_values = chebyshev.chebval(nodes, chebyshev.chebder(to_series)).T
    return _ChebyshevGrid(nodes, to_series, to_derivative_values, chebyshev.chebint(to_series))


def _solve_series(
    distance_series: FloatArray, statistic_series: FloatArray, critical_value: float
) -> tuple[float, float] | None:
    """Return the two distances at which W is `critical_value`, or None if one is out of range."""
    compute_statistic = partial(_evaluate_series, statistic_series)
    if min(compute_statistic(-1.0), compute_statistic(1.0)) <= critical_value:
        return None
    lower, upper = find_confidence_interval(
        compute_statistic,
        0.0,
        1 / (RANGE_FACTOR * math.sqrt(critical_value)),
        critical_value,
        (-1.0, 1.0),
    )
    assert lower is not None
    assert upper is not None
    return _evaluate_series(distance_series, lower), _evaluate_series(distance_series, upper)


@compile_kernel(VECTOR, FLOAT)
def _evaluate_series(coefficients: FloatArray, position: float) -> float:
    """Return the Chebyshev series at `position`, by Clenshaw's recurrence."""
    current = previous = 0.0
    for degree in range(len(coefficients) - 1, 0, -1):
        current, previous = coefficients[degree] + 2 * position * current - previous, current
    return float(coefficients[0] + position * current - previous)


def _is_converged(coefficients: FloatArray) -> bool:
    magnitudes = np.abs(coefficients).tolist()
    return bool(max(magnitudes[-2:]) <= SERIES_TOLERANCE * max(magnitudes))


@compile_kernel(LIKELIHOOD_TYPE, VECTOR, VECTOR)
def _compute_greenwood_sums(
    likelihood: Likelihood, masses: FloatArray, values: FloatArray
) -> tuple[float, float]:
    """Return the variance of `values` @ `masses`, and its covariance with log `masses[-1]`."""
    variance = covariance = later_mass = later_moment = later_weight = 0.0
    for point in range(len(masses) - 1, -1, -1):
        weight = likelihood.exact_weights[point]
        if later_weight > 0:
            deviation = later_moment - later_mass * values[point]
            term = deviation * weight / (later_weight * (later_weight + weight))
            variance, covariance = variance + deviation * term, covariance + term
        later_mass += masses[point]
        later_moment += masses[point] * values[point]
        later_weight += weight + likelihood.tail_weights[point]
    return variance, covariance


@compile_kernel(LIKELIHOOD_TYPE, VECTOR, VECTOR, VECTOR)
def _run_backward_pass(
    likelihood: Likelihood, values: FloatArray, multipliers: FloatArray, last_divisors: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the total mass, Σ `values`·mass and the least divisor for each of `multipliers`."""
    last_point, node_count = len(values) - 1, len(multipliers)
    last_value = values[last_point]
    last_weight = likelihood.exact_weights[last_point] + likelihood.tail_weights[last_point]
    offsets, min_divisors = last_divisors.copy(), last_divisors.copy()
    total_masses, moments = np.empty(node_count), np.empty(node_count)
    for node in range(node_count):
        total_masses[node] = last_weight / last_divisors[node]
        moments[node] = total_masses[node] * last_value
    for point in range(last_point - 1, -1, -1):
        weight, tail_weight = likelihood.exact_weights[point], likelihood.tail_weights[point]
        value = values[point]
        for node in range(node_count):
            divisor = offsets[node] + multipliers[node] * (value - last_value)
            mass = weight / divisor
            min_divisors[node] = divisor if divisor < min_divisors[node] else min_divisors[node]
            moments[node] += mass * value
            total_masses[node] += mass
            offsets[node] += tail_weight / total_masses[node]
    return total_masses, moments, min_divisors
