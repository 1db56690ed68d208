"""The output of every format's reader: named columns before type inference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from mmap import mmap
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from elengine.columns.cells import to_text
from elengine.columns.tables import to_column
from elengine.core.errors import InvalidData, UnreadableFile
from service.uploads.options import DetectedFormat

type FileContents = bytes | mmap


@dataclass(frozen=True)
class RawColumn:
    """A column before type inference.

    In a text column, `native_values` has the cells that the file stored as numbers or dates,
    converted to text. They are separate because a native 1.234 never means 1234.
    `label` is the variable label of a SAS, Stata or SPSS file.
    """

    name: str
    cells: pa.ChunkedArray
    native_values: pa.ChunkedArray | None = None
    label: str | None = None

    def merge_cells(self) -> pa.ChunkedArray:
        return (
            self.cells
            if self.native_values is None
            else pc.coalesce(self.native_values, self.cells)
        )

    def filter_rows(self, keep_mask: pa.Array) -> RawColumn:
        native_values = None if self.native_values is None else self.native_values.filter(keep_mask)
        return replace(self, cells=self.cells.filter(keep_mask), native_values=native_values)


@dataclass(frozen=True)
class RawTable:
    columns: list[RawColumn]
    detected_format: DetectedFormat

    def __len__(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    def update_format(self, **updates: Any) -> RawTable:
        """Return a copy with `updates` applied to `detected_format`."""
        return RawTable(self.columns, self.detected_format.model_copy(update=updates))


def build_raw_column(name: str, values: Sequence[Any]) -> RawColumn:
    """Build a column from Python `values`, which may mix text with numbers or dates."""
    value_types = set(map(type, values)) - {type(None)}
    if str not in value_types or len(value_types) == 1:
        return RawColumn(name, _to_chunked_array(name, values))
    text_values = [value if isinstance(value, str) else None for value in values]
    native_values = [None if isinstance(value, str) else value for value in values]
    return RawColumn(
        name,
        _to_chunked_array(name, text_values),
        to_text(_to_chunked_array(name, native_values)).cast(pa.string()),
    )


def _to_chunked_array(name: str, values: Sequence[Any]) -> pa.ChunkedArray:
    try:
        return pa.chunked_array([to_column(name, values)])
    except InvalidData as refusal:
        raise UnreadableFile(refusal.message, refusal.error_details) from None
