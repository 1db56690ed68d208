"""The sample counts and exclusion sentences of a report."""

from collections.abc import Iterator

from elengine.contract.results import Exclusion, Sample
from elengine.presentation.samples import describe_exclusion_reason


def iter_sample_counts(sample: Sample) -> Iterator[tuple[int, str]]:
    """Yield (count, label) pairs for `sample`, omitting redundant counts."""
    yield sample.rows_read, "rows read"
    yield sample.rows_read - sample.rows_used, "rows left out"
    yield sample.rows_used, "rows analysed"
    if sample.size not in (sample.rows_used, sample.subjects):
        yield sample.size, "observations"
    if sample.subjects != sample.rows_used:
        yield sample.subjects, "subjects"
    if sample.clusters not in (None, sample.subjects):
        yield sample.clusters or 0, "clusters"
    if sample.events is not None:
        yield sample.events, "events" if sample.competing_events is None else "events of interest"
    if sample.competing_events is not None:
        yield sample.competing_events, "competing events"


def describe_exclusion(exclusion: Exclusion) -> str:
    """Return a sentence with the count, reason and row numbers of `exclusion`."""
    reason_text = describe_exclusion_reason(exclusion.reason)
    row_noun = "row" if exclusion.count == 1 else "rows"
    if not exclusion.rows:  # withheld
        return f"{exclusion.count:,} {row_noun} {reason_text}."
    unlisted_count = exclusion.count - len(exclusion.rows)
    row_numbers = ", ".join(map(str, exclusion.rows)) + (
        f" and {unlisted_count:,} more" if unlisted_count else ""
    )
    return f"{exclusion.count:,} {row_noun} {reason_text}: {row_noun} {row_numbers}."
