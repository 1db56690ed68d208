"""The sandwich variances of estimating equations."""

from elengine.inference.cluster_sandwich import (
    ClusterLeverages,
    add_outer_products,
    calibrate_by_cluster_leverage,
)
from elengine.inference.leverage_correction import calibrate_by_row_leverage
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.inference.variance import has_frequency_units
from elengine.models.equations.diagnostics import compute_model_information
from elengine.models.equations.fitting import EquationsFit, compute_moment_sensitivity
from elengine.models.equations.objectives import QuasiLikelihood
from elengine.solvers.linalg import compute_whitening_axes


def calibrate_equations(fit: EquationsFit, is_corrected: bool) -> RegressionCalibration:
    """Return the sandwich variance of `fit`, corrected for leverage if `is_corrected`."""
    regression, objective, equations = fit.regression, fit.objective, fit.objective.equations
    unit_count = objective.sampling.unit_count
    if not is_corrected or regression.optimum.is_unbounded:
        return RegressionCalibration(regression.variance, unit_count=unit_count)
    if not has_frequency_units(objective.sampling):
        return calibrate_by_cluster_leverage(regression, _build_leverages(fit), unit_count)
    design, variances = equations.design, objective.family_terms.first_derivatives
    if not isinstance(objective, QuasiLikelihood):  # project on the instruments
        precision = objective.compute_instrument_precision()
        design = equations.instruments @ (precision @ objective.compute_jacobian())
    return calibrate_by_row_leverage(regression, design, variances)


def _build_leverages(fit: EquationsFit) -> ClusterLeverages:
    """Return the leverages (J'Ω⁻¹J)⁻¹J'Ω⁻¹J_g, where J_g is a cluster's term of J."""
    objective, family_terms = fit.objective, fit.objective.family_terms
    information = compute_model_information(fit)
    axes = compute_whitening_axes(information)
    sensitivities = objective.equations.instruments @ (
        compute_moment_sensitivity(objective) @ information @ axes
    )
    left = sensitivities * (objective.weights * family_terms.first_derivatives)[:, None]
    right = objective.equations.design @ axes
    return ClusterLeverages(
        axes,
        sensitivities * family_terms.residuals[:, None],
        lambda indices, blocks: add_outer_products(indices, left, right, blocks),
    )
