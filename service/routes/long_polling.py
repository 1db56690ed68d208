"""Requests that wait for a job or a batch to finish, with the header `Prefer: wait=N`."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Depends, Header, Request

from service.gateway import Gateway, GatewayDependency
from worker.store.jobs import ACTIVE_STATUSES

MAX_WAIT_SECONDS = 600
_WAIT_PATTERN = re.compile(r'(?:^|;)\s*+wait\s*+=\s*+"?([0-9]+(\.[0-9]+)?)', re.IGNORECASE)
_PREFERENCE_PATTERN = re.compile(r'(?:"(?:[^"\\]|\\.)*+"?|[^,"])++')


@dataclass(frozen=True)
class LongPoll:
    """A request, and the time for which its client asks to wait."""

    gateway: Gateway
    request: Request
    wait_seconds: float

    async def wait_until_finished[State](self, get_state: Callable[[], State]) -> State:
        """Wait until the job or batch that `get_state` reads finishes, and return its last state.

        Also return after `wait_seconds`, on shutdown, or when the client disconnects.
        """
        deadline, is_disconnected = time.monotonic() + self.wait_seconds, False
        while True:
            state: Any = await to_thread.run_sync(get_state, limiter=self.gateway.limiters.polling)
            remaining_seconds = deadline - time.monotonic()
            if (
                state.status not in ACTIVE_STATUSES
                or remaining_seconds <= 0
                or is_disconnected
                or self.gateway.is_stopping()
            ):
                return state  # type: ignore[no-any-return]
            completion = asyncio.create_task(self.gateway.poller.wait_for_completion(state.id))
            disconnection = asyncio.create_task(self._wait_for_disconnect())
            try:
                await asyncio.wait(
                    (completion, disconnection),
                    timeout=remaining_seconds,
                    return_when=asyncio.FIRST_COMPLETED,
                )
                is_disconnected = disconnection.done()
            finally:
                completion.cancel()
                disconnection.cancel()

    async def _wait_for_disconnect(self) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass


async def _create_long_poll(
    gateway: GatewayDependency,
    request: Request,
    prefer: Annotated[str, Header(description="`wait=N` waits up to N seconds for the end")] = "",
) -> LongPoll:
    # `prefer` has only the first line of the header.
    preferences = _PREFERENCE_PATTERN.findall(",".join(request.headers.getlist("prefer")))
    wait_match = next(filter(None, map(_WAIT_PATTERN.search, preferences)), None)
    wait_seconds = min(float(wait_match[1]), MAX_WAIT_SECONDS) if wait_match else 0.0
    return LongPoll(gateway, request, wait_seconds)


LongPollDependency = Annotated[LongPoll, Depends(_create_long_poll)]
