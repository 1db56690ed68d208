"""The variance of the mixed model's contrasts, allowing for the estimated smoothing and variances.

The smoothing is averaged over its posterior distribution. The variance components add the term of
Kackar and Harville (1984), and give Satterthwaite's (1946) degrees of freedom.
"""

from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.models.longitudinal.parameterization import apply_step, build_variance_mask
from elengine.models.longitudinal.penalized import PenalizedFit
from elengine.models.longitudinal.smoothing_profile import build_smoothing_profile

# The quadrature nodes for λ, relative to the value at which the curve departs from a straight line.
RELATIVE_SMOOTHING_GRID = np.logspace(3, -13, 65)
# The finite difference step, in standard errors; and its cap for a shear or a log parameter.
DIFFERENCE_STEP, MAX_SHAPE_STEP = 1e-3, 0.01
# A capped step of fewer standard errors changes the fit only by rounding error, and is skipped.
MIN_DIFFERENCE_STEP = 1e-9
# Eigenvalues of the unit-diagonal information below this are zero.
RANK_TOLERANCE = 1e-10


@dataclass(frozen=True)
class MixedCovariance:
    """The covariance `root` @ `root`.T of the coefficients, before the variance components' term.

    Each of `perturbed_fits` changes one component. `sensitivity` maps their differences from `fit`
    to derivatives along uncorrelated directions of one standard error.
    """

    fit: PenalizedFit
    root: FloatArray
    perturbed_fits: list[PenalizedFit]
    sensitivity: FloatArray

    def compute_contrast_root(self, contrasts: FloatArray) -> FloatArray:
        """Return R with RR' the covariance of the rows of `contrasts`, including every term."""
        if not self.perturbed_fits:
            return contrasts @ self.root
        estimates = np.array(
            [contrasts @ fit.coefficients for fit in [self.fit, *self.perturbed_fits]]
        )
        estimate_gradients = self.sensitivity @ (estimates[1:] - estimates[0])
        return np.hstack([contrasts @ self.root, np.sqrt(2) * estimate_gradients.T])

    def compute_errors_and_df(self, contrasts: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the standard error and the degrees of freedom of each row of `contrasts`."""
        scales = np.abs(contrasts).max(axis=1)
        contrasts = contrasts / scales[:, None]
        variances = np.square(self.compute_contrast_root(contrasts)).sum(axis=1)
        if not self.perturbed_fits:
            return scales * np.sqrt(variances), np.full(len(contrasts), np.inf)
        fits = [self.fit, *self.perturbed_fits]
        model_variances = np.array(
            [np.square(contrasts @ fit.inverse_root).sum(axis=1) for fit in fits]
        )
        relative_gradients = self.sensitivity @ (model_variances[1:] / model_variances[0] - 1)
        with np.errstate(divide="ignore"):
            df = 2 / np.square(relative_gradients).sum(axis=0)
        return scales * np.sqrt(variances), np.maximum(df, 1)


def build_mixed_covariance(
    fit: PenalizedFit, adjust_for_smoothing: bool = False, information: FloatArray | None = None
) -> MixedCovariance:
    """Return the covariance of `fit`; the defaults give the model-based one.

    `information` is the REML information, if the variance components are to count as estimated.
    """
    root = _average_over_smoothing(fit) if adjust_for_smoothing else fit.inverse_root
    if information is None:
        return MixedCovariance(fit, root, [], np.empty((0, 0)))
    precisions = np.sqrt(np.maximum(information.diagonal(), np.finfo(float).tiny))
    max_steps = np.where(build_variance_mask(fit.variance), np.inf, MAX_SHAPE_STEP)
    steps = np.minimum(DIFFERENCE_STEP / precisions, max_steps)
    perturbed_fits = {
        index: perturbed_fit
        for index, step in enumerate(np.diag(steps))
        if index > 0  # parameter 0 is the smoothing
        and information[index, index] > 0
        and steps[index] * precisions[index] > MIN_DIFFERENCE_STEP
        and (perturbed_fit := apply_step(fit, step))
    }
    indices = list(perturbed_fits)
    scale = precisions[indices]
    eigenvalues, eigenvectors = np.linalg.eigh(
        information[np.ix_(indices, indices)] / scale / scale[:, None]
    )
    is_positive = eigenvalues > RANK_TOLERANCE
    axes = eigenvectors[:, is_positive] / np.sqrt(eigenvalues[is_positive])
    sensitivity = axes.T / (steps[indices] * scale)
    return MixedCovariance(fit, root, list(perturbed_fits.values()), sensitivity)


def _average_over_smoothing(fit: PenalizedFit) -> FloatArray:
    """Return a root of the posterior mean squared error of the coefficients of `fit`, over λ.

    The prior is uniform in the spline's standard deviation, λ^(−½) (Gelman 2006).
    """
    if (profile := build_smoothing_profile(fit)) is None:
        return fit.inverse_root
    smoothings = profile.eigenvalues[-1] * RELATIVE_SMOOTHING_GRID[:, None]
    deviances = (
        profile.compute_log_determinants(smoothings)
        + profile.compute_sums_of_squares(smoothings)
        + np.log(smoothings[:, 0])
    )
    weights = np.exp((deviances.min() - deviances) / 2)
    weights /= weights.sum()
    count = fit.layout.unpenalized_count
    # How all the coefficients respond to a unit change along each eigenvector.
    responses = np.vstack(
        [
            -fit.inverse_root[:count, :count] @ (profile.projection.T @ profile.eigenvectors),
            profile.eigenvectors,
        ]
    )
    mean_variances = weights @ (1 / (profile.eigenvalues + smoothings))
    return np.hstack(
        [
            fit.inverse_root[:, :count],
            responses * np.sqrt(mean_variances),
            responses @ profile.compute_coefficient_changes(smoothings).T * np.sqrt(weights),
        ]
    )
