"""Cox's empirical likelihood with the cumulative hazard of chosen rows fixed (Pan 1997; Zhou 2006).

Each event has its own jump of the baseline hazard. A window of jumps must sum to a given hazard A
for a covariate row z₀. Its Lagrange multiplier λ acts as a censored row z₀ of weight λ, possibly
negative, that is at risk in the window.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, sum_by_index
from elengine.core.errors import NotConverged
from elengine.inference.inversion import find_confidence_limit
from elengine.inference.profiles import RegressionFit
from elengine.models.transformation.cox import PartialLikelihood, TiedEvents
from elengine.models.transformation.fitting import SurvivalFit
from elengine.models.transformation.risk_sets import BaselineEstimate, RiskSetData
from elengine.models.transformation.risk_sums import compute_tie_sums
from elengine.solvers.linalg import compute_inverse_root
from elengine.solvers.newton_raphson import maximize_objective
from elengine.solvers.objective import Derivatives

MAX_MULTIPLIER_ITERATIONS = 100
# The relative error of a window's hazard; and the largest that rounding near the pole may leave.
HAZARD_TOLERANCE, MAX_HAZARD_ERROR = 1e-12, 1e-6
MAX_LIMIT_ITERATIONS = 20
# A limit's squared distance in β, and its distance in log A, both in standard errors.
LIMIT_DECREMENT_TOLERANCE, LIMIT_STEP_TOLERANCE = 1e-10, 1e-5
# Beyond ± this log cumulative hazard, survival rounds to 0 or 1.
MAX_LOG_HAZARD = 40.0


@dataclass(frozen=True)
class HazardWindows:
    """Disjoint, non-empty ranges of jumps, each with its row z₀ in working units and its A."""

    starts: IntArray
    stops: IntArray
    covariates: FloatArray
    hazards: FloatArray

    @cached_property
    def offsets(self) -> IntArray:
        """The index in `jumps` of each window's first jump."""
        sizes = self.stops - self.starts
        return sizes.cumsum() - sizes

    @cached_property
    def window_indices(self) -> IntArray:
        """The window of each of `jumps`."""
        return np.arange(len(self.starts)).repeat(self.stops - self.starts)

    @cached_property
    def jumps(self) -> IntArray:
        """The jumps of all windows, concatenated."""
        shifts = (self.starts - self.offsets)[self.window_indices]
        return np.arange(len(shifts)) + shifts


