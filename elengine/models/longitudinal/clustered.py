"""Cluster-robust inference for the robust model: subjects are independent, visits are not."""

import math
from dataclasses import dataclass, replace

import numpy as np

from elengine.core.arrays import FloatArray, sum_by_index
from elengine.core.samples import Sampling
from elengine.inference.cluster_leverage import (
    compute_corrected_totals,
    compute_effective_cluster_counts,
)
from elengine.inference.inversion import find_confidence_interval
from elengine.inference.variance import compute_sandwich_root
from elengine.models.longitudinal.contrasts import ContrastEstimates
from elengine.models.longitudinal.losses import LossDerivatives, QuantileLoss
from elengine.models.longitudinal.robust import RANK_TOLERANCE, RobustFit
from elengine.solvers.dual import solve_dual
from elengine.solvers.linalg import compute_inverse_root, compute_qr_factor

# Below this fraction of the standard error for independent rows, the cluster scores have cancelled.
CANCELLATION_TOLERANCE = 1e-7


@dataclass(frozen=True)
class SandwichCovariance:
    """The covariance A⁻¹MA⁻¹ m/(m − 1) (Liang and Zeger 1986), or its leverage correction."""

    inverse_hessian: FloatArray  # A⁻¹
    # Matrices S with S'S = M m/(m − 1), and with S'S equal to M for independent rows.
    clustered_root: FloatArray
    independent_root: FloatArray
    # For the leverage correction: its replacement for `clustered_root`, and the orthonormal design.
    corrected_root: FloatArray | None = None
    orthonormal_design: FloatArray | None = None

    def compute_contrast_root(self, contrasts: FloatArray) -> FloatArray:
        """Return R with RR' the covariance of the rows of `contrasts`."""
        root = self.clustered_root if self.corrected_root is None else self.corrected_root
        return (root @ self.inverse_hessian @ contrasts.T).T

    def compute_std_errors(self, contrasts: FloatArray) -> FloatArray:
        """Return the standard error of each row of `contrasts`, or NaN where the scores cancel."""
        directions = self.inverse_hessian @ contrasts.T
        std_errors = np.linalg.norm(self.clustered_root @ directions, axis=0)
        min_errors = CANCELLATION_TOLERANCE * np.linalg.norm(
            self.independent_root @ directions, axis=0
        )
        is_defined = std_errors > min_errors
        if self.corrected_root is not None:
            std_errors = np.linalg.norm(self.corrected_root @ directions, axis=0)
        return np.where(is_defined, std_errors, np.nan)


@dataclass(frozen=True)
class LikelihoodRatioResult:
    """The statistic at zero and the confidence limits; a limit that does not exist is None."""

    statistic: float
    lower: float | None
    upper: float | None


def estimate_clustered_covariance(
    fit: RobustFit, derivatives: LossDerivatives
) -> SandwichCovariance | None:
    """Return the cluster-robust covariance, or None if there is one subject or A is singular."""
    design, subject_count = fit.regression.design_matrix, fit.visits.subject_count
    weighted_design = design * np.sqrt(derivatives.weights)[:, None]
    hessian = weighted_design.T @ weighted_design
    inverse_root = compute_inverse_root(hessian, RANK_TOLERANCE)
    mean_weights = hessian.diagonal() / fit.regression.gram_matrix.diagonal()
    if (
        inverse_root is None
        or subject_count == 1
        or mean_weights.min() <= RANK_TOLERANCE * mean_weights.max()
    ):
        return None
    sampling = Sampling(np.ones(len(design)), cluster_codes=fit.subject_codes)
    score_root = compute_sandwich_root(design * derivatives.scores[:, None], sampling)
    rms_score = math.sqrt(derivatives.scores @ derivatives.scores / len(design))
    return SandwichCovariance(
        inverse_root @ inverse_root.T,
        score_root * math.sqrt(subject_count / (subject_count - 1)),
        rms_score * fit.regression.inverse_root.T @ fit.regression.gram_matrix,
    )


def correct_for_leverage(
    fit: RobustFit, derivatives: LossDerivatives, covariance: SandwichCovariance
) -> SandwichCovariance:
    """Return `covariance` with the CR3 correction, by the leverages of the unweighted design."""
    regression = fit.regression
    design = regression.design_matrix @ regression.inverse_root
    totals = compute_corrected_totals(
        design, derivatives.scores, fit.subject_codes, fit.visits.subject_count
    )
    root = compute_qr_factor(totals) @ regression.inverse_root.T @ regression.gram_matrix
    return replace(covariance, corrected_root=root, orthonormal_design=design)


def estimate_contrasts(
    fit: RobustFit, covariance: SandwichCovariance | None, contrasts: FloatArray
) -> ContrastEstimates:
    """Estimate each row of `contrasts`. The standard errors are NaN if `covariance` is None."""
    values, subject_count = contrasts @ fit.solution.coefficients, fit.visits.subject_count
    if covariance is None:
        return ContrastEstimates(values, *np.full((2, len(values)), math.nan))
    df = np.full(len(values), subject_count - 1.0)
    if (design := covariance.orthonormal_design) is not None:
        effective_counts = compute_effective_cluster_counts(
            design, contrasts @ fit.regression.inverse_root, fit.subject_codes, subject_count
        )
        df = np.minimum(df, effective_counts)
    return ContrastEstimates(values, covariance.compute_std_errors(contrasts), df)


def compute_likelihood_ratio(
    fit: RobustFit, covariance: SandwichCovariance, contrast: FloatArray, critical_value: float
) -> LikelihoodRatioResult:
    """Compute the subject-level empirical likelihood test and interval for `contrast`.

    The other coefficients follow their linear profile, and Huber's scale stays fixed. The
    statistic is divided by the variance inflation of the leverage correction, if any.
    """
    assert not isinstance(fit.loss, QuantileLoss)
    direction = covariance.inverse_hessian @ contrast
    profile_column = fit.regression.design_matrix @ (direction / (contrast @ direction))
    estimate = float(contrast @ fit.solution.coefficients)
    residuals, threshold = fit.residuals, fit.loss.get_clip_threshold(fit.solution)
    unit_weights = np.ones(fit.visits.subject_count)
    std_error = float(covariance.compute_std_errors(contrast[None])[0])
    uncorrected_covariance = replace(covariance, corrected_root=None)
    uncorrected_error = uncorrected_covariance.compute_std_errors(contrast[None])[0]
    variance_inflation = float(std_error / uncorrected_error) ** 2

    def compute_statistic(value: float) -> float:
        null_residuals = residuals - (value - estimate) * profile_column
        scores = profile_column * null_residuals.clip(-threshold, threshold)
        cluster_scores = sum_by_index(fit.subject_codes, scores, len(unit_weights))
        cluster_scores /= np.abs(cluster_scores).max() or 1.0
        return solve_dual(cluster_scores[:, None], unit_weights).statistic / variance_inflation

    return LikelihoodRatioResult(
        compute_statistic(0.0),
        *find_confidence_interval(compute_statistic, estimate, std_error, critical_value),
    )
