"""Fitted survival: at the mean covariates, and for new rows."""

from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.ties import count_at_or_before
from elengine.inference.influence import compute_quadratic_forms
from elengine.models.transformation.fitting import SurvivalFit
from elengine.models.transformation.nonparametric import NonparametricLikelihood
from elengine.models.transformation.risk_sets import BaselineEstimate


@dataclass(frozen=True)
class PredictedCurve:
    survival: FloatArray
    lower: FloatArray
    upper: FloatArray


def compute_baseline_survival(fit: SurvivalFit) -> FloatArray:
    """Return survival at each jump, for the mean covariates."""
    covariate_means = fit.data.covariate_means
    return _compute_survival(
        fit,
        fit.objective.log_baseline
        + covariate_means @ fit.objective.parameters[: len(covariate_means)],
    )


def predict_survival(
    fit: SurvivalFit,
    baseline: BaselineEstimate,
    row: tuple[FloatArray, FloatArray, int],
    times: FloatArray,
    normal_quantile: float,
) -> PredictedCurve:
    """Return survival at `times` for a `row` of covariates, scale covariates and stratum.

    The limits are `normal_quantile` standard errors away, by the delta method on the link's
    argument.
    """
    data, parameters, jumps = fit.data, fit.objective.parameters, fit.data.risk_sets.jumps
    covariates, scale_covariates = (
        data.scaling.transform(row[0]),
        data.scale_covariate_scaling.transform(row[1]),
    )
    coefficient_count, scale_stop = len(covariates), len(covariates) + len(scale_covariates)
    start, stop = jumps.find_stratum_bounds(row[2])
    jump_counts = count_at_or_before(jumps.times[start:stop], times)
    jump_indices = np.maximum(start + jump_counts - 1, 0)
    scale = np.exp(scale_covariates @ parameters[coefficient_count:scale_stop])
    link_arguments = scale * (
        baseline.log_baseline[jump_indices] + covariates @ parameters[:coefficient_count]
    )
    gradients = -scale * baseline.sensitivity[jump_indices]
    gradients[:, :coefficient_count] += scale * covariates
    gradients[:, coefficient_count:scale_stop] += np.outer(link_arguments, scale_covariates)
    if scale_stop < len(parameters):
        gradients[:, -1] += _compute_link_parameter_gradient(fit, link_arguments)
    variances = scale**2 * baseline.variances[jump_indices]
    margins = normal_quantile * np.sqrt(
        variances + compute_quadratic_forms(gradients, fit.regression.variance)
    )
    curves = (_compute_survival(fit, link_arguments + shift) for shift in (0, margins, -margins))
    # Before the first event the variance is zero, which gives no lower limit.
    return PredictedCurve(
        *(
            np.where(jump_counts > 0, curve, initial_value)
            for curve, initial_value in zip(curves, (1.0, np.nan, 1.0), strict=True)
        )
    )


def _compute_survival(fit: SurvivalFit, link_arguments: FloatArray) -> FloatArray:
    if isinstance(objective := fit.objective, NonparametricLikelihood):
        return np.exp(
            -objective.model.link.compute_terms(link_arguments, objective.link_parameter).cumulative
        )
    return np.exp(-np.exp(link_arguments))


def _compute_link_parameter_gradient(fit: SurvivalFit, link_arguments: FloatArray) -> FloatArray:
    """Return the change in the link's argument equivalent to a unit change in its parameter."""
    objective = fit.objective
    assert isinstance(objective, NonparametricLikelihood)
    link = objective.model.link
    assert link.compute_parameter_terms
    terms = link.compute_terms(link_arguments, objective.link_parameter)
    return (
        link.compute_parameter_terms(link_arguments, objective.link_parameter, terms).cumulative
        / terms.hazard
    )
