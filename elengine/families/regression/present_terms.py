"""Findings, tables and plots of whole terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from elengine.contract.results import Coefficient
from elengine.families.regression.term_results import SplineCurve, TermTest
from elengine.presentation import formatting
from elengine.presentation.terms import format_term_label
from elengine.presentation.types import (
    Chart,
    Presentation,
    ReferenceLine,
    Series,
    Table,
    build_records_table,
)

MAX_DESCRIBED_TERMS, MAX_PLOTTED_SPLINES = 6, 12


class TermResults[Item: Coefficient = Coefficient](Protocol):
    """The result of any kind that reports whole terms."""

    @property
    def coefficients(self) -> Sequence[Item]: ...
    @property
    def term_tests(self) -> Sequence[TermTest]: ...
    @property
    def spline_curves(self) -> Sequence[SplineCurve]: ...


def add_terms(presentation: Presentation, result: TermResults, confidence: float) -> Presentation:
    """Return `presentation` with the term tests and spline curves of `result` appended."""
    return replace(
        presentation,
        findings=[*presentation.findings, *describe_term_tests(result, confidence)],
        tables=[*presentation.tables, *build_term_tables(result)],
        plots=[*presentation.plots, *build_spline_plots(result, confidence)],
    )


def describe_term_tests(result: TermResults, confidence: float) -> list[str]:
    """Return a sentence for each of the first splines and terms with several coefficients."""
    splines = {curve.term for curve in result.spline_curves}
    joint_tests = [test for test in result.term_tests if test.df > 1 or test.term in splines]
    return [
        formatting.describe_test(
            test, f"every coefficient of {format_term_label(test.term, {})} is zero", confidence
        )
        for test in joint_tests[:MAX_DESCRIBED_TERMS]
    ]


def build_term_tables(result: TermResults) -> Iterator[Table]:
    """Yield the term tests, unless they repeat the coefficients' own, and the spline curves."""
    if any(test.df > 1 for test in result.term_tests):
        has_f_test = any(test.denominator_df is not None for test in result.term_tests)
        rows = [
            {"term": test.term}
            | test.model_dump(exclude=None if has_f_test else {"denominator_df"})
            for test in result.term_tests
        ]
        caption = "Wald's test that all the coefficients of a term are zero, given the other terms."
        yield build_records_table("term_tests", "Tests of each term", rows, caption)
    if curves := result.spline_curves:
        terms = np.array([curve.term for curve in curves], object).repeat(len(curves[0].value))
        columns = {
            field: np.concatenate([getattr(curve, field) for curve in curves])
            for field in ("value", "estimate", "lower", "upper")
        }
        yield Table("spline_curves", "Spline curves", {"term": terms} | columns, in_report=False)


def build_spline_plots(result: TermResults, confidence: float) -> Iterator[Chart]:
    if not result.spline_curves:
        return
    ratio = getattr(result.coefficients[-1], "ratio", None)
    y_label = f"Log {ratio.name.replace('_', ' ')}" if ratio else "Change in the linear predictor"
    for curve in result.spline_curves[:MAX_PLOTTED_SPLINES]:
        yield Chart(
            f"Effect of {curve.term}",
            format_term_label(curve.term, {}),
            y_label,
            [Series(curve.term, curve.value, curve.estimate, "line", curve.lower, curve.upper)],
            [ReferenceLine("y")],
            caption="Relative to the variable's median, with pointwise "
            f"{formatting.format_percent(confidence)} Wald limits. Any factor that interacts with "
            "it is at its reference level, or at 0.",
        )
