"""The change in Cox's partial likelihood on deleting a cluster, beyond the first order.

A cluster with the fraction p of a jump's risk contributes p²/2 for each event there. Where it has
events of its own, the jump's exact change is used. Its risk is constant between its own entries and
exits, so one sum over those segments covers the cross terms of all its rows.
"""

from typing import TYPE_CHECKING

import numpy as np

from elengine.core.arrays import FloatArray, sum_by_index
from elengine.core.samples import Sampling
from elengine.models.transformation.risk_sets import RiskSetData
from elengine.models.transformation.risk_sums import (
    RiskArrays,
    RiskSetIndices,
    compute_exposures,
    compute_tie_sums,
)
from elengine.solvers.tridiagonal import compute_segmented_cumsum

if TYPE_CHECKING:
    from elengine.models.transformation.cox import PartialLikelihood


class ClusterSegments:
    """The runs of jumps over which a cluster has the same rows at risk, and its groups of events.

    An event group is a cluster's events at one jump. Without cluster codes, each row is a cluster.
    """

    def __init__(self, risk_sets: RiskSetData, units: Sampling) -> None:
        codes = np.arange(len(risk_sets)) if units.cluster_codes is None else units.cluster_codes
        self.cluster_count, stride = int(codes.max()) + 1, len(risk_sets.jumps) + 1
        # A key is a jump index, offset by cluster. A segment runs from one boundary to the next.
        exit_keys = codes * stride + risk_sets.last_jump + 1
        boundaries, boundary_indices = np.unique(
            np.concatenate([codes * stride + risk_sets.first_jump, exit_keys]), return_inverse=True
        )
        self.entry_boundaries, self.exit_boundaries = boundary_indices.reshape(2, -1)
        self.boundary_count = len(boundaries)
        has_rows_at_risk = np.cumsum(self._sum_changes(np.ones(len(codes)))) > 0
        self.follows_gap = np.append(True, ~has_rows_at_risk[:-1])
        self.segment_starts = np.flatnonzero(has_rows_at_risk)
        self.segment_codes, first_jumps = np.divmod(boundaries[self.segment_starts], stride)
        self.indices = RiskSetIndices(
            first_jumps,
            boundaries[self.segment_starts + 1] % stride - 1,
            np.empty(0, np.int64),
            risk_sets.jumps.is_stratum_start,
        )
        self.event_rows = np.flatnonzero(risk_sets.event)
        # A row exits just after its event, so the event's jump is the last of a segment.
        event_segments = (np.cumsum(has_rows_at_risk) - 1)[
            self.exit_boundaries[self.event_rows] - 1
        ]
        self.group_segments, self.event_groups = np.unique(event_segments, return_inverse=True)
        self.group_jumps = self.indices.last_jump[self.group_segments]
        self.group_weights = self._sum_events(risk_sets.weights)
        self.group_sizes = self._sum_events(risk_sets.sampling.observation_counts)

    def compute_remainders(self, objective: PartialLikelihood) -> FloatArray:
        """Return each cluster's deletion remainder at the parameters of `objective`."""
        risk_sets, total_risks, jumps = objective.risk_sets, objective.total_risks, self.group_jumps
        weighted_risks = risk_sets.event_weights * objective.relative_risks
        tied_fractions = sum_by_index(risk_sets.last_jump, weighted_risks, len(total_risks))
        tied_fractions /= total_risks
        event_counts, sizes = risk_sets.jumps.event_counts, risk_sets.tie_sizes
        log_sums, inflation_sums, square_sums, _ = compute_tie_sums(
            sizes, tied_fractions, objective.efron
        ) * (event_counts / sizes)
        risks = self._compute_segment_risks(objective)
        remainders, _ = compute_exposures(
            self.indices, risks, square_sums / (2 * total_risks**2), power=2
        )
        fractions = risks.relative_risks[self.group_segments] / total_risks[jumps]
        event_fractions = self._sum_events(weighted_risks) / total_risks[jumps]
        remaining_tie_sizes = sizes[jumps] - self.group_sizes
        deleted_log_sums = compute_tie_sums(
            remaining_tie_sizes,
            (tied_fractions[jumps] - event_fractions) / (1 - fractions),
            objective.efron,
        )[0]
        deleted_terms = (event_counts[jumps] - self.group_weights) * (
            deleted_log_sums / remaining_tie_sizes - np.log1p(-fractions)
        )
        first_order = (
            fractions * inflation_sums[jumps]
            - event_fractions * ((inflation_sums - event_counts) / tied_fractions)[jumps]
            - self.group_weights * (log_sums / event_counts)[jumps]
        )
        remainders[self.group_segments] += (
            np.where(remaining_tie_sizes > 0, deleted_terms, 0)
            - log_sums[jumps]
            - first_order
            - fractions**2 * square_sums[jumps] / 2
        )
        return sum_by_index(self.segment_codes, remainders, self.cluster_count)

    def compute_nuisance_leverages(self, objective: PartialLikelihood) -> FloatArray:
        """Return the size of each cluster's cubic term, which `compute_remainders` omits."""
        risks, total_risks = self._compute_segment_risks(objective), objective.total_risks
        rates = objective.risk_sets.jumps.event_counts / total_risks**3
        terms, _ = compute_exposures(self.indices, risks, rates, power=3)
        fractions = risks.relative_risks[self.group_segments] / total_risks[self.group_jumps]
        terms[self.group_segments] += self.group_weights * fractions**2
        return sum_by_index(self.segment_codes, terms / 3, self.cluster_count)

    def _compute_segment_risks(self, objective: PartialLikelihood) -> RiskArrays:
        """Return the `RiskArrays` in which each segment is one row, with its cluster's risk."""
        row_risks = objective.weights * np.exp(objective.risks.linear_predictor)
        risks = compute_segmented_cumsum(self._sum_changes(row_risks), self.follows_gap)
        log_risks = np.log(np.maximum(risks[self.segment_starts], 1e-300))
        shifts = objective.risks.shifts
        relative_risks = np.exp(log_risks - shifts[self.indices.last_jump])
        return RiskArrays(log_risks, relative_risks, shifts, objective.total_risks)

    def _sum_changes(self, values: FloatArray) -> FloatArray:
        """Return, at each boundary, the `values` of the rows that enter less those that exit."""
        return sum_by_index(self.entry_boundaries, values, self.boundary_count) - sum_by_index(
            self.exit_boundaries, values, self.boundary_count
        )

    def _sum_events(self, values: FloatArray) -> FloatArray:
        return sum_by_index(self.event_groups, values[self.event_rows], len(self.group_segments))