class ConstrainedLikelihood(PartialLikelihood):
    """The log likelihood at `parameters`, maximised over the jumps subject to `windows`.

    Inherited per-row quantities hold the multipliers fixed.
    """

    # A negative multiplier can make a total risk smaller than that of its tied events.
    max_tied_fraction = math.inf

    def __init__(
        self,
        risk_sets: RiskSetData,
        efron: bool,
        parameters: FloatArray,
        ties: TiedEvents,
        windows: HazardWindows,
    ) -> None:
        self.windows = windows
        super().__init__(risk_sets, efron, parameters, ties)
        self.value += float(self.multipliers @ windows.hazards)

    def _extend_risk_sets(self) -> None:
        windows, jumps = self.windows, self.windows.jumps
        indices = windows.window_indices
        # The risk of z₀ on the scale of each jump's `total_risks`.
        self.window_risks = np.exp(
            (windows.covariates @ self.parameters)[indices] - self.risks.shifts[jumps]
        )
        self._solve_multipliers()
        added_risks = self.multipliers[indices] * self.window_risks
        self.total_risks[jumps] += added_risks
        self.means[jumps] += (added_risks / self.total_risks[jumps])[:, None] * (
            windows.covariates[indices] - self.means[jumps]
        )

    def _solve_multipliers(self) -> None:
        """Set `multipliers` so that each window's hazard is its A; NaN if that fails.

        The hazard's reciprocal is concave in λ, so Newton's method on it is monotone after a step.
        """
        windows, risk_sets, tied_rows = self.windows, self.risk_sets, self.ties.rows
        counts = risk_sets.jumps.event_counts[windows.jumps]
        totals = self.total_risks[windows.jumps] / self.window_risks
        tied_risks = sum_by_index(
            risk_sets.last_jump[tied_rows],
            risk_sets.weights[tied_rows] * self.relative_risks[tied_rows],
            len(risk_sets.jumps),
        )
        tied_totals = tied_risks[windows.jumps] / self.window_risks
        lower_bounds = 1 / windows.hazards - np.minimum.reduceat(
            totals - tied_totals * (1 - 1 / counts), windows.offsets
        )
        multipliers = np.maximum(lower_bounds, 0)
        for _ in range(MAX_MULTIPLIER_ITERATIONS):
            inverses = 1 / (totals + multipliers[windows.window_indices])
            sums, square_sums = counts, counts
            if len(tied_rows):
                _, sums, square_sums, _ = compute_tie_sums(
                    counts, tied_totals * inverses, True, self.max_tied_fraction
                )
            hazards = np.add.reduceat(sums * inverses, windows.offsets)
            self.window_variances = np.add.reduceat(square_sums * inverses**2, windows.offsets)
            errors = hazards / windows.hazards - 1
            if not (max_error := np.abs(errors).max()) > HAZARD_TOLERANCE:
                break
            steps = hazards * errors / self.window_variances
            multipliers = np.maximum(multipliers + steps, lower_bounds)
        self.multipliers = multipliers if max_error < MAX_HAZARD_ERROR else multipliers * math.nan

    @cached_property
    def hazard_gradients(self) -> FloatArray:
        """The derivative of each window's hazard in β, with λ fixed."""
        windows, jumps = self.windows, self.windows.jumps
        means = self.hazard_weighted_means[jumps]
        return np.add.reduceat(
            (self.window_risks * self.hazards[jumps])[:, None]
            * (windows.covariates[windows.window_indices] - means),
            windows.offsets,
        )

    @cached_property
    def derivatives(self) -> Derivatives:
        derivatives, covariates = super().derivatives, self.windows.covariates
        fitted_events, gradients = self.multipliers * self.windows.hazards, self.hazard_gradients
        constraint_information = (gradients.T / self.window_variances) @ gradients
        return Derivatives(
            derivatives.gradient - fitted_events @ covariates,
            derivatives.information
            + (covariates.T * fitted_events) @ covariates
            + constraint_information,
            derivatives.information_scale + constraint_information.diagonal(),
        )

    def move_parameters(
        self, change: FloatArray, nuisance_step: float = 0.0
    ) -> ConstrainedLikelihood:
        return constrain_likelihood(self, self.windows, self.parameters + change)


def constrain_likelihood(
    objective: PartialLikelihood, windows: HazardWindows, parameters: FloatArray
) -> ConstrainedLikelihood:
    """Return the likelihood of `objective`'s data at `parameters`, subject to `windows`."""
    return ConstrainedLikelihood(
        objective.risk_sets, objective.efron, parameters, objective.ties, windows
    )


@np.errstate(all="ignore")
def fit_constrained_model(fit: SurvivalFit, windows: HazardWindows) -> SurvivalFit:
    """Return the maximum subject to `windows`, ascending from the finite Cox estimate `fit`.

    The start is β = 0 if that fits better, as when a row far from the data has an overflowing risk.
    """
    assert isinstance(fit.objective, PartialLikelihood)
    estimate = fit.objective.parameters
    start = constrain_likelihood(fit.objective, windows, estimate)
    null_start = constrain_likelihood(fit.objective, windows, np.zeros_like(estimate))
    result = maximize_objective(
        start if start.value >= null_start.value else null_start,
        tolerance=fit.regression.optimum.tolerance,
    )
    objective = result.objective
    assert isinstance(objective, ConstrainedLikelihood)
    regression = RegressionFit(
        result, fit.regression.transform, result.variance, objective, objective.value
    )
    return replace(fit, objective=objective, regression=regression)


