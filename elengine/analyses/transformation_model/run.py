"""Estimation, inference, diagnostics and prediction for a `transformation_model` analysis."""

import math
from functools import partial

import numpy as np

from elengine.analyses.transformation_model.calibration import calibrate_fit
from elengine.analyses.transformation_model.checks import (
    build_concordance,
    build_schoenfeld_residuals,
    run_proportional_hazards_test,
)
from elengine.analyses.transformation_model.coefficient_inference import (
    build_coefficient_fields,
    run_null_tests,
)
from elengine.analyses.transformation_model.competing_risks import (
    build_incidence_predictions,
    fit_competing_cause,
)
from elengine.analyses.transformation_model.constrained_fit import (
    add_likelihood_ratio_limits,
    build_constrained_fit,
)
from elengine.analyses.transformation_model.curves import build_baseline_curves, build_predictions
from elengine.analyses.transformation_model.interval_prepare import IntervalInputs
from elengine.analyses.transformation_model.interval_run import run_interval_regression
from elengine.analyses.transformation_model.prepare import MODEL_PARAMETER_NAME, Inputs
from elengine.analyses.transformation_model.request import (
    CAUSE_SPECIFIC_COX,
    FINE_GRAY,
    SHARED_FRAILTY,
    TransformationModelAnalysis,
)
from elengine.analyses.transformation_model.result import ModelParameter, TransformationModelResult
from elengine.analyses.transformation_model.shared_frailty import run_shared_frailty
from elengine.analyses.transformation_model.warnings import build_warnings
from elengine.core.progress import Progress
from elengine.families.regression.diagnostics import DiagnosticModel
from elengine.families.regression.result import RatioName, RegressionTests
from elengine.families.regression.run import run_requested_checks
from elengine.families.regression.warnings import build_undetermined_variance_warnings
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.models.transformation.diagnostics import (
    build_survival_residual_process,
    compute_survival_case_measures,
)
from elengine.models.transformation.fitting import (
    ModelSpecification,
    SurvivalFit,
    fit_modified_profile,
    fit_survival_model,
    refit_at_boundary,
)
from elengine.models.transformation.prediction import compute_baseline_survival

COMPETING_RISK_RATIOS: dict[str, RatioName] = {
    CAUSE_SPECIFIC_COX: "cause_specific_hazard_ratio",
    FINE_GRAY: "subdistribution_hazard_ratio",
}


@np.errstate(all="ignore")  # trial points overflow; non-finite values are rejected or null
def run_analysis(inputs: Inputs | IntervalInputs, progress: Progress) -> TransformationModelResult:
    """Fit the model and compute the requested tests, diagnostics and predictions."""
    if isinstance(inputs, IntervalInputs):
        return run_interval_regression(inputs, progress)
    spec = inputs.spec
    if spec.model == SHARED_FRAILTY:
        return run_shared_frailty(inputs, progress)
    requested_parameter = 1.0 if spec.model_parameter is None else spec.model_parameter
    fixed_parameter = None if requested_parameter == "estimate" else requested_parameter
    initial_fit = fit_survival_model(
        inputs.survival_data, ModelSpecification(spec.model, fixed_parameter, spec.ties == "efron")
    )
    fit = refit_at_boundary(initial_fit)
    if spec.estimator == "modified_profile":
        fit = fit_modified_profile(fit, spec.smoothing_span, progress)
    regression, is_finite = fit.regression, not fit.regression.optimum.is_unbounded
    parameter_names = _list_parameter_names(inputs, fit)
    calibration = calibrate_fit(spec, inputs.covariance, fit)
    fields = build_coefficient_fields(
        inputs,
        regression,
        calibration,
        inputs.coefficient_names,
        inputs.terms,
        None if spec.scale_covariates else _get_ratio_name(fit.specification),
        progress.create_stage(0.05, 0.3),
    )
    null_values, tests = _run_joint_tests(inputs, initial_fit, fit, calibration)
    goodness_of_fit, diagnostics = run_requested_checks(
        spec,
        regression,
        parameter_names,
        inputs.survival_data.covariates,
        inputs.used_rows,
        partial(build_survival_residual_process, fit),
        lambda: DiagnosticModel(
            regression,
            parameter_names,
            fit.objective.derivatives.information,
            inputs.survival_data.risk_sets.sample_indices,
            partial(compute_survival_case_measures, fit),
        ),
        progress.create_stage(0.3, 0.9),
    )
    competing_cause = fit_competing_cause(inputs, fit)
    has_survival_curves = is_finite and not spec.has_competing_risks
    infinite_names = fields["infinite_coefficients"]
    is_at_boundary = fixed_parameter is None and fit.specification.parameter is not None
    warnings = build_warnings(inputs, len(parameter_names), is_at_boundary, infinite_names)
    trend_tests = run_proportional_hazards_test(inputs, fit)
    constrained_fit = build_constrained_fit(inputs, fit, warnings, progress.create_stage(0.9, 0.95))
    predictions = None
    if spec.predict and has_survival_curves:
        predictions = build_predictions(inputs, fit, spec.has_prediction_limits(inputs.covariance))
        predictions = add_likelihood_ratio_limits(
            inputs, fit, predictions, warnings, progress.create_stage(0.95, 1)
        )
    return TransformationModelResult(
        **fields,
        warnings=warnings + build_undetermined_variance_warnings(fields["coefficients"]),
        null=null_values,
        tests=tests,
        goodness_of_fit=goodness_of_fit,
        diagnostics=diagnostics,
        log_likelihood=_compute_log_likelihood(inputs, fit),
        model_parameter=_build_model_parameter(spec, fit, calibration),
        baseline=build_baseline_curves(inputs, compute_baseline_survival(fit))
        if has_survival_curves
        else [],
        predictions=predictions,
        constrained_fit=constrained_fit,
        incidence_predictions=build_incidence_predictions(
            inputs, fit, competing_cause, progress.create_stage(0.9, 1)
        ),
        competing_coefficients=competing_cause.coefficients,
        proportional_hazards_test=trend_tests,
        schoenfeld_residuals=trend_tests and build_schoenfeld_residuals(inputs, fit),
        concordance=build_concordance(inputs, fit),
    )


