"""Empirical-likelihood limits of a cumulative incidence curve, on observed support.

For F at one time, a multiplier κ gives the constrained maximum in one backward pass. The masses are
d₁/(ν + κ) and d₂/ν, where ν changes only at a censoring or entry, by its weight over the later
mass. The event times between two such changes form a *segment*, which the pass takes in one step.
"""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray, compute_prefix_sums
from elengine.core.errors import NotConverged
from elengine.core.jit import FLOAT, INDICES, MATRIX, VECTOR, compile_kernel, compile_subroutine
from elengine.models.incidence.aalen_johansen import CumulativeIncidence

# A longer curve is solved at INITIAL_POINT_COUNT points. A gap is then bisected while its ends
# differ by over MAX_RATIO_GAP in (limit − F)/σ, up to MAX_SOLVED_POINTS.
MAX_EXACT_POINTS, INITIAL_POINT_COUNT, MAX_SOLVED_POINTS, MAX_RATIO_GAP = 200, 33, 1_000, 0.02
# With over LONG_CURVE_POINTS that ratio hardly varies except at the ends, so fewer points suffice.
LONG_CURVE_POINTS, LONG_CURVE_POINT_COUNT = 10_000, 9
# The error of a limit after the last linear correction, relative to its distance from 0 and 1; and
# the largest error in √W, relative to its target, that the correction may remove.
LIMIT_TOLERANCE, MAX_ROOT_ERROR = 5e-8, 0.02
MAX_STEPS, SECANT_STEPS = 200, 8
# Bounds that keep the arithmetic finite where F is 1.
MIN_HALF_WIDTH, MAX_MULTIPLIER = 1e-100, 1e100
# Within this distance of 1, the series of `_compute_log` is exact to 1e-12 of the logarithm.
MAX_SERIES_DEVIATION = 0.03
# The pass rescales its masses when they are this far from their estimates, to stay in that range.
MAX_SCALE_DEVIATION = 0.01


@dataclass(frozen=True)
class IncidenceLimits:
    lower: FloatArray
    upper: FloatArray
    is_interpolated: BoolArray


class LimitSolver:
    """Solves the limits of `incidence` at its *points*, the times of an event of its cause."""

    def __init__(self, incidence: CumulativeIncidence) -> None:
        self._incidence, self.time_indices = incidence, np.flatnonzero(incidence.event_counts > 0)
        self._segments, self._starts = _build_segments(incidence)
        self._count_sums = [
            compute_prefix_sums(counts)
            for counts in (incidence.event_counts, incidence.other_counts)
        ]

    def solve_points(
        self, points: IntArray, critical_values: FloatArray, side: float, magnitudes: FloatArray
    ) -> FloatArray:
        """Return a row for each of `points`: its limit on `side`, and |κ|, from `magnitudes`."""
        incidence, indices = self._incidence, self.time_indices[points]
        last_segments = self._starts.searchsorted(indices, "right") - 1
        columns: list[FloatArray] = [
            sums[indices + 1] - sums[self._starts[last_segments]] for sums in self._count_sums
        ]
        columns += [
            incidence.survival[indices],
            incidence.values[indices],
            np.sqrt(critical_values),
        ]
        targets = np.array(columns).T.copy()
        solutions = _solve_limits(self._segments, last_segments, targets, magnitudes, side)
        if np.isnan(solutions).any():
            raise NotConverged(
                "secant solver of the incidence curve's limits",
                iteration_count=MAX_STEPS,
                tolerance=LIMIT_TOLERANCE,
            )
        return solutions


