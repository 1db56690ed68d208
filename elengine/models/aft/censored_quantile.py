"""Quantile regression that needs follow-up only as far as each row's fitted quantile.

Kaplan–Meier weights stand for the whole distribution, so they are biased when follow-up ends early.
The equations of Honoré, Khan and Powell (2002) are unbiased for any follow-up that is independent
of the covariates: a row whose fitted quantile lies past the end of follow-up contributes zero.
They are nearly flat there, which makes likelihood ratio regions uselessly wide, so inference uses
their sandwich variance.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, compute_prefix_sums, compute_suffix_sums
from elengine.core.errors import NotConverged
from elengine.models.aft.equations import CaseWeightedEquations, Constraints
from elengine.models.aft.regression import RegressionData, estimate_rounding_error
from elengine.models.aft.tail_corrected_sample import TailCorrectedSample
from elengine.solvers.likelihood import build_one_sample_likelihood
from elengine.solvers.quantile import solve_quantile_regression

MAX_STEPS, MAX_HALVINGS = 200, 10
# The smallest relative decrease in the loss that counts as progress.
DECREASE_TOLERANCE = 1e-10
# A row without information holds its fitted value with this weight, so the design keeps full rank.
PROXIMAL_WEIGHT = 1e-6
# Follow-up ends, for these equations, at the last time that this fraction remains uncensored.
MIN_FOLLOWED_FRACTION = 0.1


@dataclass(frozen=True)
class CensoredQuantileEquations:
    """The equations of the quantile `probability`, with one term for every row of `data`."""

    data: RegressionData
    probability: float

    @cached_property
    def sample(self) -> TailCorrectedSample:
        """The empirical distribution of the rows. Censoring enters through their scores."""
        weights, rows = self.data.weights, np.arange(len(self.data.weights))
        likelihood = build_one_sample_likelihood(weights, np.zeros(len(rows) + 1))
        return TailCorrectedSample(rows, weights / weights.sum(), likelihood, rows + 1)

    @cached_property
    def estimate(self) -> FloatArray:
        """The lower local minimum of the loss from two starts: Kaplan–Meier weights, and none."""
        data, weighted = self.data, CaseWeightedEquations(self.data)
        problems = [
            (weighted.columns, weighted.response, weighted.sample.masses),
            (data.columns, data.response, data.weights),
        ]
        starts = [
            solve_quantile_regression(columns.T, response, self.probability, weights).coefficients
            for columns, response, weights in problems
        ]
        return min(map(self._minimize_loss, starts), key=self._compute_loss)

    @cached_property
    def _follow_up_probabilities(self) -> FloatArray:
        """The Kaplan–Meier probability of being uncensored before each row, and after the last."""
        weights = self.data.weights
        hazards = weights * ~self.data.event / compute_suffix_sums(weights)[:-1]
        return np.append(1.0, np.cumprod(1 - hazards))

    @cached_property
    def end_time(self) -> float:
        """The last response that these equations use."""
        is_followed = self._follow_up_probabilities[:-1] >= MIN_FOLLOWED_FRACTION
        return float(self.data.response[is_followed][-1])

    @cached_property
    def _informative_columns(self) -> FloatArray:
        """The design, with zeros for the rows whose estimated quantile is not before `end_time`."""
        fitted = self.estimate @ self.data.columns + estimate_rounding_error(self.estimate)
        return self.data.columns * (fitted < self.end_time)

    def __call__(self, point: FloatArray) -> Constraints:
        """Return the equations of the rows that are informative at the estimate.

        If these rows changed with `point`, every point that is late enough would be a root.
        """
        fitted = np.minimum(self._compute_fitted_values(point), self.end_time)
        scores = self.probability - (self.data.response < fitted)
        values = self._informative_columns * (scores * self._compute_row_weights(fitted))
        return Constraints(self.sample, values)

    def _compute_fitted_values(self, point: FloatArray) -> FloatArray:
        """Return the fitted values, lowered so that no interpolated row lies below its own."""
        return point @ self.data.columns - estimate_rounding_error(point)

    def _compute_row_weights(self, fitted: FloatArray) -> FloatArray:
        """Return the weight of each row's score: 1 unless it lies below its `fitted` value.

        An event below it is weighted by the probability that follow-up continues to that value.
        """
        data, probabilities = self.data, self._follow_up_probabilities
        continuation = probabilities[data.response.searchsorted(fitted)] / probabilities[:-1]
        return np.where(data.response < fitted, data.event * continuation, 1.0)

    def _compute_loss(self, point: FloatArray) -> float:
        """Return the loss whose negative gradient is the sum of the scores."""
        data, probabilities = self.data, self._follow_up_probabilities
        fitted = np.minimum(point @ data.columns, self.end_time)
        integrals = compute_prefix_sums(np.diff(data.response) * probabilities[1:-1])
        fitted_integrals = np.interp(fitted, data.response, integrals)
        losses = np.where(
            data.response < fitted,
            (1 - self.probability) * data.event * (fitted_integrals - integrals),
            self.probability * (data.response - fitted) * probabilities[:-1],
        )
        return float(data.weights @ (losses / probabilities[:-1]))

    def _minimize_loss(self, point: FloatArray) -> FloatArray:
        """Descend by weighted quantile regressions, each with the loss's slopes at `point`."""
        data, loss = self.data, self._compute_loss(point)
        for _ in range(MAX_STEPS):
            fitted = self._compute_fitted_values(point)
            row_weights = self._compute_row_weights(fitted) * (fitted <= self.end_time)
            target = solve_quantile_regression(
                data.columns.T,
                np.where(row_weights > 0, data.response, point @ data.columns),
                self.probability,
                data.weights * np.maximum(row_weights, PROXIMAL_WEIGHT),
            ).coefficients
            for halving_count in range(MAX_HALVINGS):
                trial_point = point + (target - point) / 2**halving_count
                trial_loss = self._compute_loss(trial_point)
                if trial_loss < loss * (1 - DECREASE_TOLERANCE):
                    break
            else:
                return point
            point, loss = trial_point, trial_loss
        raise NotConverged(
            "solver of the censored quantile regression",
            iteration_count=MAX_STEPS,
            tolerance=DECREASE_TOLERANCE,
            advice='Try "method": "gehan".',
        )
