"""Cox and proportional-odds regression of interval-censored times."""

import numpy as np
import pytest
from scipy import special, stats

from elengine import Refusal, analyze
from elengine.core.samples import IntervalCensoredSample, Sampling
from elengine.models.interval_regression import baseline_solver, block_system
from elengine.models.interval_regression.fitting import fit_interval_model
from elengine.models.interval_regression.layout import build_level_layout
from tests.support.interval_data import BOUNDS_OUTCOME, make_visit_data
from tests.support.regression_data import get_coefficient_values

SPEC = {"kind": "transformation_model", "outcome": BOUNDS_OUTCOME, "covariates": "x + arm"}
MODELS = ["cox", "proportional_odds"]


@pytest.mark.parametrize("is_odds", [False, True])
@pytest.mark.parametrize(("row_count", "exact_fraction"), [(25, 0), (400, 0), (1500, 0.4)])
def test_fit_meets_optimality_conditions_at_every_interval(is_odds, row_count, exact_fraction):
    data = make_visit_data(row_count, 1, exact_fraction)
    sample = IntervalCensoredSample(data["lower"], data["upper"], Sampling(np.ones(row_count)))
    layout = build_level_layout(sample, data["site"])

    objective = fit_interval_model(layout, np.c_[data["x"], data["arm"]], is_odds).objective

    link = stats.logistic if is_odds else stats.gumbel_l
    arguments = objective.levels[[layout.starts, layout.stops]] + objective.linear_predictor
    probabilities = link.sf(arguments[0]) - link.sf(arguments[1])
    bound_derivatives = (
        np.where(np.isfinite(arguments), link.pdf(arguments.clip(-50, 50)), 0) / probabilities
    )
    gradient = np.bincount(layout.stops, bound_derivatives[1], len(layout))
    gradient -= np.bincount(layout.starts, bound_derivatives[0], len(layout))
    # Widening a gap raises every later level; the later strata's derivatives sum to 0.
    gap_derivatives = gradient[::-1].cumsum()[::-1]
    gaps = layout.compute_gaps(objective.levels)
    assert objective.value == pytest.approx(np.log(probabilities).sum())
    assert (
        bound_derivatives[1] - bound_derivatives[0]
    ) @ objective.model.covariates == pytest.approx([0, 0], abs=1e-4)
    assert gaps.min() == 0
    assert gap_derivatives.max() < 1e-3
    assert np.abs(gap_derivatives[gaps > 0]).max() < 1e-3


def test_iterative_and_cholesky_solvers_agree(monkeypatch):
    data, results = make_visit_data(300, exact_fraction=0.3), []
    for max_cost in (0, 10**9):
        monkeypatch.setattr(block_system, "MAX_CHOLESKY_COST_PER_ROW", max_cost)
        results.append(analyze(data, SPEC))

    for field in ("estimate", "std_error", "robust_std_error"):
        assert get_coefficient_values(results[0], field) == pytest.approx(
            get_coefficient_values(results[1], field)
        )


