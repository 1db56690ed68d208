"""The design effect and reference distribution of each likelihood ratio W."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from elengine.contract.methods import CalibrationMethod
from elengine.contract.results import Test
from elengine.core.arrays import FloatArray
from elengine.families.survival.sampling import SampleDesign
from elengine.inference.reference_distribution import CHI_SQUARE, ReferenceDistribution
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.distribution.support import FittedSample
from elengine.models.estimands.linearization import Linearization, compute_gradients
from elengine.models.estimands.scaled_curve import ScaledCurve, ScaledQuantileProfile
from elengine.models.estimands.single import InferenceMethod
from elengine.models.hazard.quantile import QuantileProfile

# With more censoring than this, the data say too little of the tail for an unrestricted mean.
MAX_CENSORED_FRACTION = 0.3
# A smaller √W is 0 up to rounding, and has no continuity correction.
MIN_ROOT = 1e-6


@dataclass(frozen=True)
class StatisticCalibration:
    """W / `divisor` is referred to `reference`. `design_effect` and `std_error` are only reported.

    `continuity_correction` is added to the root of a positive W.
    """

    reference: ReferenceDistribution = CHI_SQUARE
    divisor: float = 1.0
    design_effect: float | None = None
    std_error: float | None = None
    continuity_correction: float = 0.0

    def compute_critical_value(self, confidence: float) -> float:
        """Return the value of the unscaled W at the confidence limits."""
        critical_value = self.reference.compute_critical_value(confidence)
        if self.continuity_correction:
            critical_value = (
                max(math.sqrt(critical_value) - self.continuity_correction, MIN_ROOT) ** 2
            )
        return self.divisor * critical_value

    def build_test(self, statistic: float, df: int = 1) -> Test:
        """Return the test of the unscaled W. It is null with too few clusters for its `df`."""
        is_defined = not math.isnan(self.reference.get_denominator_df(df))
        scaled_statistic = statistic / self.divisor if is_defined else math.nan
        test = Test.from_reference(scaled_statistic, df, self.reference)
        if not (self.continuity_correction and scaled_statistic > MIN_ROOT**2):
            return test
        corrected_statistic = (math.sqrt(scaled_statistic) + self.continuity_correction) ** 2
        return test.model_copy(
            update={"p_value": self.reference.compute_p_value(corrected_statistic)}
        )

    def get_result_fields(self) -> dict[str, Any]:
        return {
            "std_error": self.std_error,
            "design_effect": self.design_effect,
            "df": self.reference.denominator_df,
        }


class Calibrator:
    """Calibrates each statistic of one analysis. `design` is None for interval-censored rows."""

    def __init__(self, design: SampleDesign | None, corrects_small_samples: bool) -> None:
        units = design.units if design else None
        self.has_sandwich, self.corrects_small_samples = units is not None, corrects_small_samples
        self.reference = CHI_SQUARE
        if units and units.is_corrected and corrects_small_samples:
            self.reference = ReferenceDistribution.from_cluster_count(units.count)
        self.get_scaled_curve = cache(ScaledCurve)

    def calibrate_statistic(
        self,
        linearize: Callable[[], Linearization],
        is_unrestricted_mean: bool = False,
        deviations: FloatArray | None = None,
    ) -> StatisticCalibration:
        """Return the calibration for the parameters of `linearize`, which is called only if needed.

        A joint test needs its `deviations`, the estimates minus the null.
        """
        if self.has_sandwich:
            linearization = linearize()
            design_effect = linearization.compute_design_effect(deviations)
            std_error = math.sqrt(linearization.sandwich_covariance[0, 0])
            return StatisticCalibration(self.reference, design_effect, design_effect, std_error)
        if is_unrestricted_mean and self.corrects_small_samples:
            return StatisticCalibration(ReferenceDistribution(linearize().compute_variance_df()))
        return StatisticCalibration()

    def calibrate_estimate(
        self,
        fit: FittedSample,
        requested: Functional,
        estimate: ParameterEstimate,
        method: InferenceMethod,
    ) -> tuple[ParameterEstimate, StatisticCalibration]:
        """Return `estimate`, with a scaled profile if it is a quantile, and its calibration."""
        if not isinstance(fit, ProductLimitFit) or estimate.profile is None:
            return estimate, StatisticCalibration(self.reference)
        if not isinstance(estimate.profile, QuantileProfile):
            return estimate, self.calibrate_statistic(
                lambda: Linearization([compute_gradients(fit, [estimate], method)]),
                needs_f_calibration(fit, requested, method),
            )
        if not self.has_sandwich:
            return estimate, StatisticCalibration()
        profile = ScaledQuantileProfile(
            estimate.profile, self.get_scaled_curve(fit), requested.probability
        )
        return replace(estimate, profile=profile), StatisticCalibration(
            self.reference, 1.0, profile.design_effect
        )

    def find_reported_horizon(
        self, fits: list[ProductLimitFit], requested: Functional, horizon: float | None
    ) -> float | None:
        """Return `horizon`, or the largest time if censoring leaves a mean's tail undetermined."""
        if horizon is not None or not (requested.is_mean and self.corrects_small_samples):
            return horizon
        tables = [fit.risk_table.observations for fit in fits]
        is_heavily_censored = any(
            table.censored.weights.sum() > MAX_CENSORED_FRACTION * table.total_weight
            for table in tables
        )
        return max(table.last_time for table in tables) if is_heavily_censored else None


def needs_f_calibration(
    fit: ProductLimitFit, requested: Functional, method: InferenceMethod
) -> bool:
    """Return whether `requested` is an unrestricted mean, whose variance rests on few events.

    Under delayed entry χ² covers well enough, as it does for the Poisson form of an expectation.
    """
    return (
        requested.is_mean
        and requested.time is None
        and not fit.risk_table.has_delayed_entry
        and method.mean_weight == "influence"
        and (requested.type == "mean" or method.hazard_form == "binomial")
    )


def summarize_calibration(calibrations: list[StatisticCalibration]) -> CalibrationMethod:
    """Return the calibration of a result, which has a `df` only if all `calibrations` share it."""
    references = {calibration.reference for calibration in calibrations} or {CHI_SQUARE}
    if len(references) == 1:
        return CalibrationMethod.from_reference(references.pop())
    return CalibrationMethod(type="f")
