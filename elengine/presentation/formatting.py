"""Number formatting, phrases and tables that all reports share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from elengine.contract.results import Coefficient, InfluentialRow, Interval, Reason, Test
from elengine.contract.wire import Record
from elengine.presentation.labels import append_time_unit, is_report_wording
from elengine.presentation.types import Cells, Estimate, Table, build_records_table

REASON_DESCRIPTIONS: dict[Reason, str] = {
    "not_reached": "not reached during follow-up",
    "past_follow_up": "past the end of follow-up",
    "no_events": "no events were seen",
    "infinite": "the estimate is infinite",
    "unbounded": "the data set no limit",
    "not_available": "the data do not determine it",
}


def format_number(value: float | None, digits: int = 4) -> str:
    """Format `value` to `digits` significant digits, with no exponent for moderate magnitudes."""
    if value is None or not math.isfinite(value):
        return "not determined"
    if 10**digits <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:g}%"


def format_p_value(p_value: float | None) -> str:
    if p_value is None:
        return "no p-value is available"
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def format_distinct_numbers(estimate: Estimate) -> list[str]:
    """Format an estimate and its limits, adding digits until distinct values print differently."""
    values = [
        value if value is not None and math.isfinite(value) else None
        for value in (estimate.value, estimate.lower, estimate.upper)
    ]
    for digits in range(4, 9):
        formatted_values = [format_number(value, digits) for value in values]
        if len(set(formatted_values)) == len(set(values)):
            break
    return formatted_values


def format_to_interval_width(estimate: Estimate) -> list[str]:
    """Format an estimate and its limits to the decimal place of the width's second digit.

    A value that would round to zero keeps its first digit, so that its sign shows.
    """
    values = (estimate.value, estimate.lower, estimate.upper)
    numbers = [value for value in values if value is not None and math.isfinite(value)]
    width = numbers[2] - numbers[1] if len(numbers) == len(values) else 0
    if not 1e-7 < width < 1e15:
        return format_distinct_numbers(estimate)
    decimals = max(0, 1 - math.floor(math.log10(width)))
    # Ratios are read against 1, so values of that size keep two decimals.
    if 0 < numbers[1] < 10 and numbers[0] < 10:
        decimals = max(decimals, 2 if numbers[2] < 10 else 1)
    return [
        f"{number:z,.{decimals}f}" if round(number, decimals) or not number else f"{number:.1g}"
        for number in numbers
    ]


def format_compact_estimate(estimate: Estimate, missing_text: str = "not determined") -> str:
    """Format `estimate` for a table or a plot, such as "0.67 (0.53 to 0.85)"."""
    undetermined = format_number(None)
    value, lower, upper = (text.replace("-", "−") for text in format_to_interval_width(estimate))
    if lower == upper == undetermined:
        return value.replace(undetermined, missing_text)
    limits = f"{lower} to {upper}".replace(undetermined, "no limit")
    return f"{value.replace(undetermined, '–')} ({limits})"


def format_estimate(estimate: Estimate, confidence: float) -> str:
    """Format `estimate`, such as "63.19 (95% confidence interval 58.79 to 67.81)"."""
    format_values = format_to_interval_width if is_report_wording() else format_distinct_numbers
    value, lower, upper = format_values(estimate)
    if estimate.lower is None and estimate.upper is None:
        return value
    if estimate.upper is None:
        limits = f"from {lower}, with no upper limit"
    elif estimate.lower is None:
        limits = f"up to {upper}, with no lower limit"
    else:
        limits = f"{lower} to {upper}"
    return f"{value} ({format_percent(confidence)} confidence interval {limits})"


def describe_test(test: Test, hypothesis: str, confidence: float) -> str:
    """Return a sentence on the outcome of `test`.

    `hypothesis` completes "the hypothesis that …".
    """
    if test.p_value is None:
        return f"The data give no test of the hypothesis that {hypothesis}."
    if test.statistic is None:
        return f"No distribution on the observed data meets the hypothesis that {hypothesis}."
    conclusion = "speak against" if test.p_value < 1 - confidence else "do not rule out"
    return (
        f"The data {conclusion} the hypothesis that {hypothesis} ({format_p_value(test.p_value)})."
    )


def format_parameter_label(fields: Mapping[str, Any]) -> str:
    """Return a label such as "survival at 365" or "mean of exp(-t) up to 10"."""
    tokens = [{"expectation": "mean"}.get(fields["type"], fields["type"].replace("_", " "))]
    for name, preposition in (("of", "of"), ("at", "at"), ("horizon", "up to")):
        if (value := fields.get(name)) is not None:
            tokens += [
                preposition,
                value if isinstance(value, str) else append_time_unit(f"{value:.10g}"),
            ]
    return " ".join(tokens)


def to_estimate(label: str, value: float | None, interval: Interval | None) -> Estimate:
    return Estimate(label, value, **build_limit_cells(interval))


def build_limit_cells(interval: Interval | None) -> dict[str, float | None]:
    return dict(interval) if interval else {"lower": None, "upper": None}


def list_coefficient_estimates(coefficients: Sequence[Coefficient]) -> list[Estimate]:
    return [
        to_estimate(coefficient.name, coefficient.estimate, coefficient.interval)
        for coefficient in coefficients
    ]


def build_coefficient_cells(coefficient: Coefficient) -> dict[str, Any]:
    """Return one row of a `coefficients` table, to which a kind may add cells."""
    return {
        "name": coefficient.name,
        "estimate": coefficient.estimate,
        "std_error": coefficient.std_error,
        **build_limit_cells(coefficient.interval),
        "statistic": coefficient.statistic,
        "p_value": coefficient.p_value,
        "reason": coefficient.reason,
    }


def build_tests_table(tests: Mapping[str, Test | None]) -> Table:
    available_tests = {name: test for name, test in tests.items() if test}
    has_f_test = any(test.denominator_df is not None for test in available_tests.values())
    omitted_fields = set() if has_f_test else {"denominator_df"}
    rows = [
        {"test": name, **test.model_dump(exclude=omitted_fields)}
        for name, test in available_tests.items()
    ]
    return build_records_table("tests", "Tests", rows)


def build_diagnostic_columns(diagnostics: Record, labels: Sequence[str] = ()) -> dict[str, Cells]:
    """Return the non-null columns of a `cases` or `subjects` record.

    One `dfbeta` column for each of `labels` comes last.
    """
    columns = {name: cells for name, cells in diagnostics if cells is not None}
    if (dfbeta := columns.pop("dfbeta", None)) is not None:
        columns |= {f"dfbeta:{label}": dfbeta[:, index] for index, label in enumerate(labels)}
    return columns


def build_cases_table(columns: Mapping[str, Cells]) -> Table:
    return Table("cases", "Diagnostics of each row", columns, in_report=False)


def build_most_influential_table(
    influential_rows: Sequence[InfluentialRow], labels: Sequence[str]
) -> Table:
    """Return a table of each row's fields, followed by the estimates with that row deleted."""
    table_rows = [
        row.model_dump(exclude={"estimates_without"})
        | {
            f"{label} without": value
            for label, value in zip(labels, row.estimates_without, strict=True)
        }
        for row in influential_rows
    ]
    caption = "Each line gives the estimates with that one row left out."
    return build_records_table(
        "most_influential",
        "The most influential rows",
        table_rows,
        caption,
        empty_header=["row", "id", *(f"{label} without" for label in labels)],
    )
