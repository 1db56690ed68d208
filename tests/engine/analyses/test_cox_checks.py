"""The proportional-hazards test, concordance and term inference, against direct computation."""

import numpy as np
import pytest
from scipy import stats

import elengine
from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table
from elengine.presentation.labels import use_report_wording
from tests.support.regression_data import get_coefficient_values

SPEC = {
    "kind": "transformation_model",
    "outcome": {"time": "time", "event": "event", "entry": "entry"},
    "covariates": "x + C(level)",
    "strata": "site",
}


def make_data(row_count=90):
    """Return rows with ties, delayed entry, strata, and repeated covariate patterns."""
    rng = np.random.default_rng(3)
    x, entry = rng.integers(-2, 3, row_count) / 2, rng.integers(0, 3, row_count)
    return {
        "x": x,
        "level": rng.integers(0, 3, row_count),
        "site": rng.integers(0, 2, row_count),
        "entry": entry,
        "time": entry + np.ceil(rng.exponential(5 * np.exp(-x / 2))),
        "event": 1 * (rng.random(row_count) < 0.7),
        "hospital": rng.integers(0, 15, row_count),
        "w": rng.uniform(0.5, 3, row_count),
        "count": rng.integers(1, 4, row_count),
        "dose": rng.uniform(1, 9, row_count),
    }


def build_design(data):
    return np.column_stack([data["x"], data["level"] == 1, data["level"] == 2])


def find_at_risk(data, time):
    return (data["entry"] < time) & (time <= data["time"])


def transform_time(data, transform, time):
    if transform != "km":
        return np.log(time) if transform == "log" else time
    event_times = data["time"][data["event"] == 1]
    return 1 - np.prod(
        [
            1 - (event_times == earlier).sum() / find_at_risk(data, earlier).sum()
            for earlier in np.unique(event_times[event_times < time])
        ]
    )


def compute_extended_scores(data, weights, coefficients, transform):
    """Return the rows' scores and the information of (z, z·g(t)), by a loop over Efron's steps."""
    design, is_event = build_design(data), data["event"] == 1
    scores, information = np.zeros((len(design), 6)), np.zeros((6, 6))
    for site, time in set(zip(data["site"][is_event], data["time"][is_event], strict=True)):
        at_risk = find_at_risk(data, time) & (data["site"] == site)
        tied = at_risk & is_event & (data["time"] == time)
        extended = np.hstack([design, design * transform_time(data, transform, time)])
        for step in range(tied.sum()):
            risks = weights * np.exp(design @ coefficients) * (at_risk - tied * step / tied.sum())
            centered = extended - risks @ extended / risks.sum()
            expected_events = weights[tied].mean() * risks / risks.sum()
            scores += (weights * tied / tied.sum() - expected_events)[:, None] * centered
            information += centered.T @ (expected_events[:, None] * centered)
    return scores, information


