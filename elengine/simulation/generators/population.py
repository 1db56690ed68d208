"""The true parameters of a population's lifetimes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from elengine.columns.expressions import compile_time_function
from elengine.core.arrays import (
    BoolArray,
    FloatArray,
    compute_prefix_sums,
    compute_suffix_sums,
    sum_by_index,
)
from elengine.simulation.generators.distributions import TimeFunction

# A sum diverges if the outermost FAR_TAIL_PROBABILITY contributes over MAX_TAIL_FRACTION of it.
FAR_TAIL_PROBABILITY, MAX_TAIL_FRACTION = 1e-11, 1e-3


def _round_to_lattice_precision(value: float, scale: float) -> float:
    """Round `value` to five digits of `scale`, the lattice's precision: 5, not 4.99999."""
    if not 0 < scale < math.inf:
        return float(value)
    return round(float(value), 4 - math.floor(math.log10(scale))) + 0.0


@dataclass(frozen=True)
class LifetimeDistribution:
    """A distribution as `masses` at increasing `times`. An undefined parameter is NaN.

    `interest_fractions` is the fraction of each mass that is the event of interest.
    """

    times: FloatArray
    masses: FloatArray
    interest_fractions: FloatArray

    @classmethod
    def from_mixture(
        cls,
        times: Sequence[FloatArray],
        weights: Sequence[FloatArray],
        is_competing: Sequence[BoolArray] = (),
    ) -> LifetimeDistribution:
        distinct_times, indices = np.unique(np.concatenate(times), return_inverse=True)
        masses = sum_by_index(indices, np.concatenate(weights), len(distinct_times))
        interest_fractions = np.ones(len(masses))
        if is_competing:
            competing_weights = np.concatenate(weights) * np.concatenate(is_competing)
            interest_fractions -= sum_by_index(indices, competing_weights, len(masses)) / masses
        return cls(distinct_times, masses / masses.sum(), interest_fractions)

    def truncate_left(self, time: float) -> LifetimeDistribution:
        """Return the distribution conditional on survival beyond `time`."""
        is_later = self.times > time
        return LifetimeDistribution(
            self.times[is_later],
            self.masses[is_later] / self.masses[is_later].sum(),
            self.interest_fractions[is_later],
        )

    def compute_survival(self, time: float) -> float:
        return self.compute_expectation(lambda times: 1.0 * (times > time))

    def compute_quantile(self, probability: float) -> float:
        indices = self.masses.cumsum().searchsorted([probability, probability / 2])
        value, lower_quantile = np.append(self.times, math.nan)[indices]
        return _round_to_lattice_precision(value, value - lower_quantile)

    def compute_expectation(self, function: TimeFunction) -> float:
        values = function(self.times)
        mean = self._sum_if_convergent(values * self.masses)
        return _round_to_lattice_precision(mean, float(self.masses @ np.abs(values - mean)))

    def compute_hazard_integral(self, function: TimeFunction, is_logarithmic: bool) -> float:
        """Return Σ g ΔH for g = `function`.

        ΔH is the hazard h, or −log(1 − h) if `is_logarithmic`. The two differ only at true atoms.
        """
        at_risk = compute_suffix_sums(self.masses)
        hazard_increments = self.masses / at_risk[:-1]
        if is_logarithmic:
            hazard_increments = np.log(at_risk[:-1] / at_risk[1:])
        weights = function(self.times)
        # The last point represents the entire far tail, whose cumulative hazard is infinite.
        is_negligible = (weights == 0) | (
            np.isinf(hazard_increments) & (self.masses < FAR_TAIL_PROBABILITY)
        )
        terms = np.where(is_negligible, 0, weights * hazard_increments)
        return _round_to_lattice_precision(self._sum_if_convergent(terms), np.abs(terms).sum())

    def compute_win_probability(self, reference: LifetimeDistribution) -> float:
        """Return P(T > T_reference) + ½ P(T = T_reference)."""
        reference_cdf = compute_prefix_sums(reference.masses)
        cdf_limits = [
            reference_cdf[reference.times.searchsorted(self.times, side)]
            for side in ("left", "right")
        ]
        return _round_to_lattice_precision(
            float(self.masses @ (cdf_limits[0] + cdf_limits[1])) / 2, 0.5
        )

    def compute_parameter(self, fields: Mapping[str, Any], likelihood: str = "") -> float:
        """Return the parameter with the request fields `fields`, or NaN if it is undefined."""
        function = compile_time_function(fields.get("of") or "t")
        end_time = next(
            (fields[name] for name in ("at", "horizon") if fields.get(name) is not None), np.inf
        )
        is_logarithmic = likelihood != "hazard_poisson"
        match fields["type"]:
            case "mean" | "restricted_mean" | "expectation":
                return self.compute_expectation(lambda times: function(np.minimum(times, end_time)))
            case "mean_residual_life":
                horizon = np.inf if fields["horizon"] is None else fields["horizon"]
                return self.truncate_left(end_time).compute_expectation(
                    lambda times: np.minimum(times, horizon) - end_time
                )
            case "survival":
                return self.compute_survival(end_time)
            case "cumulative_incidence":
                return self.compute_expectation(
                    lambda times: self.interest_fractions * (times <= end_time)
                )
            case "competing_incidence":
                return self.compute_expectation(
                    lambda times: (1 - self.interest_fractions) * (times <= end_time)
                )
            case "restricted_mean_time_lost":
                return self.compute_expectation(
                    lambda times: self.interest_fractions * np.maximum(end_time - times, 0)
                )
            case "quantile":
                return self.compute_quantile(fields["probability"])
            case "cumulative_hazard":
                return self.compute_hazard_integral(
                    lambda times: 1.0 * (times <= end_time), is_logarithmic
                )
            case "hazard_integral":
                return self.compute_hazard_integral(
                    lambda times: np.where(times <= end_time, function(times), 0), is_logarithmic
                )
        return math.nan

    def _sum_if_convergent(self, terms: FloatArray) -> float:
        """Return the sum of `terms`, or NaN if the far tails show that it diverges."""
        is_far_tail = (
            np.minimum(self.masses.cumsum(), compute_suffix_sums(self.masses)[:-1])
            < FAR_TAIL_PROBABILITY
        )
        magnitudes = np.abs(terms)
        is_convergent = (
            magnitudes[is_far_tail].sum() <= MAX_TAIL_FRACTION * magnitudes.sum() < math.inf
        )
        return float(terms.sum()) if is_convergent and len(terms) else math.nan
