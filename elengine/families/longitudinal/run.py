"""Wald inference for the coefficients and the curve of the longitudinal kinds."""

import numpy as np
from scipy import special

from elengine.contract.results import Coefficient, Interval
from elengine.core.arrays import FloatArray
from elengine.families.longitudinal.result import Curve
from elengine.models.longitudinal.contrasts import ContrastEstimates


def build_wald_coefficients(
    names: list[str], estimates: ContrastEstimates, confidence: float
) -> list[Coefficient]:
    """Return coefficient records with Wald intervals.

    A coefficient whose standard error is NaN has only its estimate.
    """
    t_statistics = estimates.values / estimates.std_errors
    p_values = 2 * special.stdtr(estimates.df, -np.abs(t_statistics))
    lower, upper = _compute_limits(estimates, confidence)
    return [
        Coefficient(
            name=name,
            estimate=estimates.values[index],
            std_error=std_error,
            interval=Interval(lower=lower[index], upper=upper[index]) if std_error > 0 else None,
            statistic=t_statistics[index] ** 2,
            p_value=p_values[index],
            reason=None if std_error > 0 else "not_available",
            df=estimates.df[index] if std_error > 0 else None,
        )
        for index, (name, std_error) in enumerate(zip(names, estimates.std_errors, strict=True))
    ]


def build_curve(times: FloatArray, estimates: ContrastEstimates, confidence: float) -> Curve:
    """Return the curve at `times`, with pointwise Wald limits."""
    lower, upper = _compute_limits(estimates, confidence)
    return Curve(
        time=times,
        estimate=estimates.values,
        std_error=estimates.std_errors,
        lower=lower,
        upper=upper,
        df=estimates.df if np.isfinite(estimates.df).any() else None,
    )


def _compute_limits(
    estimates: ContrastEstimates, confidence: float
) -> tuple[FloatArray, FloatArray]:
    half_widths = special.stdtrit(estimates.df, (1 + confidence) / 2) * estimates.std_errors
    return estimates.values - half_widths, estimates.values + half_widths
