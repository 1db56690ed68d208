"""Designs with competing events, against closed forms."""

from math import exp

import numpy as np
import pytest

from elengine import analyze
from elengine.simulation.designs import SurvivalDesign
from elengine.simulation.populations import SurvivalPopulation
from elengine.simulation.sampling import DatasetSampler

DESIGN = {
    "size": 40_000,
    "event": {"distribution": "exponential", "rate": 1},
    "competing_event": {"distribution": "exponential", "rate": 2},
    "groups": [{"label": "a"}, {"label": "b", "coefficient": 0.5, "competing_coefficient": -1}],
}
TOTAL_RATE = exp(0.5) + 2 * exp(-1)


@pytest.mark.parametrize(
    ("options", "expected_incidence"),
    [
        ({}, exp(0.5) / TOTAL_RATE * (1 - exp(-TOTAL_RATE))),
        ({"model": "fine_gray", "model_parameter": 0.3}, 1 - (1 - 0.3 * (1 - exp(-1))) ** exp(0.5)),
    ],
)
def test_draws_and_truth_have_the_stated_incidence(options, expected_incidence):
    design = SurvivalDesign.model_validate(DESIGN | options)

    table = DatasetSampler(design, seed=1)(0).table.slice(20_000)
    lifetimes = SurvivalPopulation(design).build_lifetimes(None, "b")

    event, time = np.asarray(table["event"]), np.asarray(table["time"])
    assert set(event) == {1, 2}
    assert np.mean((event == 1) & (time <= 1)) == pytest.approx(expected_incidence, abs=0.01)
    assert lifetimes.compute_parameter({"type": "cumulative_incidence", "at": 1}) == pytest.approx(
        expected_incidence, abs=3e-4
    )


def test_true_time_lost_is_conditional_on_the_start_time():
    lifetimes = SurvivalPopulation(SurvivalDesign.model_validate(DESIGN)).build_lifetimes(0.5, "a")

    time_lost = lifetimes.compute_parameter({"type": "restricted_mean_time_lost", "horizon": 1.5})

    assert time_lost == pytest.approx((1 - (1 - exp(-3)) / 3) / 3, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"competing_event": None}, "needs the design's competing_event"),
        ({"inspection_gap": {"distribution": "uniform"}}, "take no competing"),
        ({"model": "fine_gray", "model_parameter": 2}, "at most 1"),
    ],
)
def test_inconsistent_design_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        SurvivalDesign.model_validate(DESIGN | options)


@pytest.mark.parametrize(
    ("options", "expected_truths"),
    [({}, [0.5, None, None]), ({"model": "fine_gray", "model_parameter": 0.3}, [None, 0.5, None])],
)
def test_only_the_generating_model_has_true_coefficients(options, expected_truths):
    codes = {"column": "event", "event_values": [1], "censored_values": [0]}
    analyses = [
        {
            "kind": "transformation_model",
            "outcome": {"time": "time", "event": codes | overrides},
            "covariates": "group",
            "model": model,
        }
        for model, overrides in [
            ("cause_specific_cox", {"competing_values": [2]}),
            ("fine_gray", {"competing_values": [2]}),
            ("cox", {"event_values": [1, 2]}),
        ]
    ]
    design = DESIGN | options | {"size": 60}

    result = analyze(
        None, {"kind": "simulation", "design": design, "analyses": analyses, "runs": 2}
    )

    assert [summary["parameters"][0]["truth"] for summary in result["summaries"]] == expected_truths
