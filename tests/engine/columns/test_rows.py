"""Cell parsing, outcomes, `where` and `by`, and the reporting of excluded rows."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import elengine
from elengine.columns.frame import Frame
from elengine.columns.outcomes import read_interval_censored, read_right_censored
from elengine.columns.references import resolve_required_columns
from elengine.columns.rows import Rows
from elengine.columns.selection import filter_rows, split_subgroups
from elengine.columns.tables import compute_table_sha256, to_table
from elengine.contract.fields import Analysis, BoundsOutcome, TimeOutcome
from elengine.core.errors import InvalidData, InvalidSpecification, NotEstimable, TooLarge
from elengine.core.limits import Limits

RESTRICTED_MEAN_SPEC = {
    "kind": "functional",
    "parameters": [{"type": "restricted_mean", "horizon": 2}],
}


def make_frame(**columns):
    return Frame(to_table(columns))


def make_rows(data, **fields):
    return Rows(make_frame(**data), Analysis(kind="any", **fields))


def read_sample(data, event="d", entry=None, **fields):
    rows = make_rows(data, **fields)
    columns = read_right_censored(rows, TimeOutcome(time="t", event=event, entry=entry))
    used_rows = rows.finalize_rows()
    return columns.to_sample(used_rows), used_rows


def get_error_locations(exc_info):
    """Return (column, row numbers) for each error detail of the raised exception."""
    return [(detail.column, detail.rows) for detail in exc_info.value.error_details]


def filter_row_numbers(cells, condition, **fields):
    """Return the row numbers of the `cells` that satisfy the `where` condition."""
    selected, _ = filter_rows(
        make_frame(x=cells), Analysis(kind="any", where={"x": condition}, **fields)
    )
    return selected.get_row_numbers().tolist()


def test_numeric_text_is_parsed_and_other_text_is_flagged():
    cells = make_frame(
        x=[" 1.5\u00a0", "-2e3", "TRUE", "inf", "NA", ".", "", None, "<0.2"]
    ).get_numbers("x")

    np.testing.assert_array_equal(cells.values, [1.5, -2000, 1, np.inf, *[np.nan] * 5])
    assert cells.text_mask.nonzero()[0].tolist() == [8]


@pytest.mark.parametrize(
    ("cells", "levels", "codes"),
    [
        (["10", "9", None, "007"], ["007", "9", "10"], [2, 1, -1, 0]),
        ([2.0, -0.0, 0.0, np.nan, 0.5], ["0", "0.5", "2"], [2, 0, 0, -1, 1]),
        (["é ", "e\u0301", "B", "#N/A"], ["B", "é"], [1, 1, 0, -1]),
        ([True, False], ["false", "true"], [1, 0]),
        ([2, 2.0, "x"], ["2", "x"], [0, 0, 1]),
        (pd.Categorical(["b", None, "a"], ["c", "b", "a"]), ["a", "b"], [1, -1, 0]),
        ([date(2024, 1, 2), None], ["2024-01-02"], [0, -1]),
        ([None, None], [], [-1, -1]),
    ],
)
def test_labels_have_expected_levels_and_codes(cells, levels, codes):
    labels = make_frame(x=cells).get_labels("x")

    assert (labels.levels, labels.codes.tolist()) == (levels, codes)


@pytest.mark.parametrize(
    ("cells", "is_numeric"),
    [
        (["1.5", "2", "<0.2"], True),
        (["<0.2"] * 30 + [str(value / 10) for value in range(3, 20)], True),
        ([f"{weight} kg" for weight in range(60, 70)], True),
        (["10 mg", "20 mg", "40 mg"] * 5, False),
        (["<50", "50-64", "65-79", "80+"], False),
        (["a", "b", "1"], False),
    ],
)
def test_numeric_column_with_text_is_not_detected_as_categorical(cells, is_numeric):
    assert make_frame(x=cells).is_numeric("x") == is_numeric


def test_dict_pandas_and_arrow_inputs_are_accepted():
    columns = {"t": [1.5, None], "arm": ["a", None]}

    for data in (columns, pd.DataFrame(columns), pa.table(columns), pa.record_batch(columns)):
        assert to_table(data).to_pydict() == columns


def test_mixed_type_columns_convert_losslessly():
    columns = {"a": [date(2024, 1, 2), 7], "b": [date(2024, 1, 2), datetime(2024, 1, 2, 6)]}

    assert to_table(columns).to_pydict() == {
        "a": ["2024-01-02", "7"],
        "b": ["2024-01-02", "2024-01-02 06:00:00"],
    }


@pytest.mark.parametrize(
    "data",
    [
        {"t": [1], "d": []},
        {"t": "12"},
        {"t": 1},
        {"t": [{"a": 1}]},
        [{"t": 1}],
        pd.DataFrame([[1, 2]], columns=["t", "t"]),
    ],
)
def test_non_tabular_input_is_refused(data):
    with pytest.raises(InvalidData):
        to_table(data)


def test_table_hash_depends_on_category_names():
    tables = [to_table({"arm": pd.Categorical([name])}) for name in ("a", "a", "b")]

    first_hash, same_hash, other_hash = map(compute_table_sha256, tables)

    assert first_hash == same_hash != other_hash


def test_case_insensitive_column_match_must_be_unique():
    outcome = TimeOutcome(time="time", event="d")

    assert resolve_required_columns(outcome, ["TIME", "D", "d"], Limits()) == ["TIME", "d"]
    assert make_frame(**{"Last Seen": [3]}).get_numbers("last_seen").values.tolist() == [3]
    with pytest.raises(InvalidSpecification, match="no column 'time'"):
        resolve_required_columns(outcome, ["TIME", "Time", "d"], Limits())
    with pytest.raises(InvalidSpecification, match="Did you mean 'times'"):
        resolve_required_columns(outcome, ["times", "d"], Limits())


def test_all_invalid_rows_are_reported_in_one_error():
    data = {
        "t": [0, None, -1, "<2", 5, 5, 5],
        "d": [1, 1, 1, 1, None, 2, 1],
        "y": [-1, -1, -2, -1, 0, 0, 5],
    }

    with pytest.raises(InvalidData) as exc_info:
        read_sample(data, entry="y")

    expected = [("d", [5]), ("d", [6]), ("t", [2]), ("t", [3]), ("t", [4]), ("y", [7])]
    assert sorted(get_error_locations(exc_info)) == expected
    assert "<2" not in exc_info.value.message


def test_excluded_rows_are_counted_once_and_ids_stay_aligned():
    data = {"t": [1, None, -1, 4, 5], "d": [1, None, 1, 0, 1], "w": [2, 1, 0, 3, 1]}
    data["id"] = ["01", "02", "03", "04", None]

    sample, used_rows = read_sample(data, weights="w", id="id", invalid_rows="exclude")

    assert (sample.time.tolist(), used_rows.get_ids()) == ([1, 4], ["01", "04"])
    assert (used_rows.get_row_numbers().tolist(), used_rows.summarize_sample().size) == ([1, 4], 5)
    assert {exclusion.reason: exclusion.rows for exclusion in used_rows.exclusions} == {
        "zero_weight": [3],
        "invalid:t": [2],
        "invalid:id": [5],
    }


def test_only_first_twenty_invalid_rows_are_listed():
    with pytest.raises(InvalidData, match="and 5 more") as exc_info:
        read_sample({"t": [-1] * 25, "d": [1] * 25})

    assert get_error_locations(exc_info) == [("t", list(range(1, 21)))]


@pytest.mark.parametrize("weight", [0.5, -1, None, 1e10, "many"])
def test_weight_that_is_not_valid_count_is_refused(weight):
    with pytest.raises(InvalidData) as exc_info:
        read_sample({"t": [1, 2], "d": [1, 1], "w": [1, weight]}, weights="w")

    assert get_error_locations(exc_info) == [("w", [2])]


def test_duplicate_id_is_refused_even_when_excluding_invalid_rows():
    data = {"t": [1, 2, 3], "d": [1, 1, 1], "id": ["7", "007", "7"]}

    with pytest.raises(InvalidData) as exc_info:
        read_sample(data, id="id", invalid_rows="exclude")

    assert get_error_locations(exc_info) == [("id", [1, 3])]


def test_event_codes_match_case_insensitively_and_numerically():
    codes = {"column": "d", "event_values": ["dead", 2], "censored_values": ["Alive", "1"]}

    sample, _ = read_sample({"t": [1, 2, 3, 4], "d": [" DEAD", "alive", "2.0", 1]}, codes)

    assert sample.event.tolist() == [True, False, True, False]
    with pytest.raises(InvalidData, match="neither"):
        read_sample({"t": [1], "d": ["lost"]}, codes)
    with pytest.raises(InvalidSpecification, match="both"):
        read_sample({"t": [1], "d": [1]}, codes | {"censored_values": ["2"]})


def test_one_missing_bound_is_infinite_and_two_are_invalid():
    data = {"l": [None, 1, 2, 3, None], "u": [1, "Inf", 2, 2, None]}
    rows = make_rows(data, invalid_rows="exclude")

    sample = read_interval_censored(rows, BoundsOutcome(lower="l", upper="u")).to_sample(
        used_rows := rows.finalize_rows()
    )

    assert (sample.lower.tolist(), sample.upper.tolist()) == ([-np.inf, 1, 2], [1, np.inf, 2])
    assert used_rows.exclusions[0].rows == [4, 5]


@pytest.mark.parametrize(
    ("cells", "condition", "expected_rows"),
    [
        (["OS", "PFS", " os", None], ["os"], [1, 3]),
        (["OS", "ＯＳ", "OS.", "OSS"], ["OS"], [1, 2, 3]),
        (["007", "7", "8"], ["007"], [1]),
        ([1.0, 2.0, 3.0], [1, "2"], [1, 2]),
        ([2**53, 2**53 + 1], [2**53 + 1], [2]),
        ([True, False], [True], [1]),
        ([date(2024, 1, 2), date(2024, 1, 3)], ["2024-01-03"], [2]),
        ([1, 2, 3, 4, None], {"min": 2, "max": 3}, [2, 3]),
        ([1, None, 3], {}, [1, 3]),
        ([datetime(2024, 1, 31, 23), datetime(2024, 2, 1)], {"max": "2024-01-31"}, [1]),
        (["31/01/2024", "01/02/2024", None], {"min": "2024-02-01"}, [2]),
    ],
)
def test_where_selects_expected_rows(cells, condition, expected_rows):
    assert filter_row_numbers(cells, condition) == expected_rows


def test_where_treats_non_comparable_cells_as_invalid():
    with pytest.raises(InvalidData) as exc_info:
        filter_row_numbers(["1", "<0.2", "5"], {"max": 2})

    assert get_error_locations(exc_info) == [("x", [2])]
    assert filter_row_numbers(["1", "<0.2", "5"], {"max": 2}, invalid_rows="exclude") == [1]


@pytest.mark.parametrize(
    ("cells", "condition", "error_type"),
    [
        (["a"], ["b"], InvalidSpecification),
        (["a"], {"values": ["b"], "allow_absent": True}, NotEstimable),
        ([1], {"min": 1, "max": "2024-01-01"}, InvalidSpecification),
        (["01/02/2024"], {"min": "2024-01-01"}, InvalidData),
        ([45_306], {"min": "2024-01-01"}, InvalidData),
    ],
)
def test_inapplicable_where_condition_is_refused(cells, condition, error_type):
    with pytest.raises(error_type):
        filter_row_numbers(cells, condition)


def test_where_uses_date_order_of_outcome():
    data = {"in": ["01/02/2024", "02/01/2024"], "out": ["01/03/2024"] * 2, "d": [1, 1]}
    time = {"start": "in", "end": "out", "date_order": "day_first"}
    spec = {"outcome": {"time": time, "event": "d"}, "where": {"in": {"min": "2024-02-01"}}}

    assert elengine.analyze(data, RESTRICTED_MEAN_SPEC | spec)["sample"]["excluded"][0]["rows"] == [
        2
    ]


def test_subgroups_are_sorted_by_key_and_limited():
    data = make_frame(ward=[10, 9, 10, 9], sex=["m", "m", "f", "m"])

    groups = [
        (*subgroup.key.values(), subgroup.row_indices.tolist())
        for subgroup in split_subgroups(data, ["ward", "sex"])
    ]

    assert groups == [("9", "m", [1, 3]), ("10", "f", [2]), ("10", "m", [0])]
    with pytest.raises(TooLarge):
        split_subgroups(Frame(data.table, Limits(max_subgroups=2)), ["ward", "sex"])


def test_subgroup_failure_is_isolated_and_reports_original_row_numbers():
    data = {"t": [9, 1, 3, -1, 2], "d": [1] * 5, "ward": ["a", "a", "a", "b", None]}
    spec = {"outcome": {"time": "t", "event": "d"}, "by": "ward", "where": {"t": {"max": 5}}}

    result = elengine.analyze(data, RESTRICTED_MEAN_SPEC | spec)

    succeeded, failed = result["subgroups"]
    assert succeeded["result"]["parameters"][0]["estimate"] == pytest.approx((1 + 2) / 2)
    assert failed["error"]["errors"][0]["rows"] == [4]
    assert {
        exclusion["reason"]: exclusion["rows"] for exclusion in result["sample"]["excluded"]
    } == {
        "where": [1],
        "missing:ward": [5],
        "subgroup_failed": [4],
    }
