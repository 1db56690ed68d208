"""Cox's model under `baseline_constraints`, and likelihood-ratio limits of predicted survival."""

import numpy as np
import pytest
from scipy import optimize, stats

from elengine import Refusal, analyze
from elengine.analyses.transformation_model import constrained_fit
from elengine.models.transformation import constrained_baseline
from tests.support.regression_data import get_coefficient_values

OUTCOME = {"time": "time", "event": "event"}
SPEC = {"kind": "transformation_model", "outcome": OUTCOME, "covariates": "x + arm"}
ROW = {"x": 0.3, "arm": 1, "site": 1}
LIMIT_FIELDS = {"inference": "likelihood_ratio", "predict": {"times": [3, 8], "rows": [ROW]}}
DESIGNS = [
    {},
    {"ties": "breslow"},
    {"strata": "site", "weights": "n", "outcome": OUTCOME | {"entry": "entry"}},
]


def make_cohort(row_count=50):
    """Return rows with tied whole-number times."""
    rng = np.random.default_rng(3)
    x, arm = rng.standard_normal(row_count), np.arange(row_count) % 2
    time = np.ceil(8 * rng.exponential(np.exp(0.5 * arm - 0.5 * x)))
    return {
        "time": time,
        "entry": np.floor(time * rng.uniform(0, 0.4, row_count)),
        "event": 1 * (rng.random(row_count) < 0.8),
        "x": x,
        "arm": arm,
        "site": np.arange(row_count) // 2 % 2,
        "n": rng.integers(1, 4, row_count),
    }


def constrain(times, survival, **fields):
    return {"baseline_constraints": [{"row": ROW, "times": times, "survival": survival} | fields]}


@pytest.mark.parametrize("design", DESIGNS)
def test_constraint_at_the_fitted_value_changes_no_estimate(design):
    data, spec = make_cohort(), SPEC | design | {"predict": LIMIT_FIELDS["predict"]}
    survival = analyze(data, spec)["predictions"][0]["survival"]

    result = analyze(data, spec | constrain([3, 8], survival))

    fit = result["constrained_fit"]
    assert fit["test"]["statistic"] == pytest.approx(0, abs=1e-9)
    assert fit["test"]["df"] == 2
    assert get_coefficient_values(fit) == pytest.approx(get_coefficient_values(result))
    assert fit["baseline"][-1]["survival"] == pytest.approx(result["baseline"][-1]["survival"])
    assert fit["coefficients"][1]["std_error"] < result["coefficients"][1]["std_error"]


@pytest.mark.parametrize("design", DESIGNS)
def test_statistic_equals_critical_value_at_each_survival_limit(design):
    data, spec = make_cohort(), SPEC | design

    limits = analyze(data, spec | LIMIT_FIELDS)["predictions"][0]["likelihood_ratio"]

    for time, limit in zip([3, 8, 3, 8], limits["lower"] + limits["upper"], strict=True):
        test = analyze(data, spec | constrain([time], [limit]))["constrained_fit"]["test"]
        assert test["statistic"] == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-6)


def test_test_inversion_gives_the_limits_of_the_joint_iteration(monkeypatch):
    expected = analyze(make_cohort(), SPEC | LIMIT_FIELDS)["predictions"][0]["likelihood_ratio"]
    monkeypatch.setattr(constrained_baseline, "MAX_LIMIT_ITERATIONS", 0)

    limits = analyze(make_cohort(), SPEC | LIMIT_FIELDS)["predictions"][0]["likelihood_ratio"]

    for side in ("lower", "upper"):
        assert limits[side] == pytest.approx(expected[side])


