"""Seeded samples, and an exhaustive search by refits, for tests of case deletion."""

from itertools import combinations

import numpy as np

from elengine import Refusal, analyze

OUTCOME = {"time": "time", "event": "event"}
COX = {"kind": "transformation_model", "outcome": OUTCOME, "covariates": "treated + age"}
LINEAR = {"kind": "estimating_equations", "outcome": {"value": "y"}, "covariates": "treated + age"}
COMPARISON = {
    "kind": "comparison",
    "outcome": OUTCOME,
    "group": "arm",
    "parameter": {"type": "restricted_mean", "horizon": 0.8},
}


def make_trial(row_count, seed, effect=0.8):
    """Return columns for every kind; `treated` has the coefficient `effect`."""
    rng = np.random.default_rng(seed)
    treated, age = np.arange(row_count) % 2, rng.normal(size=row_count)
    predictor = effect * treated + 0.3 * age
    times, censoring = rng.exponential(np.exp(-predictor)), rng.exponential(4, row_count)
    event = (times <= censoring).astype(int)
    return {
        "time": np.minimum(times, censoring),
        "event": event,
        "cause": event * rng.choice([1, 1, 2], row_count),
        "y": predictor + rng.normal(size=row_count),
        "treated": treated,
        "arm": np.array(["control", "drug"])[treated],
        "age": age,
        "site": np.array([f"site {code}" for code in rng.integers(30, size=row_count)]),
        "count": rng.integers(1, 4, row_count),
        "patient": np.array([f"{index:04}" for index in range(row_count)]),
    }


def delete_rows(data, rows, weights=None):
    """Return `data` without the 1-based `rows`; with `weights`, without one copy for each."""
    indices = np.asarray(rows, int) - 1
    if weights:
        return data | {weights: data[weights] - np.bincount(indices, minlength=len(data[weights]))}
    return {name: np.delete(values, indices) for name, values in data.items()}


def get_term(result, term):
    records = result.get("coefficients") or result["contrasts"]
    return next(item for item in records if term in (item.get("name"), item.get("group")))


def run_sensitivity(data, spec, term, max_fraction):
    request = {"sensitivity": {"term": term, "max_fraction": max_fraction}}
    return analyze(data, spec | {"diagnostics": request})["diagnostics"]["sensitivity"]


def has_changed(change, full, without):
    """Return whether the record `without` differs from `full` in "sign" or in "significance"."""
    if without["estimate"] is None:
        return False
    if change == "sign":
        return full["estimate"] * without["estimate"] < 0
    return without["p_value"] is not None and (full["p_value"] < 0.05) != (
        without["p_value"] < 0.05
    )


def find_minimum_count(data, spec, term, change, max_count):
    """Return the fewest rows, up to `max_count`, whose deletion makes `change`; else None."""
    full, row_numbers = get_term(analyze(data, spec), term), range(1, len(data["time"]) + 1)
    for count in range(1, max_count + 1):
        for rows in combinations(row_numbers, count):
            try:
                without = get_term(analyze(delete_rows(data, rows), spec), term)
            except Refusal:
                continue
            if has_changed(change, full, without):
                return count
    return None
