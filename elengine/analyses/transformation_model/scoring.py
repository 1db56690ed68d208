"""The tests and true values that a simulation scores."""

import math
from collections.abc import Sequence

from elengine.analyses.transformation_model.request import (
    CAUSE_SPECIFIC_COX,
    SHARED_FRAILTY,
    TransformationModelAnalysis,
)
from elengine.analyses.transformation_model.result import TransformationModelResult
from elengine.contract.results import Test
from elengine.families.estimands import Estimand, SurvivalTruth, TrueValues, build_estimands
from elengine.families.regression.scoring import list_regression_tests

# Relative; it allows for a Kendall's τ written to four digits.
FRAILTY_VARIANCE_TOLERANCE = 1e-3


def list_tests(
    spec: TransformationModelAnalysis, result: TransformationModelResult
) -> dict[str, Test]:
    tests = list_regression_tests(result, spec.inference)
    if check := result.proportional_hazards_test:
        tests["proportional hazards"] = check.overall.to_test(result.has_sandwich_covariance)
    if result.frailty_test:
        tests["no frailty"] = Test(df=1, **vars(result.frailty_test))
    return tests


def _derive_survival_estimands(
    spec: TransformationModelAnalysis, truth: SurvivalTruth, labels: Sequence[str]
) -> list[Estimand]:
    is_same_family = truth.model == ("cox" if spec.model == CAUSE_SPECIFIC_COX else spec.model)
    if spec.model == SHARED_FRAILTY:
        # Its margins are `gamma_frailty` with the clusters' variance, or Cox's model if that is 0.
        margin_variance = {"cox": 0.0, "gamma_frailty": truth.model_parameter}.get(truth.model)
        is_same_family = margin_variance is not None and math.isclose(
            margin_variance, truth.frailty_variance, rel_tol=FRAILTY_VARIANCE_TOLERANCE
        )
    # A `fine_gray` design has a parameter, which the analysis leaves to its baseline.
    matching_parameters = (None, "estimate", truth.model_parameter)
    is_same_model = is_same_family and spec.model_parameter in matching_parameters
    return build_estimands(labels, truth.derive_coefficients(labels, is_same_model))


TRUE_VALUES = TrueValues(derive_survival=_derive_survival_estimands)
