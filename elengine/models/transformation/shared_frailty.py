"""Fitting the shared gamma frailty model by its profile likelihood in the variance b."""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import NotConverged, NotEstimable
from elengine.core.products import compute_gram_matrix
from elengine.core.progress import Progress
from elengine.inference.inversion import find_confidence_limit
from elengine.models.transformation.cox import PartialLikelihood
from elengine.models.transformation.frailty_likelihood import (
    ClusteredRiskSets,
    OffsetLikelihood,
    solve_information,
)

INITIAL_VARIANCE, MAX_VARIANCE = 0.5, 20.0
MAX_ITERATIONS, MAX_HALVINGS = 200, 50
# Newton decrements: of θ at a fixed b, of log b, and below which a step needs no line search.
DECREMENT_TOLERANCE, PROFILE_TOLERANCE, FULL_STEP_DECREMENT = 1e-10, 1e-9, 1e-3
# Relative residuals of the linear solver: for a Newton step, and for the reported variances.
STEP_TOLERANCE, VARIANCE_TOLERANCE = 1e-2, 1e-5
# The information is reused until the log risks change by this much, relative to each other.
MAX_STALE_CHANGE = 0.1
# The frailties are unidentified if the baseline and β leave this fraction of their information.
IDENTIFICATION_TOLERANCE = 1e-9
MAX_DF = 1e9
MAX_LOG_FRAILTY_STEP = 5.0
# On the scale of √W, which counts standard errors.
LIMIT_TOLERANCE = 1e-5
# The limits need only the maximum, whose error is a small fraction of the last decrement.
LIMIT_DECREMENT_TOLERANCE = 1e-6


@dataclass(frozen=True)
class SharedFrailtyFit:
    """The estimates in working units. `covariance` is of β, and allows for estimating b."""

    likelihood: OffsetLikelihood
    variance: float
    variance_std_error: float
    covariance: FloatArray
    log_likelihood: float
    # The change in `covariance` for one standard error of b; None unless that error exists.
    covariance_change: FloatArray | None = None

    def compute_df(self, contrasts: FloatArray) -> FloatArray:
        """Return Satterthwaite's degrees of freedom, at least 1, for each row of `contrasts`."""
        if self.covariance_change is None:
            return np.full(len(contrasts), np.inf)
        variances, changes = (
            (contrasts @ matrix * contrasts).sum(axis=1)
            for matrix in (self.covariance, self.covariance_change)
        )
        return np.asarray(np.clip(2 * (variances / changes) ** 2, 1, MAX_DF))


