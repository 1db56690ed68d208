"""The `survival_curve` kind, against direct root finding and the other kinds."""

import numpy as np
import pytest
from scipy import stats

from elengine import Refusal, analyze
from tests.support import hazard_oracles
from tests.support.survival_jobs import (
    TIME_OUTCOME,
    build_presentation,
    get_estimate_and_limits,
    make_curve_job,
    run_estimable_jobs,
)

BOUNDS_OUTCOME = {"lower": "lower", "upper": "upper"}


def fit_curve(data, **options):
    return analyze(data, {"kind": "survival_curve", "outcome": TIME_OUTCOME} | options)


def assert_limits_match_oracle(data, spec, result, max_points):
    """Assert that pointwise and band limits match direct root finding.

    Up to `max_points` event times are checked from each end of the curve.
    """
    times, event_counts, at_risk = hazard_oracles.build_risk_table(data, "weights" in spec)
    band, pointwise_critical_value = result["band"], stats.chi2.ppf(spec["confidence"], 1)
    indices = (
        np.unique(np.geomspace(1, len(times), max_points).astype(int)) - 1 if len(times) else []
    )
    for index in {*indices, *(len(times) - 1 - np.array(indices, int))}:
        prefix_counts = event_counts[: index + 1], at_risk[: index + 1]
        actual = [result["curve"][side][index] for side in ("lower", "upper")]
        assert actual == pytest.approx(
            hazard_oracles.compute_survival_limits(*prefix_counts, pointwise_critical_value),
            abs=1e-9,
        )
        if index < len(band["time"]):
            variance = result["sample"]["size"] * sum(
                event_count / (at_risk_count * (at_risk_count - event_count))
                for event_count, at_risk_count in zip(*prefix_counts, strict=True)
            )
            band_factor = (1 + variance) ** 2 / variance if band["type"] == "hall_wellner" else 1
            expected = hazard_oracles.compute_survival_limits(
                *prefix_counts, band["critical_value"] ** 2 * band_factor
            )
            assert [band["lower"][index], band["upper"][index]] == pytest.approx(expected, abs=1e-8)


@pytest.fixture(scope="module")
def jobs():
    return [
        (data, spec, result)
        for data, spec, result in run_estimable_jobs(make_curve_job, range(120))
        if all(warning["code"] != "gap_in_follow_up" for warning in result["warnings"])
    ]


def test_curve_limits_match_root_finding_on_small_edge_case_samples(jobs):
    for data, spec, result in jobs:
        assert build_presentation(result).plots
        if "time" in data:
            assert_limits_match_oracle(data, spec, result, max_points=3)


@pytest.mark.parametrize("scenario", ["plain", "ties", "entry", "weights"])
def test_series_expansion_limits_match_root_finding_on_large_samples(scenario):
    rng = np.random.default_rng(5)
    data = {"time": rng.exponential(1, 2000), "event": (rng.random(2000) < 0.7) * 1}
    spec = {"confidence": 0.95, "band": {"type": "hall_wellner"}}
    if scenario == "ties":
        data["time"] = np.ceil(data["time"] * 50)
    if scenario == "entry":
        data["entry"] = data["time"] * rng.random(2000) * (rng.random(2000) < 0.9)
        spec["outcome"] = TIME_OUTCOME | {"entry": "entry"}
    if scenario == "weights":
        data["count"], spec["weights"] = rng.integers(1, 30, 2000), "count"

    assert_limits_match_oracle(data, spec, fit_curve(data, **spec), max_points=10)


def test_survival_and_quantiles_match_functional_kind(jobs):
    for data, spec, result in jobs:
        requested = [{"type": "survival", "at": spec["times"][0]}, {"type": "quantile"}]
        common_options = {
            name: spec[name] for name in spec.keys() & {"outcome", "weights", "confidence"}
        }
        survival, median = analyze(
            data, {"kind": "functional", "parameters": requested} | common_options
        )["parameters"]

        assert get_estimate_and_limits(result["times"][0]) == get_estimate_and_limits(survival)
        assert get_estimate_and_limits(result["quantiles"][1]) == get_estimate_and_limits(median)


