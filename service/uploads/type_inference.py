"""Type inference: conversion of raw columns to a typed table."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elengine.columns import dates
from elengine.columns.cells import is_text, normalize_column
from elengine.columns.date_repair import to_local_dates
from elengine.core.errors import UnreadableFile
from service.uploads import numbers
from service.uploads.column_names import assign_unique_names
from service.uploads.options import DecimalMark, DetectedFormat
from service.uploads.plain_numbers import try_parse_plain_numbers
from service.uploads.raw import RawColumn, RawTable
from service.uploads.threads import map_columns

# The candidate type is inferred from this many evenly spaced cells; all cells must then convert.
TYPE_SAMPLE_SIZE = 1_000
# A text column is dictionary-encoded, so that each value is parsed once, if less than this fraction
# of its first cells are distinct.
MAX_DISTINCT_FRACTION = 0.7
CARDINALITY_SAMPLE_SIZE = 20_000
# The point in a code such as 428.0 says nothing about the file's decimal mark.
_CODE_NAME_PATTERN = re.compile(r"icd|code|diag|version|(\b|_)(id|dx|ops|drg)(\b|_|\d)", re.I)
# Every date has a day and a year.
_TWO_NUMBERS_PATTERN = re.compile(r"\d\D+\d")
# These formats have no null but an empty cell, so that people and programs write NA.
_FORMATS_WITHOUT_NULL = ("csv", "xlsx")


@dataclass(frozen=True)
class _Column:
    """A column, dictionary-encoded if `indices` is set; otherwise `values` has one cell per row."""

    name: str
    values: pa.ChunkedArray
    indices: pa.ChunkedArray | None
    native_values: pa.ChunkedArray | None
    label: str | None
    parsed_mark: DecimalMark | None = None  # set if `values` are parsed from plain decimals

    def decode_cells(self) -> pa.ChunkedArray:
        return self.values if self.indices is None else self.values.take(self.indices)

    @cached_property
    def sample(self) -> pa.Array | None:
        """Evenly spaced non-null cells from the full length of the column, if it is text."""
        if not is_text(self.values):
            return None
        if self.indices is None:
            return _sample_evenly(self.values.drop_null())
        indices = self.indices
        if self.values.null_count:
            indices = indices.filter(self.values.is_valid().take(indices))
        return self.values.take(_sample_evenly(indices)).combine_chunks()


@dataclass(frozen=True)
class _DecimalEvidence:
    """The decimal mark detected in a numeric column, or else the marks that are ambiguous in it."""

    detected_mark: DecimalMark | None
    ambiguous_marks: set[DecimalMark]


def build_typed_table(
    raw_table: RawTable, declared_mark: DecimalMark | None
) -> tuple[pa.Table, DecimalMark | None]:
    """Return the typed table, and the decimal mark of its numbers."""
    row_count, detected_format = len(raw_table), raw_table.detected_format
    encode_column = partial(
        _encode_column,
        has_native_null=detected_format.format not in _FORMATS_WITHOUT_NULL,
        declared_mark=declared_mark,
    )
    columns = map_columns(row_count, encode_column, assign_unique_names(raw_table.columns))
    numeric_flags = numbers.find_mostly_numeric([column.sample for column in columns])
    column_evidence = map_columns(row_count, _collect_decimal_evidence, columns, numeric_flags)
    decimal_marks = _resolve_decimal_marks(columns, column_evidence, detected_format, declared_mark)
    columns = _convert_date_columns(map_columns(row_count, _convert_column, columns, decimal_marks))
    cells = map_columns(row_count, _Column.decode_cells, columns)
    used_marks = {
        mark
        for mark, evidence in zip(decimal_marks, column_evidence, strict=True)
        if evidence and (evidence.detected_mark or evidence.ambiguous_marks)
    }
    fields = [
        pa.field(
            column.name, values.type, metadata={"label": column.label} if column.label else None
        )
        for column, values in zip(columns, cells, strict=True)
    ]
    table = pa.table(cells, pa.schema(fields))
    return table, used_marks.pop() if len(used_marks) == 1 else None


def _sample_evenly(cells: pa.ChunkedArray) -> pa.Array:
    if (step := len(cells) // TYPE_SAMPLE_SIZE) <= 1:
        return cells.combine_chunks()
    sampled_chunks = [chunk.take(np.arange(0, len(chunk), step)) for chunk in cells.chunks]
    return pa.chunked_array(sampled_chunks, cells.type).combine_chunks()


def _encode_column(
    column: RawColumn, has_native_null: bool, declared_mark: DecimalMark | None
) -> _Column:
    plain = try_parse_plain_numbers(column.cells) if column.native_values is None else None
    if plain and (not declared_mark or plain.decimal_mark in (None, declared_mark)):
        return _Column(column.name, plain.values, None, None, column.label, plain.decimal_mark)
    cells, indices = column.cells, None
    head_cells = cells[:CARDINALITY_SAMPLE_SIZE]
    if (
        is_text(cells)
        and column.native_values is None
        and len(head_cells.unique()) < MAX_DISTINCT_FRACTION * len(head_cells)
    ):
        chunks = cells.dictionary_encode("encode").chunks  # which all share one dictionary
        cells = pa.chunked_array([chunks[-1].dictionary])
        indices = pa.chunked_array([chunk.indices for chunk in chunks])
    # Among native numbers or dates, NA is a missing cell in any format.
    cells = normalize_column(cells, has_native_null and column.native_values is None)
    values = _cast_to_storage_type(column.name, cells)
    return _Column(column.name, values, indices, column.native_values, column.label)


def _cast_to_storage_type(name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast `cells` to one of the supported storage types."""
    data_type = cells.type
    if pa.types.is_boolean(data_type):
        return cells
    if pa.types.is_floating(data_type):
        return numbers.downcast_floats(cells.cast(pa.float64()))
    if pa.types.is_integer(data_type) and (pc.max(cells).as_py() or 0) < 2**63:
        return cells.cast(pa.int64())
    if pa.types.is_date(data_type) or pa.types.is_timestamp(data_type):
        cells = to_local_dates(cells)
        if (zone := getattr(cells.type, "tz", None)) not in (None, "UTC"):
            return cells.cast(pa.timestamp("us", zone), safe=False)
        return _downcast_timestamps(cells)
    if data_type == pa.uuid():
        return pa.chunked_array([[cell and str(cell) for cell in cells.to_pylist()]], pa.string())
    if pa.types.is_duration(data_type):  # without its unit, it would parse as a number
        return pc.binary_join_element_wise(
            cells.cast(pa.int64()).cast(pa.string()), data_type.unit, " "
        )
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        message = f"Column '{name}' holds {data_type} cells; store numbers, text or dates in it."
        raise UnreadableFile.from_message(message, column=name) from None


