"""Limits from the backward recursion, against Newton's method."""

import numpy as np
import pytest

import elengine
from elengine.models.distribution import multiplier_path

ROW_COUNT = 4 * multiplier_path.MIN_POINT_COUNT
RNG = np.random.default_rng(2)
NORMAL = RNG.standard_normal(ROW_COUNT)
EVENT_TIMES, CENSORING_TIMES = RNG.exponential([[1], [2]], (2, ROW_COUNT))
TIMES, EVENTS = np.minimum(EVENT_TIMES, CENSORING_TIMES), EVENT_TIMES < CENSORING_TIMES
MEAN, RESTRICTED_MEAN = {"type": "mean"}, {"type": "restricted_mean", "horizon": 2}
# Each case has times, events, a parameter, and whether the recursion finds its limits.
CASES = {
    "normal": (NORMAL, None, MEAN, True),
    "skewed": (np.exp(0.9 * NORMAL), None, MEAN, True),
    "tiny": (1e-100 * NORMAL, None, MEAN, True),
    "outlier": (np.append(NORMAL[1:], 1e6), None, MEAN, False),
    "restricted mean": (TIMES, EVENTS, RESTRICTED_MEAN, True),
    "ties": (TIMES.round(3), EVENTS, RESTRICTED_MEAN, True),
    "survival": (TIMES, EVENTS, {"type": "survival", "at": 0.3}, True),
    "censored last time": (np.minimum(TIMES, 2), EVENTS & (TIMES < 2), MEAN, True),
    "mass at the origin": (TIMES + 1e3, EVENTS, RESTRICTED_MEAN | {"horizon": 1_002}, False),
}


@pytest.mark.parametrize("name", CASES)
def test_limits_match_newton_solver(name, monkeypatch):
    times, events, parameter, uses_recursion = CASES[name]
    data = {"time": times, "count": 1 + np.arange(ROW_COUNT) % 3}
    outcome = {"value": "time"}
    if events is not None:
        data["event"], outcome = events, {"time": "time", "event": "event"}
    spec = {"kind": "functional", "outcome": outcome, "weights": "count", "parameters": [parameter]}

    result = elengine.analyze(data, spec)

    monkeypatch.setattr(multiplier_path, "MIN_POINT_COUNT", np.inf)
    expected = elengine.analyze(data, spec)["parameters"][0]["interval"]
    tolerance = 1e-8 * (expected["upper"] - expected["lower"])
    assert result["parameters"][0]["interval"] == pytest.approx(expected, rel=0, abs=tolerance)
    assert (result["iterations"] == 1) == uses_recursion
