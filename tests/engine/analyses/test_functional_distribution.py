"""The `functional` kind under the distribution likelihood, against algebra and brute force."""

from math import log

import numpy as np
import pytest
from scipy import optimize, stats

from elengine import Refusal, analyze
from tests.support.censored_samples import make_one_sample_job, make_right_censored_data
from tests.support.survival_jobs import MAX_RESOLVED_CRITICAL_VALUE, TIME_OUTCOME, run_functional

CRITICAL_VALUE = stats.chi2.ppf(0.95, 1)


def get_estimate_and_limits(result):
    parameter = result["parameters"][0]
    return [parameter["estimate"], *parameter["interval"].values()]


def collect_jobs_with_intervals(job_count):
    """Return the first `job_count` seeded jobs that have a likelihood-ratio interval."""
    solved_jobs = []
    for seed in range(10 * job_count):
        data, spec = make_one_sample_job(seed)
        try:
            result = analyze(data, spec)
        except Refusal as refusal:
            if refusal.code != "not_estimable":
                raise
            continue
        if result["parameters"][0]["reason"] is None:
            solved_jobs.append((data, spec, result))
        if len(solved_jobs) == job_count:
            return solved_jobs
    raise AssertionError(f"only {len(solved_jobs)} of job_count={job_count} jobs have an interval")


@pytest.fixture(scope="module")
def jobs():
    return collect_jobs_with_intervals(150)


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_two_point_mean_statistic_is_scale_invariant(unit):
    # For the sample {0, unit} and mean p * unit, the likelihood ratio is 4p(1 - p).
    result = run_functional(
        {"x": [0, unit]}, {"type": "mean"}, outcome={"value": "x"}, null=[0.9 * unit]
    )

    assert result["test"]["statistic"] == pytest.approx(-2 * log(4 * 0.9 * 0.1))


def test_survival_after_last_event_has_thomas_grunkemeier_limit():
    # With three deaths and nothing censored, W(S) = −6 log(1 − S).
    data = {"time": [1, 2, 3], "event": [1, 1, 1]}
    for support in ("free", "observed"):
        result = run_functional(data, {"type": "survival", "at": 5}, null=[0.2], support=support)

        assert get_estimate_and_limits(result) == pytest.approx(
            [0, 0, 1 - np.exp(-CRITICAL_VALUE / 6)]
        )
        assert result["test"]["statistic"] == pytest.approx(-6 * log(0.8))


def test_mean_is_unidentified_within_intersection_of_all_intervals():
    data, outcome = {"a": [1, 0], "b": [4, 3]}, {"lower": "a", "upper": "b"}
    result = run_functional(data, {"type": "mean"}, outcome=outcome, null=[2.5])

    assert get_estimate_and_limits(result) == [2, 1, 3]
    assert result["test"]["statistic"] == 0


def test_detection_limit_is_reported_and_survival_below_it_is_unavailable():
    data, outcome = {"a": [None, 2, 4], "b": [1, 2, 4]}, {"lower": "a", "upper": "b"}
    result = run_functional(
        data, {"type": "mean"}, {"type": "survival", "at": 0.5}, outcome=outcome
    )

    assert result["floor"] == 1
    assert result["parameters"][0]["estimate"] == pytest.approx(7 / 3)
    assert result["parameters"][1]["reason"] == "not_available"


def test_no_event_under_delayed_entry_uses_the_smallest_risk_set():
    data = {"entry": [0, 0, 3, 3, 3], "time": [9] * 5, "event": [0] * 5}
    result = run_functional(
        data, {"type": "survival", "at": 5}, outcome=TIME_OUTCOME | {"entry": "entry"}
    )

    assert get_estimate_and_limits(result) == pytest.approx([1, 0.025 ** (1 / 2), 1])


def test_follow_up_gap_after_censoring_is_reported():
    data = {"entry": [0, 0, 5], "time": [1, 2, 9], "event": [1, 0, 1]}
    with pytest.raises(Refusal, match=r"after time 2, .* enters at 5.* start_time"):
        run_functional(data, {"type": "mean"}, outcome=TIME_OUTCOME | {"entry": "entry"})


