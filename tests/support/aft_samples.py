"""Seeded data sets and specifications for the accelerated failure time tests."""

import numpy as np

AFT_METHODS = ["gehan", "log_rank", "buckley_james", "least_squares", "quantile"]


def make_aft_spec(data, method, **options):
    """Return an `aft_model` specification whose covariates are the `x*` columns of `data`."""
    formula = " + ".join(name for name in data if name.startswith("x"))
    outcome = {"time": "time", "event": "event"}
    return {
        "kind": "aft_model",
        "outcome": outcome,
        "covariates": formula,
        "method": method,
    } | options


def make_aft_data(seed, size=60, covariate_count=2, tied=False):
    """Return lognormal times, about 25% censored. `tied` rounds the times and covariates."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(covariate_count, size))
    x = np.round(x) if tied else x
    time = np.exp(1.5 + np.resize([0.3, -0.4], covariate_count) @ x + 0.6 * rng.normal(size=size))
    censoring_time = rng.lognormal(2.4, 1, size)
    if tied:
        time, censoring_time = np.ceil(time), np.ceil(censoring_time)
    data = {"time": np.minimum(time, censoring_time), "event": (time <= censoring_time).astype(int)}
    return data | {f"x{index}": column for index, column in enumerate(x)}


def make_edge_case_job(seed):
    """Return the data and specification of an ill-conditioned AFT job.

    The seeds cover few rows, ties, heavy tails, exact fits, near-collinear covariates and extreme
    units.
    """
    rng = np.random.default_rng(seed)
    size, covariate_count = rng.choice([2, 3, 5, 8, 15, 40, 80]), rng.choice([1, 1, 2, 3])
    x = rng.standard_t(rng.choice([1, 30]), (covariate_count, size))
    x = np.where(rng.random((covariate_count, 1)) < 0.4, x > rng.choice([0, 1]), x)
    if covariate_count > 1 and rng.random() < 0.15:
        x[1] = x[0] + 1e-4 * x[1]
    noise = rng.choice([0, 1e-6, 0.5, 0.5, 0.5, 4]) * rng.normal(size=size)
    time = np.exp(np.clip(1 + rng.choice([0, 0.5], covariate_count) @ x + noise, -20, 20))
    time = np.ceil(time) if rng.random() < 0.35 else time
    x = (x + rng.choice([0, 0, 2000], (covariate_count, 1))) * rng.choice(
        [1, 1, 1e-50, 1e50], (covariate_count, 1)
    )
    data = {
        "time": time * rng.choice([1, 1, 1e-50, 1e50]),
        "event": (rng.random(size) < rng.choice([0.2, 0.7, 1])).astype(int),
        "count": rng.integers(1, rng.choice([4, 4, 10**9]), size),
    } | {f"x{index}": column for index, column in enumerate(x)}
    method = AFT_METHODS[seed % 5]
    spec = make_aft_spec(data, method, transform=str(rng.choice(["log", "log", "none"])))
    spec |= {"weights": "count"} if rng.random() < 0.3 else {}
    spec |= {"probability": rng.choice([0.5, 0.1, 0.9])} if method == "quantile" else {}
    if method == "buckley_james" and rng.random() < 0.3:
        spec["score_form"] = "redistributed"
    has_intercept = method not in AFT_METHODS[:2] and rng.random() < 0.9
    spec["covariates"] += "" if has_intercept else " - 1"
    return data, spec | {"null": [float(rng.choice([0, 0.5]))] * (covariate_count + has_intercept)}
