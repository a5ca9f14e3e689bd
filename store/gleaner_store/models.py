"""A project's model versions, and which of them is current."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from gleaner_engine.blobs import Digest
from gleaner_engine.card import Card
from gleaner_store.ledger import lock_project
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.models import ModelRow, ParentRow, PromotionRow
from gleaner_store.tables.rounds import RoundRow


def add_model(
    session: Session, project_id: int, digest: Digest, card: Card, round_id: int | None
) -> ModelRow:
    """The project's version with these bytes: the next one, unless it has them already."""
    lock_project(session, project_id)
    in_project = ModelRow.project_id == project_id
    if known := session.scalar(select(ModelRow).where(in_project, ModelRow.digest == digest)):
        if known.is_withheld and round_id and session.get_one(RoundRow, round_id).start_model != digest:
            known.is_withheld = False  # A round made the same bytes without what was deleted.
            withhold_descendants(session, project_id)
        return known
    model = ModelRow(
        project_id=project_id,
        version=(session.scalar(select(func.max(ModelRow.version)).where(in_project)) or 0) + 1,
        digest=digest,
        round_id=round_id,
        recipe=card.recipe,
        human_seconds=card.human_seconds,
        machine_seconds=card.machine_seconds,
    )
    session.add(model)
    session.flush()
    session.add_all(ParentRow(model_id=model.id, parent=parent) for parent in set(card.parents))
    withhold_descendants(session, project_id)
    return model


def withhold_descendants(session: Session, project_id: int) -> None:
    """A model learns its teacher's words, so what descends from a withheld model is withheld too."""
    withheld = select(ModelRow.digest).filter_by(project_id=project_id, is_withheld=True)
    children = select(ParentRow.model_id).where(ParentRow.parent.in_(withheld))
    free = select(ModelRow).filter_by(project_id=project_id, is_withheld=False)
    while models := session.scalars(free.where(ModelRow.id.in_(children))).all():
        for model in models:
            model.is_withheld = True


def starting_model(session: Session, project_id: int) -> Digest | None:
    """The current model, unless it is withheld and there is a seed to train a new one on."""
    promotion = latest_promotion(session, project_id)
    if promotion is None:
        return None
    model = session.get_one(ModelRow, promotion.model_id)
    seed = select(UtteranceRow.id).filter_by(project_id=project_id, role="seed").limit(1)
    return None if model.is_withheld and session.scalar(seed) else model.digest


def latest_promotion(session: Session, project_id: int) -> PromotionRow | None:
    """The promotion that made the current model current."""
    promotions = select(PromotionRow).where(PromotionRow.project_id == project_id)
    return session.scalar(promotions.order_by(PromotionRow.id.desc()).limit(1))


def promote(session: Session, model: ModelRow, round_id: int | None) -> None:
    lock_project(session, model.project_id)
    session.add(PromotionRow(project_id=model.project_id, model_id=model.id, round_id=round_id))
