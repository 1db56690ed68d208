"""The change in the Fine–Gray gradient on deleting each row, with G estimated again.

Let S be a risk set's sums of x = risk × (1, z), and S⁻ those whose G has one fewer at risk. Without
a row, they are S⁻ − x up to the row's time, and S + Gδ after it, where δ depends only on the row.
Expanding 1/S₀ as a geometric series makes every row's change a few prefix and suffix sums.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, compute_prefix_sums
from elengine.core.jit import INDICES, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, compile_kernel
from elengine.core.products import add_weighted_rows
from elengine.core.samples import Sampling
from elengine.inference.case_deletion import RemainderModel
from elengine.inference.exact_deletion import ONE_STEP_ERROR
from elengine.inference.variance import compute_unit_totals
from elengine.models.transformation.risk_sums import compute_exposures

if TYPE_CHECKING:
    from elengine.models.transformation.fine_gray import FineGrayLikelihood

SERIES_TERM_COUNT = 4
# A row whose series has a larger ratio is refitted; above the second, with no warm start.
MAX_SERIES_RATIO, MAX_WARM_START_RATIO = 0.05, 0.5


def has_single_observation_units(units: Sampling) -> bool:
    """Return whether each of `units` is one observation of weight 1, as the series requires."""
    codes = units.cluster_codes
    return units.weight_type == "frequency" and (
        codes is None or np.bincount(codes, units.weights).max() == 1
    )


def build_score_change_model(
    objective: FineGrayLikelihood, units: Sampling
) -> RemainderModel | None:
    """Return the model whose scores are exact changes, or None if `units` must be refitted."""
    if not has_single_observation_units(units):
        return None
    _, ratios = compute_gradient_changes(objective)
    is_refitted = compute_unit_totals(1.0 * (ratios[:, None] > MAX_SERIES_RATIO), units)[0][:, 0]
    # The expansion multiplies a leverage by the root mean square change, which is about this.
    typical_change = math.sqrt(len(objective.parameters) / units.unit_count)
    return RemainderModel(
        compute_remainders=lambda _: np.zeros(len(is_refitted)),
        nuisance_leverages=is_refitted * (ONE_STEP_ERROR / 2 / typical_change),
        compute_scores=lambda moved_objective: compute_gradient_changes(moved_objective)[0],
    )


def compute_gradient_changes(objective: FineGrayLikelihood) -> tuple[FloatArray, FloatArray]:
    """Return the gradient minus that without one copy of each row, and each row's series ratio.

    A row whose series cannot be summed has a change of zero and an infinite ratio.
    """
    reduced = objective.reduce_censoring()
    changes, ratios = _sum_changes_while_followed(objective, reduced)
    risk_sets = objective.risk_sets
    event_counts = risk_sets.jumps.event_counts
    _add_later_changes(
        risk_sets.next_jump,
        _compute_competing_sum_changes(objective, reduced),
        objective.competing_hazards / event_counts,
        event_counts,
        objective.means,
        changes,
        ratios,
    )
    is_unusable = ~((ratios < MAX_WARM_START_RATIO) & np.isfinite(changes @ objective.parameters))
    changes[is_unusable], ratios[is_unusable] = 0, np.inf
    return changes, ratios


def _sum_changes_while_followed(
    objective: FineGrayLikelihood, reduced: FineGrayLikelihood
) -> tuple[FloatArray, FloatArray]:
    """Return each row's change from the jumps up to its time, and its largest share of a total."""
    risk_sets = objective.risk_sets
    event_counts, last_jump = risk_sets.jumps.event_counts, risk_sets.last_jump
    inverse_totals = reduced.hazards / event_counts
    mean_changes = event_counts[:, None] * (reduced.means - objective.means)
    changes = compute_prefix_sums(mean_changes).take(risk_sets.next_jump, axis=0)
    ratios = reduced.relative_risks * inverse_totals[last_jump]
    event_factors = np.where(risk_sets.event, 1 / (1 - ratios), 0)
    add_weighted_rows(changes, last_jump, -event_factors, reduced.means)
    covariate_factors, rates = event_factors, event_counts
    for power in range(1, SERIES_TERM_COUNT + 1):
        rates = rates * inverse_totals
        exposures, sums = compute_exposures(
            reduced.indices, reduced.risks, rates, reduced.means, power
        )
        changes += sums
        covariate_factors -= exposures
    add_weighted_rows(changes, np.arange(len(changes)), covariate_factors, risk_sets.covariates)
    return changes, ratios


def _compute_competing_sum_changes(
    objective: FineGrayLikelihood, reduced: FineGrayLikelihood
) -> FloatArray:
    """Return each row's δ: its deletion's change in Σ x/G(T) over the competing events so far."""
    risk_sets = objective.risk_sets
    rows, time_indices = risk_sets.competing_rows, risk_sets.time_indices
    full_table, reduced_table = risk_sets.censoring, reduced.risk_sets.censoring
    other_censored = full_table.censored[time_indices] - ~risk_sets.sorted_sample.event
    # G without the row over G, at any later time. It is undefined only at the last time.
    survival_ratios = (1 - other_censored / reduced_table.at_risk[time_indices]) * (
        reduced_table.survival
        / (full_table.survival * (1 - full_table.censored / full_table.at_risk))
    )[time_indices]
    design = np.column_stack([risk_sets.covariates.take(rows, axis=0), np.ones(len(rows))])
    full_sums, reduced_sums = (
        compute_prefix_sums(design * (risk_sets.weights[rows] * item.competing_risks)[:, None])
        for item in (objective, reduced)
    )
    earlier_counts = np.bincount(time_indices[rows], minlength=len(full_table.at_risk)).cumsum()
    sum_indices = earlier_counts[time_indices]
    sum_changes = -full_sums.take(sum_indices, axis=0)
    add_weighted_rows(sum_changes, sum_indices, survival_ratios, reduced_sums)
    sum_changes[rows] -= design * (survival_ratios[rows] * reduced.competing_risks)[:, None]
    return sum_changes


@compile_kernel(INDICES, MATRIX, VECTOR, VECTOR, MATRIX, OUT_MATRIX, OUT_VECTOR)
def _add_later_changes(
    next_jump: IntArray,
    sum_changes: FloatArray,
    factors: FloatArray,
    event_counts: FloatArray,
    means: FloatArray,
    changes: FloatArray,
    ratios: FloatArray,
) -> None:
    """Add each row's change from the jumps after its time, and raise `ratios` to that series'.

    With y = `factors`, a mean changes by y(δ₁ − z̄δ₀)/(1 + yδ₀). δ₀ is last in `sum_changes`.
    """
    size = means.shape[1]
    rate_sums, mean_sums = np.zeros(SERIES_TERM_COUNT), np.zeros((SERIES_TERM_COUNT, size))
    jump, max_factor = len(factors), 0.0
    for row in range(len(next_jump) - 1, -1, -1):
        while jump > next_jump[row]:
            jump -= 1
            rate, max_factor = event_counts[jump], max(max_factor, factors[jump])
            for term in range(SERIES_TERM_COUNT):
                rate *= factors[jump]
                rate_sums[term] += rate
                for column in range(size):
                    mean_sums[term, column] += rate * means[jump, column]
        if jump == len(factors):
            continue
        total_change, coefficient = sum_changes[row, size], 1.0
        ratios[row] = max(ratios[row], abs(total_change) * max_factor)
        for term in range(SERIES_TERM_COUNT):
            for column in range(size):
                changes[row, column] += coefficient * (
                    sum_changes[row, column] * rate_sums[term]
                    - total_change * mean_sums[term, column]
                )
            coefficient *= -total_change
