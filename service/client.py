"""A Python client for the HTTP API, with idempotent retries."""

import io
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Self

import httpx
import orjson

Document = dict[str, Any]
type ProgressCallback = Callable[[Document], object]

DEFAULT_URL = "http://127.0.0.1:8000"
ACTIVE_STATUSES = ("queued", "running")
RETRYABLE_STATUS_CODES = (429, 502, 503, 504)
MAX_RETRY_DELAY_SECONDS = 5.0
UPLOAD_CHUNK_BYTES = 2**18


class ServiceError(Exception):
    """A refused request or a failed job. `problem` is the full RFC 9457 document."""

    def __init__(self, problem: Mapping[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.problem, self.code = dict(problem), problem["code"]


class _FileBody:
    """A request body that streams `file` from its start on each attempt."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        while chunk := self._file.read(UPLOAD_CHUNK_BYTES):
            yield chunk


class Client:
    """An API client. `url` and `key` default to ELENGINE_URL and ELENGINE_API_KEY.

    On an outage or a full queue, a request is retried for up to `retry_seconds`.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, retry_seconds: float = 60
    ) -> None:
        url = url or os.environ.get("ELENGINE_URL") or DEFAULT_URL
        key = (key or os.environ.get("ELENGINE_API_KEY", "")).strip()
        self._retry_seconds, self._root_path = retry_seconds, httpx.URL(url).path.rstrip("/")
        self._http_client = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(900, connect=10),
            # Patient data addressed to localhost must not go through a proxy from the environment.
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._http_client.close()

    def analyze(self, data: Any, analysis: Mapping[str, Any]) -> Document:
        """Upload `data`, run `analysis` and return the result, then delete both from the
        service.
        """
        dataset_id = None if data is None else self.upload(data)["id"]
        job = None
        try:
            job = self.submit(analysis, dataset_id)
            return self.result(job)
        finally:
            if dataset_id or job:
                self.delete(
                    f"/v1/datasets/{dataset_id}" if dataset_id or not job else job["links"]["self"]
                )

    def upload(self, data: Any, **options: Any) -> Document:
        """Store a DataFrame, a mapping of columns, or the file at a path."""
        if not isinstance(data, str | os.PathLike):
            return self._upload_file(_serialize_parquet(data), {"format": "parquet"})
        with Path(data).open("rb") as file:
            seekable_file = file if file.seekable() else io.BytesIO(file.read())
            return self._upload_file(seekable_file, {"file_name": Path(data).name} | options)

    def submit(
        self, analysis: Mapping[str, Any], dataset: str | None = None, **fields: Any
    ) -> Document:
        """Queue a job. `fields` are `data`, `label` and `webhook`."""
        return self._post_json("/v1/jobs", {"analysis": analysis, "dataset": dataset, **fields})

    def submit_batch(self, jobs: Iterable[Mapping[str, Any]], **fields: Any) -> Document:
        """Queue a batch. `fields` are `title` and `invalid_jobs`."""
        return self._post_json("/v1/batches", {"jobs": list(jobs), **fields})

    def wait(self, work: Document, watch: ProgressCallback | None = None) -> Document:
        """Poll a job or a batch until it finishes, and return its final state.

        If given, `watch` is called with the state at least twice a second, and a job is then
        returned without its result.
        """
        start_time = time.monotonic()
        while work["status"] in ACTIVE_STATUSES:
            if watch:
                watch(work)
                time.sleep(min(0.01 + (time.monotonic() - start_time) / 20, 0.5))
            headers = {} if watch else {"Prefer": "wait=30"}
            work = self._request_json("GET", work["links"]["self"], headers=headers)
        return work

    def result(self, job: Document) -> Document:
        """Wait for a job's result. Raises `ServiceError` if it fails."""
        job = self.wait(job)
        if job["error"]:
            raise ServiceError(job["error"])
        return job.get("result") or self._request_json("GET", job["links"]["result"])

    def results(self, batch: Document) -> Iterator[Document]:
        """Wait for a batch, then yield each job with its `result` or `error`, in order."""
        return map(orjson.loads, self.result_lines(batch))

    def result_lines(self, batch: Document) -> Iterator[bytes]:
        """Wait for `batch`, then yield each job as one line of JSON, in submission order."""
        response = self._send_request("GET", self.wait(batch)["links"]["results"], stream=True)
        line_parts: list[bytes] = []
        try:
            for chunk in response.iter_bytes():  # iter_lines would also split at U+2028 in a label
                *segments, remainder = chunk.split(b"\n")
                for segment in segments:
                    yield b"".join([*line_parts, segment])
                    line_parts.clear()
                line_parts.append(remainder)
        finally:
            response.close()

    def download(self, link: str) -> bytes:
        """Return the content of one of a job's `links`: a CSV table, the summary or the report."""
        return self._send_request("GET", link).content

    def cancel(self, work: Document) -> Document:
        return self._request_json("POST", work["links"]["self"] + "/cancel")

    def delete(self, link: str) -> None:
        try:
            self._send_request("DELETE", link)
        except ServiceError as error:
            if error.code != "not_found":  # an earlier attempt may have deleted it
                raise

    def _upload_file(self, file: BinaryIO, options: Mapping[str, Any]) -> Document:
        headers = {"Content-Length": str(file.seek(0, os.SEEK_END))}
        return self._request_json(
            "POST", "/v1/datasets", content=_FileBody(file), headers=headers, params=options
        )

    def _post_json(self, path: str, document: Mapping[str, Any]) -> Document:
        body = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
        return self._request_json(
            "POST", path, content=body, headers={"Content-Type": "application/json"}
        )

    def _request_json(self, method: str, path: str, **options: Any) -> Document:
        document: Document = orjson.loads(self._send_request(method, path, **options).content)
        return document

    def _send_request(
        self, method: str, path: str, stream: bool = False, **options: Any
    ) -> httpx.Response:
        # A link includes the service's root path, and so does the base URL behind a proxy.
        if path.startswith(f"{self._root_path}/v1/"):
            path = path.removeprefix(self._root_path)
        request = self._http_client.build_request(method, path, **options)
        if method == "POST":
            request.headers["Idempotency-Key"] = str(uuid.uuid4())
        deadline, delay_seconds = time.monotonic() + self._retry_seconds, 0.1
        while True:
            try:
                response = self._http_client.send(request, stream=stream)
            except httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError:
                if time.monotonic() + delay_seconds > deadline:
                    raise
            else:
                if response.is_success:
                    return response
                response.read()
                retry_after = response.headers.get("Retry-After", "")
                delay_seconds = max(
                    delay_seconds, int(retry_after) if retry_after.isdecimal() else 0
                )
                if (
                    response.status_code not in RETRYABLE_STATUS_CODES
                    or time.monotonic() + delay_seconds > deadline
                ):
                    raise _build_service_error(response)
            time.sleep(delay_seconds)
            delay_seconds = min(2 * delay_seconds, MAX_RETRY_DELAY_SECONDS)


def _build_service_error(response: httpx.Response) -> ServiceError:
    if response.headers.get("Content-Type") == "application/problem+json":
        return ServiceError(response.json())
    detail = f"The server answered {response.status_code} {response.reason_phrase}."
    return ServiceError(
        {"code": "unexpected_reply", "status": response.status_code, "detail": detail}
    )


def _serialize_parquet(data: Any) -> BinaryIO:
    import pyarrow.parquet as pq

    from elengine.columns.tables import to_table

    buffer = io.BytesIO()
    pq.write_table(to_table(data), buffer)
    return buffer
