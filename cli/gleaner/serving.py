"""The `serve`, `demo` and `link` commands: the API, the sweeper and supervised workers."""

import errno
import gc
import os
import shlex
import socket
import ssl
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from ipaddress import ip_address
from pathlib import Path

import platformdirs
import psutil
import uvicorn

from gleaner.demo_project import show_demo
from gleaner.stopping import in_threads, stop_on_signal, wait_for
from gleaner.supervisor import supervise
from gleaner.upkeep import opened, prepared_store
from gleaner_engine.errors import InputError
from gleaner_service.dashboard.entrance import sign_in_link
from gleaner_service.keys import first_admin, install_first_key, key_file
from gleaner_service.rest.app import create_app
from gleaner_service.uploads import clear_abandoned_uploads
from gleaner_store.collector import Collector
from gleaner_store.feature_eraser import FeatureEraser
from gleaner_store.settings import Settings, read_settings
from gleaner_store.store import Store
from gleaner_store.sweeper import Sweeper

_MOST_DEFAULT_WORKERS = 8
_BYTES_PER_WORKER = 2_500_000_000
"""One that runs the default encoder takes about half of this."""


def serve(home: Path | None, host: str, port: int, workers: int | None, grpc_port: int | None) -> None:
    """Run everything on this machine until Ctrl-C or SIGTERM."""
    with stop_on_signal() as stop, _serving(read_settings(home=home), host, port, workers, stop, grpc_port):
        wait_for(stop)


def demo(home: Path | None, host: str, port: int, exit_when_done: bool, opens_browser: bool) -> None:
    """`serve`, with a small synthetic project taken through a round."""
    # The demo keeps away from real projects, wherever the environment says that they are.
    for name in ("GLEANER_DATABASE_URL", "GLEANER_BROKER_URL", "GLEANER_STORAGE_URL"):
        os.environ.pop(name, None)
    settings = read_settings(home=home or platformdirs.user_data_path("gleaner-demo", appauthor=False))
    with stop_on_signal() as stop, _serving(settings, host, port, None, stop) as (store, url):
        begun = partial(_open_dashboard, store, url) if opens_browser and not exit_when_done else lambda: None
        if show_demo(store, url, _key_instruction(settings), stop, begun) and not exit_when_done:
            print("Still serving. Ctrl-C stops it.", flush=True)
            wait_for(stop)


def link(home: Path | None, host: str, port: int) -> None:
    """Whoever can open the server's database may sign in as its admin."""
    settings = read_settings(home=home)
    if settings.is_unused:
        raise InputError(f"No server has run in {settings.home}. Start `gleaner serve`, or give its --home.")
    with opened(settings) as store:
        print(_url(settings, host, port) + sign_in_link(store, first_admin(store)))


@contextmanager
def _serving(
    settings: Settings,
    host: str,
    port: int,
    workers: int | None,
    stop: threading.Event,
    grpc_port: int | None = None,
) -> Iterator[tuple[Store, str]]:
    """Gives the store and the server's URL, while all the parts run in threads."""
    if workers is None:
        room = max(psutil.virtual_memory().total // _BYTES_PER_WORKER, 1)
        workers = min(settings.cores, room, _MOST_DEFAULT_WORKERS)
    tls = _tls(settings)
    with _listen(host, port) as listener, ExitStack() as grpc_server:
        store = prepared_store(settings)
        with store.writing() as session:
            install_first_key(session, settings)
        clear_abandoned_uploads(settings)
        if grpc_port is not None:
            from gleaner_service.rpc.server import serving_grpc

            grpc_port = grpc_server.enter_context(serving_grpc(store, host, grpc_port, tls))
        parts = [partial(_answer, store, host, listener, stop)]
        parts += [partial(part.run, stop) for part in (Sweeper(store), FeatureEraser(store))]
        # A collection may take minutes, and loses nothing if it is cut short.
        threading.Thread(target=Collector(store).run, args=(stop,), daemon=True).start()
        with in_threads(parts + [partial(supervise, store, stop)] * workers, stop):
            url = _url(settings, host, listener.getsockname()[1])
            print(f"Gleaner is serving at {url} (API reference: {url}/docs)")
            if grpc_port is not None:
                print(f"gRPC is at {_address(host, grpc_port)}")
            print(f"Workers: {workers}. Data: {settings.home}")
            print(_key_instruction(settings))
            print(_invitation(store, url, listener), flush=True)
            yield store, url


def _tls(settings: Settings) -> tuple[Path, Path] | None:
    certificate, key = settings.tls_certificate, settings.tls_key
    if not (certificate or key):
        return None
    if not (certificate and key):
        raise InputError("Set both GLEANER_TLS_CERTIFICATE and GLEANER_TLS_KEY, or neither.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError as error:
        raise InputError(
            f"{certificate} and {key} must be a PEM certificate and its unencrypted key."
        ) from error
    return certificate, key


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
    app, settings = create_app(store, host), store.settings
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=max(5, round(settings.stop_seconds)),
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
    )
    server = uvicorn.Server(config)

    def end() -> None:
        stop.wait()
        server.should_exit = True

    threading.Thread(target=end, daemon=True).start()
    gc.freeze()  # Or each full collection walks all that was imported, and stalls a request for 130 ms.
    try:
        server.run([listener])
    finally:
        stop.set()


def _url(settings: Settings, host: str, port: int) -> str:
    return f"{'https' if settings.tls_certificate else 'http'}://{_address(host, port)}"


def _address(host: str, port: int) -> str:
    host = "localhost" if host in ("", "0.0.0.0", "::") else host
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _invitation(store: Store, url: str, listener: socket.socket) -> str:
    """A link must not lie in the log of a server that other machines can reach, if only through a proxy."""
    is_private = ip_address(listener.getsockname()[0]).is_loopback and not store.settings.allowed_hosts
    if not (is_private or sys.stdout.isatty()):
        return "To sign in to the dashboard, paste a key there, or run `gleaner link`."
    path = sign_in_link(store, first_admin(store))
    return f"\nOpen the dashboard with this sign-in link, which works once, within an hour:\n  {url}{path}\n"


def _open_dashboard(store: Store, url: str) -> None:
    # With no desktop, `webbrowser` would start a text browser on top of this terminal.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        address = url + sign_in_link(store, first_admin(store))
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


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
