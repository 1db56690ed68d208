"""A profile does not repeat a continuation that stalled at the boundary of the convex hull."""

import numpy as np
import pytest

from elengine.core.samples import Sampling
from elengine.inference.profiles import RegressionProfile
from elengine.models.equations.fitting import fit_equations


def test_values_beyond_a_known_boundary_take_no_continuation_step(monkeypatch):
    response = np.array([0.0, 1.0, 3.0, 8.0])
    fit = fit_equations("gaussian", response, np.ones((4, 1)), None, Sampling(np.ones(4)))
    profile, transform = RegressionProfile(fit.regression, [0]), fit.regression.transform

    def fit_at(mean):
        return profile.fit_constrained(transform.to_working_units([0], np.array([mean])))

    assert fit_at(20.0) is None
    assert fit_at(7.999) is not None
    assert fit_at(0.001) is not None
    monkeypatch.setattr(profile, "_take_continuation_step", lambda *_: pytest.fail("took a step"))
    assert fit_at(8.1) is None
