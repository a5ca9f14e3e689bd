"""Use cases: bringing a batch, as an upload or from a folder or S3 prefix that an admin allows."""

from dataclasses import replace
from pathlib import Path

from pydantic import Field
from sqlalchemy import select

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.corpus.batch import Role
from gleaner_engine.errors import InputError
from gleaner_service.errors import Conflict, Forbidden
from gleaner_service.jobs import job_view
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, OneOf, Text, WithFiles
from gleaner_service.resumable import taken_files
from gleaner_service.uploads import batch_limit, stored
from gleaner_service.views import Accepted, Empty, Source, Sources
from gleaner_store import ledger
from gleaner_store.places import allowed_root, is_within, place
from gleaner_store.requests import BatchRequest
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.projects import AllowedPathRow


class _Batch(InProject):
    role: Role
    tier: list[Text] = Field(default=[], max_length=100)
    """Globs that name the transcription tiers of ELAN and TextGrid files, where that is ambiguous."""


class UploadBatch(WithFiles, _Batch):
    pass


class RegisterBatch(_Batch):
    path: Text = Field(min_length=1, examples=["/data/field/2026"])
    """A folder or an S3 prefix, under one of the project's sources."""


class ChooseTiers(OneOf):
    tier: list[Text] = Field(min_length=1, max_length=100)
    """Names or globs, for only those files whose tiers were unclear."""


class AllowSource(InProject):
    path: Text = Field(min_length=1, examples=["/data/field"])
    """An absolute path that every worker can read, or `s3://bucket/prefix`."""


@operation("editor", creates=True, limit=batch_limit)
def upload_batch(call: Call, request: UploadBatch) -> Accepted:
    """Audio, transcripts and archives. The job's result says what was taken, and why the rest was not."""
    with taken_files(call, request, batch_limit) as uploads:
        files = call.cleanup.enter_context(stored(call.store, uploads))
    return _submit(call, BatchRequest(request.role, files, tuple(request.tier)))


@operation("editor", creates=True)
def register_batch(call: Call, request: RegisterBatch) -> Accepted:
    """A batch whose audio stays where it is. Gleaner never changes or deletes those files."""
    path = place(request.path)
    if allowed_root(call.session, call.project.id, path) is None:
        raise Forbidden(f"{request.path} is under none of the project's sources. An admin can add one.")
    return _submit(call, BatchRequest(request.role, (), tuple(request.tier), path))


@operation("editor", creates=True)
def choose_tiers(call: Call, request: ChooseTiers) -> Accepted:
    """Answer a batch's `unclear_tiers`. Its files are read again as a new batch, with no second upload."""
    job = call.find(JobRow, request.id, "batch")
    if job.kind != "batch" or not (job.result and job.result.get("unclear_tiers")):
        raise Conflict(f"Job {job.id} is not a batch that waits for its tiers to be chosen.")
    job.result = job.result | {"unclear_tiers": []}
    asked = from_json(BatchRequest, job.request)
    if not (asked.files or asked.path):
        raise Conflict(f"The files of job {job.id} were erased when audio was deleted. Send them again.")
    return _submit(call, replace(asked, tiers_if_unclear=(*asked.tiers_if_unclear, *request.tier)))


@operation("admin", creates=True)
def allow_source(call: Call, request: AllowSource) -> Source:
    """Let the project's editors register, and so its readers hear, whatever is under a path."""
    path, settings = place(request.path), call.store.settings
    storage = settings.storage.partition("?")[0]
    for own in (
        str(settings.home),
        storage if "://" in storage else str(Path(storage).expanduser().absolute()),
    ):
        if is_within(path, place(own)) or is_within(place(own), path):
            raise InputError(
                f"{request.path} overlaps the server's own data. Name a narrower folder or prefix."
            )
    identity = {"project_id": call.project.id, "path": path}
    row = call.session.scalar(select(AllowedPathRow).filter_by(**identity)) or AllowedPathRow(**identity)
    call.session.add(row)
    call.session.flush()
    return Source.model_validate(row, from_attributes=True)


@operation("editor")
def list_sources(call: Call, request: InProject) -> Sources:
    query = select(AllowedPathRow).filter_by(project_id=call.project_id).order_by(AllowedPathRow.id)
    return Sources(
        items=[Source.model_validate(row, from_attributes=True) for row in call.session.scalars(query)]
    )


@operation("editor")
def read_source(call: Call, request: OneOf) -> Source:
    return Source.model_validate(call.find(AllowedPathRow, request.id, "source"), from_attributes=True)


@operation("admin", writes=True)
def delete_source(call: Call, request: OneOf) -> Empty:
    """Nothing more can be registered from it. What was registered stays."""
    call.session.delete(call.find(AllowedPathRow, request.id, "source"))
    return Empty()


def _submit(call: Call, request: BatchRequest) -> Accepted:
    job = ledger.submit(call.session, call.project.id, "batch", to_json(BatchRequest, request))
    return Accepted(job=job_view(call, job))
