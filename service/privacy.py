"""Redaction of patient-level and small-group output, for keys without the `patients` scope."""

from functools import cache

from elengine.contract.disclosure import PatientLevel
from elengine.contract.problems import Problem
from elengine.contract.results import AnalysisWarning, Exclusion, Sample
from elengine.contract.warning_codes import WarningCode
from elengine.registry import KINDS
from elengine.subgroups.run import get_subgroups_type, merge_samples
from service import redaction
from service.redaction import Document
from worker.errors import Forbidden
from worker.store.database import Record
from worker.store.keys import Caller

WITHHELD_WARNING = AnalysisWarning(
    code=WarningCode.WITHHELD,
    message="Output about single patients is withheld: it needs a key with the scope 'patients'.",
)


def check_dataset_access(caller: Caller, dataset: Record) -> None:
    """Raise `Forbidden` unless `caller` may analyse `dataset`."""
    if not caller.has_patients_scope and dataset.key_id != caller.key_id:
        raise Forbidden(
            "Another key uploaded this dataset. Upload the data with this key, or use a key with "
            "the scope 'patients'."
        )


def check_group_size(smallest_group: int | None, min_subjects: int) -> None:
    """Raise `Forbidden` if `smallest_group` is below `min_subjects`."""
    if smallest_group is not None and smallest_group < min_subjects:
        raise _build_small_group_error(min_subjects)


def redact_problem(problem: Document, min_subjects: int, is_own_data: bool) -> Document:
    """Return `problem` without its text, unless it concerns large groups of the reader's data."""
    try:
        check_group_size(problem.get("smallest_group"), min_subjects)
    except Forbidden as refusal:
        return Problem.from_error(refusal).model_dump()
    return problem if is_own_data else redaction.remove_problem_details(problem)


def redact_result(
    result: Document, min_subjects: int, warning: AnalysisWarning = WITHHELD_WARNING
) -> Document:
    """Keep only the aggregate output of `result`, in place, or raise `Forbidden`."""
    if result["kind"] == "simulation":  # it has no patients
        return result
    specification = result["provenance"]["analysis"]
    kind = KINDS[specification["kind"]]
    if has_subgroups := "subgroups" in result:
        _suppress_small_subgroups(result, min_subjects)
    else:
        check_group_size(result["sample"]["smallest_group"], min_subjects)
    result_type = get_subgroups_type(kind.name) if has_subgroups else kind.result_type
    redaction.Redactor(min_subjects, warning).redact_value(result, result_type)
    redaction.mask_cell_values(specification, kind.specification_type)
    return result


@cache
def list_patient_tables(kind_name: str) -> list[str]:
    """Return the names of the tables that are withheld from a result of the kind `kind_name`."""
    if kind_name not in KINDS:
        return []
    return [
        table_name
        for _, field in redaction.iter_readable_fields(KINDS[kind_name].result_type)
        if (marker := redaction.find_marker(field, PatientLevel))
        for table_name in marker.table_names
    ]


def _build_small_group_error(min_subjects: int) -> Forbidden:
    return Forbidden(
        f"A selection, group or level here has fewer than {min_subjects} subjects. Widen or merge "
        "it, or use a key with the scope 'patients'."
    )


def _suppress_small_subgroups(result: Document, min_subjects: int) -> None:
    """Merge small subgroups into one entry with a masked key, which could identify a patient."""
    subgroups = result["subgroups"]
    visible_subgroups = [
        entry
        for entry in subgroups
        if (entry["result"]["sample"]["smallest_group"] if entry["result"] else entry["subjects"])
        >= min_subjects
    ]
    if len(visible_subgroups) == len(subgroups):
        return
    error = _build_small_group_error(min_subjects)
    if not visible_subgroups:
        raise error
    # Otherwise the totals minus the visible subgroups would reveal the suppressed ones.
    samples = [
        Sample(**entry["result"]["sample"]) for entry in visible_subgroups if entry["result"]
    ]
    rows_read = result["sample"]["rows_read"]
    suppressed_row_count = rows_read - sum(sample.rows_read for sample in samples)
    exclusion = Exclusion(reason="withheld", count=suppressed_row_count, rows=[])
    result["sample"] = merge_samples(rows_read, samples, [exclusion]).model_dump()
    masked_entry = {
        "key": dict.fromkeys(subgroups[0]["key"], redaction.WITHHELD_TEXT),
        "subjects": 0,
        "result": None,
        "at_risk": None,
        "error": Problem.from_error(error).model_dump(),
    }
    result["subgroups"] = [*visible_subgroups, masked_entry]
