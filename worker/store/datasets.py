"""Dataset storage: a Parquet file and its metadata row."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from sqlalchemy import insert

from worker.store import Store, audit
from worker.store.database import Now, generate_id
from worker.store.idempotency import IdempotencyGuard
from worker.store.keys import Caller
from worker.store.schema import datasets


def create_dataset(
    store: Store,
    caller: Caller,
    idempotency_guard: IdempotencyGuard,
    table: pa.Table,
    **metadata: Any,
) -> str:
    """Store `table` and return its id. `metadata` has the other columns of its row."""
    dataset_id = generate_id("dataset")
    file_name = store.files.write_file(".parquet", lambda stream: write_parquet(table, stream))
    row = {"id": dataset_id, "owner": caller.owner, "rows": table.num_rows, "file": file_name}
    row["key_id"] = caller.key_id
    try:
        with store.database.begin_transaction() as connection:
            idempotency_guard.reserve_key(store, connection, dataset_id)
            connection.execute(insert(datasets).values(**row, **metadata, created_at=Now()))
            store.files.set_reference(connection, file_name, dataset_id=dataset_id)
            connection.execute(audit.build_entry_insert(caller, "upload", dataset_id))
    except Exception:
        store.files.discard_file(file_name)
        raise
    return dataset_id


def write_parquet(table: pa.Table, sink: Any) -> None:
    """Write `table` to `sink` as Parquet.

    Only text is compressed: compressed numbers take up to five times as long to read.
    """
    text_columns = [field.name for field in table.schema if field.type == pa.string()]
    integer_columns = [
        field.name for field in table.schema if field.type in (pa.int64(), pa.date32())
    ]
    # A column that cannot be null needs no definition levels, which take a fifth of the time.
    fields = [
        field.with_nullable(cells.null_count > 0)
        for field, cells in zip(table.schema, table.columns, strict=True)
    ]
    pq.write_table(
        pa.table(table.columns, pa.schema(fields)),
        sink,
        compression=dict.fromkeys(text_columns, "snappy"),
        column_encoding=dict.fromkeys(integer_columns, "DELTA_BINARY_PACKED"),
        # These would double the time to write, and nothing here uses them.
        use_dictionary=False,
        write_statistics=False,
    )


def read_dataset(
    store: Store,
    file_name: str,
    select_columns: Callable[[list[str]], list[str]],
    check_size: Callable[[int], None] | None = None,
) -> pa.Table:
    """Read the columns that `select_columns` returns, given all the column names.

    `check_size` is first called with their uncompressed size in bytes, and may raise.
    """
    with store.files.open_file(file_name) as source:
        parquet_file = pq.ParquetFile(source)
        # Select by index: a name would also match columns prefixed with that name and a dot.
        column_names = parquet_file.schema_arrow.names
        column_indices = [column_names.index(name) for name in select_columns(column_names)]
        if check_size:
            metadata = parquet_file.metadata
            check_size(
                sum(
                    metadata.row_group(group_index).column(index).total_uncompressed_size
                    for group_index in range(metadata.num_row_groups)
                    for index in column_indices
                )
            )
        return parquet_file.reader.read_all(column_indices=column_indices)
