"""Differences of survival or restricted means between interval-censored groups.

The groups' likelihoods are not stacked into one problem, whose solver can fail when rows span
several points in more than one group. Scalar searches combine the one-sample profiles instead.
"""

import math

from elengine.models.comparison.contrasts import ContrastEstimate, GroupEstimate, estimate_contrast
from elengine.models.comparison.event_free import EventFreeMassProfile
from elengine.models.comparison.linear import AffineProfile, compute_equality_statistic
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.profile import DistributionProfile
from elengine.models.distribution.turnbull import TurnbullFit
from elengine.models.estimands.single import InferenceMethod, estimate_functional

# In radians. A limit's error is of the order of its square.
ANGLE_TOLERANCE = 1e-5


def estimate_group(
    fit: TurnbullFit, functional: Functional, method: InferenceMethod
) -> GroupEstimate:
    """Estimate `functional`. A group that is event-free at its time enters by those at risk."""
    estimate = estimate_functional(fit, functional, method)
    if estimate.reason != "no_events":
        return GroupEstimate(
            estimate, None if estimate.profile else estimate.reason, estimate.profile
        )
    assert functional.time is not None
    at_risk_count = fit.count_at_risk(functional.time)
    profile = EventFreeMassProfile(estimate.estimate, estimate.estimate, at_risk_count)
    return GroupEstimate(estimate, None, profile)


def compute_difference_range(
    reference: GroupEstimate, group: GroupEstimate
) -> tuple[float, float] | None:
    """Return the differences that fit equally well, or None if an estimate is undefined."""
    (reference_lower, reference_upper), (lower, upper) = (
        estimate.estimate_range or (estimate.estimate, estimate.estimate)
        for estimate in (reference.parameter_estimate, group.parameter_estimate)
    )
    if math.isnan(lower - reference_upper):
        return None
    return lower - reference_upper, upper - reference_lower


def estimate_difference(
    reference: GroupEstimate, group: GroupEstimate, null: float, critical_value: float
) -> ContrastEstimate:
    """Estimate and test `group` minus `reference`."""
    reference_profile, profile = reference.profile, group.profile
    if not (
        isinstance(reference_profile, DistributionProfile)
        and isinstance(profile, DistributionProfile)
    ):
        return estimate_contrast(reference, group, False, null, critical_value)
    lower, upper = (
        _find_difference_limit(reference_profile, profile, side, critical_value) for side in (-1, 1)
    )
    difference_range = compute_difference_range(reference, group)
    assert difference_range
    statistic = 0.0
    if not difference_range[0] <= null <= difference_range[1]:
        statistic = compute_equality_statistic([profile, AffineProfile(reference_profile, 1, null)])
    return ContrastEstimate(
        profile.estimate - reference_profile.estimate, (lower, upper), statistic
    )


def _find_difference_limit(
    reference: DistributionProfile, group: DistributionProfile, side: int, critical_value: float
) -> float:
    """Return the most extreme difference over the splits of `critical_value` between the groups."""
    from scipy.optimize import minimize_scalar  # slow to import

    def compute_loss(angle: float) -> float:
        return side * (
            reference.find_limit(-side, critical_value * math.sin(angle) ** 2)
            - group.find_limit(side, critical_value * math.cos(angle) ** 2)
        )

    result = minimize_scalar(
        compute_loss, bounds=(0, math.pi / 2), method="bounded", options={"xatol": ANGLE_TOLERANCE}
    )
    return -side * float(result.fun)
