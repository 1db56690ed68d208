"""Elapsed times between a plain date and a timestamp with a zone."""

import pandas as pd
import pytest

from elengine import Refusal, analyze


def compute_hours(start, end):
    outcome = {"time": {"start": "start", "end": "end"}, "event": "event"}
    spec = {"kind": "survival_curve", "outcome": outcome}
    result = analyze(pd.DataFrame({"start": start, "end": end, "event": [1]}), spec)
    return 24 * result["quantiles"][0]["estimate"]


@pytest.mark.parametrize("is_text", [True, False])
@pytest.mark.parametrize(
    ("admission", "zone", "hours_to_midnight"),
    [("21:30", "America/New_York", 2.5), ("19:00", "America/New_York", 5), ("01:00", "Japan", 23)],
)
def test_end_date_is_in_the_zone_of_the_start(is_text, admission, zone, hours_to_midnight):
    timestamp = pd.Timestamp(f"2024-01-15 {admission}", tz=zone)
    start = [timestamp.isoformat() if is_text else timestamp]

    assert compute_hours(start, ["2024-01-15"]) == 0
    assert compute_hours(start, ["2024-01-16"]) == pytest.approx(hours_to_midnight)
    with pytest.raises(Refusal, match=r"negative|before"):
        compute_hours(start, ["2024-01-14"])


def test_start_date_is_in_the_zone_of_the_end():
    assert compute_hours(["2024-01-15"], ["2024-01-15T01:00+09:00"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("start", "end", "names_utc"),
    [
        ("2024-01-16T02:30Z", "2024-01-15", True),  # 21:30 on the 15th in New York
        (pd.Timestamp("2024-01-16 02:30", tz="UTC"), "2024-01-15", True),
        ("2024-01-15", "2024-01-14T16:00Z", True),  # 01:00 on the 15th in Tokyo
        ("2024-01-16T13:00Z", "2024-01-15", False),
        ("2024-01-15", "2024-01-14T09:00Z", False),
        ("2024-01-16", "2024-01-15", False),
        ("2024-01-16T02:30-05:00", "2024-01-15", False),
    ],
)
def test_negative_time_names_utc_only_if_a_zone_offset_explains_it(start, end, names_utc):
    with pytest.raises(Refusal, match="negative") as exc_info:
        compute_hours([start], [end])

    assert ("saved in UTC" in exc_info.value.message) == names_utc
