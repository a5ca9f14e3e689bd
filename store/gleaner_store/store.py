"""The database, the blobs and the broker together, with transactions that send jobs after they commit."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from gleaner_store.blob_storage import BlobStorage, open_storage
from gleaner_store.broker import Broker
from gleaner_store.database import connect, for_reading, for_writing, migrate
from gleaner_store.installation import tie_storage
from gleaner_store.settings import Settings

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Store:
    settings: Settings
    engine: Engine
    blobs: BlobStorage
    broker: Broker

    def prepare(self) -> None:
        """Migrate the database, tie it to the storage, and declare the queues."""
        migrate(self.engine)
        with self.writing() as session:
            tie_storage(session, self.blobs)
        self.broker.declare()

    def reading(self) -> Session:
        """It sees the database as it was at its first query."""
        return Session(for_reading(self.engine))

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction. On SQLite it holds the one write lock, so do slow work before it."""
        with Session(for_writing(self.engine), expire_on_commit=False) as session, session.begin():
            messages = outbox(session)
            yield session
        if messages:
            try:
                self.broker.send(messages)
            except Exception as error:
                # The work is committed, and the sweeper sends what the broker lacks.
                _log.warning("The broker did not take a job, which will be sent again: %s", error)


def outbox(session: Session) -> list[tuple[int, str]]:
    """The ids of jobs, and the queues to send them to once the session commits."""
    return session.info.setdefault("outbox", [])


def open_store(settings: Settings) -> Store:
    # Recordings are often sensitive, so a new home is its owner's alone.
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings.scratch.mkdir(mode=0o700, exist_ok=True)
    return Store(
        settings,
        connect(settings.database),
        open_storage(settings.storage, settings.home),
        Broker(settings.broker),
    )
