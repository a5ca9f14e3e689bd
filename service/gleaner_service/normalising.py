"""Use cases: reading and setting how a project's text is normalised."""

from gleaner_engine.corpus.normalising import Normalising
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject
from gleaner_store import corpus


class SetNormalising(Normalising, InProject):
    pass


@operation("reader")
def read_normalising(call: Call, request: InProject) -> Normalising:
    return corpus.normalising_of(call.session, call.project.id)


@operation("editor", writes=True)
def set_normalising(call: Call, request: SetNormalising) -> Normalising:
    """Replace the setting: a field that is left out takes its default. Stored transcripts follow at once."""
    setting = Normalising(**request.model_dump(exclude={"project"}))
    corpus.set_normalising(call.session, call.project.id, setting)
    return setting
