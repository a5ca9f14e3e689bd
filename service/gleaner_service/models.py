"""Use cases: listing, uploading and promoting a project's models."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.card import Card, Score
from gleaner_engine.model_file import read_model_file
from gleaner_service.errors import NotFound
from gleaner_service.projects import find_project
from gleaner_service.uploads import Upload
from gleaner_service.views import DevScore, Model, Models
from gleaner_store.models import add_model, latest_promotion, promote
from gleaner_store.tables.models import EvaluationRow, ModelRow, ParentRow


@dataclass(frozen=True)
class StoredModel:
    digest: Digest
    card: Card


def list_models(session: Session, project: str) -> Models:
    """Oldest first."""
    project_id = find_project(session, project).id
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
    return Models(
        items=[
            Model(
                id=row.id,
                version=row.version,
                current=promotion is not None and promotion.model_id == row.id,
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
    )


def read_model(session: Session, project: str, model_id: int) -> Model:
    for model in list_models(session, project).items:
        if model.id == model_id:
            return model
    raise NotFound(f"Project {project!r} has no model {model_id}.")


def store_model(blobs: Blobs, upload: Upload) -> StoredModel:
    """Check a model file, and keep it if it is sound."""
    data = upload.path.read_bytes()
    card = read_model_file(data, upload.name).card
    return StoredModel(blobs.put(data), card)


def add_uploaded_model(session: Session, project: str, stored: StoredModel, make_current: bool) -> Model:
    """It becomes current if that is asked for, or if the project has no current model."""
    model = add_model(session, find_project(session, project).id, stored.digest, stored.card, round_id=None)
    if make_current or latest_promotion(session, model.project_id) is None:
        promote(session, model, round_id=None)
    return read_model(session, project, model.id)


def promote_model(session: Session, project: str, model_id: int) -> Model:
    promote(session, session.get_one(ModelRow, read_model(session, project, model_id).id), round_id=None)
    return read_model(session, project, model_id)


def _dev_score(row: EvaluationRow) -> DevScore:
    score = Score(row.word_errors, row.words, row.character_errors, row.characters)
    return DevScore(wer=round(score.wer, 2), cer=round(score.cer, 2), words=row.words, round_id=row.round_id)
