"""The assertions of the reference cases accept matching outcomes and reject all others."""

import pytest

from tests.reference.cases import assert_refusal, assert_result

RANGE = {"min": 1, "max": 2}
PROBLEM = {"code": "invalid_data", "detail": "Column time", "errors": [{"rows": [3]}]}
REFUSAL = {"code": "invalid_data", "mentions": ["time"], "rows": [3]}


@pytest.mark.parametrize(
    ("expected", "matching", "mismatching"),
    [
        (RANGE, 2, 2.001),
        (RANGE, 1, None),
        ([RANGE, 5], [1.5, 5], [0.5, 5]),
        ([1], [1], [1, 1]),
        (1, 1 + 1e-7, 1 + 1e-5),
        (1, 1.0, True),
        (False, False, 0),
    ],
)
def test_result_must_match_expected_value(expected, matching, mismatching):
    case = {"expect": {"values.0": expected}}

    assert_result({"values": [matching]}, case)
    with pytest.raises(AssertionError):
        assert_result({"values": [mismatching]}, case)


@pytest.mark.parametrize("change", [{"code": "too_large"}, {"mentions": ["age"]}, {"rows": [4]}])
def test_mismatching_refusal_is_rejected(change):
    with pytest.raises(AssertionError):
        assert_refusal(PROBLEM, {"refusal": REFUSAL | change})


def test_case_accepts_only_the_outcomes_that_it_lists():
    result_case, refusal_case = {"expect": {"value": 1}}, {"refusal": REFUSAL}

    assert_result({"value": 1}, result_case | refusal_case)
    assert_refusal(PROBLEM, result_case | refusal_case)
    with pytest.raises(AssertionError):
        assert_result({"value": 1}, refusal_case)
    with pytest.raises(AssertionError):
        assert_refusal(PROBLEM, result_case)
