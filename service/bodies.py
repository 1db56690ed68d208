"""Request bodies. Routes read them only after authentication, and only up to the size limit."""

import hashlib
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Any, BinaryIO, cast

import orjson
import pydantic_core
from fastapi import Header, Request
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.types import Message

from elengine.contract.problems import convert_validation_errors
from elengine.contract.wire import from_json
from elengine.core.errors import InvalidSpecification, UnreadableFile
from service.uploads.options import check_request_size

# Unlike the file, a form's other fields are held in memory.
MAX_FORM_FIELDS, MAX_FORM_FIELD_BYTES = 50, 16 * 2**10

# Enough for the errors that a refusal reports, or for one that quotes the longest string allowed.
MAX_ERROR_JSON_CHARACTERS = 2**20

IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="For 24 hours, a repeat gives the first call's resource"),
]


@dataclass(frozen=True)
class UploadedFile:
    file: BinaryIO
    media_type: str | None
    name: str | None
    sha256: str


def limit_body_size(request: Request, max_bytes: int) -> Request:
    """Wrap `request` to raise `TooLarge` beyond `max_bytes`.

    An excessive Content-Length raises immediately.
    """
    received_bytes = 0

    async def receive_message() -> Message:
        nonlocal received_bytes
        message = await request.receive()
        received_bytes += len(message.get("body", b""))
        check_request_size(received_bytes, max_bytes)
        return message

    check_request_size(int(request.headers.get("content-length", 0)), max_bytes)
    return Request(request.scope, receive_message)


@asynccontextmanager
async def receive_file(request: Request) -> AsyncIterator[UploadedFile]:
    """Yield the raw body or the single multipart file, as an anonymous temporary file."""
    media_type = request.headers.get("content-type", "")
    if not media_type.lower().startswith("multipart/form-data"):
        with tempfile.TemporaryFile() as file:
            digest, file_name = hashlib.sha256(), request.query_params.get("file_name")
            async for chunk in request.stream():
                file.write(chunk)
                digest.update(chunk)  # while the next chunk is in transit
            file.flush()
            yield UploadedFile(file, media_type, file_name, digest.hexdigest())
        return
    try:
        form = await request.form(
            max_files=1, max_fields=MAX_FORM_FIELDS, max_part_size=MAX_FORM_FIELD_BYTES
        )
    except HTTPException, ValueError:
        raise UnreadableFile(
            f"The multipart form is malformed, or holds several files, over {MAX_FORM_FIELDS} "
            f"other fields, or a field of over {MAX_FORM_FIELD_BYTES:,} bytes that is not a file."
        ) from None
    try:
        form_file = next((value for value in form.values() if isinstance(value, UploadFile)), None)
        if form_file is None:
            raise UnreadableFile("The multipart form holds no file.")
        sha256 = await run_in_threadpool(_compute_file_sha256, form_file.file)
        yield UploadedFile(form_file.file, form_file.content_type, form_file.filename, sha256)
    finally:
        await form.close()


def _compute_file_sha256(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(Any, file), "sha256").hexdigest()


def parse_json(body: bytes) -> Any:
    try:
        return from_json(body)
    except orjson.JSONDecodeError as error:
        raise InvalidSpecification.from_message(
            f"The body is not JSON: see line {error.lineno}, column {error.colno}. JSON has no NaN "
            "or Infinity; write null for a missing value."
        ) from None


def validate_document[Model: BaseModel](
    model: type[Model], document: Any, pointer_prefix: str = ""
) -> Model:
    """Validate `document` against `model`, raising a refusal that omits the input values."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        errors = _list_first_errors(error)
        raise convert_validation_errors(errors, document, pointer_prefix) from None


def _list_first_errors(error: ValidationError) -> list[dict[str, Any]]:
    """Return the leading errors of `error`. Its method `errors` would build a dict for each one."""
    text = error.json(include_url=False, include_input=False)
    errors = pydantic_core.from_json(text[:MAX_ERROR_JSON_CHARACTERS], allow_partial=True)
    return [item for item in errors if "msg" in item]  # the last may be truncated
