"""Term tests and spline curves of the accelerated failure time and longitudinal models."""

import numpy as np
import pandas as pd
import pytest

from elengine import analyze
from elengine.pipeline import load_result, present_result

ROW_COUNT = 241
VISITS = {"outcome": {"value": "value"}, "time": "week", "subject": "patient"}
AFT = {"kind": "aft_model", "outcome": {"time": "time", "event": "event"}, "method": "quantile"}
LONGITUDINAL_MODELS = [
    VISITS | {"kind": "longitudinal_model"},
    VISITS | {"kind": "robust_longitudinal_model", "loss": {"type": "huber"}},
]


def make_table():
    generator = np.random.default_rng(3)
    patient = np.arange(ROW_COUNT) // 4
    value = generator.normal(size=ROW_COUNT) + generator.normal(size=ROW_COUNT)[patient] / 2
    columns = {
        "patient": patient,
        "week": np.arange(ROW_COUNT) % 4,
        "arm": generator.choice(["a", "b", "c"], ROW_COUNT),
        "age": generator.uniform(40, 80, ROW_COUNT),
        "value": value,
        "time": np.exp(value.clip(max=0.8)),
        "event": value < 0.8,
    }
    return pd.DataFrame(columns)


DATA = make_table()


@pytest.mark.parametrize("spec", LONGITUDINAL_MODELS, ids=lambda spec: spec["kind"])
def test_term_statistic_matches_covariance_implied_by_two_reference_levels(spec):
    result = analyze(DATA, spec | {"covariates": "arm + age"})
    recoded = analyze(DATA, spec | {"covariates": "C(arm, contr.treatment('b')) + age"})
    first, second, age = result["coefficients"][-3:]
    variances = np.square([first["std_error"], second["std_error"]])
    difference_variance = recoded["coefficients"][-2]["std_error"] ** 2
    covariance = np.diag(variances) + (1 - np.eye(2)) * (variances.sum() - difference_variance) / 2
    estimates = np.array([first["estimate"], second["estimate"]])

    arm_test, age_test = result["term_tests"]

    assert (arm_test["term"], arm_test["df"]) == ("arm", 2)

    expected_statistic = estimates @ np.linalg.solve(covariance, estimates)
    assert arm_test["statistic"] == pytest.approx(expected_statistic, rel=1e-5)
    assert age_test["p_value"] == pytest.approx(age["p_value"])


@pytest.mark.parametrize("spec", [*LONGITUDINAL_MODELS, AFT], ids=lambda spec: spec["kind"])
def test_curve_of_linear_spline_scales_its_coefficient(spec):
    result = analyze(DATA, spec | {"covariates": "ns(age, df=1)"})
    (curve,), coefficient = result["spline_curves"], result["coefficients"][-1]

    assert curve["upper"][-1] / curve["estimate"][-1] == pytest.approx(
        coefficient["interval"]["upper"] / coefficient["estimate"]
    )
    assert result["term_tests"][0]["p_value"] == pytest.approx(coefficient["p_value"])
    plots = present_result(*load_result(result)).plots
    assert f"Effect of {curve['term']}" in [plot.title for plot in plots]


def test_aft_model_without_covariance_has_no_term_results():
    result = analyze(DATA, AFT | {"covariates": "arm", "method": "gehan", "intervals": False})

    assert result["term_tests"] == result["spline_curves"] == []
