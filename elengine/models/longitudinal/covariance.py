"""The covariance of a subject's visits: random effects, a process, and independent error."""

import math
from dataclasses import dataclass, replace

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.models.longitudinal import kalman
from elengine.models.longitudinal.layout import Block, Standardization

# Maps the coefficients of a quadratic in 2u − 1 to those of the same quadratic in u.
_CENTERED_TO_RAW_POLYNOMIAL = np.array([[1.0, -1.0, 1.0], [0.0, 2.0, -4.0], [0.0, 0.0, 4.0]])


@dataclass(frozen=True)
class OrnsteinUhlenbeckProcess:
    """An Ornstein–Uhlenbeck process whose log variance is a polynomial in time."""

    log_variance: FloatArray
    decay: float

    def rescale(self, log_factor: float, decay_factor: float = 1.0) -> OrnsteinUhlenbeckProcess:
        """Multiply the variance by exp(`log_factor`), and the decay by `decay_factor`."""
        log_variance = self.log_variance.copy()
        log_variance[0] += log_factor
        return OrnsteinUhlenbeckProcess(log_variance, self.decay * decay_factor)


@dataclass(frozen=True)
class VarianceComponents:
    """The variance components in the uploaded units. The process's polynomial is in u."""

    residual: float
    random_effects: FloatArray
    process: OrnsteinUhlenbeckProcess | None


@dataclass(frozen=True)
class StandardizedVariance:
    """The variance components in standard units, with the process's polynomial in 2u − 1.

    The random effects are independent along `effect_axes`, with `effect_variances` in descending
    order.
    """

    residual: float
    effect_variances: FloatArray
    effect_axes: FloatArray
    process: OrnsteinUhlenbeckProcess | None

    def rescale(self, factor: float) -> StandardizedVariance:
        """Return a copy with every variance multiplied by `factor`."""
        process = self.process and self.process.rescale(math.log(factor))
        return StandardizedVariance(
            self.residual * factor, self.effect_variances * factor, self.effect_axes, process
        )


def standardize_components(
    components: VarianceComponents, units: Standardization
) -> StandardizedVariance:
    """Convert `components` to standard units.

    The random effects' covariance D is factorised in its original units, where its small
    eigenvalues are still accurate.
    """
    standard_deviations = np.sqrt(components.random_effects.diagonal())
    scale = np.where(standard_deviations > 0, standard_deviations, 1)
    eigenvalues, eigenvectors = np.linalg.eigh(components.random_effects / scale / scale[:, None])
    root = scale[:, None] * eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
    axes, singular_values, _ = np.linalg.svd(
        np.linalg.solve(units.effect_transform, root / units.response_scale)
    )
    process = components.process
    if process:
        term_count = len(process.log_variance)
        centered_coefficients = np.linalg.solve(
            _CENTERED_TO_RAW_POLYNOMIAL[:term_count, :term_count], process.log_variance
        )
        process = OrnsteinUhlenbeckProcess(centered_coefficients, process.decay).rescale(
            -2 * math.log(units.response_scale), units.time_span
        )
    return StandardizedVariance(
        components.residual / units.response_scale**2, singular_values**2, axes, process
    )


def unstandardize_variance(
    variance: StandardizedVariance, units: Standardization
) -> VarianceComponents:
    """Convert `variance` from standard units to the uploaded units."""
    root = (
        units.response_scale
        * units.effect_transform
        @ variance.effect_axes
        * np.sqrt(variance.effect_variances)
    )
    process = variance.process
    if process:
        term_count = len(process.log_variance)
        raw_process = replace(
            process,
            log_variance=_CENTERED_TO_RAW_POLYNOMIAL[:term_count, :term_count]
            @ process.log_variance,
        )
        process = raw_process.rescale(2 * math.log(units.response_scale), 1 / units.time_span)
    return VarianceComponents(variance.residual * units.response_scale**2, root @ root.T, process)


@dataclass(frozen=True)
class CovarianceFactor:
    """The factorisation V = RR' for the subjects of one block, as Kalman filter arrays."""

    loadings: FloatArray
    transitions: FloatArray
    innovation_sds: FloatArray
    gains: FloatArray
    covariance_updates: FloatArray

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self.innovation_sds).sum())

    def whiten(self, columns: FloatArray) -> FloatArray:
        """Overwrite `columns` with R⁻¹ @ `columns`, and return it."""
        workspace = np.zeros((self.transitions.shape[1], columns.shape[1]))
        kalman.solve_triangular(
            self.loadings,
            self.gains,
            self.transitions,
            self.innovation_sds,
            False,
            columns,
            workspace,
        )
        return columns

    def solve_transposed(self, columns: FloatArray) -> FloatArray:
        """Overwrite whitened `columns` with R⁻ᵀ @ `columns`, which is V⁻¹ times the originals."""
        workspace = np.zeros((self.transitions.shape[1], columns.shape[1]))
        kalman.solve_triangular(
            self.gains,
            self.loadings,
            self.transitions,
            self.innovation_sds,
            True,
            columns,
            workspace,
        )
        return columns

    def compute_inverse_entries(self) -> FloatArray:
        """Return the diagonal of V⁻¹ and, for a process, the two other rows of `run_smoother`."""
        row_count, state_count = self.transitions.shape
        entries, workspace = np.empty((3, row_count)), np.zeros((state_count + 1, state_count))
        kalman.run_smoother(
            self.loadings,
            self.gains,
            self.transitions,
            self.innovation_sds,
            self.covariance_updates,
            entries,
            workspace,
        )
        return entries


def factorize_covariance(block: Block, variance: StandardizedVariance) -> CovarianceFactor:
    """Factorise the covariance V of `block` with the Kalman filter."""
    effect_count, process = len(variance.effect_variances), variance.process
    shape = (len(block), effect_count + (process is not None))
    loadings, transitions, prior_variances = np.empty(shape), np.empty(shape), np.ones(shape[1])
    loadings[:, :effect_count] = np.dot(block.random_effects_design, variance.effect_axes)
    transitions[:, :effect_count] = block.continuation_mask[:, None]
    prior_variances[:effect_count] = variance.effect_variances
    if process:
        loadings[:, -1] = np.exp(np.polyval(process.log_variance[::-1] / 2, 2 * block.time - 1))
        transitions[:, -1] = np.exp(-process.decay * block.time_gaps) * block.continuation_mask
    innovation_sds, gains, covariance_updates = np.empty(shape[0]), np.empty(shape), np.empty(shape)
    covariance_root = np.zeros((shape[1], shape[1]))
    kalman.run_filter(
        loadings,
        transitions,
        prior_variances,
        variance.residual,
        innovation_sds,
        gains,
        covariance_updates,
        covariance_root,
    )
    return CovarianceFactor(loadings, transitions, innovation_sds, gains, covariance_updates)
