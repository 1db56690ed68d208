"""Accelerated failure time regression, against linear programs, definitions and invariances."""

import math

import numpy as np
import pytest
from scipy import optimize, sparse

import elengine
from elengine import pipeline
from elengine.analyses.aft_model.run import build_model
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table
from elengine.core.progress import Progress
from elengine.registry import KINDS
from tests.support.aft_samples import AFT_METHODS, make_aft_data, make_aft_spec, make_edge_case_job

CRITICAL_VALUE = 3.841458820694124
METHOD_OPTIONS = [(method, {}) for method in AFT_METHODS] + [
    ("quantile", {"probability": 0.3}),
    ("buckley_james", {"score_form": "redistributed"}),
]


def fit_aft(data, method, **options):
    """Fit with the textbook calibration; test_aft_calibration.py covers the default."""
    return elengine.analyze(data, make_aft_spec(data, method, calibration="chi_square", **options))


def get_estimates(result):
    return np.array([coefficient["estimate"] for coefficient in result["coefficients"]])


def get_confidence_limits(result):
    return np.array(
        [list(coefficient["interval"].values()) for coefficient in result["coefficients"]]
    )


def build_design_matrix(data, method):
    x = np.column_stack([column for name, column in data.items() if name.startswith("x")])
    return x if method in ("gehan", "log_rank") else np.column_stack([np.ones(len(x)), x])


def get_warning_codes(result):
    return {warning["code"] for warning in result["warnings"]}


def compute_gehan_loss(residuals, event_weights):
    return event_weights @ np.maximum(residuals - residuals[:, None], 0).sum(axis=1)


def minimize_gehan_loss(x, y, event_weights):
    """Return the minimum Gehan loss, by a linear program with one slack variable per pair."""
    event_indices, row_indices = np.meshgrid(event_weights.nonzero()[0], np.arange(len(y)))
    event_indices, row_indices = event_indices.ravel(), row_indices.ravel()
    return optimize.linprog(
        np.concatenate([np.zeros(x.shape[1]), event_weights[event_indices]]),
        sparse.hstack([x[event_indices] - x[row_indices], -sparse.eye(len(event_indices))]),
        y[event_indices] - y[row_indices],
        bounds=[(None, None)] * x.shape[1] + [(0, None)] * len(event_indices),
    ).fun


def compute_kaplan_meier_masses(values, event):
    """Return each row's Kaplan–Meier mass, by Efron's redistribution to the right."""
    masses = np.full(len(values), 1 / len(values))
    for row in np.argsort(values):
        is_later = values > values[row]
        if not event[row] and is_later.any():
            masses[is_later] += masses[row] / is_later.sum()
            masses[row] = 0
    return masses


def compute_reference_statistic(data, method, null, probability=0.5, score_form="martingale"):
    """Compute W from the estimating equations over all pairs, maximised by unaccelerated EM."""
    x, size = build_design_matrix(data, method), len(data["time"])
    residuals = np.round(data["time"] - x @ null, 9)
    values = data["time"] if method in ("least_squares", "quantile") else residuals
    masses = compute_kaplan_meier_masses(values, data["event"])
    has_mass = masses > 0
    censoring_indicators = values[has_mass] > values[~has_mass, None]
    at_risk, is_later = (
        residuals >= residuals[has_mass, None],
        residuals > residuals[has_mass, None],
    )
    event_residuals, event_masses, at_risk_counts = (
        residuals[has_mass, None],
        masses[has_mass, None],
        at_risk.sum(1, keepdims=True),
    )
    z = (x[has_mass] - at_risk @ x / at_risk_counts) / (size * event_masses)
    tail_means = (is_later @ (masses * residuals) / np.maximum(is_later @ masses, 1e-300))[:, None]
    redistributed_covariates = censoring_indicators.T @ (
        x[~has_mass] / (censoring_indicators @ event_masses)
    )
    constraint_matrix = {
        "least_squares": x[has_mass] * event_residuals,
        "quantile": x[has_mass] * (probability - (event_residuals < 0)),
        "gehan": at_risk_counts * z,
        "log_rank": z,
        "martingale": np.hstack(
            [
                event_residuals,
                ((event_residuals - tail_means) * z * is_later.any(1)[:, None])[:, 1:],
            ]
        ),
        "redistributed": event_residuals
        * (x[has_mass] / event_masses + redistributed_covariates)
        / size,
    }[score_form if method == "buckley_james" else method]
    fitted_masses, multiplier = masses[has_mass], np.zeros(x.shape[1])
    for _ in range(300):
        expected_counts = 1 + fitted_masses * (
            censoring_indicators.T @ (1 / (censoring_indicators @ fitted_masses))
        )
        weighted_constraints = (
            constraint_matrix.T * expected_counts / (size + constraint_matrix @ multiplier) ** 2
        )
        multiplier += (
            np.linalg.solve(
                weighted_constraints @ constraint_matrix,
                weighted_constraints @ (size + constraint_matrix @ multiplier),
            )
            / 2
        )
        fitted_masses = expected_counts / (size + constraint_matrix @ multiplier)
    log_likelihoods = [
        np.log(probabilities).sum() + np.log(censoring_indicators @ probabilities).sum()
        for probabilities in (masses[has_mass], fitted_masses)
    ]
    return 2 * (log_likelihoods[0] - log_likelihoods[1])


