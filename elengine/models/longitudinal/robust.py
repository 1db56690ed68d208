"""M-estimation of covariate effects and a B-spline time course (He, Zhu and Fung 2002)."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import NotEstimable
from elengine.core.progress import Progress
from elengine.models.longitudinal.losses import Loss, RegressionProblem, Solution
from elengine.models.longitudinal.splines import SplineBasis, build_b_spline_basis
from elengine.models.longitudinal.visits import Visits
from elengine.solvers.linalg import compute_inverse_root, compute_whitening_matrix

RANK_TOLERANCE = 1e-11
# Rounding error, relative to the response's median absolute deviation and to its median.
FIT_PRECISION, STORAGE_PRECISION = 1e-11, 1e-15
# Every knot count up to this is fitted; a larger one only if it could minimise the criterion.
MAX_EXHAUSTIVE_KNOT_COUNT = 20


@dataclass(frozen=True)
class RobustFit:
    """The regression's rows are in time order, its covariates orthonormal, its values centred."""

    visits: Visits
    loss: Loss
    # The index in `visits` of each row of `regression`.
    row_order: IntArray
    center: float
    covariate_transform: FloatArray
    knots: FloatArray
    basis: SplineBasis
    regression: RegressionProblem
    solution: Solution
    # The information criterion by interior knot count, where fitted; −∞ for an exact fit.
    criteria: dict[int, float]

    @cached_property
    def subject_codes(self) -> IntArray:
        """The subject of each row of `regression`."""
        return self.visits.subject_codes[self.row_order]

    @property
    def interior_knot_count(self) -> int:
        return len(self.knots) - 2

    @property
    def residuals(self) -> FloatArray:
        residuals = self.regression.response - self.solution.fitted
        return np.where(np.abs(residuals) <= self.regression.zero_tolerance, 0.0, residuals)

    def build_coefficient_contrasts(self) -> FloatArray:
        """Return the rows that map the solution's coefficients to the original covariates'."""
        return np.hstack(
            [self.covariate_transform, np.zeros((len(self.covariate_transform), len(self.basis)))]
        )

    def build_curve_contrasts(self, times: FloatArray) -> FloatArray:
        """Return the rows that map the solution's coefficients to the curve, minus `center`."""
        normalized_times = self.visits.normalize_times(times)
        mean_covariates = np.zeros((len(times), len(self.covariate_transform)))
        return self.basis.build_design_matrix(
            mean_covariates, normalized_times, self.basis.find_intervals(normalized_times)
        )


def fit_robust(
    visits: Visits, loss: Loss, degree: int, knot_counts: Sequence[int], progress: Progress
) -> RobustFit:
    """Return the fit whose interior knot count, among `knot_counts`, minimises the criterion.

    The counts ascend. After the small ones, the largest is fitted, to bound the loss of the rest.
    """
    order = np.argsort(visits.time_indices)
    time = visits.normalize_times(visits.distinct_times)[visits.time_indices[order]]
    covariate_transform = compute_whitening_matrix(visits.covariates)
    covariates = visits.covariates.take(order, axis=0) @ covariate_transform
    center = float(np.median(visits.response))
    response = visits.response[order] - center
    zero_tolerance = _compute_zero_tolerance(response, center)
    max_basis_size = min(len(visits.distinct_times), len(visits) - covariates.shape[1] - 1)
    knot_counts = [count for count in knot_counts if count + degree + 1 <= max_basis_size]
    criteria: dict[int, float] = {}
    best_fit, solution = None, None
    # The least loss of any fit, once a large count is fitted. The splines are not nested, so it is
    # an approximate lower bound on the loss of a smaller count.
    min_loss, has_large_fit = math.inf, False
    pending_counts = deque(knot_counts)
    for index in range(len(knot_counts)):
        progress(index / len(knot_counts))
        is_large = pending_counts[0] > MAX_EXHAUSTIVE_KNOT_COUNT
        knot_count = (
            pending_counts.pop() if is_large and not has_large_fit else pending_counts.popleft()
        )
        penalty = _compute_schwarz_penalty(
            len(visits), covariates.shape[1] + knot_count + degree + 1
        )
        best_criterion = min(criteria.values(), default=math.inf)
        if has_large_fit and min_loss > math.exp(best_criterion - penalty) + zero_tolerance:
            break
        knots = visits.compute_time_quantiles(knot_count + 2)
        basis = build_b_spline_basis(visits.normalize_times(knots), degree)
        design = basis.build_design_matrix(covariates, time, basis.find_intervals(time))
        gram_matrix = design.T @ design
        if (inverse_root := compute_inverse_root(gram_matrix, RANK_TOLERANCE)) is None:
            continue
        regression = RegressionProblem(design, response, gram_matrix, inverse_root, zero_tolerance)
        solution = loss.solve(regression, solution)
        min_loss, has_large_fit = min(min_loss, solution.mean_loss), is_large
        is_exact = np.abs(response - solution.fitted).max() <= zero_tolerance
        criteria[knot_count] = -math.inf if is_exact else math.log(solution.mean_loss) + penalty
        sort_key = criteria[knot_count], knot_count
        if best_fit is None or sort_key < (best_criterion, best_fit.interior_knot_count):
            best_fit = RobustFit(
                visits,
                loss,
                order,
                center,
                covariate_transform,
                knots,
                basis,
                regression,
                solution,
                {},
            )
    if best_fit is None:
        raise NotEstimable(
            "The visit times cannot determine a curve this flexible beside these covariates. "
            "Use fewer interior knots or a lower degree, or remove covariates that follow time."
        )
    return replace(best_fit, criteria=dict(sorted(criteria.items())))


def _compute_zero_tolerance(response: FloatArray, center: float) -> float:
    """Return the magnitude below which a residual is rounding error."""
    absolute_deviations = np.abs(response[response != 0])
    median_deviation = float(np.median(absolute_deviations)) if len(absolute_deviations) else 1.0
    return FIT_PRECISION * median_deviation + STORAGE_PRECISION * abs(center)


def _compute_schwarz_penalty(row_count: int, column_count: int) -> float:
    """Return what Schwarz's information criterion adds to the logarithm of the mean loss."""
    return column_count * math.log(row_count) / (2 * row_count)
