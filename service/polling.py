"""Long polling. One task queries the database for all waiting requests."""

import asyncio
import contextvars
import time
from collections.abc import Callable
from contextlib import suppress

from anyio import CapacityLimiter, to_thread

from worker import logs
from worker.store import Store, activity

# A waiter's poll interval is this fraction of its elapsed time, clamped to these bounds.
POLL_FRACTION, MIN_POLL_SECONDS, MAX_POLL_SECONDS = 0.08, 0.002, 0.25
# Waiters are woken in groups, so that a thousand responses do not monopolize the event loop.
WAKE_GROUP_SIZE, WAKE_INTERVAL_SECONDS = 8, 0.01


class CompletionPoller:
    """Wakes waiting requests when their job or batch ends, or when `is_stopping` returns true."""

    def __init__(self, store: Store, is_stopping: Callable[[], bool]) -> None:
        self._store, self._is_stopping = store, is_stopping
        # The resource id and start time of each waiter, oldest first.
        self._waiters: dict[asyncio.Future[None], tuple[str, float]] = {}
        self._waiter_added, self._limiter = asyncio.Event(), CapacityLimiter(1)
        self._task: asyncio.Task[None] | None = None

    async def wait_for_completion(self, resource_id: str) -> None:
        """Return when `resource_id` may have ended. The caller must read its state again."""
        future = asyncio.get_running_loop().create_future()
        self._waiters[future] = resource_id, time.monotonic()
        self._waiter_added.set()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._poll_database(), context=contextvars.Context())
        try:
            await future
        finally:
            del self._waiters[future]

    async def _poll_database(self) -> None:
        last_full_poll_time = time.monotonic()
        while self._waiters:
            await self._sleep_until_next_poll()
            now, max_age_seconds = time.monotonic(), MAX_POLL_SECONDS / POLL_FRACTION
            if is_full_poll := now - last_full_poll_time >= MAX_POLL_SECONDS:
                last_full_poll_time = now
            due_ids = {
                future: resource_id
                for future, (resource_id, start_time) in self._waiters.items()
                if is_full_poll or now - start_time < max_age_seconds
            }
            active_ids = await self._find_active_ids(set(due_ids.values()))
            ended_futures = [future for future in due_ids if due_ids[future] not in active_ids]
            for count, future in enumerate(ended_futures, start=1):
                if not future.done():
                    future.set_result(None)
                if count % WAKE_GROUP_SIZE == 0:
                    await asyncio.sleep(WAKE_INTERVAL_SECONDS)

    async def _sleep_until_next_poll(self) -> None:
        """Sleep for the newest waiter's poll interval, or until another waiter is added."""
        _, start_time = next(reversed(self._waiters.values()))
        delay_seconds = min(POLL_FRACTION * (time.monotonic() - start_time), MAX_POLL_SECONDS)
        self._waiter_added.clear()
        await asyncio.sleep(MIN_POLL_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(delay_seconds - MIN_POLL_SECONDS):
                await self._waiter_added.wait()

    async def _find_active_ids(self, resource_ids: set[str]) -> set[str]:
        if self._is_stopping():
            return set()
        try:
            return await to_thread.run_sync(
                activity.find_active_ids, self._store, resource_ids, limiter=self._limiter
            )
        except Exception:  # every waiter then reads its own state, and reports the failure
            logs.log_exception("poll_failed")
            await asyncio.sleep(MAX_POLL_SECONDS)
            return set()
