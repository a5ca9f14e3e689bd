"""Use cases: submitting batches and rounds, and following or cancelling their jobs."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from gleaner_engine.artifacts import to_json
from gleaner_engine.corpus.batch import Role
from gleaner_engine.errors import InputError
from gleaner_engine.recipes.parameters import DEFAULT_RECIPE, RECIPES, parse_parameters
from gleaner_service.cursors import read_cursor, write_cursor
from gleaner_service.errors import Conflict, NotFound
from gleaner_service.projects import find_project
from gleaner_service.views import Job, Jobs, Recipe, Recipes
from gleaner_store import ledger
from gleaner_store.corpus import require_seed_or_model
from gleaner_store.requests import BatchRequest, RoundRequest, StoredFile
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.projects import ProjectRow


def submit_batch(session: Session, project: str, role: Role, files: tuple[StoredFile, ...]) -> Job:
    request = to_json(BatchRequest, BatchRequest(role, files))
    return _view(session, ledger.submit(session, find_project(session, project).id, "batch", request))


def submit_round(
    session: Session,
    project: str,
    recipe: str | None,
    parameters: Mapping[str, Any],
    batches: Collection[int] | None = None,
) -> Job:
    project_id = find_project(session, project).id
    recipe = DEFAULT_RECIPE if recipe is None else recipe
    chosen = None if batches is None else tuple(sorted(set(batches)))
    request = RoundRequest(recipe, parse_parameters(recipe, parameters).model_dump(mode="json"), chosen)
    for batch_id in chosen or ():
        batch = session.get(JobRow, batch_id)
        if not (batch and batch.project_id == project_id and batch.request.get("role") == "pool"):
            raise InputError(
                f"Job {batch_id} is not a pool batch of this project. Its jobs list those that are."
            )
    if not any(job.kind == "batch" for job in ledger.unfinished_jobs(session, project_id)):
        require_seed_or_model(session, project_id)
    return _view(session, ledger.submit(session, project_id, "round", to_json(RoundRequest, request)))


def list_recipes() -> Recipes:
    return Recipes(
        items=[
            Recipe(name=name, default=name == DEFAULT_RECIPE, parameters=schema.model_json_schema())
            for name, schema in RECIPES.items()
        ]
    )


def read_job(session: Session, job_id: int) -> Job:
    return _view(session, _find_job(session, job_id))


def list_jobs(session: Session, project: str, cursor: str | None, limit: int) -> Jobs:
    """Newest first."""
    query = select(JobRow).filter_by(project_id=find_project(session, project).id, parent_id=None)
    if cursor:
        query = query.where(JobRow.id < read_cursor(cursor, 1)[0])
    rows = session.scalars(
        query.options(undefer(JobRow.result)).order_by(JobRow.id.desc()).limit(limit + 1)
    ).all()
    return Jobs(
        items=[_view(session, row) for row in rows[:limit]],
        next_cursor=write_cursor(rows[limit - 1].id) if len(rows) > limit else None,
    )


def cancel_job(session: Session, job_id: int) -> Job:
    job = ledger.lock_job(session, _find_job(session, job_id))
    if job.state in ledger.UNFINISHED:
        ledger.cancel(session, job)
    elif job.state != "cancelled":
        raise Conflict(f"Job {job_id} has already {job.state}, so it can't be cancelled.")
    return _view(session, job)


def _find_job(session: Session, job_id: int) -> JobRow:
    job = session.get(JobRow, job_id)
    if job is None or job.kind == "step":
        raise NotFound(f"There is no job {job_id}.")
    return job


def _view(session: Session, job: JobRow) -> Job:
    assert job.kind != "step"
    state, stage = job.state, job.stage
    if state == "waiting" and job.started_at is None:
        stage = "Waiting for the project's earlier jobs"
    if state == "waiting" or state == "queued":
        # To its user, a job runs from its first claim to its end, through every wait and retry.
        state = "running" if job.started_at else "queued"
    return Job(
        id=job.id,
        project=session.get_one(ProjectRow, job.project_id).name,
        kind=job.kind,
        state=state,
        progress=job.progress,
        stage=stage,
        result=job.result,
        error=job.error,
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
    )
