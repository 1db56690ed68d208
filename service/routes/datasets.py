"""Dataset routes."""

import os
import re
import sys
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from service import views
from service.bodies import IdempotencyKey, UploadedFile, limit_body_size, receive_file
from service.erasure import erase_dataset
from service.gateway import Gateway, GatewayDependency, ReadCaller, WriteCaller
from service.routes.pagination import PaginationDependency
from service.schemas import Dataset, Page
from service.uploads import ReadOptions, read_upload
from service.uploads.options import UploadOptions, get_upload_limits
from worker.store import audit, datasets, resources, schema
from worker.store.idempotency import DuplicateRequestError, IdempotencyGuard
from worker.store.keys import Caller

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

MAX_FILE_NAME_CHARACTERS = 255

_FILE_SCHEMA = {"type": "string", "format": "binary"}
_FORM_SCHEMA = {"type": "object", "properties": {"file": _FILE_SCHEMA}, "required": ["file"]}
_UPLOAD_CONTENT = {
    "text/csv": {"schema": {"type": "string"}, "example": "time,event\n5,1\n8,0\n12,1\n"},
    "application/octet-stream": {"schema": _FILE_SCHEMA},
    "multipart/form-data": {"schema": _FORM_SCHEMA},
}


@router.post(
    "",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": _UPLOAD_CONTENT}},
)
async def upload_dataset(
    gateway: GatewayDependency,
    caller: WriteCaller,
    request: Request,
    response: Response,
    options: Annotated[UploadOptions, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Dataset:
    """Store a table. The media type, else the file name, picks the format; CSV otherwise."""
    async with receive_file(
        limit_body_size(request, gateway.settings.max_upload_bytes)
    ) as uploaded_file:
        arguments = gateway, caller, uploaded_file, options.to_read_options(), idempotency_key
        dataset = await gateway.limiters.uploads.run_in_thread(
            uploaded_file.file.seek(0, os.SEEK_END), partial(_store_dataset, *arguments)
        )
    response.headers["Location"] = f"{gateway.settings.root_path}{router.prefix}/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(
    gateway: GatewayDependency, caller: ReadCaller, pagination: PaginationDependency
) -> Page[Dataset]:
    page = pagination.fetch_page(gateway, caller, schema.datasets, views.build_dataset_view)
    audit.write_entry(gateway.store, caller, "read", "datasets")
    return page


@router.get("/{dataset_id}")
def get_dataset(gateway: GatewayDependency, caller: ReadCaller, dataset_id: str) -> Dataset:
    row = resources.get_resource(gateway.store, schema.datasets, caller.owner, dataset_id)
    audit.write_entry(gateway.store, caller, "read", dataset_id)
    return views.build_dataset_view(gateway, caller, row)


@router.delete("/{dataset_id}", status_code=204)
async def delete_dataset(
    gateway: GatewayDependency,
    caller: WriteCaller,
    dataset_id: str,
    keep_results: Annotated[
        bool, Query(description="Keep the jobs, and their results without patient-level output")
    ] = False,
) -> None:
    """Delete the file, and every job and result made from it."""
    if keep_results:  # in the largest size class, since it loads whole results
        erase = partial(erase_dataset, gateway.store, caller, dataset_id)
        await gateway.limiters.outputs.run_in_thread(sys.maxsize, erase)
    else:
        await run_in_threadpool(
            resources.delete_resource, gateway.store, schema.datasets, caller, dataset_id
        )


def _store_dataset(
    gateway: Gateway,
    caller: Caller,
    uploaded_file: UploadedFile,
    options: ReadOptions,
    idempotency_key: str | None,
) -> Dataset:
    store, sha256 = gateway.store, uploaded_file.sha256
    idempotency_guard = IdempotencyGuard(
        caller.owner, idempotency_key, sha256 + options.model_dump_json()
    )
    try:
        idempotency_guard.check_key(store)
        limits = get_upload_limits(gateway.settings)
        upload = read_upload(
            uploaded_file.file, uploaded_file.media_type, uploaded_file.name, options, limits
        )
        dataset_id = datasets.create_dataset(
            store,
            caller,
            idempotency_guard,
            upload.table,
            sha256=sha256,
            file_name=_normalize_file_name(uploaded_file.name),
            columns=[column.model_dump() for column in upload.columns],
            understood=upload.detected_format.model_dump(),
        )
    except DuplicateRequestError as duplicate:
        dataset_id = duplicate.resource_id
    return views.build_dataset_view(
        gateway, caller, resources.get_resource(store, schema.datasets, caller.owner, dataset_id)
    )


def _normalize_file_name(name: str | None) -> str | None:
    """Return `name` without control characters and surrogates, which a database may reject."""
    printable_name = re.sub("[\x00-\x1f\x7f\ud800-\udfff]", "", name or "")
    return printable_name[:MAX_FILE_NAME_CHARACTERS] or None
