"""The sweeper, which finds jobs whose worker or message is gone and sends them again."""

import logging
import threading

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_store import ledger
from gleaner_store.store import Store, outbox
from gleaner_store.tables.columns import now
from gleaner_store.tables.jobs import JobRow

SWEEP_SECONDS = 1.0
_LOST_MESSAGES_A_SWEEP = 1000

_log = logging.getLogger(__name__)


class Sweeper:
    """It measures leases in its own sweeps, not by a clock.

    While a laptop sleeps or the database is away there are no sweeps, so no lease runs out.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._silent_sweeps: dict[tuple[int, int, int], int] = {}
        self._unclaimed: set[tuple[int, int]] = set()

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(SWEEP_SECONDS):
            try:
                self.sweep()
            except Exception:
                _log.exception("A sweep failed. The next one will try again.")

    def sweep(self) -> None:
        is_broker_empty = self._store.broker.is_empty()
        with self._store.writing() as session:
            self._expire_leases(session)
            self._resend_lost(session, is_broker_empty)
            self._send_due(session)

    def _expire_leases(self, session: Session) -> None:
        settings = self._store.settings
        running = session.scalars(select(JobRow).where(JobRow.state == "running").order_by(JobRow.project_id))
        jobs = {_pulse(job): job for job in running}
        self._silent_sweeps = {pulse: self._silent_sweeps.get(pulse, -1) + 1 for pulse in jobs}
        for pulse, job in jobs.items():
            is_expired = self._silent_sweeps[pulse] * SWEEP_SECONDS >= settings.lease_seconds
            if is_expired and ledger.lock_job(session, job).state == "running" and _pulse(job) == pulse:
                ledger.retry(session, job, "its worker stopped answering.", settings.max_attempts)

    def _resend_lost(self, session: Session, is_broker_empty: bool) -> None:
        """A message is lost if the broker was empty for two sweeps and still nobody claimed its job.

        A job that only waits in a long queue is never sent twice.
        """
        unclaimed: set[tuple[int, int]] = set()
        if is_broker_empty:
            query = select(JobRow.id, JobRow.attempt).where(JobRow.state == "queued", JobRow.due_at.is_(None))
            rows = session.execute(query.order_by(JobRow.id).limit(_LOST_MESSAGES_A_SWEEP))
            unclaimed = {(job_id, attempt) for job_id, attempt in rows}
        outbox(session).extend(sorted(job_id for job_id, _ in unclaimed & self._unclaimed))
        self._unclaimed = unclaimed - self._unclaimed

    def _send_due(self, session: Session) -> None:
        due = select(JobRow).where(JobRow.state == "queued", JobRow.due_at <= now())
        for job in session.scalars(due.order_by(JobRow.project_id)).all():
            if ledger.lock_job(session, job).state == "queued":
                ledger.queue(session, job)


def _pulse(job: JobRow) -> tuple[int, int, int]:
    return job.id, job.attempt, job.heartbeats
