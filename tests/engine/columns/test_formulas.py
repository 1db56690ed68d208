"""Formulas against formulaic's own matrices, and the evaluator against Python's arithmetic."""

import math
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix

from elengine.columns.design import center_columns, read_covariates, require_full_rank
from elengine.columns.expressions import compile_expression, compile_time_function
from elengine.columns.formulas import parse_formula
from elengine.columns.frame import Frame
from elengine.columns.references import resolve_required_columns
from elengine.columns.rows import Rows
from elengine.columns.tables import to_table
from elengine.contract.fields import Analysis, Formula
from elengine.core.errors import InvalidData, InvalidSpecification, Refusal, TooLarge
from elengine.core.limits import Limits

_rng = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "age": _rng.normal(60, 10, 40),
        "bili": _rng.gamma(2, 1, 40),
        "stage": _rng.choice([1, 2, 10], 40),
        "arm": _rng.choice(["new", "old", "both"], 40),
        "sex": _rng.choice(["f", "m"], 40),
        "dose (mg)": _rng.uniform(1, 5, 40),
    }
)


class FormulaAnalysis(Analysis):
    covariates: Formula


def build_design(formula, data=DATA, intercept=True):
    """Build the design of `formula` as a job does, loading only the referenced columns."""
    analysis = FormulaAnalysis(kind="any", covariates=formula)
    rows = Rows(
        Frame(to_table(data, resolve_required_columns(analysis, list(data), Limits()))), analysis
    )
    return read_covariates(rows, formula).build_design(rows.finalize_rows(), intercept)


@pytest.mark.parametrize(
    "formula",
    [
        "age + log(bili) + C(stage) + arm:sex",
        "sex+ age +arm",
        "arm * sex * age",
        "arm:sex - 1",
        "0 + arm + sex",
        "arm / age",
        "(age + bili + sex)**2",
        "age:arm + sex",
        "I(age**2) + np.sqrt(bili) + exp(-bili)",
        "{age / 10}",
        "`dose (mg)` + log(`dose (mg)`):sex",
        "C(arm, contr.treatment('old')) * sex",
        "C(stage, contr.treatment(base=10))",
    ],
)
def test_design_names_and_values_match_formulaic(formula):
    expected = model_matrix(formula, DATA)

    actual = build_design(formula)

    assert actual.names == list(expected.columns)
    np.testing.assert_allclose(actual.matrix, expected.to_numpy(float), rtol=1e-15)


@pytest.mark.parametrize(
    ("formula", "expected_name", "expected_value"),
    [
        ("I((a-1)^2)", "I((a - 1) ^ 2)", 4),
        ("I((-a)^2)", "I((-a) ^ 2)", 9),
        ("{a^(a-1)}", "a ^ (a - 1)", 9),
        ("I(`a`*abs(`class`))", "I(`a` * abs(`class`))", 15),
        ("{a + `a^b`}", "a + `a^b`", 10),
        ("sqrt(wt.loss)", "sqrt(wt.loss)", 4),
    ],
)
def test_r_style_powers_and_column_names_are_supported(formula, expected_name, expected_value):
    design = build_design(formula, {"a": [3], "class": [-5], "a^b": [7], "wt.loss": [16]}, False)

    assert (design.names, design.matrix.item()) == ([expected_name], expected_value)


def test_design_with_implicit_intercept_omits_reference_level():
    assert build_design("arm - 1", intercept=False).names == ["arm[T.new]", "arm[T.old]"]


def test_new_rows_are_encoded_with_same_columns():
    design = build_design("log(age) + C(arm, contr.treatment('old')) * sex")

    def encode_new_rows(data):
        return design.build_prediction_matrix(Rows(Frame(to_table(data)), Analysis(kind="any")))

    np.testing.assert_array_equal(encode_new_rows(DATA[3:5]), design.matrix[3:5])
    with pytest.raises(InvalidSpecification, match="no level 'other'"):
        encode_new_rows(DATA[:1].assign(arm="other"))


def test_missing_covariate_excludes_row_and_undefined_covariate_is_invalid():
    assert build_design("log(x)", {"x": [1, None, math.e]}).matrix[:, 1].tolist() == [0, 1]
    with pytest.raises(InvalidData, match=r"'log\(x\)' is undefined.*rows 2, 3"):
        build_design("log(x)", {"x": [1, -1, 0]})


def test_numeric_column_with_text_is_categorical_only_on_request():
    data = {"x": ["1.5", "<0.2", "2"]}

    with pytest.raises(InvalidData, match="row 2"):
        build_design("x", data)
    assert len(build_design("C(x)", data).names) == 3


def test_constant_and_collinear_columns_are_reported():
    design = build_design("age + I(2 * age + 1) + I(0 * age + 0.1) + bili", intercept=False)

    with pytest.raises(InvalidData) as exc_info:
        require_full_rank(design.names, center_columns(design.matrix, np.ones(len(DATA)))[0])

    assert [detail.column for detail in exc_info.value.error_details] == design.names[1:3]


def test_interaction_overflow_is_refused():
    with pytest.raises(InvalidData, match="'a:b' is beyond"):
        build_design("a:b", {"a": [1e60], "b": [1e60]})


