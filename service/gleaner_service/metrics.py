"""Prometheus metrics: this process's requests, and the state of the ledger, which covers every worker."""

import logging
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPMethod

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gleaner_store import ledger
from gleaner_store.store import Store
from gleaner_store.tables.columns import now
from gleaner_store.tables.jobs import JobRow, WorkerRow

MEDIA_TYPE = CONTENT_TYPE_LATEST

_PROCESS = CollectorRegistry()
ProcessCollector(registry=_PROCESS)
_REQUESTS = Histogram(
    "gleaner_request_seconds",
    "The time to answer a request.",
    ["method", "route", "status"],
    registry=_PROCESS,
)

_log = logging.getLogger(__name__)


def note_request(method: str, route: str, status: int | str, seconds: float) -> None:
    """`route` is a template or an RPC's name. A path would hold users' words, and make labels without end."""
    _REQUESTS.labels(method, route, str(status)).observe(seconds)
    about = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
    _log.debug("Answered.", extra=about)


@dataclass
class Measured:
    """ASGI middleware. It belongs outside the guard, so that refusals are counted too."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noting)
        finally:
            if scope["type"] == "http":
                method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
                route = getattr(scope.get("route"), "path", "other")
                note_request(method, route, status, time.perf_counter() - started)


def render(store: Store) -> bytes:
    return generate_latest(_PROCESS) + generate_latest(_State(store))


@dataclass
class _State:
    store: Store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        is_unfinished = JobRow.state.in_(ledger.UNFINISHED)
        with self.store.reading() as session:
            jobs = session.execute(
                select(JobRow.kind, JobRow.state, func.count()).group_by("kind", "state")
            ).all()
            workers, gpus = session.execute(
                select(func.count(WorkerRow.name), func.count(WorkerRow.gpu))
            ).one()
            lost = session.scalar(select(func.sum(JobRow.failures)).where(is_unfinished))
            oldest = session.scalar(select(func.min(JobRow.created_at)).where(is_unfinished)) or now()
        yield _gauge("jobs", "Jobs in the ledger.", ["kind", "state"], {(k, s): n for k, s, n in jobs})
        yield _gauge("workers", "Live workers.", ["device"], {("cpu",): workers - gpus, ("gpu",): gpus})
        yield _gauge("lost_attempts", "Attempts that unfinished jobs have lost.", [], {(): lost or 0})
        age = (now() - oldest).total_seconds()
        yield _gauge("oldest_job_seconds", "The age of the oldest unfinished job.", [], {(): round(age)})
        free = shutil.disk_usage(self.store.settings.home).free
        yield _gauge("home_free_bytes", "Free space on the disk of the server's home.", [], {(): free})
        try:
            lengths = self.store.broker.lengths()
        except Exception:  # Each kind of broker has errors of its own.
            lengths = {}
        yield _gauge("broker_up", "Whether the broker answers.", [], {(): bool(lengths)})
        yield _gauge("messages", "Messages in each queue.", ["queue"], {(q,): n for q, n in lengths.items()})


def _gauge(
    name: str, text: str, labels: list[str], values: dict[tuple[str, ...], float]
) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"gleaner_{name}", text, labels=labels)
    for own, value in values.items():
        gauge.add_metric(own, float(value))
    return gauge
