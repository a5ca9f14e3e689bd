"""Use cases: following, cancelling and retrying jobs."""

import asyncio
import time
from collections.abc import AsyncIterator

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import undefer

from gleaner_service.access import Caller, find_caller
from gleaner_service.cursors import page_by_id
from gleaner_service.errors import Conflict, NotFound
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, JobId, Limit, Page
from gleaner_service.views import Job, JobKind, Jobs, JobState
from gleaner_store import ledger
from gleaner_store.store import Store
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.models import ModelRow
from gleaner_store.tables.projects import KeyRow

_QUICKEST_LOOK_SECONDS, _SLOWEST_LOOK_SECONDS = 0.02, 0.5
_WHOLE = undefer(JobRow.request), undefer(JobRow.result)
_PRIVATE = ("files", "path", "name")
"""Of a job's request: there may be 100,000 files, and only editors may see the server's paths."""


class ListJobs(Page, InProject):
    limit: Limit = 100
    kind: JobKind | None = None
    state: JobState | None = None


@operation("reader")
def list_jobs(call: Call, request: ListJobs) -> Jobs:
    """Newest first."""
    query = select(JobRow).filter_by(project_id=call.project_id, parent_id=None).options(*_WHOLE)
    if request.kind:
        query = query.filter_by(kind=request.kind)
    if request.state:
        query = query.where(_is_seen_as(request.state))
    rows, cursor = page_by_id(call.session, query, JobRow.id, request, newest_first=True)
    return Jobs(items=[job_view(call, row) for (row,) in rows], next_cursor=cursor)


@operation("reader")
def read_job(call: Call, request: JobId) -> Job:
    return job_view(call, find_job(call, request))


@operation("editor", writes=True)
def cancel_job(call: Call, request: JobId) -> Job:
    """Its running steps stop within seconds. The next round reuses those that had finished."""
    job = find_job(call, request)
    if job.state in ledger.UNFINISHED:
        ledger.cancel(call.session, job)
    elif job.state != "cancelled":
        raise Conflict(f"Job {job.id} has already {job.state}, so it can't be cancelled.")
    return job_view(call, job)


@operation("editor", writes=True)
def retry_job(call: Call, request: JobId) -> Job:
    """Start a failed or cancelled job again, under the same id. A round reuses its finished steps."""
    job = find_job(call, request)
    if job.state not in ("failed", "cancelled"):
        raise Conflict(f"Job {job.id} has neither failed nor been cancelled, so it can't be retried.")
    if job.request.get("files") == [] and not job.request.get("path"):
        raise Conflict(f"The files of job {job.id} were erased when audio was deleted. Send them again.")
    usable = select(ModelRow.digest).filter_by(project_id=job.project_id, is_withheld=False)
    if {own["model"] for own in job.request.get("sources", ())} - set(call.session.scalars(usable)):
        raise Conflict(f"A source model of round {job.id} has been deleted or withheld. Start a new round.")
    ledger.restart(call.session, job)
    return job_view(call, job)


async def job_changes(store: Store, caller: Caller, request: JobId) -> AsyncIterator[Job]:
    """The job as it is, then whenever it changes, until it ends or the key is revoked."""

    def look() -> Job:
        return read_job(store, find_caller(store, KeyRow.id == caller.key_id), request)

    last, began = None, time.monotonic()
    while True:
        job = await asyncio.to_thread(look)
        if job != last:
            yield (last := job)
        if job.finished_at:
            return
        # A job's end is told at most a fifth late.
        pause = max((time.monotonic() - began) / 5, _QUICKEST_LOOK_SECONDS)
        await asyncio.sleep(min(pause, _SLOWEST_LOOK_SECONDS))


def find_job(call: Call, request: JobId) -> JobRow:
    job = call.session.get(JobRow, request.id, options=_WHOLE)
    if job is None:
        raise NotFound(f"There is no job {request.id}.")
    return job


def job_view(call: Call, job: JobRow) -> Job:
    assert job.kind != "step"
    state, stage = job.state, job.stage
    if state == "waiting" and job.started_at is None:
        stage = "Waiting for the project's earlier jobs"
    if state == "waiting" or state == "queued":
        # To its user, a job runs from its first claim to its end, through every wait and retry.
        state = "running" if job.started_at else "queued"
    return Job(
        id=job.id,
        project=call.project.name,
        kind=job.kind,
        request={name: value for name, value in job.request.items() if name not in _PRIVATE},
        state=state,
        progress=job.progress,
        stage=stage,
        stages=job.stages or [],
        result=job.result,
        error=job.error,
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
    )


def _is_seen_as(state: JobState) -> ColumnElement[bool]:
    if state not in ("queued", "running"):
        return JobRow.state == state
    has_begun = JobRow.started_at.is_not(None)
    return JobRow.state.in_(ledger.UNFINISHED) & (has_begun if state == "running" else ~has_begun)
