"""Every upload format parses to the same table and is subject to the upload limits."""

import gzip
import json
import random
import tracemalloc
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from elengine.core.errors import TooLarge, UnreadableFile
from service.uploads import UploadLimits
from tests.support.upload_helpers import make_parquet, make_workbook, parse_upload, read_columns

EXPECTED_TABLE = {
    "id": ["007", "010", "011"],
    "time": [1.234, 3.0, None],
    "status": [1, 2, 1],
    "seen": [date(2024, 1, 15), None, date(2024, 3, 1)],
}
ROWS = [
    dict(zip(EXPECTED_TABLE, row, strict=True))
    for row in zip(*EXPECTED_TABLE.values(), strict=True)
]
CSV_BYTES = b"id,time,status,seen\n007,1.234,1,2024-01-15\n010,3,2,\n011,,1,2024-03-01\n"
JSON_ROWS = json.dumps(ROWS, default=str).encode()
NDJSON_BYTES = "\n".join(
    json.dumps({name: cell for name, cell in row.items() if cell}, default=str) for row in ROWS
).encode()
FILES_BY_NAME = {
    "a.csv": CSV_BYTES,
    "a.CSV.gz": gzip.compress(CSV_BYTES),
    "rows.json": JSON_ROWS,
    "columns.json": json.dumps(EXPECTED_TABLE, default=str).encode(),
    "wrapped.json": json.dumps({"count": 3, "data": ROWS}, default=str).encode(),
    "pandas.json": json.dumps(pd.DataFrame(EXPECTED_TABLE).to_dict(), default=str).encode(),
    "a.ndjson": NDJSON_BYTES,
    "a.jsonl.gz": gzip.compress(NDJSON_BYTES),
    "a.parquet": make_parquet(EXPECTED_TABLE),
    "deltas.pq": make_parquet(
        EXPECTED_TABLE, use_dictionary=False, column_encoding={"id": "DELTA_BYTE_ARRAY"}
    ),
}
SMALL_LIMITS = UploadLimits(max_bytes=2**20)


def make_readstat_file(directory, extension, data, **options):
    """Write `data` as a SAS, Stata or SPSS file according to `extension`; return its bytes."""
    path = directory / f"a.{extension}"
    writers = {"xpt": pyreadstat.write_xport, "dta": pyreadstat.write_dta}
    writers.get(extension, pyreadstat.write_sav)(pd.DataFrame(data), path, **options)
    return path.read_bytes()


@pytest.mark.parametrize("name", FILES_BY_NAME)
def test_every_format_parses_to_the_same_table(name):
    parsed_upload = parse_upload(FILES_BY_NAME[name], name)

    assert parsed_upload.table.to_pydict() == EXPECTED_TABLE
    assert [column.type for column in parsed_upload.columns] == [
        "text",
        "number",
        "integer",
        "date",
    ]


@pytest.mark.parametrize("extension", ["xpt", "dta", "sav"])
def test_readstat_formats_keep_codes_instead_of_value_labels(tmp_path, extension):
    labels = {"variable_value_labels": {"status": {1: "alive", 2: "dead"}}}
    contents = make_readstat_file(
        tmp_path, extension, EXPECTED_TABLE, **({} if extension == "xpt" else labels)
    )

    assert read_columns(contents, f"a.{extension}") == EXPECTED_TABLE


@pytest.mark.parametrize(
    ("contents", "media_type", "name"),
    [
        (JSON_ROWS, "Application/JSON; charset=utf-8", "a.csv"),
        (JSON_ROWS, "application/octet-stream", "a.json"),
        (NDJSON_BYTES, "application/x-ndjson", None),
        (CSV_BYTES, "application/vnd.ms-excel", "a.csv"),
        (CSV_BYTES, "application/x-www-form-urlencoded", None),
        (gzip.compress(CSV_BYTES), "application/gzip", None),
    ],
)
def test_format_is_detected_from_media_type_then_filename(contents, media_type, name):
    assert parse_upload(contents, name, media_type).table.to_pydict() == EXPECTED_TABLE


def test_format_option_overrides_media_type_and_filename():
    assert (
        parse_upload(JSON_ROWS, "a.csv", "text/csv", format="json").table.to_pydict()
        == EXPECTED_TABLE
    )


