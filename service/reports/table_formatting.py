"""Formatting of tables for display: rounded values, readable headers and bounded size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from elengine.presentation.formatting import (
    REASON_DESCRIPTIONS,
    format_compact_estimate,
    format_number,
    format_percent,
)
from elengine.presentation.types import Estimate, Table

MAX_ROWS, MAX_COLUMNS, MAX_TEXT_LENGTH = 60, 16, 200
# A table over `MAX_ROWS` shows only enough rows to preview its structure.
PREVIEW_ROW_COUNT = 20
# Text up to this length, such as an id, is never wrapped.
MAX_NOWRAP_LENGTH = 16
# In characters: a wider table is split into parts to fit A4, or stacked on a narrow screen.
MAX_PART_WIDTH, MAX_UNSTACKED_WIDTH, CELL_PADDING = 96, 46, 3

HEADER_LABELS = {
    "df": "df",
    "factor_p_value": "p‑value of the factor",
    "id": "ID",
    "mc_error": "MC error",
    "lower": "Lower limit",
    "upper": "Upper limit",
    "p_value": "p‑value",
    "reason": "Note",
    "rmse": "RMSE",
    "std_error": "Standard error",
    "welsch_kuh": "Welsch–Kuh",
}
HEADER_REPLACEMENTS = {
    " p value": " p‑value",
    " cook": " Cook",
    " std error": " SE",
    " mc ": " MC ",
    "Rmse": "RMSE",
    "Cause specific": "Cause-specific",
}
# These machine-readable fields only duplicate the label in the `parameter` column.
PARAMETER_FIELDS = ("type", "at", "horizon", "of")
# A z-score repeats the p-value beside it, and would split the table of providers.
CSV_ONLY_COLUMNS = ("z_score",)
# Columns whose values are built-in snake_case codes.
CODE_COLUMNS = ("test", "error", "code", "warnings")
# Numeric identifiers are formatted without a thousands separator.
IDENTIFIER_COLUMNS = ("row", "id")


class NumberText(str):
    """Formatted numbers, which are aligned as numbers."""


@dataclass(frozen=True)
class FormattedColumn:
    """One column of a report table, with its cells formatted as text."""

    header: str
    cells: Sequence[str]
    is_numeric: bool

    @property
    def min_width(self) -> int:
        """The characters that the column needs without breaking a word or a number."""
        cell_width = max(map(len, self.cells), default=0)
        if not self.is_numeric:
            cell_width = min(cell_width, MAX_NOWRAP_LENGTH)
        header_width = max(map(len, self.header.split()), default=0)
        return max(cell_width, min(header_width, MAX_NOWRAP_LENGTH)) + CELL_PADDING

    @property
    def has_long_word(self) -> bool:
        return any(len(word) > MAX_NOWRAP_LENGTH for word in self.header.split())

    @property
    def css_class(self) -> str:
        return (
            "n"
            if self.is_numeric
            else "w" * all(len(cell) <= MAX_NOWRAP_LENGTH for cell in self.cells)
        )


@dataclass(frozen=True)
class TablePart:
    """Columns that fit side by side on A4."""

    columns: Sequence[FormattedColumn]

    @property
    def width(self) -> int:
        return sum(column.min_width for column in self.columns)

    @property
    def is_stacked(self) -> bool:
        return self.width > MAX_UNSTACKED_WIDTH


@dataclass(frozen=True)
class FormattedTable:
    """A table formatted for the report template."""

    title: str
    parts: Sequence[TablePart]
    caption: str


def format_table(
    table: Table, user_column_names: Sequence[str] = (), confidence: float | None = None
) -> FormattedTable:
    """Format and truncate `table`. Headers in `user_column_names` are left unchanged."""
    redundant_columns = PARAMETER_FIELDS if "parameter" in table.columns else ()
    hidden_columns = {*redundant_columns, *CSV_ONLY_COLUMNS} - set(user_column_names)
    row_count = table.row_count if table.row_count <= MAX_ROWS else PREVIEW_ROW_COUNT
    visible_cells = {name: list(cells[:row_count]) for name, cells in table.columns.items()}
    if confidence is not None:
        visible_cells = _merge_intervals(visible_cells, confidence)
    columns = [
        _format_column(column_name, cells, column_name in user_column_names)
        for column_name, cells in visible_cells.items()
        if column_name not in hidden_columns
    ]
    nonempty_columns = [column for column in columns if any(column.cells)]
    truncations = []
    if row_count < table.row_count:
        truncations.append(f"{row_count} of {table.row_count:,} lines")
    if len(nonempty_columns) > MAX_COLUMNS:
        truncations.append(f"{MAX_COLUMNS} of {len(nonempty_columns):,} columns")
    note = (
        f"The first {' and '.join(truncations)} are shown; {table.name}.csv has all."
        if truncations
        else ""
    )
    key_count = 1 + sum(name in table.columns for name in user_column_names)
    parts = _split_columns(nonempty_columns[:MAX_COLUMNS], min(key_count, 3))
    return FormattedTable(table.title, parts, f"{table.caption} {note}".strip())


def _merge_intervals(columns: Mapping[str, list[Any]], confidence: float) -> dict[str, list[Any]]:
    """Return `columns` with each estimate and its two limits as one column of text."""
    names, merged_columns, limit_names = list(columns), {}, set()
    for name, next_name in zip(names, [*names[1:], None], strict=False):
        is_estimate = name == "estimate" or (name in ("survival", "ratio") and next_name == "lower")
        prefix = "" if is_estimate else f"{name}_"
        triple = [name, f"{prefix}lower", f"{prefix}upper"]
        if set(triple) <= columns.keys() and all(
            cell is None or _is_number(cell) for key in triple for cell in columns[key]
        ):
            limit_names.update(triple[1:])
            rows = zip(*(columns[key] for key in triple), strict=True)
            texts = [format_compact_estimate(Estimate("", *row), "") for row in rows]
            header = format_header(name)
            if np.isfinite(np.array([columns[key] for key in triple[1:]], float)).any():
                header += f" ({format_percent(confidence)} CI)"
            merged_columns[header] = list(map(NumberText, texts))
        else:
            merged_columns[name] = columns[name]
    return {name: cells for name, cells in merged_columns.items() if name not in limit_names}


def _split_columns(columns: Sequence[FormattedColumn], key_count: int) -> list[TablePart]:
    """Split `columns` into parts within `MAX_PART_WIDTH`; each repeats the first `key_count`."""
    parts = [TablePart(columns[: key_count + 1])] if columns else []
    for column in columns[key_count + 1 :]:
        if parts[-1].width + column.min_width <= MAX_PART_WIDTH:
            parts[-1] = TablePart([*parts[-1].columns, column])
        else:
            parts.append(TablePart([*columns[:key_count], column]))
    return parts


def truncate_text(text: str, max_length: int = MAX_TEXT_LENGTH) -> str:
    """Return `text` truncated to `max_length` characters, with an ellipsis if it was longer."""
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def _format_column(column_name: str, cells: Sequence[Any], is_user_column: bool) -> FormattedColumn:
    is_numeric = all(cell is None or _is_number(cell) for cell in cells)
    decimal_places = _choose_decimal_places(cells) if is_numeric else None
    is_numeric |= all(isinstance(cell, NumberText) for cell in cells)
    texts = [
        truncate_text(_format_cell(cell, "" if is_user_column else column_name, decimal_places))
        for cell in cells
    ]
    return FormattedColumn(
        truncate_text(column_name if is_user_column else format_header(column_name)),
        texts,
        is_numeric,
    )


def format_header(name: str) -> str:
    """Convert a built-in snake_case `name` to a label; a name with user text is unchanged."""
    if not (name.isidentifier() and name.islower()):
        return name
    header = name.replace("_", " ").capitalize()
    for pattern, replacement in HEADER_REPLACEMENTS.items():
        header = header.replace(pattern, replacement)
    return HEADER_LABELS.get(name, header)


def _choose_decimal_places(cells: Sequence[Any]) -> int | None:
    """Return the decimal places that align `cells`, or None if their magnitudes vary too much.

    The largest value gets four significant digits, and the smallest at least two.
    """
    magnitudes = [abs(cell) for cell in cells if cell and math.isfinite(cell)]
    if not magnitudes or max(magnitudes) >= 1e15:
        return None
    max_exponent, min_exponent = (
        math.floor(math.log10(magnitude)) for magnitude in (max(magnitudes), min(magnitudes))
    )
    max_decimal_places = max(0, 3 - max_exponent, 1 - min_exponent)
    if max_decimal_places > 6 or max_exponent - min_exponent > 2:
        return None
    return next(
        (
            digits
            for digits in range(max_decimal_places)
            if all(round(magnitude, digits) == magnitude for magnitude in magnitudes)
        ),
        max_decimal_places,
    )


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool)


def _format_cell(cell: Any, column_name: str, decimal_places: int | None) -> str:
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if _is_number(cell):
        return _format_numeric_cell(cell, column_name, decimal_places)
    if column_name == "reason":
        return REASON_DESCRIPTIONS.get(cell, cell or "")
    if column_name in CODE_COLUMNS and cell and "=" not in cell:
        return "Wald" if cell == "wald" else str(cell).replace("_", " ")
    return "" if cell is None else str(cell)


def _format_numeric_cell(value: Any, column_name: str, decimal_places: int | None) -> str:
    if not math.isfinite(value):
        return ""
    if isinstance(value, Integral):
        return str(value) if column_name in IDENTIFIER_COLUMNS else f"{value:,}"
    if column_name.endswith("p_value"):
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if column_name.endswith("mc_error"):
        return format_number(value, 2)
    return (
        format_number(value) if decimal_places is None else f"{value + 0.0:,.{decimal_places}f}"
    ).replace("-", "−")
