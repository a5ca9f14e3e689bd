"""Use cases: exporting a project's corpus in other programs' formats, and fetching the result."""

from datetime import datetime

from sqlalchemy import select

from gleaner_engine.artifacts import to_json
from gleaner_engine.export.options import ExportOptions, Format, Include, Level
from gleaner_service.cursors import page_by_id
from gleaner_service.downloads import Download
from gleaner_service.errors import Conflict
from gleaner_service.jobs import job_view
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, Limit, OneOf, Page
from gleaner_service.transcripts import MaxError
from gleaner_service.views import Accepted, Empty, View
from gleaner_store import ledger
from gleaner_store.erasure import delete_jobs
from gleaner_store.tables.exports import ExportRow
from gleaner_store.tables.jobs import JobRow


class CreateExport(InProject):
    format: Format
    include: Include = "selected"
    """People's lines with the model's selected ones, every line, or people's alone."""
    level: Level = "line"
    """With `word`, each run of selected words in a line that isn't selected becomes a line."""
    max_error: MaxError = None
    audio: bool = True
    """Whether the recordings go in beside their transcripts. The formats for training need them."""


class ListExports(Page, InProject):
    limit: Limit = 100


class Export(View):
    id: int
    """Its job's too."""
    format: Format
    include: Include
    level: Level
    max_error: float | None
    audio: bool
    size: int
    """Of its zip file, in bytes."""
    digest: str
    """The SHA-256 of that file."""
    human_lines: int
    machine_lines: int
    seconds: float
    created_at: datetime


class Exports(View):
    items: list[Export]
    next_cursor: str | None


@operation("editor", creates=True)
def create_export(call: Call, request: CreateExport) -> Accepted:
    """It waits for the batches and rounds that were accepted before it. The export gets its job's id."""
    options = ExportOptions(request.format, request.include, request.level, request.max_error, request.audio)
    job = ledger.submit(call.session, call.project.id, "export", to_json(ExportOptions, options))
    return Accepted(job=job_view(call, job))


@operation("reader")
def list_exports(call: Call, request: ListExports) -> Exports:
    """Those that are finished, newest first."""
    query = select(ExportRow).filter_by(project_id=call.project_id)
    rows, cursor = page_by_id(call.session, query, ExportRow.id, request, newest_first=True)
    return Exports(items=[_view(call, row) for (row,) in rows], next_cursor=cursor)


@operation("reader")
def read_export(call: Call, request: OneOf) -> Export:
    return _view(call, _find(call, request.id))


@operation("reader")
def download_export(call: Call, request: OneOf) -> Download:
    """A zip file."""
    export = _view(call, _find(call, request.id))
    name = f"{call.project.name}-{export.format}-{export.id}.zip"
    return Download.of_blob(call.store.blobs, export.digest, name, "application/zip")


@operation("editor", writes=True)
def delete_export(call: Call, request: OneOf) -> Empty:
    """Its job goes with it."""
    delete_jobs(call.session, JobRow.id == _find(call, request.id).id)
    return Empty()


def _find(call: Call, export_id: int) -> ExportRow:
    job = call.session.get(JobRow, export_id)
    if job and (job.project_id, job.kind) == (call.project_id, "export") and job.state != "succeeded":
        raise Conflict(f"Job {job.id} has no export until it has succeeded.")
    return call.find(ExportRow, export_id, "export")


def _view(call: Call, export: ExportRow) -> Export:
    job = call.session.get_one(JobRow, export.id)
    assert job.result is not None
    fields = (
        job.request | job.result | {"seconds": job.result["human_seconds"] + job.result["machine_seconds"]}
    )
    fields |= {name: getattr(export, name) for name in ("id", "max_error", "size", "digest", "created_at")}
    return Export(**{name: fields[name] for name in Export.model_fields})
