"""`fine_gray` and `cause_specific_cox`, against direct sums, refits and Cox's model."""

import numpy as np
import pytest
from scipy import stats

from elengine import Refusal, analyze
from elengine.pipeline import load_result, present_result

CODES = {"column": "status", "event_values": [1], "competing_values": [2], "censored_values": [0]}
OUTCOME = {"time": "time", "event": CODES}
PREDICT = {"times": [0.3, 0.8], "rows": [{"x": 0.5, "arm": 1}]}
MODELS = ["fine_gray", "cause_specific_cox"]
NORMAL_QUANTILE = stats.norm.ppf(0.975)


def make_data(row_count, decimals=8):
    rng = np.random.default_rng(row_count)
    x, arm = rng.standard_normal(row_count), rng.integers(2, size=row_count)
    rates = np.array([np.full(row_count, 0.7), np.exp(0.5 * x - arm / 2), np.exp(arm - x / 3) / 2])
    times = rng.exponential(1 / rates)
    return {
        "time": times.min(axis=0).round(decimals) + 0.01,
        "status": times.argmin(axis=0),
        "x": x,
        "arm": arm,
        "count": rng.integers(1, 4, row_count),
        "weight": rng.uniform(0.5, 3, row_count),
        "ward": rng.integers(12, size=row_count),
        "patient": np.arange(row_count),
    }


def select_rows(data, rows):
    return {name: values[rows] for name, values in data.items()}


def run_model(data, model="fine_gray", **options):
    spec = {"kind": "transformation_model", "outcome": OUTCOME, "covariates": "x + arm"}
    return analyze(data, spec | {"model": model} | options)


def get_field(result, name, records="coefficients"):
    return np.array([record[name] for record in result[records]], float)


def get_limits(result):
    (prediction,) = result["incidence_predictions"]
    return np.array([prediction[name] for name in ("estimate", "lower", "upper")], float)


def compute_direct_sums(data, coefficients, weights):
    """Return the gradient, and each row's share of the information, influence and log hazard.

    The last is of the log cumulative hazard of `PREDICT`, with the coefficients known.
    """
    time, status, z = data["time"], data["status"], np.column_stack([data["x"], data["arm"]])
    times = np.unique(time)
    is_followed, is_exit = time[:, None] >= times, time[:, None] == times
    censorings, events = (is_exit * (status == code)[:, None] for code in (0, 1))
    at_risk = weights @ is_followed
    censoring_hazards = weights @ censorings / at_risk
    survival = np.r_[1, np.cumprod(1 - censoring_hazards)[:-1]]
    retained = ~is_followed * (status == 2)[:, None] * survival / (is_exit @ survival)[:, None]
    risks = (is_followed + retained) * np.exp(z @ coefficients)[:, None]
    totals = weights @ risks
    means, hazards = (risks.T * weights) @ z / totals[:, None], weights @ events / totals
    deviations, expected = z[:, None] - means, risks * hazards

    def integrate(integrands):
        later_sums = (integrands * expected[..., None])[:, ::-1].cumsum(axis=1)[:, ::-1]
        effects = np.einsum("i,iu,iuc->uc", weights, retained > 0, later_sums) / at_risk[:, None]
        own_terms = np.einsum("it,itc->ic", events - expected, integrands)
        return own_terms + (censorings - is_followed * censoring_hazards) @ effects

    shares = np.einsum("i,it,itj,itk->ijk", weights, expected, deviations, deviations)
    changes = weights[:, None] * integrate(deviations) @ np.linalg.inv(shares.sum(axis=0))
    is_included = times[:, None] <= PREDICT["times"]
    baseline = hazards @ is_included
    gradients = (is_included.T * hazards) @ ([0.5, 1] - means)
    baseline_changes = integrate(np.ones((len(z), 1, 1)) * is_included / totals[:, None])
    hazard_changes = (weights[:, None] * baseline_changes + changes @ gradients.T) / baseline
    gradient = np.einsum("i,it,itj->j", weights, events, deviations)
    return gradient, shares, changes, np.log(baseline) + coefficients @ [0.5, 1], hazard_changes


