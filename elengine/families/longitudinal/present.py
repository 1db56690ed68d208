"""Sentences, tables and plots that the longitudinal reports share."""

from collections.abc import Mapping, Sequence

import numpy as np

from elengine.contract.results import Coefficient
from elengine.families.longitudinal.request import LongitudinalAnalysis
from elengine.families.longitudinal.result import LongitudinalResult, Traces
from elengine.presentation.formatting import (
    format_estimate,
    format_number,
    format_p_value,
    format_percent,
    list_coefficient_estimates,
)
from elengine.presentation.terms import (
    describe_omitted_coefficients,
    describe_term,
    is_spline_coefficient,
)
from elengine.presentation.types import (
    AtRiskCounts,
    Chart,
    Estimate,
    ForestPlot,
    Plot,
    Series,
    Table,
)

# The findings describe at most this many coefficients; the table lists all of them.
MAX_DESCRIBED_EFFECTS = 8


def format_time_label(spec: LongitudinalAnalysis) -> str:
    time = spec.time
    return str(time) if isinstance(time, str) else f"{time.unit} since {time.start}"


def list_primary_estimates(
    spec: LongitudinalAnalysis, result: LongitudinalResult, coefficients: Sequence[Coefficient]
) -> list[Estimate]:
    """Return the coefficients, followed by the curve at the times in `spec.curve_at`."""
    curve = result.curve
    points = np.column_stack([curve.estimate, curve.lower, curve.upper])
    return list_coefficient_estimates(coefficients) + [
        Estimate(
            f"curve at {time:g}", *(None if np.isnan(value) else float(value) for value in point)
        )
        for time, point in zip(spec.curve_at or [], points, strict=False)
    ]


def describe_time_course(
    spec: LongitudinalAnalysis, result: LongitudinalResult, statistic_name: str
) -> list[str]:
    """Describe the fitted curve. `statistic_name` is what it estimates, such as "mean"."""
    sample, grid = result.sample, result.curve_grid

    def format_point(index: int) -> str:
        return (
            f"{format_number(grid.estimate[index])} "
            f"({format_time_label(spec)} = {format_number(grid.time[index])})"
        )

    subject_phrase = ""
    if spec.subject:
        subject_phrase = f" of {sample.subjects:,} subject{'s' * (sample.subjects > 1)}"
    extreme_indices = {
        "highest": int(grid.estimate.argmax()),
        "lowest": int(grid.estimate.argmin()),
    }
    extreme_sentences = [
        f" In between, its {extreme} point is about {format_point(index)}."
        for extreme, index in extreme_indices.items()
        if format_number(grid.estimate[index]) not in map(format_number, grid.estimate[[0, -1]])
    ]
    return [
        f"The analysis uses {sample.rows_used:,} measurements{subject_phrase}.",
        f"The {statistic_name} of {spec.outcome.value}"
        f"{' at average covariates' * bool(spec.covariates)} "
        f"goes from {format_point(0)} to {format_point(-1)}." + "".join(extreme_sentences),
    ]


def describe_dropout(
    spec: LongitudinalAnalysis, result: LongitudinalResult, assumption: str
) -> list[str]:
    """Return a finding on how many subjects remain, with the kind's `assumption` on dropout."""
    if spec.subject is None:
        return []
    if (remaining := result.subjects_remaining) is None or len(remaining.time) < 2:
        return [assumption]
    clauses = [
        f"{remaining.count[index]:,} at {format_time_label(spec)} = {remaining.time[index]:g}"
        for index in sorted({len(remaining.time) // 2, len(remaining.time) - 1})
    ]
    return [
        f"Of {result.sample.subjects:,} subjects, those still followed number "
        f"{' and '.join(clauses)}. {assumption}"
    ]


def describe_effects(
    spec: LongitudinalAnalysis,
    coefficients: Sequence[Coefficient],
    reference_levels: Mapping[str, str],
    statistic_name: str,
) -> list[str]:
    names = [coefficient.name for coefficient in coefficients]
    coefficients = [item for item in coefficients if not is_spline_coefficient(item.name)]
    described_coefficients = coefficients[:MAX_DESCRIBED_EFFECTS]
    return [
        f"Other things equal, {describe_term(coefficient.name, names, reference_levels)} "
        f"goes with a difference in the {statistic_name} of "
        f"{format_estimate(estimate, spec.confidence)}; {format_p_value(coefficient.p_value)}."
        for coefficient, estimate in zip(
            described_coefficients, list_coefficient_estimates(described_coefficients), strict=True
        )
    ] + describe_omitted_coefficients(MAX_DESCRIBED_EFFECTS, len(coefficients))


def build_curve_table(spec: LongitudinalAnalysis, result: LongitudinalResult) -> Table:
    caption = f"The limits are pointwise, at {format_percent(spec.confidence)} confidence."
    columns = {name: column for name, column in result.curve if name != "df"}
    return Table("curve", "The time course", columns, caption)


def build_time_course_plots(
    spec: LongitudinalAnalysis,
    result: LongitudinalResult,
    coefficients: Sequence[Coefficient],
    statistic_name: str,
) -> list[Plot]:
    """Return plots of the curve and its limits over the traces, and of the covariate effects."""
    grid, outcome_name = result.curve_grid, str(spec.outcome.value)
    series = [
        Series(f"Fitted {statistic_name}", grid.time, grid.estimate, "line", grid.lower, grid.upper)
    ]
    caption = f"The band holds pointwise {format_percent(spec.confidence)} confidence limits."
    if result.traces:
        series = [*_build_trace_series(result.traces), *series]
        caption += " Behind it are measured values, not adjusted for covariates."
        if len(result.traces.time) < result.sample.rows_used:
            caption += f" They are a sample of {len(result.traces.time):,} measurements."
    counts = None
    if remaining := result.subjects_remaining:
        counts = AtRiskCounts(remaining.time, {"": remaining.count * 1.0}, "Subjects remaining")
    plots: list[Plot] = [
        Chart(
            "The time course",
            format_time_label(spec),
            outcome_name,
            series,
            at_risk=counts,
            caption=caption,
        )
    ]
    if coefficients:
        label = f"Difference in the {statistic_name} of {outcome_name}"
        estimates = list_coefficient_estimates(coefficients)
        plots.append(ForestPlot("Covariate effects", label, estimates, reference=0.0))
    return plots


def _build_trace_series(traces: Traces) -> list[Series]:
    """Return a line for each subject, or a point for a subject with a single visit."""
    subject_names = np.array(traces.subject, dtype=object)
    is_boundary = np.concatenate([[True], subject_names[1:] != subject_names[:-1], [True]])
    is_single_visit = is_boundary[:-1] & is_boundary[1:]
    break_indices = np.flatnonzero(is_boundary[:-1][~is_single_visit])[1:]
    coordinates = (
        np.insert(item[~is_single_visit], break_indices, np.nan)
        for item in (traces.time, traces.value)
    )
    series = [
        Series("Subjects", next(coordinates), next(coordinates), "traces"),
        Series(
            "Single measurements",
            traces.time[is_single_visit],
            traces.value[is_single_visit],
            "points",
        ),
    ]
    return [item for item in series if len(item.x)]
