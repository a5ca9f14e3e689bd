"""An export job: take the project's lines as they stand, write them in a format, and store the zip."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.batch import Entry
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.spans import Coverage
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.export.options import ExportOptions, Summary
from gleaner_engine.export.timing import aligner
from gleaner_engine.export.transcribed import (
    Line,
    Original,
    Transcribed,
    human_line,
    machine_line,
    selected_at,
    whole_or_pieces,
)
from gleaner_engine.export.writing import write_export
from gleaner_engine.selection.promise import Thresholds
from gleaner_store import ledger
from gleaner_store.chunks import chunks
from gleaner_store.corpus import KnownUtterance, normalising_of, utterances_in
from gleaner_store.hypotheses import heard_in
from gleaner_store.models import latest_promotion
from gleaner_store.rounds import standing_rounds, thresholds_of
from gleaner_store.tables.corpus import RecordingRow, SourceRow
from gleaner_store.tables.exports import ExportRow
from gleaner_store.tables.models import ModelRow
from gleaner_store.tables.review import CorrectionRow
from gleaner_store.tables.rounds import RoundRow
from gleaner_workers.lease import Lease

_RECORDINGS_AT_ONCE = 200
_MS_AT_ONCE = 3_600_000
_TEXT = {".eaf", ".textgrid", ".srt", ".vtt", ".ctm", ".csv", ".jsonl", ".md", ".scp", ""}


def run_export(lease: Lease) -> None:
    options, store = from_json(ExportOptions, lease.claim.request), lease.store
    lease.begin("Writing the export")
    with lease.scratch() as work:
        lines, folder, archive = work / "lines", work / "export", work / "export.zip"
        options, model, count = _take_lines(lease, options, lines)
        progress = 0.1

        def recordings() -> Iterator[Transcribed]:
            nonlocal progress
            with lines.open("rb") as file:
                for done, line in enumerate(file):
                    lease.report(progress := 0.1 + 0.7 * done / count)
                    yield from_json(Transcribed, json.loads(line))

        align = model and aligner(store.blobs, model, store.settings.cores, lambda: lease.report(progress))
        summary = write_export(recordings(), options, store.blobs, folder, align or None)
        _pack(folder, archive, lambda done: lease.report(0.8 + 0.15 * done))
        digest, size = store.blobs.put_file(archive), archive.stat().st_size
    with lease.writing() as (session, job):
        session.add(
            ExportRow(
                id=job.id, project_id=job.project_id, digest=digest, size=size, max_error=options.max_error
            )
        )
        ledger.succeed(session, job, to_json(Summary, summary) | {"export_id": job.id})


def _take_lines(lease: Lease, options: ExportOptions, path: Path) -> tuple[ExportOptions, Digest | None, int]:
    """Copy them to a file, so that no transaction lasts while audio is written and no later round gets in.

    Gives the options with their error filled in, the current model, and the number of recordings.
    """
    project_id = lease.claim.project_id
    while True:
        with lease.store.reading() as session, path.open("w", encoding="utf-8") as file:
            rounds = standing_rounds(session, project_id)
            max_error = options.max_error or (rounds[0].max_error if rounds else None)
            cuts = {own: thresholds_of(own, max_error) for own in rounds}
            promotion = latest_promotion(session, project_id)
            model = session.get_one(ModelRow, promotion.model_id).digest if promotion else None
            count = 0
            for some in _recordings(session, project_id):
                lease.report(0)
                for recording in _transcribed(session, some, {} if options.include == "human" else cuts):
                    print(json.dumps(to_json(Transcribed, recording), ensure_ascii=False), file=file)
                count += len(some)
        with lease.store.reading() as session:
            if [own.id for own in standing_rounds(session, project_id)] == [own.id for own in cuts]:
                return replace(options, max_error=max_error), model, count


def _recordings(session: Session, project_id: int) -> Iterator[list[RecordingRow]]:
    query = select(RecordingRow).filter_by(project_id=project_id).order_by(RecordingRow.id)
    last = 0
    while page := session.scalars(query.where(RecordingRow.id > last).limit(_RECORDINGS_AT_ONCE)).all():
        some: list[RecordingRow] = []
        while page and sum(own.duration_ms for own in some) < _MS_AT_ONCE:
            some.append(page[0])
            page = page[1:]
        last = some[-1].id
        yield some


def _transcribed(
    session: Session, recordings: Sequence[RecordingRow], cuts: dict[RoundRow, Thresholds]
) -> Iterator[Transcribed]:
    """`cuts` has the thresholds of each round whose transcripts stand, newest first."""
    lines: dict[Digest, list[Line]] = defaultdict(list)
    pool: list[int] = []
    typed: dict[Digest, list[KnownUtterance]] = defaultdict(list)
    project_id = recordings[0].project_id
    for known in utterances_in(session, project_id, (own.digest for own in recordings)).values():
        if known.row.role == "pool":
            pool.append(known.row.id)
        elif known.transcript and (known.row.role or known.row.is_cut or known.row.mark):
            typed[known.span.recording].append(known)
    normalise = Normaliser(normalising_of(session, project_id))
    for digest, utterances in typed.items():
        lines[digest] += _human_lines(utterances, _corrected(session, utterances), normalise)
    heard = heard_in(session, list(cuts), pool)
    for found in (heard[key] for key in pool if key in heard):
        line = selected_at(cuts[found.source], machine_line(found.hypothesis, found.row.extras))
        lines[line.span.recording].append(line)

    originals: dict[int, list[Original]] = defaultdict(list)
    sources = select(SourceRow).where(SourceRow.recording_id.in_([own.id for own in recordings]))
    for own in session.scalars(sources.order_by(SourceRow.id)):
        originals[own.recording_id].append(
            Original(own.file, own.digest, own.kind, own.offset_ms, tuple(own.tiers))
        )
    for recording in recordings:
        held = tuple(lines[recording.digest]), tuple(originals[recording.id])
        yield Transcribed(recording.audio, recording.digest, recording.duration_ms, *held)


def _corrected(session: Session, utterances: list[KnownUtterance]) -> set[int]:
    """The ids of the transcripts that reviewers gave them. They matter only where one was cut."""
    ids = [own.row.id for own in utterances] if any(own.row.is_cut for own in utterances) else []
    made = (
        select(CorrectionRow.transcript_id).where(CorrectionRow.utterance_id.in_(own)) for own in chunks(ids)
    )
    return {own for query in made for own in session.scalars(query) if own}


def _human_lines(
    utterances: list[KnownUtterance], corrected: set[int], normalise: Normaliser
) -> Iterator[Line]:
    """Of one recording. A long utterance that a round has cut no longer has a role, but its pieces do."""
    standing = {own.span: own for own in utterances if own.row.role}
    marked = Coverage(own.span for own in utterances if own.row.mark)
    for cut in (own for own in utterances if own.row.is_cut and not marked.overlaps(own.span)):
        whole = _human_line(cut, normalise)
        inside = [
            own
            for span, own in standing.items()
            if span.channel == whole.channel and whole.start_ms <= span.start_ms < span.end_ms <= whole.end_ms
        ]
        # Pieces have the whole's batch until one is revised. A corrected whole has none, nor do its pieces.
        is_changed = any(own.transcript and own.transcript.id in corrected for own in inside)
        if (
            inside
            and not is_changed
            and len({own.transcript and own.transcript.batch_id for own in (cut, *inside)}) == 1
        ):
            pieces = [_human_line(standing.pop(own.span), normalise) for own in inside]
            yield from whole_or_pieces(replace(whole, role=pieces[0].role), pieces)
    yield from (_human_line(own, normalise) for own in standing.values())


def _human_line(known: KnownUtterance, normalise: Normaliser) -> Line:
    row, typed = known.row, known.transcript
    assert typed is not None
    # A correction that came by itself is in none of the user's files.
    source = row.source if typed.batch_id else None
    utterance = Utterance(known.span, known.audio, row.speaker, typed.text)
    entry = Entry(utterance, typed.text_as_typed, row.extras, row.role or "seed", source)
    return human_line(replace(entry, is_overlapped=row.is_overlapped), normalise)


def _pack(folder: Path, archive: Path, report: Callable[[float], None]) -> None:
    """Each file is deleted once it is in, so the disk holds the export only once."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    with zipfile.ZipFile(archive, "x") as zipped:
        for done, path in enumerate(paths):
            report(done / len(paths))
            packing = zipfile.ZIP_DEFLATED if path.suffix.lower() in _TEXT else zipfile.ZIP_STORED
            zipped.write(path, path.relative_to(folder).as_posix(), packing)
            path.unlink()
