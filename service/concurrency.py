"""Concurrency limits for the gateway's CPU- and memory-intensive work."""

import math
from collections.abc import Callable, Mapping

from anyio import CapacityLimiter, to_thread

SMALL_BYTES, MEDIUM_BYTES = 2**20, 16 * 2**20


class SizeClassLimiter:
    """Runs work in threads, with one queue per input size, so small work never waits for large.

    `thread_counts` maps each class's maximum size in bytes, ascending, to its concurrency.
    """

    def __init__(self, thread_counts: Mapping[float, int]) -> None:
        self._limiters = {size: CapacityLimiter(count) for size, count in thread_counts.items()}

    async def run_in_thread[Value](self, size_bytes: int, function: Callable[[], Value]) -> Value:
        size_class = next(max_bytes for max_bytes in self._limiters if size_bytes <= max_bytes)
        return await to_thread.run_sync(function, limiter=self._limiters[size_class])


class Limiters:
    """A limiter for each type of work. They are independent, so no type delays another."""

    def __init__(self) -> None:
        self.jobs = SizeClassLimiter({SMALL_BYTES: 4, math.inf: 1})
        self.batches = SizeClassLimiter({SMALL_BYTES: 2, math.inf: 1})
        self.uploads = SizeClassLimiter({SMALL_BYTES: 2, MEDIUM_BYTES: 1, math.inf: 1})
        self.outputs = SizeClassLimiter({SMALL_BYTES: 2, MEDIUM_BYTES: 1, math.inf: 1})
        # For the state reads of waiting requests, which may all end at once.
        self.polling = CapacityLimiter(4)
