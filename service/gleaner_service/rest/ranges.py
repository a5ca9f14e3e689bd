"""Sending a file, or the one range of it that a request asks for (RFC 9110, section 14)."""

import re
from itertools import chain
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException

from gleaner_service.downloads import Download

BINARY = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
_CONTENT = {"content": {"*/*": {"schema": BINARY}}}
DESCRIPTION = {
    "parameters": [
        {"name": "Range", "in": "header", "schema": {"type": "string"}, "example": "bytes=0-1023"}
    ],
    "responses": {"200": _CONTENT, "206": {"description": "The range that was asked for.", **_CONTENT}},
}


def file_response(file: Download, http: Request) -> Response:
    asked, name = http.headers, quote(file.name, safe="")
    headers = {
        "Accept-Ranges": "bytes",
        "Cache-Control": "private, no-store",
        "Content-Disposition": f"attachment; filename=\"{name}\"; filename*=UTF-8''{name}",
        "ETag": f'"{file.etag}"',
        "X-Content-Type-Options": "nosniff",
    }
    is_same_file = asked.get("if-range", headers["ETag"]) == headers["ETag"]
    part = _range(asked.get("range", ""), file.size) if is_same_file else None
    start, end = part or (0, file.size)
    headers["Content-Length"] = str(end - start)
    if part:
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{file.size}"
    chunks = file.chunks(start, start if http.method == "HEAD" else end)
    first = next(chunks, b"")  # A file that can't be opened gets an error, not half an answer.
    return StreamingResponse(chain([first], chunks), 206 if part else 200, headers, file.media_type)


def _range(header: str, size: int) -> tuple[int, int] | None:
    """Its start and end. A header that asks for anything but one range of bytes is ignored."""
    match = re.fullmatch(r"bytes=([0-9]{0,30})-([0-9]{0,30})", header.strip().lower())
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if first and last and int(last) < int(first):
        return None
    start = int(first) if first else max(size - int(last), 0)
    if start >= size:
        raise HTTPException(416, f"The file has only {size} bytes.", {"Content-Range": f"bytes */{size}"})
    return start, min(int(last) + 1, size) if first and last else size
