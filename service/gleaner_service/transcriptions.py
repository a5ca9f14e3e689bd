"""Use cases: transcribing new audio with any of a project's models, without adding it to the project."""

from sqlalchemy import select

from gleaner_engine.artifacts import to_json
from gleaner_service.cursors import page_by_id
from gleaner_service.errors import Conflict, NotFound
from gleaner_service.jobs import find_job, job_view
from gleaner_service.operations import Call, operation
from gleaner_service.requests import Id, JobId, Page, WithFiles
from gleaner_service.resumable import taken_files
from gleaner_service.uploads import batch_limit, stored
from gleaner_service.views import Accepted, TranscribedLine, TranscribedLines
from gleaner_store import ledger
from gleaner_store.models import latest_promotion
from gleaner_store.requests import TranscriptionRequest
from gleaner_store.tables.models import ModelRow
from gleaner_store.tables.transcriptions import TranscribedLineRow


class Transcribe(WithFiles):
    model_id: Id | None = None
    """By default, the current model."""


class ListTranscribedLines(Page, JobId):
    pass


@operation("editor", creates=True, limit=batch_limit)
def transcribe(call: Call, request: Transcribe) -> Accepted:
    """Audio, or archives of it. The audio is erased once the job has succeeded."""
    with taken_files(call, request, batch_limit) as uploads:
        files = call.cleanup.enter_context(stored(call.store, uploads))
    if request.model_id:
        model_id = call.find(ModelRow, request.model_id, "model").id
    elif promotion := latest_promotion(call.session, call.project.id):
        model_id = promotion.model_id
    else:
        raise Conflict("The project has no model yet. Start a round, or upload a model.")
    asked = to_json(TranscriptionRequest, TranscriptionRequest(model_id, files))
    return Accepted(job=job_view(call, ledger.submit(call.session, call.project.id, "transcription", asked)))


@operation("reader")
def list_transcribed_lines(call: Call, request: ListTranscribedLines) -> TranscribedLines:
    """The lines of a transcription job that has succeeded, by file and time."""
    job = find_job(call, request)
    if job.kind != "transcription":
        raise NotFound(f"Job {job.id} is not a transcription, so it has no lines.")
    if job.state != "succeeded":
        raise Conflict(f"Job {job.id} has no lines until it has succeeded.")
    query = select(TranscribedLineRow.line).filter_by(job_id=job.id)
    rows, cursor = page_by_id(call.session, query, TranscribedLineRow.number, request)
    return TranscribedLines(items=[TranscribedLine(**line) for (line,) in rows], next_cursor=cursor)
