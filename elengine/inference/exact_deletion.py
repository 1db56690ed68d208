"""The change in a regression's estimates on deleting each unit, to 1e-5 standard errors.

Write U, I and Γ for the profile likelihood's first three derivatives, ψ for a unit's score, e =
I⁻¹ψ, and ρ for its deletion remainder. To the second order the change is

    I⁻¹[ψ − ∇ρ − (∇ψ)e + ½ Γ(e, e)].

One perturbed fit per parameter gives these derivatives for all units at once, for any model. Only
the units whose estimated expansion error is too large are refitted. A cluster's score is the sum
of its rows', and the cross terms of its rows are in ρ.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import NotConverged, TooLarge
from elengine.core.progress import Progress, split_range
from elengine.core.samples import Sampling
from elengine.inference.case_deletion import DeletableObjective, RemainderModel, select_cluster
from elengine.inference.influence import compute_quadratic_forms
from elengine.inference.variance import compute_unit_totals
from elengine.solvers.linalg import compute_regularized_inverse, compute_whitening_axes
from elengine.solvers.newton_raphson import DECREMENT_TOLERANCE, OptimizeResult, maximize_objective
from elengine.solvers.objective import Objective

# These four are in standard errors.
DIFFERENCE_STEP = 1e-3
MAX_EXPANSION_ERROR = 3e-6
MAX_WARM_START_ERROR = 0.1
REFIT_STEP_TOLERANCE = 5e-4
# The error assigned to a one-step change, so that it is used only to start a refit.
ONE_STEP_ERROR = MAX_WARM_START_ERROR / 2
# Deleting a row with this fraction of the information may make the estimate infinite.
HIGH_LEVERAGE_THRESHOLD = 0.05
# With fewer clusters, batched refits cost less than the expansion that would start them.
MIN_EXPANDED_CLUSTERS = 300
# Limits on refits × rows: per block, and in total.
BLOCK_ROWS = 100_000
MAX_REFITTED_ROWS = 2e9


def compute_exact_changes(
    objective: DeletableObjective, progress: Progress, units: Sampling | None = None
) -> FloatArray:
    """Return the estimate minus the estimate without each of `units`; NaN if not finite.

    `units` is `objective.sampling` by default, or else that with other cluster codes. They are
    indexed as in `compute_unit_totals`.
    """
    # A large fit stops at a looser tolerance than the expansion needs.
    optimum = maximize_objective(objective)
    assert isinstance(optimum.objective, DeletableObjective)
    objective, row_count = optimum.objective, len(objective.weights)
    units = units or objective.sampling
    refit_batch = objective.build_batch_refitter(units)
    codes = units.cluster_codes
    skips_expansion = refit_batch and codes is not None and codes.max() < MIN_EXPANDED_CLUSTERS
    if not skips_expansion and (remainder_model := objective.build_remainder_model(units)):
        changes, errors = _expand_changes(
            objective, units, remainder_model, progress.create_stage(0, 0.2)
        )
    else:
        changes = compute_unit_totals(objective.compute_scores(), units)[0] @ optimum.variance
        if refit_batch:  # a typical cluster's deletion removes this fraction of the information
            changes /= 1 - 1 / max(len(changes), 2)
        errors = np.full(len(changes), ONE_STEP_ERROR)
    indices = np.flatnonzero(~(errors < MAX_EXPANSION_ERROR))
    if len(indices) * row_count > MAX_REFITTED_ROWS:
        raise TooLarge.from_message(
            f"Exact deletion needs {len(indices):,} refits of {row_count:,} rows; the limit is "
            f'{MAX_REFITTED_ROWS:,.0f} rows in all. Set "deletion": "one_step".',
            pointer="/diagnostics/deletion",
        )
    initial_changes = np.where(errors[indices, None] < MAX_WARM_START_ERROR, changes[indices], 0)
    if refit_batch and len(indices):
        changes[indices] = refit_batch(
            indices, initial_changes, MAX_EXPANSION_ERROR, progress.create_stage(0.2, 0.7)
        )
        is_pending = np.isnan(changes[indices]).any(axis=1)
        indices, initial_changes = indices[is_pending], initial_changes[is_pending]
    task = partial(_compute_refitted_change, objective, units, indices, initial_changes)
    refit_progress = progress.create_stage(0.7 if refit_batch else 0.2, 1)
    changes[indices] = map_rows(task, len(indices), objective, refit_progress)
    return changes


def map_rows(
    task: Callable[[int], FloatArray], row_count: int, objective: Objective, progress: Progress
) -> FloatArray:
    """Return `task(i)` for i in `range(row_count)`, in blocks sized for one refit per call."""
    refit_cost = (len(objective.weights) + 1000) * math.ceil(len(objective.parameters) / 10)
    block_results = progress.map(
        partial(_run_block, task), split_range(row_count, max(BLOCK_ROWS // refit_cost, 1))
    )
    return np.concatenate(list(block_results) or [np.empty((0, len(objective.parameters)))])


def find_finite_maximum(
    objective: Objective | None, free_directions: FloatArray | None, tolerance: float
) -> OptimizeResult | None:
    """Return the maximum of `objective`, or None if it is unbounded or does not converge."""
    try:
        result = objective and maximize_objective(objective, free_directions, tolerance)
    except NotConverged:
        return None
    return result if result and not result.is_unbounded else None


@np.errstate(all="ignore")
def _run_block(task: Callable[[int], FloatArray], indices: range) -> FloatArray:
    return np.array([task(index) for index in indices])


def _compute_refitted_change(
    objective: DeletableObjective,
    units: Sampling,
    unit_indices: IntArray,
    initial_changes: FloatArray,
    index: int,
) -> FloatArray:
    result = find_finite_maximum(
        objective.delete_cluster(
            select_cluster(units, int(unit_indices[index])), -initial_changes[index]
        ),
        None,
        REFIT_STEP_TOLERANCE**2,
    )
    if result and _has_singular_information(result.objective):
        # At the looser tolerance, the solver can stop before it detects an unidentified parameter.
        result = find_finite_maximum(result.objective, None, DECREMENT_TOLERANCE)
    if result is None:
        return np.full(len(objective.parameters), np.nan)
    return objective.parameters - result.objective.compute_bounded_parameters(result.step)


def _has_singular_information(objective: Objective) -> bool:
    derivatives = objective.derivatives
    return compute_regularized_inverse(derivatives.information, derivatives.information_scale)[1]


def _expand_changes(
    objective: DeletableObjective,
    units: Sampling,
    remainder_model: RemainderModel,
    progress: Progress,
) -> tuple[FloatArray, FloatArray]:
    """Return each unit's change to the second order, and an estimate of that change's error."""
    parameter_count, derivatives = len(objective.parameters), objective.derivatives
    scores, frequencies = compute_unit_totals(remainder_model.compute_scores(objective), units)
    remainders = remainder_model.compute_remainders(objective)
    axes = compute_whitening_axes(derivatives.information)
    one_step = scores @ axes
    leverage_term = np.zeros(scores.shape)
    curvature_term, nuisance_term = np.empty((2, *scores.shape))
    leverages = np.zeros(len(scores))
    for index, axis in enumerate(axes.T):
        progress(index / parameter_count)
        perturbed_fit = find_finite_maximum(
            objective.move_parameters(DIFFERENCE_STEP * axis),
            np.empty((parameter_count, 0)),
            DECREMENT_TOLERANCE,
        )
        expected_parameters = objective.parameters + DIFFERENCE_STEP * axis
        if (
            perturbed_fit is None
            or (perturbed_fit.objective.parameters != expected_parameters).any()
        ):
            return one_step @ axes.T, np.full(len(scores), ONE_STEP_ERROR)
        perturbed_scores, _ = compute_unit_totals(
            remainder_model.compute_scores(perturbed_fit.objective), units
        )
        unit_information = (scores - perturbed_scores) @ (axes / DIFFERENCE_STEP)
        leverage_term += unit_information * one_step[:, index, None]
        leverages += _compute_squared_norms(unit_information)
        third_derivative = (
            axes.T
            @ (perturbed_fit.objective.derivatives.information - derivatives.information)
            @ axes
        )
        curvature_term[:, index] = compute_quadratic_forms(
            one_step, third_derivative / (2 * DIFFERENCE_STEP)
        )
        nuisance_term[:, index] = (
            remainders - remainder_model.compute_remainders(perturbed_fit.objective)
        ) / DIFFERENCE_STEP
    changes = (one_step + leverage_term + curvature_term + nuisance_term) @ axes.T
    term_norms = (
        np.sqrt(_compute_squared_norms(term)) for term in (one_step, curvature_term, nuisance_term)
    )
    errors = _estimate_expansion_errors(
        frequencies, remainder_model.nuisance_leverages, np.sqrt(leverages), *term_norms
    )
    if objective.bounds:
        extrapolated_parameter = objective.parameters[-1] - 2 * changes[:, -1]
        errors[
            (extrapolated_parameter < objective.bounds[0])
            | (extrapolated_parameter > objective.bounds[1])
        ] += MAX_EXPANSION_ERROR
    return changes, errors


def _estimate_expansion_errors(
    frequencies: FloatArray,
    nuisance_leverages: FloatArray | float,
    leverages: FloatArray,
    first_order_term: FloatArray,
    curvature_term: FloatArray,
    nuisance_term: FloatArray,
) -> FloatArray:
    """Estimate the third-order term as the second-order term times the series' convergence rate."""
    rms_first_order = math.sqrt(frequencies @ first_order_term**2 / frequencies.sum())
    convergence_rate = (
        leverages
        + first_order_term**2
        + 2 * curvature_term / np.maximum(first_order_term, 1e-100)
        + nuisance_term / max(rms_first_order, 1e-100)
    )
    errors = (leverages * first_order_term + curvature_term + nuisance_term) * convergence_rate
    # The second order in the nuisance may vanish by chance where the third does not.
    errors += rms_first_order * nuisance_leverages
    return np.where(leverages > HIGH_LEVERAGE_THRESHOLD, errors + MAX_EXPANSION_ERROR, errors)


def _compute_squared_norms(rows: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
