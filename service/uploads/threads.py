"""Per-column work in threads, which run in parallel because Arrow releases the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

# With fewer rows, the threads would mostly contend for the GIL.
MIN_PARALLEL_ROWS = 10_000


def map_columns[Value](
    row_count: int, function: Callable[..., Value], *arguments: Iterable[Any]
) -> list[Value]:
    """Return `map(function, *arguments)` as a list, for the columns of `row_count` rows."""
    if row_count < MIN_PARALLEL_ROWS:
        return list(map(function, *arguments, strict=True))
    with ThreadPoolExecutor(pa.cpu_count()) as executor:
        return list(executor.map(function, *arguments))
