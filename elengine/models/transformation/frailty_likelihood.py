"""The shared gamma frailty likelihood at a fixed variance b, maximised over β and the baseline.

That maximum equals Breslow's partial likelihood with an offset u for each cluster, plus
Σ(u − eᵘ + 1)/b and a function of b, maximised over θ = (β, u) (Therneau, Grambsch and Pankratz
2003). This objective is concave, and eᵘ is the cluster's posterior mean frailty.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, sum_by_index
from elengine.core.errors import NotConverged
from elengine.core.products import sum_rows_by_index
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.risk_sets import RiskSetData
from elengine.models.transformation.risk_sums import compute_exposures, sum_risk_sets
from elengine.solvers.linalg import compute_regularized_inverse

MAX_GRADIENT_ITERATIONS = 1_000


@dataclass(frozen=True)
class ClusteredRiskSets:
    """Risk sets of unweighted rows, with the code of each row's cluster."""

    risk_sets: RiskSetData
    cluster_codes: IntArray
    cluster_count: int

    @cached_property
    def event_counts(self) -> FloatArray:
        """D, the number of events in each cluster."""
        return self.sum_by_cluster(self.risk_sets.event_weights)

    @cached_property
    def _exceedance_counts(self) -> IntArray:
        """For m = 0, 1, …, the number of clusters with more than m events."""
        return self.cluster_count - np.bincount(self.event_counts.astype(int)).cumsum()[:-1]

    def sum_by_cluster(self, values: FloatArray) -> FloatArray:
        return sum_by_index(self.cluster_codes, values, self.cluster_count)

    def sum_rows_by_cluster(self, rows: FloatArray) -> FloatArray:
        return sum_rows_by_index(
            self.cluster_codes, self.risk_sets.weights, rows, self.cluster_count
        )

    def compute_variance_terms(
        self, variance: float, log_frailties: FloatArray
    ) -> tuple[float, float, float]:
        """Return what `variance` adds to the partial likelihood, and two derivatives in log b."""
        events, counts = self.event_counts, self._exceedance_counts
        penalty = float((log_frailties - np.expm1(log_frailties)).sum()) / variance
        logs, products = np.log1p(variance * events), variance * np.arange(len(counts))
        log_total, fractions = logs.sum() / variance, products / (1 + products)
        return (
            penalty + events.sum() - log_total - events @ logs + counts @ np.log1p(products),
            log_total - penalty - events.sum() + counts @ fractions,
            penalty
            - log_total
            + (events / (1 + variance * events)).sum()
            + counts @ (fractions / (1 + products)),
        )


class OffsetLikelihood:
    """Breslow's partial likelihood at `parameters`: β, then each cluster's log frailty."""

    def __init__(self, data: ClusteredRiskSets, parameters: FloatArray) -> None:
        self.data, self.parameters = data, parameters
        self.coefficients, self.log_frailties = np.split(parameters, [-data.cluster_count])
        self.cox = PartialLikelihood(
            data.risk_sets,
            False,
            self.coefficients,
            offsets=self.log_frailties.take(data.cluster_codes),
        )

    @cached_property
    def fitted_events(self) -> FloatArray:
        """Each cluster's expected number of events, given its frailty."""
        return self.data.sum_by_cluster(self.cox.expected_events)

    def compute_value(self, variance: float) -> float:
        return self.cox.value + self.data.compute_variance_terms(variance, self.log_frailties)[0]

    def compute_gradient(self, variance: float) -> FloatArray:
        residuals = self.data.event_counts - self.fitted_events
        return np.append(
            self.cox.compute_residuals() @ self.data.risk_sets.covariates,
            residuals - np.expm1(self.log_frailties) / variance,
        )

    @cached_property
    def cross_information(self) -> FloatArray:
        """The block of the information between the log frailties and β."""
        data, cox = self.data, self.cox
        fitted_sums = sum_rows_by_index(
            data.cluster_codes, cox.expected_events, data.risk_sets.covariates, data.cluster_count
        )
        return fitted_sums - self._sum_risk_means(cox.means)

    def multiply_frailty_information(self, vectors: FloatArray) -> FloatArray:
        """Return the log frailties' block of the information times the columns of `vectors`."""
        cox = self.cox
        means = np.empty((len(cox.hazards), vectors.shape[1]))
        # The kernel rewrites `cox.risks` with the values that they already have.
        row_values = vectors.take(self.data.cluster_codes, axis=0)
        sum_risk_sets(cox.indices, row_values, cox.risk_sets.weights, cox.risks, means)
        return self.fitted_events[:, None] * vectors - self._sum_risk_means(means)

    def _sum_risk_means(self, means: FloatArray) -> FloatArray:
        """Return each cluster's sum of the jumps' `means`, weighted by its hazard at them."""
        cox = self.cox
        return self.data.sum_rows_by_cluster(
            compute_exposures(cox.indices, cox.risks, cox.hazards, means)[1]
        )


