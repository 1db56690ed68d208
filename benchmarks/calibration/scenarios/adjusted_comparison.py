"""Coverage of adjusted contrasts, when severity affects both the arm and the hazard."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import expit

import elengine
from benchmarks.calibration.designs import CENSORED_OUTCOME, LIGHT_FRACTION, Fields
from benchmarks.calibration.scenario import BaseScenario, CustomScenario, Score

SAMPLE_SIZES, RUN_COUNT = (100, 300), 1_000
# The log odds of treatment for each standard deviation of severity.
SLOPES_BY_OVERLAP = {"good overlap": 0.8, "poor overlap": 1.6}
TIME, MAX_CENSORING_TIME = 0.8, 4.0
SEVERITY_EFFECT, TREATMENT_EFFECT = 0.5, -0.4
# The probability that an event is the event of interest.
CAUSE_FRACTION = 0.6
COMPETING_OUTCOME = CENSORED_OUTCOME | {
    "event": {
        "column": "cause",
        "event_values": [1],
        "censored_values": [0],
        "competing_values": [2],
    }
}
ANALYSES = {
    "survival": {"parameter": {"type": "survival", "at": TIME}},
    "restricted mean": {"parameter": {"type": "restricted_mean", "horizon": TIME}},
    "cumulative incidence": {
        "parameter": {"type": "cumulative_incidence", "at": TIME},
        "outcome": COMPETING_OUTCOME,
    },
}


def make_table(slope: float, rng: np.random.Generator, row_count: int, fraction: float) -> Fields:
    severity = rng.standard_normal(row_count)
    arm = 1 * (rng.logistic(size=row_count) < slope * severity)
    lifetime = rng.exponential(np.exp(-SEVERITY_EFFECT * severity - TREATMENT_EFFECT * arm))
    censoring = rng.uniform(0, MAX_CENSORING_TIME, row_count)
    event = lifetime <= censoring
    return {
        "severity": severity,
        "age": rng.standard_normal(row_count),
        "arm": arm,
        "time": np.minimum(lifetime, censoring),
        "event": event,
        "cause": event * (1 + (rng.random(row_count) > CAUSE_FRACTION)),
    }


@cache
def compute_true_differences(slope: float, method: str) -> dict[str, float]:
    """Return each contrast in the population of `method`, by Gauss–Hermite quadrature."""
    severity, weights = np.polynomial.hermite_e.hermegauss(60)
    if method == "overlap":
        weights = weights * expit(slope * severity) * expit(-slope * severity)
    rates = np.exp(SEVERITY_EFFECT * severity + TREATMENT_EFFECT * np.array([[0], [1]]))
    risks = -np.expm1(-rates * TIME)
    values = (1 - risks, risks / rates, CAUSE_FRACTION * risks)
    return {
        name: float(np.average(value[1] - value[0], weights=weights))
        for name, value in zip(ANALYSES, values, strict=True)
    }


def score_contrasts(slope: float, method: str, table: Any) -> dict[str, Score | None]:
    spec = {
        "kind": "comparison",
        "outcome": CENSORED_OUTCOME,
        "group": "arm",
        "adjustment": {"covariates": "severity + age", "method": method},
    }
    scores = {}
    for name, true_value in compute_true_differences(slope, method).items():
        interval = elengine.analyze(table, spec | ANALYSES[name])["contrasts"][0]["interval"]
        scores[name] = interval and Score.from_limits(*interval.values(), true_value)
    return scores


def iter_scenarios() -> Iterator[BaseScenario]:
    for method in ("overlap", "inverse_probability"):
        for label, slope in SLOPES_BY_OVERLAP.items():
            yield CustomScenario(
                "adjusted comparison",
                f"`{method}`, {label}",
                partial(score_contrasts, slope, method),
                make_table=partial(make_table, slope),
                sample_sizes=SAMPLE_SIZES,
                fractions=(LIGHT_FRACTION,),
                run_count=RUN_COUNT,
                is_default=method == "overlap",
            )
