"""Each parameter as a weighted sum of hazard jumps."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from elengine.core.arrays import FloatArray, compute_prefix_sums, compute_suffix_sums
from elengine.core.risk import RiskTable, compute_kaplan_meier
from elengine.core.samples import RightCensoredSample
from elengine.core.ties import count_at_or_before, count_before
from elengine.models.distribution.functionals import Functional
from elengine.models.hazard.counts import MeanCount
from elengine.models.hazard.jumps import HazardForm
from elengine.models.hazard.profile import HazardSums

MeanWeight = Literal["influence", "plug_in"]


def build_hazard_sums(
    table: RiskTable,
    functionals: Sequence[Functional],
    form: HazardForm,
    mean_weight: MeanWeight = "influence",
) -> HazardSums:
    """Return `functionals` as weighted sums of hazard jumps.

    Survival is represented by its cumulative hazard, and a mean by its linearisation at the
    estimate.
    """
    if functionals[0].type == "mean_cumulative_count":  # no other type is estimated beside it
        return MeanCount(table).build_sums([functional.time for functional in functionals])
    weights, means = np.zeros((len(functionals), len(table.times))), {}
    for row, functional in enumerate(functionals):
        if functional.is_mean:
            means[row], weights[row] = linearize_mean(table, functional, mean_weight)
        else:
            weights[row] = compute_hazard_weights(table, functional)
    sums = HazardSums.from_risk_table(table, form, weights)
    if not means:
        return sums
    return sums.recenter_estimates(
        np.array([means.get(*indexed_estimate) for indexed_estimate in enumerate(sums.estimates)])
    )


def compute_hazard_weights(table: RiskTable, functional: Functional) -> FloatArray:
    """Return g at each event time, for a parameter Σ g ΔH."""
    weights = np.zeros(len(table.times))
    jump_count = (
        len(weights)
        if functional.time is None
        else count_at_or_before(table.times, functional.time)
    )
    weights[:jump_count] = (
        1.0 if functional.integrand is None else functional.compute_values(table.times[:jump_count])
    )
    return weights


def compute_log_survival_gradient(table: RiskTable) -> FloatArray:
    """Return 1 / (1 − h), the derivative of −log S in each hazard h; 0 where h is 1."""
    at_risk = table.at_risk_counts
    survivors = at_risk - table.event_counts
    return np.divide(at_risk, survivors, out=np.zeros(len(at_risk)), where=survivors > 0)


def compute_hazard_dfbeta(
    sample: RightCensoredSample, table: RiskTable, functional: Functional, form: HazardForm
) -> FloatArray:
    """Return Σ g ΔH minus its value without each row.

    Deleting a row changes only the jumps at which it is at risk.
    """
    sample.sampling.require_frequency_weights()  # a deletion subtracts 1 from the counts
    weights = compute_hazard_weights(table, functional)
    events = table.event_counts
    at_risk = table.at_risk_counts

    def compute_terms(events: FloatArray, at_risk: FloatArray) -> FloatArray:
        hazards = events / np.maximum(at_risk, 1)
        return weights * (hazards if form == "poisson" else -np.log1p(-hazards * (hazards < 1)))

    full_terms = compute_terms(events, at_risk)
    at_risk_term_changes = compute_prefix_sums(full_terms - compute_terms(events, at_risk - 1))
    event_changes = np.append(full_terms - compute_terms(events - 1, at_risk - 1), 0.0)
    entry_indices = 0 if sample.entry is None else count_at_or_before(table.times, sample.entry)
    exit_indices = count_at_or_before(table.times, sample.time) - sample.event
    changes: FloatArray = (
        at_risk_term_changes[exit_indices]
        - at_risk_term_changes[entry_indices]
        + sample.event * event_changes[exit_indices]
    )
    return changes


def linearize_mean(
    table: RiskTable, functional: Functional, mean_weight: MeanWeight
) -> tuple[float, FloatArray]:
    """Return the Kaplan–Meier mean of the closed sample, and the weight of each jump."""
    jump_count = int(count_before(table.times, table.last_time))  # closing fixes the last jump
    values = functional.compute_values(np.append(table.times[:jump_count], table.last_time))
    survival_after = compute_kaplan_meier(table)[:jump_count]
    survival_before, weights = np.append(1.0, survival_after)[:-1], np.zeros(len(table.times))
    # S(t) × (E[g(T) | T > t] − g(t)), summed from g's increments so that it is 0 where g is flat.
    tail_integrals = compute_suffix_sums(np.diff(values) * survival_after)
    if mean_weight == "plug_in":
        weights[:jump_count] = survival_before * values[:-1]
    else:
        np.divide(
            -survival_before * tail_integrals[:-1],
            survival_after,
            out=weights[:jump_count],
            where=survival_after > 0,
        )
    return float(values[0] + tail_integrals[0]), weights
