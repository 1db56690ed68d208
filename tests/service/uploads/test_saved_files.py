"""What spreadsheets, SQL clients and statistics packages add to a file does not become data."""

import io
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pyreadstat
import pytest

from elengine import analyze
from elengine.core.errors import UnreadableFile
from service.uploads.readstat_values import _restore_truncated
from tests.reference.cases import REFERENCE_DIRECTORY
from tests.support.upload_helpers import parse_upload, read_columns
from worker.store.datasets import write_parquet

DATA_DIRECTORY = REFERENCE_DIRECTORY / "saved-files" / "data"
HEADER, FIRST_ROWS, LAST_ROWS = "id,stay,cost\n", "a,3,10\nb,5,20\n", "c,7,30\nd,4,45\n"
BODY = FIRST_ROWS + LAST_ROWS
EXPECTED_TABLE = {"id": list("abcd"), "stay": [3, 5, 7, 4], "cost": [10, 20, 30, 45]}


@pytest.mark.parametrize(
    "body",
    [
        BODY + "Total,19,105\nPrinted today,,\nPage 1,,\n",
        BODY + "Total (n=4),19,105\nMean,4.75,26.25\nSD,1.7,14.9\n",
        BODY + "Итого:,19,\n",
        BODY + ",19,105\n",
        BODY + "All patients,19,105\n",
        "Total,19,105\n" + BODY,
        f"{FIRST_ROWS}East Total,8,30\n{LAST_ROWS}West Total,11,75\nGrand Total,19,105\n",
        f"{FIRST_ROWS}Subtotal,8,30\n{LAST_ROWS}Subtotal,11,75\n",
        f"--,----,----\n{BODY}==,====,====\nTotal,19,105\n",
        "---+----+----\n" + BODY,
        FIRST_ROWS + HEADER + LAST_ROWS,
    ],
)
def test_totals_rules_and_repeated_headers_are_skipped(body):
    assert read_columns(HEADER + body) == EXPECTED_TABLE


@pytest.mark.parametrize("last_row", ["e,19,11\n", ",2,11\n"])
def test_data_row_resembling_total_is_kept(last_row):
    assert len(parse_upload(HEADER + BODY + last_row).table) == 5


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (HEADER + BODY + "Total,20,100\nPrinted today,,\n", "footer_rows"),
        (HEADER + BODY + "Total patients,20,100\n", "footer_rows"),
        (HEADER + BODY + "Total,19,105\nN,4,4\n", "footer_rows"),
        (HEADER + BODY + "Ensemble,19,105\n", "footer_rows"),
        ("secret,Smith,M,45\nAnn,Jones,F,51\nBob,Hill,M,60\n", "header_row"),
        ("secret,15JAN2024,dead\nAnn,16JAN2024,alive\n", "header_row"),
        ('id,note,t\n1,"secret,3\n2,frail",4\n3,ok,5\n', "Line 2 opens a quotation mark"),
        ("hb;days\n12.5;210\n13.1;1.825\n", "option decimal"),
        ("icd9;days\n428.0;1.825\n410.71;2.555\n", "option decimal"),
    ],
)
def test_doubtful_file_is_refused_without_cell_values(text, expected_message):
    with pytest.raises(UnreadableFile, match=expected_message) as exc_info:
        parse_upload(text)

    assert "secret" not in exc_info.value.message


@pytest.mark.parametrize("label", ["ALL", "Total hip", "Total"])
def test_category_is_never_dropped_for_a_chance_sum(label):
    rng = np.random.default_rng(0)
    for _ in range(15):
        labels = [label, *rng.choice([label, "Other", "Partial"], 10), label]
        rows = [f"{name},{rng.integers(1, 6)},{rng.integers(2)}\n" for name in labels]

        assert read_columns("kind,stay,died\n" + "".join(rows))["kind"] == labels


def test_quoted_address_is_not_mistaken_for_rows():
    assert read_columns('t,home\n1,"Flat 2\nLeeds, UK"\n')["home"] == ["Flat 2\nLeeds, UK"]


