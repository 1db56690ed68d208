"""Each cluster's share of the information of Cox's partial likelihood.

A row's share is Σ risk × hazard × (z − z̄)(z − z̄)' over its jumps, or Efron's steps. One sweep
over the jumps carries the hazard-weighted moments of z̄, and reads them as a row enters and exits.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.jit import (
    INDICES,
    MATRIX,
    OUT_MATRIX,
    OUT_VECTOR,
    VECTOR,
    build_record_type,
    compile_kernel,
    inline_subroutine,
)
from elengine.core.products import compute_gram_matrix, compute_projected_norms
from elengine.core.samples import Sampling
from elengine.inference.cluster_sandwich import ClusterLeverages, add_outer_products
from elengine.inference.leverage_correction import FULL_LEVERAGE_TOLERANCE
from elengine.inference.profiles import RegressionFit
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.risk_sums import (
    RISK_ARRAYS,
    RISK_SET_INDICES,
    RiskArrays,
    RiskSetIndices,
    compute_shift_factor,
    compute_tie_sums,
)
from elengine.solvers.linalg import compute_whitening_axes

# A row is summed directly if the moments before its entry, which would cancel, exceed this.
MAX_CANCELLED_MOMENT = 1e4


class JumpMoments(NamedTuple):
    """Over each jump's steps: the total hazard, the mean of z̄, and the root of its scatter."""

    hazards: FloatArray
    means: FloatArray
    scatter_roots: FloatArray


JUMP_MOMENTS = build_record_type(JumpMoments, OUT_VECTOR, OUT_MATRIX, OUT_MATRIX)


def build_cox_leverages(fit: RegressionFit) -> ClusterLeverages | None:
    """Return the clusters' leverages in the partial likelihood; None if no estimate is finite."""
    objective = fit.objective
    assert isinstance(objective, PartialLikelihood)
    axes, sampling = fit.compute_information_axes(), objective.sampling
    if axes.shape[1] == 0:
        return None
    covariates = objective.risk_sets.covariates @ axes
    weights = sampling.observation_weights if sampling.cluster_codes is None else sampling.weights
    means = objective.hazard_weighted_means @ axes
    moments = JumpMoments(objective.hazards, means, np.zeros(means.shape))
    tie_terms = _add_tie_steps(objective, axes, covariates, weights, moments)
    return ClusterLeverages(
        axes,
        fit.scores @ axes,
        partial(_add_leverages, objective, covariates, weights, moments, tie_terms),
        _find_cluster_indicators(covariates, sampling),
    )


def _find_cluster_indicators(covariates: FloatArray, sampling: Sampling) -> list[FloatArray]:
    """Return the combinations of `covariates` that are constant outside one cluster.

    The other clusters share their information through z̄, so their leverage is below 1.
    """
    row_count = len(covariates)
    codes = np.arange(row_count) if sampling.cluster_codes is None else sampling.cluster_codes
    counts = sampling.observation_counts
    centered = covariates - counts @ covariates / counts.sum()
    axes = compute_whitening_axes(compute_gram_matrix(centered, counts))
    intercept = counts.sum() ** -0.5
    unit_counts = np.ones(row_count) if sampling.cluster_codes is None else counts
    leverages = unit_counts * (compute_projected_norms(centered, axes) + intercept**2)
    directions = []
    for code in np.flatnonzero(np.bincount(codes, leverages) > 1 - FULL_LEVERAGE_TOLERANCE):
        rows = np.flatnonzero(codes == code)
        design = np.column_stack([centered[rows] @ axes, np.full(len(rows), intercept)])
        eigenvalues, eigenvectors = np.linalg.eigh(compute_gram_matrix(design, unit_counts[rows]))
        directions += list(eigenvectors[:-1, eigenvalues > 1 - FULL_LEVERAGE_TOLERANCE].T @ axes.T)
    return directions


def _add_tie_steps(
    objective: PartialLikelihood,
    axes: FloatArray,
    covariates: FloatArray,
    weights: FloatArray,
    moments: JumpMoments,
) -> list[FloatArray]:
    """Fill in the scatter of z̄ over Efron's steps; return the roots of the tied events' excess.

    With the inflation c = 1 + u, a step has z̄ + uΔ, and a tied event escapes a hazard ∝ u.
    """
    ties, risk_sets = objective.ties, objective.risk_sets
    if len(ties.jumps) == 0:
        return []
    event_counts, sizes = risk_sets.jumps.event_counts[ties.jumps], risk_sets.tie_sizes[ties.jumps]
    _, sums, square_sums, cube_sums = compute_tie_sums(sizes, objective.tied_fractions, True) * (
        event_counts / sizes
    )
    differences = objective.mean_differences @ axes
    scatters = np.maximum(cube_sums - square_sums**2 / sums, 0) / objective.total_risks[ties.jumps]
    moments.scatter_roots[ties.jumps] = np.sqrt(scatters)[:, None] * differences
    # Σu, Σu² and Σu³, held to their bounds (0 ≤ u < size), which rounding may cross for a tiny u.
    first = np.maximum(sums - event_counts, 1e-300)
    mean_excess = np.clip((square_sums - 2 * sums + event_counts) / first, 0, sizes)
    third = cube_sums - 3 * square_sums + 3 * sums - event_counts
    step_means = moments.means[ties.jumps] + (
        (mean_excess - square_sums / sums + 1)[:, None] * differences
    )
    factors, indices = weights[ties.rows] * objective.tied_risk_fractions, ties.tie_indices
    return [
        np.sqrt(factors * first[indices])[:, None] * (covariates[ties.rows] - step_means[indices]),
        np.sqrt(factors * np.maximum(third - first * mean_excess**2, 0)[indices])[:, None]
        * differences[indices],
    ]