@pytest.mark.parametrize("survival", [0.001, 0.99])
def test_distant_constraint_matches_direct_maximisation(survival):
    # At 0.001 the multiplier is so negative that a tie's share of its total risk exceeds 1.
    data = make_cohort(24)
    covariates, is_event = np.c_[data["x"], data["arm"]], data["event"] == 1
    times = np.sort(data["time"][is_event])
    tied_fractions = (np.arange(len(times)) - times.searchsorted(times)) / (
        times[:, None] == times
    ).sum(axis=1)
    exposures = (data["time"] >= times[:, None]) - tied_fractions[:, None] * (
        is_event & (data["time"] == times[:, None])
    )

    def compute_loss(parameters):
        predictor, jumps = covariates @ parameters[:2], np.exp(parameters[2:])
        row_hazard = np.exp(parameters[:2] @ [ROW["x"], ROW["arm"]]) * jumps[times <= 2].sum()
        jumps[times <= 2] *= -np.log(survival) / row_hazard
        exposure_sum = jumps @ exposures @ np.exp(predictor)
        return exposure_sum - predictor[is_event].sum() - (np.log(jumps) + 1).sum()

    expected = optimize.minimize(compute_loss, np.r_[0, 0, np.full(len(times), -3.0)])
    result = analyze(data, SPEC | constrain([2], [survival]))

    assert result["constrained_fit"]["log_likelihood"] == pytest.approx(-expected.fun)
    assert get_coefficient_values(result["constrained_fit"]) == pytest.approx(
        expected.x[:2], abs=1e-4
    )
    assert "baseline_constraints_rejected" in [item["code"] for item in result["warnings"]]


def test_each_stratum_meets_its_own_conditional_constraint():
    rows = [ROW | {"site": 1}, ROW | {"site": 0, "arm": 0}]
    constraints = [
        {"row": rows[0], "times": [5, 9], "survival": [0.8, 0.5], "start_time": 2},
        {"row": rows[1], "times": [5], "survival": [0.4]},
    ]
    fields = {"baseline_constraints": constraints, "predict": {"times": [2, 5, 9], "rows": rows}}

    result = analyze(make_cohort(), SPEC | fields | {"strata": "site"})

    first, second = (
        np.array(item["survival"]) for item in result["constrained_fit"]["predictions"]
    )
    assert first / first[0] == pytest.approx([1, 0.8, 0.5])
    assert second[1] == pytest.approx(0.4)


def test_split_follow_up_of_a_subject_keeps_the_limits():
    data = make_cohort()
    split = {name: np.tile(values, 2) for name, values in data.items()} | {
        "patient": np.tile(np.arange(50), 2),
        "entry": np.r_[np.zeros(50), data["time"] / 2],
        "time": np.r_[data["time"] / 2, data["time"]],
        "event": np.r_[np.zeros(50, int), data["event"]],
    }
    fields = {"subject": "patient", "outcome": OUTCOME | {"entry": "entry"}}

    limits = analyze(split, SPEC | LIMIT_FIELDS | fields)["predictions"][0]["likelihood_ratio"]

    expected = analyze(data, SPEC | LIMIT_FIELDS)["predictions"][0]["likelihood_ratio"]
    assert limits["lower"] == pytest.approx(expected["lower"])


def test_limits_are_skipped_with_a_warning_past_the_size_limit(monkeypatch):
    monkeypatch.setattr(constrained_fit, "MAX_LIMIT_CELLS", 50 * 2 * 2 - 1)

    result = analyze(make_cohort(), SPEC | LIMIT_FIELDS)

    assert result["predictions"][0]["likelihood_ratio"] is None
    assert "prediction_limits_skipped" in [item["code"] for item in result["warnings"]]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        (constrain([3, 3], [0.8, 0.7]), "invalid_specification"),
        (constrain([3, 4], [0.8, 0.8]), "invalid_specification"),
        (constrain([3, 4], [0.8]), "invalid_specification"),
        (constrain([3], [0.8], start_time=3), "invalid_specification"),
        (constrain([3], [0.8], row={"x": 1}), "invalid_specification"),
        (
            {"baseline_constraints": constrain([3], [0.8])["baseline_constraints"] * 2},
            "invalid_specification",
        ),
        (constrain([3], [0.8]) | {"model": "proportional_odds"}, "invalid_specification"),
        (constrain([3], [0.8]) | {"cluster": "site"}, "invalid_specification"),
        (constrain([3], [0.8]) | {"covariance": "sandwich"}, "invalid_specification"),
        (constrain([3, 3.5], [0.8, 0.7]), "not_estimable"),
        (constrain([1000], [0.1]), "not_estimable"),
        (constrain([3], [0.8], start_time=-1) | DESIGNS[2], "not_estimable"),
    ],
)
def test_invalid_constraint_is_refused(fields, code):
    with pytest.raises(Refusal, match="baseline_constraints") as error:
        analyze(make_cohort(), SPEC | fields)

    assert error.value.code == code
