"""Removing deleted recordings' features from this machine's cache. Every server and worker runs one."""

import logging
import threading

from sqlalchemy import exists, func, select

from gleaner_engine.features.cache_files import erase_features
from gleaner_engine.features.cache_settings import cache_dir
from gleaner_store.store import Store
from gleaner_store.tables.corpus import RecordingRow
from gleaner_store.tables.projects import ProjectRow
from gleaner_store.tables.uploads import ForgottenRow

_PASS_SECONDS = 2.0
_PASSES_UNTIL_AGAIN = 10
"""A step that a deletion cancelled may write features for a few seconds more."""

_log = logging.getLogger(__name__)


class FeatureEraser:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._done = 0
        self._seen = 0
        self._passes = 0

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_PASS_SECONDS):
            try:
                self.erase()
            except Exception as error:
                _log.warning("Deleted recordings' features are not yet erased: %s", error)

    def erase(self) -> None:
        """At once after a deletion or a start, and once more a little later."""
        self._passes += 1
        with self._store.reading() as session:
            # Counted, since ids need not be committed in their order.
            count = session.scalar(select(func.count(ForgottenRow.id))) or 0
            is_new = count != self._seen
            if not is_new and (count == self._done or self._passes < _PASSES_UNTIL_AGAIN):
                return
            # Naming the projects lets the database use its index.
            is_kept = (
                RecordingRow.project_id.in_(select(ProjectRow.id)),
                RecordingRow.digest == ForgottenRow.digest,
            )
            digests = set(session.scalars(select(ForgottenRow.digest).where(~exists().where(*is_kept))))
        erase_features(cache_dir(), digests)
        self._seen, self._passes = count, 0
        if not is_new:
            self._done = count
