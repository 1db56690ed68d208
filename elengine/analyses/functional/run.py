"""Estimation and inference for a `functional` analysis."""

import math

import numpy as np

from elengine.analyses.functional.calibration import (
    CalibrationResult,
    calibrate_by_bootstrap,
    calibrate_joint_test,
)
from elengine.analyses.functional.diagnostics import compute_diagnostics
from elengine.analyses.functional.prepare import Inputs, build_method
from elengine.analyses.functional.request import Bootstrap, FunctionalAnalysis
from elengine.analyses.functional.result import (
    FunctionalResult,
    Masses,
    ParameterResult,
    ProfileCurve,
)
from elengine.core.arrays import FloatArray
from elengine.core.progress import Progress
from elengine.core.samples import (
    CENSORED,
    COMPETING_EVENT,
    EVENT_OF_INTEREST,
    IntervalCensoredSample,
    to_cause_codes,
)
from elengine.families.survival.calibration import (
    Calibrator,
    StatisticCalibration,
    summarize_calibration,
)
from elengine.families.survival.request import OneSampleParameter, get_event_type
from elengine.families.survival.result import EventType
from elengine.families.survival.run import (
    build_count_curve,
    count_reported_events,
    get_reported_fields,
    to_optional_interval,
)
from elengine.families.survival.warnings import (
    build_follow_up_warnings,
    build_hazard_warnings,
    build_horizon_warnings,
    build_parameter_warnings,
    build_tie_warnings,
)
from elengine.inference.likelihood_ratio import LikelihoodRatio
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.distribution.support import FittedSample
from elengine.models.distribution.turnbull import TurnbullFit
from elengine.models.estimands.joint import JointTestResult, run_joint_test
from elengine.models.estimands.single import InferenceMethod, estimate_functional, get_risk_table
from elengine.models.hazard.jumps import compute_hazard_log_likelihood

# Extent of the profile beyond each confidence limit, as a fraction of that limit's distance from
# the estimate.
PROFILE_MARGIN = 0.3
EVENT_TYPES: dict[int, EventType] = {
    CENSORED: "any",
    EVENT_OF_INTEREST: "event_of_interest",
    COMPETING_EVENT: "competing",
}


def run_analysis(inputs: Inputs, progress: Progress) -> FunctionalResult:
    """Fit the distribution and compute each parameter's interval and the joint test."""
    spec, method = inputs.spec, build_method(inputs.spec)
    fit = _fit_distribution(inputs, method)
    calibrator = Calibrator(inputs.design, spec.calibration == "f")
    parameter_estimates, calibrations, horizons = [], [], []
    for functional in inputs.functionals:
        estimate, calibration = calibrator.calibrate_estimate(
            fit, functional, estimate_functional(fit, functional, method), method
        )
        parameter_estimates.append(estimate)
        calibrations.append(calibration)
        horizon = estimate.functional.time
        horizons.append(
            calibrator.find_reported_horizon([inputs.fit], functional, horizon)
            if inputs.fit
            else horizon
        )
    joint_test_result = (
        JointTestResult()
        if spec.null is None
        else run_joint_test(fit, parameter_estimates, spec.null, method)
    )
    statistic, calibration_fraction = joint_test_result.statistic, 0.0
    if isinstance(spec.calibration, Bootstrap):
        calibration_fraction = 0.9
        stage = progress.create_stage(0, calibration_fraction)
        calibration_result = calibrate_by_bootstrap(
            inputs, spec.calibration, fit, parameter_estimates, statistic, method, stage
        )
    else:
        test_calibration = (
            calibrations[0]
            if len(calibrations) == 1
            else calibrate_joint_test(inputs, calibrator, parameter_estimates, statistic, method)
        )
        calibration_result = CalibrationResult(
            [item.reference.compute_critical_value(spec.confidence) for item in calibrations],
            None
            if spec.null is None
            else test_calibration.build_test(statistic, len(calibrations)),
            summarize_calibration(calibrations),
            [],
        )
    parameters = []
    for index, critical_value in enumerate(calibration_result.critical_values):
        progress.create_stage(calibration_fraction, 1)(index / len(parameter_estimates))
        parameters.append(
            _build_parameter_result(
                spec,
                spec.parameters[index],
                fit,
                parameter_estimates[index],
                horizons[index],
                calibrations[index],
                critical_value,
            )
        )
    is_poisson = method.hazard_form == "poisson"
    return FunctionalResult(
        sample=inputs.sample,
        warnings=build_follow_up_warnings(
            [inputs.fit.full_table] if inputs.fit else [], spec.is_count
        )
        + build_horizon_warnings(inputs.functionals, horizons)
        + build_parameter_warnings(fit, inputs.functionals, parameter_estimates)
        + build_hazard_warnings(
            [inputs.fit.risk_table] if inputs.fit else [], inputs.functionals, method
        )
        + build_tie_warnings([item.interval for item in parameters if item.type == "quantile"])
        + calibration_result.warnings,
        parameters=parameters,
        test=calibration_result.test,
        likelihood=method.likelihood,
        mean_weight=spec.mean_weight
        if is_poisson and any(item.is_mean for item in inputs.functionals)
        else None,
        log_likelihood=fit.log_likelihood
        if method.likelihood == "distribution"
        else compute_hazard_log_likelihood(get_risk_table(fit), method.hazard_form),
        conditional_on=fit.conditioning_time,
        floor=fit.detection_limit,
        solver=spec.solver,
        iterations=method.solver.step_count,
        covariance=inputs.design.covariance if inputs.design else None,
        calibration=calibration_result.method,
        count_curve=build_count_curve(inputs.fit) if inputs.fit and spec.is_count else None,
        distribution=_build_masses(spec, fit, joint_test_result) if spec.distribution else None,
        diagnostics=None
        if spec.diagnostics is None
        else compute_diagnostics(inputs, parameter_estimates, method),
    )