def test_many_strata_converge_in_few_iterations(monkeypatch):
    """In some of these strata, closing all negative gaps at once lowers the likelihood."""
    monkeypatch.setattr(baseline_solver, "MAX_ITERATIONS", 15)
    row_count, rng = 20_000, np.random.default_rng(1)
    data = make_visit_data(row_count) | {"site": np.arange(row_count) // 400}
    times = rng.weibull(1.3, row_count) * np.exp(0.5 * data["arm"] - 0.5 * data["x"])
    times /= rng.gamma(2, 0.5, row_count)
    visit_gaps = rng.uniform(0.24, 0.36, row_count)
    data["lower"] = np.minimum(times // visit_gaps * visit_gaps, 2.25)
    data["upper"] = np.where(data["lower"] < 2.25, data["lower"] + visit_gaps, np.inf)
    data["count"] = rng.integers(1, 6, row_count)

    result = analyze(data, SPEC | {"strata": "site", "weights": "count"})

    assert result["converged"]
    assert np.sign(get_coefficient_values(result)).tolist() == [1, -1]


def test_single_visit_odds_model_is_logistic_regression():
    # The 2 × 2 table has 10 and 20 events among 40 and 30 rows.
    data = {"lower": [0, 1, 0, 1], "upper": [1, None, 1, None], "arm": [0, 0, 1, 1]}
    counts = np.array([10, 30, 20, 10])
    predict = {"times": [0, 0.5, 1, 2], "rows": [{"arm": 0}]}
    fields = {"covariates": "arm", "model": "proportional_odds", "weights": "n", "predict": predict}

    result = analyze(data | {"n": counts}, SPEC | fields)

    assert get_coefficient_values(result) == pytest.approx([np.log(6)])
    assert get_coefficient_values(result, "std_error") == pytest.approx(
        [np.sqrt((1 / counts).sum())]
    )
    assert result["predictions"][0]["survival"] == pytest.approx([1, 0.875, 0.75, None])
    assert result["predictions"][0]["reason"] == "past_follow_up"
    baseline = result["baseline"][0]
    assert (baseline["after"], baseline["time"]) == ([0], [1])
    assert baseline["survival"] == pytest.approx([special.expit(np.log(3) - np.log(6) * 3 / 7)])


@pytest.mark.parametrize("model", MODELS)
def test_dfbeta_is_the_derivative_in_a_row_weight(model):
    data, spec = make_visit_data(60, exact_fraction=0.2), SPEC | {"model": model}
    copy_count, change = 200, 1 * (np.arange(60) == 7)

    result = analyze(data, spec | {"diagnostics": {}})
    upweighted_estimates, downweighted_estimates = (
        get_coefficient_values(
            analyze(data | {"n": copy_count + sign * change}, spec | {"weights": "n"})
        )
        for sign in (1, -1)
    )

    expected_dfbeta = copy_count * (upweighted_estimates - downweighted_estimates) / 2
    assert result["diagnostics"]["cases"]["dfbeta"][7] == pytest.approx(expected_dfbeta, rel=1e-4)


@pytest.mark.parametrize("inference", ["likelihood_ratio", "empirical_likelihood"])
def test_statistic_equals_critical_value_at_each_limit(inference):
    data, spec = make_visit_data(50), SPEC | {"calibration": "chi_square"}

    interval = analyze(data, spec | {"inference": inference})["coefficients"][0]["interval"]

    for limit in interval.values():
        test = analyze(data, spec | {"null": {"x": limit}})["tests"][inference]
        assert test["p_value"] == pytest.approx(0.05, rel=1e-5)


def test_exact_and_right_censored_bounds_give_the_partial_likelihood():
    data, fields = make_visit_data(40, exact_fraction=1), {"diagnostics": {}}
    data["event"] = 1 * np.isfinite(data["upper"])

    result = analyze(data, SPEC | fields)
    expected = analyze(data, SPEC | fields | {"outcome": {"time": "lower", "event": "event"}})

    for name in ("coefficients", "diagnostics", "baseline", "interval_censored"):
        assert result[name] == expected[name]


@pytest.mark.parametrize("model", MODELS)
def test_level_without_events_has_an_infinite_coefficient(model):
    data = make_visit_data(60)
    data["lower"][1::2], data["upper"][1::2] = 1.0, np.inf

    result = analyze(data, SPEC | {"model": model, "inference": "likelihood_ratio"})
    limiting = analyze(data, SPEC | {"model": model, "covariates": "x", "where": {"arm": 0}})

    assert result["infinite_coefficients"] == ["arm"]
    assert get_coefficient_values(result)[0] == pytest.approx(
        get_coefficient_values(limiting)[0], rel=1e-5
    )
    assert result["coefficients"][1]["interval"]["upper"] < 0


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"model": "probit"}, "probit"),
        ({"scale_covariates": "x"}, "scale_covariates"),
        ({"estimator": "modified_profile"}, "modified_profile"),
        ({"goodness_of_fit": {}}, "goodness_of_fit"),
        ({"proportional_hazards_test": {}}, "proportional_hazards_test"),
        ({"concordance": True}, "concordance"),
        ({"covariance": "corrected_sandwich"}, "corrected_sandwich"),
        ({"diagnostics": {"deletion": "exact"}}, "deletion"),
        ({"diagnostics": {"likelihood_distances": True}}, "likelihood_distances"),
        ({"diagnostics": {"masked_outliers": True}}, "masked_outliers"),
        ({"diagnostics": {"sensitivity": {"term": "x"}}}, "sensitivity"),
        ({"cluster": "site"}, "cluster"),
        ({"subject": "site"}, "subject"),
        ({"sampling_weights": "site"}, "sampling_weights"),
        (
            {"baseline_constraints": [{"row": {}, "times": [1], "survival": [0.5]}]},
            "baseline_constraints",
        ),
    ],
)
def test_unsupported_option_is_refused_by_name(fields, name):
    with pytest.raises(Refusal, match=name) as error:
        analyze(make_visit_data(30), SPEC | fields)

    assert error.value.code == "invalid_specification"


def test_single_innermost_interval_is_not_estimable():
    data = {"lower": [0, 1, 2], "upper": [3, 4, None], "x": [1, 2, 4]}

    with pytest.raises(Refusal, match="single innermost interval") as error:
        analyze(data, SPEC | {"covariates": "x"})

    assert error.value.code == "not_estimable"


def test_covariate_that_is_constant_within_strata_is_refused():
    with pytest.raises(Refusal, match="'arm' is constant within strata"):
        analyze(make_visit_data(30), SPEC | {"strata": "arm"})
