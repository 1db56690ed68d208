"""The findings, tables and plots of a simulation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from elengine.presentation.formatting import format_number, format_percent
from elengine.presentation.types import (
    Chart,
    Estimate,
    ForestPlot,
    Plot,
    Presentation,
    ReferenceLine,
    Series,
    Table,
    build_records_table,
)
from elengine.simulation.request import Simulation
from elengine.simulation.result import (
    AnalysisSummary,
    HypothesisSummary,
    ParameterSummary,
    ScreenSummary,
    SimulationResult,
)

# A coverage more than this many Monte Carlo errors from nominal is reported as miscalibrated.
COVERAGE_Z_THRESHOLD = 2.576
MAX_DESCRIBED_PARAMETERS = 3
SCREEN_DESCRIPTIONS = {
    "top": "among as many rows with the largest Cook distances",
    "influential": "flagged as influential",
    "outlying": "flagged as outlying",
    "masked_outliers": "flagged by repeated deletion",
}


def present_simulation(spec: Simulation, result: SimulationResult) -> Presentation:
    return Presentation(
        title="Simulation study",
        findings=[_describe_overview(result), *map(_describe_analysis, result.summaries)],
        tables=[table for table in _build_tables(result) if table.row_count],
        plots=list(_build_plots(result)),
        method=[
            "Every analysis saw the same generated datasets; no patient's data were used.",
            "Coverage is the share of intervals that held the true value. A Monte Carlo (MC) error "
            "is the standard error that comes from the number of runs being finite: four times "
            "as many runs halve it.",
            f"The seed is {spec.seed}; the same request always gives the same result.",
        ],
    )


def _format_percentage(fraction: float | None) -> str:
    return "an unknown share" if fraction is None else f"{100 * fraction:.1f}%"


def _describe_overview(result: SimulationResult) -> str:
    censored_proportion = result.censored_proportion
    censoring_clause = (
        ""
        if censored_proportion is None
        else f", of which {_format_percentage(censored_proportion)} were censored"
    )
    return (
        f"{result.runs:,} datasets were generated, each of {result.rows:,} rows{censoring_clause}."
    )


def _describe_analysis(summary: AnalysisSummary) -> str:
    parameters = [item for item in summary.parameters if item.coverage is not None]
    parameters.sort(key=lambda item: item.coverage or 0.0)
    sentences = [
        _describe_coverage(item, summary.confidence)
        for item in parameters[:MAX_DESCRIBED_PARAMETERS]
    ]
    if len(parameters) > MAX_DESCRIBED_PARAMETERS:
        sentences.append("The other parameters were covered at least as often.")
    if summary.rejection_rate is not None:
        name, level = summary.tests[0].name, format_percent(round(1 - summary.confidence, 9))
        test_label = f"The test of {name}" if "=" in name else f"The {name.replace('_', ' ')} test"
        sentences.append(
            f"{test_label} rejected in {_format_percentage(summary.rejection_rate)} "
            f"of runs, at the {level} level."
        )
    sentences += [
        f"On average {item.mean_found:.1f} of the {len(item.found_rates)} altered rows were "
        f"{SCREEN_DESCRIPTIONS[item.screen]}, with {item.mean_false:.1f} others."
        for item in summary.altered_rows
    ]
    text = " ".join(sentences) or "It has no coverage or test to report."
    return f"Analysis “{summary.name}”. {text}"


def _describe_coverage(parameter: ParameterSummary, confidence: float) -> str:
    # Use the standard error at the nominal level, since that of a 100% coverage is 0.
    std_error = np.sqrt(confidence * (1 - confidence) / parameter.intervals)
    z_score = ((parameter.coverage or 0.0) - confidence) / std_error
    assessment = "too seldom" if z_score < 0 else "more often than needed"
    if abs(z_score) <= COVERAGE_Z_THRESHOLD:
        assessment = "within Monte Carlo error of its aim"
    width = parameter.mean_width
    return (
        f"The {format_percent(confidence)} interval for {parameter.name} held the truth in "
        f"{_format_percentage(parameter.coverage)} of "
        f"{parameter.intervals:,} runs, which is {assessment}"
        + ("." if width is None else f"; its mean width was {format_number(width, 3)}.")
    )


def _build_tables(result: SimulationResult) -> Iterator[Table]:
    def build_table(
        name: str, title: str, field_name: str, build_row: Any, caption: str = ""
    ) -> Table:
        rows = [
            {"analysis": summary.name} | build_row(record)
            for summary in result.summaries
            for record in getattr(summary, field_name)
        ]
        return build_records_table(name, title, rows, caption)

    yield build_table("parameters", "Coverage and accuracy", "parameters", _build_parameter_row)
    caption = "The size of a test whose hypothesis is true, and else its power."
    yield build_table("tests", "Rejection rates", "tests", _build_test_row, caption)
    yield build_table("failures", "Failed runs", "failures", dict)
    yield build_table(
        "altered_rows", "Altered rows that were found", "altered_rows", _build_screen_row
    )
    quantile_rows = [
        {"analysis": summary.name, "test": test.name}
        | {name: column[index] for name, column in test.quantiles}
        for summary in result.summaries
        for test in summary.tests
        for index in range(len(test.quantiles.probability))
    ]
    yield replace(
        build_records_table("quantiles", "Statistics against χ²", quantile_rows), in_report=False
    )


def _build_parameter_row(parameter: ParameterSummary) -> dict[str, Any]:
    cells = {"parameter": parameter.name, "truth": parameter.truth}
    for measure, error in parameter.monte_carlo_errors:
        cells |= {measure: getattr(parameter, measure), f"{measure}_mc_error": error}
    return cells | {"intervals": parameter.intervals}


def _build_test_row(test: HypothesisSummary) -> dict[str, Any]:
    cells = test.model_dump(include={"df", "runs", "rejection_rate"})
    return {"test": test.name, **cells, "mc_error": test.monte_carlo_error}


def _build_screen_row(screen: ScreenSummary) -> dict[str, Any]:
    cells = screen.model_dump(include={"screen", "runs", "mean_found"})
    return cells | {"mc_error": screen.monte_carlo_error, "mean_false": screen.mean_false}


def _build_plots(result: SimulationResult) -> Iterator[Plot]:
    for confidence in dict.fromkeys(summary.confidence for summary in result.summaries):
        estimates = [
            _build_coverage_estimate(summary, record)
            for summary in result.summaries
            for record in summary.parameters
            if summary.confidence == confidence and record.coverage is not None
        ]
        if estimates:
            caption = "The bars are two Monte Carlo errors each way; the dashed line is the aim."
            title = f"Coverage of the {format_percent(confidence)} intervals"
            yield ForestPlot(title, "Coverage (%)", estimates, 100 * confidence, caption=caption)
    tested_summaries = [
        record for record in result.summaries if record.tests and record.tests[0].runs
    ]
    for df in dict.fromkeys(summary.tests[0].df for summary in tested_summaries):
        yield _build_qq_plot(
            [record for record in tested_summaries if record.tests[0].df == df], df
        )


def _build_coverage_estimate(summary: AnalysisSummary, parameter: ParameterSummary) -> Estimate:
    value = 100 * (parameter.coverage or 0.0)
    margin = 200 * (parameter.monte_carlo_errors.coverage or 0.0)
    label = summary.name + f", {parameter.name}" * (len(summary.parameters) > 1)
    values = (value, max(value - margin, 0), min(value + margin, 100))
    return Estimate(label, *(round(percentage, 1) for percentage in values))


def _build_qq_plot(summaries: list[AnalysisSummary], df: int) -> Chart:
    quantiles = [(record.name, record.tests[0].quantiles) for record in summaries]
    return Chart(
        f"The test statistic against χ² on {df} degree{'s' * (df > 1)} of freedom",
        "Quantile of χ²",
        "Quantile of the statistic",
        [Series(name, record.chi_square, record.statistic, "points") for name, record in quantiles],
        reference_lines=[ReferenceLine("diagonal")],
        caption=(
            "If the hypothesis is true, the points of a calibrated test lie on the line. Above "
            "it, the test rejects too often; below it, too seldom. If the hypothesis is false, "
            "higher points mean more power."
        ),
    )
