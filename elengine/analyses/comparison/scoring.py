"""The tests and true values that a simulation scores."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from elengine.analyses.comparison.request import ComparisonAnalysis
from elengine.analyses.comparison.result import ComparisonResult
from elengine.columns.cells import to_labels, to_match_key
from elengine.contract.results import Test
from elengine.families.estimands import Estimand, SurvivalTruth, TrueValues, build_estimands
from elengine.families.named_tests import name_null_test


def list_tests(spec: ComparisonAnalysis, result: ComparisonResult) -> dict[str, Test]:
    return name_null_test(result.test, result.null)


def _derive_survival_estimands(
    spec: ComparisonAnalysis, truth: SurvivalTruth, labels: Sequence[str]
) -> list[Estimand]:
    if spec.group == "group" and truth.group_labels and labels:
        compute_contrast = _create_contrast_function(spec, truth)
        return [
            Estimand(
                label,
                compute_contrast(index, None),
                compute_restricted_value=partial(compute_contrast, index),
            )
            for index, label in enumerate(labels, start=1)
        ]
    return build_estimands(labels, {})


def _create_contrast_function(
    spec: ComparisonAnalysis, truth: SurvivalTruth
) -> Callable[[int, float | None], float]:
    """Return the true contrast, given a group's index and any data-derived horizon."""
    reference_key = None if spec.reference is None else to_match_key(spec.reference)
    levels = to_labels(pa.array(truth.group_labels)).levels
    levels = sorted(levels, key=lambda level: to_match_key(level) != reference_key)
    distributions = [truth.build_lifetimes(spec.start_time, level) for level in levels]

    def compute_contrast(index: int, horizon: float | None) -> float:
        if spec.parameter.type == "win_probability":
            end_time = math.inf if horizon is None else horizon
            return truth.compute_win_probability(
                spec.start_time, levels[index], levels[0], end_time
            )
        fields = vars(spec.parameter) | ({} if horizon is None else {"horizon": horizon})
        values = [distributions[i].compute_parameter(fields, spec.likelihood) for i in (index, 0)]
        contrast = float(
            (np.divide if spec.contrast == "ratio" else np.subtract)(values[0], values[1])
        )
        return contrast if math.isfinite(contrast) else math.nan

    return compute_contrast


TRUE_VALUES = TrueValues(derive_survival=_derive_survival_estimands)
