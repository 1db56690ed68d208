"""The test of a `comparison` whose parameter is `gray`."""

import math
from typing import Any

import numpy as np

from elengine.analyses.comparison.group_comparison import GroupComparison, build_permutation_fields
from elengine.analyses.comparison.prepare import Inputs
from elengine.contract.methods import CalibrationMethod
from elengine.families.survival.calibration import Calibrator, StatisticCalibration
from elengine.inference.risk_set_permutation import has_small_group, run_permutation_test
from elengine.models.incidence.gray import GrayTest


def run_gray_test(inputs: Inputs, calibrator: Calibrator) -> GroupComparison:
    """Test that the groups have equal cumulative incidence."""
    fits = list(inputs.fits.values())
    gray = GrayTest([fit.full_table for fit in fits])
    is_compared, df = gray.is_compared, len(gray.tested_indices)
    statistic = math.nan
    if df > 0:
        statistic = gray.compute_statistic(
            gray.compute_sandwich_covariance([fit.influence for fit in fits if fit.influence])
            if calibrator.has_sandwich
            else gray.compute_model_covariance()
        )
    test = StatisticCalibration(calibrator.reference).build_test(statistic, df)
    fields: dict[str, Any] = {
        "test": test,
        "test_statistic": "score",
        "classical_test": test,
        "calibration": CalibrationMethod.from_reference(calibrator.reference),
    }
    if (
        calibrator.corrects_small_samples
        and not calibrator.has_sandwich
        and math.isfinite(statistic)
        and has_small_group(gray.expected_events[is_compared])
    ):
        permutation = run_permutation_test(
            gray.compute_permutation_risk_sets()[is_compared],
            gray.events[is_compared],
            np.ones(gray.events.shape[1]),
        )
        fields |= build_permutation_fields(test, permutation)
    reasons = [None if is_in_test else "not_available" for is_in_test in is_compared]
    if math.isnan(statistic):
        reasons = [
            reason if events.any() else "no_events"
            for reason, events in zip(reasons, gray.events, strict=True)
        ]
    if inputs.spec.sampling_weights is not None:  # reported counts are unweighted
        gray = GrayTest([fit.full_table.observations for fit in fits])
    group_fields = [
        {"expected_events": expected_events, "reason": reason}
        for expected_events, reason in zip(gray.expected_events, reasons, strict=True)
    ]
    return GroupComparison(fields, group_fields)
