"""Diagnostic records of a regression: for each row, subject and cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import InstanceOf

from elengine.columns.cells import Labels
from elengine.columns.clusters import order_by_first_appearance
from elengine.columns.used_rows import UsedRows
from elengine.core.arrays import FloatArray, IntArray
from elengine.core.progress import Progress
from elengine.core.samples import Sampling
from elengine.families.regression.request import RegressionAnalysis, RegressionDiagnosticsRequest
from elengine.families.regression.result import (
    RegressionCases,
    RegressionDiagnostics,
    RegressionInfluentialRow,
)
from elengine.inference.case_deletion import DeletableObjective
from elengine.inference.case_measures import (
    OUTLIER_THRESHOLD,
    CaseStatistics,
    compute_cook_threshold,
    compute_influence_measures,
)
from elengine.inference.exact_deletion import compute_exact_changes
from elengine.inference.influence import (
    compute_quadratic_forms,
    compute_variance_distances,
    find_largest_indices,
)
from elengine.inference.profiles import RegressionFit
from elengine.inference.set_deletion import UnitChanges
from elengine.inference.std_error_changes import compute_coefficient_changes
from elengine.inference.variance import compute_unit_totals


@dataclass(frozen=True)
class DiagnosticModel:
    """What the diagnostics need of a fitted model. Its sampling weights have a mean of 1."""

    fit: RegressionFit
    parameter_names: Sequence[str]
    # The matrix M of the Cook distance, in working units.
    metric: FloatArray
    # The index among the used rows of each row of the objective.
    sample_indices: IntArray
    # Its arguments are whether deletion is exact, and whether likelihood distances are requested.
    compute_cases: Callable[[bool, bool, Progress], CaseStatistics]

    def compute_estimates_without(self, dfbeta: FloatArray) -> list[float]:
        estimates = self.fit.transform.transform_parameters(self.fit.objective.parameters)
        return list((estimates - dfbeta).tolist())


class TermChangesRequest(RegressionDiagnosticsRequest):
    """The internal request of a sensitivity search's refits, which need only `TermChanges`."""

    term: str
    has_sandwich: bool
    # Whether to invert the term's test. The search itself needs only its p-value.
    has_limits: bool = False


class TermChanges(RegressionDiagnostics):
    changes: InstanceOf[UnitChanges]


def build_diagnostics(
    spec: RegressionAnalysis, model: DiagnosticModel, used_rows: UsedRows, progress: Progress
) -> RegressionDiagnostics:
    """Return the diagnostics of each of `spec.diagnostic_units`."""
    assert spec.diagnostics
    units, is_exact = spec.diagnostic_units, spec.diagnostics.deletion == "exact"
    fields: dict[str, Any] = {"parameters": list(model.parameter_names)}
    if isinstance(spec.diagnostics, TermChangesRequest):
        if spec.diagnostics.term not in model.parameter_names:
            return RegressionDiagnostics(**fields)
        labels = {"subjects": used_rows.subjects, "clusters": used_rows.clusters}.get(units[0])
        changes = _compute_term_changes(spec.diagnostics, model, labels, len(used_rows))
        return TermChanges(**fields, changes=changes)
    for index, unit in enumerate(units):
        unit_progress = progress.create_stage(index / len(units), (index + 1) / len(units))
        if unit == "cases":
            cases = model.compute_cases(
                is_exact, spec.diagnostics.likelihood_distances, unit_progress
            )
            fields |= _build_case_fields(model, cases, used_rows)
        else:
            labels = used_rows.subjects if unit == "subjects" else used_rows.clusters
            assert labels
            unit_changes = _compute_unit_changes(model, labels, is_exact, unit_progress)
            fields |= _build_unit_fields(model, unit, labels, unit_changes, used_rows.sampling)
    return RegressionDiagnostics(**fields)


def _compute_term_changes(
    request: TermChangesRequest, model: DiagnosticModel, labels: Labels | None, row_count: int
) -> UnitChanges:
    """Return the changes in `request.term` for each level of `labels`, or else each used row."""
    codes = labels.codes[model.sample_indices] if labels else None
    changes = compute_coefficient_changes(
        model.fit,
        model.parameter_names.index(request.term),
        replace(model.fit.objective.sampling, cluster_codes=codes),
        request.has_sandwich,
    )
    # A unit that is never at risk is absent from the objective, and changes nothing.
    values = np.zeros((2, len(labels.levels) if labels else row_count))
    indices = np.arange(len(changes.estimate)) if labels else model.sample_indices
    values[:, indices] = changes.estimate, changes.std_error_changes
    return UnitChanges(values[0], values[1], changes.std_error)


