"""Validation of jobs against their data and the caller's scopes."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import orjson
import pyarrow as pa

from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.references import resolve_required_columns
from elengine.columns.tables import to_table
from elengine.contract.fields import Analysis
from elengine.contract.problems import Problem
from elengine.contract.wire import to_json
from elengine.core.errors import (
    MAX_REPORTED_ROWS,
    ErrorDetail,
    InvalidSpecification,
    Refusal,
)
from elengine.core.limits import Limits, ValidationLimitExceededError
from elengine.simulation.prepare import prepare_simulation
from elengine.simulation.request import Simulation
from service import job_documents, privacy
from service.bodies import validate_document
from service.schemas import BatchEnvelope, JobRequest, is_valid_job_field
from service.uploads.options import get_upload_limits
from worker import webhooks
from worker.errors import NotFound
from worker.store import Store, datasets, resources, schema
from worker.store.database import Record
from worker.store.jobs import Submission
from worker.store.keys import Caller

# A check that would exceed these is left to the worker, which reports the same problem.
MAX_CHECKED_CELLS, BYTES_PER_CELL = 1_000_000, 16
MAX_CHECK_CPU_SECONDS = 20
UNKNOWN_KIND = "unknown"


def read_checked_table(
    store: Store,
    analysis: Analysis,
    dataset: Record | None,
    inline_data: Mapping[str, list[Any]] | None,
    limits: Limits,
) -> pa.Table:
    """Return the columns of `analysis`, or raise `ValidationLimitExceededError` past `limits`."""
    row_count, column_names = _get_data_shape(dataset, inline_data)
    required_names = resolve_required_columns(analysis, column_names, limits)
    limits.check_cell_count(row_count * len(required_names))
    if dataset is None:
        return to_table(inline_data, required_names)
    return datasets.read_dataset(
        store,
        dataset.file,
        lambda _: required_names,
        lambda size_bytes: limits.check_cell_count(size_bytes // BYTES_PER_CELL),
    )


class SubmissionValidator:
    def __init__(self, store: Store, caller: Caller) -> None:
        self._store, self._caller = store, caller
        self._limits = replace(store.settings.limits, max_checked_cells=MAX_CHECKED_CELLS)
        self._cpu_deadline = time.thread_time() + MAX_CHECK_CPU_SECONDS
        self._get_dataset = cache(
            partial(resources.get_resource, store, schema.datasets, caller.owner)
        )

    def validate_job(self, body: bytes) -> Submission:
        request = validate_document(JobRequest, job_documents.parse_job_body(body))
        submission = self._validate_columns(request)
        if pipeline.takes_dataset(request.analysis):
            with suppress(ValidationLimitExceededError):
                self._validate_rows(request, request.analysis)
        return submission

    def validate_batch(self, body: bytes) -> tuple[list[Submission], str | None]:
        """Return the batch's jobs and title. Row errors later fail only their own job."""
        max_jobs = self._store.settings.max_batch_jobs
        batch = job_documents.split_batch_body(body, max_jobs)
        envelope = validate_document(BatchEnvelope, batch.envelope)
        job_documents.check_job_count(len(envelope.jobs), max_jobs)
        submissions, error_details = [], []
        for job_index, placeholder in enumerate(envelope.jobs):
            pointer = f"/jobs/{job_index}"
            document = batch.parse_job(placeholder, pointer)
            if envelope.invalid_jobs == "fail":
                submissions.append(self._validate_or_fail_job(document))
                continue
            try:
                request = validate_document(JobRequest, document, pointer)
                submissions.append(self._validate_batch_job(request, job_index))
            except InvalidSpecification as refusal:
                error_details += refusal.error_details
            if len(error_details) >= MAX_REPORTED_ROWS:
                break
        if error_details:
            raise InvalidSpecification.from_details(error_details)
        return submissions, envelope.title

    def _validate_batch_job(self, request: JobRequest, job_index: int) -> Submission:
        try:
            return self._validate_columns(request)
        except Refusal as refusal:
            details = _prefix_error_details(refusal, job_index)
            message = " ".join(detail.message for detail in details)
            raise refusal.replace_text(message, details) from None

    def _validate_or_fail_job(self, document: Any) -> Submission:
        """Return the job, or a failed job with those of its fields that are valid."""
        try:
            return self._validate_columns(validate_document(JobRequest, document))
        except Refusal as refusal:
            error = Problem.from_error(refusal).model_dump()
        fields = document if isinstance(document, dict) else {}
        analysis = fields.get("analysis")
        kind = analysis.get("kind") if isinstance(analysis, dict) else None
        dataset_id, label, webhook = (
            fields.get(name) if is_valid_job_field(name, fields.get(name)) else None
            for name in ("dataset", "label", "webhook")
        )
        try:
            dataset_id = dataset_id and self._get_dataset(dataset_id).id
        except NotFound:
            dataset_id = None
        if webhook and not webhooks.is_url_allowed(self._store.settings, webhook):
            webhook = None
        kind_name = str(kind) if kind in pipeline.KIND_NAMES else UNKNOWN_KIND
        return Submission(kind_name, b"", dataset_id, None, label, webhook, error)

    def _validate_columns(self, request: JobRequest) -> Submission:
        if request.webhook and not webhooks.is_url_allowed(self._store.settings, request.webhook):
            message = "The webhook's host is not on the operator's list (ELENGINE_WEBHOOK_HOSTS)."
            raise InvalidSpecification.from_message(message, pointer="/webhook")
        row_count, column_names = _get_data_shape(self._find_dataset(request), request.data)
        get_upload_limits(self._store.settings).check_shape(row_count, len(column_names))
        try:
            if time.thread_time() < self._cpu_deadline:
                self._validate_specification(request.analysis, column_names)
        except Refusal as refusal:
            raise refusal.prefix_pointers("/analysis") from None
        return Submission(
            request.analysis.kind,
            to_json(request.analysis),
            request.dataset,
            None if request.data is None else orjson.dumps(request.data),
            request.label,
            request.webhook,
        )

    def _validate_specification(
        self, analysis: pipeline.Specification, column_names: list[str]
    ) -> None:
        if isinstance(analysis, Simulation):
            with suppress(ValidationLimitExceededError):
                prepare_simulation(analysis, MAX_CHECKED_CELLS)
        else:
            resolve_required_columns(analysis, column_names, self._limits)

    def _validate_rows(self, request: JobRequest, analysis: Analysis) -> None:
        """Validate the rows of a table within `max_checked_rows`.

        A larger table is validated by the worker, which reports the same problem.
        """
        dataset = self._find_dataset(request)
        if _get_data_shape(dataset, request.data)[0] > self._store.settings.max_checked_rows:
            return
        try:
            table = read_checked_table(self._store, analysis, dataset, request.data, self._limits)
            sample = pipeline.validate_analysis(analysis, Frame(table, self._limits))
        except Refusal as refusal:
            self._check_group_size(refusal.smallest_group)
            raise refusal.prefix_pointers("/analysis") from None
        self._check_group_size(sample.smallest_group if sample else None)

    def _check_group_size(self, smallest_group: int | None) -> None:
        if not self._caller.has_patients_scope:
            privacy.check_group_size(smallest_group, self._store.settings.min_subjects)

    def _find_dataset(self, request: JobRequest) -> Record | None:
        """Return the dataset of `request`, if it names one. The caller must be allowed it."""
        if not request.dataset:
            return None
        dataset = self._get_dataset(request.dataset)
        privacy.check_dataset_access(self._caller, dataset)
        return dataset


def _get_data_shape(
    dataset: Record | None, inline_data: Mapping[str, list[Any]] | None
) -> tuple[int, list[str]]:
    if dataset:
        return dataset.rows, [column["name"] for column in dataset.columns]
    columns = inline_data or {}
    return max(map(len, columns.values()), default=0), list(columns)


def _prefix_error_details(refusal: Refusal, job_index: int) -> list[ErrorDetail]:
    """Return the details of `refusal`, with messages and pointers prefixed by `job_index`."""
    return [
        ErrorDetail(
            f"Job {job_index + 1}: {detail.message}",
            f"/jobs/{job_index}{detail.pointer or ''}",
            detail.column,
        )
        for detail in refusal.error_details or [ErrorDetail(refusal.message)]
    ]
