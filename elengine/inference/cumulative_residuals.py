"""Goodness of fit by cumulative sums of residuals (Lin, Wei and Ying 1993 and 2002)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.jit import MASK, MATRIX, OUT_VECTOR, compile_kernel
from elengine.core.progress import Progress, split_range

# With two values the score equations make every sum zero.
MIN_DISTINCT_VALUES = 3
TIE_TOLERANCE = 1e-12
# Limits on rows × resamples: in memory at once, and per block of work.
BATCH_CELLS = 2**19
BLOCK_CELLS = 2**22
# Rows are read by random access, so each read should serve at least this many resamples.
MIN_BATCH_SIZE = 16
# A sorted block of this many cells fits in the CPU cache.
CACHE_BLOCK_CELLS = 2**15
# Sums this small relative to the residual norm are zero, as in a saturated model.
ZERO_SUM_TOLERANCE = 1e-6


@dataclass(frozen=True)
class ResidualProcess:
    """A model's residuals, and their response to perturbed weights.

    `perturb_residuals` maps columns of changes in the rows' weights to changes in weight ×
    residual.
    """

    residuals: FloatArray
    weights: FloatArray
    perturb_residuals: Callable[[FloatArray], FloatArray]
    # The rows' indices in the sample, whose other rows have no residual.
    rows: IntArray
    predictor: FloatArray  # over the whole sample
    sample_size: float


@dataclass(frozen=True)
class GoodnessOfFitTest:
    column: int | None  # None for the linear predictor
    statistic: float
    p_value: float


@dataclass(frozen=True)
class _Ordering:
    order: IntArray
    is_tie_end: BoolArray  # marks the last of each run of equal values

    def compute_suprema(self, terms: FloatArray) -> FloatArray:
        sums, suprema = np.zeros((2, terms.shape[1]))
        for block in split_range(len(self.order), max(CACHE_BLOCK_CELLS // len(sums), 1)):
            block_slice = slice(block.start, block.stop)
            _update_cumulative_sums(
                terms.take(self.order[block_slice], axis=0),
                self.is_tie_end[block_slice],
                sums,
                suprema,
            )
        return suprema


def run_goodness_of_fit_tests(
    process: ResidualProcess, design: FloatArray, resample_count: int, seed: int, progress: Progress
) -> list[GoodnessOfFitTest]:
    """Test the largest cumulative residual along the predictor and each column of `design`."""
    columns = {None: process.predictor} | dict(enumerate(design.T))
    orderings = {
        column: _build_ordering(values[process.rows])
        for column, values in columns.items()
        if _mark_tie_ends(np.sort(values)).sum() >= MIN_DISTINCT_VALUES
    }
    if not orderings:
        return []
    terms = process.weights * process.residuals
    observed_suprema = np.array(
        [ordering.compute_suprema(terms[:, None])[0] for ordering in orderings.values()]
    )
    thresholds = observed_suprema - ZERO_SUM_TOLERANCE * math.sqrt(terms @ process.residuals)
    task = partial(_count_exceedances, process, list(orderings.values()), thresholds, seed)
    resample_blocks = split_range(resample_count, max(BLOCK_CELLS // len(terms), MIN_BATCH_SIZE))
    exceedance_counts = np.sum(list(progress.map(task, resample_blocks)), axis=0)
    return [
        GoodnessOfFitTest(
            column,
            supremum / math.sqrt(process.sample_size),
            (1 + exceedance_count) / (1 + resample_count),
        )
        for column, supremum, exceedance_count in zip(
            orderings, observed_suprema, exceedance_counts, strict=True
        )
    ]


def _build_ordering(values: FloatArray) -> _Ordering:
    order = np.argsort(values)
    return _Ordering(order, _mark_tie_ends(values[order]))


def _mark_tie_ends(sorted_values: FloatArray) -> BoolArray:
    # Equal rows may get predictors that differ in their last bits, even about zero.
    scale = np.abs(sorted_values[1:]) + np.median(np.abs(sorted_values))
    return np.append(np.diff(sorted_values) > TIE_TOLERANCE * scale, True)


def _count_exceedances(
    process: ResidualProcess,
    orderings: Sequence[_Ordering],
    thresholds: FloatArray,
    seed: int,
    block: range,
) -> IntArray:
    rng, row_count = np.random.default_rng([seed, block.start]), len(process.weights)
    # The multipliers of a row's copies add up.
    multiplier_scales = np.sqrt(process.weights)[:, None]
    exceedance_counts = np.zeros(len(orderings), np.int64)
    for batch in split_range(len(block), max(BATCH_CELLS // row_count, MIN_BATCH_SIZE)):
        terms = process.perturb_residuals(
            multiplier_scales * rng.standard_normal((row_count, len(batch)))
        )
        suprema = np.array([ordering.compute_suprema(terms) for ordering in orderings])
        exceedance_counts += (suprema >= thresholds[:, None]).sum(axis=1)
    return exceedance_counts


@compile_kernel(MATRIX, MASK, OUT_VECTOR, OUT_VECTOR)
def _update_cumulative_sums(
    terms: FloatArray, is_tie_end: BoolArray, sums: FloatArray, suprema: FloatArray
) -> None:
    for row in range(len(terms)):
        for column in range(len(sums)):
            sums[column] += terms[row, column]
        if is_tie_end[row]:
            for column in range(len(sums)):
                suprema[column] = max(suprema[column], abs(sums[column]))
