"""The robust model against a linear program, its estimating equations and plain algebra."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.interpolate import BSpline

import elengine
from tests.engine.solvers.test_quantile import solve_quantile_linear_program
from tests.support.longitudinal_data import COMMON_FIELDS, make_cohort
from tests.support.regression_data import get_coefficient_values

ROBUST_MODEL_SPEC = COMMON_FIELDS | {"kind": "robust_longitudinal_model"}
LOSSES = [{"type": "least_squares"}, {"type": "huber"}, {"type": "quantile", "probability": 0.3}]


def build_design_matrix(table, interior_knot_count, degree=3):
    knots = np.quantile(table["t"].unique(), np.linspace(0, 1, interior_knot_count + 2))
    spline_basis = BSpline.design_matrix(
        table["t"], np.pad(knots, degree, "edge"), degree
    ).toarray()
    return np.hstack([table[["x", "z"]] - table[["x", "z"]].mean(), spline_basis])


def sum_by_subject(table, row_values):
    return pd.DataFrame(row_values).groupby(table["id"].to_numpy()).sum().to_numpy()


@pytest.mark.parametrize(("degree", "probability"), [(1, 0.5), (2, 0.1), (3, 0.75)])
def test_quantile_knot_search_matches_linear_programs(degree, probability):
    table = make_cohort(degree, subject_count=40).assign(
        y=lambda table: table["y"].round(degree - 1)
    )
    loss, row_count = {"type": "quantile", "probability": probability}, len(table)
    spec = ROBUST_MODEL_SPEC | {"loss": loss, "degree": degree, "max_interior_knots": 5}
    min_losses = np.array(
        [
            solve_quantile_linear_program(
                design_matrix, table["y"].to_numpy(), probability, np.ones(row_count)
            )
            for design_matrix in (
                build_design_matrix(table, knot_count, degree) for knot_count in range(6)
            )
        ]
    )
    criteria = np.log(min_losses / row_count) + (np.arange(6) + degree + 3) * np.log(row_count) / (
        2 * row_count
    )

    result = elengine.analyze(table, spec)

    assert_allclose(result["knot_search"]["criterion"], criteria, atol=1e-9)
    assert result["interior_knots"] == criteria.argmin()
    assert_allclose(result["objective"], min_losses[criteria.argmin()], 1e-9)


def test_least_squares_matches_clustered_sandwich_and_owen_statistic():
    table = make_cohort(4, subject_count=30)
    design_matrix = build_design_matrix(table, 2)
    estimates = np.linalg.lstsq(design_matrix, table["y"])[0]
    residuals = table["y"].to_numpy() - design_matrix @ estimates
    influences = sum_by_subject(table, np.linalg.pinv(design_matrix).T * residuals[:, None])
    standard_errors = np.sqrt((influences**2).sum(axis=0) * 30 / 29)[:2]
    spec = ROBUST_MODEL_SPEC | {
        "loss": LOSSES[0],
        "interior_knots": 2,
        "empirical_likelihood": True,
        "covariance": "sandwich",
    }

    result = elengine.analyze(table, spec)

    assert_allclose(get_coefficient_values(result, "estimate"), estimates[:2])
    assert_allclose(get_coefficient_values(result, "std_error"), standard_errors)
    assert_allclose(
        get_coefficient_values(result, "p_value"),
        2 * stats.t.sf(abs(estimates[:2]) / standard_errors, 29),
    )
    other_columns = design_matrix[:, 1:]
    residualized_covariate = (
        design_matrix[:, 0] - other_columns @ np.linalg.lstsq(other_columns, design_matrix[:, 0])[0]
    )
    for limit in result["coefficients"][0]["empirical_likelihood"]["interval"].values():
        subject_scores = sum_by_subject(
            table,
            residualized_covariate * (residuals - (limit - estimates[0]) * residualized_covariate),
        )[:, 0]
        assert compute_owen_statistic(subject_scores) == pytest.approx(stats.f.ppf(0.95, 1, 29))


def compute_owen_statistic(subject_scores):
    bounds = -0.999 / subject_scores.max(), -0.999 / subject_scores.min()
    multiplier = optimize.brentq(
        lambda candidate: (subject_scores / (1 + candidate * subject_scores)).sum(), *bounds
    )
    return 2 * np.log1p(multiplier * subject_scores).sum()


@pytest.mark.parametrize("threshold", [0.2, 1.345, 4])
@pytest.mark.parametrize("outlier", [0, 1e15])
def test_huber_fit_solves_estimating_equations_with_extreme_outlier(threshold, outlier):
    table = make_cohort(5, subject_count=30)
    table.loc[0, "y"] += outlier
    loss = {"type": "huber", "threshold": threshold}
    spec = ROBUST_MODEL_SPEC | {"loss": loss, "interior_knots": 3, "curve_at": table["t"].tolist()}
    design_matrix = build_design_matrix(table, 3)
    truncated_second_moment = stats.norm.expect(np.square, lb=-threshold, ub=threshold)
    expected = truncated_second_moment + 2 * threshold**2 * stats.norm.sf(threshold)

    result = elengine.analyze(table, spec)

    fitted = (
        design_matrix[:, :2] @ get_coefficient_values(result, "estimate")
        + result["curve"]["estimate"]
    )
    scores = np.clip((table["y"] - fitted) / result["scale"], -threshold, threshold)
    assert_allclose(scores @ design_matrix, 0, atol=1e-8)
    assert scores @ scores == pytest.approx((len(table) - 9) * expected, rel=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("time_unit", "value_unit"), [(1e-9, 1e20), (86_400, 1e-20)])
def test_fit_is_row_order_invariant_and_scale_equivariant(loss, time_unit, value_unit):
    table, spec = make_cohort(6, subject_count=40), ROBUST_MODEL_SPEC | {"loss": loss}
    transformed_table = table[::-1].assign(
        t=(table["t"] + 100) * time_unit, y=table["y"] * value_unit
    )

    baseline, transformed = elengine.analyze(table, spec), elengine.analyze(transformed_table, spec)

    for field in ("estimate", "std_error"):
        assert_allclose(
            get_coefficient_values(transformed, field),
            get_coefficient_values(baseline, field) * value_unit,
        )
        assert_allclose(
            transformed["curve"][field], np.array(baseline["curve"][field]) * value_unit
        )


@pytest.mark.parametrize(("loss", "factor"), [("median", 0.5), ("huber", 1.345)])
def test_mostly_tied_values_give_estimates_without_standard_errors(loss, factor):
    table = make_cohort(7, subject_count=40).assign(
        y=lambda table: 3.0 + 2 * (table.index % 20 == 0)
    )

    result = elengine.analyze(
        table, ROBUST_MODEL_SPEC | {"loss": {"type": loss}, "interior_knots": 0}
    )

    assert_allclose(result["curve"]["estimate"], 3)
    assert_allclose(result["objective"], factor * (table["y"] - 3).sum())
    assert set(result["curve"]["lower"]) == {None}
    assert {(item["std_error"], item["reason"]) for item in result["coefficients"]} == {
        (None, "not_available")
    }


def test_knot_search_skips_counts_with_too_few_distinct_times():
    table = make_cohort(8, subject_count=40).assign(t=lambda table: table.index % 6)

    assert elengine.analyze(table, ROBUST_MODEL_SPEC)["knot_search"]["interior_knots"] == [0, 1, 2]


@pytest.mark.parametrize(
    ("fields", "code", "message_pattern"),
    [
        ({"curve_at": [0, 99]}, "invalid_specification", "after the last visit"),
        ({"empirical_likelihood": True}, "invalid_specification", "least_squares or huber"),
        ({"interior_knots": 60}, "not_estimable", "64 distinct times"),
        ({"covariates": "x + I(t^2)"}, "not_estimable", "covariates that follow time"),
    ],
)
def test_refusal_has_expected_code_and_message(fields, code, message_pattern):
    with pytest.raises(elengine.Refusal, match=message_pattern) as refusal:
        elengine.analyze(make_cohort(9), ROBUST_MODEL_SPEC | fields)

    assert refusal.value.code == code
