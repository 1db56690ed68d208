"""Case influence measures for a regression (Zhu, Ibrahim, Tang and Zhang 2008; Cook 1986)."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray
from elengine.core.products import compute_gram_matrix
from elengine.inference.influence import compute_quadratic_forms, normalize_direction

OUTLIER_THRESHOLD = float(special.ndtri(0.995))
# A variance this small relative to its value with the row is rounding error.
ZERO_VARIANCE_TOLERANCE = 1e-10


@dataclass(frozen=True)
class CaseStatistics:
    """A model's per-row statistics, in working units. Each refers to one copy of a weighted row."""

    weights: FloatArray  # frequencies
    design: FloatArray
    influences: FloatArray  # the one-step changes
    changes: FloatArray
    residuals: FloatArray
    standardized_residuals: FloatArray | None
    likelihood_distances: FloatArray | None = None
    empirical_likelihood_distances: FloatArray | None = None


@dataclass(frozen=True)
class InfluenceMeasures:
    cook_distance: FloatArray
    welsch_kuh: FloatArray
    curvature: FloatArray
    direction: FloatArray
    maximum_curvature: float
    information_ratio: float


def compute_cook_threshold(parameter_count: int, sample_size: float) -> float:
    return 4 * parameter_count / sample_size


def compute_influence_measures(cases: CaseStatistics, metric: FloatArray) -> InfluenceMeasures:
    influences = cases.influences
    variance = compute_gram_matrix(influences, cases.weights)
    # With M = RR', the eigenvalues of MV are those of the symmetric R'VR.
    scale = np.sqrt(metric.diagonal())
    eigenvalues, eigenvectors = np.linalg.eigh(metric / scale / scale[:, None])
    metric_root = scale[:, None] * eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
    curvatures, axes = np.linalg.eigh(metric_root.T @ variance @ metric_root)
    direction = normalize_direction(influences @ (metric_root @ axes[:, -1]))
    return InfluenceMeasures(
        cook_distance=compute_quadratic_forms(cases.changes, metric),
        welsch_kuh=_compute_welsch_kuh(cases, variance),
        curvature=2 * compute_quadratic_forms(influences, metric),
        direction=direction / np.sqrt(cases.weights @ direction**2),
        maximum_curvature=2 * float(curvatures[-1]),
        information_ratio=float(curvatures.mean()),
    )


def _compute_welsch_kuh(cases: CaseStatistics, variance: FloatArray) -> FloatArray:
    """Return the change in each row's predictor, divided by its standard error without the row."""
    column_count = cases.design.shape[1]
    predictor_changes = np.einsum("ij,ij->i", cases.design, cases.influences[:, :column_count])
    full_variances = compute_quadratic_forms(cases.design, variance[:column_count, :column_count])
    deleted_variances = full_variances - predictor_changes**2
    deleted_variances[deleted_variances <= ZERO_VARIANCE_TOLERANCE * full_variances] = np.nan
    return np.asarray(
        np.einsum("ij,ij->i", cases.design, cases.changes[:, :column_count])
        / np.sqrt(deleted_variances)
    )
