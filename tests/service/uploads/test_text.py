"""Variants of a delimited file parse to the same table, or are rejected with the cause."""

from datetime import date, datetime

import pytest

from elengine.core.errors import UnreadableFile
from service.uploads import ReadOptions, UploadLimits, read_upload
from service.uploads.reading import MIN_MAPPED_BYTES
from tests.support.upload_helpers import parse_upload, read_columns

CANONICAL_CSV = "id,Durée,cost,seen\n007,12.5,1234.5,2024-01-15\n010,3,-2.25,2024-03-01\n011,,7,\n"
EXPECTED_TABLE = {
    "id": ["007", "010", "011"],
    "Durée": [12.5, 3.0, None],
    "cost": [1234.5, -2.25, 7.0],
    "seen": [date(2024, 1, 15), date(2024, 3, 1), None],
}
DECIMAL_COMMA_CSV = CANONICAL_CSV.replace(",", ";").replace(".", ",")
CSV_VARIANTS = {
    "clean": CANONICAL_CSV,
    "windows line ends": CANONICAL_CSV.replace("\n", "\r\n"),
    "mac line ends": CANONICAL_CSV.replace("\n", "\r"),
    "no last line end": CANONICAL_CSV.rstrip(),
    "tabs": CANONICAL_CSV.replace(",", "\t"),
    "pipes": CANONICAL_CSV.replace(",", "|"),
    "decimal commas": DECIMAL_COMMA_CSV,
    "thousands points": DECIMAL_COMMA_CSV.replace("1234", "1.234"),
    "thousands spaces": DECIMAL_COMMA_CSV.replace("1234", "1\u202f234"),
    "thousands commas": CANONICAL_CSV.replace("1234.5", '"1,234.5"'),
    "thousands apostrophes": CANONICAL_CSV.replace("1234", "1'234"),
    "minus sign": CANONICAL_CSV.replace("-2.25", "−2.25"),
    "fullwidth digits": CANONICAL_CSV.replace("12.5", "１２．５"),
    "exponent": CANONICAL_CSV.replace("12.5", "1.25E+01"),
    "spaces": CANONICAL_CSV.replace(",", " , "),
    "space before a quotation mark": CANONICAL_CSV.replace("1234.5", ' "1,234.5"'),
    "nul padding": CANONICAL_CSV.replace("007", "007\0"),
    "separate accents": CANONICAL_CSV.replace("é", "e\u0301"),
    "title": "Follow-up, wards 1 to 3\n\n" + CANONICAL_CSV,
    "padded title": "Follow-up,,,\n,,,\n" + CANONICAL_CSV,
    "export details": "Exported by,Registry\nDate,2024-05-01\n\n" + CANONICAL_CSV,
    "names of groups": "Patient,Visit,Visit,Visit\n" + CANONICAL_CSV,
    "separator line": "sep=;\n" + DECIMAL_COMMA_CSV,
    "empty rows": CANONICAL_CSV.replace("\n010", "\n\n,,,\n  \n010") + ",,,\n\n",
    "closing separators": CANONICAL_CSV.replace("\n", ",\n"),
    "closing separator on the header": CANONICAL_CSV.replace("\n", ",\n", 1),
    "closing separators on the data": CANONICAL_CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
    "totals": CANONICAL_CSV + "Total,15.5,1239.25,\n",
    "count of rows": CANONICAL_CSV + "\n(3 rows affected)\n",
    "day first": CANONICAL_CSV.replace("2024-01-15", "15.01.2024").replace(
        "2024-03-01", "01.03.2024"
    ),
    "month first": CANONICAL_CSV.replace("2024-01-15", "1/15/24").replace("2024-03-01", "3/1/24"),
    "sas dates": CANONICAL_CSV.replace("2024-01-15", "15JAN2024").replace(
        "2024-03-01", "01MAR2024"
    ),
    **{
        f"missing as {m}": CANONICAL_CSV.replace("011,,", f"011,{m},")
        for m in ("NA", "N/A", "NULL", ".")
    },
    **{code: CANONICAL_CSV.encode(code) for code in ("utf-8-sig", "cp1252", "utf-16", "utf-16-le")},
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variant_parses_to_the_canonical_table(variant):
    assert read_columns(CSV_VARIANTS[variant]) == EXPECTED_TABLE


def test_summary_reports_detected_format():
    text = "Suivi\n\nDurée;Décès;Salle\n2,5;VRAI;10\n;;\n4;;9\nTotal;;19\n"

    parsed_upload = parse_upload(text.encode("cp1252"))

    assert parsed_upload.detected_format.model_dump(exclude_none=True) == {
        "format": "csv",
        "encoding": "windows-1252",
        "separator": "semicolon",
        "decimal": "comma",
        "header_row": 3,
        "empty_rows": 1,
        "footer_rows": 1,
    }
    assert [tuple(dict(column).values()) for column in parsed_upload.columns] == [
        ("Durée", "number", 0, ["2.5", "4"]),
        ("Décès", "text", 1, ["VRAI"]),
        ("Salle", "integer", 0, ["9", "10"]),
    ]


@pytest.mark.parametrize(("distinct_count", "has_levels"), [(20, True), (21, False)])
def test_levels_are_listed_for_at_most_twenty_distinct_values(distinct_count, has_levels):
    text = "x\n" + "0\n" * 2_000 + "".join(f"{value}\n" for value in range(distinct_count))

    assert (parse_upload(text).columns[0].levels is not None) == has_levels


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "12"], ["007", "12"]),
        (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"]),
        (["1.10", "1.20"], [1.1, 1.2]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["123456789012345678901", "1"], ["123456789012345678901", "1"]),
        (["0x1F", "2"], ["0x1F", "2"]),
        (["12.0", "0", "+3"], [12, 0, 3]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["<0,2", "1,5", "2.000,5"], ["<0,2", "1.5", "2000.5"]),
        (["1.2.3", "a, b"], ["1.2.3", "a, b"]),
        (["20240115", "45306"], [20240115, 45306]),
        (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"]),
        (["2024-01-15", "unknown"], ["2024-01-15", "unknown"]),
        (["2024-01-15T10:30+01:00"], [datetime(2024, 1, 15, 9, 30)]),
    ],
)
# a low-cardinality column is parsed by distinct value
@pytest.mark.parametrize("repeat_count", [1, 3])
def test_column_type_inference_is_lossless(cells, expected, repeat_count):
    column = read_columns("n;x\n" + "".join(f"1;{cell}\n" for cell in cells * repeat_count))["x"]

    assert column == expected * repeat_count
    assert type(column[0]) is type(expected[0])


