"""Requests that must be answered as written, or refused with the cause, in every kind."""

import numpy as np
import pandas as pd
import pytest

from elengine import Refusal, analyze
from elengine.pipeline import load_result, present_result

_rng = np.random.default_rng(0)
ROW_COUNT = 240
DATA = pd.DataFrame(
    {
        "t": _rng.exponential(10, ROW_COUNT),
        "d": (_rng.random(ROW_COUNT) < 0.7).astype(int),
        "y": _rng.normal(size=ROW_COUNT),
        "age": _rng.normal(60, 10, ROW_COUNT),
        "year": _rng.integers(2019, 2024, ROW_COUNT),
        "patient": np.arange(ROW_COUNT) // 4,
        "week": np.tile([0, 4, 8, 16], ROW_COUNT // 4),
        "arm": np.tile(np.repeat(["a", "b", "c"], 4), ROW_COUNT // 12),
        "site": np.repeat(["north", "south"], ROW_COUNT // 2),
    }
)
SURVIVAL = {"outcome": {"time": "t", "event": "d"}}
VISITS = {"outcome": {"value": "y"}, "time": "week", "subject": "patient"}
COX = SURVIVAL | {"kind": "transformation_model"}
CURVE = SURVIVAL | {"kind": "survival_curve"}
COMPARISON = SURVIVAL | {"kind": "comparison", "group": "arm", "parameter": {"type": "mean"}}
LONGITUDINAL_MODELS = [
    VISITS | {"kind": "longitudinal_model"},
    VISITS | {"kind": "robust_longitudinal_model", "degree": 2, "interior_knots": 0},
]
REGRESSIONS = [
    COX,
    COX | {"model": "proportional_odds"},
    SURVIVAL | {"kind": "aft_model", "method": "least_squares", "calibration": "chi_square"},
    {"kind": "estimating_equations", "outcome": {"value": "y"}},
    {"kind": "estimating_equations", "outcome": {"value": "d"}, "family": "binomial"},
    *LONGITUDINAL_MODELS,
]
parametrize_regressions = pytest.mark.parametrize(
    "spec", REGRESSIONS, ids=lambda spec: spec["kind"]
)


def get_refusal(data, spec):
    with pytest.raises(Refusal) as exc_info:
        analyze(data, spec)
    return exc_info.value


def get_presentation(result):
    return present_result(*load_result(result))


def get_coefficients(result, field="estimate"):
    return {coefficient["name"]: coefficient[field] for coefficient in result["coefficients"]}


@parametrize_regressions
def test_cubic_in_calendar_year_equals_cubic_in_centred_year(spec):
    spec = spec | {"covariates": "age + year + I(year^2) + I(year^3)"}

    raw, centred = analyze(DATA, spec), analyze(DATA.assign(year=DATA["year"] - 2021), spec)

    for field in ("estimate", "p_value"):
        for name in ("age", "I(year ^ 3)"):
            expected = get_coefficients(centred, field)[name]
            assert get_coefficients(raw, field)[name] == pytest.approx(expected, rel=1e-4)


@parametrize_regressions
def test_term_that_is_collinear_with_cubic_is_named(spec):
    formula = "year + I(year^2) + I(year^3) + I((year - 2021)^3) + age"

    refusal = get_refusal(DATA, spec | {"covariates": formula})

    assert [detail.column for detail in refusal.error_details] == ["I((year - 2021) ^ 3)"]


def test_term_that_is_constant_within_every_risk_set_is_named():
    entry = 1000 * (DATA["site"] == "south")
    data = DATA.assign(entry=entry, t=DATA["t"] + entry, later_age=DATA["age"] + entry)
    outcome = SURVIVAL["outcome"] | {"entry": "entry"}

    refusal = get_refusal(data, COX | {"outcome": outcome, "covariates": "age + site + later_age"})

    assert [detail.column for detail in refusal.error_details] == ["site[T.south]", "later_age"]
    assert "within every risk set" in refusal.message


@parametrize_regressions
def test_outcome_column_is_not_a_covariate(spec):
    column = next(iter(spec["outcome"].values()))

    refusal = get_refusal(DATA, spec | {"covariates": f"age + age:exp({column.upper()})"})

    assert refusal.code == "invalid_specification"
    assert f"'{column}' is part of the outcome" in refusal.message


@parametrize_regressions
def test_spline_term_equals_polynomial_with_same_span(spec):
    spline, polynomial = (
        get_coefficients(analyze(DATA, spec | {"covariates": f"site + {terms}"}))
        for terms in ("bs(age, df=2, degree=2)", "age + I(age^2)")
    )

    assert "bs(age, df=2, degree=2)[2]" in spline
    assert spline["site[T.south]"] == pytest.approx(polynomial["site[T.south]"], rel=1e-4)


@pytest.mark.parametrize(
    "spec",
    [*(spec | {"covariates": "arm"} for spec in REGRESSIONS), COMPARISON],
    ids=lambda spec: spec["kind"],
)
def test_subgroup_without_reference_level_is_not_estimable(spec):
    data = DATA[(DATA["site"] == "north") | (DATA["arm"] != "a")]

    north, south = analyze(data, spec | {"by": "site"})["subgroups"]

    assert north["error"] is None
    assert south["error"]["code"] == "not_estimable"
    assert "reference level of 'arm'" in south["error"]["detail"]


@pytest.mark.parametrize(
    "spec",
    [COMPARISON, SURVIVAL | {"kind": "functional", "parameters": [{"type": "mean"}]}],
    ids=lambda spec: spec["kind"],
)
@pytest.mark.parametrize("south_horizon", [5, 8])
def test_means_are_compared_across_subgroups_only_at_one_horizon(spec, south_horizon):
    horizons = np.where(DATA["site"] == "south", south_horizon, 5)
    data = DATA.assign(t=DATA["t"].clip(upper=horizons), d=DATA["d"] * (DATA["t"] < horizons))

    result = analyze(data, spec | {"by": "site"})

    titles = [plot.title for plot in get_presentation(result).plots]
    assert any(title.startswith("Across subgroups") for title in titles) == (south_horizon == 5)
    codes = [warning["code"] for warning in result["warnings"]]
    assert codes == ["unequal_horizons"] * (south_horizon != 5)


@pytest.mark.parametrize(
    "convert", [lambda cells: cells, lambda cells: cells.astype(str)], ids=["typed", "text"]
)
@pytest.mark.parametrize("column", ["t", "age"])
def test_pandas_duration_is_refused_with_conversion(column, convert):
    data = DATA.assign(**{column: convert(pd.to_timedelta(DATA[column], unit="D"))})

    refusal = get_refusal(data, COX | {"covariates": "age", "invalid_rows": "exclude"})

    assert f"df['{column}'].dt.total_seconds()" in refusal.message


def test_reference_level_under_by_comes_from_selected_rows():
    spec = COX | {"covariates": "arm", "by": "site", "where": {"arm": ["b", "c"]}}

    subgroups = analyze(DATA, spec)["subgroups"]

    assert [list(get_coefficients(entry["result"])) for entry in subgroups] == [["arm[T.c]"]] * 2


@pytest.mark.parametrize("spec", LONGITUDINAL_MODELS, ids=lambda spec: spec["kind"])
@pytest.mark.parametrize("formula", ["arm * week", "arm + arm:week", "arm * I(week + 0)"])
def test_arm_by_time_gives_slopes_against_reference_level(spec, formula):
    data = DATA.assign(b=1 * (DATA["arm"] == "b"), c=1 * (DATA["arm"] == "c"))
    expected = analyze(data, spec | {"covariates": "b + c + I(b * week) + I(c * week)"})

    actual = get_coefficients(analyze(data, spec | {"covariates": formula}))

    assert list(actual)[2].startswith("arm[T.b]:")
    assert list(actual.values()) == pytest.approx(list(get_coefficients(expected).values()))


@pytest.mark.parametrize("time_term", ["ns(week, df=2)", "C(week)", "(week + I(week^2))"])
def test_curve_takes_main_effect_of_flexible_time_term(time_term):
    result = analyze(DATA, LONGITUDINAL_MODELS[1] | {"covariates": f"site * {time_term}"})

    assert all(name.startswith("site[T.south]") for name in get_coefficients(result))


@pytest.mark.parametrize("invalid_rows", ["refuse", "exclude"])
@pytest.mark.parametrize(
    ("status", "fields"),
    [
        (DATA["d"] + 1, {}),
        (DATA["d"] + 1, {"by": "site"}),
        (1 + (DATA.index < 3), {}),  # too few deaths to exceed the fraction
        (1 + (DATA.index < 3), {"where": {"site": "south"}}),
        (DATA["d"].mask(DATA.index < 13, 9), {}),
        (DATA["d"].mask(DATA.index < 2, 9), {"weights": "count"}),
        (
            np.where(DATA.index < 3, "dead", "alive"),
            {
                "outcome": {
                    "time": "t",
                    "event": {
                        "column": "d",
                        "event_values": ["died"],
                        "censored_values": ["alive"],
                    },
                }
            },
        ),
    ],
)
def test_undeclared_event_coding_is_never_excluded(status, fields, invalid_rows):
    data = DATA.assign(d=status, count=np.where(DATA.index < 2, 50, 1))

    refusal = get_refusal(data, CURVE | fields | {"invalid_rows": invalid_rows})

    assert refusal.code == "invalid_data"
    assert "event_values" in refusal.message
    assert "invalid_rows" not in refusal.message


def test_undeclared_codes_in_five_percent_of_rows_can_be_excluded():
    data = DATA.assign(d=DATA["d"].mask(DATA.index < 12, 9))

    sample = analyze(data, CURVE | {"invalid_rows": "exclude"})["sample"]

    assert (sample["rows_used"], sample["events"]) == (ROW_COUNT - 12, DATA["d"][12:].sum())


def test_where_value_must_match_a_row_unless_absence_is_allowed():
    refusal = get_refusal(DATA, CURVE | {"where": {"arm": ["A", "bb"]}})
    allowed = analyze(
        DATA, CURVE | {"where": {"arm": {"values": ["A", "bb"], "allow_absent": True}}}
    )

    assert (refusal.code, len(refusal.error_details)) == ("invalid_specification", 1)
    assert "'bb'" in refusal.message
    assert allowed["sample"]["rows_used"] == ROW_COUNT / 3


@pytest.mark.parametrize("where", [{"week": 4}, {"week": "4"}, {"week": {"values": [4.0]}}])
def test_where_takes_single_value(where):
    result = analyze(DATA, CURVE | {"where": where})

    assert result["sample"]["rows_used"] == ROW_COUNT / 4
    assert "Most rows were excluded, 180 of 240" in get_presentation(result).findings[0]


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"kind": "cox"}, '"kind": "transformation_model"'),
        ({"parameter": {"type": "RMST", "horizon": 5}}, '"type": "restricted_mean"'),
        ({"parameter": {"type": "median"}}, '"type": "quantile", "probability": 0.5'),
        ({"confidence": 0.05}, "write 0.95"),
    ],
)
def test_common_mistake_gets_right_spelling(fields, advice):
    assert advice in get_refusal(DATA, COMPARISON | fields).message


