"""Use cases: making, listing and reading projects and their speakers."""

import re
import unicodedata
from collections.abc import Iterable

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from gleaner_engine.errors import InputError
from gleaner_service.cursors import page_by_name
from gleaner_service.errors import AlreadyExists, NotFound
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, Limit, Page, Request, Text
from gleaner_service.views import Amount, Project, ProjectDetails, Projects, Speaker, Speakers
from gleaner_store.models import latest_promotion
from gleaner_store.tables.listing import TotalRow
from gleaner_store.tables.projects import ProjectRow

NAME_RULE = (
    "A project's name has 1 to 64 letters or digits of any script, spaces, '.', '_' or '-'. "
    "It starts with a letter or a digit and doesn't end with a space."
)


class CreateProject(Request):
    name: str = Field(max_length=256, description=NAME_RULE, examples=["mboshi"])


class ListProjects(Page):
    limit: Limit = 1000


class ListSpeakers(Page, InProject):
    pass


class OneSpeaker(InProject):
    speaker: Text


@operation("admin", creates=True)
def create_project(call: Call, request: CreateProject) -> ProjectDetails:
    name = unicodedata.normalize("NFC", request.name)
    without_marks = "".join(letter for letter in name if not unicodedata.category(letter).startswith("M"))
    if len(name) > 64 or not re.fullmatch(r"[^\W_][\w .-]*(?<! )", without_marks):
        raise InputError(NAME_RULE)
    project = ProjectRow(name=name)
    call.session.add(project)
    try:
        call.session.flush()
    except IntegrityError as error:
        raise AlreadyExists(f"There is already a project named {name!r}.") from error
    call.project_id = project.id
    return _details(call)


@operation("any")
def list_projects(call: Call, request: ListProjects) -> Projects:
    """Those that the key has access to, by name."""
    query = select(ProjectRow.name, ProjectRow.created_at)
    if not call.caller.is_admin:
        query = query.where(ProjectRow.id.in_(call.caller.project_ids))
    rows, cursor = page_by_name(call.session, query, ProjectRow.name, request)
    return Projects(items=[Project(name=name, created_at=at) for name, at in rows], next_cursor=cursor)


@operation("reader")
def read_project(call: Call, request: InProject) -> ProjectDetails:
    return _details(call)


@operation("reader")
def list_speakers(call: Call, request: ListSpeakers) -> Speakers:
    """By name."""
    totals = select(TotalRow).filter_by(project_id=call.project_id)
    named = totals.with_only_columns(TotalRow.speaker).where(TotalRow.speaker.is_not(None)).distinct()
    rows, cursor = page_by_name(call.session, named, TotalRow.speaker, request)
    found: dict[str, list[TotalRow]] = {name: [] for (name,) in rows}
    for total in call.session.scalars(totals.where(TotalRow.speaker.in_(found))):
        found[str(total.speaker)].append(total)
    return Speakers(
        items=[Speaker(name=name, **_amounts(own)) for name, own in found.items()], next_cursor=cursor
    )


@operation("reader")
def read_speaker(call: Call, request: OneSpeaker) -> Speaker:
    query = select(TotalRow).filter_by(project_id=call.project_id, speaker=request.speaker)
    totals = call.session.scalars(query).all()
    if not totals:
        raise NotFound(f"Project {call.project.name!r} has no speaker named {request.speaker!r}.")
    return Speaker(name=request.speaker, **_amounts(totals))


def _details(call: Call) -> ProjectDetails:
    totals = call.session.scalars(select(TotalRow).filter_by(project_id=call.project.id, speaker=None))
    promotion = latest_promotion(call.session, call.project.id)
    return ProjectDetails(
        name=call.project.name,
        created_at=call.project.created_at,
        current_model_id=promotion.model_id if promotion else None,
        **_amounts(totals),
    )


def _amounts(totals: Iterable[TotalRow]) -> dict[str, Amount]:
    amounts = {row.role: Amount(utterances=row.utterances, seconds=row.duration_ms / 1000) for row in totals}
    return {role: amounts.get(role, Amount()) for role in ("seed", "dev", "pool")}