@pytest.mark.parametrize("seed", range(40))
def test_gehan_matches_the_linear_program_over_all_pairs(seed):
    data = make_aft_data(seed, 15 + seed % 20, 1 + seed % 4, tied=seed % 5 > 0)
    x, y = build_design_matrix(data, "gehan"), np.log(data["time"])

    estimates = get_estimates(fit_aft(data, "gehan", intervals=False))

    min_loss = minimize_gehan_loss(x, y, data["event"])
    assert compute_gehan_loss(y - x @ estimates, data["event"]) == pytest.approx(
        min_loss, rel=1e-10
    )


def test_gehan_estimate_is_invariant_to_outlier_magnitude():
    data = make_aft_data(0)
    estimates = []
    for outlier in (1e3, 1e15):
        data["time"][0] = outlier
        estimates.append(get_estimates(fit_aft(data, "gehan", transform="none", intervals=False)))

    assert estimates[1] == pytest.approx(estimates[0], rel=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_log_rank_minimizes_gehan_loss_weighted_by_inverse_risk_set_size(seed):
    data = make_aft_data(seed, 40)
    x, y = build_design_matrix(data, "log_rank"), np.log(data["time"])

    result = fit_aft(data, "log_rank", intervals=False)

    residuals = y - x @ get_estimates(result)
    weights = data["event"] / (residuals >= residuals[:, None] - 1e-8).sum(axis=1)
    assert result["converged"]
    assert compute_gehan_loss(residuals, weights) == pytest.approx(
        minimize_gehan_loss(x, y, weights)
    )


def compute_log_rank_score(data, coefficients):
    x = build_design_matrix(data, "log_rank")
    residuals = np.log(data["time"]) - x @ coefficients
    is_at_risk = residuals >= residuals[:, None]
    return data["event"] @ (x - is_at_risk @ x / is_at_risk.sum(axis=1)[:, None])


def test_cycling_log_rank_iteration_ends_at_a_zero_crossing():
    data = make_aft_data(4)

    result = fit_aft(data, "log_rank", intervals=False)

    points = get_estimates(result) + np.random.default_rng(0).normal(scale=2e-5, size=(200, 2))
    scores = np.array([compute_log_rank_score(data, point) for point in points])
    _, distance = optimize.nnls(np.vstack([scores.T, np.ones(200)]), [0, 0, 1])
    assert result["converged"]
    assert distance < 1e-6


def compute_imputation_step(data, coefficients):
    x, y = build_design_matrix(data, "buckley_james"), np.log(data["time"])
    residuals = y - x @ coefficients
    masses = compute_kaplan_meier_masses(residuals, data["event"])
    mask = np.where(masses[:, None] > 0, np.eye(len(y)), residuals > residuals[:, None])
    return np.linalg.lstsq(x, mask @ (masses * residuals) / (mask @ masses))[0]


def test_buckley_james_is_a_root_or_a_zero_crossing():
    root_flags = set()
    for seed in range(12):
        data = make_aft_data(seed, 30)

        result = fit_aft(data, "buckley_james", intervals=False)

        estimates = get_estimates(result)
        offsets = np.random.default_rng(0).normal(scale=3e-5, size=(60, 3))
        steps = np.array([compute_imputation_step(data, estimates + offset) for offset in offsets])
        # The distance from zero to the convex hull of the nearby steps.
        _, distance = optimize.nnls(np.vstack([steps.T, np.ones(60)]), [0, 0, 0, 1])
        assert result["converged"]
        assert distance < 2e-5
        root_flags.add(np.abs(compute_imputation_step(data, estimates)).max() < 1e-8)
    assert root_flags == {True, False}


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(("method", "options"), METHOD_OPTIONS)
def test_statistic_matches_definition(method, options, tied):
    data = make_aft_data(3, tied=tied)
    # A censored maximum time, tied with an event, exercises the tail correction.
    data["time"][:2], data["event"][:2] = np.ceil(data["time"].max()) + 1, [0, 1]
    data["x0"][:2] = data["x1"][:2] = 0
    options = options | {"transform": "none", "intervals": False}
    null = np.round(get_estimates(fit_aft(data, method, **options)) + 0.2, 1)

    result = fit_aft(data, method, null=list(null), **options)

    del options["transform"], options["intervals"]
    expected = compute_reference_statistic(data, method, null, **options)
    assert result["test"]["statistic"] == pytest.approx(expected, rel=1e-7)


def test_intercept_only_interval_equals_one_sample_mean_interval():
    data = make_aft_data(1)
    outcome = {"time": "time", "event": "event"}
    spec = {"kind": "functional", "outcome": outcome, "parameters": [{"type": "mean"}]}
    data["event"][data["time"].argmax()] = 1
    mean = elengine.analyze(data, spec | {"calibration": "chi_square"})["parameters"][0]

    result = fit_aft(data, "least_squares", covariates="1", transform="none")

    assert get_confidence_limits(result)[0] == pytest.approx(
        list(mean["interval"].values()), rel=1e-7
    )


def test_least_squares_profile_statistic_equals_critical_value_at_limits():
    data = make_aft_data(2, covariate_count=1)
    result = fit_aft(data, "least_squares")

    def compute_profile_statistic(slope):
        def compute_joint_statistic(intercept):
            options = {"null": [intercept, slope], "intervals": False}
            return fit_aft(data, "least_squares", **options)["test"]["statistic"]

        return optimize.minimize_scalar(
            compute_joint_statistic, bounds=get_confidence_limits(result)[0] + [-0.1, 0.1]
        ).fun

    assert [
        compute_profile_statistic(limit) for limit in get_confidence_limits(result)[1]
    ] == pytest.approx([CRITICAL_VALUE] * 2, 1e-5)
    assert result["coefficients"][1]["statistic"] == pytest.approx(
        compute_profile_statistic(0.0), rel=1e-5
    )


@pytest.mark.parametrize("method", ["gehan", "log_rank", "buckley_james", "quantile"])
def test_confidence_limits_match_grid_search(method):
    data = make_aft_data(4, covariate_count=2 if method in ("gehan", "log_rank") else 1)
    spec = pipeline.parse_specification(make_aft_spec(data, method, calibration="chi_square"))
    model = build_model(KINDS["aft_model"].prepare_inputs(spec, Frame(to_table(data))))
    limits = get_confidence_limits(fit_aft(data, method))
    widths = np.diff(limits)
    axes = limits.mean(axis=1, keepdims=True) + widths * np.linspace(-0.6, 0.6, 41)
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)

    accepted_points = grid[[model.compute_statistic(point) <= CRITICAL_VALUE for point in grid]]

    grid_limits = np.column_stack([accepted_points.min(axis=0), accepted_points.max(axis=0)])
    assert (np.abs(grid_limits - limits) <= 0.05 * widths).all()


