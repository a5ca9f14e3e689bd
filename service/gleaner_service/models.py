"""Use cases: listing, downloading, uploading, borrowing and promoting a project's models."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.artifacts import to_json
from gleaner_engine.blobs import read_blob
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.presets import PRESETS
from gleaner_engine.model_file import read_model_file
from gleaner_engine.transcript import GIVEN_RECIPE
from gleaner_service.access import require
from gleaner_service.downloads import Download
from gleaner_service.errors import Conflict
from gleaner_service.finding_views import DevScores
from gleaner_service.jobs import job_view
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, OneOf, Text, WithFiles
from gleaner_service.resumable import taken_files
from gleaner_service.uploads import model_limit, stored
from gleaner_service.views import Accepted, DevScore, Model, Models
from gleaner_store import ledger
from gleaner_store.models import add_model, latest_promotion, promote
from gleaner_store.requests import BorrowingRequest
from gleaner_store.tables.models import EvaluationRow, ModelRow, ParentRow

_FROM_OUTSIDE = ("borrowed", GIVEN_RECIPE)
"""The recipes of models that Gleaner didn't train."""


class UploadModel(WithFiles):
    promote: bool = False


class BorrowModel(InProject):
    name: Text = Field(min_length=1, examples=["facebook/wav2vec2-base-960h"])
    """On the Hugging Face hub, or a folder that every worker can read. For MMS, `@LANGUAGE` follows."""
    promote: bool = False


@operation("reader")
def list_models(call: Call, request: InProject) -> Models:
    """Oldest first."""
    return Models(items=model_views(call.session, call.project.id))


@operation("reader")
def read_model(call: Call, request: OneOf) -> Model:
    return _view(call, call.find(ModelRow, request.id, "model"))


@operation("reader")
def download_model(call: Call, request: OneOf) -> Download:
    """The file that `gleaner transcribe` takes."""
    model = call.find(ModelRow, request.id, "model")
    if model.is_withheld:
        raise Conflict(
            f"Model {model.id} learned from audio that has since been deleted, and holds its words. "
            "Start a round, which trains new models without it, and download one of those."
        )
    name = f"{call.project.name}-v{model.version}.model"
    return Download.of_blob(call.store.blobs, model.digest, name, "application/octet-stream")


@operation("editor", creates=True, limit=model_limit)
def upload_model(call: Call, request: UploadModel) -> Model:
    """It becomes current with `promote`, or if the project has no current model."""
    with taken_files(call, request, model_limit) as uploads:
        if len(uploads) > 1:
            raise InputError(f"The request holds {len(uploads)} files. Upload one model at a time.")
        file = read_model_file(uploads[0].path.read_bytes(), uploads[0].name)
        # A worker fetches or opens whatever encoder a model names.
        presets = [own[:2] for own in PRESETS.values()]
        if any((own["source"], own["revision"]) not in presets for own in _encoders(file.structure)):
            require(call.caller, "admin", f"Uploading a model whose encoder is not {' or '.join(PRESETS)}")
        [kept] = call.cleanup.enter_context(stored(call.store, uploads))
    model = add_model(call.session, call.project.id, kept.digest, file.card, round_id=None)
    is_first = latest_promotion(call.session, model.project_id) is None and model.recipe != GIVEN_RECIPE
    if request.promote or is_first:
        _promote(call, model)
    return _view(call, model)


@operation("admin", creates=True)
def borrow_model(call: Call, request: BorrowModel) -> Accepted:
    """Make a wav2vec2, MMS or w2v-BERT CTC model a version. It becomes current as an upload does."""
    asked = to_json(BorrowingRequest, BorrowingRequest(request.name, request.promote))
    return Accepted(job=job_view(call, ledger.submit(call.session, call.project.id, "borrowing", asked)))


@operation("reader")
def list_scores(call: Call, request: OneOf) -> DevScores:
    """On the dev set of each round that tested it."""
    query = select(EvaluationRow).filter_by(model_id=call.find(ModelRow, request.id, "model").id)
    return DevScores(
        items=list(map(DevScore.of, call.session.scalars(query.order_by(EvaluationRow.round_id))))
    )


@operation("editor", writes=True)
def promote_model(call: Call, request: OneOf) -> Model:
    """Make it the model that the next round starts from. A round that is under way won't undo this."""
    model = call.find(ModelRow, request.id, "model")
    _promote(call, model)
    return _view(call, model)


def model_views(session: Session, project_id: int) -> list[Model]:
    in_project = ModelRow.project_id == project_id
    rows = session.scalars(select(ModelRow).where(in_project).order_by(ModelRow.version)).all()
    ids = {row.digest: row.id for row in rows}
    parents = defaultdict(list)
    for link in session.scalars(select(ParentRow).join(ModelRow).where(in_project)):
        if link.parent in ids:
            parents[link.model_id].append(ids[link.parent])
    evaluations = select(EvaluationRow).join(ModelRow).where(in_project).order_by(EvaluationRow.round_id)
    scores = {evaluation.model_id: DevScore.of(evaluation) for evaluation in session.scalars(evaluations)}
    promotion = latest_promotion(session, project_id)
    return [
        Model(
            id=row.id,
            version=row.version,
            current=promotion is not None and promotion.model_id == row.id,
            withheld=row.is_withheld,
            origin="uploaded" if row.round_id is None else "trained",
            recipe=row.recipe,
            parents=sorted(parents[row.id]),
            dev=scores.get(row.id),
            human_seconds=row.human_seconds,
            machine_seconds=row.machine_seconds,
            digest=row.digest,
            round_id=row.round_id,
            created_at=row.created_at,
        )
        for row in rows
    ]


def current_encoder(call: Call) -> str | None:
    """As a round would name it: the current model's, or `default`. None if that model is a GMM-HMM."""
    promotion = latest_promotion(call.session, call.project.id)
    model = promotion and call.session.get_one(ModelRow, promotion.model_id)
    if not model or model.recipe in _FROM_OUTSIDE:
        return "default"
    file = read_model_file(read_blob(call.store.blobs, model.digest), f"Model {model.id}")
    encoders = [f"{own['source']}@{own.get('layer')}" for own in _encoders(file.structure)]
    return encoders[-1] if encoders else None


def _promote(call: Call, model: ModelRow) -> None:
    if model.recipe == GIVEN_RECIPE:
        raise Conflict(
            "This model repeats what other recognisers said of certain recordings, and can't hear new ones, "
            "so it can't be current. Each round lets their transcripts vote with the current model."
        )
    promote(call.session, model, round_id=None)


def _view(call: Call, row: ModelRow) -> Model:
    return next(model for model in model_views(call.session, row.project_id) if model.id == row.id)


def _encoders(structure: Any) -> Iterator[dict[str, Any]]:
    """Each encoder in a model file. Known by field, since `type` may lie."""
    if isinstance(structure, dict):
        if "source" in structure and "revision" in structure:
            yield structure
        structure = list(structure.values())
    for part in structure if isinstance(structure, list) else ():
        yield from _encoders(part)
