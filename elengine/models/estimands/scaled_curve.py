"""The Kaplan–Meier curve's limits and quantiles, with a design effect at each event time."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.risk import compute_kaplan_meier
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.linearization import compute_design_effects
from elengine.models.hazard.curve import compute_survival_limits
from elengine.models.hazard.parameters import compute_log_survival_gradient
from elengine.models.hazard.quantile import QuantileProfile


class ScaledCurve:
    """The sandwich `std_errors` and `design_effects` of the curve of `fit`."""

    def __init__(self, fit: ProductLimitFit) -> None:
        assert fit.influence is not None
        table = self._table = fit.risk_table
        survival, gradient = compute_kaplan_meier(table), compute_log_survival_gradient(table)
        log_variances = fit.influence.compute_running_variances(gradient[None])[: len(survival)]
        greenwood_sums = np.cumsum(gradient * table.event_counts / table.at_risk_counts**2)
        self.std_errors = survival * np.sqrt(log_variances)
        self.design_effects = compute_design_effects(log_variances * (survival > 0), greenwood_sums)
        self._limits: dict[float, tuple[FloatArray, FloatArray]] = {}

    def compute_limits(self, critical_value: float) -> tuple[FloatArray, FloatArray]:
        """Return the limits at which W over the design effect is `critical_value`."""
        if critical_value not in self._limits:
            critical_values = critical_value * self.design_effects
            self._limits[critical_value] = compute_survival_limits(self._table, critical_values)
        return self._limits[critical_value]


@dataclass(frozen=True)
class ScaledQuantileProfile:
    """The `LikelihoodRatio` of a quantile, with each step of W over the curve's design effect."""

    inner: QuantileProfile
    curve: ScaledCurve
    probability: float

    @property
    def estimate(self) -> float:
        return self.inner.estimate

    @property
    def bounds(self) -> tuple[float, float]:
        return self.inner.bounds

    @cached_property
    def design_effect(self) -> float:
        """The curve's design effect at the quantile, or at its end if that is not reached."""
        return self._get_design_effect(self.inner.estimate_index)

    def compute_statistic(self, null: float) -> float:
        step_index = int(self.inner.find_step_indices(np.array([null]))[0])
        jump_count = step_index - (step_index > self.inner.estimate_index)
        return self.inner.evaluate_step(step_index) / self._get_design_effect(jump_count)

    def compute_interval(self, critical_value: float) -> tuple[float, float]:
        lower, upper = self.curve.compute_limits(critical_value)
        is_below = (upper < 1 - self.probability) | (lower == 0)
        is_below[: self.inner.estimate_index - 1] = False
        times = np.append(self.inner.times[1:-1], math.inf)
        return (
            float(times[np.append(lower <= 1 - self.probability, True).argmax()]),
            float(times[np.append(is_below, True).argmax()]),
        )

    def _get_design_effect(self, jump_count: int) -> float:
        return float(self.curve.design_effects[: max(jump_count, 1)][-1])
