"""The database, the blobs and the broker together, with transactions that send jobs after they commit."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from gleaner_store.blob_storage import BlobStorage, open_storage
from gleaner_store.broker import Broker
from gleaner_store.database import connect, for_writing, migrate
from gleaner_store.settings import Settings

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Store:
    settings: Settings
    engine: Engine
    blobs: BlobStorage
    broker: Broker

    def prepare(self) -> None:
        """Migrate the database and declare the queue."""
        migrate(self.engine)
        self.broker.declare()

    def reading(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction. On SQLite it holds the one write lock, so do slow work before it."""
        with Session(for_writing(self.engine), expire_on_commit=False) as session, session.begin():
            job_ids = outbox(session)
            yield session
        if job_ids:
            try:
                self.broker.send(job_ids)
            except Exception:
                # The work is committed, and the sweeper sends what the broker lacks.
                _log.exception("The broker did not take a job. It will be sent again.")


def outbox(session: Session) -> list[int]:
    """The ids of jobs to send once the session commits."""
    return session.info.setdefault("outbox", [])


def open_store(settings: Settings) -> Store:
    # Recordings are often sensitive, so a new home is its owner's alone.
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings.scratch.mkdir(mode=0o700, exist_ok=True)
    return Store(
        settings, connect(settings.database), open_storage(settings.storage), Broker(settings.broker)
    )
