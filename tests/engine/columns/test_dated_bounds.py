"""Interval-censored outcomes whose bounds are times between dates."""

import pytest

from elengine import Refusal, analyze

VISITS = {
    "enrolled": ["01/01/2024"] * 3 + ["01/02/2024"] * 3,
    "negative": [None, "08/01/2024", "15/01/2024", "08/02/2024", "22/02/2024", "29/02/2024"],
    "positive": ["08/01/2024", "22/01/2024", None, "15/02/2024", "22/02/2024", "31/12/9999"],
}


def run_curve(data, lower_fields=None, **fields):
    outcome = {
        "lower": {"start": "enrolled", "end": "negative", "unit": "weeks"} | (lower_fields or {}),
        "upper": {"start": "enrolled", "end": "positive", "unit": "weeks"},
    }
    return analyze(data, {"kind": "survival_curve", "outcome": outcome} | fields)


@pytest.mark.parametrize(
    ("end", "first_lower"), [("negative", None), (["negative", "enrolled"], 0)]
)
def test_dates_equal_numeric_bounds(end, first_lower):
    weeks = {"lower": [first_lower, 1, 2, 1, 3, 4], "upper": [1, 3, None, 2, 3, None]}
    spec = {"kind": "survival_curve", "outcome": {"lower": "lower", "upper": "upper"}}

    assert run_curve(VISITS, {"end": end})["curve"] == analyze(weeks, spec)["curve"]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("negative", "25/01/2024", "'negative' is above column 'positive'"),
        ("negative", "25/12/2023", "'negative' is negative"),
        ("positive", "unsure", "'positive' holds no valid date"),
        ("enrolled", None, "'enrolled' is missing"),
    ],
)
def test_invalid_date_is_refused_or_excluded(column, cell, message):
    data = VISITS | {column: [VISITS[column][0], cell, *VISITS[column][2:]]}

    with pytest.raises(Refusal) as error:
        run_curve(data)

    assert any(message in detail.message for detail in error.value.error_details)
    assert run_curve(data, invalid_rows="exclude")["sample"]["rows_used"] == 5


def test_bounds_must_share_their_unit():
    with pytest.raises(Refusal, match="same unit"):
        run_curve(VISITS, {"unit": "days"})
