"""Result schema for a `transformation_model` analysis."""

from typing import Annotated, Literal

from elengine.analyses.transformation_model.subgroup_schemas import SubgroupEffects
from elengine.contract.disclosure import Aggregate, PatientLevel
from elengine.contract.methods import CalibrationMethod
from elengine.contract.results import Interval, Reason, Test
from elengine.contract.wire import Number, NumberRows, Numbers, Record
from elengine.families.regression.result import (
    RatioCoefficient,
    RegressionCoefficient,
    RegressionResult,
)


class ModelParameter(Record):
    estimate: Aggregate[Number]
    std_error: Aggregate[Number]
    """Null if the parameter was fixed, or is on a bound."""
    at_boundary: Aggregate[bool]
    """If so, all other results are those of the model fixed at this value."""
    interval: Aggregate[Interval | None] = None
    """Profile likelihood limits, for an estimated variance of `shared_gamma_frailty`."""


class FrailtyTest(Record):
    """The likelihood ratio against Cox's model. The p-value is half the tail of χ²(1)."""

    statistic: Aggregate[Number]
    p_value: Aggregate[Number]


class TrendTest(Record):
    """The score test that coefficients have no trend over time."""

    statistic: Aggregate[Number]
    """Null with sampling weights, and if `df` is 0."""
    df: Aggregate[int]
    """The number of coefficients whose trend the data can show."""
    p_value: Aggregate[Number]
    robust_statistic: Aggregate[Number]
    """With the variance of the units' scores. Null unless `covariance` is a sandwich."""
    robust_p_value: Aggregate[Number]

    def to_test(self, is_robust: bool) -> Test:
        """Return the robust test if `is_robust`, and else the model-based one."""
        if is_robust:
            return Test(statistic=self.robust_statistic, df=self.df, p_value=self.robust_p_value)
        return Test(statistic=self.statistic, df=self.df, p_value=self.p_value)


class TermTrendTest(TrendTest):
    term: Aggregate[str]


class ProportionalHazardsResult(Record):
    terms: Aggregate[list[TermTrendTest]]
    overall: Aggregate[TrendTest]


class SchoenfeldResiduals(Record):
    """Means over the events at each time. Beyond 300 times, consecutive ones are pooled."""

    terms: list[str]
    """The term of each coefficient."""
    time: Numbers
    event_fraction: Numbers
    scaled_residuals: NumberRows
    """For each time, an estimate of every coefficient at that time."""


class Concordance(Record):
    """Null if no two rows are comparable."""

    estimate: Aggregate[Number]
    std_error: Aggregate[Number]


class BaselineCurve(Record):
    """Survival at a stratum's event times, for the whole sample's mean covariates."""

    stratum: Aggregate[str | None]
    time: Aggregate[Numbers]
    after: Aggregate[Numbers | None] = None
    """For interval-censored rows: survival falls somewhere in (after, time]."""
    survival: Aggregate[Numbers]


class SurvivalLimits(Record):
    """Pointwise limits from the likelihood ratio over the coefficients and the baseline."""

    lower: Aggregate[Numbers]
    upper: Aggregate[Numbers]
    reason: Aggregate[Reason | None]
    """Why some limits are null."""


class SurvivalPrediction(Record):
    """Survival for one of the rows asked for, with pointwise Wald limits."""

    row: Aggregate[int]
    """The 1-based index in `predict.rows`."""
    stratum: Aggregate[str | None]
    time: Aggregate[Numbers]
    survival: Aggregate[Numbers]
    lower: Aggregate[Numbers]
    upper: Aggregate[Numbers]
    reason: Aggregate[Reason | None] = None
    """Why some values are null."""
    likelihood_ratio: Aggregate[SurvivalLimits | None] = None
    """For Cox's partial likelihood with a `model_based` covariance, unless `inference` is wald."""


class ConstrainedFit(Record):
    """The fit under `baseline_constraints`. Its inference comes from the likelihood ratio."""

    coefficients: Aggregate[list[RatioCoefficient]]
    test: Aggregate[Test]
    """That the data agree with the constraints."""
    log_likelihood: Aggregate[Number]
    baseline: Aggregate[list[BaselineCurve]]
    predictions: Aggregate[list[SurvivalPrediction] | None]
    """Their limits are null."""


class IncidencePrediction(Record):
    """The cumulative incidence for one of the rows asked for, with pointwise Wald limits."""

    row: Aggregate[int]
    """The 1-based index in `predict.rows`."""
    stratum: Aggregate[str | None]
    time: Aggregate[Numbers]
    estimate: Aggregate[Numbers]
    lower: Aggregate[Numbers]
    upper: Aggregate[Numbers]
    reason: Aggregate[Reason | None] = None
    """Why some values are null."""


class TransformationModelResult(RegressionResult):
    kind: Aggregate[Literal["transformation_model"]] = "transformation_model"
    calibration: Aggregate[CalibrationMethod | None] = None
    """Of the empirical likelihood ratio. Null in results of release 0.1.0, which used χ²."""
    interval_censored: Aggregate[bool] = False
    """Whether a row is left- or interval-censored."""
    log_likelihood: Aggregate[Number]
    """Partial for Cox's model; otherwise nonparametric, on the scale of Breslow's. If
    `interval_censored`, the sum of the rows' log probabilities."""
    model_parameter: Aggregate[ModelParameter | None]
    baseline: Aggregate[list[BaselineCurve]]
    predictions: Aggregate[list[SurvivalPrediction] | None] = None
    constrained_fit: Aggregate[ConstrainedFit | None] = None
    incidence_predictions: Aggregate[list[IncidencePrediction] | None] = None
    """With competing risks these replace `predictions`, and `baseline` is empty."""
    competing_coefficients: Aggregate[list[RegressionCoefficient] | None] = None
    """For `cause_specific_cox`: those of the competing event, or none if no row has one."""
    proportional_hazards_test: Aggregate[ProportionalHazardsResult | None] = None
    schoenfeld_residuals: Annotated[
        SchoenfeldResiduals | None, PatientLevel(table_names=("schoenfeld_residuals",))
    ] = None
    subgroup_effects: Aggregate[list[SubgroupEffects] | None] = None
    concordance: Aggregate[Concordance | None] = None
    frailty_test: Aggregate[FrailtyTest | None] = None

    @property
    def has_sandwich_covariance(self) -> bool:
        return self.covariance is not None and self.covariance.type != "model_based"
