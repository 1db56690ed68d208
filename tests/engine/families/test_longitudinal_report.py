"""Expression outcomes and dropout in the longitudinal kinds."""

import numpy as np
import pandas as pd
import pytest

from elengine import Refusal, analyze, pipeline
from elengine.families.longitudinal.example import EXAMPLE_VISITS

# Patient A leaves after day 7, and patient B after day 14.
VISITS = pd.DataFrame(EXAMPLE_VISITS).drop([3, 4, 9]).rename(columns={"haemoglobin": "hb"})
KIND_NAMES = ("longitudinal_model", "robust_longitudinal_model")


def fit_model(kind, value, table=VISITS):
    fields = {"outcome": {"value": value}, "time": "day", "subject": "patient"}
    return analyze(table, {"kind": kind, **fields})


@pytest.mark.parametrize(
    ("kind", "assumption"), list(zip(KIND_NAMES, ("is at random", "only on time"), strict=True))
)
def test_expression_outcome_and_subjects_remaining(kind, assumption):
    result = fit_model(kind, "log(hb)")

    # A column takes precedence over an expression with the same text.
    expected = fit_model(kind, "day-1", VISITS.assign(**{"day-1": np.log(VISITS.hb)}))
    assert result["curve"] == expected["curve"]
    assert result["subjects_remaining"] == {
        "time": [0, 5, 10, 15, 20, 25],
        "count": [6, 6, 5, 4, 4, 4],
    }
    findings = " ".join(pipeline.present_result(*pipeline.load_result(result)).findings)
    assert "4 at day = 25" in findings
    assert assumption in findings


@pytest.mark.parametrize(
    ("value", "message"),
    [("log(hg)", "no column 'hg'"), ("log(hb - 100)", "undefined"), ("hb (g/L)", "no column")],
)
def test_invalid_expression_is_refused(value, message):
    with pytest.raises(Refusal, match=message):
        fit_model(KIND_NAMES[0], value)
