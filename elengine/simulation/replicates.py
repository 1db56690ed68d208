"""The values retained from one analysis of one run."""

from dataclasses import dataclass
from typing import Any

from elengine.columns.frame import Frame
from elengine.columns.selection import filter_rows
from elengine.contract.fields import Analysis
from elengine.contract.results import Test
from elengine.core.errors import Refusal
from elengine.core.progress import NULL_PROGRESS
from elengine.inference.influence import MAX_INFLUENTIAL_ROWS
from elengine.presentation.types import Estimate
from elengine.registry import KINDS


@dataclass(frozen=True)
class ReplicateResult:
    """The result of one replicate. `flagged_rows` has the rows that each screen flags."""

    estimates: list[Estimate]
    tests: dict[str, Test]
    warnings: list[str]
    flagged_rows: dict[str, list[int]]


@dataclass(frozen=True)
class ReplicateFailure:
    code: str
    message: str


def run_replicate(
    analysis: Analysis, frame: Frame, altered_count: int
) -> ReplicateResult | ReplicateFailure:
    """Run `analysis` on `frame`, and return its retained values, or its refusal as a failure."""
    kind = KINDS[analysis.kind]
    try:
        result = kind.analyze_frame(analysis, filter_rows(frame, analysis)[0], NULL_PROGRESS)
    except Refusal as refusal:
        return ReplicateFailure(refusal.code, refusal.message)
    diagnostics = getattr(result, "diagnostics", None)
    return ReplicateResult(
        kind.list_estimates(analysis, result),
        kind.list_tests(analysis, result),
        list(dict.fromkeys(warning.code for warning in result.warnings)),
        _collect_flagged_rows(diagnostics, altered_count, analysis.confidence)
        if altered_count and diagnostics
        else {},
    )


def _collect_flagged_rows(
    diagnostics: Any, altered_count: int, confidence: float
) -> dict[str, list[int]]:
    flagged_rows = {}
    if altered_count <= MAX_INFLUENTIAL_ROWS and (
        most_influential := getattr(diagnostics, "most_influential", None)
    ):
        flagged_rows["top"] = [case.row for case in most_influential[:altered_count]]
    for screen in ("influential", "outlying"):
        if (rows := getattr(diagnostics, f"{screen}_rows", None)) is not None:
            flagged_rows[screen] = rows.tolist()
    if outliers := getattr(diagnostics, "masked_outliers", None):
        flagged_rows["masked_outliers"] = outliers.deleted_rows.tolist()
    cases = getattr(diagnostics, "cases", None)
    if cases and hasattr(cases, "outlier_adjusted_p_value"):
        is_outlying = cases.outlier_adjusted_p_value < 1 - confidence
        flagged_rows["outlying"] = cases.row[is_outlying].tolist()
    return flagged_rows