def compute_incidence_limits(
    incidence: CumulativeIncidence,
    critical_values: FloatArray,
    model_std_errors: FloatArray,
    max_exact_points: int = MAX_EXACT_POINTS,
) -> IncidenceLimits:
    """Return the limits at each time of an event of the cause of `incidence`.

    `critical_values` of W and `model_std_errors` have one entry for each such time.
    """
    count = len(critical_values)
    if count == 0:
        return IncidenceLimits(np.zeros(0), np.zeros(0), np.zeros(0, bool))
    solver, all_points = LimitSolver(incidence), np.arange(count, dtype=float)
    estimates = incidence.values[solver.time_indices]
    half_widths = np.maximum(np.sqrt(critical_values) * model_std_errors, MIN_HALF_WIDTH)
    wald_multipliers, limits, solved_counts = (
        critical_values / half_widths,
        [],
        np.zeros(count, int),
    )
    for side in (-1.0, 1.0):
        solved, pending = np.zeros(0, np.int64), _list_initial_points(count, max_exact_points)
        solutions: FloatArray = np.zeros((0, 2))
        magnitudes = wald_multipliers[pending]
        while len(pending) and len(solved) < MAX_SOLVED_POINTS:
            new_solutions = solver.solve_points(pending, critical_values[pending], side, magnitudes)
            solved = np.concatenate([solved, pending])
            order = solved.argsort()
            solved, solutions = solved[order], np.concatenate([solutions, new_solutions])[order]
            # In half-widths, of about 2σ, so that the bisection does not depend on the confidence.
            ratios = (solutions[:, 0] - estimates[solved]) / half_widths[solved]
            is_bisected = (np.diff(solved) > 1) & (2 * np.abs(np.diff(ratios)) > MAX_RATIO_GAP)
            pending = ((solved[:-1] + solved[1:]) // 2)[is_bisected]
            corrections = np.interp(pending, solved, solutions[:, 1] / wald_multipliers[solved])
            magnitudes = corrections * wald_multipliers[pending]
        side_limits = estimates + half_widths * np.interp(all_points, solved, ratios)
        side_limits[solved] = solutions[:, 0]
        limits.append(side_limits.clip(0.0, 1.0))
        solved_counts[solved] += 1
    return IncidenceLimits(limits[0], limits[1], solved_counts < len(limits))


def _list_initial_points(count: int, max_exact_points: int) -> IntArray:
    if count <= max_exact_points:
        return np.arange(count)
    point_count = LONG_CURVE_POINT_COUNT if count > LONG_CURVE_POINTS else INITIAL_POINT_COUNT
    # The last point may have σ = 0, so no gap ends there.
    return np.append(np.linspace(0, count - 2, point_count).round().astype(np.int64), count - 1)


def _build_segments(incidence: CumulativeIncidence) -> tuple[FloatArray, IntArray]:
    """Return a row for each segment, and the index of its first event time.

    The columns are d₁, d₂, the net censoring before the segment, the reciprocals of the estimates
    of ν and of survival at its start, and the survivors of the previous segment.
    """
    at_risk = incidence.table.at_risk_counts
    net_censored = np.append(0.0, at_risk - incidence.table.event_counts)[:-1] - at_risk
    starts = np.flatnonzero(net_censored)
    survival = incidence.survival_before[starts]
    columns = [
        np.add.reduceat(incidence.event_counts, starts),
        np.add.reduceat(incidence.other_counts, starts),
        net_censored[starts],
        survival / at_risk[starts],
        1 / survival,
        (at_risk + net_censored)[starts],
    ]
    return np.column_stack(columns), starts


@compile_subroutine
def _compute_log(value: float) -> float:
    """Return log(value), by a series without a division if `value` is near 1."""
    deviation = value - 1
    if abs(deviation) > MAX_SERIES_DEVIATION:
        return math.log(value)
    square = deviation * deviation
    odd_terms = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7)))
    even_terms = 1 / 2 + square * (1 / 4 + square * (1 / 6 + square * (1 / 8)))
    return deviation * odd_terms - square * even_terms


