"""Rendering of a result, or of a batch's results, as one self-contained HTML page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any

import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined

from elengine.contract.results import Sample
from elengine.pipeline import AnyResult, Specification, list_table_names
from service.reports.charts import SeriesStyles
from service.reports.content import ReportContent, build_content
from service.reports.plot_rendering import RenderedPlot, render_plots
from service.reports.sample_summary import describe_exclusion, iter_sample_counts
from service.reports.table_formatting import format_table, truncate_text

MAX_SENTENCES, MAX_SENTENCE_LENGTH, MAX_SPECIFICATION_LENGTH = 40, 1_500, 20_000
MAX_BATCH_JOBS = 100
# The limits on the jobs' sections. The rest of 3 MB and 10 MB is for styles and contents.
MAX_JOB_BYTES, MAX_BATCH_BYTES = 2_900_000, 9_500_000
# The part of a section's limit that its plots may take.
PLOT_FRACTION = 0.7


@dataclass(frozen=True)
class BatchEntry:
    """One job of a batch: its `output`, or else the `failure` that says why it has none."""

    kind: str
    label: str | None
    finished_at: datetime | None
    output: tuple[Specification, AnyResult] | None
    failure: str = ""


def render_report(
    analysis: Specification, result: AnyResult, label: str | None, finished_at: datetime | None
) -> str:
    """Return `result` as HTML with no scripts or external resources. This is thread-safe."""
    return render_page(build_content(analysis, result), analysis, result, label, finished_at)


def render_page(
    content: ReportContent,
    analysis: Specification,
    result: AnyResult,
    label: str | None = None,
    finished_at: datetime | None = None,
) -> str:
    """Render `content` as HTML, with the sample and provenance of `result`."""
    entry = BatchEntry(analysis.kind, label, finished_at, (analysis, result))
    title = f"{label}: " * bool(label) + content.presentation.title
    section = _render_section(entry, content, 0, MAX_JOB_BYTES, SeriesStyles())
    return _render_template("report.html", title=title, contents=None, sections=[section])


def render_batch_report(
    title: str | None, entries: Iterable[BatchEntry], job_count: int, deleted_count: int = 0
) -> str:
    """Return one page for the `job_count` jobs of `entries`, holding one result at a time."""
    sections, contents, remaining_bytes = [], [], MAX_BATCH_BYTES
    series_styles = SeriesStyles()
    for index, entry in enumerate(entries):
        content = build_content(*entry.output) if entry.output else None
        max_bytes = min(MAX_JOB_BYTES, remaining_bytes // max(job_count - index, 1))
        sections.append(_render_section(entry, content, index + 1, max_bytes, series_styles))
        remaining_bytes -= len(sections[-1].encode())
        contents.append((_get_title(entry, content), content is None))
    return _render_template(
        "report.html",
        title=title or "Study report",
        contents=contents,
        sections=sections,
        deleted_count=deleted_count,
    )


def _get_title(entry: BatchEntry, content: ReportContent | None) -> str:
    return truncate_text(content.presentation.title if content else entry.label or entry.kind)


def _render_section(
    entry: BatchEntry,
    content: ReportContent | None,
    job_number: int,
    max_bytes: int,
    series_styles: SeriesStyles,
) -> str:
    """Render one job within `max_bytes`, leaving out its details, or all of it, if necessary.

    `job_number` counts from 1 in a batch, and is 0 on a page of its own.
    """
    header = {
        "job_number": job_number,
        "title": _get_title(entry, content),
        "subtitle": truncate_text(content.subtitle) if content else "",
        "label": content and entry.label and truncate_text(entry.label),
        "finished_at": entry.finished_at and _format_timestamp(entry.finished_at),
    }
    failure = entry.failure
    if content and entry.output:
        max_plot_bytes = int(PLOT_FRACTION * max_bytes)
        plots = render_plots(content.presentation.plots, max_plot_bytes, series_styles)
        fields = _build_fields(content, *entry.output, plots)
        for has_details in (True, False):
            section = _render_template(
                "job.html", **header, **fields, has_details=has_details, failure=None
            )
            if len(section.encode()) <= max_bytes:
                return section
        failure = "This result is too large for this page. Its CSV tables have all of it."
    return _render_template(
        "job.html", **header, failure=truncate_text(failure, MAX_SENTENCE_LENGTH)
    )


def _build_fields(
    content: ReportContent, analysis: Specification, result: AnyResult, plots: list[RenderedPlot]
) -> dict[str, Any]:
    presentation = content.presentation
    sample: Sample | None = getattr(result, "sample", None)
    confidence = getattr(analysis, "confidence", None)
    tables = [
        format_table(table, content.key_columns, confidence)
        for table in presentation.tables
        if table.in_report
    ]
    findings = _truncate_sentences(presentation.findings)
    exclusions = list(map(describe_exclusion, sample.excluded if sample else []))
    return {
        "question": _truncate_sentences(content.question),
        "findings": findings[: content.main_finding_count],
        "further_findings": findings[content.main_finding_count :],
        "warnings": _truncate_sentences(content.warnings),
        "counts": list(iter_sample_counts(sample)) if sample else [],
        "exclusions": _truncate_sentences(exclusions),
        "tables": [table for table in tables if table.parts],
        "plots": plots,
        "omitted_plot_count": len(presentation.plots) - len(plots),
        "method": _truncate_sentences(presentation.method),
        "provenance": result.provenance,
        "table_names": list_table_names(analysis, result),
        "specification": _format_specification(analysis),
    }


def _render_template(name: str, **fields: Any) -> str:
    return _create_environment().get_template(name).render(fields)


@cache
def _create_environment() -> Environment:
    return Environment(
        loader=PackageLoader("service.reports", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _truncate_sentences(sentences: Sequence[str]) -> list[str]:
    """Return at most `MAX_SENTENCES` truncated sentences, and a note if any were omitted."""
    truncated = [
        truncate_text(sentence, MAX_SENTENCE_LENGTH) for sentence in sentences[:MAX_SENTENCES]
    ]
    omitted_count = len(sentences) - len(truncated)
    return (
        [*truncated, f"{omitted_count:,} more are left out here; the result has all."]
        if omitted_count
        else truncated
    )


def _format_timestamp(timestamp: datetime) -> str:
    """Format `timestamp` in UTC. A naive datetime is treated as UTC."""
    timestamp = timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp
    return f"{timestamp.day} {timestamp:%B %Y, %H:%M} UTC"


def _format_specification(analysis: Specification) -> str:
    """Format `analysis` with one field per line; fully indented JSON would fill pages."""
    fields = analysis.model_dump(by_alias=True, exclude_none=True)
    lines = [
        f"{name}: {orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS).decode()}"
        for name, value in fields.items()
    ]
    return truncate_text("\n".join(lines), MAX_SPECIFICATION_LENGTH)
