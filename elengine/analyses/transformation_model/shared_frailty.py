"""Estimation and inference for the model `shared_gamma_frailty`."""

import numpy as np

from elengine.analyses.transformation_model.curves import build_baseline_curves
from elengine.analyses.transformation_model.prepare import Inputs
from elengine.analyses.transformation_model.result import (
    FrailtyTest,
    ModelParameter,
    TransformationModelResult,
)
from elengine.analyses.transformation_model.warnings import build_warnings
from elengine.columns.clusters import order_by_first_appearance
from elengine.contract.methods import CovarianceMethod
from elengine.contract.results import Interval
from elengine.core.arrays import FloatArray
from elengine.core.errors import NotEstimable
from elengine.core.progress import Progress
from elengine.families.regression.result import (
    ClusterFrailties,
    RegressionCoefficient,
    RegressionDiagnostics,
    RegressionTests,
)
from elengine.families.regression.run import compute_effect_ratio, get_infinite_coefficient_names
from elengine.families.regression.terms import WaldInference
from elengine.inference.chi_square import compute_critical_value, compute_p_value
from elengine.inference.reference_distribution import ReferenceDistribution
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.fitting import ModelSpecification, fit_survival_model
from elengine.models.transformation.frailty_likelihood import ClusteredRiskSets
from elengine.models.transformation.shared_frailty import (
    MAX_VARIANCE,
    FrailtyProfile,
    SharedFrailtyFit,
)


def run_shared_frailty(inputs: Inputs, progress: Progress) -> TransformationModelResult:
    """Fit the model from Cox's estimate, and return its Wald inference and frailties."""
    spec, data, names = inputs.spec, inputs.survival_data, inputs.coefficient_names
    cox_fit = fit_survival_model(data, ModelSpecification(efron=False))
    if infinite_names := get_infinite_coefficient_names(cox_fit.regression, names):
        raise NotEstimable(
            f"The estimate of {', '.join(infinite_names)} is infinite, as when a level has no "
            "events, so no frailty can be estimated; merge or remove these terms."
        )
    cox, clusters = cox_fit.objective, inputs.used_rows.clusters
    assert isinstance(cox, PartialLikelihood)
    assert clusters
    cluster_codes = clusters.codes[data.risk_sets.sample_indices]
    profile = FrailtyProfile(
        ClusteredRiskSets(data.risk_sets, cluster_codes, len(clusters.levels)), cox, progress
    )
    fixed_variance = None if spec.model_parameter == "estimate" else spec.model_parameter
    fit = profile.fit_model(fixed_variance)
    coefficients = fit.likelihood.coefficients
    transform = cox_fit.regression.transform
    references = list(map(ReferenceDistribution, fit.compute_df(transform.contrasts).tolist()))
    inference = WaldInference(
        coefficients,
        transform,
        RegressionCalibration(fit.covariance, references if spec.calibration == "f" else ()),
        {name: index for index, name in enumerate(names)},
    )
    interval = frailty_test = None
    if fixed_variance is None:
        critical_value = compute_critical_value(spec.confidence)
        interval = Interval.from_limits(profile.find_variance_limits(fit, critical_value))
        statistic = max(2 * (fit.log_likelihood - cox.value), 0.0)
        frailty_test = FrailtyTest(statistic=statistic, p_value=compute_p_value(statistic, 1) / 2)
    at_boundary = fixed_variance is None and fit.variance in (0, MAX_VARIANCE)
    null_values = spec.null or dict.fromkeys(names, 0.0)
    log_hazards = fit.likelihood.cox.log_baseline + data.covariate_means @ coefficients
    return TransformationModelResult(
        sample=inputs.sample,
        warnings=build_warnings(inputs, len(names) + (fixed_variance is None), at_boundary),
        converged=True,
        infinite_coefficients=[],
        coefficients=_build_coefficients(inference, spec.confidence),
        reference_levels=inputs.reference_levels,
        covariance=CovarianceMethod(type="model_based", df=None),
        null=null_values,
        tests=RegressionTests(wald=inference.run_test(null_values), empirical_likelihood=None),
        term_tests=inference.run_term_tests(inputs.terms),
        spline_curves=inference.build_spline_curves(inputs.terms, spec.confidence),
        diagnostics=spec.diagnostics and _build_diagnostics(inputs, fit),
        log_likelihood=fit.log_likelihood,
        model_parameter=ModelParameter(
            estimate=fit.variance,
            std_error=fit.variance_std_error,
            at_boundary=at_boundary,
            interval=interval,
        ),
        frailty_test=frailty_test,
        baseline=build_baseline_curves(inputs, np.exp(-np.exp(log_hazards))),
    )


def _build_coefficients(inference: WaldInference, confidence: float) -> list[RegressionCoefficient]:
    estimates: FloatArray = inference.transform.transform_parameters(inference.parameters)
    std_errors = inference.transform.compute_std_errors(inference.calibration.variance)
    records = []
    for name, index in inference.indices.items():
        estimate, test = estimates[index], inference.run_test({name: 0.0})
        reference = inference.calibration.get_reference("wald", [index])
        margin = std_errors[index] * reference.compute_critical_value(confidence) ** 0.5
        interval = Interval(lower=estimate - margin, upper=estimate + margin)
        records.append(
            RegressionCoefficient(
                name=name,
                estimate=estimate,
                std_error=std_errors[index],
                robust_std_error=None,
                interval=interval,
                statistic=test.statistic,
                p_value=test.p_value,
                df=test.denominator_df,
                ratio=compute_effect_ratio("conditional_hazard_ratio", estimate, interval),
            )
        )
    return records


def _build_diagnostics(inputs: Inputs, fit: SharedFrailtyFit) -> RegressionDiagnostics:
    """Return each cluster's frailty, in order of first appearance."""
    clusters = inputs.used_rows.clusters
    assert clusters
    order = order_by_first_appearance(clusters.codes)
    return RegressionDiagnostics(
        parameters=inputs.coefficient_names,
        clusters=ClusterFrailties(
            cluster=[clusters.levels[code] for code in order.tolist()],
            frailty=np.exp(fit.likelihood.log_frailties[order]),
        ),
    )
