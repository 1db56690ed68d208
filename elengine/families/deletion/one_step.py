"""One-step deletion of every unit of a regression, with exact refits of the most influential."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from elengine.columns.frame import Frame
from elengine.contract.fields import Analysis
from elengine.core.arrays import FloatArray, IntArray
from elengine.core.products import sum_rows_by_index
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.families.deletion.unit_influence import build_unit_fields, refit_each_unit
from elengine.families.deletion.unit_results import DeletionDiagnostics
from elengine.families.deletion.units import DeletionUnits


def build_one_step_diagnostics(
    refit_spec: Analysis,
    prepare_inputs: Callable[[Any, Frame], Any],
    run_analysis: Callable[[Any, Progress], Any],
    all_units: Sequence[DeletionUnits],
    names: list[str],
    reference_levels: dict[str, str],
    row_dfbeta: FloatArray,
    progress: Progress,
) -> DeletionDiagnostics:
    """Return the diagnostics of the coefficients `names` for each of `all_units`.

    The refits run `refit_spec`, which must not request diagnostics, through the kind's own steps.
    """
    fields: dict[str, Any] = {}
    for index, units in enumerate(all_units):
        dfbeta = row_dfbeta
        if labels := units.labels:
            weights = units.used_rows.weights
            dfbeta = sum_rows_by_index(labels.codes, weights, row_dfbeta, len(labels.levels))
        refit = partial(
            _refit_coefficients, refit_spec, prepare_inputs, run_analysis, units, reference_levels
        )
        stage = progress.create_stage(index / len(all_units), (index + 1) / len(all_units))
        fields |= build_unit_fields(
            units, dfbeta, partial(refit_each_unit, refit, names, progress=stage)
        )
    return DeletionDiagnostics(parameters=names, **fields)


def _refit_coefficients(
    spec: Analysis,
    prepare_inputs: Callable[[Any, Frame], Any],
    run_analysis: Callable[[Any, Progress], Any],
    units: DeletionUnits,
    reference_levels: dict[str, str],
    deleted: IntArray,
) -> dict[str, float | None]:
    """Return the coefficients without `deleted`; none if a factor loses its reference level."""
    result = run_analysis(prepare_inputs(*units.delete_units(spec, deleted)), NULL_PROGRESS)
    if result.reference_levels != reference_levels:
        return {}
    return {coefficient.name: coefficient.estimate for coefficient in result.coefficients}
