"""The cumulative incidence, the time lost, their contrasts, and Gray's test."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import elengine
from benchmarks.calibration.designs import LIGHT_FRACTION, Fields, make_survival_design_factory
from benchmarks.calibration.scenario import BaseScenario, CustomScenario, Scenario, Score
from benchmarks.calibration.scenarios import clustered_survival, log_rank
from benchmarks.calibration.scenarios.clustered_survival import TIME, score_interval, score_test

KIND = "competing risks"
CODES = {"column": "event", "event_values": [1], "competing_values": [2], "censored_values": [0]}
OUTCOME = {"time": "time", "event": CODES}
INCIDENCE = {"type": "cumulative_incidence", "at": TIME}
TIME_LOST = {"type": "restricted_mean_time_lost", "horizon": TIME}
GRAY = {"type": "gray"}
# Where a table's events are assigned to the causes at random: the fraction of interest.
INTEREST_FRACTION = 0.6
# For the mean count: the rate of the recurrent event, and the hazard of death.
RECURRENCE_RATE, DEATH_HAZARD = 3.0, 0.7


def assign_causes(table: Fields, rng: np.random.Generator) -> Fields:
    is_competing = rng.random(len(table["event"])) > INTEREST_FRACTION
    return table | {"event": table["event"] * (1 + is_competing)}


def make_group_table(
    pattern: str, rng: np.random.Generator, sample_size: int, fraction: float
) -> Fields:
    return assign_causes(log_rank.make_table(pattern, rng, sample_size, fraction), rng)


def make_clustered_table(rng: np.random.Generator, cluster_count: int, fraction: float) -> Fields:
    return assign_causes(clustered_survival.make_table(rng, cluster_count, fraction), rng)


def make_recurrent_table(rng: np.random.Generator, subject_count: int, fraction: float) -> Fields:
    """Return recurrent events, of which an independent death ends the follow-up."""
    table = clustered_survival.make_recurrent_table(rng, subject_count, fraction)
    death = rng.exponential(1 / DEATH_HAZARD, subject_count)[table["patient"]]
    table["event"] = np.where(death < table["time"], 2, table["event"])
    table["time"] = np.minimum(table["time"], death)
    return {name: values[table["entry"] < death] for name, values in table.items()}


def score_gray(table: Any) -> dict[str, Score | None]:
    spec = {"kind": "comparison", "outcome": OUTCOME, "group": "group", "parameter": GRAY}
    p_value = elengine.analyze(table, spec)["test"]["p_value"]
    return {
        f"at {level}": None if p_value is None else Score(p_value <= level, "test size")
        for level in log_rank.SIGNIFICANCE_LEVELS
    }


def score_clusters(options: Fields, table: Any) -> dict[str, Score | None]:
    def run_analysis(kind: str, **fields: Any) -> Fields:
        spec = {"kind": kind, "outcome": OUTCOME, "cluster": "site"}
        return elengine.analyze(table, spec | options | fields)

    incidence = INTEREST_FRACTION * (1 - clustered_survival.TRUE_SURVIVAL)
    time_lost = INTEREST_FRACTION * (TIME - clustered_survival.TRUE_RESTRICTED_MEAN)
    functional = run_analysis(
        "functional", parameters=[INCIDENCE, TIME_LOST], null=[incidence, time_lost]
    )
    compare = partial(run_analysis, "comparison", group="arm")
    return {
        "incidence": score_interval(functional["parameters"][0], incidence),
        "time lost": score_interval(functional["parameters"][1], time_lost),
        "joint test of both": score_test(functional),
        "incidence difference": score_interval(compare(parameter=INCIDENCE)["contrasts"][0], 0),
        "Gray's test": score_test(compare(parameter=GRAY)),
    }


def score_mean_count(table: Any) -> dict[str, Score | None]:
    spec = {
        "kind": "functional",
        "outcome": OUTCOME | {"entry": "entry"},
        "subject": "patient",
        "parameters": [{"type": "mean_cumulative_count", "at": TIME}],
    }
    true_count = -RECURRENCE_RATE * math.expm1(-DEATH_HAZARD * TIME) / DEATH_HAZARD
    return {"": score_interval(elengine.analyze(table, spec)["parameters"][0], true_count)}


def iter_design_scenarios() -> Iterator[BaseScenario]:
    make_design = partial(
        make_survival_design_factory, competing_event={"distribution": "exponential"}
    )
    functional = {"kind": "functional", "outcome": OUTCOME, "parameters": [INCIDENCE, TIME_LOST]}
    curve = {"kind": "survival_curve", "outcome": OUTCOME, "times": [TIME], "quantiles": []}
    analyses = {
        "": functional,
        "survival_curve": curve,
        "observed support, as along the curve": functional
        | {"parameters": [INCIDENCE], "support": "observed"},
    }
    yield Scenario(KIND, make_design(), analyses)
    rare_event = {"distribution": "weibull", "shape": 1.5, "scale": 4}
    yield Scenario(KIND, make_design(event=rare_event), {"rare event": functional})
    entry = {"distribution": "weibull", "shape": 0.5, "scale": 0.2}
    delayed_entry = functional | {"outcome": OUTCOME | {"entry": "entry"}}
    yield Scenario(KIND, make_design(entry=entry), {"delayed entry": delayed_entry})
    comparison = {"kind": "comparison", "outcome": OUTCOME, "group": "group"}
    yield Scenario(
        KIND,
        make_design(groups=[{"label": "a"}, {"label": "b", "coefficient": 0.5}]),
        {
            "incidence": comparison | {"parameter": INCIDENCE},
            "time lost": comparison | {"parameter": TIME_LOST, "contrast": "ratio"},
        },
    )


def iter_scenarios() -> Iterator[BaseScenario]:
    yield from iter_design_scenarios()
    make_scenario = partial(CustomScenario, KIND, fractions=(LIGHT_FRACTION,))
    small_sizes = [log_rank.LARGE_GROUP_SIZE + size for size in (2, 5, 10, 50)]
    for pattern, (_, latest_entries) in log_rank.PATTERNS.items():
        if not any(latest_entries):
            yield make_scenario(
                f"Gray's test, {pattern}",
                score_gray,
                make_table=partial(make_group_table, pattern),
                sample_sizes=(*small_sizes, sum(log_rank.SITE_SIZES)),
            )
    make_clustered = partial(make_scenario, sample_sizes=clustered_survival.CLUSTER_COUNTS)
    for label, options in (("clusters", {}), ("weighted clusters", {"sampling_weights": "weight"})):
        yield make_clustered(
            label, partial(score_clusters, options), make_table=make_clustered_table
        )
    yield make_clustered("mean count with death", score_mean_count, make_table=make_recurrent_table)
