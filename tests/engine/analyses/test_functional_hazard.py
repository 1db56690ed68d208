"""The `functional` kind with hazard likelihoods, quantiles and the bootstrap."""

from dataclasses import replace
from math import exp, log

import numpy as np
import pytest
from scipy import stats

from elengine import Refusal, analyze, pipeline
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table
from elengine.core.progress import Progress
from elengine.core.samples import Sampling
from elengine.models.estimands.bootstrap import RowPatterns
from tests.support import hazard_oracles
from tests.support.censored_samples import make_right_censored_data
from tests.support.survival_jobs import (
    LIKELIHOODS,
    MAX_RESOLVED_CRITICAL_VALUE,
    TIME_OUTCOME,
    build_presentation,
    get_estimate_and_limits,
    make_functional_job,
    run_estimable_jobs,
    run_functional,
)

CRITICAL_VALUE = stats.chi2.ppf(0.95, 1)
ONE_EVENT_DATA = {"time": [1, 2, 2, 2], "event": [1, 0, 0, 0]}
UNCENSORED_DATA = {"time": [1, 2, 3], "event": [1, 1, 1]}
SURVIVAL, HAZARD = {"type": "survival", "at": 2}, {"type": "cumulative_hazard", "at": 2}


def make_cohort(size, seed=0):
    rng = np.random.default_rng(seed)
    time, censoring_time = rng.exponential(2, size), rng.exponential(6, size)
    return {"time": np.minimum(time, censoring_time), "event": (time <= censoring_time) * 1}


@pytest.fixture(scope="module")
def jobs():
    return list(run_estimable_jobs(make_functional_job, range(300)))


@pytest.mark.parametrize("null", [1e-9, 0.1, 0.9, 60, 1e6])
def test_single_jump_statistic_matches_closed_form_for_extreme_nulls(null):
    # One death among four: the Poisson ℓ is log h − 4h, and the binomial log(1 − S) + 3 log S.
    expected = {
        "hazard_poisson": 2 * (4 * null - 1 - log(4 * null)),
        "hazard_binomial": 2 * (log(27 / 256) - log(-np.expm1(-null)) + 3 * null),
    }
    for likelihood, statistic in expected.items():
        test = run_functional(ONE_EVENT_DATA, HAZARD, likelihood=likelihood, null=[null])["test"]
        assert test["statistic"] == pytest.approx(statistic, rel=1e-4 if null > 100 else 1e-8)


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@pytest.mark.parametrize("null", [0, -1, 1e30])
def test_infeasible_hazard_null_has_zero_p_value(likelihood, null):
    test = run_functional(ONE_EVENT_DATA, HAZARD, likelihood=likelihood, null=[null])["test"]

    assert (test["statistic"], test["p_value"]) == (None, 0)


def test_saturated_jump_estimate_depends_on_likelihood():
    parameters = [SURVIVAL | {"at": 5}, HAZARD | {"at": 5}]
    estimates = {
        name: run_functional(UNCENSORED_DATA, *parameters, likelihood=name)["parameters"]
        for name in LIKELIHOODS
    }
    upper = 1 - exp(-CRITICAL_VALUE / 6)  # W(S) = −6 log(1 − S)

    assert estimates["hazard_poisson"][1]["estimate"] == pytest.approx(1 / 3 + 1 / 2 + 1)
    assert estimates["hazard_binomial"][1]["estimate"] == pytest.approx(log(3))
    assert get_estimate_and_limits(estimates["hazard_binomial"][0]) == pytest.approx([0, 0, upper])
    assert get_estimate_and_limits(estimates["distribution"][1]) == [
        None,
        pytest.approx(-log(upper)),
        None,
    ]
    assert estimates["distribution"][1]["reason"] == "infinite"


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_undetermined_parameters_are_reported_under_every_likelihood(likelihood):
    data = {"time": [3, 4, 5, 6], "event": [0, 1, 0, 0]}
    requested = [SURVIVAL, {"type": "restricted_mean", "horizon": 2}, HAZARD, HAZARD | {"at": 7}]
    result = run_functional(data, *requested, likelihood=likelihood, null=[0.5, 1, 1, 1])
    survival, mean, hazard, late_hazard = result["parameters"]

    assert get_estimate_and_limits(survival) == pytest.approx([1, 0.025**0.25, 1])
    assert get_estimate_and_limits(mean) == pytest.approx([2, 2 * 0.025**0.25, 2])
    assert (get_estimate_and_limits(hazard), hazard["reason"]) == ([0], "no_events")
    assert (get_estimate_and_limits(late_hazard), late_hazard["reason"]) == (
        [None],
        "past_follow_up",
    )
    assert result["test"] == {"statistic": None, "df": 4, "p_value": None, "denominator_df": None}


