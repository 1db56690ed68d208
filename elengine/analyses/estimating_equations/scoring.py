"""The tests and true values that a simulation scores."""

from collections.abc import Sequence

import numpy as np

from elengine.analyses.estimating_equations.request import EstimatingEquationsAnalysis
from elengine.analyses.estimating_equations.result import EstimatingEquationsResult
from elengine.columns.design import INTERCEPT
from elengine.contract.results import Test
from elengine.families.estimands import (
    Estimand,
    Lifetimes,
    LongitudinalTruth,
    SurvivalTruth,
    TrueValues,
    build_estimands,
)
from elengine.families.regression.scoring import list_regression_tests


def list_tests(
    spec: EstimatingEquationsAnalysis, result: EstimatingEquationsResult
) -> dict[str, Test]:
    return list_regression_tests(result, spec.inference)


def _derive_survival_estimands(
    spec: EstimatingEquationsAnalysis, truth: SurvivalTruth, labels: Sequence[str]
) -> list[Estimand]:
    is_same_model = truth.model == "accelerated" and spec.family == "poisson"
    return build_estimands(
        labels, truth.derive_coefficients(labels, is_same_model, _compute_log_mean)
    )


def _compute_log_mean(baseline: Lifetimes) -> float:
    return float(np.log(baseline.compute_expectation(lambda times: times)))


def _derive_longitudinal_estimands(
    spec: EstimatingEquationsAnalysis, truth: LongitudinalTruth, labels: Sequence[str]
) -> list[Estimand]:
    level, coefficients = truth.find_constant_level(), truth.derive_coefficients(labels)
    if (
        spec.family != "gaussian"
        or INTERCEPT not in labels
        or level is None
        or coefficients is None
    ):
        return build_estimands(labels, {})
    return build_estimands(labels, coefficients | {INTERCEPT: level})


TRUE_VALUES = TrueValues(
    derive_survival=_derive_survival_estimands, derive_longitudinal=_derive_longitudinal_estimands
)
