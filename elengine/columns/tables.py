"""Conversion of a caller's data to an Arrow table."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence, Sized
from functools import lru_cache
from itertools import compress
from typing import Any

import pyarrow as pa

from elengine.core.errors import InvalidData


def get_column_names(data: Any) -> list[str]:
    """Return the column names of a pandas, polars or Arrow table, or of a mapping."""
    if isinstance(data, Mapping):
        return [str(name) for name in data]
    if not hasattr(data, "columns"):
        raise InvalidData("The data must be a table, or a mapping of names to columns.")
    return [str(name) for name in getattr(data, "column_names", None) or data.columns]


def find_column(name: str, available_names: Sequence[str]) -> str | None:
    """Return the column called `name`, or else the only match ignoring case and spacing.

    SAS and Oracle export lower-case names in upper case.
    """
    if name in available_names:
        return str(name)
    return _index_column_names(tuple(available_names)).get(_normalize_name(name))


def to_table(data: Any, requested_names: list[str] | None = None) -> pa.Table:
    """Convert the columns in `requested_names`, or all columns, to an Arrow table.

    A column that mixes numbers and text becomes text.
    """
    names = get_column_names(data)
    requested_names = names if requested_names is None else requested_names
    name_counts = Counter(names)
    for name in requested_names:
        if name_counts[name] > 1:
            raise InvalidData.from_message(
                f"Two columns are named '{name}'; rename one.", column=name
            )
    if isinstance(data, pa.Table | pa.RecordBatch):
        return pa.table(data).select(requested_names)
    keys = dict(zip(names, data if isinstance(data, Mapping) else data.columns, strict=True))
    columns = {name: to_column(name, data[keys[name]]) for name in requested_names}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        length_summary = ", ".join(f"'{name}' has {length}" for name, length in lengths.items())
        raise InvalidData(f"The columns must have the same number of rows: {length_summary}.")
    return pa.table(columns)


def compute_table_sha256(table: pa.Table) -> str:
    digest = hashlib.sha256()
    for batch in table.combine_chunks().to_batches():
        digest.update(batch.schema.remove_metadata().serialize())
        digest.update(batch.serialize())
        for column in batch.columns:
            if pa.types.is_dictionary(column.type):  # the batch holds only its codes
                digest.update(pa.record_batch({"levels": column.dictionary}).serialize())
    return digest.hexdigest()


def to_column(name: str, cells: Any) -> pa.Array:
    """Convert `cells` to an array of their common type, or to text if the types differ."""
    if isinstance(cells, str | bytes | Mapping) or not hasattr(cells, "__len__"):
        raise InvalidData.from_message(f"Column '{name}' must be a list of cells.", column=name)
    try:
        column = pa.array(cells, from_pandas=True)
    except pa.ArrowException, OverflowError, TypeError, ValueError:
        column = None
    if column is None or pa.types.is_nested(column.type) or _has_mixed_date_types(column, cells):
        return pa.array([_cell_to_text(name, cell) for cell in cells], pa.string())
    return column


@lru_cache(maxsize=16)
def _index_column_names(names: tuple[str, ...]) -> dict[str, str | None]:
    """Map each normalized name to its column, or to None if several columns have it."""
    columns: dict[str, str | None] = {}
    for name in names:
        normalized_name = _normalize_name(name)
        columns[normalized_name] = None if normalized_name in columns else name
    return columns


def _normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _has_mixed_date_types(column: pa.Array, cells: Any) -> bool:
    """Return whether a temporal `column` was built from `cells` of several Python types.

    Among dates, Arrow converts a number to a date and drops a time of day.
    """
    if not pa.types.is_temporal(column.type) or getattr(cells, "dtype", "O") != "O":
        return False
    return len({type(cell) for cell in compress(cells, column.is_valid().to_pylist())}) > 1


def _cell_to_text(name: str, cell: Any) -> str | None:
    if isinstance(cell, Sized) and not isinstance(cell, str | bytes):
        raise InvalidData.from_message(
            f"Column '{name}' holds nested values; flatten it.", column=name
        )
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")  # so that 2 and 2.0 are one label
    if cell is None or str(cell) in ("<NA>", "NaT"):
        return None
    return str(cell).encode(errors="replace").decode()
