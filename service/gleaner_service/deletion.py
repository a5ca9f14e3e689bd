"""Use cases: deleting projects, recordings, speakers, jobs and models for good."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
from sqlalchemy import Select, delete, func, select, union, update

from gleaner_engine.blobs import read_blob
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.fingerprints import fingerprints
from gleaner_engine.model_file import read_model_file
from gleaner_service.errors import Conflict, NotFound
from gleaner_service.jobs import find_job
from gleaner_service.models import model_views
from gleaner_service.operations import Call, operation
from gleaner_service.projects import OneSpeaker
from gleaner_service.requests import InProject, JobId, OneOf
from gleaner_service.resumable import discard
from gleaner_service.views import Deletion, Empty
from gleaner_store import collection, ledger
from gleaner_store.cascade import delete_with_dependents
from gleaner_store.chunks import chunks
from gleaner_store.erasure import (
    Erased,
    delete_jobs,
    empty_sqlite_log,
    erase_recordings,
    forget_features,
    forget_rounds_work,
    forget_search_queries,
)
from gleaner_store.feature_eraser import FeatureEraser
from gleaner_store.store import Store
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, UtteranceRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.models import ModelRow, ParentRow, PromotionRow
from gleaner_store.tables.projects import ProjectRow
from gleaner_store.tables.transcriptions import TranscribedLineRow
from gleaner_store.tables.uploads import UploadRow
from gleaner_store.totals import recount

_MOST_TO_WAIT_FOR = 50_000
"""Recordings on the server. A collection looks at every stored file, which then outlasts a request."""

_log = logging.getLogger(__name__)


class DeleteSpeaker(OneSpeaker):
    shared: bool = False
    """Also delete the recordings in which others speak too. Without it, any such recording is a conflict."""


@operation("editor", writes=True)
def delete_recording(call: Call, request: OneOf) -> Deletion:
    """Erase its audio, features and transcripts and the project's exports, and withhold its models."""
    return _view(call, _erase(call, [call.find(RecordingRow, request.id, "recording").id]))


@operation("editor", writes=True)
def delete_speaker(call: Call, request: DeleteSpeaker) -> Deletion:
    """Delete every recording in which the speaker is heard."""
    session = call.session
    theirs = select(UtteranceRow.recording_id).filter_by(project_id=call.project_id, speaker=request.speaker)
    jobs = select(JobRow.id).filter_by(project_id=call.project_id, parent_id=None)
    lines = (
        delete(TranscribedLineRow)
        .filter_by(speaker=request.speaker)
        .where(TranscribedLineRow.job_id.in_(jobs))
    )
    had_lines = session.connection().execute(lines).rowcount
    recording_ids = session.scalars(theirs.distinct()).all()
    if not (recording_ids or had_lines):
        raise NotFound(f"Project {call.project.name!r} has no speaker named {request.speaker!r}.")
    others = select(UtteranceRow.recording_id).where(
        UtteranceRow.recording_id.in_(theirs.correlate(None)),
        UtteranceRow.speaker != request.speaker,
        UtteranceRow.role.is_not(None),
    )
    if not request.shared and (names := _names(call, others)):
        raise Conflict(
            f"Others speak in some of this speaker's recordings: {names}. A recording is deleted whole, "
            "so nothing was deleted. To delete those too, ask again with shared=true."
        )
    return _view(call, _erase(call, recording_ids))


@operation("editor", writes=True)
def delete_job(call: Call, request: JobId) -> Deletion:
    """Delete an ended job with what it made: a batch's recordings and texts, or a round's transcripts."""
    session, job = call.session, find_job(call, request)
    if job.state in ledger.UNFINISHED:
        raise Conflict(f"Job {job.id} has not ended. Cancel it first.")
    if models := session.scalars(select(ModelRow.id).filter_by(round_id=job.id)).all():
        raise Conflict(f"Round {job.id} trained models {', '.join(map(str, models))}. Delete those first.")
    brought = select(RecordingRow.id).filter_by(batch_id=job.id)
    changed = union(
        *(select(own.recording_id).filter_by(batch_id=job.id) for own in (UtteranceRow, HumanTranscriptRow))
    )
    if names := _names(
        call, select(RecordingRow.id).where(RecordingRow.id.in_(changed), RecordingRow.batch_id != job.id)
    ):
        raise Conflict(
            f"Batch {job.id} changed recordings that other batches brought: {names}. "
            "Delete those first, or upload a revision of them in its place."
        )
    if job.kind == "round" and any(
        own.kind == "round" for own in ledger.unfinished_jobs(session, job.project_id)
    ):
        raise Conflict(
            "A round that may be reusing this one's steps is under way. Ask again when it has ended."
        )
    erased = _erase(call, session.scalars(brought).all())
    session.execute(update(PromotionRow).filter_by(round_id=job.id).values(round_id=None))
    erased.exports += job.kind == "export"
    kind = job.kind
    delete_jobs(session, JobRow.id == job.id)
    if kind == "round":
        recount(session, call.project.id)
    elif kind == "batch":
        forget_search_queries(session, call.project.id)
    return _view(call, erased)


