"""The main table of a regression report: each effect with its interval and p-value."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from elengine.presentation.formatting import format_compact_estimate, format_percent
from elengine.presentation.terms import (
    find_factor,
    format_term_label,
    get_reference_level,
    has_interaction,
    is_spline_coefficient,
)
from elengine.presentation.types import Estimate, Table, build_records_table
from service.reports.table_formatting import NumberText, format_header

FACTOR_COLUMN = "factor_p_value"


def build_effects_table(
    tables: Sequence[Table], reference_levels: Mapping[str, str], confidence: float
) -> Table | None:
    """Return the table of effects, from the `coefficients` and `term_tests` among `tables`."""
    tables_by_name = {table.name: table for table in tables}
    table = tables_by_name.get("coefficients")
    if table is None or not {"name", "estimate", "lower", "upper"} <= table.columns.keys():
        return None
    key_columns = list(table.columns)[: list(table.columns).index("name")]
    ratio_name = next((name for name in table.columns if f"{name}_lower" in table.columns), None)
    is_ratio = ratio_name is not None and ratio_name.endswith("_ratio")
    # The robust longitudinal model adds the inference that its findings state as further columns.
    prefix = "empirical_likelihood_" * ("empirical_likelihood_lower" in table.columns)
    fields, p_field = ["estimate", f"{prefix}lower", f"{prefix}upper"], f"{prefix}p_value"
    if is_ratio:
        fields = [f"{ratio_name}{suffix}" for suffix in ("", "_lower", "_upper")]
    header = f"{format_header(fields[0])} ({format_percent(confidence)} CI)"

    def get_key(record: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(record.get(column) for column in key_columns)

    records = _list_records(table)
    records = [record for record in records if record["name"] != "Intercept"] or records
    term_p_values = {
        (get_key(record), record["term"]): record["p_value"]
        for record in _list_records(tables_by_name.get("term_tests"))
    }
    level_counts = Counter((get_key(record), find_factor(record["name"])) for record in records)
    rows, started_factors = [], set()
    for record in records:
        name, keys = record["name"], {column: record[column] for column in key_columns}
        factor, is_spline = find_factor(name), is_spline_coefficient(name)
        if factor and (group := (get_key(record), factor)) not in started_factors:
            started_factors.add(group)
            own_p_value = record.get(p_field) if level_counts[group] == 1 else None
            level = "spline" if is_spline else get_reference_level(factor, reference_levels)
            row = {
                "Term": f"{format_term_label(factor, {})}: {level or 'reference level'}",
                header: NumberText("a curve" if is_spline else f"{is_ratio:d} (reference)"),
                "p_value": None,
                FACTOR_COLUMN: term_p_values.get(group, own_p_value),
            }
            rows.append(keys | row)
        if not is_spline:
            estimate = Estimate(name, *(record[field] for field in fields))
            row = {
                "Term": format_term_label(name, reference_levels),
                header: NumberText(format_compact_estimate(estimate)),
                "p_value": record.get(p_field),
            }
            rows.append(keys | row)
    caption = "A numeric term's effect is per unit. Each effect is adjusted for any others."
    if any(has_interaction(record["name"]) for record in records):
        caption += (
            " A term that is also in an interaction (×) holds only where the other factor is at "
            "its reference level, or 0."
        )
    return build_records_table("coefficients", "Effects", rows, caption)


def _list_records(table: Table | None) -> list[dict[str, Any]]:
    columns = table.columns if table else {}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
