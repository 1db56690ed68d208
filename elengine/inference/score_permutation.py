"""The permutation test that groups have the same mean score."""

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.inference.calibration import STATISTIC_TIE_TOLERANCE
from elengine.inference.risk_set_permutation import (
    MAX_EXCEEDANCES,
    MAX_RESAMPLES,
    SEED,
    PermutationResult,
)

BATCH_SIZE = 1_000


def run_score_permutation_test(scores: FloatArray, group_codes: IntArray) -> PermutationResult:
    """Refer the between-group sum of squares of `scores` to its permutation distribution.

    The draws do not depend on the order of the observations or on the groups' labels.
    """
    sizes = np.bincount(group_codes)
    statistic = (np.bincount(group_codes, scores) ** 2 / sizes).sum()
    sizes, rng = np.sort(sizes), np.random.default_rng(SEED)
    batch, is_exceeded = np.tile(np.sort(scores), (BATCH_SIZE, 1)), np.empty(0, bool)
    while len(is_exceeded) < MAX_RESAMPLES and is_exceeded.sum() < MAX_EXCEEDANCES:
        sums = np.add.reduceat(rng.permuted(batch, axis=1), sizes.cumsum() - sizes, axis=1)
        statistics = (sums**2 / sizes).sum(axis=1)
        is_exceeded = np.append(is_exceeded, statistics >= statistic - STATISTIC_TIE_TOLERANCE)
    indices = is_exceeded[:MAX_RESAMPLES].nonzero()[0]
    if len(indices) < MAX_EXCEEDANCES:
        return PermutationResult.from_counts(len(indices), MAX_RESAMPLES)
    return PermutationResult.from_counts(MAX_EXCEEDANCES, int(indices[MAX_EXCEEDANCES - 1]) + 1)