def _fit_distribution(inputs: Inputs, method: InferenceMethod) -> FittedSample:
    if isinstance(inputs.censored_sample, IntervalCensoredSample):
        return TurnbullFit(inputs.censored_sample, method.solver)
    assert inputs.fit is not None
    return inputs.fit


def _build_parameter_result(
    spec: FunctionalAnalysis,
    parameter: OneSampleParameter,
    fit: FittedSample,
    parameter_estimate: ParameterEstimate,
    time: float | None,
    calibration: StatisticCalibration,
    critical_value: float,
) -> ParameterResult:
    is_bounded = math.isfinite(critical_value)
    limits = (
        parameter_estimate.compute_interval(critical_value * calibration.divisor)
        if is_bounded
        else (-math.inf, math.inf)
    )
    fields = get_reported_fields(parameter, time) | calibration.get_result_fields()
    if parameter_estimate.profile and limits and spec.profile and all(map(math.isfinite, limits)):
        fields["profile"] = _build_profile_curve(
            parameter_estimate.profile, limits, spec.profile.points, calibration.divisor
        )
    if parameter.type == "quantile" and math.isfinite(parameter_estimate.estimate):
        time = parameter_estimate.estimate
    return ParameterResult(
        **fields,
        estimate=parameter_estimate.estimate,
        estimate_range=to_optional_interval(parameter_estimate.estimate_range),
        interval=to_optional_interval(limits),
        reason=parameter_estimate.reason if is_bounded else "unbounded",
        critical_value=critical_value,
        support="free" if parameter_estimate.has_free_support else "observed",
        event_type=get_event_type(spec, parameter.type),
        **count_reported_events(fit, math.inf if time is None else time, spec.has_competing_risks),
        at_risk=None if time is None else round(fit.count_at_risk(time)),
        conditional_on=fit.conditioning_time,
        floor=fit.detection_limit,
    )


def _build_profile_curve(
    profile: LikelihoodRatio, limits: tuple[float, float], point_count: int, divisor: float
) -> ProfileCurve:
    def extend_limit(limit: float, bound: float) -> float:
        # Cap the margin at half the distance to `bound`, where the statistic is infinite.
        margin = min(PROFILE_MARGIN * abs(limit - profile.estimate), abs(bound - limit) / 2)
        return limit + math.copysign(margin, bound - limit)

    lower, upper = map(extend_limit, limits, profile.bounds, strict=True)
    values = np.linspace(lower, upper, point_count)
    return ProfileCurve(
        value=values, statistic=np.array(list(map(profile.compute_statistic, values))) / divisor
    )


def _build_masses(
    spec: FunctionalAnalysis, fit: FittedSample, joint_test_result: JointTestResult
) -> Masses:
    support = joint_test_result.support or fit.build_support([], free_support=False)
    # An interval's mass is reported at its right endpoint.
    masses = support.concentrate_masses(support.times)
    null_masses: FloatArray | None = None
    if joint_test_result.maximum is not None and math.isfinite(joint_test_result.statistic):
        null_masses = joint_test_result.maximum.masses
    has_mass = masses > 0 if null_masses is None else (masses > 0) | (null_masses > 0)
    event_types = None
    if spec.has_competing_risks:
        cause_codes = support.cause_codes
        if cause_codes is None:
            is_tail = support.times > (math.inf if fit.follow_up_end is None else fit.follow_up_end)
            cause_codes = to_cause_codes(~is_tail)
        event_types = [EVENT_TYPES[code] for code in cause_codes[has_mass].tolist()]
    return Masses(
        time=support.times[has_mass],
        event_type=event_types,
        mass=masses[has_mass],
        mass_under_null=None if null_masses is None else null_masses[has_mass],
    )
