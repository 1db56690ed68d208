"""The semiparametric mixed model (Zhang, Lin, Raz and Sowers 1998), in the uploaded units."""

import math
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidSpecification
from elengine.core.progress import Progress
from elengine.models.longitudinal.adjusted_covariance import MixedCovariance, build_mixed_covariance
from elengine.models.longitudinal.contrasts import ContrastEstimates
from elengine.models.longitudinal.covariance import (
    StandardizedVariance,
    VarianceComponents,
    standardize_components,
    unstandardize_variance,
)
from elengine.models.longitudinal.layout import Standardization, build_layout
from elengine.models.longitudinal.penalized import PenalizedFit
from elengine.models.longitudinal.reml import RemlProblem, fit_reml
from elengine.models.longitudinal.visits import Visits

# In standard units, a fixed value's absolute log must be at most this, or its square overflows.
MAX_FIXED_LOG = 100.0
# The residual variance is lost to rounding when added to a variance this many times larger.
MAX_VARIANCE_RATIO = 1e14


@dataclass(frozen=True)
class MixedModel:
    """A mixed model's inputs; a field that is None is estimated.

    `process_term_count` is the number of coefficients in the process's log variance.
    """

    visits: Visits
    random_effects_design: FloatArray
    knots: FloatArray
    process_term_count: int = 0
    smoothing: float | None = None
    components: VarianceComponents | None = None
    # Whether standard errors allow for the estimation of `smoothing` and `components`.
    adjust_covariance: bool = False


@dataclass(frozen=True)
class MixedFit:
    model: MixedModel
    standardized_fit: PenalizedFit
    smoothing: float
    components: VarianceComponents
    iteration_count: int
    zero_components: list[str]
    covariance: MixedCovariance

    @property
    def curve_df(self) -> float:
        return 2 + float(self.standardized_fit.compute_spline_hat_matrix().trace())

    @property
    def log_likelihood(self) -> float:
        layout, units = self.standardized_fit.layout, self.standardized_fit.layout.standardization
        return (
            self.standardized_fit.log_likelihood
            - (len(layout) - layout.unpenalized_count) * math.log(units.response_scale)
            - math.log(units.time_span)
            + float(np.log(np.abs(units.covariate_transform.diagonal())).sum())
        )

    def compute_coefficients(self) -> ContrastEstimates:
        """Return the covariates' coefficients."""
        return self._estimate_contrasts(self._build_coefficient_contrasts(), 0.0)

    def compute_coefficient_root(self) -> FloatArray:
        """Return R with RR' proportional to the covariance of the covariates' coefficients."""
        return self.covariance.compute_contrast_root(self._build_coefficient_contrasts())

    def _build_coefficient_contrasts(self) -> FloatArray:
        layout = self.standardized_fit.layout
        return np.pad(layout.standardization.covariate_transform, [(0, 0), (0, len(layout.basis))])

    def predict_curve(self, times: FloatArray) -> ContrastEstimates:
        """Return the time course at `times` for the mean covariates."""
        layout = self.standardized_fit.layout
        basis = layout.basis.evaluate(self.model.visits.normalize_times(times))
        contrasts = np.pad(basis, [(0, 0), (layout.covariate_count, 0)])
        return self._estimate_contrasts(contrasts, layout.standardization.center)

    def _estimate_contrasts(self, contrasts: FloatArray, offset: float) -> ContrastEstimates:
        response_scale = self.standardized_fit.layout.standardization.response_scale
        std_errors, df = self.covariance.compute_errors_and_df(contrasts)
        values = response_scale * (contrasts @ self.standardized_fit.coefficients) + offset
        return ContrastEstimates(values, response_scale * std_errors, df)


def fit_mixed(model: MixedModel, progress: Progress) -> MixedFit:
    """Fit `model` by REML in standard units, and convert the estimates to the uploaded units."""
    layout = build_layout(model.visits, model.random_effects_design, model.knots)
    units = layout.standardization
    log_factor = 2 * math.log(units.response_scale) - 3 * math.log(units.time_span)
    smoothing = None
    if model.smoothing:
        _require_in_range([math.log(model.smoothing) + log_factor], "smoothing")
        smoothing = math.exp(math.log(model.smoothing) + log_factor)
    variance = _standardize_fixed_variance(model.components, units) if model.components else None
    reml_fit = fit_reml(
        RemlProblem(layout, model.process_term_count, smoothing, variance), progress
    )
    covariance = (
        build_mixed_covariance(reml_fit.fit, smoothing is None, reml_fit.information)
        if model.adjust_covariance
        else build_mixed_covariance(reml_fit.fit)
    )
    with np.errstate(over="ignore"):
        return MixedFit(
            model,
            reml_fit.fit,
            model.smoothing or float(np.exp(math.log(reml_fit.fit.smoothing) - log_factor)),
            model.components or unstandardize_variance(reml_fit.fit.variance, units),
            reml_fit.iteration_count,
            reml_fit.zero_components,
            covariance,
        )


def _standardize_fixed_variance(
    components: VarianceComponents, units: Standardization
) -> StandardizedVariance:
    with np.errstate(over="ignore", divide="ignore"):
        variance = standardize_components(components, units)
        log_residual, *log_variances = np.log([variance.residual, *variance.effect_variances])
    log_values = [log_residual]
    if process := variance.process:
        log_level, *shape_coefficients = process.log_variance
        log_variances.append(
            log_level + max(np.polyval([*shape_coefficients[::-1], 0], [-1, -0.5, 0, 0.5, 1]))
        )
        log_values += [*shape_coefficients, math.log(process.decay) if process.decay else -math.inf]
    _require_in_range(log_values, "variance")
    if max([0.0, *log_variances]) - log_residual > math.log(MAX_VARIANCE_RATIO):
        raise InvalidSpecification.from_message(
            f"The fixed residual variance must be at least {1 / MAX_VARIANCE_RATIO:g} of the other "
            "components, and of the values' variance; check its units.",
            pointer="/variance/residual",
        )
    return variance


def _require_in_range(log_values: list[float], field: str) -> None:
    if not all(abs(log_value) <= MAX_FIXED_LOG for log_value in log_values):
        message = f"The fixed {field} is out of all proportion to the data; check its units."
        raise InvalidSpecification.from_message(message, pointer=f"/{field}")
