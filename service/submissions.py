"""Submission of jobs and batches: idempotency, validation and enqueueing."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from service import job_documents
from service.gateway import Gateway
from service.schemas import is_valid_job_field
from service.submission_checks import SubmissionValidator
from worker import logs
from worker.dispatch.base import BATCHES_QUEUE, SINGLES_QUEUE
from worker.store import jobs, labels
from worker.store.database import DATABASE_OUTAGES
from worker.store.idempotency import DuplicateRequestError, IdempotencyGuard
from worker.store.keys import Caller


def submit_jobs(
    gateway: Gateway, caller: Caller, idempotency_key: str | None, body: bytes, is_batch: bool
) -> str:
    """Validate and enqueue `body`, and return the id of the job or batch.

    If `idempotency_key` was already used, return the id that it created.
    """
    queue_name = BATCHES_QUEUE if is_batch else SINGLES_QUEUE
    idempotency_guard = IdempotencyGuard(
        caller.owner,
        idempotency_key,
        queue_name + hashlib.sha256(body).hexdigest() if idempotency_key else "",
    )
    try:
        idempotency_guard.check_key(gateway.store)
        validator = SubmissionValidator(gateway.store, caller)
        submissions, title = (
            validator.validate_batch(body) if is_batch else ([validator.validate_job(body)], None)
        )
        resource_id = jobs.enqueue_jobs(
            gateway.store, caller, idempotency_guard, submissions, is_batch, title
        )
    except DuplicateRequestError as duplicate:
        return duplicate.resource_id
    if queued_count := sum(submission.error is None for submission in submissions):
        gateway.dispatcher.notify_workers(queue_name, queued_count)
    logs.log_info("queued", **{"batch" if is_batch else "job": resource_id})
    return resource_id


@contextmanager
def fail_labels_on_error(
    gateway: Gateway, caller: Caller, body: bytes, is_batch: bool
) -> Iterator[None]:
    """Record an error in the block as a refusal of each label that `body` names."""
    try:
        yield
    except DATABASE_OUTAGES:  # nothing can be recorded
        raise
    except Exception:
        label_values = job_documents.find_label_values(body, is_batch)
        valid_labels = {value for value in label_values if is_valid_job_field("label", value)}
        labels.record_refusal(gateway.store, caller.owner, valid_labels)
        raise
