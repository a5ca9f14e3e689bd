"""Offering clips of a batch's long recordings to the review queue, while there is nothing to train on."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.corpus.batch import Batch
from gleaner_engine.corpus.seeking import read_clip
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.segmentation.first_clips import clips_in, windows_of
from gleaner_engine.segmentation.passages import is_long
from gleaner_engine.selection.review import FIRST_SECONDS
from gleaner_store.corpus import has_recogniser, utterances_in
from gleaner_store.edits import utterance_at
from gleaner_store.tables.listing import TotalRow
from gleaner_workers.lease import Lease


def first_clips(lease: Lease, batch: Batch) -> list[Span]:
    """It reads audio, so call it outside a transaction, while the batch's files are still there."""
    project_id = lease.claim.project_id
    with lease.store.reading() as session:
        seed = select(TotalRow.duration_ms).filter_by(project_id=project_id, speaker=None, role="seed")
        seconds = (session.scalar(seed) or 0) / 1000
        seconds += sum(own.utterance.span.seconds for own in batch.entries if own.role == "seed")
        if seconds >= FIRST_SECONDS or has_recogniser(session, project_id):
            return []
    recordings = {own.digest: own for own in batch.recordings}
    pool = (own.utterance for own in batch.entries if own.role == "pool")
    clips = []
    for window in windows_of([own.span for own in pool if is_long(own) and own.span.recording in recordings]):
        lease.report(1)
        recording = recordings[window.recording]
        with recording.file.open("rb") as file:
            clips += clips_in(window, read_clip(file, window, recording.duration_ms))
    return clips


def offer_clips(session: Session, project_id: int, clips: Sequence[Span]) -> None:
    """They get no role, and cut nothing, until the queue gives one to a reviewer."""
    known = utterances_in(session, project_id, (clip.recording for clip in clips))
    kin = {(span.recording, span.channel): own.row for span, own in known.items() if own.row.role == "pool"}
    for clip in clips:
        if clip not in known and (whole := kin.get((clip.recording, clip.channel))):
            row = utterance_at(session, whole, clip)
            row.aside, row.speaker = "offered", whole.speaker