class FrailtyProfile:
    """The likelihood maximised at given variances, each fit starting from the previous one.

    `cox` is Breslow's fit without frailty, and `progress` is polled for cancellation.
    """

    def __init__(self, data: ClusteredRiskSets, cox: PartialLikelihood, progress: Progress) -> None:
        self._data, self._cox, self._progress = data, cox, progress
        self._cox_fitted_events = data.sum_by_cluster(cox.expected_events)
        self._current: OffsetLikelihood | None = None
        # The point whose information the Newton steps use.
        self._anchor: OffsetLikelihood | None = None

    def fit_model(self, variance: float | None) -> SharedFrailtyFit:
        """Return the fit at `variance`, or at its estimate if that is None."""
        is_estimated = variance is None
        if variance is None:
            variance = self._estimate_variance()
        size = len(self._cox.parameters)
        if variance == 0:
            parameters = np.append(self._cox.parameters, np.zeros(self._data.cluster_count))
            covariance = np.linalg.inv(self._cox.derivatives.information)
            likelihood = OffsetLikelihood(self._data, parameters)
            _require_identified_frailties(likelihood, covariance)
            return SharedFrailtyFit(likelihood, 0.0, math.nan, covariance, self._cox.value)
        value, parameters = self._maximize_likelihood(variance)
        likelihood = self._current = self._anchor = OffsetLikelihood(self._data, parameters)
        coupling = self._compute_coupling(variance, parameters)
        columns = np.column_stack([np.eye(len(parameters), size), coupling])
        solutions = self._solve_information(variance, parameters, columns, VARIANCE_TOLERANCE)
        covariance = (solutions[:size, :size] + solutions[:size, :size].T) / 2
        curvature = self._data.compute_variance_terms(variance, likelihood.log_frailties)[2]
        information = -curvature - coupling @ solutions[:, -1]  # of log b
        if not (is_estimated and variance < MAX_VARIANCE and information > 0):
            return SharedFrailtyFit(likelihood, variance, math.nan, covariance, value)
        sensitivity, log_std_error = solutions[:size, -1], 1 / math.sqrt(information)
        covariance += np.outer(sensitivity, sensitivity) / information
        # The penalty's curvature eᵘ/b is the part of the information that depends on b.
        slope = compute_gram_matrix(solutions[size:, :size], np.exp(parameters[size:]) / variance)
        return SharedFrailtyFit(
            likelihood, variance, variance * log_std_error, covariance, value, slope * log_std_error
        )

    def find_variance_limits(
        self, fit: SharedFrailtyFit, critical_value: float
    ) -> tuple[float, float]:
        """Return the profile likelihood limits of b; the upper is NaN beyond `MAX_VARIANCE`."""

        def compute_statistic(variance: float) -> float:
            value, _ = self._maximize_likelihood(variance, LIMIT_DECREMENT_TOLERANCE)
            return 2 * (fit.log_likelihood - value)

        std_error = fit.variance_std_error
        if math.isnan(std_error):  # on a bound; this is the value for Poisson counts at b = 0
            std_error = max(fit.variance / 4, math.sqrt(2 / (self._cox_fitted_events**2).sum()))
        half_width = math.sqrt(critical_value) * std_error
        # The search is in log(b + shift), on which the root of the statistic is nearly linear.
        shift = max(half_width - fit.variance, 0) + half_width / 10

        def find_limit(bound: float) -> float:
            self._current, center = fit.likelihood, fit.variance + shift
            log_bound = math.log((bound + shift) / center)
            log_limit = find_confidence_limit(
                lambda log_ratio: (
                    null_statistic
                    if bound == 0 and log_ratio == log_bound
                    else compute_statistic(center * math.exp(log_ratio) - shift)
                ),
                0.0,
                math.copysign(half_width / center, log_bound),
                critical_value,
                log_bound,
                LIMIT_TOLERANCE,
            )
            assert log_limit is not None
            return math.nan if log_limit == log_bound else center * math.exp(log_limit) - shift

        null_statistic = 2 * (fit.log_likelihood - self._cox.value)
        return (
            find_limit(0.0) if null_statistic > critical_value * (1 + 2 * LIMIT_TOLERANCE) else 0.0,
            find_limit(MAX_VARIANCE) if fit.variance < MAX_VARIANCE else math.nan,
        )

    def _estimate_variance(self) -> float:
        """Return the maximiser of the profile, by safeguarded Newton steps in log b."""
        data, events = self._data, self._data.event_counts
        if ((events - self._cox_fitted_events) ** 2 - events).sum() <= 0:  # twice the slope at 0
            return 0.0
        variance, lower, upper = INITIAL_VARIANCE, 0.0, math.inf
        for _ in range(MAX_ITERATIONS):
            _, parameters = self._maximize_likelihood(variance)
            _, slope, curvature = data.compute_variance_terms(variance, parameters[-len(events) :])
            if variance == MAX_VARIANCE and slope > 0:
                return variance
            coupling = self._compute_coupling(variance, parameters)
            sensitivity = self._solve_information(
                variance, parameters, coupling[:, None], STEP_TOLERANCE
            )
            information = -curvature - float(coupling @ sensitivity[:, 0])
            step = slope / max(information, abs(slope)) if slope else 0.0
            lower, upper = (variance, upper) if slope > 0 else (lower, variance)
            variance = min(variance * math.exp(step), MAX_VARIANCE)
            if slope * step < PROFILE_TOLERANCE or upper - lower < PROFILE_TOLERANCE * variance:
                return variance
            if not lower < variance < upper:
                variance = math.sqrt(lower * upper)
        raise NotConverged(
            "Newton search for the frailty variance",
            iteration_count=MAX_ITERATIONS,
            tolerance=PROFILE_TOLERANCE,
        )

    def _maximize_likelihood(
        self, variance: float, tolerance: float = DECREMENT_TOLERANCE
    ) -> tuple[float, FloatArray]:
        """Return the maximum at `variance`, and its parameters."""
        current = self._current or self._build_start(variance)
        for _ in range(MAX_ITERATIONS):
            self._progress(0)
            self._current, anchor = current, self._anchor
            predictor = current.cox.risks.linear_predictor
            if (
                not anchor
                or np.ptp(predictor - anchor.cox.risks.linear_predictor) > MAX_STALE_CHANGE
            ):
                self._anchor = current
            gradient, value = current.compute_gradient(variance), current.compute_value(variance)
            step = self._solve_information(
                variance, current.parameters, gradient[:, None], STEP_TOLERANCE
            )[:, 0]
            decrement = float(gradient @ step)
            if decrement < tolerance:
                return value + decrement / 2, current.parameters + step
            step /= max(1, np.abs(step[-self._data.cluster_count :]).max() / MAX_LOG_FRAILTY_STEP)
            for _ in range(MAX_HALVINGS):
                trial = OffsetLikelihood(self._data, current.parameters + step)
                if decrement < FULL_STEP_DECREMENT or trial.compute_value(variance) > value:
                    break
                step /= 2
            else:
                break
            current = trial
        raise NotConverged(
            "Newton solver of the shared frailty model",
            iteration_count=MAX_ITERATIONS,
            tolerance=tolerance,
        )

    def _build_start(self, variance: float) -> OffsetLikelihood:
        """Return Cox's coefficients, with the posterior mean frailties at them."""
        log_frailties = np.log1p(variance * self._data.event_counts)
        log_frailties -= np.log1p(variance * self._cox_fitted_events)
        return OffsetLikelihood(self._data, np.append(self._cox.parameters, log_frailties))

    def _compute_coupling(self, variance: float, parameters: FloatArray) -> FloatArray:
        """Return the derivative of the gradient in log b."""
        size = len(self._cox.parameters)
        return np.append(np.zeros(size), np.expm1(parameters[size:]) / variance)

    def _solve_information(
        self, variance: float, parameters: FloatArray, columns: FloatArray, tolerance: float
    ) -> FloatArray:
        assert self._anchor
        precisions = np.exp(parameters[-self._data.cluster_count :]) / variance
        return solve_information(self._anchor, precisions, columns, tolerance)


def _require_identified_frailties(likelihood: OffsetLikelihood, covariance: FloatArray) -> None:
    """Raise `NotEstimable` if strata and covariates can absorb any effects of the clusters.

    The estimate of b is then always 0. The frailties' efficient information is semidefinite, so it
    is zero if it vanishes along one random direction.
    """
    direction = np.random.default_rng(0).standard_normal(likelihood.data.cluster_count)
    cross = direction @ likelihood.cross_information
    information = direction @ likelihood.multiply_frailty_information(direction[:, None])[:, 0]
    scale = likelihood.fitted_events @ direction**2
    if information - cross @ covariance @ cross <= IDENTIFICATION_TOLERANCE * scale:
        raise NotEstimable(
            "The strata and covariates account for every difference between the clusters, so the "
            "frailty variance cannot be estimated; remove those that identify a cluster."
        )
