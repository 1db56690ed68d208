"""Measure the coverage of every default interval, and the error rates of tests.

Exits with status 1 if a default's error rate is over two Monte Carlo errors above 7.5%.
"""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.calibration.runner import list_cells, measure_cells
from benchmarks.calibration.tables import format_tables, write_docs

DEFAULT_RESULTS_PATH = Path.home() / ".cache" / "elengine" / "calibration.jsonl"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("filters", nargs="*", help="a kind, a part of a label, or KIND:LABEL")
    parser.add_argument("--sizes", nargs="+", type=int, help="only these sample sizes")
    parser.add_argument("--processes", type=int, default=os.process_cpu_count())
    parser.add_argument(
        "--results", type=Path, default=DEFAULT_RESULTS_PATH, help="the cache of finished cells"
    )
    parser.add_argument(
        "--write-docs", action="store_true", help="replace the tables of docs/calibration.md"
    )
    arguments = parser.parse_args()
    if arguments.write_docs and (arguments.filters or arguments.sizes):
        parser.error("--write-docs needs every cell; remove the filters and --sizes")
    if not (cells := list_cells(arguments.filters, arguments.sizes)):
        parser.error(f"no cell matches filters={arguments.filters}, sizes={arguments.sizes}")

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The spawned processes inherit it.
    results = measure_cells(cells, arguments.results, arguments.processes)
    tables, error_count = format_tables(results), len(cells) - len(results)
    if arguments.write_docs and not error_count:
        write_docs(tables)
    failure_count = sum(
        measurement.is_failure
        for cell, result in results.items()
        if cell.scenario.is_default
        for measurement in result.measurements
    )
    cpu_seconds = sum(result.cpu_seconds for result in results.values())
    print(
        f"{tables}\nFailures, in bold: {failure_count}. Cells that raised an exception: "
        f"{error_count}. CPU time: {cpu_seconds:.0f} s."
    )
    return int(failure_count + error_count > 0)


if __name__ == "__main__":
    sys.exit(main())
