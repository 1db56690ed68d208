"""Streamed responses.

A body is rendered to an anonymous temporary file under a concurrency limit, and sent from there.
A slow reader therefore holds neither a rendering thread nor the body in memory.
"""

import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import IO, Any

import numpy as np
from anyio import to_thread
from anyio.lowlevel import checkpoint
from fastapi import Response
from fastapi.responses import StreamingResponse

from elengine.contract.wire import to_json
from service.gateway import Gateway
from worker.store import results

# The size of a chunk on the wire, and of the largest body that stays in memory.
CHUNK_BYTES = 128 * 2**10
# The encoder holds the GIL, so it is given at most this many values or records per call.
VALUES_PER_SLICE, RECORDS_PER_SLICE = 10_000, 20

type Renderer = Callable[[], Iterable[bytes]]


async def spool_body(gateway: Gateway, size_bytes: int, render: Renderer) -> IO[bytes]:
    """Return a temporary file with the chunks of `render`, whose input has `size_bytes`."""

    def write_chunks() -> IO[bytes]:
        file = tempfile.SpooledTemporaryFile(CHUNK_BYTES)  # noqa: SIM115
        try:
            file.writelines(render())
        except BaseException:
            file.close()
            raise
        return file

    return await gateway.limiters.outputs.run_in_thread(size_bytes, write_chunks)


async def iter_file_chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    """Yield the contents of `file`, and close it."""
    with file:
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
            await checkpoint()  # otherwise a fast reader would monopolize the event loop


async def build_result_response(
    gateway: Gateway,
    job_id: str,
    render: Renderer,
    media_type: str,
    headers: Mapping[str, str],
    min_size_bytes: int = 0,
) -> Response:
    """Return the chunks that `render` makes from the result of `job_id`, as a response.

    An error is raised before any chunk is sent. `min_size_bytes` puts a costly rendering in a
    larger size class than its result's.
    """
    size_bytes = await to_thread.run_sync(results.get_result_size, gateway.store, job_id)
    file = await spool_body(gateway, max(size_bytes, min_size_bytes), render)
    return build_spooled_response(file, media_type, headers)


def build_spooled_response(
    file: IO[bytes], media_type: str, headers: Mapping[str, str]
) -> Response:
    """Return a response with the contents of `file`, which is positioned at its end."""
    if (body_bytes := file.tell()) <= CHUNK_BYTES:
        with file:
            file.seek(0)
            return Response(file.read(), headers=headers, media_type=media_type)
    headers = {**headers, "Content-Length": str(body_bytes)}
    return StreamingResponse(iter_file_chunks(file), headers=headers, media_type=media_type)


def iter_json_chunks(value: Any) -> Iterator[bytes]:
    """Yield `to_json(value)` in chunks, encoding long arrays and lists a slice at a time."""
    if isinstance(value, dict) and value:
        for index, (key, member) in enumerate(value.items()):
            yield (b"," if index else b"{") + to_json({key: 0})[1:-2]
            yield from iter_json_chunks(member)
        yield b"}"
    elif isinstance(value, list | np.ndarray) and len(value):
        has_records = isinstance(value[0], dict)
        slice_length = RECORDS_PER_SLICE if has_records else VALUES_PER_SLICE
        if has_records and len(value) <= slice_length:  # few records, so each may be large
            for index, record in enumerate(value):
                yield b"," if index else b"["
                yield from iter_json_chunks(record)
        else:
            for start in range(0, len(value), slice_length):
                yield b"," if start else b"["
                yield to_json([value[start : start + slice_length]])[2:-2]
        yield b"]"
    else:
        yield to_json([value])[1:-1]
