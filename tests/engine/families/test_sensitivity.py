"""Sets of units that change a conclusion, against refits and exhaustive search."""

import pickle

import numpy as np
import pytest

from elengine import Refusal, analyze, pipeline
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table
from elengine.core.progress import Progress
from elengine.families.regression import run as regression_run
from elengine.families.regression.diagnostics import TermChangesRequest
from elengine.inference.profile_intervals import invert_test
from elengine.registry import KINDS
from tests.support.set_deletion import (
    COMPARISON,
    COX,
    LINEAR,
    delete_rows,
    find_minimum_count,
    get_term,
    has_changed,
    make_trial,
    run_sensitivity,
)

COMPETING_OUTCOME = {
    "time": "time",
    "event": {
        "column": "cause",
        "event_values": [1],
        "censored_values": [0],
        "competing_values": [2],
    },
}
SPECS = {
    "cox": COX | {"id": "patient"},
    "likelihood_ratio": COX | {"inference": "likelihood_ratio", "weights": "count"},
    "empirical_likelihood": COX | {"inference": "empirical_likelihood"},
    "proportional_odds": COX | {"model": "proportional_odds"},
    "clusters": COX | {"cluster": "site"},
    "fine_gray": COX | {"outcome": COMPETING_OUTCOME, "model": "fine_gray"},
    "linear": LINEAR | {"sampling_weights": "count", "where": {"age": {"min": -1.5}}},
    "logistic": LINEAR | {"outcome": {"value": "event"}, "family": "binomial"},
    "comparison": COMPARISON | {"id": "patient"},
    "median": COMPARISON | {"parameter": {"type": "quantile", "probability": 0.5}},
    "clustered_comparison": COMPARISON | {"cluster": "site"},
}


def get_term_name(spec):
    return "drug" if spec["kind"] == "comparison" else "treated"


@pytest.mark.parametrize("name", SPECS)
def test_reported_set_gives_reported_values_and_needs_every_unit(name):
    data, spec = make_trial(120, 3, effect=0.4), SPECS[name]
    term, weights = get_term_name(spec), spec.get("weights")
    full = get_term(analyze(data, spec), term)

    sensitivity = run_sensitivity(data, spec, term, 0.3)

    for change in ("significance", "sign"):
        reported = sensitivity[change]
        without = get_term(analyze(delete_rows(data, reported["rows"], weights), spec), term)
        assert has_changed(change, full, without)
        assert reported["estimate_without"] == pytest.approx(without["estimate"], rel=1e-9)
        assert reported["interval_without"] == pytest.approx(without["interval"], rel=1e-9)
        assert reported["p_value_without"] == pytest.approx(without["p_value"], rel=1e-9)
        assert reported["path"]["count"][-1] == reported["count"]
    rows = np.array(sensitivity["significance"]["rows"])
    labels = data["site"][rows - 1] if "cluster" in spec else rows
    if column := spec.get("cluster") or spec.get("id"):
        assert set(sensitivity["significance"]["ids"]) == set(data[column][rows - 1])
    for label in set(labels):
        smaller_data = delete_rows(data, rows[labels != label], weights)
        assert not has_changed("significance", full, get_term(analyze(smaller_data, spec), term))


@pytest.mark.parametrize("spec", [COX, LINEAR, COMPARISON], ids=lambda spec: spec["kind"])
def test_count_is_the_exhaustive_minimum(spec):
    term = get_term_name(spec)
    for seed in range(4):
        data = make_trial(14, seed, effect=1.2)

        count = run_sensitivity(data, spec, term, 0.15)["significance"]["count"]

        assert count == find_minimum_count(data, spec, term, "significance", 2)


@pytest.mark.parametrize("spec", [COX, LINEAR | {"covariance": "sandwich"}])
def test_ranking_predicts_the_change_in_the_standard_error(spec):
    data, kind = make_trial(400, 1), KINDS[spec["kind"]]
    request = TermChangesRequest(term="age", has_sandwich="covariance" in spec)
    analysis = pipeline.parse_specification(spec).model_copy(update={"diagnostics": request})
    std_errors = np.array(
        [
            get_term(analyze(delete_rows(data, rows), spec), "age")["std_error"]
            for rows in [[], *zip(range(1, 21))]
        ]
    )
    expected_changes = std_errors[1:] - std_errors[0]

    changes = kind.analyze_frame(analysis, Frame(to_table(data)), Progress()).diagnostics.changes

    errors = changes.std_error_changes[:20] - expected_changes
    assert np.linalg.norm(errors) < 0.1 * np.linalg.norm(expected_changes)


