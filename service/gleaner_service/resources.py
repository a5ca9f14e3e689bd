"""Use cases: listing and withdrawing a project's texts, lexicons and ARPA models."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_service.errors import NotFound
from gleaner_service.projects import find_project
from gleaner_service.views import Resource, Resources
from gleaner_store.tables.corpus import ResourceRow


def list_resources(session: Session, project: str) -> Resources:
    query = select(ResourceRow).filter_by(project_id=find_project(session, project).id)
    rows = session.scalars(query.order_by(ResourceRow.id))
    return Resources(items=[Resource.model_validate(row, from_attributes=True) for row in rows])


def withdraw_resource(session: Session, project: str, resource_id: int) -> None:
    """Later rounds do without it. Models that were made with it stay as they are."""
    row = session.get(ResourceRow, resource_id)
    if row is None or row.project_id != find_project(session, project).id:
        raise NotFound(f"The project has no text, lexicon or ARPA model with the id {resource_id}.")
    session.delete(row)
