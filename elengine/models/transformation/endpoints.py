"""The terms of the nonparametric likelihood, one for each exit or delayed entry of a row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.products import compute_gram_matrix, fill_scaled_columns
from elengine.models.transformation.links import Link, LinkTerms
from elengine.models.transformation.risk_sets import RiskSetData


@dataclass(frozen=True)
class Endpoints:
    """The points at which A is evaluated: every row's exit, then the delayed entries."""

    jumps: IntArray
    event: FloatArray
    signs: FloatArray  # of A in the cumulative hazard: 1 at an exit, −1 at an entry
    weights: FloatArray
    covariates: FloatArray
    scale_covariates: FloatArray


@dataclass(frozen=True)
class TransformationModel:
    """Risk sets with a link. θ is β, γ, and last the link's parameter if `parameter` is None."""

    risk_sets: RiskSetData
    link: Link
    parameter: float | None

    @cached_property
    def endpoints(self) -> Endpoints:
        risk_sets, late_rows = self.risk_sets, self.risk_sets.late_entry_rows
        return Endpoints(
            np.concatenate([risk_sets.last_jump, risk_sets.first_jump[late_rows] - 1]),
            np.concatenate([risk_sets.event, np.zeros(len(late_rows))]),
            np.concatenate([np.ones(len(risk_sets)), -np.ones(len(late_rows))]),
            self.expand_to_endpoints(risk_sets.weights),
            self.expand_to_endpoints(risk_sets.covariates),
            self.expand_to_endpoints(risk_sets.scale_covariates),
        )

    def expand_to_endpoints(self, values: FloatArray) -> FloatArray:
        """Return per-row `values` for each endpoint, repeating those of the late-entry rows."""
        late_rows = self.risk_sets.late_entry_rows
        return np.concatenate([values, values[late_rows]]) if len(late_rows) else values

    def sum_by_row(self, values: FloatArray) -> FloatArray:
        """Add each entry's value to its row's exit's, in place."""
        row_count = len(self.risk_sets)
        values[self.risk_sets.late_entry_rows] += values[row_count:]
        return values[:row_count]


@dataclass(frozen=True)
class EndpointDerivatives:
    """The derivatives of each endpoint's term: in the predictor H + β'z, in θ, and in both."""

    residuals: FloatArray
    second_derivatives: FloatArray
    mixed_derivatives: FloatArray
    # The scores of γ and of the link's parameter, and their block of the Hessian.
    other_scores: FloatArray
    other_hessian: FloatArray


def compute_endpoint_derivatives(
    model: TransformationModel,
    terms: LinkTerms,
    u: FloatArray,
    scales: FloatArray | float,
    link_parameter: float,
) -> EndpointDerivatives:
    """Return the derivatives at the link's arguments `u`, which are `scales` × (H + β'z)."""
    endpoints = model.endpoints
    hazard = endpoints.signs * terms.hazard
    link_slopes = endpoints.event * terms.slope - hazard
    link_curvatures = endpoints.event * terms.second_derivative - hazard * terms.slope
    second_derivatives = scales**2 * link_curvatures
    coefficient_count, scale_term_count = (
        endpoints.covariates.shape[1],
        endpoints.scale_covariates.shape[1],
    )
    other_count = scale_term_count + (model.parameter is None)
    mixed_derivatives = np.empty((len(u), coefficient_count + other_count))
    fill_scaled_columns(mixed_derivatives, second_derivatives, endpoints.covariates)
    scores = np.empty((len(u), other_count))
    hessian = np.empty((other_count, other_count))
    if scale_term_count:
        columns, scale_derivatives = (
            endpoints.scale_covariates,
            link_curvatures * u + link_slopes,
        )
        mixed_derivatives[:, coefficient_count : coefficient_count + scale_term_count] = (
            scales * scale_derivatives
        )[:, None] * columns
        scores[:, :scale_term_count] = (link_slopes * u + endpoints.event)[:, None] * columns
        hessian[:scale_term_count, :scale_term_count] = compute_gram_matrix(
            columns, endpoints.weights * scale_derivatives * u
        )
    if model.parameter is None and model.link.compute_parameter_terms:
        parameter_terms = model.link.compute_parameter_terms(u, link_parameter, terms)
        cross_derivatives = (
            endpoints.event * parameter_terms.slope - hazard * parameter_terms.log_hazard
        )
        mixed_derivatives[:, -1] = scales * cross_derivatives
        scores[:, -1] = (
            endpoints.event * parameter_terms.log_hazard
            - endpoints.signs * parameter_terms.cumulative
        )
        parameter_curvatures = (
            endpoints.event * parameter_terms.log_hazard_second_derivative
            - endpoints.signs * parameter_terms.cumulative_second_derivative
        )
        hessian[-1, :-1] = hessian[:-1, -1] = (
            endpoints.weights * cross_derivatives * u
        ) @ endpoints.scale_covariates
        hessian[-1, -1] = endpoints.weights @ parameter_curvatures
    return EndpointDerivatives(
        scales * link_slopes, second_derivatives, mixed_derivatives, scores, hessian
    )
