"""The true coefficients and curve of a longitudinal model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elengine.families.estimands import Estimand, LongitudinalTruth, build_estimands
from elengine.families.longitudinal.request import LongitudinalAnalysis


def derive_curve_estimands(
    spec: LongitudinalAnalysis,
    truth: LongitudinalTruth,
    labels: Sequence[str],
    is_central: bool = True,
) -> list[Estimand]:
    """Return the coefficients, and then the curve at `spec.curve_at`.

    Errors are symmetric, so the mean, the median and Huber's centre are the same curve. Any other
    curve, for which `is_central` is False, is unknown.
    """
    times = np.array(spec.curve_at or [], float)
    coefficient_count = len(labels) - len(times)
    values = truth.derive_coefficients(labels[:coefficient_count]) if spec.time == "time" else None
    if values is not None and is_central:
        values |= zip(labels[coefficient_count:], truth.evaluate_curve(times).tolist(), strict=True)
    return [
        replace(estimand, includes_covariates=index >= coefficient_count)
        for index, estimand in enumerate(build_estimands(labels, values or {}))
    ]
