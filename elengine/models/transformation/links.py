"""The links G, as functions of u = log x: A(u) = G(exp u), with hazard h = A'.

A new model needs only its `Link`. Every form here stays accurate for large |u|, and as the link's
parameter tends to 0.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray

# Below this argument a closed form suffers cancellation, so its power series is used.
SERIES_THRESHOLD = 0.03
_LOG_TAIL_SERIES = [1 / (power + 3) for power in range(8, -1, -1)]
_EXP_TAIL_SERIES = [1 / (math.factorial(power) * (power + 3)) for power in range(6, -1, -1)]


@dataclass(frozen=True)
class LinkTerms:
    """A, h and log h, with the first two derivatives of log h in u."""

    cumulative: FloatArray
    hazard: FloatArray
    log_hazard: FloatArray
    slope: FloatArray
    second_derivative: FloatArray


@dataclass(frozen=True)
class ParameterTerms:
    """The derivatives of `LinkTerms` in the link's parameter."""

    cumulative: FloatArray
    cumulative_second_derivative: FloatArray
    log_hazard: FloatArray
    log_hazard_second_derivative: FloatArray
    slope: FloatArray


@dataclass(frozen=True)
class Link:
    """A link G. Each function also takes the link's parameter, which is 1 if it has none."""

    compute_terms: Callable[[FloatArray, float], LinkTerms]
    compute_log_inverse: Callable[[FloatArray, float], FloatArray]
    # These two are for a parameter that can be estimated.
    compute_parameter_terms: Callable[[FloatArray, float, LinkTerms], ParameterTerms] | None = None
    bounds: tuple[float, float] | None = None

    def compute_inverse(self, cumulative_hazard: FloatArray, parameter: float = 1.0) -> FloatArray:
        """Return G⁻¹. For a standard exponential E, L(T) = G⁻¹(E) exp(−β'z) samples a time T."""
        return np.exp(self.compute_log_inverse(cumulative_hazard, parameter))


