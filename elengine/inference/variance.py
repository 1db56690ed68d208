"""The sandwich covariance: the sum of squares of the independent units' influence values.

A row's influence value is the derivative of the estimate in the row's weight, so it does not
include that weight. Passing scores instead gives the covariance of their weighted sum.
"""

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.products import compute_gram_matrix, sum_rows_by_index
from elengine.core.samples import Sampling
from elengine.solvers.linalg import compute_qr_factor


def has_frequency_units(sampling: Sampling) -> bool:
    """Return whether each row of `sampling` is as many independent units as its weight."""
    return sampling.weight_type == "frequency" and sampling.cluster_codes is None


def compute_unit_totals(values: FloatArray, sampling: Sampling) -> tuple[FloatArray, FloatArray]:
    """Return each independent unit's weighted total of the rows of `values`, and its frequency.

    The totals are indexed by cluster code, or by row without clusters. An unused code has a total
    of zero, and codes above the largest in `sampling` are omitted.
    """
    if has_frequency_units(sampling):
        return values, sampling.weights
    totals: FloatArray
    if (codes := sampling.cluster_codes) is None:
        totals = values * sampling.weights[:, None]
    else:
        totals = sum_rows_by_index(codes, sampling.weights, values, int(codes.max()) + 1)
    return totals, np.ones(len(totals))


def compute_sandwich_covariance(influences: FloatArray, sampling: Sampling) -> FloatArray:
    """Return Σ ee' over the units' totals e of `influences`, with no small-sample correction."""
    return compute_gram_matrix(*compute_unit_totals(influences, sampling))


def compute_sandwich_root(influences: FloatArray, sampling: Sampling) -> FloatArray:
    """Return an upper triangular R with R'R equal to `compute_sandwich_covariance`.

    The norm of Rc is accurate even for a contrast c whose variance is nearly zero.
    """
    totals, frequencies = compute_unit_totals(influences, sampling)
    return compute_qr_factor(totals * np.sqrt(frequencies)[:, None])
