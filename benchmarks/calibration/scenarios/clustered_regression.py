"""Scenarios for Cox models and estimating equations with clusters or sampling weights.

A Gaussian copula correlates the rows of a cluster, so that the marginal model stays exact.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

import elengine
from benchmarks.calibration.designs import Fields
from benchmarks.calibration.scenario import BaseScenario, CustomScenario, Score

MEAN_CLUSTER_SIZE = 30
# The copula's correlation, for a Kendall's τ of 0.1.
CORRELATION = 0.156
TRUE_COEFFICIENTS = {"x": 0.5, "arm": -0.5}
KIND_FIELDS = {
    "transformation_model": {"outcome": {"time": "time", "event": "event"}},
    "estimating_equations": {"outcome": {"value": "response"}, "family": "binomial"},
}


def make_clustered_table(rng: np.random.Generator, cluster_count: int, fraction: float) -> Fields:
    """Return clusters of unequal sizes, half of them treated; `fraction` sets the censoring."""
    sizes = rng.integers(MEAN_CLUSTER_SIZE // 3, 5 * MEAN_CLUSTER_SIZE // 3 + 1, cluster_count)
    clusters = np.repeat(np.arange(cluster_count), sizes)
    latent_values = np.sqrt(CORRELATION) * rng.standard_normal(cluster_count)[clusters]
    latent_values += np.sqrt(1 - CORRELATION) * rng.standard_normal(len(clusters))
    table = _draw_outcomes(rng, special.ndtr(latent_values), clusters % 2, fraction)
    return table | {"hospital": clusters}


def make_weighted_table(rng: np.random.Generator, row_count: int, fraction: float) -> Fields:
    """Return a sample in which rows with early events are three times as likely to be drawn."""
    is_early = rng.random(row_count) < 0.5  # the earliest quarter of the population
    quantiles = np.where(is_early, rng.uniform(0, 0.25, row_count), rng.uniform(0.25, 1, row_count))
    table = _draw_outcomes(rng, quantiles, np.arange(row_count) % 2, fraction)
    return table | {"weight": np.where(is_early, 1.0, 3.0)}


def _draw_outcomes(
    rng: np.random.Generator, quantiles: np.ndarray, arms: np.ndarray, fraction: float
) -> Fields:
    x = rng.standard_normal(len(arms))
    predictor = TRUE_COEFFICIENTS["x"] * x + TRUE_COEFFICIENTS["arm"] * arms
    times = -np.log1p(-quantiles) * np.exp(-predictor)
    censoring_times = rng.exponential(1.3 * (1 - fraction) / fraction, len(arms))
    return {
        "x": x,
        "arm": arms,
        "time": np.minimum(times, censoring_times),
        "event": 1 * (times <= censoring_times),
        "response": 1 * (quantiles < special.expit(predictor + special.logit(1 - fraction))),
    }


def score_regression(fields: Fields, table: Fields) -> dict[str, Score | None]:
    """Score each coefficient's interval, and the joint tests of their true values."""
    result = elengine.analyze(table, fields | {"covariates": "x + arm", "null": TRUE_COEFFICIENTS})
    scores = {
        item["name"]: item["interval"]
        and Score.from_limits(*item["interval"].values(), TRUE_COEFFICIENTS[item["name"]])
        for item in result["coefficients"]
        if item["name"] in TRUE_COEFFICIENTS
    }
    if fields["inference"] == "wald" and result["tests"]:
        for name in ("wald", "empirical_likelihood"):
            p_value = result["tests"][name]["p_value"]
            scores[f"joint {name} test"] = (
                None if p_value is None else Score(p_value < 0.05, "test size")
            )
    return scores


def iter_scenarios() -> Iterator[BaseScenario]:
    samplings = [
        ("by number of clusters", {"cluster": "hospital"}, make_clustered_table, (10, 30)),
        ("sampling weights", {"sampling_weights": "weight"}, make_weighted_table, (30, 100)),
    ]
    for kind, kind_fields in KIND_FIELDS.items():
        for label, sampling_fields, make_table, sample_sizes in samplings:
            for inference in ("wald", "empirical_likelihood"):
                fields = {"kind": kind, "inference": inference} | kind_fields | sampling_fields
                yield CustomScenario(
                    kind,
                    f"{label}, {inference}",
                    partial(score_regression, fields),
                    make_table=make_table,
                    sample_sizes=sample_sizes,
                )
