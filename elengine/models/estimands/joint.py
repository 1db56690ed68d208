"""The test of one or several parameters of a sample together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidSpecification
from elengine.core.risk import RiskTable
from elengine.core.ties import add_tie_tolerance
from elengine.inference.likelihood_ratio import to_cumulative_hazard, to_survival
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.profile import (
    DistributionProfile,
    compute_likelihood_ratio,
    maximize_under_joint_null,
    require_independent,
)
from elengine.models.distribution.support import FittedSample, Support
from elengine.models.estimands.single import InferenceMethod, get_risk_table, to_mass_functional
from elengine.models.hazard.parameters import build_hazard_sums
from elengine.solvers.support_reduction import MassSolution


@dataclass(frozen=True)
class JointTestResult:
    """A test's W, which is NaN if there is no test. A test on the masses also has its maximum."""

    statistic: float = math.nan
    support: Support | None = None
    maximum: MassSolution | None = None


def run_joint_test(
    fit: FittedSample,
    estimates: Sequence[ParameterEstimate],
    null: Sequence[float],
    method: InferenceMethod,
) -> JointTestResult:
    """Test that the parameters of `estimates` jointly equal `null`."""
    profiles = [estimate.profile for estimate in estimates if estimate.profile]
    if len(profiles) < len(estimates):
        return JointTestResult()
    if len(profiles) == 1:
        if not isinstance(profile := profiles[0], DistributionProfile):
            return JointTestResult(profile.compute_statistic(null[0]))
        maximum = profile.maximize_under_null(null[0])
        return JointTestResult(
            compute_likelihood_ratio(profile.support, maximum), profile.support, maximum
        )
    functionals = [estimate.functional for estimate in estimates]
    if uses_hazard_test(functionals, method):
        sums = build_hazard_sums(
            get_risk_table(fit), functionals, method.hazard_form, method.mean_weight
        )
        require_independent(sums.weights)
        return JointTestResult(sums.compute_statistic(compute_hazard_targets(functionals, null)))
    support, values = compute_mass_values(fit, estimates)
    if np.ptp(values, axis=1).min() == 0:  # g varies on free support, but not on the observed one
        return JointTestResult()
    maximum = maximize_under_joint_null(
        support, values, compute_mass_targets(functionals, null), method.solver
    )
    return JointTestResult(compute_likelihood_ratio(support, maximum), support, maximum)


def validate_joint_test(
    table: RiskTable | None, functionals: Sequence[Functional], method: InferenceMethod
) -> None:
    """Raise `InvalidSpecification` if no single likelihood ratio can test `functionals`."""
    if len(functionals) > 1 and (
        incompatibility := _describe_incompatibility(table, functionals, method)
    ):
        message = f"{incompatibility}; remove null, or test that parameter alone."
        raise InvalidSpecification.from_message(message, pointer="/null")


def uses_hazard_test(functionals: Sequence[Functional], method: InferenceMethod) -> bool:
    """Return whether the joint test of `functionals` constrains hazard jumps, not masses.

    Survival and the cumulative hazard have both forms, so they follow the other parameters.
    """
    if method.hazard_form == "binomial" and any(functional.is_mean for functional in functionals):
        return False
    return any(map(method.uses_hazards, functionals))


def compute_mass_values(
    fit: FittedSample, estimates: Sequence[ParameterEstimate]
) -> tuple[Support, FloatArray]:
    """Return the support, free only if every parameter's is, and each parameter's g on it."""
    functionals = [to_mass_functional(estimate.functional) for estimate in estimates]
    support = fit.build_support(
        functionals, all(estimate.has_free_support for estimate in estimates)
    )
    return support, np.array([support.compute_values(functional) for functional in functionals])


def compute_mass_targets(functionals: Sequence[Functional], null: Sequence[float]) -> FloatArray:
    """Return `null` with each cumulative hazard converted to survival."""
    pairs = zip(functionals, null, strict=True)
    return np.array(
        [to_survival(x) if functional.type == "cumulative_hazard" else x for functional, x in pairs]
    )


def compute_hazard_targets(functionals: Sequence[Functional], null: Sequence[float]) -> FloatArray:
    """Return `null` with each survival converted to a cumulative hazard."""
    pairs = zip(functionals, null, strict=True)
    return np.array(
        [to_cumulative_hazard(x) if functional.type == "survival" else x for functional, x in pairs]
    )


def _describe_incompatibility(
    table: RiskTable | None, functionals: Sequence[Functional], method: InferenceMethod
) -> str:
    """Return why `functionals` cannot be tested jointly, or an empty string if they can."""
    types = {functional.type for functional in functionals}
    if "quantile" in types:
        return "A quantile cannot join a joint test"
    if len({functional.is_incidence for functional in functionals}) > 1:
        return "A parameter of event-free time cannot join a test of the cumulative incidence"
    if method.hazard_form == "poisson":
        return ""
    if "hazard_integral" in types and any(functional.is_mean for functional in functionals):
        return "A hazard_integral joins a mean in a test only under hazard_poisson"
    if table is None or table.ends_censored:
        return ""
    is_hazard_test = uses_hazard_test(functionals, method)
    for functional in functionals:
        is_past_last_time = (
            functional.time is not None and add_tie_tolerance(functional.time) >= table.last_time
        )
        is_binomial_survival = (
            functional.type == "survival" and method.likelihood == "hazard_binomial"
        )
        changes_likelihood = (
            not functional.is_mean and method.uses_hazards(functional) != is_hazard_test
        )
        if is_past_last_time and (is_binomial_survival or changes_likelihood):
            return f"With no subject left alive, {functional.type} cannot join this joint test"
    return ""
