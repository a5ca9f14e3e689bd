"""The dashboard's styles, scripts and pictures, at an address that changes whenever one of them does."""

import hashlib
import mimetypes
from pathlib import Path
from typing import Any

from fastapi import Response
from starlette.staticfiles import StaticFiles

_FOLDER = Path(__file__).with_name("static")
_DIGEST = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(_FOLDER.glob("*.*")))).hexdigest()
STATIC = f"/static/{_DIGEST[:12]}"
"""So a browser asks for each file once, and an upgrade never meets old scripts."""

# Windows takes these from its registry, where they are often wrong, and browsers then refuse the files.
for _suffix, _media_type in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
    mimetypes.add_type(_media_type, _suffix)


class LastingFiles(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=_FOLDER)

    def file_response(self, *arguments: Any, **named: Any) -> Response:
        response = super().file_response(*arguments, **named)
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response
