"""One attempt at a job: claim it, run it under a lease, and record how it ended."""

import errno
import logging
import shutil
import threading
import time
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from gleaner_engine.errors import InputError
from gleaner_store import collection, ledger
from gleaner_store.faults import has_room, is_disk_full, is_outage
from gleaner_store.ledger import ClaimLost
from gleaner_store.logs import logged_with
from gleaner_store.store import Store
from gleaner_store.tables.jobs import JobRow
from gleaner_workers.batches import run_batch
from gleaner_workers.borrowing import run_borrowing
from gleaner_workers.examinations import run_check, run_comparison
from gleaner_workers.exports import run_export
from gleaner_workers.hypotheses import run_hypotheses
from gleaner_workers.lease import Lease
from gleaner_workers.rounds import run_round, run_step
from gleaner_workers.transcriptions import run_transcription

_RUN = {
    "batch": run_batch,
    "borrowing": run_borrowing,
    "check": run_check,
    "comparison": run_comparison,
    "export": run_export,
    "round": run_round,
    "step": run_step,
    "transcription": run_transcription,
}

_log = logging.getLogger(__name__)


def run_job(store: Store, job_id: int, worker: str, stopping: threading.Event | None = None) -> None:
    """If the claim itself fails, the message is as good as lost, and the sweeper sends it again."""
    is_full = not has_room(store.settings)
    with store.writing() as session:
        claim = ledger.claim(session, job_id, worker)
    if claim is None:
        return
    lease, started = Lease(store, claim, stopping), time.monotonic()
    about = {"project_id": claim.project_id, "parent_id": claim.parent_id, "kind": claim.kind}
    with logged_with(job_id=job_id, attempt=claim.attempt, **about), lease.renewed(), suppress(ClaimLost):
        _log.info("Started %s.", claim.request.get("step", claim.kind))
        try:
            if is_full:
                raise OSError(errno.ENOSPC, "No room", str(store.settings.home))
            with store.blobs.held(collection.holder(job_id, claim.attempt)):
                (run_hypotheses if claim.request.get("role") == "hypotheses" else _RUN[claim.kind])(lease)
        except ClaimLost:
            raise
        except Exception as error:
            _record_failure(lease, error)
        _log.info("Ended.", extra={"seconds": round(time.monotonic() - started, 3)})


def _record_failure(lease: Lease, error: Exception) -> None:
    settings = lease.store.settings
    is_full = not has_room(settings) or is_disk_full(error)
    with lease.writing() as (session, job):
        if is_full:
            advice = "Make room, for example with `gleaner collect`, and retry the job."
            ledger.fail(session, job, f"{_full_disk(error)} is full. {advice}")
        elif isinstance(error, InputError):
            ledger.fail(session, job, str(error))
        elif is_outage(error):
            _log.warning("The database was away. The job will start again, at no cost.")
            ledger.put_back(job)
        else:
            _log.error("The job raised an exception.", exc_info=error)
            ledger.retry(
                session, job, f"of {type(error).__name__}: {str(error)[:500]}", settings.max_attempts
            )


def _full_disk(error: Exception) -> str:
    if isinstance(error, SQLAlchemyError):
        return "The database's disk"
    path = getattr(error, "filename", None)
    return (
        f"The disk that holds {path}" if path else "The disk of the storage, or of a worker's home or cache,"
    )


def clear_scratch(store: Store) -> None:
    """Delete what killed workers left behind."""
    folders = list(store.settings.scratch.glob("job-*"))
    with store.reading() as session:
        running = {
            str(job_id) for job_id in session.scalars(select(JobRow.id).where(JobRow.state == "running"))
        }
    for folder in folders:
        if folder.name.split("-")[1] not in running:
            shutil.rmtree(folder, ignore_errors=True)
