"""Fitting a transformation model: the choice of likelihood and of starting values."""

from dataclasses import dataclass, replace

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import NotEstimable
from elengine.core.progress import Progress
from elengine.core.samples import RightCensoredSample
from elengine.inference.profiles import ParameterTransform, RegressionFit
from elengine.models.scaling import Scaling, fit_mean_scaling, fit_median_scaling, to_working_rows
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.fine_gray import FineGrayLikelihood
from elengine.models.transformation.links import LINKS, Link
from elengine.models.transformation.modified_profile import maximize_modified_profile
from elengine.models.transformation.nonparametric import (
    NonparametricLikelihood,
    build_initial_likelihood,
)
from elengine.models.transformation.risk_sets import RiskSetData, build_risk_sets
from elengine.models.transformation.scale_divergence import reject_divergent_scales
from elengine.models.transformation.subdistribution_risk_sets import (
    SubdistributionRiskSets,
    build_subdistribution_risk_sets,
)
from elengine.solvers.linalg import compute_regularized_inverse
from elengine.solvers.newton_raphson import (
    DECREMENT_TOLERANCE,
    ROUNDING_TOLERANCE,
    OptimizeResult,
    maximize_objective,
)

INITIAL_LINK_PARAMETER = 0.5
TOLERANCE_ROW_COUNT = 200
# The values of a link's parameter at which it is Cox's model.
PROPORTIONAL_HAZARDS_PARAMETERS = {
    "gamma_frailty": 0.0,
    "inverse_gaussian_frailty": 0.0,
    "box_cox": 1.0,
}
# These have Cox's link at any value. A positive stable frailty only multiplies β by its index.
COX_MODELS = ("cox", "positive_stable_frailty", "cause_specific_cox", "fine_gray")

SurvivalObjective = PartialLikelihood | NonparametricLikelihood


@dataclass(frozen=True)
class ModelSpecification:
    """The model name, its link parameter and the handling of ties."""

    model: str = "cox"
    # None to estimate it; 1 for a link that has none.
    parameter: float | None = 1.0
    efron: bool = True

    @property
    def is_cox(self) -> bool:
        return (
            self.model in COX_MODELS
            or PROPORTIONAL_HAZARDS_PARAMETERS.get(self.model, -1) == self.parameter
        )

    @property
    def link(self) -> tuple[Link, float]:
        """The link in working units, with its parameter or that parameter's initial value."""
        if self.is_cox:
            return LINKS["cox"], 1.0
        return LINKS[
            self.model
        ], INITIAL_LINK_PARAMETER if self.parameter is None else self.parameter


@dataclass(frozen=True)
class SurvivalData:
    """A sample with its covariates, both in original units and as risk sets in working units."""

    sample: RightCensoredSample
    covariates: FloatArray
    scaling: Scaling
    scale_covariate_scaling: Scaling
    risk_sets: RiskSetData
    # The subject of each row of `sample`, where rows are parts of a subject's follow-up.
    subject_codes: IntArray | None = None
    is_stratified: bool = False

    @property
    def covariate_means(self) -> FloatArray:
        """The mean covariates, in working units. A subject counts once, averaged over time."""
        sample, weights = self.sample, self.sample.weights
        if (codes := self.subject_codes) is not None and sample.entry is not None:
            durations = np.maximum(sample.time - sample.entry, 1e-300)
            weights = weights * (durations / np.bincount(codes, durations)[codes])
        return self.scaling.transform(weights @ self.covariates / weights.sum())


@dataclass(frozen=True)
class SurvivalFit:
    """A fitted transformation model, with its data and its objective at the estimate."""

    data: SurvivalData
    specification: ModelSpecification
    objective: SurvivalObjective
    regression: RegressionFit
    # The objective at θ = 0.
    null_objective: SurvivalObjective


def build_survival_data(
    sample: RightCensoredSample,
    strata: IntArray | None,
    covariates: FloatArray,
    scale_covariates: FloatArray,
) -> SurvivalData:
    """Build the risk sets of `sample`, with covariates in working units.

    L absorbs a shift of z, so z is centred on its medians to minimise cancellation. The scale s is
    1 at the mean of `scale_covariates`. A sample with competing risks gets Fine and Gray's risk
    sets, which take no `strata`.
    """
    risk_sets = (
        build_subdistribution_risk_sets(sample)
        if sample.has_competing_risks
        else build_risk_sets(sample, strata)
    )
    rows = risk_sets.sample_indices
    scaling, working_covariates = to_working_rows(fit_median_scaling(covariates), covariates, rows)
    scale_covariate_scaling, working_scale_covariates = to_working_rows(
        fit_mean_scaling(scale_covariates, sample.weights), scale_covariates, rows
    )
    risk_sets = replace(
        risk_sets, covariates=working_covariates, scale_covariates=working_scale_covariates
    )
    return SurvivalData(
        sample, covariates, scaling, scale_covariate_scaling, risk_sets, None, strata is not None
    )


