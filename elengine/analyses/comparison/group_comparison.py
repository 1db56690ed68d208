"""The intermediate result that every method of a `comparison` returns, and its builders."""

import math
from dataclasses import dataclass, field
from typing import Any

from elengine.analyses.comparison.result import ContrastResult
from elengine.contract.methods import CalibrationMethod
from elengine.contract.results import AnalysisWarning, Test
from elengine.families.survival.calibration import StatisticCalibration
from elengine.families.survival.run import to_optional_interval
from elengine.inference.risk_set_permutation import PermutationResult
from elengine.models.comparison.contrasts import ContrastEstimate


@dataclass(frozen=True)
class GroupComparison:
    """Intermediate result of comparing one parameter across groups.

    `test_fields` holds the `ComparisonResult` fields that give the test. `group_fields` holds the
    parameter's `GroupResult` fields for each group.
    """

    test_fields: dict[str, Any]
    group_fields: list[dict[str, Any]]
    contrasts: list[ContrastResult] = field(default_factory=list)
    parameter_time: float | None = None
    has_free_support: bool = False
    warnings: list[AnalysisWarning] = field(default_factory=list)


def build_contrast_result(
    label: str, contrast: ContrastEstimate, calibration: StatisticCalibration
) -> ContrastResult:
    is_unbounded = contrast.limits is not None and not all(map(math.isfinite, contrast.limits))
    test = calibration.build_test(contrast.statistic)
    return ContrastResult(
        group=label,
        estimate=contrast.estimate,
        interval=to_optional_interval(contrast.limits),
        statistic=test.statistic,
        p_value=test.p_value,
        reason=contrast.reason or ("unbounded" if is_unbounded else None),
        continuity_correction=calibration.continuity_correction or None,
        **calibration.get_result_fields(),
    )


def build_permutation_fields(test: Test, permutation: PermutationResult) -> dict[str, Any]:
    """Return the result fields of `test` with the p-value of `permutation`."""
    return {
        "test": test.model_copy(update={"p_value": permutation.p_value}),
        "calibration": CalibrationMethod(type="permutation"),
        "resamples": permutation.resample_count,
    }
