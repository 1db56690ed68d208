"""The `ns()` and `bs()` terms, against R's package splines."""

import numpy as np
import pytest

from elengine.columns.design import read_covariates
from elengine.columns.frame import Frame
from elengine.columns.rows import Rows
from elengine.columns.tables import to_table
from elengine.contract.fields import Analysis
from elengine.core.errors import InvalidData, InvalidSpecification

X = [1, 2, 4, 7, 11, 16, 22, 29, 37, 46]


def make_rows(data, **fields):
    return Rows(Frame(to_table(data)), Analysis(kind="any", **fields))


def build_design(formula, data, **fields):
    rows = make_rows(data, **fields)
    return read_covariates(rows, formula).build_design(rows.finalize_rows(), intercept=False)


@pytest.mark.parametrize(
    ("formula", "new_values", "expected"),
    [
        ("ns(x, df=1)", [-3, 50], [[-0.071269664510], [0.873053390247]]),
        (
            "ns(x, 2)",
            [-3, 30],
            [[-0.166229385259, 0.0965202882147], [0.546276692369, 0.0995900981174]],
        ),
        (
            "ns(x, df=4)",
            [-3, 5, 30, 50],
            [
                [0, 0.212409712922, -0.580586548653, 0.3681768357310],
                [0.0519896103896, -0.173294131503, 0.473675885048, -0.3003798295424],
                [0.1629488733489, 0.557106718258, 0.233360528240, 0.0465838801529],
                [0, -0.400154918668, 0.453756777692, 0.9463981409760],
            ],
        ),
        (
            "bs(x, df=5)",
            [5, 30, 46],
            [
                [0.690854119426, 0.2608213655833, 0.0112874779541, 0, 0],
                [0, 0.0972459639126, 0.4287237928264, 0.436993206224, 1 / 27],
                [0, 0, 0, 0, 1],
            ],
        ),
        ("bs(x, df=3, degree=1)", [5, 30], [[2 / 3, 0, 0], [0, 2 / 3, 1 / 3]]),
    ],
)
def test_prediction_keeps_knots_and_matches_r(formula, new_values, expected):
    # R: predict(ns(x, df = 4), new_values), and likewise for the others.
    design = build_design(formula, {"x": X})

    actual = design.build_prediction_matrix(make_rows({"x": new_values}))

    np.testing.assert_allclose(actual, expected, atol=1e-11)


def test_design_lists_columns_and_basis_of_each_term():
    design = build_design("arm * ns(log(x),df=2)", {"x": X, "arm": list("ababababab")})

    name = "ns(log(x), df=2)"
    assert design.term_columns == {"arm": [0], name: [1, 2], f"arm:{name}": [3, 4]}
    assert design.names[1:4] == [f"{name}[1]", f"{name}[2]", f"arm[T.b]:{name}[1]"]
    assert design.splines[name].median == pytest.approx(np.median(np.log(X)))
    np.testing.assert_array_equal(
        design.splines[name].evaluate_basis(np.log(X)), design.matrix[:, 1:3]
    )


def test_knots_are_quantiles_of_used_rows_with_their_counts():
    counts = [3, 1, 0, 2, 1, 5, 1, 1, 2, 0]

    design = build_design("ns(x, df=3)", {"x": X, "n": counts}, weights="n")

    expected = np.quantile(np.repeat(X, counts), [0, 1 / 3, 2 / 3, 1])
    np.testing.assert_allclose(design.splines["ns(x, df=3)"].knots, expected)


@pytest.mark.parametrize("values", [[0, 0, 0, 0, 1, 2], [5] * 6])
def test_repeated_knots_are_refused(values):
    with pytest.raises(InvalidData, match="repeated knots"):
        build_design("ns(x, df=2)", {"x": values})


def test_b_spline_is_not_extrapolated():
    with pytest.raises(InvalidSpecification, match="outside the range"):
        build_design("bs(x, df=4)", {"x": X}).build_prediction_matrix(make_rows({"x": [47]}))


@pytest.mark.parametrize(
    "formula",
    ["ns()", "ns(x, df=0)", "ns(x, df=2.5)", "ns(x, degree=2)", "ns(x, 3, df=3)", "bs(x, df=2)"],
)
def test_invalid_spline_arguments_are_refused(formula):
    with pytest.raises(InvalidSpecification, match=r"Write [nb]s\(x, df=4"):
        build_design(formula, {"x": X})
