"""Confidence limits for one parameter of a regression, by inverting its profile test."""

import math
from dataclasses import dataclass, field

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged
from elengine.inference.inversion import find_confidence_limit
from elengine.inference.profiles import (
    RegressionFit,
    RegressionProfile,
    StatisticFunction,
    compute_statistic_or_nan,
)
from elengine.solvers.newton_raphson import ROUNDING_TOLERANCE

LIMIT_TOLERANCE = 1e-7
# The search for a limit stops at this many Wald half-widths.
MAX_LIMIT_DISTANCE = 1e3
# For an infinite estimate it stops at this many steps, each scaling the risk by e or more.
MAX_DISTANCE_FROM_INFINITE = 30.0


@np.errstate(all="ignore")
def invert_test(
    fit: RegressionFit,
    compute_statistic: StatisticFunction,
    critical_values: FloatArray,
    index: int,
) -> tuple[float, float, float]:
    """Return the limits of parameter `index` in the user's units, and its statistic at zero.

    A limit is infinite if the statistic never reaches its entry in `critical_values`, and NaN if a
    fit fails during the search. The test rejects if and only if the interval excludes zero, even
    where the statistic is not monotone on each side of the estimate.
    """
    profile, transform = RegressionProfile(fit, [index]), fit.transform
    if math.isnan(critical_value := float(critical_values[index])):
        return math.nan, math.nan, math.nan
    estimate = float(transform.contrasts[index] @ fit.objective.parameters)
    wald_half_width = math.sqrt(critical_value * max(profile.variance[0, 0], 0))
    search = _LimitSearch(profile, compute_statistic, critical_value)
    if fit.is_infinite[index]:
        side = 1 if estimate >= 0 else -1
        limits = {side: side * math.inf, -side: search.find_limit_from_infinite(estimate)}
    else:
        limits = {
            sign: search.find_limit(estimate, sign * wald_half_width, MAX_LIMIT_DISTANCE)
            for sign in (-1, 1)
        }
    working_zero = transform.to_working_units([index], np.zeros(1))
    statistic = compute_statistic_or_nan(compute_statistic, profile, working_zero)
    zero = float(working_zero[0])
    zero_side = 1 if zero > estimate else -1
    distance_past_zero = zero_side * (limits[zero_side] - zero)
    if distance_past_zero < 0 and statistic < critical_value:
        # The confidence set has another component, so the interval extends to the end of that.
        limits[zero_side] = search.find_limit(zero, zero - limits[zero_side], MAX_LIMIT_DISTANCE)
    elif distance_past_zero > 0 and statistic > critical_value:
        statistic = search.get_min_statistic_past(zero, zero_side)
    lower, upper = (np.array([limits[-1], limits[1]]) - working_zero) * transform.scales[index]
    return lower, upper, statistic


class _UndefinedStatisticError(Exception):
    """The statistic is NaN at a trial value, which ends the search for a confidence limit."""


@dataclass(frozen=True)
class _LimitSearch:
    profile: RegressionProfile
    compute_statistic: StatisticFunction
    critical_value: float
    statistics_by_value: dict[float, float] = field(default_factory=dict)

    def get_min_statistic_past(self, value: float, side: int) -> float:
        """Return the least statistic evaluated beyond `value` on `side`, or NaN if none was."""
        return min(
            (
                statistic
                for trial_value, statistic in self.statistics_by_value.items()
                if side * (trial_value - value) > 0
            ),
            default=math.nan,
        )

    def find_limit(self, interior_value: float, step: float, max_steps: float) -> float:
        if not abs(step) > 0:
            return math.nan
        search_bound = interior_value + max_steps * step
        tolerance = max(
            LIMIT_TOLERANCE, ROUNDING_TOLERANCE * abs(self.profile.fit.max_log_likelihood) / 100
        )
        try:
            limit = find_confidence_limit(
                self._evaluate_statistic,
                interior_value,
                step,
                self.critical_value,
                search_bound,
                tolerance,
            )
        except NotConverged, _UndefinedStatisticError:
            return math.nan
        return step * math.inf if limit is None or limit == search_bound else limit

    def find_limit_from_infinite(self, estimate: float) -> float:
        """Return the finite limit of an infinite estimate.

        The optimiser stopped at a large `estimate`, so first find a smaller value inside the
        interval.
        """
        sign, interior_value = (1 if estimate >= 0 else -1), 0.0
        try:
            while (
                abs(interior_value) < abs(estimate)
                and self._evaluate_statistic(interior_value) > self.critical_value / 2
            ):
                interior_value = 2 * interior_value + sign
        except NotConverged, _UndefinedStatisticError:
            return math.nan
        return self.find_limit(
            interior_value, -sign * max(abs(interior_value) / 2, 1), MAX_DISTANCE_FROM_INFINITE
        )

    def _evaluate_statistic(self, value: float) -> float:
        if math.isnan(statistic := self.compute_statistic(self.profile, np.array([value]))):
            raise _UndefinedStatisticError
        self.statistics_by_value[value] = statistic
        return statistic
