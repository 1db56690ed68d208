"""The request field that changes a report's wording, and never a result."""

from typing import Annotated

from pydantic import Field

from elengine.contract.wire import Request

ReportText = Annotated[str, Field(min_length=1, max_length=200)]


class ReportOptions(Request):
    """Plain text for the report. Every key that can read the result can read it."""

    title: ReportText | None = None
    event_label: ReportText | None = None
    """What the event is, such as "death from any cause"."""
    time_unit: ReportText | None = None
    """The name of the unit, such as "years". Times are not converted."""
    column_labels: dict[str, ReportText] = Field({}, max_length=1_000)
    """A label for each column name. Names that the analysis does not use are ignored."""
