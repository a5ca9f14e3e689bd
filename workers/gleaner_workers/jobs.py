"""One attempt at a job: claim it, run it under a lease, and record how it ended."""

import logging
import shutil
from contextlib import suppress

from sqlalchemy import select

from gleaner_engine.errors import InputError
from gleaner_store import collection, ledger
from gleaner_store.ledger import ClaimLost
from gleaner_store.store import Store
from gleaner_store.tables.jobs import JobRow
from gleaner_workers.batches import run_batch
from gleaner_workers.lease import Lease
from gleaner_workers.rounds import run_round, run_step

_RUN = {"batch": run_batch, "round": run_round, "step": run_step}

_log = logging.getLogger(__name__)


def run_job(store: Store, job_id: int, worker: str) -> None:
    with store.writing() as session:
        claim = ledger.claim(session, job_id, worker)
    if claim is None:
        return
    lease = Lease(store, claim)
    with lease.renewed(), suppress(ClaimLost):
        try:
            with store.blobs.held(collection.holder(claim.job_id, claim.attempt)):
                _RUN[claim.kind](lease)
        except ClaimLost:
            raise
        except InputError as error:
            with lease.writing() as (session, job):
                ledger.fail(session, job, str(error))
        except Exception as error:
            _log.exception("Job %d failed.", job_id)
            with lease.writing() as (session, job):
                reason = f"of {type(error).__name__}: {str(error)[:500]}"
                ledger.retry(session, job, reason, store.settings.max_attempts)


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
