"""The quantile regression solver against a linear program and closed-form results."""

import numpy as np
import pytest
from scipy.optimize import linprog

from elengine.solvers.quantile import solve_quantile_regression


def solve_quantile_linear_program(design_matrix, response, probability, weights):
    """Return the optimum of the dual linear program, which equals the minimum check loss."""
    bounds = np.outer(weights, [probability - 1, probability])
    return -linprog(
        -response, A_eq=design_matrix.T, b_eq=np.zeros(design_matrix.shape[1]), bounds=bounds
    ).fun


def make_edge_case_problem(seed, size):
    rng = np.random.default_rng(seed)
    design_matrix = rng.normal(size=(size, rng.integers(1, 7)))
    if seed % 3 == 0:
        design_matrix = 1.0 * (design_matrix > rng.choice([0, 2.5]))
    design_matrix[:, 0] = 1
    noise = rng.standard_cauchy(size) if seed % 2 else rng.normal(size=size)
    response = design_matrix @ rng.normal(size=design_matrix.shape[1]) + noise
    if seed % 5 < 2:
        response = np.round(response / 2)
    weights = rng.lognormal(sigma=2, size=size) if seed % 7 < 3 else np.ones(size)
    return design_matrix, response, rng.choice([0.01, 0.25, 0.5, 0.5, 0.9]), weights


@pytest.mark.parametrize(("size", "problem_count"), [(3, 30), (12, 40), (80, 40), (1500, 20)])
def test_objective_matches_a_linear_program(size, problem_count):
    for seed in range(problem_count):
        problem = make_edge_case_problem(seed, size)

        expected = solve_quantile_linear_program(*problem)
        assert solve_quantile_regression(*problem).objective == pytest.approx(
            expected, rel=1e-9, abs=1e-10
        )


@pytest.mark.parametrize("size", [41, 4001])
@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
def test_median_is_exact_with_outliers_and_extreme_initial_value(size, unit):
    response = np.random.default_rng(size).normal(1e6, 1, size) * unit
    response[:3] *= 1e25

    fit = solve_quantile_regression(
        np.ones((size, 1)), response, 0.5, initial_coefficients=np.array([-1e12 * unit])
    )

    assert fit.coefficients[0] == pytest.approx(np.median(response), rel=1e-14, abs=0)


def test_integer_weights_equal_repeated_rows():
    design_matrix, response, _, _ = make_edge_case_problem(4, 60)
    counts = np.random.default_rng(0).integers(1, 5, 60)

    weighted = solve_quantile_regression(design_matrix, response, 0.3, counts.astype(float))
    repeated = solve_quantile_regression(
        design_matrix.repeat(counts, axis=0), response.repeat(counts), 0.3
    )

    np.testing.assert_allclose(weighted.coefficients, repeated.coefficients, rtol=1e-11)
