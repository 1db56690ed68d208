"""Measure the searches of case deletion: `python -m benchmarks.deletion_study STUDY [RUNS]`.

`outliers` repeats the influence study with `masked_outliers`. `minimum` compares the `count` of a
sensitivity search with exhaustive search.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy import special

from elengine import analyze, pipeline
from elengine.models.transformation.links import LINKS
from elengine.simulation.prepare import prepare_simulation
from elengine.simulation.sampling import DatasetSampler
from tests.support import set_deletion

STUDY_PATH = Path(__file__).parents[1] / "examples/simulation/influence.json"
# Pairs of a row count and the largest set that is searched exhaustively, in about 300 refits.
SAMPLE_SIZES = ((10, 4), (12, 3), (18, 2), (25, 2))


def compute_true_deviates(table, model):
    """Return each row's absolute deviate under the study's true coefficients and baseline."""
    time, event, z1, z2 = (table[name].to_numpy() for name in ("time", "event", "z1", "z2"))
    link = LINKS[model]
    hazards = link.compute_terms(link.compute_log_inverse(time, 1.0) + z1 - z2, 1.0).cumulative
    return np.abs(special.ndtri_exp(-hazards - np.log(2) * (event == 0)))


def print_outlier_study(run_count):
    print("| Design | Found | False, beside them | False, in clean data | Found by the oracle |")
    print("|---|--:|--:|--:|--:|")
    for job in json.loads(STUDY_PATH.read_text())["jobs"]:
        simulation = pipeline.parse_specification(job["analysis"])
        design, scale = simulation.design, prepare_simulation(simulation)
        diagnostics = {"deletion": "one_step", "masked_outliers": True}
        spec = job["analysis"]["analyses"][0] | {"diagnostics": diagnostics}
        altered_tables, clean_tables = (
            [DatasetSampler(item, simulation.seed, scale)(run).table for run in range(run_count)]
            for item in (design, design.model_copy(update={"altered": None}))
        )
        altered_flags, clean_flags = (
            np.concatenate(
                [analyze(t, spec)["diagnostics"]["masked_outliers"]["deleted_rows"] for t in tables]
            )
            for tables in (altered_tables, clean_tables)
        )
        is_found = np.isin(altered_flags, design.altered.rows)
        # The oracle's threshold gives one false alarm in 100 clean rows.
        threshold = np.quantile(
            [compute_true_deviates(t, design.model) for t in clean_tables], 0.99
        )
        deviates = np.array([compute_true_deviates(t, design.model) for t in altered_tables])
        oracle_count = (deviates[:, np.array(design.altered.rows) - 1] > threshold).sum()
        counts = (is_found.sum(), (~is_found).sum(), len(clean_flags), oracle_count)
        cells = [job["label"], *(f"{count / run_count:.2f}" for count in counts)]
        print(f"| {' | '.join(cells)} |", flush=True)


def print_minimum_study(run_count):
    """Print the agreement over the cases whose minimum is within `SAMPLE_SIZES`."""
    for spec in (set_deletion.COX, set_deletion.LINEAR, set_deletion.COMPARISON):
        term, differences = "drug" if spec["kind"] == "comparison" else "treated", []
        for seed in range(run_count):
            row_count, max_exhaustive_count = SAMPLE_SIZES[seed % len(SAMPLE_SIZES)]
            data = set_deletion.make_trial(row_count, seed)
            sensitivity = set_deletion.run_sensitivity(data, spec, term, 0.5)
            for change in ("significance", "sign"):
                if sensitivity[change]["reason"] == "not_available":
                    continue
                count = sensitivity[change]["count"] or np.inf
                max_count = min(count, max_exhaustive_count)
                if minimum := set_deletion.find_minimum_count(data, spec, term, change, max_count):
                    differences.append(count - minimum)
        print(
            f"{spec['kind']}: the minimum in {differences.count(0)} of {len(differences)} cases, "
            f"below it in {sum(difference < 0 for difference in differences)}",
            flush=True,
        )


if __name__ == "__main__":
    study = {"outliers": print_outlier_study, "minimum": print_minimum_study}[sys.argv[1]]
    study(int(sys.argv[2]) if len(sys.argv) > 2 else 200)