def solve_information(
    likelihood: OffsetLikelihood, precisions: FloatArray, columns: FloatArray, tolerance: float
) -> FloatArray:
    """Solve for each of `columns` with the information of `likelihood`, by conjugate gradients.

    `precisions`, the penalty's curvature, is added to the log frailties' diagonal. `tolerance`
    bounds each relative residual.
    """
    cross, information = likelihood.cross_information, likelihood.cox.derivatives.information
    precondition, size = _build_preconditioner(likelihood, precisions), len(information)
    solutions, residuals = np.zeros(columns.shape), columns.copy()
    directions = precondition(residuals)
    norms = (residuals * directions).sum(axis=0)
    thresholds = tolerance**2 * norms
    for _ in range(MAX_GRADIENT_ITERATIONS):
        if not (is_active := norms > thresholds).any():
            return solutions
        coefficient_part, frailty_part = directions[:size], directions[size:]
        products = np.vstack(
            [
                information @ coefficient_part + cross.T @ frailty_part,
                cross @ coefficient_part
                + precisions[:, None] * frailty_part
                + likelihood.multiply_frailty_information(frailty_part),
            ]
        )
        lengths = np.where(is_active, norms / (directions * products).sum(axis=0), 0)
        solutions += lengths * directions
        residuals -= lengths * products
        preconditioned, previous_norms = precondition(residuals), norms
        norms = (residuals * preconditioned).sum(axis=0)
        directions = preconditioned + np.where(is_active, norms / previous_norms, 0) * directions
    raise NotConverged(
        "conjugate gradient solver of the shared frailty model",
        iteration_count=MAX_GRADIENT_ITERATIONS,
        tolerance=tolerance,
    )


def _build_preconditioner(
    likelihood: OffsetLikelihood, precisions: FloatArray
) -> Callable[[FloatArray], FloatArray]:
    """Return the solver of a system in which each cluster has a constant share of the risk.

    The frailties' block is then diag(F) − FF'/ΣF for the fitted events F. By Jensen's inequality
    it exceeds the true block, so the system is positive definite.
    """
    fitted, cross = likelihood.fitted_events, likelihood.cross_information
    diagonal = fitted + precisions
    ratios, derivatives = fitted / diagonal, likelihood.cox.derivatives

    def solve_frailty_block(columns: FloatArray) -> FloatArray:
        return columns / diagonal[:, None] + np.outer(
            ratios, ratios @ columns / (ratios @ precisions)
        )

    sensitivity, size = solve_frailty_block(cross), cross.shape[1]
    inverse, _ = compute_regularized_inverse(
        derivatives.information - cross.T @ sensitivity, derivatives.information_scale
    )

    def precondition(columns: FloatArray) -> FloatArray:
        coefficient_part = inverse @ (columns[:size] - sensitivity.T @ columns[size:])
        frailty_part = solve_frailty_block(columns[size:]) - sensitivity @ coefficient_part
        return np.vstack([coefficient_part, frailty_part])

    return precondition
