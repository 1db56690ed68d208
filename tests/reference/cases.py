"""Load the reference cases, and assert that a result or refusal matches one.

A case has a `data` file, an `analysis` and the `source` of its expected values. `expect` maps
dotted paths in the result to their values, within `rtol` or `atol`, or to a range
`{"min": a, "max": b}`. `refusal` gives the expected error code, message substrings and row numbers.
A case with both accepts either outcome.
"""

import json
import math
from pathlib import Path

import pytest

REFERENCE_DIRECTORY = Path(__file__).parent


def load_cases(*directories):
    """Return pytest parameters (data path, case) for the cases in `directories` (default: all)."""
    directories = directories or sorted(
        path.parent.name for path in REFERENCE_DIRECTORY.glob("*/cases.json")
    )
    return [
        pytest.param(
            REFERENCE_DIRECTORY / directory / "data" / case["data"],
            case,
            id=f"{directory}/{case['name']}",
        )
        for directory in directories
        for case in json.loads((REFERENCE_DIRECTORY / directory / "cases.json").read_text())
    ]


def assert_result(result, case):
    """Assert that `result` has the values in `case["expect"]`, within the case's tolerances."""
    assert "expect" in case, f"expected the refusal {case['refusal']['code']}, got a result"
    for path, expected in case["expect"].items():
        value = result
        for key in path.split("."):
            value = value[int(key)] if isinstance(value, list) else value[key]
        _assert_close(value, expected, path, case.get("rtol", 1e-6), case.get("atol", 1e-12))


def assert_refusal(problem, case):
    """Assert that `problem` has the code, message substrings and rows in `case["refusal"]`."""
    assert "refusal" in case, problem
    expected = case["refusal"]
    assert problem["code"] == expected["code"], problem
    for substring in expected.get("mentions", []):
        assert substring in json.dumps(problem, ensure_ascii=False), problem
    if "rows" in expected:
        reported_rows = {row for error in problem["errors"] for row in error["rows"] or []}
        assert sorted(reported_rows) == expected["rows"]


def _assert_close(actual, expected, path, rtol, atol):
    if isinstance(expected, dict) and expected.keys() == {"min", "max"}:
        assert type(actual) in (int, float), f"{path}: {actual!r} is not a number"
        assert expected["min"] <= actual <= expected["max"], f"{path}: {actual} not in {expected}"
    elif isinstance(expected, list):
        assert isinstance(actual, list), f"{path}: {actual!r} is not a list"
        assert len(actual) == len(expected), path
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            _assert_close(*pair, f"{path}.{index}", rtol, atol)
    elif type(expected) in (int, float):
        assert type(actual) in (int, float), f"{path}: {actual!r} is not a number"
        assert math.isclose(actual, expected, rel_tol=rtol, abs_tol=atol), (
            f"{path}: got {actual}, expected {expected}"
        )
    else:
        assert actual == expected, f"{path}: got {actual!r}, expected {expected!r}"
        assert type(actual) is type(expected), path
