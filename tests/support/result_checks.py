"""Checks that hold for the result of any analysis of any table."""

import re

import numpy as np

from elengine.contract.wire import from_json, to_json
from elengine.pipeline import load_result, present_result
from service.reports import render_csv, render_report

# A p-value this close to the level, or a limit this close to the null, may disagree by rounding.
LEVEL_TOLERANCE, LIMIT_TOLERANCE = 1e-3, 1e-6
NON_FINITE_PATTERN = re.compile(r"\b(nan|inf|None)\b")
PROBABILITY_TYPES = ("survival", "cumulative_incidence")
FIELD_RANGES = {
    "p_value": (0, 1),
    "adjusted_p_value": (0, 1),
    "robust_p_value": (0, 1),
    "survival": (0, 1),
    "std_error": (0, np.inf),
    "robust_std_error": (0, np.inf),
    "statistic": (0, np.inf),
    "design_effect": (0, np.inf),
}


def iter_records(document, path=""):
    """Yield (JSON pointer, object) for every object in `document`, except the provenance."""
    if isinstance(document, dict):
        yield path, document
        for name, child in document.items():
            if name != "provenance":
                yield from iter_records(child, f"{path}/{name}")
    elif isinstance(document, list):
        for index, child in enumerate(document):
            yield from iter_records(child, f"{path}/{index}")


def get_numbers(record, field):
    """Return the number or list of numbers in `field`, with NaN for null or any other type."""
    value = record.get(field) if isinstance(record, dict) else None
    return np.array(None if isinstance(value, dict | str) else value, float)


def check_record(path, record):
    """Assert that the limits of `record` enclose its estimate, and its values are in range."""
    limits = record.get("interval") or record
    lower, upper = get_numbers(limits, "lower"), get_numbers(limits, "upper")
    field = "survival" if "survival" in record else "ratio" if "observed" in record else "estimate"
    estimate = get_numbers(record, field)
    assert not (lower > upper).any(), f"{path}: the limits are reversed"
    assert not ((lower > estimate) | (upper < estimate)).any(), (
        f"{path}: the interval ({lower}, {upper}) excludes the estimate {estimate}"
    )
    ranges = [(name, get_numbers(record, name), bounds) for name, bounds in FIELD_RANGES.items()]
    if field == "survival" or record.get("type") in PROBABILITY_TYPES or "incidence" in path:
        ranges += [("probability", values, (0, 1)) for values in (lower, estimate, upper)]
    for name, values, (minimum, maximum) in ranges:
        assert not ((values < minimum) | (values > maximum)).any(), f"{path}: {name} is {values}"
    if "reason" in record and "estimate" in record and record["estimate"] is None:
        assert record["reason"] or record.get("error") or "/groups/" in path, (
            f"{path}: a null estimate has no reason"
        )


def check_test_agrees_with_interval(path, record, null, confidence):
    """Assert that `record` rejects `null` if and only if its interval excludes it."""
    p_value, interval = record["p_value"], record["interval"]
    if p_value is None or interval is None or abs(p_value - (1 - confidence)) < LEVEL_TOLERANCE:
        return
    lower, upper = get_numbers(interval, "lower"), get_numbers(interval, "upper")
    distances = np.abs([lower - null, upper - null])
    if np.isnan(distances).all() or (distances <= LIMIT_TOLERANCE * (upper - lower)).any():
        return
    assert (lower > null or upper < null) == (p_value < 1 - confidence), (
        f"{path}: p_value {p_value} contradicts the interval {interval}"
    )


def check_result(result):
    """Assert that `result` is consistent, reads back unchanged, and renders."""
    confidence = result["provenance"]["analysis"]["confidence"]
    for path, record in iter_records(result):
        check_record(path, record)
        for field in ("coefficients", "contrasts"):
            null = record["null"] if field == "contrasts" and field in record else 0
            for index, child in enumerate(record.get(field) or []):
                if "p_value" in child:
                    check_test_agrees_with_interval(
                        f"{path}/{field}/{index}", child, null, confidence
                    )
    analysis, typed_result = load_result(result)
    assert from_json(to_json(typed_result)) == result, "the result changes when it is read back"
    presentation = present_result(analysis, typed_result)
    assert presentation.findings
    assert all(render_csv(table) for table in presentation.tables)
    report = render_report(analysis, typed_result, None, None)
    if match := NON_FINITE_PATTERN.search(report):
        raise AssertionError(f"the report has {report[max(match.start() - 80, 0) : match.end()]!r}")
