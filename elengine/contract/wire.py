"""The base classes of the schemas, and JSON serialization of numbers and arrays."""

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
import orjson
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
)

from elengine.core.arrays import BoolArray, FloatArray, IntArray


class Request(BaseModel):
    """The base class of request schemas. An unknown field is rejected, never ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Record(BaseModel):
    """The base class of response schemas."""

    model_config = ConfigDict(
        frozen=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


def _replace_non_finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


Number = Annotated[float | None, BeforeValidator(_replace_non_finite)]
"""A number that the data may leave undetermined: NaN and infinities become null."""


def _build_array_validator(dtype: type) -> PlainValidator:
    return PlainValidator(lambda values: np.ascontiguousarray(values, dtype))


def _build_array_schema(items: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"type": "array", "items": items})


# Long columns stay arrays: as lists, a million rows of diagnostics would take a gigabyte.
_IDENTITY_SERIALIZER = PlainSerializer(lambda values: values, return_type=Any)
_NUMBER_SCHEMA = {"type": ["number", "null"]}
Numbers = Annotated[
    FloatArray,
    _build_array_validator(np.float64),
    _IDENTITY_SERIALIZER,
    _build_array_schema(_NUMBER_SCHEMA),
]
NumberRows = Annotated[
    FloatArray,
    _build_array_validator(np.float64),
    _IDENTITY_SERIALIZER,
    _build_array_schema({"type": "array", "items": _NUMBER_SCHEMA}),
]
Integers = Annotated[
    IntArray,
    _build_array_validator(np.int64),
    _IDENTITY_SERIALIZER,
    _build_array_schema({"type": "integer"}),
]
Booleans = Annotated[
    BoolArray,
    _build_array_validator(np.bool_),
    _IDENTITY_SERIALIZER,
    _build_array_schema({"type": "boolean"}),
]


def dump_fields(record: BaseModel) -> dict[str, Any]:
    return record.model_dump(by_alias=True, serialize_as_any=False)


def to_json(record: BaseModel | dict[str, Any] | list[Any]) -> bytes:
    """Serialize `record` to JSON, with NaN and infinities as null."""
    fields = dump_fields(record) if isinstance(record, BaseModel) else record
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def from_json(body: bytes) -> Any:
    with disable_garbage_collection():
        return orjson.loads(body)


@contextmanager
def disable_garbage_collection() -> Iterator[None]:
    """Disable collection, which would take most of the time of creating many lists."""
    was_gc_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_gc_enabled:
            gc.enable()