@pytest.mark.parametrize(
    ("parameters", "likelihood"),
    [
        ([{"type": "quantile"}, SURVIVAL], "distribution"),
        ([SURVIVAL, SURVIVAL | {"at": 3}], "hazard_binomial"),
        ([{"type": "mean"}, {"type": "hazard_integral", "of": "t"}], "distribution"),
        ([SURVIVAL, HAZARD], "hazard_poisson"),
    ],
)
def test_incompatible_joint_test_parameters_are_refused(parameters, likelihood):
    with pytest.raises(Refusal) as refusal:
        run_functional(UNCENSORED_DATA, *parameters, likelihood=likelihood, null=[0.5, 0.4])

    assert refusal.value.code == "invalid_specification"


def test_joint_poisson_statistic_matches_scipy_optimizer():
    data = make_cohort(25)
    times, event_counts, at_risk = hazard_oracles.build_risk_table(data)
    weights, null = np.array([times <= 2, np.sin(times)]), np.array([0.7, 0.9])
    requested = [HAZARD, {"type": "hazard_integral", "of": "sin(t)"}]
    test = run_functional(data, *requested, likelihood="hazard_poisson", null=list(null))["test"]

    assert test["statistic"] == pytest.approx(
        hazard_oracles.compute_poisson_statistic(event_counts, at_risk, weights, null)
    )


def test_binomial_and_distribution_likelihoods_agree_on_survival_on_observed_support():
    for seed in range(40):
        data = make_cohort(30, seed)
        data["time"] = np.ceil(data["time"] * (1 + seed)) / (1 + seed)
        distribution_result = run_functional(data, SURVIVAL, support="observed", null=[0.3])
        hazard_result = run_functional(data, HAZARD, likelihood="hazard_binomial", null=[-log(0.3)])
        estimate, lower, upper = np.exp(
            -np.array(get_estimate_and_limits(hazard_result["parameters"][0]))
        )

        assert get_estimate_and_limits(distribution_result["parameters"][0]) == pytest.approx(
            [estimate, upper, lower]
        )
        assert distribution_result["test"] == pytest.approx(hazard_result["test"], abs=1e-9)


def test_statistic_equals_critical_value_at_both_limits(jobs):
    for data, spec, result in jobs:
        parameter = result["parameters"][0]
        assert build_presentation(result).findings
        is_resolved = parameter["critical_value"] < MAX_RESOLVED_CRITICAL_VALUE
        if parameter["reason"] is None and parameter["type"] != "quantile" and is_resolved:
            for limit in set(parameter["interval"].values()) - {parameter["estimate"]}:
                statistic = analyze(data, spec | {"null": [limit]})["test"]["statistic"]
                assert statistic == pytest.approx(parameter["critical_value"], rel=1e-5)


@pytest.mark.parametrize("likelihood", ["hazard_binomial", "hazard_poisson"])
def test_quantile_matches_exhaustive_search(likelihood):
    for seed in range(60):
        data, probability = make_right_censored_data(seed), [0.25, 0.5, 0.8][seed % 3]
        evaluate_likelihood = getattr(
            hazard_oracles, f"evaluate_{likelihood.removeprefix('hazard_')}_likelihood"
        )
        compute_statistic, times = hazard_oracles.build_quantile_statistic(
            data, probability, evaluate_likelihood
        )
        accepted_times = [time for time in times if compute_statistic(time) <= CRITICAL_VALUE]
        expected_limits = [
            time if time in data["time"] else None
            for time in (accepted_times[0], accepted_times[-1])
        ]
        null, requested = (
            float(np.median(data["time"])),
            {"type": "quantile", "probability": probability},
        )
        result = run_functional(data, requested, likelihood=likelihood, null=[null])

        if result["parameters"][0]["reason"] != "not_available" and any(data["event"]):
            assert get_estimate_and_limits(result["parameters"][0])[1:] == expected_limits
            actual = result["test"]["statistic"]
            assert (np.inf if actual is None else actual) == pytest.approx(
                compute_statistic(null), abs=1e-7
            )


