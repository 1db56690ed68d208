"""Scenarios for `estimating_equations`."""

import math
from collections.abc import Iterator

from benchmarks.calibration.designs import (
    HEAVY_FRACTION,
    TWO_COVARIATES,
    Fields,
    make_longitudinal_design_factory,
)
from benchmarks.calibration.scenario import (
    BaseScenario,
    Scenario,
)


def make_uncensored_design(sample_size: int, fraction: float) -> Fields:
    """Return an uncensored design, whose outcome is more skewed in the heavy setting."""
    event = {"distribution": "weibull", "shape": 1 if fraction == HEAVY_FRACTION else 2}
    return {
        "size": sample_size,
        "event": event,
        "model": "accelerated",
        "covariates": TWO_COVARIATES,
    }


def make_binary_design(sample_size: int, fraction: float) -> Fields:
    """Return a design whose event indicator follows a logistic model.

    Under proportional odds, that holds for having had the event by a fixed time.
    """
    censoring = {"distribution": "constant", "value": -math.log(fraction)}
    event = {"distribution": "exponential"}
    model = {"model": "proportional_odds", "covariates": TWO_COVARIATES}
    return {"size": sample_size, "event": event, "censoring": censoring} | model


def iter_scenarios() -> Iterator[BaseScenario]:
    families = [
        ("gaussian", "value", make_longitudinal_design_factory(1, covariates=TWO_COVARIATES), None),
        ("poisson", "time", make_uncensored_design, None),
        (
            "binomial",
            "event",
            make_binary_design,
            lambda fraction: [math.log(1 / fraction - 1), 0.5, -0.5],
        ),
    ]
    for family, column, design, compute_true_values in families:
        fields = {"outcome": {"value": column}, "covariates": "x + arm", "family": family}
        yield Scenario(
            "estimating_equations",
            design,
            {family: fields},
            compute_true_values=compute_true_values,
        )
        yield Scenario(
            "estimating_equations",
            design,
            {f"{family}, empirical_likelihood": fields | {"inference": "empirical_likelihood"}},
            compute_true_values=compute_true_values,
            sample_sizes=(30,),
        )
