"""Column summaries of a stored table, as the API returns them."""

from collections.abc import Mapping
from typing import Literal

import pyarrow as pa

from elengine.columns.cells import HEAD_SAMPLE_SIZE, to_labels, to_text
from elengine.contract.wire import Record
from service.uploads.threads import map_columns

MAX_LEVELS = 20

ColumnType = Literal["integer", "number", "boolean", "text", "date", "datetime"]

_COLUMN_TYPES: dict[pa.DataType, ColumnType] = {
    pa.int64(): "integer",
    pa.float64(): "number",
    pa.bool_(): "boolean",
    pa.string(): "text",
    pa.date32(): "date",
}


class ColumnSummary(Record):
    name: str
    type: ColumnType
    missing: int
    levels: list[str] | None
    """The column's values in order, if it has at most 20."""


def summarize_columns(table: pa.Table) -> list[ColumnSummary]:
    level_values = map_columns(len(table), _find_level_values, table.columns)
    # One conversion for all the floats, since each call has a fixed cost.
    float_levels = [
        values for values in level_values if values is not None and values.type == pa.float64()
    ]
    floats = pa.chunked_array(float_levels, pa.float64())
    text_by_float = dict(zip(floats.to_pylist(), to_text(floats).to_pylist(), strict=True))
    return [
        ColumnSummary(
            name=name,
            type="datetime" if pa.types.is_timestamp(cells.type) else _COLUMN_TYPES[cells.type],
            missing=cells.null_count,
            levels=None if values is None else _format_levels(values, text_by_float),
        )
        for name, cells, values in zip(table.column_names, table.columns, level_values, strict=True)
    ]


def _find_level_values(cells: pa.ChunkedArray) -> pa.Array | None:
    """Return the distinct values of `cells`, or None if there are over `MAX_LEVELS`."""
    if len(cells) > HEAD_SAMPLE_SIZE and _find_level_values(cells[:HEAD_SAMPLE_SIZE]) is None:
        return None
    values = cells.unique()
    values = values.drop_null() if values.null_count else values
    return values if len(values) <= MAX_LEVELS else None


def _format_levels(values: pa.Array, text_by_float: Mapping[float, str]) -> list[str]:
    if values.type == pa.int64():
        return list(map(str, sorted(values.to_pylist())))
    if values.type == pa.float64():  # in a set, −0 and 0 are one level
        return [text_by_float[value] for value in sorted(set(values.to_pylist()))]
    return to_labels(values).levels
