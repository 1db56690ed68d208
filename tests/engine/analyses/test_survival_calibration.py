"""The small-sample defaults of means and quantile contrasts, and how a simulation scores them."""

import numpy as np
import pytest
from scipy import stats

from elengine import analyze
from tests.support.survival_jobs import TIME_OUTCOME, build_presentation

MEAN = {"type": "mean"}
TIMES = np.array([1.0, 2, 4, 7, 11, 16, 22, 29, 37, 46])


def run_mean(event, **options):
    spec = {"kind": "functional", "outcome": TIME_OUTCOME, "parameters": [MEAN]}
    return analyze({"time": TIMES, "event": event}, spec | options)


def run_comparison(parameter, **options):
    data = {"time": np.append(TIMES, 2.5 * TIMES), "arm": [0] * 10 + [1] * 10}
    spec = {"kind": "comparison", "outcome": {"value": "time"}, "group": "arm"}
    return analyze(data, spec | {"parameter": parameter} | options)


def compute_greenwood_terms(times):
    """Return A² / (r (r − 1)) for distinct uncensored `times`, with A the later area."""
    at_risk = np.arange(len(times), 1, -1)
    areas = np.array([np.maximum(times - time, 0).mean() for time in times[:-1]])
    return areas**2 / (at_risk * (at_risk - 1))


def test_unrestricted_mean_is_referred_to_f():
    terms = compute_greenwood_terms(TIMES)
    expected_df = terms.sum() ** 2 / (terms @ terms)

    result = run_mean([1] * 10, null=[25])

    assert result["calibration"] == {"type": "f", "df": pytest.approx(expected_df)}
    textbook_test = run_mean([1] * 10, null=[25], calibration="chi_square")["test"]
    assert result["test"]["statistic"] == textbook_test["statistic"]
    assert result["test"]["p_value"] == pytest.approx(
        stats.f.sf(textbook_test["statistic"], 1, expected_df)
    )
    for limit in result["parameters"][0]["interval"].values():
        assert run_mean([1] * 10, null=[limit])["test"]["p_value"] == pytest.approx(0.05)
    assert "F distribution" in " ".join(build_presentation(result).method)


@pytest.mark.parametrize(("contrast", "factor"), [("difference", 2.5**2), ("ratio", 1)])
def test_mean_contrast_pools_both_groups_terms(contrast, factor):
    terms = np.outer([1, factor], compute_greenwood_terms(TIMES)).ravel()

    (result,) = run_comparison(MEAN, contrast=contrast)["contrasts"]

    assert result["df"] == pytest.approx(terms.sum() ** 2 / (terms @ terms))
    at_limit = run_comparison(MEAN, contrast=contrast, null=result["interval"]["upper"])
    assert at_limit["test"]["p_value"] == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("censored_count", "calibration", "expected_horizon"),
    [(3, "f", None), (4, "f", 46), (4, "chi_square", None)],
)
def test_heavily_censored_mean_is_restricted(censored_count, calibration, expected_horizon):
    result = run_mean(np.arange(10) >= censored_count, calibration=calibration)

    assert result["parameters"][0]["horizon"] == expected_horizon
    assert result["parameters"][0]["estimate"] == pytest.approx(TIMES[censored_count:].mean())
    warning_codes = [warning["code"] for warning in result["warnings"]]
    assert ("mean_restricted" in warning_codes) == bool(expected_horizon)


def test_corrected_quantile_contrast_inverts_its_test():
    median = {"type": "quantile"}
    (result,) = run_comparison(median)["contrasts"]
    (textbook_result,) = run_comparison(median, calibration="chi_square")["contrasts"]
    lower, upper = result["interval"].values()

    nulls = (lower - 0.01, lower, upper, upper + 0.01)
    p_values = [run_comparison(median, null=null)["test"]["p_value"] for null in nulls]

    assert [p_value < 0.05 for p_value in p_values] == [True, False, False, True]
    assert upper - lower < np.ptp(list(textbook_result["interval"].values()))
    # At the fifth of ten events 6 are at risk, and Greenwood's sum is 1/5 − 1/10.
    assert result["continuity_correction"] == pytest.approx(0.7 / 6 / 0.1**0.5)


def test_simulation_scores_the_horizon_that_each_run_reports():
    # Follow-up ends at 0.5, so no run estimates the unrestricted mean of 1.
    design = {
        "size": 200,
        "event": {"distribution": "exponential"},
        "censoring": {"distribution": "constant", "value": 0.5},
    }
    groups = [{"label": "a"}, {"label": "b", "coefficient": -1}]
    comparison = {"kind": "comparison", "group": "group"}
    analyses = [
        {"kind": "functional", "parameters": [MEAN]},
        {"kind": "survival_curve", "quantiles": [], "mean_residual_life": [{"at": 0.1}]},
        comparison | {"parameter": MEAN},
        comparison | {"parameter": {"type": "win_probability"}},
    ]
    spec = {"kind": "simulation", "design": design | {"groups": groups}, "runs": 20}

    result = analyze(
        None, spec | {"analyses": [item | {"outcome": TIME_OUTCOME} for item in analyses]}
    )

    for summary in result["summaries"]:
        assert abs(summary["parameters"][0]["bias"]) < 0.02
        assert summary["parameters"][0]["coverage"] >= 0.8
    assert result["summaries"][0]["rejection_rate"] <= 0.2
