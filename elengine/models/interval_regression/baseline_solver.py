"""Maximisation over the baseline levels at fixed coefficients, by support reduction."""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.jit import FLOAT, INDICES, MASK, OUT_MASK, OUT_VECTOR, VECTOR, compile_kernel
from elengine.models.interval_regression.block_system import BlockSystem, multiply_hessian
from elengine.models.interval_regression.layout import LevelLayout
from elengine.models.interval_regression.row_terms import LikelihoodTerms, RowLikelihood
from elengine.solvers.newton_raphson import (
    MAX_HALVINGS,
    MAX_STEP_LENGTH,
    PLATEAU_TOLERANCE,
    ROUNDING_TOLERANCE,
)

MAX_ITERATIONS = 200
# A gap of 0 opens if the likelihood's derivative in it exceeds this.
ADMISSION_THRESHOLD = 1e-9
# The relative residual of an iteratively solved Newton step.
STEP_TOLERANCE = 1e-4


@dataclass(frozen=True)
class BaselineSolution:
    """The log likelihood `value` and its derivatives at `levels`."""

    levels: FloatArray
    value: float
    terms: LikelihoodTerms


@dataclass(frozen=True)
class _NewtonStep:
    level_changes: FloatArray
    gap_changes: FloatArray
    # Gradient × step before any positive gap is closed; it is 0 only at the maximum.
    decrement: float


def maximize_baseline(
    likelihood: RowLikelihood, levels: FloatArray, tolerance: float
) -> BaselineSolution | None:
    """Ascend from `levels` until the Newton decrement is below `tolerance`; None on failure."""
    layout, solution = (
        likelihood.layout,
        BaselineSolution(levels, *likelihood.compute_terms(levels)),
    )
    previous_decrement = math.inf
    for _ in range(MAX_ITERATIONS if math.isfinite(solution.value) else 0):
        gaps = layout.compute_gaps(solution.levels)
        step = _compute_newton_step(layout, solution.terms, gaps)
        rounding_error = ROUNDING_TOLERANCE * (1 + abs(solution.value))
        is_plateau = step.decrement < max(PLATEAU_TOLERANCE, rounding_error)
        if step.decrement < tolerance or (is_plateau and step.decrement >= previous_decrement):
            return solution
        max_length = MAX_STEP_LENGTH + np.abs(solution.levels[~layout.is_infinite]).max()
        fraction = max_length / max(np.abs(step.level_changes).max(), max_length)
        for _ in range(MAX_HALVINGS):
            levels = move_levels(
                layout,
                solution.levels,
                fraction * step.level_changes,
                fraction * step.gap_changes,
                layout.is_required,
            )
            value, terms = likelihood.compute_terms(levels)
            if value >= solution.value - 10 * rounding_error:
                break
            fraction /= 2
        else:
            return solution if is_plateau else None
        solution, previous_decrement = BaselineSolution(levels, value, terms), step.decrement
    return None


def move_levels(
    layout: LevelLayout,
    levels: FloatArray,
    level_changes: FloatArray,
    gap_changes: FloatArray,
    stays_positive: BoolArray,
) -> FloatArray:
    """Return `levels` + `level_changes`, to first order and still monotone.

    A shrinking gap g in `stays_positive` becomes g/(1 − Δg/g), which is exact for a logarithm.
    """
    new_levels = levels.copy()
    _move_levels(
        layout.stratum_offsets, levels, level_changes, gap_changes, stays_positive, new_levels
    )
    return new_levels


def _compute_newton_step(
    layout: LevelLayout, terms: LikelihoodTerms, gaps: FloatArray
) -> _NewtonStep:
    """Return an ascent step that opens at most one gap in each block, and keeps all gaps ≥ 0."""
    is_positive = (gaps > 0) | layout.is_required
    is_open, gradient = is_positive.copy(), terms.level_gradient
    _admit_gaps(
        gradient, terms.level_curvatures + terms.level_couplings, ADMISSION_THRESHOLD, is_open
    )
    for _ in range(len(layout)):  # each pass but the last closes a gap
        changes = _solve_levels(BlockSystem(layout, terms, is_open), gradient)
        gap_changes = layout.compute_gaps(changes)
        if not (is_rejected := ~is_positive & (gap_changes < 0)).any():
            break
        is_open &= ~is_rejected
    decrement = float(gradient @ changes)
    model = _QuadraticModel(layout, terms, gaps)
    if model.find_negative_gaps(gap_changes).any():
        changes, gap_changes = model.find_feasible_step(is_open, gap_changes)
    return _NewtonStep(changes, gap_changes, decrement)


