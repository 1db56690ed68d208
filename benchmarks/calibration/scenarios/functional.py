"""Scenarios for `functional`."""

from collections.abc import Iterator
from typing import Any

from benchmarks.calibration.designs import (
    CENSORED_OUTCOME,
    CUMULATIVE_HAZARD,
    MEDIAN,
    RESTRICTED_MEAN,
    SURVIVAL,
    Fields,
    make_survival_design_factory,
)
from benchmarks.calibration.scenario import SMALL_SAMPLE_SIZES, BaseScenario, Scenario

HAZARD_INTEGRAL = {"type": "hazard_integral", "of": "exp(-t)", "horizon": 1}
EXPECTATION = {"type": "expectation", "of": "exp(-t)"}


def make_functional_fields(
    *parameters: Fields, outcome: Fields = CENSORED_OUTCOME, **fields: Any
) -> Fields:
    return {"outcome": outcome, "parameters": list(parameters), **fields}


def iter_scenarios() -> Iterator[BaseScenario]:
    linear_functionals = make_functional_fields(
        SURVIVAL, RESTRICTED_MEAN, {"type": "mean"}, EXPECTATION
    )
    yield Scenario("functional", make_survival_design_factory(), {"": linear_functionals})
    delayed_entry_fields = make_functional_fields(
        SURVIVAL, RESTRICTED_MEAN, outcome=CENSORED_OUTCOME | {"entry": "entry"}
    )
    entry = {"distribution": "weibull", "shape": 0.5, "scale": 0.2}
    yield Scenario(
        "functional",
        make_survival_design_factory(entry=entry),
        {"delayed entry": delayed_entry_fields},
    )
    interval_censored_fields = make_functional_fields(
        SURVIVAL, RESTRICTED_MEAN, outcome={"lower": "lower", "upper": "upper"}
    )
    interval_censored_design = make_survival_design_factory(
        inspection_gap={"distribution": "uniform", "min": 0.1, "max": 0.4}
    )
    yield Scenario(
        "functional",
        interval_censored_design,
        {"interval censored": interval_censored_fields},
        sample_sizes=SMALL_SAMPLE_SIZES,
    )
    hazard_parameters = (MEDIAN, CUMULATIVE_HAZARD, HAZARD_INTEGRAL)
    likelihoods = {
        "": make_functional_fields(*hazard_parameters),
        "hazard_poisson": make_functional_fields(
            SURVIVAL, RESTRICTED_MEAN, *hazard_parameters, likelihood="hazard_poisson"
        ),
        "hazard_binomial": make_functional_fields(
            SURVIVAL, *hazard_parameters[1:], likelihood="hazard_binomial"
        ),
    }
    yield Scenario("functional", make_survival_design_factory(), likelihoods)
