"""The true value of a one-sample parameter."""

from collections.abc import Mapping
from typing import Any

from elengine.families.estimands import Estimand, Lifetimes
from elengine.families.survival.present import format_estimate_label


def build_estimand(
    lifetimes: Lifetimes, fields: Mapping[str, Any], likelihood: str = ""
) -> Estimand:
    """Return the parameter with the request fields `fields`, and its value under `lifetimes`."""
    return Estimand(
        format_estimate_label(fields),
        lifetimes.compute_parameter(fields, likelihood),
        compute_restricted_value=lambda horizon: lifetimes.compute_parameter(
            {**fields, "horizon": horizon}, likelihood
        ),
    )
