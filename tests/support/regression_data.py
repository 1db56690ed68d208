"""Seeded tables for the tests of transformation models and estimating equations."""

import numpy as np
import pandas as pd

import elengine
from elengine.models.transformation.links import LINKS

MODEL_OPTIONS = [
    {"model": "cox"},
    {"model": "cox", "ties": "breslow"},
    {"model": "proportional_odds"},
    {"model": "gamma_frailty", "model_parameter": 2},
    {"model": "gamma_frailty", "model_parameter": "estimate"},
    {"model": "inverse_gaussian_frailty", "model_parameter": "estimate"},
    {"model": "box_cox", "model_parameter": "estimate"},
    {"model": "box_cox", "model_parameter": 1.5},
    {"model": "probit"},
    {"model": "positive_stable_frailty", "model_parameter": 0.6},
]
ENTRY_AND_STRATA = {"outcome": {"time": "t", "event": "d", "entry": "entry"}, "strata": "site"}


def make_survival_table(row_count, seed=0, tied=False, model="proportional_odds"):
    """Return `row_count` right-censored rows drawn from the transformation model `model`."""
    rng = np.random.default_rng(seed)
    x, arm = rng.standard_normal(row_count), rng.integers(0, 2, row_count)
    event_times = LINKS[model].compute_inverse(rng.exponential(size=row_count)) * np.exp(
        -x - 0.5 * arm
    )
    censoring_times = rng.exponential(6, row_count)
    observed_times = np.minimum(event_times, censoring_times)
    observed_times = np.ceil(3 * observed_times) if tied else observed_times
    return pd.DataFrame(
        {
            "t": observed_times,
            "d": event_times <= censoring_times,
            "entry": observed_times
            * rng.uniform(0, 0.8, row_count)
            * (rng.random(row_count) < 0.4),
            "x": x,
            "arm": arm,
            "site": rng.integers(0, 2, row_count),
            "count": rng.integers(1, 4, row_count),
        }
    )


def make_glm_table(row_count, family, seed=0):
    """Return `row_count` rows from a GLM of `family`, with instruments `u` and `v`."""
    rng = np.random.default_rng(seed)
    u, v, noise = rng.standard_normal((3, row_count))
    x = (u + v + noise) / 2
    outcomes = {
        "gaussian": 1 + 0.5 * x + rng.standard_t(5, row_count),
        "binomial": 1.0 * (rng.logistic(size=row_count) < 0.2 + 0.5 * x),
        "poisson": rng.poisson(np.exp(0.2 + 0.5 * x)),
    }
    weights = rng.integers(1, 4, row_count)
    return pd.DataFrame({"y": outcomes[family], "x": x, "u": u, "v": v, "count": weights})


def fit_transformation_model(table, **options):
    spec = {"kind": "transformation_model", "outcome": {"time": "t", "event": "d"}}
    return elengine.analyze(table, spec | {"covariates": "x + arm"} | options)


def fit_estimating_equations(table, **options):
    spec = {"kind": "estimating_equations", "outcome": {"value": "y"}, "covariates": "x"}
    return elengine.analyze(table, spec | options)


def get_coefficient_values(result, field="estimate"):
    """Return `field` of every coefficient in `result`, as a float array."""
    return np.array([coefficient[field] for coefficient in result["coefficients"]], float)


def get_confidence_limits(result):
    """Return the (lower, upper) confidence limits of every coefficient in `result`."""
    return np.array(
        [list(coefficient["interval"].values()) for coefficient in result["coefficients"]], float
    )


def make_edge_case_table(seed):
    """Return a small table with up to two degenerate or ill-conditioned features."""
    rng = np.random.default_rng(seed)
    row_count = int(rng.choice([2, 3, 5, 8, 12, 20, 40]))
    table = make_survival_table(row_count, seed, tied=rng.random() < 0.4)
    table["u"], table["v"] = table.x.to_numpy() + rng.standard_normal((2, row_count))
    table["y"] = rng.poisson(np.exp(table.x))
    mutations = [
        lambda: table.assign(t=1.0, entry=0.0),
        lambda: table.assign(d=np.arange(row_count) == 0),
        lambda: table.assign(d=True),
        lambda: table.assign(x=table.x * 10.0 ** rng.choice([-60, 60])),
        lambda: table.assign(x=table.x + 1e7, y=table.y * 1e9),
        lambda: table.assign(x=table.arm + 1e-4 * table.x),
        lambda: table.assign(x=rng.standard_cauchy(row_count) ** 3),
        lambda: table.assign(x=-table.t),
        lambda: table.assign(d=table.d & (table.arm == 0), y=table.y * table.arm),
        lambda: table.assign(count=10 ** rng.integers(0, 10, row_count)),
        lambda: table.assign(entry=0.9 * table.t),
        lambda: table.assign(site=np.arange(row_count) // 2),
    ]
    for mutation_index in rng.choice(len(mutations), rng.integers(0, 3), replace=False):
        table = mutations[mutation_index]()
    return table


def make_edge_case_job(seed):
    """Return an edge-case table, and a specification of either kind with random options."""
    rng, table = np.random.default_rng([seed, 1]), make_edge_case_table(seed)
    optional_fields = {
        "weights": "count",
        "diagnostics": {"likelihood_distances": True},
        "goodness_of_fit": {"resamples": 20},
        "null": {"x": 0.5},
        "inference": "empirical_likelihood",
    }
    if seed % 3 == 0:
        family = str(rng.choice(["gaussian", "binomial", "poisson"]))
        table = table.assign(y=table.y > 0) if family == "binomial" else table
        spec = {"kind": "estimating_equations", "outcome": {"value": "y"}, "family": family}
        optional_fields["instruments"] = str(rng.choice(["u + arm", "u + v + arm"]))
    else:
        spec = {"kind": "transformation_model", "outcome": {"time": "t", "event": "d"}}
        spec |= MODEL_OPTIONS[rng.integers(len(MODEL_OPTIONS))]
        optional_fields |= ENTRY_AND_STRATA | {
            "predict": {"times": [0, 1], "rows": [{"x": 1, "arm": 0, "site": 0}]}
        }
        optional_fields["inference"] = str(rng.choice(["empirical_likelihood", "likelihood_ratio"]))
        if rng.random() < 0.15:
            spec["scale_covariates"] = "arm"
        elif rng.random() < 0.1 and spec.get("model_parameter") != "estimate":
            optional_fields = {"weights": "count"}
            spec["estimator"] = "modified_profile"
    selected_fields = {name: value for name, value in optional_fields.items() if rng.random() < 0.4}
    return table, spec | {"covariates": "x + arm"} | selected_fields
