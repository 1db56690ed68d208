"""The `estimating_equations` kind, tested through `elengine.analyze`."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize

import elengine
from elengine.solvers.dual import solve_dual
from tests.support.regression_data import (
    fit_estimating_equations,
    get_coefficient_values,
    get_confidence_limits,
    make_glm_table,
)

FAMILIES = {
    "gaussian": sm.families.Gaussian(),
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_fit_without_instruments_matches_glm_with_sandwich_variance(family):
    table = make_glm_table(80, family)
    glm_fit = sm.GLM(table.y, sm.add_constant(table.x), FAMILIES[family]).fit(
        cov_type="HC0", tol=1e-13
    )

    result = fit_estimating_equations(table, family=family, covariance="sandwich")

    assert get_coefficient_values(result) == pytest.approx(glm_fit.params.to_numpy())
    assert get_coefficient_values(result, "std_error") == pytest.approx(glm_fit.bse.to_numpy())
    assert result["dispersion"] == pytest.approx(glm_fit.pearson_chi2 / 78)


@pytest.mark.parametrize("family", FAMILIES)
def test_overidentified_estimate_and_test_match_direct_minimization(family):
    table = make_glm_table(120, family)
    instruments = sm.add_constant(table[["u", "v"]]).to_numpy()

    def compute_statistic(intercept, slope):
        residuals = table.y - FAMILIES[family].link.inverse(intercept + slope * table.x)
        return solve_dual(instruments * residuals.to_numpy()[:, None], np.ones(120)).statistic

    options = {"xatol": 1e-8, "fatol": 1e-12}
    optimum = optimize.minimize(
        lambda point: compute_statistic(*point), [0.5, 0.5], method="Nelder-Mead", options=options
    )
    null_optimum = optimize.minimize_scalar(
        lambda intercept: compute_statistic(intercept, 0.1), (0.3, 0.5)
    )
    result = fit_estimating_equations(
        table, family=family, instruments="u + v", null={"x": 0.1}, covariance="sandwich"
    )

    assert get_coefficient_values(result) == pytest.approx(optimum.x, abs=1e-6)
    assert result["overidentification"]["statistic"] == pytest.approx(optimum.fun)
    assert result["tests"]["empirical_likelihood"]["statistic"] == pytest.approx(
        null_optimum.fun - optimum.fun
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("instruments", [None, "u", "u + v"])
@pytest.mark.parametrize("row_count", [50, 1500])
def test_exact_deletion_equals_refits(family, instruments, row_count):
    table = make_glm_table(row_count, family, seed=2)
    options = {"family": family, "instruments": instruments, "weights": "count"}
    result = fit_estimating_equations(table, **options, diagnostics={})
    dfbeta = np.array(result["diagnostics"]["cases"]["dfbeta"])

    for row in [result["diagnostics"]["most_influential"][0]["row"] - 1, *range(5)]:
        refit = fit_estimating_equations(
            table.assign(count=table["count"] - (table.index == row)), **options
        )
        errors = (
            get_coefficient_values(result) - get_coefficient_values(refit) - dfbeta[row]
        ) / get_coefficient_values(result, "std_error")
        assert np.abs(errors).max() < 1e-5


def test_weights_equal_repeated_rows():
    table = make_glm_table(40, "poisson")
    options = {"family": "poisson", "instruments": "u + v", "inference": "empirical_likelihood"}

    weighted = fit_estimating_equations(table, weights="count", **options)
    repeated = fit_estimating_equations(table.loc[table.index.repeat(table["count"])], **options)

    assert get_confidence_limits(weighted) == pytest.approx(
        get_confidence_limits(repeated), rel=1e-5
    )
    assert weighted["dispersion"] == pytest.approx(repeated["dispersion"])


@pytest.mark.parametrize(("scale", "offset"), [(1e-40, 0), (1e40, 0), (1, 1e7)])
def test_slope_interval_is_scale_equivariant_and_shift_invariant(scale, offset):
    table, options = make_glm_table(60, "gaussian"), {"inference": "empirical_likelihood"}

    transformed = fit_estimating_equations(
        table.assign(y=scale * table.y + offset, x=table.x + offset), **options
    )

    assert get_confidence_limits(transformed)[1] / scale == pytest.approx(
        get_confidence_limits(fit_estimating_equations(table, **options))[1], rel=1e-5
    )


def test_two_point_mean_matches_closed_form_and_is_infeasible_outside_convex_hull():
    def run_mean_test(null_value):
        result = fit_estimating_equations(
            {"y": [0, 1]}, covariates="1", null={"Intercept": null_value}, covariance="sandwich"
        )
        return result["tests"]["empirical_likelihood"]

    assert run_mean_test(0.9)["statistic"] == pytest.approx(-2 * np.log(4 * 0.9 * 0.1))
    assert run_mean_test(0.99999)["statistic"] == pytest.approx(-2 * np.log(4 * 0.99999 * 1e-5))
    assert run_mean_test(1.5) == {
        "statistic": None,
        "df": 1,
        "p_value": 0,
        "denominator_df": None,
        "reason": None,
    }


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_all_zero_group_has_infinite_coefficient(family):
    table = make_glm_table(80, family).assign(arm=lambda frame: frame.u > 1)
    table["y"] *= ~table.arm

    result = fit_estimating_equations(table, family=family, covariates="x + arm")

    assert result["infinite_coefficients"] == ["arm"]
    assert get_coefficient_values(result)[:2] == pytest.approx(
        get_coefficient_values(fit_estimating_equations(table[~table.arm], family=family))
    )


def test_singleton_level_is_indispensable_and_has_no_empirical_likelihood():
    table = make_glm_table(200, "gaussian").assign(arm=lambda frame: frame.index == 7)

    result = fit_estimating_equations(table, covariates="x + arm", diagnostics={}, null={"x": 0})

    assert result["diagnostics"]["indispensable_rows"] == [8]
    assert result["tests"]["empirical_likelihood"]["p_value"] is None
    assert [warning["code"] for warning in result["warnings"]] == ["rows_fitted_exactly"]


def test_goodness_of_fit_detects_omitted_quadratic_term():
    table = make_glm_table(200, "gaussian")

    checks = fit_estimating_equations(table.assign(y=table.y + table.x**2), goodness_of_fit={})[
        "goodness_of_fit"
    ]

    assert [(check["against"], check["p_value"]) for check in checks] == [
        ("linear_predictor", 1 / 1001),
        ("x", 1 / 1001),
    ]


@pytest.mark.parametrize(
    ("options", "code", "message_pattern"),
    [
        ({"covariates": "x + u", "instruments": "v"}, "invalid_specification", "2 equations for 3"),
        ({"inference": "likelihood_ratio"}, "invalid_specification", "inference"),
        ({"family": "binomial"}, "invalid_data", "from 0 to 1"),
        ({"family": "poisson"}, "invalid_data", "negative"),
        ({"instruments": "u + I(2 * u)"}, "invalid_data", "collinear"),
        ({"outcome": {"value": "copy"}}, "not_estimable", "exactly"),
    ],
)
def test_refusal_has_expected_code_and_message(options, code, message_pattern):
    with pytest.raises(elengine.Refusal, match=message_pattern) as refusal:
        fit_estimating_equations(make_glm_table(30, "gaussian").eval("copy = x"), **options)

    assert refusal.value.code == code