def test_redundant_parameters_are_refused():
    redundant_parameters = [{"type": "mean"}, {"type": "expectation", "of": "2 * t + 1"}]
    with pytest.raises(Refusal, match="determined by the others") as refusal:
        run_functional({"time": [1, 2, 4], "event": [1, 1, 1]}, *redundant_parameters, null=[2, 5])

    assert refusal.value.code == "invalid_specification"


def test_statistic_equals_critical_value_at_both_limits(jobs):
    for data, spec, result in jobs:
        parameter = result["parameters"][0]
        if parameter["critical_value"] > MAX_RESOLVED_CRITICAL_VALUE:
            continue
        estimate_range = (parameter["estimate_range"] or {"both": parameter["estimate"]}).values()
        for limit in set(parameter["interval"].values()) - set(estimate_range):
            statistic = analyze(data, spec | {"null": [limit]})["test"]["statistic"]
            assert statistic == pytest.approx(parameter["critical_value"], rel=1e-5)


def test_p_value_decreases_with_distance_of_null(jobs):
    for data, spec, result in jobs[:60]:
        lower = get_estimate_and_limits(result)[1]
        tests = [
            analyze(data, spec | {"null": [lower * factor]})["test"] for factor in (0.9, 0.1, 1e-4)
        ]
        if lower > 0:
            assert 0.05 > tests[0]["p_value"] >= tests[1]["p_value"] >= tests[2]["p_value"]


def test_newton_equals_em(jobs):
    for data, spec, result in jobs[:45]:
        null = {"null": [np.mean(get_estimate_and_limits(result)[1:])]}
        newton_result, em_result = (
            analyze(data, spec | null | {"solver": name}) for name in ("newton", "em")
        )

        assert get_estimate_and_limits(em_result) == pytest.approx(
            get_estimate_and_limits(newton_result), rel=1e-6, abs=1e-8
        )
        assert em_result["test"]["statistic"] == pytest.approx(
            newton_result["test"]["statistic"], abs=1e-6
        )


def test_result_is_row_order_invariant(jobs):
    for data, spec, result in jobs:
        order = np.random.default_rng(0).permutation(len(data["count"]))
        shuffled = {name: column[order] for name, column in data.items()}

        assert get_estimate_and_limits(analyze(shuffled, spec)) == pytest.approx(
            get_estimate_and_limits(result), rel=1e-8
        )


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_result_is_equivariant_to_time_unit(jobs, unit):
    for data, spec, result in jobs:
        parameter = dict(spec["parameters"][0])
        parameter |= {
            name: parameter[name] * unit for name in ("at", "horizon") if name in parameter
        }
        parameter |= {"of": f"exp(-t / {5 * unit})"} if "of" in parameter else {}
        scaled_data = data | {
            column_name: data[column_name] * unit
            for column_name in data.keys() - {"event", "count"}
        }
        expected = np.array(get_estimate_and_limits(result)) * (
            unit if "mean" in parameter["type"] else 1
        )

        actual = get_estimate_and_limits(analyze(scaled_data, spec | {"parameters": [parameter]}))
        assert actual == pytest.approx(expected, rel=1e-7, abs=1e-9 * expected.max())


def test_weights_equal_repeated_rows(jobs):
    for data, spec, _ in jobs:
        repeated = {name: column.repeat(data["count"]) for name, column in data.items()}
        weighted, expected = analyze(data, spec | {"weights": "count"}), analyze(repeated, spec)

        assert get_estimate_and_limits(weighted) == pytest.approx(
            get_estimate_and_limits(expected), rel=1e-8
        )
        assert weighted["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=1e-9)


def maximize_log_likelihood(indicator_matrix, constraints):
    """Return the maximum of Σ log(indicator_matrix @ masses) under `constraints`, by SLSQP."""
    support_size = indicator_matrix.shape[1]
    constraint_matrix, targets = (
        np.vstack([np.ones(support_size), *constraints]),
        np.eye(1 + len(constraints))[0],
    )
    solution = optimize.minimize(
        lambda masses: -np.log(np.maximum(indicator_matrix @ masses, 1e-300)).sum(),
        np.full(support_size, 1 / support_size),
        jac=lambda masses: -(1 / np.maximum(indicator_matrix @ masses, 1e-9)) @ indicator_matrix,
        bounds=[(0, 1)] * support_size,
        constraints=optimize.LinearConstraint(constraint_matrix, targets, targets),
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 1000},
    )
    return -solution.fun


