"""Interval-censored samples from periodic visits, for tests, benchmarks and calibration."""

import numpy as np

BOUNDS_OUTCOME = {"lower": "lower", "upper": "upper"}
VISIT_COUNT = 6


def censor_at_visits(rng, times, exact_fraction=0.0, mean_gap=0.3):
    """Return the columns `lower` and `upper` of `times`, seen at `VISIT_COUNT` random visits.

    `exact_fraction` of the events before the last visit keep their time.
    """
    row_count = len(times)
    gaps = rng.uniform(0.2, 1.8, (row_count, VISIT_COUNT)) * np.reshape(mean_gap, (-1, 1))
    visits = np.c_[np.zeros(row_count), gaps.cumsum(axis=1), np.full(row_count, np.inf)]
    stops = (visits < times[:, None]).sum(axis=1)
    lower, upper = visits[np.arange(row_count), stops - 1], visits[np.arange(row_count), stops]
    is_exact = np.isfinite(upper) & (rng.random(row_count) < exact_fraction)
    return {"lower": np.where(is_exact, times, lower), "upper": np.where(is_exact, times, upper)}


def make_visit_data(row_count, seed=0, exact_fraction=0.0):
    """Return rows from Cox's model in `x` and `arm`, with two sites."""
    rng = np.random.default_rng(seed)
    x, arm = rng.standard_normal(row_count), np.arange(row_count) % 2
    times = rng.exponential(np.exp(0.5 * arm - 0.5 * x))
    columns = {"x": x, "arm": arm, "site": np.arange(row_count) // 2 % 2}
    return columns | censor_at_visits(rng, times, exact_fraction)
