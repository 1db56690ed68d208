"""Contrasts of the cumulative incidence, Gray's test, and the mean count with death."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from elengine.core.errors import NotEstimable
from tests.support.competing_risks import (
    ENTRY_OUTCOME,
    INCIDENCE,
    OUTCOME,
    TIME,
    TIME_LOST,
    get_limits,
    make_competing_data,
    run_competing_analysis,
)

GRAY = {"type": "gray"}
COUNT = {"type": "mean_cumulative_count", "at": TIME}


def run_comparison(data, parameter, outcome=OUTCOME, **fields):
    return run_competing_analysis(
        data, "comparison", outcome, group="arm", parameter=parameter, **fields
    )


def make_groups(*groups):
    """Return one arm for each list of (time, status) pairs in `groups`."""
    rows = [(arm, *row) for arm, group in enumerate(groups) for row in group]
    return pd.DataFrame(rows, columns=["arm", "time", "status"])


@pytest.mark.parametrize("outcome", [OUTCOME, ENTRY_OUTCOME])
@pytest.mark.parametrize("options", [{}, {"cluster": "site"}])
@pytest.mark.parametrize("has_event_free_group", [False, True])
@pytest.mark.parametrize(
    ("parameter", "complement"), [(INCIDENCE, "survival"), (TIME_LOST, "restricted_mean")]
)
def test_contrast_without_competing_events_is_that_of_survival(
    outcome, options, has_event_free_group, parameter, complement
):
    data = make_competing_data(60, probabilities=(0.3, 0.7, 0))
    data.loc[(data["arm"] == 1) & has_event_free_group, "status"] = 0

    contrast = run_comparison(data, parameter, outcome, **options)["contrasts"][0]
    expected = run_comparison(
        data, parameter | {"type": complement}, outcome | {"event": "status"}, **options
    )["contrasts"][0]

    assert contrast["statistic"] == pytest.approx(expected["statistic"], rel=1e-5)
    assert get_limits(contrast) == pytest.approx(-np.flip(get_limits(expected)), rel=1e-5)


def test_group_with_only_competing_events_has_the_binomial_contrast():
    data = make_groups([(1, 1)] * 6 + [(2, 2)] * 14, [(2, 2)] * 15)

    result = run_comparison(data, INCIDENCE)

    def compute_statistic(difference):
        def compute_deviance(probability):
            return 2 * (
                stats.binom.logpmf(6, 20, 0.3)
                - stats.binom.logpmf(6, 20, probability - difference)
                - stats.binom.logpmf(0, 15, probability)
            )

        bounds, options = (max(difference, 0), min(1, 1 + difference)), {"xatol": 1e-10}
        return optimize.minimize_scalar(compute_deviance, bounds=bounds, options=options).fun

    assert result["groups"][1]["reason"] == "no_events"
    assert get_limits(result["groups"][1]) == pytest.approx([0, 1 - 0.025 ** (1 / 15)])
    assert result["test"]["statistic"] == pytest.approx(compute_statistic(0))
    for limit in get_limits(result["contrasts"][0]):
        assert compute_statistic(limit) == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-5)


def test_gray_weights_equal_repeated_rows():
    data = make_competing_data(50)

    result = run_comparison(data, GRAY, weights="count")
    expected = run_comparison(data.loc[data.index.repeat(data["count"])], GRAY)

    assert result["test"] == pytest.approx(expected["test"])


def test_gray_permutes_small_groups():
    # The two events of interest both fall in the pair with probability 1 / C(22, 2).
    data = make_groups([(3 + index, 2) for index in range(20)], [(1, 1), (2, 1)])

    result = run_comparison(data, GRAY)

    assert result["calibration"]["type"] == "permutation"
    assert result["test"]["p_value"] == pytest.approx(1 / 231, rel=0.3)
    assert result["classical_test"]["p_value"] < 1e-5
    assert run_comparison(data, GRAY, calibration="chi_square")["test"] == result["classical_test"]


def test_gray_leaves_out_a_group_that_is_never_at_risk():
    data = make_competing_data(60)
    early_group = data.iloc[:3].assign(arm=-1, time=0.5, status=0)

    result = run_comparison(pd.concat([data, early_group]), GRAY)

    assert [group["reason"] for group in result["groups"]] == ["not_available", None, None]
    assert result["test"] == pytest.approx(run_comparison(data, GRAY)["test"])


@pytest.mark.parametrize("status", [0, 2])
@pytest.mark.parametrize("options", [{}, {"cluster": "time"}])
def test_gray_without_events_of_interest_has_no_test(status, options):
    data = make_groups([(1, status), (3, 0)], [(2, status), (4, 0)])

    result = run_comparison(data, GRAY, **options)

    assert result["test"]["p_value"] is None
    assert [group["reason"] for group in result["groups"]] == ["no_events"] * 2


def test_gray_sandwich_counts_a_duplicated_row_once():
    data = make_competing_data(3_000, is_tied=False).assign(site=range(3_000))
    data.loc[(data["arm"] == 1) & (data["status"] == 2), "time"] /= 1.5
    independent = run_comparison(data, GRAY)["test"]["statistic"]

    result = run_comparison(pd.concat([data] * 3), GRAY, cluster="site", covariance="sandwich")

    # The two estimators of one variance agree to a relative error of order 1/√events.
    assert result["test"]["statistic"] == pytest.approx(independent, rel=0.03)


def make_recurrent_data(subject_count=25):
    rng, rows = np.random.default_rng(0), []
    for patient in range(subject_count):
        times = np.cumsum([0, *rng.integers(1, 4, rng.integers(1, 6))])
        statuses = [1] * (len(times) - 2) + [rng.choice([0, 2])]
        rows += [(patient, *row) for row in zip(times[:-1], times[1:], statuses, strict=True)]
    return pd.DataFrame(rows, columns=["patient", "entry", "time", "status"])


def compute_direct_count(data, weights):
    count, survival = 0.0, 1.0
    for time in range(1, TIME + 1):
        at_risk = weights @ ((data["entry"] < time) & (data["time"] >= time))
        events, deaths = (
            weights @ ((data["time"] == time) & (data["status"] == status)) for status in (1, 2)
        )
        count, survival = count + survival * events / at_risk, survival * (1 - deaths / at_risk)
    return count


def test_mean_count_with_death_has_the_subjects_numerical_influence():
    data, step = make_recurrent_data(), 1e-6

    result = run_competing_analysis(
        data,
        "functional",
        ENTRY_OUTCOME,
        parameters=[COUNT],
        subject="patient",
        covariance="sandwich",
    )

    def estimate(patient, change):
        return compute_direct_count(data, 1 + change * (data["patient"] == patient).to_numpy())

    influences = [(estimate(key, step) - estimate(key, -step)) / (2 * step) for key in range(25)]
    parameter, curve = result["parameters"][0], result["count_curve"]
    assert parameter["estimate"] == pytest.approx(estimate(0, 0))
    assert parameter["std_error"] == pytest.approx(np.linalg.norm(influences))
    assert curve["std_error"][list(curve["time"]).index(TIME)] == pytest.approx(
        parameter["std_error"]
    )


def test_mean_count_is_refused_after_deaths_empty_the_risk_set():
    data = pd.DataFrame(
        {"patient": [0, 1, 2], "entry": [0, 2, 2], "time": [1, 4, 9], "status": [2, 1, 0]}
    )

    with pytest.raises(NotEstimable, match="start_time"):
        run_competing_analysis(
            data, "functional", ENTRY_OUTCOME, parameters=[COUNT], subject="patient"
        )