def test_curve_matches_requested_times_on_observed_support():
    data = {"time": [1, 2, 2, 3, 4, 5, 6], "event": [1, 1, 0, 1, 0, 1, 1]}
    result = fit_curve(data, times=[1, 2, 3, 5, 6], support="observed")
    columns = [result["curve"][name] for name in ("survival", "lower", "upper")]

    assert (
        pytest.approx(np.array(columns))
        == np.array(list(map(get_estimate_and_limits, result["times"]))).T
    )
    assert [row["at_risk"] for row in result["times"]] == [7, 6, 4, 2, 1]


def test_mean_residual_life_matches_conditional_mean(jobs):
    for data, spec, result in jobs:
        for residual_life in (row for row in result["mean_residual_life"] if row["reason"] is None):
            common_options = {
                name: spec[name] for name in spec.keys() & {"outcome", "weights", "confidence"}
            }
            mean_spec = {
                "kind": "functional",
                "parameters": [{"type": "mean"}],
                "start_time": residual_life["at"],
            }
            counts = data["count"] if "weights" in spec else np.ones(len(data["time"]))
            has_few_at_risk = counts[data["time"] > residual_life["at"]].sum() < 50
            mean, textbook_mean = (
                analyze(data, mean_spec | common_options | {"calibration": name})["parameters"][0]
                for name in ("f", "chi_square")
            )

            assert np.array(get_estimate_and_limits(residual_life)) + residual_life[
                "at"
            ] == pytest.approx(get_estimate_and_limits(mean if has_few_at_risk else textbook_mean))
            assert residual_life["horizon"] == mean["horizon"]


def test_sample_without_events_returns_result():
    options = {"times": [2, 9], "band": {"type": "equal_precision"}}
    result = fit_curve(
        {"time": [3, 4, 5], "event": [0] * 3},
        mean_residual_life=[{"at": 3, "horizon": 4}],
        **options,
    )

    assert result["curve"]["time"] == result["band"]["time"] == []
    assert get_estimate_and_limits(result["times"][0]) == pytest.approx([1, 0.025 ** (1 / 3), 1])
    assert result["times"][1]["reason"] == "past_follow_up"
    assert get_estimate_and_limits(result["mean_residual_life"][0]) == pytest.approx(
        [1, 0.025 ** (1 / 2), 1]
    )
    assert result["quantiles"][0]["reason"] == "not_reached"
    assert result["median_follow_up"] == 4


def test_median_follow_up_treats_events_as_censored():
    # The reverse Kaplan–Meier curve is 3/4 at time 2, and 3/8 at time 6.
    assert fit_curve({"time": [1, 2, 3, 6, 7], "event": [1, 0, 1, 0, 0]})["median_follow_up"] == 6


def test_interval_censored_rows_give_turnbull_curve():
    # Three disjoint intervals contain 2, 1 and 1 of the four rows.
    data = {"lower": [0, 1, 4, 7], "upper": [2, 3, 5, None]}
    result = fit_curve(data, outcome=BOUNDS_OUTCOME, quantiles=[0.5, 0.9])

    assert (result["curve"]["after"], result["curve"]["time"]) == ([1, 4], [2, 5])
    assert result["curve"]["survival"] == pytest.approx([0.5, 0.25])
    assert [row["estimate"] for row in result["quantiles"]] == [1.5, None]
    with pytest.raises(Refusal, match="A band is not available with left- or interval"):
        fit_curve(data, outcome=BOUNDS_OUTCOME, band={"type": "hall_wellner"})


def test_plot_has_steps_censoring_marks_and_at_risk_counts():
    data = {"time": [5, 12, 20, 31], "event": [1, 0, 1, 0]}
    presentation = build_presentation(
        fit_curve(data, times=[10], band={"type": "hall_wellner", "from": 6})
    )
    plot = presentation.plots[0]

    assert [table.name for table in presentation.tables] == ["times", "quantiles", "curve", "band"]
    assert list(plot.series[0].x) == [0, 5, 20, 31]
    assert list(plot.series[0].y) == [1, 0.75, 0.375, 0.375]
    assert list(plot.series[0].marker_positions) == [12, 31]
    assert list(plot.at_risk.times) == [0, 5, 10, 15, 20, 25, 30]
    assert list(plot.at_risk.counts["Survival"]) == [4, 4, 3, 2, 2, 1, 1]
