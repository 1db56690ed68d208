"""The tests and true values that a simulation scores."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from elengine.analyses.aft_model.request import AftModelAnalysis
from elengine.analyses.aft_model.result import AftModelResult
from elengine.contract.results import Test
from elengine.families.estimands import (
    Estimand,
    Lifetimes,
    SurvivalTruth,
    TrueValues,
    build_estimands,
)
from elengine.families.named_tests import list_coefficient_tests, name_null_test


def list_tests(spec: AftModelAnalysis, result: AftModelResult) -> dict[str, Test]:
    return name_null_test(result.test, spec.null) | list_coefficient_tests(spec, result)


def _derive_survival_estimands(
    spec: AftModelAnalysis, truth: SurvivalTruth, labels: Sequence[str]
) -> list[Estimand]:
    is_same_model = truth.model == "accelerated" and spec.transform == "log"
    coefficients = truth.derive_coefficients(
        labels, is_same_model, partial(_compute_intercept, spec)
    )
    return build_estimands(labels, coefficients)


def _compute_intercept(spec: AftModelAnalysis, baseline: Lifetimes) -> float:
    if spec.method == "quantile":
        return float(np.log(baseline.compute_quantile(spec.probability)))
    return baseline.compute_expectation(np.log)


TRUE_VALUES = TrueValues(derive_survival=_derive_survival_estimands)
