"""The chunked JSON encoder, and the limiter that queues work by size."""

import asyncio
import threading

import numpy as np

from elengine.contract.wire import to_json
from service.concurrency import MEDIUM_BYTES, Limiters
from service.streaming import iter_json_chunks


def test_json_chunks_are_small_and_join_to_the_whole_document():
    values = np.random.default_rng(0).normal(size=30_000)
    values[10_000] = np.nan
    document = {
        "few_records": [{"values": values, "matrix": values.reshape(-1, 2)}, {}],
        "many_records": [{"index": index, "empty": []} for index in range(45)],
        'a "name"': [str(index) for index in range(20_001)],
        "scalars": {1: None, "text": "é\n", "empty": values[:0]},
    }

    chunks = list(iter_json_chunks(document))

    assert b"".join(chunks) == to_json(document)
    assert max(map(len, chunks)) < len(to_json({"values": values}))


def test_small_work_runs_while_large_work_is_queued():
    release_event, started_sizes = threading.Event(), []

    def block_until_released(size_bytes):
        started_sizes.append(size_bytes)
        assert release_event.wait(30)

    async def run_work():
        limiters, large_size = Limiters(), MEDIUM_BYTES + 1
        blocked_work = asyncio.gather(
            *(
                limiter.run_in_thread(size, lambda size=size: block_until_released(size))
                for limiter, size in [(limiters.uploads, 1), (limiters.outputs, large_size)] * 6
            )
        )
        async with asyncio.timeout(20):
            while len(started_sizes) < 3:
                await asyncio.sleep(0.001)
            running_sizes = await limiters.outputs.run_in_thread(1, lambda: sorted(started_sizes))
        release_event.set()
        await blocked_work
        assert running_sizes == [1, 1, large_size]

    asyncio.run(run_work())
