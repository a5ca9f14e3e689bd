"""A project's overview, files, rounds and settings."""

from typing import Any

from fastapi import APIRouter, Response

from gleaner_engine.unit_search.plots import TITLES
from gleaner_service import (
    jobs,
    keys,
    normalising,
    overview,
    projects,
    resources,
    rounds,
    transcripts,
)
from gleaner_service.dashboard.fields import fields_of
from gleaner_service.dashboard.visits import Visit
from gleaner_service.dashboard.wording import PREVIEW
from gleaner_service.views import Job

router = APIRouter()

_MOST = 1000


@router.get("")
def show_overview(visit: Visit) -> Response:
    summary = visit.ask(overview.read_overview)
    awaited = summary.advice.job_id
    return visit.show(
        "overview.html",
        overview=summary,
        details=visit.ask(projects.read_project),
        awaited=visit.ask(jobs.read_job, id=awaited) if awaited else None,
        **_rounds(visit),
    )


@router.get("/files")
def show_files(visit: Visit) -> Response:
    return visit.show(
        "files.html",
        details=visit.ask(projects.read_project),
        batches=visit.ask(jobs.list_jobs, kind="batch", limit=10, **visit.given("cursor")),
        resources=visit.ask(resources.list_resources).items,
    )


@router.get("/files/{id}")
def show_batch(visit: Visit, id: int) -> Response:
    return visit.show("batch.html", job=visit.job(id, "batch"))


@router.get("/rounds")
def show_rounds(visit: Visit) -> Response:
    past = _rounds(visit)
    recipes, usual = visit.ask(rounds.list_recipes).items, past["usual"]
    chosen = usual.get("recipe") or next(recipe.name for recipe in recipes if recipe.default)
    last = usual.get("parameters", {})
    # What a project allows and how it spells hold for any recipe.
    shared = {name: last[name] for name in ("max_error", "phone_map") if name in last}
    forms = [(own, fields_of(own.parameters, last if own.name == chosen else shared)) for own in recipes]
    return visit.show(
        "rounds.html",
        forms=forms,
        chosen=chosen,
        details=visit.ask(projects.read_project),
        models=visit.models(),
        **past,
    )


@router.get("/rounds/{id}")
def show_round(visit: Visit, id: int) -> Response:
    job, past = visit.job(id, "round"), _rounds(visit)
    return visit.show(
        "round.html",
        job=job,
        again=_again(job, past["usual"].get("parameters", {}).get("max_error")),
        plots=TITLES,
        models=visit.models(),
        **past,
    )


@router.get("/settings")
def show_settings(visit: Visit) -> Response:
    setting, caller = visit.ask(normalising.read_normalising), visit.ask(keys.read_caller)
    every_key = visit.ask(keys.list_keys, limit=_MOST).items if caller.role == "admin" else []
    return visit.show(
        "settings.html",
        spelling=fields_of(setting.model_json_schema(), setting.model_dump(mode="json")),
        caller_key=caller,
        people=[key for key in every_key if visit.project in key.projects and not key.revoked_at],
    )


def _rounds(visit: Visit) -> dict[str, Any]:
    """People count rounds from 1, whatever their jobs' ids. One button repeats the last that succeeded."""
    past = visit.ask(jobs.list_jobs, kind="round", limit=_MOST).items
    last = next((job for job in past if job.state == "succeeded"), past[0] if past else None)
    promise = visit.ask_if_there(transcripts.read_promise)
    return {
        "rounds": past,
        "numbers": {job.id: number for number, job in enumerate(reversed(past), 1)},
        "usual": _again(last, promise.max_error if promise else None) if last else {},
    }


def _again(job: Job, max_error: float | None) -> dict[str, Any]:
    """The request that repeats a round, at the error that is allowed now. A preview becomes a whole round."""
    if "recipe" not in job.request:
        return {}
    parameters = job.request["parameters"] | ({"max_error": max_error} if max_error else {})
    if all(parameters.get(name) == value for name, value in PREVIEW.items()):
        parameters |= dict.fromkeys(PREVIEW)
    return {"recipe": job.request["recipe"], "parameters": parameters}
