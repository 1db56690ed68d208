"""Solving the estimating equations, and their sandwich variance."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotEstimable
from elengine.core.products import compute_gram_matrix
from elengine.core.samples import Sampling
from elengine.inference.profiles import ParameterTransform, RegressionFit
from elengine.inference.variance import compute_sandwich_covariance
from elengine.models.equations.objectives import (
    EmpiricalLikelihood,
    EquationObjective,
    Equations,
    QuasiLikelihood,
    TwoStageLeastSquares,
)
from elengine.models.parameter_transform import build_parameter_transform
from elengine.models.scaling import Scaling, fit_median_scaling, fit_scaling, orthogonalize_scaling
from elengine.solvers.linalg import invert_gram_matrix
from elengine.solvers.newton_raphson import PLATEAU_TOLERANCE, OptimizeResult, maximize_objective

# Residuals this small relative to the outcome are rounding error: those of least squares, and
# those of an iterative fit.
PERFECT_FIT_TOLERANCE, ZERO_RESIDUAL_TOLERANCE = 1e-13, 1e-7
ZERO_VARIANCE_TOLERANCE = 1e-12
# The empirical likelihood is not concave, so a profile reaches its null by continuation. A step is
# half a standard error, or this fraction of the √n standard errors over which the ratio departs
# from a quadratic.
MIN_CONTINUATION_STEP = 0.5
CONTINUATION_STEP_FRACTION = 0.05


@dataclass(frozen=True)
class EquationsFit:
    objective: EquationObjective
    regression: RegressionFit
    # In working units, in which the outcome is divided by `response_scale`.
    dispersion: float
    response_scale: float

    @cached_property
    def fits_rows_exactly(self) -> bool:
        return _fits_rows_exactly(self.objective)

    @property
    def equation_count(self) -> int:
        return int(self.objective.equations.instruments.shape[1])

    @property
    def overidentification_statistic(self) -> float | None:
        is_overidentified = isinstance(self.objective, EmpiricalLikelihood)
        return -2 * self.objective.value if is_overidentified else None


def fit_column_scaling(matrix: FloatArray) -> Scaling:
    """Return a `Scaling` of `matrix`, centred only if column 0 is an intercept to absorb that."""
    if not (matrix[:, 0] == 1).all():
        return fit_scaling(matrix, np.zeros(matrix.shape[1]))
    return fit_scaling(matrix, np.r_[0, fit_median_scaling(matrix).centers[1:]])


@np.errstate(all="ignore")
def fit_equations(
    family: str,
    response: FloatArray,
    design: FloatArray,
    instruments: FloatArray | None,
    sampling: Sampling,
    offsets: FloatArray | None = None,
) -> EquationsFit:
    """Solve the estimating equations of `family`; `instruments` defaults to `design`."""
    scaling = orthogonalize_scaling(fit_column_scaling(design), design)
    design = scaling.transform(design)
    basis = design
    if instruments is not None:
        instrument_scaling = orthogonalize_scaling(fit_column_scaling(instruments), instruments)
        basis = instrument_scaling.transform(instruments)
    if family == "gaussian" and offsets is not None:
        response, offsets = response - offsets, None
    equations = Equations(
        family,
        response,
        design,
        _orthonormalize_columns(basis, sampling.weights),
        sampling,
        offsets=offsets,
    )
    origin: FloatArray = np.zeros(design.shape[1])
    response_scale = 1.0
    if family == "gaussian":  # fit the least squares residuals, so that no large mean cancels
        origin = _solve_least_squares(equations, response)
        residuals = response - design @ origin
        response_scale = float(np.abs(residuals).max())
        if not response_scale > PERFECT_FIT_TOLERANCE * np.abs(response).max():
            raise _build_perfect_fit_error()
        equations = replace(equations, response=residuals / response_scale)
        origin = origin / response_scale
    optimum = _solve_equations(equations, instruments is not None)
    return _build_fit(
        optimum, _build_coefficient_transform(scaling, origin, response_scale), response_scale
    )


def _orthonormalize_columns(matrix: FloatArray, weights: FloatArray) -> FloatArray:
    """Return a weighted orthonormal basis of `matrix`; only the instruments' span matters."""
    cholesky_factor = np.linalg.cholesky(compute_gram_matrix(matrix, weights))
    return np.asarray(matrix @ linalg.inv(cholesky_factor).T)


def _solve_least_squares(equations: Equations, targets: FloatArray) -> FloatArray:
    design, weights = equations.design, equations.weights
    inverse = invert_gram_matrix(compute_gram_matrix(design, weights))
    initial_solution = inverse @ ((weights * targets) @ design)
    return initial_solution + inverse @ ((weights * (targets - design @ initial_solution)) @ design)


def _build_coefficient_transform(
    scaling: Scaling, origin: FloatArray, response_scale: float
) -> ParameterTransform:
    contrasts = np.eye(len(origin))
    contrasts[0, 1:] = -(scaling.centers / scaling.scales)[1:]
    return build_parameter_transform(
        contrasts @ scaling.coefficient_matrix, scaling.scales, origin, response_scale
    )