@pytest.mark.parametrize("method", AFT_METHODS)
def test_weights_equal_repeated_rows_in_any_order(method):
    data = make_aft_data(5, 40, covariate_count=1, tied=method == "least_squares")
    counts = np.random.default_rng(0).integers(0, 4, 40)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(40), counts))

    weighted = fit_aft(data | {"count": counts}, method, weights="count")
    repeated = fit_aft({name: column[rows] for name, column in data.items()}, method)

    assert weighted["coefficients"] == repeated["coefficients"]


@pytest.mark.parametrize("method", AFT_METHODS)
def test_slope_is_scale_equivariant_and_shift_invariant(method):
    data = make_aft_data(6, covariate_count=1)
    rescaled_data = data | {"time": data["time"] * 1e-9, "x0": data["x0"] * 1e12}

    baseline, scaled = (
        fit_aft(dataset, method, transform="none") for dataset in (data, rescaled_data)
    )
    shifted = fit_aft(data | {"x0": data["x0"] + 2000}, method, transform="none", intervals=False)

    assert get_estimates(shifted)[-1] == pytest.approx(get_estimates(baseline)[-1], rel=1e-6)
    assert get_estimates(scaled)[-1] * 1e21 == pytest.approx(get_estimates(baseline)[-1], rel=1e-6)
    assert get_confidence_limits(scaled)[-1] * 1e21 == pytest.approx(
        get_confidence_limits(baseline)[-1], rel=1e-6
    )


