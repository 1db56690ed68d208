"""Clustered survival designs."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from elengine import analyze
from elengine.simulation.designs import SurvivalDesign
from elengine.simulation.sampling import DatasetSampler


def draw_columns(**fields):
    design = SurvivalDesign.model_validate({"event": {"distribution": "exponential"}} | fields)
    table = DatasetSampler(design, seed=1)(0).table
    assert sorted(table.column_names) == sorted(design.column_names)
    return {name: np.asarray(table[name]) for name in table.column_names}


@pytest.mark.parametrize("tau", [0, 0.3, 0.98])
def test_pairs_have_the_requested_rank_correlation_and_margins(tau):
    columns = draw_columns(size=20_000, clusters={"count": 10_000, "kendall_tau": tau})

    first, second = columns["time"][np.argsort(columns["cluster"])].reshape(-1, 2).T

    assert stats.kendalltau(first, second).statistic == pytest.approx(tau, abs=0.02)
    assert stats.kstest(first, "expon").pvalue > 0.01


@pytest.mark.parametrize(("group_unit", "expected_group_count"), [("row", 2), ("cluster", 1)])
def test_groups_and_covariates_follow_their_unit(group_unit, expected_group_count):
    columns = draw_columns(
        size=103,
        clusters={"count": 7, "group_unit": group_unit},
        groups=[{"label": "a"}, {"label": "b", "share": 2}],
        covariates=[{"name": "site", "unit": "cluster"}, {"name": "age"}],
    )

    assert len(set(columns["site"])) == 7
    for cluster in range(1, 8):
        rows = columns["cluster"] == cluster
        assert len(set(columns["group"][rows])) == expected_group_count
        assert len(set(columns["site"][rows])) == 1
        assert len(set(columns["age"][rows])) in (14, 15)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"clusters": {"count": 11}}, "at most the size"),
        ({"covariates": [{"name": "x", "unit": "cluster"}]}, "needs clusters"),
        ({"clusters": {"count": 2}, "entry": {"distribution": "uniform"}}, "no delayed entry"),
    ],
)
def test_impossible_cluster_designs_are_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        draw_columns(size=10, **fields)


@pytest.mark.parametrize(
    ("coefficient", "expected_truth"), [(0, pytest.approx(np.exp(-1), rel=1e-3)), (1, None)]
)
def test_sampling_weights_with_an_effect_leave_no_true_value(coefficient, expected_truth):
    values = {"distribution": "exponential"}
    design = {
        "size": 40,
        "event": {"distribution": "exponential"},
        "covariates": [{"name": "weight", "values": values, "coefficient": coefficient}],
    }
    analysis = {
        "kind": "functional",
        "outcome": {"time": "time", "event": "event"},
        "parameters": [{"type": "survival", "at": 1}],
        "sampling_weights": "weight",
    }
    spec = {"kind": "simulation", "design": design, "analyses": [analysis], "runs": 2}

    (parameter,) = analyze(None, spec)["summaries"][0]["parameters"]

    assert parameter["truth"] == expected_truth


def test_few_clusters_are_counted_as_a_warning_of_each_run():
    design = {"size": 40, "event": {"distribution": "exponential"}, "clusters": {"count": 10}}
    analysis = {
        "kind": "functional",
        "outcome": {"time": "time", "event": "event"},
        "parameters": [{"type": "survival", "at": 1}],
        "cluster": "cluster",
    }
    spec = {"kind": "simulation", "design": design, "analyses": [analysis], "runs": 2}

    assert analyze(None, spec)["summaries"][0]["warning_counts"] == {"few_clusters": 2}
