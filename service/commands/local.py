"""Execution of one job in the command's own process, with no server, database or stored file."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

import orjson
import pyarrow as pa
from pydantic import ValidationError

from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.references import resolve_required_columns
from elengine.contract.problems import convert_parameter_errors
from elengine.contract.wire import from_json, to_json
from elengine.core.errors import Refusal
from elengine.core.progress import Progress
from service.commands.console import CommandError, show_progress_bar
from service.commands.job import JobArguments, JobOutputs
from service.commands.local_resources import enforce_job_limits, map_in_processes
from service.commands.operations import load_settings
from service.summary import build_summary
from service.uploads import read_upload
from service.uploads.options import UploadOptions, check_request_size, get_upload_limits
from worker import serialization
from worker.settings import Settings


@dataclass(frozen=True)
class _LocalOutputs:
    """Outputs built from the storage format, as the service builds them."""

    serialized_result: bytes
    label: str | None
    finished_at: datetime

    def get_result_json(self) -> bytes:
        return serialization.convert_to_json(self.serialized_result)

    def get_summary_json(self) -> bytes:
        return to_json(build_summary(*self._typed_result))

    def get_report(self) -> bytes:
        from service.reports import render_report

        return render_report(*self._typed_result, self.label, self.finished_at).encode()

    def iter_csv_tables(self) -> Iterator[tuple[str, bytes]]:
        from service.reports import render_csv

        for table in pipeline.present_result(*self._typed_result).tables:
            yield table.name, render_csv(table)

    @cached_property
    def _typed_result(self) -> tuple[pipeline.Specification, pipeline.AnyResult]:
        return pipeline.load_result(serialization.deserialize_result(self.serialized_result))


@contextmanager
def run_local_job(arguments: JobArguments) -> Iterator[JobOutputs]:
    """Run a job within the limits of the ELENGINE_ settings, and yield its outputs."""
    settings = load_settings(log_level="ERROR")
    # Inherited by a pool's resource tracker, which would warn of semaphores after a limit's exit.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    try:
        serialized_result = _execute_job(arguments, settings)
        yield _LocalOutputs(serialized_result, arguments.label, datetime.now(UTC))
    except OSError:  # a file of the user's; the caller names it
        raise
    except Exception as error:
        if isinstance(error, Refusal):
            refusal = error
        else:
            from worker.execution import to_refusal

            refusal = to_refusal(error)
        raise CommandError(refusal.message, refusal.code) from None


def _execute_job(arguments: JobArguments, settings: Settings) -> bytes:
    """Return the job's result in the storage format. Checks run in the service's order."""
    table, sha256, frame = None, None, None
    if arguments.data_path:
        table, sha256 = _read_dataset(arguments.data_path, arguments, settings)
    analysis = _parse_analysis(arguments)
    if table is not None and pipeline.takes_dataset(analysis):
        table = table.select(
            resolve_required_columns(analysis, table.column_names, settings.limits)
        )
        frame = Frame(table, settings.limits)
    with show_progress_bar("Analysing") as update_progress, enforce_job_limits(settings):
        progress = Progress(
            lambda fraction: update_progress({"progress": fraction}),
            partial(map_in_processes, settings.workers),
        )
        return serialization.serialize_result(
            pipeline.run_analysis(analysis, frame, sha256, progress)
        )


def _read_dataset(path: Path, arguments: JobArguments, settings: Settings) -> tuple[pa.Table, str]:
    """Return the table in the file at `path`, and the file's SHA-256."""
    try:
        options = UploadOptions.model_validate({"file_name": path.name, **arguments.read_options})
    except ValidationError as error:
        raise convert_parameter_errors(error.errors()) from None
    check_request_size(path.stat().st_size, settings.max_upload_bytes)
    content = path.read_bytes()  # a pipe is not seekable
    read_options, limits = options.to_read_options(), get_upload_limits(settings)
    upload = read_upload(io.BytesIO(content), None, options.file_name, read_options, limits)
    return upload.table, hashlib.sha256(content).hexdigest()


def _parse_analysis(arguments: JobArguments) -> pipeline.Specification:
    """Validate the job as the API's `JobRequest` does, and return its analysis.

    That schema imports every kind, so it is used only to check a label or to word a refusal.
    """
    document, has_dataset = from_json(orjson.dumps(arguments.analysis)), bool(arguments.data_path)
    with suppress(Refusal):
        analysis = pipeline.parse_specification(document)
        if arguments.label is None and pipeline.takes_dataset(analysis) == has_dataset:
            return analysis
    from service.bodies import validate_document
    from service.schemas import JobRequest

    dataset_id = "local" if has_dataset else None
    request = {"analysis": document, "dataset": dataset_id, "label": arguments.label}
    return validate_document(JobRequest, request).analysis