@pytest.mark.parametrize("decimals", [1, 8])
@pytest.mark.parametrize(
    "options", [{}, {"cluster": "ward"}, {"cluster": "ward", "sampling_weights": "weight"}]
)
def test_fine_gray_matches_direct_sums(decimals, options):
    data = make_data(90, decimals)
    weights = data["weight"] if "sampling_weights" in options else np.ones(90)
    membership = np.eye(90)[data[options.get("cluster", "patient")]].T
    unit_count = membership.any(axis=1).sum()

    result = run_model(data, covariance="sandwich", predict=PREDICT, **options)
    corrected_result = run_model(data, covariance="corrected_sandwich", **options)

    gradient, shares, changes, log_hazards, hazard_changes = compute_direct_sums(
        data, get_field(result, "estimate"), weights
    )
    np.testing.assert_allclose(gradient, 0, atol=1e-5)
    unit_changes, information = membership @ changes, shares.sum(axis=0)
    np.testing.assert_allclose(get_field(result, "std_error"), np.linalg.norm(unit_changes, axis=0))
    margins = NORMAL_QUANTILE * np.linalg.norm(membership @ hazard_changes, axis=0)
    expected_limits = -np.expm1(-np.exp(log_hazards + np.outer([0, -1, 1], margins)))
    np.testing.assert_allclose(get_limits(result), expected_limits)
    corrected_changes = np.linalg.solve(
        information - np.tensordot(membership, shares, 1), (unit_changes @ information)[..., None]
    )[..., 0]
    np.testing.assert_allclose(
        get_field(corrected_result, "std_error") ** 2,
        (1 - 1 / unit_count) * (corrected_changes**2).sum(axis=0),
    )


@pytest.mark.parametrize("model", MODELS)
def test_weights_equal_repeated_rows(model):
    data = make_data(60, 1)
    options = {"predict": PREDICT, "diagnostics": {}, "inference": "empirical_likelihood"}

    weighted = run_model(data, model, weights="count", **options)
    repeated = run_model(select_rows(data, np.arange(60).repeat(data["count"])), model, **options)

    for name in ("estimate", "std_error", "p_value"):
        np.testing.assert_allclose(get_field(weighted, name), get_field(repeated, name), rtol=1e-6)
    np.testing.assert_allclose(get_limits(weighted), get_limits(repeated), rtol=1e-6)
    np.testing.assert_allclose(
        np.repeat(weighted["diagnostics"]["cases"]["dfbeta"], data["count"], axis=0),
        repeated["diagnostics"]["cases"]["dfbeta"],
        atol=2e-6,
    )


@pytest.mark.parametrize(
    ("row_count", "decimals", "options", "unit_column"),
    [
        (25, 8, {}, "patient"),
        (3_000, 8, {}, "patient"),
        (3_000, 1, {}, "patient"),
        (1_500, 2, {"subject": "patient"}, "patient"),
        (60, 1, {"sampling_weights": "weight"}, "patient"),
        (100, 1, {"cluster": "ward"}, "ward"),
    ],
)
def test_fine_gray_deletion_equals_refits(row_count, decimals, options, unit_column):
    data = make_data(row_count, decimals)

    result = run_model(data, diagnostics={}, **options)

    diagnostics, tolerance = result["diagnostics"], 1e-5 * get_field(result, "robust_std_error")
    units = diagnostics["cases"] or diagnostics["subjects"] or diagnostics["clusters"]
    labels = list(dict.fromkeys(data[unit_column]))
    # The first and last rows in time, and an even spread of the others.
    rows = np.argsort(data["time"])[np.linspace(0, row_count - 1, 15).astype(int)]
    for label in data[unit_column][rows]:
        refit = run_model(select_rows(data, data[unit_column] != label), **options)
        change = get_field(result, "estimate") - get_field(refit, "estimate")
        assert (np.abs(units["dfbeta"][labels.index(label)] - change) < tolerance).all()


@pytest.mark.parametrize(
    ("model", "cox_options"),
    [("fine_gray", {"ties": "breslow", "covariance": "sandwich"}), ("cause_specific_cox", {})],
)
def test_without_competing_events_the_model_is_cox(model, cox_options):
    data = make_data(80, 1)
    data["status"] %= 2
    outcome = {"time": "time", "event": "status"}

    result = run_model(data, model, predict=PREDICT)
    cox = run_model(data, "cox", outcome=outcome, predict=PREDICT, **cox_options)

    assert result["log_likelihood"] == pytest.approx(cox["log_likelihood"])
    np.testing.assert_allclose(get_field(result, "std_error"), get_field(cox, "std_error"))
    (prediction,) = cox["predictions"]
    expected = 1 - np.array([prediction[name] for name in ("survival", "upper", "lower")], float)
    is_known = np.isfinite(expected)  # Cox's predictions have no limits under the sandwich
    np.testing.assert_allclose(get_limits(result)[is_known], expected[is_known])


