"""Handling of a result's large arrays without JSON, whose text can cost more than the analysis."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from elengine.contract.wire import disable_garbage_collection, dump_fields, from_json, to_json

MIN_LARGE_ARRAY_SIZE = 1_000
type FieldPath = Sequence[str | int]


def to_plain_data(record: BaseModel) -> dict[str, Any]:
    """Return the value of `from_json(to_json(record))`."""
    fields = dump_fields(record)
    arrays = list(extract_large_arrays(fields))
    document: dict[str, Any] = from_json(to_json(fields))
    with disable_garbage_collection():
        for path, array in arrays:
            is_finite = np.isfinite(array)
            cells = array if is_finite.all() else np.where(is_finite, array, np.array(None))
            set_field(document, path, cells.tolist())
    return document


def set_field(document: Any, path: FieldPath, value: Any) -> None:
    reduce(getitem, path[:-1], document)[path[-1]] = value


def extract_large_arrays(
    container: Any, path: FieldPath = ()
) -> Iterator[tuple[FieldPath, NDArray[Any]]]:
    """Yield the path and value of each large array in `container`, replacing it with None."""
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        if isinstance(value, np.ndarray) and value.size >= MIN_LARGE_ARRAY_SIZE:
            container[key] = None
            yield (*path, key), value
        elif isinstance(value, dict) or _is_record_list(value):
            yield from extract_large_arrays(value, (*path, key))


def _is_record_list(value: Any) -> bool:
    """Return whether `value` is a list of dicts.

    Other lists, such as a million ids, are too costly to traverse.
    """
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