def _solve_equations(equations: Equations, has_instruments: bool) -> OptimizeResult:
    """Fit the generalised linear model, two-stage least squares, then empirical likelihood."""
    initial_parameters: FloatArray = np.zeros(equations.design.shape[1])
    offsets = equations.compute_predictor(initial_parameters)
    if equations.family == "poisson":
        mean = float(np.average(equations.response, weights=equations.weights))
        equations = replace(equations, dispersion=mean)
        initial_parameters = _solve_least_squares(
            equations, np.log(equations.response + mean / 10) - offsets
        )
    elif offsets.any():
        initial_parameters = _solve_least_squares(equations, -offsets)
    optimum = maximize_objective(QuasiLikelihood(equations, initial_parameters))
    if optimum.is_unbounded and not has_instruments:
        return optimum
    objective = QuasiLikelihood(
        equations, initial_parameters if optimum.is_unbounded else optimum.objective.parameters
    )
    if not has_instruments:
        equations = replace(equations, dispersion=_estimate_dispersion(objective))
        return maximize_objective(QuasiLikelihood(equations, objective.parameters))
    residual_variance = np.average(objective.family_terms.residuals**2, weights=equations.weights)
    optimum = maximize_objective(
        TwoStageLeastSquares(
            replace(equations, dispersion=float(residual_variance)), objective.parameters
        )
    )
    is_just_identified = equations.instruments.shape[1] == len(initial_parameters)
    if optimum.is_unbounded or (
        is_just_identified and optimum.objective.value < -PLATEAU_TOLERANCE
    ):
        raise _build_unidentified_error()
    if is_just_identified:
        return optimum
    assert isinstance(optimum.objective, TwoStageLeastSquares)
    if _fits_rows_exactly(optimum.objective):
        raise NotEstimable(
            "Some equation has no variance, as when a level has a single row or cluster, or the "
            "clusters are fewer than the equations. The empirical likelihood is then undefined; "
            "merge such levels, or use fewer instruments."
        )
    empirical_objective = EmpiricalLikelihood(
        optimum.objective.equations, optimum.objective.parameters
    )
    if math.isinf(empirical_objective.value):
        raise NotEstimable(
            "No weighting of the rows meets all the equations near the two-stage estimate; "
            "use fewer instruments."
        )
    if (optimum := maximize_objective(empirical_objective)).is_unbounded:
        raise _build_unidentified_error()
    return optimum


def _fits_rows_exactly(objective: EquationObjective) -> bool:
    """Return whether some combination of the (orthonormal) equations is zero in every unit."""
    variances = np.linalg.eigvalsh(
        compute_sandwich_covariance(objective.estimating_functions, objective.sampling)
    )
    return not variances[0] > ZERO_VARIANCE_TOLERANCE * variances[-1]


def _estimate_dispersion(objective: EquationObjective) -> float:
    """Return the Pearson statistic divided by the residual degrees of freedom."""
    family_terms, weights = objective.family_terms, objective.weights
    squared_pearson_residuals = family_terms.residuals**2 / family_terms.positive_variances
    min_residual = ZERO_RESIDUAL_TOLERANCE * np.abs(objective.equations.response).max()
    if not np.abs(family_terms.residuals).max() > min_residual:
        raise _build_perfect_fit_error()
    mean_weight = weights.sum() / objective.sampling.observation_count
    residual_weight = weights.sum() - mean_weight * len(objective.parameters)
    return float(weights @ squared_pearson_residuals / residual_weight)


def compute_moment_sensitivity(objective: EquationObjective) -> FloatArray:
    """Return Ω⁻¹J(J'Ω⁻¹J)⁻¹, which maps a row of estimating functions to its one-step change."""
    jacobian = objective.compute_jacobian()
    if not isinstance(objective, EmpiricalLikelihood):  # J is square, and Ω may be singular
        return np.linalg.inv(jacobian).T
    covariance = compute_sandwich_covariance(objective.estimating_functions, objective.sampling)
    weighting = invert_gram_matrix(covariance) @ jacobian
    information = jacobian.T @ weighting
    return weighting @ invert_gram_matrix(information)


def _build_fit(
    optimum: OptimizeResult, transform: ParameterTransform, response_scale: float
) -> EquationsFit:
    objective = optimum.objective
    assert isinstance(objective, EquationObjective)
    if isinstance(objective, EmpiricalLikelihood):
        influences = objective.estimating_functions @ compute_moment_sensitivity(objective)
        max_log_likelihood = objective.value
    else:  # this form needs no Ω⁻¹, which a row fitted exactly makes singular
        influences, max_log_likelihood = objective.compute_scores() @ optimum.variance, 0.0
    regression = RegressionFit(
        optimum,
        transform,
        compute_sandwich_covariance(influences, objective.sampling),
        one_step_changes=influences,
        profile_start=EmpiricalLikelihood(objective.equations, objective.parameters),
        max_log_likelihood=max_log_likelihood,
        continuation_step=max(
            MIN_CONTINUATION_STEP,
            CONTINUATION_STEP_FRACTION * math.sqrt(objective.sampling.unit_count),
        ),
    )
    dispersion = math.nan if optimum.is_unbounded else _estimate_dispersion(objective)
    return EquationsFit(objective, regression, dispersion, response_scale)


def _build_perfect_fit_error() -> NotEstimable:
    return NotEstimable("The terms fit the outcome exactly, which leaves no error to estimate.")


def _build_unidentified_error() -> NotEstimable:
    return NotEstimable(
        "The instruments determine no finite estimate; each covariate needs one related to it."
    )
