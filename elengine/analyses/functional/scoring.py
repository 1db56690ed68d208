"""The tests and true values that a simulation scores."""

import math
from collections.abc import Callable, Sequence

from elengine.analyses.functional.request import FunctionalAnalysis
from elengine.analyses.functional.result import FunctionalResult
from elengine.contract.results import Test
from elengine.families.estimands import Estimand, SurvivalTruth, TrueValues
from elengine.families.named_tests import name_null_test
from elengine.families.survival.present import get_label_fields
from elengine.families.survival.scoring import build_estimand


def list_tests(spec: FunctionalAnalysis, result: FunctionalResult) -> dict[str, Test]:
    return name_null_test(result.test, spec.null)


def _derive_survival_estimands(
    spec: FunctionalAnalysis, truth: SurvivalTruth, labels: Sequence[str]
) -> list[Estimand]:
    lifetimes = truth.build_lifetimes(spec.start_time)
    return [
        build_estimand(lifetimes, get_label_fields(spec, parameter), spec.likelihood)
        for parameter in spec.parameters
    ]


def _set_null(
    spec: FunctionalAnalysis, resolve_estimands: Callable[[Sequence[str]], list[Estimand]]
) -> FunctionalAnalysis:
    """Set a single parameter's missing null to its true value, where the statistic is χ²."""
    values = [estimand.value for estimand in resolve_estimands([""] * len(spec.parameters))]
    if spec.null is not None or len(values) > 1 or math.isnan(values[0]):
        return spec
    return spec.model_copy(update={"null": values})


TRUE_VALUES = TrueValues(derive_survival=_derive_survival_estimands, set_null=_set_null)
