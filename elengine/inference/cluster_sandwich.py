"""The sandwich variance over clusters, and its correction (Mancl and DeRouen 2001).

In coordinates where the information is the identity, a cluster's one-step change e becomes
(1 − H)⁻¹e. Its leverage H is its share of the information.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.jit import INDICES, MATRIX, OUT_MASK, OUT_MATRIX, compile_kernel
from elengine.core.products import compute_gram_matrix
from elengine.inference.leverage_correction import FULL_LEVERAGE_TOLERANCE
from elengine.inference.profiles import RegressionFit
from elengine.inference.reference_distribution import ReferenceDistribution
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.inference.variance import compute_unit_totals

# The leverages are built for as many clusters at a time as fit in this many numbers.
MAX_LEVERAGE_CELLS = 2**24
# The series for (1 − H)⁻¹ is summed where H has a Frobenius norm below this.
MAX_SERIES_NORM = 0.5
SERIES_TOLERANCE = 1e-14
# A contrast is orthogonal to a direction if their squared cosine is below this.
ORTHOGONALITY_TOLERANCE = 1e-10


@dataclass(frozen=True)
class ClusterLeverages:
    """A model's leverages, in the coordinates whose unit vectors are the columns of `axes`.

    `add_leverages(indices, blocks)` adds each row's term of H to the row of `blocks` that `indices`
    gives, flattened. It skips rows whose index is outside `blocks`.
    """

    axes: FloatArray
    # Each row's one-step change per unit of weight, in those coordinates.
    influences: FloatArray
    add_leverages: Callable[[IntArray, FloatArray], None]
    # Directions that depend wholly on one cluster, besides those in which a leverage is 1.
    single_cluster_directions: Sequence[FloatArray] = ()


def calibrate_by_cluster_leverage(
    fit: RegressionFit, leverages: ClusterLeverages, cluster_count: float
) -> RegressionCalibration:
    """Return the corrected sandwich of `fit`, with Hotelling's distribution.

    `cluster_count` includes clusters that add nothing to the objective. Without cluster codes, each
    observation is a cluster.
    """
    sampling, axes = fit.objective.sampling, leverages.axes
    totals, frequencies = compute_unit_totals(leverages.influences, sampling)
    codes = np.arange(len(totals)) if sampling.cluster_codes is None else sampling.cluster_codes
    changes = np.array(totals, order="C")
    directions = list(leverages.single_cluster_directions)
    batch_size = max(MAX_LEVERAGE_CELLS // axes.shape[1] ** 2, 1)
    for start in range(0, len(changes), batch_size):
        batch = changes[start : start + batch_size]
        blocks = np.zeros((len(batch), axes.shape[1] ** 2))
        leverages.add_leverages(codes - start, blocks)
        directions += _correct_changes(blocks, batch)
    sandwich = compute_gram_matrix(totals, frequencies)
    return RegressionCalibration(
        (1 - 1 / cluster_count) * axes @ compute_gram_matrix(changes, frequencies) @ axes.T,
        [ReferenceDistribution.from_cluster_count(cluster_count)] * len(axes),
        uncorrected_variance=axes @ sandwich @ axes.T,
        unit_count=cluster_count,
        undetermined_indices=_find_dependent_contrasts(fit.transform.contrasts @ axes, directions),
    )


@compile_kernel(INDICES, MATRIX, MATRIX, OUT_MATRIX)
def add_outer_products(
    indices: IntArray, left: FloatArray, right: FloatArray, blocks: FloatArray
) -> None:
    """Add the outer product of each row of `left` and `right` to its row of `blocks`, if any."""
    size = left.shape[1]
    for row in range(len(indices)):
        index = indices[row]
        if index >= 0 and index < len(blocks):
            for i in range(size):
                for j in range(size):
                    blocks[index, i * size + j] += left[row, i] * right[row, j]


def _find_dependent_contrasts(
    contrasts: FloatArray, directions: Sequence[FloatArray]
) -> tuple[int, ...]:
    """Return the indices of the `contrasts` that change along any of `directions`.

    No comparison between clusters shows the variance in a direction that one cluster determines.
    """
    squared_norms, is_dependent = (contrasts**2).sum(axis=1), np.zeros(len(contrasts), bool)
    for direction in directions:
        threshold = ORTHOGONALITY_TOLERANCE * squared_norms * (direction @ direction)
        is_dependent |= (contrasts @ direction) ** 2 > threshold
    return tuple(np.flatnonzero(is_dependent).tolist())


def _correct_changes(blocks: FloatArray, changes: FloatArray) -> list[FloatArray]:
    """Replace each row e of `changes` by (1 − H)⁺e, for H in the same row of `blocks`.

    Return the null vectors of 1 − H.
    """
    null_vectors: list[FloatArray] = []
    size, is_large = changes.shape[1], np.zeros(len(changes), bool)
    _sum_inverse_series(blocks, changes, is_large)
    for index in np.flatnonzero(is_large):  # the leverages sum to the identity, so these are few
        left, singular_values, right = np.linalg.svd(np.eye(size) - blocks[index].reshape(size, -1))
        singular_values[singular_values < FULL_LEVERAGE_TOLERANCE] = np.inf
        changes[index] = (changes[index] @ left / singular_values) @ right
        null_vectors += list(right[np.isinf(singular_values)])
    return null_vectors


@compile_kernel(MATRIX, OUT_MATRIX, OUT_MASK, reassociate=True)
def _sum_inverse_series(blocks: FloatArray, changes: FloatArray, is_large: BoolArray) -> None:
    """Add He + H²e + … to each row e of `changes`, or else mark it in `is_large`."""
    size = changes.shape[1]
    term, next_term = np.empty(size), np.empty(size)
    for index in range(len(changes)):
        squared_norm = 0.0
        for cell in range(size * size):
            squared_norm += blocks[index, cell] ** 2
        if squared_norm >= MAX_SERIES_NORM**2:
            is_large[index] = True
        elif squared_norm > 0:
            for i in range(size):
                term[i] = changes[index, i]
            for _ in range(int(2 * math.log(SERIES_TOLERANCE) / math.log(squared_norm))):
                for i in range(size):
                    total = 0.0
                    for j in range(size):
                        total += blocks[index, i * size + j] * term[j]
                    next_term[i] = total
                for i in range(size):
                    term[i] = next_term[i]
                    changes[index, i] += next_term[i]
