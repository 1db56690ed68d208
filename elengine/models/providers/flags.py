"""Overdispersion, flags with false-discovery control, and the rows that decide a flag."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import brentq

from elengine.core.arrays import FloatArray, IntArray, compute_suffix_sums
from elengine.models.providers.counts import compute_tail, compute_z_scores

type OverdispersionMethod = Literal["conservative", "estimate"]

MAX_OVERDISPERSION = 4.0
# φ is estimated from the providers that expect this many events, if there are enough of them.
MIN_EXPECTED_EVENTS, MIN_PROVIDERS = 3.0, 5
# z² is capped, so that outliers do not hide themselves. The mean is that of a standard normal z.
MAX_SQUARED_Z, NORMAL_CAPPED_MEAN = 4.0, 0.9205369256
OVERDISPERSION_TOLERANCE = 1e-12
# `conservative` multiplies the estimate φ by 1.2 + 1.5φ. The constant allows for the estimate's
# error, and the slope for log-normal provider effects, whose tail outgrows the gamma's as φ rises.
# Both were chosen by simulation. An estimate of 0 costs no power.
INFLATION_CONSTANT, INFLATION_SLOPE = 1.2, 1.5


@dataclass(frozen=True)
class ProviderTests:
    """One element for each provider; NaN, with a direction of 0, if it expects no events.

    `directions` is 1 for a high flag, −1 for a low flag and 0 for none.
    """

    observed: FloatArray
    expected: FloatArray
    overdispersion: float
    z_scores: FloatArray
    p_values: FloatArray
    adjusted_p_values: FloatArray
    directions: IntArray
    p_value_threshold: float


def estimate_overdispersion(observed: FloatArray, expected: FloatArray) -> float:
    """Return the φ at which the providers' capped z² has its null mean."""
    is_used = expected >= MIN_EXPECTED_EVENTS
    observed, expected = observed[is_used], expected[is_used]
    if len(observed) < MIN_PROVIDERS:
        return 0.0
    null_mean = NORMAL_CAPPED_MEAN * (1 - 1 / len(observed))

    def compute_excess(overdispersion: float) -> float:
        z_scores, _ = compute_z_scores(observed, expected, overdispersion)
        return float(np.minimum(z_scores**2, MAX_SQUARED_Z).mean()) - null_mean

    if compute_excess(0.0) <= 0:
        return 0.0
    if compute_excess(MAX_OVERDISPERSION) >= 0:
        return MAX_OVERDISPERSION
    return float(brentq(compute_excess, 0, MAX_OVERDISPERSION, rtol=OVERDISPERSION_TOLERANCE))


def run_provider_tests(
    observed: FloatArray,
    expected: FloatArray,
    overdispersion: float | OverdispersionMethod,
    false_discovery_rate: float,
) -> ProviderTests:
    """Test each provider's count, and flag by Benjamini and Hochberg's (1995) procedure."""
    if isinstance(overdispersion, str):
        estimate = estimate_overdispersion(observed, expected)
        if overdispersion == "conservative":
            estimate *= INFLATION_CONSTANT + INFLATION_SLOPE * estimate
        overdispersion = min(estimate, MAX_OVERDISPERSION)
    z_scores, p_values, adjusted_p_values = np.full((3, len(observed)), np.nan)
    tested = np.flatnonzero(expected > 0)
    z_scores[tested], p_values[tested] = compute_z_scores(
        observed[tested], expected[tested], overdispersion
    )
    descending = tested[np.argsort(-p_values[tested])]
    adjusted_p_values[descending] = np.minimum.accumulate(
        p_values[descending] * len(tested) / np.arange(len(tested), 0, -1)
    )
    is_flagged = adjusted_p_values <= false_discovery_rate
    return ProviderTests(
        observed,
        expected,
        overdispersion,
        z_scores,
        p_values,
        adjusted_p_values,
        np.where(is_flagged, np.where(z_scores > 0, 1, -1), 0),
        false_discovery_rate * max(int(is_flagged.sum()), 1) / len(tested),
    )


def find_decisive_rows(
    tests: ProviderTests, provider_index: int, events: FloatArray, expected: FloatArray
) -> tuple[IntArray, IntArray]:
    """Return the rows that each remove a provider's flag alone, and a set that does so together.

    `events` and `expected` describe the provider's rows, which the results index in ascending
    order. The set takes the most extreme residuals first. φ, the threshold and the other rows'
    expected events stay fixed.
    """
    direction = int(tests.directions[provider_index])

    def find_lost_flags(counts: FloatArray, means: FloatArray) -> IntArray:
        tails = compute_tail(counts, np.maximum(means, 0), tests.overdispersion, direction > 0)
        return np.flatnonzero(2 * tails > tests.p_value_threshold)

    decisive_rows = find_lost_flags(events.sum() - events, expected.sum() - expected)
    order = np.argsort(direction * (expected - events), kind="stable")
    # With no rows left the tail is ½, so the flag is always lost.
    counts, means = (compute_suffix_sums(values[order])[1:] for values in (events, expected))
    return decisive_rows, np.sort(order[: find_lost_flags(counts, means)[0] + 1])
