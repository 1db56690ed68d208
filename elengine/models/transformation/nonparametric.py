"""The nonparametric likelihood of a transformation model (Zeng and Lin 2006).

With H = log L at the jumps and u = s (H + β'z), a row adds

    event × [log(1 − exp(−increment of H)) + log s + log h(u)] − A(u) + A(u at entry).

Only adjacent jumps interact, so the Hessian in H is tridiagonal and a Newton step is O(n).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, compute_prefix_sums, sum_by_index
from elengine.core.products import (
    add_weighted_rows,
    compute_gram_matrix,
    fill_scaled_columns,
    sum_rows_by_index,
)
from elengine.inference.case_deletion import Cluster, DeletableObjective
from elengine.models.transformation.endpoints import (
    EndpointDerivatives,
    TransformationModel,
    compute_endpoint_derivatives,
)
from elengine.models.transformation.increments import (
    compute_jump_fractions,
    to_baseline_derivatives,
    to_increments,
    update_increments,
)
from elengine.models.transformation.links import Link
from elengine.models.transformation.risk_sets import BaselineEstimate, RiskSetData
from elengine.solvers.objective import Derivatives
from elengine.solvers.tridiagonal import (
    TridiagonalFactorization,
    compute_segmented_cumsum,
    factor_tridiagonal,
)


@dataclass(frozen=True)
class SchurComplement:
    """The Newton system with H eliminated. `sensitivity` is −∂H/∂θ at H's maximum."""

    factorization: TridiagonalFactorization
    sensitivity: FloatArray
    newton_step: FloatArray
    derivatives: Derivatives