def test_cause_specific_fits_are_cox_fits_and_the_states_sum_to_one():
    data = make_data(150, 1)
    data |= {"entry": data["time"] * data["weight"] / 6, "site": data["ward"] % 2}
    predict = PREDICT | {"rows": [{"x": 0.5, "arm": 1, "site": 1}]}
    options = {"strata": "site", "cluster": "ward", "predict": predict}
    results, cox_results = [], []
    for code, other_code in ([1], [2]), ([2], [1]):
        codes = CODES | {"event_values": code, "competing_values": other_code}
        outcome = {"time": "time", "entry": "entry", "event": codes}
        results.append(run_model(data, "cause_specific_cox", outcome=outcome, **options))
        codes |= {"competing_values": None, "censored_values": [0, *other_code]}
        cox_results.append(run_model(data, "cox", outcome=outcome, **options))

    for records, cox in zip(["coefficients", "competing_coefficients"], cox_results, strict=True):
        for name in ("estimate", "std_error", "p_value"):
            np.testing.assert_allclose(get_field(results[0], name, records), get_field(cox, name))
    survival = np.prod([cox["predictions"][0]["survival"] for cox in cox_results], axis=0)
    np.testing.assert_allclose(survival + sum(get_limits(result)[0] for result in results), 1)
    assert results[0]["incidence_predictions"][0]["reason"] == "not_available"


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("time", "estimate", "reason"), [(0, 0, "no_events"), (99, None, "past_follow_up")]
)
def test_prediction_outside_the_events_has_no_limits(model, time, estimate, reason):
    result = run_model(make_data(40), model, predict=PREDICT | {"times": [time]})

    (prediction,) = result["incidence_predictions"]
    assert (prediction["estimate"], prediction["reason"]) == ([estimate], reason)
    assert prediction["lower"] == prediction["upper"] == [None]


@pytest.mark.parametrize("calibration", ["f", "chi_square"])
def test_fine_gray_wald_reference_follows_the_calibration(calibration):
    data = make_data(40)
    reference = stats.t((data["status"] == 1).sum() - 2) if calibration == "f" else stats.norm

    result = run_model(data, calibration=calibration)

    z_scores = np.abs(get_field(result, "estimate") / get_field(result, "std_error"))
    np.testing.assert_allclose(get_field(result, "p_value"), 2 * reference.sf(z_scores))


def test_infinite_competing_fit_leaves_no_prediction():
    data = make_data(80)
    data["status"][(data["status"] == 2) & (data["arm"] == 0)] = 0

    result = run_model(data, "cause_specific_cox", predict=PREDICT)

    assert result["converged"]
    assert result["competing_coefficients"][1]["reason"] == "infinite"
    assert np.isnan(get_limits(result)).all()
    assert result["incidence_predictions"][0]["reason"] == "not_available"
    assert "no incidence is predicted" in " ".join(present_result(*load_result(result)).findings)


def test_fine_gray_survives_an_outlier_whose_risk_overflows():
    data = make_data(80)
    outlier = np.argmin(data["time"])
    data["status"][outlier], data["x"][outlier] = 1, 1e4

    result = run_model(data, diagnostics={})
    refit = run_model(select_rows(data, data["patient"] != outlier))

    assert get_field(result, "estimate")[0] * 1e4 > 1_000
    np.testing.assert_allclose(get_field(result, "estimate"), get_field(refit, "estimate"), 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "cox"}, "cause_specific_cox.*fine_gray"),
        ({"outcome": {"time": "time", "event": "arm"}}, "needs outcome.event.competing_values"),
        ({"outcome": OUTCOME | {"entry": "x"}}, "support entry"),
        ({"strata": "ward", "goodness_of_fit": {}}, "strata, goodness_of_fit"),
        ({"inference": "likelihood_ratio"}, "likelihood_ratio"),
        ({"covariance": "model_based"}, "model_based"),
        ({"subject": "ward"}, "overlap"),
        ({"where": {"status": [0, 2]}}, "no events of interest"),
    ],
)
def test_unsupported_request_is_refused_by_name(options, message):
    with pytest.raises(Refusal, match=message):
        run_model(make_data(40), **options)


@pytest.mark.parametrize(
    ("model", "question", "table_names"),
    [
        ("fine_gray", "the share of patients", {"incidence_predictions", "cases"}),
        ("cause_specific_cox", "the rate of", {"incidence_predictions", "competing_coefficients"}),
    ],
)
def test_report_states_the_question_and_shows_no_survival(model, question, table_names):
    result = run_model(make_data(60), model, predict=PREDICT, diagnostics={})

    presentation = present_result(*load_result(result))

    assert question in presentation.findings[0]
    assert table_names <= {table.name for table in presentation.tables}
    titles = [item.title for item in (*presentation.tables, *presentation.plots)]
    assert not any("survival" in title.lower() for title in titles)
