"""Use cases: uploads that survive a broken link, and taking a request's files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import Field
from sqlalchemy import select

from gleaner_engine.errors import InputError
from gleaner_service.cursors import page_by_id
from gleaner_service.errors import Conflict, NotFound, TooLarge
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, OneOf, Page, Text, WithFiles
from gleaner_service.uploads import RESUMABLE_FOR, RESUMABLE_PREFIX, SizeLimit, Upload, batch_limit
from gleaner_service.views import Empty, ResumableUpload, ResumableUploads
from gleaner_store.settings import Settings
from gleaner_store.tables.columns import MAX_ID, now
from gleaner_store.tables.uploads import UploadRow

Size = Annotated[int, Field(ge=0, le=MAX_ID)]


class CreateUpload(InProject):
    name: Text = Field(min_length=1)
    """The file's name in its batch, with any folders."""
    size: Size
    sha256: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    """If it is given, the file is checked against it when it is used."""


class ListUploads(Page, InProject):
    pass


class AppendUpload(OneOf):
    offset: Size
    data: bytes = b""


@operation("editor", creates=True)
def create_upload(call: Call, request: CreateUpload) -> ResumableUpload:
    """Begin a file that is sent in pieces. Once whole, name it in the `uploads` of a request."""
    most, too_large = batch_limit(call.store.settings)
    if request.size > most:
        raise TooLarge(too_large)
    for old in call.session.scalars(select(UploadRow).where(UploadRow.created_at < now() - RESUMABLE_FOR)):
        discard(call, old)
    row = UploadRow(project_id=call.project.id, name=request.name, size=request.size, sha256=request.sha256)
    call.session.add(row)
    call.session.flush()
    # After a restore a file may be left under this id, and may be a blob's other name.
    _path(call.store.settings, row).unlink(missing_ok=True)
    _path(call.store.settings, row).touch()
    return _view(call, row)


@operation("editor")
def list_uploads(call: Call, request: ListUploads) -> ResumableUploads:
    """Those that are neither used nor expired, oldest first."""
    query = select(UploadRow).filter_by(project_id=call.project_id)
    query = query.where(UploadRow.created_at > now() - RESUMABLE_FOR)
    rows, cursor = page_by_id(call.session, query, UploadRow.id, request)
    return ResumableUploads(items=[_view(call, row) for (row,) in rows], next_cursor=cursor)


@operation("editor")
def read_upload(call: Call, request: OneOf) -> ResumableUpload:
    """Its `offset` is where to carry on."""
    return _view(call, call.find(UploadRow, request.id, "upload"))


@operation("editor")
def append_upload(call: Call, request: AppendUpload) -> ResumableUpload:
    """Add a piece at the upload's offset."""
    row = call.find(UploadRow, request.id, "upload")
    path = _path(call.store.settings, row)
    # Locked for a piece, not for a request: a dead connection holds nothing up, and adds nothing late.
    with FileLock(path.with_suffix(".lock")):
        offset = _view(call, row).offset
        if request.offset != offset:
            raise Conflict(
                f"Upload {row.id} is at offset {offset}, not {request.offset}. Carry on from there."
            )
        if offset + len(request.data) > row.size:
            raise TooLarge(f"Upload {row.id} was said to have {row.size} bytes, and this would give it more.")
        with path.open("ab") as file:
            file.write(request.data)
            file.flush()
            os.fsync(file.fileno())
        return _view(call, row)


@operation("editor", writes=True)
def delete_upload(call: Call, request: OneOf) -> Empty:
    discard(call, call.find(UploadRow, request.id, "upload"))
    return Empty()


@contextmanager
def taken_files(call: Call, request: WithFiles, limit: SizeLimit) -> Iterator[list[Upload]]:
    """The files that came with a request and the uploads that it names, which are used up at the end."""
    files, ids = list(call.files), list(dict.fromkeys(request.uploads))
    with call.store.reading() as session:
        rows = [session.get(UploadRow, upload_id) for upload_id in ids]
    for upload_id, row in zip(ids, rows, strict=True):
        if row is None or row.project_id != call.project_id:
            raise NotFound(f"The project has no upload {upload_id}. It may have been used already.")
        files.append(_whole(call, row))
    if not files:
        raise InputError("The request holds no file, and names no upload.")
    most, too_large = limit(call.store.settings)
    if sum(file.path.stat().st_size for file in files) > most:
        raise TooLarge(too_large)
    yield files
    for upload_id in ids:
        discard(call, call.find(UploadRow, upload_id, "upload"))


def discard(call: Call, row: UploadRow) -> None:
    call.session.delete(row)
    path = _path(call.store.settings, row)
    call.after_commit += [partial(own.unlink, missing_ok=True) for own in (path, path.with_suffix(".lock"))]


def _whole(call: Call, row: UploadRow) -> Upload:
    offset, upload = _view(call, row).offset, Upload(row.name, _path(call.store.settings, row))
    if offset < row.size:
        raise Conflict(f"Upload {row.id} has only {offset} of its {row.size} bytes. Send the rest first.")
    if row.sha256 not in (None, upload.digest):
        raise Conflict(f"Upload {row.id}, {row.name}, doesn't match its sha256. Delete it and send it again.")
    return upload


def _path(settings: Settings, row: UploadRow) -> Path:
    return settings.scratch / f"{RESUMABLE_PREFIX}{row.id}"


def _view(call: Call, row: UploadRow) -> ResumableUpload:
    path = _path(call.store.settings, row)
    return ResumableUpload(
        id=row.id,
        name=row.name,
        size=row.size,
        offset=path.stat().st_size if path.exists() else 0,
        sha256=row.sha256,
        expires_at=row.created_at + RESUMABLE_FOR,
    )