@pytest.mark.parametrize(
    ("cell", "last_cell", "expected_values"),
    [
        ("1,5", "-2,25", [1.5, -2.25]),
        ("1,5", "1.234,5", [1.5, 1234.5]),
        ("1.1", "1.10", ["1.1", "1.10"]),
        ("1.0", "1.", ["1.0", "1."]),
        ("7", "007", ["7", "007"]),
        ("7", "7,5", [7.0, 7.5]),
    ],
)
def test_last_cell_of_long_numeric_column_decides_its_type(cell, last_cell, expected_values):
    text = "id;x\n" + f"a;{cell}\n" * 1_200 + f"b;{last_cell}\n"

    assert read_columns(text, separator="semicolon")["x"][-2:] == expected_values


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_memory_mapped_file_is_read_like_bytes(tmp_path, encoding):
    row_count = MIN_MAPPED_BYTES // 50
    rows = "".join(f'{index}, "{"café" * 13}"\n' for index in range(row_count))
    (path := tmp_path / "a.csv").write_text(f"t,x\n{rows}closing note\n", encoding)

    with path.open("rb") as file:
        table = read_upload(file, None, None, ReadOptions(footer_rows=1), UploadLimits()).table

    assert table.to_pydict() == {"t": list(range(row_count)), "x": ["café" * 13] * row_count}


def test_type_and_encoding_detection_include_last_row_of_long_file():
    text = "t,ward,id\n" + "1,A,5\n" * 800_000 + "1.5,Hôpital,05\n"

    table = parse_upload(text.encode("cp1252")).table

    assert table[-2:].to_pydict() == {"t": [1, 1.5], "ward": ["A", "Hôpital"], "id": ["5", "05"]}


@pytest.mark.parametrize(
    ("first_cell", "last_cell", "expected"),
    [
        ("1", "07", ["1", "07"]),
        ("1", "2.5", [1, 2.5]),
        ("1", "1/2", ["1", "1/2"]),
        ("1", "NA", [1, None]),
        ("1.5", "1.50", ["1.5", "1.50"]),
        ("1.5", ".", [1.5, None]),
    ],
)
def test_late_cell_overrides_type_of_plain_numbers(monkeypatch, first_cell, last_cell, expected):
    monkeypatch.setattr("service.uploads.delimited.BLOCK_BYTES", 100)
    rows = "".join(f"{index},{first_cell}\r\n" for index in range(200))

    table = read_columns(f"n,x\r\n{rows}200,{last_cell}")

    assert table == {"n": list(range(201)), "x": expected[:1] * 200 + expected[1:]}