class NonparametricLikelihood(DeletableObjective):
    """The nonparametric log likelihood at `parameters` and H.

    `increments` holds H at a stratum's first jump, and H's differences at the others.
    """

    def __init__(
        self, model: TransformationModel, parameters: FloatArray, increments: FloatArray
    ) -> None:
        self.model, self.parameters, self.increments = model, parameters, increments
        self.risk_sets, self.sampling, endpoints = (
            model.risk_sets,
            model.risk_sets.sampling,
            model.endpoints,
        )
        self.bounds = model.link.bounds if model.parameter is None else None
        self.link_parameter = float(parameters[-1]) if model.parameter is None else model.parameter
        jumps, coefficient_count = self.risk_sets.jumps, endpoints.covariates.shape[1]
        self.log_baseline = compute_segmented_cumsum(increments, jumps.is_stratum_start)
        self.link_arguments = (
            self.log_baseline.take(endpoints.jumps)
            + endpoints.covariates @ parameters[:coefficient_count]
        )
        self.scales: FloatArray | float = 1.0
        log_scales: FloatArray | float = 0.0
        if scale_term_count := endpoints.scale_covariates.shape[1]:
            log_scales = (
                endpoints.scale_covariates
                @ parameters[coefficient_count : coefficient_count + scale_term_count]
            )
            self.scales = np.exp(log_scales)
            self.link_arguments *= self.scales
        self.terms = model.link.compute_terms(self.link_arguments, self.link_parameter)
        jump_fractions, self.odds = compute_jump_fractions(increments, jumps.is_stratum_start)
        terms = endpoints.event * (self.terms.log_hazard + log_scales)
        terms -= endpoints.signs * self.terms.cumulative
        # With this constant, G(x) = x gives Breslow's partial likelihood.
        self.value = float(
            endpoints.weights @ terms
            + jumps.event_counts @ (np.log(jump_fractions / jumps.event_counts) + 1)
        )

    @cached_property
    def endpoint_derivatives(self) -> EndpointDerivatives:
        return compute_endpoint_derivatives(
            self.model, self.terms, self.link_arguments, self.scales, self.link_parameter
        )

    @cached_property
    def baseline_gradient(self) -> FloatArray:
        endpoints, event_counts = self.model.endpoints, self.risk_sets.jumps.event_counts
        residual_sums = sum_by_index(
            endpoints.jumps,
            endpoints.weights * self.endpoint_derivatives.residuals,
            len(event_counts),
        )
        return residual_sums + to_baseline_derivatives(event_counts * self.odds)

    @cached_property
    def gradient(self) -> FloatArray:
        """The gradient in θ, with H fixed."""
        endpoints, derivatives = self.model.endpoints, self.endpoint_derivatives
        coefficient_gradient = (endpoints.weights * derivatives.residuals) @ endpoints.covariates
        return np.concatenate([coefficient_gradient, endpoints.weights @ derivatives.other_scores])

    @cached_property
    def schur_complement(self) -> SchurComplement:
        endpoints, derivatives, event_counts = (
            self.model.endpoints,
            self.endpoint_derivatives,
            self.risk_sets.jumps.event_counts,
        )
        second_derivatives = endpoints.weights * derivatives.second_derivatives
        diagonal = -sum_by_index(endpoints.jumps, second_derivatives, len(event_counts))
        factorization = factor_tridiagonal(
            diagonal,
            event_counts * self.odds * (1 + self.odds),
            np.abs(diagonal) + 1e-9 * event_counts,
        )
        mixed_derivatives = sum_rows_by_index(
            endpoints.jumps, -endpoints.weights, derivatives.mixed_derivatives, len(event_counts)
        )
        sensitivity, newton_step = (
            factorization.solve(mixed_derivatives),
            factorization.solve(self.baseline_gradient),
        )
        coefficient_count = endpoints.covariates.shape[1]
        hessian = np.empty((len(self.parameters), len(self.parameters)))
        hessian[:coefficient_count, :coefficient_count] = compute_gram_matrix(
            endpoints.covariates, second_derivatives
        )
        hessian[:coefficient_count, coefficient_count:] = endpoints.covariates.T @ (
            endpoints.weights[:, None] * derivatives.mixed_derivatives[:, coefficient_count:]
        )
        hessian[coefficient_count:, :coefficient_count] = hessian[
            :coefficient_count, coefficient_count:
        ].T
        hessian[coefficient_count:, coefficient_count:] = derivatives.other_hessian
        nuisance_correction = mixed_derivatives.T @ sensitivity
        profile_derivatives = Derivatives(
            self.gradient - self.baseline_gradient @ sensitivity,
            -hessian - nuisance_correction,
            np.maximum(np.abs(hessian.diagonal()), nuisance_correction.diagonal()),
            float(self.baseline_gradient @ newton_step),
        )
        return SchurComplement(factorization, sensitivity, newton_step, profile_derivatives)

    @property
    def derivatives(self) -> Derivatives:
        return self.schur_complement.derivatives

    def move_parameters(
        self, change: FloatArray, nuisance_step: float = 0.0
    ) -> NonparametricLikelihood:
        return NonparametricLikelihood(
            self.model,
            self.compute_bounded_parameters(change),
            self._predict_increments(change, nuisance_step),
        )

    def delete_cluster(
        self, cluster: Cluster, change: FloatArray
    ) -> NonparametricLikelihood | None:
        risk_sets, event_counts = self.risk_sets.delete_cluster(cluster)
        if len(risk_sets) == 0:
            return None
        jumps, increments = self.risk_sets.jumps, self._predict_increments(change, 0.0)
        increments *= np.where(jumps.is_stratum_start, 1, event_counts / jumps.event_counts)
        # A dropped jump passes its increment to the next one in its stratum.
        for jump in np.flatnonzero(event_counts[:-1] == 0):
            if not jumps.is_stratum_start[jump + 1]:
                increments[jump + 1] += increments[jump]
        return NonparametricLikelihood(
            replace(self.model, risk_sets=risk_sets),
            self.compute_bounded_parameters(change),
            increments[event_counts > 0],
        )

    def _predict_increments(self, change: FloatArray, nuisance_step: float) -> FloatArray:
        schur_complement = self.schur_complement
        baseline_change = (
            nuisance_step * schur_complement.newton_step - schur_complement.sensitivity @ change
        )
        return update_increments(self.increments, baseline_change, self.risk_sets.jumps)

    @property
    def expected_events(self) -> FloatArray:
        """Each row's fitted cumulative hazard."""
        return self.model.sum_by_row(self.model.endpoints.signs * self.terms.cumulative)

    def compute_residuals(self) -> FloatArray:
        """Return the derivative of each row's term in the predictor."""
        return self.model.sum_by_row(self.endpoint_derivatives.residuals.copy())

    def compute_scores(self) -> FloatArray:
        endpoints, derivatives, sensitivity = (
            self.model.endpoints,
            self.endpoint_derivatives,
            self.schur_complement.sensitivity,
        )
        scores, coefficient_count = (
            np.empty(derivatives.mixed_derivatives.shape),
            endpoints.covariates.shape[1],
        )
        fill_scaled_columns(scores, derivatives.residuals, endpoints.covariates)
        scores[:, coefficient_count:] = derivatives.other_scores
        increment_scores = endpoints.event * self.odds[endpoints.jumps]
        add_weighted_rows(
            scores, endpoints.jumps, -derivatives.residuals - increment_scores, sensitivity
        )
        add_weighted_rows(scores, np.maximum(endpoints.jumps - 1, 0), increment_scores, sensitivity)
        return self.model.sum_by_row(scores)

    def compute_deletion_remainders(self) -> FloatArray:
        """Return b'T⁻¹b / 2, for each row's gradient b in H and the information T of H.

        T⁻¹ is the covariance of a Markov chain in which H depends on the next jump's H plus noise.
        """
        risk_sets, factorization, late_rows = (
            self.risk_sets,
            self.schur_complement.factorization,
            self.risk_sets.late_entry_rows,
        )
        last_jump, previous_jump, entry_jump = (
            risk_sets.last_jump,
            risk_sets.last_jump - 1,
            risk_sets.first_jump[late_rows] - 1,
        )
        variances, residuals = (
            factorization.compute_inverse_diagonal(),
            self.endpoint_derivatives.residuals,
        )
        increment_scores = risk_sets.event * self.odds[last_jump]
        exit_gradient = (
            residuals[: len(risk_sets)]
            + increment_scores * factorization.complements[previous_jump]
        )
        quadratic_forms = (
            exit_gradient**2 * variances[last_jump]
            + increment_scores**2 / factorization.pivots[previous_jump]
        )
        cumulative_log_multipliers = np.concatenate(
            [
                [0],
                np.cumsum(
                    np.log(np.where(factorization.multipliers > 0, factorization.multipliers, 1))
                ),
            ]
        )
        multiplier_products, late_previous_jump = (
            np.exp(
                cumulative_log_multipliers[previous_jump[late_rows]]
                - cumulative_log_multipliers[entry_jump]
            ),
            previous_jump[late_rows],
        )
        cross_terms = (
            exit_gradient[late_rows]
            * factorization.multipliers[late_previous_jump]
            * variances[last_jump[late_rows]]
        )
        cross_terms -= increment_scores[late_rows] / factorization.pivots[late_previous_jump]
        entry_gradient = residuals[len(risk_sets) :]
        quadratic_forms[late_rows] += entry_gradient * (
            entry_gradient * variances[entry_jump] + 2 * multiplier_products * cross_terms
        )
        return quadratic_forms / 2

    def compute_nuisance_leverages(self) -> FloatArray:
        """Return each row's approximate leverage on H.

        It is large late in follow-up, where few are at risk, and at the first jumps, which few
        events precede.
        """
        risk_sets, jumps, at_risk = (
            self.risk_sets,
            self.risk_sets.jumps,
            self.risk_sets.compute_at_risk(),
        )
        cubic_sums = compute_prefix_sums(jumps.event_counts / at_risk**3)
        event_terms = (
            1 / at_risk**2
            + 1 / (2 * compute_segmented_cumsum(jumps.event_counts, jumps.is_stratum_start)) ** 2
        )
        leverages = (
            cubic_sums[risk_sets.last_jump + 1]
            - cubic_sums[risk_sets.first_jump]
            + risk_sets.event * event_terms[risk_sets.last_jump]
        )
        return np.asarray(leverages * (1 + np.abs(self.compute_residuals() - risk_sets.event)) / 2)

    def compute_baseline(self) -> BaselineEstimate:
        """Return H, with its variances and sensitivity."""
        return BaselineEstimate(
            self.log_baseline,
            self.schur_complement.factorization.compute_inverse_diagonal(),
            self.schur_complement.sensitivity,
        )

    def compute_perturbed_residuals(
        self, scores: FloatArray, perturbations: FloatArray
    ) -> FloatArray:
        """Return each row's weighted change in residual after a refit with perturbed weights.

        Each column of `perturbations` is one change of weights; `scores` are the rows' efficient
        scores.
        """
        model, endpoints, derivatives, schur_complement = (
            self.model,
            self.model.endpoints,
            self.endpoint_derivatives,
            self.schur_complement,
        )
        jump_count, endpoint_perturbations = (
            len(self.increments),
            model.expand_to_endpoints(perturbations),
        )
        parameter_changes = np.linalg.solve(
            schur_complement.derivatives.information, scores.T @ perturbations
        )
        gradient_changes = sum_rows_by_index(
            endpoints.jumps, derivatives.residuals, endpoint_perturbations, jump_count
        )
        gradient_changes += to_baseline_derivatives(
            sum_rows_by_index(
                endpoints.jumps,
                endpoints.event * self.odds[endpoints.jumps],
                endpoint_perturbations,
                jump_count,
            )
        )
        baseline_changes = (
            schur_complement.factorization.solve(gradient_changes)
            - schur_complement.sensitivity @ parameter_changes
        )
        residual_changes = baseline_changes.take(endpoints.jumps, axis=0)
        residual_changes *= derivatives.second_derivatives[:, None]
        residual_changes += derivatives.mixed_derivatives @ parameter_changes
        residual_changes *= endpoints.weights[:, None]
        residual_changes += derivatives.residuals[:, None] * endpoint_perturbations
        return model.sum_by_row(residual_changes)


def build_initial_likelihood(
    risk_sets: RiskSetData, link: Link, parameter: float
) -> NonparametricLikelihood:
    """Return the likelihood at θ = 0, with L = G⁻¹ of the Nelson–Aalen estimate."""
    is_stratum_start = risk_sets.jumps.is_stratum_start
    log_baseline = link.compute_log_inverse(
        compute_segmented_cumsum(
            risk_sets.jumps.event_counts / risk_sets.compute_at_risk(), is_stratum_start
        ),
        parameter,
    )
    coefficient_count = risk_sets.covariates.shape[1] + risk_sets.scale_covariates.shape[1]
    return NonparametricLikelihood(
        TransformationModel(risk_sets, link, parameter),
        np.zeros(coefficient_count),
        to_increments(log_baseline, is_stratum_start),
    )
