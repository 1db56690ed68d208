"""Comparison of interval-censored groups."""

import numpy as np
import pytest
from scipy import stats

from elengine import Refusal, analyze
from tests.support.interval_data import BOUNDS_OUTCOME, make_visit_data

SPEC = {"kind": "comparison", "outcome": BOUNDS_OUTCOME, "group": "arm"}
SURVIVAL = {"type": "survival", "at": 1}
PARAMETERS = [SURVIVAL, {"type": "restricted_mean", "horizon": 1.2}]


def make_single_visit_data(counts):
    """Return rows seen once, at time 1. Each group has (events, others) in `counts`."""
    return {
        "lower": [0, 1] * len(counts),
        "upper": [1, None] * len(counts),
        "arm": np.arange(len(counts)).repeat(2),
        "n": np.ravel(counts),
    }


@pytest.mark.parametrize("counts", [[(10, 30), (20, 10)], [(10, 30), (20, 10), (7, 9)]])
@pytest.mark.parametrize(
    ("parameter", "power"),
    [
        (SURVIVAL, "log-likelihood"),
        ({"type": "log_rank", "weight": "peto"}, "pearson"),
    ],
)
def test_single_visit_gives_the_contingency_table_test(counts, parameter, power):
    expected = stats.chi2_contingency(counts, correction=False, lambda_=power)

    result = analyze(
        make_single_visit_data(counts),
        SPEC | {"parameter": parameter, "weights": "n", "calibration": "chi_square"},
    )

    assert result["test"]["df"] == expected.dof
    assert result["test"]["statistic"] == pytest.approx(expected.statistic)


@pytest.mark.parametrize("parameter", PARAMETERS)
def test_statistic_equals_critical_value_at_each_limit(parameter):
    data, spec = make_visit_data(60), SPEC | {"parameter": parameter}

    (contrast,) = analyze(data, spec)["contrasts"]

    for limit in contrast["interval"].values():
        assert analyze(data, spec | {"null": limit})["test"]["p_value"] == pytest.approx(0.05, 1e-5)
    for value in contrast["estimate_range"].values():
        assert analyze(data, spec | {"null": value})["test"]["statistic"] == 0


@pytest.mark.parametrize("parameter", PARAMETERS)
def test_groups_have_their_one_sample_values(parameter):
    data = make_visit_data(60)

    result = analyze(data, SPEC | {"parameter": parameter, "reference": 1})

    for group, arm in zip(result["groups"], (1, 0), strict=True):
        spec = {"kind": "functional", "outcome": BOUNDS_OUTCOME, "parameters": [parameter]}
        (expected,) = analyze(data, spec | {"where": {"arm": arm}})["parameters"]
        assert group["group"] == str(arm)
        for name in ("estimate", "estimate_range", "interval"):
            assert group[name] == pytest.approx(expected[name])


@pytest.mark.parametrize(("weight", "model"), [("log_rank", "cox"), ("peto", "proportional_odds")])
def test_log_rank_is_the_score_test_of_the_regression(weight, model):
    data = make_visit_data(90) | {"arm": np.array(list("abc") * 30)}
    spec = {"kind": "transformation_model", "outcome": BOUNDS_OUTCOME, "covariates": "arm"}

    result = analyze(
        data,
        SPEC | {"parameter": {"type": "log_rank", "weight": weight}, "calibration": "chi_square"},
    )

    assert result["test"] == pytest.approx(analyze(data, spec | {"model": model})["tests"]["score"])


def test_small_groups_take_the_permutation_p_value():
    # With one visit and equal groups, permuting the scores is Fisher's exact test.
    counts = [(2, 8), (7, 3)]
    data = make_single_visit_data(counts)
    spec = SPEC | {"parameter": {"type": "log_rank"}, "weights": "n"}

    result, textbook = analyze(data, spec), analyze(data, spec | {"calibration": "chi_square"})

    assert result["calibration"]["type"] == "permutation"
    assert result["test"]["p_value"] == pytest.approx(stats.fisher_exact(counts).pvalue, rel=0.15)
    assert textbook["resamples"] is None
    assert textbook["test"]["statistic"] == result["test"]["statistic"]


def test_group_without_events_enters_the_test():
    counts = [(10, 30), (0, 20)]
    expected = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood")

    result = analyze(make_single_visit_data(counts), SPEC | {"parameter": SURVIVAL, "weights": "n"})

    assert result["groups"][1]["reason"] == "no_events"
    assert result["test"]["statistic"] == pytest.approx(expected.statistic)


def test_undetermined_comparisons_have_no_statistic():
    data = {"lower": [0, 1, 0, 2], "upper": [3, None, 4, None], "arm": [0, 0, 1, 1]}
    late_spec = SPEC | {"parameter": {"type": "survival", "at": 5}, "weights": "n"}

    late = analyze(make_single_visit_data([(3, 4), (5, 6)]), late_spec)
    log_rank = analyze(data, SPEC | {"parameter": {"type": "log_rank"}})

    assert late["contrasts"][0]["reason"] == "past_follow_up"
    assert late["test"]["p_value"] is None
    assert log_rank["test"]["p_value"] is None


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"parameter": {"type": "mean"}}, "parameter mean"),
        ({"parameter": {"type": "log_rank", "weight": "gehan"}}, "gehan"),
        ({"contrast": "ratio"}, "ratio"),
        ({"likelihood": "hazard_binomial"}, "hazard_binomial"),
        ({"support": "free"}, "support"),
        ({"cluster": "site"}, "cluster"),
        ({"adjustment": {"covariates": "x"}}, "adjustment"),
    ],
)
def test_unsupported_option_is_refused_by_name(fields, name):
    with pytest.raises(Refusal, match=name) as error:
        analyze(make_visit_data(30), SPEC | {"parameter": SURVIVAL} | fields)

    assert error.value.code == "invalid_specification"