@compile_subroutine
def _run_backward_pass(
    segments: FloatArray, last_segment: int, target: FloatArray, multiplier: float
) -> tuple[float, float, float]:
    """Return W, F and the Lagrange multiplier at κ = `multiplier`. W is infinite if infeasible."""
    event_count, other_count, total_mass = target[0], target[1], target[2]
    divisor = 1 / segments[last_segment, 3]
    if total_mass == 0 and multiplier > 0:
        # Nobody survives. The optional tail point takes mass once ν has fallen to 0.
        total_mass = max(multiplier - divisor, 0.0) / divisor**2
        divisor = max(divisor - multiplier, 0.0)
    event_mass = half_statistic = 0.0
    for segment in range(last_segment, -1, -1):
        if segment < last_segment:
            event_count, other_count = segments[segment, 0], segments[segment, 1]
        event_divisor, other_divisor = divisor + multiplier, divisor
        if min(event_divisor, other_divisor) <= 0:
            event_divisor = event_divisor if event_count > 0 else 1.0
            other_divisor = other_divisor if other_count > 0 else 1.0
            if min(event_divisor, other_divisor) <= 0:
                return math.inf, 0.0, 0.0
        mass = event_count / event_divisor
        event_mass += mass
        total_mass += mass + other_count / other_divisor
        divisor += segments[segment, 2] / total_mass
        scale = total_mass * segments[segment, 4]
        log_scale = _compute_log(scale)
        half_statistic += (
            event_count * _compute_log(event_divisor * segments[segment, 3])
            + other_count * _compute_log(other_divisor * segments[segment, 3])
            - segments[segment, 2] * log_scale
        )
        if abs(log_scale) > MAX_SCALE_DEVIATION:
            total_mass, event_mass = total_mass / scale, event_mass / scale
            divisor, multiplier = divisor * scale, multiplier * scale
            half_statistic += segments[segment, 5] * log_scale
    return max(2 * half_statistic, 0.0), event_mass / total_mass, multiplier * total_mass


@compile_subroutine
def _solve_limit(
    segments: FloatArray, last_segment: int, target: FloatArray, magnitude: float, side: float
) -> tuple[float, float]:
    """Return one limit and its |κ|, by a bracketed secant method from |κ| = `magnitude`."""
    estimate, target_root = target[3], target[4]
    magnitude = min(magnitude, 0.9 / segments[last_segment, 3])
    lower, upper, previous, previous_root, inner_limit = 0.0, math.inf, 0.0, 0.0, estimate
    for step in range(MAX_STEPS):
        statistic, value, lagrange = _run_backward_pass(
            segments, last_segment, target, -side * magnitude
        )
        root, proposal = math.sqrt(statistic), math.nan
        if 0 < statistic < math.inf:
            error = target_root - root
            # W's departure from a quadratic may cancel; the limit's relative distance does not.
            margin = min(value, 1 - value)
            nonlinearity = abs((estimate - value) * lagrange / statistic - 1)
            nonlinearity += abs(estimate - value) / margin
            is_accurate = error**2 * nonlinearity <= LIMIT_TOLERANCE * margin * abs(lagrange)
            if is_accurate and abs(error) <= MAX_ROOT_ERROR * target_root:
                return value - error * root / lagrange, magnitude * target_root / root
            if step < SECANT_STEPS or step % 2:
                proposal = magnitude + error * (magnitude - previous) / (root - previous_root)
            previous, previous_root = magnitude, root
        if root < target_root:
            lower, inner_limit = magnitude, value
        else:
            upper = magnitude
        if not lower < proposal < min(upper, 1e3 * magnitude):
            proposal = (lower + upper) / 2 if upper < math.inf else 4 * magnitude
        if not lower < proposal < upper or proposal > MAX_MULTIPLIER:  # F is at its bound
            return inner_limit, magnitude
        magnitude = proposal
    return math.nan, math.nan


@compile_kernel(MATRIX, INDICES, MATRIX, VECTOR, FLOAT, reassociate=True)
def _solve_limits(
    segments: FloatArray,
    last_segments: IntArray,
    targets: FloatArray,
    magnitudes: FloatArray,
    side: float,
) -> FloatArray:
    """Return the limit on `side` and its |κ| for each row of `targets`; NaN if not converged.

    A row has d₁ and d₂ of its last segment up to its time, then survival, F and √W at the limit.
    """
    solutions = np.empty((len(targets), 2))
    for point in range(len(targets)):
        solutions[point, 0], solutions[point, 1] = _solve_limit(
            segments, last_segments[point], targets[point], magnitudes[point], side
        )
    return solutions
