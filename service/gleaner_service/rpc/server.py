"""The gRPC server, on a thread of its own, with health checks and reflection."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from gleaner_engine.errors import InputError
from gleaner_service.rpc.handlers import SERVICE, handlers
from gleaner_store.store import Store

_THREADS = 40
_GRACE_SECONDS = 5
_TIDYING_SECONDS = 30
"""For the calls that outlast the grace to unwind, and delete what they had received."""
_SECONDS_BETWEEN_CHECKS = 1
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # Or a second server would share the port, and get half of the calls.
    ("grpc.keepalive_time_ms", 60_000),  # Finds clients that vanished, and keeps a quiet WatchJob open.
]


@contextmanager
def serving_grpc(store: Store, host: str, port: int, tls: tuple[Path, Path] | None = None) -> Iterator[int]:
    """Gives the port, which is a free one if 0 is asked for. `tls` is a PEM certificate chain and its key."""
    bound: Future[int] = Future()
    stop: Future[None] = Future()
    thread = threading.Thread(target=asyncio.run, args=[_serve(store, host, port, tls, bound, stop)])
    thread.start()
    try:
        yield bound.result()
    finally:
        stop.set_result(None)
        thread.join()


async def _serve(
    store: Store, host: str, port: int, tls: tuple[Path, Path] | None, bound: Future[int], stop: Future[None]
) -> None:
    try:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS, "grpc"))
        server = grpc.aio.server(handlers=[handlers(store)], options=_OPTIONS)
        checks = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        names = [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, server)
        port = _listen(server, host, port, tls)
        await _check_health(store, checks)
        await server.start()
    except Exception as error:
        bound.set_exception(error)
        return
    bound.set_result(port)
    stopped = asyncio.wrap_future(stop)
    while not (await asyncio.wait([stopped], timeout=_SECONDS_BETWEEN_CHECKS))[0]:
        await _check_health(store, checks)
    await checks.enter_graceful_shutdown()
    await server.stop(_GRACE_SECONDS)
    if cancelled := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(cancelled, timeout=_TIDYING_SECONDS)


def _listen(server: grpc.aio.Server, host: str, port: int, tls: tuple[Path, Path] | None) -> int:
    address = f"[{host}]:{port}" if ":" in host else f"{host or '0.0.0.0'}:{port}"
    try:
        if tls is None:
            return server.add_insecure_port(address)
        chain, key = (path.read_bytes() for path in tls)
        return server.add_secure_port(address, grpc.ssl_server_credentials([(key, chain)]))
    except RuntimeError as error:
        causes = "The port may be in use: choose another --grpc-port."
        if tls:
            causes += f" Or {tls[0]} and {tls[1]} are not a PEM certificate and its key."
        raise InputError(f"Gleaner can't serve gRPC on {address}. {causes}") from error


async def _check_health(store: Store, checks: health.aio.HealthServicer) -> None:
    is_up, response = await asyncio.to_thread(_database_answers, store), health_pb2.HealthCheckResponse
    for service in ("", SERVICE.full_name):
        await checks.set(service, response.SERVING if is_up else response.NOT_SERVING)


def _database_answers(store: Store) -> bool:
    try:
        with store.reading() as session:
            session.execute(select(1))
    except SQLAlchemyError:
        return False
    return True
