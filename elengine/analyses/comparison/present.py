"""Findings, tables and plots for a `comparison` result."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from elengine.analyses.comparison.present_adjustment import add_adjustment
from elengine.analyses.comparison.present_method import describe_method
from elengine.analyses.comparison.request import ComparisonAnalysis
from elengine.analyses.comparison.result import ComparisonResult, ContrastResult, GroupResult
from elengine.families.survival.present import (
    COUNT_TABLE_TITLE,
    add_data_horizon,
    build_calibration_cells,
    build_count_plot,
    build_interval_censored_plot,
    build_interval_series,
    build_survival_plot,
    describe_estimate,
    format_estimate_label,
    get_label_fields,
)
from elengine.families.survival.present_incidence import build_incidence_plot
from elengine.families.survival.result import CountCurve, IncidenceCurve, SurvivalCurve
from elengine.presentation.formatting import (
    build_limit_cells,
    build_tests_table,
    describe_test,
    format_number,
    format_p_value,
    format_percent,
    to_estimate,
)
from elengine.presentation.samples import get_count_noun
from elengine.presentation.types import (
    Estimate,
    ForestPlot,
    Plot,
    Presentation,
    Table,
    build_records_table,
)

# Limits the findings only; the tables list every group.
MAX_GROUPS_IN_FINDINGS = 5
CODE_PATTERN = re.compile(r"[-\d.]+|true|false|yes|no", re.IGNORECASE)


def list_estimates(spec: ComparisonAnalysis, result: ComparisonResult) -> list[Estimate]:
    """Return one `Estimate` per contrast.

    Labels use the parameter as requested, so they do not depend on a data-derived horizon.
    """
    parameter_label = format_estimate_label(get_label_fields(spec, spec.parameter))
    reference = result.groups[0].group
    return [
        add_data_horizon(
            to_estimate(
                _format_contrast_label(spec, parameter_label, contrast.group, reference),
                contrast.estimate,
                contrast.interval,
            ),
            spec.parameter,
            result.horizon,
        )
        for contrast in result.contrasts
    ]


def present_result(spec: ComparisonAnalysis, result: ComparisonResult) -> Presentation:
    """Return the findings, tables, plots and method description for `result`."""
    presentation = Presentation(
        title=f"Comparison by {spec.group}",
        findings=list(_describe_findings(spec, result)),
        tables=list(_build_tables(result)),
        plots=list(_build_plots(spec, result)),
        method=describe_method(spec, result),
    )
    return add_adjustment(presentation, spec, result) if result.adjustment else presentation


def _format_group_label(spec: ComparisonAnalysis, group: str) -> str:
    """Return `group` after its column name, since a bare label such as 1 reads as a number."""
    return f"{spec.group} “{group}”"


def format_short_label(spec: ComparisonAnalysis, group: str) -> str:
    """Return `group`, prefixed with its column name only if it is a code such as 1 or true."""
    return _format_group_label(spec, group) if CODE_PATTERN.fullmatch(group) else group


def _format_contrast_label(
    spec: ComparisonAnalysis, parameter_label: str, group: str, reference: str
) -> str:
    if spec.parameter.type == "win_probability":
        return f"{parameter_label} for {group} against {reference}"
    if spec.contrast == "ratio":
        return f"ratio of the {parameter_label} ({group} over {reference})"
    return f"difference in the {parameter_label} ({group} minus {reference})"


def _describe_findings(spec: ComparisonAnalysis, result: ComparisonResult) -> Iterator[str]:
    parameter_label = format_estimate_label(vars(result.parameter))
    reference = _format_group_label(spec, result.groups[0].group)
    for group in result.groups[:MAX_GROUPS_IN_FINDINGS]:
        group_label = _format_group_label(spec, group.group)
        if spec.parameter.type in ("log_rank", "gray", "win_probability"):
            noun = "subjects" if spec.subject else get_count_noun(spec)
            counts = f"{group.events:,} of {group.size:,} {noun} had the event"
            if group.competing_events is not None:
                counts += f", and {group.competing_events:,} a competing event"
            yield f"In {group_label}, {counts}."
        else:
            estimate = to_estimate(
                f"{parameter_label} in {group_label}", group.estimate, group.interval
            )
            yield describe_estimate(estimate, group.reason, spec.confidence)
    for contrast in result.contrasts[: MAX_GROUPS_IN_FINDINGS - 1]:
        label = _format_contrast_label(
            spec, parameter_label, _format_group_label(spec, contrast.group), reference
        )
        estimate = to_estimate(label, contrast.estimate, contrast.interval)
        yield describe_estimate(estimate, contrast.reason, spec.confidence)
    yield describe_test(
        result.test, _describe_null_hypothesis(spec, result, parameter_label), spec.confidence
    )
    if result.classical_test:
        name = (
            "robust"
            if result.covariance and result.covariance.type != "model_based"
            else "classical"
        )
        if spec.parameter.type == "log_rank":
            yield f"By the {name} log-rank test, {format_p_value(result.classical_test.p_value)}."
        omitted_groups = [group for group in result.groups if group.reason == "not_available"]
        for group in omitted_groups[:MAX_GROUPS_IN_FINDINGS]:
            yield (
                f"The test leaves out {_format_group_label(spec, group.group)}, which is "
                "never at risk beside another group when an event occurs."
            )


def _describe_null_hypothesis(
    spec: ComparisonAnalysis, result: ComparisonResult, parameter_label: str
) -> str:
    if spec.parameter.type == "log_rank":
        return "the groups have the same hazard at all times"
    if spec.parameter.type == "gray":
        return "the groups have the same cumulative incidence at all times"
    tests_equality = spec.parameter.type != "win_probability" and result.null == (
        spec.contrast == "ratio"
    )
    if tests_equality or len(result.groups) > 2:
        return f"the groups have the same {parameter_label}"
    reference, comparison_group = (
        _format_group_label(spec, group.group) for group in result.groups
    )
    label = _format_contrast_label(spec, parameter_label, comparison_group, reference)
    return f"the {label} is {format_number(result.null, 7)}"


def _build_tables(result: ComparisonResult) -> Iterator[Table]:
    parameter_label = format_estimate_label(vars(result.parameter))
    count_columns = [
        "size",
        *["effective_size"] * bool(result.adjustment),
        "events",
        *["competing_events"] * bool(result.parameter.event_type),
        *["expected_events"] * bool(result.classical_test),
        "at_risk",
    ]
    rows = [
        _build_table_row(record, count_columns, []) | build_calibration_cells(record, result.groups)
        for record in result.groups
    ]
    has_estimates = any(record.estimate is not None for record in result.groups)
    yield build_records_table(
        "groups", "The groups", rows, f"Estimates of the {parameter_label}." * has_estimates
    )
    if result.contrasts:
        rows = [
            _build_table_row(record, [], ["statistic", "p_value"])
            | build_calibration_cells(record, result.contrasts)
            for record in result.contrasts
        ]
        caption = f"Each group against “{result.groups[0].group}”, unadjusted for multiplicity."
        yield build_records_table("contrasts", "Contrasts", rows, caption)
    yield build_tests_table(
        {result.test_statistic: result.test, "classical": result.classical_test}
    )
    if curves_by_group := {group.group: group.curve for group in result.groups if group.curve}:
        title = f"The {'event-free ' * bool(result.parameter.event_type)}survival curves"
        yield _build_curves_table("curve", title, curves_by_group)
    if incidence_curves := {
        group.group: group.incidence_curve for group in result.groups if group.incidence_curve
    }:
        yield _build_curves_table("incidence_curve", "The incidence curves", incidence_curves)
    if count_curves := _collect_count_curves(result):
        yield _build_curves_table("count_curve", COUNT_TABLE_TITLE, count_curves)


def _collect_count_curves(result: ComparisonResult) -> dict[str, CountCurve]:
    return {group.group: group.count_curve for group in result.groups if group.count_curve}


def _build_curves_table(
    name: str,
    title: str,
    curves_by_group: Mapping[str, SurvivalCurve | IncidenceCurve | CountCurve],
) -> Table:
    curves = [dict(curve) for curve in curves_by_group.values()]
    labels = np.array(list(curves_by_group), object)
    columns = {"group": labels.repeat([len(curve["time"]) for curve in curves])}
    for column_name, values in curves[0].items():
        if values is not None:
            columns[column_name] = np.concatenate([curve[column_name] for curve in curves])
    return Table(name, title, columns, in_report=False)


def _build_table_row(
    record: GroupResult | ContrastResult, leading_columns: list[str], trailing_columns: list[str]
) -> dict[str, Any]:
    cells = vars(record) | build_limit_cells(record.interval)
    column_names = [
        "group",
        *leading_columns,
        "estimate",
        "lower",
        "upper",
        *trailing_columns,
        "reason",
    ]
    return {column_name: cells[column_name] for column_name in column_names}


def _build_plots(spec: ComparisonAnalysis, result: ComparisonResult) -> Iterator[Plot]:
    labels = {record.group: format_short_label(spec, record.group) for record in result.groups}
    if incidence_curves := {
        labels[record.group]: (record.incidence_curve, record.follow_up)
        for record in result.groups
        if record.incidence_curve and record.follow_up
    }:
        at_risk = {label: follow_up for label, (_, follow_up) in incidence_curves.items()}
        yield build_incidence_plot(incidence_curves, at_risk, spec.confidence)
    if curves := {
        labels[record.group]: (record.curve, record.follow_up)
        for record in result.groups
        if record.curve and record.follow_up
    }:
        yield build_survival_plot(curves, spec.confidence)
    if interval_series := [
        build_interval_series(labels[record.group], curve.after, curve.time, curve.survival)
        for record in result.groups
        if (curve := record.curve) and curve.after is not None
    ]:
        yield build_interval_censored_plot(interval_series)
    if count_curves := _collect_count_curves(result):
        yield build_count_plot({labels[group]: curve for group, curve in count_curves.items()})
    if contrast_estimates := [
        to_estimate(labels[record.group], record.estimate, record.interval)
        for record in result.contrasts
    ]:
        parameter_label = format_estimate_label(vars(result.parameter))
        reference = _format_group_label(spec, result.groups[0].group)
        label = _format_contrast_label(spec, parameter_label, "group", reference)
        values = [
            value
            for record in contrast_estimates
            for value in (record.value, record.lower, record.upper)
            if value is not None
        ]
        yield ForestPlot(
            f"Each group against {reference}",
            label[0].upper() + label[1:],
            contrast_estimates,
            result.null,
            log_scale=spec.contrast == "ratio" and min([result.null, *values]) > 0,
            caption=f"With {format_percent(spec.confidence)} confidence intervals.",
        )
