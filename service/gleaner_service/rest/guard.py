"""What every request passes before any of its body is read: its Host, its key and its size."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from fastapi import Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gleaner_service.keys import is_known_key
from gleaner_service.rest.problems import problem
from gleaner_store.store import Store

OPEN_PATHS = ("/", "/healthz", "/docs", "/openapi.json")
"""These say nothing about any project. Every other path, known or not, needs a key."""

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MAX_JSON_BYTES = 1_000_000


class Guard:
    def __init__(self, app: ASGIApp, store: Store, host: str) -> None:
        self._app = app
        self._store = store
        self._hosts = _host_names([*_LOOPBACK, host, *store.settings.allowed_hosts.split(",")])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        limit, too_large = self._limit(scope["path"])
        refusal = self._check_host(headers) or await self._check_key(scope["path"], headers)
        if refusal is None and int(headers.get("content-length", 0)) > limit:
            refusal = problem(413, too_large)
        await (refusal or self._app)(scope, _limited(receive, limit, too_large), send)

    def _check_host(self, headers: Headers) -> Response | None:
        """A web page can point a name of its own at this machine, but can't hide that name."""
        names = _host_names([headers.get("host", "")])
        if any(fnmatchcase(name, allowed) for name in names for allowed in self._hosts):
            return None
        return problem(400, "This server doesn't answer to that Host. Add the name to GLEANER_ALLOWED_HOSTS.")

    async def _check_key(self, path: str, headers: Headers) -> Response | None:
        if path in OPEN_PATHS:
            return None
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            detail = "Send an API key in the header Authorization: Bearer KEY."
        elif await run_in_threadpool(self._is_known, key.strip()):
            return None
        else:
            detail = "This server doesn't know that API key."
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})

    def _is_known(self, key: str) -> bool:
        with self._store.reading() as session:
            return is_known_key(session, key)

    def _limit(self, path: str) -> tuple[float, str]:
        """The most bytes that a body may have, and what to say of one that has more."""
        settings = self._store.settings
        if re.fullmatch("/v1/projects/[^/]+/batches/?", path):
            gb = settings.max_upload_gb
            return gb * 1e9, f"A batch may be at most {gb:g} GB. Split it, or raise GLEANER_MAX_UPLOAD_GB."
        if re.fullmatch("/v1/projects/[^/]+/models/?", path):
            gb = settings.max_model_gb
            return gb * 1e9, f"A model may be at most {gb:g} GB. GLEANER_MAX_MODEL_GB sets this."
        return _MAX_JSON_BYTES, "This route takes a body of at most 1 MB."


def _host_names(hosts: Iterable[str]) -> list[str]:
    """In lower case, without ports or the brackets of IPv6."""
    names = (re.sub(r"^(\[.*\]|[^:]*):\d+$", r"\1", host.strip().lower()).strip("[]") for host in hosts)
    return [name for name in names if name]


def _limited(receive: Receive, limit: float, too_large: str) -> Receive:
    """A chunked body states no length, so it is counted as it comes."""
    received = 0

    async def counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise HTTPException(413, too_large)
        return message

    return counted
