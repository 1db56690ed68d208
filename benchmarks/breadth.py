"""Time every kind and option on every interface: `python -m benchmarks.breadth [FILTER ...]`.

Nothing was tuned on these data. Each value is from one run, and the memory is the increase in the
process's peak RSS. A FILTER selects the jobs whose names contain it.
"""

import ctypes
import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import elengine
from benchmarks.__main__ import format_duration
from benchmarks.harness import time_call
from elengine.columns.references import resolve_required_columns
from elengine.core.limits import Limits
from elengine.pipeline import parse_specification
from tests.support.analysis_catalog import (
    ANALYSIS_CATALOG,
    make_comparison_spec,
    make_derived_columns,
    make_functional_spec,
    make_transformation_spec,
)
from tests.support.deployment import Deployment
from tests.support.process_memory import read_memory_megabytes

ENGINE = "`compute_seconds`"
INTERFACES = ["`analyze`", "HTTP", "Batch", "Command", "CSV tables", "Report"]
TABLE_HEADERS = ["Job", "Rows", "`analyze`, a tenth of the rows", "Growth", "Memory, MB"]
TABLE_HEADERS += [ENGINE, *INTERFACES]
COVARIATE_NAMES = [f"x{index}" for index in range(50)]
SIMULATION_RUN_COUNT = 20
BASELINE_ROW_COUNT, SUMMARY_JOB_COUNT = 100, 3

type Job = tuple[pa.Table | None, dict[str, Any]]


@dataclass(frozen=True)
class Measurement:
    """The `seconds` of job `name` by interface, and its `growth` from a tenth of the rows."""

    name: str
    growth: float
    seconds: dict[str, float]


def make_covariate(name: str, row_count: int) -> np.ndarray:
    return np.random.default_rng([row_count, COVARIATE_NAMES.index(name), 1]).normal(size=row_count)


