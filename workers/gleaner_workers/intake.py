"""Merging a batch into its project's tables, and reporting what became of each part of it."""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.blobs import Digest, digest_of
from gleaner_engine.corpus.batch import Batch, Entry, Rejection, Resource, Role, Source
from gleaner_engine.corpus.normalising import Normaliser, Normalising
from gleaner_engine.corpus.report import Report, report_on, stretch_of
from gleaner_engine.corpus.spans import Coverage
from gleaner_engine.recipes.runner import Json
from gleaner_store.chunks import chunks
from gleaner_store.corpus import KnownUtterance, normalising_of, utterances_in
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, ResourceRow, SourceRow, UtteranceRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.totals import count_in, outdate_queue
from gleaner_workers.revision import Revision

_MOST_NOTES = 10_000


@dataclass
class BatchReport(Report):
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    """Of the batch's utterances."""
    superseded: int = 0
    """People's earlier transcripts that a revised file moved or dropped. They are kept as history."""
    resources: list[Json] = field(default_factory=list)


def take_in(
    session: Session, job: JobRow, role: Role, batch: Batch, read_with: Normalising, originals: list[Digest]
) -> BatchReport:
    """`originals` are the stored files of the batch's resources. A batch that is of no use adds nothing."""
    normalise = Normaliser(normalising_of(session, job.project_id))
    entries: dict[Digest, list[Entry]] = defaultdict(list)
    for entry in batch.entries:
        entries[entry.utterance.span.recording].append(entry)
    known: dict[Digest, list[KnownUtterance]] = defaultdict(list)
    for span, utterance in utterances_in(session, job.project_id, entries).items():
        known[span.recording].append(utterance)
    standing = [own for utterances in known.values() for own in utterances if own.row.role]
    was_dev = Coverage(own.span for own in standing if own.row.role == "dev")
    report = BatchReport(**vars(report_on(batch, role, normalise, was_dev.overlaps)))
    if not batch.is_of_use(role):
        return report
    is_dev = Coverage(entry.utterance.span for entry in batch.entries if entry.role == "dev")
    report.also_in_dev += [
        stretch_of(own.utterance, f"It was given as {own.row.role} and as dev.")
        for own in standing
        if own.row.role != "dev" and is_dev.overlaps(own.span)
    ]

    count_in(session, job.project_id, [own.row.id for own in standing], -1)
    ids = {digest: utterances[0].row.recording_id for digest, utterances in known.items()}
    history = _history(session, list(ids.values()))
    ids |= _add_recordings(session, job, batch, ids)
    sources = {source.recording: source for source in batch.sources}
    for digest, own in entries.items():
        earlier = known.get(digest, [])
        revision = Revision(session, job, ids[digest], earlier, history[ids[digest]], normalise)
        changed = revision.apply(own, sources[digest].name if digest in sources else None)
        report.added += 0 if earlier else changed
        report.updated += changed if earlier else 0
        report.unchanged += len(own) - changed
        report.superseded += revision.superseded
        audio = own[0].utterance.audio
        if earlier and earlier[0].audio != audio:
            report.notes.append(
                Rejection(audio, f"The project already has this audio, as {earlier[0].audio}.")
            )
        report.notes += [Rejection(audio, note) for note in revision.notes]
    touched = (
        select(UtteranceRow.id).where(UtteranceRow.recording_id.in_(own)) for own in chunks(ids.values())
    )
    count_in(session, job.project_id, [own for query in touched for own in session.scalars(query)], 1)
    if entries:
        outdate_queue(session, job.project_id)
    report.notes = _shortened(report.notes)

    for source in batch.sources:
        _add_source(session, job, source, ids[source.recording])
    report.resources = [
        _add_resource(session, job, resource, original, read_with)
        for resource, original in zip(batch.resources, originals, strict=True)
    ]
    return report


def _shortened(notes: list[Rejection]) -> list[Rejection]:
    """Each view of the job holds them, and every recording may have one."""
    if more := notes[_MOST_NOTES:]:
        return [
            *notes[:_MOST_NOTES],
            Rejection(more[0].file, f"It and {len(more) - 1:,} more have notes too."),
        ]
    return notes


def _add_recordings(
    session: Session, job: JobRow, batch: Batch, known: dict[Digest, int]
) -> dict[Digest, int]:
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
    return {row.digest: row.id for row in new}


def _history(session: Session, recording_ids: list[int]) -> dict[int, list[HumanTranscriptRow]]:
    history = defaultdict(list)
    for some in chunks(recording_ids):
        query = select(HumanTranscriptRow).where(HumanTranscriptRow.recording_id.in_(some))
        for row in session.scalars(query.order_by(HumanTranscriptRow.id)):
            history[row.recording_id].append(row)
    return history


def _add_source(session: Session, job: JobRow, source: Source, recording_id: int) -> None:
    earlier = select(SourceRow).filter_by(recording_id=recording_id, kind=source.kind)
    newest = session.scalar(earlier.order_by(SourceRow.id.desc()).limit(1))
    content = {"digest": source.digest, "offset_ms": source.offset_ms, "tiers": list(source.tiers)}
    if newest is None or any(getattr(newest, name) != value for name, value in content.items()):
        session.add(
            SourceRow(
                batch_id=job.id, recording_id=recording_id, file=source.name, kind=source.kind, **content
            )
        )


def _add_resource(
    session: Session, job: JobRow, resource: Resource, original: Digest, read_with: Normalising
) -> Json:
    """It is known by its normalised form, or by the file itself if the setting has changed since."""
    digest = digest_of(resource.data)
    same = select(ResourceRow).filter_by(project_id=job.project_id, kind=resource.kind)
    row = session.scalar(same.filter_by(digest=digest)) or session.scalar(same.filter_by(original=original))
    is_new = row is None
    row = row or ResourceRow(project_id=job.project_id, kind=resource.kind)
    row.batch_id, row.file, row.size = job.id, resource.file, resource.size
    row.digest, row.original, row.normalising = digest, original, read_with.model_dump(mode="json")
    session.add(row)
    return {"file": resource.file, "kind": resource.kind, "size": resource.size, "added": is_new}