@pytest.mark.parametrize("seed", range(8))
def test_joint_statistic_on_free_support_matches_scipy_optimizer(seed):
    rng = np.random.default_rng(seed)
    time, event = np.append(rng.integers(1, 12, 9), [2, 12]), np.append(rng.random(9) < 0.3, [1, 0])
    parameters = [{"type": "restricted_mean", "horizon": 10}, {"type": "survival", "at": 6}]
    result = run_functional({"time": time, "event": event}, *parameters, null=[6, 0.5])

    points = np.unique([0, 6 + 1e-8, 10 + 1e-8, *time[event == 1], *(time[event == 0] + 1e-8)])
    indicator_matrix = (
        np.where(event[:, None], points == time[:, None], points > time[:, None]) * 1.0
    )
    constraints = [np.minimum(points, 10) - 6, (points > 6) - 0.5]
    expected = 2 * (
        maximize_log_likelihood(indicator_matrix, [])
        - maximize_log_likelihood(indicator_matrix, constraints)
    )
    assert result["test"]["statistic"] == pytest.approx(expected, abs=1e-5)


def compute_product_limit(data, weights, survival_time, horizon):
    """Return Kaplan–Meier survival at `survival_time`, and the curve's area up to `horizon`."""
    time, entry = data["time"], data.get("entry", -1)
    survival, survival_at_time, area, previous_time = 1.0, 1.0, 0.0, 0.0
    for event_time in np.unique(time[(data["event"] == 1) & (weights > 0)]):
        area += survival * (min(event_time, horizon) - previous_time)
        at_risk = weights[(entry < event_time) & (event_time <= time)].sum()
        survival *= 1 - weights[(time == event_time) & (data["event"] == 1)].sum() / at_risk
        previous_time, survival_at_time = (
            min(event_time, horizon),
            survival if event_time <= survival_time else survival_at_time,
        )
    return np.array([survival_at_time, area + survival * (horizon - previous_time)])


@pytest.mark.parametrize("delayed_entry", [False, True])
def test_deletion_equals_refits(delayed_entry):
    comparison_count = 0
    for seed in range(60):
        data = make_right_censored_data(seed, delayed_entry)
        weights = data["count"] if seed % 2 else np.ones(len(data["count"]), int)
        survival_time, horizon = np.quantile(data["time"], [0.6, 1.0])
        parameters = [{"type": "survival", "at": survival_time}, {"type": "mean"}]
        options = {
            "outcome": TIME_OUTCOME | ({"entry": "entry"} if delayed_entry else {}),
            "weights": "count",
        }
        try:
            result = run_functional(
                data | {"count": weights}, *parameters, diagnostics={}, **options
            )
        except Refusal as refusal:
            if refusal.code != "not_estimable":
                raise
            continue
        full_estimates = compute_product_limit(data, weights, survival_time, horizon)
        leave_one_out_weights = weights - np.eye(len(weights))
        expected = [
            full_estimates - compute_product_limit(data, reduced_weights, survival_time, horizon)
            for reduced_weights in leave_one_out_weights
        ]
        dfbeta = result["diagnostics"]["cases"]["dfbeta"]
        np.testing.assert_allclose(dfbeta, expected, atol=1e-9 * horizon)
        comparison_count += 1

    assert comparison_count > 30


def test_profile_crosses_critical_value_at_limits_and_masses_satisfy_null():
    data = {"time": [1, 2, 3, 5, 8, 9], "event": [1, 0, 1, 1, 0, 1]}
    result = run_functional(data, {"type": "mean"}, null=[4], profile={}, distribution=True)

    (parameter,), masses = result["parameters"], result["distribution"]
    value, statistic = (np.array(column) for column in parameter["profile"].values())
    lower, upper = parameter["interval"].values()
    critical_value = parameter["critical_value"]
    assert ((statistic <= critical_value) == ((lower <= value) & (value <= upper))).all()
    assert statistic[0] > critical_value < statistic[-1]
    assert np.dot(masses["time"], masses["mass"]) == pytest.approx(parameter["estimate"])
    assert np.dot(masses["time"], masses["mass_under_null"]) == pytest.approx(4)