def test_date_columns_stay_text_if_day_order_depends_on_another_column():
    assert read_columns("a,b\n15/01/2024,01/02/2024\n") == {
        "a": ["15/01/2024"],
        "b": ["01/02/2024"],
    }


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("t,x\n1.234,1\n", {}, 1.234),
        ("t;x\n1.234;0,5\n", {}, 1234),
        ("t;x\n1.234;0.5\n", {}, 1.234),
        ('t,x\n"1,234",0.5\n', {}, 1234),
        ("t;x\n1,234;1\n", {"decimal": "comma"}, 1.234),
        ("t;x\n1,234;1\n", {"decimal": "point"}, 1234),
        ("t\n1,5\n2,5\n", {"separator": "semicolon"}, 1.5),
        ("t x\n1.5 2\n", {"separator": "space"}, 1.5),
        ("t,2019,2020\n7,1,2\n", {"header_row": 1}, 7),
        ("t,x\n7,1\n\nSource: the registry\n", {"footer_rows": 1}, 7),
        ("t,x\nTotal,1\n", {}, "Total"),
        ("t,x\nŁódź,1\n".encode("cp1250"), {"encoding": "windows-1250"}, "Łódź"),
    ],
)
def test_ambiguous_cell_is_resolved_by_other_cells_or_option(text, options, expected):
    assert read_columns(text, **options)["t"][0] == expected


@pytest.mark.parametrize("first_row", ["15JAN2024,dead", "Jan 15 2024,dead", "unknown,alive"])
def test_text_row_after_empty_row_is_not_detected_as_header(first_row):
    assert list(read_columns(f"seen,status\n\n{first_row}\n16JAN2024,alive\n")) == [
        "seen",
        "status",
    ]


def test_category_named_total_is_not_dropped_as_footer():
    assert read_columns("kind,t\nTotal,1\nPartial,2\nTotal,3\n")["t"] == [1, 2, 3]
    assert read_columns("kind,t\nPartial,2\nTotal,3\n", footer_rows=0)["t"] == [2, 3]


def test_column_names_are_made_unique():
    table = read_columns(",id,t,id,t,t_1,\n1,7,2,7,3,4,\n", header_row=1)

    assert table == {"column_1": [1], "id": [7], "t_2": [2], "t_3": [3], "t_1": [4]}


def test_quoted_cells_preserve_separators_and_newlines():
    assert read_columns('t,note\n1,"a, ""b""\nc"\n2,5" nail\n')["note"] == ['a, "b"\nc', '5" nail']


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "empty"),
        ("t,d\n", "no rows"),
        ("t,d\n,\n", "no rows"),
        ("t;d\n1.234;secret\n", "option decimal"),
        ('t,d\n"1,234",secret\n', "option decimal"),
        ("t;x;y\n1.234;0,5;0.5\n", "option decimal"),
        ("1,0\n2,1\n", "header_row"),
        ("t\n1,5\n2,5\n", "separator"),
        ("t,d\n1,0\n2,1,secret\n3,1\n", "Line 3 has 3 cells"),
        ("t,d\n1,secret,0\n2,secret,1\n", "Line 2 has 3 cells"),
        ("t,d,x\n1,0,a\n\n2,secret", "Line 4 has 2 cells"),
        ('t,d\n1,"secret\n2,b\n3,c\n', "Line 2 opens a quotation mark"),
        ('t,d\n1,"secret\n2,b\n3,"c\n4,d\n', "Line 2 opens a quotation mark"),
        ("id,t\nsecret,2\nTotal,3\n", "footer_rows"),
        ('[{"t": "secret"}]', "option format"),
        (bytes(range(256)), "not text"),
        (b"\x1f\x8b\x08secret", "gzip"),
    ],
)
def test_ambiguous_file_error_has_cause_but_no_cell_value(text, expected_message):
    with pytest.raises(UnreadableFile, match=expected_message) as exc_info:
        parse_upload(text)

    assert "secret" not in exc_info.value.message


@pytest.mark.parametrize("encoding", ["utf-8", "klingon", "hex"])
def test_invalid_encoding_is_rejected(encoding):
    with pytest.raises(UnreadableFile, match="option encoding"):
        parse_upload(CANONICAL_CSV.encode("cp1252"), encoding=encoding)
