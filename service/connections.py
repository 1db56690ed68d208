"""The HTTP protocol handler: uvicorn's, with limits on stalled clients and on header size."""

import asyncio
import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from worker import logs

MAX_HEADER_BYTES = 64 * 2**10
# A request body must advance by this much within each timeout.
MIN_PROGRESS_BYTES = 2**10
# A client may pause between the lines of a streamed response, so it has a longer timeout.
RESPONSE_TIMEOUT_FACTOR = 4
CHECKS_PER_TIMEOUT = 4


class StallTimeoutProtocol(HttpToolsProtocol):
    """Closes a connection whose client makes no progress for `stall_seconds`.

    Time that a request spends waiting for the server does not count.
    """

    def __init__(self, *arguments: Any, stall_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stall_seconds = stall_seconds
        self._is_reading_headers, self._header_bytes, self._body_bytes = True, 0, 0
        self._last_read_time = self._last_write_time = time.monotonic()
        self._unsent_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._schedule_check()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        previous_cycle, was_reading_headers = self.cycle, self._is_reading_headers
        super().data_received(data)
        if was_reading_headers and self.cycle is previous_cycle:
            self._header_bytes += len(data)
            if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
                self.send_400_response(f"The headers exceed {MAX_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._is_reading_headers, self._header_bytes = False, 0
        self._last_read_time = time.monotonic()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._body_bytes += len(body)
        if self._body_bytes >= MIN_PROGRESS_BYTES:
            self._body_bytes, self._last_read_time = 0, time.monotonic()
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_reading_headers = True
        super().on_message_complete()

    def resume_writing(self) -> None:
        self._last_write_time = time.monotonic()
        super().resume_writing()

    def _schedule_check(self) -> None:
        self._timer = self.loop.call_later(
            self._stall_seconds / CHECKS_PER_TIMEOUT, self._abort_if_stalled
        )

    def _abort_if_stalled(self) -> None:
        now, unsent_bytes = time.monotonic(), self.transport.get_write_buffer_size()
        if unsent_bytes or not self._is_awaiting_request():
            self._last_read_time = now
        if unsent_bytes == 0 or unsent_bytes != self._unsent_bytes:
            self._unsent_bytes, self._last_write_time = unsent_bytes, now
        if (
            now - self._last_read_time > self._stall_seconds
            or now - self._last_write_time > RESPONSE_TIMEOUT_FACTOR * self._stall_seconds
        ):
            logs.request_id.set(None)
            logs.log_info("connection_stalled", phase="response" if unsent_bytes else "request")
            self.transport.abort()  # `close` would wait for the write buffer to drain
        else:
            self._schedule_check()

    def _is_awaiting_request(self) -> bool:
        """Return whether the server is waiting for the client to send headers or a body."""
        if self.cycle is None or self.cycle.response_complete:
            return self.timeout_keep_alive_task is None  # uvicorn closes idle connections
        return not (
            self._is_reading_headers or self.flow.read_paused or self.cycle.waiting_for_100_continue
        )
