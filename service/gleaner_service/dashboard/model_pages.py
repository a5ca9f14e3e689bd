"""A project's models, and the comparison of two."""

from fastapi import APIRouter, Response

from gleaner_service import examinations, jobs, models
from gleaner_service.dashboard.project_pages import job_of
from gleaner_service.dashboard.visits import Visit

router = APIRouter()

_LINES = 20


@router.get("/models")
def show_models(visit: Visit) -> Response:
    return visit.show(
        "models.html",
        models={model.id: model for model in visit.ask(models.list_models).items},
        comparisons=visit.ask(jobs.list_jobs, kind="comparison", limit=5).items,
        borrowings=visit.ask(jobs.list_jobs, kind="borrowing", limit=1).items,
    )


@router.get("/models/comparisons/{id}")
def show_comparison(visit: Visit, id: int) -> Response:
    job, page = job_of(visit, id, "comparison"), None
    if job.state == "succeeded":
        page = visit.ask(examinations.read_comparison, id=id, limit=_LINES, **visit.given("cursor"))
    return visit.show(
        "comparison.html",
        job=job,
        page=page,
        page_size=_LINES,
        versions={model.id: model.version for model in visit.ask(models.list_models).items},
    )
