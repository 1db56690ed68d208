"""Estimates as linear functions of the hazard jumps, for their variances and design effects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.samples import COMPETING_EVENT, EVENT_OF_INTEREST
from elengine.inference.hazard_influence import HazardInfluence
from elengine.inference.reference_distribution import compute_effective_count
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.single import InferenceMethod
from elengine.models.hazard.counts import MeanCount
from elengine.models.hazard.jumps import HazardForm
from elengine.models.hazard.parameters import (
    compute_hazard_weights,
    compute_log_survival_gradient,
    linearize_mean,
)
from elengine.models.incidence.aalen_johansen import CumulativeIncidence

# A sandwich variance below this fraction of the model's is zero up to rounding.
ZERO_VARIANCE_TOLERANCE = 1e-10


@dataclass(frozen=True)
class GroupGradients:
    """The derivatives of some parameters in one group's hazards, by parameter, cause and time.

    A single cause stands for any event. `form` is the likelihood whose variance a design effect
    corrects; for two causes the binomial is multinomial, and the Poisson fixes the second.
    """

    fit: ProductLimitFit
    values: FloatArray
    form: HazardForm

    def combine_parameters(self, coefficients: FloatArray) -> GroupGradients:
        """Return the gradients of the parameters `coefficients` @ these parameters."""
        return GroupGradients(self.fit, np.tensordot(coefficients, self.values, 1), self.form)

    @property
    def event_counts(self) -> FloatArray:
        """The number of events behind each column of `event_scores`."""
        table, (cause_count, time_count) = self.fit.full_table, self.values.shape[1:]
        if cause_count > 1 and self.form == "poisson":
            return table.get_event_counts(EVENT_OF_INTEREST)[:time_count]
        return np.tile(table.event_counts[:time_count], cause_count)

    @cached_property
    def event_scores(self) -> FloatArray:
        """The root of one event's term of the likelihood's variance, by parameter and time."""
        at_risk = self.fit.full_table.at_risk_counts[: self.values.shape[2]]
        if self.values.shape[1] > 1 and self.form == "binomial":
            return self._compute_multinomial_scores()
        factors = 1 - self.event_counts / at_risk * (self.form == "binomial")
        return np.asarray(self.values[:, 0] * np.sqrt(factors) / at_risk)

    def _compute_multinomial_scores(self) -> FloatArray:
        """Return the scores of whether an event occurs at each time, then of which cause it has."""
        table, first, second = self.fit.risk_table, self.values[:, 0], self.values[:, 1]
        first_fractions, second_fractions = (
            table.get_event_counts(code) / table.event_counts
            for code in (EVENT_OF_INTEREST, COMPETING_EVENT)
        )
        survivor_fractions = 1 - table.event_counts / table.at_risk_counts
        scores = [
            (first * first_fractions + second * second_fractions) * np.sqrt(survivor_fractions),
            (first - second) * np.sqrt(first_fractions * second_fractions),
        ]
        return np.hstack(scores) / np.tile(table.at_risk_counts, 2)


@dataclass(frozen=True)
class Linearization:
    """Parameters that sum over `groups`, whose sampling units may overlap."""

    groups: Sequence[GroupGradients]

    @cached_property
    def model_covariance(self) -> FloatArray:
        """The covariance that the likelihood implies, which takes the rows to be independent."""
        scores = [(group.event_scores, group.event_counts) for group in self.groups]
        return np.asarray(np.sum([(rows * counts) @ rows.T for rows, counts in scores], axis=0))

    @cached_property
    def sandwich_covariance(self) -> FloatArray:
        influences = [_get_influence(group.fit) for group in self.groups]
        totals = sum(
            np.array(list(map(influence.compute_unit_totals, group.values)))
            for influence, group in zip(influences, self.groups, strict=True)
        )
        return influences[0].units.compute_covariance(np.asarray(totals))

    def compute_design_effect(self, deviations: FloatArray | None = None) -> float:
        """Return the divisor of W. For several parameters it depends on estimate − null.

        It is δ′V₀⁻¹δ / δ′V⁻¹δ for those `deviations` δ, so V / V₀ for one parameter.
        """
        model, sandwich = self.model_covariance, self.sandwich_covariance
        if len(model) == 1:
            return float(compute_design_effects(sandwich[0], model[0])[0])
        assert deviations is not None
        scales = np.sqrt(model.diagonal())
        scales[scales == 0] = 1.0
        model_distance, sandwich_distance = (
            compute_squared_distance(deviations / scales, covariance / np.outer(scales, scales))
            for covariance in (model, sandwich)
        )
        return model_distance / sandwich_distance if model_distance * sandwich_distance > 0 else 1.0

    def compute_variance_df(self) -> float:
        """Return the effective number of events behind one parameter's variance."""
        return compute_effective_count(
            np.concatenate([group.event_scores[0] ** 2 for group in self.groups]),
            np.concatenate([group.event_counts for group in self.groups]),
        )


def compute_design_effects(variances: FloatArray, model_variances: FloatArray) -> FloatArray:
    """Return `variances` / `model_variances`, or 1 where either is 0."""
    is_positive = (model_variances > 0) & (variances > ZERO_VARIANCE_TOLERANCE * model_variances)
    return np.divide(variances, model_variances, out=np.ones(len(variances)), where=is_positive)


def compute_squared_distance(deviations: FloatArray, covariance: FloatArray) -> float:
    """Return δ′V⁺δ for the `deviations` δ and their `covariance` V."""
    if not np.isfinite(deviations).all():
        return math.nan
    return float(
        deviations @ np.linalg.pinv(covariance, ZERO_VARIANCE_TOLERANCE, True) @ deviations
    )


def compute_gradients(
    fit: ProductLimitFit, estimates: Sequence[ParameterEstimate], method: InferenceMethod
) -> GroupGradients:
    """Return the gradients of `estimates`, of which none is a quantile."""
    gradients = [_compute_gradient(fit, estimate, method) for estimate in estimates]
    return GroupGradients(fit, np.array(gradients), method.hazard_form)


def _compute_gradient(
    fit: ProductLimitFit, estimate: ParameterEstimate, method: InferenceMethod
) -> FloatArray:
    table, functional = fit.risk_table, estimate.functional
    if functional.type == "mean_cumulative_count":
        return MeanCount(table).compute_gradient(functional.time)
    if functional.is_incidence:
        return CumulativeIncidence(table, functional.cause_code).compute_gradient(functional)
    if functional.is_mean:
        return linearize_mean(table, functional, "influence")[1][None]
    factors = compute_log_survival_gradient(table)  # 0 at a saturated jump, which is fixed
    gradient = compute_hazard_weights(table, functional) * (
        factors if method.hazard_form == "binomial" else factors > 0
    )
    return (-estimate.estimate * gradient if functional.type == "survival" else gradient)[None]


def _get_influence(fit: ProductLimitFit) -> HazardInfluence:
    assert fit.influence is not None, "a sandwich variance needs the fit's sampling units"
    return fit.influence
