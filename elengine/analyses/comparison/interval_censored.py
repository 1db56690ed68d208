"""Estimation and inference for a `comparison` of left- or interval-censored groups."""

from typing import Any

import numpy as np

from elengine.analyses.comparison.group_comparison import (
    GroupComparison,
    build_contrast_result,
    build_permutation_fields,
)
from elengine.analyses.comparison.prepare import IntervalInputs, build_method
from elengine.analyses.comparison.request import LogRank
from elengine.analyses.comparison.result import ComparedParameter, ComparisonResult, GroupResult
from elengine.contract.methods import CalibrationMethod, CovarianceMethod
from elengine.core.progress import Progress
from elengine.families.survival.calibration import StatisticCalibration
from elengine.families.survival.prepare import to_functional
from elengine.families.survival.request import RestrictedMean, Survival
from elengine.families.survival.run import (
    build_estimate_fields,
    build_turnbull_curve,
    to_optional_interval,
)
from elengine.families.survival.warnings import build_parameter_warnings
from elengine.inference.risk_set_permutation import has_small_group
from elengine.inference.score_permutation import run_score_permutation_test
from elengine.models.comparison.contrasts import compute_homogeneity_statistic
from elengine.models.comparison.interval_censored import (
    compute_difference_range,
    estimate_difference,
    estimate_group,
)
from elengine.models.distribution.turnbull import TurnbullFit
from elengine.models.interval_regression.fitting import compute_group_score_statistic
from elengine.models.interval_regression.layout import build_level_layout

# The most observations whose log-rank scores are permuted.
MAX_PERMUTED_SIZE = 1_000


def run_interval_comparison(inputs: IntervalInputs, progress: Progress) -> ComparisonResult:
    """Fit Turnbull's estimate in each group, and compare the groups."""
    spec, solver = inputs.spec, build_method(inputs.spec).solver
    fits = [
        TurnbullFit(inputs.censored_sample.select_rows(inputs.group_codes == code), solver)
        for code in range(len(inputs.group_labels))
    ]
    if isinstance(spec.parameter, LogRank):
        comparison = _run_score_test(inputs, spec.parameter)
    else:
        assert isinstance(spec.parameter, Survival | RestrictedMean)
        comparison = _compare_estimates(inputs, spec.parameter, fits, progress)
    parameter, time = ComparedParameter(**spec.parameter.model_dump()), comparison.parameter_time
    return ComparisonResult(
        sample=inputs.sample,
        warnings=list(dict.fromkeys(comparison.warnings)),
        parameter=parameter,
        horizon=parameter.horizon,
        support="observed",
        groups=[
            GroupResult(
                group=label,
                size=round(fit.sample.sampling.observation_count),
                events=round(fit.sample.event_count),
                at_risk=None if time is None else round(fit.count_at_risk(time)),
                conditional_on=None,
                curve=build_turnbull_curve(fit),
                follow_up=None,
                **fields,
            )
            for label, fit, fields in zip(
                inputs.group_labels, fits, comparison.group_fields, strict=True
            )
        ],
        null=spec.null_value,
        contrasts=comparison.contrasts,
        covariance=CovarianceMethod(type="model_based", df=None),
        **{"calibration": CalibrationMethod(type="chi_square")} | comparison.test_fields,
    )


def _run_score_test(inputs: IntervalInputs, parameter: LogRank) -> GroupComparison:
    """Return the score test of Cox's model, or for Peto's weight of proportional odds."""
    sample = inputs.censored_sample
    statistic, residuals = compute_group_score_statistic(
        build_level_layout(sample, None),
        inputs.group_codes,
        is_odds=parameter.weight == "peto",
    )
    test = StatisticCalibration().build_test(statistic, len(inputs.group_labels) - 1)
    fields: dict[str, Any] = {"test": test, "test_statistic": "score"}
    sizes = np.bincount(inputs.group_codes, sample.weights)
    if (
        inputs.spec.calibration == "f"
        and test.p_value is not None
        and sizes.sum() <= MAX_PERMUTED_SIZE
        and has_small_group(sample.event_count * sizes / sizes.sum())
    ):
        counts = sample.weights.astype(np.int64)
        permutation = run_score_permutation_test(
            residuals.repeat(counts), inputs.group_codes.repeat(counts)
        )
        fields |= build_permutation_fields(test, permutation)
    return GroupComparison(fields, [{}] * len(sizes))


def _compare_estimates(
    inputs: IntervalInputs,
    parameter: Survival | RestrictedMean,
    fits: list[TurnbullFit],
    progress: Progress,
) -> GroupComparison:
    spec, functional, calibration = inputs.spec, to_functional(parameter), StatisticCalibration()
    critical_value = calibration.compute_critical_value(spec.confidence)
    groups = [estimate_group(fit, functional, build_method(spec)) for fit in fits]
    group_fields: list[dict[str, Any]] = []
    warnings, contrasts = [], []
    for fit, group in zip(fits, groups, strict=True):
        estimate = group.parameter_estimate
        warnings += build_parameter_warnings(fit, [functional], [estimate])
        group_fields.append(build_estimate_fields(estimate, calibration, spec.confidence))
    for index, group in enumerate(groups[1:], start=1):
        progress(index / (len(groups) + 1))
        contrast = estimate_difference(groups[0], group, spec.null_value, critical_value)
        record = build_contrast_result(inputs.group_labels[index], contrast, calibration)
        estimate_range = to_optional_interval(compute_difference_range(groups[0], group))
        contrasts.append(record.model_copy(update={"estimate_range": estimate_range}))
    statistic = contrast.statistic if len(groups) == 2 else compute_homogeneity_statistic(groups)
    test_fields = {"test": calibration.build_test(statistic, len(groups) - 1)}
    return GroupComparison(test_fields, group_fields, contrasts, functional.time, warnings=warnings)