def _compute_log_likelihood(inputs: Inputs, fit: SurvivalFit) -> float:
    """Return the log likelihood for the sampling weights as given, which the fit normalized."""
    scale = inputs.used_rows.sampling.weight_scale
    total_event_weight = float(inputs.survival_data.risk_sets.jumps.event_counts.sum())
    return scale * (fit.objective.value - total_event_weight * math.log(scale))


def _get_ratio_name(specification: ModelSpecification) -> RatioName | None:
    """Return the name of the ratio that exp(β) represents, or None.

    In a frailty model it is the hazard ratio conditional on the frailty.
    """
    model, parameter = specification.model, specification.parameter
    if model in COMPETING_RISK_RATIOS:
        return COMPETING_RISK_RATIOS[model]
    if model == "proportional_odds" or (model == "box_cox" and parameter == 0):
        return "odds_ratio"
    if specification.is_cox and (model != "positive_stable_frailty" or parameter == 1):
        return "hazard_ratio"
    return "conditional_hazard_ratio" if model.endswith("frailty") else None


def _run_joint_tests(
    inputs: Inputs, initial_fit: SurvivalFit, fit: SurvivalFit, calibration: RegressionCalibration
) -> tuple[dict[str, float] | None, RegressionTests | None]:
    spec, null_values = inputs.spec, inputs.spec.null
    has_only_coefficients = (
        len(fit.objective.parameters) == inputs.survival_data.covariates.shape[1]
    )
    if null_values is None and has_only_coefficients and spec.estimator == "maximum_likelihood":
        null_values = dict.fromkeys(inputs.coefficient_names, 0.0)
    if null_values is None:
        return None, None
    if MODEL_PARAMETER_NAME in null_values and MODEL_PARAMETER_NAME not in inputs.coefficient_names:
        # A test needs the parameter free, even if it is estimated at a bound.
        fit, calibration = initial_fit, calibrate_fit(spec, inputs.covariance, initial_fit)
    names = _list_parameter_names(inputs, fit)
    return null_values, run_null_tests(
        inputs, fit.regression, calibration, names, null_values, fit.null_objective
    )


def _list_parameter_names(inputs: Inputs, fit: SurvivalFit) -> list[str]:
    return inputs.coefficient_names + [MODEL_PARAMETER_NAME] * (fit.specification.parameter is None)


def _build_model_parameter(
    spec: TransformationModelAnalysis, fit: SurvivalFit, calibration: RegressionCalibration
) -> ModelParameter | None:
    if spec.model_parameter is None:
        return None
    if (fixed_value := fit.specification.parameter) is not None:
        at_boundary = spec.model_parameter == "estimate"
        return ModelParameter(estimate=fixed_value, std_error=None, at_boundary=at_boundary)
    regression = fit.regression
    return ModelParameter(
        estimate=None if regression.is_infinite[-1] else fit.objective.parameters[-1],
        std_error=None if regression.is_infinite[-1] else math.sqrt(calibration.variance[-1, -1]),
        at_boundary=False,
    )
