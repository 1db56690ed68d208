"""Small groups, groups without events, and gaps in follow-up, in the three survival kinds."""

from itertools import combinations
from math import comb, log

import numpy as np
import pytest
from scipy import optimize, stats

from elengine import Refusal, analyze
from elengine.analyses.comparison import EXAMPLE
from tests.support.survival_jobs import (
    TIME_OUTCOME,
    build_presentation,
    get_estimate_and_limits,
    infer_outcome,
)

CRITICAL_VALUE = stats.chi2.ppf(0.95, 1)
LOG_RANK = {"type": "log_rank"}
# 10 of 20 die in arm a, and none of 20 in arm b.
EVENT_FREE_DATA = {
    "time": [*range(1, 11), *[60] * 30],
    "event": [1] * 10 + [0] * 30,
    "arm": ["a"] * 20 + ["b"] * 20,
}


def run_comparison(data, parameter, **options):
    spec = {"kind": "comparison", "group": "arm", "parameter": parameter}
    return analyze(data, spec | {"outcome": infer_outcome(data)} | options)


def compute_deviance(is_small_group):
    """Return the deviance of an uncensored sample, given its group indicators in time order."""
    size = len(is_small_group)
    expected = (is_small_group[::-1].cumsum() / np.arange(1, size + 1)).sum()
    observed = is_small_group.sum()
    return 2 * sum(
        count * log(count / mean)
        for count, mean in [(observed, expected), (size - observed, size - expected)]
    )


@pytest.mark.parametrize("ranks", [(0, 2, 5), (9, 16, 19)])
def test_uncensored_permutation_p_value_matches_enumeration(ranks):
    is_small_group = np.isin(np.arange(20), ranks)
    deviances = [
        compute_deviance(np.isin(np.arange(20), subset)) for subset in combinations(range(20), 3)
    ]
    expected_p_value = np.mean(np.array(deviances) >= compute_deviance(is_small_group) - 1e-9)
    data = {"time": np.arange(20), "event": np.ones(20), "arm": is_small_group * 1}

    result = run_comparison(data, LOG_RANK)

    assert result["calibration"]["type"] == "permutation"
    standard_error = (expected_p_value / result["resamples"]) ** 0.5
    assert result["test"]["p_value"] == pytest.approx(expected_p_value, abs=3 * standard_error)
    assert (
        run_comparison(data, LOG_RANK, reference=1)["test"]["p_value"] == result["test"]["p_value"]
    )
    assert "permutations" in " ".join(build_presentation(result).method)


def test_thinning_a_large_group_keeps_the_small_group_p_value():
    # Both of two exponential times fall in the large group's first tenth. With E ~ Gamma(2), the
    # limiting deviance is 2(E − 2 − 2 log(E / 2)).
    def compute_limit(expected):
        return expected - 2 - 2 * log(expected / 2)

    expected = -2 * log(0.9)
    other_root = optimize.brentq(lambda x: compute_limit(x) - compute_limit(expected), 2, 50)
    time = np.append(np.arange(20_000), [2_000.3, 2_000.6])
    data = {"time": time, "event": np.ones(len(time)), "arm": [0] * 20_000 + [1] * 2}

    p_value = run_comparison(data, LOG_RANK)["test"]["p_value"]

    expected_p_value = stats.gamma.cdf(expected, 2) + stats.gamma.sf(other_root, 2)
    assert p_value == pytest.approx(expected_p_value, rel=0.15)


@pytest.mark.parametrize(("weight", "expected"), [("log_rank", 16.79294), ("peto", 14.45715)])
def test_classical_test_matches_survdiff(weight, expected):
    parameter = LOG_RANK | {"weight": weight}
    spec = {**EXAMPLE.analysis, "parameter": parameter, "calibration": "chi_square"}

    result = analyze(EXAMPLE.data, spec)

    assert result["classical_test"]["statistic"] == pytest.approx(expected, rel=1e-6)
    assert [group["expected_events"] for group in result["groups"]] == pytest.approx(
        [10.7495, 19.2505], rel=1e-5
    )
    assert result["test"]["p_value"] == pytest.approx(stats.chi2.sf(result["test"]["statistic"], 1))


