"""Every kind on tiny, degenerate tables returns a checked result or a refusal with a cause.

`make hard-inputs` runs the same checks on more tables.
"""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg

from elengine import analyze
from tests.support.analysis_catalog import ANALYSIS_CATALOG
from tests.support.hard_inputs import make_hard_job, run_hard_job

# Each analysis runs on `MIN_TABLE_COUNT` tables, then on more until it has `MIN_RESULT_COUNT`.
MIN_TABLE_COUNT, MAX_TABLE_COUNT, MIN_RESULT_COUNT = 2, 24, 2
MIN_OVERALL_RESULT_FRACTION = 0.55


@cache
def get_outcome(name, seed):
    return run_hard_job(name, seed)[0]


@pytest.mark.parametrize("name", ANALYSIS_CATALOG)
def test_hard_tables_give_checked_results_or_refusals(name):
    outcomes = Counter()
    for seed in range(MAX_TABLE_COUNT):
        if seed < MIN_TABLE_COUNT or outcomes["result"] < MIN_RESULT_COUNT:
            outcomes[get_outcome(name, seed)] += 1

    assert outcomes["result"] >= MIN_RESULT_COUNT, outcomes


def test_most_hard_tables_give_a_result():
    outcomes = Counter(
        get_outcome(name, seed) for name in ANALYSIS_CATALOG for seed in range(MIN_TABLE_COUNT)
    )

    assert outcomes["result"] >= MIN_OVERALL_RESULT_FRACTION * outcomes.total(), outcomes


def test_wide_cox_estimates_maximize_the_partial_likelihood():
    name = "Cox, 50 covariates, one-step"
    seed = next(seed for seed in range(MAX_TABLE_COUNT) if not make_hard_job(name, seed)[2])
    table, _, _ = make_hard_job(name, seed)

    result = analyze(table, ANALYSIS_CATALOG[name][1])

    design = np.column_stack([table[f"x{index}"] for index in range(50)])
    scales = design.std(axis=0)
    estimates = scales * [coefficient["estimate"] for coefficient in result["coefficients"]]
    model = PHReg(table["time"], design / scales, status=table["event"], ties="efron")
    score = model.score(estimates)
    newton_decrement = score @ np.linalg.solve(-model.hessian(estimates), score)
    assert newton_decrement == pytest.approx(0, abs=1e-8)