def test_design_with_too_many_columns_is_refused():
    with pytest.raises(TooLarge, match="'id' has 300 levels"):
        build_design("id", {"id": [f"p{number}" for number in range(300)]})


@pytest.mark.parametrize(
    "formula",
    [
        *(
            "age ~ bili",
            "age +",
            "age | arm",
            "2 * age",
            "bs(age, knots=3)",
            "C(age + 1)",
            "log(age, 2)",
        ),
        *("I(age.real)", "I(age[0])", "print(age)", "I((lambda: age)())", "I('text')", "nothing"),
        "(age + bili)**18",
        "I(" + "-" * 500 + "age)",
        "I(" + "(" * 500 + "age" + ")" * 501,
        "age + " * 400 + "age",
    ],
    ids=lambda formula: formula[:20],
)
def test_unsupported_formula_is_refused(formula):
    with pytest.raises(InvalidSpecification):
        build_design(formula)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-t^2", -9),
        ("2^t^2", 512),
        ("1 < t <= 3", 1),
        ("(t > 1) + (t > 2)", 2),
        ("not t > 1 or t == 2", 0),
        ("min(t, 2) / max(t, 4)", 0.5),
        ("9**9**9", math.inf),
        ("1" + "0" * 400, math.inf),
        ("log(-t) > 0", math.nan),
    ],
    ids=lambda value: str(value)[:20],
)
def test_expression_evaluates_to_expected_value(text, expected):
    np.testing.assert_equal(compile_time_function(text)(np.array([3.0])), [expected])


def make_random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["t", "t", "2.0", "0.5", "3.0"])
    left, right = (make_random_expression(rng, rng.randrange(depth)) for _ in range(2))
    templates = [
        "{} + {}",
        "{} - {}",
        "{} * {}",
        "{} / {}",
        "({})",
        "-{}",
        "min({}, {})",
        "abs({})",
    ]
    return rng.choice([*templates, "tanh({})", "abs({})**0.5", "({} < {})"]).format(left, right)


def test_random_expressions_agree_with_python():
    rng, namespace = random.Random(0), {"t": 1.7, "tanh": math.tanh}
    comparison_count = 0
    for _ in range(500):
        text = make_random_expression(rng, 5)
        with suppress(ZeroDivisionError):
            expected = float(eval(text, namespace))  # generated by this test
            actual = compile_expression(text.replace("**", "^"))({"t": np.array([1.7])}, 1)
            assert actual[0] == pytest.approx(expected, rel=1e-9, abs=1e-12), text
            [factor] = parse_formula(f"I({text.replace('**', '^')})").factors
            assert factor.expression({"t": np.array([1.7])}, 1) == actual, text
            comparison_count += 1
    assert comparison_count > 450


FUZZ_TOKENS = [
    *("age", "bili", "arm", "stage", "t", "`dose (mg)`", "0", "1", "2", "1e999", "0.5", "'old'"),
    *("+", "+", "-", "*", ":", "/", "**", "^", "%in%", "<", "==", " and ", " not ", ",", "=", "."),
    *("(", ")", ")", "log(", "C(", "I(", "max(", "contr.treatment(", "{", "}", "[", "]", "`", "\\"),
    *("log(age)", "C(stage)", "I(1)", "True", "None", "1j", "é", "\0", "\n", " ", "~", "|", "#"),
    *("ns(", "bs(", "ns(age)", "df=", "degree="),
]


def test_fuzzed_formula_gives_finite_design_or_refusal():
    rng, function_count, design_count = random.Random(0), 0, 0
    for _ in range(2_000):
        text = "".join(rng.choices(FUZZ_TOKENS, k=rng.randint(1, 5)))
        text = rng.choice(["{}", "{}", "age + {}", "I({})", "C({})"]).format(text)
        with suppress(Refusal):
            assert compile_time_function(text)(np.arange(3.0)).shape == (3,), text
            function_count += 1
        with suppress(Refusal):
            assert np.isfinite(build_design(text).matrix).all(), text
            design_count += 1
    assert function_count > 20
    assert design_count > 50


SPLINE_VARIABLES = ["age", "age", "log(bili)", "`dose (mg)`", "stage", "arm", "1", "ns(age)", ""]
SPLINE_ARGUMENTS = [
    *("df=1", "df=2", "df=3", "df=4", "df=6", "degree=1", "degree=2", "3", "knots=[1]", "*age"),
    *("df=0", "df=-1", "df=51", "df=2.5", "df=1e999", "df=True", "df='3'", "df=age", "degree=6"),
]


def test_fuzzed_spline_gives_finite_design_or_refusal():
    rng, design_count = random.Random(0), 0
    for _ in range(1_000):
        arguments = [
            rng.choice(SPLINE_VARIABLES),
            *rng.choices(SPLINE_ARGUMENTS, k=rng.randint(0, 2)),
        ]
        spline = f"{rng.choice(['ns', 'bs'])}({', '.join(arguments)})"
        template = rng.choice(["{}", "{}", "{} * arm", "{0}:{0}", "I({})", "C({})", "({} + sex)^2"])
        text = template.format(spline) + rng.choice(["", "", "", rng.choice(FUZZ_TOKENS)])
        with suppress(Refusal):
            assert np.isfinite(build_design(text).matrix).all(), text
            design_count += 1
    assert design_count > 80