def test_time_ratios_are_reported_and_plotted():
    result = fit_aft(make_aft_data(7), "least_squares", null=[1.5, 0.3, -0.4])
    intercept, first_slope, _ = result["coefficients"]

    report = KINDS["aft_model"].present_result(*pipeline.load_result(result))

    assert intercept["ratio"] is None
    ratio = first_slope["ratio"]
    assert ratio["name"] == "time_ratio"
    assert ratio["estimate"] == pytest.approx(math.exp(first_slope["estimate"]))
    assert list(ratio["interval"].values()) == pytest.approx(
        np.exp(get_confidence_limits(result)[1])
    )
    assert report.findings[0].startswith(
        f"The time ratio for one unit more of x0 is {ratio['estimate']:.4g} (95%"
    )
    assert [table.name for table in report.tables] == ["coefficients", "tests", "adjusted_curve"]
    assert report.plots[0].estimates[0].value == ratio["estimate"]


def test_adjusted_curve_without_covariates_equals_kaplan_meier():
    data = {"time": [1, 2, 2, 3, 4, 4], "event": [1, 1, 0, 0, 1, 0]}

    curve = fit_aft(data, "least_squares", covariates="1")["adjusted_curve"]

    assert curve["time"] == pytest.approx([1, 2, 4])
    assert curve["survival"] == pytest.approx([5 / 6, 2 / 3, 1 / 3])


def test_exactly_fitted_level_makes_intervals_unavailable():
    data = make_aft_data(8, covariate_count=1)
    data["x1"], data["event"][0] = np.arange(60) == 0, 1

    result = fit_aft(data, "least_squares")

    assert {coefficient["reason"] for coefficient in result["coefficients"]} == {"not_available"}
    assert "rows_fitted_exactly" in get_warning_codes(result)


def test_heavily_tied_quantile_reports_empty_region_instead_of_zero_width_interval():
    data = {"time": [1, 2, 3], "event": [1, 1, 1], "count": [100, 800, 100]}

    result = fit_aft(data, "quantile", covariates="1", weights="count")

    assert result["coefficients"][0]["estimate"] == pytest.approx(math.log(2))
    assert result["coefficients"][0]["interval"] is None
    assert "empty_region" in get_warning_codes(result)


@pytest.mark.parametrize(
    ("method", "options", "expected"),
    [
        ("gehan", {}, set()),
        ("quantile", {}, {"heavy_censoring", "short_follow_up"}),
        ("buckley_james", {"score_form": "redistributed"}, {"redistributed_under_covers"}),
    ],
)
def test_censoring_warnings_depend_on_method(method, options, expected):
    data = make_aft_data(9, 200)
    data["event"] &= data["time"] < 5
    data["time"] = np.minimum(data["time"], 5)

    warning_codes = get_warning_codes(fit_aft(data, method, intervals=False, **options))

    assert expected <= warning_codes
    assert ("heavy_censoring" in warning_codes) == ("heavy_censoring" in expected)


