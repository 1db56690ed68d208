"""The gradient and average information of the restricted likelihood (Gilmour et al. 1995).

With f = V⁻¹e and P = V⁻¹ − V⁻¹WC⁻¹W'V⁻¹, a parameter that moves V by V_k has the gradient
½ tr[(ff' − P)V_k], and the information is ½F'PF for the columns F_k = V_k f.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.models.longitudinal.covariance import CovarianceFactor, OrnsteinUhlenbeckProcess
from elengine.models.longitudinal.kalman import compute_decayed_sums
from elengine.models.longitudinal.layout import Block
from elengine.models.longitudinal.parameterization import (
    build_shear_matrix,
    build_variance_mask,
    compute_log_mean_variance,
    get_axis_pairs,
)
from elengine.models.longitudinal.penalized import PenalizedFit
from elengine.models.longitudinal.visits import sum_by_subject

type BlockSums = tuple[FloatArray, ...]


@dataclass(frozen=True)
class RemlDerivatives:
    """The derivatives in the parameters of `parameterization`.

    `covariance_gradient` is the gradient with respect to D, along its axes.
    """

    gradient: FloatArray
    information: FloatArray
    covariance_gradient: FloatArray


def compute_reml_derivatives(fit: PenalizedFit) -> RemlDerivatives:
    """Compute the gradient and the average information of the restricted likelihood at `fit`."""
    effect_variances = fit.variance.effect_variances
    effect_count = len(fit.variance.effect_variances)
    mean_powers = np.zeros(len(fit.variance.process.log_variance) if fit.variance.process else 0)
    if fit.variance.process:
        mean_powers[1:] = compute_log_mean_variance(fit.layout, fit.variance.process)[1]
    block_sums = (
        _compute_block_sums(fit, mean_powers, *block_arguments)
        for block_arguments in fit.iterate_whitened_designs()
    )
    gradient, effect_gram, gram_matrix, projection = reduce(_add_block_sums, block_sums)
    information = (
        gram_matrix[effect_count:, effect_count:]
        - projection[effect_count:] @ projection[effect_count:].T
    ) / 2
    covariance_gradient = (effect_gram - gram_matrix[:effect_count, :effect_count]) / 2
    first_axes, second_axes = get_axis_pairs(effect_count)
    pair_slice = slice(2, 2 + len(first_axes))
    hat_matrix = fit.compute_spline_hat_matrix()
    gradient[0] = (
        fit.smoothing * (fit.spline_coefficients @ fit.spline_coefficients) - hat_matrix.trace()
    ) / 2
    # Few spline coefficients inform λ, so its average information is imprecise. The observed
    # information is twice the average minus the expected.
    expected_information = np.vdot(hat_matrix, hat_matrix.T) / 2
    information[0, 0] += max(information[0, 0] - expected_information, -information[0, 0] / 2)
    gradient[pair_slice] = (
        _compute_pair_scales(effect_variances) * 2 * covariance_gradient[first_axes, second_axes]
    )
    if effect_count > 1:
        information[pair_slice, pair_slice] += _compute_shear_curvature(
            effect_variances, covariance_gradient
        )
    return RemlDerivatives(gradient, information, covariance_gradient)


def compute_gradient_after_step(
    fit: PenalizedFit, step: FloatArray, next_fit: PenalizedFit
) -> FloatArray:
    """Return the gradient at `next_fit`, the result of `step`, in the parameters of `fit`."""
    derivatives = compute_reml_derivatives(next_fit)
    effect_variances = fit.variance.effect_variances
    growth_factors = np.where(build_variance_mask(fit.variance), 1 + step, 1)
    gradient = derivatives.gradient / growth_factors
    rotation = fit.variance.effect_axes.T @ next_fit.variance.effect_axes
    shear_matrix = build_shear_matrix(step, len(effect_variances))
    transformed_gradient = rotation @ derivatives.covariance_gradient @ rotation.T @ shear_matrix
    first_axes, second_axes = get_axis_pairs(len(effect_variances))
    pair_slice = slice(2, 2 + len(first_axes))
    variance_gradient = effect_variances * (shear_matrix * transformed_gradient).sum(axis=0)
    shear_gradient = (
        2
        * effect_variances
        * growth_factors[pair_slice][first_axes == second_axes]
        * transformed_gradient
    )
    gradient[pair_slice] = np.where(
        first_axes == second_axes,
        variance_gradient[first_axes],
        shear_gradient[second_axes, first_axes],
    )
    return gradient


def _add_block_sums(totals: BlockSums, block_sums: BlockSums) -> BlockSums:
    return tuple(map(np.add, totals, block_sums, strict=True))


def _compute_pair_scales(effect_variances: FloatArray) -> FloatArray:
    """Return, for each pair of axes a and b, the multiple of ab' + ba' that it adds to D."""
    first_axes, second_axes = get_axis_pairs(len(effect_variances))
    return effect_variances[first_axes] / (1 + (first_axes == second_axes))  # type: ignore[no-any-return]


def _compute_shear_curvature(
    effect_variances: FloatArray, covariance_gradient: FloatArray
) -> FloatArray:
    """Return the curvature from a shear's quadratic term in D, which is large if D is singular."""
    eigenvalues, eigenvectors = np.linalg.eigh(-covariance_gradient)
    positive_part = (eigenvectors * np.maximum(eigenvalues, 0)) @ eigenvectors.T
    first_axes, second_axes = get_axis_pairs(len(effect_variances))
    is_shear = first_axes < second_axes
    same_axis_mask = (first_axes == first_axes[:, None]) & is_shear & is_shear[:, None]
    return np.asarray(
        2
        * effect_variances[first_axes]
        * positive_part[second_axes][:, second_axes]
        * same_axis_mask
    )


