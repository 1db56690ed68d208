"""Sensitivity against a greedy search by `coxph` refits, and deletion in a comparison."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import BenchmarkResult, Timing, compare_with_baseline, time_engine, time_r
from benchmarks.transformation import FORMULA, make_cohort, make_spec

SMALL_ROW_COUNT, LARGE_ROW_COUNT = 10_000, 100_000
TARGET_SPEEDUP, MAX_GROWTH, MAX_DELETION_OVERHEAD = 1_000, 15, 0.5
# A greedy step refits once without each row. This many refits are timed, and scaled.
REFIT_COUNT = 10
TERM = "z5"
COMPARED_PARAMETERS = [
    {"type": "restricted_mean", "horizon": 365},
    {"type": "survival", "at": 365},
    {"type": "quantile", "probability": 0.5},
    {"type": "win_probability"},
]


def time_greedy_search(data, deleted_rows):
    """Return the scaled time of a search for `deleted_rows`, and the estimate without them."""
    timing = time_r(
        data | {"deleted": 1 * np.isin(np.arange(1, SMALL_ROW_COUNT + 1), deleted_rows)},
        ["survival"],
        f"for (row in 1:{REFIT_COUNT}) fit(-row); estimate",
        f"fit <- function(rows) coxph(Surv(time, event) ~ {FORMULA}, data[rows, ]); "
        f"estimate <- coef(fit(data$deleted == 0))['{TERM}']",
    )
    return Timing(timing.seconds * SMALL_ROW_COUNT / REFIT_COUNT * len(deleted_rows), timing.output)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    spec = make_spec(diagnostics={"sensitivity": {"term": TERM}})
    cohort = make_cohort(SMALL_ROW_COUNT)
    timing = time_engine(cohort, spec)
    deleted_set = timing.output.diagnostics.sensitivity.significance
    yield compare_with_baseline(
        f"Cox sensitivity, a set of {deleted_set.count}",
        SMALL_ROW_COUNT,
        timing,
        [deleted_set.estimate_without],
        "R coxph, greedy refits (scaled)",
        lambda: time_greedy_search(cohort, deleted_set.rows),
        TARGET_SPEEDUP,
        1e-5,
    )
    cohort = make_cohort(LARGE_ROW_COUNT)
    large_timing = time_engine(cohort, spec)
    count = large_timing.output.diagnostics.sensitivity.significance.count
    growth = large_timing.seconds / timing.seconds
    yield BenchmarkResult(
        f"Cox sensitivity, a set of {count}",
        LARGE_ROW_COUNT,
        large_timing.seconds,
        target=f"at most {MAX_GROWTH} times the above",
        note=f"{growth:.1f} times" + ", above target" * (growth > MAX_GROWTH),
    )
    for parameter in COMPARED_PARAMETERS:
        outcome = {"time": "time", "event": "event"}
        spec = {"kind": "comparison", "outcome": outcome, "group": "z6", "parameter": parameter}
        seconds = time_engine(cohort, spec | {"diagnostics": {}}).seconds
        overhead = seconds / time_engine(cohort, spec).seconds - 1
        yield BenchmarkResult(
            f"Comparison of {parameter['type']}, with deletion",
            LARGE_ROW_COUNT,
            seconds,
            target=f"adds at most {MAX_DELETION_OVERHEAD:.0%}",
            note=f"adds {overhead:.0%}" + ", above target" * (overhead > MAX_DELETION_OVERHEAD),
        )