def test_quantile_without_events_has_no_limits_or_p_value():
    result = run_functional({"time": [1, 2], "event": [0, 0]}, {"type": "quantile"}, null=[1])

    assert get_estimate_and_limits(result["parameters"][0]) == [None] * 3
    assert result["test"]["p_value"] is None


def test_case_deletion_equals_refitting(jobs):
    comparison_count = 0
    for data, spec, result in jobs[:120]:
        parameter = result["parameters"][0]
        if "hazard" not in parameter["type"] + spec["likelihood"] or parameter["reason"]:
            continue
        spec = spec | {"weights": None}
        if parameter["type"] in ("survival", "cumulative_hazard", "hazard_integral"):
            full_result = analyze(data, spec | {"diagnostics": {}})
            dfbeta = full_result["diagnostics"]["cases"]["dfbeta"][0][0]
            remaining_data = {name: column[1:] for name, column in data.items()}
            for _, _, refit in run_estimable_jobs(lambda _, job=(remaining_data, spec): job, [0]):
                if (estimate := refit["parameters"][0]["estimate"]) is not None:
                    expected = full_result["parameters"][0]["estimate"] - estimate
                    assert dfbeta == pytest.approx(expected, abs=1e-9)
                    comparison_count += 1

    assert comparison_count >= 20


def make_bootstrap_options(resamples, seed=0):
    return {"calibration": {"type": "bootstrap", "resamples": resamples, "seed": seed}}


@pytest.mark.parametrize(
    ("parameter", "options"),
    [
        ({"type": "restricted_mean", "horizon": 1.5}, {}),
        ({"type": "restricted_mean", "horizon": 1.5}, {"support": "observed"}),
        ({"type": "restricted_mean", "horizon": 1.5}, {"likelihood": "hazard_poisson"}),
        (SURVIVAL | {"at": 1}, {"outcome": TIME_OUTCOME | {"entry": "entry"}}),
        (HAZARD | {"at": 1}, {"likelihood": "hazard_binomial"}),
        ({"type": "quantile", "probability": 0.3}, {}),
    ],
)
def test_bootstrap_matches_separate_analysis_of_each_resample(parameter, options, monkeypatch):
    data = {
        name: column[make_cohort(40)["time"].argsort()] for name, column in make_cohort(40).items()
    }
    data["entry"] = data["time"] / 4 * (np.arange(40) % 3 == 0)
    resample_counts = np.random.default_rng(1).multinomial(40, np.full(40, 1 / 40), 19)
    # Stub the random draw: aggregate the same resamples on the engine's support points.
    build_patterns, resamples = RowPatterns.from_sample, []

    def record_resamples(sample, times, cause_codes=None):
        patterns = build_patterns(sample, times)
        for weights in resample_counts:
            resamples.append(
                build_patterns(replace(sample, sampling=Sampling(weights * 1.0)), times)
            )
        return patterns

    monkeypatch.setattr(RowPatterns, "from_sample", record_resamples)
    monkeypatch.setattr(
        RowPatterns,
        "draw_weights",
        lambda *_: np.array([resample.weights for resample in resamples]),
    )
    actual = run_functional(
        data, parameter, confidence=0.75, **options, **make_bootstrap_options(19)
    )["parameters"][0]
    resample_results = [
        run_functional(
            data | {"count": weights},
            parameter,
            weights="count",
            null=[actual["estimate"]],
            **options,
        )
        for weights in resample_counts
    ]

    assert actual["critical_value"] == pytest.approx(
        sorted(result["test"]["statistic"] for result in resample_results)[14]
    )


def test_bootstrap_of_proportion_follows_binomial_distribution():
    # With 10 of 20 surviving, 11.5% of resamples have at most 6 or at least 14 survivors, and 4.1%
    # are more extreme.
    data, options = {"time": [1, 3] * 10, "event": [1] * 20}, make_bootstrap_options(9999)
    result = run_functional(data, SURVIVAL, null=[0.5], **options)

    assert result["parameters"][0]["critical_value"] == pytest.approx(
        2 * (6 * log(0.6) + 14 * log(1.4))
    )
    assert result["test"]["p_value"] == 1


