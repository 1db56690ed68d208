"""Deletion of single units in the kinds without a likelihood, against refits."""

import numpy as np
import pytest

from elengine import Refusal, analyze, pipeline
from tests.support.set_deletion import COMPARISON, OUTCOME, delete_rows, make_trial

AFT = {"kind": "aft_model", "outcome": OUTCOME, "covariates": "treated + age", "intervals": False}
ROBUST = {
    "kind": "robust_longitudinal_model",
    "outcome": {"value": "y"},
    "time": "time",
    "subject": "site",
    "covariates": "treated + age",
    "interior_knots": 0,
    "degree": 1,
}


def compute_estimates(data, spec, deleted_rows=()):
    result = analyze(delete_rows(data, deleted_rows, spec.get("weights")), spec)
    records = result.get("coefficients") or result["contrasts"]
    return np.array([record["estimate"] for record in records], float)


def compute_relative_error(values, expected_values):
    return np.linalg.norm(values - expected_values) / np.linalg.norm(expected_values)


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"method": "gehan"}, 0.3),
        ({"method": "log_rank"}, 0.3),
        ({"method": "buckley_james", "weights": "count"}, 0.3),
        ({"method": "least_squares"}, 0.1),
        ({"method": "quantile"}, 0.5),
    ],
)
def test_aft_one_step_changes_predict_refits_and_the_top_ten_are_exact(options, tolerance):
    data, spec = make_trial(1_000, 0), AFT | options
    data["time"] = data["time"].round(2) + 0.01
    data["age"] = data["age"].round()  # so that some rows are duplicates
    data["age"][::2] += data["y"][::2] / 10
    estimates = compute_estimates(data, spec)

    diagnostics = analyze(data, spec | {"diagnostics": {}})["diagnostics"]

    # These estimates move in steps, which the deletion of many rows at once averages out.
    dfbeta = np.array(diagnostics["cases"]["dfbeta"])
    rows = np.argsort(-dfbeta[:, -1])[10:160:4] + 1
    expected_change = estimates - compute_estimates(data, spec, rows)
    assert compute_relative_error(dfbeta[rows - 1, -1].sum(), expected_change[-1]) < tolerance
    assert len(diagnostics["most_influential"]) == 10
    for top_row in diagnostics["most_influential"][::9]:
        expected_estimates = compute_estimates(data, spec, [top_row["row"]])
        assert top_row["estimates_without"] == pytest.approx(expected_estimates, rel=1e-9)


@pytest.mark.parametrize("loss", ["least_squares", "huber"])
def test_robust_one_step_changes_predict_refits_of_subjects(loss):
    data, spec = make_trial(300, 1), ROBUST | {"loss": {"type": loss}}

    diagnostics = analyze(data, spec | {"diagnostics": {}})["diagnostics"]

    subjects = diagnostics["subjects"]
    expected_estimates = {
        name: compute_estimates(data, spec, np.flatnonzero(data["site"] == name) + 1)
        for name in subjects["subject"]
    }
    expected_changes = compute_estimates(data, spec) - list(expected_estimates.values())
    assert compute_relative_error(np.array(subjects["dfbeta"]), expected_changes) < 0.2
    for subject in diagnostics["most_influential_subjects"]:
        assert subject["estimates_without"] == pytest.approx(expected_estimates[subject["subject"]])


@pytest.mark.parametrize(
    ("spec", "phrase"), [(AFT, "time ratio"), (ROBUST, "coefficient"), (COMPARISON, "difference")]
)
def test_report_names_the_most_influential_patient(spec, phrase):
    result = analyze(make_trial(60, 1), spec | {"id": "patient", "diagnostics": {}})
    subjects = result["diagnostics"]["most_influential_subjects"]
    name = (
        subjects[0]["subject"] if subjects else result["diagnostics"]["most_influential"][0]["id"]
    )

    presentation = pipeline.present_result(*pipeline.load_result(result))

    assert f"Without patient {name} the {phrase} for " in " ".join(presentation.findings)
    assert {"cases", "most_influential"} <= {table.name for table in presentation.tables}


def test_robust_diagnostics_need_covariates():
    with pytest.raises(Refusal, match='need "covariates"'):
        analyze(make_trial(60, 1), ROBUST | {"covariates": None, "diagnostics": {}})


CAUSES = {"column": "cause", "event_values": [1], "competing_values": [2], "censored_values": [0]}
COMPARISON_OPTIONS = {
    "three_groups": {"group": "stage", "reference": "1", "contrast": "ratio", "weights": "count"},
    "delayed_entry": {"outcome": OUTCOME | {"entry": "entry"}, "start_time": 0.15},
    "survival": {"parameter": {"type": "survival", "at": 0.5}, "contrast": "ratio"},
    "hazard": {"parameter": {"type": "cumulative_hazard", "at": 0.5}},
    "median": {"parameter": {"type": "quantile", "probability": 0.5}},
    "win_probability": {"parameter": {"type": "win_probability"}},
    "incidence": {
        "outcome": {"time": "time", "event": CAUSES},
        "parameter": {"type": "cumulative_incidence", "at": 0.5},
    },
    "adjustment": {"adjustment": {"covariates": "age"}},
}


@pytest.mark.parametrize("name", COMPARISON_OPTIONS)
def test_comparison_dfbeta_equals_refits(name):
    data, spec = make_trial(30, 4), COMPARISON | COMPARISON_OPTIONS[name]
    data["time"] = np.minimum(data["time"].round(2) + 0.2, 1.0)  # ties, and a common end
    data["event"] = data["event"] * (data["time"] < 1)
    data |= {"stage": np.arange(30) % 3, "entry": (data["count"] == 3) * data["time"] / 2}
    estimates = compute_estimates(data, spec)

    cases = analyze(data, spec | {"diagnostics": {}})["diagnostics"]["cases"]

    expected_dfbeta = [estimates - compute_estimates(data, spec, [row]) for row in cases["row"]]
    assert np.nanmax(np.abs(expected_dfbeta)) > 0
    np.testing.assert_allclose(np.array(cases["dfbeta"], float), expected_dfbeta, atol=1e-10)


@pytest.mark.parametrize(
    "parameter", [{"type": "survival", "at": 4.5}, {"type": "quantile", "probability": 0.4}]
)
def test_rows_after_a_gap_in_follow_up_do_not_change_a_contrast(parameter):
    data = {
        "arm": ["a"] * 8 + ["b"] * 8,
        "entry": [0, 0, 0, 0, 0, 0, 20, 20] * 2,
        "time": [1, 2, 3, 4, 5, 6, 21, 22] * 2,
        "event": [1, 0, 1, 1, 0, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 1],
    }
    outcome = OUTCOME | {"entry": "entry"}
    spec = {"kind": "comparison", "outcome": outcome, "group": "arm", "parameter": parameter}

    cases = analyze(data, spec | {"diagnostics": {}})["diagnostics"]["cases"]

    dfbeta, is_after_gap = np.array(cases["dfbeta"], float)[:, 0], np.array(data["entry"]) > 0
    assert dfbeta[is_after_gap].tolist() == [0] * 4
    assert np.nanmax(np.abs(dfbeta)) > 0


def test_comparison_deletes_declared_clusters():
    data, spec = make_trial(60, 4), COMPARISON | {"cluster": "site"}

    diagnostics = analyze(data, spec | {"diagnostics": {}})["diagnostics"]

    top_cluster = diagnostics["most_influential_clusters"][0]
    rows = np.flatnonzero(data["site"] == top_cluster["cluster"]) + 1
    assert top_cluster["estimates_without"] == pytest.approx(compute_estimates(data, spec, rows))
