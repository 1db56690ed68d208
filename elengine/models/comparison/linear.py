"""Contrasts of parameters that are linear in each group's masses or hazard jumps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elengine.inference.inversion import find_confidence_limit
from elengine.inference.likelihood_ratio import LikelihoodRatio
from elengine.models.distribution.profile import DistributionProfile
from elengine.models.distribution.support import Support, stack_supports
from elengine.models.hazard.profile import HazardProfile, HazardSums

type ConfidenceLimits = tuple[float, float]
# The search for a ratio's limit starts at this fraction of the way to the groups' limit ratio.
INITIAL_STEP_FRACTION = 0.7
# It stops this fraction short: at a large critical value, the rest is infeasible up to rounding.
BOUND_MARGIN = 1e-7
# On the scale of the range between the groups' estimates. W's error is its square.
COMMON_VALUE_TOLERANCE = 1e-8


@dataclass(frozen=True)
class AffineProfile:
    """The profile of `factor` times the parameter of `inner`, plus `offset`."""

    inner: LikelihoodRatio
    factor: float
    offset: float

    @property
    def estimate(self) -> float:
        return self.factor * self.inner.estimate + self.offset

    @property
    def bounds(self) -> ConfidenceLimits:
        return self._transform_limits(self.inner.bounds)

    def compute_statistic(self, null: float) -> float:
        if null == self.estimate:  # rounding could put it past a bound
            return 0.0
        return self.inner.compute_statistic((null - self.offset) / self.factor)

    def compute_interval(self, critical_value: float) -> ConfidenceLimits:
        return self._transform_limits(self.inner.compute_interval(critical_value))

    def _transform_limits(self, limits: ConfidenceLimits) -> ConfidenceLimits:
        lower, upper = sorted(self.factor * limit + self.offset for limit in limits)
        return lower, upper


@dataclass(frozen=True)
class ProfilePair:
    """Two groups' profiles. Two of one class are solved as a single constrained problem."""

    reference: LikelihoodRatio
    group: LikelihoodRatio

    def compute_difference_statistic(self, null: float) -> float:
        return self._compute_statistic(1.0, null)

    def compute_ratio_statistic(self, null: float) -> float:
        return self._compute_statistic(null, 0.0)

    def compute_difference_interval(self, critical_value: float) -> ConfidenceLimits:
        if not self._is_stackable:
            reference_limits = self.reference.compute_interval(critical_value)
            group_limits = self.group.compute_interval(critical_value)
            estimate = self.group.estimate - self.reference.estimate
            lower, upper = (
                _find_limit(self.compute_difference_statistic, estimate, bound, critical_value)
                for bound in np.subtract(group_limits, reference_limits[::-1]).tolist()
            )
            return lower, upper
        profile, offset = self._combine_profiles(1.0)
        lower, upper = profile.compute_interval(critical_value)
        return lower + offset, upper + offset

    def compute_ratio_interval(
        self,
        critical_value: float,
        reference_limits: ConfidenceLimits,
        group_limits: ConfidenceLimits,
    ) -> ConfidenceLimits:
        """Return the ratio's confidence interval, given each group's limits.

        If `reference_limits` include 0, a limit is infinite (Fieller).
        """
        if not reference_limits[0] <= 0 <= reference_limits[1]:
            limit_ratios = [
                numerator / denominator
                for numerator in group_limits
                for denominator in reference_limits
            ]
            lower = self._find_ratio_limit(min(limit_ratios), critical_value)
            return lower, self._find_ratio_limit(max(limit_ratios), critical_value)
        if reference_limits[0] < 0 < reference_limits[1]:
            return -math.inf, math.inf
        if group_limits[0] <= 0 <= group_limits[1]:
            limit_products = [
                numerator * denominator
                for numerator in group_limits
                for denominator in reference_limits
            ]
            lower = -math.inf if min(limit_products) < 0 else 0.0
            return lower, math.inf if max(limit_products) > 0 else 0.0
        lower, upper = ProfilePair(self.group, self.reference).compute_ratio_interval(
            critical_value, group_limits, reference_limits
        )
        return (1 / upper, math.inf) if upper > 0 else (-math.inf, 1 / lower)

    def _find_ratio_limit(self, bound: float, critical_value: float) -> float:
        estimate = self.group.estimate / self.reference.estimate
        return _find_limit(self.compute_ratio_statistic, estimate, bound, critical_value)

    @property
    def _is_stackable(self) -> bool:
        return any(
            isinstance(self.reference, profile_type) and isinstance(self.group, profile_type)
            for profile_type in (HazardProfile, DistributionProfile)
        )

    def _compute_statistic(self, factor: float, null: float) -> float:
        if not self._is_stackable:
            if factor == 0:
                return self.group.compute_statistic(null)
            return compute_equality_statistic(
                [self.group, AffineProfile(self.reference, factor, null)]
            )
        profile, offset = self._combine_profiles(factor)
        return profile.compute_statistic(null - offset)

    def _combine_profiles(self, factor: float) -> tuple[LikelihoodRatio, float]:
        """Return the profile of group − factor × reference − offset, and that offset."""
        reference, group = self.reference, self.group
        if isinstance(reference, HazardProfile) and isinstance(group, HazardProfile):
            sums = [reference.sums.scale_parameters(-factor), group.sums]
            return HazardProfile(HazardSums.from_independent_samples(sums)), 0.0
        assert isinstance(reference, DistributionProfile)
        assert isinstance(group, DistributionProfile)
        # Subtracting each group's minimum avoids cancellation when the origin is far from the data.
        origins = reference.bounds[0], group.bounds[0]
        values = np.append(factor * (origins[0] - reference.values), group.values - origins[1])
        offset = origins[1] - factor * origins[0]
        return DistributionProfile(self._support, values, group.solver), offset

    @cached_property
    def _support(self) -> Support:
        profiles = self.reference, self.group
        return stack_supports(
            [profile.support for profile in profiles if isinstance(profile, DistributionProfile)]
        )


def _find_limit(
    compute_statistic: Callable[[float], float],
    estimate: float,
    bound: float,
    critical_value: float,
) -> float:
    """Return a contrast's limit, which lies between its `estimate` and `bound`."""
    if math.isclose(bound, estimate, rel_tol=1e-14):
        return bound
    step = INITIAL_STEP_FRACTION * (bound - estimate)
    search_bound = bound - BOUND_MARGIN * (bound - estimate)
    limit = find_confidence_limit(compute_statistic, estimate, step, critical_value, search_bound)
    return bound if limit is None or limit == search_bound else limit


def compute_equality_statistic(profiles: Sequence[LikelihoodRatio]) -> float:
    """Return the minimum of Σ W over a common value. Each W is unimodal about its estimate."""
    from scipy.optimize import minimize_scalar  # slow to import, and only this needs it

    estimates = [profile.estimate for profile in profiles]
    lower = max(min(estimates), *(profile.bounds[0] for profile in profiles))
    upper = min(max(estimates), *(profile.bounds[1] for profile in profiles))

    def sum_statistics(fraction: float) -> float:
        return sum(
            profile.compute_statistic(lower + fraction * (upper - lower)) for profile in profiles
        )

    midpoint_statistic = sum_statistics(0.5)
    if upper <= lower or math.isinf(midpoint_statistic):
        return midpoint_statistic
    options = {"xatol": COMMON_VALUE_TOLERANCE}
    with np.errstate(invalid="ignore"):  # W is infinite within rounding of a bound
        return float(
            minimize_scalar(sum_statistics, bounds=(0, 1), method="bounded", options=options).fun
        )
