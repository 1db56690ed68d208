"""Date parsing in common formats, and durations computed from dates."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from elengine.columns import dates
from elengine.columns.frame import Frame
from elengine.columns.outcomes import read_right_censored
from elengine.columns.rows import Rows
from elengine.columns.tables import to_table
from elengine.contract.fields import Analysis, TimeOutcome
from elengine.core.errors import InvalidData
from elengine.pipeline import parse_specification, validate_analysis


def read_sample(data, time, entry=None, subset=None):
    frame = Frame(to_table({**data, "d": [1] * len(data["start"])}))
    rows = Rows(
        frame if subset is None else frame.take_subset(np.array(subset)), Analysis(kind="any")
    )
    columns = read_right_censored(rows, TimeOutcome(time=time, event="d", entry=entry))
    return columns.to_sample(rows.finalize_rows())


def compute_durations(start, end, **fields):
    time = {"start": "start", "end": "end", **fields}
    return read_sample({"start": start, "end": end}, time).time.tolist()


@pytest.mark.parametrize(
    "date_format",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%b-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"),
        *("%d. %m. %Y", "%m-%d-%Y", "%d/%m/%y", "%d%b%Y", "%d-%b-%y", "%d %B %Y", "%B %d, %Y"),
        *("%A, %d %B %Y", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%SZ"),
        *("%d%b%Y:%H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%b %d %Y %I:%M%p", "%d.%m.%Y, %H:%M"),
    ],
)
def test_date_format_parses_like_strptime(date_format):
    timestamps = np.random.default_rng(0).uniform(0, 2e9, 200)
    date_strings = [
        datetime.fromtimestamp(timestamp, UTC).strftime(date_format) for timestamp in timestamps
    ]

    parsed = dates.parse_dates(pa.array(date_strings))

    [order] = parsed.orders or [None]
    assert parsed.resolve_order(order).datetimes.tolist() == [
        datetime.strptime(text, date_format) for text in date_strings
    ]


@pytest.mark.parametrize(
    "cell",
    [
        *("2023-02-29", "31/04/2024", "2024-13-01", "00/01/2024", "2024-01", "15 Foo 2024"),
        *("2024-01-15 25:00", "1/15/2024 13:00 pm", "45306", "20240115", "0000-00-00 00:00"),
    ],
)
def test_unparseable_date_is_invalid_row(cell):
    with pytest.raises(InvalidData) as exc_info:
        compute_durations(["2020-01-01"] * 2, ["2024-01-15", cell])

    assert [(detail.column, detail.rows) for detail in exc_info.value.error_details] == [
        ("end", [2])
    ]
    assert cell not in exc_info.value.message


def test_numeric_column_is_rejected_as_dates():
    with pytest.raises(InvalidData, match="plain numbers"):
        compute_durations([45_000], [45_306])


def test_utc_offsets_are_applied():
    start = ["2024-03-30T12:00:00+01:00", "2024-01-01 00:00-00:30"]
    end = ["2024-03-31T13:00:00+0200", "2024-01-01T12:30Z"]

    assert compute_durations(start, end) == [1, 0.5]


def test_date_and_datetime_columns_can_be_combined():
    assert compute_durations([date(2024, 2, 28)], [datetime(2024, 3, 1, 6)]) == [2.25]


@pytest.mark.parametrize(
    ("unit", "days_per_unit"), [("weeks", 7), ("months", 30.4375), ("years", 365.25)]
)
def test_duration_is_converted_to_requested_unit(unit, days_per_unit):
    assert compute_durations(["2020-01-01"], ["2024-01-01"], unit=unit) == [1461 / days_per_unit]


def test_equal_durations_tie_exactly_for_any_start_time():
    start = [datetime(1990 + year, 1, 1, year, 7) for year in range(24)]

    assert (
        len(
            set(
                compute_durations(
                    start, [start_time + timedelta(minutes=1) for start_time in start]
                )
            )
        )
        == 1
    )


def test_two_digit_years_resolve_to_past_dates():
    assert compute_durations(["15-Jan-50"], ["15-Jan-24"]) == [
        (date(2024, 1, 15) - date(1950, 1, 15)).days
    ]


def test_date_order_is_inferred_across_columns():
    assert compute_durations(["01/02/2024"], ["13/02/2024"]) == [12]
    assert compute_durations(["01/02/2024"], ["02/13/2024"]) == [42]


def test_date_order_is_inferred_from_entry_columns():
    data = {"start": ["01/02/2024"], "end": ["01/03/2024"], "in": ["13/02/2024"]}

    sample = read_sample(data, {"start": "start", "end": "end"}, {"start": "start", "end": "in"})

    assert (sample.time[0], sample.entry[0]) == (29, 12)


def test_subgroup_uses_date_order_of_full_column():
    data = {"start": ["01/02/2024", "13/02/2024"], "end": ["01/03/2024"] * 2}

    assert read_sample(data, {"start": "start", "end": "end"}, subset=[0]).time.tolist() == [29]


@pytest.mark.parametrize(
    ("start", "end"),
    [("01/02/2024", "01/03/2024"), ("13/02/2024", "02/14/2024"), ("24-01-15", "24-02-16")],
    ids=["ambiguous", "conflicting", "possibly year first"],
)
def test_ambiguous_date_order_is_refused(start, end):
    with pytest.raises(InvalidData, match="date_order"):
        compute_durations([start], [end])


def test_explicit_date_order_is_enforced():
    assert compute_durations(["01/02/2024"], ["01/03/2024"], date_order="day_first") == [29]
    assert compute_durations(["01/02/2024"], ["01/03/2024"], date_order="month_first") == [1]
    with pytest.raises(InvalidData, match="no valid date"):
        compute_durations(["01/02/2024"], ["13/03/2024"], date_order="month_first")


def test_first_non_missing_end_column_is_used():
    time = {"start": "start", "end": ["died", "seen"]}
    data = {"start": ["2024-01-01"] * 2, "died": ["2024-01-03", "NA"], "seen": ["?", "2024-01-06"]}

    assert read_sample(data, time).time.tolist() == [2, 5]
    assert read_sample(data | {"died": [None] * 2}, time, subset=[1]).time.tolist() == [5]
    with pytest.raises(InvalidData, match=r"'died' holds no valid date.*row 2"):
        read_sample(data | {"died": ["2024-01-03", "in May"]}, time)
    with pytest.raises(InvalidData, match=r"'died' and 'seen' are missing.* \(row 2\)"):
        read_sample(data | {"seen": [None] * 2}, time)


def test_where_uses_date_order_of_visit_times():
    visits = ["01/02/2020", "01/03/2020", "01/04/2020", "01/05/2020", "02/01/2020"]
    data = {"start": ["01/01/2020"] * 5, "visit": visits, "y": [1.0, 4.0, 2.0, 5.0, 3.0]}
    spec = {
        "kind": "robust_longitudinal_model",
        "outcome": {"value": "y"},
        "time": {"start": "start", "end": "visit", "date_order": "day_first"},
        "degree": 1,
        "where": {"visit": {"min": "2020-02-01"}},
    }

    sample = validate_analysis(parse_specification(spec), Frame(to_table(data)))

    assert sample.rows_used == 4