def _collect_decimal_evidence(column: _Column, is_mostly_numeric: bool) -> _DecimalEvidence | None:
    if column.parsed_mark:
        return _DecimalEvidence(column.parsed_mark, set())
    if not is_mostly_numeric:
        return None
    if detected_mark := numbers.detect_decimal_mark(column.sample):
        return _DecimalEvidence(detected_mark, set())
    cells_with_marks = numbers.filter_cells_with_marks(column.values)
    return _DecimalEvidence(
        numbers.detect_decimal_mark(cells_with_marks),
        numbers.find_ambiguous_marks(cells_with_marks),
    )


def _resolve_decimal_marks(
    columns: list[_Column],
    column_evidence: list[_DecimalEvidence | None],
    detected_format: DetectedFormat,
    declared_mark: DecimalMark | None,
) -> list[DecimalMark | None]:
    """Return each numeric column's decimal mark, using the other columns' if it is ambiguous."""
    detected_marks = {
        evidence.detected_mark
        for column, evidence in zip(columns, column_evidence, strict=True)
        if evidence and evidence.detected_mark
        if evidence.detected_mark == "comma" or not _CODE_NAME_PATTERN.search(column.name)
    }
    # Comma-separated files and machine-written formats use decimal points by convention.
    defaults_to_point = detected_format.separator == "comma" or detected_format.header_row is None

    def resolve_mark(column: _Column, evidence: _DecimalEvidence) -> DecimalMark:
        if declared_mark or evidence.detected_mark or not evidence.ambiguous_marks:
            return declared_mark or evidence.detected_mark or "point"
        candidate_marks = (
            detected_marks | evidence.ambiguous_marks
            if defaults_to_point and evidence.ambiguous_marks == {"point"}
            else detected_marks
        )
        if len(candidate_marks) == 1 and not (
            candidate_marks == evidence.ambiguous_marks
            and numbers.suggests_grouping(
                column.values, defaults_to_point or candidate_marks == {"comma"}
            )
        ):
            return next(iter(candidate_marks))
        raise UnreadableFile.from_message(
            f"In column '{column.name}' a mark before three digits may set off decimals or "
            "thousands; set the option decimal to point or comma.",
            column=column.name,
        )

    pairs = zip(columns, column_evidence, strict=True)
    return [
        None if evidence is None else resolve_mark(column, evidence) for column, evidence in pairs
    ]


