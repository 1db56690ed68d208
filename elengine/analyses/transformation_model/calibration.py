"""The choice of variance and reference distributions for a `transformation_model` analysis."""

from dataclasses import replace

from elengine.analyses.transformation_model.request import (
    FINE_GRAY,
    SHARED_FRAILTY,
    TransformationModelAnalysis,
)
from elengine.columns.used_rows import UsedRows
from elengine.contract.methods import CovarianceName
from elengine.core.errors import ErrorDetail, InvalidSpecification, TooLarge
from elengine.core.samples import COMPETING_EVENT, EVENT_OF_INTEREST, RightCensoredSample
from elengine.inference.cluster_sandwich import calibrate_by_cluster_leverage
from elengine.inference.profiles import RegressionFit
from elengine.inference.reference_distribution import CHI_SQUARE, ReferenceDistribution
from elengine.inference.regression_calibration import RegressionCalibration, compute_score_reference
from elengine.models.transformation.cluster_information import build_cox_leverages
from elengine.models.transformation.fine_gray_leverages import build_fine_gray_leverages
from elengine.models.transformation.fitting import SurvivalFit

# Limit on rows × clusters × coefficients⁴: each batch of clusters takes a sweep over the rows.
MAX_CORRECTION_CELLS = 2e18

# With so few clusters, the convex hull of their scores shortens the empirical likelihood interval.
# On F(1, G − 1) it covered about 90% at G = 10, so the denominator degrees of freedom are halved.
MAX_HALVED_DF_CLUSTERS = 12


def select_covariance(
    spec: TransformationModelAnalysis,
    used_rows: UsedRows,
    sample: RightCensoredSample,
    column_count: int,
) -> CovarianceName:
    """Return `spec.covariance` or its default; reject the options that it does not support."""
    covariance = "model_based" if spec.model == SHARED_FRAILTY else spec.covariance
    if covariance is None:
        is_clustered = (
            spec.cluster
            or spec.sampling_weights
            or any(
                used_rows.has_recurrent_events(sample.cause_codes == cause)
                for cause in (EVENT_OF_INTEREST, COMPETING_EVENT)
            )
        )
        unclustered_covariance: CovarianceName = (
            "sandwich" if spec.model == FINE_GRAY else "model_based"
        )
        covariance = "corrected_sandwich" if is_clustered else unclustered_covariance
    if covariance != "model_based":
        reject_model_based_options(spec, covariance)
    unit_count = min(used_rows.sampling.unit_count, len(used_rows))
    max_column_count = int((MAX_CORRECTION_CELLS / len(used_rows) / unit_count) ** 0.25)
    if covariance == "corrected_sandwich" and column_count > max_column_count:
        raise TooLarge.from_message(
            f"With these rows and clusters, corrected_sandwich is limited to {max_column_count} "
            'coefficients. Set "covariance": "sandwich", which differs little with many clusters.',
            pointer="/covariance",
        )
    return covariance


def calibrate_fit(
    spec: TransformationModelAnalysis, covariance: CovarianceName, fit: SurvivalFit
) -> RegressionCalibration:
    """Return the variance `covariance` of `fit`, with the distributions of its tests."""
    is_unclustered_fine_gray = spec.model == FINE_GRAY and not spec.cluster
    if is_unclustered_fine_gray and covariance == "sandwich" and spec.calibration == "f":
        return _calibrate_by_event_count(fit)
    return calibrate_regression(
        spec, covariance, fit.regression, fit.data.sample.sampling.unit_count
    )


def calibrate_regression(
    spec: TransformationModelAnalysis,
    covariance: CovarianceName,
    regression: RegressionFit,
    unit_count: float,
) -> RegressionCalibration:
    """Return the calibration of `regression`, which has `unit_count` independent units."""
    if covariance == "model_based":
        reference = compute_score_reference(regression) if spec.calibration == "f" else None
        return RegressionCalibration(regression.variance, empirical_reference=reference)
    build_leverages = build_fine_gray_leverages if spec.model == FINE_GRAY else build_cox_leverages
    if covariance == "sandwich" or (leverages := build_leverages(regression)) is None:
        return RegressionCalibration(regression.robust_variance, unit_count=unit_count)
    calibration = calibrate_by_cluster_leverage(regression, leverages, unit_count)
    if spec.calibration == "chi_square":
        return replace(calibration, empirical_reference=CHI_SQUARE)
    if unit_count <= MAX_HALVED_DF_CLUSTERS:
        reference = ReferenceDistribution(max((unit_count - 1) / 2, 1.0))
        return replace(calibration, empirical_reference=reference)
    return calibration


def _calibrate_by_event_count(fit: SurvivalFit) -> RegressionCalibration:
    """Return the sandwich, with t on the events of interest less the coefficients.

    With few events the sandwich is too variable for normal limits.
    """
    regression, parameter_count = fit.regression, len(fit.objective.parameters)
    residual_df = max(fit.data.sample.count_events(EVENT_OF_INTEREST) - parameter_count, 1)
    return RegressionCalibration(
        regression.robust_variance,
        [ReferenceDistribution(residual_df)] * parameter_count,
        compute_score_reference(regression),
    )


def reject_model_based_options(spec: TransformationModelAnalysis, covariance: str) -> None:
    """Raise `InvalidSpecification` for each option that the sandwich `covariance` rules out."""
    distances = spec.diagnostics and spec.diagnostics.likelihood_distances
    options = {
        "/inference": spec.inference == "likelihood_ratio" and "likelihood_ratio inference",
        "/goodness_of_fit": spec.goodness_of_fit and "goodness_of_fit",
        "/diagnostics/likelihood_distances": distances and "likelihood_distances",
    }
    default_note = (
        ", the default with cluster, sampling_weights or a subject with several events"
    ) * (spec.covariance is None)
    error_details = [
        ErrorDetail(
            f"{name} assumes independent, unweighted rows, so it cannot be used with the "
            f"covariance {covariance}{default_note}; remove it.",
            pointer,
        )
        for pointer, name in options.items()
        if name
    ]
    if error_details:
        raise InvalidSpecification.from_details(error_details)
