"""The competing cause's coefficients and the predicted incidence, as result records."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from elengine.analyses.transformation_model.calibration import calibrate_fit
from elengine.analyses.transformation_model.curves import find_max_follow_up_times
from elengine.analyses.transformation_model.prepare import Inputs
from elengine.analyses.transformation_model.request import CAUSE_SPECIFIC_COX, FINE_GRAY
from elengine.analyses.transformation_model.result import IncidencePrediction
from elengine.contract.results import Reason
from elengine.core.errors import NotConverged, NotEstimable
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.core.ties import add_tie_tolerance
from elengine.families.regression.result import (
    UNAVAILABLE_COEFFICIENT_FIELDS,
    RegressionCoefficient,
)
from elengine.families.regression.run import build_coefficient_records
from elengine.inference.chi_square import compute_critical_value
from elengine.models.transformation.fitting import SurvivalFit, fit_survival_model
from elengine.models.transformation.incidence_prediction import (
    CauseSpecificPredictor,
    IncidenceCurve,
    predict_fine_gray,
)


@dataclass(frozen=True)
class CompetingCause:
    """The regression of the competing event. `coefficients` is None if the model has none."""

    coefficients: list[RegressionCoefficient] | None = None
    # Empty if no row has a competing event; None if no finite fit exists.
    fits: Sequence[SurvivalFit] | None = field(default_factory=list)


def fit_competing_cause(inputs: Inputs, fit: SurvivalFit) -> CompetingCause:
    """Fit the model of `fit` to the competing event, with the event of interest censored."""
    spec, names = inputs.spec, inputs.coefficient_names
    if inputs.competing_data is None:
        return CompetingCause([] if spec.model == CAUSE_SPECIFIC_COX else None)
    try:
        competing_fit = fit_survival_model(inputs.competing_data, fit.specification)
    except NotEstimable, NotConverged:
        return CompetingCause(list(map(_build_unavailable_coefficient, names)), None)
    coefficients = build_coefficient_records(
        competing_fit.regression,
        calibrate_fit(spec, inputs.covariance, competing_fit),
        dict.fromkeys(names, None if spec.scale_covariates else "cause_specific_hazard_ratio"),
        "wald",
        None,
        spec.confidence,
        NULL_PROGRESS,
    )
    is_unbounded = competing_fit.regression.optimum.is_unbounded
    return CompetingCause(coefficients, None if is_unbounded else [competing_fit])


def _build_unavailable_coefficient(name: str) -> RegressionCoefficient:
    return RegressionCoefficient.model_validate(UNAVAILABLE_COEFFICIENT_FIELDS | {"name": name})


def build_incidence_predictions(
    inputs: Inputs, fit: SurvivalFit, competing_cause: CompetingCause, progress: Progress
) -> list[IncidencePrediction] | None:
    """Return the incidence for each of `predict.rows`; None unless requested for a finite fit."""
    spec, prediction_data, strata = inputs.spec, inputs.prediction_data, inputs.strata
    if not (spec.has_competing_risks and spec.predict) or fit.regression.optimum.is_unbounded:
        return None
    assert prediction_data
    times, max_follow_up_times = np.array(spec.predict.times), find_max_follow_up_times(inputs)
    std_error_count = math.sqrt(compute_critical_value(spec.confidence))
    if not spec.has_prediction_limits(inputs.covariance):
        std_error_count = math.nan
    curves = _predict_curves(inputs, fit, competing_cause, progress)
    predictions = []
    for index, stratum in enumerate(prediction_data.strata.tolist()):
        is_past_follow_up = times > add_tie_tolerance(max_follow_up_times[stratum])
        estimate, lower, upper = (
            np.where(is_past_follow_up, np.nan, curves[index].compute_incidence(count))
            for count in (0, -std_error_count, std_error_count)
        )
        has_no_events = estimate == 0
        lower[has_no_events] = upper[has_no_events] = np.nan
        reason: Reason | None = None
        if (np.isnan(lower + upper) & ~has_no_events & ~is_past_follow_up).any():
            reason = "not_available"
        elif is_past_follow_up.any():
            reason = "past_follow_up"
        elif has_no_events.any():
            reason = "no_events"
        predictions.append(
            IncidencePrediction(
                row=index + 1,
                stratum=strata.levels[stratum] if strata else None,
                time=times,
                estimate=estimate,
                lower=lower,
                upper=upper,
                reason=reason,
            )
        )
    return predictions


def _predict_curves(
    inputs: Inputs, fit: SurvivalFit, competing_cause: CompetingCause, progress: Progress
) -> list[IncidenceCurve]:
    spec, prediction_data = inputs.spec, inputs.prediction_data
    assert spec.predict
    assert prediction_data
    times, covariates = np.array(spec.predict.times), prediction_data.covariates
    if spec.model == FINE_GRAY:
        return predict_fine_gray(fit, covariates, times, progress)
    curves = [IncidenceCurve(*np.full((2, len(times)), np.nan))] * len(covariates)
    if competing_cause.fits is None:
        return curves
    predicted_count = 0
    for stratum in np.unique(prediction_data.strata).tolist():
        predictor = CauseSpecificPredictor([fit, *competing_cause.fits], stratum, times)
        for index in np.flatnonzero(prediction_data.strata == stratum):
            progress(predicted_count / len(curves))
            curves[index] = predictor.predict_incidence(covariates[index])
            predicted_count += 1
    return curves
