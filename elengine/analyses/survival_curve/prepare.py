"""Validation of a `survival_curve` request against its data."""

from dataclasses import dataclass

from elengine.analyses.survival_curve.request import SurvivalCurveAnalysis
from elengine.columns.frame import Frame
from elengine.columns.outcomes import summarize_outcome
from elengine.columns.rows import Rows
from elengine.contract.results import Sample
from elengine.core.samples import IntervalCensoredSample, RightCensoredSample
from elengine.families.survival.prepare import read_censored_sample, require_support
from elengine.families.survival.sampling import (
    INTERVAL_CENSORED_CONDITION,
    SANDWICH_CONDITION,
    SampleDesign,
    build_sample_design,
    reject_options,
)
from elengine.models.distribution.product_limit import ProductLimitFit


@dataclass(frozen=True)
class Inputs:
    """Validated inputs of a `survival_curve` analysis."""

    spec: SurvivalCurveAnalysis
    survival_data: ProductLimitFit | IntervalCensoredSample
    sample: Sample
    design: SampleDesign | None = None


def prepare_inputs(spec: SurvivalCurveAnalysis, frame: Frame) -> Inputs:
    """Validate `spec`, and return a Kaplan–Meier fit or an interval-censored sample."""
    used_rows, censored_sample = read_censored_sample(
        Rows(frame, spec), spec.outcome, spec.start_time
    )
    sample = summarize_outcome(used_rows, censored_sample)
    if isinstance(censored_sample, RightCensoredSample):
        design = build_sample_design(spec, used_rows, censored_sample)
        reject_options({"band": design.units and spec.band and "A band"}, SANDWICH_CONDITION)
        table, influence = design.build_table()
        fit = ProductLimitFit(table, spec.start_time, influence=influence)
        require_support(spec.support, [fit.risk_table])
        return Inputs(spec, fit, sample, design)
    require_support(spec.support, [None])
    unsupported_options: dict[str, object] = {
        "band": spec.band and "A band",
        "mean_residual_life": spec.mean_residual_life and "The mean residual life",
    }
    reject_options(unsupported_options, INTERVAL_CENSORED_CONDITION)
    return Inputs(spec, censored_sample, sample)
