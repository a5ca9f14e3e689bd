"""Use cases: listing, reading and hearing a project's recordings and utterances."""

import io
import mimetypes
import wave
from pathlib import PurePosixPath
from typing import Literal

import numpy as np
from pydantic import Field
from sqlalchemy import ColumnElement, select

from gleaner_engine.corpus.utterance import SAMPLE_RATE, Span
from gleaner_engine.errors import InputError
from gleaner_service.cursors import page_by_id, unindexed
from gleaner_service.downloads import Download
from gleaner_service.errors import Conflict, NotFound
from gleaner_service.operations import Call, operation
from gleaner_service.requests import Id, InProject, OneOf, Page, Text
from gleaner_service.views import Recording, Recordings, Utterance, Utterances
from gleaner_store.corpus import with_transcripts
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, UtteranceRow

_LONGEST_CLIP_MINUTES = 10
_MEDIA_TYPES = {
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
}
"""What browsers want, where Python's own table differs or is silent."""


class ListRecordings(Page, InProject):
    batch: Id | None = None
    """The job that first brought them."""
    speaker: Text | None = None


class UtteranceFilters(Page, InProject):
    speaker: Text | None = None
    batch: Id | None = None
    """The job that gave them their role."""
    recording: Id | None = None

    def conditions(self, project_id: int) -> list[ColumnElement[bool]]:
        """The narrowest comes first. The others are spelled so that no index of theirs is tried instead."""
        given = [
            (column, value)
            for column, value in (
                (UtteranceRow.recording_id, self.recording),
                (UtteranceRow.speaker, self.speaker),
                (UtteranceRow.batch_id, self.batch),
            )
            if value is not None
        ]
        if not given:
            return []
        (narrowest, value), *others = given
        project = unindexed(UtteranceRow.project_id) if isinstance(value, int) else UtteranceRow.project_id
        return [narrowest == value, project == project_id, *(unindexed(own) == want for own, want in others)]


class ListUtterances(UtteranceFilters):
    role: Literal["seed", "dev", "pool"] | None = None


class DownloadClip(OneOf):
    start: float = Field(default=0, ge=0, le=1e6)
    end: float = Field(gt=0, le=1e6)
    """Seconds in the recording. The clip stops early if the recording does."""
    channel: int = Field(default=0, ge=0, le=1000)
    """The side of a call. Other recordings are mixed to one channel."""


@operation("reader")
def list_recordings(call: Call, request: ListRecordings) -> Recordings:
    """Oldest first."""
    query, order = select(RecordingRow), RecordingRow.id
    if request.speaker is not None:
        query = query.join(UtteranceRow).distinct()
        query = query.where(
            UtteranceRow.project_id == call.project_id, UtteranceRow.speaker == request.speaker
        )
        query, order = query.where(unindexed(UtteranceRow.role).is_not(None)), UtteranceRow.recording_id
        if request.batch:
            query = query.where(unindexed(RecordingRow.batch_id) == request.batch)
    elif request.batch:
        query = query.filter_by(batch_id=request.batch).where(
            unindexed(RecordingRow.project_id) == call.project_id
        )
    else:
        query = query.filter_by(project_id=call.project_id)
    rows, cursor = page_by_id(call.session, query, order, request)
    return Recordings(items=[_recording(row) for (row,) in rows], next_cursor=cursor)


@operation("reader")
def read_recording(call: Call, request: OneOf) -> Recording:
    return _recording(call.find(RecordingRow, request.id, "recording"))


@operation("reader")
def download_recording(call: Call, request: OneOf) -> Download:
    """The file as it was given."""
    row = call.find(RecordingRow, request.id, "recording")
    name = PurePosixPath(row.audio)
    media_type = _MEDIA_TYPES.get(name.suffix.lower()) or mimetypes.types_map.get(name.suffix.lower(), "")
    if not media_type.startswith(("audio/", "video/")):  # A browser must never take it for a page.
        media_type = "application/octet-stream"
    return Download.of_blob(call.store.blobs, row.digest, name.name, media_type)


