"""A generator of censored survival times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.models.transformation.links import Link
from elengine.simulation.generators.clusters import ClusterEffects
from elengine.simulation.generators.distributions import (
    ExponentialSampler,
    InverseHazard,
    build_uniform,
)
from elengine.simulation.generators.lattice import LATTICE_SIZE, Lattice

# Maps a baseline distribution, standard exponential variates and linear predictors to event times.
type CovariateEffect = Callable[[InverseHazard, FloatArray, FloatArray], FloatArray]
ExtremePosition = Literal["earliest", "latest", "opposite_extreme"]

MAX_BATCH_SIZE, MAX_BATCHES = 200_000, 10_000


def apply_aft_effect(
    baseline: InverseHazard, variates: FloatArray, linear_predictor: FloatArray
) -> FloatArray:
    """Return T = T₀ exp(β'z), in which a positive β lengthens the lifetime."""
    return baseline(variates) * np.exp(linear_predictor)


def build_transformation_effect(link: Link, parameter: float) -> CovariateEffect:
    """Return the effect S(t | z) = exp(−G(exp(β'z) L(t))), where z = 0 gives the baseline."""

    def apply_effect(
        baseline: InverseHazard, variates: FloatArray, linear_predictor: FloatArray
    ) -> FloatArray:
        if not linear_predictor.any():
            return baseline(variates)
        shifted_log_hazard = link.compute_log_inverse(variates, parameter) - linear_predictor
        return baseline(link.compute_terms(shifted_log_hazard, parameter).cumulative)

    return apply_effect


def build_subdistribution_effect(probability: float) -> CovariateEffect:
    """Return the effect F(t | z) = 1 − (1 − p F₀(t))^exp(β'z) of Fine and Gray (1999).

    p is `probability` and F₀ the baseline. The time is infinite for a row without the event.
    """

    def apply_effect(
        baseline: InverseHazard, variates: FloatArray, linear_predictor: FloatArray
    ) -> FloatArray:
        quantile_levels = -np.expm1(-variates * np.exp(-linear_predictor)) / probability
        has_event = quantile_levels < 1
        return np.where(has_event, baseline(-np.log1p(-quantile_levels * has_event)), np.inf)

    return apply_effect


@dataclass(frozen=True)
class CompetingRisk:
    """The time to one arm's competing event, whose hazard is proportional in the covariates."""

    distribution: InverseHazard
    coefficients: FloatArray
    arm_coefficient: float
    # If so, it occurs only in rows whose event time is infinite; otherwise the earlier one occurs.
    is_mixture: bool

    def select_first_event(
        self, event_times: FloatArray, covariates: FloatArray, variates: FloatArray
    ) -> tuple[FloatArray, BoolArray]:
        """Return the time of each row's first event, and whether it is the competing one."""
        linear_predictor = covariates @ self.coefficients + self.arm_coefficient
        times = self.distribution(variates * np.exp(-linear_predictor))
        is_competing = np.isinf(event_times) if self.is_mixture else times < event_times
        return np.where(is_competing, times, event_times), is_competing


@dataclass(frozen=True)
class Arm:
    size: int
    event_distribution: InverseHazard
    censoring_distribution: InverseHazard | None
    coefficient: float = 0.0
    competing_risk: CompetingRisk | None = None


@dataclass(frozen=True)
class LatentSample:
    """Subjects before truncation and censoring. `follow_up` is measured from entry.

    `lifetime` is the time to the first event, which is the competing one where `is_competing`.
    """

    covariates: FloatArray
    linear_predictor: FloatArray
    lifetime: FloatArray
    entry: FloatArray
    follow_up: FloatArray
    is_competing: BoolArray

    def select_rows(self, rows: BoolArray | slice) -> LatentSample:
        return LatentSample(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def concatenate(samples: Sequence[LatentSample]) -> LatentSample:
        columns = (
            [getattr(sample, field.name) for sample in samples] for field in fields(LatentSample)
        )
        return samples[0] if len(samples) == 1 else LatentSample(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Population:
    """One arm's population. `entry_mask` marks those who survive to entry, so are observable."""

    latent: LatentSample
    weights: FloatArray
    entry_mask: BoolArray

    @property
    def entry_probability(self) -> float:
        return float(self.weights[self.entry_mask].sum())


@dataclass(frozen=True)
class ObservedSample:
    """The observed data of one study, ordered by arm."""

    latent: LatentSample
    time: FloatArray
    event: BoolArray


@dataclass(frozen=True)
class SurvivalGenerator:
    arms: Sequence[Arm]
    covariate_distributions: Sequence[InverseHazard]
    coefficients: FloatArray
    effect: CovariateEffect
    entry_distribution: InverseHazard | None = None
    ties_are_events: bool = True
    censoring_scale: float = 1.0

    def draw_sample(
        self, sampler: ExponentialSampler, clusters: ClusterEffects | None = None
    ) -> ObservedSample:
        """Draw one study. `clusters` has one row for each of its rows, and excludes late entry."""
        ends = np.cumsum([arm.size for arm in self.arms])
        latent = LatentSample.concatenate(
            [
                self._draw_latent_sample(
                    arm, sampler, arm.size, clusters.select_rows(slice(end - arm.size, end))
                )
                if clusters
                else self._draw_entrants(arm, sampler)
                for arm, end in zip(self.arms, ends, strict=True)
            ]
        )
        return ObservedSample(latent, *self.apply_censoring(latent))

    def apply_censoring(self, latent: LatentSample) -> tuple[FloatArray, BoolArray]:
        end = latent.entry + latent.follow_up
        event = latent.lifetime <= end if self.ties_are_events else latent.lifetime < end
        return np.minimum(latent.lifetime, end), event

    def build_population(self, arm: Arm) -> Population:
        lattice = Lattice()
        latent = self._draw_latent_sample(arm, lattice, LATTICE_SIZE)
        return Population(latent, lattice.weights, self._compute_entry_mask(latent))

    def _draw_latent_sample(
        self,
        arm: Arm,
        sampler: ExponentialSampler,
        size: int,
        clusters: ClusterEffects | None = None,
    ) -> LatentSample:
        variates = clusters.correlate_variates(sampler(size)) if clusters else sampler(size)
        shared_variates = clusters.covariate_variates if clusters else {}
        follow_up = (
            np.full(size, np.inf)
            if arm.censoring_distribution is None
            else arm.censoring_distribution(sampler(size))
        )
        entry = (
            np.zeros(size)
            if self.entry_distribution is None
            else self.entry_distribution(sampler(size))
        )
        columns = [
            distribution(shared_variates[index] if index in shared_variates else sampler(size))
            for index, distribution in enumerate(self.covariate_distributions)
        ]
        covariates = np.array(columns).reshape(-1, size).T
        linear_predictor = covariates @ self.coefficients + arm.coefficient
        lifetime = self.effect(arm.event_distribution, variates, linear_predictor)
        is_competing = np.zeros(size, bool)
        if arm.competing_risk:
            lifetime, is_competing = arm.competing_risk.select_first_event(
                lifetime, covariates, sampler(size)
            )
        follow_up = self.censoring_scale * follow_up
        return LatentSample(covariates, linear_predictor, lifetime, entry, follow_up, is_competing)

    def _compute_entry_mask(self, latent: LatentSample) -> BoolArray:
        if self.entry_distribution is None:
            return np.ones(len(latent.entry), bool)
        return (latent.lifetime > latent.entry) & (latent.follow_up > 0)

    def _draw_entrants(self, arm: Arm, sampler: ExponentialSampler) -> LatentSample:
        """Draw by rejection until `arm.size` subjects survive to entry."""
        if self.entry_distribution is None:
            return self._draw_latent_sample(arm, sampler, arm.size)
        batches, entrant_count = [], 0
        for _ in range(MAX_BATCHES):
            latent = self._draw_latent_sample(arm, sampler, min(2 * arm.size + 50, MAX_BATCH_SIZE))
            batches.append(latent.select_rows(self._compute_entry_mask(latent)))
            entrant_count += len(batches[-1].entry)
            if entrant_count >= arm.size:
                break
        return LatentSample.concatenate(batches).select_rows(slice(arm.size))


def compute_censoring_scale(
    entrants: LatentSample, weights: FloatArray, proportion: float
) -> float:
    """Return the follow-up factor that censors `proportion`: a quantile of lifetime / follow-up."""
    ratios = np.nan_to_num((entrants.lifetime - entrants.entry) / entrants.follow_up)
    return float(np.quantile(ratios, 1 - proportion, weights=weights, method="inverted_cdf"))


def move_to_extremes(
    sample: ObservedSample, rows: IntArray, position: ExtremePosition, survival_scores: FloatArray
) -> ObservedSample:
    """Return `sample` with `rows` changed to events before or after every other time.

    The opposite extreme is the one that a row's `survival_scores` value, relative to the median,
    makes least likely.
    """
    is_late = (
        survival_scores[rows] < np.median(survival_scores)
        if position == "opposite_extreme"
        else position == "latest"
    )
    factors = 1 + np.arange(1, len(rows) + 1) / (10 * len(rows))
    return set_event_times(
        sample, rows, np.where(is_late, sample.time.max() * factors, sample.time.min() / factors)
    )


def set_event_times(sample: ObservedSample, rows: IntArray, times: FloatArray) -> ObservedSample:
    """Return `sample` with `rows` changed to events at `times`."""
    time, event, entry = sample.time.copy(), sample.event.copy(), sample.latent.entry.copy()
    time[rows], event[rows] = times, True
    entry[rows] *= entry[rows] < times
    is_competing = sample.latent.is_competing.copy()
    is_competing[rows] = False
    latent = replace(sample.latent, entry=entry, is_competing=is_competing)
    return ObservedSample(latent, time, event)


def apply_interval_censoring(
    sample: ObservedSample, gap_distribution: InverseHazard, sampler: ExponentialSampler
) -> tuple[FloatArray, FloatArray]:
    """Return the inspection times that bracket each time in `sample`.

    Each subject has a constant gap, and a random first inspection.
    """
    gaps = gap_distribution(sampler(len(sample.time)))
    first_inspection = gaps * build_uniform(0, 1)(sampler(len(gaps)))
    next_inspection = first_inspection + gaps * np.ceil((sample.time - first_inspection) / gaps)
    # An event is observed only if follow-up lasts to the next inspection.
    is_observed = sample.event & (next_inspection <= sample.latent.entry + sample.latent.follow_up)
    return np.maximum(next_inspection - gaps, 0), np.where(is_observed, next_inspection, np.inf)