@cache
def make_hospital_columns(row_count: int) -> dict[str, pa.Array]:
    """Return the simulated hospital data, apart from the columns of `COVARIATE_NAMES`."""
    rng, x0 = np.random.default_rng(row_count), make_covariate("x0", row_count)
    treated, frailty = rng.random(row_count) < 0.4, rng.gamma(2, 0.5, row_count)
    event_time = 400 * rng.weibull(1.3, row_count) * np.exp(0.3 * treated - 0.4 * x0) / frailty
    time = np.minimum(event_time, rng.uniform(200, 2_000, row_count))
    event = event_time == time
    visit_gap = 60 * rng.uniform(0.8, 1.2, row_count)
    last_visit = np.floor(event_time / 60) * visit_gap
    # A subject has from one visit to hundreds.
    subject = (row_count // 8 * rng.random(row_count) ** 1.5).astype(int)
    visit_time = rng.uniform(0, 3, row_count)
    intercepts, slopes = rng.normal(size=(2, row_count))[:, subject]
    mean_value = np.sin(2 * visit_time) + x0 + intercepts + 0.3 * slopes * visit_time
    columns = make_derived_columns(time, event) | {
        "id": np.strings.add("P-", rng.permutation(row_count).astype(str)),
        "time": time,
        "days": np.ceil(time),
        "entry": np.floor(time * rng.random(row_count) ** 3),
        "event": event,
        "status": event * (1 + np.arange(row_count) % 2),
        "rare": event & (rng.random(row_count) < 0.14),
        "lower": np.minimum(last_visit, 900),
        "upper": np.where(last_visit < 900, last_visit + visit_gap, np.nan),
        "value": mean_value + rng.standard_t(5, row_count),
        "visit": visit_time,
        "count": rng.integers(1, 5, row_count),
        "arm": np.where(treated, "new", "usual"),
        "site": np.strings.add("site ", rng.integers(0, 100, row_count).astype(str)),
        "centre": rng.integers(0, 200, row_count),
        "subject": np.strings.add("S-", subject.astype(str)),
    }
    return {name: pa.array(values) for name, values in columns.items()}


def make_dataset_job(analysis: dict[str, Any], row_count: int) -> Job:
    """Return `analysis` with a hospital table that has only the columns that it needs."""
    columns = make_hospital_columns(row_count)
    names = resolve_required_columns(
        parse_specification(analysis), [*COVARIATE_NAMES, *columns], Limits()
    )
    return pa.table(
        {
            name: columns[name] if name in columns else make_covariate(name, row_count)
            for name in names
        }
    ), analysis


def make_simulation_job(row_count: int) -> Job:
    """Return a simulation of a clustered trial whose runs have `row_count` rows in all."""
    design = {
        "size": row_count // SIMULATION_RUN_COUNT,
        "event": {"distribution": "weibull", "shape": 1.3, "scale": 400},
        "censoring": {"distribution": "uniform", "min": 200, "max": 2_000},
        "groups": [{"label": "usual"}, {"label": "new", "coefficient": -0.3}],
        "covariates": [{"name": "x0", "coefficient": 0.4}],
        "clusters": {"count": 20, "kendall_tau": 0.1},
    }
    analyses = [
        make_comparison_spec(group="group", cluster="cluster"),
        make_transformation_spec(covariates="group + x0", cluster="cluster"),
    ]
    fields = {"design": design, "analyses": analyses, "runs": SIMULATION_RUN_COUNT}
    return None, {"kind": "simulation", **fields}


# Maps each name to (row count, function from a row count to the job).
JOB_FACTORIES: dict[str, tuple[int, Callable[[int], Job]]] = {
    name: (row_count, partial(make_dataset_job, analysis))
    for name, (row_count, analysis) in ANALYSIS_CATALOG.items()
} | {f"Simulation, {SIMULATION_RUN_COUNT} runs": (100_000, make_simulation_job)}


def measure_in_process(job: Job) -> tuple[float, float]:
    """Return the elapsed seconds and the added peak megabytes of `elengine.analyze`."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    initial_megabytes = read_memory_megabytes("VmRSS")
    seconds, _ = time_call(elengine.analyze, *job)
    return seconds, max(read_memory_megabytes("VmHWM") - initial_megabytes, 0.0)


def measure_service(service: Deployment, job: Job) -> dict[str, float]:
    """Return the elapsed seconds of `job` on each interface of `service`.

    The command uploads its file and prints the JSON result; the others use a stored dataset.
    """
    client, http_client = service.create_client(), service.create_http_client()
    table, analysis = job
    request, paths = {"analysis": analysis}, [service.temp_directory / "spec.json"]
    paths[0].write_text(json.dumps(analysis))
    if table is not None:
        paths.insert(0, service.temp_directory / "data.parquet")
        pq.write_table(table, paths[0])
        request["dataset"] = client.upload(paths[0])["id"]
    seconds = {}
    seconds["HTTP"], response = time_call(
        lambda: http_client.post("/v1/jobs", json=request, headers={"Prefer": "wait=600"})
    )
    finished_job = response.raise_for_status().json()
    seconds[ENGINE], links = finished_job["compute_seconds"], finished_job["links"]
    del response, finished_job  # the garbage collector would traverse them during the timings
    calls = {
        "Batch": lambda: list(client.result_lines(client.submit_batch([request]))),
        "Command": lambda: service.run_cli(
            "run", *paths, "--json", "--url", service.url, check=True
        ),
        "CSV tables": lambda: list(map(client.download, links["tables"].values())),
        "Report": lambda: client.download(links["report"]),
    }
    return seconds | {interface: time_call(call)[0] for interface, call in calls.items()}


def measure_job(service: Deployment, name: str) -> Measurement:
    """Measure the job `name`, and print its table row."""
    row_count, make_job = JOB_FACTORIES[name]
    small_job, job = make_job(row_count // 10), make_job(row_count)
    elengine.analyze(*small_job)  # warm up the imports
    small_seconds, small_memory = measure_in_process(small_job)
    large_seconds, large_memory = measure_in_process(job)
    growth = large_seconds / small_seconds
    seconds = measure_service(service, job) | {"`analyze`": large_seconds}
    cells = [name, f"{row_count:,}", format_duration(small_seconds), f"{growth:.2g}×"]
    cells.append(f"{small_memory:.0f}, {large_memory:.0f}")
    cells += [format_duration(seconds[column]) for column in (ENGINE, *INTERFACES)]
    print(f"| {' | '.join(cells)} |", flush=True)
    return Measurement(name, growth, seconds)


def format_largest_ratios(ratios: Iterable[tuple[float, str]]) -> str:
    largest_ratios = sorted(ratios, reverse=True)[:SUMMARY_JOB_COUNT]
    return "; ".join(f"{ratio:.1f}× ({name})" for ratio, name in largest_ratios)


def print_summary(measurements: list[Measurement], baseline_seconds: dict[str, float]) -> None:
    """Print the largest growth factors, and each interface's ratios to the engine's time."""
    print(
        "\nLargest growth at ten times the rows:",
        format_largest_ratios((item.growth, item.name) for item in measurements),
        f"\n\nRatios to {ENGINE}, after subtracting the fixed time, which is that of a "
        f"{BASELINE_ROW_COUNT}-row job:\n",
    )
    print("| Interface | Fixed time | Median | Over 2× | Largest |\n|---|--:|--:|--:|---|")
    for interface in INTERFACES:
        fixed_seconds = baseline_seconds[interface]
        ratios = [
            ((item.seconds[interface] - fixed_seconds) / item.seconds[ENGINE], item.name)
            for item in measurements
        ]
        values = np.array([ratio for ratio, _ in ratios])
        print(
            f"| {interface} | {format_duration(fixed_seconds)} | {np.median(values):.1f}× | "
            f"{(values > 2).sum()} of {len(values)} | {format_largest_ratios(ratios)} |"
        )


def measure_baseline(service: Deployment) -> dict[str, float]:
    """Return each interface's shortest time in three runs of a job of `BASELINE_ROW_COUNT` rows."""
    job = make_dataset_job(make_functional_spec(), BASELINE_ROW_COUNT)
    runs = [
        measure_service(service, job) | {"`analyze`": measure_in_process(job)[0]} for _ in range(3)
    ]
    return {interface: min(seconds[interface] for seconds in runs) for interface in INTERFACES}


def main(name_filters: list[str]) -> None:
    names = [name for name in JOB_FACTORIES if any(text in name for text in name_filters or [""])]
    if not names:
        sys.exit(f"No job's name contains any of {name_filters}.")
    print(f"| {' | '.join(TABLE_HEADERS)} |\n|---|{'--:|' * (len(TABLE_HEADERS) - 1)}")
    # One worker process, so that a split job's time is comparable with the in-process time.
    with Deployment("embedded", workers=1) as service:
        baseline_seconds = measure_baseline(service)
        print_summary([measure_job(service, name) for name in names], baseline_seconds)


if __name__ == "__main__":
    main(sys.argv[1:])
