"""The server's thread that collects unused blobs when it is asked to, and once a day."""

import logging
import threading
import time
from datetime import timedelta

from sqlalchemy import select, update

from gleaner_store.collection import collect, is_of_a_backup, live_holds
from gleaner_store.store import Store
from gleaner_store.tables.columns import now
from gleaner_store.tables.jobs import InstallationRow

_PERIOD = timedelta(days=1)
_REST = 10
"""Times its own work. Each transcription asks for a collection, and one looks at every stored file."""
_log = logging.getLogger(__name__)


class Collector:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._asked = 0
        self._waiting_for: set[str] = set()

    def run(self, stop: threading.Event) -> None:
        pause = 1.0
        while not stop.wait(pause):
            try:
                began = time.thread_time()
                self.collect_if_due()
                pause = max(1.0, _REST * (time.thread_time() - began))
            except Exception as error:
                _log.warning("Unused files could not be collected, which will be tried again: %s", error)
                pause = min(2 * pause, 600)

    def collect_if_due(self) -> None:
        store = self._store
        with store.reading() as session:
            state = session.scalars(select(InstallationRow)).one()
        is_daily = state.collected_at < now() - _PERIOD
        is_new_request = state.collections_asked not in (state.collections_done, self._asked)
        is_free = self._waiting_for and not self._waiting_for & {own.name for own in live_holds(store, now())}
        if not (is_daily or is_new_request or is_free):
            return
        collected = collect(store, store.settings.keep_steps_days if is_daily else None)
        # Holds that are younger than a request spare none of its files, but a backup spares all.
        is_pending = is_new_request or not is_free or any(map(is_of_a_backup, collected.waiting_for))
        self._asked, self._waiting_for = (
            state.collections_asked,
            collected.waiting_for if is_pending else set(),
        )
        _log.info("Collected %d unused files, of %d bytes.", collected.files, collected.bytes)
        done = {} if self._waiting_for else {"collections_done": self._asked}
        with store.writing() as session:
            session.execute(update(InstallationRow).values(collected_at=now(), **done))
