"""Simulation designs and request fields that several scenario modules share."""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]

# The censored fraction; in an uncensored design, the switch for contamination or skewness.
LIGHT_FRACTION, HEAVY_FRACTION = 0.2, 0.6

CENSORED_OUTCOME = {"time": "time", "event": "event"}
WEIBULL = {"distribution": "weibull", "shape": 1.5}
TWO_COVARIATES = [
    {"name": "x", "coefficient": 0.5},
    {"name": "arm", "values": {"distribution": "bernoulli"}, "coefficient": -0.5},
]
SURVIVAL = {"type": "survival", "at": 0.7}
RESTRICTED_MEAN = {"type": "restricted_mean", "horizon": 1}
MEDIAN = {"type": "quantile", "probability": 0.5}
CUMULATIVE_HAZARD = {"type": "cumulative_hazard", "at": 0.7}
REGRESSION_FIELDS = {"outcome": CENSORED_OUTCOME, "covariates": "x + arm"}


def make_survival_design_factory(**fields: Any) -> Callable[[int, float], Fields]:
    """Return a function from sample size and censored fraction to a survival design."""
    # Exponential censoring has unbounded support, so even the unrestricted mean is identified.
    base_design = {"event": WEIBULL, "censoring": {"distribution": "exponential"}} | fields
    return lambda sample_size, censored_fraction: (
        base_design | {"size": sample_size, "censored_proportion": censored_fraction}
    )


def make_longitudinal_design_factory(
    visit_count: int, **fields: Any
) -> Callable[[int, float], Fields]:
    """Return a factory of uncensored designs with `visit_count` visits per subject.

    In the heavy setting, a tenth of the errors have five times the standard deviation.
    """

    def make_design(sample_size: int, fraction: float) -> Fields:
        contamination = {"probability": 0.1, "sd": 2.5} if fraction == HEAVY_FRACTION else None
        base_design = {
            "type": "longitudinal",
            "subjects": sample_size // visit_count,
            "visits": visit_count,
        }
        return base_design | {"errors": {"sd": 0.5, "contamination": contamination}} | fields

    return make_design
