"""The likelihood ratio, on free support, of a group with no event up to the parameter's time.

An event that was not seen costs 2rH in W, for a hazard jump H where r are at risk.
"""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.ties import get_next_distinct_time
from elengine.inference.likelihood_ratio import LikelihoodRatio
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.distribution.profile import DistributionProfile
from elengine.solvers.support_reduction import Solver

# The number of evenly spaced times at which a user-defined weight of the hazard is evaluated.
WEIGHT_GRID_SIZE = 1_000


@dataclass(frozen=True)
class EventFreeHazardProfile:
    """W of a hazard sum estimated as 0. `rates` are the least and greatest g / r, with 0."""

    rates: tuple[float, float]
    estimate: float = 0.0

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.rates[0] else 0.0, math.inf if self.rates[1] else 0.0

    def compute_statistic(self, null: float) -> float:
        rate = self.rates[bool(null > 0)]
        return 2 * null / rate if rate else math.inf if null else 0.0

    def compute_interval(self, critical_value: float) -> tuple[float, float]:
        return self.rates[0] * critical_value / 2, self.rates[1] * critical_value / 2


@dataclass(frozen=True)
class EventFreeMassProfile:
    """W of a parameter that falls from `estimate` by `span` times the mass of unseen events.

    An incidence rises instead, so its `span` is negative.
    """

    estimate: float
    span: float
    at_risk_count: float

    @property
    def bounds(self) -> tuple[float, float]:
        return self._compute_range(1.0)

    def compute_statistic(self, null: float) -> float:
        mass = (self.estimate - null) / self.span
        return -2 * self.at_risk_count * math.log1p(-mass) if 0 <= mass < 1 else math.inf

    def compute_interval(self, critical_value: float) -> tuple[float, float]:
        return self._compute_range(-math.expm1(-critical_value / (2 * self.at_risk_count)))

    def _compute_range(self, mass: float) -> tuple[float, float]:
        lower, upper = sorted((self.estimate - self.span * mass, self.estimate))
        return lower, upper


def build_event_free_profile(
    fit: ProductLimitFit, functional: Functional
) -> LikelihoodRatio | None:
    """Return the profile of `functional`, or None if unseen events could change it without bound.

    Under delayed entry, a restricted mean takes the fewest at risk for all times, which is
    conservative.
    """
    if functional.type in ("cumulative_hazard", "hazard_integral", "mean_cumulative_count"):
        return _build_hazard_profile(fit, functional)
    if functional.time is None or not fit.is_non_negative:
        return None
    if fit.allows_free_support:
        with np.errstate(all="ignore"):
            origin = np.array([fit.conditioning_time or 0.0])
            if functional.integrand and not np.isfinite(functional.integrand(origin)).all():
                return None
        support = fit.build_support([functional], free_support=True)
        profile = DistributionProfile(support, support.compute_values(functional), Solver())
        return None if profile.is_constant else profile
    if functional.type == "expectation":
        return None
    at_risk_count = float(_list_risk_sets(fit, functional.time)[1].min())
    span = 1.0 if functional.is_probability else functional.time - (fit.conditioning_time or 0.0)
    if functional.is_incidence:
        return EventFreeMassProfile(0.0, -span, at_risk_count)
    estimate = 1.0 if functional.is_probability else functional.time
    return EventFreeMassProfile(estimate, span, at_risk_count)


def _build_hazard_profile(fit: ProductLimitFit, functional: Functional) -> LikelihoodRatio | None:
    times, at_risk = _list_risk_sets(fit, functional.time)
    with np.errstate(all="ignore"):
        rates = (functional.integrand(times) if functional.integrand else 1.0) / at_risk
    if not (np.isfinite(rates).all() and rates.any()):
        return None
    return EventFreeHazardProfile((float(rates.min(initial=0)), float(rates.max(initial=0))))


def _list_risk_sets(fit: ProductLimitFit, horizon: float | None) -> tuple[FloatArray, FloatArray]:
    """Return times up to `horizon`, on both sides of each change, and the weight at risk then.

    Rows with an earlier competing event still count.
    """
    table = fit.risk_table
    end = table.last_time if horizon is None else min(horizon, table.last_time)
    changes = np.append(table.censored.times, [] if table.entered is None else table.entered.times)
    grid = np.linspace(fit.conditioning_time or 0.0, end, WEIGHT_GRID_SIZE + 1)[1:]
    times = np.concatenate([changes, get_next_distinct_time(changes), grid])
    times = times[(times <= end) & (table.observations.count_at_risk(times) > 0)]
    return times, fit.count_uncensored(times)
