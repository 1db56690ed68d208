"""Sentences that the one-sample, survival curve and group comparison reports share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from elengine.contract.methods import CovarianceMethod
from elengine.contract.results import Reason
from elengine.contract.wire import Record, Request
from elengine.core.arrays import FloatArray
from elengine.families.survival.request import SurvivalAnalysis, get_event_type
from elengine.families.survival.result import (
    CalibratedEstimate,
    CountCurve,
    FollowUp,
    IncidenceCurve,
    SurvivalCurve,
)
from elengine.presentation.formatting import (
    REASON_DESCRIPTIONS,
    format_estimate,
    format_number,
    format_parameter_label,
    format_percent,
)
from elengine.presentation.methods import describe_covariance
from elengine.presentation.types import AtRiskCounts, Chart, Estimate, Series, Table

INTERVAL_CURVE_CAPTION = (
    "Where a curve slopes, the data show how far it falls but not when within that stretch."
)
FREE_SUPPORT_DESCRIPTION = (
    "Intervals allow for events at times when none happened to be seen (free support)."
)
COUNT_TABLE_TITLE = "The mean cumulative count"
COUNT_DESCRIPTION = (
    "The mean cumulative count sums the rate of events among the subjects at risk. Intervals and "
    "tests come from the Poisson empirical likelihood ratio of that rate."
)


def format_estimate_label(fields: Mapping[str, Any]) -> str:
    """Return the label of a parameter, given the `fields` that its result reports."""
    prefix = "event-free " * (fields.get("event_type") == "any")
    if (probability := fields.get("probability")) is None:
        return prefix + format_parameter_label(fields)
    return prefix + ("median" if probability == 0.5 else f"{format_percent(probability)} quantile")


def get_label_fields(spec: SurvivalAnalysis, parameter: Request) -> dict[str, Any]:
    """Return the fields of the requested `parameter`, with its `event_type`."""
    fields = vars(parameter)
    return fields | {"event_type": get_event_type(spec, fields["type"])}


def add_data_horizon(estimate: Estimate, request: Request, horizon: float | None) -> Estimate:
    """Return `estimate` with the reported `horizon`, unless `request` set that itself."""
    is_requested = getattr(request, "horizon", None) is not None
    return estimate if is_requested else replace(estimate, data_horizon=horizon)


def describe_estimate(estimate: Estimate, reason: Reason | None, confidence: float) -> str:
    """Return a sentence such as "The median is 310 (95% confidence interval 284 to 361)."."""
    subject = f"The {estimate.label}"
    has_no_limits = estimate.lower is None and estimate.upper is None
    if estimate.value is None:
        limits_by_side = {"at least": estimate.lower, "at most": estimate.upper}
        limits = " and ".join(
            f"{side} {format_number(limit)}"
            for side, limit in limits_by_side.items()
            if limit is not None
        )
        bound_sentence = (
            ""
            if has_no_limits
            else f" With {format_percent(confidence)} confidence it is {limits}."
        )
        return (
            f"{subject} is unknown: "
            f"{REASON_DESCRIPTIONS[reason or 'not_available']}.{bound_sentence}"
        )
    suffix = ""
    if reason == "not_available":
        suffix = "; it has no interval"
    elif reason:
        suffix = f"; {REASON_DESCRIPTIONS[reason]}" + ", so it has no interval" * has_no_limits
    return f"{subject} is {format_estimate(estimate, confidence)}{suffix}."


def describe_conditioning(time: float) -> str:
    return f"These figures are for subjects who reached time {time:g}."


def build_calibration_cells(
    record: CalibratedEstimate, records: Sequence[CalibratedEstimate]
) -> dict[str, Any]:
    """Return the calibration cells of `record`, in the columns that any of `records` fills."""
    return {
        name: getattr(record, name)
        for name in CalibratedEstimate.model_fields
        if any(getattr(other, name) is not None for other in records)
    }


def describe_design(
    covariance: CovarianceMethod | None, records: Sequence[CalibratedEstimate]
) -> Iterator[str]:
    """Describe a sandwich `covariance`, and the design effects of `records`."""
    if covariance is None or covariance.type == "model_based":
        return
    yield describe_covariance(covariance, "model_based")
    effects = sorted(record.design_effect for record in records if record.design_effect)
    limits = dict.fromkeys(format_number(effect, 3) for effect in effects[:1] + effects[-1:])
    suffix = f"; here it is {' to '.join(limits)}" if limits else ""
    yield (
        "Each likelihood ratio is divided by its design effect, the ratio of that variance to the "
        f"variance for independent rows{suffix}."
    )


def describe_count(has_competing_risks: bool) -> str:
    """Return the method of the mean cumulative count."""
    return COUNT_DESCRIPTION + has_competing_risks * (
        " Each rate is multiplied by the share who have had no competing event, after which none "
        "can recur (Ghosh and Lin 2000)."
    )


def build_count_plot(curves: Mapping[str, CountCurve]) -> Chart:
    series = []
    for label, curve in curves.items():
        values, margins = np.append(0.0, curve.estimate), np.append(0.0, curve.std_error)
        times = np.append(curve.time.min(initial=0.0), curve.time)
        series.append(Series(label, times, values, "steps", values - margins, values + margins))
    return Chart(
        "Events over time",
        "Time",
        "Mean number of events for each subject",
        series,
        caption="Shading shows one standard error on each side.",
    )


def build_curve_table(name: str, title: str, curve: Record) -> Table:
    """Return the non-null columns of `curve`, as a table that the report omits."""
    columns = {column: values for column, values in curve if values is not None}
    return Table(name, title, columns, in_report=False)


def build_step_series(
    label: str, curve: SurvivalCurve | IncidenceCurve, values: FloatArray, follow_up: FollowUp
) -> Series:
    """Return a step series of `values`, at the start and at each time of `curve`, to the end.

    The confidence limits begin at the first event.
    """

    def pad_values(first_value: float, values: FloatArray) -> FloatArray:
        values = np.append(first_value, values)
        return np.append(values, values[-1])

    times = np.concatenate([[follow_up.start], curve.time, [follow_up.end]])
    lower, upper = (
        None if limits is None else pad_values(np.nan, limits)
        for limits in (curve.lower, curve.upper)
    )
    values = np.append(values, values[-1])
    return Series(label, times, values, "steps", lower, upper, follow_up.censoring_times)


def build_interval_series(
    label: str, after: FloatArray, time: FloatArray, survival: FloatArray
) -> Series:
    """Return a curve that falls linearly to `survival` over each stretch (`after`, `time`]."""
    times = np.append(after.min(initial=0.0), np.column_stack([after, time]))
    is_finite = np.isfinite(times)
    return Series(label, times[is_finite], np.append(1.0, survival).repeat(2)[:-1][is_finite])


def build_interval_censored_plot(series: list[Series]) -> Chart:
    """Return the chart of `series`, which starts with those of `build_interval_series`."""
    return Chart(
        "Survival over time",
        "Time",
        "Share still free of the event",
        series,
        y_range=(0.0, 1.0),
        caption=INTERVAL_CURVE_CAPTION,
    )


def build_at_risk_counts(follow_ups: Mapping[str, FollowUp]) -> AtRiskCounts:
    """Return one labelled row of numbers for each of `follow_ups`, which share their ticks."""
    counts = {label: follow_up.at_risk.astype(float) for label, follow_up in follow_ups.items()}
    return AtRiskCounts(next(iter(follow_ups.values())).ticks, counts)


def build_survival_plot(
    curves: Mapping[str, tuple[SurvivalCurve, FollowUp]],
    confidence: float,
    extra_series: Sequence[Series] = (),
) -> Chart:
    follow_ups = {label: follow_up for label, (_, follow_up) in curves.items()}
    is_event_free = next(iter(curves.values()))[0].competing_events is not None
    series = [
        build_step_series(label, curve, np.append(1.0, curve.survival), follow_up)
        for label, (curve, follow_up) in curves.items()
    ]
    return Chart(
        "Event-free survival over time" if is_event_free else "Survival over time",
        "Time",
        f"Share still free of {'either' if is_event_free else 'the'} event",
        [*series, *extra_series],
        y_range=(0.0, 1.0),
        at_risk=build_at_risk_counts(follow_ups),
        caption=f"Shading shows pointwise {format_percent(confidence)} confidence limits. Each "
        "tick on a curve marks a time at which someone's follow-up ended without the event.",
    )
