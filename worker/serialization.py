"""The storage format of results: JSON, with large arrays stored separately in binary.

A table or a report then needs no parsing of a million rows of diagnostics. With large arrays, the
format is a series of `.npy` arrays: the JSON of the result and the arrays' paths, then each array.
"""

import io
from typing import Any

import numpy as np
from numpy.lib.format import MAGIC_PREFIX
from pydantic import BaseModel

from elengine.contract.large_arrays import extract_large_arrays, set_field
from elengine.contract.wire import dump_fields, from_json, to_json


def serialize_result(result: BaseModel) -> bytes:
    """Serialise `result` to the storage format."""
    return serialize_document(dump_fields(result))


def serialize_document(fields: dict[str, Any]) -> bytes:
    """Serialise a result's `fields`, removing their large arrays in place."""
    arrays = dict(extract_large_arrays(fields))
    if not arrays:
        return to_json(fields)
    buffer = io.BytesIO()
    np.save(buffer, np.frombuffer(to_json([fields, list(arrays)]), np.uint8))
    for array in arrays.values():
        is_infinite = np.isinf(array)  # null in JSON, which readers load as NaN
        np.save(buffer, np.where(is_infinite, np.nan, array) if is_infinite.any() else array)
    return buffer.getvalue()


def is_plain_json(serialized: bytes) -> bool:
    """Return whether a serialised result has no binary arrays."""
    return not serialized.startswith(MAGIC_PREFIX)


def deserialize_result(serialized: bytes) -> Any:
    """Return the fields of a serialised result, with large arrays as NumPy arrays."""
    if is_plain_json(serialized):
        return from_json(serialized)
    buffer = io.BytesIO(serialized)
    fields, paths = from_json(np.load(buffer).tobytes())
    for path in paths:
        set_field(fields, path, np.load(buffer))
    return fields


def convert_to_json(serialized: bytes) -> bytes:
    """Return a serialised result as plain JSON."""
    return serialized if is_plain_json(serialized) else to_json(deserialize_result(serialized))
