"""Local influence of four perturbations (Cook 1986; Zhu, He and Fung 2003).

Perturbing a unit changes the coefficients along C⁻¹ Σ (V⁻¹W)_c k_c, summed over its rows c, where
the scheme sets k. With those derivatives as the rows of A, in the coordinates where C is the
identity, the curvatures are the diagonal and the eigenvalues of 2AA', so only the small A'A is
formed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.progress import Progress
from elengine.inference.influence import normalize_direction
from elengine.models.longitudinal.covariance import CovarianceFactor
from elengine.models.longitudinal.deletion import InfluenceProjector
from elengine.models.longitudinal.layout import Block
from elengine.models.longitudinal.penalized import PenalizedFit
from elengine.models.longitudinal.visits import sum_by_subject

PerturbationScheme = Literal["case_weight", "error_variance", "response", "random_effect"]
PerturbationUnit = Literal["subject", "case"]
type Perturbation = tuple[PerturbationScheme, PerturbationUnit]


@dataclass(frozen=True)
class Curvatures:
    curvature: FloatArray
    maximum_curvature: float
    direction: FloatArray


def compute_local_influence(
    fit: PenalizedFit, perturbations: Sequence[Perturbation], progress: Progress
) -> list[list[Curvatures]]:
    """Return each perturbation's curvatures for all coefficients, the covariates and the curve."""
    projector, identity = InfluenceProjector.from_fit(fit), np.eye(len(fit.inverse_root))
    subspaces = [identity, projector.coefficient_basis, identity[:, fit.layout.covariate_count :]]
    gram_matrices = np.zeros((len(perturbations), *identity.shape))
    for index, derivatives in _iterate_perturbation_derivatives(
        fit, perturbations, progress.create_stage(0, 0.5)
    ):
        gram_matrices[index] += derivatives.T @ derivatives
    leading_vectors = [
        np.column_stack(
            [_compute_leading_eigenvector(gram_matrix, subspace) for subspace in subspaces]
        )
        for gram_matrix in gram_matrices
    ]
    block_results: list[list[FloatArray]] = [[] for _ in perturbations]
    for index, derivatives in _iterate_perturbation_derivatives(
        fit, perturbations, progress.create_stage(0.5, 1)
    ):
        squared_norms = (
            np.vecdot(derivatives, derivatives),
            projector.compute_cook_distances(derivatives),
            projector.compute_curve_distances(derivatives),
        )
        block_results[index].append(
            np.vstack([*squared_norms, (derivatives @ leading_vectors[index]).T])
        )
    curvatures = []
    for (_, unit), blocks in zip(perturbations, block_results, strict=True):
        indices = fit.layout.row_indices if unit == "case" else fit.layout.subject_indices
        rows = np.hstack(blocks).take(indices, axis=1)
        curvatures.append(
            [_build_curvatures(*pair) for pair in zip(rows[:3], rows[3:], strict=True)]
        )
    return curvatures


def _compute_leading_eigenvector(gram_matrix: FloatArray, subspace: FloatArray) -> FloatArray:
    """Return the unit vector in `subspace` that maximises the quadratic form `gram_matrix`."""
    eigenvectors = np.linalg.eigh(subspace.T @ gram_matrix @ subspace)[1]
    return np.asarray((subspace @ eigenvectors[:, -1:]).sum(axis=1))  # zero if it is empty


def _build_curvatures(squared_norms: FloatArray, leading_projections: FloatArray) -> Curvatures:
    return Curvatures(
        2 * squared_norms,
        2 * float(leading_projections @ leading_projections),
        normalize_direction(leading_projections),
    )


def _iterate_perturbation_derivatives(
    fit: PenalizedFit, perturbations: Sequence[Perturbation], progress: Progress
) -> Iterator[tuple[int, FloatArray]]:
    """Yield, block by block, the index of each perturbation and its rows of A."""
    for block, covariance_factor, design in fit.iterate_whitened_designs(progress):
        residuals = design[:, -1].copy()
        weighted_design = covariance_factor.solve_transposed(covariance_factor.whiten(design))
        for index, (scheme, unit) in enumerate(perturbations):
            perturbation_factors = _compute_perturbation_factors(
                fit, scheme, block, covariance_factor, residuals, weighted_design[:, -1]
            )[:, None]
            if unit == "case":
                yield index, weighted_design[:, :-1] * perturbation_factors
            else:
                subject_sums = sum_by_subject(
                    weighted_design,
                    perturbation_factors,
                    block.subject_codes,
                    len(block.visit_counts),
                )
                yield index, subject_sums[:, 0, :-1]


def _compute_perturbation_factors(
    fit: PenalizedFit,
    scheme: PerturbationScheme,
    block: Block,
    covariance_factor: CovarianceFactor,
    residuals: FloatArray,
    weighted_residuals: FloatArray,
) -> FloatArray:
    """Return k for each row, from `residuals` e and `weighted_residuals` f = V⁻¹e."""
    match scheme:
        case "case_weight":
            return residuals
        case "error_variance":
            return fit.variance.residual * weighted_residuals
        case "response":
            return np.full(len(block), 1 / fit.layout.standardization.response_scale)
        case "random_effect":
            loadings = covariance_factor.loadings[:, : len(fit.variance.effect_variances)]
            subject_sums = sum_by_subject(
                loadings, weighted_residuals[:, None], block.subject_codes, len(block.visit_counts)
            )
            return np.asarray(
                np.vecdot(
                    loadings,
                    (subject_sums[:, 0] * fit.variance.effect_variances)[block.subject_codes],
                )
            )
