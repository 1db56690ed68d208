"""Estimation, inference, diagnostics and prediction for an interval-censored regression."""

import numpy as np

from elengine.analyses.transformation_model.calibration import calibrate_regression
from elengine.analyses.transformation_model.coefficient_inference import (
    build_coefficient_fields,
    run_null_tests,
)
from elengine.analyses.transformation_model.interval_prepare import IntervalInputs
from elengine.analyses.transformation_model.result import (
    BaselineCurve,
    SurvivalPrediction,
    TransformationModelResult,
)
from elengine.analyses.transformation_model.warnings import build_separation_warnings
from elengine.core.progress import Progress
from elengine.families.regression.diagnostics import DiagnosticModel, build_diagnostics
from elengine.families.regression.result import RatioName, RegressionDiagnostics
from elengine.families.regression.terms import list_terms
from elengine.families.regression.warnings import build_few_events_warnings
from elengine.models.interval_regression.fitting import IntervalFit, fit_interval_model


def run_interval_regression(
    inputs: IntervalInputs, progress: Progress
) -> TransformationModelResult:
    """Fit the model and compute the requested tests, diagnostics and predictions."""
    spec, names, is_odds = inputs.spec, inputs.design.names, inputs.spec.model != "cox"
    fit = fit_interval_model(inputs.layout, inputs.design.matrix, is_odds)
    regression, is_finite = fit.regression, not fit.regression.optimum.is_unbounded
    calibration = calibrate_regression(
        spec, inputs.covariance, regression, inputs.used_rows.sampling.unit_count
    )
    ratio_name: RatioName = "odds_ratio" if is_odds else "hazard_ratio"
    fields = build_coefficient_fields(
        inputs,
        regression,
        calibration,
        names,
        list_terms(inputs.design),
        ratio_name,
        progress.create_stage(0.1, 0.8),
    )
    null_values = spec.null or dict.fromkeys(names, 0.0)
    return TransformationModelResult(
        **fields,
        warnings=build_separation_warnings(fields["infinite_coefficients"], inputs.covariance)
        + build_few_events_warnings(inputs.sample.events or 0, len(names)),
        interval_censored=True,
        null=null_values,
        tests=run_null_tests(
            inputs, regression, calibration, names, null_values, fit.null_objective
        ),
        diagnostics=_build_diagnostics(inputs, fit, progress.create_stage(0.8, 1))
        if spec.diagnostics and is_finite
        else None,
        log_likelihood=fit.objective.value,
        model_parameter=None,
        baseline=_build_baseline_curves(inputs, fit) if is_finite else [],
        predictions=_build_predictions(inputs, fit) if spec.predict and is_finite else None,
    )


def _build_diagnostics(
    inputs: IntervalInputs, fit: IntervalFit, progress: Progress
) -> RegressionDiagnostics:
    model = DiagnosticModel(
        fit.regression,
        inputs.design.names,
        fit.objective.derivatives.information,
        np.arange(len(inputs.used_rows)),
        lambda *_: fit.compute_case_statistics(),
    )
    return build_diagnostics(inputs.spec, model, inputs.used_rows, progress)


def _build_baseline_curves(inputs: IntervalInputs, fit: IntervalFit) -> list[BaselineCurve]:
    labels = inputs.strata.levels if inputs.strata else [None]
    return [
        BaselineCurve(stratum=label, time=upper, after=lower, survival=survival)
        for label, (lower, upper, survival) in zip(labels, fit.compute_baseline(), strict=True)
    ]


def _build_predictions(inputs: IntervalInputs, fit: IntervalFit) -> list[SurvivalPrediction]:
    """Return predictions without limits, since the baseline converges only at the rate n^(1/3)."""
    assert inputs.spec.predict
    assert inputs.prediction_data
    times, predictions = np.array(inputs.spec.predict.times), []
    no_limits = np.full(len(times), np.nan)
    for index, stratum in enumerate(inputs.prediction_data.strata.tolist()):
        survival, is_past_follow_up = fit.predict_survival(
            inputs.prediction_data.covariates[index], stratum, times
        )
        predictions.append(
            SurvivalPrediction(
                row=index + 1,
                stratum=inputs.strata.levels[stratum] if inputs.strata else None,
                time=times,
                survival=survival,
                lower=no_limits,
                upper=no_limits,
                reason="past_follow_up" if is_past_follow_up else "not_available",
            )
        )
    return predictions
