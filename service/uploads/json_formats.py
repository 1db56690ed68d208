"""Readers for JSON and NDJSON."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import from_json

from elengine.core.errors import UnreadableFile
from service.uploads.decoding import to_utf8
from service.uploads.options import DetectedFormat, ReadOptions, UploadLimits
from service.uploads.raw import RawTable, build_raw_column

type Columns = dict[str, list[Any]]

_LAYOUT_HINT = 'Send rows, as [{"time": 5}, {"time": 8}], or columns, as {"time": [5, 8]}.'


def read_json(data: bytes, options: ReadOptions, limits: UploadLimits) -> RawTable:
    data, encoding = _decode_text(data, options, limits)
    columns = _extract_columns(_parse_json(data, "The file"), limits)
    return _build_raw_table(columns, DetectedFormat(format="json", encoding=encoding), limits)


def read_ndjson(data: bytes, options: ReadOptions, limits: UploadLimits) -> RawTable:
    data, encoding = _decode_text(data, options, limits)
    columns = _transpose_rows(_iter_records(data), limits)
    return _build_raw_table(columns, DetectedFormat(format="ndjson", encoding=encoding), limits)


def _decode_text(data: bytes, options: ReadOptions, limits: UploadLimits) -> tuple[bytes, str]:
    """Return `data` as UTF-8, if its estimated size is within `limits`, and its encoding."""
    contents, encoding = to_utf8(data, options.encoding)
    _check_estimated_size(text := bytes(contents), limits)
    return text, encoding


def _check_estimated_size(data: bytes, limits: UploadLimits) -> None:
    """Check a row count estimated from the text, since parsed values take far more memory."""
    array_count = data.count(b"[")
    limits.check_shape(data.count(b"{") + array_count - limits.max_columns - 1, 0)
    if array_count:
        limits.check_shape(
            (data.count(b",") - data.count(b":")) // array_count - limits.max_columns, 0
        )


def _parse_json(text: bytes, location: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:  # the message has the cause and position, never the text
        hint = " For one object a line, set the option format to ndjson."
        is_ndjson = "trailing characters" in str(error) and location == "The file"
        raise UnreadableFile(f"{location} is not valid JSON: {error}.{hint * is_ndjson}") from None


def _iter_records(data: bytes) -> Iterator[Any]:
    if data.lstrip().startswith(b"["):
        raise UnreadableFile("The file is one JSON array; set the option format to json.")
    for line_number, line in enumerate(data.splitlines(), start=1):
        if line.strip():
            yield _parse_json(line, f"Line {line_number}")


def _extract_columns(document: Any, limits: UploadLimits) -> Columns:
    if isinstance(document, list):
        return _transpose_rows(document, limits)
    if not isinstance(document, dict):
        raise UnreadableFile(f"The JSON is no table. {_LAYOUT_HINT}")
    members = list(document.values())
    arrays = [member for member in members if isinstance(member, list)]
    if len(arrays) == 1 and arrays[0] and isinstance(arrays[0][0], dict):  # {"data": [rows]}
        return _transpose_rows(arrays[0], limits)
    if all(isinstance(member, dict) and member.keys() == members[0].keys() for member in members):
        # Columns keyed by row, as pandas writes by default.
        return {
            name: [cells[row_key] for row_key in members[0]] for name, cells in document.items()
        }
    if len(arrays) < len(members):
        raise UnreadableFile(f"The JSON is no table. {_LAYOUT_HINT}")
    return document


def _transpose_rows(rows: Iterable[Any], limits: UploadLimits) -> Columns:
    """Convert row objects to columns. A key that a row lacks becomes a missing cell."""
    columns: Columns = {}
    for row_index, row in enumerate(rows):
        if not isinstance(row, dict):
            raise UnreadableFile(f"Row {row_index + 1} is not a JSON object. {_LAYOUT_HINT}")
        if not row.keys() <= columns.keys():
            limits.check_shape(row_index, len(columns.keys() | row.keys()))
            columns |= {name: [None] * row_index for name in row if name not in columns}
        limits.check_shape(row_index + 1, len(columns))
        for name, cells in columns.items():
            cells.append(row.get(name))
    return columns


def _build_raw_table(
    columns: Columns, detected_format: DetectedFormat, limits: UploadLimits
) -> RawTable:
    row_count = max(map(len, columns.values()), default=0)
    limits.check_shape(row_count, len(columns))
    for name, cells in columns.items():
        if len(cells) < row_count:
            message = f"Column '{name}' has {len(cells):,} rows where another has {row_count:,}."
            raise UnreadableFile.from_message(message, column=name)
    return RawTable(
        [build_raw_column(name, cells) for name, cells in columns.items()], detected_format
    )
