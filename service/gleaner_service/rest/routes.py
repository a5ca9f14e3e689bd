"""The routes under /v1. Each opens a transaction and calls a use case."""

from collections.abc import Iterator
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from gleaner_engine.corpus.batch import Role
from gleaner_engine.errors import InputError
from gleaner_service import jobs, models, projects, resources, transcripts, views
from gleaner_service.rest.forms import received_files
from gleaner_service.uploads import Upload, store_uploads
from gleaner_store.store import Store
from gleaner_store.tables.columns import MAX_ID

_BINARY = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}

# The guard checks keys. This only declares the scheme in the OpenAPI document.
router = APIRouter(prefix="/v1", dependencies=[Depends(HTTPBearer(auto_error=False))])


async def _store(request: Request) -> Store:
    return request.app.state.store


TheStore = Annotated[Store, Depends(_store)]
Id = Annotated[int, Path(ge=1, le=MAX_ID)]
Cursor = Annotated[str | None, Query(description="The last page's `next_cursor`.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
MaxError = Annotated[
    float | None, Query(gt=0, le=1, description="The error to cut at. By default, the last round's.")
]


class NewProject(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(max_length=256, description=projects.NAME_RULE, examples=["mboshi"])


class NewRound(BaseModel):
    model_config = ConfigDict(extra="forbid")

    recipe: str | None = Field(None, description="One of `GET /v1/recipes`.", examples=["hmm"])
    parameters: dict[str, Any] | None = Field(None, examples=[{"rounds": 1}])
    batches: list[Annotated[int, Field(ge=1, le=MAX_ID)]] | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="The pool batches to use, by job id. By default, all.",
    )


class TranscriptQuery(BaseModel):
    # A misspelt filter must not pass off the whole pool as the selection.
    model_config = ConfigDict(extra="forbid")

    selected: bool | None = Field(None, description="Leave it out for every line.")
    level: transcripts.Level = Field("line", description="With `word`, any selected word selects its line.")
    max_error: MaxError = None
    cursor: Cursor = None
    limit: Limit = 200


def _form(field: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Describes a form that the route reads for itself."""
    form = {"type": "object", "required": [field], "properties": {field: schema}}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}}


def _require_project(store: TheStore, project: str) -> None:
    """Refuses a long upload before it is sent."""
    with store.reading() as session:
        projects.find_project(session, project)


def _accepted(job: views.Job, response: Response) -> views.Accepted:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return views.Accepted(job=job)


@router.post("/projects", status_code=201, tags=["projects"])
def create_project(store: TheStore, body: NewProject, response: Response) -> views.ProjectDetails:
    with store.writing() as session:
        project = projects.create_project(session, body.name)
    response.headers["Location"] = f"/v1/projects/{quote(project.name)}"
    return project


@router.get("/projects", tags=["projects"])
def list_projects(store: TheStore) -> views.Projects:
    with store.reading() as session:
        return projects.list_projects(session)


@router.get("/projects/{project}", tags=["projects"])
def read_project(store: TheStore, project: str) -> views.ProjectDetails:
    with store.reading() as session:
        return projects.read_project(session, project)


@router.post(
    "/projects/{project}/batches",
    status_code=202,
    tags=["jobs"],
    dependencies=[Depends(_require_project)],
    openapi_extra=_form("files", {"type": "array", "items": _BINARY}),
)
async def upload_batch(
    store: TheStore, project: str, role: Role, request: Request, response: Response
) -> views.Accepted:
    """Audio, transcripts and archives. The job's result says what was taken, and why the rest was not."""

    def submit(uploads: list[Upload]) -> views.Job:
        files = store_uploads(store.blobs, uploads)
        with store.writing() as session:
            return jobs.submit_batch(session, project, role, files)

    async with received_files(request, "files", store.settings) as uploads:
        return _accepted(await run_in_threadpool(submit, uploads), response)


@router.get("/projects/{project}/resources", tags=["projects"])
def list_resources(store: TheStore, project: str) -> views.Resources:
    """The texts, lexicons and ARPA models that the next round will use."""
    with store.reading() as session:
        return resources.list_resources(session, project)


@router.delete("/projects/{project}/resources/{id}", status_code=204, tags=["projects"])
def withdraw_resource(store: TheStore, project: str, id: Id) -> None:
    with store.writing() as session:
        resources.withdraw_resource(session, project, id)


@router.post("/projects/{project}/rounds", status_code=202, tags=["jobs"])
def start_round(
    store: TheStore, project: str, response: Response, body: NewRound | None = None
) -> views.Accepted:
    """Self-train from the current model, or from a new seed model. It waits for earlier jobs."""
    body = body or NewRound(recipe=None, parameters=None, batches=None)
    with store.writing() as session:
        job = jobs.submit_round(session, project, body.recipe, body.parameters or {}, body.batches)
        return _accepted(job, response)


@router.get("/recipes", tags=["jobs"])
def list_recipes() -> views.Recipes:
    return jobs.list_recipes()


@router.get("/projects/{project}/jobs", tags=["jobs"])
def list_jobs(store: TheStore, project: str, cursor: Cursor = None, limit: Limit = 100) -> views.Jobs:
    """Newest first."""
    with store.reading() as session:
        return jobs.list_jobs(session, project, cursor, limit)


@router.get("/jobs/{id}", tags=["jobs"])
def read_job(store: TheStore, id: Id) -> views.Job:
    with store.reading() as session:
        return jobs.read_job(session, id)


@router.post("/jobs/{id}/cancel", tags=["jobs"])
def cancel_job(store: TheStore, id: Id) -> views.Job:
    """Its running steps stop within seconds. The next round reuses those that had finished."""
    with store.writing() as session:
        return jobs.cancel_job(session, id)


@router.get("/projects/{project}/transcripts", tags=["transcripts"])
def list_transcripts(
    store: TheStore, project: str, query: Annotated[TranscriptQuery, Query()]
) -> views.Transcripts:
    """The pool's transcripts from the last round. A cursor stays on the round that it began in."""
    with store.reading() as session:
        return transcripts.list_transcripts(session, project, **query.model_dump())


@router.get("/projects/{project}/promise", tags=["transcripts"])
def read_promise(store: TheStore, project: str, max_error: MaxError = None) -> views.PromiseSummary:
    """How much of the last round's transcripts is kept at this error, and at others."""
    with store.reading() as session:
        return transcripts.read_promise(session, project, max_error)


@router.get("/projects/{project}/models", tags=["models"])
def list_models(store: TheStore, project: str) -> views.Models:
    """Oldest first."""
    with store.reading() as session:
        return models.list_models(session, project)


@router.post(
    "/projects/{project}/models",
    status_code=201,
    tags=["models"],
    dependencies=[Depends(_require_project)],
    openapi_extra=_form("file", _BINARY),
)
async def upload_model(store: TheStore, project: str, request: Request, promote: bool = False) -> views.Model:
    """It becomes current with `promote=true`, or if the project has no current model."""

    def add(upload: Upload) -> views.Model:
        stored = models.store_model(store.blobs, upload)
        with store.writing() as session:
            return models.add_uploaded_model(session, project, stored, promote)

    async with received_files(request, "file", store.settings) as uploads:
        if len(uploads) > 1:
            raise InputError(f"The form holds {len(uploads)} files. Upload one model at a time.")
        return await run_in_threadpool(add, uploads[0])


@router.get("/projects/{project}/models/{id}", tags=["models"])
def read_model(store: TheStore, project: str, id: Id) -> views.Model:
    with store.reading() as session:
        return models.read_model(session, project, id)


@router.get(
    "/projects/{project}/models/{id}/file",
    tags=["models"],
    response_class=StreamingResponse,
    responses={200: {"content": {"application/octet-stream": {"schema": _BINARY}}}},
)
def download_model(store: TheStore, project: str, id: Id) -> StreamingResponse:
    """The file that `gleaner transcribe` takes."""
    model = read_model(store, project, id)

    def content() -> Iterator[bytes]:
        with store.blobs.open(model.digest) as file:
            while chunk := file.read(1 << 20):
                yield chunk

    headers = {
        "Content-Disposition": f'attachment; filename="{quote(project)}-v{model.version}.model"',
        "Content-Length": str(store.blobs.size(model.digest)),
    }
    return StreamingResponse(content(), headers=headers, media_type="application/octet-stream")


@router.post("/projects/{project}/models/{id}/promote", tags=["models"])
def promote_model(store: TheStore, project: str, id: Id) -> views.Model:
    """Make it the model that the next round starts from. A round that is under way won't undo this."""
    with store.writing() as session:
        return models.promote_model(session, project, id)