def test_workbook_table_detection_skips_notes_titles_and_totals():
    rows = [
        [None, *row]
        for row in [EXPECTED_TABLE, *(row.values() for row in ROWS), ["Total", None, 4]]
    ]
    contents = make_workbook(Notes=[["Made for the audit"]], Data=[["Follow-up"], [], *rows])

    parsed_upload = parse_upload(contents, "a.xlsx")

    assert parsed_upload.table.to_pydict() == EXPECTED_TABLE
    assert (parsed_upload.detected_format.sheet, parsed_upload.detected_format.header_row) == (
        "Data",
        3,
    )


def test_typed_workbook_cells_are_not_reparsed_as_text():
    rows = [
        ["dose", "seen", "ratio", "day"],
        [1.234, datetime(2024, 1, 2, 6), 1, date(2024, 1, 2)],
        ["2,5", date(2024, 1, 3), "#DIV/0!", 45306],
    ]

    assert read_columns(make_workbook(Data=rows), "a.xlsx") == {
        "dose": [1.234, 2.5],
        "seen": [datetime(2024, 1, 2, 6), datetime(2024, 1, 3)],
        "ratio": ["1", "#DIV/0!"],
        "day": ["2024-01-02", "45306"],
    }


def test_workbook_with_two_tables_requires_sheet_option():
    contents = make_workbook(First=[["t"], [1], [2]], Second=[["t"], [3], [4]])

    with pytest.raises(UnreadableFile, match="option sheet to one of 'First', 'Second'"):
        parse_upload(contents, "a.xlsx")
    assert read_columns(contents, "a.xlsx", sheet="Second") == {"t": [3, 4]}


def test_parquet_types_are_converted_to_storage_types():
    columns = {
        "ward": pa.array(["b ", "NA"]).dictionary_encode(),
        "id": pa.array([Decimal(2**53 + 1), None], pa.decimal128(20, 0)),
        "dose": pa.array([Decimal("0.30"), None]),
        "huge": pa.array([2**64 - 1, 1], pa.uint64()),
        "small": pa.array([0.5, float("nan")], pa.float32()),
        "seen": pa.array([3_600 * 10**9, None], pa.timestamp("ns", "Europe/Paris")),
        "stay": pa.array([5, None], pa.duration("s")),
        "key": pa.array([UUID(int=255).bytes, None], pa.uuid()),
        "none": pa.nulls(2),
    }

    assert read_columns(make_parquet(columns), "a.parquet") == {
        "ward": ["b", "NA"],
        "id": [2**53 + 1, None],
        "dose": [0.3, None],
        "huge": [str(2**64 - 1), "1"],
        "small": [0.5, None],
        "seen": [datetime(1970, 1, 1, 1, tzinfo=UTC), None],
        "stay": ["5 s", None],
        "key": [str(UUID(int=255)), None],
        "none": [None, None],
    }


def test_json_accepts_mixed_types_and_large_integer_ids():
    text = '{"t": [1.5, "2", "NA", NaN], "id": [123456789012345678901, 1, 2, 3]}'

    assert read_columns(text, "a.json") == {
        "t": [1.5, 2, None, None],
        "id": ["123456789012345678901", "1", "2", "3"],
    }


@pytest.mark.parametrize(
    ("contents", "name", "expected_message"),
    [
        ('[{"t": {"value": "secret"}}]', "a.json", "'t' holds nested"),
        ('[{"t": "secret"}, {"t": [1]}]', "a.json", "'t' holds nested"),
        ('{"t": [1, 2], "d": ["secret"]}', "a.json", "'d' has 1 rows"),
        ('[["secret"]]', "a.json", "Row 1"),
        ('"secret"', "a.json", "no table"),
        ("[]", "a.json", "no rows"),
        ('{"t": 1}\n{"t": "secret"}', "a.json", "format to ndjson"),
        ('{"t": 1}\n{"t": secret}', "a.ndjson", "Line 2"),
        (make_parquet({"t": [["secret"]]}), "a.parquet", "'t' holds nested"),
        ("t\nsecret\n", "a.parquet", "not Parquet"),
        ("t\nsecret\n", "a.xlsx", "not an xlsx"),
        ("t\nsecret\n", "a.sas7bdat", "not in the sas7bdat format"),
    ],
)
def test_non_tabular_file_error_has_cause_but_no_cell_value(contents, name, expected_message):
    with pytest.raises(UnreadableFile, match=expected_message) as exc_info:
        parse_upload(contents, name)

    assert "secret" not in exc_info.value.message


