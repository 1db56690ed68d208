"""Findings, tables and plots for a `survival_curve` result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from elengine.analyses.survival_curve.request import SurvivalCurveAnalysis
from elengine.analyses.survival_curve.result import (
    INCIDENCE_NAMES,
    CurveEstimate,
    SurvivalCurveResult,
)
from elengine.families.survival.present import (
    add_data_horizon,
    build_calibration_cells,
    build_curve_table,
    build_interval_censored_plot,
    build_interval_series,
    build_survival_plot,
    describe_conditioning,
    describe_design,
    describe_estimate,
    format_estimate_label,
)
from elengine.families.survival.present_incidence import (
    INCIDENCE_DESCRIPTION,
    NO_EVENTS_DESCRIPTION,
    build_incidence_plot,
)
from elengine.presentation.formatting import (
    build_limit_cells,
    format_number,
    format_percent,
    to_estimate,
)
from elengine.presentation.labels import append_time_unit
from elengine.presentation.methods import describe_calibration
from elengine.presentation.samples import get_count_noun
from elengine.presentation.types import (
    Chart,
    Estimate,
    Presentation,
    Series,
    Table,
    build_records_table,
)

BAND_DESCRIPTIONS = {
    "hall_wellner": "of the Hall–Wellner type (Hollander, McKeague and Yang 1997)",
    "equal_precision": "of equal precision (Nair 1984)",
}
# Limits the summaries in the findings; the tables list all of them.
MAX_FINDINGS = 10
INCIDENCE_LABELS = ("Event of interest", "Competing event")


def list_estimates(spec: SurvivalCurveAnalysis, result: SurvivalCurveResult) -> list[Estimate]:
    """Return one `Estimate` per requested quantile, time and mean residual life."""
    estimates = [
        to_estimate(label, summary.estimate, summary.interval)
        for label, summary in _list_labeled_summaries(result)
    ]
    pairs = zip(spec.mean_residual_life, result.mean_residual_life, strict=True)
    for index, (request, summary) in enumerate(pairs, len(result.quantiles) + len(result.times)):
        estimates[index] = add_data_horizon(estimates[index], request, summary.horizon)
    return estimates


def present_result(spec: SurvivalCurveAnalysis, result: SurvivalCurveResult) -> Presentation:
    """Return the findings, tables, plots and method description for `result`."""
    return Presentation(
        title="Cumulative incidence" if result.incidence_curve else "Survival curve",
        findings=list(_describe_findings(spec, result)),
        tables=list(_build_tables(spec, result)),
        plots=[*_build_incidence_plots(spec, result), _build_survival_plot(spec, result)],
        method=list(_describe_method(result)),
    )


def _list_labeled_summaries(result: SurvivalCurveResult) -> list[tuple[str, CurveEstimate]]:
    """Return the quantiles, survivals and residual lives, and then the incidences."""
    summaries: list[tuple[dict[str, Any], CurveEstimate]] = [
        *((vars(summary), summary) for summary in result.quantiles),
        *(({"type": "survival", "at": summary.time}, summary) for summary in result.times),
        *(
            ({"type": "mean_residual_life", **vars(summary)}, summary)
            for summary in result.mean_residual_life
        ),
    ]
    event_type = "any" if result.incidence_curve else None
    return [
        (format_estimate_label(fields | {"event_type": event_type}), summary)
        for fields, summary in summaries
    ] + _list_labeled_incidences(result)


def _list_labeled_incidences(result: SurvivalCurveResult) -> list[tuple[str, CurveEstimate]]:
    return [
        (format_estimate_label({"type": name, "at": summary.time}), getattr(summary, name))
        for summary in result.times
        for name in INCIDENCE_NAMES
        if result.incidence_curve
    ]


def _describe_findings(spec: SurvivalCurveAnalysis, result: SurvivalCurveResult) -> Iterator[str]:
    sample, follow_up = result.sample, result.median_follow_up
    follow_up_clause = (
        ""
        if follow_up is None
        else f", and the median follow-up is {append_time_unit(format_number(follow_up))}"
    )
    noun = get_count_noun(spec)
    counts = f"{sample.events:,} of {sample.size:,} {noun}"
    if sample.competing_events is not None:
        counts += f" and a competing event in {sample.competing_events:,}"
    yield f"The event was seen in {counts}{follow_up_clause}."
    if result.conditional_on is not None:
        yield describe_conditioning(result.conditional_on)
    summaries = dict(_list_labeled_incidences(result) + _list_labeled_summaries(result))
    for label, summary in list(summaries.items())[:MAX_FINDINGS]:
        estimate = to_estimate(label, summary.estimate, summary.interval)
        yield describe_estimate(estimate, summary.reason, spec.confidence)


def _build_tables(spec: SurvivalCurveAnalysis, result: SurvivalCurveResult) -> Iterator[Table]:
    yield from _build_incidence_tables(result)
    prefix = "event-free " * spec.has_competing_risks
    if result.times:
        title = f"{prefix}survival at chosen times".capitalize()
        yield _build_summary_table("times", title, result.times, "survival")
    if result.quantiles:
        title = f"Quantiles of the {'event-free time' if prefix else 'time to the event'}"
        yield _build_summary_table("quantiles", title, result.quantiles)
    if result.mean_residual_life:
        yield _build_summary_table(
            "mean_residual_life",
            f"{prefix}mean residual life".capitalize(),
            result.mean_residual_life,
        )
    yield build_curve_table("curve", f"The {prefix}survival curve", result.curve)
    if band := result.band:
        columns = {"time": band.time, "lower": band.lower, "upper": band.upper}
        title = f"The simultaneous {format_percent(spec.confidence)} {prefix}band"
        yield Table("band", title, columns, in_report=False)


def _build_incidence_tables(result: SurvivalCurveResult) -> Iterator[Table]:
    curves = (result.incidence_curve, result.competing_incidence_curve)
    curve_names = ("incidence_curve", "competing_incidence_curve")
    for name, curve_name, curve, label in zip(
        INCIDENCE_NAMES, curve_names, curves, INCIDENCE_LABELS, strict=True
    ):
        if curve is None:
            continue
        title = f"{label}: cumulative incidence"
        if result.times:
            summaries = [getattr(summary, name) for summary in result.times]
            table = _build_summary_table(name, f"{title} at chosen times", summaries)
            times = [summary.time for summary in result.times]
            yield replace(table, columns={"time": times, **table.columns})
        yield build_curve_table(curve_name, f"{title} curve", curve)


def _build_incidence_plots(spec: SurvivalCurveAnalysis, result: SurvivalCurveResult) -> list[Chart]:
    if not (result.incidence_curve and result.competing_incidence_curve and result.follow_up):
        return []
    curves = {
        INCIDENCE_LABELS[0]: (result.incidence_curve, result.follow_up),
        INCIDENCE_LABELS[1]: (result.competing_incidence_curve, result.follow_up),
    }
    return [build_incidence_plot(curves, {"All": result.follow_up}, spec.confidence)]


def _build_summary_table(
    name: str, title: str, summaries: Sequence[CurveEstimate], estimate_column: str = "estimate"
) -> Table:
    omitted_fields = {*CurveEstimate.model_fields, *INCIDENCE_NAMES}
    if getattr(summaries[0], "competing_events", None) is None:
        omitted_fields.add("competing_events")
    rows = [
        summary.model_dump(exclude=omitted_fields)
        | {
            estimate_column: summary.estimate,
            **build_limit_cells(summary.interval),
            "reason": summary.reason,
            **build_calibration_cells(summary, summaries),
        }
        for summary in summaries
    ]
    return build_records_table(name, title, rows)


def _build_survival_plot(spec: SurvivalCurveAnalysis, result: SurvivalCurveResult) -> Chart:
    if result.follow_up is None:
        return _build_turnbull_plot(spec, result)
    band_series = []
    if (band := result.band) and len(band.time):
        band_series = [
            Series(f"Simultaneous band, {side} edge", band.time, getattr(band, side), "steps")
            for side in ("lower", "upper")
        ]
    label = "Event-free survival" if spec.has_competing_risks else "Survival"
    return build_survival_plot(
        {label: (result.curve, result.follow_up)}, spec.confidence, band_series
    )


def _build_turnbull_plot(spec: SurvivalCurveAnalysis, result: SurvivalCurveResult) -> Chart:
    curve = result.curve
    assert curve.after is not None
    series = [build_interval_series("Survival", curve.after, curve.time, curve.survival)]
    if summaries_with_intervals := [summary for summary in result.times if summary.interval]:
        rows = [
            [summary.time, summary.estimate, *build_limit_cells(summary.interval).values()]
            for summary in summaries_with_intervals
        ]
        point_times, estimate, lower, upper = np.array(rows, float).T
        label = f"With {format_percent(spec.confidence)} confidence limits"
        series.append(Series(label, point_times, estimate, "points", lower, upper))
    return build_interval_censored_plot(series)


def _describe_method(result: SurvivalCurveResult) -> Iterator[str]:
    if result.follow_up is None:
        yield (
            "The curve is the nonparametric maximum likelihood estimate (Turnbull 1976). Limits at "
            "chosen times come from the empirical likelihood ratio, referred to the χ² "
            "distribution."
        )
    else:
        if result.incidence_curve:
            yield INCIDENCE_DESCRIPTION
        yield (
            f"The {'event-free ' * bool(result.incidence_curve)}curve is the Kaplan–Meier "
            "estimate. All limits come from the empirical likelihood ratio (Thomas and Grunkemeier "
            "1975). The median follow-up is that of the reverse Kaplan–Meier curve."
        )
        yield describe_calibration(result.calibration)
        if any(
            row.df and not row.design_effect and row.interval for row in result.mean_residual_life
        ):
            yield "For an unrestricted mean residual life it is referred to the F distribution."
        summaries = [summary for _, summary in _list_labeled_summaries(result)]
        yield from describe_design(result.covariance, summaries)
    if result.band:
        yield (
            "The band holds at all its times at once, "
            f"and is {BAND_DESCRIPTIONS[result.band.type]}."
        )
    if any(summary.reason == "no_events" for _, summary in _list_labeled_summaries(result)):
        yield NO_EVENTS_DESCRIPTION
