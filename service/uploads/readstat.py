"""Reader for SAS, Stata and SPSS files. Codes are kept; value labels are not applied."""

import io
from dataclasses import replace
from functools import partial
from typing import Any

from elengine.columns.cells import is_number
from elengine.core.errors import UnreadableFile
from service.uploads import transport
from service.uploads.isolation import read_in_subprocess
from service.uploads.options import DetectedFormat, Format, ReadOptions, UploadLimits
from service.uploads.raw import RawColumn, RawTable, build_raw_column
from service.uploads.readstat_values import convert_numbers

CELL_BYTES = 8
# Compressed files seldom unpack to more than this many times their size.
TYPICAL_COMPRESSION_RATIO = 20


def read_statistical_file(
    format: Format, data: bytes, options: ReadOptions, limits: UploadLimits
) -> RawTable:
    if format == "xpt":
        data = transport.select_member(data, options.sheet)
    uncompressed_bytes = min(TYPICAL_COMPRESSION_RATIO * len(data), limits.max_bytes)
    return read_in_subprocess(
        partial(_read_with_pyreadstat, format), data, options, limits, uncompressed_bytes
    )


def _read_with_pyreadstat(
    format: Format, data: bytes, options: ReadOptions, limits: UploadLimits
) -> RawTable:
    import pyreadstat

    reader = getattr(pyreadstat, "read_xport" if format == "xpt" else f"read_{format}")
    # The library's own conversion knows few date formats, and fails on a date after the year 9999.
    read_file = partial(
        reader, encoding=options.encoding, output_format="dict", disable_datetime_conversion=True
    )
    try:
        _, metadata = read_file(io.BytesIO(data), metadataonly=True)
        declared_row_count = metadata.number_rows or 0
        row_bytes = CELL_BYTES * max(metadata.number_columns, 1)
        limits.check_shape(declared_row_count, metadata.number_columns)
        limits.check_bytes(declared_row_count * row_bytes)
        # Not every file declares its row count; one row over the limit is enough to reject it.
        max_rows = min(limits.max_rows, limits.max_bytes // row_bytes) + 1
        columns, metadata = read_file(
            io.BytesIO(data), row_limit=0 if declared_row_count else max_rows
        )
    except pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError:
        raise UnreadableFile(
            f"The file is not in the {format} format, is damaged or cut short, or needs the "
            "option encoding."
        ) from None
    row_count = max(map(len, columns.values()), default=0)
    limits.check_bytes(row_count * row_bytes)
    if format == "xpt":
        transport.check_last_row(data, sum(metadata.variable_storage_width.values()))
    if row_count < declared_row_count and format != "sas7bdat":  # which counts deleted rows
        raise UnreadableFile(transport.TRUNCATED_FILE_MESSAGE)
    detected_format = DetectedFormat(
        format=format, encoding=(metadata.file_encoding or "").lower() or None
    )
    return RawTable(
        [_build_column(name, cells, format, metadata) for name, cells in columns.items()],
        detected_format,
    )


def _build_column(name: str, values: list[Any], format: Format, metadata: Any) -> RawColumn:
    column = build_raw_column(name, values)
    cells = column.cells
    if is_number(cells):
        display_format = metadata.original_variable_types[name] or ""
        cells = convert_numbers(
            cells, format, display_format, metadata.variable_storage_width[name]
        )
    return replace(column, cells=cells, label=metadata.column_names_to_labels.get(name))
