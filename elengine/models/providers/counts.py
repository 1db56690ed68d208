"""Inference on a count that is negative binomial, with mean E and variance E + φE².

φ is the `overdispersion`; 0 gives the Poisson distribution. Tails are mid-p: the probability of the
count itself is split equally between them.
"""

import numpy as np
from scipy import special

from elengine.core.arrays import BoolArray, FloatArray
from elengine.inference.chi_square import compute_critical_value

# Below this φ, the distribution is Poisson to rounding error for any feasible E.
MIN_OVERDISPERSION = 1e-20
# Doubling the step and then bisecting reaches any count below 2⁶⁰.
MAX_SEARCH_ITERATIONS = 128
# Newton's method converges quadratically from the starting values of the likelihood-ratio limits.
NEWTON_ITERATIONS = 12


def compute_tail(
    counts: FloatArray, expected: FloatArray, overdispersion: float, is_upper: bool
) -> FloatArray:
    """Return the upper or lower mid-p tail at each of the whole `counts`."""
    # The upper tail averages P(X ≥ k), and the lower P(X < k), at k = count and count + 1.
    bounds = np.stack([np.maximum(counts, 1), counts + 1])
    if overdispersion < MIN_OVERDISPERSION:
        tails = (special.gammainc if is_upper else special.gammaincc)(bounds, expected)
    else:
        odds = overdispersion * expected
        tails = (special.betainc if is_upper else special.betaincc)(
            bounds, 1 / overdispersion, odds / (1 + odds)
        )
    return np.asarray((np.where(counts > 0, tails[0], float(is_upper)) + tails[1]) / 2)


def compute_z_scores(
    observed: FloatArray, expected: FloatArray, overdispersion: float
) -> tuple[FloatArray, FloatArray]:
    """Return Φ⁻¹ of each lower tail, and the two-sided p-values. `expected` must be positive."""
    tails = compute_tail(observed, expected, overdispersion, is_upper=True)
    is_low = tails > 0.5
    tails[is_low] = compute_tail(observed[is_low], expected[is_low], overdispersion, is_upper=False)
    magnitudes = -special.ndtri(tails)
    if (has_underflow := tails == 0).any():
        # Beyond 38 standard deviations, the root of the deviance is an accurate normal deviate.
        magnitudes[has_underflow] = np.sqrt(
            _compute_deviances(observed[has_underflow], expected[has_underflow], overdispersion)
        )
    return np.where(is_low, -magnitudes, magnitudes), np.minimum(2 * tails, 1)


def _compute_deviances(
    observed: FloatArray, expected: FloatArray, overdispersion: float
) -> FloatArray:
    shape = 1 / max(overdispersion, MIN_OVERDISPERSION)
    return np.asarray(
        2 * special.xlogy(observed, observed / expected)
        - 2 * (observed + shape) * np.log1p((observed - expected) / (expected + shape))
    )


def compute_funnel_limits(
    expected: FloatArray, overdispersion: float, level: float
) -> tuple[FloatArray, FloatArray]:
    """Return the ratios O/E at which each tail, linear between whole counts, is `level`/2.

    A lower limit is NaN if the tail at 0 is larger. `expected` must be positive.
    """
    lower, upper = (
        _invert_tail(expected, overdispersion, level / 2, is_upper) for is_upper in (False, True)
    )
    return lower / expected, upper / expected


def _invert_tail(
    expected: FloatArray, overdispersion: float, probability: float, is_upper: bool
) -> FloatArray:
    """Bracket the count with tail `probability` between whole numbers, and interpolate.

    The search starts from the gamma distribution with the same mean and variance.
    """
    scale = 1 + overdispersion * expected
    invert_gamma = special.gammainccinv if is_upper else special.gammaincinv
    trials = np.round(np.nan_to_num(scale * invert_gamma(expected / scale, probability)))
    left, right = np.full(len(expected), -1.0), np.full(len(expected), np.inf)
    left_tails, right_tails = np.full((2, len(expected)), np.nan)
    active = np.arange(len(expected))
    for iteration in range(MAX_SEARCH_ITERATIONS):
        tails = compute_tail(trials, expected[active], overdispersion, is_upper)
        is_right: BoolArray = (tails <= probability) == is_upper
        right[active[is_right]], right_tails[active[is_right]] = trials[is_right], tails[is_right]
        left[active[~is_right]], left_tails[active[~is_right]] = trials[~is_right], tails[~is_right]
        is_open = right[active] - left[active] > 1
        if not is_open.any():
            break
        active, trials, is_right = active[is_open], trials[is_open], is_right[is_open]
        midpoints, step = np.floor((left[active] + right[active]) / 2), 2.0**iteration
        trials = np.where(
            is_right, np.maximum(trials - step, midpoints), np.minimum(trials + step, midpoints)
        )
    return np.asarray(left + (probability - left_tails) / (right_tails - left_tails))


def compute_exact_limits(observed: FloatArray, confidence: float) -> tuple[FloatArray, FloatArray]:
    """Return Garwood's confidence limits for the mean of each Poisson count."""
    tail = (1 - confidence) / 2
    lower = special.gammaincinv(np.maximum(observed, 1), tail)
    return np.where(observed > 0, lower, 0.0), special.gammainccinv(observed + 1, tail)


def compute_likelihood_ratio_limits(
    observed: FloatArray, confidence: float
) -> tuple[FloatArray, FloatArray]:
    """Return the Poisson means whose deviance from each count is the χ² critical value."""
    half_critical_value = compute_critical_value(confidence) / 2
    # With x = log(mean / count), the limits are the two roots of eˣ − 1 − x = target.
    target = half_critical_value / np.maximum(observed, 1)
    root = np.sqrt(2 * target)
    log_ratios = np.stack([-root - target, np.log1p(root + target)])
    for _ in range(NEWTON_ITERATIONS):
        slopes = np.expm1(log_ratios)
        log_ratios -= (slopes - log_ratios - target) / slopes
    lower, upper = observed * np.exp(log_ratios)
    return lower, np.where(observed > 0, upper, half_critical_value)