@dataclass(frozen=True)
class _QuadraticModel:
    """The second-order expansion of the log likelihood in the levels, a sum over the strata.

    A step is the pair (level changes, gap changes).
    """

    layout: LevelLayout
    terms: LikelihoodTerms
    gaps: FloatArray

    def find_negative_gaps(self, gap_changes: FloatArray) -> BoolArray:
        return np.asarray(~self.layout.is_required & (self.gaps + gap_changes < 0))

    def find_feasible_step(
        self, is_open: BoolArray, newton_gap_changes: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return an ascent step that closes enough of the gaps `is_open` to keep all gaps ≥ 0.

        Closing all the negative gaps at once takes few solves, but may lower a stratum's term.
        Such a stratum starts again, and closes one gap at a time.
        """
        stays_open, gap_changes = is_open.copy(), newton_gap_changes
        for _ in range(len(self.layout)):  # each pass closes a gap
            stays_open &= ~self.find_negative_gaps(gap_changes)
            changes, gap_changes = self._maximize_over(stays_open)
            if not self.find_negative_gaps(gap_changes).any():
                break
        gains = (self.terms.level_gradient - self._multiply_hessian(changes) / 2) * changes
        is_ascent = self._reduce_by_stratum(np.add, gains) > 0
        if (is_ascent | (stays_open == is_open)).all():
            return changes, gap_changes
        return self._close_blocking_gaps(
            np.where(is_ascent, stays_open, is_open), np.where(is_ascent, gap_changes, 0.0)
        )

    def _close_blocking_gaps(
        self, is_open: BoolArray, feasible_changes: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the step of the active-set method from the gap changes `feasible_changes`.

        In each pass, each stratum moves toward its maximum until a gap reaches 0, and closes it.
        """
        for _ in range(len(self.layout)):
            changes, gap_changes = self._maximize_over(is_open)
            if not (is_negative := self.find_negative_gaps(gap_changes)).any():
                break
            direction = gap_changes - feasible_changes
            fractions = np.where(is_negative, (self.gaps + feasible_changes) / -direction, 1.0)
            min_fractions = self._reduce_by_stratum(np.minimum, fractions)
            feasible_changes = np.maximum(feasible_changes + min_fractions * direction, -self.gaps)
            is_open = is_open & ~(is_negative & (fractions == min_fractions))
        return changes, gap_changes

    def _maximize_over(self, is_open: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Return the best step among those that set each gap that is not `is_open` to 0."""
        system = BlockSystem(self.layout, self.terms, is_open)
        changes = np.cumsum(np.where(is_open, 0.0, -self.gaps))
        changes -= changes[system.first_levels][system.blocks]
        gradient = self.terms.level_gradient - self._multiply_hessian(changes)
        changes += _solve_levels(system, gradient)
        return changes, np.where(is_open, self.layout.compute_gaps(changes), -self.gaps)

    def _multiply_hessian(self, vector: FloatArray) -> FloatArray:
        edges = self.layout.starts, self.layout.stops, self.terms.couplings
        return multiply_hessian(self.terms.level_curvatures, *edges, vector[:, None])[:, 0]

    def _reduce_by_stratum(self, operation: np.ufunc, values: FloatArray) -> FloatArray:
        """Return, for each level, the reduction by `operation` of its stratum's `values`."""
        offsets = self.layout.stratum_offsets
        return np.repeat(operation.reduceat(values, offsets[:-1]), np.diff(offsets))


def _solve_levels(system: BlockSystem, gradient: FloatArray) -> FloatArray:
    return system.solve(system.sum_levels(gradient)[:, None], STEP_TOLERANCE)[:, 0][system.blocks]


@compile_kernel(VECTOR, VECTOR, FLOAT, OUT_MASK)
def _admit_gaps(
    gradient: FloatArray, diagonal: FloatArray, threshold: float, is_open: BoolArray
) -> None:
    """Open the gap with the largest derivative in each block, if that exceeds `threshold`.

    The block's total gradient is first removed in proportion to the Hessian's `diagonal`.
    """
    stop, gradient_sum, diagonal_sum = len(is_open), 0.0, 0.0
    for start in range(len(is_open) - 1, -1, -1):
        gradient_sum += gradient[start]
        diagonal_sum += diagonal[start]
        if not is_open[start]:
            continue
        shift = gradient_sum / diagonal_sum if diagonal_sum > 0 else 0.0
        best_gap, max_derivative, derivative = start, threshold, 0.0
        for gap in range(stop - 1, start, -1):
            derivative += gradient[gap] - shift * diagonal[gap]
            if derivative > max_derivative:
                best_gap, max_derivative = gap, derivative
        is_open[best_gap] = True
        stop, gradient_sum, diagonal_sum = start, 0.0, 0.0


@compile_kernel(INDICES, VECTOR, VECTOR, VECTOR, MASK, OUT_VECTOR)
def _move_levels(
    stratum_offsets: IntArray,
    levels: FloatArray,
    level_changes: FloatArray,
    gap_changes: FloatArray,
    stays_positive: BoolArray,
    new_levels: FloatArray,
) -> None:
    """Sum the new gaps of each stratum, with its middle level moved exactly."""
    for stratum in range(len(stratum_offsets) - 1):
        start, stop = stratum_offsets[stratum] + 1, stratum_offsets[stratum + 1] - 1
        if start == stop:
            continue
        new_levels[start] = 0.0
        for index in range(start + 1, stop):
            gap, change = levels[index] - levels[index - 1], gap_changes[index]
            if change < 0 and stays_positive[index]:
                gap *= gap / (gap - change)
            else:
                gap = max(gap + change, 0.0)
            new_levels[index] = new_levels[index - 1] + gap
        middle = (start + stop) // 2
        shift = levels[middle] + level_changes[middle] - new_levels[middle]
        for index in range(start, stop):
            new_levels[index] += shift
