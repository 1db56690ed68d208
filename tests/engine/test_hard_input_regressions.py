"""Small tables on which `make hard-inputs` found a wrong result or an unexplained refusal."""

import numpy as np
import pytest

from elengine import Refusal, analyze
from elengine.core.errors import InvalidData, NotEstimable
from tests.support.aft_samples import make_aft_data, make_aft_spec
from tests.support.analysis_catalog import (
    COMPETING_OUTCOME,
    INCIDENCE,
    make_functional_spec,
    make_transformation_spec,
)
from tests.support.hard_inputs import make_hard_job
from tests.support.metamorphic import check_equivalent, reverse_rows


def test_fine_gray_refuses_collinear_terms_by_name():
    x0 = np.random.default_rng(0).normal(size=30)
    table = {"days": np.arange(1, 31), "status": np.arange(30) % 3, "x0": x0, "x1": 3 * x0}
    spec = make_transformation_spec(
        outcome=COMPETING_OUTCOME, model="fine_gray", covariates="x0 + x1"
    )

    with pytest.raises(InvalidData, match="'x1' is collinear"):
        analyze(table, spec)


def test_fine_gray_term_must_vary_among_rows_at_risk():
    table = {"days": [1, 2, 3, 4, 5], "status": [0, 1, 2, 1, 0], "x0": [1, 0, 0, 0, 0]}
    spec = make_transformation_spec(outcome=COMPETING_OUTCOME, model="fine_gray", covariates="x0")

    with pytest.raises(InvalidData, match="'x0' is constant"):
        analyze(table, spec)
    # A row with an early competing event stays at risk, and has no event of interest.
    result = analyze(table | {"status": [2, 1, 2, 1, 0]}, spec)
    assert result["infinite_coefficients"] == ["x0"]


def test_quantile_term_test_does_not_depend_on_the_reference_level():
    data = make_aft_data(0, 120, covariate_count=1)
    table = data | {"site": np.arange(120) % 3, "event": data["event"] * (data["time"] < 7)}
    table["time"] = np.minimum(data["time"], 7)
    formulas = [f"x0 + C(site, contr.treatment({level}))" for level in range(3)]

    statistics = [
        analyze(table, make_aft_spec(data, "quantile", covariates=formula))["term_tests"][-1][
            "statistic"
        ]
        for formula in formulas
    ]

    assert statistics[1:] == pytest.approx([statistics[0]] * 2)


@pytest.mark.parametrize("time_unit", [1, 2**-20])
def test_aft_estimate_of_zero_is_not_significant(time_unit):
    table = {
        "x0": [1.6, 0.78, 1.1, 0.02, 0.34, 0.71, -1.09, -0.77, 0.37, 0.51, -1.18, 1.43],
        "x1": [1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1],
        "time": (3 + 300 * np.array([2, 0, 2, 1, 0, 2, 0, 1, 0, 1, 0, 0])) * time_unit,
        "event": [1] * 12,
    }

    coefficient = analyze(table, make_aft_spec(table, "quantile"))["coefficients"][1]

    assert coefficient["estimate"] == pytest.approx(0, abs=1e-12)
    assert coefficient["p_value"] > 0.05


def test_empirical_likelihood_test_agrees_with_its_interval_for_few_clusters():
    rejections = []
    for seed in range(8):
        data = make_aft_data(seed, 12) | {"site": np.arange(12) % 3}
        spec = make_transformation_spec(
            covariates="x0 + x1", cluster="site", inference="empirical_likelihood"
        )

        for coefficient in analyze(data, spec)["coefficients"]:
            if coefficient["reason"] is None:
                lower, upper = coefficient["interval"].values()
                rejections.append(coefficient["p_value"] < 0.05)
                assert rejections[-1] == (lower > 0 or upper < 0)
    assert len(rejections) >= 8


@pytest.mark.parametrize("seed", range(3))
def test_likelihood_that_is_unbounded_in_the_scale_is_refused(seed):
    spec = make_transformation_spec(model="probit", covariates="x0 + x1", scale_covariates="x0")

    with pytest.raises(NotEstimable, match="scale_covariates"):
        analyze(make_aft_data(seed, 8), spec)


def test_rows_that_all_fail_at_once_are_refused():
    table = {"time": [5] * 6, "event": [1] * 6, "x0": [0.3, 1.1, -2.0, 0.7, 0.1, 4.0]}

    with pytest.raises(NotEstimable, match="no order of events"):
        analyze(table, make_transformation_spec(covariates="x0"))


def test_baseline_constraint_holds_for_a_row_far_from_the_data():
    data = make_aft_data(0, 20)
    time, row = float(np.median(data["time"])), {"x0": -1e5}
    spec = make_transformation_spec(
        covariates="x0",
        baseline_constraints=[{"row": row, "times": [time], "survival": [0.6]}],
        predict={"times": [time], "rows": [row]},
    )

    [prediction] = analyze(data, spec)["constrained_fit"]["predictions"]

    assert prediction["survival"] == pytest.approx([0.6])


@pytest.mark.parametrize("weight", [1e6, 1e7, 1e8])
def test_dominant_cluster_leaves_the_incidence_undetermined_and_a_dominant_row_is_refused(weight):
    # Without its dominant cluster the sample is entirely different, so the design effect is huge.
    table = {
        "days": [511, 488, 75, 463, 144, 958, 203, 38, 488],
        "status": [0, 0, 0, 0, 1, 0, 1, 0, 0],
        "weight": [0.6, weight / 2, 1.0, 1.1, 1.3, 1.7, 2.1, 1.7, weight / 2],
        "site": [0, 1, 2, 3, 4, 5, 6, 7, 1],
    }
    spec = make_functional_spec(
        outcome=COMPETING_OUTCOME, parameters=[INCIDENCE], sampling_weights="weight", cluster="site"
    )

    [parameter] = analyze(table, spec)["parameters"]

    assert parameter["interval"] == pytest.approx({"lower": 0, "upper": 1}, abs=1e-6)
    with pytest.raises(Refusal, match="over 10,000 times all the others"):
        analyze({name: cells[:-1] for name, cells in table.items()}, spec)


def test_limits_under_separation_do_not_depend_on_row_order():
    table, spec, _ = make_hard_job("Cox, EL intervals", 1020)
    reversed_job = reverse_rows(table, spec)

    result = analyze(table, spec)

    assert result["infinite_coefficients"] == ["arm[T.L1]"]
    check_equivalent(result, analyze(reversed_job.table, spec), reversed_job.factor)
