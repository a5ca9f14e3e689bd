"""Use cases: starting a round, and the recipes that one can follow."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import select

from gleaner_engine.artifacts import to_json
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.presets import PRESETS
from gleaner_engine.recipes.parameters import DEFAULT_RECIPE, RECIPES, parse_parameters
from gleaner_engine.recipes.source_parameters import CROSS_LANGUAGE, MOST_SOURCES, NO_SOURCE, Source
from gleaner_service.access import require
from gleaner_service.jobs import job_view
from gleaner_service.operations import Call, operation
from gleaner_service.requests import Id, InProject, Request
from gleaner_service.views import Accepted, Recipe, Recipes
from gleaner_store import ledger
from gleaner_store.corpus import require_seed_or_model
from gleaner_store.requests import RoundRequest
from gleaner_store.rounds import allowed_error
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.models import ModelRow


class StartRound(InProject):
    recipe: str | None = Field(default=None, examples=["hmm"])
    """By default, the recipe that the list of recipes marks so."""
    parameters: dict[str, Any] | None = Field(default=None, examples=[{"rounds": 1}])
    batches: list[Id] | None = Field(default=None, min_length=1, max_length=1000)
    """The pool batches to use, by job id. By default, all."""


@operation("editor", creates=True)
def start_round(call: Call, request: StartRound) -> Accepted:
    """Self-train from the current model, or from a new seed model. It waits for earlier jobs."""
    recipe = DEFAULT_RECIPE if request.recipe is None else request.recipe
    usual = {"max_error": own} if (own := allowed_error(call.session, call.project.id)) else {}
    parameters = parse_parameters(recipe, usual | (request.parameters or {})).model_dump(mode="json")
    encoder = parameters.get("encoder") or "default"
    if re.sub(r"@[0-9]+\Z", "", encoder.strip().lower()) not in PRESETS:
        require(call.caller, "admin", f"Naming an encoder other than {' or '.join(PRESETS)}")
    session, project_id = call.session, call.project.id
    chosen = None if request.batches is None else tuple(sorted(set(request.batches)))
    for batch_id in chosen or ():
        batch = session.get(JobRow, batch_id)
        # What is not transcribed in a seed or dev batch is pool too.
        in_pool = select(UtteranceRow.id).filter_by(batch_id=batch_id, role="pool").limit(1)
        is_pool = batch is not None and (batch.request.get("role") == "pool" or session.scalar(in_pool))
        if not (batch and is_pool and batch.project_id == project_id):
            raise InputError(
                f"Job {batch_id} is not a pool batch of this project. Its jobs list those that are."
            )
    sources = _sources(call, parameters.get("sources") or (), recipe)
    if not any(job.kind in ("batch", "borrowing") for job in ledger.unfinished_jobs(session, project_id)):
        require_seed_or_model(session, project_id)
    asked = to_json(RoundRequest, RoundRequest(recipe, parameters, chosen, sources))
    return Accepted(job=job_view(call, ledger.submit(session, project_id, "round", asked)))


def _sources(call: Call, ids: Sequence[int], recipe: str) -> tuple[Source, ...]:
    """By default, cross-language takes every model that the project didn't train itself."""
    models = call.session.scalars(
        select(ModelRow).filter_by(project_id=call.project.id).order_by(ModelRow.id)
    )
    usable = {model.id: model for model in models if not model.is_withheld}
    if missing := [own for own in ids if own not in usable]:
        raise InputError(
            f"Model {missing[0]} is not this project's, or is withheld. Upload each source here first."
        )
    if recipe == CROSS_LANGUAGE and not ids:
        ids = [model.id for model in usable.values() if model.round_id is None][-MOST_SOURCES:]
        if not ids:
            raise InputError(f"{NO_SOURCE} Upload each as a model of this project.")
    return tuple(Source(f"v{usable[own].version}", usable[own].digest) for own in sorted(set(ids)))


@operation("any")
def list_recipes(call: Call, request: Request) -> Recipes:
    return Recipes(
        items=[
            Recipe(name=name, default=name == DEFAULT_RECIPE, parameters=schema.model_json_schema())
            for name, schema in RECIPES.items()
        ]
    )
