"""Result schema for a `longitudinal_model` analysis."""

from typing import Annotated, Literal

from elengine.contract.disclosure import Aggregate, PatientLevel
from elengine.contract.results import Coefficient, InfluentialRow
from elengine.contract.wire import Integers, Number, NumberRows, Numbers, Record
from elengine.families.longitudinal.result import LongitudinalResult
from elengine.models.longitudinal.local_influence import PerturbationScheme, PerturbationUnit


class ProcessVariance(Record):
    log_variance: Aggregate[Numbers]
    """Coefficients of 1, u and u², where u runs from 0 at the first time to 1 at the last."""
    decay: Aggregate[Number]
    """The correlation is exp(−decay × the time between visits)."""


class VarianceComponentsResult(Record):
    residual: Aggregate[Number]
    random_effects: Aggregate[NumberRows | None]
    """The covariance matrix of the random effects, as a list of rows."""
    process: Aggregate[ProcessVariance | None]


class VisitDiagnostics(Record):
    """One entry for each row used, in upload order."""

    row: Integers
    id: list[str] | None
    subject: list[str] | None
    time: Numbers
    fitted: Numbers
    """The marginal fitted value: Xβ plus the curve, without the random effects."""
    residual: Numbers
    standardized_residual: Numbers
    """The z statistic of the mean-shift outlier test."""
    leverage: Numbers
    marginal_leverage: Numbers
    cook_distance: Numbers | None
    """Cook's distance for the covariate coefficients."""
    curve_dfit: Numbers
    """The curve's change at this time on deleting the row, in standard errors."""
    outlier_p_value: Numbers
    outlier_adjusted_p_value: Numbers
    """The outlier p-value, Bonferroni-adjusted over all rows."""


class SubjectDiagnostics(Record):
    """One entry for each subject, by first appearance."""

    subject: list[str]
    rows: Integers
    """The subject's number of visits."""
    dfbeta: NumberRows
    """The coefficients minus those without the subject."""
    cook_distance: Numbers | None
    curve_cook_distance: Numbers
    outlier_statistic: Numbers
    """χ², on as many degrees of freedom as the subject has visits."""
    outlier_p_value: Numbers
    outlier_adjusted_p_value: Numbers
    """The outlier p-value, Bonferroni-adjusted over all subjects."""


class InfluentialVisit(InfluentialRow):
    subject: str | None
    time: float
    cook_distance: Number
    curve_dfit: Number


class NormalCurvatures(Record):
    curvature: Numbers
    """The normal curvature of the likelihood displacement when one unit is perturbed."""
    maximum_curvature: Number
    direction: Numbers
    """The perturbation, of unit length, that has the maximum curvature."""


class PerturbationInfluence(Record):
    scheme: PerturbationScheme
    unit: PerturbationUnit
    subject: list[str] | None
    """The subject ids; null unless the units are subjects."""
    row: Integers | None
    """The row numbers; null unless the units are cases."""
    all: NormalCurvatures
    coefficients: NormalCurvatures | None
    curve: NormalCurvatures


class LongitudinalDiagnostics(Record):
    """Deletion values are null for a row or subject that alone determines a coefficient."""

    cases: VisitDiagnostics | None
    subjects: SubjectDiagnostics | None
    most_influential: list[InfluentialVisit]
    """The top ten rows by Cook distance or, without covariates, by `curve_dfit`."""
    local_influence: list[PerturbationInfluence]


class LongitudinalModelResult(LongitudinalResult):
    kind: Aggregate[Literal["longitudinal_model"]] = "longitudinal_model"
    coefficients: Aggregate[list[Coefficient]]
    knots: Aggregate[Numbers]
    smoothing: Aggregate[Number]
    """λ, in the uploaded units."""
    curve_df: Aggregate[Number]
    """The curve's effective degrees of freedom: 2 for a straight line."""
    variance: Aggregate[VarianceComponentsResult]
    random_effect_names: Aggregate[list[str]]
    restricted_log_likelihood: Aggregate[Number]
    converged: Aggregate[bool]
    iterations: Aggregate[int]
    diagnostics: Annotated[
        LongitudinalDiagnostics | None,
        PatientLevel(table_names=("cases", "subjects", "most_influential")),
    ] = None
