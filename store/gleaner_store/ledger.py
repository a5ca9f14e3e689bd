"""The job ledger: every change of a job's state is made here, in the caller's transaction.

    waiting -> queued -> running -> succeeded | failed | cancelled

A round goes back to `waiting` while its steps run, and any job to `queued` if its attempt is lost.
Each change first locks the project's row, so that two steps that end together see each other's end.
"""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, insert, select, update
from sqlalchemy.orm import Session

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.blobs import Digest
from gleaner_engine.recipes.runner import Call, Done, Json, Stage
from gleaner_store.broker import CPU_QUEUE, GPU_QUEUE
from gleaner_store.chunks import chunks
from gleaner_store.store import outbox
from gleaner_store.tables.columns import MAX_ID, now
from gleaner_store.tables.jobs import JobKind, JobRow, JobState, WorkerRow
from gleaner_store.tables.projects import ProjectRow
from gleaner_store.tables.rounds import HypothesisRow, RoundRow

UNFINISHED: tuple[JobState, ...] = ("waiting", "queued", "running")
_LONGEST_BACK_OFF_SECONDS = 300
_FEWEST_QUEUED_STEPS = 4
_COMES_AFTER: dict[JobKind, tuple[JobKind, ...]] = {
    "round": ("batch", "borrowing"),
    "export": ("batch", "round"),
    "check": ("batch",),
    "comparison": ("batch",),
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Claim:
    """One worker's right to one attempt at a job."""

    job_id: int
    attempt: int
    project_id: int
    kind: JobKind
    request: Json
    parent_id: int | None = None


class ClaimLost(Exception):
    """The job was cancelled, or given to another worker."""


def lock_project(session: Session, project_id: int) -> None:
    session.execute(select(ProjectRow.id).where(ProjectRow.id == project_id).with_for_update(key_share=True))


def locked(session: Session, *where: ColumnElement[bool]) -> Sequence[JobRow]:
    """The jobs that meet the conditions even once their projects are locked."""
    projects = session.scalars(select(JobRow.project_id).where(*where).distinct().order_by(JobRow.project_id))
    for project_id in (project_ids := projects.all()):
        lock_project(session, project_id)
    jobs = select(JobRow).where(*where, JobRow.project_id.in_(project_ids)).order_by(JobRow.id)
    return session.scalars(jobs.execution_options(populate_existing=True)).all() if project_ids else []


def unfinished_jobs(session: Session, project_id: int) -> Sequence[JobRow]:
    """A project's jobs that are still to end, oldest first, without their steps."""
    return session.scalars(
        select(JobRow)
        .where(JobRow.project_id == project_id, JobRow.parent_id.is_(None), JobRow.state.in_(UNFINISHED))
        .order_by(JobRow.id)
    ).all()


def submit(session: Session, project_id: int, kind: JobKind, request: Json) -> JobRow:
    """Accept a job. It is queued as soon as its turn comes."""
    lock_project(session, project_id)
    job = JobRow(project_id=project_id, kind=kind, request=request, state="waiting")
    session.add(job)
    _queue_next(session, project_id)
    return job


def claim(session: Session, job_id: int, worker: str) -> Claim | None:
    """Take a queued job. Of all who hold a message for it, one gets it."""
    # Or a deletion could find a round unbegun, while the round reads what is being deleted.
    if project_id := session.scalar(select(JobRow.project_id).filter_by(id=job_id)):
        lock_project(session, project_id)
    job = session.scalar(
        update(JobRow)
        .where(JobRow.id == job_id, JobRow.state == "queued", JobRow.due_at.is_(None))
        .values(state="running", attempt=JobRow.attempt + 1, worker=worker)
        .returning(JobRow)
    )
    if job is None:
        return None
    job.started_at = job.started_at or now()
    return Claim(job.id, job.attempt, job.project_id, job.kind, job.request, job.parent_id)


def hold(session: Session, claim: Claim) -> JobRow:
    """The claimed job, locked. Whatever a worker writes, it writes after this, in the same transaction."""
    lock_project(session, claim.project_id)
    job = session.get(JobRow, claim.job_id, populate_existing=True)
    if job is None or job.state != "running" or job.attempt != claim.attempt:
        raise ClaimLost
    return job


def renew(session: Session, job: JobRow, progress: float) -> None:
    """Extend the lease, and note how far the job is."""
    job.heartbeats += 1
    _advance(job, progress)
    if job.parent_id is not None:
        _advance_round(session, session.get_one(JobRow, job.parent_id))


def finished_steps(session: Session, project_id: int, keys: Collection[Digest]) -> dict[Digest, Done]:
    """The results of these calls from any of the project's rounds, even those that failed later."""
    query = select(JobRow.key, JobRow.result).where(
        JobRow.project_id == project_id, JobRow.state == "succeeded"
    )
    return {
        str(key): from_json(Done, result)
        for some in chunks(keys)
        for key, result in session.execute(query.where(JobRow.key.in_(some)))
    }


def start_stage(session: Session, job: JobRow, stage: Stage, missing: Collection[Call]) -> None:
    """Add the calls that a round lacks. The round is queued again when the last of them succeeds."""
    job.state, job.failures = "waiting", 0
    job.stage, job.stage_to, job.steps_left = stage.label, stage.progress_to, len(missing)
    job.stages = [*(job.stages or []), {"label": stage.label, "started_at": now().isoformat()}]
    job.step_share = (stage.progress_to - stage.progress_from) / len(stage.calls)
    step = {"project_id": job.project_id, "parent_id": job.id, "kind": "step", "state": "waiting"}
    session.execute(
        insert(JobRow),
        [step | {"key": c.key, "request": to_json(Call, c), "is_for_gpu": c.is_for_gpu} for c in missing],
    )
    _advance_round(session, job)


def succeed(session: Session, job: JobRow, result: Json) -> None:
    job.result, job.progress, job.stage = result, 1.0, None
    _end(session, job, "succeeded")
    if job.parent_id is not None:
        parent = session.get_one(JobRow, job.parent_id)
        parent.steps_left -= 1
        _advance_round(session, parent)
        if not parent.steps_left:
            queue(session, parent)


def fail(session: Session, job: JobRow, error: str, result: Json | None = None) -> None:
    """End a job for good. A step takes its round with it."""
    _log.warning("The job failed: %s", error, extra=_about(job))
    job.error, job.result = error, result
    _end(session, job, "failed")
    if job.parent_id is not None:
        fail(session, session.get_one(JobRow, job.parent_id), error)


def cancel(session: Session, job: JobRow) -> None:
    """Workers learn of it at their next heartbeat. Steps that have finished stay, to be reused."""
    _end(session, job, "cancelled")


def restart(session: Session, job: JobRow) -> None:
    """Give a locked job that failed or was cancelled a new start, in its turn.

    A round freezes its corpus again, since mending that may be why it is retried, and reuses what it can.
    """
    session.execute(delete(HypothesisRow).where(HypothesisRow.round_id == job.id))
    session.execute(delete(RoundRow).where(RoundRow.id == job.id))
    job.state, job.failures, job.progress = "waiting", 0, 0.0
    job.error = job.result = job.stage = job.stages = job.due_at = job.started_at = job.finished_at = None
    _queue_next(session, job.project_id)


def replan(session: Session, step: JobRow) -> None:
    """Drop what is left of a stage that another release planned, and have its round replayed."""
    parent = session.get_one(JobRow, step.parent_id)
    _cancel_steps(session, parent)
    put_back(parent, wait_seconds=1)  # Old and new workers may be handing it to and fro.


def forget_steps(session: Session, project_id: int, *where: ColumnElement[bool]) -> int:
    """Their artifacts are free to be collected. No round of the project may be under way."""
    lock_project(session, project_id)
    steps = delete(JobRow).where(JobRow.project_id == project_id, JobRow.parent_id.is_not(None), *where)
    return session.connection().execute(steps).rowcount


def retry(session: Session, job: JobRow, reason: str, max_attempts: int) -> None:
    """Count a lost attempt, and try again after a wait that doubles each time."""
    _log.warning("An attempt was lost because %s", reason, extra=_about(job))
    job.failures += 1
    if job.failures >= max_attempts:
        fail(session, job, f"Gave up after {job.failures} attempts. The last ended because {reason}")
    else:
        put_back(job, wait_seconds=min(2 ** (job.failures - 1) - 1, _LONGEST_BACK_OFF_SECONDS))


def put_back(job: JobRow, wait_seconds: float = 0) -> None:
    """End an attempt at no cost. The sweeper sends the job again."""
    job.state, job.due_at = "queued", now() + timedelta(seconds=wait_seconds)


def queue(session: Session, job: JobRow) -> None:
    job.state, job.due_at = "queued", None
    is_for_gpu = job.is_for_gpu and has_gpu_worker(session)
    outbox(session).append((job.id, GPU_QUEUE if is_for_gpu else CPU_QUEUE))


def has_gpu_worker(session: Session) -> bool:
    return session.scalar(select(WorkerRow.name).where(WorkerRow.gpu.is_not(None)).limit(1)) is not None


def dismiss(session: Session, worker: str) -> Sequence[JobRow]:
    """Strike a worker off. Returns the jobs that it was running, locked."""
    jobs = locked(session, JobRow.state == "running", JobRow.worker == worker)
    session.execute(delete(WorkerRow).where(WorkerRow.name == worker))
    return jobs


def _about(job: JobRow) -> Json:
    return {"project_id": job.project_id, "job_id": job.id, "parent_id": job.parent_id, "kind": job.kind}


def _end(session: Session, job: JobRow, state: JobState) -> None:
    job.state, job.finished_at = state, now()
    if job.parent_id is None:
        _cancel_steps(session, job)
        _queue_next(session, job.project_id)


def _cancel_steps(session: Session, job: JobRow) -> None:
    session.execute(
        update(JobRow)
        .where(JobRow.parent_id == job.id, JobRow.state.in_(UNFINISHED))
        .values(state="cancelled", finished_at=now())
    )


def _queue_next(session: Session, project_id: int) -> None:
    """Batches take turns, since one may supersede another. So do rounds.

    A round waits for the batches before it, and an export for the batches and rounds before it.
    """
    jobs = unfinished_jobs(session, project_id)
    waiting = [job for job in jobs if job.state == "waiting" and job.started_at is None]
    # A job that is retried comes before later ones, but those that have begun are left to end.
    busy = {job.kind for job in jobs if job.state != "waiting" or job.started_at}
    first = {job.kind: job.id for job in reversed(jobs)}
    for job in waiting:
        if job.kind in ("batch", "round") and job.kind in busy:
            continue
        busy.add(job.kind)
        if all(job.id < first.get(kind, MAX_ID) for kind in _COMES_AFTER.get(job.kind, ())):
            queue(session, job)


def _advance_round(session: Session, job: JobRow) -> None:
    """Only a few of its steps are queued at a time, so that no other job waits behind thousands."""
    steps = select(JobRow).where(JobRow.parent_id == job.id)
    workers, queued = (
        session.scalar(select(func.count()).select_from(rows)) or 0
        for rows in (WorkerRow, steps.where(JobRow.state == "queued").subquery())
    )
    room = max(_FEWEST_QUEUED_STEPS, workers, queued) - queued
    for step in session.scalars(steps.where(JobRow.state == "waiting").order_by(JobRow.id).limit(room)).all():
        queue(session, step)
    under_way = session.scalar(
        select(func.sum(JobRow.progress)).where(JobRow.parent_id == job.id, JobRow.state == "running")
    )
    _advance(job, job.stage_to - job.step_share * (job.steps_left - (under_way or 0.0)))


def _advance(job: JobRow, progress: float) -> None:
    """Progress never goes back, even when a step starts again, and only success brings it to 1."""
    job.progress = max(job.progress, min(progress, 0.99))
