"""The heartbeat that keeps a worker's claim alive, and stops the job when the claim is lost."""

import io
import logging
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from gleaner_engine.blobs import Digest
from gleaner_engine.checkpoints import Checkpoint
from gleaner_engine.features.cache_settings import cache_budget_bytes, cache_dir
from gleaner_engine.recipes.runner import Workspace
from gleaner_store import ledger
from gleaner_store.collection import checkpoint_stem
from gleaner_store.faults import is_outage
from gleaner_store.ledger import Claim, ClaimLost
from gleaner_store.store import Store
from gleaner_store.tables.jobs import JobRow

BEAT_SECONDS = 1.0
_GRACE_SECONDS = 5.0
"""How long a job that is told to stop has, before its process is ended."""

_log = logging.getLogger(__name__)


class Lease:
    """A job's way to the ledger while it runs."""

    def __init__(self, store: Store, claim: Claim, stopping: threading.Event | None = None) -> None:
        self.store = store
        self.claim = claim
        self._stopping = stopping or threading.Event()
        self._progress = 0.0
        self._beats_since_report = 0
        self._is_lost = False

    def report(self, progress: float) -> None:
        """Note progress, from 0 to 1. Raises `ClaimLost` if the job is to stop."""
        if self._is_lost:
            raise ClaimLost
        self._progress, self._beats_since_report = float(progress), 0

    def begin(self, stage: str) -> None:
        """Say what the job is doing."""
        with self.writing() as (_, job):
            job.stage = stage

    def workspace(self) -> Workspace:
        return Workspace(
            self.store.blobs, cache_dir(), cache_budget_bytes(), self.store.settings.cores, self.report
        )

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder of the job's own. If the worker is killed, the next one to start deletes it."""
        prefix = f"job-{self.claim.job_id}-"
        with tempfile.TemporaryDirectory(prefix=prefix, dir=self.store.settings.scratch) as name:
            yield Path(name)

    @contextmanager
    def writing(self) -> Iterator[tuple[Session, JobRow]]:
        """A transaction that only the job's current attempt can commit. It waits for the database."""
        while True:
            self._beats_since_report, has_begun = 0, False
            try:
                with self.store.writing() as session:
                    job, has_begun = ledger.hold(session, self.claim), True
                    yield session, job
                return
            except SQLAlchemyError as error:
                if has_begun or not is_outage(error):
                    raise
                time.sleep(BEAT_SECONDS)

    @contextmanager
    def checkpoint(self, key: Digest) -> Iterator[Checkpoint]:
        """It is in the storage, so the step may carry on at another worker. Success deletes it."""
        objects, stem = self.store.blobs.objects, checkpoint_stem(self.claim.project_id, key)
        names = set()

        def read(name: str) -> bytes | None:
            names.add(name)
            return objects.read(f"{stem}.{name}")

        def write(name: str, data: bytes) -> None:
            objects.write(f"{stem}.{name}", io.BytesIO(data))
            with self.writing() as (_, job):
                job.failures = 0  # A step that gets on may outlive any number of workers.
                if is_last := self._stopping.is_set():
                    ledger.put_back(job)
            if is_last:
                raise ClaimLost

        yield Checkpoint(read, write, self._stopping.is_set)
        for name in names:
            objects.delete(f"{stem}.{name}")

    @contextmanager
    def renewed(self) -> Iterator[None]:
        finished = threading.Event()
        threading.Thread(target=self._keep, args=(finished,), daemon=True).start()
        try:
            yield
        finally:
            finished.set()

    def _keep(self, finished: threading.Event) -> None:
        with suppress(ClaimLost):
            while not finished.wait(BEAT_SECONDS):
                try:
                    self._beat()
                except SQLAlchemyError as error:
                    _log.warning("A heartbeat was missed: %s", error)
        self._is_lost = True
        if not finished.wait(_GRACE_SECONDS):
            # A thread can't be interrupted inside a kernel. The supervisor starts a new process.
            os._exit(0)

    def _beat(self) -> None:
        # Counted in beats, not by a clock, so that a laptop's sleep is no stall.
        self._beats_since_report += 1
        settings = self.store.settings
        with self.store.writing() as session:
            job = ledger.hold(session, self.claim)
            if self._beats_since_report * BEAT_SECONDS > settings.stall_seconds:
                reason = f"it made no progress for {settings.stall_seconds} s (GLEANER_STALL_SECONDS)."
                ledger.retry(session, job, reason, settings.max_attempts)
            else:
                ledger.renew(session, job, self._progress)
