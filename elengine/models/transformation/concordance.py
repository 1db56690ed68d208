"""Harrell's concordance of a linear predictor, with its infinitesimal jackknife variance.

An event pairs with each row at risk at its jump, other than the events tied with it. A pair scores
1 if the event's predictor is the higher, and ½ if they are equal.
"""

import math

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.jit import (
    INDICES,
    MASK,
    MATRIX,
    OUT_MATRIX,
    OUT_VECTOR,
    VECTOR,
    compile_kernel,
    compile_subroutine,
)
from elengine.inference.variance import compute_sandwich_covariance
from elengine.models.transformation.fitting import SurvivalData


def compute_concordance(data: SurvivalData, coefficients: FloatArray) -> tuple[float, float]:
    """Return the concordance of the predictor with `coefficients`, and its standard error.

    `coefficients` are in the covariates' original units. Both values are NaN without any pair.
    """
    risk_sets, predictor = data.risk_sets, np.zeros(len(data.covariates))
    _fill_predictor(
        np.ascontiguousarray(data.covariates), data.scaling.centers, coefficients, predictor
    )
    ranks = np.unique(predictor[risk_sets.sample_indices], return_inverse=True)[1]
    pair_sums = np.zeros((2, len(risk_sets)))
    _sum_pairs(
        ranks,
        risk_sets.first_jump,
        risk_sets.last_jump,
        np.argsort(risk_sets.first_jump, kind="stable"),
        risk_sets.event,
        risk_sets.weights,
        pair_sums,
    )
    score_total, weight_total = pair_sums @ risk_sets.weights  # both count each pair twice
    if not (risk_sets.compute_at_risk(is_count=True) > risk_sets.tie_sizes).any():
        return math.nan, math.nan
    concordance = score_total / weight_total
    influences = (pair_sums[0] - concordance * pair_sums[1]) * (2 / weight_total)
    variance = compute_sandwich_covariance(influences[:, None], risk_sets.sampling)
    return float(np.clip(concordance, 0, 1)), math.sqrt(variance[0, 0])


@compile_kernel(MATRIX, VECTOR, VECTOR, OUT_VECTOR)
def _fill_predictor(
    covariates: FloatArray, centers: FloatArray, coefficients: FloatArray, predictor: FloatArray
) -> None:
    """Sum each row in the same order, so that equal rows tie exactly, as BLAS does not ensure."""
    for row in range(len(covariates)):
        total = 0.0
        for column in range(len(centers)):
            total += (covariates[row, column] - centers[column]) * coefficients[column]
        predictor[row] = total


@compile_subroutine
def _add_weight(tree: FloatArray, rank: int, weight: float) -> None:
    """Add `weight` at `rank`. Row 0 of `tree` is a Fenwick tree, and row 1 has each rank's sum."""
    tree[1, rank] += weight
    while rank < tree.shape[1]:
        tree[0, rank] += weight
        rank |= rank + 1


@compile_subroutine
def _sum_below(tree: FloatArray, rank: int) -> float:
    """Return the weight below `rank`, plus half the weight at it."""
    total = tree[1, rank] / 2
    while rank > 0:
        total += tree[0, rank - 1]
        rank &= rank - 1
    return float(total)


@compile_kernel(INDICES, INDICES, INDICES, INDICES, MASK, VECTOR, OUT_MATRIX)
def _sum_pairs(
    ranks: IntArray,
    first_jump: IntArray,
    last_jump: IntArray,
    entry_order: IntArray,
    event: BoolArray,
    weights: FloatArray,
    pair_sums: FloatArray,
) -> None:
    """Fill in each row's sums of weight × score, and of weight, over the rows it pairs with.

    Time runs backwards. An event queries the rows at risk; a row queries the events as it joins
    and as it leaves, and the difference covers the events that it survived.
    """
    at_risk, events = np.zeros((2, ranks.max() + 1)), np.zeros((2, ranks.max() + 1))
    at_risk_weight = event_weight = 0.0
    stop = entry_count = len(ranks)
    while stop > 0:
        jump, start = last_jump[stop - 1], stop
        while start > 0 and last_jump[start - 1] == jump:
            start -= 1
        for is_event in (False, True):
            for row in range(start, stop):
                if is_event and event[row]:
                    pair_sums[0, row] = _sum_below(at_risk, ranks[row])
                    pair_sums[1, row] = at_risk_weight
                    _add_weight(events, ranks[row], weights[row])
                    event_weight += weights[row]
            for row in range(start, stop):
                if event[row] == is_event:
                    pair_sums[0, row] -= event_weight - _sum_below(events, ranks[row])
                    pair_sums[1, row] -= event_weight
                    _add_weight(at_risk, ranks[row], weights[row])
                    at_risk_weight += weights[row]
        while entry_count > 0 and first_jump[entry_order[entry_count - 1]] == jump:
            entry_count -= 1
            row = entry_order[entry_count]
            pair_sums[0, row] += event_weight - _sum_below(events, ranks[row])
            pair_sums[1, row] += event_weight
            if jump > 0:
                _add_weight(at_risk, ranks[row], -weights[row])
                at_risk_weight -= weights[row]
        stop = start
