"""Case diagnostics and residual processes for estimating equations."""

from functools import partial

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.progress import Progress
from elengine.inference.case_measures import CaseStatistics
from elengine.inference.cumulative_residuals import ResidualProcess
from elengine.inference.exact_deletion import compute_exact_changes, map_rows
from elengine.inference.profiles import RegressionFit
from elengine.models.equations.fitting import EquationsFit
from elengine.models.equations.objectives import EquationObjective


def compute_model_information(fit: EquationsFit) -> FloatArray:
    """Return J'(Σ v qq')⁻¹J/φ, the information if the rows are independent with variance φv."""
    jacobian = fit.objective.compute_jacobian()
    return jacobian.T @ fit.objective.compute_instrument_precision() @ jacobian / fit.dispersion


def compute_equation_case_statistics(
    fit: EquationsFit, use_exact_deletion: bool, include_distances: bool, progress: Progress
) -> CaseStatistics:
    """Return the per-row influence statistics of `fit`."""
    objective, influences = fit.objective, fit.regression.influences
    family_terms, units = objective.family_terms, objective.sampling.drop_clusters()
    if units.weight_type == "sampling":
        influences = influences * units.weights[:, None]
    deletion_fraction = 0.3 if include_distances else 1.0
    changes = (
        compute_exact_changes(objective, progress.create_stage(0, deletion_fraction), units)
        if use_exact_deletion
        else influences
    )
    empirical_distances = None
    if include_distances and fit.fits_rows_exactly:
        empirical_distances = np.full(len(changes), np.nan)
    elif include_distances:
        task = partial(_compute_likelihood_distance, fit.regression, changes)
        empirical_distances = map_rows(
            task, len(changes), objective, progress.create_stage(deletion_fraction, 1)
        )[:, 0]
    return CaseStatistics(
        weights=units.observation_counts,
        design=objective.equations.design,
        influences=influences,
        changes=changes,
        residuals=family_terms.residuals * fit.response_scale,
        standardized_residuals=family_terms.residuals
        / np.sqrt(fit.dispersion * family_terms.positive_variances),
        empirical_likelihood_distances=empirical_distances,
    )


def _compute_likelihood_distance(fit: RegressionFit, changes: FloatArray, row: int) -> FloatArray:
    if not np.isfinite(changes[row].sum() + fit.profile_start.value):
        return np.full(1, np.nan)
    log_likelihood = fit.profile_start.move_parameters(-changes[row]).value
    return np.full(1, max(2 * (fit.max_log_likelihood - log_likelihood), 0.0))


def build_equation_residual_process(fit: EquationsFit) -> ResidualProcess:
    """Return the residual process of `fit`, for goodness-of-fit tests."""
    objective, regression = fit.objective, fit.regression
    return ResidualProcess(
        objective.family_terms.residuals * fit.response_scale,
        objective.sampling.require_frequency_weights(),
        partial(_perturb_residuals, objective, regression.influences, fit.response_scale),
        np.arange(len(objective.weights)),
        objective.equations.compute_predictor(objective.parameters + regression.transform.origin),
        objective.sampling.observation_count,
    )


def _perturb_residuals(
    objective: EquationObjective,
    influences: FloatArray,
    response_scale: float,
    weight_changes: FloatArray,
) -> FloatArray:
    residual_changes = objective.equations.design @ (influences.T @ weight_changes)
    residual_changes *= (
        -response_scale * objective.weights * objective.family_terms.first_derivatives
    )[:, None]
    residual_changes += (response_scale * objective.family_terms.residuals)[
        :, None
    ] * weight_changes
    return residual_changes
