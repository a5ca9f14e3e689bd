"""Finished exports."""

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_store.tables.columns import CreatedAt, ProjectId, Row, Sha256


class ExportRow(Row):
    """A zip file. It has the id of its job, which holds what was asked for and what went in."""

    __tablename__ = "exports"
    __table_args__ = (Index(None, "project_id", "id"),)

    id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True, autoincrement=False)
    project_id: Mapped[ProjectId]
    digest: Mapped[Sha256]
    size: Mapped[int]
    max_error: Mapped[float | None]
    """The one that was applied. There is none before the first round."""
    created_at: Mapped[CreatedAt]