def _compute_logistic_terms(u: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return log(1 + x), x/(1 + x) and 1/(1 + x), for x = exp(u)."""
    odds = np.exp(-np.abs(u))  # at most 1, so that nothing overflows
    inverse, is_positive = 1 / (1 + odds), u > 0
    softplus = np.maximum(u, 0) + np.log1p(odds)
    return (
        softplus,
        np.maximum(odds, is_positive) * inverse,
        np.maximum(odds, ~is_positive) * inverse,
    )


def _compute_safe_log(parameter: float) -> float:
    return math.log(parameter) if parameter else -math.inf


def _compute_power_terms(u: FloatArray, exponent: float) -> LinkTerms:
    cumulative = np.exp(exponent * u)
    log_hazard = exponent * u + math.log(exponent)
    return LinkTerms(
        cumulative, exponent * cumulative, log_hazard, np.full_like(u, exponent), np.zeros_like(u)
    )


def _compute_power_log_inverse(cumulative: FloatArray, exponent: float) -> FloatArray:
    return np.log(cumulative) / exponent


def _compute_gamma_terms(u: FloatArray, variance: float) -> LinkTerms:
    if variance < 1e-100:
        return _compute_power_terms(u, 1.0)
    softplus, sigmoid, complement = _compute_logistic_terms(u + math.log(variance))
    return LinkTerms(
        softplus / variance, sigmoid / variance, u - softplus, complement, -sigmoid * complement
    )


def _compute_gamma_log_inverse(cumulative: FloatArray, variance: float) -> FloatArray:
    exponent = variance * cumulative
    return np.asarray(np.log(cumulative * special.exprel(-exponent)) + exponent)


def _compute_gamma_parameter_terms(
    u: FloatArray, variance: float, terms: LinkTerms
) -> ParameterTerms:
    hazard, sigmoid = terms.hazard, variance * terms.hazard
    clipped = np.maximum(sigmoid, SERIES_THRESHOLD)
    # The series of −log(1 − sigmoid) from its cubic term on, divided by sigmoid³.
    closed_form = (variance * terms.cumulative - clipped - clipped**2 / 2) / (clipped * clipped**2)
    series_tail = np.where(
        sigmoid < SERIES_THRESHOLD, np.polyval(_LOG_TAIL_SERIES, sigmoid), closed_form
    )
    squared_hazard = hazard**2
    first_derivative, second_derivative = (
        -squared_hazard * (0.5 + sigmoid * series_tail),
        2 * squared_hazard * hazard * series_tail,
    )
    return ParameterTerms(
        first_derivative, second_derivative, -hazard, squared_hazard, -hazard * terms.slope
    )


def _compute_inverse_gaussian_terms(u: FloatArray, variance: float) -> LinkTerms:
    softplus, sigmoid, complement = _compute_logistic_terms(u + _compute_safe_log(2 * variance))
    log_hazard = u - softplus / 2
    hazard = np.exp(log_hazard)
    cumulative = 2 * hazard / (1 + np.sqrt(complement))
    return LinkTerms(cumulative, hazard, log_hazard, 1 - sigmoid / 2, -sigmoid * complement / 2)


def _compute_inverse_gaussian_log_inverse(cumulative: FloatArray, variance: float) -> FloatArray:
    return np.asarray(np.log(cumulative * (1 + variance * cumulative / 2)))


def _compute_inverse_gaussian_parameter_terms(
    u: FloatArray, variance: float, terms: LinkTerms
) -> ParameterTerms:
    inverse_root = np.exp(terms.log_hazard - u)
    scaled_hazard = terms.hazard * inverse_root
    first_derivative = -(terms.cumulative**2) * inverse_root / 2
    second_derivative = -first_derivative * (terms.cumulative * inverse_root + scaled_hazard)
    return ParameterTerms(
        first_derivative,
        second_derivative,
        -scaled_hazard,
        2 * scaled_hazard**2,
        -scaled_hazard * inverse_root**2,
    )


def _compute_box_cox_terms(u: FloatArray, power: float) -> LinkTerms:
    softplus, sigmoid, complement = _compute_logistic_terms(u)
    power_minus_one = np.expm1(power * softplus)
    cumulative = power_minus_one / power if power > 1e-100 else softplus
    log_hazard = u + (power - 1) * softplus
    slope, second_derivative = complement + power * sigmoid, (power - 1) * sigmoid * complement
    return LinkTerms(
        cumulative, sigmoid * (1 + power_minus_one), log_hazard, slope, second_derivative
    )


def _compute_box_cox_log_inverse(cumulative: FloatArray, power: float) -> FloatArray:
    softplus = np.log1p(power * cumulative) / power if power > 1e-100 else cumulative
    return np.asarray(softplus + np.log(-np.expm1(-softplus)))


def _compute_box_cox_parameter_terms(
    u: FloatArray, power: float, terms: LinkTerms
) -> ParameterTerms:
    softplus, sigmoid, _ = _compute_logistic_terms(u)
    exponent = power * softplus
    clipped = np.maximum(exponent, SERIES_THRESHOLD)
    # ∫ s² exp(s × exponent) ds over (0, 1); integration by parts gives the first moment from it.
    closed_form = (np.expm1(clipped) * (clipped * (clipped - 2) + 2) + clipped * (clipped - 2)) / (
        clipped * clipped**2
    )
    second_moment = np.where(
        exponent < SERIES_THRESHOLD, np.polyval(_EXP_TAIL_SERIES, exponent), closed_form
    )
    first_moment = (np.exp(exponent) - exponent * second_moment) / 2
    squared_softplus = softplus**2
    return ParameterTerms(
        squared_softplus * first_moment,
        squared_softplus * softplus * second_moment,
        softplus,
        0 * u,
        sigmoid,
    )


def _compute_probit_terms(u: FloatArray, _: float) -> LinkTerms:
    cumulative = -special.log_ndtr(-u)
    log_hazard = cumulative - (u**2 + math.log(2 * math.pi)) / 2
    hazard = np.exp(log_hazard)
    return LinkTerms(cumulative, hazard, log_hazard, hazard - u, hazard * (hazard - u) - 1)


def _compute_probit_log_inverse(cumulative: FloatArray, _: float) -> FloatArray:
    return np.asarray(-special.ndtri_exp(-cumulative))


LINKS = {
    "cox": Link(_compute_power_terms, _compute_power_log_inverse),
    "proportional_odds": Link(_compute_gamma_terms, _compute_gamma_log_inverse),
    "gamma_frailty": Link(
        _compute_gamma_terms,
        _compute_gamma_log_inverse,
        _compute_gamma_parameter_terms,
        (0.0, 20.0),
    ),
    "inverse_gaussian_frailty": Link(
        _compute_inverse_gaussian_terms,
        _compute_inverse_gaussian_log_inverse,
        _compute_inverse_gaussian_parameter_terms,
        (0.0, 20.0),
    ),
    # Above 1 the likelihood can be unbounded.
    "box_cox": Link(
        _compute_box_cox_terms,
        _compute_box_cox_log_inverse,
        _compute_box_cox_parameter_terms,
        (0.0, 1.0),
    ),
    "probit": Link(_compute_probit_terms, _compute_probit_log_inverse),
    "positive_stable_frailty": Link(_compute_power_terms, _compute_power_log_inverse),
}
