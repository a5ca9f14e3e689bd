"""The `serve`, `worker` and `demo` commands: the API, the sweeper and supervised workers."""

import errno
import logging
import os
import shlex
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import platformdirs
import psutil
import uvicorn
from sqlalchemy.exc import SQLAlchemyError

from gleaner.demo_project import show_demo
from gleaner.supervisor import supervise
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache_settings import cache_budget_bytes
from gleaner_service.keys import install_first_key, key_file
from gleaner_service.rest.app import create_app
from gleaner_service.uploads import clear_abandoned_uploads
from gleaner_store.settings import Settings, read_settings
from gleaner_store.store import Store, open_store
from gleaner_store.sweeper import Sweeper

_MOST_DEFAULT_WORKERS = 8
_BYTES_PER_WORKER = 2_500_000_000
"""One that runs the default encoder takes about half of this."""


def serve(home: Path | None, host: str, port: int, workers: int | None) -> None:
    """Run everything on this machine until Ctrl-C or SIGTERM."""
    with _stop_on_signal() as stop, _serving(read_settings(home=home), host, port, workers, stop):
        _wait_for(stop)


def worker(home: Path | None) -> None:
    """Run one more worker until Ctrl-C or SIGTERM."""
    with _stop_on_signal() as stop:
        store = _prepared_store(read_settings(home=home))
        with _threads([partial(supervise, store, stop)], stop):
            print(f"One worker is taking jobs from {store.engine.url}. Ctrl-C stops it.", flush=True)
            _wait_for(stop)


def demo(home: Path | None, host: str, port: int, exit_when_done: bool) -> None:
    """`serve`, with a small synthetic project taken through a round."""
    # The demo keeps away from real projects, wherever the environment says that they are.
    for name in ("GLEANER_DATABASE_URL", "GLEANER_BROKER_URL", "GLEANER_STORAGE_URL"):
        os.environ.pop(name, None)
    settings = read_settings(home=home or platformdirs.user_data_path("gleaner-demo", appauthor=False))
    with _stop_on_signal() as stop, _serving(settings, host, port, None, stop) as (store, url):
        if show_demo(store, url, _key_instruction(settings), stop) and not exit_when_done:
            print("Still serving. Ctrl-C stops it.", flush=True)
            _wait_for(stop)


@contextmanager
def _serving(
    settings: Settings, host: str, port: int, workers: int | None, stop: threading.Event
) -> Iterator[tuple[Store, str]]:
    """Gives the store and the server's URL, while all the parts run in threads."""
    if workers is None:
        room = max(psutil.virtual_memory().total // _BYTES_PER_WORKER, 1)
        workers = min(settings.cores, room, _MOST_DEFAULT_WORKERS)
    with _listen(host, port) as listener:
        store = _prepared_store(settings)
        with store.writing() as session:
            install_first_key(session, settings)
        clear_abandoned_uploads(settings)
        parts = [partial(_answer, store, host, listener, stop), partial(Sweeper(store).run, stop)]
        with _threads(parts + [partial(supervise, store, stop)] * workers, stop):
            url = _url(host, listener.getsockname()[1])
            print(f"Gleaner is serving at {url} (API reference: {url}/docs)")
            print(f"Workers: {workers}. Data: {settings.home}")
            print(_key_instruction(settings), flush=True)
            yield store, url


def _prepared_store(settings: Settings) -> Store:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    cache_budget_bytes()  # A bad setting is better told now than in the middle of a round.
    try:
        store = open_store(settings)
        store.prepare()
    except (OSError, SQLAlchemyError, ModuleNotFoundError) as error:
        raise InputError(
            f"Gleaner can't open its data: {str(error).splitlines()[0]}. "
            f"Check the home folder, {settings.home}, and any GLEANER_DATABASE_URL or GLEANER_BROKER_URL."
        ) from error
    return store


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is already in use, perhaps by another Gleaner. Stop that, or choose a --port."
            ) from error
        raise InputError(f"Gleaner can't listen on {host}, port {port}: {error}.") from error
    # asyncio sets this only on sockets of its own making, and without it every answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _answer(store: Store, host: str, listener: socket.socket, stop: threading.Event) -> None:
    """Answer HTTP requests until `stop` is set."""
    app = create_app(store, host)
    config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=5)
    server = uvicorn.Server(config)

    def end() -> None:
        stop.wait()
        server.should_exit = True

    threading.Thread(target=end, daemon=True).start()
    try:
        server.run([listener])
    finally:
        stop.set()


def _url(host: str, port: int) -> str:
    host = "localhost" if host in ("", "0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _key_instruction(settings: Settings) -> str:
    """It names the key's file and not the key, since what a server prints often ends in a log."""
    intro = 'Requests need the header "Authorization: Bearer $GLEANER_API_KEY".'
    if settings.api_key:
        return intro
    path = str(key_file(settings))
    if sys.platform == "win32":
        command = f"$GLEANER_API_KEY = Get-Content '{path}'"
    else:
        command = f"export GLEANER_API_KEY=$(cat {shlex.quote(path)})"
    return f"{intro} To set it:\n  {command}"


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    stop = threading.Event()

    def request_stop(*_: object) -> None:
        # From a thread, since the signal may have come while this one held the event's lock.
        threading.Thread(target=stop.set).start()

    before = {number: signal.signal(number, request_stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _threads(parts: list[partial[None]], stop: threading.Event) -> Iterator[None]:
    threads = [threading.Thread(target=part) for part in parts]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _wait_for(stop: threading.Event) -> None:
    # On Windows a wait without a timeout is deaf to Ctrl-C.
    while not stop.wait(0.5):
        pass
