"""Estimates, intervals and tests for contrasts of one parameter between groups."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from elengine.inference.likelihood_ratio import LikelihoodRatio
from elengine.models.comparison.event_free import build_event_free_profile
from elengine.models.comparison.linear import (
    ConfidenceLimits,
    ProfilePair,
    compute_equality_statistic,
)
from elengine.models.comparison.quantiles import QuantilePair, compute_equal_quantiles_statistic
from elengine.models.comparison.win_probability import WinProbabilityProfile
from elengine.models.distribution.estimation import (
    ParameterEstimate,
    UndefinedReason,
    count_parameter_events,
)
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.distribution.support import FittedSample
from elengine.models.estimands.single import InferenceMethod, estimate_functional
from elengine.models.hazard.quantile import QuantileProfile
from elengine.solvers.support_reduction import Solver


@dataclass(frozen=True)
class GroupEstimate:
    """One group's estimate and limits. If `undefined_reason` is set, it can enter no test.

    `profile` is the likelihood ratio that enters contrasts, which has free support if the group has
    no events.
    """

    parameter_estimate: ParameterEstimate
    undefined_reason: UndefinedReason | None
    profile: LikelihoodRatio | None
    limits: ConfidenceLimits | None = None
    critical_value: float = math.nan

    def add_limits(self, critical_value: float) -> GroupEstimate:
        """Return a copy with the group's own limits at `critical_value`."""
        limits = self.parameter_estimate.compute_interval(critical_value)
        return replace(self, limits=limits, critical_value=critical_value)

    def compute_profile_limits(self, critical_value: float) -> ConfidenceLimits:
        """Return the limits of `profile` at `critical_value`, reusing `limits` if possible."""
        assert self.profile is not None
        is_same_profile = self.profile is self.parameter_estimate.profile
        if self.limits and is_same_profile and critical_value == self.critical_value:
            return self.limits
        return self.profile.compute_interval(critical_value)


@dataclass(frozen=True)
class ContrastEstimate:
    """A contrast's estimate, limits and W, with the `reason` if any of them is undefined."""

    estimate: float = math.nan
    limits: ConfidenceLimits | None = None
    statistic: float = math.nan
    reason: UndefinedReason | None = None


def find_common_horizon(fits: Sequence[FittedSample]) -> float | None:
    """Return the earliest end of follow-up among the `fits` that end censored, or None."""
    end_times = [fit.follow_up_end for fit in fits if fit.follow_up_end is not None]
    return min(end_times, default=None)


def estimate_groups(
    fits: Sequence[ProductLimitFit], functional: Functional, method: InferenceMethod
) -> list[GroupEstimate]:
    """Estimate `functional` in every group, with a common support type and horizon."""
    is_free_support = all(method.select_support(fit, functional) == "free" for fit in fits)
    method = replace(method, support="free" if is_free_support else "observed")
    if functional.is_mean and functional.time is None:
        functional = replace(functional, time=find_common_horizon(fits))
    groups = []
    for fit in fits:
        parameter_estimate = estimate_functional(fit, functional, method)
        undefined_reason = None if parameter_estimate.profile else parameter_estimate.reason
        profile = parameter_estimate.profile
        is_estimated = not math.isnan(parameter_estimate.estimate)
        if is_estimated and not count_parameter_events(fit, functional):
            profile = build_event_free_profile(fit, functional)
            undefined_reason = None if profile else "no_events"
        groups.append(GroupEstimate(parameter_estimate, undefined_reason, profile))
    return groups


def compute_point_contrast(
    reference: GroupEstimate, group: GroupEstimate, is_ratio: bool
) -> ContrastEstimate:
    """Return `group` minus `reference`, or their ratio if `is_ratio`, without limits or a test."""
    estimates = np.array([group.parameter_estimate.estimate, reference.parameter_estimate.estimate])
    with np.errstate(all="ignore"):
        estimate = float((np.divide if is_ratio else np.subtract)(*estimates))
    reason: UndefinedReason | None = None
    if np.isinf(estimates).any():
        estimate, reason = math.nan, "not_reached"
    elif not math.isfinite(estimate):
        reason = "infinite" if math.isinf(estimate) else "not_available"
    return ContrastEstimate(estimate, reason=reason)


def estimate_contrast(
    reference: GroupEstimate,
    group: GroupEstimate,
    is_ratio: bool,
    null: float,
    critical_value: float,
) -> ContrastEstimate:
    """Estimate and test `group` minus `reference`, or their ratio if `is_ratio`."""
    contrast = compute_point_contrast(reference, group, is_ratio)
    if undefined_reason := find_untestable_reason([reference, group]):
        return replace(contrast, reason=undefined_reason)
    limits, statistic = _invert_contrast_test(reference, group, is_ratio, null, critical_value)
    return replace(contrast, limits=limits, statistic=statistic)


def find_untestable_reason(groups: Sequence[GroupEstimate]) -> UndefinedReason | None:
    """Return the highest-priority reason that `groups` cannot be tested, or None."""
    reasons = {group.undefined_reason for group in groups}
    priority_order: list[UndefinedReason] = ["past_follow_up", "no_events", "not_available"]
    return next((reason for reason in priority_order if reason in reasons), None)


def compute_homogeneity_statistic(groups: Sequence[GroupEstimate]) -> float:
    """Return W for a parameter common to all `groups`; NaN if there is no test."""
    if find_untestable_reason(groups):
        return math.nan
    profiles = [group.profile for group in groups if group.profile]
    if quantile_profiles := [
        profile for profile in profiles if isinstance(profile, QuantileProfile)
    ]:
        return compute_equal_quantiles_statistic(quantile_profiles)
    return compute_equality_statistic(profiles)


def estimate_win_probability(
    reference: FittedSample, group: FittedSample, null: float, critical_value: float
) -> ContrastEstimate:
    """Estimate and test the win probability of `group` against `reference`."""
    horizon = find_common_horizon([reference, group])
    profile = WinProbabilityProfile(reference, group, horizon, Solver())
    if any(
        _has_no_events(fit, horizon) and not (fit.allows_free_support and fit.is_non_negative)
        for fit in (reference, group)
    ):
        return ContrastEstimate(profile.estimate, reason="no_events")
    if profile.is_constant:
        return ContrastEstimate(profile.bounds[0], reason="not_available")
    return ContrastEstimate(
        profile.estimate, profile.compute_interval(critical_value), profile.compute_statistic(null)
    )


def _has_no_events(fit: FittedSample, time: float | None) -> bool:
    return fit.count_events_up_to(math.inf if time is None else time) == 0


def _invert_contrast_test(
    reference: GroupEstimate,
    group: GroupEstimate,
    is_ratio: bool,
    null: float,
    critical_value: float,
) -> tuple[ConfidenceLimits, float]:
    reference_profile, group_profile = reference.profile, group.profile
    if isinstance(reference_profile, QuantileProfile) and isinstance(
        group_profile, QuantileProfile
    ):
        quantile_pair = QuantilePair(reference_profile, group_profile, is_ratio)
        return quantile_pair.compute_interval(critical_value), quantile_pair.compute_statistic(null)
    assert reference_profile is not None
    assert group_profile is not None
    pair = ProfilePair(reference_profile, group_profile)
    if is_ratio:
        limits = pair.compute_ratio_interval(
            critical_value,
            reference.compute_profile_limits(critical_value),
            group.compute_profile_limits(critical_value),
        )
        return limits, pair.compute_ratio_statistic(null)
    return pair.compute_difference_interval(critical_value), pair.compute_difference_statistic(null)
