"""Seeded small censored samples that exercise the solvers' edge cases."""

import numpy as np

SAMPLE_SIZES = [2, 2, 3, 5, 8, 15, 40, 120]


def make_right_censored_data(seed, delayed_entry=False):
    """Return right-censored rows: often heavily censored, heavily tied, or very few."""
    rng = np.random.default_rng(seed)
    size = rng.choice(SAMPLE_SIZES)
    time = rng.lognormal(1, rng.choice([0.3, 1, 2]), size)
    if rng.random() < 0.4:
        time = np.ceil(time)
    event = rng.random(size) < rng.choice([0.15, 0.6, 1.0])
    event[time.argmin()] |= rng.random() < 0.8
    data = {"time": time, "event": event.astype(int), "count": rng.integers(1, 4, size)}
    if delayed_entry:
        data["entry"] = np.floor(time * rng.random(size) ** 2 * 4 * 0.99) / 4
    return data


def make_interval_censored_data(seed):
    """Return interval-censored rows, mixed with exact, left- and right-censored ones."""
    rng = np.random.default_rng(seed)
    size = rng.choice(SAMPLE_SIZES[:-1])
    value = rng.lognormal(1.5, 0.7, size)
    lower = np.maximum(value - rng.exponential(2, size), 0)
    upper = value + rng.exponential(2, size)
    if rng.random() < 0.5:
        lower, upper, value = np.floor(lower), np.ceil(upper), np.ceil(value)
    censoring_type = rng.choice(4, size, p=rng.dirichlet([2, 1, 0.5, 1]))
    lower = np.select([censoring_type == 1, censoring_type == 2], [value, np.nan], lower)
    upper = np.select([censoring_type == 1, censoring_type == 3], [value, np.nan], upper)
    return {"lower": lower, "upper": upper, "count": rng.integers(1, 4, size)}


def make_one_sample_job(seed):
    """Return data and a one-parameter `functional` specification.

    `seed` selects the censoring pattern.
    """
    rng = np.random.default_rng([seed, 1])
    if seed % 3 == 2:
        data, outcome = make_interval_censored_data(seed), {"lower": "lower", "upper": "upper"}
        times = np.fmin(data["lower"], data["upper"]) + 0.5
    else:
        data, outcome = (
            make_right_censored_data(seed, seed % 3 == 1),
            {"time": "time", "event": "event"},
        )
        outcome |= {"entry": "entry"} if "entry" in data else {}
        times = data["time"]
    time = float(np.quantile(times, rng.random()) * rng.choice([1, 1, 1.5]))
    parameter = [
        {"type": "mean"},
        {"type": "restricted_mean", "horizon": time},
        {"type": "survival", "at": time},
        {"type": "expectation", "of": "exp(-t / 5)"},
    ][rng.integers(4)]
    return data, {"kind": "functional", "outcome": outcome, "parameters": [parameter]}
