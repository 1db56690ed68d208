"""A generator of repeated measurements: y = x'β + g(t) + b + w(t) + ε."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.simulation.generators.distributions import InverseHazard, TimeFunction


@dataclass(frozen=True)
class CovariateModel:
    """A covariate: a sample from `distribution`, per visit or per subject, plus `trend`."""

    distribution: InverseHazard
    trend: TimeFunction
    is_per_subject: bool
    coefficient: float


@dataclass(frozen=True)
class NoiseModel:
    """The process has covariance `process_variance` × exp(−`decay` × the time between visits)."""

    intercept_sd: float
    process_variance: float
    decay: float
    error_sd: float
    contamination_probability: float
    contamination_sd: float


@dataclass(frozen=True)
class LongitudinalSample:
    """Arrays of subjects by visits, in time order."""

    time: FloatArray
    covariates: Sequence[FloatArray]
    response: FloatArray


@dataclass(frozen=True)
class LongitudinalGenerator:
    subject_count: int
    visit_count: int
    time_distribution: InverseHazard
    curve: TimeFunction
    covariates: Sequence[CovariateModel]
    noise: NoiseModel

    def draw_sample(self, rng: np.random.Generator) -> LongitudinalSample:
        time = np.sort(
            self.time_distribution(rng.standard_exponential((self.subject_count, self.visit_count)))
        )
        response = _evaluate_elementwise(self.curve, time) + self._draw_noise(time, rng)
        covariates = []
        for covariate in self.covariates:
            shape = (self.subject_count, 1) if covariate.is_per_subject else time.shape
            variates = covariate.distribution(rng.standard_exponential(shape))
            covariates.append(variates + _evaluate_elementwise(covariate.trend, time))
            response += covariate.coefficient * covariates[-1]
        return LongitudinalSample(time, covariates, response)

    def _draw_noise(self, time: FloatArray, rng: np.random.Generator) -> FloatArray:
        noise = self.noise
        intercepts = noise.intercept_sd * rng.standard_normal((self.subject_count, 1))
        process = simulate_ornstein_uhlenbeck(time, noise.decay, rng.standard_normal(time.shape))
        is_contaminated = rng.random(time.shape) < noise.contamination_probability
        errors = rng.normal(0, np.where(is_contaminated, noise.contamination_sd, noise.error_sd))
        return intercepts + math.sqrt(noise.process_variance) * process + errors


def simulate_ornstein_uhlenbeck(
    time: FloatArray, decay: float, innovations: FloatArray
) -> FloatArray:
    """Return the stationary unit-variance process at `time`, by its Markov recursion."""
    scaled_gaps = decay * np.diff(time)
    correlations = np.exp(-scaled_gaps)
    scaled_innovations = np.sqrt(-np.expm1(-2 * scaled_gaps)) * innovations[:, 1:]
    process = innovations.copy()
    for visit in range(1, time.shape[1]):
        process[:, visit] = (
            correlations[:, visit - 1] * process[:, visit - 1] + scaled_innovations[:, visit - 1]
        )
    return process


def _evaluate_elementwise(function: TimeFunction, time: FloatArray) -> FloatArray:
    return function(time.ravel()).reshape(time.shape)
