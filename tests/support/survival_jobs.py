"""Seeded edge-case jobs for the hazard likelihoods, survival curves and comparisons."""

import numpy as np

from elengine import Refusal, analyze
from elengine.pipeline import load_result
from elengine.registry import KINDS
from tests.support.censored_samples import make_interval_censored_data, make_right_censored_data

TIME_OUTCOME = {"time": "time", "event": "event"}
LIKELIHOODS = ["distribution", "hazard_poisson", "hazard_binomial"]
# An F critical value above this can put a limit within rounding of the parameter's bound.
MAX_RESOLVED_CRITICAL_VALUE = 50


def infer_outcome(data):
    """Return the outcome specification that matches the columns of `data`."""
    if "lower" in data:
        return {"lower": "lower", "upper": "upper"}
    return TIME_OUTCOME | ({"entry": "entry"} if "entry" in data else {})


def draw_time(data, rng):
    times = data["time"] if "time" in data else np.fmin(data["lower"], data["upper"]) + 0.5
    return float(np.quantile(times, rng.random()) * rng.choice([1, 1, 1, 1.5]))


def draw_parameter(data, rng):
    time = draw_time(data, rng)
    return [
        {"type": "mean"},
        {"type": "restricted_mean", "horizon": time},
        {"type": "survival", "at": time},
        {"type": "expectation", "of": str(rng.choice(["exp(-t / 5)", "t - 3"]))},
        {"type": "quantile", "probability": float(rng.choice([0.1, 0.5, 0.5, 0.75]))},
        {"type": "cumulative_hazard", "at": time},
        {"type": "hazard_integral", "of": str(rng.choice(["exp(-t / 5)", "t - 3"]))},
    ][rng.integers(7)]


def _draw_options(data, rng):
    weights = {"weights": "count"} if rng.random() < 0.3 else {}
    confidence = float(rng.choice([0.95, 0.95, 0.95, 0.5, 0.9999]))
    return {"outcome": infer_outcome(data), "confidence": confidence, **weights}


def make_functional_job(seed):
    rng, data = np.random.default_rng([seed, 2]), make_right_censored_data(seed, seed % 3 == 1)
    spec = {"kind": "functional", "likelihood": str(rng.choice(LIKELIHOODS))}
    return data, spec | {"parameters": [draw_parameter(data, rng)]} | _draw_options(data, rng)


def make_curve_job(seed):
    rng = np.random.default_rng([seed, 3])
    data = (
        make_interval_censored_data(seed)
        if seed % 5 == 4
        else make_right_censored_data(seed, seed % 3 == 1)
    )
    spec = {"kind": "survival_curve", "times": [draw_time(data, rng)], "quantiles": [0.2, 0.5]}
    if "time" in data:
        spec["band"] = {"type": str(rng.choice(["hall_wellner", "equal_precision"]))}
        spec["mean_residual_life"] = [{"at": draw_time(data, rng)}]
    return data, spec | _draw_options(data, rng)


def make_grouped_data(seed, group_count=2, delayed_entry=False):
    """Return `group_count` right-censored samples, concatenated and labelled by `arm`."""
    samples = [
        make_right_censored_data([seed, group], delayed_entry) for group in range(group_count)
    ]
    data = {name: np.concatenate([sample[name] for sample in samples]) for name in samples[0]}
    return data | {
        "arm": np.repeat(list("abcd"[:group_count]), [len(sample["time"]) for sample in samples])
    }


def make_comparison_job(seed, group_count=2):
    rng, data = (
        np.random.default_rng([seed, 4]),
        make_grouped_data(seed, group_count, seed % 5 == 1),
    )
    spec = {"kind": "comparison", "group": "arm", "parameter": draw_parameter(data, rng)}
    if rng.random() < 0.2:
        weight = str(rng.choice(["log_rank", "gehan", "peto"]))
        use_win_probability = group_count == 2 and rng.random() < 0.6
        spec["parameter"] = (
            {"type": "win_probability"}
            if use_win_probability
            else {"type": "log_rank", "weight": weight}
        )
    else:
        spec["contrast"] = str(rng.choice(["difference", "ratio"]))
    if "hazard" in spec["parameter"]["type"]:
        spec["likelihood"] = str(rng.choice(LIKELIHOODS))
    return data, spec | _draw_options(data, rng)


def run_functional(data, *parameters, outcome=TIME_OUTCOME, **options):
    spec = {"kind": "functional", "outcome": outcome, "parameters": list(parameters)}
    return analyze(data, spec | options)


def run_estimable_jobs(make_job, seeds):
    """Yield (data, spec, result) for `make_job(seed)` over `seeds`.

    Jobs refused as `not_estimable`, which delayed entry can cause, are skipped.
    """
    for seed in seeds:
        data, spec = make_job(seed)
        try:
            yield data, spec, analyze(data, spec)
        except Refusal as refusal:
            if refusal.code != "not_estimable":
                raise


def get_estimate_and_limits(row):
    """Return the estimate of a result `row`, followed by its confidence limits if it has any."""
    return [row["estimate"], *(row["interval"] or {}).values()]


def build_presentation(result_json):
    """Return the presentation of `result_json`, loaded as a stored result is."""
    analysis, result = load_result(result_json)
    return KINDS[analysis.kind].present_result(analysis, result)
