"""Merging a batch into its project's tables, and reporting what became of each part of it."""

from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.blobs import Digest, digest_of
from gleaner_engine.corpus.batch import Batch, Entry, Rejection, Resource, Role
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.recipes.runner import Json
from gleaner_store.corpus import KnownUtterance, utterances_in
from gleaner_store.tables import HumanTranscriptRow, JobRow, RecordingRow, ResourceRow, UtteranceRow

# Audio only moves up. A transcript is worth more than none, and what was dev is never trained on.
_RANK = {"pool": 0, "seed": 1, "dev": 2}


@dataclass
class BatchReport:
    role: Role
    utterances: int = 0
    """All that the batch holds and the project now has: added, updated or unchanged."""
    seconds: float = 0.0
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    resources: list[Json] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    notes: list[Rejection] = field(default_factory=list)
    """Files that were usable, but were not simply added."""


def take_in(session: Session, job: JobRow, role: Role, batch: Batch) -> BatchReport:
    report = BatchReport(role, rejected=list(batch.rejected))
    entries = _distinct(batch.entries, report)
    known = utterances_in(session, job.project_id, (span.recording for span in entries))
    recording_ids = _recording_ids(session, job, batch, entries, known)
    for span, entry in entries.items():
        report.utterances += 1
        report.seconds = round(report.seconds + span.seconds, 3)
        place = {
            "batch_id": job.id,
            "recording_id": recording_ids[span.recording],
            "channel": span.channel,
            "start_ms": span.start_ms,
            "end_ms": span.end_ms,
        }
        transcript = _new_transcript(entry, known.get(span), place)
        if transcript is not None:
            session.add(transcript)
        if span not in known:
            details = {"speaker": entry.utterance.speaker, "extras": dict(entry.metadata)}
            session.add(UtteranceRow(project_id=job.project_id, role=role, **details, **place))
            report.added += 1
        elif _update(known[span], entry, job, report) or transcript is not None:
            report.updated += 1
        else:
            report.unchanged += 1
    report.resources = [_add_resource(session, job, resource) for resource in batch.resources]
    return report


def _distinct(entries: tuple[Entry, ...], report: BatchReport) -> dict[Span, Entry]:
    first: dict[Span, Entry] = {}
    for entry in entries:
        if (kept := first.setdefault(entry.utterance.span, entry)) is not entry:
            reason = f"It is the same audio as {kept.utterance.audio}, which was taken in its place."
            report.rejected.append(Rejection(entry.utterance.audio, reason))
    return first


def _recording_ids(
    session: Session, job: JobRow, batch: Batch, entries: dict[Span, Entry], known: dict[Span, KnownUtterance]
) -> dict[Digest, int]:
    """Adds the recordings that the project lacks."""
    ids = {span.recording: utterance.row.recording_id for span, utterance in known.items()}
    durations = {recording.digest: recording.duration_ms for recording in batch.recordings}
    new = {
        span.recording: RecordingRow(
            project_id=job.project_id,
            batch_id=job.id,
            digest=span.recording,
            audio=entry.utterance.audio,
            duration_ms=durations[span.recording],
        )
        for span, entry in entries.items()
        if span.recording not in ids
    }
    session.add_all(new.values())
    session.flush()
    return ids | {digest: row.id for digest, row in new.items()}


def _new_transcript(entry: Entry, known: KnownUtterance | None, place: Json) -> HumanTranscriptRow | None:
    text = entry.utterance.text
    if text is None:
        return None
    as_typed = entry.text_as_typed or text
    if (
        known
        and known.transcript
        and (known.transcript.text, known.transcript.text_as_typed) == (text, as_typed)
    ):
        return None
    return HumanTranscriptRow(text=text, text_as_typed=as_typed, **place)


def _update(known: KnownUtterance, entry: Entry, job: JobRow, report: BatchReport) -> bool:
    """Give a known utterance the batch's role, speaker and columns. Returns whether any was new."""
    row, audio = known.row, entry.utterance.audio
    before = row.role, row.speaker, row.extras
    if audio != known.audio:
        report.notes.append(Rejection(audio, f"The project already has this audio, as {known.audio}."))
    if _RANK[report.role] > _RANK[row.role]:
        report.notes.append(Rejection(audio, f"It moved from {row.role} to {report.role}."))
        row.role, row.batch_id = report.role, job.id
    elif report.role != row.role:
        report.notes.append(Rejection(audio, f"It is already in {row.role}, and stays there."))
    row.speaker = entry.utterance.speaker or row.speaker
    row.extras = row.extras | dict(entry.metadata)
    return before != (row.role, row.speaker, row.extras)


def _add_resource(session: Session, job: JobRow, resource: Resource) -> Json:
    identity = {"project_id": job.project_id, "kind": resource.kind, "digest": digest_of(resource.data)}
    known = session.scalar(select(ResourceRow).filter_by(**identity))
    if known is None:
        session.add(ResourceRow(batch_id=job.id, file=resource.file, size=resource.size, **identity))
    else:
        known.batch_id = job.id
    return {"file": resource.file, "kind": resource.kind, "size": resource.size, "added": known is None}
