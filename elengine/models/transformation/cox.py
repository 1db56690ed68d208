"""Cox's partial likelihood (1972), with Efron's (1977) or Breslow's (1974) handling of ties.

Under Efron the l-th of d tied events removes l/d of their risk from the total. That inflates the
hazard by c, and moves the risk set's mean by c − 1 times its difference from the tied events' mean
(`mean_differences`). With sampling weights d counts rows, and each step has their mean weight.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, sum_by_index
from elengine.core.products import compute_gram_matrix, sum_rows_by_index, sum_weighted_logs
from elengine.core.samples import Sampling
from elengine.inference.case_deletion import (
    BatchRefitter,
    Cluster,
    DeletableObjective,
    RemainderModel,
)
from elengine.inference.variance import has_frequency_units
from elengine.models.transformation.cluster_refits import refit_clusters
from elengine.models.transformation.cluster_remainders import ClusterSegments
from elengine.models.transformation.cox_refits import compute_deleted_cox_gradients
from elengine.models.transformation.risk_sets import BaselineEstimate, RiskSetData
from elengine.models.transformation.risk_sums import (
    RiskArrays,
    RiskSetIndices,
    add_residual_terms,
    compute_exposures,
    compute_tie_sums,
    exponentiate_shifts,
    sum_risk_sets,
)
from elengine.solvers.objective import Derivatives
from elengine.solvers.tridiagonal import compute_segmented_cumsum

# Deleting one event from a larger tie has a higher-order effect below rounding error.
MAX_RESOLVED_TIE_SIZE = 1e6
# With fewer rows, deleting one changes the information too much for a batched refit to be faster.
MIN_BATCHED_ROWS = 500


@dataclass(frozen=True)
class TiedEvents:
    """The jumps that Efron's method alters, their event rows, and each row's tie index."""

    jumps: IntArray
    rows: IntArray
    tie_indices: IntArray


def find_ties(risk_sets: RiskSetData, efron: bool) -> TiedEvents:
    """Return the tied events that need Efron's correction; none unless `efron`."""
    is_tied = risk_sets.tie_sizes > 1
    if not (efron and is_tied.any()):
        return TiedEvents(*np.empty((3, 0), np.int64))
    rows = np.flatnonzero(risk_sets.event & is_tied[risk_sets.last_jump])
    return TiedEvents(
        is_tied.nonzero()[0], rows, (np.cumsum(is_tied) - 1)[risk_sets.last_jump[rows]]
    )


