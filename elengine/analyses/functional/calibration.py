"""Critical values and p-value calibration for a `functional` analysis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elengine.analyses.functional.prepare import Inputs
from elengine.analyses.functional.request import Bootstrap
from elengine.contract.methods import CalibrationMethod
from elengine.contract.results import AnalysisWarning, Test
from elengine.contract.warning_codes import WarningCode
from elengine.core.progress import Progress
from elengine.families.survival.calibration import Calibrator, StatisticCalibration
from elengine.inference.calibration import ResamplingDistribution
from elengine.inference.chi_square import compute_critical_value
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.distribution.support import FittedSample
from elengine.models.estimands.bootstrap import compute_bootstrap_statistics
from elengine.models.estimands.linearization import Linearization, compute_gradients
from elengine.models.estimands.single import InferenceMethod

BOOTSTRAP_NOT_USED_WARNING = AnalysisWarning(
    code=WarningCode.BOOTSTRAP_NOT_USED,
    message="An estimate is infinite, or nearly every resample repeats it, so the bootstrap says "
    "nothing of it. Its interval and test use the χ² distribution.",
)
BOOTSTRAP_UNBOUNDED_WARNING = AnalysisWarning(
    code=WarningCode.BOOTSTRAP_UNBOUNDED,
    message="So many resamples cannot attain an estimate that the bootstrap sets it no limits. "
    "There are too few events for it; use the chi_square calibration.",
)


@dataclass(frozen=True)
class CalibrationResult:
    """One critical value of the scaled W per parameter, any joint test, and any warnings."""

    critical_values: list[float]
    test: Test | None
    method: CalibrationMethod
    warnings: list[AnalysisWarning]


def calibrate_joint_test(
    inputs: Inputs,
    calibrator: Calibrator,
    parameter_estimates: Sequence[ParameterEstimate],
    statistic: float,
    method: InferenceMethod,
) -> StatisticCalibration:
    """Return the calibration of the `statistic` that tests several parameters at once."""
    fit, null = inputs.fit, inputs.spec.null
    if fit is None or null is None or not math.isfinite(statistic):
        return StatisticCalibration(calibrator.reference)
    return calibrator.calibrate_statistic(
        lambda: Linearization([compute_gradients(fit, parameter_estimates, method)]),
        deviations=np.subtract([item.estimate for item in parameter_estimates], null),
    )


def calibrate_by_bootstrap(
    inputs: Inputs,
    bootstrap: Bootstrap,
    fit: FittedSample,
    parameter_estimates: Sequence[ParameterEstimate],
    statistic: float,
    method: InferenceMethod,
    progress: Progress,
) -> CalibrationResult:
    """Return critical values and the joint test of `statistic`, from resamples of the rows.

    A parameter whose bootstrap distribution is unavailable or degenerate falls back to χ².
    """
    spec, parameter_count = inputs.spec, len(parameter_estimates)
    chi_square_critical_value = compute_critical_value(spec.confidence)
    test = None if spec.null is None else Test.from_chi_square(statistic, parameter_count)

    def run_bootstrap(
        selected_estimates: Sequence[ParameterEstimate], stage_index: int
    ) -> ResamplingDistribution | None:
        if not all(item.profile and math.isfinite(item.estimate) for item in selected_estimates):
            return None
        stage_progress = progress.create_stage(
            stage_index / (parameter_count + 1), (stage_index + 1) / (parameter_count + 1)
        )
        distribution = ResamplingDistribution(
            compute_bootstrap_statistics(
                inputs.select_fitted_sample(),
                fit,
                selected_estimates,
                method,
                bootstrap.resamples,
                bootstrap.seed,
                stage_progress,
            )
        )
        return distribution if distribution.compute_critical_value(spec.confidence) > 0 else None

    marginal_distributions = [
        run_bootstrap([item], stage_index) for stage_index, item in enumerate(parameter_estimates)
    ]
    critical_values = [
        item.compute_critical_value(spec.confidence) if item else chi_square_critical_value
        for item in marginal_distributions
    ]
    if test and math.isfinite(statistic):
        joint_distribution = (
            marginal_distributions[0]
            if parameter_count == 1
            else run_bootstrap(parameter_estimates, parameter_count)
        )
        test = (
            Test(
                statistic=statistic,
                df=parameter_count,
                p_value=joint_distribution.compute_p_value(statistic),
            )
            if joint_distribution
            else test
        )
    used_chi_square_fallback = any(
        item.profile and not marginal_distribution
        for item, marginal_distribution in zip(
            parameter_estimates, marginal_distributions, strict=True
        )
    )
    return CalibrationResult(
        critical_values,
        test,
        CalibrationMethod(type="bootstrap"),
        [BOOTSTRAP_NOT_USED_WARNING] * used_chi_square_fallback
        + [BOOTSTRAP_UNBOUNDED_WARNING] * (math.inf in critical_values),
    )
