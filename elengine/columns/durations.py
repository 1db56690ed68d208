"""Detection of durations, which are not numbers until they are given a unit."""

import pyarrow as pa
import pyarrow.compute as pc

from elengine.columns.cells import HEAD_SAMPLE_SIZE, is_text
from elengine.columns.frame import Frame
from elengine.core.errors import InvalidData

# A duration as text: "12 days 03:00:00" or "P12DT3H0M0S".
DURATION_PATTERN = r"^(-?\d+ days?,? \+?\d+:\d\d:[\d.]+|P-?\d+DT[\d.HMS]+)$"
# A count with a unit, as pandas writes whole days and as uploaded durations are stored.
UNIT_PATTERN = r"^-?\d+ (days?|[mun]?s)$"


def reject_durations(frame: Frame, column: str, allow_categories: bool = False) -> None:
    """Raise `InvalidData` if every non-missing cell of `column` is a duration.

    With `allow_categories`, text such as "7 days" is not a duration.
    """
    pattern = DURATION_PATTERN if allow_categories else f"{DURATION_PATTERN}|{UNIT_PATTERN}"

    def detect_durations() -> bool:
        cells = frame.get_full_column(column)
        if is_text(cells):
            if pc.all(pc.match_substring_regex(cells[:HEAD_SAMPLE_SIZE], pattern)).as_py() is False:
                return False
            return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())
        return bool(pa.types.is_duration(cells.type))

    if frame.get_cached(("holds_durations", column, pattern), detect_durations):
        raise InvalidData.from_message(
            f"Column '{column}' holds durations where a number is needed. Convert it to one unit: "
            f"in pandas, df['{column}'].dt.total_seconds() / 86400 gives days. For a time, "
            'you can instead name its two date columns as {"start": …, "end": …}.',
            column=column,
        )
