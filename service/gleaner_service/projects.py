"""Use cases: making, listing and reading projects."""

import re
import unicodedata

from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from gleaner_engine.errors import InputError
from gleaner_service.errors import Conflict, NotFound
from gleaner_service.views import Amount, Project, ProjectDetails, Projects
from gleaner_store.models import latest_promotion
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.projects import ProjectRow

NAME_RULE = (
    "A project's name has 1 to 64 letters or digits of any script, spaces, '.', '_' or '-'. "
    "It starts with a letter or a digit and doesn't end with a space."
)


def create_project(session: Session, name: str) -> ProjectDetails:
    name = unicodedata.normalize("NFC", name)
    without_marks = "".join(letter for letter in name if not unicodedata.category(letter).startswith("M"))
    if len(name) > 64 or not re.fullmatch(r"[^\W_][\w .-]*(?<! )", without_marks):
        raise InputError(NAME_RULE)
    session.add(ProjectRow(name=name))
    try:
        session.flush()
    except IntegrityError as error:
        raise Conflict(f"There is already a project named {name!r}.") from error
    return read_project(session, name)


def find_project(session: Session, name: str) -> ProjectRow:
    project = session.scalar(select(ProjectRow).where(ProjectRow.name == unicodedata.normalize("NFC", name)))
    if project is None:
        raise NotFound(f"There is no project named {name!r}.")
    return project


def list_projects(session: Session) -> Projects:
    rows = session.scalars(select(ProjectRow).order_by(ProjectRow.name))
    return Projects(items=[Project(name=row.name, created_at=row.created_at) for row in rows])


def read_project(session: Session, name: str) -> ProjectDetails:
    project = find_project(session, name)
    totals = (
        select(UtteranceRow.role, func.count(), func.sum(UtteranceRow.end_ms - UtteranceRow.start_ms))
        .where(UtteranceRow.project_id == project.id)
        .group_by(UtteranceRow.role)
    )
    amounts = {
        role: Amount(utterances=count, seconds=ms / 1000) for role, count, ms in session.execute(totals)
    }
    promotion = latest_promotion(session, project.id)
    return ProjectDetails(
        name=project.name,
        created_at=project.created_at,
        seed=amounts.get("seed", Amount()),
        dev=amounts.get("dev", Amount()),
        pool=amounts.get("pool", Amount()),
        current_model_id=promotion.model_id if promotion else None,
    )
