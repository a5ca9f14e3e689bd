"""Model versions, their lineage and their scores."""

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_store.tables.columns import LASTING_IDS, NO_BLOBS, CreatedAt, Id, ProjectId, Row, Sha256


class ModelRow(Row):
    __tablename__ = "model_versions"
    __table_args__ = (
        UniqueConstraint("project_id", "digest"),
        UniqueConstraint("project_id", "version"),
        LASTING_IDS,
    )

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    version: Mapped[int]
    digest: Mapped[Sha256]
    round_id: Mapped[int | None] = mapped_column(ForeignKey("rounds.id"))
    """None if it was uploaded."""
    recipe: Mapped[str]
    human_seconds: Mapped[float]
    machine_seconds: Mapped[float]
    is_withheld: Mapped[bool] = mapped_column(server_default=false())
    """It learned from audio that has since been deleted."""
    created_at: Mapped[CreatedAt]


class ParentRow(Row):
    """By digest, since the parents of an uploaded model may arrive later, or never."""

    __tablename__ = "model_parents"
    __table_args__ = (NO_BLOBS,)

    model_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id"), primary_key=True)
    parent: Mapped[Sha256] = mapped_column(primary_key=True)


class PromotionRow(Row):
    """Append-only. The newest names a project's current model."""

    __tablename__ = "promotions"
    __table_args__ = (Index(None, "project_id", "id"), LASTING_IDS)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    model_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id"))
    round_id: Mapped[int | None] = mapped_column(ForeignKey("rounds.id"))
    """None if a person chose it."""
    created_at: Mapped[CreatedAt]


class EvaluationRow(Row):
    """A model's errors on one round's dev set."""

    __tablename__ = "evaluations"

    model_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id"), primary_key=True)
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"), primary_key=True)
    word_errors: Mapped[int]
    words: Mapped[int]
    character_errors: Mapped[int]
    characters: Mapped[int]
