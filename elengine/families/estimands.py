"""The interface through which a kind derives its true values from a simulation's design."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from elengine.core.arrays import FloatArray


@dataclass(frozen=True)
class Estimand:
    """A parameter and its true `value`, which is NaN if unknown."""

    name: str
    value: float = math.nan
    # A fitted curve describes the average row, so its estimate includes that row's β'x.
    includes_covariates: bool = False
    # The true value as a function of `Estimate.data_horizon`, if the data can restrict it.
    compute_restricted_value: Callable[[float], float] | None = None

    def restrict_to(self, horizon: float | None) -> Estimand:
        """Return the estimand of a run that reports it with the data-derived `horizon`."""
        if horizon is None or self.compute_restricted_value is None:
            return self
        with np.errstate(all="ignore"):
            return replace(self, value=self.compute_restricted_value(horizon))


class Lifetimes(Protocol):
    """A true distribution of event times."""

    def compute_parameter(self, fields: Mapping[str, Any], likelihood: str = "") -> float:
        """Return the parameter with the request fields `fields`, or NaN if it is undefined."""

    def compute_expectation(self, function: Callable[[FloatArray], FloatArray]) -> float: ...

    def compute_quantile(self, probability: float) -> float: ...


class SurvivalTruth(Protocol):
    """The population of a survival design."""

    @property
    def model(self) -> str: ...

    @property
    def model_parameter(self) -> float | None: ...

    @property
    def frailty_variance(self) -> float:
        """The variance of the gamma frailty that the rows of a cluster share; 0 for none."""

    @property
    def group_labels(self) -> list[str]: ...

    def build_lifetimes(self, start_time: float | None, group: str | None = None) -> Lifetimes:
        """Return the distribution in `group`, or in all groups, given survival to `start_time`."""

    def compute_win_probability(
        self, start_time: float | None, group: str, reference_group: str, horizon: float = math.inf
    ) -> float: ...

    def derive_coefficients(
        self,
        labels: Sequence[str],
        is_same_model: bool,
        compute_intercept: Callable[[Lifetimes], float] | None = None,
    ) -> dict[str, float]:
        """Return the true coefficients by label, or {} if the regression is misspecified.

        `compute_intercept` maps the baseline distribution to the intercept on the log scale.
        """


class LongitudinalTruth(Protocol):
    """The population of a longitudinal design."""

    def evaluate_curve(self, times: FloatArray) -> FloatArray: ...

    def find_constant_level(self) -> float | None:
        """Return the value of the curve, or None if it varies over the design's times."""

    def derive_coefficients(self, labels: Sequence[str]) -> dict[str, float] | None:
        """Return the true coefficients by label, or None if `labels` misspecify the model."""


def list_unknown_estimands(spec: object, truth: object, labels: Sequence[str]) -> list[Estimand]:
    return build_estimands(labels, {})


def build_estimands(labels: Sequence[str], values: Mapping[str, float]) -> list[Estimand]:
    """Return one estimand for each of `labels`; those missing from `values` are unknown."""
    return [Estimand(label, values.get(label, math.nan)) for label in labels]


@dataclass(frozen=True)
class TrueValues[Spec]:
    """How a kind derives its estimands under each type of design; by default they are unknown.

    Each function takes the labels of `Kind.list_estimates`, and returns estimands in that order.
    """

    derive_survival: Callable[[Spec, SurvivalTruth, Sequence[str]], list[Estimand]] = (
        list_unknown_estimands
    )
    derive_longitudinal: Callable[[Spec, LongitudinalTruth, Sequence[str]], list[Estimand]] = (
        list_unknown_estimands
    )
    # Returns the specification with a missing null set to its true value. The second argument
    # maps labels to estimands.
    set_null: Callable[[Spec, Callable[[Sequence[str]], list[Estimand]]], Spec] | None = None
