"""Confidence limits by inverting a test."""

import math
from collections.abc import Callable

from elengine.core.errors import NotConverged

MAX_EVALUATIONS = 200
# On the scale of √W, which counts standard errors.
ROOT_TOLERANCE = 1e-9
# An outward step at most doubles the distance, so that the first crossing is not overshot.
MAX_GROWTH_FACTOR = 2.0
# A limit is treated as unbounded beyond this multiple of `initial_step`.
MAX_SEARCH_DISTANCE = 1e6


def find_confidence_limit(
    compute_statistic: Callable[[float], float],
    estimate: float,
    initial_step: float,
    critical_value: float,
    bound: float | None = None,
    tolerance: float = ROOT_TOLERANCE,
) -> float | None:
    """Return the first value outward from `estimate` whose statistic reaches `critical_value`.

    `initial_step` is the first guess at limit − estimate, and its sign selects the side. The
    statistic is 0 at the estimate, and may be infinite or discontinuous. If it stays below
    `critical_value`, return `bound`, the end of the parameter's range; None means unbounded. √W is
    nearly linear, so the secant method needs about five evaluations; bisection safeguards it.
    """
    target = math.sqrt(critical_value)
    max_distance = MAX_SEARCH_DISTANCE if bound is None else (bound - estimate) / initial_step
    bracket_lower, bracket_upper = 0.0, math.inf
    previous_distance, previous_residual = 0.0, -target
    distance = min(1.0, max_distance)
    for _ in range(MAX_EVALUATIONS):
        value = (
            bound
            if bound is not None and distance == max_distance
            else estimate + distance * initial_step
        )
        residual = math.sqrt(max(compute_statistic(value), 0.0)) - target
        if abs(residual) <= tolerance:
            return value
        bracket_lower, bracket_upper = (
            (distance, bracket_upper) if residual < 0 else (bracket_lower, distance)
        )
        if bracket_lower >= max_distance:
            return bound
        if bracket_upper - bracket_lower <= tolerance * bracket_lower or value == estimate:
            return estimate + bracket_lower * initial_step
        next_distance = _compute_secant_root(
            previous_distance, previous_residual, distance, residual
        )
        if bracket_upper == math.inf:
            max_next_distance = min(MAX_GROWTH_FACTOR * distance, max_distance)
            next_distance = (
                next_distance if distance < next_distance < max_next_distance else max_next_distance
            )
        elif (
            not bracket_lower < next_distance < bracket_upper
            or abs(residual) > abs(previous_residual) / 2
        ):
            next_distance = (bracket_lower + bracket_upper) / 2
        previous_distance, previous_residual, distance = distance, residual, next_distance
    raise NotConverged(
        "secant search for a confidence limit", iteration_count=MAX_EVALUATIONS, tolerance=tolerance
    )


def find_confidence_interval(
    compute_statistic: Callable[[float], float],
    estimate: float,
    std_error: float,
    critical_value: float,
    bounds: tuple[float | None, float | None] = (None, None),
) -> tuple[float | None, float | None]:
    """Return both confidence limits, starting the search from the Wald interval."""
    wald_half_width = math.sqrt(critical_value) * std_error
    return (
        find_confidence_limit(
            compute_statistic, estimate, -wald_half_width, critical_value, bounds[0]
        ),
        find_confidence_limit(
            compute_statistic, estimate, wald_half_width, critical_value, bounds[1]
        ),
    )


def _compute_secant_root(
    previous_distance: float, previous_residual: float, distance: float, residual: float
) -> float:
    if residual == previous_residual or math.isinf(residual) or math.isinf(previous_residual):
        return math.nan
    return distance - residual * (distance - previous_distance) / (residual - previous_residual)
