"""The interface of a likelihood ratio for one parameter."""

import math
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np


class LikelihoodRatio(Protocol):
    """W, −2 log likelihood ratio, as a function of one parameter. An open limit is infinite."""

    @property
    def estimate(self) -> float: ...

    @property
    def bounds(self) -> tuple[float, float]:
        """The parameter range outside which W is infinite."""

    def compute_statistic(self, null: float) -> float: ...

    def compute_interval(self, critical_value: float) -> tuple[float, float]: ...


def to_cumulative_hazard(survival: float) -> float:
    """Return −log(`survival`), which is infinite at 0."""
    return 0.0 - math.log(survival) if survival > 0 else math.inf


def to_survival(hazard: float) -> float:
    """Return exp(−`hazard`). Every negative hazard is infeasible, so it is clipped at −1."""
    return float(np.exp(-max(hazard, -1.0)))


@dataclass(frozen=True)
class TransformedRatio:
    """A `LikelihoodRatio` converted from cumulative hazard to survival, or the reverse."""

    inner: LikelihoodRatio
    target_scale: Literal["survival", "cumulative_hazard"]

    @property
    def estimate(self) -> float:
        return self.transform_value(self.inner.estimate)

    @property
    def bounds(self) -> tuple[float, float]:
        return self._transform_limits(self.inner.bounds)

    def compute_statistic(self, null: float) -> float:
        return self.inner.compute_statistic(
            (to_cumulative_hazard if self.target_scale == "survival" else to_survival)(null)
        )

    def compute_interval(self, critical_value: float) -> tuple[float, float]:
        return self._transform_limits(self.inner.compute_interval(critical_value))

    def transform_value(self, value: float) -> float:
        return (to_survival if self.target_scale == "survival" else to_cumulative_hazard)(value)

    def _transform_limits(self, limits: tuple[float, float]) -> tuple[float, float]:
        return self.transform_value(limits[1]), self.transform_value(limits[0])
