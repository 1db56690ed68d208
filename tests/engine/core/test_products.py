"""The kernels equal matrix algebra at every remainder of the tile size, compiled or not."""

import numpy as np
import pytest

from elengine.core import products


@pytest.mark.parametrize("column_count", range(10))
@pytest.mark.parametrize("is_compiled", [True, False])
def test_products_match_matrix_algebra(column_count, is_compiled, monkeypatch):
    if not is_compiled:
        for name in ("_fill_gram_matrix", "_scatter_add_rows", "add_weighted_rows"):
            monkeypatch.setattr(products, name, getattr(products, name).py_func)
    rng, row_count = np.random.default_rng(column_count), products.BLOCK_ROWS + 3
    rows, weights = rng.standard_normal((row_count, column_count)), rng.random(row_count)
    indices = rng.integers(0, 5, row_count)
    np.testing.assert_allclose(products.compute_gram_matrix(rows, weights), rows.T * weights @ rows)
    np.testing.assert_allclose(
        products.sum_rows_by_index(indices, weights, rows, 5),
        np.eye(5)[indices].T * weights @ rows,
    )
    sums = rows.copy()
    products.add_weighted_rows(sums, indices, weights, rows)
    np.testing.assert_allclose(sums, rows + weights[:, None] * rows[indices])


def test_weighted_logs_match_numpy_beyond_the_range_of_a_product():
    rng = np.random.default_rng(0)
    values, weights = np.exp(rng.uniform(-400, 700, 500)), rng.choice([1.0, 1.0, 2.5], 500)
    total = products.sum_weighted_logs(weights, values)
    assert total == pytest.approx(weights @ np.log(values), rel=1e-14)
    assert products.sum_weighted_logs(np.ones(2), np.array([1.0, 0.0])) == -np.inf
    assert np.isnan(products.sum_weighted_logs(np.ones(2), -np.ones(2)))


def test_projections_of_several_blocks_match_matrix_algebra():
    rng, row_count = np.random.default_rng(0), products.TEMPORARY_CELLS
    rows, weights, axes = rng.random((row_count, 3)), rng.random(row_count), rng.random((3, 2))
    projections = rows @ axes
    np.testing.assert_allclose(
        products.compute_projected_gram_matrix(rows, weights, axes),
        projections.T * weights @ projections,
    )
    np.testing.assert_allclose(
        products.compute_projected_norms(rows, axes), (projections**2).sum(axis=1)
    )