def _add_leverages(
    objective: PartialLikelihood,
    covariates: FloatArray,
    weights: FloatArray,
    moments: JumpMoments,
    tie_terms: list[FloatArray],
    block_indices: IntArray,
    blocks: FloatArray,
) -> None:
    fill_leverages(
        objective.indices, objective.risks, moments, covariates, weights, block_indices, blocks
    )
    for roots in tie_terms:
        add_outer_products(block_indices[objective.ties.rows], -roots, roots, blocks)


def fill_leverages(
    indices: RiskSetIndices,
    risks: RiskArrays,
    moments: JumpMoments,
    covariates: FloatArray,
    weights: FloatArray,
    block_indices: IntArray,
    blocks: FloatArray,
) -> None:
    """Overwrite each of `blocks` with the total share of the rows that have its index."""
    size = covariates.shape[1]
    triangles = np.zeros((len(blocks), size * (size + 1) // 2))
    _sweep_jumps(indices, risks, moments, covariates, weights, block_indices, triangles)
    larger, smaller = np.sort(np.indices((size, size)).reshape(2, -1), axis=0)[::-1]
    triangles.take(larger * (larger + 1) // 2 + smaller, axis=1, out=blocks, mode="clip")


@inline_subroutine
def _add_jump(sums: FloatArray, moments: JumpMoments, jump: int, factor: float) -> None:
    """Multiply `sums` by `factor` and add `jump`. Its rows are Σh z̄z̄', then Σh z̄, then Σh."""
    hazards, means, scatter_roots = moments
    size = means.shape[1]
    for i in range(size):
        weighted_mean, root = hazards[jump] * means[jump, i], scatter_roots[jump, i]
        for j in range(i + 1):
            sums[i, j] = (
                factor * sums[i, j] + weighted_mean * means[jump, j] + root * scatter_roots[jump, j]
            )
        sums[size, i] = factor * sums[size, i] + weighted_mean
    sums[size + 1, 0] = factor * sums[size + 1, 0] + hazards[jump]


@inline_subroutine
def _add_row(
    triangles: FloatArray,
    index: int,
    risk: float,
    covariates: FloatArray,
    row: int,
    sums: FloatArray,
) -> None:
    """Add the lower triangle of `risk` × Σh (z − z̄)(z − z̄)' to row `index` of `triangles`."""
    size, start = covariates.shape[1], np.uint64(0)
    for i in range(size):
        scaled_covariate = risk * covariates[row, i]
        deviation = scaled_covariate * sums[size + 1, 0] - risk * sums[size, i]
        for j in range(i + 1):
            triangles[index, start] += (
                risk * sums[i, j]
                + deviation * covariates[row, j]
                - scaled_covariate * sums[size, j]
            )
            start += np.uint64(1)


@compile_kernel(RISK_SET_INDICES, RISK_ARRAYS, JUMP_MOMENTS, MATRIX, VECTOR, INDICES, OUT_MATRIX)
def _sweep_jumps(
    indices: RiskSetIndices,
    risks: RiskArrays,
    moments: JumpMoments,
    covariates: FloatArray,
    weights: FloatArray,
    block_indices: IntArray,
    triangles: FloatArray,
) -> None:
    first_jump, last_jump, late_rows, is_stratum_start = indices
    linear_predictor, relative_risks, shifts, _ = risks
    size = covariates.shape[1]
    sums, direct_sums = np.zeros((size + 2, size)), np.zeros((size + 2, size))
    is_summed = np.zeros(len(last_jump), np.bool_)
    row, late_index = 0, 0
    for jump in range(len(shifts)):
        while late_index < len(late_rows) and first_jump[late_rows[late_index]] == jump:
            late_row = late_rows[late_index]
            late_index += 1
            index = block_indices[late_row]
            if index < 0 or index >= len(triangles):
                continue
            risk = weights[late_row] * math.exp(linear_predictor[late_row] - shifts[jump - 1])
            if risk * sums[size + 1, 0] < MAX_CANCELLED_MOMENT:
                _add_row(triangles, index, -risk, covariates, late_row, sums)
                continue
            for own_jump in range(jump, last_jump[late_row] + 1):
                factor = 0.0 if own_jump == jump else compute_shift_factor(shifts, own_jump)
                _add_jump(direct_sums, moments, own_jump, factor)
            risk = weights[late_row] * relative_risks[late_row]
            _add_row(triangles, index, risk, covariates, late_row, direct_sums)
            is_summed[late_row] = True
        factor = 0.0 if is_stratum_start[jump] else compute_shift_factor(shifts, jump)
        _add_jump(sums, moments, jump, factor)
        while row < len(last_jump) and last_jump[row] == jump:
            index = block_indices[row]
            if index >= 0 and index < len(triangles) and not is_summed[row]:
                _add_row(
                    triangles, index, weights[row] * relative_risks[row], covariates, row, sums
                )
            row += 1
