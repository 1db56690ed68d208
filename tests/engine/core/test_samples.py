"""Counts under each weight type, and cause codes in risk tables."""

import numpy as np
import pytest

from elengine.core.risk import build_risk_table
from elengine.core.samples import RightCensoredSample, Sampling
from elengine.models.distribution.deletion import CaseDeletion
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.bootstrap import RowPatterns

WEIGHTS = np.array([2.0, 3.0, 4.0, 5.0, 6.0])
CLUSTER_CODES = np.array([0, 0, 3, 3, 7])


def make_sample(sampling):
    cause_codes = np.array([1, 2, 0, 2, 0], np.int8)
    return RightCensoredSample(np.array([1.0, 1.0, 1.0, 2.0, 3.0]), cause_codes, sampling)


@pytest.mark.parametrize(
    ("sampling", "expected_counts"),
    [
        (Sampling(WEIGHTS), (20, 20, 10)),
        (Sampling(WEIGHTS, "sampling"), (5, 5, 3)),
        (Sampling(WEIGHTS, "sampling", CLUSTER_CODES), (5, 3, 3)),
    ],
)
def test_only_frequency_weights_are_counts(sampling, expected_counts):
    event_count = make_sample(sampling).event_count

    assert (sampling.observation_count, sampling.unit_count, event_count) == expected_counts


def test_row_selection_keeps_weight_type_and_clusters():
    selected = Sampling(WEIGHTS, "sampling", CLUSTER_CODES).select_rows(np.array([4, 1, 0]))

    assert selected.observation_weights.tolist() == [6, 3, 2]
    assert selected.unit_count == 2


def test_risk_table_splits_tied_events_by_cause():
    table = build_risk_table(make_sample(Sampling(WEIGHTS)))

    assert table.at_risk_counts.tolist() == [20, 11]
    assert table.event_counts.tolist() == [5, 5]
    assert [table.get_event_counts(code).tolist() for code in (1, 2, 3)] == [[2, 0], [3, 5], [0, 0]]


def test_sampling_weights_enter_estimates_but_not_reported_counts():
    fit = ProductLimitFit(build_risk_table(make_sample(Sampling(WEIGHTS / 7, "sampling"))))

    assert fit.risk_table.at_risk_counts == pytest.approx([20 / 7, 11 / 7])
    assert (fit.count_at_risk(2.0), fit.count_events_up_to(2.0)) == (2, 3)


@pytest.mark.parametrize(
    ("sampling", "message"),
    [
        (Sampling(WEIGHTS, "sampling"), "weight_type"),
        (Sampling(WEIGHTS, cluster_codes=CLUSTER_CODES), "cluster_codes"),
    ],
)
def test_deletion_and_bootstrap_require_independent_counts(sampling, message):
    sample = make_sample(sampling)

    with pytest.raises(ValueError, match=message):
        CaseDeletion(sample, build_risk_table(sample))
    with pytest.raises(ValueError, match=message):
        RowPatterns.from_sample(sample, np.array([1.0, 2.0, np.inf]))
