"""The records that list invalid or excluded rows by their numbers."""

from elengine.columns.frame import Frame
from elengine.contract.results import Exclusion
from elengine.core.arrays import BoolArray
from elengine.core.errors import MAX_REPORTED_ROWS, ErrorDetail


def build_exclusion(frame: Frame, row_mask: BoolArray, reason: str) -> Exclusion:
    """Return the `Exclusion` record for the rows in `row_mask`."""
    indices = row_mask.nonzero()[0]
    row_numbers = frame.get_row_numbers(indices[:MAX_REPORTED_ROWS]).tolist()
    return Exclusion(reason=reason, count=len(indices), rows=row_numbers)


def build_error_detail(
    frame: Frame, row_mask: BoolArray, message: str, column: str | None
) -> ErrorDetail:
    """Return an `ErrorDetail` whose `message` is followed by the rows in `row_mask`."""
    invalid_rows = build_exclusion(frame, row_mask, "invalid")
    location = "row " if invalid_rows.count == 1 else "rows "
    location += ", ".join(map(str, invalid_rows.rows))
    if unlisted_count := invalid_rows.count - len(invalid_rows.rows):
        location += f" and {unlisted_count} more"
    return ErrorDetail(f"{message} ({location}).", column=column, rows=invalid_rows.rows)
