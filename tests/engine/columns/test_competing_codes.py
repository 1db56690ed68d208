"""The reading, counting and reporting of `competing_values`."""

import numpy as np
import pytest

from elengine import Refusal, analyze
from elengine.columns.frame import Frame
from elengine.columns.outcomes import read_right_censored, summarize_outcome
from elengine.columns.rows import Rows
from elengine.columns.tables import to_table
from elengine.contract.fields import Analysis, TimeOutcome
from elengine.pipeline import load_result, present_result

DATA = {
    "day": [1, 2, 3, 4, 5],
    "status": ["died", "Home", "here", "moved", "died"],
    "count": [1, 2, 3, 4, 5],
}
CODES = {
    "column": "status",
    "event_values": ["died"],
    "competing_values": ["home", "moved"],
    "censored_values": ["here"],
}


def read_sample(codes):
    rows = Rows(Frame(to_table(DATA)), Analysis(kind="any", weights="count"))
    columns = read_right_censored(rows, TimeOutcome(time="day", event=codes))
    used_rows = rows.finalize_rows()
    sample = columns.to_sample(used_rows)
    return sample, summarize_outcome(used_rows, sample)


def test_each_event_type_has_its_code_and_count():
    sample, counts = read_sample(CODES)

    np.testing.assert_array_equal(sample.cause_codes, [1, 2, 0, 2, 1])
    np.testing.assert_array_equal(sample.select_cause(2).event, [0, 1, 0, 1, 0])
    assert (counts.events, counts.competing_events) == (6, 6)


@pytest.mark.parametrize(("competing_values", "expected_count"), [([], 0), (None, None)])
def test_empty_competing_values_differ_from_none(competing_values, expected_count):
    censored_values = ["home", "moved", "here"]

    _, counts = read_sample(
        CODES | {"competing_values": competing_values, "censored_values": censored_values}
    )

    assert (counts.events, counts.competing_events) == (6, expected_count)


@pytest.mark.parametrize("field", ["event_values", "censored_values"])
def test_code_in_two_lists_is_refused(field):
    with pytest.raises(Refusal, match=f"both .*{field}") as refusal:
        read_sample(CODES | {field: [*CODES[field], "HOME "]})

    assert "competing_values" in refusal.value.message


def test_aft_model_refuses_competing_events():
    spec = {"kind": "aft_model", "outcome": {"time": "day", "event": CODES}, "covariates": "count"}

    with pytest.raises(Refusal, match=r"cumulative_incidence.*gray.*censored_values"):
        analyze(DATA, spec)


def test_report_names_the_censored_codes():
    codes = CODES | {"competing_values": None, "censored_values": ["home", "moved", "here"]}
    result = analyze(DATA, {"kind": "survival_curve", "outcome": {"time": "day", "event": codes}})

    findings = " ".join(present_result(*load_result(result)).findings)

    assert "“home” or “moved” or “here” counts as censored" in findings
    assert "assumed to remain at risk" in findings