POLISH_WORDS = (  # noqa: SIM905
    "Łódź Wrocław Białystok Poznań Gdańsk mężczyzna złamanie zawał ciąża łóżko gorączka Słupsk "
    "Toruń Chełm Elbląg Włocławek"
).split()
CZECH_WORDS = (  # noqa: SIM905
    "Dvořák Němec Růžička Jiří Plzeň oddělení příjem léčba Kroměříž Třebíč vyšetření úmrtí Věra "
    "Bedřich Prostějov Děčín průjem těhotná"
).split()
TURKISH_WORDS = (  # noqa: SIM905
    "Kadın Yılmaz Şahin Doğan Aydın Kılıç Işık Eskişehir Muğla Ağrı yatış sağlık tanı Göğüs"
).split()
WESTERN_TEXTS = [
    "Müller Zürich Jörg Genève Danièle Lelièvre",
    "Muñoz García Peña ¿Qué? 1º año",
    "Søren Bøe Næstved Århus Høiby",
    "São João Gonçalves Simões irmã você",
    "Forlì Niccolò più città perché",
    "Guðrún Þórður Sigríður Ýr",
    "Tõnu Võru Jõgeva Pärnu",
    "cells/mm³ kg/m² µmol/l 37°C £500 ±2 ½ cœur sûr",
    "Diagnóstico Sánchez Nº Gómez TªAxilar",
    "José Sánchez Pérez Rodríguez NºHistoria Martínez ¿Fuma? Año Niño Fernández López",
    "µmol/L Age±SD Ménière Sjögren TempºC",
    "Adrià història Òscar feliçment",
    *("MªJosé", "mean±SD", "£cost", "Volumencm³", "Kœnig", "bêbado"),
]


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        *((name, ["Кардиология", "Хирургия"]) for name in ("cp1251", "koi8-r", "cp866", "utf-8")),
        ("cp1251", ["Да", "Нет"]),
        ("cp1250", POLISH_WORDS),
        ("iso8859-2", POLISH_WORDS),
        ("cp1250", CZECH_WORDS),
        ("cp852", CZECH_WORDS),
        ("cp1254", TURKISH_WORDS),
        *(("cp1252", text.split()) for text in WESTERN_TEXTS),
        ("cp1253", ["Άνδρας", "Γυναίκα"]),
        ("shift_jis", ["循環器内科", "外科"]),
        *(("cp1252", [text]) for text in ("°C", "ÉÈ", "Œuvre", "café – “x”", "———x", "Þór", "“é”")),
    ],
)
def test_code_page_is_detected(encoding, labels):
    text = "t,ward\n" + "".join(f"1,{label}\n" for label in labels * 6)

    assert read_columns(text.encode(encoding))["ward"] == labels * 6


@pytest.mark.parametrize(
    ("encoding", "labels", "message"),
    [
        ("cp1250", ["mężczyzna", "kobieta"], "fit windows-1250 better"),
        ("cp1250", ["łóżko"], "better than windows-1252"),
        ("cp1250", ["férfi", "nő"], "better than windows-1252"),
        ("cp1250", ["Dvořák", "Němec"], "better than windows-1252"),
        ("cp1254", ["Kadın", "Erkek"], "fit windows-1254 better"),
        ("cp850", ["männlich", "weiblich"], "better than windows-1252"),
    ],
)
def test_few_words_of_another_latin_code_page_need_the_option(encoding, labels, message):
    data = ("t,ward\n" + "".join(f"1,{label}\n" for label in labels)).encode(encoding)

    with pytest.raises(UnreadableFile, match=f"{message}.*option encoding"):
        parse_upload(data)
    assert read_columns(data, encoding=encoding)["ward"] == labels


@pytest.mark.parametrize(
    "text",
    [
        f'\ufeff\ufeff"id",stay,cost\n{BODY}',
        f"\ufeff{HEADER}{FIRST_ROWS}\ufeff{HEADER}{LAST_ROWS}",  # two files, concatenated
    ],
)
def test_repeated_byte_order_mark_is_not_data(text):
    assert read_columns(text.encode()) == EXPECTED_TABLE


def test_utf8_file_with_a_row_in_another_encoding_is_refused():
    data = "t,name\n1,Müller\n2,Zoë\n".encode() + "3,Müller\n".encode("cp1252")

    with pytest.raises(UnreadableFile, match="mostly UTF-8"):
        parse_upload(data)


def test_merged_cells_fill_header_and_body_rows():
    workbook = openpyxl.Workbook()
    for row in [["ward", "Stay"], [None, "days", "cost"], ["A", 1, 5], [None, 2, 6], ["B", 4, 9]]:
        workbook.active.append(row)
    for cell_range in ("A1:A2", "B1:C1", "A3:A4"):
        workbook.active.merge_cells(cell_range)
    workbook.save(file := io.BytesIO())

    assert read_columns(file.getvalue(), "a.xlsx") == {
        "ward": ["A", "A", "B"],
        "days": [1, 2, 4],
        "cost": [5, 6, 9],
    }


