"""False flags among 15 and 100 providers of about 190 patients, none of them an outlier."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import elengine
from benchmarks.calibration.designs import CENSORED_OUTCOME, LIGHT_FRACTION, Fields
from benchmarks.calibration.scenario import BaseScenario, CustomScenario, Score

PROVIDER_COUNTS, RUN_COUNT = (15, 100), 1_000
LOG_RATIO_DEVIATIONS = (0, 0.15, 0.3)
MIN_SIZE, MAX_SIZE = 40, 340
BASELINE_HAZARD, HORIZON, MAX_CENSORING_TIME = 0.3, 1.0, 4.0


def make_table(
    log_ratio_deviation: float, rng: np.random.Generator, provider_count: int, fraction: float
) -> Fields:
    """Return providers with log-normal true ratios, whose patients differ in mean severity."""
    sizes = rng.integers(MIN_SIZE, MAX_SIZE + 1, provider_count)
    provider = np.arange(provider_count).repeat(sizes)
    severity = rng.normal(rng.normal(0, 0.5, provider_count)[provider])
    log_ratios = rng.normal(0, log_ratio_deviation, provider_count)
    lifetime = rng.exponential(np.exp(-0.5 * severity - log_ratios[provider]) / BASELINE_HAZARD)
    censoring = rng.uniform(0, MAX_CENSORING_TIME, len(provider))
    return {
        "provider": provider,
        "severity": severity,
        "time": np.minimum(lifetime, censoring),
        "event": lifetime <= censoring,
    }


def score_flags(options: Fields, table: Any) -> dict[str, Score | None]:
    """Every flag is false, so the false discovery proportion is 1 if there is any."""
    spec = {
        "kind": "provider_profile",
        "outcome": CENSORED_OUTCOME,
        "provider": "provider",
        "covariates": "severity",
        "horizon": HORIZON,
    }
    providers = elengine.analyze(table, spec | options)["providers"]
    has_flag = any(provider["flag"] != "none" for provider in providers)
    return {"": Score(has_flag, "false discovery rate")}


def iter_scenarios() -> Iterator[BaseScenario]:
    """Yield scenarios whose sample size is the number of providers."""
    settings = [("", {}, deviation) for deviation in LOG_RATIO_DEVIATIONS]
    settings.append((', "estimate"', {"overdispersion": "estimate"}, LOG_RATIO_DEVIATIONS[-1]))
    for suffix, options, deviation in settings:
        yield CustomScenario(
            "provider_profile",
            f"SD of log ratios {deviation:g}{suffix}",
            partial(score_flags, options),
            make_table=partial(make_table, deviation),
            sample_sizes=PROVIDER_COUNTS,
            fractions=(LIGHT_FRACTION,),
            run_count=RUN_COUNT,
            is_default=not options,
        )
