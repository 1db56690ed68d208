"""Sentences that name the variance estimator and the calibration of a result."""

from elengine.contract.methods import CalibrationMethod, CovarianceMethod
from elengine.presentation.formatting import format_number

COVARIANCE_DESCRIPTIONS = {
    "model_based": "the model's information matrix",
    "sandwich": "the sandwich variance",
    "corrected_sandwich": "the sandwich variance, corrected for leverage",
    "adjusted": "the model's variance, adjusted for the estimated variances and smoothing",
}


def describe_covariance(covariance: CovarianceMethod | None, textbook_type: str) -> str:
    """Return a sentence on `covariance`. None, as release 0.1.0 stored, is `textbook_type`."""
    covariance_type = covariance.type if covariance else textbook_type
    sentence = f"Standard errors come from {COVARIANCE_DESCRIPTIONS[covariance_type]}"
    if covariance and covariance.df is not None:
        return f"{sentence}, with {format_number(covariance.df, 3)} degrees of freedom."
    if covariance_type in ("corrected_sandwich", "adjusted"):
        return f"{sentence}; each estimate has its own degrees of freedom."
    return f"{sentence}."


def describe_calibration(
    calibration: CalibrationMethod | None, statistic_name: str = "likelihood ratio"
) -> str:
    """Return a sentence on `calibration`. None, as release 0.1.0 stored, is χ²."""
    match calibration:
        case None | CalibrationMethod(type="chi_square"):
            distribution = "the χ² distribution"
        case CalibrationMethod(type="f", df=None):
            distribution = "an F distribution; each estimate has its own degrees of freedom"
        case CalibrationMethod(type="f", df=df):
            distribution = (
                f"the F distribution with {format_number(df, 3)} denominator degrees of freedom"
            )
        case _:
            distribution = f"its {calibration.type} distribution"
    return f"The {statistic_name} statistic is referred to {distribution}."
