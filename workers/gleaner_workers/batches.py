"""A batch job: read an upload with the engine's reader, store its audio, and record what it adds."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlalchemy import exists, select

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.assembly import Original, anchored
from gleaner_engine.corpus.batch import Batch, ReadOptions
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.finder import stem_of
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.parallel import map_in_order
from gleaner_store import ledger
from gleaner_store.blob_storage import COPYING_THREADS
from gleaner_store.chunks import chunks
from gleaner_store.corpus import normalising_of
from gleaner_store.requests import BatchRequest
from gleaner_store.tables.corpus import RecordingRow, UtteranceRow
from gleaner_workers.first_clips import first_clips, offer_clips
from gleaner_workers.intake import BatchReport, take_in
from gleaner_workers.layout import copy_out, why_unusable
from gleaner_workers.lease import Lease
from gleaner_workers.receiving import receive


def run_batch(lease: Lease) -> None:
    request = from_json(BatchRequest, lease.claim.request)
    with lease.writing() as (session, job):
        job.stage = "Reading the files"
        options = ReadOptions(
            normalising_of(session, job.project_id), request.tiers, tiers_if_unclear=request.tiers_if_unclear
        )
    with lease.scratch() as work:
        batch, originals = _read_and_store(lease, request, options, work)
        clips = first_clips(lease, batch)
    with lease.writing() as (session, job):
        report = take_in(session, job, request.role, batch, options.normalising, originals)
        if batch.is_of_use(request.role):
            # Each view of the job would load them all. Files with unclear tiers may be read again.
            if not batch.unclear_tiers:
                job.request = job.request | {"files": []}
            offer_clips(session, job.project_id, clips)
            ledger.succeed(session, job, to_json(BatchReport, report))
        else:
            reason = why_unusable([*report.rejected, *batch.why_of_no_use(request.role)])
            ledger.fail(session, job, reason, to_json(BatchReport, report))


def _read_and_store(
    lease: Lease, request: BatchRequest, options: ReadOptions, work: Path
) -> tuple[Batch, list[Digest]]:
    """The batch, and the digest of each resource's own file."""
    blobs, earlier = lease.store.blobs, work / "earlier"

    def stage(first: float, last: float, done: float) -> None:
        lease.report(first + (last - first) * done)

    received = receive(lease, request, work / "upload", partial(stage, 0, 0.1))
    batch = read_batch(
        received.folder,
        request.role,
        work / "unpacked",
        partial(stage, 0.1, 0.8),
        lease.store.settings.cores,
        options=options,
        earlier=partial(_earlier_recordings, lease, earlier),
    )
    batch = anchored(
        batch, _originals(lease, {entry.anchor.recording for entry in batch.entries if entry.anchor})
    )
    recordings = batch.recordings if batch.is_of_use(request.role) else ()
    new = [own for own in recordings if not own.file.is_relative_to(earlier)]
    for done, _ in enumerate(map_in_order(partial(received.keep, blobs), new, COPYING_THREADS)):
        stage(0.8, 1, done / len(new))
    for _ in blobs.put_files({source.digest: source.file for source in batch.sources}):
        lease.report(1)
    for resource in batch.resources:
        blobs.put(resource.data)
    originals = [blobs.put_file(resource.original) for resource in batch.resources]
    return replace(batch, rejected=(*received.rejected, *batch.rejected)), originals


def _originals(lease: Lease, digests: Collection[Digest]) -> dict[Digest, Original]:
    is_call = exists().where(UtteranceRow.recording_id == RecordingRow.id, UtteranceRow.alone)
    query = select(RecordingRow, is_call).where(RecordingRow.project_id == lease.claim.project_id)
    with lease.store.reading() as session:
        return {
            row.digest: Original(row.audio, row.duration_ms, has_sides)
            for some in chunks(digests)
            for row, has_sides in session.execute(query.where(RecordingRow.digest.in_(some)))
        }


def _earlier_recordings(lease: Lease, folder: Path, stems: Collection[str]) -> list[File]:
    """So that a revised transcript can be sent without its audio."""
    query = select(RecordingRow.audio, RecordingRow.digest).filter_by(project_id=lease.claim.project_id)
    with lease.store.reading() as session:
        named = [(audio, digest) for audio, digest in session.execute(query) if stem_of(audio) in stems]
    files = []
    for audio, digest in named:
        lease.report(0.1)
        files.append(File(audio, copy_out(lease.store.blobs, digest, folder)))
    return files
