"""Curves, functionals and comparisons at 10 and 30 clusters of about 30 rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import elengine
from benchmarks.calibration.designs import CENSORED_OUTCOME, LIGHT_FRACTION, Fields
from benchmarks.calibration.scenario import BaseScenario, CustomScenario, Score

CLUSTER_COUNTS, MEAN_CLUSTER_SIZE = (10, 30), 30
# Given a gamma frailty of this variance, times are exponential; Kendall's τ is then 0.1.
FRAILTY_VARIANCE = 2 / 9
CENSORING_MEAN, TIME = 3.0, 0.7
SURVIVAL, RESTRICTED_MEAN = (
    {"type": "survival", "at": TIME},
    {"type": "restricted_mean", "horizon": TIME},
)
TRUE_SURVIVAL = (1 + FRAILTY_VARIANCE * TIME) ** (-1 / FRAILTY_VARIANCE)
TRUE_RESTRICTED_MEAN = (1 - TRUE_SURVIVAL ** (1 - FRAILTY_VARIANCE)) / (1 - FRAILTY_VARIANCE)
TRUE_MEDIAN = (2**FRAILTY_VARIANCE - 1) / FRAILTY_VARIANCE


def make_table(rng: np.random.Generator, cluster_count: int, fraction: float) -> Fields:
    """Return clusters of 15 to 45 rows. Each is on one arm, and the arms do not differ."""
    sizes = rng.integers(MEAN_CLUSTER_SIZE // 2, 3 * MEAN_CLUSTER_SIZE // 2 + 1, cluster_count)
    site = np.arange(cluster_count).repeat(sizes)
    frailties = rng.gamma(1 / FRAILTY_VARIANCE, FRAILTY_VARIANCE, cluster_count)
    lifetime, censoring = (
        rng.exponential(1 / frailties[site]),
        rng.exponential(CENSORING_MEAN, len(site)),
    )
    return {
        "site": site,
        "arm": site % 2,
        "time": np.minimum(lifetime, censoring),
        "event": lifetime <= censoring,
        "weight": rng.uniform(0.5, 3, len(site)),
    }


def make_recurrent_table(rng: np.random.Generator, subject_count: int, fraction: float) -> Fields:
    """Return subjects with Poisson events, at gamma-distributed rates of mean 3."""
    rates, ends = rng.gamma(2, 1.5, subject_count), rng.uniform(0.3, 1.5, subject_count)
    stops = [
        np.append(np.sort(rng.uniform(0, end, rng.poisson(rate * end))), end)
        for rate, end in zip(rates, ends, strict=True)
    ]
    patient = np.arange(subject_count).repeat(list(map(len, stops)))
    return {
        "patient": patient,
        "entry": np.concatenate([np.append(0, times[:-1]) for times in stops]),
        "time": np.concatenate(stops),
        "event": np.append(patient[1:] == patient[:-1], False),
    }


def score_interval(record: Fields, true_value: float) -> Score | None:
    return record["interval"] and Score.from_limits(*record["interval"].values(), true_value)


def score_test(result: Fields) -> Score | None:
    p_value = result["test"]["p_value"]
    return None if p_value is None else Score(p_value < 0.05, "test size")


def score_clusters(options: Fields, table: Any) -> dict[str, Score | None]:
    def run_analysis(kind: str, **fields: Any) -> Fields:
        spec = {"kind": kind, "outcome": CENSORED_OUTCOME, "cluster": "site"}
        return elengine.analyze(table, spec | options | fields)

    true_values = [TRUE_SURVIVAL, TRUE_RESTRICTED_MEAN]
    functional = run_analysis(
        "functional", parameters=[SURVIVAL, RESTRICTED_MEAN], null=true_values
    )
    compare = partial(run_analysis, "comparison", group="arm")
    return {
        "survival": score_interval(functional["parameters"][0], TRUE_SURVIVAL),
        "restricted mean": score_interval(functional["parameters"][1], TRUE_RESTRICTED_MEAN),
        "joint test of both": score_test(functional),
        "median": score_interval(run_analysis("survival_curve")["quantiles"][0], TRUE_MEDIAN),
        "restricted-mean difference": score_interval(
            compare(parameter=RESTRICTED_MEAN)["contrasts"][0], 0
        ),
        "survival ratio": score_interval(
            compare(parameter=SURVIVAL, contrast="ratio")["contrasts"][0], 1
        ),
        "log-rank": score_test(compare(parameter={"type": "log_rank"})),
    }


def score_mean_count(table: Any) -> dict[str, Score | None]:
    spec = {
        "kind": "functional",
        "outcome": CENSORED_OUTCOME | {"entry": "entry"},
        "subject": "patient",
        "parameters": [{"type": "mean_cumulative_count", "at": TIME}],
    }
    return {"": score_interval(elengine.analyze(table, spec)["parameters"][0], 3 * TIME)}


def iter_scenarios() -> Iterator[BaseScenario]:
    """Yield scenarios whose sample size is the number of clusters."""
    make_scenario = partial(
        CustomScenario,
        "clustered survival",
        sample_sizes=CLUSTER_COUNTS,
        fractions=(LIGHT_FRACTION,),
    )
    yield make_scenario("", partial(score_clusters, {}), make_table=make_table)
    score_weighted = partial(score_clusters, {"sampling_weights": "weight"})
    yield make_scenario("weighted", score_weighted, make_table=make_table)
    yield make_scenario("mean cumulative count", score_mean_count, make_table=make_recurrent_table)
