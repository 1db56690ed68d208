"""Findings, tables and plots of a regression's estimates without some of its units."""

from collections.abc import Iterator, Sequence

import numpy as np

from elengine.contract.results import Coefficient
from elengine.families.deletion import present as deletion_output
from elengine.families.deletion.present import ReportedEffect
from elengine.families.regression.request import RegressionAnalysis
from elengine.families.regression.result import MaskedOutliers, RatioCoefficient, RegressionResult
from elengine.presentation.types import Chart, Table

MAX_NAMED_ROWS = 10


def describe_largest_change(
    coefficients: Sequence[Coefficient], unit_name: str, estimates: Sequence[float | None]
) -> str:
    """Return a sentence on the coefficient that moves most, relative to its interval's width."""
    changes = []
    for coefficient, estimate in zip(coefficients, estimates, strict=False):
        limits = list(dict(coefficient.interval).values()) if coefficient.interval else [0, 1]
        full, without, lower, upper = np.array([coefficient.estimate, estimate, *limits], float)
        change = np.nan_to_num(abs(full - without) / (upper - lower)) if upper > lower else 0
        changes.append((coefficient.name != "Intercept", change))
    index = changes.index(max(changes))
    phrase = _to_reported_effect(coefficients[index]).describe_change(estimates[index])
    return f"Without {unit_name} {phrase}."


def describe_deletion(spec: RegressionAnalysis, result: RegressionResult) -> Iterator[str]:
    if (diagnostics := result.diagnostics) is None:
        return
    is_approximate = spec.diagnostics is not None and spec.diagnostics.deletion == "one_step"
    for name, estimates in deletion_output.list_top_units(diagnostics, spec.subject is not None):
        sentence = describe_largest_change(result.coefficients, name, estimates)
        yield sentence + " That is a one-step approximation." * is_approximate
    if outliers := diagnostics.masked_outliers:
        yield _describe_masked_outliers(outliers)
    if diagnostics.sensitivity:
        yield from deletion_output.describe_sensitivity(
            diagnostics.sensitivity,
            _find_effect(result, diagnostics.sensitivity.term),
            spec.confidence,
            spec.subject is not None,
        )


def build_deletion_tables(result: RegressionResult) -> Iterator[Table]:
    if (diagnostics := result.diagnostics) is None:
        return
    if outliers := diagnostics.masked_outliers:
        columns = {
            "row": outliers.deleted_rows,
            "deviate": outliers.deviates,
            "masked": np.isin(outliers.deleted_rows, outliers.rows),
        }
        yield Table(
            "masked_outliers",
            "Outliers, in order of deletion",
            {name: values.tolist() for name, values in columns.items()},
            "Each deviate is from the fit without the rows above it.",
            in_report=len(outliers.deleted_rows) > 0,
        )
    if sensitivity := diagnostics.sensitivity:
        effect = _find_effect(result, sensitivity.term)
        yield from deletion_output.build_sensitivity_tables(sensitivity, effect)


def build_deletion_plots(result: RegressionResult) -> Iterator[Chart]:
    if result.diagnostics and (sensitivity := result.diagnostics.sensitivity):
        effect = _find_effect(result, sensitivity.term)
        yield from deletion_output.build_sensitivity_plots(sensitivity, effect)


def _describe_masked_outliers(outliers: MaskedOutliers) -> str:
    names = outliers.ids or [f"row {row}" for row in outliers.rows.tolist()]
    sentence = "No further outlier appears when the most outlying rows are removed in turn."
    if names:
        name_list = ", ".join(names[:MAX_NAMED_ROWS]) + " and others" * (
            len(names) > MAX_NAMED_ROWS
        )
        sentence = (
            f"Outlying only once other outliers are removed: {name_list}. Clean data have such "
            "rows too, so this is a reason to check a record, not to remove it."
        )
    return sentence + " The deletion stopped early, so more may remain." * (
        not outliers.is_complete
    )


def _find_effect(result: RegressionResult, term: str) -> ReportedEffect:
    return _to_reported_effect(next(item for item in result.coefficients if item.name == term))


def _to_reported_effect(coefficient: Coefficient) -> ReportedEffect:
    ratio = coefficient.ratio if isinstance(coefficient, RatioCoefficient) else None
    measure = ratio.name.replace("_", " ") if ratio else "coefficient"
    return ReportedEffect(measure, coefficient.name, coefficient.estimate, ratio is not None)
