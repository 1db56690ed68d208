"""Distributions, each represented by its inverse cumulative hazard function.

Applying it to a standard exponential variate gives a sample. A covariate model has only to
transform the variate, and the far tail keeps the precision that a probability near 1 would lose.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray

type InverseHazard = Callable[[FloatArray], FloatArray]
type TimeFunction = Callable[[FloatArray], FloatArray]
# Returns the requested number of standard exponential variates.
type ExponentialSampler = Callable[[int], FloatArray]


def build_weibull(shape: float, scale: float) -> InverseHazard:
    return lambda variates: scale * variates ** (1 / shape)


def build_normal(mean: float = 0.0, sd: float = 1.0) -> InverseHazard:
    return lambda variates: mean - sd * special.ndtri_exp(-variates)


def build_lognormal(log_mean: float, log_sd: float) -> InverseHazard:
    return lambda variates: np.exp(build_normal(log_mean, log_sd)(variates))


def build_uniform(lower: float, upper: float) -> InverseHazard:
    return lambda variates: lower - (upper - lower) * np.expm1(-variates)


def build_bernoulli(probability: float) -> InverseHazard:
    return lambda variates: (variates > -math.log(probability)).astype(float)


def build_poisson(mean: float) -> InverseHazard:
    half_width = 12 * math.sqrt(mean) + 40  # beyond it, no probability exceeds 1e-30
    counts = np.arange(max(0, math.floor(mean - half_width)), mean + half_width, dtype=float)
    negative_survival = -special.pdtrc(counts, mean)
    return lambda variates: counts[
        negative_survival.searchsorted(-np.exp(-variates)).clip(max=len(counts) - 1)
    ]
