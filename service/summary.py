"""The summary of a result, which the API serves and `elengine run` prints."""

from typing import Any

from elengine.contract.results import AnalysisWarning
from elengine.contract.wire import Record
from elengine.pipeline import AnyResult, Specification, present_result

MAX_SUMMARY_ROWS = 50


class TablePreview(Record):
    name: str
    title: str
    columns: dict[str, list[Any]]
    rows: int
    """In the whole table, of which at most 50 are given."""


class Summary(Record):
    """A result in words, with its main tables."""

    title: str
    findings: list[str]
    warnings: list[AnalysisWarning]
    tables: list[TablePreview]


def build_summary(analysis: Specification, result: AnyResult) -> Summary:
    """Return the findings of `result`, with the first `MAX_SUMMARY_ROWS` rows of each table."""
    presentation = present_result(analysis, result)
    tables = [
        TablePreview(
            name=table.name,
            title=table.title,
            columns={name: list(cells[:MAX_SUMMARY_ROWS]) for name, cells in table.columns.items()},
            rows=table.row_count,
        )
        for table in presentation.tables
        if table.in_report
    ]
    findings = list(presentation.findings)
    return Summary(
        title=presentation.title, findings=findings, warnings=result.warnings, tables=tables
    )
