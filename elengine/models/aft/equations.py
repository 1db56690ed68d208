"""Each method's estimating equations Σ pᵢGᵢ = 0, and their empirical likelihood ratio W."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, compute_suffix_sums, sum_by_index
from elengine.models.aft.regression import RegressionData, estimate_rounding_error
from elengine.models.aft.tail_corrected_sample import (
    TailCorrectedSample,
    compute_risk_set_contrasts,
    tail_correct_residuals,
    tail_correct_responses,
)
from elengine.solvers.support_reduction import MassSolution, Solver


@dataclass(frozen=True)
class Constraints:
    """The equations at one point: G has a row for each coefficient and a column for each event."""

    sample: TailCorrectedSample
    values: FloatArray

    def compute_statistic(self) -> tuple[float, MassSolution]:
        """Return W and the constrained maximum. W is infinite if the constraints are infeasible."""
        sample = self.sample
        maximum = Solver().maximize_likelihood(sample.likelihood, sample.masses, self.values)
        return max(2 * (sample.log_likelihood - maximum.log_likelihood), 0.0), maximum

    def compute_score(self) -> FloatArray:
        """Return Σ p̂G, which is near zero at the estimate."""
        return self.values @ self.sample.masses

    def compute_variance(self) -> FloatArray:
        """Return Greenwood's variance of the score, with G held fixed."""
        sample = self.sample
        survival_fractions = sample.tail_masses[1:] / sample.tail_masses[:-1]
        weights = sample.likelihood.exact_weights * survival_fractions
        event_terms = self.compute_event_terms()
        return np.asarray((event_terms.T * weights) @ event_terms)

    def compute_event_terms(self) -> FloatArray:
        """Return a row for each event: G minus its mean over later events, times one copy's mass.

        The last event has no later ones, and its row is zero.
        """
        sample, values = self.sample, self.values.T
        masses, tail_masses = sample.masses[:, None], sample.tail_masses[:, None]
        deviations = np.zeros(values.shape)
        deviations[:-1] = (
            values[:-1] - compute_suffix_sums(values * masses)[1:-1] / tail_masses[1:-1]
        )
        return np.asarray(deviations * masses / sample.likelihood.exact_weights[:, None])


type EstimatingEquations = Callable[[FloatArray], Constraints]


@dataclass(frozen=True)
class CaseWeightedEquations:
    """Equations of least squares or, given `probability`, of quantile regression.

    See Zhou, Kim and Bathke (2012).
    """

    data: RegressionData
    probability: float | None = None

    @cached_property
    def sample(self) -> TailCorrectedSample:
        return tail_correct_responses(self.data)

    @cached_property
    def columns(self) -> FloatArray:
        return self.data.columns.take(self.sample.event_rows, axis=1)

    @cached_property
    def response(self) -> FloatArray:
        return self.data.response[self.sample.event_rows]

    def __call__(self, point: FloatArray) -> Constraints:
        residuals = _round_to_zero(self.response - point @ self.columns, point)
        if self.probability is not None:
            residuals = self.probability - (residuals < 0)
        return Constraints(self.sample, self.columns * residuals)


def build_gehan_constraints(data: RegressionData, point: FloatArray) -> Constraints:
    """Return the Gehan rank equations at `point` (Zhou 2005)."""
    sample, _ = tail_correct_residuals(data, point)
    contrasts, at_risk = _compute_scaled_contrasts(data, sample)
    return Constraints(sample, contrasts * (at_risk / data.weights.sum()))


def build_log_rank_constraints(data: RegressionData, point: FloatArray) -> Constraints:
    """Return the log-rank equations at `point`."""
    sample, _ = tail_correct_residuals(data, point)
    return Constraints(sample, _compute_scaled_contrasts(data, sample)[0])


def build_martingale_constraints(data: RegressionData, point: FloatArray) -> Constraints:
    """Return the Buckley–James equations at `point`, in rank form (Ritov 1990).

    The mean residual's equation is added. With an intercept the other columns have mean zero, so
    only the intercept's equation gets that term.
    """
    sample, residuals = tail_correct_residuals(data, point)
    event_residuals = residuals[sample.event_rows]
    innovations = _round_to_zero(
        event_residuals - sample.compute_conditional_means(residuals)[sample.event_rows], point
    )
    column_means = data.columns @ data.weights / data.weights.sum()
    mean_terms = np.outer(column_means, _round_to_zero(event_residuals, point))
    return Constraints(
        sample, _compute_scaled_contrasts(data, sample)[0] * innovations + mean_terms
    )


def build_redistributed_constraints(data: RegressionData, point: FloatArray) -> Constraints:
    """Return the Buckley–James equations with censored rows redistributed to later events.

    See Zhou and Li (2008).
    """
    sample, residuals = tail_correct_residuals(data, point)
    censored_rows = sample.get_censored_mask().nonzero()[0]
    next_event_indices = sample.cumulative_event_counts[censored_rows]
    censored_terms = data.columns[:, censored_rows] * (
        data.weights[censored_rows] / sample.tail_masses[next_event_indices]
    )
    redistributed_terms = np.cumsum(
        [
            sum_by_index(next_event_indices, column_terms, len(sample.event_rows))
            for column_terms in censored_terms
        ],
        axis=1,
    )
    event_terms = data.columns.take(sample.event_rows, axis=1) * (
        sample.likelihood.exact_weights / sample.masses
    )
    scaled_residuals = _round_to_zero(residuals[sample.event_rows], point) / data.weights.sum()
    return Constraints(sample, (event_terms + redistributed_terms) * scaled_residuals)


def _compute_scaled_contrasts(
    data: RegressionData, sample: TailCorrectedSample
) -> tuple[FloatArray, FloatArray]:
    """Return Z, scaled so that Σ p̂Z is the mean log-rank score, and the weight at risk."""
    contrasts, at_risk = compute_risk_set_contrasts(
        sample.event_rows, sample.cumulative_event_counts, data.weights, data.columns
    )
    contrasts *= sample.likelihood.exact_weights / (data.weights.sum() * sample.masses)
    return contrasts, at_risk


def _round_to_zero(residuals: FloatArray, point: FloatArray) -> FloatArray:
    """Set `residuals` within rounding error of zero to zero, so that their sign has no effect."""
    return residuals * (np.abs(residuals) > estimate_rounding_error(point))
