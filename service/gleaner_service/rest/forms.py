"""Receiving a multipart form's files onto the disk, in flat memory and with one file open at a time.

Starlette's own parser holds a megabyte of memory, or an open file, for every part until the form ends.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from gleaner_engine.errors import InputError
from gleaner_service.uploads import SizeLimit, Spool, Upload
from gleaner_store.settings import Settings


@asynccontextmanager
async def received_files(
    request: Request, field: str, settings: Settings, limit: SizeLimit
) -> AsyncIterator[list[Upload]]:
    """The form's files, at least one. They are deleted when the context ends."""
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise HTTPException(415, f"Send multipart/form-data with the field {field!r}: curl -F {field}=@PATH.")
    spool = Spool(settings, limit)
    try:
        form = _Form(spool, field)
        parser = form.parser(options[b"boundary"])
        async for chunk in request.stream():
            await run_in_threadpool(parser.write, chunk)
        if not form.is_complete:
            raise HTTPException(400, "The form was cut short, so none of it was kept. Send it again.")
        if not spool.uploads:
            raise InputError(f"The form holds no file. Put one in the field {field!r}.")
        yield spool.uploads
    except FormParserError as error:
        raise HTTPException(400, f"The multipart form is malformed: {error}") from error
    finally:
        await run_in_threadpool(spool.discard)


class _Form:
    """Hands each part to the spool as it is parsed."""

    def __init__(self, spool: Spool, field: str) -> None:
        self.is_complete = False
        self._spool = spool
        self._field = field
        self._header_name = bytearray()
        self._header_value = bytearray()
        self._headers: dict[bytes, bytes] = {}

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_field": lambda data, start, end: self._header_name.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._header_value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_file,
                "on_part_data": lambda data, start, end: self._spool.write(data[start:end]),
                "on_part_end": self._spool.end,
                "on_end": self._end_form,
            },
        )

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
        # Browsers and curl write a quote in a name as %22.
        self._spool.begin(options[b"filename"].decode("utf-8", "replace").replace("%22", '"'))

    def _end_form(self) -> None:
        self.is_complete = True
