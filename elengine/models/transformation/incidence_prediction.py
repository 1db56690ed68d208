"""Predicted cumulative incidence F, with Wald limits on log(−log(1 − F))."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray, IntArray, sum_by_index
from elengine.core.products import sum_rows_by_index
from elengine.core.progress import Progress
from elengine.core.ties import count_at_or_before, find_distinct_times
from elengine.inference.influence import compute_quadratic_forms
from elengine.inference.variance import compute_unit_totals
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.fine_gray import FineGrayLikelihood
from elengine.models.transformation.fitting import SurvivalFit

# The rows' influences are built for as many times at once as fit in this many numbers.
MAX_INFLUENCE_CELLS = 2**22
# Survival is zero to rounding beyond this cumulative hazard; larger jumps would only cancel.
MAX_CUMULATIVE_HAZARD = 40.0


@dataclass(frozen=True)
class IncidenceCurve:
    """log(−log(1 − F)) at each requested time, and its variance."""

    log_hazards: FloatArray
    variances: FloatArray

    def compute_incidence(self, std_error_count: float = 0.0) -> FloatArray:
        """Return F, or the limit that is `std_error_count` standard errors above it."""
        margins = std_error_count * np.sqrt(self.variances) if std_error_count else 0.0
        return np.asarray(-np.expm1(-np.exp(self.log_hazards + margins)))


def predict_fine_gray(
    fit: SurvivalFit, covariates: FloatArray, times: FloatArray, progress: Progress
) -> list[IncidenceCurve]:
    """Return the curve of each row of `covariates`, with the sandwich over the sampling units."""
    objective = fit.objective
    assert isinstance(objective, FineGrayLikelihood)
    jumps = objective.risk_sets.jumps
    jump_counts = count_at_or_before(jumps.times, times)
    last_jumps, inverse = np.unique(np.maximum(jump_counts - 1, 0), return_inverse=True)
    log_jumps = np.log(jumps.event_counts) - objective.log_total_risks
    log_baseline = np.logaddexp.accumulate(log_jumps)[last_jumps]
    changes, frequencies = compute_unit_totals(fit.regression.influences, objective.sampling)
    # Of log Λ: its variance with β known, its covariance with β, and −∂/∂β.
    variances = np.empty(len(last_jumps))
    covariances, sensitivities = np.empty((2, len(last_jumps), changes.shape[1]))
    batch_size = max(MAX_INFLUENCE_CELLS // len(objective.weights), 1)
    for start in range(0, len(last_jumps), batch_size):
        progress(start / len(last_jumps))
        batch = slice(start, start + batch_size)
        integrands = np.where(
            np.arange(len(jumps))[:, None] <= last_jumps[batch],
            np.exp(-objective.log_total_risks[:, None] - log_baseline[batch]),
            0,
        )
        row_values = np.zeros((len(objective.weights), integrands.shape[1]))
        influences, _ = compute_unit_totals(
            objective.integrate_residuals(row_values, -integrands), objective.sampling
        )
        variances[batch] = frequencies @ influences**2
        covariances[batch] = (influences.T * frequencies) @ changes
        sensitivities[batch] = (integrands.T * jumps.event_counts) @ objective.means
    curves = []
    for row in fit.data.scaling.transform(covariates):
        gradients = row - sensitivities
        row_variances = (
            variances
            + 2 * (gradients * covariances).sum(axis=1)
            + compute_quadratic_forms(gradients, fit.regression.robust_variance)
        )
        log_hazards = (log_baseline + row @ objective.parameters)[inverse]
        curves.append(
            IncidenceCurve(np.where(jump_counts > 0, log_hazards, -np.inf), row_variances[inverse])
        )
    return curves


@dataclass(frozen=True)
class _CauseJumps:
    """One cause's baseline jumps in a stratum. `indices` locate them among both causes' times."""

    fit: SurvivalFit
    indices: IntArray
    log_hazards: FloatArray
    # The variance of each hazard with β known, over its square.
    relative_variances: FloatArray
    means: FloatArray


class CauseSpecificPredictor:
    """Predicts F at `times` in one stratum, from the Cox fits of each cause that has events.

    The first of `fits` is that of the event of interest.
    """

    def __init__(self, fits: Sequence[SurvivalFit], stratum: int, times: FloatArray) -> None:
        all_jumps = [fit.data.risk_sets.jumps for fit in fits]
        spans = [slice(*jumps.find_stratum_bounds(stratum)) for jumps in all_jumps]
        cause_times = [jumps.times[span] for jumps, span in zip(all_jumps, spans, strict=True)]
        jump_times, indices = find_distinct_times(np.concatenate(cause_times))
        cause_indices = np.split(indices, np.cumsum(list(map(len, cause_times)))[:-1])
        self._causes = list(map(_select_jumps, fits, spans, cause_indices, strict=True))
        self._jump_count = len(jump_times)
        self._counts, self._inverse = np.unique(
            count_at_or_before(jump_times, times), return_inverse=True
        )
        # For each jump, the first of the distinct requested times that includes it.
        self._segments = self._counts.searchsorted(np.arange(self._jump_count), "right")

    def predict_incidence(self, covariates: FloatArray) -> IncidenceCurve:
        """Return the curve for one row of `covariates`, with the model-based variance."""
        rows = [cause.fit.data.scaling.transform(covariates) for cause in self._causes]
        log_hazards = np.full((len(rows), self._jump_count), -np.inf)
        for cause, row, cause_hazards in zip(self._causes, rows, log_hazards, strict=True):
            cause_hazards[cause.indices] = cause.log_hazards + row @ cause.fit.objective.parameters
        log_totals = np.logaddexp.reduce(log_hazards)
        fractions = np.exp(log_hazards - log_totals)
        totals = np.minimum(np.exp(log_totals), MAX_CUMULATIVE_HAZARD)
        cumulative_hazards = np.r_[0, totals.cumsum()]
        survival = np.exp(-cumulative_hazards)
        incidence = np.r_[0, np.cumsum(fractions[0] * survival[:-1] * -np.expm1(-totals))]
        incidence = np.minimum(incidence, 1)
        hazards = fractions * totals * (cumulative_hazards[:-1] < MAX_CUMULATIVE_HAZARD)
        estimates, variances = incidence[self._counts], np.zeros(len(self._counts))
        for index, (cause, row) in enumerate(zip(self._causes, rows, strict=True)):
            offsets = incidence[1:] + survival[1:] * (index == 0)
            variances += self._compute_variances(
                cause, row, hazards[index, cause.indices], offsets[cause.indices], estimates
            )
        transformed = -np.log1p(-estimates)
        variances = np.maximum(variances, 0) / ((1 - estimates) * transformed) ** 2
        return IncidenceCurve(np.log(transformed)[self._inverse], variances[self._inverse])

    def _compute_variances(
        self,
        cause: _CauseJumps,
        row: FloatArray,
        hazards: FloatArray,
        offsets: FloatArray,
        estimates: FloatArray,
    ) -> FloatArray:
        """Return the variance of `estimates` that is due to the fit of `cause`.

        The derivative of F(τ) in the log of a jump's hazard is (`offsets` − F(τ)) × `hazards`.
        """
        segments, size = self._segments[cause.indices], len(estimates) + 1
        squares = hazards**2 * cause.relative_variances
        constant, linear, quadratic = (
            sum_by_index(segments, squares * offsets**power, size).cumsum()[:-1]
            for power in (2, 1, 0)
        )
        offset_gradients, unit_gradients = (
            (
                np.outer(sum_by_index(segments, weights, size), row)
                - sum_rows_by_index(segments, weights, cause.means, size)
            ).cumsum(axis=0)[:-1]
            for weights in (hazards * offsets, hazards)
        )
        gradients = offset_gradients - estimates[:, None] * unit_gradients
        baseline_variances = constant - 2 * estimates * linear + estimates**2 * quadratic
        return baseline_variances + compute_quadratic_forms(
            gradients, cause.fit.regression.variance
        )


def _select_jumps(fit: SurvivalFit, span: slice, indices: IntArray) -> _CauseJumps:
    objective = fit.objective
    assert isinstance(objective, PartialLikelihood)
    hazards = objective.hazards[span]
    return _CauseJumps(
        fit,
        indices,
        np.log(hazards) - objective.risks.shifts[span],
        objective.hazard_variances[span] / hazards**2,
        objective.hazard_weighted_means[span],
    )
