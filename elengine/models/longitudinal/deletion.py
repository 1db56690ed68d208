"""Case and subject deletion in closed form (Fung, Zhu, Wei and He 2002).

The smoothing, variance, knots and centring stay fixed, and the formulas are then exact. A change in
the coefficients is stored in the coordinates where C is the identity: there, each Cook distance is
the squared norm of a projection.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.progress import Progress
from elengine.models.longitudinal.covariance import CovarianceFactor
from elengine.models.longitudinal.penalized import PenalizedFit
from elengine.solvers.linalg import compute_qr_factor

# With less than this fraction of its precision remaining, a unit alone determines a coefficient.
LEVERAGE_TOLERANCE = 1e-8


@dataclass(frozen=True)
class InfluenceProjector:
    """Projects coefficient changes, one per row, from the coordinates where C is the identity."""

    coefficient_transform: FloatArray
    # An orthonormal basis of the subspace that determines the covariates' coefficients.
    coefficient_basis: FloatArray

    @classmethod
    def from_fit(cls, fit: PenalizedFit) -> InfluenceProjector:
        units, rows = fit.layout.standardization, fit.inverse_root[: fit.layout.covariate_count].T
        return cls(
            rows @ (units.response_scale * units.covariate_transform.T), np.linalg.qr(rows)[0]
        )

    def compute_cook_distances(self, changes: FloatArray) -> FloatArray:
        projected = changes @ self.coefficient_basis
        return np.asarray(np.vecdot(projected, projected))

    def compute_curve_distances(self, changes: FloatArray) -> FloatArray:
        curve_changes = changes[:, self.coefficient_basis.shape[1] :]
        return np.asarray(np.vecdot(curve_changes, curve_changes))


@dataclass(frozen=True)
class CaseDeletion:
    """Diagnostics in upload order. NaN marks a row that alone determines a coefficient."""

    residual: FloatArray
    standardized_residual: FloatArray
    leverage: FloatArray
    marginal_leverage: FloatArray
    cook_distance: FloatArray
    curve_dfit: FloatArray
    dfbeta: FloatArray


@dataclass(frozen=True)
class SubjectDeletion:
    """Diagnostics by subject code. NaN marks a subject that alone determines a coefficient."""

    outlier_statistic: FloatArray
    cook_distance: FloatArray
    curve_cook_distance: FloatArray
    dfbeta: FloatArray


def compute_case_deletion(fit: PenalizedFit, progress: Progress) -> CaseDeletion:
    """Compute the leave-one-out diagnostics of each row of `fit`."""
    projector = InfluenceProjector.from_fit(fit)
    block_results = []
    covariate_count = fit.layout.covariate_count
    curve_basis = fit.layout.basis.transform(fit.inverse_root[covariate_count:, covariate_count:])
    for block, covariance_factor, design in fit.iterate_whitened_designs(progress):
        block_results.append(
            _compute_block_case_deletion(
                fit, projector, curve_basis.evaluate(block.time), covariance_factor, design
            )
        )
    return CaseDeletion(*_concatenate_blocks(block_results, fit.layout.row_indices))


def compute_subject_deletion(fit: PenalizedFit, progress: Progress) -> SubjectDeletion:
    """Compute the leave-one-out diagnostics of each subject of `fit`."""
    projector, block_results = InfluenceProjector.from_fit(fit), []
    for block, covariance_factor, design in fit.iterate_whitened_designs(progress):
        whitened = covariance_factor.whiten(design)
        batches = [
            _compute_subject_changes(batch)
            for batch in _batch_by_visit_count(whitened, block.visit_counts)
        ]
        statistics, changes = map(np.concatenate, zip(*batches, strict=True))
        distances = (
            projector.compute_cook_distances(changes),
            projector.compute_curve_distances(changes),
        )
        block_results.append((statistics, *distances, changes @ projector.coefficient_transform))
    return SubjectDeletion(*_concatenate_blocks(block_results, fit.layout.subject_indices))


def _concatenate_blocks(
    block_results: Sequence[tuple[FloatArray, ...]], indices: IntArray
) -> list[FloatArray]:
    return [
        np.concatenate(column).take(indices, axis=0) for column in zip(*block_results, strict=True)
    ]


def _compute_block_case_deletion(
    fit: PenalizedFit,
    projector: InfluenceProjector,
    curve_design: FloatArray,
    covariance_factor: CovarianceFactor,
    design: FloatArray,
) -> tuple[FloatArray, ...]:
    """Return the fields of `CaseDeletion` for one block.

    `curve_design` is the curve's columns of W, in the coordinates where their coefficients'
    covariance is the identity.
    """
    covariate_count = fit.layout.covariate_count
    weighted_design = covariance_factor.solve_transposed(covariance_factor.whiten(design.copy()))
    directions, weighted_residuals = weighted_design[:, :-1], weighted_design[:, -1]
    precision = covariance_factor.compute_inverse_entries()[0]
    residual_precision = np.maximum(precision - np.vecdot(directions, directions), 0)
    valid_precision = np.where(
        residual_precision > LEVERAGE_TOLERANCE * precision, residual_precision, np.nan
    )
    deleted_residuals = weighted_residuals / valid_precision
    curve_changes = np.abs(
        np.vecdot(curve_design, directions[:, covariate_count:]) * deleted_residuals
    )
    return (
        design[:, -1] * fit.layout.standardization.response_scale,
        weighted_residuals / np.sqrt(valid_precision),
        1 - fit.variance.residual * residual_precision,
        np.vecdot(design[:, :-1], directions),
        projector.compute_cook_distances(directions) * deleted_residuals**2,
        curve_changes / np.sqrt(np.vecdot(curve_design, curve_design)),
        directions @ projector.coefficient_transform * deleted_residuals[:, None],
    )


def _batch_by_visit_count(rows: FloatArray, visit_counts: IntArray) -> list[FloatArray]:
    """Split `rows` into subjects × visits × columns arrays, one per run of equal visit counts."""
    batches, start = [], 0
    for visit_count, group in itertools.groupby(visit_counts.tolist()):
        stop = start + visit_count * len(list(group))
        batches.append(rows[start:stop].reshape(-1, visit_count, rows.shape[1]))
        start = stop
    return batches


def _compute_subject_changes(whitened: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return e'(I − HH')⁻¹e and H'(I − HH')⁻¹e for each subject's `whitened` [H, e]."""
    if whitened.shape[1] > whitened.shape[2]:
        # Both are invariant to rotating a subject's rows, which leaves no more rows than columns.
        whitened = np.array([compute_qr_factor(subject_rows) for subject_rows in whitened])
    design, residuals = whitened[:, :, :-1], whitened[:, :, -1:]
    hat_matrices, identity = design @ design.mT, np.eye(design.shape[1])
    residual_matrices = identity - hat_matrices
    # The traces sum to at most the column count, so few subjects need the eigenvalue check.
    singular_indices = np.flatnonzero(np.einsum("ijj->i", hat_matrices) > 1 - LEVERAGE_TOLERANCE)
    if len(singular_indices):
        singular_indices = singular_indices[
            np.linalg.eigvalsh(residual_matrices[singular_indices])[:, 0] < LEVERAGE_TOLERANCE
        ]
    residual_matrices[singular_indices] = identity
    deleted_residuals = np.linalg.solve(residual_matrices, residuals).mT
    deleted_residuals[singular_indices] = np.nan
    return (deleted_residuals @ residuals)[:, 0, 0], (deleted_residuals @ design)[:, 0]
