"""What every request passes before any of its body is read: its Host, its caller and its size."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import quote, urlencode

from fastapi import Response
from fastapi.responses import RedirectResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gleaner_service.access import Caller, authenticate, authenticate_browser
from gleaner_service.errors import Forbidden, Unauthenticated
from gleaner_service.rest import browsers, tus
from gleaner_service.rest.problems import problem, problem_of
from gleaner_service.rest.routes import ROUTES
from gleaner_service.uploads import batch_limit
from gleaner_store.store import Store

DOCS_FILES = "/docs/static"
OPEN_PATHS = re.compile(
    rf"/|/healthz|/docs|/openapi\.json|{browsers.SIGN_IN}"
    rf"|({DOCS_FILES}|{browsers.DASHBOARD}/static(/\w+)?)/[\w.-]+"
)
"""These say nothing about any project. Every other path, known or not, needs a key or a session."""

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
        http = HTTPConnection(scope)
        headers, send = http.headers, browsers.with_walls(http, send)
        if _TUS_PATHS.fullmatch(scope["path"]):
            scope, send = tus.by_its_rules(scope, send)
        limit, too_large = self._limit(scope)
        refusal = self._check_host(headers) or await self._check_caller(HTTPConnection(scope))
        if refusal is None and int(headers.get("content-length", 0)) > limit:
            refusal = problem(413, too_large)
        await (refusal or self._app)(scope, _limited(receive, limit, too_large), send)

    def _check_host(self, headers: Headers) -> Response | None:
        """A web page can point a name of its own at this machine, but can't hide that name."""
        names = _host_names([headers.get("host", "")])
        if any(fnmatchcase(name, allowed) for name in names for allowed in self._hosts):
            return None
        return problem(400, "This server doesn't answer to that Host. Add the name to GLEANER_ALLOWED_HOSTS.")

    async def _check_caller(self, http: HTTPConnection) -> Response | None:
        scope = http.scope
        try:
            if browsers.is_page(http):
                browsers.require_own_page(http)
            if not OPEN_PATHS.fullmatch(scope["path"]):
                caller = await run_in_threadpool(self._caller, http)
                scope["state"] = scope.get("state", {}) | {"caller": caller}
        except (Unauthenticated, Forbidden, SQLAlchemyError) as error:
            if isinstance(error, Unauthenticated) and browsers.is_page(http):
                wanted = f"{quote(scope['path'])}?{scope['query_string'].decode('latin-1')}".rstrip("?")
                query = urlencode({"next": wanted} if scope["method"] == "GET" else {})
                return RedirectResponse(f"{browsers.SIGN_IN}?{query}", 303)
            return problem_of(error)
        return None

    def _caller(self, http: HTTPConnection) -> Caller:
        """A browser sends its cookie unasked, so that counts only for what our own pages send."""
        secret = browsers.session_secret(http)
        if not secret or "authorization" in http.headers:
            return authenticate(self._store, http.headers.get("authorization"))
        browsers.require_own_page(http)
        return authenticate_browser(self._store, secret)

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
