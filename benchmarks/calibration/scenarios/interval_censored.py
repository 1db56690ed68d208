"""Scenarios for the regression and comparison of interval-censored times."""

from collections.abc import Iterator

import numpy as np

import elengine
from benchmarks.calibration.designs import (
    HEAVY_FRACTION,
    RESTRICTED_MEAN,
    SURVIVAL,
    TWO_COVARIATES,
    WEIBULL,
    make_survival_design_factory,
)
from benchmarks.calibration.scenario import (
    SMALL_SAMPLE_SIZES,
    BaseScenario,
    CustomScenario,
    Scenario,
    Score,
)
from tests.support.interval_data import BOUNDS_OUTCOME, censor_at_visits

INSPECTION_GAP = {"distribution": "exponential", "rate": 3}
COMPARISON_SPEC = {"kind": "comparison", "outcome": BOUNDS_OUTCOME, "group": "arm"}


def make_equal_groups(rng: np.random.Generator, sample_size: int, fraction: float):
    """Return two groups of one distribution. In the heavy setting, follow-up is half as long."""
    times = rng.weibull(WEIBULL["shape"], sample_size)
    mean_gap = 0.17 if fraction == HEAVY_FRACTION else 0.34
    return {"arm": np.arange(sample_size) % 2} | censor_at_visits(rng, times, mean_gap=mean_gap)


def score_comparisons(table) -> dict[str, Score | None]:
    """Score the differences in survival and restricted mean, and the log-rank test."""
    scores = {}
    for parameter in (SURVIVAL, RESTRICTED_MEAN):
        (contrast,) = elengine.analyze(table, COMPARISON_SPEC | {"parameter": parameter})[
            "contrasts"
        ]
        limits = contrast["interval"]
        scores[parameter["type"]] = limits and Score.from_limits(**limits, true_value=0)
    test = elengine.analyze(table, COMPARISON_SPEC | {"parameter": {"type": "log_rank"}})["test"]
    p_value = test["p_value"]
    return scores | {"log_rank": None if p_value is None else Score(p_value < 0.05, "test size")}


def iter_scenarios() -> Iterator[BaseScenario]:
    for model in ("cox", "proportional_odds"):
        design = make_survival_design_factory(
            covariates=TWO_COVARIATES, model=model, inspection_gap=INSPECTION_GAP
        )
        fields = {"outcome": BOUNDS_OUTCOME, "covariates": "x + arm", "model": model}
        analyses = {f"interval-censored {model}": fields}
        yield Scenario("transformation_model", design, analyses, sample_sizes=SMALL_SAMPLE_SIZES)
    yield CustomScenario(
        "comparison",
        "interval-censored",
        score_comparisons,
        make_table=make_equal_groups,
        sample_sizes=SMALL_SAMPLE_SIZES,
    )