@operation("reader")
def list_utterances(call: Call, request: ListUtterances) -> Utterances:
    """The seed, dev and pool, oldest first, with people's transcripts."""
    filters = request.conditions(call.project.id)
    role = unindexed(UtteranceRow.role) if filters else UtteranceRow.role
    query = with_transcripts().where(*(filters or [UtteranceRow.project_id == call.project_id]))
    query = query.where(role == request.role if request.role else unindexed(UtteranceRow.role).is_not(None))
    rows, cursor = page_by_id(call.session, query, UtteranceRow.id, request)
    return Utterances(items=[_utterance(*row) for row in rows], next_cursor=cursor)


@operation("reader")
def read_utterance(call: Call, request: OneOf) -> Utterance:
    row = require_standing(call.find(UtteranceRow, request.id, "utterance"))
    query = with_transcripts().where(UtteranceRow.id == row.id)
    return _utterance(*call.session.execute(query).one())


@operation("reader")
def download_utterance(call: Call, request: OneOf) -> Download:
    """What the engine hears of it, as a WAV file of one channel at 16 kHz."""
    row = require_standing(call.find(UtteranceRow, request.id, "utterance"))
    recording = call.session.get_one(RecordingRow, row.recording_id)
    span = Span(recording.digest, row.channel, row.start_ms, row.end_ms, row.alone)
    return _clip(call, recording, span, f"utterance-{row.id}.wav")


@operation("reader")
def download_clip(call: Call, request: DownloadClip) -> Download:
    """Any stretch of a recording, as a WAV file of one channel at 16 kHz."""
    recording = call.find(RecordingRow, request.id, "recording")
    start_ms, end_ms = round(1000 * request.start), min(round(1000 * request.end), recording.duration_ms)
    if start_ms >= end_ms:
        raise InputError(f"A clip must start before its end and the recording's, here {end_ms / 1000} s.")
    sides = select(UtteranceRow.alone).filter_by(recording_id=recording.id, channel=request.channel)
    is_alone = bool(call.session.scalar(sides.limit(1)))
    span = Span(recording.digest, request.channel, start_ms, end_ms, is_alone)
    return _clip(call, recording, span, f"recording-{recording.id}-{start_ms}.wav")


def require_standing(row: UtteranceRow) -> UtteranceRow:
    if row.mark:
        raise NotFound(f"Utterance {row.id} is marked as {row.mark}. Undo that to bring it back.")
    if row.role is None:
        raise NotFound(f"Utterance {row.id} has given way to another cut of recording {row.recording_id}.")
    return row


def _clip(call: Call, recording: RecordingRow, span: Span, name: str) -> Download:
    # Imported here so that a server that plays no clip loads no PyAV.
    from gleaner_engine.corpus.seeking import read_clip

    if span.seconds > _LONGEST_CLIP_MINUTES * 60:
        raise Conflict(f"It is over {_LONGEST_CLIP_MINUTES} minutes long. Fetch recording {recording.id}.")
    with call.store.blobs.open(recording.digest) as file:
        samples = read_clip(file, span, recording.duration_ms)
    clip = io.BytesIO()
    with wave.open(clip, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        writer.writeframes(np.rint(np.clip(samples, -1, 1) * 32767).astype(np.int16).tobytes())
    return Download.of_bytes(clip.getvalue(), name, "audio/wav")


def _recording(row: RecordingRow) -> Recording:
    return Recording(
        id=row.id, audio=row.audio, digest=row.digest, seconds=row.duration_ms / 1000, batch_id=row.batch_id
    )


def _utterance(row: UtteranceRow, recording: RecordingRow, typed: HumanTranscriptRow | None) -> Utterance:
    assert row.role in ("seed", "dev", "pool")
    return Utterance(
        id=row.id,
        recording_id=row.recording_id,
        batch_id=row.batch_id,
        role=row.role,
        audio=recording.audio,
        channel=row.channel,
        start=row.start_ms / 1000,
        end=row.end_ms / 1000,
        speaker=row.speaker,
        text=typed.text if typed else None,
        text_as_typed=typed.text_as_typed if typed else None,
        metadata=row.extras,
    )
