"""The confidence region {W ≤ c}, approximated by the points evaluated so far."""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged
from elengine.core.progress import NULL_PROGRESS
from elengine.models.aft.equations import EstimatingEquations
from elengine.models.aft.regression import RegressionData
from elengine.models.aft.sandwich import SandwichEstimate
from elengine.solvers.support_reduction import MassSolution

# The relative amount by which W may exceed c at a computed root of W = c.
BOUNDARY_TOLERANCE = 1e-7
# In standard errors, or in the distance from the estimate to zero if that is larger: a coefficient
# within ZERO_TOLERANCE of zero is zero, and a limit beyond UNBOUNDED_THRESHOLD is infinite.
ZERO_TOLERANCE, UNBOUNDED_THRESHOLD = 1e-9, 1e6


@dataclass(frozen=True)
class Evaluation:
    """W at one standardised point. `maximum` is None where W is infinite."""

    point: FloatArray
    statistic: float
    maximum: MassSolution | None


@dataclass(frozen=True)
class CoefficientProfiles:
    """Each coefficient's confidence limits, which may be infinite, and its profile W at zero."""

    lower: FloatArray
    upper: FloatArray
    statistics: FloatArray
    # Only for Wald limits and statistics.
    std_errors: FloatArray | None = None
    correlation_root: FloatArray | None = None


class ConfidenceRegion:
    """Evaluates W, and updates every coefficient's profile with each evaluation.

    The limits are the extremes of the evaluated points with W ≤ c, and the statistic is the minimum
    W evaluated with the coefficient at or beyond zero. So a test cannot contradict its interval.
    """

    def __init__(
        self,
        data: RegressionData,
        equations: EstimatingEquations,
        estimate: FloatArray,
        sandwich: SandwichEstimate,
        critical_value: float,
    ) -> None:
        self.data, self.equations, self.estimate = data, equations, estimate
        self.sandwich, self.critical_value = sandwich, critical_value
        self.progress = NULL_PROGRESS
        row_scales = np.abs(data.coefficient_transform).max(axis=1)
        gradients = data.coefficient_transform / row_scales[:, None] @ sandwich.axes
        gradient_norms = np.linalg.norm(gradients, axis=1)
        # A point's offsets, directions @ point, are the coefficients' changes in standard errors.
        self.directions = gradients / gradient_norms[:, None]
        self.std_errors = gradient_norms * row_scales
        self.coefficients = data.coefficient_transform @ estimate
        self.zero_offsets = -self.coefficients / self.std_errors
        self.max_offsets = UNBOUNDED_THRESHOLD * (1 + np.abs(self.zero_offsets))
        self._zero_tolerances = ZERO_TOLERANCE * (1 + np.abs(self.zero_offsets))
        # An estimate that is zero up to rounding has no side, so every point counts as past zero.
        self._zero_signs = np.sign(self.zero_offsets) * (np.abs(self.zero_offsets) > ZERO_TOLERANCE)
        self._lower_offsets, self._upper_offsets = np.zeros((2, len(estimate)))
        self._statistics = np.full(len(estimate), math.inf)

    def evaluate_point(self, point: FloatArray) -> Evaluation:
        """Evaluate W at the standardised `point`, and update the limits and statistics."""
        self.progress(0)
        try:
            statistic, maximum = self.equations(
                self.estimate + self.sandwich.axes @ point
            ).compute_statistic()
        except NotConverged:  # only near the feasible boundary, where W is very large
            return Evaluation(point, math.inf, None)
        if statistic == math.inf:
            return Evaluation(point, math.inf, None)
        offsets = self.directions @ point
        if statistic <= self.critical_value * (1 + BOUNDARY_TOLERANCE):
            np.minimum(self._lower_offsets, offsets, out=self._lower_offsets)
            np.maximum(self._upper_offsets, offsets, out=self._upper_offsets)
        is_past_zero = self._zero_signs * (offsets - self.zero_offsets) >= -self._zero_tolerances
        np.minimum(self._statistics, statistic, out=self._statistics, where=is_past_zero)
        return Evaluation(point, statistic, maximum)

    def compute_wald_profiles(self) -> CoefficientProfiles:
        """Return the limits and statistics of the quadratic approximation to W."""
        half_widths = math.sqrt(self.critical_value) * self.std_errors
        return CoefficientProfiles(
            self.coefficients - half_widths,
            self.coefficients + half_widths,
            self.zero_offsets**2,
            self.std_errors,
            self.directions,
        )

    def get_profiles(self) -> CoefficientProfiles:
        """Return the limits and statistics implied by the evaluations so far."""
        offsets = np.array([self._lower_offsets, self._upper_offsets])
        offsets[np.abs(offsets) > self.max_offsets] *= math.inf
        lower, upper = self.coefficients + offsets * self.std_errors
        # A limit found at zero itself must not round to the wrong side of it.
        contains_zero = self._statistics <= self.critical_value
        lower[contains_zero], upper[contains_zero] = (
            np.minimum(lower[contains_zero], 0),
            np.maximum(upper[contains_zero], 0),
        )
        return CoefficientProfiles(lower, upper, self._statistics.copy())


def project_orthogonal(vectors: FloatArray, direction: FloatArray) -> FloatArray:
    """Return the component of each of `vectors` orthogonal to the unit vector `direction`.

    Moving along that component leaves the direction's coefficient unchanged.
    """
    return vectors - (vectors @ direction)[..., None] * direction
