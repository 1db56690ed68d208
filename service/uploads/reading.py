"""Format detection, and the pipeline from an upload's bytes to its table."""

import gzip
import io
import os
import zlib
from dataclasses import dataclass
from functools import partial
from mmap import ACCESS_READ, mmap
from typing import BinaryIO

import pyarrow as pa

from elengine.core.errors import UnreadableFile
from service.uploads.delimited import read_delimited
from service.uploads.isolation import Reader
from service.uploads.json_formats import read_json, read_ndjson
from service.uploads.options import DetectedFormat, Format, ReadOptions, UploadLimits
from service.uploads.parquet import read_parquet
from service.uploads.readstat import read_statistical_file
from service.uploads.summary import ColumnSummary, summarize_columns
from service.uploads.type_inference import build_typed_table
from service.uploads.workbooks import read_workbook

GZIP_MAGIC = b"\x1f\x8b"
GZIP_BLOCK_BYTES = 2**20
# From this size, a CSV file is memory-mapped: a copy would cause a page fault for every 4 KB.
MIN_MAPPED_BYTES = 2**20


@dataclass(frozen=True)
class Upload:
    table: pa.Table
    columns: list[ColumnSummary]
    detected_format: DetectedFormat


@dataclass(frozen=True)
class _FormatHandler:
    reader: Reader
    extensions: tuple[str, ...]
    media_subtypes: tuple[str, ...]  # without the "x-" prefix


# Browsers label CSV files application/vnd.ms-excel, so that media type is ignored.
_FORMAT_HANDLERS: dict[Format, _FormatHandler] = {
    "csv": _FormatHandler(read_delimited, ("csv", "tsv"), ("csv", "tab-separated-values")),
    "xlsx": _FormatHandler(
        read_workbook,
        ("xlsx", "xlsm"),
        ("vnd.openxmlformats-officedocument.spreadsheetml.sheet",),
    ),
    "parquet": _FormatHandler(read_parquet, ("parquet", "pq"), ("vnd.apache.parquet", "parquet")),
    "json": _FormatHandler(read_json, ("json",), ("json",)),
    "ndjson": _FormatHandler(
        read_ndjson, ("ndjson", "jsonl"), ("ndjson", "fhir+ndjson", "jsonl", "jsonlines")
    ),
    "sas7bdat": _FormatHandler(
        partial(read_statistical_file, "sas7bdat"), ("sas7bdat",), ("sas-data",)
    ),
    "xpt": _FormatHandler(partial(read_statistical_file, "xpt"), ("xpt",), ("sas-xport",)),
    "dta": _FormatHandler(partial(read_statistical_file, "dta"), ("dta",), ("stata-dta", "stata")),
    "sav": _FormatHandler(
        partial(read_statistical_file, "sav"), ("sav", "zsav"), ("spss-sav", "spss")
    ),
}


def read_upload(
    file: BinaryIO,
    media_type: str | None,
    file_name: str | None,
    options: ReadOptions,
    limits: UploadLimits,
) -> Upload:
    """Parse `file` into a typed table. Raise `UnreadableFile` or `TooLarge` on failure."""
    limits.check_bytes(size_bytes := file.seek(0, os.SEEK_END))
    file.seek(0)
    is_gzip = file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    file.seek(0)
    format = options.format or _detect_format(media_type, file_name)
    is_large_file = size_bytes >= MIN_MAPPED_BYTES and not isinstance(file, io.BytesIO)
    if format == "csv" and is_large_file and not is_gzip:
        raw_table = read_delimited(mmap(file.fileno(), 0, access=ACCESS_READ), options, limits)
    else:
        reader = _FORMAT_HANDLERS[format].reader
        raw_table = reader(_read_contents(file, is_gzip, limits), options, limits)
    limits.check_shape(len(raw_table), len(raw_table.columns))
    table, decimal_mark = build_typed_table(raw_table, options.decimal)
    if len(table) == 0:
        raise UnreadableFile("The file has no rows of data.")
    detected_format = raw_table.update_format(
        decimal=decimal_mark, compression="gzip" if is_gzip else None
    ).detected_format
    return Upload(table, summarize_columns(table), detected_format)


def _detect_format(media_type: str | None, file_name: str | None) -> Format:
    subtype = (media_type or "").lower().partition(";")[0].strip().partition("/")[2]
    extension = (file_name or "").lower().removesuffix(".gz").rpartition(".")[2]
    media_type_matches = [
        name
        for name, handler in _FORMAT_HANDLERS.items()
        if subtype.removeprefix("x-") in handler.media_subtypes
    ]
    extension_matches = [
        name for name, handler in _FORMAT_HANDLERS.items() if extension in handler.extensions
    ]
    return next(iter(media_type_matches + extension_matches), "csv")


def _read_contents(file: BinaryIO, is_gzip: bool, limits: UploadLimits) -> bytes:
    data = _decompress_gzip(file, limits) if is_gzip else file.read()
    if not data or data.isspace():
        raise UnreadableFile("The file is empty.")
    return data


def _decompress_gzip(compressed_file: BinaryIO, limits: UploadLimits) -> bytes:
    """Decompress `compressed_file`, measuring it first so that an oversized file uses no memory."""
    try:
        with gzip.open(compressed_file) as file:
            while file.read(GZIP_BLOCK_BYTES):
                limits.check_bytes(file.tell())
            size = file.tell()
            file.seek(0)
            return file.read(size)
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise UnreadableFile("The gzip file is damaged or cut short.") from None
