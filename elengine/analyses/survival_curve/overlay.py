"""The numbers at risk under the overlaid curves of subgroups."""

from collections.abc import Sequence

from elengine.analyses.survival_curve.prepare import prepare_inputs
from elengine.analyses.survival_curve.request import SurvivalCurveAnalysis
from elengine.columns.frame import Frame
from elengine.contract.results import NumbersAtRisk
from elengine.families.survival.run import build_follow_up, compute_time_ticks
from elengine.models.distribution.product_limit import ProductLimitFit


def count_at_shared_times(
    spec: SurvivalCurveAnalysis, frames: Sequence[Frame]
) -> list[NumbersAtRisk]:
    """Return each frame's numbers at risk at the same times; none under interval censoring."""
    samples = [prepare_inputs(spec, frame).survival_data for frame in frames]
    fits = [sample for sample in samples if isinstance(sample, ProductLimitFit)]
    if len(fits) < len(samples):
        return []
    ticks = compute_time_ticks(fits)
    return [NumbersAtRisk(time=ticks, count=build_follow_up(fit, ticks).at_risk) for fit in fits]
