"""Reader for Parquet.

A few kilobytes can decompress to gigabytes, so the size is checked before the data are read.
"""

import pyarrow as pa
import pyarrow.compute as pc

from elengine.core.errors import UnreadableFile
from service.uploads.options import DetectedFormat, ReadOptions, UploadLimits
from service.uploads.raw import RawColumn, RawTable

BATCH_CELLS = 500_000
# The size of delta-encoded text is known only after decoding, so it is read in small batches.
DELTA_BATCH_ROWS = 256


def read_parquet(data: bytes, options: ReadOptions, limits: UploadLimits) -> RawTable:
    try:
        table = _read_table(pa.py_buffer(data), limits)
        table.validate(full=True)
    except pa.ArrowException, OSError, ValueError:
        raise UnreadableFile("The file is not Parquet, or is damaged or cut short.") from None
    columns = [
        RawColumn(field.name, cells, label=_get_label(field))
        for field, cells in zip(table.schema, table.columns, strict=True)
    ]
    return RawTable(columns, DetectedFormat(format="parquet"))


def _get_label(field: pa.Field) -> str | None:
    return (field.metadata or {}).get(b"label", b"").decode(errors="replace") or None


def _read_table(data: pa.Buffer, limits: UploadLimits) -> pa.Table:
    import pyarrow.parquet as pq  # takes 12 ms, which a local run on another format would pay

    metadata = pq.read_metadata(data)
    row_groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    row_count = sum(row_group.num_rows for row_group in row_groups)
    limits.check_shape(row_count, metadata.num_columns)
    schema = metadata.schema.to_arrow_schema()
    limits.check_bytes(row_count * sum(map(_get_min_bit_width, schema)) // 8)
    column_chunks = [
        row_group.column(index)
        for row_group in row_groups
        for index in range(row_group.num_columns)
    ]
    limits.check_bytes(sum(chunk.total_uncompressed_size for chunk in column_chunks))
    delta_columns = {
        chunk.path_in_schema
        for chunk in column_chunks
        if any("DELTA" in encoding for encoding in chunk.encodings)
    }
    # Repeated text stays a dictionary until its full size is known to fit.
    file = pq.ParquetFile(
        data,
        read_dictionary=[name for name in schema.names if name not in delta_columns],
        coerce_int96_timestamp_unit="us",  # nanoseconds overflow after the year 2262
    )
    has_prefix_encoding = any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in column_chunks)
    batch_rows = DELTA_BATCH_ROWS if has_prefix_encoding else BATCH_CELLS // max(len(schema), 1) + 1
    batches, decoded_bytes = [], 0
    for batch in file.iter_batches(batch_rows, use_threads=False):
        decoded_bytes += sum(map(_compute_decoded_bytes, batch.columns))
        limits.check_bytes(decoded_bytes)
        batches.append(batch)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _get_min_bit_width(field: pa.Field) -> int:
    if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
        message = f"Column '{field.name}' holds nested values; flatten it."
        raise UnreadableFile.from_message(message, column=field.name)
    try:
        return int(field.type.bit_width)
    except ValueError:  # text, which takes at least its offset
        return 32


def _compute_decoded_bytes(cells: pa.Array) -> int:
    if not pa.types.is_dictionary(cells.type) or pa.types.is_primitive(cells.type.value_type):
        return int(cells.nbytes)
    lengths = pc.binary_length(cells.dictionary).take(cells.indices)
    return int(pc.sum(lengths, min_count=0).as_py() + cells.indices.nbytes)
