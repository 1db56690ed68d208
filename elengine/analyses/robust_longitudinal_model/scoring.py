"""The tests and true values that a simulation scores."""

from collections.abc import Sequence

from elengine.analyses.robust_longitudinal_model.request import RobustLongitudinalModelAnalysis
from elengine.families.estimands import Estimand, LongitudinalTruth, TrueValues
from elengine.families.longitudinal.scoring import derive_curve_estimands


def _derive_longitudinal_estimands(
    spec: RobustLongitudinalModelAnalysis, truth: LongitudinalTruth, labels: Sequence[str]
) -> list[Estimand]:
    is_central = getattr(spec.loss, "probability", 0.5) == 0.5
    return derive_curve_estimands(spec, truth, labels, is_central)


TRUE_VALUES = TrueValues(derive_longitudinal=_derive_longitudinal_estimands)
