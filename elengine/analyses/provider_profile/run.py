"""Estimation and inference for a `provider_profile` analysis."""

import math

import numpy as np

from elengine.analyses.provider_profile.diagnostics import build_diagnostics
from elengine.analyses.provider_profile.fitting import fit_profile
from elengine.analyses.provider_profile.prepare import Inputs
from elengine.analyses.provider_profile.result import (
    Flag,
    FunnelCurve,
    ProviderProfileResult,
    ProviderResult,
)
from elengine.contract.results import AnalysisWarning, Interval
from elengine.contract.warning_codes import WarningCode
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.families.regression.result import RatioCoefficient
from elengine.families.regression.run import build_coefficient_records
from elengine.families.regression.warnings import build_few_events_warnings
from elengine.inference.profiles import RegressionFit
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.models.providers import counts
from elengine.models.providers.flags import MIN_EXPECTED_EVENTS, MIN_PROVIDERS, ProviderTests

FLAGS_BY_DIRECTION: dict[int, Flag] = {1: "high", -1: "low", 0: "none"}
FUNNEL_LEVEL, FUNNEL_POINT_COUNT = 0.05, 100
FEW_PROVIDERS_THRESHOLD, LARGE_OVERDISPERSION_THRESHOLD = 20, 0.05


@np.errstate(all="ignore")  # trial points overflow; non-finite values are rejected or null
def run_analysis(inputs: Inputs, progress: Progress) -> ProviderProfileResult:
    """Compare each provider's events with those expected, and flag the outliers."""
    spec = inputs.spec
    fit = fit_profile(spec, inputs.patients, inputs.stratified_data, inputs.coefficient_names)
    progress(0.2)
    return ProviderProfileResult(
        sample=inputs.sample,
        warnings=_build_warnings(inputs, fit.tests),
        coefficients=_build_coefficients(inputs, fit.regression) if fit.regression else [],
        reference_levels=inputs.reference_levels,
        overdispersion=fit.tests.overdispersion,
        p_value_threshold=fit.tests.p_value_threshold,
        providers=_build_providers(inputs, fit.tests),
        funnel=_build_funnel(fit.tests),
        diagnostics=spec.diagnostics
        and build_diagnostics(inputs, fit, progress.create_stage(0.2, 1)),
    )


def _build_coefficients(inputs: Inputs, regression: RegressionFit) -> list[RatioCoefficient]:
    return [
        *build_coefficient_records(
            regression,
            RegressionCalibration(regression.variance),
            dict.fromkeys(inputs.coefficient_names, "hazard_ratio"),
            "wald",
            None,
            inputs.spec.confidence,
            NULL_PROGRESS,
        )
    ]


def _build_providers(inputs: Inputs, tests: ProviderTests) -> list[ProviderResult]:
    spec, is_tested = inputs.spec, tests.expected > 0
    divisors = np.where(is_tested, tests.expected, 1.0)
    compute_limits = {
        "exact": counts.compute_exact_limits,
        "likelihood_ratio": counts.compute_likelihood_ratio_limits,
    }[spec.interval]
    limits = (np.stack(compute_limits(tests.observed, spec.confidence)) / divisors).T.tolist()
    funnel_limits = np.column_stack(
        counts.compute_funnel_limits(divisors, tests.overdispersion, tests.p_value_threshold)
    ).tolist()
    sizes, records = np.bincount(inputs.patients.provider_codes).tolist(), []
    for index, name in enumerate(inputs.provider_names):
        observed, expected = int(tests.observed[index]), float(tests.expected[index])
        fields = {"provider": name, "size": sizes[index], "observed": observed}
        if not is_tested[index]:
            records.append(ProviderResult(**fields, expected=0.0, reason="not_available"))
            continue
        records.append(
            ProviderResult(
                **fields,
                expected=expected,
                ratio=observed / expected,
                interval=Interval.from_limits(limits[index]),
                z_score=tests.z_scores[index],
                p_value=tests.p_values[index],
                adjusted_p_value=tests.adjusted_p_values[index],
                flag=FLAGS_BY_DIRECTION[int(tests.directions[index])],
                funnel_limits=Interval.from_limits(funnel_limits[index]),
            )
        )
    return records


def _build_funnel(tests: ProviderTests) -> list[FunnelCurve]:
    # The ends are rounded outward to powers of 2, so that they reveal no withheld provider's count.
    exponents = np.log2(tests.expected[tests.expected > 0])
    grid = np.exp2(
        np.linspace(
            math.floor(exponents.min()), math.floor(exponents.max()) + 1, FUNNEL_POINT_COUNT
        )
    )
    curves = []
    for level in (FUNNEL_LEVEL, tests.p_value_threshold):
        lower, upper = counts.compute_funnel_limits(grid, tests.overdispersion, level)
        curves.append(FunnelCurve(level=level, expected=grid, lower=lower, upper=upper))
    return curves


def _build_warnings(inputs: Inputs, tests: ProviderTests) -> list[AnalysisWarning]:
    warnings = build_few_events_warnings(float(tests.observed.sum()), len(inputs.coefficient_names))
    if not isinstance(inputs.spec.overdispersion, str):
        return warnings
    provider_count = int((tests.expected >= MIN_EXPECTED_EVENTS).sum())
    if provider_count < FEW_PROVIDERS_THRESHOLD:
        consequence = (
            "cannot be estimated, and the flags allow for chance alone"
            if provider_count < MIN_PROVIDERS
            else "is poorly estimated, and a true outlier may be missed"
        )
        message = (
            f"Fewer than {FEW_PROVIDERS_THRESHOLD} providers ({provider_count}) expect at least "
            f"{MIN_EXPECTED_EVENTS:g} events, so the ordinary variation between providers "
            f"{consequence}."
        )
        warnings.append(AnalysisWarning(code=WarningCode.FEW_PROVIDERS, message=message))
    if tests.overdispersion > LARGE_OVERDISPERSION_THRESHOLD:
        message = (
            "The providers differ much more than chance and case mix explain, so the limits are "
            "wide. Look for a missing risk factor, or for differences in how events are recorded."
        )
        warnings.append(AnalysisWarning(code=WarningCode.LARGE_OVERDISPERSION, message=message))
    return warnings
