"""Summaries of case influence that do not depend on the model."""

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.products import compute_gram_matrix

MAX_INFLUENTIAL_ROWS = 10
RANK_TOLERANCE = 1e-12


def compute_quadratic_forms(changes: FloatArray, metric: FloatArray) -> FloatArray:
    """Return d'Md for each row d of `changes`, where M is `metric`."""
    forms: FloatArray = np.einsum("ij,ij->i", changes @ metric, changes)
    return forms


def compute_empirical_cook_distance(
    changes: FloatArray, frequencies: FloatArray, influences: FloatArray | None = None
) -> FloatArray:
    """Return D'V⁻¹D for each row D of `changes`, with V = Σ w ee' over rows e of `influences`.

    Each row is a unit's total, and w its entry in `frequencies`: see `compute_unit_totals`.
    `influences` defaults to `changes`. Rows of NaN stay NaN, and add nothing to V.
    """
    influences = np.nan_to_num(changes if influences is None else influences)
    variance = compute_gram_matrix(influences, frequencies)
    return compute_variance_distances(changes, variance)


def compute_variance_distances(changes: FloatArray, variance: FloatArray) -> FloatArray:
    """Return D'V⁺D for each row D of `changes`, where V is `variance`."""
    scale = np.sqrt(variance.diagonal())
    scale[scale == 0] = 1
    correlation = variance / scale / scale[:, None]
    precision = np.linalg.pinv(correlation, rcond=RANK_TOLERANCE, hermitian=True)
    return compute_quadratic_forms(changes / scale, precision)


def find_largest_indices(distances: FloatArray, count: int = MAX_INFLUENTIAL_ROWS) -> IntArray:
    """Return the indices of the `count` largest `distances`, in descending order.

    Ties keep their row order, and NaN is excluded.
    """
    candidate_indices = np.flatnonzero(~np.isnan(distances))
    if len(candidate_indices) > count:
        candidate_indices = candidate_indices[
            distances[candidate_indices]
            >= np.partition(distances[candidate_indices], -count)[-count]
        ]
    return candidate_indices[np.argsort(-distances[candidate_indices], kind="stable")[:count]]


def normalize_direction(vector: FloatArray) -> FloatArray:
    """Return `vector` with unit norm and its largest element positive (Cook 1986)."""
    norm = float(np.linalg.norm(vector))
    if norm == 0:
        return np.full(len(vector), np.nan)
    return vector / float(np.copysign(norm, vector[np.argmax(np.abs(vector))]))
