"""Run every catalog analysis on seeded hard tables, and check each result or refusal."""

import argparse
import sys
import time
import traceback
import warnings
import zlib
from collections import Counter
from contextlib import suppress

import numpy as np

from elengine import Refusal
from elengine.pipeline import parse_specification
from tests.support.analysis_catalog import ANALYSIS_CATALOG, WIDE_FORMULA
from tests.support.hard_tables import HardTableGenerator
from tests.support.metamorphic import (
    RELATIONS,
    check_deletion_against_refit,
    check_equivalent,
    run_job,
)
from tests.support.result_checks import check_result

# `not_converged` is a failure: it names a solver, and not a cause in the data.
REFUSAL_CODES = ("invalid_data", "invalid_specification", "not_estimable", "too_large")
WIDE_EXTRA_ROW_COUNT = 200  # 50 coefficients cannot be estimated from 40 rows
# Each is added to this fraction of the jobs whose specification allows it.
SHARED_FIELD_PROBABILITY = 0.2
SHARED_FIELDS = {
    "sampling_weights": "sampling_weight",
    "cluster": "site",
    "weights": "count",
    "invalid_rows": "exclude",
}


def make_hard_job(name, seed):
    """Return the table, specification and feature names of job `seed` of the entry `name`."""
    rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
    spec = ANALYSIS_CATALOG[name][1]
    is_wide = spec.get("covariates") == WIDE_FORMULA
    generator = HardTableGenerator(rng, WIDE_EXTRA_ROW_COUNT * is_wide)
    table = generator.draw_table()
    for field, column in SHARED_FIELDS.items():
        # A subject's rows may be in several sites, and would be refused.
        if rng.random() < SHARED_FIELD_PROBABILITY and not (
            field == "cluster" and "subject" in spec
        ):
            with suppress(Refusal):
                parse_specification({field: column} | spec)
                spec = {field: column} | spec
    return table, spec, generator.features


def run_hard_job(name, seed):
    """Check one job, and return "result" or its refusal code, and its CPU seconds."""
    table, spec, _ = make_hard_job(name, seed)
    start_time = time.process_time()
    outcome = run_job(table, spec)
    seconds = time.process_time() - start_time
    if isinstance(outcome, Refusal):
        assert outcome.code in REFUSAL_CODES, outcome.message
    else:
        assert outcome["sample"]["rows_used"] <= outcome["sample"]["rows_read"] == len(table["id"])
        check_result(outcome)
        check_deletion_against_refit(table, spec, outcome)
    jobs = [(relation, job) for relation in RELATIONS if (job := relation(table, spec))]
    if jobs:
        relation, job = jobs[seed % len(jobs)]
        try:
            check_equivalent(outcome, run_job(job.table, job.spec), job.factor)
        except AssertionError as error:
            raise AssertionError(f"{relation.__name__}: {error}") from None
    return outcome.code if isinstance(outcome, Refusal) else "result", seconds


def describe_failure(name, seed, error):
    table, spec, features = make_hard_job(name, seed)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    features += [field for field in SHARED_FIELDS if field in spec]
    return (
        f"FAILURE {name!r}, seed {seed} ({', '.join([f'{len(table["id"])} rows', *features])}): "
        f"{type(error).__name__} in {frame.name}: {' '.join(str(error).split())[:400]}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50, help="tables for each entry")
    parser.add_argument("--seed", type=int, default=0, help="the first table's seed")
    parser.add_argument("--only", default="", help="text that an entry's name must contain")
    options = parser.parse_args()
    warnings.simplefilter("error", RuntimeWarning)
    totals = Counter()
    for name in [name for name in ANALYSIS_CATALOG if options.only in name]:
        outcomes, slowest = Counter(), (0.0, options.seed)
        for seed in range(options.seed, options.seed + options.count):
            try:
                outcome, seconds = run_hard_job(name, seed)
                slowest = max(slowest, (seconds, seed))
            except Exception as error:
                outcome = "failure"
                print(describe_failure(name, seed, error))
            outcomes[outcome] += 1
        print(
            f"{name}: {dict(outcomes)}; slowest {slowest[0]:.2f} s, seed {slowest[1]}", flush=True
        )
        totals += outcomes
    print(f"{totals.total():,} jobs: {dict(totals)}")
    sys.exit(totals["failure"] > 0)


if __name__ == "__main__":
    main()