@pytest.mark.parametrize(
    ("extension", "formats", "values"),
    [
        ("dta", ("%tdMonth_dd,_CCYY", "%tcCCYY-NN-DD_HH:MM"), (366, 3_600_000)),
        ("xpt", ("WORDDATE18.", "E8601DZ20."), (366, 3_600)),
    ],
)
def test_date_formats_and_variable_labels_are_kept(tmp_path, extension, formats, values):
    writer = pyreadstat.write_dta if extension == "dta" else pyreadstat.write_xport
    writer(
        pd.DataFrame([values], columns=["day", "time"], dtype=float),
        path := tmp_path / f"a.{extension}",
        column_labels=["Date of admission", None],
        variable_format=dict(zip(["day", "time"], formats, strict=True)),
    )

    write_parquet(parse_upload(path.read_bytes(), path.name).table, tmp_path / "a.parquet")

    table = pq.read_table(tmp_path / "a.parquet")
    assert table.to_pydict() == {"day": [date(1961, 1, 1)], "time": [datetime(1960, 1, 1, 1)]}
    assert [field.metadata for field in table.schema] == [{b"label": b"Date of admission"}, None]


@pytest.mark.parametrize(
    ("display_format", "periods", "expected_dates"),
    [
        ("%tw", [52 * 60 + 9, -1], [date(2020, 3, 4), date(1959, 12, 24)]),
        ("%tmCCYY-NN", [12 * 60 + 2, -1], [date(2020, 3, 1), date(1959, 12, 1)]),
        ("%-tq", [4 * 60 + 2, -1], [date(2020, 7, 1), date(1959, 10, 1)]),
        ("%th", [2 * 60 + 1, -1], [date(2020, 7, 1), date(1959, 7, 1)]),
    ],
)
def test_stata_period_is_read_as_its_first_day(tmp_path, display_format, periods, expected_dates):
    data, path = pd.DataFrame({"period": [*periods, np.nan], "id": [1, 2, 3]}), tmp_path / "a.dta"
    pyreadstat.write_dta(data, path, variable_format={"period": display_format})

    assert read_columns(path.read_bytes(), path.name)["period"] == [*expected_dates, None]


def test_short_sas_number_is_read_as_its_decimal():
    decimals = np.array([1.2, -0.07, 365.25, 0, 1234])
    truncated = (decimals.view(np.uint64) >> 32 << 32).view(np.float64)

    assert _restore_truncated(truncated, 4).tolist() == decimals.tolist()


def test_transport_file_cut_at_record_boundary_is_refused(tmp_path):
    pyreadstat.write_xport(pd.DataFrame(np.ones((9, 3)), columns=list("abc")), tmp_path / "a.xpt")

    with pytest.raises(UnreadableFile, match="cut short"):
        parse_upload((tmp_path / "a.xpt").read_bytes()[:-80], "a.xpt")


def test_sheet_option_selects_transport_table():
    contents = (DATA_DIRECTORY / "xpt_two_tables_a.xpt").read_bytes()

    with pytest.raises(UnreadableFile, match="option sheet") as exc_info:
        parse_upload(contents, "a.xpt")
    first_name = exc_info.value.message.split("'")[1]
    assert read_columns(contents, "a.xpt", sheet=first_name) == {"AGE": [50, 61, 72, 45, 68]}


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_upload_keeps_the_local_day_of_a_zoned_admission(file_format):
    admissions = pd.to_datetime(["2024-01-15 21:30", "2024-07-15 21:00"])
    columns = {
        "admitted": admissions.tz_localize("America/New_York"),
        "died": [date(2024, 1, 15), date(2024, 7, 16)],
        "event": [1, 1],
    }
    getattr(pd.DataFrame(columns), f"to_{file_format}")(content := io.BytesIO(), index=False)
    outcome = {"time": {"start": "admitted", "end": "died"}, "event": "event"}

    table = parse_upload(content.getvalue(), format=file_format).table
    result = analyze(table, {"kind": "survival_curve", "outcome": outcome})

    assert result["curve"]["time"] == pytest.approx([0, 3 / 24])
