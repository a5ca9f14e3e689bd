"""What every request passes before any of its body is read: its Host, its key and its size."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from fastapi import Response
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gleaner_service.access import authenticate
from gleaner_service.errors import Unauthenticated
from gleaner_service.rest import tus
from gleaner_service.rest.problems import problem, problem_of
from gleaner_service.rest.routes import ROUTES
from gleaner_service.uploads import batch_limit
from gleaner_store.store import Store

DOCS_FILES = "/docs/static"
OPEN_PATHS = re.compile(rf"/|/healthz|/docs|/openapi\.json|{DOCS_FILES}/[\w.-]+")
"""These say nothing about any project. Every other path, known or not, needs a key."""

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TUS_PATHS = re.compile("/v1/projects/[^/]+/uploads(/[^/]+)?")
_JSON_LIMIT = 1_000_000, "This route takes a body of at most 1 MB."
_LARGE_BODIES = [
    (method, compile_path(f"/v1{path}")[0], limit)
    for method, path, limit in [
        *((route.method, route.path, route.operation.limit) for own in ROUTES.values() for route in own),
        ("PATCH", tus.UPLOADS + "/{id}", batch_limit),
    ]
    if limit
]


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
        if _TUS_PATHS.fullmatch(scope["path"]):
            scope, send = tus.by_its_rules(scope, send)
        limit, too_large = self._limit(scope)
        refusal = self._check_host(headers) or await self._check_key(scope, headers)
        if refusal is None and int(headers.get("content-length", 0)) > limit:
            refusal = problem(413, too_large)
        await (refusal or self._app)(scope, _limited(receive, limit, too_large), send)

    def _check_host(self, headers: Headers) -> Response | None:
        """A web page can point a name of its own at this machine, but can't hide that name."""
        names = _host_names([headers.get("host", "")])
        if any(fnmatchcase(name, allowed) for name in names for allowed in self._hosts):
            return None
        return problem(400, "This server doesn't answer to that Host. Add the name to GLEANER_ALLOWED_HOSTS.")

    async def _check_key(self, scope: Scope, headers: Headers) -> Response | None:
        if OPEN_PATHS.fullmatch(scope["path"]):
            return None
        try:
            caller = await run_in_threadpool(authenticate, self._store, headers.get("authorization"))
        except (Unauthenticated, SQLAlchemyError) as error:
            return problem_of(error)
        scope["state"] = scope.get("state", {}) | {"caller": caller}
        return None

    def _limit(self, scope: Scope) -> tuple[float, str]:
        """The most bytes that a body may have, and what to say of one that has more."""
        for method, path, limit in _LARGE_BODIES:
            if method == scope["method"] and path.match(scope["path"].rstrip("/")):
                return limit(self._store.settings)
        return _JSON_LIMIT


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
