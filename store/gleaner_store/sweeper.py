"""The sweeper, which finds jobs whose worker or message is gone and sends them again."""

import logging
import threading
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gleaner_store import ledger
from gleaner_store.broker import CPU_QUEUE, GPU_QUEUE
from gleaner_store.faults import has_room
from gleaner_store.store import Store
from gleaner_store.tables.columns import now
from gleaner_store.tables.jobs import JobRow, WorkerRow

SWEEP_SECONDS = 1.0
_LOST_MESSAGES_A_SWEEP = 500

Sign = TypeVar("Sign", bound=Hashable)

_log = logging.getLogger(__name__)


class _Unchanged(Generic[Sign]):
    """Finds what looks the same in so many sweeps in a row, and then counts it afresh."""

    def __init__(self, sweeps: float) -> None:
        self._limit = sweeps
        self._sweeps: dict[Sign, int] = {}

    def among(self, signs: Iterable[Sign]) -> list[Sign]:
        counts = {sign: self._sweeps.get(sign, -1) + 1 for sign in signs}
        self._sweeps = {sign: count for sign, count in counts.items() if count < self._limit}
        return [sign for sign in counts if sign not in self._sweeps]


class Sweeper:
    """It measures leases in its own sweeps, not by a clock.

    While a laptop sleeps or the database is away there are no sweeps, so no lease runs out.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        lease = store.settings.lease_seconds / SWEEP_SECONDS
        self._silent_jobs = _Unchanged[tuple[int, int, int]](lease)
        self._silent_workers = _Unchanged[tuple[str, int]](lease)
        self._unclaimed = _Unchanged[tuple[int, int]](1)

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(SWEEP_SECONDS):
            try:
                self.sweep()
            except Exception as error:
                _log.warning("A sweep failed, and the next will try again: %s", error)

    def sweep(self) -> None:
        has_room(self._store.settings)
        with self._store.reading() as session:
            is_any_queued = session.scalar(select(JobRow.id).where(JobRow.state == "queued").limit(1))
        lengths = self._store.broker.lengths() if is_any_queued else {}
        with self._store.writing() as session:
            self._expire_leases(session)
            self._expire_workers(session)
            self._resend_lost(session, lengths)
            for job in ledger.locked(session, JobRow.state == "queued", JobRow.due_at <= now()):
                ledger.queue(session, job)

    def _expire_leases(self, session: Session) -> None:
        running = select(JobRow.id, JobRow.attempt, JobRow.heartbeats).where(JobRow.state == "running")
        for job_id, attempt, heartbeats in self._silent_jobs.among(session.execute(running)):
            is_same = (JobRow.id == job_id, JobRow.attempt == attempt, JobRow.heartbeats == heartbeats)
            for job in ledger.locked(session, JobRow.state == "running", *is_same):
                ledger.retry(session, job, "its worker stopped answering.", self._store.settings.max_attempts)

    def _expire_workers(self, session: Session) -> None:
        for name, _ in self._silent_workers.among(
            session.execute(select(WorkerRow.name, WorkerRow.heartbeats))
        ):
            session.execute(delete(WorkerRow).where(WorkerRow.name == name))

    def _resend_lost(self, session: Session, lengths: dict[str, int]) -> None:
        """A message is lost if its queue was empty for two sweeps and still nobody claimed its job.

        A job that only waits in a long queue is never sent twice. One that waits for a GPU worker that
        has gone is sent to the CPU queue.
        """
        queue_for = {False: CPU_QUEUE, True: GPU_QUEUE if ledger.has_gpu_worker(session) else CPU_QUEUE}
        is_sent = (JobRow.state == "queued", JobRow.due_at.is_(None))
        suspects = (
            select(JobRow.id, JobRow.attempt)
            .where(
                *is_sent,
                JobRow.is_for_gpu.in_([key for key, own in queue_for.items() if lengths.get(own) == 0]),
            )
            .order_by(JobRow.id)
            .limit(_LOST_MESSAGES_A_SWEEP)
        )
        if lost := [job_id for job_id, _ in self._unclaimed.among(session.execute(suspects))]:
            for job in ledger.locked(session, *is_sent, JobRow.id.in_(lost)):
                ledger.queue(session, job)