@np.errstate(all="ignore")
def fit_survival_model(data: SurvivalData, specification: ModelSpecification) -> SurvivalFit:
    """Fit by maximum likelihood. A link parameter may end on a bound: see `refit_at_boundary`."""
    risk_sets = data.risk_sets
    if risk_sets.event.all() and (risk_sets.first_jump == risk_sets.last_jump).all():
        # Every score is zero, so a sandwich or an empirical likelihood would be rounding error.
        raise NotEstimable(
            "All the rows that are at risk together have their event at the same time, so they "
            "show no order of events and no model can be fitted."
        )
    null_objective: SurvivalObjective
    # Standard errors shrink with the row count, so this keeps the absolute precision constant.
    tolerance = DECREMENT_TOLERANCE * max(1, len(risk_sets) / TOLERANCE_ROW_COUNT)
    if specification.is_cox and not risk_sets.scale_covariates.size:
        efron = specification.efron and specification.model in COX_MODELS
        origin = np.zeros(risk_sets.covariates.shape[1])
        null_objective = (
            FineGrayLikelihood(risk_sets, origin)
            if isinstance(risk_sets, SubdistributionRiskSets)
            else PartialLikelihood(risk_sets, efron, origin)
        )
        _require_information(null_objective, len(null_objective.parameters))
        return _build_fit(
            data, specification, maximize_objective(null_objective, None, tolerance), null_objective
        )
    null_objective = build_initial_likelihood(risk_sets, *specification.link)
    _require_information(null_objective, risk_sets.covariates.shape[1])
    initial_objective = null_objective
    if risk_sets.scale_covariates.size or specification.parameter is None:
        # The joint problem is not concave, so β and H are optimised first.
        free_directions = np.eye(len(null_objective.parameters))[:, : risk_sets.covariates.shape[1]]
        initial_result = maximize_objective(null_objective, free_directions, tolerance=1e-2)
        assert isinstance(initial_result.objective, NonparametricLikelihood)
        initial_objective = initial_result.objective
    if specification.parameter is None:
        null_objective, initial_objective = (
            _free_link_parameter(null_objective),
            _free_link_parameter(initial_objective),
        )
    result = maximize_objective(
        initial_objective, None, tolerance, check_divergence=reject_divergent_scales
    )
    return _build_fit(data, specification, result, null_objective)


def refit_at_boundary(fit: SurvivalFit) -> SurvivalFit:
    """Refit with the link's parameter fixed if its estimate is on a bound; else return `fit`."""
    if not fit.regression.optimum.is_at_boundary:
        return fit
    parameter = float(fit.objective.parameters[-1])
    return fit_survival_model(fit.data, replace(fit.specification, parameter=parameter))


@np.errstate(all="ignore")
def fit_modified_profile(
    fit: SurvivalFit, smoothing_span: int | None, progress: Progress
) -> SurvivalFit:
    """Return the modified profile estimate, with the ordinary profile likelihood at it."""
    objective = fit.objective
    if isinstance(objective, PartialLikelihood) or fit.regression.optimum.is_unbounded:
        return fit  # for G(x) = x it is Breslow's estimate
    change = (
        maximize_modified_profile(objective, fit.data.covariate_means, smoothing_span, progress)
        - objective.parameters
    )
    result = maximize_objective(objective.move_parameters(change), np.empty((len(change), 0)))
    derivatives = result.objective.derivatives
    variance, _ = compute_regularized_inverse(
        derivatives.information, derivatives.information_scale
    )
    return _build_fit(
        fit.data, fit.specification, replace(result, variance=variance), fit.null_objective
    )


def _free_link_parameter(objective: NonparametricLikelihood) -> NonparametricLikelihood:
    parameters = np.append(objective.parameters, objective.link_parameter)
    return NonparametricLikelihood(
        replace(objective.model, parameter=None), parameters, objective.increments
    )


def _require_information(null_objective: SurvivalObjective, coefficient_count: int) -> None:
    derivatives = null_objective.derivatives
    if compute_regularized_inverse(
        derivatives.information[:coefficient_count, :coefficient_count],
        derivatives.information_scale[:coefficient_count],
    )[1]:
        raise NotEstimable(
            "Some term does not vary among the rows at risk together at any event, "
            "so its effect cannot be estimated; remove terms or strata."
        )


def _build_fit(
    data: SurvivalData,
    specification: ModelSpecification,
    result: OptimizeResult,
    null_objective: SurvivalObjective,
) -> SurvivalFit:
    objective, parameter_count = result.objective, len(result.step)
    assert isinstance(objective, SurvivalObjective)
    if not (result.is_unbounded or result.is_at_boundary):
        _require_maximum(result)
    contrasts, first_index = np.eye(parameter_count), 0
    for scaling in (data.scaling, data.scale_covariate_scaling):
        block = slice(first_index, first_index + len(scaling.scales))
        contrasts[block, block], first_index = scaling.coefficient_matrix, block.stop
    scales = np.abs(contrasts).max(axis=1)
    contrasts /= scales[:, None]
    column_scales = np.concatenate([data.scaling.scales, data.scale_covariate_scaling.scales])
    scales[: len(column_scales)] /= column_scales
    if specification.model == "positive_stable_frailty":
        scales[: data.covariates.shape[1]] /= specification.parameter or 1.0
    regression = RegressionFit(
        result,
        ParameterTransform(scales, contrasts, np.zeros(parameter_count)),
        result.variance,
        profile_start=null_objective if result.is_unbounded else objective,
        max_log_likelihood=objective.value,
    )
    if result.is_unbounded and not regression.is_infinite[: len(column_scales)].any():
        raise NotEstimable.from_message(
            "The covariates have no effect here, which leaves the model's parameter undetermined; "
            "give it a fixed value.",
            pointer="/model_parameter",
        )
    return SurvivalFit(data, specification, objective, regression, null_objective)


def _require_maximum(result: OptimizeResult) -> None:
    """Raise `NotConverged` unless the information at `result` is positive definite.

    The variance flips the sign of negative curvature, and then does not invert the information.
    """
    information = result.objective.derivatives.information
    if not (result.variance * information).sum() > len(information) - 1 + ROUNDING_TOLERANCE:
        raise result.build_error("it stopped where the likelihood is not at a maximum")
