"""Scenarios for the longitudinal kinds."""

from collections.abc import Iterator

from benchmarks.calibration.designs import (
    LIGHT_FRACTION,
    TWO_COVARIATES,
    Fields,
    make_longitudinal_design_factory,
)
from benchmarks.calibration.scenario import BaseScenario, Scenario

LONGITUDINAL_FIELDS = {
    "outcome": {"value": "value"},
    "time": "time",
    "subject": "subject",
    "covariates": "x + arm",
    "curve_at": [0.2, 0.5],
}
LONGITUDINAL_DESIGN = make_longitudinal_design_factory(
    3,
    curve="cos(3 * t)",
    random_intercept_sd=0.5,
    covariates=[TWO_COVARIATES[0], TWO_COVARIATES[1] | {"unit": "subject"}],
)


def make_gentle_curve_design(sample_size: int, fraction: float) -> Fields:
    """Return He, Zhu and Fung's (2002) design, in which REML often selects a straight line."""
    values = {"distribution": "normal", "sd": 0.5**0.5}
    return make_longitudinal_design_factory(
        5,
        curve="cos(3.141592653589793 * t)",
        covariates=[{"name": "x", "trend": "5 * t^2", "values": values, "coefficient": 1}],
        process={"variance": 0.4, "decay": 2},
    )(sample_size, fraction)


def iter_scenarios() -> Iterator[BaseScenario]:
    yield Scenario("longitudinal_model", LONGITUDINAL_DESIGN, {"": LONGITUDINAL_FIELDS})
    process_fields = LONGITUDINAL_FIELDS | {
        "covariates": "x",
        "curve_at": [0.25, 0.5, 0.75],
        "random_effects": None,
        "process": {"type": "ornstein_uhlenbeck"},
    }
    yield Scenario(
        "longitudinal_model",
        make_gentle_curve_design,
        {"He–Zhu–Fung": process_fields},
        sample_sizes=(500,),
        fractions=(LIGHT_FRACTION,),
    )
    kind = "robust_longitudinal_model"
    losses = {
        loss: LONGITUDINAL_FIELDS | {"loss": {"type": loss}}
        for loss in ("median", "huber", "least_squares")
    }
    yield Scenario(kind, LONGITUDINAL_DESIGN, losses)
    empirical_fields = losses["huber"] | {"empirical_likelihood": True, "curve_at": None}
    yield Scenario(
        kind,
        LONGITUDINAL_DESIGN,
        {"huber, empirical_likelihood": empirical_fields},
        sample_sizes=(30,),
    )
