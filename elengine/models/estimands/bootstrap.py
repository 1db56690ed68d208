"""Bootstrap calibration: the statistic for the full-data estimate in resamples of the rows.

A resample reweights the full data's support points, so it keeps their end of follow-up.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from elengine.core.arrays import BoolArray, FloatArray, IntArray, sum_by_index
from elengine.core.progress import Progress, split_range
from elengine.core.risk import RiskTable, WeightedTimes
from elengine.core.samples import CauseCodes, IntervalCensoredSample, RightCensoredSample
from elengine.core.ties import count_at_or_before
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.support import FittedSample
from elengine.models.estimands.joint import (
    compute_hazard_targets,
    compute_mass_targets,
    compute_mass_values,
    uses_hazard_test,
)
from elengine.models.estimands.single import InferenceMethod, get_risk_table, to_mass_functional
from elengine.models.hazard.parameters import build_hazard_sums
from elengine.models.hazard.quantile import QuantileProfile
from elengine.solvers.likelihood import add_spans, build_one_sample_likelihood, restrict_likelihood
from elengine.solvers.support_reduction import Solver

# A block of resamples holds about this many weights.
WEIGHTS_PER_BLOCK, MAX_BLOCK_SIZE = 2**17, 250
# A resample whose estimate is this near the full data's, relative to g's range, has W = 0.
ESTIMATE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class RowPatterns:
    """The distinct rows. Each covers points start … stop − 1, and enters before point `entry`."""

    starts: IntArray
    stops: IntArray
    entries: IntArray
    weights: FloatArray
    point_count: int

    @classmethod
    def from_sample(
        cls,
        sample: RightCensoredSample | IntervalCensoredSample,
        times: FloatArray,
        cause_codes: CauseCodes | None = None,
    ) -> RowPatterns:
        """Locate the rows among the points at `times`, which have any `cause_codes`."""
        entries = np.zeros(len(sample.weights), np.int64)
        if isinstance(sample, IntervalCensoredSample):
            lower, upper = sample.lower, sample.upper
        else:
            lower, upper = sample.time, np.where(sample.event, sample.time, np.inf)
            entries = entries if sample.entry is None else count_at_or_before(times, sample.entry)
        stops = count_at_or_before(times, upper)
        if cause_codes is not None and isinstance(sample, RightCensoredSample):
            # Two causes at one time are adjacent points.
            stops -= sample.event & (cause_codes[stops - 1] != sample.cause_codes)
        starts = np.where(lower == upper, stops - 1, count_at_or_before(times, lower))
        order = np.lexsort((entries, stops, starts))
        rows = np.array([starts, stops, entries])[:, order]
        first_indices = np.flatnonzero(np.diff(rows, prepend=-1).any(axis=0))
        starts, stops, entries = rows[:, first_indices]
        weights = np.add.reduceat(sample.sampling.require_frequency_weights()[order], first_indices)
        return cls(starts, stops, entries, weights, len(times))

    def draw_weights(self, seed: int, block: range) -> FloatArray:
        """Return one row of multinomial weights for each resample in `block`."""
        sample_size, rng = self.weights.sum(), np.random.default_rng([seed, block.start])
        counts = rng.multinomial(round(sample_size), self.weights / sample_size, len(block))
        return counts.astype(float)

    def compute_counts(self, weights: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each right-censored resample's exact weights, censored weights and risk sets."""
        is_single_point = self.stops - self.starts == 1
        exact_weights = self._sum_by_point(self.starts, weights * is_single_point)
        censored_weights = self._sum_by_point(self.starts, weights * ~is_single_point)
        censored_weights -= self._sum_by_point(self.entries, weights)
        later_weights = (exact_weights + censored_weights)[:, ::-1].cumsum(axis=1)[:, ::-1]
        at_risk = later_weights - censored_weights
        censored_weights[:, 0] = 0.0  # the tail mass from the first point is always 1
        return exact_weights, censored_weights, at_risk

    def _sum_by_point(self, point_indices: IntArray, weights: FloatArray) -> FloatArray:
        flat_indices = point_indices + self.point_count * np.arange(len(weights))[:, None]
        totals = sum_by_index(
            flat_indices.ravel(), weights.ravel(), self.point_count * len(weights)
        )
        return totals.reshape(-1, self.point_count)


type StatisticsFunction = Callable[[RowPatterns, FloatArray], Iterator[float]]


