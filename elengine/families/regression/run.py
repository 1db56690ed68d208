"""Conversion of a fitted regression to result records, labelled by column and row."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from elengine.columns.used_rows import UsedRows
from elengine.contract.results import Interval, Reason, Test
from elengine.core.arrays import FloatArray
from elengine.core.progress import Progress
from elengine.families.regression.diagnostics import (
    DiagnosticModel,
    TermChangesRequest,
    build_diagnostics,
)
from elengine.families.regression.request import RegressionAnalysis, RegressionDiagnosticsRequest
from elengine.families.regression.result import (
    EffectRatio,
    EmpiricalLikelihoodTest,
    GoodnessOfFit,
    RatioName,
    RegressionCoefficient,
    RegressionDiagnostics,
    RegressionTests,
)
from elengine.inference.cumulative_residuals import ResidualProcess, run_goodness_of_fit_tests
from elengine.inference.profile_intervals import invert_test
from elengine.inference.profiles import (
    RegressionFit,
    RegressionProfile,
    StatisticFunction,
    compute_statistic_or_nan,
)
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.solvers.objective import Objective


def build_coefficient_records(
    fit: RegressionFit,
    calibration: RegressionCalibration,
    ratios: Mapping[str, RatioName | None],
    inference: str,
    statistic: StatisticFunction | None,
    confidence: float,
    progress: Progress,
    diagnostics_request: RegressionDiagnosticsRequest | None = None,
) -> list[RegressionCoefficient]:
    """Return a record for each name in `ratios`.

    Intervals invert `statistic`, the test named `inference`, or are Wald intervals if it is None.
    If `diagnostics_request` is that of a sensitivity refit, only its term is tested.
    """
    indices = range(len(ratios))
    estimates, std_errors, robust_std_errors = np.where(
        fit.is_infinite,
        np.nan,
        [
            fit.transform.transform_parameters(fit.objective.parameters),
            fit.transform.compute_std_errors(calibration.variance),
            fit.transform.compute_std_errors(fit.robust_variance),
        ],
    )[:, : len(ratios)]
    references = [calibration.get_reference(inference, [index]) for index in indices]
    critical_values = np.array([item.compute_critical_value(confidence) for item in references])
    undetermined_indices = [i for i in calibration.undetermined_indices if i in indices]
    std_errors[undetermined_indices] = critical_values[undetermined_indices] = np.nan
    if statistic is None:
        margins = np.sqrt(critical_values) * std_errors
        inference_rows = np.array(
            [estimates - margins, estimates + margins, (estimates / std_errors) ** 2]
        ).T.tolist()
    else:
        scales = np.array(
            [calibration.compute_empirical_scale(fit.transform.contrasts[[i]]) for i in indices]
        )
        infer_coefficient = invert_test
        if isinstance(diagnostics_request, TermChangesRequest):
            critical_values[[name != diagnostics_request.term for name in ratios]] = np.nan
            infer_coefficient = invert_test if diagnostics_request.has_limits else _run_zero_test
        task = partial(infer_coefficient, fit, statistic, critical_values / scales)
        inference_rows = [
            (lower, upper, scale * null_statistic)
            for (lower, upper, null_statistic), scale in zip(
                progress.map(task, indices), scales.tolist(), strict=True
            )
        ]
    records = []
    for index, (name, ratio) in enumerate(ratios.items()):
        lower, upper, null_statistic = inference_rows[index]
        is_undetermined = math.isnan(lower) and math.isnan(upper)
        interval = None if is_undetermined else Interval(lower=lower, upper=upper)
        records.append(
            RegressionCoefficient(
                name=name,
                estimate=estimates[index],
                std_error=std_errors[index],
                robust_std_error=robust_std_errors[index],
                interval=interval,
                statistic=null_statistic,
                p_value=references[index].compute_p_value(null_statistic),
                df=references[index].denominator_df,
                reason="infinite"
                if fit.is_infinite[index]
                else _get_undefined_reason(lower, upper, null_statistic),
                ratio=ratio and compute_effect_ratio(ratio, estimates[index], interval),
            )
        )
    return records


@np.errstate(all="ignore")
def _run_zero_test(
    fit: RegressionFit,
    compute_statistic: StatisticFunction,
    critical_values: FloatArray,
    index: int,
) -> tuple[float, float, float]:
    """Return the result of `invert_test`, with NaN for the limits."""
    statistic = math.nan
    if not math.isnan(critical_values[index]):
        zero = fit.transform.to_working_units([index], np.zeros(1))
        statistic = compute_statistic_or_nan(
            compute_statistic, RegressionProfile(fit, [index]), zero
        )
    return math.nan, math.nan, statistic


@np.errstate(over="ignore")
def compute_effect_ratio(
    name: RatioName, estimate: float, interval: Interval | None
) -> EffectRatio:
    """Exponentiate `estimate` and `interval`. Null or overflowing values become null."""
    limits = (interval.lower, interval.upper) if interval else (None, None)
    value, lower, upper = np.exp(np.array([estimate, *limits], float)).tolist()
    return EffectRatio(
        name=name, estimate=value, interval=interval and Interval.from_limits((lower, upper))
    )


def _get_undefined_reason(lower: float, upper: float, statistic: float) -> Reason | None:
    if math.isnan(lower) or math.isnan(upper) or math.isnan(statistic):
        return "not_available"
    return "unbounded" if math.isinf(lower) or math.isinf(upper) else None


def run_joint_tests(
    fit: RegressionFit,
    calibration: RegressionCalibration,
    names: Sequence[str],
    null: Mapping[str, float],
    statistics: Mapping[str, StatisticFunction],
    start: Objective | None = None,
) -> RegressionTests:
    """Test `null` with Wald's statistic and each of `statistics`.

    `start` is an optional warm start that is closer to the null than `fit` is.
    """
    tested_indices = [index for index, name in enumerate(names) if name in null]
    null_values = fit.transform.to_working_units(
        tested_indices, np.array([null[names[index]] for index in tested_indices])
    )
    profile = RegressionProfile(fit, tested_indices, start)
    values = {"wald": profile.compute_wald_statistic(null_values, calibration.variance)} | {
        name: compute_statistic_or_nan(statistic, profile, null_values)
        for name, statistic in statistics.items()
    }
    values["empirical_likelihood"] *= calibration.compute_empirical_scale(
        profile.contrasts, profile.compute_differences(null_values)
    )
    if profile.has_infinite_estimate and calibration.unit_count < math.inf:
        values["empirical_likelihood"] = math.nan  # like the sandwich, it needs finite estimates
    df = len(tested_indices)
    if df >= calibration.unit_count or set(calibration.undetermined_indices) & set(tested_indices):
        values = dict.fromkeys(values, math.nan)
    tests = {
        name: Test.from_reference(value, df, calibration.get_reference(name, tested_indices))
        for name, value in values.items()
    }
    empirical_fields = dict(tests.pop("empirical_likelihood"))
    if calibration.has_too_few_clusters(df):
        empirical_fields |= {"p_value": None, "reason": "few_clusters"}
    return RegressionTests(
        **tests, empirical_likelihood=EmpiricalLikelihoodTest(**empirical_fields)
    )


def run_requested_checks(
    spec: RegressionAnalysis,
    fit: RegressionFit,
    names: Sequence[str],
    design_matrix: FloatArray,
    used_rows: UsedRows,
    build_residual_process: Callable[[], ResidualProcess],
    build_model: Callable[[], DiagnosticModel],
    progress: Progress,
) -> tuple[list[GoodnessOfFit] | None, RegressionDiagnostics | None]:
    """Return goodness of fit and diagnostics, each None unless requested for a finite fit."""
    checks = diagnostics = None
    if (fit_check_request := spec.goodness_of_fit) and not fit.optimum.is_unbounded:
        fit_check_progress = progress.create_stage(0, 0.3 if spec.diagnostics else 1)
        checks = [
            GoodnessOfFit(
                against="linear_predictor" if check.column is None else names[check.column],
                statistic=check.statistic,
                p_value=check.p_value,
            )
            for check in run_goodness_of_fit_tests(
                build_residual_process(),
                design_matrix,
                fit_check_request.resamples,
                fit_check_request.seed,
                fit_check_progress,
            )
        ]
    if spec.diagnostics and not fit.optimum.is_unbounded:
        diagnostics = build_diagnostics(
            spec, build_model(), used_rows, progress.create_stage(0.3, 1)
        )
    return checks, diagnostics


def get_infinite_coefficient_names(fit: RegressionFit, names: Sequence[str]) -> list[str]:
    return [name for name, is_infinite in zip(names, fit.is_infinite, strict=False) if is_infinite]
