"""Requests to a server: the key, refusals as exceptions, pages, and outlasting a broken link."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias, TypeVar

import httpx2

from gleaner.progress import Report, progress
from gleaner.terminal import say
from gleaner_engine.errors import InputError

Json: TypeAlias = dict[str, Any]
T = TypeVar("T")

TIMEOUT_SECONDS = 60.0
_OUTAGES = (502, 503, 504)
_LONGEST_PAUSE_SECONDS = 10


class RemoteError(OSError):
    """The server didn't do what was asked."""


class Unreachable(RemoteError):
    pass


class Refused(RemoteError):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail


class Connection:
    def __init__(self, url: str, key: str, patience_seconds: float, show_progress: bool) -> None:
        try:
            address = httpx2.URL(url if "://" in url else f"http://{url}")
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError(f"{url!r} is no server's address. Write it as http://HOST:PORT.")
        if not (key and key.isascii() and key.isprintable()):
            raise InputError("Set GLEANER_API_KEY to a key of the server's. `gleaner serve` prints how.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/").removesuffix("/v1")
        self.http = httpx2.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx2.Timeout(TIMEOUT_SECONDS, connect=10),
            # A proxy can't reach this machine's loopback, and has no need to see the key.
            mounts=dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"]),
        )
        self._patience_seconds = patience_seconds
        self._show_progress = show_progress
        self._has_answered = False

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> Json:
        """What is None in `query` or `body` is left out. However often it is sent, it creates once."""
        options: Json = {"params": _given(query or {}), "json": body and _given(body), "timeout": timeout}
        options["headers"] = {"Idempotency-Key": str(uuid.uuid4()), **(headers or {})}

        def once() -> Json:
            with self.send(method, path, **options) as response:
                content = response.read()
            if content and "json" not in response.headers.get("content-type", ""):
                raise RemoteError(f"{self.url} doesn't answer as a Gleaner server does. Check the address.")
            return response.json() if content else {}

        return self.persist(once)

    def items(self, path: str, query: Mapping[str, Any] | None = None) -> Iterator[Json]:
        """Those of every page."""
        cursor = None
        while True:
            page = self.request("GET", path, {**(query or {}), "cursor": cursor})
            yield from page["items"]
            if not (cursor := page.get("next_cursor")):
                return

    @contextmanager
    def send(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        """One try, whose body is yet to be read."""
        try:
            with self.http.stream(method, path, **options) as response:
                if response.status_code in _OUTAGES:
                    raise Unreachable(_detail(response))
                self._has_answered = True
                if not response.is_success:
                    raise Refused(response.status_code, _detail(response))
                yield response
        except httpx2.TransportError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise Unreachable(f"The server at {self.url} can't be reached: {cause}.") from error

    def persist(self, attempt: Callable[[], T], done: Callable[[], int] = int) -> T:
        """Try until `done` has stood still for too long. A server that never answered gets one try."""
        most, since, pause = done(), None, 0.1
        while True:
            try:
                return attempt()
            except Unreachable as error:
                if not self._has_answered:
                    raise
                if since is None or done() > most:
                    most, since, pause = done(), time.monotonic(), 0.1
                    self.tell(f"{error} Trying again.")
                if time.monotonic() - since >= self._patience_seconds:
                    raise
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def progress(self, label: str) -> AbstractContextManager[Report]:
        return progress(label) if self._show_progress else nullcontext(lambda _: None)

    def tell(self, line: str) -> None:
        if self._show_progress:
            say(line)


def _given(fields: Mapping[str, Any]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _detail(response: httpx2.Response) -> str:
    response.read()
    if response.headers.get("content-type") == "application/problem+json" and response.content:
        return response.json()["detail"]
    return f"{response.url} answered {response.status_code} {response.reason_phrase}."
