"""Case diagnostics and goodness-of-fit residuals of a transformation model."""

import math
from functools import partial

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged
from elengine.core.progress import Progress
from elengine.inference.case_measures import CaseStatistics
from elengine.inference.cumulative_residuals import ResidualProcess
from elengine.inference.exact_deletion import compute_exact_changes, find_finite_maximum, map_rows
from elengine.inference.profiles import compute_zero_mean_statistic
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.endpoints import TransformationModel
from elengine.models.transformation.fitting import SurvivalFit
from elengine.models.transformation.increments import to_increments
from elengine.models.transformation.links import LINKS
from elengine.models.transformation.nonparametric import NonparametricLikelihood
from elengine.solvers.newton_raphson import DECREMENT_TOLERANCE, maximize_objective
from elengine.solvers.objective import Objective


def compute_survival_case_measures(
    fit: SurvivalFit, exact: bool, with_distances: bool, progress: Progress
) -> CaseStatistics:
    """Return each row's residual and influence, by refitting if `exact` and else by one step."""
    data, objective, influences = fit.data, fit.objective, fit.regression.influences
    units = objective.sampling.drop_clusters()
    if units.weight_type == "sampling":
        influences = influences * units.weights[:, None]
    to_sample_order = partial(data.risk_sets.to_sample_order, row_count=len(data.covariates))
    deletion_fraction = 0.3 if with_distances else 1.0
    changes = (
        compute_exact_changes(objective, progress.create_stage(0, deletion_fraction), units)
        if exact
        else influences
    )
    ordinary_distances = empirical_distances = None
    if with_distances:
        task = partial(_compute_likelihood_distances, objective, changes)
        distance_pairs = map_rows(
            task, len(changes), objective, progress.create_stage(deletion_fraction, 1)
        )
        ordinary_distances, empirical_distances = to_sample_order(distance_pairs).T
    # A censored row's survival is uniform below its fitted value, so the median is imputed.
    log_survival = -to_sample_order(objective.expected_events) - math.log(2) * ~data.sample.event
    one_step_changes = to_sample_order(influences)
    return CaseStatistics(
        weights=data.sample.sampling.observation_counts,
        design=data.scaling.transform(data.covariates) - data.covariate_means,
        influences=one_step_changes,
        changes=to_sample_order(changes) if exact else one_step_changes,
        residuals=to_sample_order(objective.compute_residuals()),
        # A subdistribution has no uniform transform.
        standardized_residuals=None
        if data.sample.has_competing_risks
        else special.ndtri_exp(log_survival),
        likelihood_distances=ordinary_distances,
        empirical_likelihood_distances=empirical_distances,
    )


def _compute_likelihood_distances(
    objective: Objective, changes: FloatArray, row: int
) -> FloatArray:
    """Return the likelihood and empirical likelihood ratios of the estimate without `row`."""
    change = -changes[row]
    if not np.isfinite(change).all():
        return np.full(2, np.nan)
    result = find_finite_maximum(
        objective.move_parameters(change), np.empty((len(change), 0)), DECREMENT_TOLERANCE
    )
    if result is None:
        return np.full(2, np.nan)
    ordinary_distance = max(2 * (objective.value - result.objective.value), 0.0)
    try:
        return np.array(
            [
                ordinary_distance,
                compute_zero_mean_statistic(result.objective.compute_scores(), objective.sampling),
            ]
        )
    except NotConverged:
        return np.array([ordinary_distance, np.nan])


def build_survival_residual_process(fit: SurvivalFit) -> ResidualProcess:
    """Return the residuals and their response to the row weights.

    Cox's model uses Breslow's fit. Under the model, a subject's rows are uncorrelated.
    """
    data, objective = fit.data, fit.objective
    if isinstance(objective, PartialLikelihood):
        objective = _to_nonparametric_likelihood(objective)
    coefficients = objective.parameters[: data.covariates.shape[1]]
    return ResidualProcess(
        objective.compute_residuals(),
        objective.sampling.drop_clusters().require_frequency_weights(),
        partial(objective.compute_perturbed_residuals, objective.compute_scores()),
        data.risk_sets.sample_indices,
        data.scaling.transform(data.covariates) @ coefficients,
        data.sample.sampling.observation_count,
    )


def _to_nonparametric_likelihood(partial_likelihood: PartialLikelihood) -> NonparametricLikelihood:
    risk_sets = partial_likelihood.risk_sets
    result = maximize_objective(PartialLikelihood(risk_sets, False, partial_likelihood.parameters))
    breslow_likelihood = result.objective
    assert isinstance(breslow_likelihood, PartialLikelihood)
    increments = to_increments(breslow_likelihood.log_baseline, risk_sets.jumps.is_stratum_start)
    objective = NonparametricLikelihood(
        TransformationModel(risk_sets, LINKS["cox"], 1.0), breslow_likelihood.parameters, increments
    )
    if not math.isfinite(objective.value):
        raise result.build_error("the fitted risks differ too widely to check the goodness of fit")
    return objective
