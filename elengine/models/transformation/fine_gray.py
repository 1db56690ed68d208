"""The weighted partial likelihood of Fine and Gray (1999), with Breslow's ties.

A risk set is Cox's, summed from the last row, plus the earlier competing events, summed from the
first. So the likelihood and the rows' scores take time linear in the rows.
"""

from dataclasses import replace
from functools import cached_property
from typing import override

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray, compute_suffix_sums
from elengine.core.jit import INDICES, MASK, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, compile_kernel
from elengine.core.products import sum_weighted_logs
from elengine.core.row_updates import add_scaled_row, assign_scaled_row
from elengine.core.samples import Sampling
from elengine.inference.case_deletion import Cluster, RemainderModel
from elengine.models.transformation.cox import PartialLikelihood, find_ties
from elengine.models.transformation.fine_gray_deletion import build_score_change_model
from elengine.models.transformation.fine_gray_refits import compute_deleted_fine_gray_gradients
from elengine.models.transformation.risk_sums import (
    RiskArrays,
    RiskSetIndices,
    add_residual_terms,
    compute_exposures,
    exponentiate_shifts,
    sum_risk_sets,
)
from elengine.models.transformation.subdistribution_risk_sets import SubdistributionRiskSets


class FineGrayLikelihood(PartialLikelihood):
    """The log likelihood at `parameters`.

    Up to its own time, a row's expected events are its `relative_risks` times `hazards`, as in
    Cox's model. After a competing event they are its `competing_risks` times `competing_hazards`,
    which include 1/G(T) and G(t).
    """

    risk_sets: SubdistributionRiskSets
    indirect_leverage = 0.1  # through G

    def __init__(self, risk_sets: SubdistributionRiskSets, parameters: FloatArray) -> None:
        self.risk_sets, self.efron, self.parameters = risk_sets, False, parameters
        self.sampling, self.ties = risk_sets.sampling, find_ties(risk_sets, efron=False)
        event_counts, rows = risk_sets.jumps.event_counts, risk_sets.competing_rows
        linear_predictor = risk_sets.covariates @ parameters
        self._sum_followed_rows(linear_predictor)
        competing_predictor = linear_predictor[rows]
        # Each competing row is in every risk set, so one shift serves them all.
        self.competing_shift = float(competing_predictor.max(initial=-np.inf))
        self.competing_risks = (
            np.exp(competing_predictor - self.competing_shift) / risk_sets.competing_survival
        )
        shifts = np.maximum(self.risks.shifts, self.competing_shift)
        followed_factors = exponentiate_shifts(self.risks.shifts - shifts)
        competing_factors = (
            exponentiate_shifts(self.competing_shift - shifts) * risk_sets.jump_survival
        )
        totals = self.total_risks * followed_factors
        _add_competing_rows(
            rows,
            risk_sets.next_jump,
            risk_sets.weights[rows] * self.competing_risks,
            risk_sets.covariates,
            competing_factors,
            totals,
            self.means,
        )
        self._total_shifts, self._totals = shifts, totals
        self.hazards = event_counts / totals * followed_factors
        self.competing_hazards = event_counts / totals * competing_factors
        self.value = float(
            risk_sets.event_weights @ linear_predictor
            - event_counts @ shifts
            - sum_weighted_logs(event_counts, totals)
        )

    @cached_property
    def log_total_risks(self) -> FloatArray:
        """The log of each jump's total risk, with the competing rows."""
        return self._total_shifts + np.log(self._totals)

    def _sum_followed_rows(self, linear_predictor: FloatArray) -> None:
        """Set `risks` and `means` to those of the rows that are still followed at each jump."""
        risk_sets, jump_count = self.risk_sets, len(self.risk_sets.jumps)
        self.indices = RiskSetIndices(
            risk_sets.first_jump,
            risk_sets.last_jump,
            np.empty(0, np.int64),
            risk_sets.jumps.is_stratum_start,
        )
        self.relative_risks, self.total_risks = np.zeros(len(risk_sets)), np.empty(jump_count)
        shifts, self.means = np.empty(jump_count), np.empty((jump_count, len(self.parameters)))
        self.risks = RiskArrays(linear_predictor, self.relative_risks, shifts, self.total_risks)
        rows = slice(risk_sets.next_jump.searchsorted(1), None)
        sum_risk_sets(
            RiskSetIndices(
                risk_sets.first_jump[rows], risk_sets.last_jump[rows], *self.indices[2:]
            ),
            risk_sets.covariates[rows],
            risk_sets.weights[rows],
            RiskArrays(linear_predictor[rows], self.relative_risks[rows], shifts, self.total_risks),
            self.means,
        )

    @cached_property
    @override
    def expected_events(self) -> FloatArray:
        rows = self.risk_sets.competing_rows
        expected_events = compute_exposures(self.indices, self.risks, self.hazards)[0]
        later_hazards = compute_suffix_sums(self.competing_hazards)[self.risk_sets.next_jump[rows]]
        expected_events[rows] += self.competing_risks * later_hazards
        return expected_events

    @override
    def move_parameters(self, change: FloatArray, nuisance_step: float = 0.0) -> FineGrayLikelihood:
        return FineGrayLikelihood(self.risk_sets, self.parameters + change)

    @override
    def delete_cluster(self, cluster: Cluster, change: FloatArray) -> FineGrayLikelihood | None:
        if not cluster.subtract_from(self.weights) @ self.risk_sets.event > 0:
            return None
        return FineGrayLikelihood(self.risk_sets.rebuild_without(cluster), self.parameters + change)

    @override
    def compute_scores(self) -> FloatArray:
        """Return each row's score, with its effect on the others' through G."""
        return self.integrate_residuals(self.risk_sets.covariates, self.means)

    def integrate_residuals(self, row_values: FloatArray, jump_values: FloatArray) -> FloatArray:
        """Return each row's influence on Σ (`row_values` − `jump_values`) × martingale residual.

        The sum is over rows and jumps. The influence includes the row's effect on G.
        """
        risk_sets, censoring = self.risk_sets, self.risk_sets.censoring
        _, integrals = compute_exposures(self.indices, self.risks, self.hazards, jump_values)
        add_residual_terms(
            integrals,
            self.compute_residuals(),
            row_values,
            risk_sets.last_jump,
            risk_sets.event.astype(float),
            jump_values,
        )
        competing_risks = np.zeros(len(risk_sets))
        competing_risks[risk_sets.competing_rows] = self.competing_risks
        _add_competing_integrals(
            risk_sets.time_indices,
            risk_sets.next_jump,
            censoring.at_risk,
            censoring.censored,
            ~risk_sets.sorted_sample.event,
            risk_sets.weights,
            competing_risks,
            self.competing_hazards,
            row_values,
            jump_values,
            np.zeros((len(jump_values) + 1, jump_values.shape[1])),
            integrals,
        )
        return integrals

    def reduce_censoring(self) -> FineGrayLikelihood:
        """Return the likelihood whose G has one fewer observation at risk at every time."""
        return FineGrayLikelihood(self.risk_sets.with_reduced_censoring, self.parameters)

    @override
    def compute_deleted_gradients(
        self, codes: IntArray, clusters: IntArray, changes: FloatArray
    ) -> FloatArray:
        return compute_deleted_fine_gray_gradients(self, codes, clusters, changes)

    @override
    def compute_risk_set_means(self, values: FloatArray) -> FloatArray:
        columns = np.column_stack([self.risks.linear_predictor, values])
        parameters = np.eye(columns.shape[1])[0]
        extended = FineGrayLikelihood(replace(self.risk_sets, covariates=columns), parameters)
        return extended.means[:, 1:]

    @override
    def build_remainder_model(self, units: Sampling) -> RemainderModel | None:
        return build_score_change_model(self, units)


