"""The fields of `DeletionDiagnostics`, from each unit's change in the estimates."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from elengine.columns.clusters import order_by_first_appearance
from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import Refusal
from elengine.core.progress import Progress
from elengine.families.deletion.units import DeletionUnits
from elengine.inference.influence import compute_empirical_cook_distance, find_largest_indices

# Maps deleted units to the estimates without them, by name.
type EstimateFunction = Callable[[IntArray], dict[str, float | None]]


def refit_each_unit(
    refit: EstimateFunction, names: list[str], units: IntArray, progress: Progress
) -> FloatArray:
    """Return the estimates `names` without each of `units`; NaN where a refit has none."""
    estimates = progress.map(partial(_refit_unit, refit, names), units.tolist())
    return np.array(list(estimates), float).reshape(len(units), len(names))


def build_unit_fields(
    units: DeletionUnits,
    dfbeta: FloatArray,
    compute_estimates_without: Callable[[IntArray], FloatArray],
) -> dict[str, Any]:
    """Return the record of all `units`, and that of the ten with the largest Cook distance."""
    distances = np.full(len(dfbeta), np.nan)
    if (is_defined := ~np.isnan(dfbeta).all(axis=0)).any():
        defined_dfbeta = dfbeta if is_defined.all() else dfbeta[:, is_defined]
        distances = compute_empirical_cook_distance(defined_dfbeta, units.frequencies.astype(float))
    top_units = find_largest_indices(distances)
    columns = {"dfbeta": dfbeta, "cook_distance": distances, "empirical_cook_distance": distances}
    top_records = {
        unit: {"cook_distance": distances[unit], "estimates_without": estimates.tolist()}
        for unit, estimates in zip(top_units, compute_estimates_without(top_units), strict=True)
    }
    if labels := units.labels:
        order = order_by_first_appearance(labels.codes)
        columns["rows"] = np.bincount(labels.codes).astype(float)
        return {
            f"{units.name}s": {units.name: [labels.levels[code] for code in order.tolist()]}
            | {name: values[order] for name, values in columns.items()},
            f"most_influential_{units.name}s": [
                record | {units.name: labels.levels[unit]} for unit, record in top_records.items()
            ],
        }
    rows, ids = units.used_rows.get_row_numbers(), units.used_rows.get_ids()
    return {
        "cases": {"row": rows, "id": ids, **columns},
        "most_influential": [
            record
            | {
                "row": rows[unit],
                "id": ids and ids[unit],
                "empirical_cook_distance": distances[unit],
            }
            for unit, record in top_records.items()
        ],
    }


def _refit_unit(refit: EstimateFunction, names: list[str], unit: int) -> list[float | None]:
    try:
        estimates = refit(np.array([unit]))
    except Refusal:
        estimates = {}
    return [estimates.get(name) for name in names]
