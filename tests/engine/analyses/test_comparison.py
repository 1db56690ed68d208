"""The `comparison` kind, against brute force and the one-sample kinds."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats

from elengine import Refusal, analyze
from tests.support import hazard_oracles
from tests.support.survival_jobs import (
    MAX_RESOLVED_CRITICAL_VALUE,
    TIME_OUTCOME,
    build_presentation,
    get_estimate_and_limits,
    make_comparison_job,
    make_grouped_data,
    run_estimable_jobs,
)

CRITICAL_VALUE = stats.chi2.ppf(0.95, 1)
SURVIVAL = {"type": "survival", "at": 2}


def run_comparison(data, parameter, **options):
    spec = {"kind": "comparison", "outcome": TIME_OUTCOME, "group": "arm", "parameter": parameter}
    return analyze(data, spec | options)


def split_by_arm(data):
    names = sorted(set(data["arm"]))
    return [{name: column[data["arm"] == arm] for name, column in data.items()} for arm in names]


def make_trial_data(size, arm_count, seed=0):
    rng = np.random.default_rng(seed)
    arm = np.arange(size) % arm_count
    time, censoring_time = rng.exponential(2 + arm), rng.uniform(0, 12, size)
    return {
        "time": np.minimum(time, censoring_time),
        "event": (time <= censoring_time) * 1,
        "arm": arm,
    }


@pytest.fixture(scope="module")
def jobs():
    return list(run_estimable_jobs(make_comparison_job, range(200)))


def test_swapping_reference_group_inverts_contrast(jobs):
    for data, spec, result in jobs:
        swapped = analyze(data, spec | {"reference": "b"})
        assert build_presentation(result).tables
        tests = [np.array(list(record["test"].values()), float) for record in (result, swapped)]
        np.testing.assert_allclose(*tests, rtol=1e-6, atol=1e-6)
        for contrast, swapped_contrast in zip(
            result["contrasts"], swapped["contrasts"], strict=True
        ):
            values, swapped_values = (
                np.array(get_estimate_and_limits(record), float)
                for record in (contrast, swapped_contrast)
            )
            if spec.get("contrast") != "ratio":
                offset = spec["parameter"]["type"] == "win_probability"
                expected = offset - swapped_values[[0, 2, 1][: len(values)]]
                assert values == pytest.approx(expected, rel=1e-6, abs=1e-9, nan_ok=True)
            elif (values > 0).all():
                assert values == pytest.approx(
                    1 / swapped_values[[0, 2, 1][: len(values)]], rel=1e-6
                )


def test_statistic_equals_critical_value_at_both_limits(jobs):
    for data, spec, result in jobs:
        for contrast in result["contrasts"]:
            critical_value = (
                stats.t.ppf(0.5 + spec["confidence"] / 2, contrast["df"] or np.inf) ** 2
            )
            is_resolved = critical_value < MAX_RESOLVED_CRITICAL_VALUE
            if (
                contrast["reason"] is None
                and spec["parameter"]["type"] != "quantile"
                and is_resolved
            ):
                for limit in set(contrast["interval"].values()) - {contrast["estimate"]}:
                    statistic = analyze(data, spec | {"null": limit})["test"]["statistic"]
                    assert statistic == pytest.approx(critical_value, rel=1e-5)


@pytest.mark.parametrize(
    "parameter",
    [SURVIVAL, {"type": "restricted_mean", "horizon": 4}, {"type": "cumulative_hazard", "at": 2}],
)
def test_statistic_equals_minimum_sum_of_group_statistics(parameter):
    data = make_trial_data(60, 3)
    spec = {"kind": "functional", "outcome": TIME_OUTCOME, "parameters": [parameter]}

    def minimize_statistic_sum(*samples):
        def sum_statistics(value):
            tests = [
                analyze(arm, spec | {"null": [transform(value)]})["test"]
                for arm, transform in samples
            ]
            return sum(test["statistic"] for test in tests)

        bounds = get_estimate_and_limits(
            analyze(first_arm, spec | {"confidence": 0.999})["parameters"][0]
        )[1:]
        return pytest.approx(optimize.minimize_scalar(sum_statistics, bounds=bounds).fun, abs=1e-6)

    first_arm, second_arm, third_arm = split_by_arm(data)
    differences = run_comparison(data, parameter, null=0.1)
    ratios = run_comparison(data, parameter, null=0.9, contrast="ratio")

    assert get_estimate_and_limits(differences["groups"][1]) == pytest.approx(
        get_estimate_and_limits(analyze(second_arm, spec)["parameters"][0])
    )
    assert differences["contrasts"][0]["statistic"] == minimize_statistic_sum(
        (first_arm, float), (second_arm, lambda x: x + 0.1)
    )
    assert ratios["contrasts"][1]["statistic"] == minimize_statistic_sum(
        (first_arm, float), (third_arm, lambda x: 0.9 * x)
    )
    assert ratios["test"]["statistic"] == minimize_statistic_sum(
        (first_arm, float), (second_arm, float), (third_arm, float)
    )
    assert ratios["test"]["df"] == 2


@pytest.mark.parametrize("contrast", ["difference", "ratio"])
def test_quantile_contrasts_match_exhaustive_pair_search(contrast):
    operation, inverse_operation = (
        (np.subtract, np.add) if contrast == "difference" else (np.divide, np.multiply)
    )
    comparison_count = 0
    for seed in range(30):
        data = make_grouped_data(seed) if seed % 2 else make_trial_data(70, 2, seed)
        actual = run_comparison(
            data, {"type": "quantile"}, contrast=contrast, null=1.5, calibration="chi_square"
        )["contrasts"][0]
        if actual["interval"] is None:
            continue
        (first_profile, first_times), (second_profile, second_times) = (
            hazard_oracles.build_quantile_statistic(arm, 0.5) for arm in split_by_arm(data)
        )
        steps = [
            [(time, profile(time)) for time in times]
            for profile, times in ((first_profile, first_times), (second_profile, second_times))
        ]
        with np.errstate(invalid="ignore"):
            values = [
                operation(second_time, first_time)
                for (first_time, x), (second_time, y) in product(*steps)
                if x + y <= CRITICAL_VALUE
            ]
        limits = [x if np.isfinite(x) else np.nan for x in (np.nanmin(values), np.nanmax(values))]
        times = [*first_times, *operation(second_times, 1.5)]
        statistic = min(
            first_profile(time) + second_profile(inverse_operation(time, 1.5)) for time in times
        )

        assert np.array(get_estimate_and_limits(actual)[1:], float) == pytest.approx(
            limits, abs=1e-6, nan_ok=True
        )
        assert actual["p_value"] == pytest.approx(stats.chi2.sf(statistic, 1), abs=1e-6)
        comparison_count += 1

    assert comparison_count >= 20


def test_three_group_quantile_statistic_matches_exhaustive_search():
    for seed in range(8):
        data = make_trial_data(90, 3, seed)
        profiles = [hazard_oracles.build_quantile_statistic(arm, 0.5) for arm in split_by_arm(data)]
        expected = min(
            sum(profile(time) for profile, _ in profiles) for _, times in profiles for time in times
        )

        assert run_comparison(data, {"type": "quantile"})["test"]["statistic"] == pytest.approx(
            expected
        )


def test_median_beyond_one_group_follow_up_is_not_rejected():
    # The first group has 10 days of follow-up, so its median may equal the second group's 120.
    time, event = [5] + [10] * 39 + list(range(100, 140)), [1] + [0] * 39 + [1] * 40
    result = run_comparison(
        {"time": time, "event": event, "arm": [0] * 40 + [1] * 40}, {"type": "quantile"}
    )

    assert result["test"]["p_value"] == 1
    assert result["contrasts"][0]["reason"] == "not_reached"


@pytest.mark.parametrize("weight", ["log_rank", "gehan", "peto"])
def test_three_group_log_rank_statistic_matches_scipy_optimizer(weight):
    data = make_trial_data(36, 3)
    data["time"] = np.ceil(data["time"])
    pooled_times, pooled_events, pooled_at_risk = hazard_oracles.build_risk_table(data)
    previous_survival = np.append(1, np.cumprod(1 - pooled_events / pooled_at_risk))[:-1]
    factors = {"log_rank": pooled_at_risk**0, "gehan": pooled_at_risk, "peto": previous_survival}[
        weight
    ]
    at_risk_fractions = (
        np.array([(arm["time"] >= pooled_times[:, None]).sum(1) for arm in split_by_arm(data)])
        / pooled_at_risk
    )
    risk_tables, weights = [hazard_oracles.build_risk_table(arm) for arm in split_by_arm(data)], []
    for group, (times, _, at_risk) in enumerate(risk_tables):
        time_indices = pooled_times.searchsorted(times)
        weights.append(
            factors[time_indices]
            * at_risk
            * (np.eye(3)[1:, [group]] - at_risk_fractions[1:, time_indices])
        )
    _, event_counts, at_risk = np.hstack(risk_tables)
    expected = hazard_oracles.compute_poisson_statistic(
        event_counts, at_risk, np.hstack(weights), np.zeros(2)
    )
    result = run_comparison(data, {"type": "log_rank", "weight": weight})

    assert result["test"]["statistic"] == pytest.approx(expected)
    assert (result["test"]["df"], result["contrasts"]) == (2, [])


def test_win_probability_matches_scipy_optimizer():
    first_values, second_values = np.array([1, 2, 4, 7, 8.0]), np.array([2, 3, 5, 8, 9, 11.0])
    win_matrix = np.sign(second_values[:, None] - first_values) / 2 + 0.5
    data = {"x": np.append(first_values, second_values), "arm": [0] * 5 + [1] * 6}

    def compute_masses(log_masses):
        return [
            np.exp(group_values) / np.exp(group_values).sum()
            for group_values in (log_masses[:5], log_masses[5:])
        ]

    for null in (0.15, 0.5, 0.9):
        solution = optimize.minimize(
            lambda log_masses: (
                -2
                * sum(
                    np.log(len(group_values) * group_values).sum()
                    for group_values in compute_masses(log_masses)
                )
            ),
            np.zeros(11),
            constraints={
                "type": "eq",
                "fun": lambda x, target=null: (
                    compute_masses(x)[1] @ win_matrix @ compute_masses(x)[0] - target
                ),
            },
            options={"ftol": 1e-12},
        )
        result = run_comparison(
            data, {"type": "win_probability"}, outcome={"value": "x"}, null=null
        )

        assert result["contrasts"][0]["estimate"] == pytest.approx(win_matrix.mean())
        assert result["test"]["statistic"] == pytest.approx(solution.fun)


def test_mean_horizon_is_earliest_censored_end_of_follow_up():
    data = {"time": [1, 2, 1, 5, 3, 9], "event": [1, 1, 1, 0, 1, 0], "arm": list("aabbcc")}
    result = run_comparison(data, {"type": "mean"})

    assert (result["parameter"]["type"], result["horizon"]) == ("restricted_mean", 5)
    assert [group["estimate"] for group in result["groups"]] == pytest.approx([1.5, 3, 4])


def test_ratio_to_zero_survival_has_only_lower_limit():
    data = {"time": [1, 1, 2, 1, 3, 3], "event": [1, 1, 1, 1, 0, 0], "arm": list("aaabbb")}
    contrast = run_comparison(data, SURVIVAL, contrast="ratio")["contrasts"][0]
    result_at_limit = run_comparison(
        data, SURVIVAL, contrast="ratio", null=contrast["interval"]["lower"]
    )

    assert (contrast["estimate"], contrast["interval"]["upper"], contrast["reason"]) == (
        None,
        None,
        "infinite",
    )
    assert result_at_limit["test"]["statistic"] == pytest.approx(CRITICAL_VALUE)


@pytest.mark.parametrize("null", [-1, 1, 2])
def test_infeasible_survival_difference_has_no_statistic(null):
    assert run_comparison(make_trial_data(60, 2), SURVIVAL, null=null)["test"]["statistic"] is None


@pytest.mark.parametrize(
    ("options", "code", "message_pattern"),
    [
        ({"reference": "z"}, "invalid_specification", "0, 1, 2"),
        ({"where": {"arm": [1]}}, "invalid_data", "at least two groups"),
        ({"parameter": {"type": "win_probability"}}, "invalid_data", "needs two groups"),
        ({"likelihood": "hazard_poisson"}, "invalid_specification", "compares only"),
        ({"group": "row"}, "too_large", "at most 100 groups"),
    ],
)
def test_refusal_has_expected_code_and_message(options, code, message_pattern):
    with pytest.raises(Refusal, match=message_pattern) as refusal:
        run_comparison(
            make_trial_data(150, 3) | {"row": np.arange(150)}, **{"parameter": SURVIVAL} | options
        )

    assert refusal.value.code == code


def test_report_has_combined_survival_plot_and_forest_plot():
    result = run_comparison(make_trial_data(60, 3), SURVIVAL, reference=1, contrast="ratio")
    presentation = build_presentation(result)
    survival_plot, forest_plot = presentation.plots

    assert [table.name for table in presentation.tables] == [
        "groups",
        "contrasts",
        "tests",
        "curve",
    ]
    assert (
        [series.label for series in survival_plot.series]
        == list(survival_plot.at_risk.counts)
        == ["arm “1”", "arm “0”", "arm “2”"]
    )
    assert [contrast.value for contrast in forest_plot.estimates] == [
        contrast["estimate"] for contrast in result["contrasts"]
    ]
    assert (forest_plot.reference, forest_plot.log_scale) == (1, True)


def test_log_rank_allows_gap_in_follow_up():
    # An event with no other subject at risk in any group does not affect the statistic.
    late_entry_data = {"time": [3, 5, 7, 4, 6, 8, 9], "arm": list("aaabbbb"), "entry": [2] * 7}
    early_row = {"time": 1, "arm": "a", "entry": 0}
    full_data = {name: [early_row[name], *cells] for name, cells in late_entry_data.items()}
    outcome = TIME_OUTCOME | {"entry": "entry"}

    result, expected = (
        run_comparison(
            data | {"event": [1] * len(data["time"])}, {"type": "log_rank"}, outcome=outcome
        )
        for data in (full_data, late_entry_data)
    )

    assert result["test"]["statistic"] == pytest.approx(expected["test"]["statistic"])
    assert [group["curve"]["time"] for group in result["groups"]] == [[1], [4, 6, 8, 9]]
    assert [series.label for series in build_presentation(result).plots[0].series] == ["a", "b"]
    with pytest.raises(Refusal, match="start_time"):
        run_comparison(full_data | {"event": [1] * 8}, {"type": "mean"}, outcome=outcome)
