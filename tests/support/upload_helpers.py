"""Helpers that build upload files in memory and parse them."""

import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from service.uploads import ReadOptions, UploadLimits, read_upload


def parse_upload(contents, name=None, media_type=None, limits=None, **options):
    """Parse `contents` as an uploaded file, with `options` as its `ReadOptions`."""
    file = io.BytesIO(contents.encode() if isinstance(contents, str) else contents)
    return read_upload(file, media_type, name, ReadOptions(**options), limits or UploadLimits())


def read_columns(contents, name=None, **options):
    """Parse `contents` and return the table as a dict of column lists."""
    return parse_upload(contents, name, **options).table.to_pydict()


def make_workbook(**sheets):
    """Return xlsx bytes. A sheet is a list of rows, or a dict keyed by references like A1."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            if isinstance(rows, dict):
                sheet[row] = rows[row]
            else:
                sheet.append(row)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def make_parquet(columns, **options):
    """Return `columns` as Parquet bytes, written with `options`."""
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()
