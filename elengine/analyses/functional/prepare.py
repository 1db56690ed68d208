"""Validation of a `functional` request against its data."""

from dataclasses import dataclass

from elengine.analyses.functional.request import Bootstrap, FunctionalAnalysis
from elengine.columns.frame import Frame
from elengine.columns.outcomes import summarize_outcome
from elengine.columns.rows import Rows
from elengine.columns.used_rows import UsedRows
from elengine.contract.results import Sample
from elengine.core.follow_up import require_continuous_follow_up
from elengine.core.samples import IntervalCensoredSample, RightCensoredSample
from elengine.families.survival.prepare import (
    find_fitted_rows,
    fit_product_limit,
    read_censored_sample,
    require_support,
    to_functional,
)
from elengine.families.survival.sampling import (
    INTERVAL_CENSORED_CONDITION,
    SANDWICH_CONDITION,
    SampleDesign,
    build_sample_design,
    reject_options,
)
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.joint import validate_joint_test
from elengine.models.estimands.single import InferenceMethod
from elengine.solvers.support_reduction import Solver


@dataclass(frozen=True)
class Inputs:
    """Validated inputs of a `functional` analysis.

    `design` and `fit` are set if and only if `censored_sample` is a `RightCensoredSample`.
    """

    spec: FunctionalAnalysis
    used_rows: UsedRows
    censored_sample: RightCensoredSample | IntervalCensoredSample
    design: SampleDesign | None
    fit: ProductLimitFit | None
    functionals: list[Functional]
    sample: Sample

    def select_fitted_sample(self) -> RightCensoredSample | IntervalCensoredSample:
        if isinstance(self.censored_sample, IntervalCensoredSample):
            return self.censored_sample
        assert self.fit is not None
        return self.censored_sample.select_rows(find_fitted_rows(self.censored_sample, self.fit))


def prepare_inputs(spec: FunctionalAnalysis, frame: Frame) -> Inputs:
    """Validate `spec` against `frame` and return the censored sample and functionals."""
    used_rows, censored_sample = read_censored_sample(
        Rows(frame, spec), spec.outcome, spec.start_time
    )
    functionals, method = list(map(to_functional, spec.parameters)), build_method(spec)
    design = fit = risk_table = None
    if isinstance(censored_sample, RightCensoredSample):
        design = build_sample_design(spec, used_rows, censored_sample, spec.is_count)
        _check_design_options(spec, design)
        censored_sample = design.sample
        fit = fit_product_limit(design, spec.start_time, functionals, method)
        risk_table = fit.risk_table
        if spec.distribution or isinstance(spec.calibration, Bootstrap):  # both need masses
            require_continuous_follow_up(risk_table)
    else:
        _check_interval_censored_options(spec)
    require_support(spec.support, [risk_table])
    if spec.null is not None:
        validate_joint_test(risk_table, functionals, method)
    return Inputs(
        spec,
        used_rows,
        censored_sample,
        design,
        fit,
        functionals,
        summarize_outcome(used_rows, censored_sample),
    )


def build_method(spec: FunctionalAnalysis) -> InferenceMethod:
    """Return the inference settings in `spec`, with a new solver."""
    solver = Solver(spec.solver)
    likelihood = "hazard_poisson" if spec.is_count else spec.likelihood
    return InferenceMethod(spec.confidence, likelihood, spec.support, spec.mean_weight, solver)


def _check_design_options(spec: FunctionalAnalysis, design: SampleDesign) -> None:
    """Reject options that treat each row as an independent observation with one event."""
    if design.units or spec.subject:
        row_options: dict[str, object] = {
            "diagnostics": spec.diagnostics is not None and "Case deletion",
            "calibration": isinstance(spec.calibration, Bootstrap) and "The bootstrap",
        }
        reject_options(row_options, "with subject, cluster, sampling_weights or a sandwich")
    if spec.is_count and spec.distribution:
        reject_options({"distribution": "A distribution"}, "for mean_cumulative_count")
    has_quantile = any(parameter.type == "quantile" for parameter in spec.parameters)
    if design.units and has_quantile and spec.likelihood == "hazard_poisson":
        reject_options({"likelihood": "A quantile by hazard_poisson"}, SANDWICH_CONDITION)


def _check_interval_censored_options(spec: FunctionalAnalysis) -> None:
    """Reject options that need risk sets, which left- and interval-censored rows do not have."""
    unsupported_options: dict[str, object] = {
        "diagnostics": spec.diagnostics is not None and "Case deletion",
        "likelihood": spec.likelihood != "distribution" and "A hazard likelihood",
        "parameters": any(parameter.type == "hazard_integral" for parameter in spec.parameters)
        and "A hazard_integral",
    }
    reject_options(unsupported_options, INTERVAL_CENSORED_CONDITION)
