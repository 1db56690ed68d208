"""Formats measured cells as Markdown tables, and writes them into the manual."""

from collections import defaultdict
from pathlib import Path

from benchmarks.calibration.designs import HEAVY_FRACTION, LIGHT_FRACTION
from benchmarks.calibration.runner import Cell, CellResult
from benchmarks.calibration.scenario import Measurement

DOCS_PATH = Path(__file__).parents[2] / "docs" / "calibration.md"
# The tables replace everything after this heading.
TABLES_HEADING = "\n## Measured rates\n"
FRACTION_NAMES = {LIGHT_FRACTION: "light", HEAVY_FRACTION: "heavy"}

Column = tuple[int, float]


def format_tables(results: dict[Cell, CellResult]) -> str:
    """Return one table for each kind, with a column for each sample size and fraction."""
    tables: dict[str, dict[str, dict[Column, str]]] = defaultdict(lambda: defaultdict(dict))
    for cell, result in results.items():
        for measurement in result.measurements:
            measure = "" if measurement.measure == "coverage" else f" ({measurement.measure})"
            row = tables[cell.scenario.kind][measurement.label + measure]
            row[cell.sample_size, cell.fraction] = _format_measurement(
                measurement, cell.scenario.is_default
            )
    return "\n".join(_format_table(kind, rows) for kind, rows in tables.items())


def write_docs(tables: str) -> None:
    prose, _ = DOCS_PATH.read_text().split(TABLES_HEADING)
    DOCS_PATH.write_text(f"{prose}{TABLES_HEADING}\n{tables}")


def _format_table(kind: str, rows: dict[str, dict[Column, str]]) -> str:
    columns = sorted({column for row in rows.values() for column in row})
    headers = [f"{size:,} {FRACTION_NAMES.get(fraction, fraction)}" for size, fraction in columns]
    lines = [f"| `{kind}` | {' | '.join(headers)} |", f"|---|{'--:|' * len(columns)}"]
    for label, row in rows.items():
        lines.append(f"| {label} | {' | '.join(row.get(column, '') for column in columns)} |")
    return "\n".join(lines) + "\n"


def _format_measurement(measurement: Measurement, is_default: bool) -> str:
    """Format rate ± error, the median width, and the fraction of runs scored if not all."""
    if measurement.rate is None:
        return "none"
    text = f"{100 * measurement.rate:.1f} ± {100 * measurement.monte_carlo_error:.1f}"
    if is_default and measurement.is_failure:
        text = f"**{text}**"
    if measurement.median_width is not None:
        text += f" [{measurement.median_width:#.2g}]"
    scored_fraction = measurement.scored_count / measurement.run_count
    return text + (f" ({scored_fraction:.0%})" if scored_fraction < 0.995 else "")
