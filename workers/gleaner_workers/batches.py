"""A batch job: read an upload with the engine's reader, store its audio, and record what it adds."""

import tempfile
from dataclasses import replace
from pathlib import Path

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.corpus.batch import Batch, Rejection
from gleaner_engine.corpus.reader import read_batch
from gleaner_store import ledger
from gleaner_store.requests import BatchRequest
from gleaner_workers.intake import BatchReport, take_in
from gleaner_workers.layout import lay_out
from gleaner_workers.lease import Lease

_REASONS_IN_AN_ERROR = 10


def run_batch(lease: Lease) -> None:
    request = from_json(BatchRequest, lease.claim.request)
    batch = _read_and_store(lease, request)
    with lease.writing() as (session, job):
        report = take_in(session, job, request.role, batch)
        if batch.entries or batch.resources:
            ledger.succeed(session, job, to_json(BatchReport, report))
        else:
            ledger.fail(session, job, _nothing_usable(report.rejected), to_json(BatchReport, report))


def _read_and_store(lease: Lease, request: BatchRequest) -> Batch:
    blobs = lease.store.blobs
    with lease.writing() as (_, job):
        job.stage = "Reading the files"
    with tempfile.TemporaryDirectory(prefix=f"job-{job.id}-", dir=lease.store.settings.scratch) as name:
        folder, scratch = Path(name, "upload"), Path(name, "unpacked")
        folder.mkdir()
        scratch.mkdir()
        unnamed = lay_out(request.files, blobs, folder, lambda done: lease.report(0.1 * done))
        batch = Batch()
        if any(folder.iterdir()):
            batch = read_batch(
                folder,
                request.role,
                scratch,
                lambda done: lease.report(0.1 + 0.7 * done),
                lease.store.settings.cores,
            )
        for done, recording in enumerate(batch.recordings):
            lease.report(0.8 + 0.2 * done / len(batch.recordings))
            blobs.put_file(recording.file, recording.digest)
    for resource in batch.resources:
        blobs.put(resource.data)
    return replace(batch, rejected=(*unnamed, *batch.rejected))


def _nothing_usable(rejected: list[Rejection]) -> str:
    reasons = [f"{rejection.file}: {rejection.reason}" for rejection in rejected[:_REASONS_IN_AN_ERROR]]
    if len(rejected) > len(reasons):
        reasons.append(f"The job's result lists {len(rejected) - len(reasons)} more.")
    return " ".join(["Nothing in this batch could be used.", *reasons])
