"""Cox's model with its checks, and the shared frailty model, against R's survival."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import BenchmarkResult, compare_with_baseline, time_engine, time_r
from benchmarks.transformation import FORMULA, get_estimates, make_cohort, make_spec

ROW_COUNT, CLUSTER_COUNT, FRAILTY_VARIANCE = 100_000, 100, 0.5
TARGET_SPEEDUP = 10
R_FORMULA = f"Surv(time, event) ~ {FORMULA}"


def make_frailty_cohort(row_count):
    """Return `make_cohort` with times divided by a gamma frailty for each hospital."""
    rng, data = np.random.default_rng(CLUSTER_COUNT), make_cohort(row_count)
    hospitals = rng.integers(CLUSTER_COUNT, size=row_count)
    frailties = rng.gamma(1 / FRAILTY_VARIANCE, FRAILTY_VARIANCE, CLUSTER_COUNT)
    # The cohort's cumulative hazard is exp(t/365) − 1.
    times = 365 * np.log1p(np.expm1(data["time"] / 365) / frailties[hospitals])
    return data | {"time": times, "hospital": hospitals}


def run_benchmarks() -> Iterator[BenchmarkResult]:
    cohort = make_cohort(ROW_COUNT)
    jobs = [
        (
            "Cox with the proportional-hazards test",
            cohort,
            {"proportional_hazards_test": {}},
            lambda timing: [timing.output.proportional_hazards_test.overall.statistic],
            "R coxph, cox.zph",
            f"cox.zph(coxph({R_FORMULA}, data))$table['GLOBAL', 'chisq']",
        ),
        (
            "Cox with concordance",
            cohort,
            {"concordance": True},
            lambda timing: list(dict(timing.output.concordance).values()),
            "R coxph, concordance",
            f"fit <- concordance(coxph({R_FORMULA}, data)); c(fit$concordance, sqrt(fit$var))",
        ),
        (
            f"Shared gamma frailty, {CLUSTER_COUNT} clusters",
            make_frailty_cohort(ROW_COUNT),
            {"model": "shared_gamma_frailty", "cluster": "hospital"},
            get_estimates,
            "R coxph with frailty()",
            f"coef(coxph({R_FORMULA} + frailty(hospital), data, ties = 'breslow'))",
        ),
    ]
    for name, data, options, get_output, baseline_name, r_code in jobs:
        timing = time_engine(data, make_spec(**options))
        yield compare_with_baseline(
            name,
            ROW_COUNT,
            timing,
            get_output(timing),
            baseline_name,
            partial(time_r, data, ["survival"], r_code),
            TARGET_SPEEDUP,
            # R's search for the frailty variance stops short of the maximum at this size.
            1e-3,
        )
