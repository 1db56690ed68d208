"""Deletion of a dataset that keeps the aggregate part of its results."""

from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode
from service import privacy, recount, redaction
from worker import serialization
from worker.errors import Forbidden, NotFound
from worker.store import Store, erasure, jobs, resources, schema
from worker.store.database import Record
from worker.store.keys import Caller

# A group of one is a patient's own output. Larger groups stay, for keys with `patients`.
MIN_KEPT_SUBJECTS = 2
ERASED_WARNING = AnalysisWarning(
    code=WarningCode.WITHHELD,
    message="Output about single patients was deleted with the dataset.",
)


def erase_dataset(store: Store, caller: Caller, dataset_id: str) -> None:
    """Delete the rows of `dataset_id` and all patient-level output, and keep its jobs."""
    dataset = resources.get_resource(store, schema.datasets, caller.owner, dataset_id)
    for job in erasure.begin_erasure(store, dataset_id):
        try:
            _erase_patient_output(store, job)
        except Forbidden:  # the whole result describes a single patient
            erasure.delete_job(store, caller, job.id)
        except NotFound:  # deleted concurrently
            continue
    erasure.finish_erasure(store, caller, dataset)


def _erase_patient_output(store: Store, job: Record) -> None:
    if job.status != "succeeded":
        error = job.error and redaction.remove_problem_details(job.error)
        erasure.replace_job_output(store, job.id, None, error=error)
        return
    result = serialization.deserialize_result(jobs.load_result(store, job.id))
    recount.update_group_sizes(store, job, result)
    privacy.redact_result(result, MIN_KEPT_SUBJECTS, ERASED_WARNING)
    table_names = [name for name in job.tables if name not in privacy.list_patient_tables(job.kind)]
    erasure.replace_job_output(
        store, job.id, serialization.serialize_document(result), tables=table_names
    )