def test_stored_result_with_low_confidence_still_loads():
    result = analyze(DATA, CURVE)
    result["provenance"]["analysis"]["confidence"] = 0.1

    assert load_result(result)[0].confidence == 0.1


@pytest.mark.parametrize(("fields", "noun"), [({}, "rows"), ({"id": "t"}, "subjects")])
def test_rows_are_called_subjects_only_with_an_id(fields, noun):
    findings = get_presentation(analyze(DATA, CURVE | fields)).findings

    assert f"of {ROW_COUNT} {noun}" in findings[0]


@pytest.mark.parametrize(
    "spec", [COX, REGRESSIONS[3], REGRESSIONS[4]], ids=lambda spec: spec["kind"]
)
@pytest.mark.parametrize("fields", [{}, {"cluster": "patient"}], ids=["rows", "clusters"])
def test_joint_tests_of_cubic_do_not_depend_on_centring(spec, fields):
    names = ["year", "I(year ^ 2)", "I(year ^ 3)"]
    spec = (
        spec | fields | {"covariates": " + ".join([*names, "age"]), "null": dict.fromkeys(names, 0)}
    )

    raw, centred = analyze(DATA, spec), analyze(DATA.assign(year=DATA["year"] - 2021), spec)

    assert raw["tests"]["wald"]["statistic"] > 0
    for name, expected in centred["tests"].items():
        if expected is not None:
            assert raw["tests"][name]["statistic"] == pytest.approx(expected["statistic"], rel=1e-4)