def test_log_rank_tests_a_group_without_events():
    result = run_comparison(EVENT_FREE_DATA, LOG_RANK)

    assert result["test_statistic"] == "score"
    assert result["test"]["statistic"] == result["classical_test"]["statistic"]
    # All ten deaths fall in one arm with this probability.
    assert result["test"]["p_value"] == pytest.approx(2 * comb(20, 10) / comb(40, 10), abs=4e-4)


def test_group_never_at_risk_leaves_the_log_rank_test():
    data = {"time": [2, 4, 6, 3, 7, 9], "event": [1] * 6, "arm": list("bbbccc")}
    early_row = {"time": 1, "event": 0, "arm": "a"}

    result = run_comparison({name: [early_row[name], *data[name]] for name in data}, LOG_RANK)

    expected = run_comparison(data, LOG_RANK)
    assert result["test"] == pytest.approx(expected["test"])
    assert result["classical_test"] == pytest.approx(expected["classical_test"])
    assert [group["reason"] for group in result["groups"]] == ["not_available", None, None]
    assert "leaves out arm “a”" in build_presentation(result).findings[-1]


def test_disjoint_periods_each_lose_a_degree_of_freedom():
    data = {"time": [1, 3, 2, 4, 11, 13, 12, 14], "entry": [0] * 4 + [10] * 4, "event": [1] * 8}

    assert run_comparison(data | {"arm": list("aabbccdd")}, LOG_RANK)["test"]["df"] == 2


@pytest.mark.parametrize("has_delayed_entry", [False, True])
@pytest.mark.parametrize("contrast", ["difference", "ratio"])
@pytest.mark.parametrize("parameter_type", ["survival", "cumulative_hazard"])
def test_event_free_contrast_matches_binomial_likelihood(
    parameter_type, contrast, has_delayed_entry
):
    def compute_statistic(null):
        def compute_sum(survival_a):
            value_a = survival_a if parameter_type == "survival" else -log(survival_a)
            value_b = value_a * null if contrast == "ratio" else value_a + null
            log_survival_b = log(max(value_b, 1e-300)) if parameter_type == "survival" else -value_b
            penalty = -40 * log_survival_b if log_survival_b <= 0 else 1e6 * log_survival_b
            return -20 * log(4 * survival_a * (1 - survival_a)) + penalty

        return optimize.minimize_scalar(
            compute_sum, bounds=(0.01, 0.99), options={"xatol": 1e-12}
        ).fun

    # A late entrant leaves the fewest at risk at 20.
    data = {name: [*cells, cells[-1]] for name, cells in EVENT_FREE_DATA.items()}
    data = data | {"entry": [0] * 40 + [0.5]} if has_delayed_entry else EVENT_FREE_DATA

    result = run_comparison(data, {"type": parameter_type, "at": 60}, contrast=contrast)

    estimate, *limits = get_estimate_and_limits(result["contrasts"][0])
    expected_estimates = {"survival": (0.5, 2), "cumulative_hazard": (-log(2), 0)}
    assert estimate == pytest.approx(expected_estimates[parameter_type][contrast == "ratio"])
    assert result["test"]["statistic"] == pytest.approx(compute_statistic(result["null"]), rel=1e-5)
    for limit in filter(None, limits):
        assert compute_statistic(limit) == pytest.approx(CRITICAL_VALUE, rel=1e-5)


@pytest.mark.parametrize(
    ("parameter", "expected_estimate"),
    [({"type": "mean"}, 60 - 32.75), ({"type": "win_probability"}, 0.75)],
)
def test_event_free_group_has_a_mean_and_a_win_probability(parameter, expected_estimate):
    result = run_comparison(EVENT_FREE_DATA, parameter)

    estimate, lower, upper = get_estimate_and_limits(result["contrasts"][0])
    assert estimate == pytest.approx(expected_estimate)
    assert result["null"] < lower < estimate < upper
    at_limit = run_comparison(EVENT_FREE_DATA, parameter, null=lower)
    assert at_limit["test"]["p_value"] == pytest.approx(0.05, rel=1e-5)


