"""Critical values for simultaneous confidence bands of a survival curve."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray
from elengine.inference.chi_square import compute_critical_value

BISECTION_STEPS = 60
MAX_BAND_CONSTANT = 10.0
# Enough reflections of the Brownian bridge for any confidence from 1% up.
REFLECTIONS = np.arange(-20, 21)


def compute_hall_wellner_critical_values(
    variances: FloatArray, confidence: float
) -> tuple[float, FloatArray]:
    """Return K, and W's critical value at each time (Hollander, McKeague and Yang 1997).

    `variances` are Greenwood's sums over the band's times, multiplied by the sample size.
    """
    end_time, remaining_time = variances[-1] / (1 + variances[-1]), 1 / (1 + variances[-1])
    bridge_std = math.sqrt(end_time * remaining_time)

    def compute_crossing_probability(band_constant: float) -> float:
        upper_cdf = special.ndtr(
            band_constant * (1 - 2 * REFLECTIONS * remaining_time) / bridge_std
        )
        lower_cdf = special.ndtr(
            -band_constant * (1 + 2 * REFLECTIONS * remaining_time) / bridge_std
        )
        series_weights = (-1.0) ** REFLECTIONS * np.exp(-2 * (REFLECTIONS * band_constant) ** 2)
        return 1 - float(series_weights @ (upper_cdf - lower_cdf))

    band_constant = _solve_band_constant(compute_crossing_probability, 0.0, confidence)
    return band_constant, (band_constant * (1 + variances)) ** 2 / variances


def compute_equal_precision_critical_values(
    variances: FloatArray, confidence: float
) -> tuple[float, FloatArray]:
    """Return the constant of Nair's (1984) band, and W's critical value at each time.

    The band is never narrower than the pointwise limits.
    """
    log_variance_ratio = math.log(variances[-1] / variances[0])

    def compute_crossing_probability(band_constant: float) -> float:
        density = math.exp(-(band_constant**2) / 2) / math.sqrt(2 * math.pi)
        return density * (
            4 / band_constant + (band_constant - 1 / band_constant) * log_variance_ratio
        )

    band_constant = _solve_band_constant(
        compute_crossing_probability,
        max(1.0, math.sqrt(compute_critical_value(confidence))),
        confidence,
    )
    return band_constant, np.full(len(variances), band_constant**2)


def _solve_band_constant(
    compute_crossing_probability: Callable[[float], float], lower: float, confidence: float
) -> float:
    """Bisect for the constant at which the band's crossing probability is 1 − `confidence`."""
    upper = MAX_BAND_CONSTANT
    for _ in range(BISECTION_STEPS):
        midpoint = (lower + upper) / 2
        lower, upper = (
            (midpoint, upper)
            if compute_crossing_probability(midpoint) > 1 - confidence
            else (lower, midpoint)
        )
    return upper
