"""Findings and limiting models, which the regression kinds share."""

import numpy as np
import pytest

import elengine
from elengine import pipeline
from elengine.presentation.terms import describe_term
from tests.support.regression_data import (
    fit_estimating_equations,
    fit_transformation_model,
    get_coefficient_values,
    get_confidence_limits,
    make_glm_table,
    make_survival_table,
)

SURVIVAL_OUTCOME = {"time": "t", "event": "d"}
KIND_FIELDS = [
    {"kind": "transformation_model", "outcome": SURVIVAL_OUTCOME},
    {"kind": "aft_model", "outcome": SURVIVAL_OUTCOME, "intervals": False},
    {"kind": "estimating_equations", "outcome": {"value": "t"}},
]


def get_findings(result):
    return pipeline.present_result(*pipeline.load_result(result)).findings


@pytest.mark.parametrize(
    ("name", "other_names", "expected_phrase"),
    [
        ("log(bili)", [], "one unit more of log(bili)"),
        ("C(sex)[T.2]", [], "sex: 2 against its reference level"),
        ("C(arm, contr.treatment('b'))[T.a]", [], "arm: a against b"),
        ("shift[T.08:00]", [], "shift: 08:00 against 00:00"),
        ("arm[T.b]:age", ["age"], "the interaction arm: b against its reference level × age"),
        ("age", ["shift[T.08:00]:age"], "one unit more of age, only where shift = 00:00,"),
        ("age", ["page:x", "scale:age"], "one unit more of age"),
        ("x:y", ["x:y:z"], "the interaction x × y, only where z = 0,"),
        ("g[T.(0,5]]", ["g[a]:x"], "g: (0,5] against its reference level, only where x = 0,"),
    ],
)
def test_coefficient_phrase_names_its_contrast(name, other_names, expected_phrase):
    assert describe_term(name, [name, *other_names], {"shift": "00:00"}) == expected_phrase


@pytest.mark.parametrize("fields", KIND_FIELDS, ids=lambda fields: fields["kind"])
def test_findings_name_reference_level_conditions_and_omitted_coefficients(fields):
    table = make_survival_table(120).assign(ward=list("abcde") * 24)

    text = " ".join(get_findings(elengine.analyze(table, fields | {"covariates": "x * ward"})))

    assert "one unit more of x, only where ward = a," in text
    assert "ward: b against a, only where x = 0," in text
    assert "the first 6 of 9 coefficients" in text


def test_goodness_of_fit_finding_excludes_proportional_hazards():
    result = fit_transformation_model(make_survival_table(60), goodness_of_fit={"resamples": 20})

    assert "does not test proportional hazards" in " ".join(get_findings(result))


@pytest.mark.parametrize("inference", ["wald", "empirical_likelihood"])
@pytest.mark.parametrize("empty_level", ["a", "c"])
@pytest.mark.parametrize("model", ["cox", "proportional_odds", "binomial", "poisson"])
def test_level_without_events_keeps_inference_of_limiting_model(model, empty_level, inference):
    wards = np.array(list("abc") * 40)
    options = {"covariates": "x + ward", "inference": inference, "null": {"x": 0.2}}
    if model in ("binomial", "poisson"):
        table, index = make_glm_table(120, model).assign(ward=wards), 1
        table["y"] *= wards != empty_level
        fit_model, options["family"] = fit_estimating_equations, model
    else:
        table, index = make_survival_table(120).assign(ward=wards), 0
        table["d"] &= wards != empty_level
        fit_model, options["model"] = fit_transformation_model, model

    result, expected = (fit_model(rows, **options) for rows in (table, table[wards != empty_level]))

    assert "ward[T.c]" in result["infinite_coefficients"]
    assert result["coefficients"][-1]["std_error"] is None
    for field in ("estimate", "std_error", "robust_std_error", "p_value"):
        assert get_coefficient_values(result, field)[index] == pytest.approx(
            get_coefficient_values(expected, field)[index], rel=1e-5
        )
    assert list(result["coefficients"][index]["interval"].values()) == pytest.approx(
        get_confidence_limits(expected)[index], rel=1e-5
    )
    assert result["tests"][inference]["p_value"] == pytest.approx(
        expected["tests"][inference]["p_value"], rel=1e-5
    )


@pytest.mark.parametrize("model", ["cox", "probit"])
def test_prediction_before_first_event_has_no_lower_limit(model):
    predict = {"times": [0, 1], "rows": [{"x": 0, "arm": 1}]}

    result = fit_transformation_model(make_survival_table(60), model=model, predict=predict)

    (curve,) = result["predictions"]
    assert [curve[field][0] for field in ("survival", "lower", "upper")] == [1, None, 1]
    assert 0 < curve["lower"][1] < curve["survival"][1]
    assert curve["reason"] == "no_events"
