"""Reduced problems shorten a large dual's cold start without changing its solution."""

import math

import numpy as np
import pytest

from elengine.solvers import dual

ROW_COUNT = 4 * dual.MIN_REDUCED_ROWS_PER_EQUATION
NORMAL = np.random.default_rng(0).standard_normal((ROW_COUNT, 4))
WEIGHTS = np.random.default_rng(1).integers(1, 4, ROW_COUNT).astype(float)
EQUATIONS = {
    "true_null": NORMAL,
    "distant_null": NORMAL + 0.8,
    "skewed": np.exp(NORMAL) - 0.7,
    "discrete": (NORMAL > 1) - 0.5,
    "singular_and_badly_scaled": (NORMAL + 0.3)[:, [0, 1, 1, 2]] * [1e-9, 1, 1e9, 0],
}


@pytest.mark.parametrize("name", EQUATIONS)
def test_reduced_start_needs_at_most_two_iterations_on_all_rows(name, monkeypatch):
    equations, row_counts, compute_step = EQUATIONS[name], [], dual._compute_newton_step
    expected = dual.solve_dual(equations, WEIGHTS, np.zeros(4))

    def record_step(rows, *arguments):
        row_counts.append(len(rows))
        return compute_step(rows, *arguments)

    monkeypatch.setattr(dual, "_compute_newton_step", record_step)
    solution = dual.solve_dual(equations, WEIGHTS)

    assert solution.statistic == pytest.approx(expected.statistic, rel=1e-11)
    assert solution.denominators == pytest.approx(expected.denominators, rel=1e-8)
    assert row_counts.count(ROW_COUNT) <= 2


@pytest.mark.parametrize("first_column", [NORMAL[:, 0] + 9, np.maximum(NORMAL[:, 0], 0)])
def test_null_outside_hull_interior_has_infinite_statistic(first_column):
    equations = np.column_stack([first_column, NORMAL[:, 1:]])

    assert dual.solve_dual(equations, WEIGHTS).statistic == math.inf
