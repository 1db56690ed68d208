"""A `not_converged` error names the solver, the iteration count and the tolerance."""

import pickle

import numpy as np
import pytest

from elengine.core.errors import NotConverged
from elengine.solvers import dual


def test_iteration_limit_error_names_solver_count_and_tolerance(monkeypatch):
    monkeypatch.setattr(dual, "MAX_ITERATIONS", 2)

    with pytest.raises(NotConverged, match=r"dual Newton .* after 2 iterations at tolerance 1e-13"):
        dual.solve_dual(np.array([[-1.0], [5.0], [9.0]]), np.ones(3))


def test_message_survives_copying_and_pickling():
    error = NotConverged(
        "EM solver", iteration_count=1, tolerance=1e-8, cause="no step helps", advice="Use Newton."
    )

    restored = pickle.loads(pickle.dumps(error.prefix_pointers("/analysis")))

    assert isinstance(restored, NotConverged)
    assert (str(restored), restored.message) == 2 * (
        "The EM solver did not converge after 1 iteration at tolerance 1e-08: no step helps. "
        "Use Newton.",
    )
