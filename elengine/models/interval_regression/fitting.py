"""The fit of an interval-censored regression, its curves, case measures and score test."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import NotConverged, NotEstimable
from elengine.core.ties import add_tie_tolerance, count_at_or_before
from elengine.inference.case_measures import CaseStatistics
from elengine.inference.profiles import RegressionFit
from elengine.models.interval_regression.baseline_solver import MAX_ITERATIONS
from elengine.models.interval_regression.layout import LevelLayout, compute_initial_levels
from elengine.models.interval_regression.likelihood import IntervalLikelihood, IntervalModel
from elengine.models.interval_regression.row_terms import compute_survival
from elengine.models.parameter_transform import build_parameter_transform
from elengine.models.scaling import Scaling, fit_median_scaling, orthogonalize_scaling
from elengine.solvers.linalg import compute_regularized_inverse
from elengine.solvers.newton_raphson import maximize_objective


@dataclass(frozen=True)
class IntervalFit:
    """A fitted model, with its likelihood at the estimate and at β = 0."""

    scaling: Scaling
    objective: IntervalLikelihood
    null_objective: IntervalLikelihood
    regression: RegressionFit

    @property
    def covariate_means(self) -> FloatArray:
        """The mean covariates, in working units."""
        weights = self.objective.weights
        return np.asarray(weights @ self.objective.model.covariates / weights.sum())

    def compute_baseline(self) -> list[tuple[FloatArray, FloatArray, FloatArray]]:
        """Return each stratum's support intervals (lower, upper], and the survival after each.

        Survival is that of the mean covariates. An interval with no upper end is omitted.
        """
        objective, layout = self.objective, self.objective.model.layout
        steps = np.flatnonzero(objective.is_open_gap & np.isfinite(layout.upper))
        survival = compute_survival(
            objective.levels + self.covariate_means @ objective.parameters, objective.model.is_odds
        )
        return [
            (layout.lower[indices], layout.upper[indices], survival[indices])
            for indices in np.split(steps, steps.searchsorted(layout.stratum_offsets[1:-1]))
        ]

    def predict_survival(
        self, covariates: FloatArray, stratum: int, times: FloatArray
    ) -> tuple[FloatArray, bool]:
        """Return survival at `times`, and whether one of them is past the end of follow-up.

        Strictly inside an innermost interval it is the mean of its values at the two ends, or NaN
        if the interval is unbounded.
        """
        objective, layout = self.objective, self.objective.model.layout
        start, stop = layout.stratum_offsets[stratum : stratum + 2]
        before = start + count_at_or_before(layout.upper[start + 1 : stop], times)
        after = np.minimum(before + 1, stop - 1)
        is_inside = (after > before) & (times > add_tie_tolerance(layout.lower[after]))
        levels = objective.levels[[before, np.where(is_inside, after, before)]]
        survival = compute_survival(
            levels + self.scaling.transform(covariates) @ objective.parameters,
            objective.model.is_odds,
        ).mean(axis=0)
        is_past_follow_up = is_inside & np.isinf(layout.upper[after])
        survival[is_past_follow_up | (is_inside & np.isinf(layout.lower[after]))] = np.nan
        return survival, bool(is_past_follow_up.any())

    def compute_case_statistics(self) -> CaseStatistics:
        """Return each row's residuals and one-step influence."""
        objective, model = self.objective, self.objective.model
        levels = objective.levels[[model.layout.starts, model.layout.stops]]
        survival = compute_survival(levels + objective.linear_predictor, model.is_odds)
        return CaseStatistics(
            weights=objective.weights,
            design=model.covariates - self.covariate_means,
            influences=self.regression.influences,
            changes=self.regression.influences,
            residuals=objective.terms.residuals,
            standardized_residuals=special.ndtri(
                survival.mean(axis=0).clip(np.finfo(float).tiny, 1 - np.finfo(float).epsneg)
            ),
        )


@np.errstate(all="ignore")
def fit_interval_model(layout: LevelLayout, covariates: FloatArray, is_odds: bool) -> IntervalFit:
    """Maximise the nonparametric likelihood over the coefficients and the baseline."""
    scaling = orthogonalize_scaling(fit_median_scaling(covariates), covariates)
    model = IntervalModel(layout, np.ascontiguousarray(scaling.transform(covariates)), is_odds)
    null_objective = _build_null_objective(model)
    if _invert_information(null_objective) is None:
        raise NotEstimable(
            "Some term does not vary among the rows that share a part of the baseline, so its "
            "effect cannot be estimated; remove terms or strata."
        )
    result = maximize_objective(null_objective, None, model.tolerance)
    objective = result.objective
    assert isinstance(objective, IntervalLikelihood)
    origin = np.zeros(len(scaling.scales))
    transform = build_parameter_transform(scaling.coefficient_matrix, scaling.scales, origin)
    profile_start = null_objective if result.is_unbounded else objective
    regression = RegressionFit(result, transform, result.variance, profile_start, objective.value)
    return IntervalFit(scaling, objective, null_objective, regression)


@np.errstate(all="ignore")
def compute_group_score_statistic(
    layout: LevelLayout, group_codes: IntArray, is_odds: bool
) -> tuple[float, FloatArray]:
    """Return the score statistic U'I⁻¹U of the group indicators at β = 0, and the rows' residuals.

    The statistic is NaN if I is singular.
    """
    if not layout.is_informative.any():
        return math.nan, np.zeros(len(group_codes))
    indicators = np.eye(group_codes.max() + 1)[:, 1:][group_codes]
    objective = _build_null_objective(IntervalModel(layout, indicators, is_odds))
    if (variance := _invert_information(objective)) is None:
        return math.nan, objective.terms.residuals
    gradient = objective.derivatives.gradient
    return float(gradient @ variance @ gradient), objective.terms.residuals


def _build_null_objective(model: IntervalModel) -> IntervalLikelihood:
    levels = compute_initial_levels(model.layout, model.is_odds)
    objective = IntervalLikelihood(model, np.zeros(model.covariates.shape[1]), levels)
    if not math.isfinite(objective.value):
        raise NotConverged(
            "support reduction of the baseline",
            iteration_count=MAX_ITERATIONS,
            tolerance=model.tolerance,
        )
    return objective


def _invert_information(objective: IntervalLikelihood) -> FloatArray | None:
    derivatives = objective.derivatives
    variance, is_singular = compute_regularized_inverse(
        derivatives.information, derivatives.information_scale
    )
    return None if is_singular else variance
