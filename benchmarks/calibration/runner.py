"""Measures cells in a process pool, and caches each finished cell so that a run can resume."""

import hashlib
import json
import multiprocessing
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict, astuple, dataclass
from functools import cache
from pathlib import Path

import elengine
from benchmarks.calibration.scenario import BaseScenario, Measurement
from benchmarks.calibration.scenarios import list_module_names, list_scenarios

PACKAGE_DIRECTORY = Path(__file__).parent


@dataclass(frozen=True)
class Cell:
    module_name: str
    scenario_index: int
    sample_size: int
    fraction: float

    @property
    def scenario(self) -> BaseScenario:
        return list_scenarios(self.module_name)[self.scenario_index]

    @property
    def description(self) -> str:
        labels = ", ".join(filter(None, self.scenario.list_labels()))
        return f"{self.scenario.kind} [{labels}], {self.sample_size} rows, {self.fraction}"

    def compute_cache_key(self) -> str:
        """Return a key that changes with the cell, its scenario module and the engine's source."""
        return ":".join(map(str, [_hash_sources(self.module_name), *astuple(self)]))


@dataclass(frozen=True)
class CellResult:
    measurements: list[Measurement]
    cpu_seconds: float


def list_cells(filters: Sequence[str], sample_sizes: Sequence[int] | None) -> list[Cell]:
    """Return the cells with one of `sample_sizes` that match any of `filters`.

    A filter is a kind, a module name, a part of a label, or KIND:LABEL. Empty arguments select all.
    """
    return [
        Cell(module_name, index, sample_size, fraction)
        for module_name in list_module_names()
        for index, scenario in enumerate(list_scenarios(module_name))
        if not filters or any(_matches_filter(module_name, scenario, text) for text in filters)
        for sample_size in scenario.sample_sizes
        if not sample_sizes or sample_size in sample_sizes
        for fraction in scenario.fractions
    ]


def measure_cells(
    cells: Sequence[Cell], results_path: Path, process_count: int
) -> dict[Cell, CellResult]:
    """Return the results of `cells`, measuring and appending those that `results_path` lacks.

    A cell that raises an exception is reported on stderr and left out.
    """
    cached_results = _read_results(results_path)
    keys = {cell: cell.compute_cache_key() for cell in cells}
    results = {cell: cached_results[key] for cell, key in keys.items() if key in cached_results}
    results_path.parent.mkdir(parents=True, exist_ok=True)
    pool = ProcessPoolExecutor(process_count, multiprocessing.get_context("spawn"))
    try:
        futures = {pool.submit(_measure_cell, cell): cell for cell in cells if cell not in results}
        for future in as_completed(futures):
            cell = futures[future]
            if error := future.exception():
                print(f"{cell.description}: {error!r}", file=sys.stderr)
                continue
            result = results[cell] = future.result()
            with results_path.open("a") as results_file:
                results_file.write("\n" + json.dumps({"key": keys[cell]} | asdict(result)))
            progress = f"{len(results)}/{len(cells)}"
            print(f"{progress} {cell.description}: {result.cpu_seconds:.1f} s", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)
    return {cell: results[cell] for cell in cells if cell in results}


def _measure_cell(cell: Cell) -> CellResult:
    start_seconds = time.process_time()
    measurements = cell.scenario.measure_cell(cell.sample_size, cell.fraction)
    return CellResult(measurements, time.process_time() - start_seconds)


def _matches_filter(module_name: str, scenario: BaseScenario, text: str) -> bool:
    names, labels = (module_name, scenario.kind), " ".join(scenario.list_labels())
    name, _, label = text.partition(":")
    return label in labels if name in names else text in labels


def _read_results(results_path: Path) -> dict[str, CellResult]:
    results = {}
    for line in results_path.read_text().splitlines() if results_path.exists() else []:
        try:
            record = json.loads(line)
        except json.JSONDecodeError:  # The first line is empty; an interrupted write is partial.
            continue
        measurements = [Measurement(**fields) for fields in record["measurements"]]
        results[record["key"]] = CellResult(measurements, record["cpu_seconds"])
    return results


@cache
def _hash_sources(module_name: str) -> str:
    paths: Iterable[Path] = [
        *sorted(Path(elengine.__file__).parent.rglob("*.py")),
        PACKAGE_DIRECTORY / "designs.py",
        PACKAGE_DIRECTORY / "scenario.py",
        PACKAGE_DIRECTORY / "scenarios" / f"{module_name}.py",
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
