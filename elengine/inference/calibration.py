"""Calibration of a statistic by resampling, instead of by the χ² distribution."""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray

# Statistics this close are tied: resamples of tied data repeat them, up to rounding.
STATISTIC_TIE_TOLERANCE = 1e-8


@dataclass(frozen=True)
class ResamplingDistribution:
    """Resampled statistics; the observed one counts as one more (Davison and Hinkley 1997).

    So a null is outside the interval exactly when its p-value is at most 1 − confidence.
    """

    statistics: FloatArray

    def compute_critical_value(self, confidence: float) -> float:
        rank = compute_critical_rank(len(self.statistics), confidence)
        value = float(np.partition(self.statistics, rank - 1)[rank - 1])
        return value if value > STATISTIC_TIE_TOLERANCE else 0.0

    def compute_p_value(self, statistic: float) -> float:
        if math.isinf(statistic):
            return 0.0
        exceedance_count = np.count_nonzero(self.statistics >= statistic - STATISTIC_TIE_TOLERANCE)
        return (1 + int(exceedance_count)) / (1 + len(self.statistics))


def compute_critical_rank(resample_count: int, confidence: float) -> int:
    """Return the 1-based rank of the critical value; at least that many resamples are needed."""
    return math.ceil(round((resample_count + 1) * confidence, 9))
