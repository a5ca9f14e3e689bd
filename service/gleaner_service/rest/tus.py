"""Resumable uploads by the tus 1.0 protocol, with its creation, expiration and termination extensions."""

import base64
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from email.utils import format_datetime
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Header, Path, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message, Scope, Send

from gleaner_engine.errors import InputError
from gleaner_service import resumable
from gleaner_service.requests import Id, OneOf, Text
from gleaner_service.rest.endpoints import IdempotencyKey, context
from gleaner_service.rest.ranges import BINARY
from gleaner_service.uploads import batch_limit
from gleaner_service.views import ResumableUpload

VERSION = "1.0.0"
UPLOADS = "/projects/{project}/uploads"
_PIECE_TYPE = "application/offset+octet-stream"
_PIECE_BYTES = 4 << 20

Project = Annotated[Text, Path()]
UploadId = Annotated[Id, Path()]


async def _same_version(
    tus_resumable: Annotated[str, Header(json_schema_extra={"const": VERSION})] = VERSION,
) -> None:
    if tus_resumable != VERSION:
        raise HTTPException(412, f"This server speaks tus {VERSION}.", {"Tus-Version": VERSION})


router = APIRouter(tags=["uploads"], dependencies=[Depends(_same_version)])


@router.options(UPLOADS, status_code=204)
def describe_uploads(http: Request, project: Project) -> Response:
    """Least role: editor."""
    store, caller = context(http)
    resumable.list_uploads.admit(store, caller, resumable.ListUploads(project=project))
    headers = {
        "Tus-Version": VERSION,
        "Tus-Extension": "creation,expiration,termination",
        "Tus-Max-Size": str(batch_limit(store.settings)[0]),
    }
    return Response(status_code=204, headers=headers)


@router.post(UPLOADS, status_code=201)
def create_upload(
    http: Request,
    response: Response,
    project: Project,
    upload_length: Annotated[resumable.Size, Header()],
    upload_metadata: Annotated[
        str, Header(description="`filename`, and `sha256` if you like.", examples=["filename YS53YXY="])
    ],
    idempotency_key: IdempotencyKey = None,
) -> ResumableUpload:
    """Begin a file that is sent in pieces. Once whole, name it in the `uploads` of a request.

    Least role: editor.
    """
    metadata = _decoded(upload_metadata)
    if not (name := metadata.get("filename") or metadata.get("name")):
        raise InputError("Upload-Metadata must hold a `filename`.")
    request = resumable.CreateUpload(
        project=project, name=name, size=upload_length, sha256=metadata.get("sha256")
    )
    upload = resumable.create_upload(*context(http), request, idempotency_key=idempotency_key)
    response.headers.update(
        _headers(upload) | {"Location": f"/v1/projects/{quote(project)}/uploads/{upload.id}"}
    )
    return upload


@router.head(UPLOADS + "/{id}", response_class=Response)
def read_upload_offset(http: Request, project: Project, id: UploadId) -> Response:
    """`Upload-Offset` is where to carry on.

    Least role: editor.
    """
    upload = resumable.read_upload(*context(http), OneOf(project=project, id=id))
    metadata = {"filename": upload.name} | ({"sha256": upload.sha256} if upload.sha256 else {})
    encoded = ",".join(
        f"{key} {base64.b64encode(value.encode()).decode()}" for key, value in metadata.items()
    )
    return Response(headers=_headers(upload) | {"Upload-Metadata": encoded, "Cache-Control": "no-store"})


@router.patch(
    UPLOADS + "/{id}",
    status_code=204,
    openapi_extra={"requestBody": {"content": {_PIECE_TYPE: {"schema": BINARY}}}},
)
async def append_upload(
    http: Request, project: Project, id: UploadId, upload_offset: Annotated[resumable.Size, Header()]
) -> Response:
    """What arrives is kept, even if the connection breaks.

    Least role: editor.
    """

    async def append(offset: int, data: bytes) -> ResumableUpload:
        piece = resumable.AppendUpload(project=project, id=id, offset=offset, data=data)
        return await run_in_threadpool(resumable.append_upload, *context(http), piece)

    upload = await append(upload_offset, b"")  # Refuses a wrong key or offset before any bytes are read.
    if http.headers.get("content-type") != _PIECE_TYPE:
        raise HTTPException(415, f"Send the bytes with Content-Type: {_PIECE_TYPE}.")
    async for data in _pieces(http):
        upload = await append(upload.offset, data)
    return Response(status_code=204, headers=_headers(upload))


def by_its_rules(scope: Scope, send: Send) -> tuple[Scope, Send]:
    """A client that can't send PATCH may name it in a header, and every answer names the version."""
    if scope["method"] == "POST":
        scope["method"] = Headers(scope=scope).get("x-http-method-override", "POST").upper()

    async def with_version(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)["Tus-Resumable"] = VERSION
        await send(message)

    return scope, with_version


async def _pieces(http: Request) -> AsyncIterator[bytes]:
    """Large on a fast link. On a slow one small, since a link can die without a word."""
    piece, since = bytearray(), time.monotonic()
    with suppress(ClientDisconnect):
        async for chunk in http.stream():
            piece += chunk
            if len(piece) >= _PIECE_BYTES or time.monotonic() > since + 1:
                yield bytes(piece)
                piece, since = bytearray(), time.monotonic()
    yield bytes(piece)


def _decoded(metadata: str) -> dict[str, str]:
    pairs = (pair.strip().partition(" ") for pair in metadata.split(","))
    try:
        return {key: base64.b64decode(value, validate=True).decode() for key, _, value in pairs}
    except ValueError as error:
        raise InputError("Upload-Metadata must be pairs of a key and base64 of UTF-8 text.") from error


def _headers(upload: ResumableUpload) -> dict[str, str]:
    return {
        "Upload-Offset": str(upload.offset),
        "Upload-Length": str(upload.size),
        "Upload-Expires": format_datetime(upload.expires_at, usegmt=True),
    }