def test_win_probability_of_one_has_a_lower_limit():
    data = {"time": [1, 2, 3, 5, 6, 7], "event": [1, 1, 1, 0, 0, 0], "arm": list("aaabbb")}

    estimate, lower, upper = get_estimate_and_limits(
        run_comparison(data, {"type": "win_probability"})["contrasts"][0]
    )

    # The cheapest loss is an unseen event before all others, among three at risk.
    assert (estimate, lower, upper) == pytest.approx((1, np.exp(-CRITICAL_VALUE / 6), 1))


def make_gap_data(last_event):
    """Return rows that all leave by time 9, and the same with others who enter at 20."""
    early_rows = {
        "entry": [0, 0, 0, 0, 1, 1, 0, 0],
        "time": [2, 3, 4, 5, 6, 7, 8, 9],
        "event": [1, 1, 1, 0, 1, 1, 0, last_event],
        "arm": list("abababba"),
    }
    late_rows = {"entry": [20] * 3, "time": [21, 23, 27], "event": [1] * 3, "arm": list("aab")}
    return early_rows, {name: early_rows[name] + late_rows[name] for name in early_rows}


@pytest.mark.parametrize("last_event", [0, 1])
@pytest.mark.parametrize(
    "parameter",
    [
        {"type": "survival", "at": 6},
        {"type": "restricted_mean", "horizon": 7},
        {"type": "quantile"},
    ],
)
def test_later_gap_has_no_bearing_on_a_parameter(parameter, last_event):
    early_data, data = make_gap_data(last_event)
    spec = {"kind": "functional", "outcome": infer_outcome(data), "parameters": [parameter]}
    spec |= {"diagnostics": {}, "calibration": {"type": "bootstrap", "resamples": 19}}

    result, expected = analyze(data, spec), analyze(early_data, spec)

    assert result["parameters"] == expected["parameters"]
    assert (
        result["diagnostics"]["cases"]["dfbeta"][:8] == expected["diagnostics"]["cases"]["dfbeta"]
    )
    assert (
        run_comparison(data, parameter)["contrasts"]
        == run_comparison(early_data, parameter)["contrasts"]
    )


@pytest.mark.parametrize("last_event", [0, 1])
def test_curve_stops_at_the_gap(last_event):
    early_data, data = make_gap_data(last_event)
    spec = {"kind": "survival_curve", "outcome": TIME_OUTCOME | {"entry": "entry"}}
    residual_lives = [{"at": 2, "horizon": 8}, {"at": 2}, {"at": 15}, {"at": 22}]
    spec |= {"times": [6, 22], "quantiles": [0.5, 0.99], "mean_residual_life": residual_lives}

    result, expected = analyze(data, spec), analyze(early_data, spec)

    assert result["curve"] == expected["curve"]
    for name in ("times", "quantiles", "mean_residual_life"):
        assert result[name][0] == expected[name][0]
        assert (result[name][1]["estimate"], result[name][1]["reason"]) == (None, "past_follow_up")
    assert [row["estimate"] for row in result["mean_residual_life"][2:]] == [None, pytest.approx(3)]
    assert "start_time to 20" in result["warnings"][0]["message"]


@pytest.mark.parametrize(
    "parameter",
    [{"type": "survival", "at": 10}, {"type": "mean"}, {"type": "quantile", "probability": 0.99}],
)
def test_parameter_past_a_gap_is_refused(parameter):
    data = make_gap_data(1)[1]

    with pytest.raises(Refusal, match="start_time to 20"):
        analyze(
            data, {"kind": "functional", "outcome": infer_outcome(data), "parameters": [parameter]}
        )
