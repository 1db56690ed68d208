"""Run a study's simulations without a server: `python examples/simulation/run_study.py FILE`.

The same file is also a body for `POST /v1/batches`.
"""

import json
import sys
from pathlib import Path

import elengine

MEASURES = ("truth", "coverage", "mean_width", "bias", "rmse")


def format_value(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def main(path: str) -> None:
    for job in json.loads(Path(path).read_text())["jobs"]:
        result = elengine.analyze(None, job["analysis"])
        print(f"\n{job['label']} (censored: {format_value(result['censored_proportion'])})")
        print(f"{'':52}" + "".join(f"{measure:>12}" for measure in MEASURES))
        for summary in result["summaries"]:
            for parameter in summary["parameters"]:
                formatted_values = "".join(
                    f"{format_value(parameter[measure]):>12}" for measure in MEASURES
                )
                print(f"  {summary['name']:26}{parameter['name']:24}{formatted_values}")
            for screen in summary["altered_rows"]:
                print(
                    f"  {screen['screen']:12} finds {screen['mean_found']:.2f} altered rows and "
                    f"{screen['mean_false']:.2f} others; runs by number found: "
                    f"{screen['found_counts']}"
                )
        for warning in result["warnings"]:
            print(f"  {warning['message']}")


if __name__ == "__main__":
    main(sys.argv[1])
