"""The tests and true values that a simulation scores."""

from collections.abc import Sequence

from elengine.analyses.survival_curve.request import SurvivalCurveAnalysis
from elengine.analyses.survival_curve.result import INCIDENCE_NAMES, SurvivalCurveResult
from elengine.contract.results import Test
from elengine.families.estimands import Estimand, SurvivalTruth, TrueValues
from elengine.families.survival.scoring import build_estimand


def list_tests(spec: SurvivalCurveAnalysis, result: SurvivalCurveResult) -> dict[str, Test]:
    return {}


def _derive_survival_estimands(
    spec: SurvivalCurveAnalysis, truth: SurvivalTruth, labels: Sequence[str]
) -> list[Estimand]:
    lifetimes = truth.build_lifetimes(spec.start_time)
    parameters: list[dict[str, object]] = [
        *({"type": "quantile", "probability": setting} for setting in spec.quantiles),
        *({"type": "survival", "at": setting} for setting in spec.times),
        *({"type": "mean_residual_life", **vars(setting)} for setting in spec.mean_residual_life),
    ]
    if spec.has_competing_risks:
        parameters = [fields | {"event_type": "any"} for fields in parameters]
        parameters += [
            {"type": name, "at": time} for time in spec.times for name in INCIDENCE_NAMES
        ]
    return [build_estimand(lifetimes, fields) for fields in parameters]


TRUE_VALUES = TrueValues(derive_survival=_derive_survival_estimands)
