"""Benchmarks of simulations, subgroups and reports, none of which has a baseline."""

import json
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import (
    BenchmarkResult,
    measure_best_time,
    measure_peak_megabytes,
    time_engine,
)
from elengine import pipeline
from elengine.contract.wire import to_json
from elengine.core.progress import Progress
from elengine.pipeline import list_table_names, present_result
from service.reports import render_csv, render_report

ZHENG_STUDY_PATH = Path(__file__).parents[1] / "examples" / "simulation" / "zheng.json"
OUTCOME = {"time": "time", "event": "event"}
BY_WARD_SPEC = {
    "kind": "functional",
    "outcome": OUTCOME,
    "parameters": [{"type": "survival", "at": 200}, {"type": "restricted_mean", "horizon": 200}],
    "by": "ward",
}
INFLUENCE_SPEC = {
    "kind": "transformation_model",
    "outcome": OUTCOME,
    "covariates": "age + dose",
    "id": "patient",
    "diagnostics": {"deletion": "one_step"},
}


def make_patient_data(row_count: int, ward_count: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    event_times, censoring_times = rng.exponential(400, row_count), rng.uniform(0, 1_000, row_count)
    return {
        "time": np.ceil(np.minimum(event_times, censoring_times)),
        "event": event_times <= censoring_times,
        "ward": np.char.add("W", rng.integers(ward_count, size=row_count).astype(str)),
        "patient": np.char.add("P", np.arange(row_count).astype(str)),
        "age": rng.normal(60, 10, row_count),
        "dose": rng.lognormal(size=row_count),
    }


def benchmark_zheng_study() -> Iterator[BenchmarkResult]:
    study = json.loads(ZHENG_STUDY_PATH.read_text())["jobs"][0]["analysis"]
    spec, name = pipeline.parse_specification(study), "Zheng's 1,000 runs of three analyses"
    serial_timing = measure_best_time(lambda: pipeline.run_analysis(spec, None, None))
    peak_100_runs, peak_3000_runs = (
        measure_peak_megabytes(partial(pipeline.analyze, None, study | {"runs": run_count}))
        for run_count in (100, 3_000)
    )
    memory_note = f"peak {peak_100_runs:.0f} MB at 100 runs, {peak_3000_runs:.0f} MB at 3,000"
    yield BenchmarkResult(
        f"{name}, one core", spec.design.row_count, serial_timing.seconds, note=memory_note
    )
    with ProcessPoolExecutor(2) as pool:
        parallel_timing = measure_best_time(
            lambda: pipeline.run_analysis(spec, None, None, Progress(map_function=pool.map))
        )
    assert to_json(parallel_timing.output) == to_json(serial_timing.output)
    yield BenchmarkResult(
        f"{name}, two cores",
        spec.design.row_count,
        parallel_timing.seconds,
        target="5 s",
        note="same result",
    )


def benchmark_report(
    name: str, row_count: int, spec: dict[str, Any], result: Any
) -> BenchmarkResult:
    timing = measure_best_time(
        lambda: render_report(pipeline.parse_specification(spec), result, None, None)
    )
    size_note = f"{len(timing.output.encode()) / 1e6:.2f} MB"
    return BenchmarkResult(
        f"Report of {name}", row_count, timing.seconds, target="under 3 MB", note=size_note
    )


def benchmark_subgroups() -> Iterator[BenchmarkResult]:
    for row_count, ward_count, target in ((30_000, 500, "2 s"), (300_000, 5_000, "20 s")):
        name, engine_timing = (
            f"{ward_count:,} subgroups",
            time_engine(make_patient_data(row_count, ward_count), BY_WARD_SPEC),
        )
        yield BenchmarkResult(
            f"{name}, survival and restricted mean", row_count, engine_timing.seconds, target=target
        )
    names_timing = measure_best_time(
        lambda: list_table_names(pipeline.parse_specification(BY_WARD_SPEC), engine_timing.output)
    )
    yield BenchmarkResult(f"Table names of {name}", row_count, names_timing.seconds)
    yield benchmark_report(name, row_count, BY_WARD_SPEC, engine_timing.output)


def benchmark_million_row_outputs() -> Iterator[BenchmarkResult]:
    row_count = 1_000_000
    result = time_engine(make_patient_data(row_count, 1), INFLUENCE_SPEC).output
    yield benchmark_report(
        "a Cox model with influence by patient", row_count, INFLUENCE_SPEC, result
    )
    cases_table = next(
        table
        for table in present_result(pipeline.parse_specification(INFLUENCE_SPEC), result).tables
        if table.name == "cases"
    )
    timing = measure_best_time(lambda: render_csv(cases_table))
    size_note = f"{len(cases_table.columns)} columns, {len(timing.output) / 1e6:.0f} MB"
    yield BenchmarkResult(
        "CSV of each patient's influence", row_count, timing.seconds, note=size_note
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    yield from benchmark_zheng_study()
    yield from benchmark_subgroups()
    yield from benchmark_million_row_outputs()
