"""Findings and tables on the patients who decide each flag of a `provider_profile`."""

from collections.abc import Iterator, Sequence

from elengine.analyses.provider_profile.result import FlagDiagnostics, ProviderDiagnostics
from elengine.presentation.types import Table, build_records_table

MAX_LISTED_PATIENTS = 15
RERUN_DESCRIPTIONS = {
    True: "a full rerun confirms this",
    False: "in a full rerun, however, the flag stays",
    None: "no full rerun was possible",
}


def describe_diagnostics(
    diagnostics: ProviderDiagnostics, provider_names: Sequence[str]
) -> Iterator[str]:
    """Yield a sentence on the flag of each of `provider_names`, and then the note on method."""
    entries = {entry.provider: entry for entry in diagnostics.providers}
    for name in provider_names:
        entry = entries[name]
        rerun = RERUN_DESCRIPTIONS[entry.confirmed]
        if decisive_count := len(entry.decisive_rows):
            patients = f"any one of {decisive_count:,} patients"
            yield (
                f"The flag of {name} is marginal: it would be lost without "
                f"{patients if decisive_count > 1 else 'one patient'}. Without the most extreme "
                f"one, {rerun}."
            )
        else:
            yield (
                f"The flag of {name} rests on no single patient. It would be lost without the "
                f"{entry.deletion_count:,} whose outcomes were least expected; {rerun}."
            )
    if entries:
        yield diagnostics.note


def build_diagnostic_tables(diagnostics: ProviderDiagnostics) -> list[Table]:
    """Return a summary of each flag and a list of its patients; no tables if there is no flag."""
    if not diagnostics.providers:
        return []
    summary_rows = [
        {
            "provider": entry.provider,
            "decisive_patients": len(entry.decisive_rows),
            "deletion_count": entry.deletion_count,
            "confirmed": entry.confirmed,
            "patients_to_review" if entry.deletion_ids else "rows_to_review": _list_patients(entry),
        }
        for entry in diagnostics.providers
    ]
    caption = (
        "A decisive patient removes the flag alone. The deletion count is how many must be left "
        "out, the most extreme first; it is confirmed if a full rerun without them gives no flag. "
        "cases.csv lists every such patient."
    )
    cases = [
        {"provider": entry.provider, "row": row, "id": patient_id, "decisive": is_decisive}
        for entry in diagnostics.providers
        for row, patient_id, is_decisive in _iter_patients(entry)
    ]
    columns = build_records_table("cases", "", cases).columns
    return [
        build_records_table("flag_diagnostics", "Who decides each flag", summary_rows, caption),
        Table("cases", "The patients who decide each flag", columns, in_report=False),
    ]


def _iter_patients(entry: FlagDiagnostics) -> Iterator[tuple[int, str | None, bool]]:
    """Yield (row, id, is decisive) for the decisive rows, or else for the deletion rows."""
    is_decisive = len(entry.decisive_rows) > 0
    rows = entry.decisive_rows if is_decisive else entry.deletion_rows
    ids = entry.decisive_ids if is_decisive else entry.deletion_ids
    for index, row in enumerate(rows.tolist()):
        yield row, ids[index] if ids else None, is_decisive


def _list_patients(entry: FlagDiagnostics) -> str:
    names = [patient_id or str(row) for row, patient_id, _ in _iter_patients(entry)]
    unlisted_count = len(names) - MAX_LISTED_PATIENTS
    suffix = f" and {unlisted_count:,} more" if unlisted_count > 0 else ""
    return ", ".join(names[:MAX_LISTED_PATIENTS]) + suffix