class PartialLikelihood(DeletableObjective):
    """Cox's log partial likelihood at `parameters`.

    `offsets` are added to the linear predictor at this point only; moving or deleting drops them.
    """

    # The tied events' fraction of a total risk exceeds 1 only by rounding.
    max_tied_fraction = 1.0
    # An allowance for the relative change in the other rows' information on deleting a cluster.
    indirect_leverage = 0.0

    def __init__(
        self,
        risk_sets: RiskSetData,
        efron: bool,
        parameters: FloatArray,
        ties: TiedEvents | None = None,
        offsets: FloatArray | None = None,
    ) -> None:
        self.risk_sets, self.efron, self.parameters = risk_sets, efron, parameters
        self.sampling, self.ties = risk_sets.sampling, ties or find_ties(risk_sets, efron)
        event_counts = risk_sets.jumps.event_counts
        self.indices = RiskSetIndices(
            risk_sets.first_jump,
            risk_sets.last_jump,
            risk_sets.late_entry_rows,
            risk_sets.jumps.is_stratum_start,
        )
        self.relative_risks = np.zeros(len(risk_sets))
        self.total_risks = np.empty(len(event_counts))
        linear_predictor, shifts = risk_sets.covariates @ parameters, np.empty(len(event_counts))
        if offsets is not None:
            linear_predictor += offsets
        self.risks = RiskArrays(linear_predictor, self.relative_risks, shifts, self.total_risks)
        # The mean covariates of each risk set, averaged over Efron's steps.
        self.means = np.empty((len(event_counts), len(parameters)))
        sum_risk_sets(self.indices, risk_sets.covariates, risk_sets.weights, self.risks, self.means)
        self._extend_risk_sets()
        self.hazards = event_counts / self.total_risks
        self.value = float(
            risk_sets.event_weights @ linear_predictor
            - event_counts @ shifts
            - sum_weighted_logs(event_counts, self.total_risks)
        )
        if len(self.ties.jumps):
            self._correct_for_ties()

    def _extend_risk_sets(self) -> None:
        """Add to `total_risks` and `means` any terms that are not rows; a subclass has some."""

    def _correct_for_ties(self) -> None:
        ties, risk_sets = self.ties, self.risk_sets
        event_counts = risk_sets.jumps.event_counts[ties.jumps]
        total_risks = self.total_risks[ties.jumps]
        risks = np.maximum(risk_sets.weights[ties.rows] * self.relative_risks[ties.rows], 1e-200)
        tied_risks = sum_by_index(ties.tie_indices, risks, len(event_counts))
        tie_sizes = risk_sets.tie_sizes[ties.jumps]
        self.tied_fractions = tied_risks / total_risks
        log_sums, inflation_sums, square_sums, _ = compute_tie_sums(
            tie_sizes, self.tied_fractions, True, self.max_tied_fraction
        ) * (event_counts / tie_sizes)
        covariates = risk_sets.covariates.take(ties.rows, axis=0)
        tied_means = sum_rows_by_index(
            ties.tie_indices, risks / tied_risks[ties.tie_indices], covariates, len(inflation_sums)
        )
        self.mean_differences = self.means[ties.jumps] - tied_means
        # Σ (c − c̄)², and each tied event's fraction of the tie's risk.
        self.dispersions = square_sums - inflation_sums**2 / event_counts
        self.tied_risk_fractions = self.relative_risks[ties.rows] / tied_risks[ties.tie_indices]
        # The part of its jump's hazard to which a tied event is not exposed.
        self.tie_corrections = (
            self.tied_risk_fractions * (inflation_sums - event_counts)[ties.tie_indices]
        )
        excess_inflations = inflation_sums / event_counts - 1
        self.means[ties.jumps] += excess_inflations[:, None] * self.mean_differences
        self.hazards[ties.jumps] = inflation_sums / total_risks
        self.value += float(log_sums.sum())

    @cached_property
    def expected_events(self) -> FloatArray:
        """Each row's fitted cumulative hazard."""
        expected_events = compute_exposures(self.indices, self.risks, self.hazards)[0]
        if len(self.ties.jumps):
            expected_events[self.ties.rows] -= self.tie_corrections
        return expected_events

    @cached_property
    def derivatives(self) -> Derivatives:
        risk_sets = self.risk_sets
        fitted_events = risk_sets.weights * self.expected_events
        return Derivatives(
            (risk_sets.event_weights - fitted_events) @ risk_sets.covariates,
            *self.compute_information(fitted_events),
        )

    def compute_information(
        self, fitted_events: FloatArray, multipliers: FloatArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the information, and its diagonal before the risk sets' means are subtracted.

        Each jump's term is multiplied by `multipliers`, which `fitted_events` must include too.
        """
        event_counts = self.risk_sets.jumps.event_counts
        uncentered_information = compute_gram_matrix(self.risk_sets.covariates, fitted_events)
        information = uncentered_information - compute_gram_matrix(
            self.means, event_counts if multipliers is None else event_counts * multipliers
        )
        if len(jumps := self.ties.jumps):
            information -= compute_gram_matrix(
                self.mean_differences,
                self.dispersions if multipliers is None else self.dispersions * multipliers[jumps],
            )
        return information, uncentered_information.diagonal()

    def move_parameters(self, change: FloatArray, nuisance_step: float = 0.0) -> PartialLikelihood:
        return PartialLikelihood(self.risk_sets, self.efron, self.parameters + change, self.ties)

    def delete_cluster(self, cluster: Cluster, change: FloatArray) -> PartialLikelihood | None:
        risk_sets, _ = self.risk_sets.delete_cluster(cluster)
        if len(risk_sets) == 0:
            return None
        return PartialLikelihood(risk_sets, self.efron, self.parameters + change)

    def compute_residuals(self) -> FloatArray:
        """Return each row's martingale residual."""
        return self.risk_sets.event - self.expected_events

    def compute_scores(self) -> FloatArray:
        return self.compute_weighted_scores(None, self.expected_events)

    def compute_weighted_scores(
        self, multipliers: FloatArray | None, expected_events: FloatArray
    ) -> FloatArray:
        """Return each row's score, with each jump's term multiplied by `multipliers`.

        `expected_events` must include them too.
        """
        risk_sets, ties = self.risk_sets, self.ties
        means = self.hazard_weighted_means
        row_multipliers: FloatArray = np.ones(len(risk_sets))
        if multipliers is not None:
            means, row_multipliers = means * multipliers[:, None], multipliers[risk_sets.last_jump]
        mean_weights = risk_sets.event * row_multipliers
        _, scores = compute_exposures(self.indices, self.risks, self.hazards, means)
        residuals = mean_weights - expected_events
        if len(ties.jumps):
            tie_multipliers = row_multipliers[ties.rows]
            mean_weights[ties.rows] += self.tie_corrections * tie_multipliers
            correction_weights = (
                self.tied_risk_fractions * self.dispersions[ties.tie_indices] * tie_multipliers
            )
            scores[ties.rows] -= (
                correction_weights[:, None] * self.mean_differences[ties.tie_indices]
            )
        add_residual_terms(
            scores, residuals, risk_sets.covariates, risk_sets.last_jump, mean_weights, self.means
        )
        return scores

    def compute_deletion_remainders(self) -> FloatArray:
        """Return half the squared risk fractions at the jumps survived, plus an event's term."""
        risk_sets, event_counts = self.risk_sets, self.risk_sets.jumps.event_counts
        risk_fractions = self.relative_risks / self.total_risks[risk_sets.last_jump]
        tied_fractions = sum_by_index(
            risk_sets.last_jump, risk_sets.event_weights * risk_fractions, len(event_counts)
        )
        log_sums, inflation_sums, square_sums, _ = compute_tie_sums(
            event_counts, tied_fractions, self.efron
        )
        rates = square_sums / (2 * self.total_risks**2)
        remainders, _ = compute_exposures(self.indices, self.risks, rates, power=2)
        rows = np.flatnonzero(
            risk_sets.event & (event_counts[risk_sets.last_jump] < MAX_RESOLVED_TIE_SIZE)
        )
        jumps, event_fractions = risk_sets.last_jump[rows], risk_fractions[rows]
        other_event_counts = event_counts[jumps] - 1
        deleted_log_sums = compute_tie_sums(
            other_event_counts,
            (tied_fractions[jumps] - event_fractions) / (1 - event_fractions),
            self.efron,
        )[0]
        exact_change = (
            deleted_log_sums
            - log_sums[jumps]
            - np.where(other_event_counts, other_event_counts * np.log1p(-event_fractions), 0)
        )
        exposure = event_fractions * (
            inflation_sums[jumps] - (inflation_sums - event_counts)[jumps] / tied_fractions[jumps]
        )
        first_order = exposure - (log_sums / event_counts)[jumps]
        remainders[rows] += exact_change - first_order - event_fractions**2 * square_sums[jumps] / 2
        return remainders

    def compute_nuisance_leverages(self) -> FloatArray:
        """Return the cubic term of −log(1 − risk fraction), summed as in the remainders."""
        event_counts, last_jump = self.risk_sets.jumps.event_counts, self.risk_sets.last_jump
        survival_terms, _ = compute_exposures(
            self.indices, self.risks, event_counts / self.total_risks**3, power=3
        )
        return (
            survival_terms
            + self.risk_sets.event * (self.relative_risks / self.total_risks[last_jump]) ** 2
        ) / 3

    def build_batch_refitter(self, units: Sampling) -> BatchRefitter | None:
        is_batched = len(self.risk_sets) >= MIN_BATCHED_ROWS or (units.cluster_codes is not None)
        return partial(refit_clusters, self, units) if is_batched else None

    def compute_deleted_gradients(
        self, codes: IntArray, clusters: IntArray, changes: FloatArray
    ) -> FloatArray:
        """Return the gradient without each of `clusters`, at `parameters` minus its `changes`."""
        return compute_deleted_cox_gradients(self, codes, clusters, changes)

    def compute_risk_set_means(self, values: FloatArray) -> FloatArray:
        """Return the risk-weighted mean of the rows of `values` in each whole risk set."""
        means, risks = np.empty((len(self.means), values.shape[1])), map(np.copy, self.risks)
        sum_risk_sets(self.indices, values, self.weights, RiskArrays(*risks), means)
        return means

    def build_remainder_model(self, units: Sampling) -> RemainderModel | None:
        if has_frequency_units(units):
            return super().build_remainder_model(units)
        segments = ClusterSegments(self.risk_sets, units)
        return RemainderModel(
            segments.compute_remainders, segments.compute_nuisance_leverages(self)
        )

    @property
    def log_baseline(self) -> FloatArray:
        """The log of the cumulative hazard at each jump."""
        return np.log(
            compute_segmented_cumsum(
                self.hazards * exponentiate_shifts(-self.risks.shifts),
                self.risk_sets.jumps.is_stratum_start,
            )
        )

    @property
    def hazard_variances(self) -> FloatArray:
        """The variance of each of `hazards`, with the parameters known."""
        variances = self.hazards**2 / self.risk_sets.jumps.event_counts
        if len(jumps := self.ties.jumps):
            variances[jumps] += self.dispersions / self.total_risks[jumps] ** 2
        return variances

    def compute_baseline(self) -> BaselineEstimate:
        """Return the log cumulative baseline hazard, with its variances and sensitivity."""
        is_stratum_start = self.risk_sets.jumps.is_stratum_start
        scale = exponentiate_shifts(-self.risks.shifts)
        cumulative_hazards = compute_segmented_cumsum(self.hazards * scale, is_stratum_start)
        weighted_mean_sums = compute_segmented_cumsum(
            self.hazard_weighted_means * (self.hazards * scale)[:, None],
            is_stratum_start,
        )
        variances = (
            compute_segmented_cumsum(self.hazard_variances * scale**2, is_stratum_start)
            / cumulative_hazards**2
        )
        return BaselineEstimate(
            self.log_baseline, variances, weighted_mean_sums / cumulative_hazards[:, None]
        )

    @cached_property
    def hazard_weighted_means(self) -> FloatArray:
        """The risk sets' means, with Efron's steps weighted by their hazards."""
        if len(jumps := self.ties.jumps) == 0:
            return self.means
        means = self.means.copy()
        factors = self.dispersions / (self.hazards * self.total_risks)[jumps]
        means[jumps] += factors[:, None] * self.mean_differences
        return means
