"""Use cases: listing and withdrawing a project's texts, lexicons and ARPA models."""

from sqlalchemy import select

from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, OneOf
from gleaner_service.views import Empty, Resource, Resources
from gleaner_store import collection
from gleaner_store.tables.corpus import ResourceRow

_NOUN = "text, lexicon or ARPA model with the id"


@operation("reader")
def list_resources(call: Call, request: InProject) -> Resources:
    """The texts, lexicons and ARPA models that the next round will use."""
    rows = call.session.scalars(
        select(ResourceRow).filter_by(project_id=call.project_id).order_by(ResourceRow.id)
    )
    return Resources(items=[Resource.model_validate(row, from_attributes=True) for row in rows])


@operation("reader")
def read_resource(call: Call, request: OneOf) -> Resource:
    return Resource.model_validate(call.find(ResourceRow, request.id, _NOUN), from_attributes=True)


@operation("editor", writes=True)
def withdraw_resource(call: Call, request: OneOf) -> Empty:
    """Later rounds do without it. Models that were made with it stay as they are."""
    call.session.delete(call.find(ResourceRow, request.id, _NOUN))
    collection.request(call.session)
    return Empty()