def _compute_unit_changes(
    model: DiagnosticModel, labels: Labels, is_exact: bool, progress: Progress
) -> FloatArray:
    """Return the change in the estimates on deleting the rows of each level of `labels`."""
    objective = model.fit.objective
    assert isinstance(objective, DeletableObjective)
    units = Sampling(
        objective.weights, objective.sampling.weight_type, labels.codes[model.sample_indices]
    )
    changes = (
        compute_exact_changes(objective, progress, units)
        if is_exact
        else compute_unit_totals(model.fit.influences, units)[0]
    )
    # The last units are absent from the objective if none of their rows is ever at risk.
    return np.pad(changes, ((0, len(labels.levels) - len(changes)), (0, 0)))


def _build_unit_fields(
    model: DiagnosticModel, unit: str, labels: Labels, changes: FloatArray, sampling: Sampling
) -> dict[str, Any]:
    """Return the fields `unit`, which is "subjects" or "clusters", and its most influential."""
    order, label_field = order_by_first_appearance(labels.codes), unit.removesuffix("s")
    names, changes = [labels.levels[code] for code in order.tolist()], changes[order]
    dfbeta = model.fit.transform.transform_changes(changes)
    cook_distances = compute_quadratic_forms(changes, model.metric * sampling.weight_scale)
    return {
        unit: {
            label_field: names,
            "rows": np.bincount(labels.codes)[order],
            "dfbeta": dfbeta,
            "cook_distance": cook_distances,
            "empirical_cook_distance": compute_variance_distances(
                changes, model.fit.robust_variance
            ),
        },
        f"most_influential_{unit}": [
            {
                label_field: names[index],
                "cook_distance": cook_distances[index],
                "estimates_without": model.compute_estimates_without(dfbeta[index]),
            }
            for index in find_largest_indices(cook_distances)
        ],
    }


def _build_case_fields(
    model: DiagnosticModel, cases: CaseStatistics, used_rows: UsedRows
) -> dict[str, Any]:
    weight_scale = used_rows.sampling.weight_scale
    influence = compute_influence_measures(cases, model.metric * weight_scale)
    empirical_cook_distances = compute_variance_distances(cases.changes, model.fit.robust_variance)
    row_numbers, ids = used_rows.get_row_numbers(), used_rows.get_ids()
    dfbeta = model.fit.transform.transform_changes(cases.changes)
    deviates = cases.standardized_residuals
    threshold = weight_scale * compute_cook_threshold(
        len(model.parameter_names), float(cases.weights.sum())
    )
    return {
        "cases": RegressionCases(
            row=row_numbers,
            id=ids,
            dfbeta=dfbeta,
            cook_distance=influence.cook_distance,
            empirical_cook_distance=empirical_cook_distances,
            welsch_kuh=influence.welsch_kuh,
            curvature=influence.curvature,
            direction=influence.direction,
            pseudo_residual=cases.residuals,
            deviate=deviates,
            likelihood_distance=cases.likelihood_distances,
            empirical_likelihood_distance=cases.empirical_likelihood_distances,
        ),
        "most_influential": [
            RegressionInfluentialRow(
                row=row_numbers[index],
                id=ids[index] if ids else None,
                estimates_without=model.compute_estimates_without(dfbeta[index]),
                cook_distance=influence.cook_distance[index],
                empirical_cook_distance=empirical_cook_distances[index],
                welsch_kuh=influence.welsch_kuh[index],
                deviate=None if deviates is None else deviates[index],
            )
            for index in find_largest_indices(influence.cook_distance)
        ],
        "cook_threshold": threshold,
        "influential_rows": row_numbers[influence.cook_distance > threshold],
        "outlying_rows": None
        if deviates is None
        else row_numbers[np.abs(deviates) > OUTLIER_THRESHOLD],
        "indispensable_rows": row_numbers[np.isnan(influence.cook_distance)],
        "maximum_curvature": influence.maximum_curvature,
        "information_ratio": influence.information_ratio,
    }