@pytest.mark.parametrize(
    ("name", "min_parsed_fraction", "max_changed_columns"),
    [
        ("a.csv", 0.4, 2),  # a corrupted delimiter affects the cells on both sides
        ("a.CSV.gz", 0.04, 0),  # the checksum detects any change outside the header
        ("rows.json", 0.15, 1),
        ("a.ndjson", 0.15, 1),
        ("a.parquet", 0.15, 1),
    ],
)
def test_corrupted_byte_is_rejected_or_leaves_other_columns_intact(
    name, min_parsed_fraction, max_changed_columns
):
    rng, file_count, parsed_count = random.Random(0), 100, 0
    for _ in range(file_count):
        corrupted = bytearray(FILES_BY_NAME[name])
        corrupted[rng.randrange(len(corrupted))] = rng.choice(b'\0\xff\xe9"\n,;[{1')
        try:
            table = parse_upload(bytes(corrupted), name, limits=SMALL_LIMITS).table
        except UnreadableFile, TooLarge:
            continue
        table.validate(full=True)
        columns = table.to_pydict()
        changed = [key for key, cells in EXPECTED_TABLE.items() if columns.get(key) != cells]
        assert len(changed) <= max_changed_columns, bytes(corrupted)
        parsed_count += 1

    assert min_parsed_fraction * file_count <= parsed_count < file_count


@pytest.mark.parametrize("name", FILES_BY_NAME)
def test_row_and_column_limits_are_exact(name):
    assert (
        len(
            parse_upload(
                FILES_BY_NAME[name], name, limits=UploadLimits(max_rows=3, max_columns=4)
            ).table
        )
        == 3
    )
    with pytest.raises(TooLarge, match="2 rows"):
        parse_upload(FILES_BY_NAME[name], name, limits=UploadLimits(max_rows=2))
    with pytest.raises(TooLarge, match="3 columns"):
        parse_upload(FILES_BY_NAME[name], name, limits=UploadLimits(max_columns=3))


def test_oversized_gzip_is_rejected_with_bounded_memory():
    compressed = gzip.compress(b"t\n" + b"1\n" * 2**24, 1)
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            parse_upload(compressed, limits=UploadLimits(max_bytes=2**24))
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "column",
    [pa.repeat(1.5, 200_000), pa.DictionaryArray.from_arrays([0] * 50_000, ["x" * 500_000])],
    ids=["numbers", "25 GB of one text"],
)
def test_parquet_is_rejected_by_decompressed_size(column):
    contents = make_parquet({"x": column}, store_schema=False, write_statistics=False)

    assert len(contents) < SMALL_LIMITS.max_bytes / 10
    with pytest.raises(TooLarge):
        parse_upload(contents, "a.parquet", limits=SMALL_LIMITS)


@pytest.mark.parametrize(
    "cells",
    [
        [[f"{row}" + "x" * 30_000] for row in range(50)],
        *({"A1": "t", cell_reference: 1} for cell_reference in ("BXX20000", "XFD1048576")),
    ],
    ids=["long texts", "a stray cell", "a cell in the far corner"],
)
def test_workbook_is_rejected_by_decompressed_size(cells):
    with pytest.raises(TooLarge):
        parse_upload(make_workbook(Data=cells), "a.xlsx", limits=SMALL_LIMITS)


def test_compressed_spss_is_rejected_by_decompressed_size(tmp_path):
    contents = make_readstat_file(tmp_path, "zsav", {"x": [1.0] * 140_000}, compress=True)

    assert len(contents) < SMALL_LIMITS.max_bytes / 10
    with pytest.raises(TooLarge):
        parse_upload(contents, "a.zsav", limits=SMALL_LIMITS)


def test_sparse_json_is_rejected_by_dense_size():
    rows = [{f"key{row % 1_500}": 1} for row in range(3_000)]

    with pytest.raises(TooLarge):
        parse_upload(json.dumps(rows), "a.json", limits=SMALL_LIMITS)
