"""The request and the response that the submissions of a job and of a batch share."""

import math
import tempfile
from dataclasses import dataclass
from typing import IO, Annotated

import anyio
from fastapi import Depends, Request, Response

from service.bodies import IdempotencyKey
from service.gateway import Gateway, GatewayDependency, SubmissionCaller
from service.routing import check_query_parameters
from service.streaming import CHUNK_BYTES
from service.submissions import fail_labels_on_error, submit_jobs
from service.uploads.options import check_request_size
from worker.store.keys import Caller

# A body is read for its labels up to this multiple of the size limit, so that a scheduled job whose
# data outgrow the limit is recorded as refused.
MAX_READ_FACTOR = 2
# A body that is declared to be over the limit is refused once it stops arriving for this long.
OVERSIZED_IDLE_SECONDS = 0.5


@dataclass(frozen=True)
class SubmissionRequest:
    """An authorised request whose query and body are yet to be checked."""

    gateway: Gateway
    caller: Caller
    request: Request
    idempotency_key: str | None

    async def enqueue_body(self, is_batch: bool) -> str:
        """Validate and enqueue the body, and return the id of the job or batch.

        A large body stays on disk until a validation thread is free.
        """
        gateway, caller = self.gateway, self.caller
        max_bytes = min(gateway.settings.max_json_bytes, gateway.settings.max_upload_bytes)
        limiter = gateway.limiters.batches if is_batch else gateway.limiters.jobs

        def submit_body() -> str:
            file.seek(0)
            body = file.read()
            with fail_labels_on_error(gateway, caller, body, is_batch):
                check_query_parameters(self.request)
                check_request_size(size_bytes, max_bytes)
                return submit_jobs(gateway, caller, self.idempotency_key, body, is_batch)

        with tempfile.SpooledTemporaryFile(CHUNK_BYTES) as file:
            size_bytes = await self._receive_body(file, max_bytes)
            return await limiter.run_in_thread(file.tell(), submit_body)

    async def _receive_body(self, file: IO[bytes], max_bytes: int) -> int:
        """Copy the body to `file`, up to `MAX_READ_FACTOR` × `max_bytes`; return its known size."""
        declared_bytes = int(self.request.headers.get("content-length", 0))
        idle_seconds = OVERSIZED_IDLE_SECONDS if declared_bytes > max_bytes else math.inf
        if declared_bytes <= MAX_READ_FACTOR * max_bytes:
            with anyio.move_on_after(idle_seconds) as cancel_scope:
                async for chunk in self.request.stream():
                    file.write(chunk)
                    if file.tell() > MAX_READ_FACTOR * max_bytes:
                        break
                    cancel_scope.deadline = anyio.current_time() + idle_seconds
        return max(declared_bytes, file.tell())


async def _create_submission_request(
    gateway: GatewayDependency,
    caller: SubmissionCaller,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> SubmissionRequest:
    return SubmissionRequest(gateway, caller, request, idempotency_key)


SubmissionDependency = Annotated[SubmissionRequest, Depends(_create_submission_request)]


def mark_as_submission(response: Response, location: str, is_finished: bool) -> Response:
    """Set Location, and the status: 200 if `is_finished`, otherwise 202 with Retry-After."""
    response.headers.update({"Location": location} | ({} if is_finished else {"Retry-After": "1"}))
    response.status_code = 200 if is_finished else 202
    return response