def _compute_block_sums(
    fit: PenalizedFit,
    mean_powers: FloatArray,
    block: Block,
    covariance_factor: CovarianceFactor,
    design: FloatArray,
) -> BlockSums:
    """Return one block's contribution to the sums that form the derivatives.

    They are the gradient for σ² and the process; Z'(ff' − P + V⁻¹)Z; and, for the columns G = [Z,
    F], both G'V⁻¹G and G'V⁻¹W @ `inverse_root`. Subtracting `mean_powers` from the powers of time
    lets the process change shape at a constant mean variance.
    """
    variance, effect_count = fit.variance, len(fit.variance.effect_variances)
    spline_component = design[:, :-1] @ fit.whitened_spline_coefficients
    whitened = covariance_factor.whiten(design)
    # A single allocation is reused from block to block, not requested again from the system.
    workspace = np.empty((3, *design.shape))
    workspace[0] = whitened
    # The outer product of this is ff' − P + V⁻¹.
    weighted_design = covariance_factor.solve_transposed(workspace[0])
    weighted_residuals = weighted_design[:, -1]
    inverse_entries = covariance_factor.compute_inverse_entries()
    loadings = covariance_factor.loadings[:, :effect_count]
    subject_sums = sum_by_subject(
        weighted_design, loadings, block.subject_codes, len(block.visit_counts)
    )
    first_axes, second_axes = get_axis_pairs(effect_count)
    effect_scores = subject_sums[:, :, -1][block.subject_codes]
    pair_columns = (
        loadings[:, first_axes] * effect_scores[:, second_axes]
        + loadings[:, second_axes] * effect_scores[:, first_axes]
    )
    columns = [
        loadings,
        spline_component,
        variance.residual * weighted_residuals,
        pair_columns * _compute_pair_scales(variance.effect_variances),
    ]
    gradient = np.zeros(2 + len(first_axes))
    gradient[1] = (
        variance.residual
        * (np.vdot(weighted_design, weighted_design) - inverse_entries[0].sum())
        / 2
    )
    if process := variance.process:
        powers = np.vander(2 * block.time - 1, len(mean_powers), increasing=True) - mean_powers
        process_gradient = _compute_process_gradient(
            process, block, covariance_factor, powers, workspace, inverse_entries
        )
        gradient = np.concatenate([gradient, process_gradient])
        columns += _compute_process_columns(
            process, block, covariance_factor, powers, weighted_residuals
        )
    whitened_columns = covariance_factor.whiten(np.ascontiguousarray(np.column_stack(columns)))
    effect_gram = np.einsum("iak,ibk->ab", subject_sums, subject_sums)
    return (
        gradient,
        effect_gram,
        whitened_columns.T @ whitened_columns,
        (whitened_columns.T @ whitened)[:, :-1],
    )


def _fill_decayed_sums(covariance_factor: CovarianceFactor, workspace: FloatArray) -> FloatArray:
    """Fill `workspace[1:]` with forward and backward decayed sums of `workspace[0]`.

    Their total, times the process's standard deviation, is Γ @ `workspace[0]`.
    """
    scale = covariance_factor.loadings[:, -1].copy()
    transitions = covariance_factor.transitions[:, -1].copy()
    compute_decayed_sums(workspace[0], scale, transitions, False, workspace[1])
    compute_decayed_sums(workspace[0], scale, transitions, True, workspace[2])
    return workspace


def _compute_process_gradient(
    process: OrnsteinUhlenbeckProcess,
    block: Block,
    covariance_factor: CovarianceFactor,
    powers: FloatArray,
    workspace: FloatArray,
    inverse_entries: FloatArray,
) -> FloatArray:
    """Return the gradient in the process's log variance coefficients and its log decay.

    The correlation of two visits decays over each time gap between them.
    """
    weighted_design, forward_sums, backward_sums = _fill_decayed_sums(covariance_factor, workspace)
    totals = np.vecdot(weighted_design, forward_sums) + np.vecdot(weighted_design, backward_sums)
    variance_gradient = (
        (covariance_factor.loadings[:, -1] * totals - inverse_entries[1]) @ powers / 2
    )
    cross_terms = np.vecdot(forward_sums, backward_sums) - inverse_entries[2]
    return np.append(variance_gradient, -process.decay * (block.time_gaps @ cross_terms))


def _compute_process_columns(
    process: OrnsteinUhlenbeckProcess,
    block: Block,
    covariance_factor: CovarianceFactor,
    powers: FloatArray,
    weighted_residuals: FloatArray,
) -> list[FloatArray]:
    scale = covariance_factor.loadings[:, -1:]
    workspace = np.empty((3, len(block), powers.shape[1] + 1))
    workspace[0] = np.column_stack([powers, block.time]) * weighted_residuals[:, None]
    _, forward_sums, backward_sums = _fill_decayed_sums(covariance_factor, workspace)
    total_sums = scale * (forward_sums + backward_sums)
    sum_differences = scale * (forward_sums - backward_sums)
    variance_columns = (powers * total_sums[:, :1] + total_sums[:, :-1]) / 2
    return [
        variance_columns,
        process.decay * (sum_differences[:, -1] - block.time * sum_differences[:, 0]),
    ]
