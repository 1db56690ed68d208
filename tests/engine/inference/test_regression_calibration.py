"""Small-sample defaults of the regression kinds, against dense calculations."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from elengine import pipeline
from tests.support.regression_data import (
    fit_estimating_equations,
    fit_transformation_model,
    get_coefficient_values,
    get_confidence_limits,
    make_glm_table,
    make_survival_table,
)


def get_method_text(result):
    return " ".join(pipeline.present_result(*pipeline.load_result(result)).method)


def test_default_linear_errors_are_hc3_with_effective_df():
    table = make_glm_table(30, "gaussian")
    design = sm.add_constant(table[["x", "u"]]).to_numpy()
    expected = sm.OLS(table.y.to_numpy(), design).fit(cov_type="HC3")
    terms = np.linalg.pinv(design) ** 2
    expected_dfs = np.minimum(27, terms.sum(axis=1) ** 2 / (terms**2).sum(axis=1))

    result = fit_estimating_equations(table, covariates="x + u", null={"x": 0, "u": 0})

    assert get_coefficient_values(result, "std_error") == pytest.approx(expected.bse)
    assert get_coefficient_values(result, "df") == pytest.approx(expected_dfs)
    assert get_confidence_limits(result)[:, 1] == pytest.approx(
        expected.params + stats.t.ppf(0.975, expected_dfs) * expected.bse
    )
    statistic = expected.wald_test(np.eye(3)[1:], scalar=True).statistic
    assert result["tests"]["wald"]["p_value"] == pytest.approx(
        stats.f.sf(statistic / 2, 2, expected_dfs[1:].min())
    )


def test_instrumented_errors_use_leverages_of_projected_design():
    table = make_glm_table(60, "poisson")
    design, instruments = (sm.add_constant(table[[name]]).to_numpy() for name in "xu")

    result = fit_estimating_equations(table, family="poisson", instruments="u")

    means = np.exp(design @ get_coefficient_values(result))[:, None]
    changes = np.linalg.solve(
        instruments.T @ (means * design), (instruments * (table[["y"]].to_numpy() - means)).T
    )
    basis = np.linalg.qr(np.sqrt(means) * instruments)[0]
    assert get_coefficient_values(result, "std_error") == pytest.approx(
        np.linalg.norm(changes / (1 - (basis**2).sum(axis=1)), axis=1)
    )


def test_corrected_empirical_likelihood_is_scaled_by_variance_ratio():
    table = make_glm_table(40, "binomial")
    options = {"family": "binomial", "inference": "empirical_likelihood"}

    corrected, textbook = (
        fit_estimating_equations(table, **options, covariance=covariance)["coefficients"][1]
        for covariance in ("corrected_sandwich", "sandwich")
    )

    assert corrected["statistic"] == pytest.approx(
        textbook["statistic"] * (textbook["std_error"] / corrected["std_error"]) ** 2
    )
    at_limit = fit_estimating_equations(
        table, **options, null={"x": corrected["interval"]["upper"]}
    )
    assert at_limit["tests"]["empirical_likelihood"]["p_value"] == pytest.approx(0.05, rel=1e-5)


@pytest.mark.parametrize("model", ["cox", "proportional_odds"])
def test_f_calibration_uses_leverages_of_scores(model):
    table = make_survival_table(40)
    options = {"model": model, "inference": "empirical_likelihood"}
    textbook = fit_transformation_model(
        table, **options, calibration="chi_square", diagnostics={"deletion": "one_step"}
    )
    basis = np.linalg.qr(textbook["diagnostics"]["cases"]["dfbeta"])[0]
    expected_df = 8 / (3 * ((basis**2).sum(axis=1) ** 2).sum())

    result = fit_transformation_model(table, **options)

    assert result["calibration"] == {"type": "f", "df": pytest.approx(expected_df)}
    assert textbook["calibration"] == {"type": "chi_square", "df": None}
    assert get_coefficient_values(result, "p_value") == pytest.approx(
        stats.f.sf(get_coefficient_values(textbook, "statistic"), 1, expected_df)
    )
    at_limit = fit_transformation_model(
        table, **options, null={"x": get_confidence_limits(result)[0, 0]}
    )
    assert at_limit["tests"]["empirical_likelihood"]["p_value"] == pytest.approx(0.05, rel=1e-5)


def test_result_without_method_fields_is_described_as_textbook():
    equations = fit_estimating_equations(make_glm_table(40, "gaussian"))
    cox = fit_transformation_model(make_survival_table(40), inference="empirical_likelihood")
    assert "corrected for leverage" in get_method_text(equations)
    assert "the F distribution" in get_method_text(cox)

    for result, field in ((equations, "covariance"), (cox, "calibration")):
        del result[field], result["provenance"]["analysis"][field]

    assert "come from the sandwich variance." in get_method_text(equations)
    assert "the χ² distribution" in get_method_text(cox)