@compile_kernel(INDICES, INDICES, VECTOR, MATRIX, VECTOR, OUT_VECTOR, OUT_MATRIX)
def _add_competing_rows(
    rows: IntArray,
    next_jump: IntArray,
    risks: FloatArray,
    covariates: FloatArray,
    factors: FloatArray,
    totals: FloatArray,
    means: FloatArray,
) -> None:
    """Add the `risks` of the earlier `rows`, times `factors`, to each jump's total and mean."""
    sums, total, index = np.zeros((1, covariates.shape[1])), 0.0, 0
    for jump in range(len(totals)):
        while index < len(rows) and next_jump[rows[index]] <= jump:
            total += risks[index]
            add_scaled_row(sums, 0, risks[index], covariates, rows[index])
            index += 1
        inverse = 1 / (totals[jump] + factors[jump] * total)
        followed_weight, competing_weight = totals[jump] * inverse, factors[jump] * inverse
        totals[jump] += factors[jump] * total
        assign_scaled_row(means, jump, followed_weight, means, jump)
        add_scaled_row(means, jump, competing_weight, sums, 0)


@compile_kernel(
    INDICES,
    INDICES,
    VECTOR,
    VECTOR,
    MASK,
    VECTOR,
    VECTOR,
    VECTOR,
    MATRIX,
    MATRIX,
    OUT_MATRIX,
    OUT_MATRIX,
)
def _add_competing_integrals(
    time_indices: IntArray,
    next_jump: IntArray,
    at_risk: FloatArray,
    censored: FloatArray,
    is_censored: BoolArray,
    weights: FloatArray,
    risks: FloatArray,
    hazards: FloatArray,
    row_values: FloatArray,
    jump_values: FloatArray,
    later_values: FloatArray,
    integrals: FloatArray,
) -> None:
    """Add to `integrals` the `jump_values` after competing events, and the effects on G.

    `risks` is zero except in rows with a competing event. `later_values` is a zeroed workspace.
    """
    later_hazards = np.zeros(len(hazards) + 1)
    for jump in range(len(hazards) - 1, -1, -1):
        later_hazards[jump] = later_hazards[jump + 1] + hazards[jump]
        assign_scaled_row(later_values, jump, hazards[jump], jump_values, jump)
        add_scaled_row(later_values, jump, 1.0, later_values, jump + 1)
    shape = (1, jump_values.shape[1])
    risk_total, risk_sums = 0.0, np.zeros(shape)
    # The effect of one censoring at the current time, and its expected total so far.
    effects, compensators = np.zeros(shape), np.zeros(shape)
    for row in range(len(weights)):
        time = time_indices[row]
        if censored[time] > 0 and (row == 0 or time != time_indices[row - 1]):
            jump, inverse = next_jump[row - 1] if row else 0, 1 / at_risk[time]
            assign_scaled_row(effects, 0, inverse * later_hazards[jump], risk_sums, 0)
            add_scaled_row(effects, 0, -inverse * risk_total, later_values, jump)
            add_scaled_row(compensators, 0, censored[time] * inverse, effects, 0)
        add_scaled_row(integrals, row, risks[row], later_values, next_jump[row])
        add_scaled_row(integrals, row, 1.0 * is_censored[row], effects, 0)
        add_scaled_row(integrals, row, -1.0, compensators, 0)
        risk_total += weights[row] * risks[row]
        add_scaled_row(risk_sums, 0, weights[row] * risks[row], row_values, row)