class SurvivalProfile:
    """The likelihood ratio of x = log A, for one row's hazard over the jumps `start` … `stop` − 1.

    `start` is the first jump of a stratum, and `covariates` are in working units.
    """

    def __init__(
        self,
        fit: SurvivalFit,
        baseline: BaselineEstimate,
        covariates: FloatArray,
        start: int,
        stop: int,
    ) -> None:
        assert isinstance(fit.objective, PartialLikelihood)
        self.objective = fit.objective
        self._window = np.array([start]), np.array([stop]), covariates[None]
        self.estimate = float(
            baseline.log_baseline[stop - 1] + covariates @ fit.objective.parameters
        )
        gradient = covariates - baseline.sensitivity[stop - 1]
        covariances = fit.regression.variance @ gradient
        self.std_error = math.sqrt(baseline.variances[stop - 1] + gradient @ covariances)
        # The change in β for a unit change in x, near the estimate.
        self._slopes = covariances / self.std_error**2

    def compute_statistic(self, log_hazard: float) -> float:
        """Return twice the fall in the log likelihood when x is fixed at `log_hazard`."""
        start = self._constrain(log_hazard, self._predict_parameters(log_hazard))
        return 2 * (self.objective.value - maximize_objective(start).objective.value)

    @np.errstate(all="ignore")
    def find_survival_limit(self, side: int, critical_value: float) -> float:
        """Return the upper limit of exp(−A) if `side` is 1, or the lower if −1; NaN on failure."""
        step = -side * math.sqrt(critical_value) * self.std_error
        limit = self._solve_jointly(self.estimate + step, critical_value)
        if limit is None:
            bound = -side * max(MAX_LOG_HAZARD, -side * self.estimate)
            try:
                limit = find_confidence_limit(
                    self.compute_statistic, self.estimate, step, critical_value, bound
                )
            except NotConverged:
                return math.nan
        return math.nan if limit is None else float(np.exp(-np.exp(limit)))

    def _solve_jointly(self, log_hazard: float, critical_value: float) -> float | None:
        """Return the limit by Newton's method in x and β together, or None if that fails."""
        parameters, direction = self._predict_parameters(log_hazard), log_hazard - self.estimate
        for _ in range(MAX_LIMIT_ITERATIONS):
            objective = self._constrain(log_hazard, parameters)
            if not math.isfinite(objective.value):
                return None
            gradient, hazard = objective.derivatives.gradient, objective.windows.hazards[0]
            if (root := compute_inverse_root(objective.derivatives.information, 0.0)) is None:
                return None
            step = root @ (gradient @ root)
            cross_derivatives = (
                objective.hazard_gradients[0] * hazard / objective.window_variances[0]
            )
            statistic = 2 * (self.objective.value - objective.value) - gradient @ step
            slope = objective.multipliers[0] * hazard + cross_derivatives @ step
            if not (statistic > 0 and slope * direction < 0):
                return None
            change = (statistic - math.sqrt(critical_value * statistic)) / slope
            log_hazard += change
            parameters = parameters + step + change * root @ (cross_derivatives @ root)
            if (
                gradient @ step < LIMIT_DECREMENT_TOLERANCE
                and abs(change) < LIMIT_STEP_TOLERANCE * self.std_error
            ):
                return log_hazard if (log_hazard - self.estimate) * direction > 0 else None
        return None

    def _predict_parameters(self, log_hazard: float) -> FloatArray:
        return np.asarray(self.objective.parameters + self._slopes * (log_hazard - self.estimate))

    def _constrain(self, log_hazard: float, parameters: FloatArray) -> ConstrainedLikelihood:
        windows = HazardWindows(*self._window, np.exp([log_hazard]))
        return constrain_likelihood(self.objective, windows, parameters)
