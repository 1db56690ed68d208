"""Three objectives for the equations Σ q (y − μ(x'θ)) = 0."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged
from elengine.core.products import compute_gram_matrix
from elengine.core.samples import Sampling
from elengine.inference.case_deletion import Cluster, DeletableObjective, RemainderModel
from elengine.inference.influence import compute_quadratic_forms
from elengine.inference.variance import compute_unit_totals, has_frequency_units
from elengine.models.equations.families import FAMILIES
from elengine.solvers.dual import solve_dual
from elengine.solvers.linalg import invert_gram_matrix
from elengine.solvers.newton_raphson import maximize_objective
from elengine.solvers.objective import Derivatives


@dataclass(frozen=True)
class Equations:
    """A problem in working units. The instruments are orthonormal."""

    family: str
    response: FloatArray
    design: FloatArray
    instruments: FloatArray
    sampling: Sampling
    # Divides an objective, to bring its information near the inverse variance.
    dispersion: float = 1.0
    # Added to the linear predictor.
    offsets: FloatArray | None = None

    @property
    def weights(self) -> FloatArray:
        return self.sampling.weights

    def delete_cluster(self, cluster: Cluster) -> Equations:
        """Return the equations without `cluster`."""
        weights = cluster.subtract_from(self.weights)
        rows = weights.nonzero()[0]
        sampling = replace(self.sampling, weights=weights)
        if len(rows) == len(weights):
            return replace(self, sampling=sampling)
        response, design = self.response[rows], self.design.take(rows, axis=0)
        instruments = self.instruments.take(rows, axis=0)
        offsets = None if self.offsets is None else self.offsets[rows]
        return Equations(
            self.family,
            response,
            design,
            instruments,
            sampling.select_rows(rows),
            self.dispersion,
            offsets,
        )

    def compute_predictor(self, parameters: FloatArray) -> FloatArray:
        predictor = self.design @ parameters
        return predictor if self.offsets is None else predictor + self.offsets


class EquationObjective(DeletableObjective):
    def __init__(self, equations: Equations, parameters: FloatArray) -> None:
        self.equations, self.parameters, self.sampling = equations, parameters, equations.sampling
        self.family_terms = FAMILIES[equations.family](
            equations.response, equations.compute_predictor(parameters)
        )
        self.value = self._compute_value()

    @abstractmethod
    def _compute_value(self) -> float: ...

    def move_parameters(self, change: FloatArray, nuisance_step: float = 0.0) -> EquationObjective:
        return type(self)(self.equations, self.parameters + change)

    def delete_cluster(self, cluster: Cluster, change: FloatArray) -> EquationObjective | None:
        equations = self.equations.delete_cluster(cluster)
        return type(self)(equations, self.parameters + change) if len(equations.weights) else None

    @cached_property
    def estimating_functions(self) -> FloatArray:
        """Each row's g = q (y − μ)."""
        return self.equations.instruments * self.family_terms.residuals[:, None]

    def compute_jacobian(self, factors: FloatArray | float = 1.0) -> FloatArray:
        """Return Σ w × factor × μ' q x' over the rows."""
        weights = self.weights * self.family_terms.first_derivatives * factors
        return self.equations.instruments.T @ (weights[:, None] * self.equations.design)

    def compute_instrument_precision(self) -> FloatArray:
        """Return (Σ w μ' qq')⁻¹, the inverse model variance of the equations at dispersion 1."""
        weights = self.weights * self.family_terms.first_derivatives
        return invert_gram_matrix(compute_gram_matrix(self.equations.instruments, weights))

    def _compute_design_gram(self, factors: FloatArray) -> FloatArray:
        return compute_gram_matrix(self.equations.design, self.weights * factors)


class QuasiLikelihood(EquationObjective):
    """The concave quasi-likelihood of the generalised linear model, for q = x."""

    def _compute_value(self) -> float:
        return float(self.weights @ self.family_terms.quasi_likelihoods) / self.equations.dispersion

    @cached_property
    def derivatives(self) -> Derivatives:
        dispersion = self.equations.dispersion
        information = self._compute_design_gram(self.family_terms.first_derivatives) / dispersion
        gradient = (self.weights * self.family_terms.residuals) @ self.equations.design / dispersion
        return Derivatives(gradient, information, information.diagonal())

    def compute_scores(self) -> FloatArray:
        return (
            self.equations.design
            * (self.family_terms.residuals / self.equations.dispersion)[:, None]
        )

    def compute_deletion_remainders(self) -> FloatArray:
        return np.zeros(1)  # the objective is linear in the weights of any units

    def build_remainder_model(self, units: Sampling) -> RemainderModel:
        return RemainderModel(QuasiLikelihood.compute_deletion_remainders)


class TwoStageLeastSquares(EquationObjective):
    """The two-stage least squares objective: minus half the squared norm of the equations' sum."""

    def _compute_value(self) -> float:
        moment_sum = (self.weights * self.family_terms.residuals) @ self.equations.instruments
        self.multiplier = moment_sum / self.equations.dispersion
        return -float(moment_sum @ self.multiplier) / 2

    @cached_property
    def derivatives(self) -> Derivatives:
        jacobian = self.compute_jacobian()
        leading_term = jacobian.T @ jacobian / self.equations.dispersion
        tilts = self.equations.instruments @ self.multiplier
        information = leading_term - self._compute_design_gram(
            self.family_terms.second_derivatives * tilts
        )
        information_scale = (
            self._compute_design_gram(self.family_terms.first_derivatives**2).diagonal()
            / self.equations.dispersion
        )
        return Derivatives(self.multiplier @ jacobian, information, information_scale)

    def compute_scores(self) -> FloatArray:
        tilts = self.family_terms.first_derivatives * (self.equations.instruments @ self.multiplier)
        projected = self.estimating_functions @ self.compute_jacobian() / self.equations.dispersion
        return self.equations.design * tilts[:, None] + projected

    def compute_deletion_remainders(self) -> FloatArray:
        totals, _ = compute_unit_totals(self.estimating_functions, self.sampling)
        return np.asarray((totals**2).sum(axis=1) / (-2 * self.equations.dispersion))

    def build_remainder_model(self, units: Sampling) -> RemainderModel:
        equations = replace(self.equations, sampling=units)
        return RemainderModel(
            lambda moved: type(self)(equations, moved.parameters).compute_deletion_remainders()
        )


