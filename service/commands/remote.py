"""Execution of the commands' jobs over HTTP."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx

from service.client import Client, Document, ServiceError
from service.commands.console import (
    STARTUP_MESSAGE,
    CommandError,
    show_progress_bar,
    stderr_console,
)
from service.commands.job import JobArguments, JobOutputs

RETRY_SECONDS = 10


@dataclass(frozen=True)
class _RemoteOutputs:
    client: Client
    links: Document

    def get_result_json(self) -> bytes:
        return self.client.download(self.links["result"])

    def get_summary_json(self) -> bytes:
        return self.client.download(self.links["summary"])

    def get_report(self) -> bytes:
        return self.client.download(self.links["report"])

    def iter_csv_tables(self) -> Iterator[tuple[str, bytes]]:
        for name, link in self.links["tables"].items():
            yield name, self.client.download(link)


@contextmanager
def run_remote_job(arguments: JobArguments, url: str | None) -> Iterator[JobOutputs]:
    """Run a job on the service at `url`, or on a temporary one, and yield its outputs."""
    with open_client(url) as client:
        dataset_id = None
        if arguments.data_path:
            dataset_id = client.upload(arguments.data_path, **arguments.read_options)["id"]
        job = client.submit(arguments.analysis, dataset_id, label=arguments.label)
        job = wait_with_progress(client, job, "Analysing")
        if job["error"]:
            raise ServiceError(job["error"])
        yield _RemoteOutputs(client, job["links"])


@contextmanager
def open_client(url: str | None) -> Iterator[Client]:
    """Yield a client of the service at `url`, or of a temporary one if `url` is None."""
    with _translate_client_errors(), ExitStack() as stack:
        key = None
        if url is None:
            from service.server import run_temporary_service

            with stderr_console.status(STARTUP_MESSAGE):
                url, key = stack.enter_context(run_temporary_service())
        yield stack.enter_context(Client(url, key, RETRY_SECONDS))


def wait_with_progress(client: Client, resource: Document, description: str) -> Document:
    try:
        with show_progress_bar(description) as update_progress:
            return client.wait(resource, update_progress)
    except KeyboardInterrupt:
        client.cancel(resource)
        raise


@contextmanager
def _translate_client_errors() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        raise CommandError(str(error), error.code) from None
    except (httpx.TransportError, httpx.InvalidURL) as error:
        raise CommandError(f"The service did not answer ({error}); check --url.") from None
