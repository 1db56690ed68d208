"""Tables and plots of a transformation model's baseline and predicted curves."""

from collections.abc import Sequence

import numpy as np

from elengine.analyses.transformation_model.request import (
    SHARED_FRAILTY,
    TransformationModelAnalysis,
)
from elengine.analyses.transformation_model.result import (
    BaselineCurve,
    IncidencePrediction,
    SurvivalLimits,
    SurvivalPrediction,
    TransformationModelResult,
)
from elengine.families.survival.present import INTERVAL_CURVE_CAPTION, build_interval_series
from elengine.presentation.types import Chart, Series, Table

MAX_PLOTTED_CURVES = 12


def build_curves_table(
    name: str,
    title: str,
    curves: Sequence[BaselineCurve | SurvivalPrediction | IncidencePrediction],
    in_report: bool,
    caption: str = "",
) -> Table:
    """Return a long-format table with one row per time point of each of `curves`."""
    point_counts, columns = [len(curve.time) for curve in curves], {}
    for field, first_value in curves[0]:
        values = [getattr(curve, field) for curve in curves]
        if isinstance(first_value, np.ndarray):
            columns[field] = np.concatenate(values)
        elif isinstance(first_value, SurvivalLimits):
            for side in ("lower", "upper"):
                columns[f"{field}_{side}"] = np.concatenate([vars(item)[side] for item in values])
        elif field != "reason" and first_value is not None:
            columns[field] = np.repeat(np.array(values, object), point_counts)
    return Table(name, title, columns, caption, in_report)


def build_baseline_plot(
    spec: TransformationModelAnalysis, result: TransformationModelResult
) -> Chart:
    """Return the strata's baseline curves, each beside any constrained one."""
    curves, constrained_fit = result.baseline, result.constrained_fit
    start_time = min(float(curve.time.min(initial=0)) for curve in curves)
    max_stratum_count, series = MAX_PLOTTED_CURVES // (2 if constrained_fit else 1), []
    for index, curve in enumerate(curves[:max_stratum_count]):
        if constrained_fit is None:
            series.append(_build_series(curve.stratum or "All", curve, start_time))
            continue
        for label, variant in (("free", curve), ("constrained", constrained_fit.baseline[index])):
            label = f"{curve.stratum}, {label}" if curve.stratum else label.capitalize()
            series.append(_build_series(label, variant, start_time))
    caption = "Fitted survival for a patient with the mean of every covariate"
    caption += ", in a cluster of frailty 1." if spec.model == SHARED_FRAILTY else "."
    caption += f" {INTERVAL_CURVE_CAPTION}" * result.interval_censored
    if len(curves) > max_stratum_count:
        caption += f" The first {max_stratum_count} of {len(curves):,} strata are drawn."
    return Chart("Baseline survival", "Time", "Survival", series, y_range=(0, 1), caption=caption)


def _build_series(label: str, curve: BaselineCurve, start_time: float) -> Series:
    if curve.after is not None:
        return build_interval_series(label, curve.after, curve.time, curve.survival)
    return Series(label, np.r_[start_time, curve.time], np.r_[1, curve.survival], "steps")