class EmpiricalLikelihood(EquationObjective):
    """The log empirical likelihood ratio of the units' totals; λ is its nuisance parameter."""

    def __init__(
        self,
        equations: Equations,
        parameters: FloatArray,
        initial_multiplier: FloatArray | None = None,
    ) -> None:
        self._initial_multiplier = initial_multiplier
        super().__init__(equations, parameters)

    def _compute_value(self) -> float:
        if not np.abs(self.family_terms.residuals).max() < 1e100:
            return -math.inf
        try:
            self.dual = solve_dual(*self._unit_functions, self._initial_multiplier)
        except NotConverged:
            return -math.inf
        return -self.dual.statistic / 2

    def move_parameters(
        self, change: FloatArray, nuisance_step: float = 0.0
    ) -> EmpiricalLikelihood:
        initial_multiplier = self.dual.multiplier - self._multiplier_sensitivity @ change
        return EmpiricalLikelihood(self.equations, self.parameters + change, initial_multiplier)

    def delete_cluster(self, cluster: Cluster, change: FloatArray) -> EmpiricalLikelihood | None:
        equations, parameters = self.equations.delete_cluster(cluster), self.parameters + change
        if len(equations.weights) == 0:
            return None
        objective = EmpiricalLikelihood(equations, parameters, self.dual.multiplier)
        if math.isfinite(objective.value):
            return objective
        try:
            two_stage_fit = maximize_objective(TwoStageLeastSquares(equations, parameters))
            return EmpiricalLikelihood(equations, two_stage_fit.objective.parameters)
        except NotConverged:
            return None

    @cached_property
    def _unit_functions(self) -> tuple[FloatArray, FloatArray]:
        """Each unit's total of g, and its frequency."""
        return compute_unit_totals(self.estimating_functions, self.sampling)

    @cached_property
    def _row_denominators(self) -> FloatArray:
        """1 + λ'g for the unit of each row."""
        codes = self.sampling.cluster_codes
        return self.dual.denominators if codes is None else self.dual.denominators[codes]

    @cached_property
    def _unit_gradients(self) -> FloatArray:
        """The gradient in θ of each unit's −log(1 + λ'g), with λ fixed."""
        row_gradients = self.equations.design * self._gradient_weights[:, None]
        return compute_unit_totals(row_gradients, self.sampling)[0]

    @cached_property
    def _tilts(self) -> FloatArray:
        return self.equations.instruments @ self.dual.multiplier / self._row_denominators

    @property
    def _gradient_weights(self) -> FloatArray:
        """The factor on each row's x in the gradient."""
        return self._tilts * self.family_terms.first_derivatives

    @cached_property
    def _precision(self) -> FloatArray:
        totals, frequencies = self._unit_functions
        moment_covariance = compute_gram_matrix(totals, frequencies / self.dual.denominators**2)
        return invert_gram_matrix(moment_covariance)

    @cached_property
    def _jacobian(self) -> FloatArray:
        """The derivative in θ of −Σ g/(1 + λ'g), with λ fixed."""
        if has_frequency_units(self.sampling):  # the two terms below combine within a row
            return self.compute_jacobian(1 / self.dual.denominators**2)
        scaled_totals = self._unit_functions[0].T / self.dual.denominators
        return (
            self.compute_jacobian(1 / self._row_denominators) - scaled_totals @ self._unit_gradients
        )

    @cached_property
    def _multiplier_sensitivity(self) -> FloatArray:
        """The derivative −∂λ/∂θ."""
        return self._precision @ self._jacobian

    @cached_property
    def derivatives(self) -> Derivatives:
        gradient_weights = self._gradient_weights
        leading_term = self._jacobian.T @ self._multiplier_sensitivity
        curvatures = self._tilts * self.family_terms.second_derivatives
        if has_frequency_units(self.sampling):
            information = leading_term - self._compute_design_gram(curvatures + gradient_weights**2)
        else:
            information = leading_term - self._compute_design_gram(curvatures)
            information -= self._unit_gradients.T @ self._unit_gradients
        return Derivatives(
            (self.weights * gradient_weights) @ self.equations.design,
            information,
            leading_term.diagonal(),
        )

    def compute_scores(self) -> FloatArray:
        projected = (
            self.estimating_functions
            @ self._multiplier_sensitivity
            / self._row_denominators[:, None]
        )
        return self.equations.design * self._gradient_weights[:, None] + projected

    def compute_deletion_remainders(self) -> FloatArray:
        return compute_quadratic_forms(self._unit_functions[0], self._precision) / (
            -2 * self.dual.denominators**2
        )

    def build_remainder_model(self, units: Sampling) -> RemainderModel | None:
        """Return None for units that are only parts of the likelihood's own."""
        if not np.array_equal(
            np.asarray(units.cluster_codes), np.asarray(self.sampling.cluster_codes)
        ):
            return None
        return RemainderModel(EmpiricalLikelihood.compute_deletion_remainders)
