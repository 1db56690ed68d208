"""The tests of a `comparison` whose parameter is `log_rank`."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from elengine.analyses.comparison.group_comparison import GroupComparison, build_permutation_fields
from elengine.analyses.comparison.prepare import Inputs
from elengine.analyses.comparison.request import LogRank
from elengine.contract.methods import CalibrationMethod
from elengine.contract.results import Test
from elengine.families.survival.calibration import Calibrator, StatisticCalibration
from elengine.inference.risk_set_permutation import has_small_group, run_permutation_test
from elengine.models.comparison.log_rank import PooledRiskSets
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.linearization import (
    GroupGradients,
    Linearization,
    compute_squared_distance,
)


def run_log_rank_test(
    inputs: Inputs, parameter: LogRank, calibrator: Calibrator
) -> GroupComparison:
    """Test that the groups have equal hazards."""
    fits = list(inputs.fits.values())
    risk_sets = PooledRiskSets.from_tables([fit.full_table for fit in fits], parameter.weight)
    is_compared, df = risk_sets.is_compared, len(risk_sets.tested_indices)
    statistic = risk_sets.compute_likelihood_statistic()
    calibration = StatisticCalibration(calibrator.reference)
    if calibrator.has_sandwich and df > 0:
        classical_test = calibration.build_test(
            _compute_robust_score_statistic(fits, risk_sets), df
        )
        calibration = calibrator.calibrate_statistic(
            partial(_linearize_scores, fits, risk_sets),
            deviations=risk_sets.scores[risk_sets.tested_indices],
        )
    else:
        classical_test = Test.from_chi_square(risk_sets.compute_score_statistic(), df)
    use_permutation = (
        calibrator.corrects_small_samples
        and not calibrator.has_sandwich
        and df > 0
        and (
            not math.isfinite(statistic) or has_small_group(risk_sets.expected_events[is_compared])
        )
    )
    has_likelihood = (
        math.isfinite(statistic) if calibrator.corrects_small_samples else not math.isnan(statistic)
    )
    test = calibration.build_test(statistic, df) if has_likelihood else classical_test
    fields: dict[str, Any] = {
        "test": test,
        "test_statistic": "empirical_likelihood" if has_likelihood else "score",
        "classical_test": classical_test,
        "calibration": CalibrationMethod.from_reference(calibrator.reference),
        "design_effect": calibration.design_effect if has_likelihood else None,
    }
    if use_permutation:
        permutation = run_permutation_test(
            risk_sets.at_risk[is_compared], risk_sets.events[is_compared], risk_sets.rank_weights
        )
        fields |= build_permutation_fields(test, permutation)
    expected_counts = risk_sets.expected_events
    if inputs.spec.sampling_weights is not None:  # reported counts are unweighted
        tables = [fit.full_table.observations for fit in fits]
        expected_counts = PooledRiskSets.from_tables(tables, "log_rank").expected_events
    group_fields = [
        {"expected_events": expected_events, "reason": None if is_in_test else "not_available"}
        for expected_events, is_in_test in zip(expected_counts, is_compared, strict=True)
    ]
    return GroupComparison(fields, group_fields)


def _linearize_scores(fits: Sequence[ProductLimitFit], risk_sets: PooledRiskSets) -> Linearization:
    """Return the tested scores as linear functions of each group's own unsaturated hazards."""
    groups = []
    for index, fit in enumerate(fits):
        weights = risk_sets.compute_jump_weights(index, risk_sets.time_indices[index])
        weights *= fit.full_table.event_counts < fit.full_table.at_risk_counts
        groups.append(GroupGradients(fit, weights[:, None], "poisson"))
    return Linearization(groups)


def _compute_robust_score_statistic(
    fits: Sequence[ProductLimitFit], risk_sets: PooledRiskSets
) -> float:
    """Return the score statistic with the sandwich variance, whose residuals use pooled hazards."""
    influences = [fit.influence for fit in fits if fit.influence]
    totals = np.zeros((len(risk_sets.tested_indices), len(influences[0].units.frequencies)))
    for index, influence in enumerate(influences):
        pooled_influence = influence.reindex_rows(risk_sets.pooled_table)
        residual_weights = risk_sets.compute_residual_weights(index, slice(None))
        for total, gradient in zip(
            totals, residual_weights * risk_sets.pooled_at_risk, strict=True
        ):
            total += pooled_influence.compute_unit_totals(gradient[None])
    covariance = influences[0].units.compute_covariance(totals)
    if not covariance.any():
        return math.nan
    return compute_squared_distance(risk_sets.scores[risk_sets.tested_indices], covariance)