@pytest.mark.parametrize(
    "spec", [COX | {"covariates": "arm + age"}, COMPARISON], ids=lambda spec: spec["kind"]
)
def test_level_with_no_usable_row_is_not_the_reference_under_by(spec):
    data = DATA.assign(t=DATA["t"].where(DATA["arm"] != "a"))
    spec = spec | {"by": "site", "invalid_rows": "exclude"}
    expected = analyze(DATA, spec | {"where": {"arm": ["b", "c"]}})["subgroups"]

    actual = analyze(data, spec)["subgroups"]

    assert [entry["error"] for entry in actual] == [None, None]
    for entry, expected_entry in zip(actual, expected, strict=True):
        assert entry["result"] | {"sample": None} == expected_entry["result"] | {"sample": None}


@pytest.mark.parametrize("condition", [None, [None], {"values": ["a", None]}])
def test_null_in_where_gets_one_message(condition):
    with pytest.raises(Refusal, match="text, a number, true or false") as refusal:
        analyze(DATA, CURVE | {"where": {"arm": condition}})

    assert len(refusal.value.error_details) == 1


@pytest.mark.parametrize("invalid_rows", ["refuse", "exclude"])
def test_sampling_weights_given_as_counts_are_never_excluded(invalid_rows):
    data = DATA.assign(weight=np.where(DATA["d"] == 1, 1, 2.5))

    with pytest.raises(Refusal, match="sampling_weights") as refusal:
        analyze(data, CURVE | {"weights": "weight", "invalid_rows": invalid_rows})

    assert "invalid_rows" not in refusal.value.message
