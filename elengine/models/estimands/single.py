"""Estimation of one parameter, with the likelihood ratio that applies to it."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from elengine.core.risk import RiskTable
from elengine.core.ties import add_tie_tolerance
from elengine.inference.likelihood_ratio import TransformedRatio
from elengine.models.distribution.estimation import (
    ParameterEstimate,
    SupportChoice,
    apply_horizon,
    estimate_parameter,
    estimate_special_case,
    uses_free_support,
)
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.distribution.support import FittedSample
from elengine.models.distribution.turnbull import TurnbullFit
from elengine.models.hazard.jumps import HazardForm
from elengine.models.hazard.parameters import MeanWeight, build_hazard_sums
from elengine.models.hazard.profile import HazardProfile
from elengine.models.hazard.quantile import QuantileProfile, find_quantile_index
from elengine.solvers.support_reduction import Solver

LikelihoodName = Literal["distribution", "hazard_poisson", "hazard_binomial"]


@dataclass(frozen=True)
class InferenceMethod:
    """The caller's inference options. The binomial likelihood reparametrises the distribution's."""

    confidence: float
    likelihood: LikelihoodName = "distribution"
    support: SupportChoice | None = None
    mean_weight: MeanWeight = "influence"
    solver: Solver = field(default_factory=Solver)

    @property
    def hazard_form(self) -> HazardForm:
        return "poisson" if self.likelihood == "hazard_poisson" else "binomial"

    def uses_hazards(self, functional: Functional) -> bool:
        """Return whether `functional` is computed as a sum of hazard jumps, not of masses."""
        if functional.type == "cumulative_hazard":
            return self.likelihood != "distribution"
        return functional.type == "hazard_integral" or self.likelihood == "hazard_poisson"

    def allows_gaps(self, functional: Functional) -> bool:
        """Return whether `functional` is estimable across gaps in follow-up.

        Under a hazard likelihood, a sum of jumps needs no link between the periods of follow-up.
        """
        is_jump_sum = self.uses_hazards(functional) and not functional.is_mean
        return self.likelihood != "distribution" and is_jump_sum and functional.type != "quantile"

    def select_support(self, fit: FittedSample, functional: Functional) -> SupportChoice:
        """Return the support, free or observed, on which `functional` is profiled."""
        choice = self.support
        if self.likelihood == "hazard_binomial" and functional.type == "survival":
            choice = choice or "observed"
        return "free" if uses_free_support(fit, functional, choice) else "observed"


def estimate_functional(
    fit: FittedSample, functional: Functional, method: InferenceMethod
) -> ParameterEstimate:
    """Estimate `functional`, with its likelihood ratio profile or the reason that it has none."""
    if isinstance(fit, ProductLimitFit) and is_past_gap(fit, functional, method.hazard_form):
        return ParameterEstimate(functional, False, reason="past_follow_up")
    if functional.type == "quantile":
        return _estimate_quantile(fit, functional, method.hazard_form)
    if method.uses_hazards(functional):
        return _estimate_from_hazards(fit, functional, method)
    support = method.select_support(fit, functional)
    parameter_estimate = estimate_parameter(
        fit, to_mass_functional(functional), support, method.confidence, method.solver
    )
    return (
        _to_cumulative_hazard(parameter_estimate, functional)
        if functional.type == "cumulative_hazard"
        else parameter_estimate
    )


def is_past_gap(fit: ProductLimitFit, functional: Functional, form: HazardForm) -> bool:
    """Return whether `functional` depends on follow-up after the gap at which `fit` stops.

    The fall to 0 when the last subject before a gap dies determines no quantile.
    """
    if fit.gap_start is None:
        return False
    if functional.type != "quantile":
        return functional.time is None or functional.time > add_tie_tolerance(fit.gap_start)
    estimate = QuantileProfile(fit.risk_table, functional.probability, form).estimate
    return math.isinf(estimate) or (fit.follow_up_end is None and estimate >= fit.gap_start)


def to_mass_functional(functional: Functional) -> Functional:
    """Return `functional` as a sum of masses: a cumulative hazard is replaced by survival."""
    is_cumulative_hazard = functional.type == "cumulative_hazard"
    return replace(functional, type="survival") if is_cumulative_hazard else functional


def get_risk_table(fit: FittedSample) -> RiskTable:
    assert isinstance(fit, ProductLimitFit), "only exact and right-censored rows have risk sets"
    return fit.risk_table


def _to_cumulative_hazard(survival: ParameterEstimate, functional: Functional) -> ParameterEstimate:
    if survival.profile is None:
        estimate = 0.0 if survival.estimate == 1 else math.nan
        return ParameterEstimate(functional, survival.has_free_support, estimate, survival.reason)
    profile = TransformedRatio(survival.profile, "cumulative_hazard")
    reason: Literal["infinite"] | None = "infinite" if math.isinf(profile.estimate) else None
    estimate_range = survival.estimate_range
    estimate_range = estimate_range and (
        profile.transform_value(estimate_range[1]),
        profile.transform_value(estimate_range[0]),
    )
    return ParameterEstimate(
        functional,
        survival.has_free_support,
        profile.estimate,
        reason,
        profile,
        estimate_range=estimate_range,
    )


def _estimate_from_hazards(
    fit: FittedSample, functional: Functional, method: InferenceMethod
) -> ParameterEstimate:
    functional = apply_horizon(fit, functional)
    table = get_risk_table(fit)
    is_past_last_time = (functional.time or 0) > add_tie_tolerance(table.last_time)
    # A count is unknown there even if the last row ends in an event.
    if functional.type == "mean_cumulative_count" and is_past_last_time:
        return ParameterEstimate(functional, False, reason="past_follow_up")
    if degenerate_estimate := estimate_special_case(fit, functional, False, method.confidence):
        return degenerate_estimate
    sums = build_hazard_sums(table, [functional], method.hazard_form, method.mean_weight)
    hazard_profile = HazardProfile(sums)
    profile = (
        TransformedRatio(hazard_profile, "survival")
        if functional.type == "survival"
        else hazard_profile
    )
    if hazard_profile.is_constant:
        return ParameterEstimate(functional, False, profile.estimate, "no_events")
    return ParameterEstimate(functional, False, profile.estimate, profile=profile)


def _estimate_quantile(
    fit: FittedSample, functional: Functional, form: HazardForm
) -> ParameterEstimate:
    if isinstance(fit, TurnbullFit):
        return _estimate_interval_censored_quantile(fit, functional)
    if len(get_risk_table(fit).times) == 0:  # without events there is no test
        unbounded_interval = (-math.inf, math.inf)
        return ParameterEstimate(
            functional, False, math.inf, "not_reached", exact_interval=unbounded_interval
        )
    profile = QuantileProfile(get_risk_table(fit), functional.probability, form)
    if profile.is_constant:
        return ParameterEstimate(functional, False, profile.estimate, "not_available")
    is_reached = math.isfinite(profile.estimate)
    return ParameterEstimate(
        functional, False, profile.estimate, None if is_reached else "not_reached", profile
    )


def _estimate_interval_censored_quantile(
    fit: TurnbullFit, functional: Functional
) -> ParameterEstimate:
    """Return the midpoint of the innermost interval containing the quantile, without limits."""
    index = find_quantile_index(fit.survival, functional.probability)
    lower, upper = float(fit.intervals.lower[index]), float(fit.intervals.upper[index])
    if math.isinf(upper):
        return ParameterEstimate(functional, False, reason="not_reached")
    return ParameterEstimate(
        functional, False, (lower + upper) / 2, "not_available", estimate_range=(lower, upper)
    )