@pytest.mark.parametrize(
    ("columns", "options", "code", "message_pattern"),
    [
        ({"time": np.arange(60.0)}, {}, "invalid_data", "no logarithm.*row 1\\)"),
        ({"x2": np.ones(60)}, {}, "invalid_data", "'x2' is constant"),
        ({}, {"covariates": "x0 + x1 + I(x0 - x1)"}, "invalid_data", "collinear"),
        ({"event": np.zeros(60)}, {}, "not_estimable", "no events"),
        ({"time": np.full(60, 7.0)}, {}, "not_estimable", "times are equal"),
        ({"x2": 1 - make_aft_data(0)["event"]}, {}, "not_estimable", "'x2' is constant among"),
        ({}, {"covariates": "1"}, "invalid_specification", "add a covariate"),
        ({}, {"null": [0, 0, 0]}, "invalid_specification", "each coefficient: x0, x1"),
        ({}, {"probability": 0.2}, "invalid_specification", "quantile"),
        ({}, {"score_form": "redistributed"}, "invalid_specification", "buckley_james"),
        ({}, {"outcome": {"lower": "x0", "upper": "x1"}}, "invalid_specification", "not lower"),
        (
            {},
            {"outcome": {"time": "time", "event": "event", "entry": "x0"}},
            "invalid_specification",
            "delayed entry",
        ),
    ],
)
def test_refusal_has_expected_code_and_message(columns, options, code, message_pattern):
    with pytest.raises(elengine.Refusal, match=message_pattern) as refusal:
        fit_aft(make_aft_data(0) | columns, "gehan", **options)

    assert refusal.value.code == code


def test_interval_search_above_size_limit_is_refused():
    data = make_aft_data(0, 4_000, covariate_count=1) | {
        "x1": [f"site {row % 150}" for row in range(4_000)]
    }

    with pytest.raises(elengine.Refusal, match='"intervals": false') as refusal:
        fit_aft(data, "gehan")

    assert refusal.value.code == "too_large"


@pytest.mark.parametrize("method", AFT_METHODS)
def test_progress_is_monotonic_and_approaches_one(method):
    data, fractions = make_aft_data(0), []

    pipeline.run_analysis(
        pipeline.parse_specification(make_aft_spec(data, method, calibration="chi_square")),
        Frame(to_table(data)),
        None,
        Progress(fractions.append),
    )

    assert (np.diff(fractions) > -1e-12).all()
    assert 0.75 < fractions[-1] <= 1


@pytest.mark.parametrize("method", AFT_METHODS)
def test_at_least_half_of_edge_case_tables_give_consistent_result(method):
    seeds = range(AFT_METHODS.index(method), 40, len(AFT_METHODS))
    refusal_codes, interval_count = [], 0
    for seed in seeds:
        try:
            result = elengine.analyze(*make_edge_case_job(seed))
        except elengine.Refusal as refusal:
            refusal_codes.append(refusal.code)
            continue
        assert KINDS["aft_model"].present_result(*pipeline.load_result(result)).findings
        for coefficient in result["coefficients"]:
            assert_coefficient_consistent(coefficient)
            interval_count += coefficient["reason"] != "not_available"

    assert set(refusal_codes) <= {"invalid_data", "not_estimable"}
    assert len(refusal_codes) <= len(seeds) / 2
    assert interval_count >= len(seeds) / 4


def assert_coefficient_consistent(coefficient):
    assert coefficient["estimate"] is not None
    if coefficient["interval"] is None:
        assert coefficient["reason"] in ("not_available", "past_follow_up")
        return
    lower, upper = coefficient["interval"].values()
    lower, upper = -math.inf if lower is None else lower, math.inf if upper is None else upper
    assert lower <= coefficient["estimate"] <= upper
    assert lower < upper
    assert (lower <= 0 <= upper) == (coefficient["p_value"] >= 0.05)