def _convert_column(column: _Column, decimal_mark: DecimalMark | None) -> _Column:
    """Convert `column` to numbers or booleans, if every cell converts."""
    cells = (
        column.values
        if decimal_mark is None or column.parsed_mark
        else numbers.normalize_notation(column.values, decimal_mark)
    )
    if column.native_values is not None:
        cells = pc.coalesce(column.native_values, cells)
    if not is_text(cells):
        return column
    if (numeric_cells := numbers.try_parse_numbers(cells)) is not None:
        cells = numeric_cells
    elif _is_boolean_text(cells[:TYPE_SAMPLE_SIZE]) and _is_boolean_text(cells):
        cells = pc.equal(pc.ascii_lower(cells), "true")
    return replace(column, values=cells)


def _is_boolean_text(cells: pa.ChunkedArray) -> bool:
    is_boolean = pc.is_in(pc.ascii_lower(cells), pa.array(["true", "false", None]))
    return bool(pc.all(is_boolean).as_py())


def _convert_date_columns(columns: list[_Column]) -> list[_Column]:
    """Convert the text columns that contain only dates.

    If the day/month order of one column is ambiguous, all order-dependent columns stay text, and
    the analysis resolves them together. Times with zone offsets stay text if another column has
    plain dates, because an elapsed time between the two needs the local day.
    """
    parsed_by_index = {
        index: dates.parse_dates(column.values.combine_chunks())
        for index, column in enumerate(columns)
        if column.sample is not None and _has_dates(column.sample)
    }
    order_dependent = [parsed for parsed in parsed_by_index.values() if parsed.is_order_dependent]
    orders = {parsed.orders for parsed in order_dependent}
    order = next(iter(orders.pop())) if [len(parsed) for parsed in orders] == [1] else None
    if order == "year_first" or any(
        parsed.is_half_converted or parsed.resolve_order(order).invalid_mask.any()
        for parsed in order_dependent
    ):
        order = None
    columns = columns.copy()
    has_plain_dates = any(column.values.type == pa.date32() for column in columns) or any(
        dates.find_plain_dates(parsed.resolve_order(order)).any()
        for parsed in parsed_by_index.values()
        if parsed.zone_offsets is None
    )
    for index, parsed in parsed_by_index.items():
        if has_plain_dates and parsed.zone_offsets is not None:
            continue
        if (order or not parsed.is_order_dependent) and not (
            resolved := parsed.resolve_order(order)
        ).invalid_mask.any():
            values = _downcast_timestamps(pa.chunked_array([resolved.datetimes]))
            columns[index] = replace(columns[index], values=values)
    return columns


def _has_dates(sample: pa.Array) -> bool:
    # The first test avoids compiling the date patterns for each column of a wide table.
    has_two_numbers = any(map(_TWO_NUMBERS_PATTERN.search, sample.to_pylist()))
    return has_two_numbers and dates.parse_dates(sample).has_dates


def _downcast_timestamps(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `cells` as UTC timestamps, or as dates if none has a time of day."""
    timestamps = cells.cast(pa.timestamp("us"), safe=False)
    days = timestamps.cast(pa.date32(), safe=False)
    is_midnight = pc.equal(days.cast(pa.timestamp("us"), safe=False), timestamps)
    return days if pc.all(is_midnight, min_count=0).as_py() else timestamps
