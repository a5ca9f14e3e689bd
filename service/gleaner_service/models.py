"""Use cases: listing, downloading, uploading and promoting a project's models."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.card import Score
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.presets import PRESETS
from gleaner_engine.model_file import read_model_file
from gleaner_service.access import require
from gleaner_service.downloads import Download
from gleaner_service.errors import Conflict
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, OneOf, WithFiles
from gleaner_service.resumable import taken_files
from gleaner_service.uploads import model_limit, stored
from gleaner_service.views import DevScore, Model, Models
from gleaner_store.models import add_model, latest_promotion, promote
from gleaner_store.tables.models import EvaluationRow, ModelRow, ParentRow


class UploadModel(WithFiles):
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
        if any(encoder not in [own[:2] for own in PRESETS.values()] for encoder in _encoders(file.structure)):
            require(call.caller, "admin", f"Uploading a model whose encoder is not {' or '.join(PRESETS)}")
        [kept] = call.cleanup.enter_context(stored(call.store, uploads))
    model = add_model(call.session, call.project.id, kept.digest, file.card, round_id=None)
    if request.promote or latest_promotion(call.session, model.project_id) is None:
        promote(call.session, model, round_id=None)
    return _view(call, model)


@operation("editor", writes=True)
def promote_model(call: Call, request: OneOf) -> Model:
    """Make it the model that the next round starts from. A round that is under way won't undo this."""
    model = call.find(ModelRow, request.id, "model")
    promote(call.session, model, round_id=None)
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
    scores = {evaluation.model_id: _dev_score(evaluation) for evaluation in session.scalars(evaluations)}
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


def _view(call: Call, row: ModelRow) -> Model:
    return next(model for model in model_views(call.session, row.project_id) if model.id == row.id)


def _encoders(structure: Any) -> Iterator[tuple[Any, Any]]:
    """The source and revision of each encoder in a model file. Known by field, since `type` may lie."""
    if isinstance(structure, dict):
        if "source" in structure and "revision" in structure:
            yield structure["source"], structure["revision"]
        structure = list(structure.values())
    for part in structure if isinstance(structure, list) else ():
        yield from _encoders(part)


def _dev_score(row: EvaluationRow) -> DevScore:
    score = Score(row.word_errors, row.words, row.character_errors, row.characters)
    return DevScore(wer=round(score.wer, 2), cer=round(score.cer, 2), words=row.words, round_id=row.round_id)
