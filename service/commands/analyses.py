"""`elengine run` and `elengine batch`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import orjson
from typer import Argument, Exit, Option

from service.commands.console import (
    CommandError,
    print_status,
    print_summary,
)
from service.commands.job import JobArguments, JobOutputs
from service.commands.startup import reduce_startup_time

UrlOption = Annotated[
    str | None,
    Option(
        envvar="ELENGINE_URL",
        help="A running service, whose key is in ELENGINE_API_KEY. Without it, all runs here.",
    ),
]


def run_analysis(
    files: Annotated[
        list[Path],
        Argument(
            metavar="[DATA] SPEC", help="A table and a JSON analysis; a simulation has no DATA."
        ),
    ],
    url: UrlOption = None,
    as_json: Annotated[bool, Option("--json", help="Print the whole result as JSON.")] = False,
    report: Annotated[Path | None, Option(help="Write the HTML report to this file.")] = None,
    tables: Annotated[Path | None, Option(help="Write the CSV tables to this directory.")] = None,
    label: Annotated[str | None, Option(help="Label the job, for a fixed URL.")] = None,
    read: Annotated[
        list[str] | None,
        Option(metavar="OPTION=VALUE", help="Settle how DATA is read, as in decimal=comma."),
    ] = None,
    temporary_service: Annotated[
        bool,
        Option("--temporary-service", help="Without a URL, go over HTTP to a temporary worker."),
    ] = False,
) -> None:
    """Run one analysis and print its result."""
    if len(files) > 2:
        raise CommandError("Give one DATA file and one SPEC file.")
    with _translate_file_errors():
        analysis = _read_json(files[-1])
        files[0].stat()  # report a missing file before a service starts
        read_options = dict(option.partition("=")[::2] for option in read or [])
        arguments = JobArguments(
            analysis, files[0] if len(files) == 2 else None, read_options, label
        )
        # Each branch imports only its own modules: start-up is most of a small job's time.
        if url is None and not temporary_service:
            reduce_startup_time()
            from service.commands.local import run_local_job

            job_context = run_local_job(arguments)
        else:
            from service.commands.remote import run_remote_job

            job_context = run_remote_job(arguments, url)
        with job_context as outputs:
            try:
                _print_result(outputs, as_json)
            finally:  # also on a broken pipe, as with `head`
                _save_outputs(outputs, report, tables)


def run_batch(
    file: Annotated[Path, Argument(help="Jobs as a JSON list, or one a line in a .ndjson file.")],
    url: UrlOption = None,
    output: Annotated[
        Path | None, Option(help="Write the results here, not to the screen.")
    ] = None,
    report: Annotated[
        Path | None,
        Option(help="Write one HTML report of all the jobs to this file."),
    ] = None,
) -> None:
    """Run many jobs, and write each with its result as a line of JSON.

    A job may name a `file`, relative to FILE, in place of a `dataset`. Exits 1 unless all succeed.
    """
    from service.commands.remote import open_client, wait_with_progress

    with _translate_file_errors():
        jobs, batch_fields = _read_batch(file)
        output_context = nullcontext(sys.stdout.buffer) if output is None else output.open("wb")
        with output_context as output_stream, open_client(url) as client:
            upload_file = cache(lambda name: client.upload(file.parent / name)["id"])
            for job in jobs:
                if "file" in job:
                    job["dataset"] = upload_file(str(job.pop("file")))
            finished_batch = wait_with_progress(
                client, client.submit_batch(jobs, **batch_fields), f"{len(jobs):,} jobs"
            )
            output_stream.writelines(line + b"\n" for line in client.result_lines(finished_batch))
            if report:
                report.write_bytes(client.download(finished_batch["links"]["report"]))
                print_status(f"The report is in {report}.")
    status_counts = finished_batch["counts"].items()
    print_status(", ".join(f"{count:,} {status}" for status, count in status_counts if count) + ".")
    raise Exit(finished_batch["status"] != "succeeded")


@contextmanager
def _translate_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        raise CommandError(f"{cause}.") from None


def _print_result(outputs: JobOutputs, as_json: bool) -> None:
    if as_json:
        sys.stdout.buffer.write(outputs.get_result_json() + b"\n")
    else:
        print_summary(orjson.loads(outputs.get_summary_json()))


def _save_outputs(
    outputs: JobOutputs, report_path: Path | None, tables_directory: Path | None
) -> None:
    if report_path:
        report_path.write_bytes(outputs.get_report())
        print_status(f"The report is in {report_path}.")
    if tables_directory:
        tables_directory.mkdir(parents=True, exist_ok=True)
        for name, content in outputs.iter_csv_tables():
            (tables_directory / Path(f"{name}.csv").name).write_bytes(content)
        print_status(f"The tables are in {tables_directory}.")


def _read_json(path: Path) -> Any:
    try:
        if path.suffix.lower() in (".ndjson", ".jsonl"):
            return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise CommandError(f"{path} is not JSON: {error}.") from None


def _read_batch(path: Path) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return the jobs in the file at `path`, and the batch's other fields."""
    document = _read_json(path)
    fields = document if isinstance(document, dict) else {"jobs": document}
    jobs = fields.get("jobs")
    if not isinstance(jobs, list) or not all(isinstance(job, dict) for job in jobs):
        raise CommandError(f'{path} must hold a list of jobs, or {{"jobs": [...]}}.')
    return jobs, {name: fields[name] for name in ("title", "invalid_jobs") if name in fields}
