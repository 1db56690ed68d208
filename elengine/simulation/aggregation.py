"""Aggregates one analysis's results over the runs, in constant memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from elengine.contract.fields import Analysis
from elengine.contract.results import Test
from elengine.families.estimands import Estimand
from elengine.simulation.generators.accumulators import (
    LogHistogram,
    PerformanceAccumulator,
    RunningMean,
    RunningProportion,
)
from elengine.simulation.replicates import ReplicateFailure, ReplicateResult
from elengine.simulation.result import (
    AnalysisSummary,
    HypothesisSummary,
    MonteCarloErrors,
    ParameterSummary,
    RunFailures,
    ScreenSummary,
    StatisticQuantiles,
)

QUANTILE_PROBABILITIES = np.array([*range(5, 90, 5), 90, 92.5, 95, 97.5, 99]) / 100
PARAMETER_MISMATCH = ReplicateFailure(
    "other_parameters", "This run's data gave other parameters than the first run's did."
)


class AnalysisAccumulator:
    """Accumulates the replicates of one analysis.

    `resolve_estimands` maps the parameter labels of the first result to their true values.
    """

    def __init__(
        self,
        analysis: Analysis,
        altered_rows: Sequence[int],
        resolve_estimands: Callable[[list[str]], list[Estimand]],
    ) -> None:
        self._analysis, self._resolve_estimands = analysis, resolve_estimands
        self._labels: list[str] | None = None
        self._parameters: list[tuple[Estimand, PerformanceAccumulator]] = []
        self._tests: dict[str, TestAccumulator] = defaultdict(TestAccumulator)
        self._screens: dict[str, ScreenAccumulator] = defaultdict(
            lambda: ScreenAccumulator(altered_rows)
        )
        self._failures: dict[str, dict[str, Any]] = {}
        self._warnings: Counter[str] = Counter()

    def add(
        self, run_index: int, replicate: ReplicateResult | ReplicateFailure, covariate_effect: float
    ) -> None:
        if isinstance(replicate, ReplicateResult) and not self._has_expected_parameters(replicate):
            replicate = PARAMETER_MISMATCH
        if isinstance(replicate, ReplicateFailure):
            first_failure = vars(replicate) | {"count": 0, "first_run": run_index + 1}
            self._failures.setdefault(replicate.code, first_failure)["count"] += 1
            return
        for estimate, (estimand, accumulator) in zip(
            replicate.estimates, self._parameters, strict=True
        ):
            shift = covariate_effect * estimand.includes_covariates
            value, lower, upper = (
                math.nan if number is None else float(number) - shift
                for number in (estimate.value, estimate.lower, estimate.upper)
            )
            accumulator.add(value, lower, upper, estimand.restrict_to(estimate.data_horizon).value)
        for name, test in replicate.tests.items():
            self._tests[name].add(test, 1 - self._analysis.confidence)
        for screen, rows in replicate.flagged_rows.items():
            self._screens[screen].add(rows)
        self._warnings.update(replicate.warnings)

    def build_summary(self, name: str) -> AnalysisSummary:
        tests = [accumulator.build_summary(name) for name, accumulator in self._tests.items()]
        failures = [RunFailures(**entry) for entry in self._failures.values()]
        return AnalysisSummary(
            name=name,
            kind=self._analysis.kind,
            confidence=self._analysis.confidence,
            parameters=[_build_parameter_summary(*entry) for entry in self._parameters],
            rejection_rate=tests[0].rejection_rate if tests else None,
            tests=tests,
            failed_runs=sum(entry.count for entry in failures),
            failures=failures,
            warning_counts=dict(self._warnings),
            altered_rows=[
                accumulator.build_summary(screen) for screen, accumulator in self._screens.items()
            ],
        )

    def _has_expected_parameters(self, replicate: ReplicateResult) -> bool:
        labels = [estimate.label for estimate in replicate.estimates]
        if self._labels is None:
            self._labels = labels
            self._parameters = [
                (estimand, PerformanceAccumulator()) for estimand in self._resolve_estimands(labels)
            ]
        # A factor may lack a level in some run. Other labels vary with the end of follow-up.
        if getattr(self._analysis, "covariates", None):
            return labels == self._labels
        return len(labels) == len(self._labels)


def _build_parameter_summary(
    estimand: Estimand, accumulator: PerformanceAccumulator
) -> ParameterSummary:
    return ParameterSummary(
        name=estimand.name,
        truth=estimand.value,
        coverage=accumulator.coverage.value,
        mean_width=accumulator.width.value,
        median_width=accumulator.median_width.value,
        bias=accumulator.error.value,
        rmse=accumulator.rmse,
        mean_estimate=accumulator.estimate.value,
        sd=accumulator.estimate.sd,
        monte_carlo_errors=MonteCarloErrors(
            coverage=accumulator.coverage.std_error,
            mean_width=accumulator.width.std_error,
            bias=accumulator.error.std_error,
            rmse=accumulator.rmse_std_error,
        ),
        estimates=accumulator.estimate.count,
        intervals=accumulator.interval_count,
        open_intervals=accumulator.interval_count - accumulator.width.count,
    )


class TestAccumulator:
    def __init__(self) -> None:
        self._rejection_rate, self._statistics, self._df = RunningProportion(), LogHistogram(), 1

    def add(self, test: Test, significance_level: float) -> None:
        if test.p_value is not None:
            self._df = test.df
            self._rejection_rate.add(test.p_value < significance_level)
            self._statistics.add(math.inf if test.statistic is None else test.statistic)

    def build_summary(self, name: str) -> HypothesisSummary:
        return HypothesisSummary(
            name=name,
            df=self._df,
            runs=self._rejection_rate.count,
            rejection_rate=self._rejection_rate.value,
            monte_carlo_error=self._rejection_rate.std_error,
            quantiles=StatisticQuantiles(
                probability=QUANTILE_PROBABILITIES,
                statistic=self._statistics.compute_quantiles(QUANTILE_PROBABILITIES),
                chi_square=special.chdtri(self._df, 1 - QUANTILE_PROBABILITIES),
            ),
        )


class ScreenAccumulator:
    def __init__(self, altered_rows: Sequence[int]) -> None:
        self._altered_rows = altered_rows
        self._true_positives = RunningMean()
        self._false_positives = RunningMean()
        self._detections_by_row = np.zeros(len(altered_rows))
        self._detection_histogram = [0] * (len(altered_rows) + 1)

    def add(self, flagged_rows: Sequence[int]) -> None:
        is_detected = np.isin(self._altered_rows, flagged_rows)
        detected_count = int(is_detected.sum())
        self._detections_by_row += is_detected
        self._detection_histogram[detected_count] += 1
        self._true_positives.add(detected_count)
        self._false_positives.add(len(flagged_rows) - detected_count)

    def build_summary(self, screen: Any) -> ScreenSummary:
        return ScreenSummary(
            screen=screen,
            runs=self._true_positives.count,
            mean_found=self._true_positives.value,
            monte_carlo_error=self._true_positives.std_error,
            mean_false=self._false_positives.value,
            found_rates=self._detections_by_row / self._true_positives.count,
            found_counts=self._detection_histogram,
        )
