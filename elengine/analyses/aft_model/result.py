"""Result schema for an `aft_model` analysis."""

from typing import Annotated, Literal

from elengine.contract.disclosure import Aggregate, PatientLevel
from elengine.contract.methods import CalibrationMethod
from elengine.contract.results import Result, Test
from elengine.contract.wire import Numbers, Record
from elengine.families.deletion.unit_results import ROW_TABLE_NAMES, DeletionDiagnostics
from elengine.families.regression.result import RatioCoefficient
from elengine.families.regression.term_results import SplineCurve, TermTest
from elengine.models.aft.model import Method


class AdjustedCurve(Record):
    """The Kaplan–Meier curve of the times, each moved by the model to the mean covariates."""

    time: Aggregate[Numbers]
    survival: Aggregate[Numbers]


class AftModelResult(Result):
    kind: Aggregate[Literal["aft_model"]] = "aft_model"
    method: Aggregate[Method]
    calibration: Aggregate[CalibrationMethod | None] = None
    weighting: Aggregate[Literal["kaplan_meier", "fitted_quantile"] | None] = None
    """How `least_squares` and `quantile` allow for censoring; null for the other methods."""
    coefficients: Aggregate[list[RatioCoefficient]]
    """Each statistic is the profile likelihood ratio at zero, and there are no standard errors.
    With the weighting `fitted_quantile` there are, and the statistics are Wald's."""
    reference_levels: Aggregate[dict[str, str]] = {}
    """The level of each categorical factor that its other levels are compared with."""
    converged: Aggregate[bool]
    """False if the iteration cycled and no solution was located; the estimate is then the mean of
    the cycle."""
    test: Aggregate[Test | None]
    term_tests: Aggregate[list[TermTest]] = []
    """Empty, like `spline_curves`, unless the coefficients have standard errors."""
    spline_curves: Aggregate[list[SplineCurve]] = []
    adjusted_curve: Aggregate[AdjustedCurve]
    diagnostics: Annotated[
        DeletionDiagnostics | None, PatientLevel(table_names=ROW_TABLE_NAMES)
    ] = None
