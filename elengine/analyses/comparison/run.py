"""Estimation and inference for a `comparison` analysis."""

import math
from typing import Any

from elengine.analyses.comparison.adjustment import weight_groups
from elengine.analyses.comparison.estimates import compare_estimates
from elengine.analyses.comparison.gray import run_gray_test
from elengine.analyses.comparison.group_comparison import GroupComparison, build_contrast_result
from elengine.analyses.comparison.interval_censored import run_interval_comparison
from elengine.analyses.comparison.log_rank import run_log_rank_test
from elengine.analyses.comparison.prepare import Inputs, IntervalInputs
from elengine.analyses.comparison.request import ComparisonAnalysis, Gray, LogRank, WinProbability
from elengine.analyses.comparison.result import ComparedParameter, ComparisonResult, GroupResult
from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode
from elengine.core.progress import Progress
from elengine.families.survival.calibration import (
    Calibrator,
    StatisticCalibration,
    summarize_calibration,
)
from elengine.families.survival.incidence import build_incidence_curve
from elengine.families.survival.request import get_event_type
from elengine.families.survival.run import (
    build_count_curve,
    build_follow_up,
    build_survival_curve,
    compute_time_ticks,
    count_reported_events,
    get_reported_fields,
)
from elengine.families.survival.warnings import build_follow_up_warnings
from elengine.models.comparison.contrasts import estimate_win_probability, find_common_horizon
from elengine.models.distribution.product_limit import ProductLimitFit

UNEQUAL_STARTS_WARNING = AnalysisWarning(
    code=WarningCode.UNEQUAL_STARTS,
    message="The groups' earliest entries differ, and each group's figures are for those who "
    "reached its own. Set start_time to the latest of them to compare like with like.",
)


def run_analysis(inputs: Inputs | IntervalInputs, progress: Progress) -> ComparisonResult:
    """Estimate the parameter in each group, and contrast each group with the reference."""
    if isinstance(inputs, IntervalInputs):
        return run_interval_comparison(inputs, progress)
    weighted_groups = weight_groups(inputs) if inputs.adjustment_data else None
    inputs = weighted_groups.inputs if weighted_groups else inputs
    spec, labels = inputs.spec, list(inputs.fits)
    fits = list(inputs.fits.values())
    calibrator = Calibrator(inputs.design, spec.calibration == "f")
    comparison, tick_times = _compare_groups(inputs, calibrator, progress), compute_time_ticks(fits)
    curve_fits = [
        fit
        if spec.is_count
        else ProductLimitFit(fit.full_table, spec.start_time, influence=fit.influence)
        for fit in fits
    ]
    parameter_fields = get_reported_fields(spec.parameter, comparison.parameter_time)
    if isinstance(spec.parameter, WinProbability):
        parameter_fields["horizon"] = comparison.parameter_time
    warnings = (
        build_follow_up_warnings([fit.full_table for fit in fits], spec.is_count)
        + comparison.warnings
        + (weighted_groups.warnings if weighted_groups else [])
    )
    if not isinstance(spec.parameter, LogRank) and len({fit.conditioning_time for fit in fits}) > 1:
        warnings.append(UNEQUAL_STARTS_WARNING)
    return ComparisonResult(
        sample=inputs.sample,
        warnings=list(dict.fromkeys(warnings)),
        parameter=ComparedParameter(
            **parameter_fields, event_type=get_event_type(spec, spec.parameter.type)
        ),
        horizon=parameter_fields.get("horizon"),
        support="free" if comparison.has_free_support else "observed",
        groups=[
            GroupResult(
                group=label,
                size=inputs.sizes[label],
                effective_size=weighted_groups.effective_sizes[label] if weighted_groups else None,
                **count_reported_events(fit, math.inf, spec.has_competing_risks),
                at_risk=None
                if comparison.parameter_time is None
                else round(fit.count_at_risk(comparison.parameter_time)),
                conditional_on=fit.conditioning_time,
                **_build_curve_fields(spec, fit, calibrator),
                follow_up=build_follow_up(fit, tick_times),
                **group_fields,
            )
            for label, fit, group_fields in zip(
                labels, curve_fits, comparison.group_fields, strict=True
            )
        ],
        null=spec.null_value,
        contrasts=comparison.contrasts,
        covariance=inputs.design.covariance,
        adjustment=weighted_groups.result if weighted_groups else None,
        **comparison.test_fields,
    )


def _build_curve_fields(
    spec: ComparisonAnalysis, fit: ProductLimitFit, calibrator: Calibrator
) -> dict[str, Any]:
    """Return the `GroupResult` fields that hold the curves of `fit`."""
    if spec.is_count:
        return {"curve": None, "count_curve": build_count_curve(fit)}
    # The variances along a curve do not allow for an estimated propensity.
    confidence = None if spec.adjustment else spec.confidence
    fields: dict[str, Any] = {
        "curve": build_survival_curve(fit, calibrator, confidence, spec.has_competing_risks)
    }
    if spec.has_competing_risks:
        fields["incidence_curve"] = build_incidence_curve(fit, calibrator, confidence)
    return fields


def _compare_groups(inputs: Inputs, calibrator: Calibrator, progress: Progress) -> GroupComparison:
    spec, fits = inputs.spec, list(inputs.fits.values())
    if isinstance(spec.parameter, LogRank):
        return run_log_rank_test(inputs, spec.parameter, calibrator)
    if isinstance(spec.parameter, Gray):
        return run_gray_test(inputs, calibrator)
    if not isinstance(spec.parameter, WinProbability):
        return compare_estimates(inputs, spec.parameter, calibrator, progress)
    calibration = StatisticCalibration()
    contrast = estimate_win_probability(
        fits[0], fits[1], spec.null_value, calibration.compute_critical_value(spec.confidence)
    )
    test = calibration.build_test(contrast.statistic)
    return GroupComparison(
        {"test": test, "calibration": summarize_calibration([calibration])},
        [{}, {}],
        [build_contrast_result(list(inputs.fits)[1], contrast, calibration)],
        find_common_horizon(fits),
    )
