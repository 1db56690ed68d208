"""A view of a table, or of a subset of its rows, with cached column conversions."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from elengine.columns import cells
from elengine.columns.cells import Labels, NumericColumn
from elengine.columns.spellings import merge_spellings
from elengine.columns.tables import find_column
from elengine.core.arrays import IntArray
from elengine.core.errors import InvalidData
from elengine.core.limits import Limits


@dataclass(frozen=True)
class Frame:
    """A view of the rows of `table` at `row_indices`, or of all rows if that is None.

    Each column is converted once, over the full table, so every subgroup parses a cell the same
    way.
    """

    table: pa.Table
    limits: Limits = field(default_factory=Limits)
    row_indices: IntArray | None = None
    conversion_cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    # The sizes of the smallest groups read so far. Like the cache, shared by all subsets.
    group_sizes: set[int] = field(default_factory=set, repr=False)
    # Whether case separates the levels of a column; inferred for an unlisted column. If None, and
    # in `identifier_columns`, every spelling is a level of its own.
    case_sensitivity: Mapping[str, bool] | None = None
    identifier_columns: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return int(self.table.num_rows) if self.row_indices is None else len(self.row_indices)

    def take_subset(self, indices: IntArray) -> Frame:
        """Return a view of the rows at `indices` that shares this frame's cache."""
        return replace(
            self, row_indices=indices if self.row_indices is None else self.row_indices[indices]
        )

    def get_row_numbers(self, indices: IntArray | None = None) -> IntArray:
        """Return the 1-based row numbers in the upload of `indices`, or of all rows."""
        indices = np.arange(len(self)) if indices is None else indices
        return (indices if self.row_indices is None else self.row_indices[indices]) + 1

    def resolve_name(self, name: str) -> str:
        """Return the table's own spelling of the column `name`."""
        return self.get_cached(
            ("name", name), lambda: find_column(name, self.table.column_names) or str(name)
        )

    def get_full_column(self, name: str) -> pa.Array:
        """Return the normalized column `name` over the full table."""
        return self.get_cached(("column", name), lambda: self._load_column(name))

    def get_cached[Converted](self, key: Hashable, convert: Callable[[], Converted]) -> Converted:
        """Return the result of `convert`, cached under `key` for all subsets of the frame."""
        if key not in self.conversion_cache:
            self.conversion_cache[key] = convert()
        return cast(Converted, self.conversion_cache[key])

    def select_rows[Entry: np.generic](self, full_column: NDArray[Entry]) -> NDArray[Entry]:
        """Return this frame's rows of `full_column`, an array over the full table."""
        return full_column if self.row_indices is None else full_column[self.row_indices]

    def get_numbers(self, name: str) -> NumericColumn:
        full_column = self._get_full_numbers(name)
        text_mask = (
            None if full_column.text_mask is None else self.select_rows(full_column.text_mask)
        )
        return NumericColumn(self.select_rows(full_column.values), text_mask)

    def get_labels(self, name: str) -> Labels:
        """Return column `name` as labels, with levels merged as `case_sensitivity` specifies."""
        name = self.resolve_name(name)
        exact_labels = full_column = self.get_cached(
            ("labels", name), lambda: cells.to_labels(self._get_encoded_column(name))
        )
        if name in self.identifier_columns:
            full_column = replace(exact_labels, is_case_sensitive=True)
        elif self.case_sensitivity is not None and cells.is_text(self.get_full_column(name)):
            is_case_sensitive = self.case_sensitivity.get(name)
            full_column = self.get_cached(
                ("merged_labels", name, is_case_sensitive),
                lambda: merge_spellings(exact_labels, name, is_case_sensitive),
            )
        return full_column if self.row_indices is None else full_column.take(self.row_indices)

    def get_text(self, name: str) -> pa.Array:
        full_column = self.get_cached(
            ("text", name), lambda: cells.to_text(self.get_full_column(name))
        )
        return full_column if self.row_indices is None else full_column.take(self.row_indices)

    def is_numeric(self, name: str) -> bool:
        """Return whether most non-missing cells of column `name` are numbers.

        A few cells like "<0.2" do not make it categorical.
        """
        return self.get_cached(("holds_numbers", name), lambda: self._detect_numbers(name))

    def _detect_numbers(self, name: str) -> bool:
        column = self.get_full_column(name)
        if (
            cells.is_text(column)
            and len(column) > cells.HEAD_SAMPLE_SIZE
            and cells.has_only_labels(column[: cells.HEAD_SAMPLE_SIZE])
            and cells.has_only_labels(self._get_encoded_column(name).dictionary)
        ):
            return False  # without matching a pattern against each cell
        return cells.is_measurement_column(column, self._get_full_numbers(name))

    def _get_encoded_column(self, name: str) -> pa.Array:
        """Return the normalized column `name`, dictionary-encoded if it is text."""
        if not cells.is_text(column := self.get_full_column(name)):
            return column
        return self.get_cached(("encoded", name), column.dictionary_encode)

    def _get_full_numbers(self, name: str) -> NumericColumn:
        return self.get_cached(
            ("numbers", name), lambda: cells.to_numbers(self.get_full_column(name))
        )

    def _load_column(self, name: str) -> pa.Array:
        chunks = self.table.column(self.resolve_name(name))
        column = cells.normalize_column(
            chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        )
        data_type = column.type
        if not (
            cells.is_number(column) or cells.is_text(column) or pa.types.is_temporal(data_type)
        ):
            message = (
                f"Column '{name}' holds {data_type} cells; store numbers, text or dates in it."
            )
            raise InvalidData.from_message(message, column=name)
        return column
