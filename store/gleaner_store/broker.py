"""The queue between the ledger and the workers. A message holds only a job's id, and may be lost."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from queue import Empty
from typing import Any

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES
from kombu.transport import sqlalchemy as kombu_sql
from sqlalchemy import text

TASK = "gleaner.run_job"
CPU_QUEUE, GPU_QUEUE = "gleaner.cpu", "gleaner.gpu"
_REDIS_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 10, "socket_keepalive": True}

_OLDEST = text(
    "SELECT m.id, m.payload FROM kombu_message m JOIN kombu_queue q ON q.id = m.queue_id "
    "WHERE q.name = :queue ORDER BY m.id LIMIT 1"
)
_TAKE = text("DELETE FROM kombu_message WHERE id = :id")


class _Channel(kombu_sql.Channel):  # type: ignore[misc]
    """kombu's own takes the write lock for every poll, and keeps every message for ever."""

    def _get(self, queue: str) -> Any:
        with self.session.bind.begin() as connection:
            while message := connection.execute(_OLDEST, {"queue": queue}).first():
                if connection.execute(_TAKE, {"id": message.id}).rowcount:
                    return json.loads(message.payload)
        raise Empty

    def close(self) -> None:
        super().close()
        if self._session is not None:
            self._session.close()


class EmbeddedTransport(kombu_sql.Transport):  # type: ignore[misc]
    Channel = _Channel
    # Each stage of a round waits for two polls: a shorter time is quicker, and busier when idle.
    polling_interval = 0.05


TRANSPORT_ALIASES["sqla"] = f"{__name__}:EmbeddedTransport"


class Broker:
    def __init__(self, url: str) -> None:
        if url.startswith("redis"):
            import_module("redis")  # kombu would hide that it is missing.
        self.app = Celery("gleaner", set_as_current=False)
        self.app.conf.update(
            # Unlike `broker_url`, these don't yield to another program's CELERY_BROKER_URL.
            broker_read_url=url,
            broker_write_url=url,
            broker_connection_max_retries=None,
            broker_transport_options={} if url.startswith("sqla+") else _REDIS_OPTIONS,
            task_default_queue=CPU_QUEUE,
            task_publish_retry=False,  # The sweeper sends what is lost, and no request waits for that.
            task_ignore_result=True,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
        )

    def declare(self) -> None:
        """Make the queues. Do so before any worker starts, or they race to make their tables."""
        with self._connected() as connection:
            channel = connection.default_channel
            for queue in (CPU_QUEUE, GPU_QUEUE):
                self.app.amqp.queues[queue](channel).declare()
            if isinstance(channel, _Channel) and channel.session.bind.name == "sqlite":
                channel.session.execute(text("PRAGMA journal_mode=WAL"))

    def send(self, messages: Iterable[tuple[int, str]]) -> None:
        """Each is a job's id and a queue."""
        with self._connected() as connection:
            for job_id, queue in messages:
                # Left to itself, Celery declares the queue again for each connection.
                self.app.send_task(
                    TASK, (job_id,), queue=queue, connection=connection, ignore_result=True, declare=[]
                )

    def lengths(self) -> dict[str, int]:
        with self._connected() as connection:
            return {
                queue: connection.default_channel.queue_declare(queue, durable=True).message_count
                for queue in (CPU_QUEUE, GPU_QUEUE)
            }

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        with self.app.connection_for_write() as connection:
            yield connection.ensure_connection(max_retries=0)