def compute_bootstrap_statistics(
    sample: RightCensoredSample | IntervalCensoredSample,
    fit: FittedSample,
    estimates: Sequence[ParameterEstimate],
    method: InferenceMethod,
    resample_count: int,
    seed: int,
    progress: Progress,
) -> FloatArray:
    """Return the joint W of `estimates` in each resample; infinite where they are infeasible."""
    patterns, compute_statistics = _select_statistics_function(sample, fit, estimates, method)
    block_size = min(
        max(WEIGHTS_PER_BLOCK // max(len(patterns.weights), patterns.point_count), 1),
        MAX_BLOCK_SIZE,
    )
    task = partial(_compute_block_statistics, patterns, compute_statistics, seed)
    return np.concatenate(list(progress.map(task, split_range(resample_count, block_size))))


def _compute_block_statistics(
    patterns: RowPatterns, compute_statistics: StatisticsFunction, seed: int, block: range
) -> FloatArray:
    return np.fromiter(compute_statistics(patterns, patterns.draw_weights(seed, block)), float)


def _select_statistics_function(
    sample: RightCensoredSample | IntervalCensoredSample,
    fit: FittedSample,
    estimates: Sequence[ParameterEstimate],
    method: InferenceMethod,
) -> tuple[RowPatterns, StatisticsFunction]:
    """Return the rows on their support, and the function that tests a block of resamples."""
    functionals = [parameter.functional for parameter in estimates]
    null = [parameter.estimate for parameter in estimates]
    if functionals[0].type == "quantile" or uses_hazard_test(functionals, method):
        times = np.append(get_risk_table(fit).times, np.inf)
        return RowPatterns.from_sample(sample, times), partial(
            _compute_hazard_statistics, get_risk_table(fit), functionals, null, method
        )
    support, values = compute_mass_values(fit, estimates)
    constraints = values - compute_mass_targets(functionals, null)[:, None]
    patterns = RowPatterns.from_sample(sample, support.times, support.cause_codes)
    if isinstance(sample, IntervalCensoredSample):
        return patterns, partial(_compute_interval_censored_statistics, support.masses, constraints)
    # Only with free support can a point that is absent from a resample still have mass.
    is_optional = np.full(
        len(support.times), all(parameter.has_free_support for parameter in estimates)
    )
    is_optional[-1] |= any(to_mass_functional(item).is_probability for item in functionals)
    return patterns, partial(_compute_right_censored_statistics, is_optional, constraints)


def _compute_hazard_statistics(
    full_table: RiskTable,
    functionals: list[Functional],
    null: list[float],
    method: InferenceMethod,
    patterns: RowPatterns,
    weights: FloatArray,
) -> Iterator[float]:
    exact_weights, _, risk_sets = patterns.compute_counts(weights)
    final_censoring = WeightedTimes(np.array([full_table.last_time]), np.zeros(1))
    targets = compute_hazard_targets(functionals, null)
    for event_counts, at_risk in zip(exact_weights[:, :-1], risk_sets, strict=True):
        event_indices = event_counts.nonzero()[0]
        table = RiskTable(
            full_table.times[event_indices],
            event_counts[event_indices],
            at_risk[event_indices],
            final_censoring,
            None,
        )
        if (table.event_counts == table.at_risk_counts)[:-1].any():  # delayed entry left a gap
            yield math.inf
        elif functionals[0].type == "quantile":
            yield QuantileProfile(
                table, functionals[0].probability, method.hazard_form
            ).compute_statistic(null[0])
        else:
            sums = build_hazard_sums(table, functionals, method.hazard_form, method.mean_weight)
            yield sums.compute_statistic(targets)


def _compute_right_censored_statistics(
    is_optional: BoolArray, constraints: FloatArray, patterns: RowPatterns, weights: FloatArray
) -> Iterator[float]:
    exact_weights, censored_weights, at_risk = patterns.compute_counts(weights)
    hazards = exact_weights / np.maximum(at_risk, 1)
    hazards[:, -1] = 1.0
    log_likelihood_terms = special.xlogy(exact_weights, hazards) + special.xlog1py(
        at_risk - exact_weights, -hazards
    )
    survival = np.ones(hazards.shape)
    np.cumprod(1 - hazards[:, :-1], axis=1, out=survival[:, 1:])
    masses, solver = survival * hazards, Solver()
    # Under delayed entry, a resample can have rows after its survival has fallen to 0.
    has_gap = ((survival == 0) & ((exact_weights > 0) | (censored_weights != 0))).any(axis=1)
    is_satisfied = _satisfies_constraints(constraints, masses)
    support_masks = is_optional | (masses > 0)
    is_full_support = is_optional.all()
    for index, max_log_likelihood in enumerate(log_likelihood_terms.sum(axis=1).tolist()):
        if has_gap[index] or is_satisfied[index]:
            yield math.inf if has_gap[index] else 0.0
            continue
        problem = (
            build_one_sample_likelihood(exact_weights[index], censored_weights[index]),
            masses[index],
            constraints,
        )
        if not is_full_support:
            support_mask = support_masks[index]
            problem = (
                restrict_likelihood(problem[0], support_mask),
                problem[1][support_mask],
                constraints[:, support_mask],
            )
        yield 2 * (max_log_likelihood - solver.maximize_likelihood(*problem).log_likelihood)


def _compute_interval_censored_statistics(
    initial_masses: FloatArray, constraints: FloatArray, patterns: RowPatterns, weights: FloatArray
) -> Iterator[float]:
    zero_weights, solver = np.zeros(patterns.point_count), Solver()
    for counts in weights:
        rows = counts.nonzero()[0]
        spans = patterns.starts[rows], patterns.stops[rows], counts[rows]
        likelihood = add_spans(build_one_sample_likelihood(zero_weights, zero_weights), *spans)
        unconstrained = solver.maximize_likelihood(likelihood, initial_masses)
        if _satisfies_constraints(constraints, unconstrained.masses[None])[0]:
            yield 0.0
        else:
            constrained = solver.maximize_likelihood(likelihood, unconstrained.masses, constraints)
            yield 2 * (unconstrained.log_likelihood - constrained.log_likelihood)


def _satisfies_constraints(constraints: FloatArray, masses: FloatArray) -> BoolArray:
    tolerances = ESTIMATE_TOLERANCE * np.abs(constraints).max(axis=1)
    return np.asarray((np.abs(masses @ constraints.T) <= tolerances).all(axis=1))
