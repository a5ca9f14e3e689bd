"""What only browsers need: a session's cookie, and walls between our pages and every other site's."""

from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import Message, Send

from gleaner_service.errors import Forbidden
from gleaner_service.sign_ins import LIFETIMES

DASHBOARD = "/dashboard"
SIGN_IN = f"{DASHBOARD}/sign-in"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "media-src 'self' blob:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_PAGE_HEADERS = {
    "content-security-policy": _POLICY,
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def session_secret(http: HTTPConnection) -> str | None:
    return http.cookies.get(_cookie_name(http))


def keep_session(http: HTTPConnection, response: Response, secret: str | None) -> Response:
    """Have the browser keep this secret, or with None forget the one that it has."""
    seconds = round(LIFETIMES["session"].total_seconds()) if secret else 0
    is_tls = http.url.scheme == "https"
    response.set_cookie(_cookie_name(http), secret or "", seconds, httponly=True, secure=is_tls)
    return response


def require_own_page(http: HTTPConnection) -> None:
    """Another site may link to a page of ours, and no more. To cookies, another port is the same site."""
    headers = http.headers
    is_reading = http.scope["method"] in ("GET", "HEAD")
    if site := headers.get("sec-fetch-site"):
        is_link = is_reading and headers.get("sec-fetch-dest") == "document" and is_page(http)
        is_own = site in ("same-origin", "none") or is_link
    elif origin := headers.get("origin"):  # Over plain HTTP, only loopback is told the site.
        is_own = origin.partition("://")[2].lower() == headers.get("host", "").lower()
    else:
        is_own = is_reading
    if not is_own:
        raise Forbidden("This request came from another site's page, so it was refused.")


def is_page(http: HTTPConnection) -> bool:
    return f"{http.scope['path']}/".startswith(f"{DASHBOARD}/")


def with_walls(http: HTTPConnection, send: Send) -> Send:
    """No other site may embed an answer, and a page may load and run nothing but our own files."""
    added = {"cross-origin-resource-policy": "same-origin"} | (_PAGE_HEADERS if is_page(http) else {})

    async def walled(message: Message) -> None:
        if message["type"] == "http.response.start":
            extra = [(name.encode(), value.encode()) for name, value in added.items()]
            message = {**message, "headers": [*message.get("headers", ()), *extra]}
        await send(message)

    return walled


def _cookie_name(http: HTTPConnection) -> str:
    """Cookies ignore ports, and the demo may run beside a real server."""
    port = http.headers.get("host", "").rpartition(":")[2]
    return f"gleaner-{port}" if port.isascii() and port.isdigit() else "gleaner"
