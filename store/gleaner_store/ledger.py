"""The job ledger: every change of a job's state is made here, in the caller's transaction.

    waiting -> queued -> running -> succeeded | failed | cancelled

A round goes back to `waiting` while its steps run, and any job to `queued` if its attempt is lost.
Each change first locks the project's row, so that two steps that end together see each other's end.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.blobs import Digest
from gleaner_engine.recipes.runner import Call, Done, Json, Stage
from gleaner_store.chunks import chunks
from gleaner_store.store import outbox
from gleaner_store.tables.columns import now
from gleaner_store.tables.jobs import JobKind, JobRow, JobState
from gleaner_store.tables.projects import ProjectRow

UNFINISHED: tuple[JobState, ...] = ("waiting", "queued", "running")
_LONGEST_BACK_OFF_SECONDS = 300


@dataclass(frozen=True)
class Claim:
    """One worker's right to one attempt at a job."""

    job_id: int
    attempt: int
    project_id: int
    kind: JobKind
    request: Json


class ClaimLost(Exception):
    """The job was cancelled, or given to another worker."""


def lock_project(session: Session, project_id: int) -> None:
    session.execute(select(ProjectRow.id).where(ProjectRow.id == project_id).with_for_update(key_share=True))


def lock_job(session: Session, job: JobRow) -> JobRow:
    """The job as it is now, which nobody else can change until the transaction ends."""
    lock_project(session, job.project_id)
    session.refresh(job)
    return job


def unfinished_jobs(session: Session, project_id: int) -> Sequence[JobRow]:
    """A project's batches and rounds that are still to end, oldest first."""
    return session.scalars(
        select(JobRow)
        .where(JobRow.project_id == project_id, JobRow.parent_id.is_(None), JobRow.state.in_(UNFINISHED))
        .order_by(JobRow.id)
    ).all()


def submit(session: Session, project_id: int, kind: JobKind, request: Json) -> JobRow:
    """Accept a batch or a round. It is queued as soon as its turn comes."""
    lock_project(session, project_id)
    job = JobRow(project_id=project_id, kind=kind, request=request, state="waiting")
    session.add(job)
    _queue_next(session, project_id)
    return job


def claim(session: Session, job_id: int, worker: str) -> Claim | None:
    """Take a queued job. Of all who hold a message for it, one gets it."""
    job = session.scalar(
        update(JobRow)
        .where(JobRow.id == job_id, JobRow.state == "queued", JobRow.due_at.is_(None))
        .values(state="running", attempt=JobRow.attempt + 1, worker=worker)
        .returning(JobRow)
    )
    if job is None:
        return None
    job.started_at = job.started_at or now()
    return Claim(job.id, job.attempt, job.project_id, job.kind, job.request)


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
    """Queue the calls that a round lacks. The round is queued again when the last of them succeeds."""
    job.state, job.failures = "waiting", 0
    job.stage, job.stage_to, job.steps_left = stage.label, stage.progress_to, len(missing)
    job.step_share = (stage.progress_to - stage.progress_from) / len(stage.calls)
    steps = [
        JobRow(
            project_id=job.project_id,
            parent_id=job.id,
            kind="step",
            key=call.key,
            request=to_json(Call, call),
            state="queued",
        )
        for call in missing
    ]
    session.add_all(steps)
    session.flush()
    outbox(session).extend(step.id for step in steps)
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
    job.error, job.result = error, result
    _end(session, job, "failed")
    if job.parent_id is not None:
        fail(session, session.get_one(JobRow, job.parent_id), error)


def cancel(session: Session, job: JobRow) -> None:
    """Workers learn of it at their next heartbeat. Steps that have finished stay, to be reused."""
    _end(session, job, "cancelled")


def retry(session: Session, job: JobRow, reason: str, max_attempts: int) -> None:
    """Count a lost attempt, and try again after a wait that doubles each time."""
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
    outbox(session).append(job.id)


def held_by(session: Session, worker: str) -> list[JobRow]:
    """The jobs that a worker is running, locked."""
    jobs = session.scalars(select(JobRow).where(JobRow.state == "running", JobRow.worker == worker)).all()
    return [job for job in jobs if lock_job(session, job).state == "running" and job.worker == worker]


def _end(session: Session, job: JobRow, state: JobState) -> None:
    job.state, job.finished_at = state, now()
    if job.parent_id is None:
        session.execute(
            update(JobRow)
            .where(JobRow.parent_id == job.id, JobRow.state.in_(UNFINISHED))
            .values(state="cancelled", finished_at=now())
        )
        _queue_next(session, job.project_id)


def _queue_next(session: Session, project_id: int) -> None:
    """A round waits for every job before it. A batch waits for earlier batches, which it may supersede."""
    jobs = unfinished_jobs(session, project_id)
    first_batch = [job for job in jobs if job.kind == "batch"][:1]
    for job in (*jobs[:1], *first_batch):
        if job.state == "waiting" and job.started_at is None:
            queue(session, job)


def _advance_round(session: Session, job: JobRow) -> None:
    under_way = session.scalar(
        select(func.sum(JobRow.progress)).where(JobRow.parent_id == job.id, JobRow.state == "running")
    )
    _advance(job, job.stage_to - job.step_share * (job.steps_left - (under_way or 0.0)))


def _advance(job: JobRow, progress: float) -> None:
    """Progress never goes back, even when a step starts again, and only success brings it to 1."""
    job.progress = max(job.progress, min(progress, 0.99))