@pytest.mark.parametrize("spec", [COX, LINEAR], ids=lambda spec: spec["kind"])
def test_refits_invert_only_the_tests_on_the_reported_paths(spec, monkeypatch):
    inverted_indices = []

    def record_inversion(fit, statistic, critical_values, index):
        if not np.isnan(critical_values[index]):
            inverted_indices.append(index)
        return invert_test(fit, statistic, critical_values, index)

    monkeypatch.setattr(regression_run, "invert_test", record_inversion)
    data, spec = make_trial(60, 3, effect=0.4), spec | {"inference": "empirical_likelihood"}
    names = [item["name"] for item in analyze(data, spec)["coefficients"]]
    inverted_indices.clear()

    sensitivity = run_sensitivity(data, spec, "treated", 0.1)

    paths = [sensitivity[change]["path"] for change in ("significance", "sign")]
    step_count = sum(len(path["count"]) for path in paths)
    assert inverted_indices[len(names) :] == [names.index("treated")] * step_count
    assert all(None not in path["lower"] for path in paths)


def test_small_fraction_is_not_reached():
    reported = run_sensitivity(make_trial(300, 0, effect=1.5), COX, "treated", 0.02)["sign"]

    assert reported.pop("reason") == "not_reached"
    assert reported.pop("path")["count"][-1] == 6
    assert set(reported.values()) == {None}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (COMPARISON, "which has: drug."),
        (COMPARISON | {"parameter": {"type": "log_rank"}}, "log_rank has none"),
        (COX, "which has: treated, age."),
        (
            COX | {"model": "gamma_frailty", "model_parameter": "estimate"},
            "which has: treated, age.",
        ),
        (COX | {"model": "shared_gamma_frailty", "cluster": "site"}, "diagnostics.sensitivity"),
    ],
)
def test_unknown_term_or_model_is_refused_by_name(spec, message):
    with pytest.raises(Refusal, match=message):
        run_sensitivity(make_trial(40, 0), spec, "model_parameter", 0.1)


def test_search_reports_progress_and_its_refits_can_move_between_processes():
    data, fractions = make_trial(120, 3, effect=0.4), []
    spec = COX | {"diagnostics": {"sensitivity": {"term": "treated"}}}

    def map_copies(task, items):
        return map(pickle.loads(pickle.dumps(task)), items)

    result = pipeline.run_analysis(
        pipeline.parse_specification(spec),
        Frame(to_table(data)),
        None,
        Progress(fractions.append, map_copies),
    )

    expected = analyze(data, spec)["diagnostics"]["sensitivity"]["significance"]
    assert result.diagnostics.sensitivity.significance.rows.tolist() == expected["rows"]
    assert len(set(fractions)) > 5
    assert (np.diff(fractions) > -1e-12).all()


def test_report_uses_the_hazard_ratio_and_warns_against_removal():
    data = make_trial(120, 3, effect=0.4)
    result = analyze(data, SPECS["cox"] | {"diagnostics": {"sensitivity": {"term": "treated"}}})
    count = result["diagnostics"]["sensitivity"]["significance"]["count"]
    top_row = result["diagnostics"]["most_influential"][0]

    presentation = pipeline.present_result(*pipeline.load_result(result))

    findings = " ".join(presentation.findings)
    assert f"Without patient {top_row['id']} the hazard ratio for " in findings
    assert (
        f"Removing {count} of 120 patients ({count / 1.2:.2g}%) makes the hazard ratio" in findings
    )
    assert "no reason to remove anybody" in findings
    (plot,) = [plot for plot in presentation.plots if "change the significance" in plot.title]
    assert plot.series[0].y[0] == pytest.approx(get_term(result, "treated")["ratio"]["estimate"])


def test_masked_outliers_follow_repeated_refits():
    data = make_trial(60, 2)
    data["y"][[4, 9, 30]] += [60, 15, -8]  # the first inflates the scale that judges the others
    spec = LINEAR | {"id": "patient", "diagnostics": {"masked_outliers": True}}

    diagnostics = analyze(data, spec)["diagnostics"]

    outliers = diagnostics["masked_outliers"]
    assert diagnostics["outlying_rows"] == [5]
    assert outliers["deleted_rows"][:3] == [5, 10, 31]
    assert {"0009", "0030"} <= set(outliers["ids"])
    assert 5 not in outliers["rows"]
    refitted_cases = analyze(delete_rows(data, [5, 10]), spec)["diagnostics"]["cases"]
    assert outliers["deviates"][2] == pytest.approx(refitted_cases["deviate"][28])


def test_masked_outliers_stop_in_clean_uncensored_data_without_effects():
    rng = np.random.default_rng(0)
    data = make_trial(2_000, 0) | {"time": rng.exponential(size=2_000), "event": np.ones(2_000)}
    spec = COX | {"diagnostics": {"deletion": "one_step", "masked_outliers": True}}

    outliers = analyze(data, spec)["diagnostics"]["masked_outliers"]

    assert outliers["is_complete"]
    assert len(outliers["deleted_rows"]) <= 5