@operation("editor", writes=True)
def delete_model(call: Call, request: OneOf) -> Empty:
    """Erase its file. If it was current, the model that was current before it is again."""
    session, model = call.session, call.find(ModelRow, request.id, "model")
    for job in ledger.unfinished_jobs(session, model.project_id):
        if job.kind == "round" or job.request.get("model_id") == model.id:
            raise Conflict(f"Job {job.id} may be using the model. Wait for it, or cancel it.")
    forget_rounds_work(session, model.project_id)
    # Its children still descend from its parents, which a later deletion of audio must know.
    siblings = select(ModelRow.id).filter_by(project_id=model.project_id)
    children = (
        select(ParentRow.model_id).filter_by(parent=model.digest).where(ParentRow.model_id.in_(siblings))
    )
    for child in session.scalars(children).all():
        for parent in session.scalars(select(ParentRow.parent).filter_by(model_id=model.id)).all():
            session.merge(ParentRow(model_id=child, parent=parent))
    delete_with_dependents(session, ModelRow, ModelRow.id == model.id)
    call.after_commit.append(partial(_scrub, call.store))
    return Empty()


@operation("admin", writes=True)
def delete_project(call: Call, request: InProject) -> Deletion:
    """Erase all that it holds. Its jobs stop, and keys lose their access to it."""
    session, project_id = call.session, call.project.id
    count = select(func.count())
    erased = Erased(
        recordings=session.scalar(count.where(RecordingRow.project_id == project_id)) or 0,
        utterances=session.scalar(
            count.where(UtteranceRow.project_id == project_id, UtteranceRow.role.is_not(None))
        )
        or 0,
        exports=session.scalar(count.where(JobRow.project_id == project_id, JobRow.kind == "export")) or 0,
        cancelled_jobs=[job.id for job in ledger.unfinished_jobs(session, project_id)],
    )
    for upload in session.scalars(select(UploadRow).filter_by(project_id=project_id)):
        discard(call, upload)
    forget_features(session, select(RecordingRow.digest).filter_by(project_id=project_id))
    delete_with_dependents(session, ProjectRow, ProjectRow.id == project_id)
    collection.request(session)
    return _view(call, erased)


def _erase(call: Call, recording_ids: Sequence[int]) -> Erased:
    return erase_recordings(
        call.session, call.project.id, recording_ids, _uploaded_learners(call, recording_ids)
    )


def _uploaded_learners(call: Call, recording_ids: Sequence[int]) -> list[int]:
    """A model file lists the fingerprints of the transcribed spans that it trained on."""
    models = call.session.scalars(select(ModelRow).filter_by(project_id=call.project_id, round_id=None)).all()
    if not (models and recording_ids):
        return []
    spans = select(
        RecordingRow.digest,
        UtteranceRow.channel,
        UtteranceRow.start_ms,
        UtteranceRow.end_ms,
        UtteranceRow.alone,
    )
    prints = fingerprints(
        Utterance(Span(*span), "")
        for some in chunks(recording_ids)
        for span in call.session.execute(
            spans.join_from(RecordingRow, UtteranceRow).where(RecordingRow.id.in_(some))
        )
    )
    learners = []
    for model in models:
        file = read_model_file(read_blob(call.store.blobs, model.digest), f"Model {model.id}")
        learned = file.structure.get("learned") if isinstance(file.structure, dict) else None
        if np.isin(prints, file.arrays.get(str(learned), ())).any():
            learners.append(model.id)
    return learners


def _names(call: Call, recording_ids: Select[int]) -> str:
    """A few of the recordings, for a message."""
    query = select(RecordingRow.audio).where(RecordingRow.id.in_(recording_ids.correlate(None)))
    names = call.session.scalars(query.order_by(RecordingRow.id).limit(6)).all()
    return ", ".join(names[:5]) + " and more" * (len(names) > 5)


def _view(call: Call, erased: Erased) -> Deletion:
    call.after_commit.append(partial(_scrub, call.store))
    models = model_views(call.session, call.project.id)
    return Deletion(
        recordings=erased.recordings,
        utterances=erased.utterances,
        exports=erased.exports,
        cancelled_jobs=erased.cancelled_jobs,
        models=[model for model in models if model.id in erased.model_ids],
    )


def _scrub(store: Store) -> None:
    """Remove the bytes before answering. The server's own threads do what this leaves, or can't do yet."""
    try:
        with store.reading() as session:
            is_large = session.scalar(select(RecordingRow.id).offset(_MOST_TO_WAIT_FOR).limit(1))
        if not is_large:
            collection.collect(store)
            FeatureEraser(store).erase()
        empty_sqlite_log(store)
    except Exception:
        _log.exception("Some deleted files are not yet erased. The server will try again.")
