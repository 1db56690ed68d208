"""The default calibration of `aft_model`, and its rules for short follow-up."""

import numpy as np
import pytest
from scipy import stats

import elengine
from tests.support.aft_samples import make_aft_data, make_aft_spec


def fit_aft(data, method, **options):
    return elengine.analyze(data, make_aft_spec(data, method, **options))


def make_truncated_data(size, end_time):
    """Return `make_aft_data`, whose true coefficients are 1.5, 0.3 and −0.4, up to `end_time`."""
    data = make_aft_data(9, size)
    data["event"] &= data["time"] < end_time
    return data | {"time": np.minimum(data["time"], end_time)}


def test_least_squares_statistic_is_referred_to_f_with_leverage_df():
    data = make_aft_data(1, 30) | {"event": np.ones(30)}
    x, y = np.column_stack([np.ones(30), data["x0"], data["x1"]]), np.log(data["time"])
    terms = x * (y - x @ np.linalg.lstsq(x, y)[0])[:, None]
    expected_df = 3 * 5 / (3 * np.sum((terms @ np.linalg.pinv(terms)).diagonal() ** 2))
    equivalent_confidence = stats.chi2.cdf(stats.f.ppf(0.95, 1, expected_df), 1)

    result = fit_aft(data, "least_squares", null=[1.5, 0.3, -0.4])
    textbook = fit_aft(
        data, "least_squares", calibration="chi_square", confidence=equivalent_confidence
    )

    assert result["calibration"] == {"type": "f", "df": pytest.approx(expected_df)}
    assert textbook["calibration"] == {"type": "chi_square", "df": None}
    test = result["test"]
    assert test["p_value"] == pytest.approx(stats.f.sf(test["statistic"] / 3, 3, expected_df))
    for actual, expected in zip(result["coefficients"], textbook["coefficients"], strict=True):
        assert actual["interval"] == pytest.approx(expected["interval"])
        assert actual["p_value"] == pytest.approx(stats.f.sf(actual["statistic"], 1, expected_df))


def test_frequency_weights_give_the_df_of_repeated_rows():
    data, counts = make_aft_data(2, 20), np.resize([1, 3, 2], 20)
    # Distinct times, so that the copies are not merged back into weights.
    repeated = {name: np.repeat(column, counts) for name, column in data.items()}
    data["event"][:], repeated["event"][:] = 1, 1
    repeated["time"] *= 1 + 1e-6 * np.arange(counts.sum())

    weighted_result = fit_aft(data | {"count": counts}, "least_squares", weights="count")

    expected_df = fit_aft(repeated, "least_squares")["calibration"]["df"]
    assert weighted_result["calibration"]["df"] == pytest.approx(expected_df, rel=1e-3)


@pytest.mark.parametrize("end_time", [5, 14])
def test_least_squares_has_no_inference_when_follow_up_is_short(end_time):
    result = fit_aft(make_truncated_data(200, end_time), "least_squares", null=[1.5, 0.3, -0.4])

    assert result["test"]["p_value"] is None
    for coefficient in result["coefficients"]:
        assert (coefficient["interval"], coefficient["p_value"]) == (None, None)
        assert coefficient["reason"] == "past_follow_up"
    (warning,) = result["warnings"]
    assert warning["code"] == "short_follow_up"
    assert "gehan" in warning["message"]


def test_quantile_estimate_is_consistent_when_follow_up_is_short():
    data = make_truncated_data(4_000, 5)

    result, textbook = (
        fit_aft(data, "quantile", intervals=False, calibration=calibration)
        for calibration in ("f", "chi_square")
    )

    estimates = [coefficient["estimate"] for coefficient in result["coefficients"]]
    assert estimates == pytest.approx([1.5, 0.3, -0.4], abs=0.05)
    assert abs(textbook["coefficients"][2]["estimate"]) < 0.3
    assert (result["weighting"], textbook["weighting"]) == ("fitted_quantile", "kaplan_meier")


def test_quantile_has_intervals_when_half_the_mass_is_past_follow_up():
    data = make_aft_data(4, 40, covariate_count=1)
    data["event"] &= data["time"] < 6
    data["time"] = np.minimum(data["time"], np.linspace(6, 7, 40))

    result = fit_aft(data, "quantile", probability=0.3)

    true_values = [1.5 + 0.6 * stats.norm.ppf(0.3), 0.3]
    for coefficient, true_value in zip(result["coefficients"], true_values, strict=True):
        lower, upper = coefficient["interval"].values()
        assert true_value - 1 < lower < true_value < upper < true_value + 1


def test_quantile_that_no_row_reaches_has_no_intervals():
    data = make_truncated_data(200, 2)

    result = fit_aft(data | {"x0": data["x0"] > 0, "x1": data["x1"] > 0}, "quantile")

    assert {coefficient["reason"] for coefficient in result["coefficients"]} == {"past_follow_up"}
    assert "short_follow_up" in [warning["code"] for warning in result["warnings"]]
