"""Levels, ids, numbers and dates are read as they were meant, in frames and stored tables."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

from elengine.columns.elapsed import read_elapsed
from elengine.columns.frame import Frame
from elengine.columns.rows import Rows
from elengine.columns.selection import filter_rows
from elengine.columns.tables import to_table
from elengine.contract.fields import Analysis, ElapsedTime
from elengine.core.errors import InvalidData, InvalidSpecification


def select_rows(cells, **fields):
    return filter_rows(Frame(to_table({"x": cells})), Analysis(kind="any", **fields))[0]


def compute_days(columns, **fields):
    start, *end = columns
    rows = Rows(Frame(to_table(columns)), Analysis(kind="any"))
    days = read_elapsed(rows, ElapsedTime(start=start, end=end, **fields))
    rows.finalize_rows()
    return days.tolist()


@pytest.mark.parametrize(
    ("cells", "expected_levels", "expected_codes"),
    [
        (["active", "active", "ACTIVE", "Placebo"], ["active", "Placebo"], [0, 0, 0, 1]),
        (["Ward 1", "Ward 1", "ward\u00a0 1", "Ward1.", None], ["Ward 1"], [0, 0, 0, 0, -1]),
        (["F", "f", "M", "m"], ["F", "M"], [0, 0, 1, 1]),
        (["I", "II", "ii", "IIIa", "IIIA"], ["I", "II", "IIIA"], [0, 1, 1, 2, 2]),
        (["1 11", "11 1"], ["1 11", "11 1"], [0, 1]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"], [0, 1, 2]),
        (["B/B", "B/b", "B / b", "B/b"], ["B/B", "B/b"], [0, 1, 1, 1]),
        (["DCe", "DcE", "dce"], ["DCe", "DcE", "dce"], [0, 1, 2]),
        (["NA", "EU", "\\N", "#NULL!"], ["EU", "NA"], [1, 0, -1, -1]),
        (["1", "2", "NA"], ["1", "2"], [0, 1, -1]),
    ],
)
def test_spellings_are_merged_unless_case_has_meaning(cells, expected_levels, expected_codes):
    labels = select_rows(cells).get_labels("x")

    assert (labels.levels, labels.codes.tolist()) == (expected_levels, expected_codes)


@pytest.mark.parametrize("cells", [["AA", "aa"], ["K", "k"]])
def test_ambiguous_case_requires_case_sensitive_field(cells):
    with pytest.raises(InvalidData, match="case_sensitive"):
        select_rows(cells).get_labels("x")
    assert select_rows(cells, case_sensitive={"X": True}).get_labels("x").levels == cells
    assert select_rows(cells, case_sensitive={"x": False}).get_labels("x").levels == cells[:1]


def test_where_keeps_genotypes_and_ids_apart():
    assert select_rows(["AA", "Aa", "aa"], where={"x": ["Aa"]}).row_indices.tolist() == [1]
    assert select_rows(["p1", "P1"], id="x", where={"x": ["P1"]}).row_indices.tolist() == [1]
    with pytest.raises(InvalidSpecification, match="matches no row"):
        select_rows(["AA", "Aa"], where={"x": ["aa"]})


@pytest.mark.parametrize(
    ("ids", "expected_rows"),
    [
        (["P1", "4,50123E+11"], [2]),
        ([7, 450123000000, 450127000000], [2, 3]),
        ([4501234567890120 + 70 * index for index in range(4)], [1, 2, 3, 4]),
        ([1.0, 4.501234567890123e17], [2]),
    ],
)
def test_rounded_ids_are_refused(ids, expected_rows):
    with pytest.raises(InvalidData, match="lost their last digits") as exc_info:
        select_rows(ids, id="x")

    assert exc_info.value.error_details[0].rows == expected_rows


def test_long_consecutive_ids_are_accepted():
    assert len(select_rows([10**11, 10**11 + 1, 2**62 + 1], id="x")) == 3


@pytest.mark.parametrize("data_type", [np.float32, np.float64])
def test_single_precision_is_read_as_its_decimal(data_type):
    cells = np.array([1.2, 0.9, 2**30], np.float32).astype(data_type)

    assert select_rows(cells).get_numbers("x").values.tolist() == [1.2, 0.9, 2**30]


@pytest.mark.parametrize(
    "placeholder", ["9999-12-31", "4712-12-31", "2099-12-31", "1900-01-01", "1970-01-01"]
)
def test_placeholder_date_is_missing(placeholder):
    start, death = ["2020-01-01"] * 2, ["2020-01-11", placeholder]

    assert compute_days({"start": start, "death": death, "seen": ["2020-01-21"] * 2}) == [10, 20]
    with pytest.raises(InvalidData, match=r"placeholder date \(row 2\)"):
        compute_days({"start": death, "end": ["2020-01-21"] * 2})


def test_birth_dates_and_shifted_dates_are_not_placeholders():
    start = [date(1970, 1, 1), date(1962, 5, 1)], [date(2110, 1, 1), date(2190, 1, 1)]
    for dates in start:
        end = [day + timedelta(3) for day in dates]
        assert compute_days({"start": dates, "end": end}) == [3, 3]


@pytest.mark.parametrize("zone", ["Europe/London", "America/Chicago", "Australia/Sydney"])
@pytest.mark.parametrize(
    "convert",
    [lambda time: time, datetime.isoformat, lambda time: time.astimezone(UTC).replace(tzinfo=None)],
    ids=["zoned", "offset text", "utc"],
)
def test_local_midnights_give_whole_days(zone, convert):
    start = [datetime(2023, 9, day, tzinfo=ZoneInfo(zone)) for day in (1, 2, 3)]
    end = [time + timedelta(90) for time in start]

    columns = {"start": list(map(convert, start)), "end": list(map(convert, end))}

    assert compute_days(columns) == [90] * 3


def test_end_date_on_day_of_timestamped_start_is_time_zero():
    start = [datetime(2024, 1, 5, 18)] * 2

    assert compute_days({"start": start, "end": [date(2024, 1, 5), date(2024, 1, 6)]}) == [0, 0.25]
    assert compute_days({"start": start[:1], "end": [datetime(2024, 1, 5, 12)]}) == [-0.25]


def test_half_converted_dates_are_refused():
    start = [date(2021, 11, 1), "2/25/2021", date(2021, 9, 3)]

    with pytest.raises(InvalidData, match="'start', a spreadsheet"):
        compute_days({"start": start, "end": ["2022-01-01"] * 3})
    assert compute_days({"start": ["2021-12-30", "12/31/2021"], "end": ["2022-01-01"] * 2}) == [
        2,
        1,
    ]


def test_two_digit_year_first_requires_date_order():
    columns = {"start": ["21.01.02", "21.01.28"], "end": ["21.01.05", "21.02.01"]}

    with pytest.raises(InvalidData, match="year_first"):
        compute_days(columns)
    assert compute_days(columns, date_order="year_first") == [3, 4]


def test_end_column_of_only_markers_is_missing():
    columns = {"start": ["2020-01-01"], "death": pa.array(["NA"]), "seen": ["2020-01-03"]}

    assert compute_days(columns) == [2]