def test_bootstrap_is_invariant_to_row_order_weighting_and_subtask_order():
    data, mean = make_right_censored_data(7), {"type": "restricted_mean", "horizon": 3}
    repeated_data = {name: column.repeat(data["count"])[::-1] for name, column in data.items()}
    spec = {
        "kind": "functional",
        "outcome": TIME_OUTCOME,
        "parameters": [mean],
    } | make_bootstrap_options(599)
    reverse_order_progress = Progress(
        map_function=lambda task, items: [task(item) for item in items[::-1]][::-1]
    )
    reordered = pipeline.run_analysis(
        pipeline.parse_specification(spec),
        Frame(to_table(repeated_data)),
        None,
        reverse_order_progress,
    ).parameters[0]
    weighted = analyze(data, spec | {"weights": "count"})["parameters"][0]
    reseeded = analyze(repeated_data, spec | make_bootstrap_options(599, seed=1))["parameters"][0]

    assert reordered.critical_value == pytest.approx(weighted["critical_value"])
    assert reordered.critical_value != pytest.approx(reseeded["critical_value"])


def test_bootstrap_p_value_is_consistent_with_interval():
    data, mean = make_cohort(20), {"type": "restricted_mean", "horizon": 3}
    lower = get_estimate_and_limits(
        run_functional(data, mean, **make_bootstrap_options(199))["parameters"][0]
    )[1]
    p_value_outside, p_value_inside = (
        run_functional(data, mean, null=[lower * factor], **make_bootstrap_options(199))["test"][
            "p_value"
        ]
        for factor in (0.99999, 1.00001)
    )

    assert p_value_outside <= 0.05 < p_value_inside


def test_degenerate_or_unbounded_bootstrap_is_reported():
    degenerate = run_functional(UNCENSORED_DATA, SURVIVAL | {"at": 5}, **make_bootstrap_options(99))
    unbounded = run_functional(
        ONE_EVENT_DATA, HAZARD, likelihood="hazard_poisson", **make_bootstrap_options(99)
    )

    assert degenerate["parameters"][0]["critical_value"] == pytest.approx(CRITICAL_VALUE)
    assert "bootstrap_not_used" in [warning["code"] for warning in degenerate["warnings"]]
    assert get_estimate_and_limits(unbounded["parameters"][0]) == [0.25, None, None]
    assert unbounded["parameters"][0]["reason"] == "unbounded"


# The first event has a risk set of 1; then 1 of 3 has an event at time 3, and 1 of 2 at time 4.
FOLLOW_UP_GAP_DATA = {"entry": [0, 2, 2, 2], "time": [1, 3, 4, 6], "event": [1, 1, 1, 0]}


@pytest.mark.parametrize(
    ("likelihood", "expected_estimate", "expected_log_likelihood"),
    [
        ("hazard_poisson", 1 + 1 / 3 + 1 / 2, -log(6) - 3),
        ("hazard_binomial", log(3), 3 * log(1 / 3)),
    ],
)
def test_cumulative_hazard_handles_early_saturated_jump_like_final_jump(
    likelihood, expected_estimate, expected_log_likelihood
):
    hazard = {"type": "cumulative_hazard", "at": 5}
    options = {"outcome": TIME_OUTCOME | {"entry": "entry"}, "likelihood": likelihood}
    saturated_jump = float(likelihood == "hazard_poisson")

    full_result = run_functional(FOLLOW_UP_GAP_DATA, hazard, diagnostics={}, **options)
    conditional_result = run_functional(FOLLOW_UP_GAP_DATA, hazard, start_time=2, **options)

    assert get_estimate_and_limits(full_result["parameters"][0]) == pytest.approx(
        np.add(get_estimate_and_limits(conditional_result["parameters"][0]), saturated_jump)
    )
    assert full_result["parameters"][0]["estimate"] == pytest.approx(expected_estimate)
    assert full_result["log_likelihood"] == pytest.approx(expected_log_likelihood)
    assert full_result["diagnostics"]["cases"]["dfbeta"][0] == pytest.approx([saturated_jump])
    assert "gap_in_follow_up" in [warning["code"] for warning in full_result["warnings"]]
    for parameter in ({"type": "mean"}, {"type": "quantile"}):
        with pytest.raises(Refusal, match="start_time"):
            run_functional(FOLLOW_UP_GAP_DATA, parameter, **options)
