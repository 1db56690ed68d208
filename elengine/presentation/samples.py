"""Wording about the rows that an analysis used and excluded."""

from elengine.contract.fields import Analysis
from elengine.contract.results import Sample

# The findings state exclusions above this fraction of the rows that the request selected.
MAX_UNSTATED_FRACTION = 0.1
REQUESTED_REASONS = ("where", "zero_weight")
EXCLUSION_REASONS = {
    "where": "outside the rows asked for",
    "zero_weight": "with a count of zero",
    "subgroup_failed": "in a subgroup that has no result",
    "missing": "with no value for",
    "invalid": "with an invalid value for",
}


def describe_exclusion_reason(reason: str) -> str:
    """Return a phrase for an `Exclusion.reason`, such as "with no value for age"."""
    code, _, column = reason.partition(":")
    phrase = EXCLUSION_REASONS.get(code, f"({code.replace('_', ' ')})")
    return f"{phrase} {column}".strip()


def describe_exclusions(sample: Sample) -> list[str]:
    """Return a finding if most rows were excluded, or many that the request selected."""
    unrequested_count = sum(
        exclusion.count
        for exclusion in sample.excluded
        if exclusion.reason not in REQUESTED_REASONS
    )
    excluded_count = sample.rows_read - sample.rows_used
    is_majority = excluded_count > sample.rows_used
    is_material = unrequested_count > MAX_UNSTATED_FRACTION * (sample.rows_used + unrequested_count)
    if not (is_majority or is_material):
        return []
    reasons = "; ".join(
        f"{exclusion.count:,} {describe_exclusion_reason(exclusion.reason)}"
        for exclusion in sorted(sample.excluded, key=lambda exclusion: -exclusion.count)
    )
    return [
        f"{'Most' if is_majority else 'Some'} rows were excluded, {excluded_count:,} of "
        f"{sample.rows_read:,}: {reasons}. The results describe the other {sample.rows_used:,}."
    ]


def get_count_noun(analysis: Analysis) -> str:
    """Return the plural noun for what `Sample.size` counts. Only `id` shows a row is a subject."""
    if analysis.weights:
        return "observations"
    return "subjects" if analysis.id and analysis.subject_column is None else "rows"
