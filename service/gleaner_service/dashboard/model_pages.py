"""A project's models, and the comparison of two."""

from fastapi import APIRouter, Response

from gleaner_service import examinations, jobs
from gleaner_service.dashboard.visits import PAGE_LINES, Visit

router = APIRouter()


@router.get("/models")
def show_models(visit: Visit) -> Response:
    return visit.show(
        "models.html",
        models=visit.models(),
        comparisons=visit.ask(jobs.list_jobs, kind="comparison", limit=5).items,
        borrowings=visit.ask(jobs.list_jobs, kind="borrowing", limit=1).items,
    )


@router.get("/models/comparisons/{id}")
def show_comparison(visit: Visit, id: int) -> Response:
    job, page = visit.job(id, "comparison"), None
    if job.state == "succeeded":
        page = visit.ask(examinations.read_comparison, id=id, limit=PAGE_LINES, **visit.given("cursor"))
    return visit.show(
        "comparison.html",
        job=job,
        page=page,
        versions={id: model.version for id, model in visit.models().items()},
    )
