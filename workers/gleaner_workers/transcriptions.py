"""A transcription job: what `gleaner transcribe` does, with a project's model. Only its lines are kept."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import insert

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.corpus.batch import Batch, ReadOptions, Rejection
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cache_settings import cache_budget_bytes
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.lines import transcript_line
from gleaner_engine.model import Model
from gleaner_engine.parallel import keep_blas_to_one_thread
from gleaner_engine.recipes.runner import Json
from gleaner_engine.recipes.segmenting_parameters import SegmentingParameters
from gleaner_engine.recipes.stored import stored_model
from gleaner_engine.search.given import require_hearing
from gleaner_engine.segmentation.passages import is_long
from gleaner_engine.segmentation.splitting import segment
from gleaner_store import collection, ledger
from gleaner_store.chunks import chunks
from gleaner_store.requests import StoredFile, TranscriptionRequest
from gleaner_store.tables.models import ModelRow
from gleaner_store.tables.transcriptions import TranscribedLineRow
from gleaner_workers.layout import lay_out, why_unusable
from gleaner_workers.lease import Lease


def run_transcription(lease: Lease) -> None:
    request = from_json(TranscriptionRequest, lease.claim.request)
    with lease.writing() as (session, job):
        job.stage = "Transcribing"
        version = session.get(ModelRow, request.model_id)
    if version is None:
        raise InputError(f"Model {request.model_id} has been deleted. Send the audio again, for another.")
    model = stored_model(lease.workspace(), version.digest, f"Model {version.id}")
    require_hearing(model.card, f"Model {version.id}")
    with lease.scratch() as work:
        batch, rejected = _read(lease, request.files, work)
        rows = _transcribe(lease, model, batch, work)
    result = {"model_id": version.id, "lines": len(rows), "rejected": to_json(list[Rejection], rejected)}
    with lease.writing() as (session, job):
        if not batch.entries:
            ledger.fail(session, job, why_unusable(rejected, "There was no audio to transcribe."), result)
            return
        for some in chunks(enumerate(rows)):
            session.execute(
                insert(TranscribedLineRow), [row | {"job_id": job.id, "number": n} for n, row in some]
            )
        ledger.succeed(session, job, result)
        collection.request(session)


def _read(lease: Lease, files: Sequence[StoredFile], work: Path) -> tuple[Batch, list[Rejection]]:
    folder, scratch = work / "upload", work / "unpacked"
    # Copies, since a blob's time changes if it is uploaded again, and a file that changes is refused.
    unnamed = lay_out(files, lease.store.blobs.open, folder, lambda done: lease.report(0.02 * done))
    batch = read_batch(
        folder,
        "pool",
        scratch,
        lambda done: lease.report(0.02 + 0.08 * done),
        lease.store.settings.cores,
        options=ReadOptions(annotations=False),
    )
    return batch, [*unnamed, *batch.rejected]


def _transcribe(lease: Lease, model: Model, batch: Batch, work: Path) -> list[Json]:
    """Features stay in the job's own folder, and go with it."""
    blobs = FolderBlobs(work / "blobs")
    for recording in batch.recordings:
        blobs.register(recording.digest, recording.file)
    keep_blas_to_one_thread()
    cache, threads = FeatureCache(blobs, work / "cache", cache_budget_bytes()), lease.store.settings.cores
    utterances, done = [entry.utterance for entry in batch.entries], 0.1
    if any(map(is_long, utterances)):
        utterances = segment(
            model.single,
            utterances,
            cache,
            SegmentingParameters(),
            threads,
            lambda share: lease.report(0.1 + 0.3 * share),
        )
        done = 0.4
    seconds, heard_seconds, rows = sum(own.span.seconds for own in utterances), 0.0, []
    for hypothesis in model.transcribe(utterances, cache, threads):
        span, line = hypothesis.utterance.span, transcript_line(hypothesis)
        rows.append({"recording": span.recording, "speaker": line["speaker"], "line": line})
        heard_seconds += span.seconds
        lease.report(done + (1 - done) * heard_seconds / seconds)
    return sorted(rows, key=lambda row: [row["line"][name] for name in ("audio", "start", "channel")])
