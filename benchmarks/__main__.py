"""Print the timings as a Markdown table: `python -m benchmarks [FAMILY ...]`.

A family is a module of this package with a `run_benchmarks()` function.
"""

import importlib
import pkgutil
import sys
from pathlib import Path


def format_duration(seconds: float | None) -> str:
    """Format `seconds` in s or ms to three significant digits; None gives an empty string."""
    if seconds is None:
        return ""
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def main(requested_families: list[str]) -> None:
    module_names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    print("| Job | Rows | elengine | Peer | Peer's time | Ratio | Target | Note |")
    print("|---|--:|--:|---|--:|--:|--:|---|")
    for name in requested_families or [name for name in module_names if name != "__main__"]:
        for result in getattr(
            importlib.import_module(f"benchmarks.{name}"), "run_benchmarks", list
        )():
            speedup = result.baseline_seconds and result.baseline_seconds / result.seconds
            ratio_text = (
                "" if not speedup else f"{speedup:,.0f}×" if speedup >= 10 else f"{speedup:.2g}×"
            )
            cells = [
                result.name,
                f"{result.row_count:,}",
                format_duration(result.seconds),
                result.baseline_name,
            ]
            cells += [
                format_duration(result.baseline_seconds),
                ratio_text,
                result.target,
                result.note,
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
