"""Exact deletion of every row, for the parameters of a comparison that are not linear."""

import numpy as np

from elengine.core.arrays import FloatArray, compute_prefix_sums
from elengine.core.risk import compute_kaplan_meier
from elengine.core.ties import count_at_or_before, count_before
from elengine.models.distribution.deletion import CaseDeletion
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.hazard.quantile import SURVIVAL_TOLERANCE, find_quantile_index


def compute_win_dfbeta(
    deletion: CaseDeletion, fit: ProductLimitFit, other_fit: ProductLimitFit, horizon: float | None
) -> FloatArray:
    """Return the DFBETA of each row of `fit` for the probability of outlasting `other_fit`.

    With the other group fixed, that probability is a Kaplan–Meier mean.
    """
    times, other_times = (
        np.minimum(np.append(table.times, table.last_time), np.inf if horizon is None else horizon)
        for table in (fit.risk_table, other_fit.risk_table)
    )
    probabilities = compute_prefix_sums(other_fit.masses)
    return deletion.compute_changes(
        probabilities[count_before(other_times, times)] / 2
        + probabilities[count_at_or_before(other_times, times)] / 2
    )


def compute_survival_dfbeta(deletion: CaseDeletion, time_count: int, index: int) -> FloatArray:
    """Return each row's DFBETA for survival just after event time `index` of `time_count`."""
    return deletion.compute_changes((np.arange(time_count + 1) > index).astype(float))


def compute_deleted_quantiles(
    deletion: CaseDeletion, fit: ProductLimitFit, probability: float, row_count: int
) -> FloatArray:
    """Return the quantile without each row; NaN where it is not reached.

    One pass gives every row's survival at one time, so the rows bisect together. The search
    gallops outwards from the estimate, which few deletions move by more than one event time.
    """
    times, survival = fit.risk_table.times, compute_kaplan_meier(fit.risk_table)
    full_index, quantiles = find_quantile_index(survival, probability), np.empty(row_count)
    pending_ranges = [(np.arange(row_count), 0, len(times))]
    while pending_ranges:
        rows, first, last = pending_ranges.pop()
        if first == last or len(rows) == 0:
            quantiles[rows] = times[first] if first < len(times) else np.nan
            continue
        index = min(full_index, last - 1)
        if first > full_index:
            index = min(2 * first - full_index - 1, (first + last) // 2)
        elif last < full_index:
            index = max(2 * last - full_index, (first + last) // 2)
        dfbeta = compute_survival_dfbeta(deletion, len(times), index)[rows]
        is_reached = survival[index] - dfbeta <= 1 - probability + SURVIVAL_TOLERANCE
        pending_ranges += [(rows[is_reached], first, index), (rows[~is_reached], index + 1, last)]
    return quantiles
