"""The fields that the regression kinds share."""

from typing import Annotated, Literal

from elengine.contract.disclosure import Aggregate, PatientLevel
from elengine.contract.methods import CovarianceMethod
from elengine.contract.results import Coefficient, InfluentialRow, Interval, Result, Test
from elengine.contract.wire import Integers, Number, NumberRows, Numbers, Record
from elengine.families.deletion.result import SENSITIVITY_TABLE_NAMES, Sensitivity
from elengine.families.regression.term_results import SplineCurve, TermTest

RatioName = Literal[
    "hazard_ratio",
    "conditional_hazard_ratio",
    "cause_specific_hazard_ratio",
    "subdistribution_hazard_ratio",
    "odds_ratio",
    "rate_ratio",
    "time_ratio",
]
# The fields, other than `name`, of a `RegressionCoefficient` that could not be estimated.
UNAVAILABLE_COEFFICIENT_FIELDS = dict.fromkeys(
    ("estimate", "std_error", "robust_std_error", "interval", "statistic", "p_value")
) | {"reason": "not_available"}


class EffectRatio(Record):
    """The exponentiated coefficient, under the name that the model gives it."""

    name: Aggregate[RatioName]
    estimate: Aggregate[Number]
    interval: Aggregate[Interval | None]


class RatioCoefficient(Coefficient):
    ratio: Aggregate[EffectRatio | None] = None
    """Null where the exponentiated coefficient is no ratio, as for an intercept."""


class RegressionCoefficient(RatioCoefficient):
    robust_std_error: Aggregate[Number]
    """From the sandwich variance, with no small-sample correction."""


class EmpiricalLikelihoodTest(Test):
    reason: Aggregate[Literal["few_clusters"] | None] = None
    """Why `p_value` is null: the clusters are too few for a joint test to hold its level."""


class RegressionTests(Record):
    """Tests of `null`."""

    wald: Aggregate[Test]
    score: Aggregate[Test | None] = None
    likelihood_ratio: Aggregate[Test | None] = None
    empirical_likelihood: Aggregate[EmpiricalLikelihoodTest | None]
    """Null only for a shared frailty model."""


class GoodnessOfFit(Record):
    against: Aggregate[str]
    """`linear_predictor`, or a design column."""
    statistic: Aggregate[Number]
    p_value: Aggregate[Number]


class RegressionCases(Record):
    """One entry for each row used. With weights, it describes one copy of the row."""

    row: Integers
    id: list[str] | None
    dfbeta: NumberRows
    """The estimates less those without the row, in the order of `parameters`."""
    cook_distance: Numbers
    empirical_cook_distance: Numbers
    welsch_kuh: Numbers
    """The change in the row's own linear predictor, in standard errors."""
    curvature: Numbers
    """The local influence of the row's weight."""
    direction: Numbers
    """The row's part in the change of weights that moves the fit most."""
    pseudo_residual: Numbers
    deviate: Numbers | None
    """The residual on the standard normal scale. Null for `fine_gray`."""
    likelihood_distance: Numbers | None = None
    empirical_likelihood_distance: Numbers | None = None


class RegressionInfluentialRow(InfluentialRow):
    cook_distance: Number
    empirical_cook_distance: Number
    welsch_kuh: Number
    deviate: Number


class UnitInfluences(Record):
    """One entry for each unit, by first appearance. Null if no fit is finite without it."""

    rows: Integers
    """The number of its rows."""
    dfbeta: NumberRows
    """The estimates less those without all its rows, in the order of `parameters`."""
    cook_distance: Numbers
    empirical_cook_distance: Numbers


class SubjectInfluences(UnitInfluences):
    subject: list[str]


class ClusterInfluences(UnitInfluences):
    cluster: list[str]


class ClusterFrailties(Record):
    """One entry for each cluster of a shared frailty model, by first appearance."""

    cluster: list[str]
    frailty: Numbers
    """The posterior mean of the factor that multiplies the cluster's hazard."""


class InfluentialUnit(Record):
    cook_distance: Number
    estimates_without: list[Number]


class InfluentialSubject(InfluentialUnit):
    subject: str


class InfluentialCluster(InfluentialUnit):
    cluster: str


class MaskedOutliers(Record):
    """The outcome of deleting the row with the largest deviate and refitting, repeatedly."""

    rows: Integers
    """The deleted rows that at first are neither beyond `deviate_limits` nor in `outlying_rows`."""
    ids: list[str] | None
    deleted_rows: Integers
    """In order of deletion."""
    deviates: Numbers
    """That of each of `deleted_rows`, just before its deletion."""
    deviate_limits: Interval
    is_complete: bool
    """False if the deletion stopped at its limit, or at data with no finite fit."""


class RegressionDiagnostics(Record):
    """The fields from `cases` to `information_ratio` are null unless `units` includes cases."""

    parameters: list[str]
    """The names of the entries of `dfbeta` and `estimates_without`."""
    cases: RegressionCases | None = None
    most_influential: list[RegressionInfluentialRow] | None = None
    cook_threshold: float | None = None
    influential_rows: Integers | None = None
    """Those with a Cook distance above the threshold."""
    outlying_rows: Integers | None = None
    """Those with a deviate beyond ±2.576."""
    indispensable_rows: Integers | None = None
    """Those without which there is no finite fit. Their deletion measures are null."""
    maximum_curvature: Number = None
    information_ratio: Number = None
    """Near 1 under the model."""
    subjects: SubjectInfluences | None = None
    most_influential_subjects: list[InfluentialSubject] | None = None
    clusters: ClusterInfluences | ClusterFrailties | None = None
    most_influential_clusters: list[InfluentialCluster] | None = None
    sensitivity: Sensitivity | None = None
    masked_outliers: MaskedOutliers | None = None


DIAGNOSTIC_TABLE_NAMES = (
    "cases",
    "most_influential",
    "subjects",
    "most_influential_subjects",
    "clusters",
    "most_influential_clusters",
    "masked_outliers",
    *SENSITIVITY_TABLE_NAMES,
)


class RegressionResult(Result):
    converged: Aggregate[bool]
    """False where some estimate is infinite."""
    infinite_coefficients: Aggregate[list[str]]
    coefficients: Aggregate[list[RegressionCoefficient]]
    reference_levels: Aggregate[dict[str, str]] = {}
    """The level of each categorical factor that its other levels are compared with."""
    covariance: Aggregate[CovarianceMethod | None] = None
    """The source of `std_error`. Null in results of release 0.1.0, which used the textbook one."""
    null: Aggregate[dict[str, float] | None]
    """The hypothesis of `tests`."""
    tests: Aggregate[RegressionTests | None]
    term_tests: Aggregate[list[TermTest]] = []
    spline_curves: Aggregate[list[SplineCurve]] = []
    goodness_of_fit: Aggregate[list[GoodnessOfFit] | None] = None
    diagnostics: Annotated[
        RegressionDiagnostics | None, PatientLevel(table_names=DIAGNOSTIC_TABLE_NAMES)
    ] = None
