"""Propensity weights for two groups, and the influence of estimating them.

The propensity e is the probability, given covariates x, that A = 1: that a row is outside the
reference group. Overlap weights are from Li, Morgan and Zaslavsky (2018).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, override

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray, sum_by_index
from elengine.core.samples import Sampling
from elengine.inference.hazard_influence import HazardInfluence
from elengine.models.equations.objectives import Equations, QuasiLikelihood
from elengine.models.parameter_transform import build_parameter_transform
from elengine.models.scaling import fit_scaling, orthogonalize_scaling
from elengine.solvers.newton_raphson import maximize_objective

WeightingMethod = Literal["overlap", "inverse_probability"]

# This keeps the squares of inverse-probability weights finite.
MAX_LOG_WEIGHT = 300.0


@dataclass(frozen=True)
class PropensityModel:
    """A logistic regression at its maximum, with `coefficients` in the units of the design."""

    objective: QuasiLikelihood
    coefficients: FloatArray
    # A mask of the coefficients that have no finite estimate; None unless the groups are separated.
    is_infinite: BoolArray | None

    @cached_property
    def is_treated(self) -> BoolArray:
        return np.asarray(self.objective.equations.response > 0)

    @property
    def residuals(self) -> FloatArray:
        """A − e, whose magnitude is the probability of the group that the row is not in."""
        return self.objective.family_terms.residuals

    @property
    def propensities(self) -> FloatArray:
        return self.objective.equations.response - self.residuals


@np.errstate(all="ignore")
def fit_propensity_model(
    design: FloatArray, is_treated: BoolArray, sampling: Sampling
) -> PropensityModel:
    """Regress `is_treated` on `design`, which has a column of ones and then centred columns."""
    scaling = orthogonalize_scaling(fit_scaling(design, np.zeros(design.shape[1])), design)
    design, sampling = scaling.transform(design), sampling.drop_clusters().normalize_weights()
    equations = Equations("binomial", is_treated.astype(float), design, design, sampling)
    optimum = maximize_objective(QuasiLikelihood(equations, np.zeros(design.shape[1])))
    assert isinstance(optimum.objective, QuasiLikelihood)
    origin = np.zeros(design.shape[1])
    transform = build_parameter_transform(scaling.coefficient_matrix, scaling.scales, origin)
    return PropensityModel(
        optimum.objective,
        transform.transform_parameters(optimum.objective.parameters),
        optimum.find_infinite_contrasts(transform.contrasts) if optimum.is_unbounded else None,
    )


@dataclass(frozen=True)
class PropensityWeights:
    """The weights of `method`, from a finite `model`."""

    model: PropensityModel
    method: WeightingMethod

    @cached_property
    def weights(self) -> FloatArray:
        """The products of the propensity weights and the sampling weights."""
        objective = self.model.objective
        if self.method == "overlap":
            return objective.weights * np.abs(self.model.residuals)
        predictor = objective.equations.compute_predictor(objective.parameters)
        log_odds = np.where(self.model.is_treated, -predictor, predictor)
        return np.asarray(objective.weights * (1 + np.exp(np.minimum(log_odds, MAX_LOG_WEIGHT))))

    def compute_estimation_influence(self, rows: slice, influences: FloatArray) -> FloatArray:
        """Return every row's influence, through the fitted propensity, on an estimate.

        `influences` are the estimate's derivatives in the log weights of `rows`.
        """
        objective, residuals = self.model.objective, self.model.residuals
        design = objective.equations.design
        # The derivative of each log weight in the linear predictor.
        log_weight_derivatives = -residuals[rows]
        if self.method == "overlap":
            log_weight_derivatives = residuals[rows] + 1 - 2 * objective.equations.response[rows]
        gradient = (influences * log_weight_derivatives) @ design[rows]
        direction = np.linalg.solve(objective.derivatives.information, gradient)
        return np.asarray(objective.weights * residuals * (design @ direction))


@dataclass(frozen=True)
class PropensityInfluence(HazardInfluence):
    """The influence of the rows of both groups on one group's weighted hazards.

    `rows` is the group's part of the whole sample. `all_unit_codes` and `all_corrections`, the
    small-sample factors, cover the whole sample. The variances along a curve are not adjusted.
    """

    propensity: PropensityWeights
    rows: slice
    all_unit_codes: IntArray
    all_corrections: FloatArray

    @override
    def compute_unit_totals(self, gradient: FloatArray) -> FloatArray:
        direct_influences = self.sample.weights * self.compute_row_residuals(gradient)
        influences = self.propensity.compute_estimation_influence(self.rows, direct_influences)
        influences[self.rows] += direct_influences
        return sum_by_index(
            self.all_unit_codes, self.all_corrections * influences, len(self.units.frequencies)
        )


def compute_standardized_differences(
    covariates: FloatArray, group_rows: list[slice], weightings: list[FloatArray]
) -> FloatArray:
    """Return each column's difference in weighted means, with one row for each of `weightings`.

    `group_rows` has the reference group first. The unit is the root of the mean of the two groups'
    unweighted sample variances.
    """
    means, variances = [], []
    for rows in group_rows:
        values = covariates[rows]
        means.append([weights[rows] @ values / weights[rows].sum() for weights in weightings])
        deviations = values - np.ones(len(values)) @ values / len(values)
        variances.append(np.einsum("ij,ij->j", deviations, deviations) / max(len(values) - 1, 1))
    return np.asarray(np.subtract(means[1], means[0]) / np.sqrt(np.mean(variances, axis=0)))
