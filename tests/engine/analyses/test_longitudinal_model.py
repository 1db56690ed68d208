"""The mixed model against dense algebra, refits, finite differences and a general optimiser."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import elengine
from elengine.models.longitudinal import layout, penalized, reml_optimizer
from tests.support.longitudinal_data import COMMON_FIELDS, DenseMixedModel, make_cohort
from tests.support.longitudinal_edge_cases import ALL_PERTURBATIONS
from tests.support.regression_data import get_coefficient_values

MIXED_MODEL_SPEC = COMMON_FIELDS | {"kind": "longitudinal_model", "max_knots": 9}
SERIAL_PROCESS = {"type": "ornstein_uhlenbeck"}
VARIANCE = {
    "residual": 0.4,
    "random_effects": [[1.2, -0.05], [-0.05, 0.03]],
    "process": {"log_variance": [-0.5, 2, -1.5], "decay": 0.6},
}
FIXED_VARIANCE_SPEC = MIXED_MODEL_SPEC | {
    "random_effects": "1 + t",
    "process": SERIAL_PROCESS | {"variance_degree": 2},
    "smoothing": 0.7,
    "variance": VARIANCE,
    "diagnostics": {"local_influence": ALL_PERTURBATIONS},
}
PARAMETER_BLOCKS = {"all": slice(None), "coefficients": slice(2), "curve": slice(2, None)}


@pytest.fixture(scope="module")
def fixed_variance_fit():
    """Return (table, result, dense model) for a fit at fixed variance parameters.

    The rows span several blocks, and one subject has more visits than the design has columns.
    """
    table = make_cohort(0, last_visit_count=20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "BLOCK_ROWS", 15)
        result = elengine.analyze(table, FIXED_VARIANCE_SPEC)
    return table, result, DenseMixedModel.from_table(table, result["knots"], 0.7, VARIANCE)


def compute_marginal_precision(precision, block):
    return np.linalg.inv(np.linalg.inv(precision)[PARAMETER_BLOCKS[block], PARAMETER_BLOCKS[block]])


def compute_cook_distance(change, precision, block):
    return (
        change[PARAMETER_BLOCKS[block]]
        @ compute_marginal_precision(precision, block)
        @ change[PARAMETER_BLOCKS[block]]
    )


def test_fit_matches_dense_algebra(fixed_variance_fit):
    _, result, dense_model = fixed_variance_fit
    estimates, precision, _ = dense_model.fit()
    covariance = np.linalg.inv(precision)

    assert_allclose(
        [*get_coefficient_values(result, "estimate"), *result["curve"]["estimate"]], estimates
    )
    standard_errors = [*get_coefficient_values(result, "std_error"), *result["curve"]["std_error"]]
    assert_allclose(standard_errors, np.sqrt(covariance.diagonal()))
    assert_allclose(result["curve_df"], 9 - np.trace(covariance @ dense_model.penalty))


def test_case_deletion_matches_refits(fixed_variance_fit):
    table, result, dense_model = fixed_variance_fit
    cases, (estimates, precision, sum_of_squares) = (
        result["diagnostics"]["cases"],
        dense_model.fit(),
    )
    refits = [dense_model.fit(np.arange(len(table)) != row) for row in range(len(table))]
    changes = np.array([estimates - refit[0] for refit in refits])
    curve_basis = dense_model.design_matrix[:, 2:]
    curve_standard_errors = np.sqrt(
        np.vecdot(curve_basis @ np.linalg.inv(precision)[2:, 2:], curve_basis)
    )

    cook_distances = [
        compute_cook_distance(change, precision, "coefficients") for change in changes
    ]
    assert_allclose(cases["cook_distance"], cook_distances, 1e-6)
    assert_allclose(
        cases["curve_dfit"],
        abs(np.vecdot(curve_basis, changes[:, 2:])) / curve_standard_errors,
        1e-6,
    )
    squares_reductions = [sum_of_squares - refit[2] for refit in refits]
    assert_allclose(np.square(cases["standardized_residual"]), squares_reductions, atol=1e-9)
    assert_allclose(cases["fitted"], dense_model.design_matrix @ estimates)
    most_influential = result["diagnostics"]["most_influential"][0]
    assert most_influential["row"] == np.argmax(cook_distances) + 1
    assert_allclose(
        most_influential["estimates_without"], refits[most_influential["row"] - 1][0][:2]
    )


def test_subject_deletion_matches_refits(fixed_variance_fit):
    table, result, dense_model = fixed_variance_fit
    subjects, (estimates, precision, sum_of_squares) = (
        result["diagnostics"]["subjects"],
        dense_model.fit(),
    )
    refits = [
        dense_model.fit((table["id"] != subject_id).to_numpy())
        for subject_id in table["id"].unique()
    ]
    changes = np.array([estimates - refit[0] for refit in refits])

    assert subjects["subject"] == list(table["id"].unique())
    assert_allclose(subjects["dfbeta"], changes[:, :2], 1e-6)
    for field, block in (("cook_distance", "coefficients"), ("curve_cook_distance", "curve")):
        assert_allclose(
            subjects[field], [compute_cook_distance(change, precision, block) for change in changes]
        )
    squares_reductions = [sum_of_squares - refit[2] for refit in refits]
    assert_allclose(
        subjects["outlier_p_value"], stats.chi2.sf(squares_reductions, subjects["rows"])
    )


def perturb_model(dense_model, scheme, row_mask, step_size):
    weights = 1 + step_size * row_mask
    if scheme == "response":
        return replace(dense_model, response=dense_model.response + step_size * row_mask)
    fields_by_scheme = {
        "error_variance": ["residual_variance"],
        "random_effect": ["effects_covariance"],
    }
    scaled_fields = fields_by_scheme.get(
        scheme, ["residual_variance", "effects_covariance", "process_covariance"]
    )
    return replace(
        dense_model, **{name: getattr(dense_model, name) / weights for name in scaled_fields}
    )


@pytest.mark.parametrize("index", range(len(ALL_PERTURBATIONS)))
def test_curvatures_match_finite_differences(fixed_variance_fit, index):
    table, result, dense_model = fixed_variance_fit
    influence, precision = result["diagnostics"]["local_influence"][index], dense_model.fit()[1]
    subject_masks = [(table["id"] == subject_id).to_numpy() for subject_id in table["id"].unique()]
    row_masks = np.eye(len(table)) if influence["unit"] == "case" else subject_masks
    forward_estimates, backward_estimates = (
        np.array(
            [
                perturb_model(dense_model, influence["scheme"], row_mask, step).fit()[0]
                for row_mask in row_masks
            ]
        )
        for step in (1e-4, -1e-4)
    )

    for block, columns in PARAMETER_BLOCKS.items():
        jacobian = (forward_estimates - backward_estimates)[:, columns] / 2e-4
        curvatures = 2 * jacobian @ compute_marginal_precision(precision, block) @ jacobian.T
        eigenvalues, eigenvectors = np.linalg.eigh(curvatures)
        leading_eigenvector = eigenvectors[:, -1] * np.sign(max(eigenvectors[:, -1], key=abs))
        assert_allclose(influence[block]["curvature"], curvatures.diagonal(), 1e-5, 1e-10)
        assert_allclose(influence[block]["maximum_curvature"], eigenvalues[-1], 1e-6)
        assert_allclose(influence[block]["direction"], leading_eigenvector, atol=1e-6)


def compute_dense_deviance(point, table, knots, effect_count, variance_term_count):
    cholesky_factor = np.zeros((effect_count, effect_count))
    cholesky_factor[np.tril_indices(effect_count)] = point[
        2 : 2 + effect_count * (effect_count + 1) // 2
    ]
    variance = {
        "residual": np.exp(point[1]),
        "random_effects": (cholesky_factor @ cholesky_factor.T).tolist(),
    }
    if variance_term_count:
        variance["process"] = {
            "log_variance": point[-variance_term_count - 1 : -1],
            "decay": np.exp(point[-1]),
        }
    return DenseMixedModel.from_table(table, knots, np.exp(point[0]), variance).compute_deviance()


@pytest.mark.parametrize(
    ("formula", "effect_count", "variance_term_count"),
    [(None, 0, 0), ("1", 1, 0), ("1 + t + x", 3, 0), (None, 0, 1), ("1", 1, 2)],
)
def test_reml_optimum_matches_scipy_optimizer(formula, effect_count, variance_term_count):
    table = make_cohort(1, subject_count=18)
    process = (
        SERIAL_PROCESS | {"variance_degree": variance_term_count - 1}
        if variance_term_count
        else None
    )
    result = elengine.analyze(
        table, MIXED_MODEL_SPEC | {"random_effects": formula, "process": process}
    )
    start = [
        0,
        0,
        *(np.eye(effect_count) / 2)[np.tril_indices(effect_count)],
        *[0] * (variance_term_count + bool(variance_term_count)),
    ]

    optimum = optimize.minimize(
        compute_dense_deviance, start, (table, result["knots"], effect_count, variance_term_count)
    )

    fitted_model = DenseMixedModel.from_table(
        table, result["knots"], result["smoothing"], result["variance"]
    )
    assert fitted_model.compute_deviance() == pytest.approx(optimum.fun, abs=1e-5)


@pytest.mark.parametrize(("time_unit", "value_unit"), [(1, 1), (1e-9, 1e20), (86_400, 1e-20)])
def test_fit_is_row_order_invariant_and_scale_equivariant(time_unit, value_unit):
    table, spec = (
        make_cohort(2, subject_count=40),
        MIXED_MODEL_SPEC | {"process": SERIAL_PROCESS, "diagnostics": {}},
    )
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
    assert_allclose(transformed["smoothing"], baseline["smoothing"] * time_unit**3 / value_unit**2)
    decays = [result["variance"]["process"]["decay"] for result in (baseline, transformed)]
    assert_allclose(decays[1] * time_unit, decays[0])
    distances = [
        result["diagnostics"]["cases"]["cook_distance"] for result in (baseline, transformed)
    ]
    assert_allclose(distances[1][::-1], distances[0], atol=1e-9)


@pytest.mark.parametrize("fixed_fields", [["variance"], ["smoothing"], ["variance", "smoothing"]])
def test_fixing_parameters_at_their_estimates_gives_same_fit(fixed_fields):
    table, spec = (
        make_cohort(3, subject_count=40),
        MIXED_MODEL_SPEC | {"process": SERIAL_PROCESS, "random_effects": "1 + t"},
    )
    unconstrained = elengine.analyze(table, spec)

    refit = elengine.analyze(table, spec | {name: unconstrained[name] for name in fixed_fields})

    assert_allclose(
        refit["restricted_log_likelihood"], unconstrained["restricted_log_likelihood"], 1e-10
    )
    assert_allclose(
        get_coefficient_values(refit, "estimate"),
        get_coefficient_values(unconstrained, "estimate"),
        1e-5,
    )


def test_zero_variance_and_linear_trend_reduce_to_least_squares():
    # Each subject's errors sum to zero, and so do each time's.
    time, errors = np.tile([0.0, 1, 2, 3], 6), np.outer([1, -1, 2, -2, 3, -3], [1, -1, -1, 1])
    table = {"id": np.arange(6).repeat(4), "t": time, "y": 5 + 2 * time + errors.ravel()}

    result = elengine.analyze(table, MIXED_MODEL_SPEC | {"covariates": None, "curve_at": [-10, 10]})

    assert result["variance"]["random_effects"][0][0] == pytest.approx(0, abs=1e-8)
    assert result["variance"]["residual"] == pytest.approx((errors**2).sum() / 22, rel=1e-5)
    assert result["curve_df"] == pytest.approx(2)
    assert_allclose(result["curve"]["estimate"], [-15, 25])
    assert "variance_at_zero" in [warning["code"] for warning in result["warnings"]]


def test_indispensable_row_has_no_deletion_diagnostics():
    table = make_cohort(4).assign(x=lambda table: 1.0 * (table.index == 0))

    diagnostics = elengine.analyze(table, MIXED_MODEL_SPEC | {"diagnostics": {}})["diagnostics"]

    for deletion_unit in ("cases", "subjects"):
        for field in ("cook_distance", "outlier_p_value", "outlier_adjusted_p_value"):
            first_value, *other_values = diagnostics[deletion_unit][field]
            assert first_value is None
            assert None not in other_values


def test_exceeding_iteration_limit_raises_not_converged(monkeypatch):
    monkeypatch.setattr(reml_optimizer, "MAX_STEPS", 1)

    with pytest.raises(elengine.Refusal) as refusal:
        elengine.analyze(make_cohort(5), MIXED_MODEL_SPEC | {"process": SERIAL_PROCESS})

    assert refusal.value.code == "not_converged"


@pytest.mark.parametrize(
    ("columns", "fields", "code", "message_pattern"),
    [
        ({"t": lambda table: table.index % 2}, {}, "not_estimable", "3 distinct times"),
        ({"z": lambda table: 3 * table["t"] + 1}, {}, "invalid_data", "'z' is collinear"),
        ({"id": lambda table: table.index}, {}, "not_estimable", "one visit"),
        ({"id": "only"}, {}, "not_estimable", "cannot identify"),
        ({}, {"covariates": "C(id)"}, "not_estimable", "cannot identify"),
        ({"y": 3.0}, {}, "not_estimable", "exactly"),
        ({"y": lambda table: table["z"] ** 2}, {}, "not_estimable", "without limit"),
        ({}, {"random_effects": "t + I(2 * t)"}, "invalid_data", "among the random effects"),
        ({}, {"random_effects": "C(id)"}, "too_large", "limit is 10"),
        ({}, {"weights": "z"}, "invalid_specification", "no weights"),
        ({}, {"subject": None, "process": SERIAL_PROCESS}, "invalid_specification", '"subject"'),
        ({}, {"variance": {"residual": 1}}, "invalid_specification", "1 by 1"),
        ({}, {"variance": VARIANCE}, "invalid_specification", "variance.process"),
        ({}, {"smoothing": 1e-200}, "invalid_specification", "check its units"),
        (
            {},
            {"variance": {"residual": 1, "random_effects": [[-1]]}},
            "invalid_specification",
            "semidefinite",
        ),
        (
            {},
            {"random_effects": None, "diagnostics": FIXED_VARIANCE_SPEC["diagnostics"]},
            "invalid_specification",
            "needs a model with random effects",
        ),
        (
            {},
            {"diagnostics": {"local_influence": [{"scheme": "case_weight", "unit": "case"}]}},
            "invalid_specification",
            "serves only",
        ),
    ],
)
def test_refusal_has_expected_code_and_message(columns, fields, code, message_pattern):
    with pytest.raises(elengine.Refusal, match=message_pattern) as refusal:
        elengine.analyze(make_cohort(6).assign(**columns), MIXED_MODEL_SPEC | fields)

    assert refusal.value.code == code


def test_sparse_gram_matrix_gives_the_fit_of_the_dense_one(fixed_variance_fit, monkeypatch):
    table, expected, _ = fixed_variance_fit
    monkeypatch.setattr(layout, "BLOCK_ROWS", 25)
    monkeypatch.setattr(penalized, "MIN_SPARSE_KNOTS", 0)

    result = elengine.analyze(table, FIXED_VARIANCE_SPEC)

    for field in ("estimate", "std_error"):
        assert_allclose(result["curve"][field], expected["curve"][field], rtol=1e-9)
