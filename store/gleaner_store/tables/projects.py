"""Projects and keys."""

from sqlalchemy import (
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped

from gleaner_store.tables.columns import LASTING_IDS, CreatedAt, Id, Row, Sha256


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
    created_at: Mapped[CreatedAt]
