"""The estimates, contrasts and test of a `comparison` of a one-sample parameter."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from elengine.analyses.comparison.group_comparison import GroupComparison, build_contrast_result
from elengine.analyses.comparison.prepare import Inputs, build_method
from elengine.core.arrays import FloatArray
from elengine.core.follow_up import censor_later_rows
from elengine.core.progress import Progress
from elengine.core.ties import count_at_or_before
from elengine.families.survival.calibration import (
    Calibrator,
    StatisticCalibration,
    needs_f_calibration,
    summarize_calibration,
)
from elengine.families.survival.prepare import to_functional
from elengine.families.survival.request import OneSampleParameter
from elengine.families.survival.run import to_optional_interval
from elengine.families.survival.warnings import (
    build_hazard_warnings,
    build_horizon_warnings,
    build_parameter_warnings,
    build_tie_warnings,
)
from elengine.models.comparison.contrasts import (
    GroupEstimate,
    compute_homogeneity_statistic,
    compute_point_contrast,
    estimate_contrast,
    estimate_groups,
    find_untestable_reason,
)
from elengine.models.comparison.quantiles import compute_continuity_correction
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.linearization import GroupGradients, Linearization, compute_gradients
from elengine.models.estimands.single import InferenceMethod
from elengine.models.hazard.quantile import QuantileProfile

# With fewer event times after the parameter's time, `_merge_tail` saves less than it costs.
MIN_MERGED_EVENT_TIMES = 200


def compare_estimates(
    inputs: Inputs,
    parameter: OneSampleParameter,
    calibrator: Calibrator,
    progress: Progress,
    has_group_limits: bool = True,
) -> GroupComparison:
    """Estimate `parameter` in each group, and contrast each group with the reference.

    Without `has_group_limits`, `group_fields` is empty, which saves two solves for each group.
    """
    spec, fits, labels = inputs.spec, list(inputs.fits.values()), list(inputs.fits)
    functional, method = to_functional(parameter), build_method(spec)
    groups = estimate_groups([_merge_tail(fit, functional) for fit in fits], functional, method)
    estimates = [group.parameter_estimate for group in groups]
    group_fields, calibrations = [], []
    for index in range(len(fits) if has_group_limits else 0):
        fit, estimate = fits[index], estimates[index]
        calibration = calibrator.calibrate_estimate(fit, functional, estimate, method)[1]
        groups[index] = groups[index].add_limits(
            calibration.compute_critical_value(spec.confidence)
        )
        interval = to_optional_interval(groups[index].limits)
        fields = {"estimate": estimate.estimate, "interval": interval, "reason": estimate.reason}
        group_fields.append(fields | calibration.get_result_fields())

    linearize_groups = _create_linearizer(fits, estimates, method)
    is_ratio, contrasts = spec.contrast == "ratio", []
    values = np.array([estimate.estimate for estimate in estimates])
    for index in range(1, len(groups)):
        progress(index / (len(groups) + 1))
        pair, calibration = [groups[0], groups[index]], StatisticCalibration(calibrator.reference)
        if functional.type == "quantile":
            calibration = _calibrate_quantile_contrast(pair, calibrator)
        elif not find_untestable_reason(pair):
            calibration = calibrator.calibrate_statistic(
                partial(linearize_groups, _compute_contrast_gradient(values, index, is_ratio)),
                all(needs_f_calibration(fits[i], functional, method) for i in (0, index)),
            )
            if is_ratio and values[0] == 0:
                calibration = replace(calibration, std_error=None)
        critical_value = calibration.compute_critical_value(spec.confidence)
        contrast = estimate_contrast(pair[0], pair[1], is_ratio, spec.null_value, critical_value)
        contrasts.append(build_contrast_result(labels[index], contrast, calibration))
        calibrations.append(calibration)
    if len(groups) == 2:
        test_calibration, statistic = calibrations[0], contrast.statistic
    else:
        test_calibration = StatisticCalibration(calibrator.reference)
        statistic = compute_homogeneity_statistic(groups)
        if math.isfinite(statistic):
            differences = np.eye(len(groups))[1:] - np.eye(len(groups))[0]
            test_calibration = calibrator.calibrate_statistic(
                partial(linearize_groups, differences),
                deviations=values[1:] - values[0] if calibrator.has_sandwich else None,
            )
    horizon = calibrator.find_reported_horizon(fits, functional, estimates[0].functional.time)
    warnings = build_hazard_warnings([fit.risk_table for fit in fits], [functional], method)
    warnings += build_horizon_warnings([functional], [horizon])
    if functional.type == "quantile":
        warnings += build_tie_warnings([to_optional_interval(group.limits) for group in groups])
    for fit, estimate in zip(fits, estimates, strict=True):
        warnings += build_parameter_warnings(fit, [functional], [estimate])
    test_fields = {
        "test": test_calibration.build_test(statistic, len(groups) - 1),
        "calibration": summarize_calibration([test_calibration]),
    }
    return GroupComparison(
        test_fields, group_fields, contrasts, horizon, estimates[0].has_free_support, warnings
    )


def compute_point_contrasts(inputs: Inputs, parameter: OneSampleParameter) -> list[float]:
    """Return the estimates of the contrasts of `compare_estimates`, without its inference."""
    groups = estimate_groups(
        list(inputs.fits.values()), to_functional(parameter), build_method(inputs.spec)
    )
    is_ratio = inputs.spec.contrast == "ratio"
    return [compute_point_contrast(groups[0], group, is_ratio).estimate for group in groups[1:]]


def _merge_tail(fit: ProductLimitFit, functional: Functional) -> ProductLimitFit:
    """Return `fit` without the events after the time of `functional`, if they are many.

    The likelihood factorizes by hazard, so they change no likelihood ratio, only its cost.
    """
    table, time = fit.full_table, functional.time
    if not (functional.is_incidence or functional.type in ("survival", "mean")):
        return fit
    if time is None or table.entered is not None:
        return fit
    earlier_count = int(count_at_or_before(table.times, time))
    if earlier_count == 0 or len(table.times) - earlier_count < MIN_MERGED_EVENT_TIMES:
        return fit
    return ProductLimitFit(
        censor_later_rows(table, time), fit.conditioning_time, influence=fit.influence
    )


def _create_linearizer(
    fits: Sequence[ProductLimitFit], estimates: Sequence[ParameterEstimate], method: InferenceMethod
) -> Callable[[FloatArray], Linearization]:
    """Return a function that linearizes contrasts, given their coefficients for each group."""

    @cache
    def get_gradients(index: int) -> GroupGradients:
        return compute_gradients(fits[index], [estimates[index]], method)

    return lambda coefficients: Linearization(
        [
            get_gradients(index).combine_parameters(coefficients[:, [index]])
            for index in np.flatnonzero(coefficients.any(axis=0)).tolist()
        ]
    )


def _compute_contrast_gradient(values: FloatArray, index: int, is_ratio: bool) -> FloatArray:
    """Return one row: the derivatives of group `index`'s contrast in the groups' `values`.

    A ratio to 0 takes the direction of its limit.
    """
    gradient = np.zeros((1, len(values)))
    gradient[0, [0, index]] = -1.0, 1.0
    if is_ratio and values[0] == 0:
        gradient[0, index] = 0.0
    elif is_ratio:
        gradient[0, [0, index]] = -values[index] / values[0] / values[0], 1 / values[0]
    return gradient


def _calibrate_quantile_contrast(
    pair: Sequence[GroupEstimate], calibrator: Calibrator
) -> StatisticCalibration:
    profiles = [group.profile for group in pair if isinstance(group.profile, QuantileProfile)]
    if len(profiles) < len(pair) or not calibrator.corrects_small_samples:
        return StatisticCalibration()
    return StatisticCalibration(continuity_correction=compute_continuity_correction(profiles))
