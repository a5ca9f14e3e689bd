"""Merging a batch into its project's tables, and reporting what became of each part of it."""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.blobs import Digest, digest_of
from gleaner_engine.corpus.batch import Batch, Entry, Rejection, Resource, Role
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.recipes.runner import Json
from gleaner_store.corpus import KnownUtterance, utterances_in
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, ResourceRow, UtteranceRow
from gleaner_store.tables.jobs import JobRow

# Audio only moves up. A transcript is worth more than none, and what was dev is never trained on.
_RANK = {"pool": 0, "seed": 1, "dev": 2}


@dataclass
class BatchReport:
    role: Role
    utterances: int = 0
    """All the usable ones: added, updated or unchanged."""
    seconds: float = 0.0
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    resources: list[Json] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    notes: list[Rejection] = field(default_factory=list)
    """Files that the project already had, under another name or in another role."""


def take_in(session: Session, job: JobRow, role: Role, batch: Batch) -> BatchReport:
    report = BatchReport(role, utterances=len(batch.entries), rejected=list(batch.rejected))
    report.seconds = round(sum(entry.utterance.span.seconds for entry in batch.entries), 3)
    entries: dict[Digest, list[Entry]] = defaultdict(list)
    for entry in batch.entries:
        entries[entry.utterance.span.recording].append(entry)
    known: dict[Digest, dict[Span, KnownUtterance]] = defaultdict(dict)
    for span, utterance in utterances_in(session, job.project_id, entries).items():
        known[span.recording][span] = utterance

    new = [
        RecordingRow(
            project_id=job.project_id,
            batch_id=job.id,
            digest=recording.digest,
            audio=recording.audio,
            duration_ms=recording.duration_ms,
        )
        for recording in batch.recordings
        if recording.digest not in known
    ]
    session.add_all(new)
    session.flush()
    for recording in new:
        for entry in entries[recording.digest]:
            _add(session, job, recording.id, entry, role)
            report.added += 1
    for digest, utterances in known.items():
        _merge(session, job, entries[digest], utterances, report)
    report.resources = [_add_resource(session, job, resource) for resource in batch.resources]
    return report


def _merge(
    session: Session,
    job: JobRow,
    entries: list[Entry],
    known: dict[Span, KnownUtterance],
    report: BatchReport,
) -> None:
    """Take in a recording that the project already has."""
    had = next(utterance for utterance in known.values() if utterance.row.role)
    audio, old_role = entries[0].utterance.audio, had.row.role
    assert old_role is not None
    role = max(old_role, report.role, key=_RANK.__getitem__)
    if audio != had.audio:
        report.notes.append(Rejection(audio, f"The project already has this audio, as {had.audio}."))
    if role != old_role:
        report.notes.append(Rejection(audio, f"It moved from {old_role} to {role}."))
    elif role != report.role:
        report.notes.append(Rejection(audio, f"It is already in {role}, and stays there."))

    spans = {entry.utterance.span for entry in entries}
    if report.role != "pool":
        # A long recording was cut into pieces for the pool. Its transcribed form replaces them.
        for span in known.keys() - spans:
            known[span].row.role = None
    for entry in entries:
        match = known.get(entry.utterance.span)
        if match is None and report.role != "pool":
            _add(session, job, had.row.recording_id, entry, role)
            report.updated += 1
        elif (
            match and (match.row.role or report.role != "pool") and _update(session, job, match, entry, role)
        ):
            report.updated += 1
        else:
            report.unchanged += 1


def _add(session: Session, job: JobRow, recording_id: int, entry: Entry, role: Role) -> None:
    span = entry.utterance.span
    row = UtteranceRow(
        project_id=job.project_id,
        batch_id=job.id,
        recording_id=recording_id,
        channel=span.channel,
        start_ms=span.start_ms,
        end_ms=span.end_ms,
        role=role,
        speaker=entry.utterance.speaker,
        extras=dict(entry.metadata),
    )
    session.add(row)
    _transcribe(session, job, row, entry, None)


def _update(session: Session, job: JobRow, known: KnownUtterance, entry: Entry, role: Role) -> bool:
    """Returns whether the role, speaker, columns or transcript changed."""
    row = known.row
    before = row.role, row.speaker, row.extras
    if role != row.role:
        row.role, row.batch_id = role, job.id
    row.speaker = entry.utterance.speaker or row.speaker
    row.extras = row.extras | dict(entry.metadata)
    return _transcribe(session, job, row, entry, known.transcript) or before != (
        row.role,
        row.speaker,
        row.extras,
    )


def _transcribe(
    session: Session, job: JobRow, row: UtteranceRow, entry: Entry, newest: HumanTranscriptRow | None
) -> bool:
    """Append the entry's transcript, if it has one that differs from the newest. Returns whether it did."""
    text = entry.utterance.text
    as_typed = entry.text_as_typed or text
    if text is None or (newest and (newest.text, newest.text_as_typed) == (text, as_typed)):
        return False
    session.add(
        HumanTranscriptRow(
            batch_id=job.id,
            recording_id=row.recording_id,
            channel=row.channel,
            start_ms=row.start_ms,
            end_ms=row.end_ms,
            text=text,
            text_as_typed=as_typed,
        )
    )
    return True


def _add_resource(session: Session, job: JobRow, resource: Resource) -> Json:
    identity = {"project_id": job.project_id, "kind": resource.kind, "digest": digest_of(resource.data)}
    known = session.scalar(select(ResourceRow).filter_by(**identity))
    if known is None:
        session.add(ResourceRow(batch_id=job.id, file=resource.file, size=resource.size, **identity))
    else:
        known.batch_id = job.id
    return {"file": resource.file, "kind": resource.kind, "size": resource.size, "added": known is None}
