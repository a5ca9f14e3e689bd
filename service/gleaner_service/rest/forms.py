"""Receiving a multipart form's files onto the disk, in flat memory and with one file open at a time.

Starlette's own parser holds a megabyte of memory, or an open file, for every part until the form ends.
"""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import BinaryIO

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from gleaner_engine.errors import InputError
from gleaner_service.errors import TooLarge
from gleaner_service.uploads import Upload, upload_folder
from gleaner_store.settings import Settings


@asynccontextmanager
async def received_files(request: Request, field: str, settings: Settings) -> AsyncIterator[list[Upload]]:
    """The form's files, at least one. They are deleted when the context ends."""
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise HTTPException(415, f"Send multipart/form-data with the field {field!r}: curl -F {field}=@PATH.")
    folder = upload_folder(settings)
    try:
        with closing(_Form(folder, field, settings.max_upload_files)) as form:
            parser = form.parser(options[b"boundary"])
            async for chunk in request.stream():
                await run_in_threadpool(parser.write, chunk)
        if not form.is_complete:
            raise HTTPException(400, "The form was cut short, so none of it was kept. Send it again.")
        if not form.uploads:
            raise InputError(f"The form holds no file. Put one in the field {field!r}.")
        yield form.uploads
    except FormParserError as error:
        raise HTTPException(400, f"The multipart form is malformed: {error}") from error
    finally:
        await run_in_threadpool(shutil.rmtree, folder, ignore_errors=True)


class _Form:
    """Writes each part to a numbered file: names come from the client, and are never paths here."""

    def __init__(self, folder: Path, field: str, max_files: int) -> None:
        self.uploads: list[Upload] = []
        self.is_complete = False
        self._folder = folder
        self._field = field
        self._max_files = max_files
        self._header_name = bytearray()
        self._header_value = bytearray()
        self._headers: dict[bytes, bytes] = {}
        self._file: BinaryIO | None = None

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_field": lambda data, start, end: self._header_name.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._header_value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_file,
                "on_part_data": self._write,
                "on_part_end": self.close,
                "on_end": self._end_form,
            },
        )

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _end_header(self) -> None:
        self._headers[bytes(self._header_name).lower()] = bytes(self._header_value)
        self._header_name.clear()
        self._header_value.clear()

    def _begin_file(self) -> None:
        _, options = parse_options_header(self._headers.get(b"content-disposition"))
        field = options.get(b"name", b"").decode("utf-8", "replace")
        if field != self._field or b"filename" not in options:
            raise InputError(
                f"The form may hold only files, in the field {self._field!r}, but has a part {field!r} "
                f"that is text or has another name. With curl, write -F {self._field}=@PATH."
            )
        if len(self.uploads) == self._max_files:
            raise TooLarge(
                f"A form may hold at most {self._max_files} files. "
                "Send an archive, or raise GLEANER_MAX_UPLOAD_FILES."
            )
        # Browsers and curl write a quote in a name as %22.
        name = options[b"filename"].decode("utf-8", "replace").replace("%22", '"')
        self.uploads.append(Upload(name, self._folder / str(len(self.uploads))))
        self._file = self.uploads[-1].path.open("xb")

    def _write(self, data: bytes, start: int, end: int) -> None:
        assert self._file is not None
        self._file.write(data[start:end])

    def _end_form(self) -> None:
        self.is_complete = True
