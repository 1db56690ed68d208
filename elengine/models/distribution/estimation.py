"""Rules for estimating a parameter from a sample, shared by every analysis kind."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from elengine.core.ties import add_tie_tolerance, subtract_tie_tolerance
from elengine.inference.likelihood_ratio import LikelihoodRatio
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.distribution.profile import DistributionProfile
from elengine.models.distribution.support import FittedSample
from elengine.solvers.support_reduction import Solver

SupportChoice = Literal["free", "observed"]
UndefinedReason = Literal["past_follow_up", "no_events", "not_available", "not_reached", "infinite"]


@dataclass(frozen=True)
class ParameterEstimate:
    """A parameter estimate, with the `profile` for its interval and test, or else a `reason`.

    `estimate_range` holds the values that fit equally well under interval censoring.
    """

    functional: Functional
    has_free_support: bool
    estimate: float = math.nan
    reason: UndefinedReason | None = None
    profile: LikelihoodRatio | None = None
    exact_interval: tuple[float, float] | None = None
    estimate_range: tuple[float, float] | None = None

    def compute_interval(self, critical_value: float) -> tuple[float, float] | None:
        return (
            self.exact_interval
            if self.profile is None
            else self.profile.compute_interval(critical_value)
        )


def estimate_parameter(
    fit: FittedSample,
    functional: Functional,
    support_choice: SupportChoice | None,
    confidence: float,
    solver: Solver,
) -> ParameterEstimate:
    """Estimate a parameter that is linear in the masses."""
    free_support, functional = (
        uses_free_support(fit, functional, support_choice),
        apply_horizon(fit, functional),
    )
    if special_case := estimate_special_case(fit, functional, free_support, confidence):
        return special_case
    support = fit.build_support([functional], free_support)
    profile = DistributionProfile(support, support.compute_values(functional), solver)
    if profile.is_constant:
        return ParameterEstimate(functional, free_support, profile.estimate, "not_available")
    estimate_range = None if support.interval_starts is None else profile.estimate_range
    return ParameterEstimate(
        functional, free_support, profile.estimate, None, profile, estimate_range=estimate_range
    )


def uses_free_support(
    fit: FittedSample, functional: Functional, support_choice: SupportChoice | None
) -> bool:
    """Return whether to use free support; by default only for parameters whose g is bounded.

    Those are survival, restricted means and the parameters of the cumulative incidence.
    """
    if support_choice is not None:
        return support_choice == "free"
    is_bounded = functional.type in ("survival", "mean") and functional.time is not None
    return fit.allows_free_support and (is_bounded or functional.is_incidence)


def apply_horizon(fit: FittedSample, functional: Functional) -> Functional:
    """Return `functional`, with an unrestricted mean restricted to the end of follow-up."""
    is_unrestricted = functional.is_mean and functional.time is None
    return replace(functional, time=fit.follow_up_end) if is_unrestricted else functional


def estimate_special_case(
    fit: FittedSample, functional: Functional, free_support: bool, confidence: float
) -> ParameterEstimate | None:
    """Return the estimate in the cases that need no likelihood ratio, or else None."""
    if reason := find_undefined_reason(fit, functional.time):
        return ParameterEstimate(functional, free_support, reason=reason)
    if interval := compute_event_free_interval(fit, functional, confidence):
        estimate = 0.0 if functional.is_incidence else interval[1]
        return ParameterEstimate(
            functional, free_support, estimate, "no_events", exact_interval=interval
        )
    return None


def find_undefined_reason(fit: FittedSample, time: float | None) -> UndefinedReason | None:
    """Return the reason that `fit` has no information at `time`, or None if it has some."""
    if time is None:
        return None
    if fit.follow_up_end is not None and time > add_tie_tolerance(fit.follow_up_end):
        return "past_follow_up"
    if fit.conditioning_time is not None and time <= add_tie_tolerance(fit.conditioning_time):
        return "not_available"
    if fit.detection_limit is not None and time < subtract_tie_tolerance(fit.detection_limit):
        return "not_available"
    return None


def compute_event_free_interval(
    fit: FittedSample, functional: Functional, confidence: float
) -> tuple[float, float] | None:
    """Return the Clopper–Pearson limits if no event precedes the parameter's time, or None."""
    time = functional.time
    if functional.is_incidence:
        return _compute_zero_incidence_interval(fit, functional, confidence)
    if time is None or functional.type not in ("survival", "mean"):
        return None
    at_risk_count = fit.count_event_free_at_risk(time)
    if at_risk_count is None:
        return None
    survival = ((1 - confidence) / 2) ** (1 / at_risk_count)
    if functional.type == "survival":
        return survival, 1.0
    if not fit.is_non_negative or time <= 0:
        return None
    return max(time * survival, fit.conditioning_time or 0.0), time


def count_parameter_events(fit: FittedSample, functional: Functional) -> float:
    """Return the number of events, of the causes that `functional` counts, up to its time."""
    time = math.inf if functional.time is None else functional.time
    if not (functional.is_incidence or functional.type == "mean_cumulative_count"):
        return fit.count_events_up_to(time)
    assert isinstance(fit, ProductLimitFit)
    return fit.count_events_up_to(time, functional.cause_code)


def _compute_zero_incidence_interval(
    fit: FittedSample, functional: Functional, confidence: float
) -> tuple[float, float] | None:
    time = functional.time
    assert isinstance(fit, ProductLimitFit)
    assert time is not None
    count = fit.count_event_free_at_risk(time, functional.cause_code)
    if count is None:
        return None
    incidence = -math.expm1(math.log((1 - confidence) / 2) / count)
    if functional.type == "cumulative_incidence":
        return 0.0, incidence
    if not fit.is_non_negative or time <= 0:
        return None
    return 0.0, min(time * incidence, time - (fit.conditioning_time or 0.0))
