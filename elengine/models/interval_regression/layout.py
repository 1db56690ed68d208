"""The baseline levels of an interval-censored regression, and their initial values.

A stratum with m innermost intervals has the levels −∞ = H₀ < H₁ ≤ … < Hₘ = ∞ of the log cumulative
hazard or log odds. The strata's levels are concatenated. Gap j is level j minus level j − 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    group_indices_by_code,
    sum_by_index,
)
from elengine.core.jit import INDICES, OUT_MASK, compile_kernel
from elengine.core.samples import IntervalCensoredSample
from elengine.models.distribution.turnbull import find_innermost_intervals
from elengine.solvers.tridiagonal import compute_segmented_cumsum

INITIAL_EM_STEPS = 5


@dataclass(frozen=True)
class LevelLayout:
    """The levels between which each row's event lies, and the interval that each gap covers."""

    starts: IntArray
    stops: IntArray
    weights: FloatArray
    # The index of each stratum's first level, then the number of levels.
    stratum_offsets: IntArray
    # The innermost interval (lower, upper] of each gap; NaN at a stratum's first level.
    lower: FloatArray
    upper: FloatArray

    def __len__(self) -> int:
        return len(self.lower)

    @cached_property
    def is_stratum_start(self) -> BoolArray:
        return np.asarray(np.isnan(self.lower))

    @cached_property
    def is_infinite(self) -> BoolArray:
        """A mask of each stratum's first and last level."""
        return np.asarray(self.is_stratum_start | np.append(self.is_stratum_start[1:], True))

    @cached_property
    def is_finite_gap(self) -> BoolArray:
        return np.asarray(~(self.is_infinite | np.append(True, self.is_infinite[:-1])))

    @cached_property
    def is_required(self) -> BoolArray:
        """A mask of the gaps that cannot be 0: they are infinite, or a row covers no other."""
        is_required = ~self.is_finite_gap
        is_required[self.stops[self.stops - self.starts == 1]] = True
        return is_required

    @cached_property
    def is_informative(self) -> BoolArray:
        """A mask of the rows whose probability is below 1."""
        return ~(self.is_infinite[self.starts] & self.is_infinite[self.stops])

    def compute_gaps(self, levels: FloatArray) -> FloatArray:
        """Return the differences of consecutive `levels`, with 0 beside an infinite level."""
        gaps = np.zeros(len(levels))
        np.subtract(levels[1:], levels[:-1], out=gaps[1:], where=self.is_finite_gap[1:])
        return gaps


def build_level_layout(sample: IntervalCensoredSample, strata: IntArray | None) -> LevelLayout:
    """Find the innermost intervals of each stratum. Every code in `strata` must have a row."""
    row_groups = [np.arange(len(sample.lower))]
    if strata is not None:
        row_groups = group_indices_by_code(strata)
    starts, stops = np.empty((2, len(sample.lower)), np.int64)
    offsets, lower_ends, upper_ends = [0], [], []
    for rows in row_groups:
        intervals = find_innermost_intervals(sample.select_rows(rows))
        starts[rows], stops[rows] = offsets[-1] + intervals.starts, offsets[-1] + intervals.stops
        offsets.append(offsets[-1] + len(intervals.lower) + 1)
        lower_ends.append(np.append(np.nan, intervals.lower))
        upper_ends.append(np.append(np.nan, intervals.upper))
    return LevelLayout(
        starts,
        stops,
        np.ascontiguousarray(sample.weights, float),
        np.array(offsets),
        np.concatenate(lower_ends),
        np.concatenate(upper_ends),
    )


@np.errstate(divide="ignore")
def compute_initial_levels(layout: LevelLayout, is_odds: bool) -> FloatArray:
    """Return the levels after a few EM steps on the fewest intervals that cover every row."""
    level_count, offsets = len(layout), layout.stratum_offsets
    is_selected = np.zeros(level_count, bool)
    _select_cover(layout.starts, layout.stops, is_selected)
    masses = is_selected.astype(float)
    for _ in range(INITIAL_EM_STEPS):
        cumulative = compute_segmented_cumsum(masses, layout.is_stratum_start)
        ratios = layout.weights / (cumulative[layout.stops] - cumulative[layout.starts])
        changes = sum_by_index(layout.starts, ratios, level_count) - sum_by_index(
            layout.stops, ratios, level_count
        )
        masses[1:] *= compute_segmented_cumsum(changes, layout.is_stratum_start)[:-1]
    cumulative = compute_segmented_cumsum(masses, layout.is_stratum_start)
    odds = cumulative / (np.repeat(cumulative[offsets[1:] - 1], np.diff(offsets)) - cumulative)
    return np.asarray(np.log(odds if is_odds else np.log1p(odds)))


@compile_kernel(INDICES, INDICES, OUT_MASK)
def _select_cover(starts: IntArray, stops: IntArray, is_selected: BoolArray) -> None:
    """Select gaps greedily from the left, so that every row covers one."""
    max_starts = np.full(len(is_selected), -1)
    for row in range(len(starts)):
        max_starts[stops[row]] = max(max_starts[stops[row]], starts[row])
    last_selected = 0
    for gap in range(len(is_selected)):
        if max_starts[gap] >= last_selected:
            is_selected[gap], last_selected = True, gap
