"""The leverage correction of a cluster-robust sandwich (CR3), and its degrees of freedom.

`design` is always a matrix Z with orthonormal columns. Zᵢ is cluster i's rows, and Hᵢ = ZᵢZᵢ'.
"""

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray, sum_by_index
from elengine.core.jit import INDICES, MASK, MATRIX, OUT_MATRIX, compile_kernel
from elengine.core.products import sum_rows_by_index
from elengine.inference.leverage_correction import FULL_LEVERAGE_TOLERANCE

# Below this trace of Hᵢ, (I − Hᵢ)⁻¹ is summed as a power series, to a relative SERIES_TOLERANCE.
MAX_SERIES_LEVERAGE, SERIES_TOLERANCE = 0.5, 1e-10
# The limit on the elements of a temporary array.
MAX_TEMPORARY_SIZE = 10_000_000


def compute_corrected_totals(
    design: FloatArray, scores: FloatArray, cluster_codes: IntArray, cluster_count: int
) -> FloatArray:
    """Return Zᵢ'(I − Hᵢ)⁺ψᵢ for each cluster, where ψ is `scores` (Mancl and DeRouen 2001).

    The traces sum to the column count, so few clusters need a decomposition.
    """
    totals = sum_rows_by_index(cluster_codes, scores, design, cluster_count)
    leverages = sum_by_index(cluster_codes, np.einsum("ij,ij->i", design, design), cluster_count)
    for code in np.flatnonzero(leverages >= MAX_SERIES_LEVERAGE):
        _, singular_values, axes = np.linalg.svd(design[cluster_codes == code], full_matrices=False)
        complements = 1 - singular_values**2
        complements[complements < FULL_LEVERAGE_TOLERANCE] = np.inf
        totals[code] = (axes @ totals[code] / complements) @ axes
    terms, term_bounds = totals, np.where(leverages < MAX_SERIES_LEVERAGE, leverages, 0)
    while (is_active := term_bounds > SERIES_TOLERANCE).any():  # the bounds at least halve
        previous_terms, terms = terms, np.zeros_like(totals)
        _apply_cluster_grams(design, cluster_codes, is_active, previous_terms, terms)
        totals += terms
        term_bounds *= leverages
    return totals


def compute_effective_cluster_counts(
    design: FloatArray, contrasts: FloatArray, cluster_codes: IntArray, cluster_count: int
) -> FloatArray:
    """Return (Σa)²/Σa², with aᵢ = ‖Zᵢc‖², for each row c of `contrasts`."""
    contrasts = contrasts / np.abs(contrasts).max(axis=1, keepdims=True)
    contrasts /= np.linalg.norm(contrasts, axis=1, keepdims=True)  # so that Σa = 1
    first_columns, second_columns = np.triu_indices(design.shape[1])
    pair_count = len(first_columns)
    if pair_count < len(contrasts) and pair_count * cluster_count <= MAX_TEMPORARY_SIZE:
        # aᵢ is linear in the entries of Zᵢ'Zᵢ, so their Gram matrix serves every contrast.
        entries = np.zeros((cluster_count, pair_count))
        _add_cluster_gram_entries(design, cluster_codes, entries)
        products = contrasts[:, first_columns] * contrasts[:, second_columns]
        products[:, first_columns != second_columns] *= 2
        return np.asarray(1 / np.vecdot(products @ (entries.T @ entries), products))
    sums_of_squares, unit_weights = np.empty(len(contrasts)), np.ones(len(design))
    block_size = max(MAX_TEMPORARY_SIZE // len(design), 1)
    for start in range(0, len(contrasts), block_size):
        squares = np.square(design @ contrasts[start : start + block_size].T)
        terms = sum_rows_by_index(cluster_codes, unit_weights, squares, cluster_count)
        sums_of_squares[start : start + block_size] = np.einsum("ij,ij->j", terms, terms)
    return 1 / sums_of_squares


@compile_kernel(MATRIX, INDICES, MASK, MATRIX, OUT_MATRIX, reassociate=True)
def _apply_cluster_grams(
    design: FloatArray,
    cluster_codes: IntArray,
    is_active: BoolArray,
    vectors: FloatArray,
    products: FloatArray,
) -> None:
    """Add Zᵢ'Zᵢ @ `vectors[i]` to `products[i]` for each active cluster i."""
    for row in range(len(design)):
        code = cluster_codes[row]
        if is_active[code]:
            projection = 0.0
            for column in range(design.shape[1]):
                projection += design[row, column] * vectors[code, column]
            for column in range(design.shape[1]):
                products[code, column] += projection * design[row, column]


@compile_kernel(MATRIX, INDICES, OUT_MATRIX)
def _add_cluster_gram_entries(
    design: FloatArray, cluster_codes: IntArray, entries: FloatArray
) -> None:
    """Add the upper triangle of Zᵢ'Zᵢ, row by row, to `entries[i]`."""
    for row in range(len(design)):
        code, pair_index = cluster_codes[row], 0
        for first_column in range(design.shape[1]):
            for second_column in range(first_column, design.shape[1]):
                entries[code, pair_index] += design[row, first_column] * design[row, second_column]
                pair_index += 1
