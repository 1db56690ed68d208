"""Critical values, p-values and degrees of freedom of the reference distributions."""

import math

import numpy as np
import pytest
from scipy import stats

from elengine.contract.results import Test
from elengine.inference.reference_distribution import (
    CHI_SQUARE,
    ReferenceDistribution,
    compute_effective_count,
    compute_leverage_df,
)


@pytest.mark.parametrize("denominator_df", [1.0, 4.7, 1e7])
def test_one_df_critical_value_is_squared_t_quantile(denominator_df):
    critical_value = ReferenceDistribution(denominator_df).compute_critical_value(0.95)

    assert critical_value == pytest.approx(stats.t.ppf(0.975, denominator_df) ** 2)


@pytest.mark.parametrize(
    "reference", [CHI_SQUARE, ReferenceDistribution(6.5), ReferenceDistribution(9, True)]
)
def test_p_value_inverts_critical_value(reference):
    assert reference.compute_p_value(reference.compute_critical_value(0.9, 3), 3) == pytest.approx(
        0.1
    )
    assert reference.compute_p_value(math.inf, 3) == 0
    assert math.isnan(reference.compute_p_value(math.nan, 3))


def test_cluster_reference_is_hotelling_distribution():
    reference = ReferenceDistribution.from_cluster_count(10)

    test = Test.from_reference(12.0, 3, reference)

    assert test.p_value == pytest.approx(stats.f.sf(12 * 7 / (3 * 9), 3, 7))
    assert test.denominator_df == 7
    assert Test.from_reference(12.0, 10, reference).p_value is None


def test_effective_count_treats_frequencies_as_repeated_terms():
    terms = np.array([1e-200, 2e-200])

    assert compute_effective_count(terms, np.array([3.0, 1.0])) == pytest.approx(25 / 7)
    assert compute_effective_count(np.zeros(3)) == math.inf


def test_leverage_df_matches_hat_matrix_and_ignores_redundant_columns():
    rows = np.random.default_rng(0).normal(size=(40, 3))
    repeated_rows = rows.repeat(2, axis=0)
    leverages = np.diag(repeated_rows @ np.linalg.pinv(repeated_rows))

    actual_df = compute_leverage_df(np.c_[rows, 1e9 * rows[:, 0], np.zeros(40)], np.full(40, 2.0))

    assert actual_df == pytest.approx(15 / (3 * leverages @ leverages))
