"""A batch of another recogniser's transcripts, and those transcripts as a round takes them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import astuple
from functools import partial

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.finder import stem_of
from gleaner_engine.corpus.hypotheses import GivenTranscript, KnownRecording, read_given, save_systems
from gleaner_engine.corpus.hypothesis_files import Said
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.recipes.runner import Json
from gleaner_store import ledger
from gleaner_store.chunks import chunks
from gleaner_store.corpus import normalising_of
from gleaner_store.requests import BatchRequest
from gleaner_store.tables.corpus import RecordingRow
from gleaner_store.tables.given import GivenRow
from gleaner_store.tables.jobs import JobRow
from gleaner_workers.layout import why_unusable
from gleaner_workers.lease import Lease
from gleaner_workers.receiving import receive


def run_hypotheses(lease: Lease) -> None:
    request = from_json(BatchRequest, lease.claim.request)
    lease.begin("Reading the files")
    with lease.scratch() as work:
        received = receive(lease, request, work / "upload", lambda done: lease.report(done / 2))
        transcripts, unread = read_given(received.folder, work / "unpacked", partial(_recordings, lease))
    rejected = [*received.rejected, *unread]
    with lease.writing() as (session, job):
        result = {"role": request.role, "rejected": to_json(list[Rejection], rejected)}
        result["systems"] = _add(session, job, transcripts)
        if transcripts:
            ledger.succeed(session, job, result)
        else:
            ledger.fail(session, job, why_unusable(rejected), result)


def given_systems(session: Session, project_id: int, blobs: Blobs) -> tuple[Digest, ...]:
    query = select(GivenRow.file, RecordingRow.digest, GivenRow.said).join_from(RecordingRow, GivenRow)
    transcripts = (
        GivenTranscript(file, digest, tuple(Said(*own) for own in said))
        for file, digest, said in session.execute(query.where(RecordingRow.project_id == project_id))
    )
    return save_systems(blobs, transcripts, Normaliser(normalising_of(session, project_id)))


def _recordings(lease: Lease, stems: Collection[str]) -> list[KnownRecording]:
    query = select(RecordingRow.audio, RecordingRow.digest, RecordingRow.duration_ms)
    with lease.store.reading() as session:
        rows = session.execute(query.filter_by(project_id=lease.claim.project_id))
        return [KnownRecording(*row) for row in rows if stem_of(row.audio) in stems]


def _add(session: Session, job: JobRow, transcripts: Sequence[GivenTranscript]) -> list[Json]:
    """Returns what each file gave. A recording that was deleted meanwhile is passed over."""
    counts: dict[str, Counter[str]] = {}
    recordings = select(RecordingRow.digest, RecordingRow.id).filter_by(project_id=job.project_id)
    for some in chunks(transcripts):
        found = session.execute(recordings.where(RecordingRow.digest.in_({own.recording for own in some})))
        ids = dict(found.all())
        for own in (own for own in some if own.recording in ids):
            key = {"recording_id": ids[own.recording], "file": own.file}
            replaced = session.connection().execute(delete(GivenRow).filter_by(**key)).rowcount
            row = key | {"batch_id": job.id, "said": [astuple(said) for said in own.said]}
            session.connection().execute(insert(GivenRow), row)
            words = sum(len(said.text.split()) for said in own.said)
            counts.setdefault(own.file, Counter()).update(recordings=1, words=words, replaced=replaced)
    return [{"name": name, **own} for name, own in counts.items()]