@pytest.mark.parametrize("transform", ["km", "identity", "log"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_trend_statistics_equal_the_score_tests_of_the_extended_model(transform, is_weighted):
    data = make_data()
    options = {"cluster": "hospital", "proportional_hazards_test": {"transform": transform}}
    result = elengine.analyze(
        data, SPEC | options | ({"sampling_weights": "w"} if is_weighted else {})
    )

    weights = data["w"] if is_weighted else np.ones(90)
    scores, information = compute_extended_scores(
        data, weights, get_coefficient_values(result), transform
    )
    projection = np.linalg.solve(information[:3, :3], information[:3, 3:])
    variance = information[3:, 3:] - information[3:, :3] @ projection
    cluster_scores = np.eye(15)[data["hospital"]].T @ (scores[:, 3:] - scores[:, :3] @ projection)
    check = result["proportional_hazards_test"]
    assert [test["term"] for test in check["terms"]] == ["x", "C(level)"]
    for test, columns in zip(
        [*check["terms"], check["overall"]], [[0], [1, 2], [0, 1, 2]], strict=True
    ):
        units = cluster_scores[:, columns]
        total = units.sum(axis=0)
        expected = total @ np.linalg.solve(variance[np.ix_(columns, columns)], total)
        expected_robust = total @ np.linalg.solve(units.T @ units, total)
        assert test["statistic"] == (None if is_weighted else pytest.approx(expected))
        assert test["robust_statistic"] == pytest.approx(expected_robust)
        assert test["robust_p_value"] == pytest.approx(stats.chi2.sf(expected_robust, len(columns)))


def test_scaled_residuals_are_the_estimates_plus_scaled_deviations_from_the_risk_set():
    data = make_data() | {"site": np.zeros(90), "time": 3 + np.arange(90.0)}
    result = elengine.analyze(data, SPEC | {"covariates": "x"})

    estimate, std_error = (result["coefficients"][0][name] for name in ("estimate", "std_error"))
    rows, x = np.flatnonzero(data["event"]), data["x"]
    deviations = [x[row] - np.average(x[row:], weights=np.exp(estimate * x[row:])) for row in rows]
    assert np.ravel(result["schoenfeld_residuals"]["scaled_residuals"]) == pytest.approx(
        estimate + len(rows) * std_error**2 * np.array(deviations)
    )


def test_concordance_equals_the_sum_over_pairs():
    data = make_data()
    options = {"cluster": "hospital", "sampling_weights": "w", "concordance": True}
    result = elengine.analyze(data, SPEC | options)

    predictor = (build_design(data) * get_coefficient_values(result)).sum(axis=1)
    time, is_event = data["time"][:, None], data["event"] == 1
    is_pair = is_event[:, None] & find_at_risk(data, time) & ~(is_event & (data["time"] == time))
    pair_weights = (
        is_pair * np.equal.outer(data["site"], data["site"]) * np.outer(data["w"], data["w"])
    )
    pair_scores = (1 + np.sign(np.subtract.outer(predictor, predictor))) / 2
    expected = np.average(pair_scores, weights=pair_weights)
    terms = pair_weights * (pair_scores - expected) / pair_weights.sum()
    influences = np.bincount(data["hospital"], terms.sum(axis=0) + terms.sum(axis=1))
    assert result["concordance"] == pytest.approx(
        {"estimate": expected, "std_error": np.linalg.norm(influences)}
    )


def test_frequency_weights_equal_repeated_rows():
    data, spec = make_data(), SPEC | {"concordance": True}
    weighted = elengine.analyze(data, spec | {"weights": "count"})
    repeated = elengine.analyze(
        {name: column.repeat(data["count"]) for name, column in data.items()}, spec
    )

    assert weighted["concordance"] == pytest.approx(repeated["concordance"])
    assert weighted["proportional_hazards_test"]["overall"] == pytest.approx(
        repeated["proportional_hazards_test"]["overall"]
    )


def test_a_single_event_time_gives_no_trend_test():
    data = make_data() | {"time": np.full(90, 5.0)}
    test = elengine.analyze(data, SPEC)["proportional_hazards_test"]["overall"]

    assert (test["statistic"], test["df"], test["p_value"]) == (None, 0, None)


def test_the_trend_test_is_a_default_only_for_cox_outside_simulations():
    def get_request(**options):
        return pipeline.parse_specification(SPEC | options).proportional_hazards_test

    design = {"size": 9, "event": {"distribution": "exponential"}}
    analyses = [SPEC, SPEC | {"proportional_hazards_test": {}}]
    simulation = pipeline.parse_specification(
        {"kind": "simulation", "design": design, "analyses": analyses}
    )

    assert get_request().transform == "km"
    assert get_request(model="probit") is None
    assert get_request(model="probit", proportional_hazards_test=None) is None
    assert [bool(item.proportional_hazards_test) for item in simulation.analyses] == [False, True]
    with pytest.raises(elengine.Refusal, match="proportional_hazards_test needs Cox"):
        get_request(model="probit", proportional_hazards_test={})


def test_the_log_transform_refuses_an_event_at_time_zero():
    data = make_data()
    data["time"][4], data["event"][4] = 0, 1
    options = {
        "outcome": {"time": "time", "event": "event"},
        "proportional_hazards_test": {"transform": "log"},
    }

    with pytest.raises(elengine.Refusal, match="needs positive event times"):
        elengine.analyze(data, SPEC | options)


@pytest.mark.parametrize(
    "spec", [SPEC, {"kind": "estimating_equations", "outcome": {"value": "time"}}]
)
def test_term_tests_and_spline_curves_agree_with_the_equivalent_polynomial(spec):
    # A B-spline of degree 2 without interior knots spans the quadratics, so the curve at the
    # maximum, relative to the median, is a coefficient once both are roots of the other column.
    data, spec = make_data(), spec | {"cluster": "hospital"}
    result = elengine.analyze(data, spec | {"covariates": "x + bs(dose, df=2, degree=2)"})

    dose, median = data["dose"], np.median(data["dose"])
    columns = {
        "a": (dose - median) / (dose.max() - median),
        "b": (dose - median) * (dose - dose.max()),
    }
    expected = elengine.analyze(
        data | columns, spec | {"covariates": "x + a + b", "null": {"a": 0, "b": 0}}
    )
    term, curve = {"term": "bs(dose, df=2, degree=2)"}, result["spline_curves"][0]
    assert result["term_tests"][1] == pytest.approx(expected["tests"]["wald"] | term)
    coefficient = expected["coefficients"][-2]
    assert [curve[name][-1] for name in ("estimate", "lower", "upper")] == pytest.approx(
        [coefficient["estimate"], *coefficient["interval"].values()]
    )


def test_the_report_has_the_tables_and_plots_of_the_checks():
    spec = SPEC | {"covariates": "x + ns(dose, df=2)", "concordance": True}
    presentation = pipeline.present_result(
        *pipeline.load_result(elengine.analyze(make_data(), spec))
    )

    assert {table.name for table in presentation.tables} >= {
        "term_tests",
        "spline_curves",
        "proportional_hazards_test",
        "schoenfeld_residuals",
        "concordance",
    }
    assert {plot.title for plot in presentation.plots} >= {
        "Effect of ns(dose, df=2)",
        "Scaled Schoenfeld residuals of x",
    }
    findings = " ".join(presentation.findings)
    assert "every coefficient of dose is zero" in findings
    assert "ns(dose, df=2)[1]" not in findings


def test_findings_of_checks_use_the_column_labels():
    rng = np.random.default_rng(0)
    dose = rng.standard_normal(300)
    data = {"dose": dose, "time": rng.exponential(size=300) ** np.exp(dose), "event": np.ones(300)}
    spec = pipeline.parse_specification(
        {
            "kind": "transformation_model",
            "outcome": {"time": "time", "event": "event"},
            "covariates": "dose",
            "null": {"dose": 0},
            "goodness_of_fit": {"resamples": 20},
        }
    )
    result = pipeline.run_analysis(spec, Frame(to_table(data)), None)

    with use_report_wording({"dose": "Amount"}):
        presentation = pipeline.present_analysis(spec, result)

    text = " ".join([*presentation.findings, *(plot.title for plot in presentation.plots)])
    assert "in doubt for Amount" in text
    assert "the coefficient of Amount" in text
    assert "dose" not in text
