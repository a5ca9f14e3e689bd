"""Projects, and who may do what in them."""

from datetime import datetime
from typing import Literal, TypeAlias

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_engine.recipes.runner import Json
from gleaner_store.tables.columns import LASTING_IDS, NO_BLOBS, CreatedAt, Id, ProjectId, Row, Sha256

KeyRole: TypeAlias = Literal["reader", "editor", "admin"]


class ProjectRow(Row):
    __tablename__ = "projects"
    __table_args__ = (UniqueConstraint("name"), LASTING_IDS)

    id: Mapped[Id]
    name: Mapped[str]
    created_at: Mapped[CreatedAt]


class KeyRow(Row):
    __tablename__ = "api_keys"
    __table_args__ = (UniqueConstraint("name"), UniqueConstraint("digest"), LASTING_IDS)

    id: Mapped[Id]
    name: Mapped[str]
    digest: Mapped[Sha256]
    role: Mapped[KeyRole] = mapped_column(server_default="reader")
    created_at: Mapped[CreatedAt]
    revoked_at: Mapped[datetime | None]


class GrantRow(Row):
    """A project in which an editor's or a reader's key counts."""

    __tablename__ = "grants"

    key_id: Mapped[int] = mapped_column(ForeignKey("api_keys.id"), primary_key=True)
    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)


class AllowedPathRow(Row):
    """A folder or an S3 prefix under which a project's editors may register audio."""

    __tablename__ = "allowed_paths"
    __table_args__ = (Index(None, "project_id"), LASTING_IDS)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    path: Mapped[str]
    created_at: Mapped[CreatedAt]


class ReceiptRow(Row):
    """The answer to a request that had an idempotency key, to give again if the request comes again."""

    __tablename__ = "receipts"
    __table_args__ = (Index(None, "created_at"), NO_BLOBS)

    key_id: Mapped[int] = mapped_column(ForeignKey("api_keys.id"), primary_key=True)
    idempotency_key: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[ProjectId | None]
    fingerprint: Mapped[Sha256]
    answer: Mapped[Json]
    created_at: Mapped[CreatedAt]
