"""The packed sort equals NumPy's."""

import numpy as np
import pytest

from elengine.core.sorting import MIN_PACKED_SIZE, sort_with_indices

NORMAL_VALUES = np.random.default_rng(0).standard_normal(2 * MIN_PACKED_SIZE)


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(NORMAL_VALUES[:100], id="short"),
        pytest.param(np.append(NORMAL_VALUES, [np.inf, -np.inf, 0.0, -0.0, 5e-324]), id="extremes"),
        pytest.param(NORMAL_VALUES.round(1)[::-1], id="ties"),
        pytest.param((1000 * NORMAL_VALUES).astype(np.int64), id="integers"),
        pytest.param(np.append(np.nextafter(NORMAL_VALUES, 9), NORMAL_VALUES), id="adjacent pairs"),
        pytest.param(1 + 1e-12 * NORMAL_VALUES, id="equal high bits"),
    ],
)
def test_values_and_indices_match_a_direct_sort(values):
    sorted_values, order = sort_with_indices(values)
    np.testing.assert_array_equal(sorted_values, np.sort(values))
    np.testing.assert_array_equal(values[order], sorted_values)
    np.testing.assert_array_equal(np.sort(order), np.arange(len(values)))
