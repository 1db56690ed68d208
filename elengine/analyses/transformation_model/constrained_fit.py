"""The fit under `baseline_constraints` and the likelihood-ratio limits of predicted survival."""

from functools import partial

import numpy as np

from elengine.analyses.transformation_model.curves import build_baseline_curves, build_predictions
from elengine.analyses.transformation_model.prepare import Inputs
from elengine.analyses.transformation_model.result import (
    ConstrainedFit,
    SurvivalLimits,
    SurvivalPrediction,
)
from elengine.contract.results import AnalysisWarning, Reason, Test
from elengine.contract.warning_codes import WarningCode
from elengine.core.arrays import FloatArray, IntArray
from elengine.core.progress import Progress
from elengine.core.ties import count_at_or_before
from elengine.families.regression.result import RatioCoefficient
from elengine.families.regression.run import build_coefficient_records
from elengine.inference.chi_square import compute_critical_value
from elengine.inference.profiles import RegressionProfile
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.models.transformation.constrained_baseline import (
    SurvivalProfile,
    fit_constrained_model,
)
from elengine.models.transformation.fitting import SurvivalFit
from elengine.models.transformation.prediction import compute_baseline_survival
from elengine.models.transformation.risk_sets import BaselineEstimate

# Limit on rows × coefficients × distinct (prediction row, last jump) pairs.
MAX_LIMIT_CELLS = 2e8
REJECTED_WARNING = AnalysisWarning(
    code=WarningCode.BASELINE_CONSTRAINTS_REJECTED,
    message="The data disagree with the survival in baseline_constraints, so the constrained "
    "estimates may be biased. Check that its source describes the same patients and time origin.",
)
SKIPPED_WARNING = AnalysisWarning(
    code=WarningCode.PREDICTION_LIMITS_SKIPPED,
    message=f"Likelihood-ratio limits are given up to {MAX_LIMIT_CELLS:,.0f} rows × coefficients × "
    "predicted values, so the predictions have only Wald limits. Ask for fewer rows or times.",
)


def build_constrained_fit(
    inputs: Inputs, fit: SurvivalFit, warnings: list[AnalysisWarning], progress: Progress
) -> ConstrainedFit | None:
    """Return the constrained fit, if requested and `fit` is finite; extend `warnings` in place."""
    spec, windows = inputs.spec, inputs.hazard_windows
    if windows is None or fit.regression.optimum.is_unbounded:
        return None
    constrained = fit_constrained_model(fit, windows)
    coefficients = build_coefficient_records(
        constrained.regression,
        RegressionCalibration(constrained.regression.variance),
        dict.fromkeys(inputs.coefficient_names, "hazard_ratio"),
        "likelihood_ratio",
        RegressionProfile.compute_likelihood_ratio_statistic,
        spec.confidence,
        progress,
    )
    statistic = max(2 * (fit.objective.value - constrained.objective.value), 0.0)
    test = Test.from_chi_square(statistic, len(windows.hazards))
    if test.p_value is not None and test.p_value < 1 - spec.confidence:
        warnings.append(REJECTED_WARNING)
    return ConstrainedFit(
        coefficients=[
            RatioCoefficient(**{name: vars(record)[name] for name in RatioCoefficient.model_fields})
            for record in coefficients
        ],
        test=test,
        log_likelihood=constrained.objective.value,
        baseline=build_baseline_curves(inputs, compute_baseline_survival(constrained)),
        predictions=build_predictions(inputs, constrained, has_limits=False)
        if spec.predict
        else None,
    )


def add_likelihood_ratio_limits(
    inputs: Inputs,
    fit: SurvivalFit,
    predictions: list[SurvivalPrediction],
    warnings: list[AnalysisWarning],
    progress: Progress,
) -> list[SurvivalPrediction]:
    """Return `predictions` with `likelihood_ratio` where it applies; extend `warnings` in place."""
    spec, data = inputs.spec, inputs.prediction_data
    if spec.inference == "wald" or not spec.is_plain_cox or inputs.covariance != "model_based":
        return predictions
    assert data
    jumps, covariates = fit.data.risk_sets.jumps, fit.data.scaling.transform(data.covariates)
    # Each value's (prediction row, first jump, stop jump). An empty range of jumps has no limits.
    keys = np.empty((len(predictions), len(predictions[0].time), 3), np.int64)
    for index, (prediction, stratum) in enumerate(zip(predictions, data.strata, strict=True)):
        start, stop = jumps.find_stratum_bounds(stratum)
        jump_counts = count_at_or_before(jumps.times[start:stop], prediction.time)
        keys[index, :, :2] = index, start
        keys[index, :, 2] = start + jump_counts * ~np.isnan(prediction.survival)
    has_limits = keys[..., 2] > keys[..., 1]
    distinct_keys, key_indices = np.unique(keys[has_limits], axis=0, return_inverse=True)
    if len(distinct_keys) * inputs.survival_data.covariates.size > MAX_LIMIT_CELLS:
        warnings.append(SKIPPED_WARNING)
        return predictions
    task = partial(
        _compute_limits,
        fit,
        fit.objective.compute_baseline(),
        covariates,
        distinct_keys,
        compute_critical_value(spec.confidence),
    )
    distinct_limits = np.reshape(list(progress.map(task, range(len(distinct_keys)))), (-1, 2))
    limits = np.full((*has_limits.shape, 2), np.nan)
    limits[has_limits] = distinct_limits[key_indices]
    return [
        prediction.model_copy(update={"likelihood_ratio": _build_limits(prediction, row_limits)})
        for prediction, row_limits in zip(predictions, limits, strict=True)
    ]


def _compute_limits(
    fit: SurvivalFit,
    baseline: BaselineEstimate,
    covariates: FloatArray,
    keys: IntArray,
    critical_value: float,
    index: int,
) -> list[float]:
    row, start, stop = keys[index].tolist()
    profile = SurvivalProfile(fit, baseline, covariates[row], start, stop)
    return [profile.find_survival_limit(side, critical_value) for side in (-1, 1)]


def _build_limits(prediction: SurvivalPrediction, limits: FloatArray) -> SurvivalLimits:
    reason: Reason | None = prediction.reason or (
        "not_available" if np.isnan(limits).any() else None
    )
    return SurvivalLimits(lower=limits[:, 0].copy(), upper=limits[:, 1].copy(), reason=reason)
